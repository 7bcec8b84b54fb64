package client

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kcodec/kcodec/consumer"
)

// An awaitedCommit is a commit that a caller waits for.
type awaitedCommit struct {
	commit  *consumer.Commit
	outcome chan<- error // has room for it
}

// Commit commits what has been handled or marked in every partition, and waits for the result. If ctx ends
// first, the commit goes on. In a handler, [Batch.Commit] also includes the handler's own batch.
func (c *Consumer) Commit(ctx context.Context) error { return c.await(ctx, c.core.Commit) }

// CommitOffsets is Commit for chosen positions, such as those of [Batch.After]. It needs ManualCommit. If some
// of the partitions are not assigned, it commits the others, and returns [consumer.ErrNotAssigned].
func (c *Consumer) CommitOffsets(ctx context.Context, positions map[consumer.Partition]consumer.Position) error {
	return c.await(ctx, func(now time.Time) *consumer.Commit { return c.core.CommitOffsets(now, positions) })
}

func (c *Consumer) await(ctx context.Context, start func(now time.Time) *consumer.Commit) error {
	outcome := make(chan error, 1)
	c.driver.call(func(now time.Time) {
		if c.stage == stageNew {
			outcome <- errors.New("client: nothing can be committed before Run")
			return
		}
		c.commits = append(c.commits, awaitedCommit{commit: start(now), outcome: outcome})
	})
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// announceCommits tells the callers whose commits have ended. It does not wait for EventCommitted, since
// Core is not polled while a hook commits.
func (c *Consumer) announceCommits() {
	c.commits = slices.DeleteFunc(c.commits, func(a awaitedCommit) bool {
		if a.commit.Done() {
			a.outcome <- a.commit.Err()
		}
		return a.commit.Done()
	})
}
