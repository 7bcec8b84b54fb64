package group

import (
	"context"
	"maps"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/cluster"
)

// Commit is CommitAsync, and waits for the result. If ctx ends first, the commit goes on.
func (c *Consumer) Commit(ctx context.Context) error { return result(ctx, c.CommitAsync()) }

// CommitAsync commits the position after the records that Poll has handed out, for each
// partition. The channel gets the result, which may be ignored: a failure is logged too.
// A member that has given up its partitions to join gets REBALANCE_IN_PROGRESS.
func (c *Consumer) CommitAsync() <-chan error { return c.commit(c.core.Commit) }

// CommitOffsets commits chosen positions, and waits for the result. Take them from [Batch.End] or
// [Batch.After] once the records before them have been processed. It needs ManualCommit, for
// auto-commit would overwrite them. If the member does not own some of the partitions, it commits
// the others, and returns ErrNotAssigned.
//
// Where every record that Poll has handed out is committed, it also commits past the transaction
// markers and aborted records that have come since, which no Batch shows.
func (c *Consumer) CommitOffsets(ctx context.Context, positions map[cluster.Partition]Position) error {
	return result(ctx, c.commit(func(now time.Time) *consumer.Commit {
		all := map[cluster.Partition]Position{}
		maps.Copy(all, positions)
		for p, h := range c.handed {
			current, owned := c.core.Position(p)
			if chosen, ok := positions[p]; ok {
				h.committed = chosen.Offset
			}
			if owned && h.skipped && h.end <= h.committed && h.committed < current.Offset {
				all[p], h.committed = current, current.Offset
			}
			c.handed[p] = h
		}
		return c.core.CommitOffsets(now, all)
	}))
}

// handedOut is what the caller has seen of a partition.
type handedOut struct {
	end       int64 // the offset after its last record
	committed int64 // the last offset given to CommitOffsets
	skipped   bool  // the position has moved on since the last Batch
}

func (c *Consumer) commit(start func(now time.Time) *consumer.Commit) <-chan error {
	outcome := make(chan error, 1)
	c.input(func(now time.Time) { c.commits[start(now)] = outcome })
	return outcome
}

func result(ctx context.Context, committed <-chan error) error {
	select {
	case err := <-committed:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
