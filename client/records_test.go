package client_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

func randomRecord(r *rand.Rand, offset int64, maxSize int) record.Record {
	field := func(size int) []byte {
		if r.IntN(8) == 0 {
			return nil
		}
		return bytes.Repeat([]byte{byte(r.Uint32())}, r.IntN(size))
	}
	made := record.Record{Offset: offset, Timestamp: r.Int64N(1000), Key: field(10), Value: field(maxSize)}
	for range r.IntN(3) {
		made.Headers = append(made.Headers, record.Header{Key: fmt.Append(nil, r.Uint32()), Value: field(10)})
	}
	return made
}

// A batch spans record batches of any codec and size, and must stay whole while more is fetched and inflated.
func TestRecordsArriveWholeAndInOrder(t *testing.T) {
	for seed := range uint64(6) {
		inWorld(t, 3, func(t *testing.T, w *world) {
			r := rand.New(rand.NewPCG(seed, 0))
			var written [3][]record.Record
			for range 60 {
				index, maxSize := r.Int32N(3), []int{3, 100, 3000, 60_000}[r.IntN(4)]
				before := len(written[index])
				for range 1 + r.IntN(20) {
					written[index] = append(written[index], randomRecord(r, int64(len(written[index])), maxSize))
				}
				w.produce(index, record.Compression(r.IntN(5)), written[index][before:]...)
			}
			limit := []int{1, 7, 500}[seed%3]
			var next [3]int
			m := w.member(withWorkers(2), withBatchesOf(limit), func(cfg *client.Config) { cfg.MaxBufferedBytes = int(seed/3) << 20 })
			m.start(func(_ context.Context, b *client.Batch) error {
				time.Sleep(10 * time.Millisecond)
				from := &next[b.Partition.Index]
				want := written[b.Partition.Index][*from:][:len(b.Records)]
				*from += len(want)
				if len(want) > limit || !reflect.DeepEqual(b.Records, want) || b.End.Offset != int64(*from) {
					return fmt.Errorf("seed %d: the %d records up to %d differ", seed, len(want), b.End.Offset)
				}
				return nil
			})
			time.Sleep(time.Minute)
			must(t, m.stop())
			w.wantCommitted(int64(len(written[0])), int64(len(written[1])), int64(len(written[2])))
		})
	}
}

func TestMarkersAndAbortedRecordsAreCommittedUnseen(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		var d diary
		m := w.member(func(cfg *client.Config) { cfg.ReadCommitted = true })
		committed, err := w.Begin("orders", 0)
		must(t, errors.Join(err, committed.Write("a", "b"), committed.Commit()))
		m.start(func(ctx context.Context, b *client.Batch) error {
			d.add("ends at %d", b.End.Offset)
			return d.handle(ctx, b)
		})
		time.Sleep(time.Second)
		aborted, err := w.Begin("orders", 0)
		must(t, errors.Join(err, aborted.Write("c"), aborted.Abort()))
		time.Sleep(time.Second)
		must(t, m.stop())
		d.want(t, "ends at 3", "orders-0 0..1")
		w.wantCommitted(5)
	})
}

func liveHeap() int {
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return int(memory.HeapAlloc)
}

func TestInflatedRecordsCountAgainstTheMemoryLimit(t *testing.T) {
	const partitions, each, size = 8, 12, 3 << 20
	for _, limit := range []int{1 << 20, 16 << 20} {
		inWorld(t, partitions, func(t *testing.T, w *world) {
			for i := range int32(partitions * each) {
				w.produce(i%partitions, record.Zstd, record.Record{Value: make([]byte, size)})
			}
			// Beyond the limit, one batch gets a buffer of up to twice its size.
			most := limit + 2*size
			const codecState = 16 << 20
			before := liveHeap()
			var held, records atomic.Int64
			m := w.member(withWorkers(partitions), func(cfg *client.Config) { cfg.MaxBufferedBytes = limit })
			m.start(func(_ context.Context, b *client.Batch) error {
				inflated := int64(len(b.Records) * size)
				defer held.Add(-inflated)
				if total := held.Add(inflated); total > int64(most) {
					return fmt.Errorf("the handlers hold %d bytes", total)
				}
				time.Sleep(time.Second)
				records.Add(int64(len(b.Records)))
				return nil
			})
			time.Sleep(5500 * time.Millisecond)
			if buffered := m.Stats().BufferedBytes; buffered < size || buffered > most {
				t.Errorf("with a limit of %d, Stats gives %d bytes", limit, buffered)
			}
			if grown := liveHeap() - before; grown > most+codecState {
				t.Errorf("with a limit of %d, the heap has grown by %d bytes", limit, grown)
			}
			time.Sleep(2 * time.Minute)
			must(t, m.stop())
			if got := records.Load(); got != partitions*each {
				t.Errorf("%d records were handled, want %d", got, partitions*each)
			}
		})
	}
}

func TestABatchThatInflatesTooFarIsDamage(t *testing.T) {
	if testing.Short() {
		t.Skip("it inflates half a gigabyte")
	}
	inWorld(t, 1, func(t *testing.T, w *world) {
		// The cluster would refuse the batch, so it takes the place of the second on the way.
		w.fill(1, 0)
		w.fill(1, 0)
		batch, h := record.Builder{Compressor: &w.codecs}, record.NewBatch()
		h.BaseOffset = 1
		h.Compression = record.Zstd
		batch.Reset(h)
		batch.Add(0, nil, make([]byte, 129<<20))
		bomb, err := batch.AppendTo(nil)
		must(t, err)
		withBomb := changing(w, func(resp *kmsg.FetchResponse) {
			for _, topic := range resp.Responses {
				var s record.Scanner
				p := &topic.Partitions[0]
				for s.Reset(p.Records); s.NextBatch(); {
					if s.Batch().BaseOffset == 1 {
						p.Records = slices.Concat(p.Records[:len(p.Records)-len(s.Batch().Raw)], bomb)
					}
				}
			}
		})
		err = w.member(withBomb).start(ignore).wait()
		if !errors.Is(err, wire.ErrTooLarge) || !errors.As(err, new(*consumer.DamageError)) {
			t.Errorf("Run: %v, want damage with ErrTooLarge", err)
		}
		w.wantCommitted(1)

		raised := w.member(withBomb, func(cfg *client.Config) { cfg.MaxBufferedBytes = 130 << 20 }).start(ignore)
		time.Sleep(time.Second)
		must(t, raised.stop())
		w.wantCommitted(2)
	})
}

// damaging returns an option that spoils the value "poison" in so many Fetch responses.
func (w *world) damaging(times int) func(*client.Config) {
	return changing(w, func(resp *kmsg.FetchResponse) {
		for _, topic := range resp.Responses {
			records := topic.Partitions[0].Records
			if i := bytes.Index(records, []byte("poison")); i >= 0 && times > 0 {
				records[i] = 'P'
				times--
			}
		}
	})
}

func TestADamagedBatchIsSkippedOnlyByChoice(t *testing.T) {
	const always = 1000
	for _, tt := range []struct {
		name      string
		times     int
		hasHook   bool
		verdict   error
		want      []string
		wantErr   error
		committed int64
	}{
		{name: "by default", times: always, want: []string{"0", "1"}, wantErr: record.ErrChecksum, committed: 2},
		{name: "refused", times: always, hasHook: true, verdict: errHandler, want: []string{"0", "1", "damage at 2"}, wantErr: errHandler, committed: 2},
		{name: "skipped", times: always, hasHook: true, want: []string{"0", "1", "damage at 2", "4"}, committed: 5},
		{name: "damaged on the way", times: 1, hasHook: true, want: []string{"0", "1", "2", "3", "4"}, committed: 5},
	} {
		t.Run(tt.name, func(t *testing.T) {
			inWorld(t, 1, func(t *testing.T, w *world) {
				must(t, errors.Join(w.Write("orders", 0, "a", "b"), w.Write("orders", 0, "poison", "c"), w.Write("orders", 0, "d")))
				var d diary
				m := w.member(w.damaging(tt.times), func(cfg *client.Config) {
					cfg.OnError = func(context.Context, error) error { return nil } // this must skip nothing
					if tt.hasHook {
						cfg.OnDamage = func(_ context.Context, damage *consumer.DamageError) error {
							d.add("damage at %d", damage.Offset)
							return tt.verdict
						}
					}
				})
				m.start(func(_ context.Context, b *client.Batch) error {
					for _, r := range b.Records {
						d.add("%d", r.Offset)
					}
					return nil
				})
				time.Sleep(time.Minute)
				if m.isRunning() != (tt.wantErr == nil) {
					t.Errorf("Run is still going: %t", m.isRunning())
				}
				if err := m.stop(); !errors.Is(err, tt.wantErr) {
					t.Errorf("Run: %v, want %v", err, tt.wantErr)
				}
				d.want(t, tt.want...)
				w.wantCommitted(tt.committed)
			})
		})
	}
}

func TestASeekInOnDamageIsKept(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		must(t, errors.Join(w.Write("orders", 0, "poison"), w.Write("orders", 0, "a"), w.Write("orders", 0, "b")))
		var d diary
		var m *member
		m = w.member(w.damaging(1000), func(cfg *client.Config) {
			cfg.OnDamage = func(_ context.Context, damage *consumer.DamageError) error {
				return m.Seek(damage.Partition, consumer.Position{Offset: 2})
			}
		})
		m.start(d.handle)
		time.Sleep(time.Minute)
		must(t, m.stop())
		d.want(t, "orders-0 2..2")
	})
}

func TestManyHeadersEndABatchEarly(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		heavy := record.Record{Headers: slices.Repeat([]record.Header{{Key: []byte{}}}, 40_000)}
		w.produce(0, record.Uncompressed, heavy, heavy, heavy)
		var d diary
		m := w.member().start(d.handle)
		time.Sleep(time.Second)
		must(t, m.stop())
		d.want(t, "orders-0 0..1", "orders-0 2..2")
	})
}

// All records come in one fetch, and the broker then hangs, so that only the consumer could allocate.
func TestHandlingAllocatesNothingOnceWarm(t *testing.T) {
	const batches, perBatch, warmUp = 300, 20, 100
	for _, codec := range []record.Compression{record.Uncompressed, record.LZ4} {
		inWorld(t, 2, func(t *testing.T, w *world) {
			one := record.Record{Key: []byte("key"), Value: []byte("value"), Headers: []record.Header{{Key: []byte("trace")}}}
			for i := range int32(batches) {
				w.produce(i%2, codec, slices.Repeat([]record.Record{one}, perBatch)...)
			}
			var calls int
			var before, after runtime.MemStats
			m := w.member(withBatchesOf(perBatch)).start(func(_ context.Context, b *client.Batch) error {
				b.Mark(0)
				calls++
				switch calls {
				case 1:
					time.Sleep(100 * time.Millisecond)
					w.report(w.Hang(0))
					time.Sleep(100 * time.Millisecond)
				case warmUp:
					runtime.ReadMemStats(&before)
				case batches - 10:
					runtime.ReadMemStats(&after)
					return w.Restore(0)
				}
				return nil
			})
			time.Sleep(time.Minute)
			must(t, m.stop())
			// The runtime itself may allocate a little.
			if n := after.Mallocs - before.Mallocs; calls != batches || n > 10 {
				t.Errorf("%v: %d calls, with %d allocations in %d of them", codec, calls, n, batches-10-warmUp)
			}
		})
	}
}
