package sim

import (
	"encoding/binary"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/batchheader"
	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// Each lie is told by all brokers for a while, from the start and in the middle of reading.
func TestNoLieMovesAPosition(tt *testing.T) {
	for _, l := range lies {
		for _, release := range []string{"4.4", "2.4"} {
			tt.Run(l.name+" in "+release, func(tt *testing.T) {
				t := newTrial(tt, 2)
				t.release(release)
				t.fill(orders0, 3, 0)
				t.trickle(orders0, time.Second)
				a := t.member("a", func(cfg *consumer.Config) { cfg.KIP848 = release == "4.4" })
				for range 2 {
					t.tell(l, nil)
					t.run(16 * time.Second)
					t.tellTheTruth()
					t.readsAllWithin(40 * time.Second)
					t.log(orders0).Elect(t.log(orders0).Leader.Heir())
				}
				t.wantNone(a, consumer.EventTruncated)
				want(t, "partitions", len(a.core.Assignment()), 2)
			})
		}
	}
}

func TestAnAddressOfAnotherClusterIsNeverFollowed(tt *testing.T) {
	for _, release := range []string{"4.4", "2.4"} {
		t := newTrial(tt, 3)
		t.release(release)
		t.trickle(orders0, time.Second)
		t.stranger()
		a := t.member("a", func(cfg *consumer.Config) { cfg.Brokers = append(cfg.Brokers, "stranger:9092") })
		t.run(time.Minute)
		t.wantNone(a, consumer.EventError, consumer.EventLost)

		for _, b := range t.cluster.Brokers() { // and now every address
			t.stolen[b.Host+":9092"] = true
			b.Disconnect()
		}
		t.run(requestTimeout - time.Second)
		t.wantNone(a, consumer.EventError)
		t.run(3 * time.Second)
		t.wantError(t.first(a, consumer.EventError, "another").Err, consumer.ErrOtherCluster)
		clear(t.stolen)
		t.readsAllWithin(time.Minute)
	}
}

func TestMetadataThatSaysNothingOfATopicDoesNotDeleteIt(tt *testing.T) {
	for name, change := range map[string]func(*kmsg.MetadataResponse){
		"no brokers": blank,
		"no topics":  func(resp *kmsg.MetadataResponse) { resp.Topics = nil },
	} {
		tt.Run(name, func(tt *testing.T) {
			t := newTrial(tt, 1)
			t.release("2.7")
			t.ledger.FromFirstCommit = true
			t.fill(orders0, 10, 0)
			t.tamper = inMetadata(change)
			a := t.byHand(latest)
			for range 2 {
				t.run(4 * time.Second)
				t.tamper = nil
				t.run(2 * time.Second)
				t.fill(orders0, 2, 0)
				t.run(3 * time.Second)
				t.tamper = inMetadata(change)
			}
			want(t, "records", a.read[orders0], 4)
		})
	}
}

func TestListOffsetsGivesNoEpoch(tt *testing.T) {
	for _, isLegacy := range []bool{false, true} {
		t := newTrial(tt, 1)
		t.release("3.9")
		t.orders.Legacy = isLegacy
		t.ledger.FromFirstCommit = true
		p := t.log(orders0)
		t.fill(orders0, 10, 0)
		p.Elect(p.Leader.Heir()) // an epoch that will have no record
		a := t.member("a", latest)
		t.run(time.Second)
		committed, _ := t.cluster.Committed(groupID, "orders", 0)
		want(t, "the committed epoch", committed.LeaderEpoch, -1)
		p.Elect(p.Leader.Heir())
		t.fill(orders0, 3, 0)
		t.run(2 * time.Second)
		want(t, "records", a.read[orders0], 3)
	}
}

func TestALeaderThatKeepsNoEpochsIsAskedWithoutOne(tt *testing.T) {
	t := newTrial(tt, 1)
	t.release("3.9")
	t.orders.Legacy = true
	t.fill(orders0, 5, 0)
	a := t.byHand(noGroup)
	t.readsAllWithin(time.Second)
	check(a.seek(orders0, func() error {
		return a.core.Seek(orders0, consumer.Position{Offset: 3, LeaderEpoch: wire.Some[int32](0)})
	}))
	a.pump()
	t.run(time.Second)
	want(t, "records", a.read[orders0], 7)
}

func TestBatchesFromALaterEpochThanTheLeadersCostNothing(tt *testing.T) {
	t := newTrial(tt, 1)
	t.log(orders0).Epoch = 7
	t.fill(orders0, 50, 100)
	t.log(orders0).Epoch = 1
	t.byHand(noGroup, func(cfg *consumer.Config) { cfg.FetchMaxBytes = 500 })
	t.readsAllWithin(time.Second)
}

func TestAPositionFromALaterEpochWaitsOnceForItsLeader(tt *testing.T) {
	t := newTrial(tt, 1)
	a := t.byHand(noGroup)
	t.run(time.Second)
	check(a.seek(orders0, func() error { return a.core.Seek(orders0, consumer.Position{LeaderEpoch: wire.Some[int32](9)}) }))
	a.pump()
	t.fill(orders0, 1, 0)
	t.run(requestTimeout - time.Second)
	want(t, "records", a.read[orders0], 0)
	t.readsAllWithin(3 * time.Second)
}

func TestAGuessedLeaderHidesNoTruncation(tt *testing.T) {
	t := newTrial(tt, 1)
	p := t.log(orders0)
	p.Elect(p.Leader)
	t.fill(orders0, 10, 0)
	a := t.byHand(noGroup)
	t.readsAllWithin(time.Second)
	heir := p.Leader.Heir()
	p.Elect(nil)
	t.tamper = inMetadata(guessLeaders)
	t.run(4 * requestTimeout)
	t.tamper = nil
	p.Truncate(6, heir)
	t.truncated[p] = true
	t.fill(orders0, 10, 0)
	t.readsAllWithin(3 * time.Second)
	moved := t.first(a, consumer.EventTruncated, "")
	want(t, "the move", [2]int64{moved.From, moved.To}, [2]int64{10, 6})
}

// The new leader's first epoch goes on past the position, but the records of the next never reached it.
func TestTruncationGoesBackToWhereTheEpochsPart(tt *testing.T) {
	for _, release := range []string{"4.4", "2.4"} {
		t := newTrial(tt, 1)
		t.release(release)
		t.mayErr = true
		p := t.log(orders0)
		for range 3 {
			t.fill(orders0, 3, 0)
			p.Elect(p.Leader)
		}
		a := t.byHand(noGroup)
		t.readsAllWithin(time.Second)
		t.run(time.Second)
		t.truncated[p] = true
		t.tamper = func(call *model.Call) {
			switch resp := call.Response.(type) {
			case *kmsg.FetchResponse:
				if len(resp.Responses) == 0 || resp.Responses[0].Partitions[0].ErrorCode != kmsg.CodeNone || release != "4.4" {
					return
				}
				resp.Responses[0].Partitions[0].DivergingEpoch = kmsg.FetchResponseEpochEndOffset{Epoch: 1, EndOffset: 100}
			case *kmsg.OffsetForLeaderEpochResponse:
				resp.Topics[0].Partitions[0].LeaderEpoch = 1
				resp.Topics[0].Partitions[0].EndOffset = 100
			default:
				return
			}
			t.tamper = nil
		}
		p.Elect(p.Leader.Heir())
		t.run(2 * time.Second)
		moved := t.first(a, consumer.EventTruncated, "")
		want(t, "the move", [2]int64{moved.From, moved.To}, [2]int64{9, 6})
	}
}

func TestSeekIntoARecreatedTopicIsReported(tt *testing.T) {
	t := newTrial(tt, 1)
	t.mayErr = true
	t.fill(orders0, 10, 0)
	stored := consumer.Position{Offset: 5, TopicID: wire.UUID{9}}
	a := t.byHand(noGroup)
	a.onEvent = func(e consumer.Event) bool {
		if e.Kind == consumer.EventAssigned {
			check(a.core.Seek(orders0, stored)) // the topic's id is not known yet
		}
		return false
	}
	t.readsAllWithin(time.Second)
	moved := t.first(a, consumer.EventTruncated, "")
	want(t, "the move", [2]int64{moved.From, moved.To}, [2]int64{5, 0})
	want(t, "Seek is refused now", a.core.Seek(orders0, stored) != nil, true)
	want(t, "a negative offset is refused", a.core.Seek(orders0, consumer.Position{Offset: -1}) != nil, true)
	t.wantError(a.core.SeekStart(orders0, consumer.StartNone), consumer.ErrNoOffset)
	t.wantError(a.core.Seek(orders1, consumer.Position{}), consumer.ErrNotAssigned)
}

func TestABaseOffsetThatLeapsPastTheNextBatchSkipsNothing(tt *testing.T) {
	t := newTrial(tt, 1)
	t.fill(orders0, 20, 0)
	t.tamper = inFetch(func(p *kmsg.FetchResponsePartitionData) {
		eachBatch(p.Records, func(batch batchheader.Entry) {
			if batch.Offset() == 1 {
				binary.BigEndian.PutUint64(batch, 17)
			}
		})
	})
	a := t.member("a")
	t.run(requestTimeout + 2*time.Second)
	want(t, "records", a.read[orders0], 1)
	t.first(a, consumer.EventStalled, "none that follow the position")
	t.tamper = nil
	t.readsAllWithin(2 * time.Second)
}

func TestAJoinWithNoMemberIDIsTriedAgain(tt *testing.T) {
	t := newTrial(tt, 1)
	t.fill(orders0, 1, 0)
	t.intercept = func(call *model.Call) bool {
		switch call.Request.(type) {
		case *kmsg.JoinGroupRequest:
			call.Answer(&kmsg.JoinGroupResponse{ProtocolName: wire.Some("range")})
			return true
		case *kmsg.ConsumerGroupHeartbeatRequest:
			call.Answer(kmsg.NewConsumerGroupHeartbeatResponse())
			return true
		}
		return false
	}
	a, b := t.member("a"), t.member("b", protocols["kip848"])
	t.run(requestTimeout + time.Second)
	t.first(a, consumer.EventStalled, "no member id")
	t.first(b, consumer.EventStalled, "member epoch 0")
}

func TestErrorsCarryNoControlCharactersFromTheWire(tt *testing.T) {
	t := newTrial(tt, 1)
	t.mayErr = true
	t.tamper = inMetadata(func(resp *kmsg.MetadataResponse) { resp.Brokers[0].Host = "b0\x1b[2J\nforged" })
	a := t.byHand(noGroup)
	t.run(requestTimeout + time.Second)
	t.first(a, consumer.EventStalled, `b0\x1b[2J\nforged`)
}

func TestANewBrokerIsUsedWhileATopicIsInDoubt(tt *testing.T) {
	t := newTrial(tt, 1)
	t.create("refunds", 1)
	refunds0 := consumer.Partition{Topic: "refunds"}
	a := t.member("a", noGroup, func(cfg *consumer.Config) { cfg.Topics = nil })
	check(a.core.Assign(orders0, refunds0))
	t.run(time.Second)
	check(a.setPaused(refunds0, true))
	t.run(time.Second)
	t.cluster.Topic("refunds").Delete()
	t.log(orders0).Elect(t.addBroker())
	t.fill(orders0, 1, 0)
	t.readsAllWithin(2 * time.Second)
}
