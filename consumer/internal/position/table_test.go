package position_test

import (
	"errors"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	pt "github.com/kcodec/kcodec/consumer/internal/parttest"
	"github.com/kcodec/kcodec/consumer/internal/position"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A reader has a cursor in one partition, whose leader is in epoch 9.
type reader struct {
	*pt.Rig
	table  *position.Table
	cursor *position.Cursor
}

func newReader(t *testing.T, start position.Start) *reader { return newReaderAt(t, start, nil) }

func newReaderAt(t *testing.T, start position.Start, versions map[wire.APIKey]int16) *reader {
	r := &reader{Rig: pt.New(t, conn.Config{Versions: versions})}
	r.UseCluster()
	r.Metadata = pt.Orders(1, 1, 9)
	r.table = position.NewTable(position.Config{Start: start, RequestTimeout: pt.Timeout}, r.Clock, r.Journal, r.Pool, r.Cluster, nil)
	r.Step = func() bool { return r.table.Step(true) }
	r.cursor = r.table.Add([]cluster.Partition{{Topic: "orders"}}, false)[0]
	r.table.Activate(r.cursor)
	return r
}

// list answers the next ListOffsets, which must ask for the timestamp.
func (r *reader) list(timestamp, offset int64) {
	r.Helper()
	req := r.Take(kmsg.KeyListOffsets)
	body := req.Body.(*kmsg.ListOffsetsRequest)
	asked := body.Topics[0].Partitions[0]
	pt.Want(r.Rig, "the timestamp", asked.Timestamp, timestamp)
	pt.Want(r.Rig, "the replica", body.ReplicaID, kmsg.ReplicaIDConsumer)
	pt.Want(r.Rig, "it has the leader's epoch", asked.CurrentLeaderEpoch >= 0, true)
	partitions := []kmsg.ListOffsetsResponsePartitionResponse{{Offset: offset, LeaderEpoch: 9}}
	req.Answer(&kmsg.ListOffsetsResponse{Topics: []kmsg.ListOffsetsResponseTopicResponse{{Name: "orders", Partitions: partitions}}})
	r.Settle()
}

// read fetches and processes ten records of each epoch.
func (r *reader) read(epochs ...int32) {
	for _, epoch := range epochs {
		base := r.cursor.Fetched().Offset
		r.table.Answered(r.cursor, base+10)
		r.table.Received(r.cursor, base, position.Place{Offset: base + 10, Epoch: epoch})
		r.table.Processed(r.cursor, r.cursor.Fetched())
	}
}

func (r *reader) wantMove(from, to int64) {
	r.Helper()
	move, _ := r.table.TakeMove()
	pt.Want(r.Rig, "the move", move, position.Move{Partition: r.cursor.Name(), From: from, To: to})
}

func TestASearchForATimeFallsBackOnTheEnd(t *testing.T) {
	for found, want := range map[int64]int64{3: 3, -1: 8} {
		r := newReader(t, 1000)
		r.list(kmsg.TimestampLatest, 8)
		pt.Want(r.Rig, "readable", r.cursor.IsReadable(), false)
		r.list(1000, found)
		pt.Want(r.Rig, "the start", r.cursor.Fetched(), position.Place{Offset: want, Epoch: position.NoEpoch})
		pt.Want(r.Rig, "readable", r.cursor.IsReadable(), true)
	}
}

func TestASeekVoidsTheAnswerThatIsOnItsWay(t *testing.T) {
	r := newReader(t, position.Earliest)
	r.Settle()
	pt.Want(r.Rig, "Seek", r.table.Seek(r.cursor, position.Mark{Place: position.Place{Offset: 5, Epoch: position.NoEpoch}}), nil)
	r.list(kmsg.TimestampEarliest, 0)
	pt.Want(r.Rig, "the position", r.cursor.Fetched().Offset, 5)
}

func TestDivergence(t *testing.T) {
	for name, c := range map[string]struct{ epochEnd, want position.Place }{
		"within the last epoch":             {position.Place{Offset: 25, Epoch: 6}, position.Place{Offset: 25, Epoch: 6}},
		"the leader's epoch is longer":      {position.Place{Offset: 99, Epoch: 4}, position.Place{Offset: 20, Epoch: 4}},
		"it has an epoch that was not read": {position.Place{Offset: 99, Epoch: 5}, position.Place{Offset: 20, Epoch: 4}},
		"it has nothing":                    {position.Place{Offset: 0, Epoch: 1}, position.Place{Offset: 0, Epoch: position.NoEpoch}},
		"nothing is missing":                {position.Place{Offset: 30, Epoch: 6}, position.Place{Offset: 30, Epoch: 6}},
		"a later epoch":                     {position.Place{Offset: 5, Epoch: 7}, position.Place{Offset: 30, Epoch: 6}},
		"no epoch":                          {position.Place{Offset: 5, Epoch: -1}, position.Place{Offset: 30, Epoch: 6}},
	} {
		r := newReader(t, position.Earliest)
		r.list(kmsg.TimestampEarliest, 0)
		r.read(2, 4, 6)
		r.table.Diverged(r.cursor, c.epochEnd)
		pt.Want(r.Rig, name, r.cursor.Processed().Place, c.want)
		_, hasMoved := r.table.TakeMove()
		pt.Want(r.Rig, name+": reported", hasMoved, c.want.Offset != 30)
	}
}

func TestASetbackWaitsForWhatWasFetched(t *testing.T) {
	r := newReader(t, position.Earliest)
	r.list(kmsg.TimestampEarliest, 0)
	r.table.Received(r.cursor, 0, position.Place{Offset: 10, Epoch: 2})
	r.table.Diverged(r.cursor, position.Place{Offset: 4, Epoch: 2})
	revision := r.Cluster.Revision()
	r.Wait(time.Second)
	pt.Want(r.Rig, "the metadata", r.Cluster.Revision(), revision)
	pt.Want(r.Rig, "readable", r.cursor.IsReadable(), false)
	pt.Want(r.Rig, "fetched", r.cursor.Fetched().Offset, 10)
	r.table.Processed(r.cursor, r.cursor.Fetched())
	r.table.Drained(r.cursor)
	r.wantMove(10, 4)
}

func TestOutOfRangeLooksAtTheEpochFirst(t *testing.T) {
	r := newReader(t, position.Earliest)
	r.list(kmsg.TimestampEarliest, 0)
	r.read(2)
	r.table.OutOfRange(r.cursor, false)
	partitions := []kmsg.OffsetForLeaderEpochResponseEpochEndOffset{{LeaderEpoch: 2, EndOffset: 50}}
	check := r.Take(kmsg.KeyOffsetForLeaderEpoch)
	asked := check.Body.(*kmsg.OffsetForLeaderEpochRequest).Topics[0].Partitions[0]
	pt.Want(r.Rig, "the epoch of the last record", asked.LeaderEpoch, 2)
	pt.Want(r.Rig, "the leader's epoch, which fences a former leader", asked.CurrentLeaderEpoch, 9)
	check.Answer(&kmsg.OffsetForLeaderEpochResponse{
		Topics: []kmsg.OffsetForLeaderEpochResponseTopicResult{{Topic: "orders", Partitions: partitions}},
	})
	pt.Want(r.Rig, "it needs another check", r.cursor.NeedsCheck(), false)
	r.table.OutOfRange(r.cursor, false)
	r.Wait(time.Second)
	left, _ := r.cursor.ToCommit()
	pt.Want(r.Rig, "to commit meanwhile", left.Offset, 10)
	r.list(kmsg.TimestampEarliest, 40)
	r.wantMove(10, 40)
}

func TestWithNoStartNothingMovesByItself(t *testing.T) {
	r := newReader(t, position.None)
	for _, setback := range []func(){
		func() { r.table.OutOfRange(r.cursor, false) },
		func() {
			r.read(2)
			r.table.Diverged(r.cursor, position.Place{Offset: 7, Epoch: 2})
		},
		func() {
			r.Metadata = pt.Orders(2, 1, 9)
			r.Cluster.RefreshSoon()
		},
	} {
		r.Settle()
		pt.Want(r.Rig, "Seek", r.table.Seek(r.cursor, position.Mark{Place: position.Place{Offset: 5, Epoch: position.NoEpoch}}), nil)
		_ = r.Journal.TakeError() // that of the start, or of the last setback
		r.Journal.Heard()
		setback()
		r.Wait(time.Second)
		pt.Want(r.Rig, "reported", errors.Is(r.Journal.TakeError(), position.ErrNoOffset), true)
		_, hasMoved := r.table.TakeMove()
		pt.Want(r.Rig, "moved, or asking where to", hasMoved || r.Waiting() > 0, false)
	}
}

func TestALeaderThatCannotCheckEpochsIsStillAskedForItsEnd(t *testing.T) {
	r := newReaderAt(t, position.Earliest, map[wire.APIKey]int16{kmsg.KeyMetadata: 9, kmsg.KeyListOffsets: 5})
	r.list(kmsg.TimestampEarliest, 0)
	r.read(2)
	r.Metadata = pt.Orders(1, 2, 9)
	r.Cluster.Refresh()
	other := r.table.Add([]cluster.Partition{{Topic: "orders", Index: 1}}, false)[0]
	r.table.Activate(other)
	pt.Want(r.Rig, "Seek", r.table.Seek(other, position.Mark{}), nil)
	r.Settle()
	r.table.Check(other)
	r.table.WantEnd(r.cursor)
	r.list(kmsg.TimestampLatest, 50)
	end, _ := r.cursor.End()
	pt.Want(r.Rig, "the end", end, 50)
	pt.Want(r.Rig, "the other is readable", other.IsReadable(), true)
}

func TestAPositionComesBackIfTheTopicWasNotRecreatedAfterAll(t *testing.T) {
	r := newReader(t, position.Earliest)
	r.list(kmsg.TimestampEarliest, 0)
	r.read(2)
	r.Metadata = pt.Orders(2, 1, 9)
	r.Cluster.RefreshSoon()
	r.Wait(time.Second)
	r.list(kmsg.TimestampEarliest, 3)
	r.wantMove(10, 3)
	pt.Want(r.Rig, "leftovers", len(r.table.TakeLeftovers()), 1)
	r.Metadata = pt.Orders(1, 1, 9)
	r.Cluster.IDRefused(r.cursor.Topic(), wire.UUID{2})
	r.Wait(2 * time.Second)
	r.wantMove(3, 10)
	pt.Want(r.Rig, "the position", r.cursor.Processed(), position.Mark{Place: position.Place{Offset: 10, Epoch: 2}, TopicID: wire.UUID{1}})
}

func TestListOffsetsOfTheOldestBrokers(t *testing.T) {
	for start, wantOffset := range map[position.Start]int64{position.Latest: 8, 1000: position.NoOffset} {
		r := newReaderAt(t, start, map[wire.APIKey]int16{kmsg.KeyMetadata: 0, kmsg.KeyListOffsets: 0})
		partitions := []kmsg.ListOffsetsResponsePartitionResponse{{OldStyleOffsets: []int64{8}}}
		r.Take(kmsg.KeyListOffsets).Answer(&kmsg.ListOffsetsResponse{Topics: []kmsg.ListOffsetsResponseTopicResponse{{Name: "orders", Partitions: partitions}}})
		pt.Want(r.Rig, "the start", r.cursor.Fetched().Offset, wantOffset)
		pt.Want(r.Rig, "a time is refused", errors.Is(r.Journal.TakeError(), wire.ErrVersion), start > 0)
	}
}

func TestAStartWithNoOffsetIsAskedForAgain(t *testing.T) {
	r := newReader(t, position.Earliest)
	r.list(kmsg.TimestampEarliest, -1)
	pt.Want(r.Rig, "the problem", errors.Is(r.table.Problem(r.cursor), kmsg.CodeOffsetNotAvailable.Err()), true)
	r.Wait(time.Second)
	r.list(kmsg.TimestampEarliest, 4)
	pt.Want(r.Rig, "the start", r.cursor.Fetched().Offset, 4)
}

func TestAChosenStartOutlivesARecreation(t *testing.T) {
	r := newReader(t, position.Earliest)
	r.list(kmsg.TimestampEarliest, 0)
	pt.Want(r.Rig, "SeekStart", r.table.SeekStart(r.cursor, position.Latest), nil)
	r.Settle()
	r.Metadata = pt.Orders(2, 1, 0)
	r.Cluster.RefreshSoon()
	r.Wait(time.Second)
	r.list(kmsg.TimestampLatest, 99)
	r.list(kmsg.TimestampLatest, 3)
	pt.Want(r.Rig, "the position", r.cursor.Fetched().Offset, 3)
}

func TestSeekingTheStartEndsThePauseAfterAFailure(t *testing.T) {
	r := newReader(t, position.Earliest)
	r.list(kmsg.TimestampEarliest, 0)
	r.table.Failed(r.cursor, kmsg.KeyFetch, kmsg.CodeCorruptMessage.Err())
	pt.Want(r.Rig, "failing", r.cursor.IsFailing(), true)
	pt.Want(r.Rig, "SeekStart", r.table.SeekStart(r.cursor, position.Latest), nil)
	pt.Want(r.Rig, "failing after the seek", r.cursor.IsFailing(), false)
	r.list(kmsg.TimestampLatest, 8)
}
