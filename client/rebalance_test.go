package client_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/wire"
)

var protocols = map[string]func(*client.Config){
	"range":              func(*client.Config) {},
	"cooperative-sticky": func(cfg *client.Config) { cfg.Assignors = []consumer.Assignor{consumer.CooperativeSticky} },
	"KIP-848":            func(cfg *client.Config) { cfg.KIP848 = true },
}

func inEachProtocol(t *testing.T, partitions int, test func(t *testing.T, w *world, protocol func(*client.Config))) {
	for name, protocol := range protocols {
		t.Run(name, func(t *testing.T) {
			inWorld(t, partitions, func(t *testing.T, w *world) { test(t, w, protocol) })
		})
	}
}

func TestARebalanceWaitsForHandlersAndRepeatsNothing(t *testing.T) {
	inEachProtocol(t, 4, func(t *testing.T, w *world, protocol func(*client.Config)) {
		ledger := w.NewLedger("billing")
		w.fill(20, 0, 1, 2, 3)
		var handled [2]atomic.Int32
		join := func(i int) *member {
			return w.member(protocol, withWorkers(3), withBatchesOf(2)).start(func(ctx context.Context, b *client.Batch) error {
				time.Sleep(17 * time.Second)
				if ctx.Err() != nil {
					t.Errorf("a handler's context has ended: %v", context.Cause(ctx))
				}
				for _, r := range b.Records {
					ledger.Processed("orders", b.Partition.Index, r.Offset, r.Value)
				}
				handled[i].Add(1)
				return nil
			})
		}
		first := join(0)
		time.Sleep(20 * time.Second)
		second := join(1)
		time.Sleep(70 * time.Second)
		must(t, first.stop())
		report := ledger.Wait(time.Hour)
		must(t, errors.Join(report.Err(), second.stop()))
		if len(report.Repeated) > 0 || handled[0].Load() == 0 || handled[1].Load() == 0 {
			t.Errorf("the members handled %d and %d batches: %v", handled[0].Load(), handled[1].Load(), report)
		}
	})
}

func TestAHandlerIsCancelledWhenTheTimeToRebalanceIsNearlyUp(t *testing.T) {
	inEachProtocol(t, 2, func(t *testing.T, w *world, protocol func(*client.Config)) {
		w.fill(5, 0, 1)
		var d diary
		stuck := w.member(protocol, withWorkers(2), d.hooks).start(func(ctx context.Context, b *client.Batch) error {
			<-ctx.Done()
			b.Mark(0)
			return errHandler
		})
		time.Sleep(10 * time.Second)
		var next diary
		other := w.member(protocol).start(next.handle)
		time.Sleep(4*time.Minute + 45*time.Second)
		next.want(t)
		time.Sleep(30 * time.Second)
		if got := next.String(); !strings.HasSuffix(got, " 1..4") {
			t.Errorf("the other member has read %q, want what follows the marked record", got)
		}
		if got := d.String(); strings.Contains(got, "lost") || !stuck.isRunning() {
			t.Errorf("the member has not kept its place: %s", got)
		}
		must(t, errors.Join(other.stop(), stuck.stop()))
	})
}

// cutOff returns an option that hangs up on every request while the switch is on.
func (w *world) cutOff(isCut *atomic.Bool) func(*client.Config) {
	return w.behind(nil, func() answerer {
		return func(_ wire.Request, forward func() wire.Response) wire.Response {
			if isCut.Load() {
				return nil
			}
			return forward()
		}
	})
}

func TestALossEndsTheContextAndNotRun(t *testing.T) {
	inEachProtocol(t, 1, func(t *testing.T, w *world, protocol func(*client.Config)) {
		w.fill(3, 0)
		var d diary
		var isCut atomic.Bool
		m := w.member(protocol, w.cutOff(&isCut), d.hooks).start(func(ctx context.Context, b *client.Batch) error {
			if isCut.Swap(false) {
				t.Error("a handler has started without a coordinator")
			}
			if strings.Contains(d.String(), "lost") {
				return d.handle(ctx, b)
			}
			isCut.Store(true)
			<-ctx.Done()
			time.Sleep(time.Second)
			isCut.Store(false)
			d.add("cancelled: %t", errors.Is(context.Cause(ctx), consumer.ErrNotAssigned))
			d.add("commit refused: %t", errors.Is(b.Commit(ctx), consumer.ErrNotAssigned))
			return errHandler
		})
		time.Sleep(3 * time.Minute)
		d.want(t, "assigned [orders-0]", "cancelled: true", "commit refused: true", "lost [orders-0]", "assigned [orders-0]", "orders-0 0..2")
		must(t, m.stop())
		w.wantCommitted(3)
	})
}

func TestAPartitionThatComesBackWaitsForItsOldHandler(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.fill(3, 0)
		var d diary
		var isCut atomic.Bool
		m := w.member(w.cutOff(&isCut), withWorkers(2)).start(func(ctx context.Context, b *client.Batch) error {
			if d.String() != "" {
				return d.handle(ctx, b)
			}
			d.add("begun")
			isCut.Store(true)
			<-ctx.Done()
			isCut.Store(false)
			time.Sleep(2 * time.Minute)
			d.add("returned")
			return nil
		})
		time.Sleep(2 * time.Minute)
		if len(m.Assignment()) != 1 {
			t.Error("the member has not joined again")
		}
		time.Sleep(time.Minute)
		d.want(t, "begun", "returned", "orders-0 0..2")
		must(t, m.stop())
	})
}

func TestOnAssignedSetsThePositionBeforeAnyRecord(t *testing.T) {
	inEachProtocol(t, 2, func(t *testing.T, w *world, protocol func(*client.Config)) {
		w.fill(5, 0, 1)
		var d diary
		var m *member
		m = w.member(protocol, func(cfg *client.Config) {
			cfg.OnAssigned = func(context.Context, []consumer.Partition) error {
				time.Sleep(time.Minute) // heartbeats go on
				return errors.Join(m.Seek(orders(0), consumer.Position{Offset: 3}), m.Pause(orders(1)))
			}
		})
		m.start(d.handle)
		time.Sleep(2 * time.Minute)
		must(t, m.stop())
		d.want(t, "orders-0 3..4")
	})
}

// A round trip takes a millisecond, and Core waits for fifty before it asks for a Poll.
func TestPartitionsComeAndGoWithoutAPause(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.fill(1, 0)
		var d diary
		m := w.member(d.hooks).start(d.handle)
		time.Sleep(40 * time.Millisecond)
		d.want(t, "assigned [orders-0]", "orders-0 0..0")
		start := time.Now()
		must(t, m.stop())
		if took := time.Since(start); took > 40*time.Millisecond {
			t.Errorf("closing took %v", took)
		}
	})
}

func TestOnRevokedMayCommit(t *testing.T) {
	inEachProtocol(t, 1, func(t *testing.T, w *world, protocol func(*client.Config)) {
		w.fill(5, 0)
		var m *member
		m = w.member(protocol, func(cfg *client.Config) {
			cfg.ManualCommit = true
			cfg.OnRevoked = func(ctx context.Context, _ []consumer.Partition) error {
				time.Sleep(5 * time.Second)
				return errors.Join(m.Commit(ctx), ctx.Err())
			}
		})
		m.start(func(context.Context, *client.Batch) error {
			m.cancel()
			time.Sleep(10 * time.Second)
			return nil
		})
		must(t, m.wait())
		w.wantCommitted(5)
	})
}

func TestAFailedHookEndsRun(t *testing.T) {
	for name, fail := range map[string]func() error{
		"error": func() error { return errHandler },
		"panic": func() error { panic(errHandler) },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 1, func(t *testing.T, w *world) {
				w.fill(5, 0)
				var d diary
				m := w.member(func(cfg *client.Config) {
					cfg.OnAssigned = func(context.Context, []consumer.Partition) error {
						time.Sleep(time.Second)
						return fail()
					}
				})
				if err := m.start(d.handle).wait(); !errors.Is(err, errHandler) || !strings.HasPrefix(err.Error(), "OnAssigned: ") {
					t.Errorf("Run: %v, want the hook's error", err)
				}
				d.want(t)
				w.wantCommitted(0)
				w.wantEmptyGroup(1)
			})
		})
	}
}

func TestAHookThatOutlivesItsPartitionsDoesNotEndRun(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.fill(5, 0)
		var d diary
		var isCut atomic.Bool
		var m *member
		m = w.member(w.cutOff(&isCut), func(cfg *client.Config) {
			cfg.OnAssigned = func(ctx context.Context, _ []consumer.Partition) error {
				if d.String() == "" {
					isCut.Store(true)
					<-ctx.Done()
					isCut.Store(false)
					d.add("cancelled: %t", errors.Is(context.Cause(ctx), consumer.ErrNotAssigned))
				}
				return m.Seek(orders(0), consumer.Position{Offset: 3})
			}
		})
		m.start(d.handle)
		time.Sleep(2 * time.Minute)
		must(t, m.stop())
		d.want(t, "cancelled: true", "orders-0 3..4")
	})
}
