package group

import (
	"context"
	"sync/atomic"

	"github.com/kcodec/kcodec/examples/consumer/cluster"
)

// A generation is the member's part in the group from one rebalance to the next. Whatever was
// fetched in it and not handed out ends with it, and requests made for it carry its ids, so the
// coordinator refuses those that come too late.
type generation struct {
	id       int32
	memberID string
	assigned []cluster.Partition

	ctx           context.Context // ends when the member must join again
	end           context.CancelFunc
	stopHeartbeat context.CancelFunc

	metadata   atomic.Pointer[cluster.Metadata] // of the assigned topics; set before any delivery
	deliveries chan delivery                    // unbuffered: from the fetchers to Poll
	positions  map[cluster.Partition]int64      // what to commit; guarded by Consumer.mu
}

// A delivery is an error, or records of one partition and the position after them. With no
// records it only moves the position: to where reading starts, or past transaction markers.
type delivery struct {
	err       error
	partition cluster.Partition
	records   []Record
	position  int64
}

// deliver waits until Poll takes d. It returns false if the generation ends first.
func (g *generation) deliver(d delivery) bool {
	if g.ctx.Err() != nil {
		return false
	}
	select {
	case g.deliveries <- d:
		return true
	case <-g.ctx.Done():
		return false
	}
}

// begin makes g the current generation, and starts its goroutines. The leader passes the metadata
// that it made the assignment from.
func (c *Consumer) begin(g *generation, assignedFrom *cluster.Metadata) {
	g.deliveries, g.positions = make(chan delivery), map[cluster.Partition]int64{}
	g.ctx, g.end = context.WithCancel(c.open)
	// Heartbeats outlast g.ctx: the member stays alive until it has committed and joins again.
	heartbeats, stop := context.WithCancel(c.alive)
	g.stopHeartbeat = stop

	c.tasks.Go(func() { c.heartbeat(heartbeats, g) })
	if len(g.assigned) > 0 {
		c.tasks.Go(func() { c.fetchAll(g) })
	}
	if assignedFrom != nil {
		c.tasks.Go(func() { c.watchTopics(g, assignedFrom) })
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current = g
}
