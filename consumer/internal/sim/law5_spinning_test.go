package sim

import (
	"testing"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func inEveryPartition(change func(*kmsg.FetchResponsePartitionData)) func(*model.Call) {
	return func(call *model.Call) {
		if resp, ok := call.Response.(*kmsg.FetchResponse); ok {
			for _, topic := range resp.Responses {
				for i := range topic.Partitions {
					topic.Partitions[i].Records = nil
					change(&topic.Partitions[i])
				}
			}
		}
	}
}

func TestABrokerThatContradictsItselfIsAskedAfterAPause(tt *testing.T) {
	flips := 0
	for name, tamper := range map[string]func(*model.Call){
		"the start is out of range": inEveryPartition(func(p *kmsg.FetchResponsePartitionData) { p.ErrorCode = kmsg.CodeOffsetOutOfRange }),
		"a diverging epoch of zeros": inEveryPartition(func(p *kmsg.FetchResponsePartitionData) {
			p.DivergingEpoch = kmsg.FetchResponseEpochEndOffset{}
		}),
		"every other answer fails": inEveryPartition(func(p *kmsg.FetchResponsePartitionData) {
			flips++
			p.ErrorCode = kmsg.CodeNotLeaderOrFollower * wire.ErrorCode(flips%2)
		}),
		"each names the other to read from": func(call *model.Call) {
			inEveryPartition(func(p *kmsg.FetchResponsePartitionData) { p.PreferredReadReplica = call.Conn.Broker.ID ^ 1 })(call)
		},
	} {
		tt.Run(name, func(tt *testing.T) {
			t := newTrial(tt, 1)
			t.mayErr = true
			t.fill(orders0, 1, 0)
			t.tamper = tamper
			a := t.member("a")
			t.run(10 * time.Second)
			t.wantAtMost("fetches", a.requestsByKey[kmsg.KeyFetch], 45)
			t.wantAtMost("moves", len(a.heardOf(consumer.EventTruncated)), 1)
		})
	}
}

func TestABrokerThatNeverWaitsIsAskedNoMoreOften(tt *testing.T) {
	t := newTrial(tt, 1)
	t.intercept = inFetchRequest(func(req *kmsg.FetchRequest) { req.MaxWaitMs = 0 })
	a := t.member("a")
	t.run(10 * time.Second)
	t.wantAtMost("fetches", a.requestsByKey[kmsg.KeyFetch], 32)
	t.fill(orders0, 1, 0)
	t.readsAllWithin(600 * time.Millisecond)
}

// The observer's limits are the check.
func TestNoErrorCodeCausesSpinning(tt *testing.T) {
	keys := append([]wire.APIKey{kmsg.KeyAPIVersions, kmsg.KeyMetadata, kmsg.KeyFindCoordinator, kmsg.KeyListOffsets, kmsg.KeyFetch}, groupAPIs...)
	codes := []wire.ErrorCode{
		kmsg.CodeUnknownServerError, kmsg.CodeUnknownTopicOrPartition, kmsg.CodeNotCoordinator, kmsg.CodeIllegalGeneration, kmsg.CodeUnknownMemberID,
		kmsg.CodeRebalanceInProgress, kmsg.CodeMemberIDRequired, kmsg.CodeUnreleasedInstanceID, kmsg.CodeStaleMemberEpoch, kmsg.CodeRebootstrapRequired,
	}
	for _, key := range keys {
		for _, code := range codes {
			tt.Run(key.String()+" "+code.String(), func(tt *testing.T) {
				t := newTrial(tt, 1)
				t.mayErr = true
				t.intercept = refuse(code, key)
				a := t.member("a", latest, func(cfg *consumer.Config) { cfg.KIP848 = key == kmsg.KeyConsumerGroupHeartbeat })
				t.run(9 * time.Second)
				t.wantAtMost("requests", a.requestsByKey[key], 80)
			})
		}
	}
}

func TestACoordinatorCannotKeepAMemberRebalancing(tt *testing.T) {
	t := newTrial(tt, 2)
	var flips int32
	t.tamper = func(call *model.Call) {
		switch resp := call.Response.(type) {
		case *kmsg.SyncGroupResponse: // with a topic that the member does not want
			a := kmsg.NewConsumerProtocolAssignment()
			*kmsg.Add(&a.AssignedPartitions) = kmsg.ConsumerProtocolAssignmentTopicPartition{Topic: "other", Partitions: []int32{0}}
			resp.Assignment = must(kcodec.AppendPrefixed(nil, a, 0))
		case *kmsg.ConsumerGroupHeartbeatResponse:
			flips++
			resp.Assignment.Valid = true
			resp.Assignment.V.TopicPartitions = []kmsg.ConsumerGroupHeartbeatResponseTopicPartitions{{TopicID: t.orders.ID, Partitions: []int32{flips % 2}}}
		}
	}
	a, b := t.member("a"), t.member("b", protocols["kip848"], func(cfg *consumer.Config) { cfg.Group = "other" })
	t.run(20 * time.Second)
	t.wantAtMost("joins", a.requestsByKey[kmsg.KeyJoinGroup], 31)
	t.wantAtMost("heartbeats", b.requestsByKey[kmsg.KeyConsumerGroupHeartbeat], 60)
}

func TestALeaderlessPartitionOpensFewConnections(tt *testing.T) {
	t := newTrial(tt, 2)
	t.log(orders1).Elect(nil)
	a := t.byHand(noGroup)
	t.run(2 * time.Minute)
	t.wantAtMost("dials", a.allDials, 6)
	t.wantAtMost("lookups", a.requestsByKey[kmsg.KeyMetadata], 180)
}

func TestCommitsDoNotAskForAllTopics(tt *testing.T) {
	t := newTrial(tt, 1)
	t.release("3.9")
	a := t.member("a", manual, func(cfg *consumer.Config) { cfg.Pattern = "ord.*" })
	t.run(time.Second)
	for range 50 {
		a.commit()
		a.pump()
		t.run(50 * time.Millisecond)
	}
	want(t, "requests for all topics", a.listings, 1)
	want(t, "commits", a.requestsByKey[kmsg.KeyOffsetCommit], 50)
}

func TestWarningsAreLimited(tt *testing.T) {
	t := newTrial(tt, 1000)
	t.tamper = inEveryPartition(func(p *kmsg.FetchResponsePartitionData) { p.ErrorCode = kmsg.CodeKafkaStorageError })
	a := t.byHand(noGroup)
	t.run(5 * time.Second)
	t.wantAtMost("log lines", a.logs, 300)
	t.wantAtMost("fetches", a.requestsByKey[kmsg.KeyFetch], 60)
}
