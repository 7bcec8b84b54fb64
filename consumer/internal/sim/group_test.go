package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func TestWhatOtherMembersSendCannotBreakOne(tt *testing.T) {
	for text, tamper := range map[string]func(wire.Response){
		"unknown assignor": func(resp wire.Response) {
			if resp, ok := resp.(*kmsg.JoinGroupResponse); ok {
				resp.ProtocolName = wire.Some("other")
			}
		},
		"reading the leader's assignment": func(resp wire.Response) {
			if resp, ok := resp.(*kmsg.SyncGroupResponse); ok {
				resp.Assignment = []byte{0, 0, 0}
			}
		},
	} {
		t := newTrial(tt, 1)
		t.mayErr = true
		t.fill(orders0, 1, 0)
		t.tamper = func(call *model.Call) { tamper(call.Response) }
		a := t.member("a")
		t.run(time.Second)
		t.first(a, consumer.EventError, text)
		t.tamper = nil
		t.readsAllWithin(3 * time.Second)
	}
}

func TestAnAssignorThatFailsIsReported(tt *testing.T) {
	t := newTrial(tt, 1)
	t.mayErr = true
	nobody := func([]consumer.Member, []consumer.Partition) map[consumer.Partition]string { return nil }
	a := t.member("a", func(cfg *consumer.Config) {
		cfg.CustomAssignor = &consumer.CustomAssignor{Name: "nobody", Assign: nobody}
	})
	t.run(time.Second)
	t.first(a, consumer.EventError, "no member that subscribes")
}

func TestABrokerThatLacksAnAPIIsReported(tt *testing.T) {
	for key, text := range map[wire.APIKey]string{kmsg.KeyConsumerGroupHeartbeat: "needs Kafka 4.0", kmsg.KeyFetch: "fetching from b0"} {
		t := newTrial(tt, 1)
		t.mayErr = true
		delete(t.cluster.Versions, key)
		a := t.member("a", protocols["kip848"])
		t.run(5 * time.Second)
		t.first(a, consumer.EventError, text)
		t.wantAtMost("errors", len(a.heardOf(consumer.EventError)), 15)
	}
}

func TestAHeartbeatOnTheSideCanFindOutThatTheMemberIsGone(tt *testing.T) {
	for _, code := range []wire.ErrorCode{kmsg.CodeUnknownMemberID, kmsg.CodeFencedInstanceID, kmsg.CodeIllegalGeneration} {
		t := newTrial(tt, 1)
		a := t.member("a", protocols["cooperative"])
		t.run(time.Second)
		t.intercept = func(call *model.Call) bool {
			isJoin := call.Header.APIKey == kmsg.KeyJoinGroup
			if isJoin {
				t.intercept = refuse(code, kmsg.KeyHeartbeat)
			}
			return isJoin
		}
		check(a.core.Subscribe([]string{"orders", "refunds"}, ""))
		t.run(3 * time.Second)
		want(t, code.String(), len(a.heardOf(consumer.EventLost)) > 0, code != kmsg.CodeIllegalGeneration)
	}
}

func TestAStaleEpochInACommitBringsTheNextHeartbeatForward(tt *testing.T) {
	t := newTrial(tt, 1)
	a := t.member("a", protocols["kip848"], manual)
	t.run(1200 * time.Millisecond)
	before := a.requestsByKey[kmsg.KeyConsumerGroupHeartbeat]
	t.refuseOnce(kmsg.KeyOffsetCommit, kmsg.CodeStaleMemberEpoch)
	commit := a.commit()
	a.pump()
	t.within(200*time.Millisecond, "the commit ends", commit.Done)
	t.wantError(commit.Err(), nil)
	want(t, "heartbeats", a.requestsByKey[kmsg.KeyConsumerGroupHeartbeat]-before, 1)
}

func TestARestartedStaticMemberDescribesItsGroupUntilThatWorks(tt *testing.T) {
	t := newTrial(tt, 1)
	t.refuseOnce(kmsg.KeyDescribeGroups, kmsg.CodeCoordinatorLoadInProgress)
	a := t.member("a", func(cfg *consumer.Config) { cfg.InstanceID = "a" })
	t.run(3 * time.Second)
	want(t, "requests, and joins", [2]int{a.requestsByKey[kmsg.KeyDescribeGroups], a.requestsByKey[kmsg.KeyJoinGroup]}, [2]int{2, 1})
}

func TestACoordinatorThatHasMovedMaySaySoForAPartition(tt *testing.T) {
	t := newTrial(tt, 1)
	t.fill(orders0, 1, 0)
	t.tamper = func(call *model.Call) {
		if resp, ok := call.Response.(*kmsg.OffsetFetchResponse); ok {
			resp.Groups[0].Topics[0].Partitions[0].ErrorCode = kmsg.CodeNotCoordinator
			t.tamper = nil
		}
	}
	a := t.byHand()
	t.readsAllWithin(time.Second)
	want(t, "lookups", a.requestsByKey[kmsg.KeyFindCoordinator], 2)
}

func TestATransactionCannotCommitInAnEarlierTopic(tt *testing.T) {
	t := newTrial(tt, 1)
	a := t.member("a", manual)
	t.run(time.Second)
	req := kmsg.NewTxnOffsetCommitRequest()
	for id, isRefused := range map[wire.UUID]bool{{9}: true, t.orders.ID: false} {
		err := a.core.FillTxnCommit(req, map[consumer.Partition]consumer.Position{orders0: {Offset: 4, LeaderEpoch: wire.Some[int32](2), TopicID: id, Metadata: "m"}})
		want(t, "refused", err != nil, isRefused)
		if err == nil {
			p := req.Topics[0].Partitions[0]
			want(t, "the entry", [3]any{p.CommittedOffset, p.CommittedLeaderEpoch, p.CommittedMetadata.V}, [3]any{int64(4), int32(2), "m"})
			want(t, "the member and the topic", req.MemberID == a.core.MemberID() && req.Topics[0].TopicID == id, true)
		}
	}
}

func TestStallsOfManyCausesShareTheLastEvent(tt *testing.T) {
	t := newTrial(tt, 1)
	a := t.byHand(noGroup)
	var missing []consumer.Partition
	for _, letter := range "abcdefghijklmnopqrstuvwxyz" {
		missing = append(missing, consumer.Partition{Topic: string(letter)})
	}
	check(a.core.Assign(missing...))
	t.run(requestTimeout + time.Second)
	var reported []consumer.Partition
	for _, e := range a.heardOf(consumer.EventStalled) {
		reported = append(reported, e.Partitions...)
	}
	want(t, "all are reported", slices.Equal(reported, missing), true)
	want(t, "events", len(a.heardOf(consumer.EventStalled)), 16)
}

func TestAPartitionThatIsAssignedAgainWaitsUntilItHasGone(tt *testing.T) {
	t := newTrial(tt, 1)
	t.fill(orders0, 1, 0)
	a := t.byHand()
	held := hold(a, orders0)
	t.run(time.Second)
	check(a.core.Assign())
	check(a.core.Assign(orders0))
	a.pump()
	t.run(time.Second)
	check(a.core.Finish(*held, process(a, *held, 1)))
	a.pump()
	t.run(time.Second)
	want(t, "assignments", len(a.heardOf(consumer.EventAssigned)), 2)
	want(t, "partitions", len(a.core.Assignment()), 1)
}
