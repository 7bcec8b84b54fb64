package sim

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/batchheader"
	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

func TestAnEventEndsWithTheBatchThatReachesMaxPollRecords(tt *testing.T) {
	for limit, wantSizes := range map[int][]int{0: {600, 400}, 200: {200, 200, 200, 200, 200}, 201: {400, 400, 200}, 1: {200, 200, 200, 200, 200}} {
		t := newTrial(tt, 1)
		for range 5 {
			t.write(t.log(orders0), 200)
		}
		a := t.member("a", func(cfg *consumer.Config) { cfg.MaxPollRecords = limit })
		var sizes []int
		a.onEvent = func(e consumer.Event) bool {
			if e.Kind == consumer.EventRecords {
				before := a.read[orders0]
				a.take(e.Records)
				sizes = append(sizes, a.read[orders0]-before)
			}
			return e.Kind == consumer.EventRecords
		}
		t.readsAllWithin(time.Second)
		if !slices.Equal(sizes, wantSizes) {
			t.Errorf("MaxPollRecords %d: the events have %v records, want %v", limit, sizes, wantSizes)
		}
	}
}

func TestLegacyMessagesCountTowardsMaxPollRecords(tt *testing.T) {
	t := newTrial(tt, 1)
	t.release("2.4")
	t.orders.Legacy = true
	t.fill(orders0, 10, 0)
	a := t.member("a", func(cfg *consumer.Config) { cfg.MaxPollRecords = 4 })
	held := hold(a, orders0)
	t.run(time.Second)
	want(t, "the offset after the first event", process(a, *held, 100).Offset()+1, 4)
}

func TestASlowHandlerGetsThroughABacklog(tt *testing.T) {
	t := newTrial(tt, 1)
	for range 20 {
		t.write(t.log(orders0), 500)
	}
	a := t.member("a")
	a.cost = rebalanceTimeout / 4
	t.readsAllWithin(2 * time.Minute)
	t.wantNone(a, consumer.EventLost, consumer.EventStalled)
}

func TestAbortedRecordsStayHiddenAcrossEvents(tt *testing.T) {
	t := newTrial(tt, 1)
	p := t.log(orders0)
	long := p.Begin()
	for range 5 {
		check(long.Write(t.nextRecord("orders")))
		t.abort(p)
		kept := p.Begin()
		check(kept.Write(t.nextRecord("orders")))
		check(kept.Commit())
	}
	check(long.Abort())
	a := t.member("a", func(cfg *consumer.Config) { cfg.MaxPollRecords = 1 })
	t.readsAllWithin(time.Second)
	want(t, "records", a.read[orders0], 5)
}

func TestFinishNoticesAScannerThatHasReadOtherRecords(tt *testing.T) {
	t := newTrial(tt, 2)
	t.fill(orders0, 10, 0)
	a := t.member("a")
	t.readsAllWithin(time.Second)
	held := hold(a, orders1) // in the buffer that orders0 has had
	t.fill(orders1, 10, 0)
	t.run(time.Second)
	a.tenures[orders1].hasRecordsOut = false
	if err := a.core.Finish(*held, &a.scanner); err == nil {
		t.Error("Finish takes the Scanner")
	}
	at, _ := a.core.Position(orders1)
	want(t, "the position", at.Offset, 0)
	t.readsAllWithin(2 * time.Second)
}

func TestFinishSaysThatThePartitionWasLost(tt *testing.T) {
	for advanced, wantErr := range map[int64]error{2: consumer.ErrNotAssigned, 3: nil} {
		t := newTrial(tt, 1)
		t.fill(orders0, 3, 0)
		a := t.member("a")
		held := hold(a, orders0)
		t.run(time.Second)
		s := process(a, *held, 3)
		a.core.Advance(*held, advanced)
		a.stall(rebalanceTimeout+time.Second, func() { t.wantError(a.core.Finish(*held, s), wantErr) })
		t.run(rebalanceTimeout + time.Second/2)
		want(t, "the state", a.core.Stats().State, consumer.StateAway)
		t.run(2 * time.Second)
		t.first(a, consumer.EventLost, "has not polled")
	}
}

func TestCloseCommitsForEachPartitionThoughAWorkerIsLate(tt *testing.T) {
	for name, option := range map[string]func(*consumer.Config){"automatic": func(*consumer.Config) {}, "manual": manual} {
		for _, polls := range []bool{true, false} {
			if name == "manual" && !polls {
				continue
			}
			t := newTrial(tt, 2)
			t.fill(orders0, 10, 0)
			t.fill(orders1, 10, 0)
			a := t.member("a", option, func(cfg *consumer.Config) { cfg.AutoCommitInterval = time.Hour })
			late := hold(a, orders1)
			t.run(time.Second)
			process(a, *late, 6)
			a.tenures[orders1].hasRecordsOut = true
			a.core.Advance(*late, 6)
			if !polls {
				a.stall(3*time.Second, func() {})
			}
			a.close(2 * time.Second)
			t.run(4 * time.Second)
			want(t, name+": the finished partition", t.committed(orders0), 10)
			want(t, name+": the late one", t.committed(orders1), 6)
			lost := t.first(a, consumer.EventLost, "closing")
			want(t, "the last partition that is lost", lost.Partitions[len(lost.Partitions)-1], orders1)
			want(t, "closed", a.gone, true)
		}
	}
}

func TestCloseCommitsAtOnceWhatALateWorkerWouldHoldUp(tt *testing.T) {
	t := newTrial(tt, 2)
	t.fill(orders0, 10, 0)
	t.fill(orders1, 10, 0)
	a := t.member("a", func(cfg *consumer.Config) { cfg.AutoCommitInterval = time.Hour })
	hold(a, orders1)
	t.run(time.Second)
	a.close(time.Minute)
	t.within(time.Second, "the commit", func() bool { return t.committed(orders0) == 10 })
	want(t, "the state", a.core.Stats().State, consumer.StateClosing)
}

func TestCloseDoesNotCommitBehindAHookThatIsStillRunning(tt *testing.T) {
	t := newTrial(tt, 1)
	t.fill(orders0, 10, 0)
	a := t.member("a", func(cfg *consumer.Config) { cfg.AutoCommitInterval = time.Hour })
	a.onEvent = func(e consumer.Event) bool {
		if e.Kind == consumer.EventRevoking {
			a.stall(time.Minute, func() {})
		}
		return false
	}
	t.run(time.Second)
	a.close(2 * time.Second)
	t.run(3 * time.Second)
	want(t, "the commit", t.committed(orders0), -1)
	want(t, "the state", a.core.Stats().State, consumer.StateClosed)
	t.wantError(a.core.Commit(t.now()).Err(), consumer.ErrClosed)
}

func TestACommitAfterTheLastFinishIsInTime(tt *testing.T) {
	for name, protocol := range protocols {
		tt.Run(name, func(tt *testing.T) {
			t := newTrial(tt, 2)
			t.fill(orders0, 5, 0)
			t.fill(orders1, 5, 0)
			a := t.member("a", protocol, manual)
			a.hasWorkers = true
			a.cost = 4 * time.Second
			t.run(time.Second)
			b := t.member("b", protocol, manual)
			t.within(10*time.Second, "b has a partition", func() bool { return len(b.core.Assignment()) == 1 })
			t.run(time.Second)
			want(t, "records that came again", len(b.read), 0)
			if drained := t.first(a, consumer.EventDrained, ""); drained.at < a.cost {
				t.Errorf("EventDrained came at %v, with records out", drained.at)
			}
		})
	}
}

func TestFinishedPartitionsStopWaitingForALateOneInARebalance(tt *testing.T) {
	t := newTrial(tt, 2)
	t.fill(orders0, 5, 0)
	t.fill(orders1, 5, 0)
	a := t.member("a", manual)
	hold(a, orders1)
	t.run(time.Second)
	t.member("b", manual)
	t.run(rebalanceTimeout/2 - time.Second)
	t.wantNone(a, consumer.EventDrained)
	t.run(3 * time.Second)
	want(t, "the commit", t.committed(orders0), 5)
	want(t, "drained partitions", len(t.first(a, consumer.EventDrained, "").Partitions), 1)
}

func TestCommitsThatWaitAreMerged(tt *testing.T) {
	for _, release := range []string{"4.4", "3.9"} {
		t := newTrial(tt, 4)
		t.release(release)
		t.latency = 50 * time.Millisecond
		a := t.member("a", manual)
		a.commitsEach = true
		for _, p := range t.orders.Partitions {
			t.trickle(nameOf(p), 20*time.Millisecond)
		}
		t.run(20 * time.Second)
		commits := a.heardOf(consumer.EventCommitted)
		for _, e := range commits {
			t.wantError(e.Err, nil)
		}
		t.wantAtMost("requests", a.requestsByKey[kmsg.KeyOffsetCommit], len(commits)/3)
		t.wantAtMost("records since the last commit", a.read[orders0]-int(t.committed(orders0)), 40)
	}
}

func TestEachPartitionIsCommittedWhateverTheOthersDo(tt *testing.T) {
	for code, wantTime := range map[wire.ErrorCode]time.Duration{kmsg.CodeTopicAuthorizationFailed: 0, kmsg.CodeUnknownTopicOrPartition: requestTimeout} {
		t := newTrial(tt, 2)
		t.fill(orders0, 3, 0)
		t.fill(orders1, 3, 0)
		a := t.member("a", manual)
		t.readsAllWithin(time.Second)
		t.tamper = inCommits(func(index int32) wire.ErrorCode { return code * wire.ErrorCode(index) })
		at := consumer.Position{Offset: 3}
		good := a.core.CommitOffsets(t.now(), map[consumer.Partition]consumer.Position{orders0: at})
		bad := a.core.CommitOffsets(t.now(), map[consumer.Partition]consumer.Position{orders1: at})
		a.pump()
		t.run(100 * time.Millisecond)
		want(t, "the first has ended", good.Done(), true)
		want(t, "the second has ended", bad.Done(), wantTime == 0)
		t.run(wantTime)
		t.wantError(good.Err(), nil)
		t.wantError(bad.Err(), code.Err())
		stats := a.core.Stats()
		want(t, "known to be committed", [2]int64{stats.Partitions[0].Committed, stats.Partitions[1].Committed}, [2]int64{3, -1})
	}
}

func TestACommitThatIsNotAnsweredForHasFailed(tt *testing.T) {
	t := newTrial(tt, 1)
	t.fill(orders0, 1, 0)
	a := t.member("a", manual)
	t.readsAllWithin(time.Second)
	t.tamper = leaveOut
	a.commit()
	a.pump()
	t.run(requestTimeout + time.Second)
	t.first(a, consumer.EventCommitted, "leaves the partition out")
}

func TestCommitOffsetsSaysWhatItCannotStore(tt *testing.T) {
	for _, release := range []string{"4.4", "3.9"} {
		t := newTrial(tt, 1)
		t.release(release)
		t.fill(orders0, 3, 0)
		a := t.member("a", manual)
		t.readsAllWithin(time.Second)
		for _, c := range []struct {
			p    consumer.Partition
			at   consumer.Position
			text string
		}{
			{orders0, consumer.Position{Offset: 1, TopicID: wire.UUID{9}}, "deleted"},
			{orders0, consumer.Position{Offset: -1}, "negative"},
			{orders0, consumer.Position{Metadata: strings.Repeat("x", 1<<15)}, "OFFSET_METADATA_TOO_LARGE"},
			{orders1, consumer.Position{}, "not assigned"},
		} {
			commit := a.core.CommitOffsets(t.now(), map[consumer.Partition]consumer.Position{c.p: c.at})
			a.pump()
			t.within(2*time.Second, "the commit ends", commit.Done)
			if commit.Err() == nil || !strings.Contains(commit.Err().Error(), c.text) {
				t.Errorf("Kafka %s: got the error %v, want one with %q", release, commit.Err(), c.text)
			}
		}
		want(t, "the commit", t.committed(orders0), -1)
	}
}

func TestCommitsThatCannotWorkFailAtOnce(tt *testing.T) {
	t := newTrial(tt, 1)
	for text, commit := range map[string]*consumer.Commit{
		"needs Config.Group":        t.byHand(noGroup).core.Commit(t.now()),
		"needs Config.ManualCommit": t.member("b").core.CommitOffsets(t.now(), nil),
		"REBALANCE_IN_PROGRESS":     t.member("c").core.Commit(t.now()),
	} {
		if !commit.Done() || commit.Err() == nil || !strings.Contains(commit.Err().Error(), text) {
			t.Errorf("got the error %v, want one with %q", commit.Err(), text)
		}
	}
}

func TestWhatWasProcessedIsCommittedWhileASeekIsLookedUp(tt *testing.T) {
	t := newTrial(tt, 1)
	t.fill(orders0, 10, 0)
	a := t.member("a", manual)
	t.readsAllWithin(time.Second)
	t.intercept = ignore(kmsg.KeyListOffsets)
	for range 2 {
		check(a.seek(orders0, func() error { return a.core.SeekStart(orders0, consumer.StartLatest) }))
	}
	a.close(time.Second)
	t.run(time.Second)
	want(t, "the commit", t.committed(orders0), 10)
}

func TestMetadataIsCommittedAndReadBack(tt *testing.T) {
	t := newTrial(tt, 2)
	t.fill(orders0, 3, 0)
	a := t.member("a", manual, func(cfg *consumer.Config) { cfg.CommitMetadata = "default" })
	t.readsAllWithin(time.Second)
	a.core.CommitOffsets(t.now(), map[consumer.Partition]consumer.Position{orders0: {Offset: 3, Metadata: "own"}, orders1: {}})
	a.pump()
	t.run(time.Second)
	a.crash()
	b := t.byHand(manual)
	t.run(time.Second)
	for p, text := range map[consumer.Partition]string{orders0: "own", orders1: "default"} {
		committed, _ := b.core.Committed(p)
		want(t, "the metadata", committed.Metadata, text)
	}
}

func TestSeekCommittedWaitsForTheCommitsUnderWay(tt *testing.T) {
	t := newTrial(tt, 1)
	t.fill(orders0, 10, 0)
	a := t.member("a", manual)
	t.readsAllWithin(time.Second)
	t.refuseOnce(kmsg.KeyOffsetCommit, kmsg.CodeCoordinatorLoadInProgress)
	a.core.CommitOffsets(t.now(), map[consumer.Partition]consumer.Position{orders0: {Offset: 7}})
	check(a.seek(orders0, func() error { return a.core.SeekCommitted(orders0) }))
	a.pump()
	t.run(time.Second)
	want(t, "records", a.read[orders0], 13)
}

func TestASeekAfterEventAssignedComesBeforeTheStart(tt *testing.T) {
	for _, start := range []consumer.Start{consumer.StartNone, consumer.StartLatest} {
		t := newTrial(tt, 1)
		t.ledger.FromFirstCommit = true
		t.fill(orders0, 10, 0)
		a := t.member("a", manual, func(cfg *consumer.Config) { cfg.Start = start })
		a.onEvent = func(e consumer.Event) bool {
			if e.Kind == consumer.EventAssigned {
				a.stall(time.Second, func() { check(a.core.Seek(orders0, consumer.Position{Offset: 3})) })
			}
			return false
		}
		t.run(3 * time.Second)
		want(t, "records", a.read[orders0], 7)
		want(t, "the commit", t.committed(orders0), -1)
	}
}

// malform spoils the last record of the batch at an offset, and gives the batch a checksum to match or not.
func malform(offset int64, fixesChecksum bool) func(*model.Call) {
	return inFetch(func(p *kmsg.FetchResponsePartitionData) {
		eachBatch(p.Records, func(batch batchheader.Entry) {
			if batch.Offset() != offset {
				return
			}
			batch[len(batch)-1] = 0x7e // headers that are not there
			if fixesChecksum {
				binary.BigEndian.PutUint32(batch[batchheader.AtCRC:], crc32.Checksum(batch[batchheader.AtAttributes:], crc32.MakeTable(crc32.Castagnoli)))
			}
		})
	})
}

func TestDamageIsNeverRepeatedOrSkippedUnlessTheApplicationSeeks(tt *testing.T) {
	for name, c := range map[string]struct {
		batch                 int64
		fixesChecksum         bool
		stopsAt, reads, seeks int
	}{
		"a malformed record":      {batch: 5, fixesChecksum: true, stopsAt: 9, reads: 14, seeks: 1},
		"a wrong checksum":        {batch: 5, stopsAt: 5, reads: 10, seeks: 1},
		"that, in the last batch": {batch: 10, stopsAt: 10, reads: 10, seeks: 5},
	} {
		tt.Run(name, func(tt *testing.T) {
			t := newTrial(tt, 1)
			for range 3 {
				t.write(t.log(orders0), 5)
			}
			t.hasDamaged = true
			t.tamper = malform(c.batch, c.fixesChecksum)
			a := t.member("a", manual)
			t.run(10 * time.Second)
			want(t, "records before the damage", a.read[orders0], c.stopsAt)
			want(t, "where it stops", int(a.damage[0].Offset), c.stopsAt)
			t.wantAtMost("tries", len(a.damage), 20)
			want(t, "the error names the partition", strings.HasPrefix(a.damage[0].Error(), "orders-0: "), true)
			var located *record.Error
			want(t, "the error has the Scanner's", errors.As(a.damage[0], &located), true)

			a.damage = nil
			a.skipsDamage = true
			t.run(2 * time.Second)
			want(t, "records", a.read[orders0], c.reads)
			want(t, "seeks", len(a.damage), c.seeks)
			at, _ := a.core.Position(orders0)
			want(t, "the position", at.Offset, 15)
			a.crash()
		})
	}
}

func TestAFullSetIsNoFailure(tt *testing.T) {
	t := newTrial(tt, 1)
	t.fill(orders0, 3, 0)
	a := t.member("a")
	held := hold(a, orders0)
	t.run(time.Second)
	process(a, *held, 1)
	var s record.Scanner
	held.Scan(&s)
	t.wantError(s.AppendAll(&record.Set{MaxSize: 150}), wire.ErrTooLarge)
	t.wantError(a.core.Finish(*held, &s), nil)
	a.pump()
	want(t, "the records that come again", a.read[orders0], 2)
}
