package consumer_test

import (
	"crypto/rand"
	"fmt"
	"log"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func ExampleActionFor() {
	fmt.Println(consumer.ActionFor(kmsg.KeyFetch, kmsg.CodeCorruptMessage))
	fmt.Println(consumer.ActionFor(kmsg.KeyFetch, kmsg.CodeUnknownServerError))
	fmt.Println(consumer.ActionFor(kmsg.KeyOffsetCommit, kmsg.CodeStaleMemberEpoch))
	fmt.Println(consumer.ActionFor(kmsg.KeyConsumerGroupHeartbeat, kmsg.CodeFencedMemberEpoch))
	// Output:
	// fail
	// retry
	// refresh the epoch
	// drop the partitions and rejoin
}

func ExampleAddCommit() {
	ids := map[string]wire.UUID{"orders": {1}, "payments": {2}} // from Metadata
	req := kmsg.NewOffsetCommitRequest()
	for _, p := range []consumer.Partition{{Topic: "orders", Index: 0}, {Topic: "payments", Index: 0}, {Topic: "orders", Index: 3}} {
		consumer.AddCommit(req, p, ids[p.Topic], 1042, -1)
	}
	for _, t := range req.Topics {
		fmt.Println(t.Name, len(t.Partitions))
	}
	// Output:
	// orders 2
	// payments 1
}

func ExampleAddListOffsets() {
	req := kmsg.NewListOffsetsRequest()
	consumer.AddListOffsets(req, consumer.Partition{Topic: "orders", Index: 3}, kmsg.TimestampEarliest).CurrentLeaderEpoch = 4
	fmt.Println(req.ReplicaID, req.Topics[0].Name, req.Topics[0].Partitions[0].Timestamp)
	// Output: -1 orders -2
}

func ExampleFetchSession() {
	fetchThreeTimes(7)  // the first version with sessions
	fetchThreeTimes(18) // which has topic ids in place of names
	// Output:
	// session 0, epoch 0, partitions listed: 3
	// session 77, epoch 1, partitions listed: 1
	// session 77, epoch 2, partitions listed: 1
	// session 0, epoch 0, partitions listed: 3
	// session 77, epoch 1, partitions listed: 1
	// session 77, epoch 2, partitions listed: 1
}

func fetchThreeTimes(version int16) {
	send := func(req *kmsg.FetchRequest) *kmsg.FetchResponse { // stands for the broker
		fmt.Printf("session %d, epoch %d, partitions listed: %d\n", req.SessionID, req.SessionEpoch, len(req.Topics[0].Partitions))
		return msgtest.Decoded(answerFetch(msgtest.Decoded(req, version), 77), version)
	}
	topicID, offsets := wire.UUID{1}, []int64{0, 0, 0}

	var session consumer.FetchSession // one for each broker
	full := kmsg.NewFetchRequest()
	for range 3 {
		full.Reset()
		full.MaxWaitMs, full.MinBytes = 500, 1
		for index, offset := range offsets {
			consumer.AddFetch(full, consumer.Partition{Topic: "orders", Index: int32(index)}, topicID, offset, 1<<20)
		}
		resp := send(session.Request(full, version))
		if action, err := session.Handle(resp); action == consumer.ActionFail {
			log.Fatal(err)
		} else if err != nil {
			continue // after a pause, and with fresh metadata if the action asks for it
		}
		offsets[1] += 10 // as the records in resp have it
	}
}

func ExampleHeartbeatMember() {
	// This coordinator assigns two partitions, and then takes one back.
	responses := []*kmsg.ConsumerGroupHeartbeatResponse{heartbeatResponse(1, []int32{0, 1}), heartbeatResponse(1, []int32{1}), heartbeatResponse(2, nil)}
	versions := []int16{0, msgtest.Newest, 0}
	send := func(*kmsg.ConsumerGroupHeartbeatRequest) (resp *kmsg.ConsumerGroupHeartbeatResponse) {
		resp, responses, versions = msgtest.Decoded(responses[0], versions[0]), responses[1:], versions[1:]
		return resp
	}

	member := consumer.HeartbeatMember{GroupID: "billing", MemberID: rand.Text(), Topics: []string{"orders"}}
	req := kmsg.NewConsumerGroupHeartbeatRequest()
	for range 3 {
		member.Fill(req)
		if action, err := member.Handle(send(req)); action == consumer.ActionFail {
			log.Fatal(err)
		}
		for _, p := range member.ToRevoke() {
			fmt.Println("stop reading partition", p.Index, "and commit:", !member.Lost())
		}
		member.Revoked(member.ToRevoke()...)
		for _, p := range member.ToAdd() {
			fmt.Println("start reading partition", p.Index)
		}
		member.Added(member.ToAdd()...)
		fmt.Println("next heartbeat in", member.Delay())
	}
	member.FillLeave(req)
	// Output:
	// start reading partition 0
	// start reading partition 1
	// next heartbeat in 0s
	// stop reading partition 0 and commit: true
	// next heartbeat in 0s
	// next heartbeat in 5s
}

func ExampleShareMember() {
	send := func(*kmsg.ShareGroupHeartbeatRequest) *kmsg.ShareGroupHeartbeatResponse { // stands for the coordinator
		return shareHeartbeatResponse(1, 0, 1)
	}

	var id wire.UUID
	_, _ = rand.Read(id[:]) // it never fails
	member := consumer.ShareMember{GroupID: "workers", MemberID: id.String(), Topics: []string{"jobs"}}
	req := kmsg.NewShareGroupHeartbeatRequest()
	member.Fill(req)
	if action, err := member.Handle(send(req)); action == consumer.ActionFail {
		log.Fatal(err)
	}
	fmt.Println("fetch from", len(member.Assignment()), "partitions; next heartbeat in", member.Delay())
	// Output: fetch from 2 partitions; next heartbeat in 5s
}
