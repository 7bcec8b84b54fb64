package fetch

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	pt "github.com/kcodec/kcodec/consumer/internal/parttest"
	"github.com/kcodec/kcodec/consumer/internal/position"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// A supplied has two partitions at offset 0, and broker n leads partition n. Only the first is answered for.
type supplied struct {
	*pt.Rig
	*Supply
	cursors []*position.Cursor
	waiting *pt.Request // the first broker's Fetch
}

const testLimit = 100_000

func newSupplied(t *testing.T, maxRecords int, versions map[wire.APIKey]int16) *supplied {
	r := pt.New(t, conn.Config{Versions: versions})
	r.UseCluster()
	r.Metadata = pt.Orders(1, 2, 5)
	r.Metadata.Topics[0].Partitions[1].LeaderID = 1
	table := position.NewTable(position.Config{RequestTimeout: pt.Timeout}, r.Clock, r.Journal, r.Pool, r.Cluster, nil)
	cfg := Config{
		IsolationLevel: kmsg.IsolationReadCommitted, MaxWait: time.Second, MinBytes: 1, MaxBytes: 1000, MaxGrownBytes: 1000,
		MaxBufferedBytes: testLimit, MaxRecords: maxRecords, RequestTimeout: pt.Timeout, FollowerInterval: time.Hour, EndInterval: time.Hour,
	}
	s := &supplied{Rig: r, Supply: New(cfg, r.Clock, r.Journal, r.Pool, r.Cluster, table)}
	r.Step = func() bool {
		acted := table.Step(true)
		return s.Supply.Step() || acted
	}
	s.cursors = table.Add([]cluster.Partition{{Topic: "orders"}, {Topic: "orders", Index: 1}}, false)
	for _, c := range s.cursors {
		pt.Want(r, "Seek", table.Seek(c, position.Mark{Place: position.Place{Epoch: position.NoEpoch}}), nil)
		table.Activate(c)
	}
	s.waiting = r.Take(kmsg.KeyFetch)
	r.Take(kmsg.KeyFetch)
	return s
}

func (s *supplied) answer(data kmsg.FetchResponsePartitionData) {
	data.PreferredReadReplica = -1
	data.DivergingEpoch.EndOffset = -1
	topic := kmsg.FetchResponseFetchableTopicResponse{Topic: "orders", TopicID: wire.UUID{1}, Partitions: []kmsg.FetchResponsePartitionData{data}}
	s.waiting.Answer(&kmsg.FetchResponse{SessionID: 1, Responses: []kmsg.FetchResponseFetchableTopicResponse{topic}})
}

// readAll finishes every loan, and returns the offsets of their records and the sizes of their sets.
func (s *supplied) readAll() (offsets []int64, sizes []int) {
	var scanner record.Scanner
	for _, loan, ok := s.Lend(); ok; _, loan, ok = s.Lend() {
		loan.Scan(&scanner)
		for scanner.Next() {
			offsets = append(offsets, scanner.Offset())
		}
		sizes = append(sizes, len(loan.set))
		pt.Want(s.Rig, "Finish", s.Finish(loan, &scanner), nil)
	}
	return offsets, sizes
}

func TestALoanHasOnlyItsOwnBatches(t *testing.T) {
	s := newSupplied(t, 2, nil)
	s.answer(kmsg.FetchResponsePartitionData{Records: slices.Concat(batch(0, 1), batch(2, 1), batch(4, 1))})
	_, sizes := s.readAll()
	if size := len(batch(0, 1)); !slices.Equal(sizes, []int{size, size, size}) {
		t.Errorf("the loans have %v bytes, and a batch %d", sizes, size)
	}
}

// One producer aborts, commits, aborts and commits a transaction of one record each.
func TestAnAbortedTransactionEndsAtItsMarkerInAnEarlierLoan(t *testing.T) {
	var set []byte
	for offset := range int64(8) {
		header := record.NewBatch()
		header.BaseOffset = offset
		header.ProducerID = 7
		header.Transactional = true
		header.Control = offset%2 == 1
		var b record.Builder
		b.Reset(header)
		b.Add(1, []byte{0, 0, 0, byte(offset / 2 % 2)}, make([]byte, 6)) // the key of a marker
		set, _ = b.AppendTo(set)                                         // it has nothing that can fail
	}
	for maxRecords := 1; maxRecords <= 8; maxRecords++ {
		s := newSupplied(t, maxRecords, nil)
		aborted := []kmsg.FetchResponseAbortedTransaction{{ProducerID: 7, FirstOffset: 4}, {ProducerID: 7, FirstOffset: 0}}
		s.answer(kmsg.FetchResponsePartitionData{Records: set, AbortedTransactions: wire.Some(aborted)})
		if offsets, _ := s.readAll(); !slices.Equal(offsets, []int64{2, 6}) {
			t.Errorf("with loans of %d records, the offsets %v are given", maxRecords, offsets)
		}
	}
}

func TestRoomIsSharedAndABusyBrokerGetsMore(t *testing.T) {
	s := newSupplied(t, 500, nil)
	maxBytes := func() int { return int(s.waiting.Body.(*kmsg.FetchRequest).MaxBytes) }
	pt.Want(s.Rig, "the first share", maxBytes(), fitsInto(testLimit/4))
	var set []byte
	for len(set) < maxBytes()/2 {
		set = append(set, batch(int64(2*len(set)/len(batch(0, 1))), 1)...)
	}
	s.answer(kmsg.FetchResponsePartitionData{Records: set})
	s.readAll()
	s.waiting = s.Take(kmsg.KeyFetch)
	pt.Want(s.Rig, "after a full response", maxBytes(), fitsInto(testLimit*3/4/2))
	s.answer(kmsg.FetchResponsePartitionData{})
	s.waiting = s.Take(kmsg.KeyFetch)
	pt.Want(s.Rig, "after an empty one", maxBytes(), fitsInto(testLimit/4))
}

func TestABrokerHasIgnoredTheLimitOnlyIfItHasSentMore(t *testing.T) {
	for extra, ignores := range map[int]bool{0: false, 1: true} {
		s := newSupplied(t, 500, nil)
		set := batch(0, 1)
		main := &s.byNode[0].main
		main.req.MaxBytes = int32(100 + len(set) - extra)
		s.memory.used = testLimit
		h := harvest{bytes: 100}
		main.take(s.feeds[s.cursors[0]], &kmsg.FetchResponsePartitionData{Records: set}, &h)
		pt.Want(s.Rig, "dropped, and the limit ignored", [2]bool{h.isUnfair, s.byNode[0].ignoresMaxBytes}, [2]bool{true, ignores})
	}
}

func TestABatchThatIsCutOffIsAskedForWithMoreRoom(t *testing.T) {
	s := newSupplied(t, 500, nil)
	for want := int32(2000); want < 2*MaxResponseBytes; want *= 2 {
		s.answer(kmsg.FetchResponsePartitionData{Records: batch(0, 1)[:30]})
		s.waiting = s.Take(kmsg.KeyFetch)
		pt.Want(s.Rig, "the size", s.waiting.Body.(*kmsg.FetchRequest).Topics[0].Partitions[0].PartitionMaxBytes, min(want, MaxResponseBytes))
	}
	s.answer(kmsg.FetchResponsePartitionData{Records: batch(0, 1)[:30]})
	pt.Want(s.Rig, "it is reported in the end", errors.Is(s.Journal.TakeError(), wire.ErrTooLarge), true)
}

func TestNothingIsLeftOfPartitionsThatAreDropped(t *testing.T) {
	s := newSupplied(t, 2, nil)
	s.answer(kmsg.FetchResponsePartitionData{Records: slices.Concat(batch(0, 1), batch(2, 1))})
	_, loan, _ := s.Lend()
	s.positions.Drop(s.cursors)
	s.Wait(2 * pt.Timeout)
	pt.Want(s.Rig, "Finish", s.Finish(loan, nil), nil)
	pt.Want(s.Rig, "feeds, offers, brokers in use and bytes", [5]int{len(s.feeds), s.onOffer, s.inUse, s.memory.used, s.memory.reserved}, [5]int{})
}

func TestAnOldFetchWaitsForTheCheckOfItsEpoch(t *testing.T) {
	for _, canCheck := range []bool{true, false} {
		versions := map[wire.APIKey]int16{kmsg.KeyMetadata: 9, kmsg.KeyFetch: 11}
		if canCheck {
			versions[kmsg.KeyOffsetForLeaderEpoch] = 3
		}
		s := newSupplied(t, 2, versions)
		pt.Want(s.Rig, "Seek", s.positions.Seek(s.cursors[0], position.Mark{Place: position.Place{Offset: 5, Epoch: 1}}), nil)
		s.answer(kmsg.FetchResponsePartitionData{})
		if !canCheck {
			s.Take(kmsg.KeyFetch)
			continue
		}
		asked := s.Take(kmsg.KeyOffsetForLeaderEpoch).Body.(*kmsg.OffsetForLeaderEpochRequest).Topics[0].Partitions[0]
		pt.Want(s.Rig, "the leader's epoch, and the position's", [2]int32{asked.CurrentLeaderEpoch, asked.LeaderEpoch}, [2]int32{5, 1})
		pt.Want(s.Rig, "other requests", s.Waiting(), 0)
	}
}

func TestClosingLetsGoOfSpareBuffers(t *testing.T) {
	s := newSupplied(t, 500, nil)
	s.answer(kmsg.FetchResponsePartitionData{Records: batch(0, 1)})
	s.readAll()
	pt.Want(s.Rig, "spares while it runs", s.memory.spare > 0, true)
	s.Close()
	pt.Want(s.Rig, "spare bytes", s.memory.spare, 0)
}

func TestAFullResponseCountsAsAHarvest(t *testing.T) {
	for _, h := range []harvest{{bytes: testLimit}, {bytes: 1, isUnfair: true}, {bytes: 1}} {
		s := newSupplied(t, 500, nil)
		f := s.byNode[0]
		f.took(h, true)
		pt.Want(s.Rig, "others have waited for their turn", f.harvests == 1, h != harvest{bytes: 1})
	}
}

func TestAPartitionWithRecordsQueuesOnceAndGoesLast(t *testing.T) {
	s := newSupplied(t, 500, nil)
	s.answer(kmsg.FetchResponsePartitionData{Records: batch(0, 1)})
	served, other := s.feeds[s.cursors[0]], s.feeds[s.cursors[1]]
	s.update(served)
	pt.Want(s.Rig, "offers", s.offers.Len(), 1)

	s.noteTurn(other)
	s.waiting = s.Take(kmsg.KeyFetch)
	s.answer(kmsg.FetchResponsePartitionData{Records: batch(2, 1)})
	pt.Want(s.Rig, "its turn comes after the other's", served.lastTurn > other.lastTurn, true)
}
