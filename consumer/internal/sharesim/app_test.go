package sharesim

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

// An app is a member: a ShareCore, its driver, and an application with a worker for each loan.
type app struct {
	w       *world
	cfg     consumer.ShareConfig
	core    *consumer.ShareCore
	sockets map[consumer.ConnID]*socket

	// These say how the application behaves.
	perRecord    time.Duration
	decide       func(offset int64, delivery int16) int8 // nil accepts
	neverAdvance bool
	isDeaf       bool // it does not poll
	frozenUntil  time.Time

	out, mostOut, mostBuffered int
	order                      []consumer.Partition // of the loans
	events                     []consumer.Event     // but for EventAcquired and EventIdle
	finishErrors               []error
	lines                      []string
}

func (w *world) join(options ...func(*app)) *app {
	a := &app{w: w, sockets: map[consumer.ConnID]*socket{}}
	a.cfg = consumer.ShareConfig{Group: "workers", Topics: []string{"jobs"}, Seed: uint64(len(w.apps) + 1)}
	for _, b := range w.Brokers {
		a.cfg.Brokers = append(a.cfg.Brokers, b.Addr)
	}
	for _, option := range options {
		option(a)
	}
	var err error
	a.core, err = consumer.NewShareCore(a.cfg)
	if err != nil {
		w.t.Fatal(err)
	}
	w.apps = append(w.apps, a)
	return a
}

func taking(perRecord time.Duration) func(*app) { return func(a *app) { a.perRecord = perRecord } }
func withWorkers(n int) func(*app)              { return func(a *app) { a.cfg.Concurrency = n } }
func withMaxRecords(n int) func(*app)           { return func(a *app) { a.cfg.MaxPollRecords = n } }
func neverAdvancing(a *app)                     { a.neverAdvance = true }

// deadline is when the driver has to run.
func (a *app) deadline() time.Time {
	at := a.core.Deadline()
	if !at.IsZero() && at.Before(a.frozenUntil) {
		return a.frozenUntil
	}
	return at
}

// whenRunning calls f and then drives, as soon as the process is not frozen.
func (a *app) whenRunning(f func()) {
	if wait := a.frozenUntil.Sub(a.w.now); wait > 0 {
		a.w.after(wait, func() { a.whenRunning(f) })
		return
	}
	f()
	a.drive()
}

// drive empties Output, and polls for as long as there are events.
func (a *app) drive() {
	w := a.w
	if w.now.Before(a.frozenUntil) {
		return
	}
	for {
		for {
			o, ok := a.core.Output(w.now)
			if !ok {
				break
			}
			a.carryOut(o)
		}
		if at := a.core.Deadline(); !at.IsZero() && !at.After(w.now) {
			w.t.Fatalf("the deadline %v is not in the future", at)
		}
		if a.isDeaf || !a.core.HasEvent() {
			return
		}
		e, ok := a.core.Poll(w.now)
		if !ok {
			w.t.Fatal("HasEvent is true, and Poll has none")
		}
		a.take(e)
	}
}

func (a *app) take(e consumer.Event) {
	switch e.Kind {
	case consumer.EventAcquired:
		a.out++
		a.mostOut = max(a.mostOut, a.out)
		a.order = append(a.order, e.Acquired.Partition)
		if a.cfg.MaxBufferedBytes > 0 {
			a.mostBuffered = max(a.mostBuffered, a.core.Stats().BufferedBytes)
		}
		k := &worker{app: a, records: e.Acquired}
		k.scanner = e.Acquired.Scan(&k.reader)
		k.next()
	case consumer.EventIdle:
	default:
		a.events = append(a.events, e)
		if e.Err != nil && strings.ContainsFunc(e.Err.Error(), func(r rune) bool { return !strconv.IsPrint(r) }) {
			a.w.t.Errorf("an error is not printable: %q", e.Err)
		}
	}
}

type worker struct {
	*app
	records consumer.ShareRecords
	reader  record.Scanner
	scanner consumer.ShareScanner
}

// next works until a record takes time, or to the end.
func (k *worker) next() {
	for k.core.Holds(k.records) && k.scanner.Next() {
		if k.perRecord == 0 {
			k.process()
			continue
		}
		k.w.after(k.perRecord, func() {
			k.whenRunning(func() {
				k.process()
				if !k.neverAdvance {
					k.core.Advance(k.w.now, k.records)
				}
				k.next()
			})
		})
		return
	}
	k.out--
	if err := k.core.Finish(k.w.now, k.records); err != nil {
		k.finishErrors = append(k.finishErrors, err)
	}
}

func (k *worker) process() {
	r := k.reader.Record()
	name := string(bytes.TrimRight(r.Value, "\x00"))
	if want := fmt.Sprintf("%v@%d", k.records.Partition, r.Offset); name != want {
		k.w.t.Fatalf("%s has the value %q", want, name)
	}
	outcome := kmsg.AcknowledgeAccept
	if k.decide != nil {
		outcome = k.decide(r.Offset, k.scanner.DeliveryCount())
	}
	if outcome != kmsg.AcknowledgeRelease {
		k.w.processed[name]++
	}
	if err := k.scanner.Acknowledge(outcome); err != nil {
		k.w.t.Fatal(err)
	}
}

// close checks that closing ends in time, with no connection left.
func (a *app) close(timeout time.Duration) {
	a.w.t.Helper()
	a.core.Close(a.w.now, timeout)
	a.w.await("closing ends", timeout+time.Nanosecond, a.core.Closed)
	if last := a.events[len(a.events)-1]; last.Kind != consumer.EventClosed || len(a.sockets) > 0 {
		a.w.t.Errorf("the last event is %v, and %d connections are open", last.Kind, len(a.sockets))
	}
}

func (a *app) eventsOf(kind consumer.EventKind) (events []consumer.Event) {
	for _, e := range a.events {
		if e.Kind == kind {
			events = append(events, e)
		}
	}
	return events
}

// has reports whether there has been an event with the text in its error.
func (a *app) has(kind consumer.EventKind, text string) bool {
	for _, e := range a.eventsOf(kind) {
		if strings.Contains(e.Err.Error(), text) {
			return true
		}
	}
	return false
}

func (a *app) want(kind consumer.EventKind, text string) {
	a.w.t.Helper()
	if !a.has(kind, text) {
		a.w.t.Errorf("no %v with %q in\n%v", kind, text, a.lastLines())
	}
}

func (a *app) wantNoEvents() {
	a.w.t.Helper()
	if len(a.events) > 0 || len(a.finishErrors) > 0 {
		a.w.t.Errorf("trouble: %v\n%v", errors.Join(a.finishErrors...), a.lastLines())
	}
}

func (a *app) lastLines() string {
	lines := a.lines[max(len(a.lines)-10, 0):]
	text := strings.Join(lines, "\n")
	for _, e := range a.events[max(len(a.events)-10, 0):] {
		text += fmt.Sprint("\nevent ", e.Kind, e.Partitions, e.Err)
	}
	return text
}
