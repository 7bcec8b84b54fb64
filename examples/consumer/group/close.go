package group

import (
	"context"
	"fmt"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// DefaultCloseTimeout is the timeout of [Consumer.Close].
const DefaultCloseTimeout = 30 * time.Second

// Close is CloseTimeout with DefaultCloseTimeout.
func (c *Consumer) Close() error { return c.CloseTimeout(DefaultCloseTimeout) }

// CloseTimeout commits the positions, unless ManualCommit is set; waits for all commits that are
// pending; and leaves the group, unless the member is static. That takes no longer than timeout or
// RequestTimeout, whichever is less: what is then unanswered has its connection closed by force.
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
	if c.current != nil && !c.cfg.ManualCommit {
		c.queueCommit(c.current)
	}
	committed := c.lastCommit
	c.mu.Unlock()

	// The commits cannot have all of the time: the member leaves even if they never succeed.
	select {
	case <-committed:
	case <-time.After(timeout - min(timeout/4, time.Second)):
	}
	c.abort()
	c.tasks.Wait()

	if err := c.leave(ctx); err != nil {
		c.cfg.Logger.Error("leaving failed; the group will wait for the session to time out", "err", err)
	}
	c.client.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current = nil
	return nil
}

// leave lets the group rebalance at once. A static member keeps its place for its successor.
func (c *Consumer) leave(ctx context.Context) error {
	member := kmsg.LeaveGroupRequestMemberIdentity{MemberID: c.MemberID(), Reason: wire.Some("the consumer is being closed")}
	if member.MemberID == "" || c.instanceID.Valid {
		return nil
	}
	req, resp := kmsg.NewLeaveGroupRequest(), kmsg.NewLeaveGroupResponse()
	req.GroupID = c.cfg.Group
	return c.coordinator.call(ctx, func(addr string) error {
		version, err := c.client.Version(ctx, addr, kmsg.KeyLeaveGroup, nil)
		if err != nil {
			return err
		}
		req.SetMember(version, member)
		if err := c.client.Send(ctx, addr, version, req, resp); err != nil {
			return err
		}
		return resp.Err()
	})
}
