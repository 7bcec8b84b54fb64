package group_test

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kcodec/kcodec/examples/consumer/group"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/record"
)

// Not parallel, as it counts the allocations of the whole process, the broker's included.
func TestPollingAllocatesNothingPerRecord(t *testing.T) {
	_, brokers := startBrokers(t)
	for _, codec := range []record.Compression{record.Uncompressed, record.LZ4} {
		f := grouptest.NewFixture(t, brokers)
		const batches, perBatch = 20, 5000
		for i := range int32(batches) {
			f.WriteValues(i%grouptest.Partitions, codec, slices.Repeat([]string{strings.Repeat("x", 100)}, perBatch)...)
		}
		for _, method := range []string{"PollBatch", "Poll"} {
			m := f.NewMember("a", func(cfg *group.Config) { cfg.Group, cfg.Dial = f.Group+method, nil })
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for ctx, n := grouptest.Context(t), 0; n < batches*perBatch; {
				if method == "Poll" {
					records, err := m.Poll(ctx)
					grouptest.Check(t, err)
					n += len(records)
				} else {
					batch, err := m.PollBatch(ctx)
					grouptest.Check(t, err)
					n += len(batch.Records)
				}
			}
			runtime.ReadMemStats(&after)
			if each := float64(after.Mallocs-before.Mallocs) / (batches * perBatch); each >= 0.05 {
				t.Errorf("%s, %v: %.3f allocations a record", method, codec, each)
			}
			m.Stop()
		}
	}
}

// The fetcher runs ahead while the caller holds a batch, and must not write over it.
func TestLentRecordsHoldUntilTheNextPoll(t *testing.T) {
	for _, codec := range []record.Compression{record.Uncompressed, record.Snappy} {
		t.Run(codec.String(), func(t *testing.T) {
			_, f := setUp(t, kfake.NumBrokers(1))
			for i := range 24 {
				f.WriteValues(int32(i%2), codec, fmt.Sprintf("%d-%03d", i%2, i/2*2), fmt.Sprintf("%d-%03d", i%2, i/2*2+1))
			}
			m := f.NewMember("a", func(cfg *group.Config) { cfg.FetchMaxBytes, cfg.MaxPollRecords = 1, 1 })
			var clones []group.Batch
			check := func(b group.Batch) {
				if r := b.Records[0]; string(r.Value) != fmt.Sprintf("%d-%03d", b.Partition.Index, r.Offset) || b.End != b.After(0) {
					t.Fatalf("%v has %q at offset %d, and ends at %+v", b.Partition, r.Value, r.Offset, b.End)
				}
			}
			for len(clones) < len(f.Written) {
				batch, err := m.PollBatch(grouptest.Context(t))
				grouptest.Check(t, err)
				clones = append(clones, batch.Clone())
				time.Sleep(3 * time.Millisecond)
				check(batch)
			}
			for _, clone := range clones {
				check(clone)
			}
		})
	}
}

func TestCloneSharesNothing(t *testing.T) {
	build := func(data []byte) group.Batch {
		return group.Batch{End: group.Position{Offset: 3}, Records: []record.Record{
			{Offset: 1, Key: nil, Value: data[:0]},
			{Offset: 2, Key: data[:1], Value: data[1:2], Headers: []record.Header{{Key: data[2:3], Value: nil}, {Key: data[:0], Value: data[3:]}}},
		}}
	}
	data := []byte("abcd")
	batch := build(data)
	clone := batch.Clone()
	clear(data)
	clear(batch.Records[1].Headers)
	clear(batch.Records)
	_ = append(clone.Records[1].Key, 'x') // must not reach the value beside it
	if want := build([]byte("abcd")); !reflect.DeepEqual(clone, want) {
		t.Errorf("got  %+v\nwant %+v", clone, want)
	}
}

// Close ends the fetcher's wait for the next poll, which must not let it reuse the lent buffers.
func TestLentRecordsOutliveClose(t *testing.T) {
	_, f := setUp(t, kfake.NumBrokers(1))
	f.WriteAll(3)
	m := f.NewMember("a")
	batch, err := m.PollBatch(grouptest.Context(t))
	grouptest.Check(t, err)
	want := batch.Clone()
	m.Stop()
	for i, r := range batch.Records {
		if string(r.Value) != string(want.Records[i].Value) {
			t.Errorf("after Close, %v@%d is %q, want %q", batch.Partition, r.Offset, r.Value, want.Records[i].Value)
		}
	}
}
