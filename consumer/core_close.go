package consumer

import (
	"log/slog"
	"time"

	"github.com/kcodec/kcodec/kmsg"
)

// courtesy is how long closing waits for what it can do without.
const courtesy = 500 * time.Millisecond

type closing struct {
	stage         stage
	stageEnd, end time.Time
	leftAs        string // the member id
}

// The stages of closing, in order.
type stage uint8

const (
	running    stage = iota
	committing       // the application gives up the partitions, and their commits end
	entering         // a member that abandoned its first request could not leave, and would hold up the group
	leaving
	freeing // the brokers' fetch sessions
	closed
)

func (c *closing) begun() bool { return c.stage != running }

// Close revokes all partitions, commits, and leaves the group; a static member keeps its partitions for
// its successor. Go on polling and driving until [EventClosed], which comes within the timeout. The member
// leaves even if the application or the commits never finish. A second call does nothing.
func (c *Core) Close(now time.Time, timeout time.Duration) {
	if c.setTime(now); c.closing.begun() {
		return
	}
	c.closing = closing{stage: committing, end: c.now.Add(timeout), stageEnd: c.now.Add(timeout - min(timeout/4, time.Second))}
	c.revoke(namesOf(c.sorted()))
	for _, f := range c.fetchers {
		if f.busy() {
			f.hangUp()
		}
	}
}

// Closed reports whether closing has ended. Once Output has nothing more, every connection is hung up.
func (c *Core) Closed() bool { return c.closing.stage == closed }

func (c *Core) stepClosing() {
	s := &c.closing
	if !s.begun() || c.Closed() {
		return
	}
	over := c.due(s.end)
	freed := over || c.freeSessions()
	switch s.stage {
	case committing:
		if !c.due(s.stageEnd) && (len(c.revoking) > 0 || c.pending.len() > 0) {
			return
		}
		c.abortCommits(ErrClosed)
		c.remove(c.sorted())
	case entering:
		if !over && c.member.entering() && !c.due(s.stageEnd) {
			return
		}
		s.leftAs = c.MemberID()
		if c.groupLink.resp != nil && c.groupLink.open {
			c.groupLink.hangUp()
		}
	case leaving:
		if id, _, _ := c.member.identity(); over && id != "" && c.cfg.InstanceID == "" {
			c.log(slog.LevelError, "leaving failed; the group will wait for the session to time out")
		} else if !over && !c.member.leave() {
			return
		}
	case freeing:
		if !freed && !c.due(s.stageEnd) {
			return
		}
		for _, l := range c.links {
			l.hangUp()
		}
		c.events.push(Event{Kind: EventClosed})
	}
	s.stage, s.stageEnd, c.again = s.stage+1, c.now.Add(min(courtesy, s.end.Sub(c.now)/2)), true
}

// freeSessions closes the fetch sessions, and reports whether that is done.
func (c *Core) freeSessions() (done bool) {
	done = true
	for _, f := range c.fetchers {
		if f.session.id != 0 && f.retry.failures == 0 && f.ready(c.brokers[f.node]) && f.session.close(&f.req) {
			f.send(&f.req, kmsg.NewFetchResponse(), f.session.version, c.cfg.RequestTimeout, func(error) {})
		}
		done = done && !f.busy()
	}
	return done
}
