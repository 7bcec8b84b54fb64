package group

import (
	"fmt"
	"slices"

	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A cursor is how far one partition has been fetched. One goroutine has it at a time.
type cursor struct {
	cluster.Partition
	topicID  wire.UUID // of the topic that the offset is in
	offset   int64     // the next to fetch, or noOffset
	maxBytes int32
	failures int // rounds in a row in which something went wrong
}

const noOffset = -1

// fetchAll reads g's partitions until g ends. It keeps one round going with each leader, so that
// a slow or dead broker holds up its own partitions only.
func (c *Consumer) fetchAll(g *generation) {
	idle := c.startingCursors(g)
	busy := map[string]bool{}
	finished := make(chan *round, len(idle))
	for g.ctx.Err() == nil {
		md, rounds := g.metadata.Load(), map[string]*round{}
		idle = slices.DeleteFunc(idle, func(cur *cursor) bool {
			addr := md.Leaders[cur.Partition].Addr
			if busy[addr] {
				return false
			}
			if rounds[addr] == nil {
				rounds[addr] = &round{Consumer: c, g: g, md: md, addr: addr, byPartition: map[cluster.Partition]*cursor{}}
			}
			r := rounds[addr]
			r.cursors, r.byPartition[cur.Partition] = append(r.cursors, cur), cur
			return true
		})
		for addr, r := range rounds {
			busy[addr] = true
			c.tasks.Go(func() { r.run(); finished <- r })
		}
		r := <-finished
		delete(busy, r.addr)
		// A broker fills its answer in the order asked, so partitions take turns to be first.
		idle = append(append(idle, r.cursors[1:]...), r.cursors[0])
	}
}

// startingCursors returns a cursor for each partition, at its committed offset if it has one.
// It returns none if g ends first.
func (c *Consumer) startingCursors(g *generation) []*cursor {
	committed, err := c.committedOffsets(g)
	for failures := 0; err != nil; failures++ {
		if !g.deliver(delivery{err: err}) || !cluster.Backoff(g.ctx, failures) {
			return nil
		}
		committed, err = c.committedOffsets(g)
	}
	var cursors []*cursor
	for _, p := range g.assigned {
		cur := &cursor{Partition: p, topicID: g.metadata.Load().IDs[p.Topic], offset: noOffset, maxBytes: c.cfg.FetchMaxBytes}
		if offset, ok := committed[p]; ok && g.deliver(delivery{partition: p, position: offset}) {
			cur.offset = offset
		}
		cursors = append(cursors, cur)
	}
	return cursors
}

// A round is one visit to a leader: ListOffsets for the cursors that need it, then a Fetch.
type round struct {
	*Consumer
	g           *generation
	md          *cluster.Metadata
	addr        string // empty for the partitions that have no leader
	cursors     []*cursor
	byPartition map[cluster.Partition]*cursor
	failed      bool
}

func (r *round) run() {
	for _, cur := range r.cursors {
		if id, none := r.md.IDs[cur.Topic], (wire.UUID{}); id != none && id != cur.topicID {
			if cur.topicID != none { // deleted and made again: the offset means nothing in the new log
				cur.offset = noOffset
			}
			cur.topicID = id
		}
	}
	err := kmsg.CodeLeaderNotAvailable.Err()
	if r.addr != "" {
		if err = r.reset(); err == nil {
			err = r.fetch()
		}
	}
	if err != nil {
		r.report(fmt.Errorf("fetching %v and %d more: %w", r.cursors[0], len(r.cursors)-1, err))
	}
	if !r.failed {
		return
	}
	// Pause as little as the healthiest partition needs: a good answer clears a cursor's count.
	failures := r.cursors[0].failures
	for _, cur := range r.cursors {
		failures = min(failures, cur.failures)
		cur.failures++
	}
	// Nearly every retriable failure means that a leader has moved, or a topic has a new id.
	if cluster.Backoff(r.g.ctx, failures) {
		if _, err := r.refreshMetadata(r.g); err != nil {
			r.report(err)
		}
	}
}

// cursor finds the cursor that a part of a response is about, or returns nil.
func (r *round) cursor(topic string, index int32) *cursor {
	return r.byPartition[cluster.Partition{Topic: topic, Index: index}]
}

// advance hands records to Poll, and moves the cursor with the position. It returns false if the
// generation ends first.
func (r *round) advance(cur *cursor, position int64, records []Record) bool {
	cur.offset = position
	return r.g.deliver(delivery{partition: cur.Partition, records: records, position: position})
}

func (r *round) fail(cur *cursor, err error) { r.report(fmt.Errorf("%v: %w", cur, err)) }

// report logs a failure that the next round may mend, and passes any other to Poll.
func (r *round) report(err error) {
	r.failed = true
	if !cluster.Retriable(err) {
		r.g.deliver(delivery{err: err})
	} else if r.g.ctx.Err() == nil {
		r.cfg.Logger.Warn("will try again", "err", err)
	}
}
