package consumer

import (
	"fmt"
	"log/slog"
	"time"
)

// Close revokes all partitions, commits, and leaves the group; a static member keeps its partitions for
// its successor. Go on polling and driving until [EventClosed], which comes within the timeout. A second
// call does nothing. With a timeout of 0, nothing more is sent, not even a commit.
//
// If some records are not finished in time, what has been processed is committed all the same, and their
// partitions get [EventLost]. The member leaves even if the application or the commits never finish.
func (c *Core) Close(now time.Time, timeout time.Duration) {
	c.setTime(now)
	if c.closing.hasBegun() {
		return
	}
	lastCommitAt := c.closing.begin(c.clock, timeout)
	c.revoke(namesOf(c.positions.All()), lastCommitAt)
	c.supply.Close()
	c.attendance.commitWithin(courtesy) // if all records are back by then, one commit does
	c.settle()
}

// Closed reports whether closing has ended. Once Output has nothing more, every connection is hung up.
func (c *Core) Closed() bool { return c.closing.current() == closed }

// stepClosing ends the present stage if it can, and reports whether it has done anything.
func (c *Core) stepClosing() bool {
	isLate := c.closing.isLate(c.clock)
	switch c.closing.current() {
	case running, closed:
		return false
	case draining:
		if c.handover.isRevoking() && !isLate {
			return false
		}
		// An application that is still busy with EventRevoking may be flushing what it has processed.
		if !c.handover.isAnsweringRevocation() || c.supply.LeavingOnLoan() > 0 {
			c.commitAutomatically()
		}
	case committing:
		if !isLate && (c.handover.isRevoking() || !c.commits.IsIdle()) {
			return false
		}
		c.lose(fmt.Errorf("the time for closing is up: %w", ErrClosed))
	case entering:
		if !isLate && c.member.isEntering() {
			return false
		}
		c.closing.noteLeaving(c.member.identity().ID)
		c.member.interrupt()
	case leaving:
		if !isLate && !c.member.hasLeft() {
			return c.member.leave()
		}
		if !c.member.hasLeft() {
			c.journal.Log(slog.LevelError, "leaving failed; the group will wait for the session to time out")
		}
	case freeing:
		if !isLate && !c.supply.IsClosed() {
			return false
		}
		c.pool.HangUpAll()
		c.settle()
		c.events.push(Event{Kind: EventClosed})
	}
	c.closing.advance(c.clock)
	c.settle()
	return true
}
