package sim

import (
	"reflect"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/model"
)

// A driver is the part of an app that keeps Core's contract to the letter, and holds Core to it.
type driver struct {
	conns   map[consumer.ConnID]*conn
	alarm   *model.Timer // rings no later than Core's deadline; nil if it is not set
	alarmAt time.Time

	asksFirst bool          // it polls only if HasEvent, where an older driver polls whenever it is woken
	setBack   time.Duration // its clock is behind the world's
}

// time is what the app's clock shows.
func (a *app) time() time.Time { return a.now().Add(-a.setBack) }

// pump polls until there is nothing, and then waits.
func (a *app) pump() {
	for !a.gone {
		a.flush()
		if a.busy {
			return
		}
		promised := a.core.HasEvent()
		if a.asksFirst && !promised {
			return
		}
		e, ok := a.core.Poll(a.time())
		if ok != promised {
			a.violate("%s: HasEvent was %v, and Poll gave %v", a.name, promised, e.Kind)
		}
		a.notePoll()
		if !ok {
			a.flush()
			return
		}
		a.handle(e)
	}
}

// flush carries out what Core wants done, and sets the alarm.
func (a *app) flush() {
	for {
		o, ok := a.core.Output(a.time())
		if !ok {
			break
		}
		a.carryOut(o)
	}
	deadline := a.core.Deadline()
	if !deadline.IsZero() && !deadline.After(a.time()) && !a.core.HasEvent() {
		a.violate("%s has nothing to do, and its deadline has passed", a.name)
	}
	isOverdue := a.isClosing() && a.now().After(a.closeBy) && !a.core.Closed()
	leaksConnections := a.core.Closed() && len(a.conns) > 0
	if isOverdue || leaksConnections {
		a.violate("%s has not closed in time", a.name)
	}
	if !deadline.IsZero() {
		a.setAlarm(deadline.Add(a.setBack))
	}
}

// checkRest fails if Core has anything to do that its deadline has not announced.
func (a *app) checkRest() {
	isAnnounced := a.alarm != nil && !a.alarmAt.After(a.now())
	if isAnnounced {
		return
	}
	if o, ok := a.core.Output(a.time()); ok {
		a.violate("%s has the output %v, which no deadline has announced", a.name, o.Kind)
	}
	if !a.busy && a.core.HasEvent() {
		a.violate("%s has an event, which no deadline has announced", a.name)
	}
}

// askQuestions makes every call that is only a question, and fails if the answers disagree or change.
func (a *app) askQuestions() {
	stats := a.core.Stats()
	assignment := a.core.Assignment()
	if len(stats.Partitions) != len(assignment) || stats.MemberID != a.core.MemberID() {
		a.violate("%s has %v as %q, and its Stats are %+v", a.name, assignment, a.core.MemberID(), stats)
		return
	}
	for i, p := range assignment {
		position, hasPosition := a.core.Position(p)
		committed, hasCommitted := a.core.Committed(p)
		lag, hasLag := a.core.Lag(p)
		want := consumer.PartitionStats{
			Partition: p, Position: orNone(position.Offset, hasPosition), Committed: orNone(committed.Offset, hasCommitted),
			Lag: orNone(lag, hasLag), Paused: a.tenures[p].isPaused, Waiting: stats.Partitions[i].Waiting,
		}
		if stats.Partitions[i] != want {
			a.violate("%s has the Stats %+v, want %+v", a.name, stats.Partitions[i], want)
		}
	}
	if again := a.core.Stats(); !reflect.DeepEqual(stats, again) {
		a.violate("%s's questions have changed its Stats from %+v to %+v", a.name, stats, again)
	}
}

func orNone(n int64, ok bool) int64 {
	if !ok {
		return -1
	}
	return n
}

func (a *app) carryOut(o consumer.Output) {
	c := a.conns[o.Conn]
	if isAboutOpen := o.Kind == consumer.OutputWrite || o.Kind == consumer.OutputHangUp; isAboutOpen != (c != nil) {
		a.violate("%s gives the output %v for connection %d", a.name, o.Kind, o.Conn)
		return
	}
	switch o.Kind {
	case consumer.OutputDial:
		a.noteDial()
		a.dial(o.Conn, o.Addr)
	case consumer.OutputWrite:
		a.noteEffort()
		c.write(o.Frame)
	case consumer.OutputHangUp:
		c.hangUp()
	case consumer.OutputLog:
		a.noteEffort()
		a.logs++
		if a.note != nil {
			a.notef("log", "%s logs: %s %v", a.name, o.Message, o.Attrs)
		}
	}
}

func (a *app) setAlarm(at time.Time) {
	if isEarlyEnough := a.alarm != nil && !a.alarmAt.After(at); isEarlyEnough {
		return
	}
	a.alarm.Stop()
	a.alarmAt = at
	a.alarm = a.clock.After(at.Sub(a.now()), func() {
		a.alarm = nil
		a.pump()
	})
}

// setClockBack is what a time service does to a driver whose times have no monotonic reading.
func (a *app) setClockBack(d time.Duration) {
	a.flush()
	a.setBack += d
	a.pump()
}
