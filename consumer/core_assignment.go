package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/journal"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/consumer/internal/position"
)

// Subscribe replaces the topics and the pattern of [Config]. It fails after [Core.Assign].
func (c *Core) Subscribe(topics []string, pattern string) error {
	compiled, err := checkSubscription(topics, pattern)
	if err != nil {
		return err
	}
	hand, isByHand := c.member.(*byHand)
	switch {
	case c.cfg.Group == "":
		return errors.New("consumer: a subscription needs a group; without one, call Assign")
	case isByHand && hand.hasAssigned():
		return errors.New("consumer: partitions have been assigned by hand")
	case isByHand && c.cfg.KIP848:
		c.member = newKIP848(newSeat(c.cfg, c.network))
	case isByHand:
		c.member = newClassic(newSeat(c.cfg, c.network))
	}
	c.cluster.Subscribe(topics, compiled)
	return nil
}

// Assign makes the consumer read these partitions and no others, without joining a group. Those that
// it drops are revoked as in a rebalance. It fails if there is a subscription.
func (c *Core) Assign(partitions ...Partition) error {
	hand, isByHand := c.member.(*byHand)
	if !isByHand {
		return errors.New("consumer: the group assigns the partitions of a subscription")
	}
	for _, p := range partitions {
		if err := checkTopic(p.Topic); err != nil {
			return err
		}
		if p.Index < 0 {
			return fmt.Errorf("consumer: topic %q has no partition %d", p.Topic, p.Index)
		}
	}
	hand.assign(partitions)
	for c.stepMember() {
	}
	return nil
}

// Assignment returns the partitions that Poll has announced and that have not been given up, in order.
func (c *Core) Assignment() (partitions []Partition) {
	for _, cursor := range c.positions.All() {
		if cursor.IsKnown() {
			partitions = append(partitions, Partition(cursor.Name()))
		}
	}
	return partitions
}

// MemberID returns the member's name in its group, or "" if it has none. After closing, it is the name that left.
func (c *Core) MemberID() string { return cmp.Or(c.member.identity().ID, c.closing.leftAs()) }

func namesOf(cursors []*position.Cursor) (names []Partition) {
	for _, cursor := range cursors {
		names = append(names, Partition(cursor.Name()))
	}
	return names
}

func (c *Core) isHolding() bool { return len(c.positions.All()) > 0 }

func (c *Core) stepMember() bool {
	if c.closing.hasCommitted() {
		return false
	}
	acted := c.member.step(situation{
		isHolding:        c.isHolding(),
		isHandedOver:     c.handover.isDone(),
		isAway:           c.attendance.isAway() && !c.closing.hasBegun(),
		isClosing:        c.closing.hasBegun(),
		commitNeedsEpoch: c.commits.NeedsEpoch(),
	})
	return c.settle() || acted
}

// settleMember tells the member what commits have found out, and does what it has decided.
func (c *Core) settleMember() (acted bool) {
	for {
		refusal, ok := c.commits.TakeRefusal()
		if !ok {
			break
		}
		c.member.refused(refusal.Action, refusal.Err)
		acted = true
	}
	for {
		ch, ok := c.member.takeChange()
		if !ok {
			return acted
		}
		acted = true
		switch ch.kind {
		case adding:
			c.add(ch.partitions, ch.isPinned)
		case revoking:
			c.revoke(ch.partitions, c.clock.After(c.cfg.RebalanceTimeout/2))
		case losing:
			c.journal.Warn("lost its place in the group", ch.cause)
			c.lose(ch.cause)
		}
	}
}

// add gives the consumer those of the sorted partitions that it lacks. They wait until Poll has announced them.
func (c *Core) add(partitions []Partition, isPinned bool) {
	var names []cluster.Partition
	for _, p := range partitions {
		if p.Index < 0 {
			c.journal.Log(slog.LevelWarn, "leaving out an assigned partition that cannot exist", slog.Any("partition", p))
		} else if c.positions.Find(cluster.Partition(p)) == nil {
			names = append(names, cluster.Partition(p))
		}
	}
	if len(names) == 0 || c.closing.hasBegun() {
		return
	}
	added := c.positions.Add(names, isPinned)
	c.handover.arrive(added)
	c.events.push(Event{Kind: EventAssigned, Partitions: namesOf(added)})
}

func (c *Core) announce() {
	for _, cursor := range c.handover.announce() {
		c.positions.Announce(cursor)
	}
	c.logAssignment()
}

// revoke stops reading partitions, and asks the application for them. They wait for each other until then.
func (c *Core) revoke(partitions []Partition, waitUntil pace.Time) {
	var leaving []*position.Cursor
	for _, p := range slices.SortedFunc(slices.Values(partitions), Partition.Compare) {
		if cursor := c.positions.Find(cluster.Partition(p)); cursor != nil && !cursor.IsLeaving() {
			c.positions.Leave(cursor)
			leaving = append(leaving, cursor)
		}
	}
	c.handover.revoke(leaving, waitUntil)
	if len(leaving) > 0 {
		c.events.push(Event{Kind: EventRevoking, Partitions: namesOf(leaving)})
	}
}

// followUp acts on the event of the last Poll, now that the application has had its say. Assigned
// partitions start, and drained ones are committed and given up.
func (c *Core) followUp() {
	starting, gone := c.handover.notePoll()
	for _, cursor := range starting {
		c.positions.Activate(cursor)
	}
	c.supply.Sync()
	if len(gone) == 0 {
		return
	}
	c.commitAutomatically()
	c.handover.awaitCommit(c.commits.Last())
	c.positions.Drop(gone)
	c.supply.Sync()
	c.logAssignment()
}

// lose drops all partitions at once. Commits that are pending could undo those of the next owner.
func (c *Core) lose(cause error) {
	lost := c.positions.All()
	c.positions.Drop(lost)
	c.commits.Abort(cause)
	c.settleCommits()
	if len(lost) == 0 {
		return
	}
	c.handover.noteLoss()
	c.events.push(Event{Kind: EventLost, Partitions: namesOf(lost), Err: journal.Printable(cause)})
	c.logAssignment()
}
