package group

import (
	"fmt"
	"time"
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
	first := false
	c.input(func(now time.Time) {
		first = c.open.Err() == nil
		c.shut()
		c.core.Close(now, timeout)
	})
	if first {
		// Core stops waiting for the hook a little before the timeout, to have time to leave.
		defer time.AfterFunc(timeout-min(timeout/4, time.Second), c.endHooks).Stop()
		defer c.endHooks()
		go c.pollToTheEnd()
		<-c.closed
		c.tasks.Wait()
	}
	return nil
}

// pollToTheEnd takes Poll's place, so that the partitions are revoked.
func (c *Consumer) pollToTheEnd() {
	for c.hooks.Err() == nil {
		c.polling.Lock()
		_, err := c.takeEvents()
		if c.polling.Unlock(); err != nil {
			c.cfg.Logger.Warn("while closing", "err", err)
			continue
		}
		select {
		case <-c.changed:
		case <-c.hooks.Done():
		}
	}
}
