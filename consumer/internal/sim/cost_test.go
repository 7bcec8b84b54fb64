package sim

import (
	"encoding/binary"
	"fmt"
	"testing"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

// steadyFetch returns one turn of a consumer of many partitions, of which only the first has news:
// a response, its records, and the next request, whose size it returns.
func steadyFetch(t testing.TB, partitions int) func() int {
	w := newWorld(1, func(string, string) {})
	w.create("orders", partitions)
	cfg := w.config("a")
	cfg.Topics = []string{"orders"}
	a := w.start(cfg)
	w.run(250 * time.Millisecond)
	w.produce(w.topics["orders"].partitions[0], 1, false)
	w.run(250 * time.Millisecond)

	f, resp, batch := w.brokers[0].waiting[0], kmsg.NewFetchResponse(), w.topics["orders"].partitions[0].batches[0].raw
	topic := kmsg.Add(&resp.Responses)
	resp.SessionID, topic.TopicID, kmsg.Add(&topic.Partitions).Records = f.session.id, w.topics["orders"].id, batch
	h, offset, frame, s := &header.Response{CorrelationID: f.CorrelationID}, int64(0), []byte(nil), new(record.Scanner)
	return func() (size int) {
		offset++
		_ = record.SetBaseOffset(batch, offset) // the batch is sound
		frame = must(kcodec.AppendResponse(frame[:0], h, resp, f.APIVersion))
		a.core.Received(w.now, f.id, frame)
		e, _ := a.core.Poll(w.now)
		if e.Records.Scan(s); !s.Next() || s.Offset() != offset || s.Next() || a.core.Finish(e.Records, s) != nil {
			t.Fatalf("no record at offset %d: %+v", offset, e)
		}
		for o, ok := a.core.Output(w.now); ok; o, ok = a.core.Output(w.now) {
			if o.Kind == consumer.OutputWrite && o.Conn == f.id {
				h.CorrelationID, size = int32(binary.BigEndian.Uint32(o.Frame[8:])), len(o.Frame)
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
			for turn := steadyFetch(b, partitions); b.Loop(); {
				turn()
			}
		})
	}
}

func TestBuffersStayWithinTheirLimit(t *testing.T) {
	const limit = 4096
	held := 0
	w := newWorld(1, func(string, string) {})
	w.create("orders", 60)
	cfg := w.config("a")
	cfg.Topics, cfg.MaxBufferedBytes = []string{"orders"}, limit
	a := w.start(cfg)
	w.run(time.Second)
	a.stall(15*time.Second, func() {})
	for _, p := range w.topics["orders"].partitions {
		for range 10 {
			w.produce(p, 10, false)
		}
	}
	w.run(10 * time.Second)
	for e, ok := a.core.Poll(w.now); ok; e, ok = a.core.Poll(w.now) { // with no Output, nothing more is fetched
		for e.Records.Scan(&a.scanner); a.scanner.NextBatch(); {
			held += len(a.scanner.Batch().Raw)
		}
		if e.Kind == consumer.EventRecords {
			a.finish(e.Records, &a.scanner)
		}
	}
	if held == 0 || held > limit {
		t.Errorf("Core held %d bytes, and its limit is %d", held, limit)
	}
}
