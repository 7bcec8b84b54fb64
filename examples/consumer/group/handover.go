package group

import (
	"context"
	"maps"
	"slices"

	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/wire"
)

// An assignment is a member's partitions, each with the id of its topic. The ids are zero in a
// classic group, which assigns by name.
type assignment map[cluster.Partition]wire.UUID

// A handover asks Poll to change the member's partitions.
type handover struct {
	to   assignment
	done chan struct{}
}

// handOver waits until Poll has made the assignment the member's, and all commits have ended: the
// next owner of a revoked partition starts from them. It returns false if Close begins first.
func (c *Consumer) handOver(to assignment) bool {
	h := handover{to: to, done: make(chan struct{})}
	select {
	case c.handovers <- h:
		return wait(c.open, h.done) && c.awaitCommits(c.open)
	case <-c.open.Done():
		return false
	}
}

// apply carries out a handover. If anything changes, fetching starts again from the positions, so
// that nothing fetched for a revoked partition is handed out.
func (c *Consumer) apply(h handover) {
	defer close(h.done)
	ctx, cancel := context.WithTimeout(c.alive, c.cfg.RebalanceTimeout)
	defer cancel()
	changed := c.revoke(ctx, h.to)

	c.mu.Lock()
	for p, topicID := range h.to {
		if _, owned := c.positions[p]; !owned && c.open.Err() == nil {
			c.positions[p], changed = Position{Offset: needsCommitted, topicID: topicID}, true
		}
	}
	from := maps.Clone(c.positions)
	c.mu.Unlock()
	if changed {
		c.cfg.Logger.Info("the assignment has changed", "partitions", c.Assignment())
		c.stopFetching()
		c.pending = Batch{}
		c.startFetching(from)
	}
}

// revoke gives up the partitions that keep lacks, and reports whether there were any. It calls
// OnRevoke, and then starts the last commit for them.
func (c *Consumer) revoke(ctx context.Context, keep assignment) bool {
	c.revoking.Lock()
	defer c.revoking.Unlock()
	c.mu.Lock()
	var revoked []cluster.Partition
	for p, position := range c.positions {
		if topicID, ok := keep[p]; !ok || topicID != (wire.UUID{}) && topicID != position.topicID {
			revoked = append(revoked, p)
		}
	}
	lost := c.member.lost
	c.mu.Unlock()
	if len(revoked) == 0 {
		return false
	}
	if c.cfg.OnRevoke != nil {
		c.cfg.OnRevoke(ctx, slices.SortedFunc(slices.Values(revoked), cluster.Partition.Compare), lost)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.cfg.ManualCommit {
		c.queueCommit(maps.Clone(c.positions))
	}
	for _, p := range revoked {
		delete(c.positions, p)
	}
	return true
}

// wait waits until done is closed. It returns false if ctx ends first.
func wait(ctx context.Context, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}
