package sharesim

import (
	"container/heap"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/sharemodel"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// A world is a cluster with the topic "jobs", its members, and all that is due to happen to them.
type world struct {
	*sharemodel.Cluster
	t    testing.TB
	jobs *sharemodel.Topic
	now  time.Time

	agenda  agenda
	planned int
	latency map[string]time.Duration       // each way, by address; a millisecond by default
	foreign map[string]*sharemodel.Cluster // addresses that lead to another cluster

	apps      []*app
	processed map[string]int // by value: how often a record has been accepted or rejected by an application
	requests  map[wire.APIKey]int
	dials     int
}

func newWorld(t testing.TB, brokers, partitions int) *world {
	w := &world{
		Cluster: sharemodel.New(brokers, epoch), t: t, now: epoch,
		latency: map[string]time.Duration{}, foreign: map[string]*sharemodel.Cluster{},
		processed: map[string]int{}, requests: map[wire.APIKey]int{},
	}
	w.jobs = w.CreateTopic("jobs", partitions)
	t.Cleanup(func() {
		for _, violation := range w.Violations {
			t.Error(violation)
		}
	})
	return w
}

// fill writes batches of n records to every partition.
func (w *world) fill(batches, n int) {
	for _, p := range w.jobs.Partitions {
		for range batches {
			p.Write(n, 0, record.Uncompressed)
		}
	}
}

type plan struct {
	at    time.Time
	order int
	do    func()
}

type agenda []plan

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(x any)   { *a = append(*a, x.(plan)) }

func (a agenda) Less(i, j int) bool {
	return a[i].at.Before(a[j].at) || a[i].at.Equal(a[j].at) && a[i].order < a[j].order
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}

func (w *world) after(d time.Duration, do func()) {
	w.planned++
	heap.Push(&w.agenda, plan{at: w.now.Add(d), order: w.planned, do: do})
}

// run lets time pass.
func (w *world) run(d time.Duration) { w.runUntil(d, func() bool { return false }) }

// runUntil lets time pass until a condition holds, and reports whether it has within the limit.
func (w *world) runUntil(limit time.Duration, holds func() bool) bool {
	end := w.now.Add(limit)
	for _, a := range w.apps {
		a.drive()
	}
	for !holds() {
		w.Advance(w.now)
		next := end
		consider := func(at time.Time) {
			if !at.IsZero() && at.Before(next) {
				next = at
			}
		}
		consider(w.Deadline())
		for _, a := range w.apps {
			consider(a.deadline())
		}
		if len(w.agenda) > 0 {
			consider(w.agenda[0].at)
		}
		if next.After(w.now) {
			w.now = next
			w.Advance(w.now)
		}
		if w.now.Equal(end) {
			return holds()
		}
		if len(w.agenda) > 0 && !w.agenda[0].at.After(w.now) {
			heap.Pop(&w.agenda).(plan).do()
		}
		for _, a := range w.apps {
			if at := a.deadline(); !at.IsZero() && !at.After(w.now) {
				a.drive()
			}
		}
	}
	return true
}

func (w *world) await(what string, limit time.Duration, holds func() bool) {
	w.t.Helper()
	if !w.runUntil(limit, holds) {
		for _, a := range w.apps {
			w.t.Logf("%+v\n%v", a.core.Stats(), a.lastLines())
		}
		w.t.Fatalf("not within %v: %s", limit, what)
	}
}

func (w *world) count(state sharemodel.State) (n int) {
	for _, p := range w.jobs.Partitions {
		n += p.Count(state)
	}
	return n
}

func (w *world) isDrained() bool {
	for _, p := range w.jobs.Partitions {
		for _, o := range slices.Backward(p.Offsets) {
			if o.State <= sharemodel.Acquired {
				return false
			}
		}
	}
	return true
}

// drain waits until the group is done with every offset, and checks that each record was processed first.
func (w *world) drain(limit time.Duration) {
	w.t.Helper()
	w.await("all records are finished", limit, w.isDrained)
	for _, p := range w.jobs.Partitions {
		for offset, o := range p.Offsets {
			name := string(p.Value(int64(offset), 0))
			isProcessed := w.processed[name] > 0 && (o.State == sharemodel.Accepted || o.State == sharemodel.Rejected)
			if !o.IsMarker && !isProcessed {
				w.t.Fatalf("%s is lost: %+v, and processed %d times", name, o, w.processed[name])
			}
		}
	}
}

// drainOnce is drain for when nothing has gone wrong: no record has been acquired twice.
func (w *world) drainOnce(limit time.Duration) {
	w.t.Helper()
	w.drain(limit)
	if most := w.mostDeliveries(); most != 1 || w.Refusals > 0 {
		w.t.Errorf("a record was delivered %d times, and %d acknowledgements were refused", most, w.Refusals)
	}
}

func (w *world) mostDeliveries() (most int16) {
	for _, p := range w.jobs.Partitions {
		for _, o := range p.Offsets {
			most = max(most, o.Deliveries)
		}
	}
	return most
}

func (w *world) traffic() (n int) {
	for _, count := range w.requests {
		n += count
	}
	return n + w.dials
}

// A socket is a member's connection. Its broker is nil until the dial has arrived, or if that has failed.
type socket struct {
	broker  *sharemodel.Conn
	latency time.Duration
}

type refusedError struct{}

func (refusedError) Error() string { return "connection refused" }
func (refusedError) Timeout() bool { return false }

// carryOut is the driver.
func (a *app) carryOut(o consumer.Output) {
	w := a.w
	s := a.sockets[o.Conn]
	switch o.Kind {
	case consumer.OutputDial:
		a.dial(o.Conn, o.Addr)
	case consumer.OutputWrite:
		frame := slices.Clone(o.Frame)
		w.requests[wire.APIKey(int16(frame[4])<<8|int16(frame[5]))]++
		w.after(s.latency, func() { s.broker.Receive(frame) })
	case consumer.OutputHangUp:
		delete(a.sockets, o.Conn)
		w.after(s.latency, func() {
			if s.broker != nil {
				s.broker.Close()
			}
		})
	case consumer.OutputLog:
		a.lines = append(a.lines, fmt.Sprint(w.now.Sub(epoch), " ", o.Message, " ", o.Attrs))
	}
}

func (a *app) dial(id consumer.ConnID, addr string) {
	w := a.w
	w.dials++
	s := &socket{latency: max(w.latency[addr], time.Millisecond)}
	a.sockets[id] = s
	cluster := w.Cluster
	if other := w.foreign[addr]; other != nil {
		cluster = other
	}
	w.after(s.latency, func() {
		s.broker = cluster.Dial(addr, func(frame []byte) {
			w.after(s.latency, func() { a.whenRunning(func() { a.receive(id, frame) }) })
		})
		a.whenRunning(func() {
			if s.broker == nil {
				a.core.Failed(w.now, id, refusedError{})
			} else {
				a.core.Opened(w.now, id)
			}
		})
	})
}

func (a *app) receive(id consumer.ConnID, frame []byte) {
	if frame == nil {
		a.core.Failed(a.w.now, id, io.EOF)
		return
	}
	a.core.Received(a.w.now, id, frame)
	clear(frame) // a driver uses its buffer again
}
