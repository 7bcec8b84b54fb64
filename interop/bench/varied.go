package main

import (
	"fmt"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// varied is the headline: messages that differ from each other, as in real traffic.
func varied(s *suite) (r report, err error) {
	s.headline, err = addTraffic(s, []source{
		generated("commit", 9, func(w *world) message { return w.commit(w.members[0], false) }),
		generated("commit-many", 9, func(w *world) message { return w.commit(one(w, w.members), false) }),
		generated("commit-metadata", 9, func(w *world) message { return w.commit(w.members[0], true) }),
		generated("commit-resp", 9, (*world).commitResponse),
		generated("heartbeat", 4, (*world).heartbeat),
		generated("join-resp", 9, (*world).joinResponse),
		generated("sync-req", 5, (*world).syncRequest),
		generated("fetch-req", 16, (*world).fetchRequest),
		generated("fetch-resp", 16, (*world).fetchResponse),
		generated("produce-req", 11, (*world).produceRequest),
		generated("metadata-resp", 12, (*world).metadataResponse),
		{"clients", clientTraffic},
	})
	return func() []*table {
		t, reused, fresh, encode := trafficTable("Varied messages, against franz-go's kmsg", s.headline)
		s.results["reused"], s.results["new"], s.results["encode"] = reused, fresh, encode
		return []*table{t}
	}, err
}

func (w *world) commit(from member, withMetadata bool) *kmsg.OffsetCommitRequest {
	m := kmsg.NewOffsetCommitRequest()
	m.GroupID, m.MemberID, m.GenerationIDOrMemberEpoch = from.group, from.id, w.int32(1, 1000)
	for _, topic := range some(w, w.topics[:5], 1, 3) {
		t := kmsg.Add(&m.Topics)
		t.Name = topic.name
		for _, index := range w.partitions(1, 12) {
			p := kmsg.Add(&t.Partitions)
			p.PartitionIndex, p.CommittedOffset, p.CommittedLeaderEpoch = index, w.offset(), w.int32(0, 50)
			if withMetadata {
				p.CommittedMetadata = wire.Some(fmt.Sprintf("%x", w.blob(6, 6)))
			}
		}
	}
	return m
}

func (w *world) commitResponse() message {
	m := kmsg.NewOffsetCommitResponse()
	for _, asked := range w.commit(w.members[0], false).Topics {
		t := kmsg.Add(&m.Topics)
		t.Name = asked.Name
		for _, p := range asked.Partitions {
			kmsg.Add(&t.Partitions).PartitionIndex = p.PartitionIndex
		}
	}
	return m
}

func (w *world) heartbeat() message {
	m, from := kmsg.NewHeartbeatRequest(), one(w, w.members)
	m.GroupID, m.MemberID, m.GenerationID = from.group, from.id, w.int32(1, 1000)
	return m
}

func (w *world) joinResponse() message { return w.joinResponseFor(some(w, w.members[:48], 2, 40)) }

func (w *world) joinResponseFor(members []member) message {
	m := kmsg.NewJoinGroupResponse()
	m.GenerationID, m.Leader, m.MemberID = w.int32(1, 1000), members[0].id, members[0].id
	m.ProtocolType, m.ProtocolName = wire.Some("consumer"), wire.Some(assignor)
	for _, member := range members {
		joined := kmsg.Add(&m.Members)
		joined.MemberID, joined.Metadata = member.id, w.blob(40, 400)
	}
	return m
}

func (w *world) syncRequest() message {
	m, members := kmsg.NewSyncGroupRequest(), some(w, w.members[:48], 2, 40)
	m.GroupID, m.GenerationID, m.MemberID = w.members[0].group, w.int32(1, 1000), members[0].id
	m.ProtocolType, m.ProtocolName = wire.Some("consumer"), wire.Some(assignor)
	for _, member := range members {
		a := kmsg.Add(&m.Assignments)
		a.MemberID, a.Assignment = member.id, w.blob(20, 300)
	}
	return m
}

func (w *world) fetchRequest() message {
	m := kmsg.NewFetchRequest()
	m.MaxWaitMs, m.MinBytes, m.MaxBytes = 500, 1, 50<<20
	m.SessionID, m.SessionEpoch = w.Int32(), w.int32(1, 100_000)
	for _, topic := range some(w, w.topics, 0, 6) {
		t := kmsg.Add(&m.Topics)
		t.TopicID = topic.id
		for _, index := range w.partitions(1, 6) {
			p := kmsg.Add(&t.Partitions)
			p.Partition, p.CurrentLeaderEpoch, p.FetchOffset, p.PartitionMaxBytes = index, w.int32(0, 50), w.offset(), 1<<20
		}
	}
	return m
}

func (w *world) fetchResponse() message {
	m := kmsg.NewFetchResponse()
	m.SessionID = w.Int32()
	for _, topic := range some(w, w.topics, 1, 6) {
		w.addFetched(m, topicPartitions{topic, w.partitions(1, 6)})
	}
	return m
}

func (w *world) addFetched(m *kmsg.FetchResponse, topic topicPartitions) {
	t := kmsg.Add(&m.Responses)
	t.TopicID = topic.id
	for _, index := range topic.indexes {
		p, end := kmsg.Add(&t.Partitions), w.offset()
		p.PartitionIndex, p.HighWatermark, p.LastStableOffset, p.LogStartOffset = index, end, end, end/2
		p.AbortedTransactions.Valid, p.Records = false, append([]byte{}, w.blob(0, 600)...)
	}
}

func (w *world) produceRequest() message {
	m := kmsg.NewProduceRequest()
	m.Acks, m.TimeoutMs = -1, 30_000
	for _, topic := range some(w, w.topics, 1, 3) {
		t := kmsg.Add(&m.TopicData)
		t.Name = topic.name
		for _, index := range w.partitions(1, 4) {
			p := kmsg.Add(&t.PartitionData)
			p.Index, p.Records = index, w.blob(100, 600)
		}
	}
	return m
}

func (w *world) metadataResponse() message {
	m := w.metadataOfBrokers()
	for _, topic := range some(w, w.topics, 1, 8) {
		w.describeTopic(m, topic, w.int32(1, 24))
	}
	return m
}

var brokerIDs = []int32{1, 2, 3}

func (w *world) metadataOfBrokers() *kmsg.MetadataResponse {
	m := kmsg.NewMetadataResponse()
	m.ClusterID, m.ControllerID = wire.Some(w.topics[0].id.String()), one(w, brokerIDs)
	for _, node := range brokerIDs {
		b := kmsg.Add(&m.Brokers)
		b.NodeID, b.Host, b.Port = node, fmt.Sprintf("broker-%d.kafka.example", node), 9092
		b.Rack = wire.Some(fmt.Sprintf("zone-%d", node))
	}
	return m
}

func (w *world) describeTopic(m *kmsg.MetadataResponse, topic topic, partitions int32) {
	t := kmsg.Add(&m.Topics)
	t.Name, t.TopicID = wire.Some(topic.name), topic.id
	for index := range partitions {
		p, replicas := kmsg.Add(&t.Partitions), some(w, brokerIDs, 1, 3)
		p.PartitionIndex, p.LeaderID, p.LeaderEpoch = index, replicas[0], w.int32(0, 50)
		p.ReplicaNodes, p.ISRNodes = append(p.ReplicaNodes, replicas...), append(p.ISRNodes, replicas...)
	}
}
