package group

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// Commit is CommitAsync, and waits for the result. If ctx ends first, the commit goes on.
func (c *Consumer) Commit(ctx context.Context) error {
	select {
	case err := <-c.CommitAsync():
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// CommitAsync commits the position after the records that Poll has handed out, for each
// partition. The channel gets the result, which may be ignored: a failure is logged too.
// Between generations the member has no partitions, and gets REBALANCE_IN_PROGRESS.
func (c *Consumer) CommitAsync() <-chan error {
	c.mu.Lock()
	defer c.mu.Unlock()
	refused := make(chan error, 1)
	switch {
	case c.open.Err() != nil:
		refused <- ErrClosed
	case c.current == nil:
		refused <- kmsg.CodeRebalanceInProgress.Err()
	default:
		return c.queueCommit(c.current)
	}
	return refused
}

// queueCommit commits g's positions as they are now. It starts when the commit before it has
// ended, so that a retry cannot put an old position over a newer one. The caller holds c.mu.
func (c *Consumer) queueCommit(g *generation) <-chan error {
	positions := maps.Clone(g.positions)
	previous, ended, result := c.lastCommit, make(chan struct{}), make(chan error, 1)
	c.lastCommit = ended
	// The time in the queue counts, or commits would pile up while the coordinator is away.
	ctx, cancel := context.WithTimeout(c.alive, c.cfg.RequestTimeout)
	c.tasks.Go(func() {
		defer close(ended)
		defer cancel()
		<-previous
		var err error
		if len(positions) > 0 {
			err = c.coordinator.call(ctx, func(addr string) error { return c.commit(ctx, addr, g, positions) })
		}
		if err != nil {
			c.cfg.Logger.Error("commit failed", "err", err)
		}
		result <- err
	})
	return result
}

func (c *Consumer) commit(ctx context.Context, addr string, g *generation, positions map[cluster.Partition]int64) error {
	md := g.metadata.Load()
	version, err := c.client.Version(ctx, addr, kmsg.KeyOffsetCommit, md)
	if err != nil {
		return err
	}
	req, resp := kmsg.NewOffsetCommitRequest(), kmsg.NewOffsetCommitResponse()
	req.GroupID, req.GenerationIDOrMemberEpoch = c.cfg.Group, g.id
	req.MemberID, req.GroupInstanceID = g.memberID, c.instanceID
	partitions := slices.Collect(maps.Keys(positions))
	sortPartitions(partitions)
	var t *kmsg.OffsetCommitRequestTopic
	for _, partition := range partitions {
		if t == nil || t.Name != partition.Topic {
			t = kmsg.Add(&req.Topics)
			t.Name, t.TopicID = partition.Topic, md.IDs[partition.Topic] // the version sends one of the two
		}
		p := kmsg.Add(&t.Partitions)
		p.PartitionIndex, p.CommittedOffset, p.CommittedMetadata = partition.Index, positions[partition], wire.Some("")
	}
	if err := c.client.Send(ctx, addr, version, req, resp); err != nil {
		return err
	}

	// The response has no error code of its own: even the group's errors are on the partitions.
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			switch p.ErrorCode {
			case kmsg.CodeNone:
				continue
			case kmsg.CodeRebalanceInProgress, kmsg.CodeIllegalGeneration, kmsg.CodeUnknownMemberID, kmsg.CodeFencedInstanceID:
				g.end()
			}
			return fmt.Errorf("committing %s-%d: %w", md.Name(t.Name, t.TopicID), p.PartitionIndex, p.ErrorCode.Err())
		}
	}
	return nil
}
