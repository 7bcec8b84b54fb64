package sim

import (
	"encoding/binary"
	"fmt"
	"testing"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// steadyFetch returns one turn of a consumer of many partitions, of which only the first has news:
// a response, its records, and the next request, whose size it returns.
func steadyFetch(t testing.TB, partitions int) func() int {
	w := newWorld(1, nil)
	orders := w.create("orders", partitions)
	var waiting *model.Call // the last Fetch from the first partition's leader
	w.intercept = func(call *model.Call) bool {
		if call.Header.APIKey == kmsg.KeyFetch && call.Conn.Broker == orders.Partitions[0].Leader {
			waiting = call
		}
		return false
	}
	var resp *kmsg.FetchResponse // the one with the record
	w.tamper = func(call *model.Call) {
		if fetched, ok := call.Response.(*kmsg.FetchResponse); ok && hasRecords(fetched) {
			resp = wire.Clone(fetched)
		}
	}
	cfg := w.config("a", "orders")
	core := w.start(cfg).core
	w.run(time.Second)
	w.write(orders.Partitions[0], 1)
	w.run(250 * time.Millisecond)

	// From here on the test is the broker, and gives the same batch at ever later offsets.
	id, now := connOf(waiting).id, w.now()
	batch := resp.Responses[0].Partitions[0].Records
	h := &header.Response{CorrelationID: waiting.Header.CorrelationID}
	s := new(record.Scanner)
	var offset int64
	var frame []byte
	return func() (size int) {
		offset++
		check(record.SetBaseOffset(batch, offset))
		frame = must(kcodec.AppendResponse(frame[:0], h, resp, waiting.Header.APIVersion))
		core.Received(now, id, frame)
		e, _ := core.Poll(now)
		e.Records.Scan(s)
		hasOnlyThatRecord := s.Next() && s.Offset() == offset && !s.Next()
		if !hasOnlyThatRecord || core.Finish(e.Records, s) != nil {
			t.Fatalf("no record at offset %d: %+v", offset, e)
		}
		for o, ok := core.Output(now); ok; o, ok = core.Output(now) {
			if o.Kind == consumer.OutputWrite && o.Conn == id {
				h.CorrelationID = int32(binary.BigEndian.Uint32(o.Frame[8:]))
				size = len(o.Frame)
			}
		}
		return size
	}
}

func TestSteadyFetchCostsNothingForIdlePartitions(t *testing.T) {
	few := steadyFetch(t, 1)()
	for _, partitions := range []int{1, 10_000} {
		turn := steadyFetch(t, partitions)
		if size := turn(); size != few || size == 0 {
			t.Errorf("%d partitions: the request has %d bytes, want %d", partitions, size, few)
		}
		if n := testing.AllocsPerRun(100, func() { turn() }); n != 0 {
			t.Errorf("%d partitions: %v allocations", partitions, n)
		}
	}
}

func BenchmarkSteadyFetch(b *testing.B) {
	for _, partitions := range []int{1, 10_000} {
		b.Run(fmt.Sprint(partitions), func(b *testing.B) {
			turn := steadyFetch(b, partitions)
			for b.Loop() {
				turn()
			}
		})
	}
}

func TestBuffersStayWithinTheirLimit(t *testing.T) {
	const limit = 4096
	held := 0
	w := newWorld(1, nil)
	orders := w.create("orders", 60)
	cfg := w.config("a", "orders")
	cfg.MaxBufferedBytes = limit
	a := w.start(cfg)
	w.run(time.Second)
	a.stall(15*time.Second, func() {})
	for _, p := range orders.Partitions {
		for range 10 {
			w.write(p, 10)
		}
	}
	w.run(10 * time.Second)
	for e, ok := a.core.Poll(w.now()); ok; e, ok = a.core.Poll(w.now()) { // with no Output, nothing more is fetched
		e.Records.Scan(&a.scanner)
		for a.scanner.NextBatch() {
			held += len(a.scanner.Batch().Raw)
		}
		if e.Kind == consumer.EventRecords {
			check(a.core.Finish(e.Records, &a.scanner))
		}
	}
	if held == 0 || held > limit {
		t.Errorf("Core held %d bytes, and its limit is %d", held, limit)
	}
}

func TestBrokersThatHaveLeftAreForgotten(tt *testing.T) {
	t := newTrial(tt, 1)
	var maxBytes int32
	t.intercept = inFetchRequest(func(req *kmsg.FetchRequest) { maxBytes = req.MaxBytes })
	a := t.byHand(noGroup)
	t.run(time.Second)
	first := maxBytes
	var last *model.Broker
	for range 30 {
		next := t.addBroker()
		t.log(orders0).Elect(next)
		if last != nil {
			last.Fence() // its connections stay open
		}
		last = next
		t.fill(orders0, 1, 0)
		t.readsAllWithin(3 * time.Second)
	}
	t.run(2 * time.Minute)
	want(t, "the size of a fetch", maxBytes, first)
	want(t, "connections", len(a.conns), 2)
}

func TestAHealthyMemberKeepsFewConnections(tt *testing.T) {
	t := newTrial(tt, 3)
	a := t.member("a")
	t.run(2 * time.Minute)
	want(t, "for lookups, the coordinator and three leaders", len(a.conns), 1+2+3)
	want(t, "ListOffsets", a.requestsByKey[kmsg.KeyListOffsets], 3)
}

func TestClosingFreesTheFetchSessions(tt *testing.T) {
	t := newTrial(tt, 3)
	a := t.member("a")
	t.run(2 * time.Second)
	freed := 0
	t.intercept = inFetchRequest(func(req *kmsg.FetchRequest) {
		if req.SessionID != 0 && req.SessionEpoch == kmsg.SessionEpochFinal {
			freed++
		}
	})
	a.close(time.Minute)
	t.run(50 * time.Millisecond)
	want(t, "sessions", freed, 3)
	want(t, "closed", a.gone, true)
}

// BenchmarkFailedCommit shows the time for each partition, which must not grow with their number.
func BenchmarkFailedCommit(b *testing.B) {
	for _, partitions := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(partitions), func(b *testing.B) {
			w := newWorld(1, nil)
			w.asksQuestions = false
			w.create("orders", partitions)
			cfg := w.config("a", "orders")
			cfg.ManualCommit = true
			a := w.start(cfg)
			w.run(200 * time.Millisecond)
			w.intercept = refuse(kmsg.CodeTopicAuthorizationFailed, kmsg.KeyOffsetCommit)
			for b.Loop() {
				commit := a.commit()
				a.pump()
				for !commit.Done() && w.err == nil {
					w.run(time.Millisecond)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*partitions), "ns/partition")
		})
	}
}

func TestOnlyTheLeaderAsksForMetadataInARebalance(tt *testing.T) {
	t := newTrial(tt, 2)
	a, b := t.member("a"), t.member("b")
	t.run(3 * time.Second)
	before := a.requestsByKey[kmsg.KeyMetadata] + b.requestsByKey[kmsg.KeyMetadata]
	t.refuseOnce(kmsg.KeyHeartbeat, kmsg.CodeRebalanceInProgress)
	t.run(3 * time.Second)
	want(t, "the generation", a.core.Stats().Generation, b.core.Stats().Generation)
	want(t, "lookups", a.requestsByKey[kmsg.KeyMetadata]+b.requestsByKey[kmsg.KeyMetadata]-before, 1)
}

// A driver that does not ask HasEvent is woken at once if a Poll has just missed an event, and not otherwise.
func TestTheDeadlineIsNowOnlyForAnApplicationThatIsAboutToWait(tt *testing.T) {
	t := newTrial(tt, 2)
	a := t.member("a")
	t.run(time.Second)
	a.stall(time.Minute, func() {})
	t.fill(orders0, 1, 0)
	t.fill(orders1, 1, 0)
	t.run(time.Second)
	a.crash()
	e, _ := a.core.Poll(t.now())
	for e.Kind != consumer.EventRecords {
		e, _ = a.core.Poll(t.now())
	}
	a.core.Output(t.now())
	want(t, "another event is waiting", a.core.HasEvent(), true)
	want(t, "the deadline is to come", a.core.Deadline().After(t.now()), true)
}
