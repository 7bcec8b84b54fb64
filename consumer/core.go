package consumer

import (
	"log/slog"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/commit"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/fetch"
	"github.com/kcodec/kcodec/consumer/internal/fifo"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/consumer/internal/position"
)

// Core is a whole Kafka consumer without I/O. Its driver does what [Core.Output] says, and reports
// back with [Core.Opened], [Core.Received] and [Core.Failed]. The application takes its events from
// [Core.Poll], and the first call of that starts the consumer.
//
// After any call, and at [Core.Deadline], call Output until it has nothing more. Then, if
// [Core.HasEvent], wake the application. Core serves one goroutine at a time, but [Records] may be
// scanned by any. The same calls, times and [Config.Seed] give the same results.
type Core struct {
	// Core only connects these parts. Each owns its state: Core tells it what has happened, takes from
	// it what follows, and asks for its deadline.
	cfg Config
	network
	member     membership
	positions  *position.Table
	supply     *fetch.Supply
	commits    *commit.Queue
	handover   handover
	attendance attendance
	watchdog   watchdog
	closing    closing

	events      inbox
	openCommits fifo.Queue[*Commit] // in the order in which they end
	deadline    pace.Time
}

// NewCore returns a consumer, or an error if it could not work with cfg.
func NewCore(cfg Config) (*Core, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	n := newNetwork(cfg.connConfig(), cfg.clusterConfig(), cfg.Seed)
	offsets := n.cluster.NewCoordinatorLink()
	positions := position.NewTable(cfg.positionConfig(), n.clock, n.journal, n.pool, n.cluster, offsets)
	c := &Core{
		cfg:        cfg,
		network:    n,
		member:     new(byHand),
		positions:  positions,
		supply:     fetch.New(cfg.fetchConfig(), n.clock, n.journal, n.pool, n.cluster, positions),
		commits:    commit.NewQueue(commit.Config{Group: cfg.Group, Timeout: cfg.RequestTimeout}, n.clock, n.journal, n.cluster, offsets),
		handover:   handover{clock: n.clock},
		attendance: newAttendance(&cfg, n.clock),
		watchdog:   newWatchdog(&cfg, n.clock),
		deadline:   pace.Never,
	}
	if len(cfg.Topics) > 0 || cfg.Pattern != "" {
		if err := c.Subscribe(cfg.Topics, cfg.Pattern); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Output returns the next thing for the driver to do, if there is one.
func (c *Core) Output(now time.Time) (Output, bool) {
	c.setTime(now)
	if !c.hasOutput() {
		for c.step() {
		}
		c.attendance.noteTime()
		c.deadline = c.nextDeadline()
		if !c.hasOutput() {
			c.attendance.noteQuiet()
		}
	}
	return c.takeOutput()
}

// Deadline returns when to call Output again if nothing happens before, or the zero time for never.
// Ask it when Output has nothing more.
func (c *Core) Deadline() time.Time { return c.clock.Wall(c.deadline) }

// Opened reports that a dial has succeeded, along with any TLS handshake.
func (c *Core) Opened(now time.Time, id ConnID) {
	c.setTime(now)
	c.pool.Opened(conn.ID(id))
	c.settle()
}

// Received gives Core a frame, with its size, as [kcodec.Reader] returns it. Core copies what it keeps.
func (c *Core) Received(now time.Time, id ConnID, frame []byte) {
	c.setTime(now)
	c.pool.Received(conn.ID(id), frame)
	c.settle()
}

// Failed reports that a dial, a write or a read has failed. Errors of the network are logged. Any
// other, such as a certificate that either side refuses, becomes an [EventError].
func (c *Core) Failed(now time.Time, id ConnID, err error) {
	c.setTime(now)
	c.pool.Failed(conn.ID(id), err)
	c.settle()
}

// step lets each part act once, and reports whether any has.
func (c *Core) step() bool {
	if c.Closed() {
		return false
	}
	// Closing goes first as far as it can, so that no part sends a request in a stage whose time is up.
	if c.stepClosing() {
		return true
	}
	if !c.attendance.hasStarted() {
		return false
	}
	acted := c.pool.Step()
	acted = c.stepMember() || acted
	acted = c.commits.Step(c.member.identity()) || acted
	acted = c.settle() || acted
	acted = c.positions.Step(c.handover.commitsAreSettled()) || acted
	acted = c.supply.Step() || acted
	acted = c.settle() || acted
	acted = c.cluster.Step() || acted
	if !acted && !c.closing.hasBegun() {
		c.watch()
	}
	return acted
}

// settle passes on what the parts have for each other and for the application, and reports whether
// there was anything. Every call that changes a part ends with it.
func (c *Core) settle() (acted bool) {
	acted = c.settleMember()
	acted = c.settleCommits() || acted
	c.supply.Sync()
	for {
		move, ok := c.positions.TakeMove()
		if !ok {
			break
		}
		c.events.push(Event{Kind: EventTruncated, Partitions: []Partition{Partition(move.Partition)}, From: move.From, To: move.To})
	}
	for {
		err := c.journal.TakeError()
		if err == nil {
			return acted
		}
		c.events.push(Event{Kind: EventError, Err: err})
	}
}

func (c *Core) nextDeadline() pace.Time {
	// An application that has polled in vain is about to wait, and a driver that does not ask HasEvent
	// wakes it only at the deadline.
	if c.attendance.isAboutToWait() && c.HasEvent() {
		return c.clock.Now()
	}
	if c.Closed() {
		return pace.Never
	}
	own := min(c.attendance.deadline(c.needs()), c.closing.deadline(c.clock))
	if !c.attendance.hasStarted() {
		return own
	}
	return c.clock.Next(own, c.pool.Deadline(), c.cluster.Deadline(), c.member.deadline(), c.positions.Deadline(),
		c.supply.Deadline(), c.commits.Deadline(), c.handover.deadline(), c.watchdog.deadline())
}

func (c *Core) logAssignment() {
	if !c.closing.hasBegun() {
		c.journal.Log(slog.LevelInfo, "the assignment has changed", slog.Any("partitions", c.Assignment()))
	}
}
