package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// Commit is CommitAsync, and waits for the result. If ctx ends first, the commit goes on.
func (c *Consumer) Commit(ctx context.Context) error { return result(ctx, c.CommitAsync()) }

// CommitAsync commits the position after the records that Poll has handed out, for each
// partition. The channel gets the result, which may be ignored: a failure is logged too.
// A member that has given up its partitions to join gets REBALANCE_IN_PROGRESS.
func (c *Consumer) CommitAsync() <-chan error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.queueCommit(maps.Clone(c.positions))
}

// CommitOffsets commits chosen positions, and waits for the result. Take them from [Batch.End] or
// [Batch.After] once the records before them have been processed. It needs ManualCommit, for
// auto-commit would overwrite them. If the member does not own some of the partitions, it commits
// the others, and returns ErrNotAssigned.
func (c *Consumer) CommitOffsets(ctx context.Context, positions map[cluster.Partition]Position) error {
	if !c.cfg.ManualCommit {
		return errors.New("CommitOffsets needs Config.ManualCommit")
	}
	var errs []error
	chosen := map[cluster.Partition]Position{}
	c.mu.Lock()
	for p, position := range positions {
		switch current, owned := c.positions[p]; {
		case !owned:
			errs = append(errs, fmt.Errorf("%v: %w", p, ErrNotAssigned))
		case position.Offset < 0:
			errs = append(errs, fmt.Errorf("%v: the offset %d is negative", p, position.Offset))
		default:
			position.topicID = cmp.Or(position.topicID, current.topicID)
			chosen[p] = position
		}
	}
	committed := c.queueCommit(chosen)
	c.mu.Unlock()
	return errors.Join(append(errs, result(ctx, committed))...)
}

func result(ctx context.Context, committed <-chan error) error {
	select {
	case err := <-committed:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// awaitCommits waits until every commit made so far has ended. It returns false if ctx ends first.
func (c *Consumer) awaitCommits(ctx context.Context) bool {
	c.mu.Lock()
	last := c.lastCommit
	c.mu.Unlock()
	return wait(ctx, last)
}

// queueCommit takes over positions, and commits them when the commit before has ended, so that a
// retry cannot put an old position over a newer one. The caller holds c.mu.
func (c *Consumer) queueCommit(positions map[cluster.Partition]Position) <-chan error {
	outcome := make(chan error, 1)
	switch {
	case c.alive.Err() != nil:
		outcome <- ErrClosed
		return outcome
	// A classic member keeps its generation until it has dropped lost partitions, so the coordinator
	// fences its commits. A KIP-848 member joins again at once, and would get away with them.
	case c.member.lost && c.cfg.Protocol == ProtocolConsumer, c.member.joining && len(c.positions) == 0:
		outcome <- kmsg.CodeRebalanceInProgress.Err()
		return outcome
	}
	maps.DeleteFunc(positions, func(_ cluster.Partition, p Position) bool { return p.Offset < 0 })
	previous, ended, fencings := c.lastCommit, make(chan struct{}), c.member.fencings
	c.lastCommit = ended
	// The time in the queue counts, or commits would pile up while the coordinator is away.
	ctx, cancel := context.WithTimeout(c.alive, c.cfg.RequestTimeout)
	c.tasks.Go(func() {
		defer close(ended)
		defer cancel()
		<-previous
		var err error
		if len(positions) > 0 {
			err = c.coordinator.Call(ctx, kmsg.KeyOffsetCommit, func(addr string) error {
				as := c.currentMember()
				if as.fencings != fencings {
					return kmsg.CodeRebalanceInProgress.Err()
				}
				return c.checkCommit(as, c.commit(ctx, addr, as, positions))
			})
		}
		if err != nil {
			c.cfg.Logger.Error("commit failed", "err", err)
		}
		outcome <- err
	})
	return outcome
}

// checkCommit acts on a commit's error that is about the member's place in the group.
func (c *Consumer) checkCommit(as member, err error) error {
	action := cluster.Action(kmsg.KeyOffsetCommit, err)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch action {
	case consumer.ActionRejoin, consumer.ActionRejoinLost, consumer.ActionRejoinAsNew, consumer.ActionRefreshEpoch:
		if overtaken := c.member.epoch != as.epoch || c.member.joining; overtaken && !c.member.lost {
			// The partitions are still ours, so retry with the epoch that the rebalance brings.
			return fmt.Errorf("%w: %s", kmsg.CodeStaleMemberEpoch.Err(), err.Error())
		}
		c.protocol.refused(action)
	}
	return err
}

// commitByIDSince is the first version of OffsetCommit with topic ids.
const commitByIDSince = 10

// commit sends one OffsetCommit, and drops the positions whose partitions have been deleted.
func (c *Consumer) commit(ctx context.Context, addr string, as member, positions map[cluster.Partition]Position) error {
	names, withIDs := map[wire.UUID]string{}, 0
	for p, position := range positions {
		if position.topicID != (wire.UUID{}) {
			names[position.topicID], withIDs = p.Topic, withIDs+1
		}
	}
	version, err := c.client.VersionFor(ctx, addr, kmsg.KeyOffsetCommit, withIDs == len(positions))
	if err != nil {
		return err
	}
	// A commit by name goes to whichever topic has the name, so check that it is the one that was read.
	if version < commitByIDSince && withIDs > 0 {
		if err := c.dropDeleted(ctx, positions, nil); err != nil || len(positions) == 0 {
			return err
		}
	}
	req, resp := kmsg.NewOffsetCommitRequest(), kmsg.NewOffsetCommitResponse()
	req.GroupID, req.GenerationIDOrMemberEpoch = c.cfg.Group, as.epoch
	req.MemberID, req.GroupInstanceID = as.id, c.instanceID
	for _, p := range slices.SortedFunc(maps.Keys(positions), cluster.Partition.Compare) {
		consumer.AddCommit(req, p, positions[p].topicID, positions[p].Offset, positions[p].epoch())
	}
	if err := c.client.Send(ctx, addr, version, req, resp); err != nil {
		return err
	}

	// The response has no error code of its own: even the group's errors are on the partitions.
	unknown := map[cluster.Partition]error{}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode == kmsg.CodeNone {
				continue
			}
			partition := cluster.Partition{Topic: cmp.Or(t.Name, names[t.TopicID]), Index: p.PartitionIndex}
			err := fmt.Errorf("committing %v: %w", partition, p.ErrorCode.Err())
			if consumer.ActionFor(kmsg.KeyOffsetCommit, p.ErrorCode) != consumer.ActionRefreshMetadata {
				return err
			}
			unknown[partition] = err
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	if err := c.dropDeleted(ctx, positions, unknown); err != nil {
		return err
	}
	for p, err := range unknown {
		if _, exists := positions[p]; exists { // the coordinator's metadata is behind
			return err
		}
	}
	return nil
}

// dropDeleted drops the positions in topics that have been recreated, and those that are unknown
// both to the coordinator and to the latest metadata. No retry could commit them.
func (c *Consumer) dropDeleted(ctx context.Context, positions map[cluster.Partition]Position, unknown map[cluster.Partition]error) error {
	md, err := c.refreshMetadata(ctx)
	if err != nil {
		return err
	}
	var deleted []cluster.Partition
	for p, position := range positions {
		if position.recreated(md.IDs[p.Topic]) || unknown[p] != nil && int(p.Index) >= md.Sizes[p.Topic] {
			deleted = append(deleted, p)
			delete(positions, p)
		}
	}
	if len(deleted) > 0 {
		slices.SortFunc(deleted, cluster.Partition.Compare)
		c.cfg.Logger.Warn("not committing for partitions that were deleted", "partitions", deleted)
	}
	return nil
}
