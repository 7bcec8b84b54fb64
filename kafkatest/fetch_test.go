package kafkatest_test

import (
	"testing"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

func TestFetchAtEveryVersion(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		check(t, f.Write("t", 0, "a", "b"))
		f.write(0, "c")
		c := f.dial(0)
		c.metadata()
		for _, version := range versions(kmsg.KeyFetch, 4) {
			equal(t, "from inside a batch", c.fetch(c.fetchRequest(1, 0), version), []string{"0: 0=a 1=b 2=c"})
			equal(t, "past the end", c.fetch(c.fetchRequest(4, 0), version), []string{"0: OFFSET_OUT_OF_RANGE"})
		}
	})
}

func TestFetchLimits(t *testing.T) {
	const batchSize = 69 // with one value of one byte
	inBubble(t, func(t *testing.T, f fixture) {
		f.write(0, "a", "b")
		f.write(3, "c", "d")
		c := f.dial(0)
		for maxBytes, want := range map[int32][]string{
			1:               {"0: 0=a", "3:"},
			batchSize + 20:  {"0: 0=a ...", "3:"},
			3*batchSize - 1: {"0: 0=a 1=b", "3:"},
			3 * batchSize:   {"0: 0=a 1=b", "3: 0=c"},
		} {
			req := c.fetchRequest(0, 0, 3)
			req.MaxBytes = maxBytes
			equal(t, "a limited fetch", c.fetch(req, 12), want)
		}
	})
}

func TestSessionTakesTurnsAndOmitsWhatIsKnown(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		c := f.dial(0)
		open := c.fetchRequest(0, 0, 3)
		open.SessionEpoch = kmsg.SessionEpochInitial
		first := call[*kmsg.FetchResponse](c, open, 12)
		equal(t, "the full fetch", c.gist(first), []string{"0:", "3:"})

		next := &kmsg.FetchRequest{ReplicaID: -1, MaxBytes: 1, SessionID: first.SessionID}
		next.ReplicaState.Reset()
		incremental := func() []string {
			next.SessionEpoch++
			return c.fetch(next, 12)
		}
		equal(t, "no news", incremental(), nil)
		f.write(0, "a")
		f.write(3, "b")
		equal(t, "room for one batch", incremental(), []string{"0: 0=a", "3:"})
		equal(t, "the other's turn", incremental(), []string{"3: 0=b"})
		equal(t, "the same epoch again", c.fetch(next, 12), []string{"INVALID_FETCH_SESSION_EPOCH"})

		check(t, f.Kill(0))
		check(t, f.Restore(0))
		c = f.dial(0)
		equal(t, "after a restart", incremental(), []string{"FETCH_SESSION_ID_NOT_FOUND"})
	})
}

func TestSessionNoticesARecreatedTopic(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		c := f.dial(0)
		c.metadata()
		req := c.fetchRequest(0, 0)
		req.SessionEpoch = kmsg.SessionEpochInitial
		id := call[*kmsg.FetchResponse](c, req, 13).SessionID
		check(t, f.RecreateTopic("t", 1))
		req.SessionID, req.SessionEpoch = id, 1
		equal(t, "in the session", c.fetch(req, 13), []string{"0: INCONSISTENT_TOPIC_ID"})
		equal(t, "without one", c.fetch(c.fetchRequest(0, 0), 13), []string{"0: UNKNOWN_TOPIC_ID"})
	})
}

func TestLongPoll(t *testing.T) {
	for name, tt := range map[string]struct {
		minBytes int32
		after1s  func(fixture)
		want     string
		takes    time.Duration
	}{
		"nothing comes":     {1, func(fixture) {}, "0:", 5 * time.Second},
		"a record comes":    {1, func(f fixture) { f.write(0, "a") }, "0: 0=a", time.Second},
		"too little comes":  {100, func(f fixture) { f.write(0, "a") }, "0: 0=a", 5 * time.Second},
		"enough comes":      {100, func(f fixture) { f.write(0, "a", "b", "c") }, "0: 0=a 1=b", time.Second},
		"the leader moves":  {1, func(f fixture) { check(f.t, f.MoveLeader("t", 0, 1)) }, "0: FENCED_LEADER_EPOCH", time.Second},
		"the topic is gone": {1, func(f fixture) { check(f.t, f.DeleteTopic("t")) }, "0: UNKNOWN_TOPIC_OR_PARTITION", time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, f fixture) {
				c := f.dial(0)
				req := c.fetchRequest(0, 0)
				req.MinBytes = tt.minBytes
				req.MaxWaitMs = 5000
				req.Topics[0].Partitions[0].CurrentLeaderEpoch = 0
				began := time.Now()
				c.send(req, 12)
				c.send(kmsg.NewAPIVersionsRequest(), 0) // it has to wait its turn
				time.Sleep(time.Second)
				tt.after1s(f)
				equal(t, "the response", c.gist(receive[*kmsg.FetchResponse](c, kmsg.KeyFetch, 12)), []string{tt.want})
				equal(t, "the time", time.Since(began).Round(time.Second), tt.takes)
				check(t, receive[*kmsg.APIVersionsResponse](c, kmsg.KeyAPIVersions, 0).ErrorCode.Err())
			})
		})
	}
}

func TestFollowers(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		f.write(0, "a")
		leader, follower := f.dial(0), f.dial(2)
		req := leader.fetchRequest(0, 0)
		equal(t, "a follower before v11", follower.fetch(req, 10), []string{"0: NOT_LEADER_OR_FOLLOWER"})
		req.RackID = "rack-2"
		equal(t, "the leader", leader.fetch(req, 11), []string{"0: ask 2"})
		equal(t, "the follower", follower.fetch(req, 11), []string{"0: 0=a"})
		check(t, f.Kill(2))
		equal(t, "the leader, once the follower is dead", leader.fetch(req, 11), []string{"0: 0=a"})
	})
}

func TestRefusalsNameTheLeader(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		c := f.dial(0)
		c.metadata()
		check(t, f.MoveLeader("t", 0, 2))
		req := c.fetchRequest(0, 0)
		req.Topics[0].Partitions[0].CurrentLeaderEpoch = 0
		for version, want := range map[int16][3]int{15: {-1, -1, 0}, 16: {2, 1, 1}} {
			resp := call[*kmsg.FetchResponse](c, req, version)
			hint := resp.Responses[0].Partitions[0].CurrentLeader
			equal(t, "Fetch: leader, epoch, endpoints", [3]int{int(hint.LeaderID), int(hint.LeaderEpoch), len(resp.NodeEndpoints)}, want)
		}
		for version, want := range map[int16][3]int{9: {-1, -1, 0}, 10: {2, 1, 1}} {
			resp := call[*kmsg.ProduceResponse](c, c.produceRequest(c.batch("a", -1, -1)), version)
			hint := resp.Responses[0].PartitionResponses[0].CurrentLeader
			equal(t, "Produce: leader, epoch, endpoints", [3]int{int(hint.LeaderID), int(hint.LeaderEpoch), len(resp.NodeEndpoints)}, want)
		}
	})
}

func TestTransactions(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		c := f.dial(0)
		req := c.fetchRequest(0, 0)
		committed := c.fetchRequest(0, 0)
		committed.IsolationLevel = kmsg.IsolationReadCommitted
		f.write(0, "a")
		first, err := f.Begin("t", 0)
		check(t, err)
		second, err := f.Begin("t", 0)
		check(t, err)
		check(t, first.Write("b"))
		check(t, second.Write("c"))
		check(t, second.Commit())
		equal(t, "read_committed behind an open one", c.fetch(committed, 12), []string{"0: 0=a"})
		equal(t, "read_uncommitted", c.fetch(req, 12), []string{"0: 0=a 1=b 2=c"})
		check(t, first.Abort())
		equal(t, "after the abort", c.fetch(committed, 12), []string{"0: 0=a 2=c"})
		if first.Commit() == nil || first.Write("late") == nil {
			t.Error("an aborted transaction goes on")
		}

		check(t, f.Truncate("t", 0, 3))
		f.write(0, "d")
		equal(t, "once both markers were lost", c.fetch(committed, 12), []string{"0: 0=a 2=c 5=d"})
	})
}

// The log has offsets 0 and 1 from epoch 0, none from epoch 1, 2 from epoch 2, and none from the present epoch 3.
func TestLeaderEpochs(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		f.write(0, "a", "b", "lost")
		check(t, f.Truncate("t", 0, 2))
		check(t, f.MoveLeader("t", 0, 2))
		f.write(0, "c")
		check(t, f.MoveLeader("t", 0, 0))
		leader, follower := f.dial(0), f.dial(1)

		for asked, want := range map[int32][2]int64{-1: {-1, -1}, 0: {0, 2}, 1: {0, 2}, 2: {2, 3}, 3: {3, 3}, 4: {-1, -1}} {
			equal(t, "the epoch and its end", leader.endOfEpoch(asked), want)
		}
		after := func(c *client, offset int64, epoch int32) []string {
			req := c.fetchRequest(offset, 0)
			req.Topics[0].Partitions[0].LastFetchedEpoch = epoch
			return c.fetch(req, 12)
		}
		equal(t, "after the lost record", after(leader, 3, 0), []string{"0: epoch 0 ends at 2"})
		equal(t, "with an epoch that had no record", after(leader, 2, 1), []string{"0: epoch 0 ends at 2"})
		equal(t, "the leader's own epoch", after(leader, 3, 3), []string{"0:"})
		equal(t, "a follower does not know that yet", after(follower, 3, 3), []string{"0: OFFSET_OUT_OF_RANGE"})

		equal(t, "the latest offset has the leader's epoch", leader.listOffset(kmsg.TimestampLatest), [2]int64{3, 3})
		equal(t, "the earliest has its record's", leader.listOffset(kmsg.TimestampEarliest), [2]int64{0, 0})
		check(t, f.DeleteRecords("t", 0, 2))
		equal(t, "the earliest after retention", leader.listOffset(kmsg.TimestampEarliest), [2]int64{2, 2})
		equal(t, "an epoch that retention has taken", leader.endOfEpoch(0), [2]int64{0, 2})
		check(t, f.DeleteRecords("t", 0, 3))
		equal(t, "the earliest of an empty log", leader.listOffset(kmsg.TimestampEarliest), [2]int64{3, 3})
	})
}

func (c *client) endOfEpoch(epoch int32) [2]int64 {
	req := kmsg.NewOffsetForLeaderEpochRequest()
	t := kmsg.Add(&req.Topics)
	t.Topic = "t"
	kmsg.Add(&t.Partitions).LeaderEpoch = epoch
	p := call[*kmsg.OffsetForLeaderEpochResponse](c, req, 4).Topics[0].Partitions[0]
	check(c.t, p.ErrorCode.Err())
	return [2]int64{int64(p.LeaderEpoch), p.EndOffset}
}

// listOffset returns an offset and its epoch.
func (c *client) listOffset(timestamp int64) [2]int64 {
	req := kmsg.NewListOffsetsRequest()
	t := kmsg.Add(&req.Topics)
	t.Name = "t"
	kmsg.Add(&t.Partitions).Timestamp = timestamp
	p := call[*kmsg.ListOffsetsResponse](c, req, 7).Topics[0].Partitions[0]
	check(c.t, p.ErrorCode.Err())
	return [2]int64{p.Offset, int64(p.LeaderEpoch)}
}

func TestListOffsetsByTime(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		check(t, f.WriteRecords("t", 0, record.Record{Timestamp: 10}, record.Record{Timestamp: 30}, record.Record{Timestamp: 20}))
		c := f.dial(0)
		for timestamp, want := range map[int64][2]int64{0: {0, 0}, 11: {1, 0}, 31: {-1, -1}, kmsg.TimestampMax: {1, 0}} {
			equal(t, "the offset and its epoch", c.listOffset(timestamp), want)
		}
	})
}
