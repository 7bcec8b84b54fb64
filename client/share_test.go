package client_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/sharemodel"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

func TestShareHandlerDecides(t *testing.T) {
	inShareWorld(t, 1, 1, func(t *testing.T, w *shareWorld) {
		w.fill(5)
		var seen diary
		m := w.start(func(_ context.Context, b *client.ShareBatch) error {
			seen.add("%v from %d: %v", b.Partition, b.Records[0].Offset, b.Deliveries)
			if b.Deliveries[0] == 1 {
				b.Reject(1)
				b.Accept(1) // the first decision stands
				b.Release(2)
				b.Release(4)
			}
			return nil
		})
		time.Sleep(5 * time.Second)
		must(t, m.stop())
		seen.want(t, "jobs-0 from 0: [1 1 1 1 1]", "jobs-0 from 2: [2 2]")
		w.want(4, 1, 0)
	})
}

func TestShareHandlerFails(t *testing.T) {
	errFull := errors.New("the disk is full")
	for name, fail := range map[string]func() error{
		"the disk is full": func() error { return errFull },
		"panic: the disk":  func() error { panic(errFull) },
		"Goexit":           func() error { runtime.Goexit(); return nil },
	} {
		inShareWorld(t, 1, 1, func(t *testing.T, w *shareWorld) {
			w.fill(5)
			err := w.start(func(_ context.Context, b *client.ShareBatch) error {
				b.Accept(0)
				b.Reject(3)
				return fail()
			}).wait()
			if err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("Run returns %v, want %q", err, name)
			}
			w.want(1, 1, 3)
			if n := w.jobs[0].Offsets[4].Deliveries; n != 1 {
				t.Errorf("one failure has used up %d deliveries", n)
			}
		})
	}
}

func TestShareWorkersShareAPartitionAndKeepTheirLocks(t *testing.T) {
	inShareWorld(t, 1, 1, func(t *testing.T, w *shareWorld) {
		w.fill(8)
		var batches atomic.Int32
		m := w.start(func(ctx context.Context, _ *client.ShareBatch) error {
			batches.Add(1)
			time.Sleep(2 * time.Minute)
			return ctx.Err()
		}, withShareWorkers(4, 1))
		time.Sleep(3 * time.Minute)
		if done, locked := w.count(sharemodel.Accepted), w.count(sharemodel.Acquired); done != 4 || locked != 4 {
			t.Errorf("%d records are done, and %d locked", done, locked)
		}
		time.Sleep(2 * time.Minute)
		must(t, m.stop())
		if stats := m.Stats(); batches.Load() != 8 || stats.Accepted != 8 || stats.State != consumer.StateClosed {
			t.Errorf("%d batches, and %+v", batches.Load(), stats)
		}
		w.want(8, 0, 0)
	})
}

func TestShareStopLetsTheHandlerFinishItsBatch(t *testing.T) {
	inShareWorld(t, 1, 1, func(t *testing.T, w *shareWorld) {
		w.cluster.Version = 1 // which locks all ten at once
		w.fill(10)
		m := w.start(func(ctx context.Context, _ *client.ShareBatch) error {
			time.Sleep(5 * time.Second)
			return ctx.Err()
		}, withShareWorkers(1, 3))
		time.Sleep(7 * time.Second)
		must(t, m.stop())
		w.want(6, 0, 4)
	})
}

func TestShareStopDoesNotWaitForEver(t *testing.T) {
	for _, heedsContext := range []bool{true, false} {
		inShareWorld(t, 1, 1, func(t *testing.T, w *shareWorld) {
			w.fill(3)
			m := w.start(func(ctx context.Context, b *client.ShareBatch) error {
				b.Accept(0)
				<-ctx.Done()
				if !heedsContext {
					time.Sleep(time.Minute)
				}
				return ctx.Err()
			})
			time.Sleep(time.Second)
			m.cancel()
			time.Sleep(30 * time.Second)
			w.want(1, 0, 2)
			if err := m.wait(); (err == nil) != heedsContext {
				t.Errorf("Run returns %v", err)
			}
		})
	}
}

func TestShareLostLocksEndTheHandlersContext(t *testing.T) {
	inShareWorld(t, 2, 1, func(t *testing.T, w *shareWorld) {
		w.fill(3)
		var calls atomic.Int32
		m := w.start(func(ctx context.Context, _ *client.ShareBatch) error {
			if calls.Add(1) > 1 {
				return ctx.Err()
			}
			w.do(func() { w.cluster.Kill(w.cluster.Brokers[0]) })
			<-ctx.Done()
			if cause := context.Cause(ctx); !errors.Is(cause, consumer.ErrNotAcquired) {
				t.Errorf("the cause is %v", cause)
			}
			return ctx.Err()
		})
		time.Sleep(15 * time.Second)
		must(t, m.stop())
		w.want(3, 0, 0)
	})
}

func TestShareDamage(t *testing.T) {
	inShareWorld(t, 1, 1, func(t *testing.T, w *shareWorld) {
		w.fill(2)
		damaged := w.jobs[0].Write(3, 0, record.Uncompressed)
		damaged[len(damaged)-2] ^= 1
		var damage *consumer.DamageError
		if err := w.start(acceptAll).wait(); !errors.As(err, &damage) || damage.Offset != 2 {
			t.Errorf("Run returns %v", err)
		}
		w.want(2, 0, 3)

		var told atomic.Int32
		m := w.start(acceptAll, func(cfg *client.ShareConfig) {
			cfg.OnDamage = func(context.Context, *consumer.DamageError) error { told.Add(1); return nil }
		})
		time.Sleep(time.Minute)
		must(t, m.stop())
		if dropped := w.count(sharemodel.Dropped); dropped != 3 || told.Load() != 4 {
			t.Errorf("%d records are dropped, after %d calls of the hook", dropped, told.Load())
		}
	})
}

func TestShareFailureThatNeedsAPerson(t *testing.T) {
	inShareWorld(t, 1, 1, func(t *testing.T, w *shareWorld) {
		w.fill(2)
		w.cluster.Intercept = func(call *sharemodel.Call) bool {
			isFetch := call.Request.APIKey() == kmsg.KeyShareFetch
			if isFetch {
				call.Refuse(kmsg.CodeGroupAuthorizationFailed)
			}
			return isFetch
		}
		if err := w.start(acceptAll).wait(); !errors.Is(err, kmsg.CodeGroupAuthorizationFailed.Err()) {
			t.Errorf("Run returns %v", err)
		}
		m := w.start(acceptAll, func(cfg *client.ShareConfig) {
			cfg.OnError = func(context.Context, error) error {
				w.do(func() { w.cluster.Intercept = nil })
				return nil
			}
		})
		time.Sleep(5 * time.Second)
		must(t, m.stop())
		w.want(2, 0, 0)
	})
}

func TestSharePauseAndSubscribe(t *testing.T) {
	inShareWorld(t, 1, 1, func(t *testing.T, w *shareWorld) {
		m := w.start(acceptAll, func(cfg *client.ShareConfig) { cfg.Topics = []string{"other"} })
		m.Pause()
		must(t, m.Subscribe(nil, "job."))
		w.fill(2)
		time.Sleep(time.Minute)
		if stats := m.Stats(); stats.Acquired != 0 || len(stats.Partitions) != 1 {
			t.Errorf("while paused: %+v", stats)
		}
		m.Resume()
		time.Sleep(time.Second)
		must(t, m.stop())
		w.want(2, 0, 0)
		if m.Run(t.Context(), acceptAll) == nil {
			t.Error("a second Run has no error")
		}
	})
}

func TestShareInflatedRecordsAreLimited(t *testing.T) {
	const small, large = 20 << 10, 1 << 20
	inShareWorld(t, 1, 4, func(t *testing.T, w *shareWorld) {
		for i, p := range w.jobs {
			for range 10 {
				p.Write(4, small, record.Compression(i+1))
			}
			p.Write(2, large, record.Compression(i+1))
		}
		var inLarge atomic.Int32
		m := w.start(func(_ context.Context, b *client.ShareBatch) error {
			size := 0
			for _, r := range b.Records {
				if !bytes.Equal(r.Value, w.jobs[b.Partition.Index].Value(r.Offset, len(r.Value))) || r.Key != nil {
					t.Errorf("%v has the wrong record at %d", b.Partition, r.Offset)
				}
				size += len(r.Value)
			}
			last := len(b.Records[len(b.Records)-1].Value)
			if size-last > 128<<10 {
				t.Errorf("a batch has %d bytes", size)
			}
			if last == large {
				if inLarge.Add(1) > 1 {
					t.Error("two workers are beyond the limit at once")
				}
				defer inLarge.Add(-1)
			}
			time.Sleep(time.Second)
			return nil
		}, withShareWorkers(4, 0), func(cfg *client.ShareConfig) { cfg.MaxBufferedBytes = 4 << 20 })
		time.Sleep(2 * time.Minute)
		must(t, m.stop())
		if stats := m.Stats(); stats.Acquired != 4*42 {
			t.Errorf("records were acquired again: %+v", stats)
		}
		w.want(4*42, 0, 0)
	})
}

func TestShareSettings(t *testing.T) {
	for name, change := range map[string]func(*client.ShareConfig){
		"no group":         func(cfg *client.ShareConfig) { cfg.Group = "" },
		"negative workers": func(cfg *client.ShareConfig) { cfg.Workers = -1 },
		"two numbers":      func(cfg *client.ShareConfig) { cfg.Workers, cfg.Concurrency = 2, 3 },
		"no topics":        func(*client.ShareConfig) {},
	} {
		cfg := client.ShareConfig{ShareConfig: consumer.ShareConfig{Brokers: []string{"b0:9092"}, Group: "workers"}}
		change(&cfg)
		c, err := client.NewShare(cfg)
		if err == nil {
			err = c.Run(t.Context(), acceptAll)
		}
		if err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

var shareSeeds = flag.Int("share-seeds", 10, "how many seeds of faults to run the share consumer with")

func TestShareFaults(t *testing.T) {
	for seed := range uint64(*shareSeeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			inShareWorld(t, 3, 4, func(t *testing.T, w *shareWorld) { runShareFaults(t, w, rand.New(rand.NewPCG(seed, 0))) })
		})
	}
}

func runShareFaults(t *testing.T, w *shareWorld, random *rand.Rand) {
	const rounds, each = 20, 5
	w.cluster.DeliveryLimit = math.MaxInt16
	var handled sync.Map
	handle := func(ctx context.Context, b *client.ShareBatch) error {
		for i, r := range b.Records {
			time.Sleep(time.Duration(r.Offset%7) * 100 * time.Millisecond)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if r.Offset%5 == 0 && b.Deliveries[i] == 1 {
				b.Release(i)
				continue
			}
			handled.Store(string(r.Value), true)
			if r.Offset%2 == 0 {
				b.Accept(i)
			}
		}
		return nil
	}
	members := []*shareMember{w.start(handle, withShareWorkers(3, 4)), w.start(handle)}
	for range rounds {
		w.fill(each)
		time.Sleep(time.Duration(random.IntN(2000)) * time.Millisecond)
		b := w.cluster.Brokers[random.IntN(3)]
		switch random.IntN(5) {
		case 0:
			w.do(func() { w.cluster.Kill(b) })
			time.Sleep(time.Second)
			w.do(func() { b.IsDown = false })
		case 1:
			w.do(func() { w.jobs[random.IntN(4)].Elect(b) })
		case 2:
			w.do(b.ForgetSessions)
		case 3:
			w.do(w.cluster.ForgetMembers)
		case 4:
			_ = members[0].stop() // it may have lost its last acknowledgements
			members = append(members[1:], w.start(handle, withShareWorkers(2, 3)))
		}
	}
	time.Sleep(4 * time.Minute)
	for _, m := range members {
		must(t, m.stop())
	}
	w.want(4*rounds*each, 0, 0)
	for _, p := range w.jobs {
		for offset := range int64(rounds * each) {
			if _, ok := handled.Load(string(p.Value(offset, 0))); !ok {
				t.Errorf("%s was accepted, and never handled", p.Value(offset, 0))
			}
		}
	}
}
