package main

import (
	"fmt"
	"math/rand/v2"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A workload is one message that is decoded or encoded again and again.
type workload struct {
	name    string
	version int16
	size    int // that it must have at scale 1, so that a change to it cannot pass unnoticed

	// build makes the message, with its longest list scale times as long.
	build func(scale int) message

	decodeOnly bool // encoding it is one long copy, whoever does it
}

var workloads = []workload{
	{name: "join-req", version: 9, size: 371, build: joinRequest},
	{name: "join-resp", version: 9, size: 17135, build: joinResponse},
	{name: "sync-req", version: 5, size: 12998, build: syncRequest},
	{name: "commit-small", version: 9, size: 234, build: func(scale int) message { return commitRequest(1, 8*scale) }},
	{name: "commit-large", version: 9, size: 18470, build: func(scale int) message { return commitRequest(20*scale, 50) }},
	{name: "commit-resp", version: 9, size: 7406, build: commitResponse},
	{name: "commit-old", version: 2, size: 14541, build: func(scale int) message { return commitRequest(20*scale, 50) }},
	{name: "leave-req", version: 5, size: 96, build: leaveRequest},
	{name: "metadata-resp", version: 12, size: 138992, build: metadataResponse},
	{name: "fetch-resp", version: 16, size: 106392, build: fetchResponse, decodeOnly: true},
}

const (
	group    = "billing-workers"
	assignor = "cooperative-sticky"
)

// memberID has 46 characters, as the broker makes it for a client id of 9.
func memberID(k int) string {
	r := rand.New(rand.NewPCG(uint64(k), 1))
	return fmt.Sprintf("billing-%d-%08x-%04x-%04x-%04x-%012x", k%10, r.Uint32(), r.IntN(1<<16), r.IntN(1<<16), r.IntN(1<<16), r.Int64N(1<<48))
}

func topicName(k int) string { return fmt.Sprintf("order-events-%04d", k) }

func blob(k, size int) []byte {
	b := make([]byte, size)
	for i := range b {
		b[i] = byte(k*31 + i)
	}
	return b
}

func joinRequest(scale int) message {
	m := kmsg.NewJoinGroupRequest()
	m.GroupID, m.MemberID, m.ProtocolType = group, memberID(0), "consumer"
	m.SessionTimeoutMs, m.RebalanceTimeoutMs = 45000, 300000
	m.GroupInstanceID = wire.Some("billing-worker-001")
	for k := range 2 * scale {
		p := kmsg.Add(&m.Protocols)
		p.Name, p.Metadata = []string{"range", assignor}[k%2], blob(k, 120)
	}
	return m
}

func joinResponse(scale int) message {
	m := kmsg.NewJoinGroupResponse()
	m.GenerationID, m.Leader, m.MemberID = 7, memberID(0), memberID(0)
	m.ProtocolType, m.ProtocolName = wire.Some("consumer"), wire.Some(assignor)
	for k := range 100 * scale {
		member := kmsg.Add(&m.Members)
		member.MemberID, member.Metadata = memberID(k), blob(k, 120)
	}
	return m
}

func syncRequest(scale int) message {
	m := kmsg.NewSyncGroupRequest()
	m.GroupID, m.GenerationID, m.MemberID = group, 7, memberID(0)
	m.ProtocolType, m.ProtocolName = wire.Some("consumer"), wire.Some(assignor)
	for k := range 100 * scale {
		a := kmsg.Add(&m.Assignments)
		a.MemberID, a.Assignment = memberID(k), blob(k, 80)
	}
	return m
}

func commitRequest(topics, partitions int) message {
	m := kmsg.NewOffsetCommitRequest()
	m.GroupID, m.GenerationIDOrMemberEpoch, m.MemberID = group, 7, memberID(0)
	for k := range topics {
		t := kmsg.Add(&m.Topics)
		t.Name = topicName(k)
		for j := range partitions {
			p := kmsg.Add(&t.Partitions)
			p.PartitionIndex, p.CommittedOffset, p.CommittedLeaderEpoch = int32(j), int64(1_000_000*k+j), 4
		}
	}
	return m
}

func commitResponse(scale int) message {
	m := kmsg.NewOffsetCommitResponse()
	for k := range 20 * scale {
		t := kmsg.Add(&m.Topics)
		t.Name = topicName(k)
		for j := range 50 {
			kmsg.Add(&t.Partitions).PartitionIndex = int32(j)
		}
	}
	return m
}

func leaveRequest(scale int) message {
	m := kmsg.NewLeaveGroupRequest()
	m.GroupID = group
	for k := range scale {
		member := kmsg.Add(&m.Members)
		member.MemberID, member.Reason = memberID(k), wire.Some("the consumer is being closed")
	}
	return m
}

func metadataResponse(scale int) message {
	m := kmsg.NewMetadataResponse()
	m.ClusterID, m.ControllerID = wire.Some(wire.UUID(blob(0, 16)).String()), 1
	for k := range 6 {
		b := kmsg.Add(&m.Brokers)
		b.NodeID, b.Host, b.Port = int32(k), fmt.Sprintf("broker-%d.kafka.example", k), 9092
		b.Rack = wire.Some("eu-west-1" + string(rune('a'+k%3)))
	}
	for k := range 100 * scale {
		t := kmsg.Add(&m.Topics)
		t.Name, t.TopicID = wire.Some(topicName(k)), wire.UUID(blob(k, 16))
		for j := range int32(32) {
			p := kmsg.Add(&t.Partitions)
			p.PartitionIndex, p.LeaderID, p.LeaderEpoch = j, j%6, 4
			p.ReplicaNodes = []int32{j % 6, (j + 1) % 6, (j + 2) % 6}
			p.ISRNodes = []int32{j % 6, (j + 1) % 6, (j + 2) % 6}
		}
	}
	return m
}

func fetchResponse(scale int) message {
	m := kmsg.NewFetchResponse()
	m.SessionID = 99
	for k := range 10 * scale {
		t := kmsg.Add(&m.Responses)
		t.Topic, t.TopicID = topicName(k), wire.UUID(blob(k, 16))
		for j := range 10 {
			p := kmsg.Add(&t.Partitions)
			p.PartitionIndex, p.HighWatermark, p.LastStableOffset, p.LogStartOffset = int32(j), 5000, 5000, 0
			p.AbortedTransactions.Valid, p.Records = false, blob(j, 1024)
		}
	}
	return m
}
