package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/kcodec/kcodec/wire"
)

// assignment is the partitions that the consumer has, and their way in and out.
type assignment struct {
	parts    map[Partition]*partition
	inOrder  []*partition       // nil when out of date
	arriving fifo[[]*partition] // for each EventAssigned that has not been polled
	revoking []*partition
	barrier  *Commit // the last commit for partitions that have been given up

	losses, lossesPolled, lossesHandled int // EventLost: made, returned by Poll, and followed by another Poll

	touched   []*partition // to be routed again
	resting   []*partition // waiting for their retry
	restUntil time.Time    // the earliest of those
	unstarted []*partition // waiting for OffsetFetch
	serial    uint64       // the last one given to a partition or to Records
}

// A membership decides which partitions the consumer has.
type membership interface {
	step()
	// identity is what a commit carries. If settled is false, the member is waiting for its next epoch.
	identity() (id string, epoch int32, settled bool)
	// refused is told what the coordinator has asked for in its answer to a commit.
	refused(Action, error)
	// watched lists the topics, besides its own, whose metadata the member needs.
	watched() []string
	// entering reports whether a request is in flight without whose answer the member cannot leave.
	entering() bool
	// leave works towards leaving the group, and reports whether that is done.
	leave() bool
}

// Subscribe replaces the topics and the pattern of [Config]. It fails after [Core.Assign].
func (c *Core) Subscribe(topics []string, pattern string) error {
	var compiled *regexp.Regexp
	if pattern != "" {
		if _, err := regexp.Compile(pattern); err != nil {
			return fmt.Errorf("consumer: the pattern of topics: %w", err)
		}
		compiled, _ = regexp.Compile("^(?:" + pattern + ")$")
	}
	switch m, manual := c.member.(*byHand); {
	case c.cfg.Group == "":
		return errors.New("consumer: a subscription needs a group; without one, call Assign")
	case manual && m.used:
		return errors.New("consumer: partitions have been assigned by hand")
	case manual && c.cfg.KIP848:
		c.member = newKIP848(c)
	case manual:
		c.member = newClassic(c)
	}
	c.named, c.pattern, c.patternSeen = slices.Clone(topics), compiled, false
	if compiled == nil { // otherwise the next metadata gives the whole subscription
		c.setSubscribed(slices.Clone(topics))
	}
	c.peek()
	return nil
}

// Assign makes the consumer read these partitions and no others, without joining a group. Those that
// it drops are revoked as in a rebalance. It fails if there is a subscription.
func (c *Core) Assign(partitions ...Partition) error {
	m, manual := c.member.(*byHand)
	if !manual {
		return errors.New("consumer: the group assigns the partitions of a subscription")
	}
	for _, p := range partitions {
		if p.Index < 0 {
			return fmt.Errorf("consumer: topic %q has no partition %d", p.Topic, p.Index)
		}
	}
	m.target, m.used, m.changed = slices.Compact(slices.SortedFunc(slices.Values(partitions), Partition.Compare)), true, true
	m.step()
	return nil
}

// byHand is the membership of a consumer that is in no group.
type byHand struct {
	*Core
	target        []Partition
	used, changed bool
}

func (m *byHand) step() {
	if !m.changed {
		return
	}
	if m.revoke(missingFrom(m.target, namesOf(m.sorted()))); m.handedOver() {
		m.changed = false
		m.add(missingFrom(namesOf(m.sorted()), m.target), false)
	}
}

func (*byHand) identity() (string, int32, bool) { return "", -1, true }
func (*byHand) refused(Action, error)           {}
func (*byHand) watched() []string               { return nil }
func (*byHand) entering() bool                  { return false }
func (*byHand) leave() bool                     { return true }

// Assignment returns the partitions that Poll has announced and that have not been given up, in order.
func (c *Core) Assignment() []Partition {
	return namesOf(slices.DeleteFunc(slices.Clone(c.sorted()), func(p *partition) bool { return !p.active }))
}

// MemberID returns the member's name in its group, or "" if it has none. After closing, it is the name that left.
func (c *Core) MemberID() string {
	id, _, _ := c.member.identity()
	return cmp.Or(id, c.closing.leftAs)
}

func (c *Core) sorted() []*partition {
	if c.inOrder == nil {
		c.inOrder = slices.SortedFunc(maps.Values(c.parts), func(p, q *partition) int { return p.Compare(q.Partition) })
	}
	return c.inOrder
}

func namesOf(parts []*partition) (names []Partition) {
	for _, p := range parts {
		names = append(names, p.Partition)
	}
	return names
}

// add gives the consumer partitions, which wait until Poll has announced them. If pinned, they are
// those of the topic that has the name at present, and of no later one.
func (c *Core) add(names []Partition, pinned bool) {
	if len(names) == 0 || c.closing.begun() {
		return
	}
	var added []*partition
	for _, name := range names {
		t := c.topic(name.Topic)
		p := &partition{Partition: name, topic: t, id: t.id, life: t.life, pinned: pinned, replica: -1, end: -1, maxBytes: c.cfg.FetchMaxBytes}
		c.parts[name], added = p, append(added, p)
		if c.moveTo(p, nowhere, needsCommitted); int(name.Index) >= len(t.leaders) {
			c.peek()
		}
	}
	c.inOrder, c.again = nil, true
	c.arriving.push(added)
	c.events.push(Event{Kind: EventAssigned, Partitions: namesOf(added)})
}

func (c *Core) activate() {
	added, _ := c.arriving.pop()
	for _, p := range added {
		p.active = true
		c.touch(p)
	}
	c.logAssignment()
}

func (c *Core) logAssignment() {
	c.log(slog.LevelInfo, "the assignment has changed", slog.Any("partitions", c.Assignment()))
}

// revoke stops reading the partitions, and asks the application for them.
func (c *Core) revoke(names []Partition) {
	from := len(c.revoking)
	for _, name := range names {
		if p := c.parts[name]; p != nil && !p.leaving {
			p.leaving, c.revoking = true, append(c.revoking, p)
			c.touch(p)
		}
	}
	if len(c.revoking) > from {
		c.events.push(Event{Kind: EventRevoking, Partitions: slices.SortedFunc(slices.Values(namesOf(c.revoking[from:])), Partition.Compare)})
	}
}

// release gives up the partitions that are being revoked, if the application has finished with them.
func (c *Core) release() {
	if len(c.revoking) == 0 || slices.ContainsFunc(c.revoking, (*partition).isLent) {
		return
	}
	if c.closing.begun() && !c.now.Before(c.closing.stageEnd) { // the application was cut short
		return
	}
	if c.commitsAutomatically() {
		c.enqueue(c.positions())
	}
	c.barrier = c.lastCommit
	c.remove(c.revoking)
}

// handedOver reports whether all that was revoked may go to other members, who start from its last commit.
func (c *Core) handedOver() bool { return len(c.revoking) == 0 && (c.barrier == nil || c.barrier.done) }

// lose drops all partitions at once. Commits that are pending could undo those of the next owner.
func (c *Core) lose(cause error) {
	c.warn("lost its place in the group", cause)
	c.abortCommits(cause)
	if len(c.parts) > 0 {
		c.losses++
		c.events.push(Event{Kind: EventLost, Partitions: namesOf(c.sorted())})
		c.remove(c.sorted())
	}
}

func (c *Core) remove(parts []*partition) {
	for _, p := range parts {
		delete(c.parts, p.Partition)
		p.leaving = true
		c.rewind(p)
	}
	c.revoking, c.inOrder, c.again = nil, nil, true
	if !c.closing.begun() {
		c.logAssignment()
	}
}

// errStoppedPolling is why a member leaves its group without being closed.
var errStoppedPolling = errors.New("the application has not polled within the rebalance timeout")

// stoppedPolling reports whether the application has been away for too long.
func (c *Core) stoppedPolling() bool {
	c.due(c.polled.Add(c.cfg.RebalanceTimeout / 2)) // wakes one that is only waiting
	return !c.closing.begun() && c.due(c.polled.Add(c.cfg.RebalanceTimeout))
}

// mayJoin reports whether the subscription is known, and the consumer is going on.
func (c *Core) mayJoin() bool { return c.known > 0 && c.patternSeen && !c.closing.begun() }

func (c *Core) instanceID() wire.Null[string] {
	_, manual := c.member.(*byHand)
	if c.cfg.InstanceID == "" || manual {
		return wire.Null[string]{}
	}
	return wire.Some(c.cfg.InstanceID)
}
