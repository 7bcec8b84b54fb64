package sim

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// A trial is a world for one test, with a topic "orders". The laws hold in it too.
type trial struct {
	*testing.T
	*world
	orders *model.Topic
}

var (
	orders0 = consumer.Partition{Topic: "orders", Index: 0}
	orders1 = consumer.Partition{Topic: "orders", Index: 1}
	orders3 = consumer.Partition{Topic: "orders", Index: 3} // it has the same leader as orders0
)

func newTrial(t *testing.T, partitions int) *trial {
	var trace []string
	w := newWorld(1, nil)
	if testing.Verbose() {
		w.note = func(_, line string) { trace = append(trace, w.age().String()+" "+line) }
	}
	t.Cleanup(func() {
		w.checkRepeats()
		if w.err != nil {
			t.Error(w.err)
		}
		if t.Failed() && len(trace) > 0 {
			t.Log(strings.Join(trace[max(len(trace)-80, 0):], "\n"))
		}
	})
	return &trial{T: t, world: w, orders: w.create("orders", partitions)}
}

// protocols changes a member's settings to each kind of group.
var protocols = map[string]func(*consumer.Config){
	"eager":       func(*consumer.Config) {},
	"cooperative": func(cfg *consumer.Config) { cfg.Assignors = []consumer.Assignor{consumer.CooperativeSticky} },
	"kip848":      func(cfg *consumer.Config) { cfg.KIP848 = true },
}

func manual(cfg *consumer.Config)  { cfg.ManualCommit = true }
func latest(cfg *consumer.Config)  { cfg.Start = consumer.StartLatest }
func noGroup(cfg *consumer.Config) { cfg.Group = "" }

// member starts a member that reads orders.
func (t *trial) member(name string, options ...func(*consumer.Config)) *app {
	cfg := t.config(name, "orders")
	for _, option := range options {
		option(&cfg)
	}
	return t.start(cfg)
}

// byHand starts a consumer of all partitions of orders that is no member.
func (t *trial) byHand(options ...func(*consumer.Config)) *app {
	a := t.member("a", append(options, func(cfg *consumer.Config) { cfg.Topics = nil })...)
	var all []consumer.Partition
	for _, p := range t.orders.Partitions {
		all = append(all, nameOf(p))
	}
	check(a.core.Assign(all...))
	return a
}

func (t *trial) release(name string) { t.cluster.Versions = must(model.Release(name)) }

// fill appends batches of one record of some size.
func (t *trial) fill(p consumer.Partition, batches, size int) {
	t.largestBatch = max(t.largestBatch, 2*size)
	for range batches {
		r := t.nextRecord(p.Topic)
		r.Value = append(r.Value, make([]byte, size)...)
		check(t.log(p).Write(r))
	}
}

// trickle appends a record at intervals, from now on.
func (t *trial) trickle(p consumer.Partition, interval time.Duration) {
	t.after(interval, func() {
		t.fill(p, 1, 0)
		t.trickle(p, interval)
	})
}

// within lets time pass until a condition holds, and fails if that takes longer than the limit.
func (t *trial) within(limit time.Duration, what string, holds func() bool) {
	t.Helper()
	for end := t.now().Add(limit); !holds(); t.run(min(limit/20, 100*time.Millisecond)) {
		if t.err != nil || !t.now().Before(end) {
			t.Fatalf("not within %v: %s", limit, what)
		}
	}
}

// readsAllWithin waits for the records that have been written so far.
func (t *trial) readsAllWithin(limit time.Duration) {
	t.Helper()
	written := t.ledger.Len()
	t.within(limit, "all is read", func() bool {
		for e := range t.ledger.Owed {
			if e.Number < written {
				return false
			}
		}
		return true
	})
}

// committed returns the group's offset, or -1.
func (t *trial) committed(p consumer.Partition) int64 {
	offset, ok := t.cluster.Committed(groupID, p.Topic, p.Index)
	return orNone(offset.Offset, ok)
}

func want[T comparable](t *trial, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (t *trial) wantAtMost(what string, got, most int) {
	t.Helper()
	if got > most {
		t.Errorf("%s: got %d, want at most %d", what, got, most)
	}
}

func (t *trial) wantError(err, cause error) {
	t.Helper()
	if !errors.Is(err, cause) {
		t.Errorf("got the error %v, want %v", err, cause)
	}
}

func (t *trial) wantNone(a *app, kinds ...consumer.EventKind) {
	t.Helper()
	for _, kind := range kinds {
		if events := a.heardOf(kind); len(events) > 0 {
			t.Errorf("%s has had an Event%v at %v: %v %v", a.name, kind, events[0].at, events[0].Partitions, events[0].Err)
		}
	}
}

// first returns the first event of a kind, whose error must have the text.
func (t *trial) first(a *app, kind consumer.EventKind, text string) heard {
	t.Helper()
	events := a.heardOf(kind)
	if len(events) == 0 {
		t.Fatalf("%s has had no Event%v", a.name, kind)
	}
	if text != "" && !strings.Contains(events[0].Err.Error(), text) {
		t.Errorf("the Event%v has the error %q, want one with %q", kind, events[0].Err, text)
	}
	return events[0]
}

// hold makes an application keep the next Records of a partition, and returns where they will be.
func hold(a *app, p consumer.Partition) *consumer.Records {
	held := new(consumer.Records)
	next := a.onEvent
	a.onEvent = func(e consumer.Event) bool {
		if e.Kind == consumer.EventRecords && e.Records.Partition == p && held.Partition != p {
			*held = e.Records
			a.tenures[p].hasRecordsOut = true
			return true
		}
		return next != nil && next(e)
	}
	return held
}

// process enters up to so many of the records in the books, and returns the Scanner that has read them.
func process(a *app, r consumer.Records, count int) *record.Scanner {
	s := new(record.Scanner)
	r.Scan(s)
	for i := 0; i < count && s.Next(); i++ {
		a.processed(a.tenures[r.Partition], s.Record())
	}
	a.tenures[r.Partition].hasRecordsOut = false
	return s
}

// fetchedBytes counts the records that brokers send from now on.
func (t *trial) fetchedBytes() *int {
	total := new(int)
	t.watchAnswer = func(call *model.Call) {
		if resp, ok := call.Response.(*kmsg.FetchResponse); ok {
			for _, topic := range resp.Responses {
				for _, p := range topic.Partitions {
					*total += len(p.Records)
				}
			}
		}
	}
	return total
}

// refuseOnce refuses the next request of an API.
func (t *trial) refuseOnce(key wire.APIKey, code wire.ErrorCode) {
	t.intercept = func(call *model.Call) bool {
		if call.Header.APIKey != key {
			return false
		}
		t.intercept = nil
		call.Refuse(code)
		return true
	}
}

// inCommits changes the code of each partition in OffsetCommit responses.
func inCommits(codeOf func(index int32) wire.ErrorCode) func(*model.Call) {
	return func(call *model.Call) {
		if resp, ok := call.Response.(*kmsg.OffsetCommitResponse); ok {
			for _, topic := range resp.Topics {
				for i := range topic.Partitions {
					topic.Partitions[i].ErrorCode = codeOf(topic.Partitions[i].PartitionIndex)
				}
			}
		}
	}
}
