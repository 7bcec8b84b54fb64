package group

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// A cursor is how far one partition has been fetched. One goroutine has it at a time.
type cursor struct {
	cluster.Partition
	Position
	maxBytes int32
	failed   bool // in this round
	failures int  // rounds in a row in which it has failed
}

// startFetching reads the partitions from their positions on, until c.stopFetching is called.
func (c *Consumer) startFetching(from map[cluster.Partition]Position) {
	var cursors []*cursor
	for _, p := range slices.SortedFunc(maps.Keys(from), cluster.Partition.Compare) {
		cursors = append(cursors, &cursor{Partition: p, Position: from[p], maxBytes: c.cfg.FetchMaxBytes})
	}
	ctx, cancel := context.WithCancel(c.open)
	stopped := make(chan struct{})
	c.stopFetching = func() { cancel(); <-stopped }
	if len(cursors) == 0 || !c.spawn(func() { c.fetchAll(ctx, cursors); close(stopped) }) {
		close(stopped)
	}
}

// fetchAll keeps one round going with each leader, so that a slow or dead broker holds up its own
// partitions only.
func (c *Consumer) fetchAll(ctx context.Context, idle []*cursor) {
	if !c.awaitMetadata(ctx) {
		return
	}
	var running sync.WaitGroup
	defer running.Wait()
	busy, finished := map[string]bool{}, make(chan *round, len(idle))
	for ctx.Err() == nil {
		md, rounds := c.metadata.Load(), map[string]*round{}
		idle = slices.DeleteFunc(idle, func(cur *cursor) bool {
			addr := c.locate(cur, md)
			if busy[addr] {
				return false
			}
			if c.leaders[addr] == nil {
				c.leaders[addr] = newLeader()
			}
			if rounds[addr] == nil {
				rounds[addr] = &round{Consumer: c, leader: c.leaders[addr], ctx: ctx, md: md, addr: addr, byPartition: map[cluster.Partition]*cursor{}}
			}
			r := rounds[addr]
			r.cursors, r.byPartition[cur.Partition] = append(r.cursors, cur), cur
			return true
		})
		for addr, r := range rounds {
			busy[addr] = true
			running.Go(func() { r.run(); finished <- r })
		}
		r := <-finished
		delete(busy, r.addr)
		// Without a session, a broker fills its answer in the order asked, so partitions take turns to be first.
		idle = append(append(idle, r.cursors[1:]...), r.cursors[0])
	}
}

// locate returns the address of the cursor's leader, or "" if it has none. If the topic has been
// recreated, it moves the cursor to that one.
func (c *Consumer) locate(cur *cursor, md *cluster.Metadata) string {
	topicID := md.IDs[cur.Topic]
	if cur.recreated(topicID) {
		if c.cfg.Protocol == ProtocolConsumer { // the coordinator assigned the old topic, and will revoke it
			return ""
		}
		cur.Position = Position{Offset: min(cur.Offset, needsReset)} // the offset means nothing in this log
	}
	if topicID != (wire.UUID{}) {
		cur.topicID = topicID
	}
	return md.Leaders[cur.Partition].Addr
}

// A round is one visit to a leader: it finds a start for the cursors that need one, then fetches.
type round struct {
	*Consumer
	*leader
	ctx         context.Context
	md          *cluster.Metadata
	addr        string // empty for the partitions that have no leader
	cursors     []*cursor
	byPartition map[cluster.Partition]*cursor
}

func (r *round) run() {
	err := kmsg.CodeLeaderNotAvailable.Err()
	if r.addr != "" {
		r.findCommitted()
		if err = r.reset(); err == nil {
			err = r.fetch()
		}
	}
	if err != nil {
		r.report(fmt.Errorf("fetching %v and %d more: %w", r.cursors[0], len(r.cursors)-1, err), cluster.Retriable(err))
	}
	least, most := math.MaxInt, 0
	for _, cur := range r.cursors {
		if cur.failures++; err == nil && !cur.failed {
			cur.failures = 0
		}
		cur.failed, least, most = false, min(least, cur.failures), max(most, cur.failures)
	}
	// Pause as little as the healthiest partition needs. Nearly every failure that is retried
	// means that a leader has moved, or that a topic has another id.
	if most > 0 && cluster.Backoff(r.ctx, max(least-1, 0)) {
		r.awaitMetadata(r.ctx)
	}
}

// version picks the version of a request about the round's partitions.
func (r *round) version(addr string, api wire.APIKey) (int16, error) {
	lacksID := func(cur *cursor) bool { return cur.topicID == wire.UUID{} }
	return r.client.VersionFor(r.ctx, addr, api, !slices.ContainsFunc(r.cursors, lacksID))
}

// cursor finds the cursor that a part of a response is about, or returns nil.
func (r *round) cursor(topic string, index int32) *cursor {
	return r.byPartition[cluster.Partition{Topic: topic, Index: index}]
}

// advance moves the cursor to a position, and hands Poll the records before it.
func (r *round) advance(cur *cursor, records []record.Record, offset int64, leaderEpoch int32) {
	cur.Offset, cur.leaderEpoch = offset, wire.Some(leaderEpoch)
	r.deliver(r.ctx, delivery{Batch: Batch{Partition: cur.Partition, Records: records, End: cur.Position}})
}

// refuse deals with the error code of one partition in a response of the API.
func (r *round) refuse(cur *cursor, api wire.APIKey, code wire.ErrorCode) {
	r.fail(cur, fmt.Errorf("%v: %w", api, code.Err()), consumer.ActionFor(api, code) != consumer.ActionFail)
}

func (r *round) fail(cur *cursor, err error, retriable bool) {
	cur.failed = true
	r.report(fmt.Errorf("%v: %w", cur, err), retriable)
}

// report logs a failure that the next round may mend, and passes any other to Poll.
func (r *round) report(err error, retriable bool) {
	if !retriable {
		r.deliver(r.ctx, delivery{err: err})
	} else if r.ctx.Err() == nil {
		r.cfg.Logger.Warn("will try again", "err", err)
	}
}
