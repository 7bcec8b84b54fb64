package consumer

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/pace"
)

// ShareCore is a whole share-group consumer (KIP-932) without I/O. It is driven exactly as [Core] is, and
// the first call of [ShareCore.Poll] starts it. It needs Kafka 4.1, and renews locks from Kafka 4.2 on.
//
// It has these events:
//   - [EventAcquired] lends records, which are locked for this member.
//   - [EventLost] says that records of Partitions which were lent may be delivered again, because their locks
//     or their acknowledgements were lost. [ShareCore.Holds] tells which of those that are out still count.
//   - [EventStalled], [EventError], [EventIdle] and [EventClosed] are as in Core.
type ShareCore struct {
	// ShareCore only connects these parts.
	cfg ShareConfig
	network
	member   *shareSeat
	routes   *shareRoutes
	fleet    *shareFleet
	desk     *shareDesk
	watchdog watchdog
	closing  closing

	isStarted bool
	events    inbox
	deadline  pace.Time
}

// NewShareCore returns a share consumer, or an error if it could not work with cfg.
func NewShareCore(cfg ShareConfig) (*ShareCore, error) {
	cfg, common, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	n := newNetwork(common.connConfig(), common.clusterConfig(), common.Seed)
	member := newShareSeat(newSeat(common, n))
	desk := newShareDesk(cfg, n.clock)
	fleet := newShareFleet(cfg, n, desk, member.id())
	c := &ShareCore{
		cfg:      cfg,
		network:  n,
		member:   member,
		routes:   newShareRoutes(n, fleet),
		fleet:    fleet,
		desk:     desk,
		watchdog: newWatchdog(&common, n.clock),
		deadline: pace.Never,
	}
	if err := c.Subscribe(cfg.Topics, cfg.Pattern); err != nil {
		return nil, err
	}
	return c, nil
}

// Output returns the next thing for the driver to do, if there is one.
func (c *ShareCore) Output(now time.Time) (Output, bool) {
	c.setTime(now)
	if !c.hasOutput() {
		for c.step() {
		}
		c.deadline = c.nextDeadline()
	}
	return c.takeOutput()
}

// Deadline returns when to call Output again if nothing happens before, or the zero time for never.
// Ask it when Output has nothing more.
func (c *ShareCore) Deadline() time.Time { return c.clock.Wall(c.deadline) }

// Opened is as [Core.Opened].
func (c *ShareCore) Opened(now time.Time, id ConnID) {
	c.setTime(now)
	c.pool.Opened(conn.ID(id))
	c.settle()
}

// Received is as [Core.Received].
func (c *ShareCore) Received(now time.Time, id ConnID, frame []byte) {
	c.setTime(now)
	c.pool.Received(conn.ID(id), frame)
	c.settle()
}

// Failed is as [Core.Failed].
func (c *ShareCore) Failed(now time.Time, id ConnID, err error) {
	c.setTime(now)
	c.pool.Failed(conn.ID(id), err)
	c.settle()
}

// Poll returns the next event, if there is one.
func (c *ShareCore) Poll(now time.Time) (Event, bool) {
	c.setTime(now)
	isAwaited := c.awaitsPoll()
	c.isStarted = true
	c.fleet.enforceLocks() // the driver may have been stopped for longer than they last
	c.desk.notePoll()
	c.settle()
	if e, ok := c.events.pop(); ok {
		return e, true
	}
	c.journal.Heard()
	if records, ok := c.desk.lend(); ok {
		return Event{Kind: EventAcquired, Acquired: records}, true
	}
	if isAwaited {
		return Event{Kind: EventIdle}, true
	}
	return Event{}, false
}

// HasEvent reports whether Poll would return an event. Ask it when Output has nothing more.
func (c *ShareCore) HasEvent() bool { return !c.events.isEmpty() || c.awaitsPoll() }

func (c *ShareCore) awaitsPoll() bool {
	return !c.closing.hasBegun() && (!c.isStarted || c.desk.awaitsPoll())
}

// Close acquires no more records, releases those that have not been lent, and waits for the others to be
// finished. Then it sends the last acknowledgements, and leaves the group. Go on polling and driving until
// [EventClosed], which comes within the timeout. A second call does nothing.
//
// Records that are not finished in time, and acknowledgements that fail, get [EventLost].
func (c *ShareCore) Close(now time.Time, timeout time.Duration) {
	c.setTime(now)
	if c.closing.hasBegun() {
		return
	}
	c.closing.begin(c.clock, timeout)
	c.fleet.close()
	c.settle()
}

// Closed reports whether closing has ended. Once Output has nothing more, every connection is hung up.
func (c *ShareCore) Closed() bool { return c.closing.current() == closed }

// step lets each part act once, and reports whether any has.
func (c *ShareCore) step() bool {
	if c.Closed() {
		return false
	}
	acted := c.stepClosing()
	if !c.isStarted || c.Closed() {
		return acted
	}
	acted = c.pool.Step() || acted
	if !c.closing.hasBegun() {
		acted = c.member.step(c.desk.isAway()) || acted
		acted = c.routes.step(c.member.assignment()) || acted
	}
	acted = c.fleet.step() || acted
	acted = c.settle() || acted
	acted = c.cluster.Step() || acted
	if !acted && !c.closing.hasBegun() {
		c.watch()
	}
	return acted
}

// settle passes on what the parts have for each other and for the application, and reports whether
// there was anything.
func (c *ShareCore) settle() (acted bool) {
	for {
		verdict, ok := c.fleet.takeVerdict()
		if !ok {
			break
		}
		c.routes.hear(verdict)
		acted = true
	}
	for {
		loss, ok := c.fleet.takeLoss()
		if !ok {
			break
		}
		c.events.push(Event{Kind: EventLost, Partitions: loss.partitions, Err: loss.cause})
	}
	for {
		err := c.journal.TakeError()
		if err == nil {
			return acted
		}
		c.events.push(Event{Kind: EventError, Err: err})
	}
}

// stepClosing ends the present stage if it can, and reports whether it has done anything.
func (c *ShareCore) stepClosing() bool {
	isLate := c.closing.isLate(c.clock)
	switch c.closing.current() {
	case running, closed:
		return false
	case draining:
		if !isLate && c.desk.hasLent() {
			return false
		}
		c.fleet.releaseAll(errNoTimeToClose)
	case committing:
		if !isLate && !c.fleet.isEmpty() {
			return false
		}
		c.fleet.abandon(errNoTimeToClose)
	case entering:
		if !isLate && c.member.isEntering() {
			return false
		}
		c.member.interrupt()
	case leaving:
		if !isLate && !c.member.hasLeft() {
			return c.member.leave()
		}
		if !c.member.hasLeft() {
			c.journal.Log(slog.LevelError, "leaving failed; the group will wait for the session to time out")
		}
	case freeing:
		c.pool.HangUpAll()
		c.settle()
		c.events.push(Event{Kind: EventClosed})
	}
	c.closing.advance(c.clock)
	c.settle()
	return true
}

var errNoTimeToClose = fmt.Errorf("the time for closing is up: %w", ErrClosed)

func (c *ShareCore) nextDeadline() pace.Time {
	if c.Closed() || !c.isStarted {
		return pace.Never
	}
	return c.clock.Next(c.closing.deadline(c.clock), c.pool.Deadline(), c.cluster.Deadline(), c.member.deadline(),
		c.routes.deadline(), c.fleet.deadline(), c.desk.deadline(), c.watchdog.deadline())
}
