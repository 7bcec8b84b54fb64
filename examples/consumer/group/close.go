package group

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/kcodec/kcodec/kmsg"
)

// DefaultCloseTimeout is the timeout of [Consumer.Close].
const DefaultCloseTimeout = 30 * time.Second

// Close is CloseTimeout with DefaultCloseTimeout.
func (c *Consumer) Close() error { return c.CloseTimeout(DefaultCloseTimeout) }

// CloseTimeout calls OnRevoke; commits the positions, unless ManualCommit is set; waits for all
// commits that are pending; and leaves the group. A static member keeps its partitions for its
// successor. That takes no longer than timeout or RequestTimeout, whichever is less: what is then
// unanswered has its connection closed by force.
//
// It takes no context, because the one that stopped Poll must not stop the last commit too; nor
// does Wakeup. Failures are logged. The only error is for a negative timeout, which leaves the
// consumer open. Once the consumer is closed, it does nothing.
func (c *Consumer) CloseTimeout(timeout time.Duration) error {
	if timeout < 0 {
		return fmt.Errorf("the close timeout %v is negative", timeout)
	}
	timeout = min(timeout, c.cfg.RequestTimeout)
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()

	c.mu.Lock()
	if c.open.Err() != nil {
		c.mu.Unlock()
		return nil
	}
	c.markClosed()
	if timeout == 0 {
		c.abort()
	}
	c.mu.Unlock()

	// The hook and the commits cannot have all of the time: the member leaves even if they never end.
	committing, stop := context.WithTimeout(ctx, timeout-min(timeout/4, time.Second))
	defer stop()
	revoked := make(chan struct{})
	go func() {
		defer close(revoked)
		c.revoke(committing, nil)
	}()
	if wait(committing, revoked) {
		c.awaitCommits(committing)
	}
	c.awaitEntry(committing)
	c.mu.Lock()
	c.abort()
	clear(c.positions)
	c.mu.Unlock()
	c.tasks.Wait()

	if err := c.protocol.leave(ctx); err != nil {
		c.cfg.Logger.Error("leaving failed; the group will wait for the session to time out", "err", err)
	}
	c.closeSessions(ctx)
	c.client.Close()
	return nil
}

// enter comes before a request that makes the coordinator create the member. The caller closes
// answered when that request has ended. It fails if Close has begun.
func (c *Consumer) enter() (answered chan<- struct{}, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open.Err() != nil {
		return nil, ErrClosed
	}
	c.entered = make(chan struct{})
	return c.entered, nil
}

// awaitEntry gives such a request half a second. A member that abandons it cannot leave, and holds
// up the group until its session times out.
func (c *Consumer) awaitEntry(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	c.mu.Lock()
	entered := c.entered
	c.mu.Unlock()
	wait(ctx, entered)
}

// closeSessions frees the brokers' fetch sessions. That is a courtesy, and gets half a second.
func (c *Consumer) closeSessions(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	var closing sync.WaitGroup
	for addr, l := range c.leaders {
		if req, version := l.session.CloseRequest(); req != nil {
			closing.Go(func() { _ = c.client.Send(ctx, addr, version, req, kmsg.NewFetchResponse()) })
		}
	}
	closing.Wait()
}
