package client_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
)

// slowly notes each batch, and then takes ten seconds over it.
func (d *diary) slowly(ctx context.Context, b *client.Batch) error {
	defer time.Sleep(10 * time.Second)
	return d.handle(ctx, b)
}

func TestPauseHoldsBackWhatIsAlreadyFetched(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.fill(4, 0)
		var d diary
		m := w.member(withBatchesOf(2)).start(d.slowly)
		time.Sleep(time.Second)
		w.fill(2, 1) // it waits for the worker
		time.Sleep(time.Second)
		must(t, m.Pause(orders(0), orders(1)))
		time.Sleep(time.Minute)
		d.want(t, "orders-0 0..1")
		w.wantCommitted(2, 0)
		if p := m.Stats().Partitions[0]; !p.Paused || p.Position != 2 || p.Committed != 2 || p.Lag != 2 {
			t.Errorf("the partition's stats are %+v", p)
		}
		if at, ok := m.Committed(orders(0)); !ok || at.Offset != 2 {
			t.Errorf("Committed gives %+v, %t", at, ok)
		}

		must(t, m.Resume(orders(0), orders(1)))
		time.Sleep(time.Minute)
		d.want(t, "orders-0 2..3", "orders-1 0..1")
		must(t, m.stop())
	})
}

func TestSeekOverridesTheBatchThatIsRunning(t *testing.T) {
	for name, tt := range map[string]struct {
		seek func(*member) error
		want []string
	}{
		"Seek":          {func(m *member) error { return m.Seek(orders(0), consumer.Position{Offset: 3}) }, []string{"orders-0 3..4", "orders-0 5..5"}},
		"SeekStart":     {func(m *member) error { return m.SeekStart(orders(0), consumer.StartLatest) }, nil},
		"SeekCommitted": {func(m *member) error { return m.SeekCommitted(orders(0)) }, []string{"orders-0 2..3", "orders-0 4..5"}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 1, func(t *testing.T, w *world) {
				w.fill(6, 0)
				var d diary
				m := w.member(withBatchesOf(2), withWorkers(2)).start(d.slowly)
				time.Sleep(18 * time.Second)
				d.want(t, "orders-0 0..1", "orders-0 2..3")
				must(t, tt.seek(m))
				time.Sleep(time.Second)
				d.want(t) // the other worker must not start beside the first
				time.Sleep(time.Minute)
				d.want(t, tt.want...)
				must(t, m.stop())
				w.wantCommitted(6)
			})
		})
	}
}

func TestManualCommitCommitsOnlyWhatItIsTold(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.fill(6, 0)
		m := w.member(withBatchesOf(2), func(cfg *client.Config) { cfg.ManualCommit = true })
		m.start(func(ctx context.Context, b *client.Batch) (err error) {
			switch b.Records[0].Offset {
			case 0:
				err = b.Commit(ctx)
				w.wantCommitted(2)
			case 2:
				err = m.CommitOffsets(ctx, map[consumer.Partition]consumer.Position{b.Partition: b.After(0)})
			case 4:
				req := kmsg.NewTxnOffsetCommitRequest()
				err = b.FillTxnCommit(req)
				if err == nil && (req.Topics[0].Partitions[0].CommittedOffset != 6 || req.MemberID != m.Stats().MemberID) {
					t.Errorf("the transaction would commit %+v", req)
				}
				err = errors.Join(err, m.SeekStart(b.Partition, consumer.StartLatest))
				if stale := b.FillTxnCommit(req); !errors.Is(stale, consumer.ErrNotAssigned) {
					t.Errorf("after a seek, FillTxnCommit gives %v", stale)
				}
			}
			return err
		})
		time.Sleep(time.Minute)
		must(t, m.stop())
		w.wantCommitted(3)
	})
}

func TestAssignReadsWithoutAGroup(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.fill(2, 0, 1)
		var d diary
		m := w.member(d.hooks, func(cfg *client.Config) { cfg.Group, cfg.Topics = "", nil })
		must(t, m.Assign(orders(1)))
		m.start(d.handle)
		time.Sleep(time.Second)
		must(t, m.Assign(orders(0)))
		time.Sleep(time.Second)
		must(t, m.stop())
		d.want(t, "assigned [orders-1]", "orders-1 0..1", "revoked [orders-1]", "assigned [orders-0]", "orders-0 0..1", "revoked [orders-0]")
	})
}

func TestSubscribeChangesTheTopics(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		must(t, errors.Join(w.CreateTopic("refunds", 1), w.Write("refunds", 0, "value")))
		var d diary
		m := w.member().start(d.handle)
		time.Sleep(time.Second)
		must(t, m.Subscribe(nil, "ref.*"))
		time.Sleep(time.Minute)
		w.fill(1, 0)
		time.Sleep(time.Second)
		must(t, m.stop())
		d.want(t, "refunds-0 0..0")
	})
}

func TestRecordsOfADeletedTopicDoNotWaitForAWorker(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.fill(1, 0)
		var d diary
		m := w.member().start(func(ctx context.Context, b *client.Batch) error {
			time.Sleep(3 * time.Minute)
			return d.handle(ctx, b)
		})
		time.Sleep(time.Second)
		w.fill(5, 1)
		time.Sleep(time.Second)
		must(t, w.RecreateTopic("orders", 2))
		time.Sleep(10 * time.Minute)
		must(t, m.stop())
		d.want(t, "orders-0 0..0")
	})
}

func TestOnTruncatedTellsOfRecordsThatAreGone(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.fill(2, 0)
		var d diary
		first := w.member().start(d.handle)
		time.Sleep(time.Second)
		must(t, first.stop())
		w.fill(3, 0)
		w.fill(1, 0)
		must(t, w.DeleteRecords("orders", 0, 5))
		second := w.member(func(cfg *client.Config) {
			cfg.OnTruncated = func(_ context.Context, p consumer.Partition, from, to int64) error {
				d.add("%v jumps from %d to %d", p, from, to)
				return nil
			}
		}).start(d.handle)
		time.Sleep(10 * time.Second)
		must(t, second.stop())
		d.want(t, "orders-0 0..1", "orders-0 jumps from 2 to 5", "orders-0 5..5")
	})
}
