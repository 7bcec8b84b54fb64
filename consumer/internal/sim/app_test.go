package sim

import (
	"strconv"
	"strings"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/record"
)

const (
	sessionTimeout   = 10 * time.Second
	rebalanceTimeout = 20 * time.Second
)

// An app is a driver of one Core, and the application on top.
type app struct {
	*world
	name  string
	cfg   consumer.Config
	core  *consumer.Core
	conns map[consumer.ConnID]*conn

	alarm   *model.Timer // rings no later than Core's deadline; nil if it is not set
	alarmAt time.Time

	slowness float64 // how often it stops in the middle of its records
	busy     bool    // it does not poll, though its driver goes on
	gone     bool    // closed or crashed
	closeBy  time.Time
	scanner  record.Scanner
	tenures  map[consumer.Partition]*tenure // the latest of each partition
	history  []*tenure
}

func (w *world) config(name string) consumer.Config {
	return consumer.Config{
		Brokers:           []string{"b0:9092", "b1:9092"},
		ClientID:          name,
		Group:             groupID,
		ReadCommitted:     true,
		Seed:              w.rand.Uint64() | 1,
		RequestTimeout:    5 * time.Second,
		HeartbeatInterval: time.Second,
		MetadataInterval:  10 * time.Second,
		SessionTimeout:    sessionTimeout,
		RebalanceTimeout:  rebalanceTimeout,
	}
}

func (w *world) start(cfg consumer.Config) *app {
	a := &app{
		world:   w,
		name:    cfg.ClientID,
		cfg:     cfg,
		core:    must(consumer.NewCore(cfg)),
		conns:   map[consumer.ConnID]*conn{},
		tenures: map[consumer.Partition]*tenure{},
	}
	w.apps = append(w.apps, a)
	w.after(0, a.pump)
	return a
}

// pump follows Core's contract to the letter: it polls until there is nothing, and then waits.
func (a *app) pump() {
	for !a.gone {
		hadEvent := a.poll()
		a.flush()
		if !hadEvent {
			return
		}
	}
}

func (a *app) poll() (hadEvent bool) {
	if a.busy {
		return false
	}
	e, ok := a.core.Poll(a.now())
	if ok {
		a.handle(e)
	}
	return ok
}

// flush carries out what Core wants done, and sets the alarm.
func (a *app) flush() {
	for {
		o, ok := a.core.Output(a.now())
		if !ok {
			break
		}
		a.carryOut(o)
	}
	isOverdue := a.isClosing() && a.now().After(a.closeBy) && !a.core.Closed()
	leaksConnections := a.core.Closed() && len(a.conns) > 0
	if isOverdue || leaksConnections {
		a.violate("%s has not closed in time", a.name)
	}
	a.setAlarm(a.core.Deadline())
}

func (a *app) carryOut(o consumer.Output) {
	switch o.Kind {
	case consumer.OutputDial:
		a.dial(o.Conn, o.Addr)
	case consumer.OutputWrite:
		a.conns[o.Conn].write(o.Frame)
	case consumer.OutputHangUp:
		if c := a.conns[o.Conn]; c != nil {
			c.hangUp()
		}
	case consumer.OutputLog:
		a.notef("log", "%s logs: %s %v", a.name, o.Message, o.Attrs)
	}
}

func (a *app) setAlarm(at time.Time) {
	isEarlyEnough := a.alarm != nil && !a.alarmAt.After(at)
	if at.IsZero() || isEarlyEnough {
		return
	}
	a.alarm.Stop()
	a.alarmAt = at
	a.alarm = a.clock.After(at.Sub(a.now()), func() {
		a.alarm = nil
		a.pump()
	})
}

func (a *app) handle(e consumer.Event) {
	switch e.Kind {
	case consumer.EventRecords:
		e.Records.Scan(&a.scanner)
		a.process(e.Records, a.tenures[e.Records.Partition])
	case consumer.EventAssigned:
		a.notef("", "%s is assigned %v", a.name, e.Partitions)
		for _, p := range e.Partitions {
			a.tenures[p] = &tenure{Partition: p}
			a.history = append(a.history, a.tenures[p])
		}
	case consumer.EventRevoking:
		a.notef("", "%s is to give up %v", a.name, e.Partitions)
		hasNoTimeToCommit := a.isClosing() && a.now().After(a.closeBy.Add(-time.Second))
		a.end(e.Partitions, hasNoTimeToCommit)
		if a.cfg.ManualCommit {
			a.core.Commit(a.now())
		}
	case consumer.EventLost:
		a.notef("", "%s has lost %v", a.name, e.Partitions)
		a.end(e.Partitions, true)
	case consumer.EventTruncated:
		p := e.Partitions[0]
		a.notef("", "%s is told that %v has moved from offset %d to %d", a.name, p, e.From, e.To)
		a.tenures[p].last = nil
		a.excuseRepeats(a.log(p))
	case consumer.EventCommitted:
		if e.Err != nil {
			a.notef("", "%s's commit has failed: %v", a.name, e.Err)
			a.doubtHandovers()
		}
	case consumer.EventError:
		a.notef("", "%s gets the error: %v", a.name, e.Err)
	case consumer.EventClosed:
		a.notef("", "%s is closed", a.name)
		a.gone = true
	}
}

func (a *app) end(partitions []consumer.Partition, unclean bool) {
	for _, p := range partitions {
		t := a.tenures[p]
		t.ended = a.now()
		t.unclean = t.unclean || unclean
	}
}

// doubtHandovers marks the tenures whose last commit may be the one that has failed.
func (a *app) doubtHandovers() {
	longestHandover := a.cfg.RequestTimeout + rebalanceTimeout + sessionTimeout
	for _, t := range a.history {
		if !t.ended.IsZero() && a.now().Sub(t.ended) < longestHandover {
			t.unclean = true
		}
	}
}

// process goes on with the scanner's records. A slow application stops in the middle, and comes back later.
func (a *app) process(r consumer.Records, t *tenure) {
	var offsets []string
	stops := false
	for !stops && a.scanner.Next() {
		a.processed(t, a.scanner.Record())
		offsets = append(offsets, strconv.FormatInt(a.scanner.Offset(), 10))
		stops = a.chance(a.slowness)
	}
	if len(offsets) > 0 {
		a.notef("", "%s reads %v@%s", a.name, r.Partition, strings.Join(offsets, ","))
	}
	if !stops {
		a.finish(r, &a.scanner)
		return
	}
	next := a.scanner.Offset() + 1
	a.core.Advance(r, next)
	longest := pick(a.world, time.Second, time.Second, 3*time.Second, 30*time.Second)
	a.stall(a.upTo(longest), func() {
		if a.core.Advance(r, next) && a.chance(0.7) {
			a.process(r, t)
		} else {
			a.finish(r, nil)
		}
	})
}

func (a *app) finish(r consumer.Records, s *record.Scanner) {
	if err := a.core.Finish(r, s); err != nil {
		a.violate("Finish: %v", err)
	}
}

// stall keeps the application from polling, while the driver goes on.
func (a *app) stall(d time.Duration, then func()) {
	a.busy = true
	a.after(d, func() {
		a.busy = false
		if !a.gone {
			then()
			a.pump()
		}
	})
}

func (a *app) isClosing() bool { return !a.closeBy.IsZero() }

func (a *app) close(timeout time.Duration) {
	a.closeBy = a.now().Add(timeout)
	a.core.Close(a.now(), timeout)
	a.pump()
}

// crash stops the application. The brokers do not hear of it.
func (a *app) crash() {
	a.gone = true
	a.conns = nil
	a.doubtHandovers()
	for _, t := range a.tenures {
		if t.ended.IsZero() {
			t.unclean = true
		}
	}
}
