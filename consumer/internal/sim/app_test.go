package sim

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/kcodec/kcodec/consumer"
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
	alarm time.Time

	slowness float64 // how often it stops in the middle of its records
	busy     bool
	gone     bool
	closeBy  time.Time
	scanner  record.Scanner
	tenures  map[consumer.Partition]*tenure
	history  []*tenure
}

func (w *world) config(name string) consumer.Config {
	return consumer.Config{
		Brokers: []string{"b0:9092", "b1:9092"}, ClientID: name, Group: groupID, ReadCommitted: true, Seed: w.rand.Uint64() | 1,
		RequestTimeout: 5 * time.Second, HeartbeatInterval: time.Second, MetadataInterval: 10 * time.Second,
		SessionTimeout: sessionTimeout, RebalanceTimeout: rebalanceTimeout,
	}
}

func (w *world) start(cfg consumer.Config) *app {
	a := &app{world: w, name: cfg.ClientID, cfg: cfg, core: must(consumer.NewCore(cfg))}
	a.conns, a.tenures, w.apps = map[consumer.ConnID]*conn{}, map[consumer.Partition]*tenure{}, append(w.apps, a)
	a.after(0, a.pump)
	return a
}

// pump follows Core's contract to the letter: it polls until there is nothing, and then waits.
func (a *app) pump() {
	for more := true; more && !a.gone; {
		var e consumer.Event
		if more = !a.busy; more {
			e, more = a.core.Poll(a.now)
		}
		a.handle(e)
		a.flush()
	}
}

func (a *app) flush() {
	for o, ok := a.core.Output(a.now); ok; o, ok = a.core.Output(a.now) {
		switch o.Kind {
		case consumer.OutputDial:
			a.dial(o.Conn, o.Addr)
		case consumer.OutputWrite:
			a.conns[o.Conn].write(o.Frame)
		case consumer.OutputHangUp:
			delete(a.conns, o.Conn)
		case consumer.OutputLog:
			a.notef("log", "%s logs: %s %v", a.name, o.Message, o.Attrs)
		}
	}
	if !a.closeBy.IsZero() && a.now.After(a.closeBy) && !a.core.Closed() || a.core.Closed() && len(a.conns) > 0 {
		a.violate("%s has not closed in time", a.name)
	}
	if at := a.core.Deadline(); !at.IsZero() && (a.alarm.IsZero() || at.Before(a.alarm)) {
		a.alarm = at
		a.after(at.Sub(a.now), func() {
			if a.alarm.Equal(at) {
				a.alarm = time.Time{}
				a.pump()
			}
		})
	}
}

func (a *app) handle(e consumer.Event) {
	switch e.Kind {
	case consumer.EventRecords:
		e.Records.Scan(&a.scanner)
		a.process(e.Records, a.tenures[e.Records.Partition])
	case consumer.EventAssigned:
		a.notef("", "%s is assigned %v", a.name, e.Partitions)
		for _, p := range e.Partitions {
			a.tenures[p] = &tenure{Partition: p, last: -1}
			a.history = append(a.history, a.tenures[p])
		}
	case consumer.EventRevoking:
		a.notef("", "%s is to give up %v", a.name, e.Partitions)
		a.end(e.Partitions, !a.closeBy.IsZero() && a.now.After(a.closeBy.Add(-time.Second)))
		if a.cfg.ManualCommit {
			a.core.Commit(a.now)
		}
	case consumer.EventLost:
		a.notef("", "%s has lost %v", a.name, e.Partitions)
		a.end(e.Partitions, true)
	case consumer.EventTruncated:
		a.notef("", "%s is told that %v has moved from offset %d to %d", a.name, e.Partitions[0], e.From, e.To)
		a.tenures[e.Partitions[0]].last = -1
		if p := a.log(e.Partitions[0]); p != nil && p.truncated { // Core may go back further than it must
			p.each(func(n int, _ int64, _ int32) { a.excused[n] = a.excused[n] || len(a.readers[n]) > 0 })
		}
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
		a.tenures[p].ended, a.tenures[p].unclean = a.now, a.tenures[p].unclean || unclean
	}
}

// doubtHandovers marks the tenures whose last commit may be the one that has failed.
func (a *app) doubtHandovers() {
	for _, t := range a.history {
		t.unclean = t.unclean || !t.ended.IsZero() && a.now.Sub(t.ended) < a.cfg.RequestTimeout+rebalanceTimeout+sessionTimeout
	}
}

func (a *app) process(r consumer.Records, t *tenure) {
	var offsets []string
	defer func() {
		if len(offsets) > 0 {
			a.notef("", "%s reads %v@%s", a.name, r.Partition, strings.Join(offsets, ","))
		}
	}()
	for s := &a.scanner; s.Next(); {
		number, err := strconv.Atoi(string(s.Record().Value))
		if err != nil {
			a.violate("%v@%d is %s", r.Partition, s.Offset(), s.Record().Value)
			return
		}
		a.processed(t, number)
		if offsets = append(offsets, fmt.Sprint(s.Offset())); a.chance(a.slowness) {
			a.core.Advance(r, s.Offset()+1)
			a.stall(a.upTo(pick(a.world, time.Second, time.Second, 3*time.Second, 30*time.Second)), func() {
				if a.core.Advance(r, s.Offset()+1) && a.chance(0.7) {
					a.process(r, t)
				} else {
					a.finish(r, nil)
				}
			})
			return
		}
	}
	a.finish(r, &a.scanner)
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
		if a.busy = false; !a.gone {
			then()
			a.pump()
		}
	})
}

func (a *app) close(timeout time.Duration) {
	a.closeBy = a.now.Add(timeout)
	a.core.Close(a.now, timeout)
	a.pump()
}

func (a *app) crash() {
	a.gone, a.conns = true, nil
	a.doubtHandovers()
	for _, t := range a.tenures {
		t.unclean = t.unclean || t.ended.IsZero()
	}
}
