package consumer

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A Position is a place in a partition's log. Only Offset is required. With the other two, a log
// that has been truncated or recreated is noticed.
type Position struct {
	Offset      int64            // of the next record to read
	LeaderEpoch wire.Null[int32] // of the record before it
	TopicID     wire.UUID
}

// A place is a Position in a topic that is known.
type place struct {
	offset int64
	epoch  int32 // -1 if it is not known
}

const noOffset = -1

var nowhere = place{noOffset, -1}

func (p Position) place() place {
	if !p.LeaderEpoch.Valid {
		return place{p.Offset, -1}
	}
	return place{p.Offset, p.LeaderEpoch.V}
}

func (p place) in(topicID wire.UUID) Position {
	position := Position{Offset: p.offset, TopicID: topicID}
	if p.epoch >= 0 {
		position.LeaderEpoch = wire.Some(p.epoch)
	}
	return position
}

// differ reports whether two topic ids are certainly not of the same topic.
func differ(a, b wire.UUID) bool { return a != b && a != wire.UUID{} && b != wire.UUID{} }

// A phase is what a partition is waiting for.
type phase uint8

const (
	needsCommitted phase = iota // OffsetFetch
	needsOffset                 // ListOffsets
	needsAnchor                 // the commit of the place where it starts
	needsCheck                  // the leader's word that its log still has the position
	fetching
)

type partition struct {
	Partition
	topic  *topic
	id     wire.UUID // of the topic that the positions are in
	life   int
	pinned bool // to that topic

	active, leaving, paused bool
	isTouched, isResting    bool
	isOffered, isAsked      bool

	phase    phase
	position place  // what the application has processed
	next     place  // what has been fetched
	serial   uint64 // changes when next moves other than by a fetch, so that answers in flight are dropped
	chunks   []*chunk
	drained  func()     // to run when chunks is empty; nothing is fetched until then
	end      int64      // the high watermark or the last stable offset; -1 if it is not known
	served   bool       // a leader has answered a Fetch
	former   []Position // in other topics of this name
	search
	epochs

	leader   leader
	replica  int32 // the follower to read from, or -1
	slot     *slot
	maxBytes int32
	retry    backoff
}

// isCurrent reports whether p's positions are in the topic that has its name now.
func (p *partition) isCurrent() bool { return p.life == p.topic.life && !differ(p.id, p.topic.id) }

func (c *Core) owned(name Partition) (*partition, error) {
	if p := c.parts[name]; p != nil && p.active {
		return p, nil
	}
	return nil, fmt.Errorf("%v: %w", name, ErrNotAssigned)
}

// Position returns how far the application has got in a partition. There is none until its start is known.
func (c *Core) Position(name Partition) (Position, bool) {
	p := c.parts[name]
	if p == nil || !p.active || p.position.offset < 0 {
		return Position{}, false
	}
	return p.position.in(p.id), true
}

// Lag returns how far the position is behind the end of what may be read, as of the last Fetch.
func (c *Core) Lag(name Partition) (int64, bool) {
	position, ok := c.Position(name)
	if !ok || c.parts[name].end < 0 {
		return 0, false
	}
	return max(c.parts[name].end-position.Offset, 0), true
}

// Seek moves a partition's position. Its [Records] that are out no longer count.
func (c *Core) Seek(name Partition, to Position) error {
	p, err := c.owned(name)
	switch {
	case err != nil:
		return err
	case to.Offset < 0:
		return fmt.Errorf("%v: the offset %d is negative", name, to.Offset)
	case differ(to.TopicID, p.id):
		return fmt.Errorf("%v: the position is in an earlier topic of that name", name)
	}
	if c.moveTo(p, to.place(), needsCheck); p.id == (wire.UUID{}) {
		p.id = to.TopicID
	}
	return nil
}

// SeekStart is Seek to either end of the log, or to a time.
func (c *Core) SeekStart(name Partition, to Start) error {
	p, err := c.owned(name)
	if err == nil && to <= StartNone {
		err = fmt.Errorf("%v: %w", name, ErrNoOffset)
	}
	if err == nil {
		c.startSearch(p, search{target: to, from: noOffset})
	}
	return err
}

// Pause stops the records of partitions until they are resumed or revoked. If one is not assigned, none is paused.
func (c *Core) Pause(names ...Partition) error { return c.setPaused(names, true) }

// Resume undoes Pause.
func (c *Core) Resume(names ...Partition) error { return c.setPaused(names, false) }

func (c *Core) setPaused(names []Partition, paused bool) error {
	for _, name := range names {
		if _, err := c.owned(name); err != nil {
			return err
		}
	}
	for _, name := range names {
		c.parts[name].paused = paused
		c.queueOffer(c.parts[name])
		c.touch(c.parts[name])
	}
	return nil
}

// moveTo gives p a position that has nothing to do with the one before.
func (c *Core) moveTo(p *partition, to place, phase phase) {
	p.position, p.phase, p.search, p.epochs, p.retry = to, phase, search{}, epochs{}, backoff{}
	c.rewind(p)
}

// rewind drops what has been fetched, and what is being asked.
func (c *Core) rewind(p *partition) {
	c.dropChunks(p)
	c.serial++
	if p.next, p.serial, p.drained = p.position, c.serial, nil; p.phase == fetching {
		p.phase = needsCheck // the position may be from before the last change of leader
	}
	c.touch(p)
}

// follow brings p up to date with the metadata.
func (c *Core) follow(p *partition) {
	c.touch(p)
	t := p.topic
	if p.isCurrent() {
		if t.id != (wire.UUID{}) {
			p.id = t.id
		}
		return
	}
	if p.pinned || p.leaving {
		return // it is about to be revoked
	}
	from, served := p.position.offset, p.served
	if p.id != (wire.UUID{}) && from >= 0 {
		p.former = append(p.former[max(len(p.former)-maxRetired+1, 0):], p.position.in(p.id))
		if c.commitsAutomatically() { // in case the brokers that were asked are behind the coordinator
			c.enqueue([]commitEntry{p.entry(p.position.in(p.id))})
		}
	}
	p.id, p.life, p.served, p.end = t.id, t.life, false, -1
	switch i := slices.IndexFunc(p.former, func(at Position) bool { return at.TopicID == t.id }); {
	case i >= 0: // it was not recreated after all
		c.moveTo(p, p.former[i].place(), needsCheck)
		if p.former = slices.Delete(p.former, i, i+1); from >= 0 {
			c.events.push(Event{Kind: EventTruncated, Partitions: []Partition{p.Partition}, From: from, To: p.position.offset})
		}
	case p.phase == needsOffset && p.from != noOffset: // the last move has not been reported yet
		c.startSearch(p, search{target: c.startOf(p), from: p.from})
	case served:
		c.log(slog.LevelWarn, "the topic has been recreated", slog.Any("partition", p.Partition))
		c.startSearch(p, search{target: c.startOf(p), from: from})
	default:
		c.moveTo(p, nowhere, needsCommitted)
	}
}

func (c *Core) touch(p *partition) {
	if c.again = true; !p.isTouched {
		p.isTouched, c.touched = true, append(c.touched, p)
	}
}

// rest makes p wait before its next request.
func (c *Core) rest(p *partition) {
	c.backOff(&p.retry)
	c.touch(p)
}

// partitionFailed deals with an error that is about one partition.
func (c *Core) partitionFailed(p *partition, api wire.APIKey, err error) {
	if c.rest(p); errors.Is(err, errRetry) {
		return
	}
	action := actionOf(api, err)
	p.topic.refused = p.topic.refused || errors.Is(err, kmsg.CodeUnknownTopicID.Err())
	c.stale = c.stale || action != ActionFail
	c.trouble(action, fmt.Errorf("%v: %v: %w", p.Partition, api, err))
}

func (c *Core) stepPartitions() {
	if len(c.resting) > 0 && c.due(c.restUntil) {
		for _, p := range c.resting {
			p.isResting = false
			c.touch(p)
		}
		c.resting = c.resting[:0]
	}
	for _, p := range c.touched {
		p.isTouched = false
		c.route(p)
	}
	clear(c.touched)
	c.touched = c.touched[:0]
}

// waits reports whether t is still to come, and has p routed again then.
func (c *Core) waits(p *partition, t time.Time) bool {
	if c.due(t) {
		return false
	}
	if len(c.resting) == 0 || t.Before(c.restUntil) {
		c.restUntil = t
	}
	if !p.isResting {
		p.isResting, c.resting = true, append(c.resting, p)
	}
	return true
}

// route hands p to whoever sends its next request.
func (c *Core) route(p *partition) {
	if l := p.topic.leader(p.Index); l != p.leader {
		if p.leader, p.replica = l, -1; p.phase == fetching {
			p.phase = needsCheck
		}
	}
	node := p.leader.node
	if c.brokers[p.replica] != "" && p.phase == fetching {
		node = p.replica
	}
	known := p.isCurrent() && (!p.topic.mayBeNew() || p.topic.vouched && p.phase == fetching) && c.brokers[node] != ""
	if !p.active || p.leaving || !known {
		c.stale = c.stale || p.active && !p.leaving && p.topic.exists()
		p.detach()
		return
	}
	f, ready := c.fetcher(node), p.drained == nil && !c.waits(p, p.retry.until) && !c.leaderIsBehind(p)
	f.attach(p, ready && p.phase == fetching && !p.paused && len(p.chunks) < chunksAhead)
	switch {
	case !ready || p.isAsked:
	case p.phase == needsCommitted:
		p.isAsked, c.unstarted = true, append(c.unstarted, p)
	case p.phase == needsOffset, p.phase == needsCheck:
		p.isAsked, f.questions = true, append(f.questions, p)
	}
}

// An inquiry is the partitions that one request asks about, and their serials at that time.
type inquiry struct {
	parts   []*partition
	serials map[Partition]uint64
}

// inquire takes from a list the partitions that are wanted, and sends those that have moved on to be routed again.
func (c *Core) inquire(list *[]*partition, wanted func(*partition) bool) inquiry {
	q := inquiry{serials: map[Partition]uint64{}}
	for _, p := range *list {
		if p.isAsked = !p.leaving && p.slot != nil && wanted(p); p.isAsked {
			q.parts, q.serials[p.Partition] = append(q.parts, p), p.serial
		} else {
			c.touch(p)
		}
	}
	*list = nil
	slices.SortFunc(q.parts, func(a, b *partition) int { return a.Compare(b.Partition) })
	return q
}

// conclude calls answer for each partition that has not moved since it was asked about.
func (c *Core) conclude(q inquiry, answer func(*partition)) {
	for _, p := range q.parts {
		p.isAsked = false
		if c.touch(p); q.serials[p.Partition] == p.serial && !p.leaving {
			answer(p)
		}
	}
}
