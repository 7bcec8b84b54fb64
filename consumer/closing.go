package consumer

import (
	"time"

	"github.com/kcodec/kcodec/consumer/internal/pace"
)

// courtesy is how long closing waits for what it can do without.
const courtesy = 500 * time.Millisecond

// The stages of closing, in order.
type stage uint8

const (
	running    stage = iota
	draining         // the application gives up the partitions, and their commits end
	committing       // the same, but nothing waits for records that are still out
	entering         // a member that abandoned its first request could not leave, and would hold up the group
	leaving
	freeing // the brokers' fetch sessions
	closed
)

// closing divides the time that Close was given among the stages.
type closing struct {
	stage     stage
	stageEnd  pace.Time // at most end
	commitEnd pace.Time // of committing
	end       pace.Time
	memberID  string // when the member began to leave
}

// begin keeps the last quarter of the time, up to a second, for leaving, and the quarter before it, up to
// two seconds, for the last commit. It returns when that is to start.
func (c *closing) begin(clock *pace.Clock, timeout time.Duration) pace.Time {
	timeout = min(max(timeout, 0), pace.Longest)
	c.stage = draining
	c.end = clock.After(timeout)
	c.commitEnd = c.end.Add(-min(timeout/4, time.Second))
	c.stageEnd = c.commitEnd.Add(-min(timeout/4, 2*time.Second))
	return c.stageEnd
}

// advance starts the next stage.
func (c *closing) advance(clock *pace.Clock) {
	c.stage++
	switch c.stage {
	case committing:
		c.stageEnd = c.commitEnd
	case leaving:
		c.stageEnd = c.end
	default:
		c.stageEnd = clock.After(min(courtesy, c.end.Sub(clock.Now())/2))
	}
}

func (c *closing) noteLeaving(memberID string) { c.memberID = memberID }

func (c *closing) current() stage                { return c.stage }
func (c *closing) isLate(clock *pace.Clock) bool { return clock.Reached(c.stageEnd) }
func (c *closing) hasBegun() bool                { return c.stage != running }
func (c *closing) hasCommitted() bool            { return c.stage > committing }
func (c *closing) leftAs() string                { return c.memberID }

func (c *closing) deadline(clock *pace.Clock) pace.Time {
	if !c.hasBegun() {
		return pace.Never
	}
	return clock.Next(c.stageEnd)
}
