package grouptest_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// listed returns the partitions in a Fetch request.
func listed(fetch grouptest.Exchange) (partitions []kmsg.FetchRequestPartition) {
	for _, t := range fetch.Request.(*kmsg.FetchRequest).Topics {
		partitions = append(partitions, t.Partitions...)
	}
	return partitions
}

// onPartition0 lets change alter what each Fetch brings from partition 0.
func onPartition0(change func(asked *kmsg.FetchRequestPartition, got *kmsg.FetchResponsePartitionData)) grouptest.Interceptor {
	var asked atomic.Pointer[kmsg.FetchRequestPartition] // in a session, a request lists only what has changed
	return func(x *grouptest.Exchange, forward func()) {
		for _, p := range listed(*x) {
			if p.Partition == 0 {
				asked.Store(&p)
			}
		}
		forward()
		if x.Response == nil {
			return
		}
		for _, t := range x.Response.(*kmsg.FetchResponse).Responses {
			if i := slices.IndexFunc(t.Partitions, func(p kmsg.FetchResponsePartitionData) bool { return p.PartitionIndex == 0 }); i >= 0 {
				change(asked.Load(), &t.Partitions[i])
			}
		}
	}
}

// The embedded broker never cuts a batch short, so the tap does it as brokers before Fetch v3 do.
func TestTruncatedFetches(t *testing.T) {
	_, f := setUp(t)
	f.Write(0, 1)  // 73 bytes
	f.Write(0, 20) // 301 bytes
	f.Write(0, 1)
	m := f.NewMember("a", func(cfg *client.Config) { cfg.FetchMaxBytes = 100 })
	asked := make(chan [2]int64, 5)
	var log []byte
	for _, batch := range [][]string{f.Written[:1], f.Written[1:21], f.Written[21:]} {
		log = appendBatch(t, log, int64(slices.Index(f.Written, batch[0])), -1, batch...)
	}
	m.Intercept(kmsg.KeyFetch, onPartition0(func(req *kmsg.FetchRequestPartition, resp *kmsg.FetchResponsePartitionData) {
		if start, ok := map[int64]int{0: 0, 1: 73, 21: 374}[req.FetchOffset]; ok {
			resp.Records = log[start:min(len(log), start+int(req.PartitionMaxBytes))]
			asked <- [2]int64{req.FetchOffset, int64(req.PartitionMaxBytes)}
		}
	}))
	f.AwaitReadOnce(m.Start())
	for _, want := range [][2]int64{{0, 100}, {1, 100}, {1, 200}, {1, 400}} {
		if got := <-asked; got != want {
			t.Errorf("fetched with offset and size %v, want %v", got, want)
		}
	}
}

func TestBatchThatNeverFits(t *testing.T) {
	_, f := setUp(t)
	f.Write(0, 1)
	m := f.NewMember("a")
	m.Intercept(kmsg.KeyFetch, onPartition0(func(_ *kmsg.FetchRequestPartition, resp *kmsg.FetchResponsePartitionData) {
		resp.Records = resp.Records[:len(resp.Records)-1]
	}))
	if err := m.Failure(); !errors.Is(err, wire.ErrTooLarge) {
		t.Errorf("Run: %v, want ErrTooLarge", err)
	}
}

func TestDamagedBatchIsNotSkipped(t *testing.T) {
	_, f := setUp(t)
	f.Write(0, 2)
	f.Write(0, 2)
	m := f.NewMember("a")
	m.Intercept(kmsg.KeyFetch, onPartition0(func(_ *kmsg.FetchRequestPartition, resp *kmsg.FetchResponsePartitionData) {
		resp.Records[len(resp.Records)-1] ^= 1
	}))
	if err := m.Failure(); len(m.Values()) != 2 || !errors.Is(err, record.ErrChecksum) {
		t.Fatalf("got %q and %v, want 2 records and ErrChecksum", m.Values(), err)
	}
	if got := grouptest.Offsets(m.Exchanges(kmsg.KeyOffsetCommit)[0]); got[0] != 2 {
		t.Errorf("committed %v, want offset 2", got)
	}
}

// appendBatch appends a batch of values, in a transaction if producerID is not -1.
func appendBatch(t *testing.T, set []byte, offset, producerID int64, values ...string) []byte {
	t.Helper()
	var batch record.Builder
	h := record.NewBatch()
	h.BaseOffset, h.ProducerID, h.Transactional = offset, producerID, producerID != -1
	batch.Reset(h)
	for _, value := range values {
		batch.Add(0, nil, []byte(value))
	}
	set, err := batch.AppendTo(set)
	grouptest.Check(t, err)
	return set
}

func appendMarker(t *testing.T, set []byte, offset, producerID int64, kind record.ControlType) []byte {
	t.Helper()
	var batch record.Builder
	h := record.NewBatch()
	h.BaseOffset, h.ProducerID, h.Transactional, h.Control = offset, producerID, true, true
	batch.Reset(h)
	batch.AddMarker(0, kind, 0)
	set, err := batch.AppendTo(set)
	grouptest.Check(t, err)
	return set
}

func TestTransactions(t *testing.T) {
	log := appendBatch(t, nil, 0, 7, "aborted")
	log = appendMarker(t, log, 1, 7, record.ControlAbort)
	log = appendBatch(t, log, 2, 7, "committed")
	log = appendMarker(t, log, 3, 7, record.ControlCommit)
	log = appendBatch(t, log, 4, 8, "aborted last")
	log = appendMarker(t, log, 5, 8, record.ControlAbort)
	for level, want := range [][]string{{"aborted", "committed", "aborted last"}, {"committed"}} {
		t.Run([]string{"read_uncommitted", "read_committed"}[level], func(t *testing.T) {
			_, f := setUp(t)
			f.Write(0, 6) // for the broker to have the offsets of log
			m := f.NewMember("a", func(cfg *client.Config) { cfg.ReadCommitted = level == 1 })
			m.Intercept(kmsg.KeyFetch, onPartition0(func(req *kmsg.FetchRequestPartition, resp *kmsg.FetchResponsePartitionData) {
				if req.FetchOffset < 6 {
					resp.Records = log
					resp.AbortedTransactions = wire.Some([]kmsg.FetchResponseAbortedTransaction{{ProducerID: 7}, {ProducerID: 8, FirstOffset: 4}})
				}
			}))
			if got := m.Read(len(want)); !slices.Equal(got, want) {
				t.Errorf("read %q, want %q", got, want)
			}
			m.Stop()
			if got := grouptest.Offsets(m.Exchanges(kmsg.KeyOffsetCommit)[0]); got[0] != 6 {
				t.Errorf("committed %v, want offset 6, past the last marker", got)
			}
			if !m.Exchanges(kmsg.KeyOffsetFetch)[0].Request.(*kmsg.OffsetFetchRequest).RequireStable {
				t.Error("OffsetFetch does not wait for open transactions")
			}
			fetch := m.Exchanges(kmsg.KeyFetch)[0].Request.(*kmsg.FetchRequest)
			list := m.Exchanges(kmsg.KeyListOffsets)[0].Request.(*kmsg.ListOffsetsRequest)
			if int(fetch.IsolationLevel) != level || int(list.IsolationLevel) != level || list.ReplicaID != -1 {
				t.Errorf("sent %+v and %+v, want the isolation level %d, from no replica", fetch, list, level)
			}
		})
	}
}

func TestOffsetBelowTheLog(t *testing.T) {
	fake, f := setUp(t)
	f.Write(0, 3)
	f.Commit(0, 1)
	f.Written = f.Write(0, 2)
	grouptest.Check(t, fake.DeleteRecords(f.Topic, 0, 3))
	f.AwaitReadOnce(f.NewMember("a").Start())
}

func TestResetNone(t *testing.T) {
	_, f := setUp(t)
	for index, offset := range []int64{1000, 0, 0, 0} {
		f.Commit(int32(index), offset)
	}
	m := f.NewMember("a", func(cfg *client.Config) { cfg.Start = consumer.StartNone })
	if err := m.Failure(); !errors.Is(err, consumer.ErrNoOffset) || len(m.Exchanges(kmsg.KeyListOffsets)) != 0 {
		t.Errorf("Run: %v, want ErrNoOffset and no ListOffsets", err)
	}
}

func TestRecreatedTopicIsReadFromItsStart(t *testing.T) {
	fake, f := setUp(t)
	f.Write(0, 2)
	m := f.NewMember("a")
	m.Read(2)
	release := hold(m, kmsg.KeyMetadata)
	grouptest.Check(t, errors.Join(fake.DeleteTopic(f.Topic), fake.CreateTopic(f.Topic, grouptest.Partitions, nil)))
	f.Write(0, 5) // so the old offset is in range
	release()
	f.AwaitReadOnce(m.Start())
}

func TestPartitionsTakeTurnsToBeFirst(t *testing.T) {
	fake, f := setUp(t, kfake.MaxVersions(kversion.V0_11_0())) // in a session, the broker rotates them
	for _, p := range f.All() {
		grouptest.Check(t, fake.MoveTopicPartition(f.Topic, p.Index, 0))
	}
	m := f.NewMember("a").Start()
	grouptest.Eventually(t, "four fetches are sent", func() bool { return len(m.Exchanges(kmsg.KeyFetch)) >= 4 })
	first := map[int32]bool{}
	for _, x := range m.Exchanges(kmsg.KeyFetch)[:4] {
		first[x.Request.(*kmsg.FetchRequest).Topics[0].Partitions[0].Partition] = true
	}
	if len(first) != 4 {
		t.Errorf("only %v came first", slices.Sorted(maps.Keys(first)))
	}
}

func TestCorruptMessageEndsRun(t *testing.T) {
	_, f := setUp(t)
	m := f.NewMember("a")
	m.Intercept(kmsg.KeyFetch, refuse(kmsg.CodeCorruptMessage))
	if err := m.Failure(); !errors.Is(err, kmsg.CodeCorruptMessage.Err()) || !strings.Contains(err.Error(), f.Topic) {
		t.Errorf("Run: %v, want CORRUPT_MESSAGE and its partition", err)
	}
}

func TestFetchSession(t *testing.T) {
	_, f := setUp(t, kfake.NumBrokers(1))
	m := f.NewMember("a").Start()
	awaitFetch := func(what string, is func(req *kmsg.FetchRequest, listed int) bool) {
		t.Helper()
		grouptest.Eventually(t, what, func() bool {
			return slices.ContainsFunc(m.Exchanges(kmsg.KeyFetch), func(x grouptest.Exchange) bool {
				return is(x.Request.(*kmsg.FetchRequest), len(listed(x)))
			})
		})
	}
	awaitFetch("an idle fetch lists nothing", func(req *kmsg.FetchRequest, n int) bool { return req.SessionEpoch > 0 && n == 0 })
	f.Write(2, 1)
	awaitFetch("only the partition that has moved is listed", func(req *kmsg.FetchRequest, n int) bool { return req.SessionEpoch > 0 && n == 1 })

	m.Intercept(kmsg.KeyFetch, twice(func(x *grouptest.Exchange, _ func()) {
		x.Response = &kmsg.FetchResponse{ErrorCode: kmsg.CodeInvalidFetchSessionEpoch}
	}))
	awaitFetch("the session is replaced", func(req *kmsg.FetchRequest, n int) bool {
		return req.SessionID != 0 && req.SessionEpoch == 0 && n == grouptest.Partitions
	})
	f.WriteAll(1)
	f.AwaitReadOnce(m)
	m.Stop()
	awaitFetch("the session is closed", func(req *kmsg.FetchRequest, _ int) bool { return req.SessionID != 0 && req.SessionEpoch == -1 })
}
