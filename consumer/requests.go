package consumer

import (
	"github.com/kcodec/kcodec/consumer/internal/session"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// topicsSearched is how many of a request's last topics are searched for a partition's. The limit
// keeps the time linear. A broker accepts a topic that is listed twice.
const topicsSearched = 64

// topicEntry returns the entry that matches among the last topics, or else adds one.
func topicEntry[T any, P interface {
	*T
	Reset()
}](topics *[]T, matches func(*T) bool) *T {
	for i := len(*topics) - 1; i >= max(len(*topics)-topicsSearched, 0); i-- {
		if t := &(*topics)[i]; matches(t) {
			return t
		}
	}
	return kmsg.Add[T, P](topics)
}

// AddCommit adds a partition's offset to req, under its topic, and returns the entry, which is
// valid until the next call. The offset is that of the next record to read. The leader epoch is
// that of the last batch read, or -1.
//
// Give the topic's name and its id: the version sends one of the two. If Metadata gave no id, pass
// the zero UUID and stay below v10.
//
// Partitions may come in any order. A topic is listed again, which brokers accept, only if 64 or
// more others have been added since its entry.
func AddCommit(req *kmsg.OffsetCommitRequest, p Partition, topicID wire.UUID, offset int64, leaderEpoch int32) *kmsg.OffsetCommitRequestPartition {
	var t *kmsg.OffsetCommitRequestTopic
	if n := len(req.Topics); n > 0 { // as a rule it is the last, which spares the search
		t = &req.Topics[n-1]
	}
	if t == nil || t.TopicID != topicID || t.Name != p.Topic {
		t = topicEntry(&req.Topics, func(t *kmsg.OffsetCommitRequestTopic) bool { return t.TopicID == topicID && t.Name == p.Topic })
		t.Name = p.Topic
		t.TopicID = topicID
	}
	entry := kmsg.Add(&t.Partitions)
	entry.PartitionIndex, entry.CommittedOffset, entry.CommittedLeaderEpoch = p.Index, offset, leaderEpoch
	entry.CommittedMetadata = wire.Some("") // not null, as Java sends it
	return entry
}

// AddFetch adds a partition to req, to be read from offset for up to maxBytes, and returns the
// entry, which is valid until the next call. Set its CurrentLeaderEpoch if Metadata gave one.
//
// Give the topic's name and its id: the version sends one of the two. If Metadata gave no id, pass
// the zero UUID and stay below v13.
//
// A broker fills its response in the order of the request, so AddFetch keeps the order of the
// calls. As in Java, a topic is listed again if another has come in between.
func AddFetch(req *kmsg.FetchRequest, p Partition, topicID wire.UUID, offset int64, maxBytes int32) *kmsg.FetchRequestPartition {
	entry := session.AddPartition(req, session.Topic{Name: p.Topic, ID: topicID})
	entry.Partition, entry.FetchOffset, entry.PartitionMaxBytes = p.Index, offset, maxBytes
	return entry
}

// AddListOffsets adds a partition to req, under its topic, and returns the entry, which is valid
// until the next call. The timestamp is in milliseconds since 1970, or a constant such as
// [kmsg.TimestampEarliest].
//
// With the first partition, a ReplicaID of 0 becomes [kmsg.ReplicaIDConsumer]: 0 is the default,
// but it names a broker.
//
// Partitions may come in any order. A topic is listed again, which brokers accept, only if 64 or
// more others have been added since its entry.
func AddListOffsets(req *kmsg.ListOffsetsRequest, p Partition, timestamp int64) *kmsg.ListOffsetsRequestPartition {
	if len(req.Topics) == 0 && req.ReplicaID == 0 {
		req.ReplicaID = kmsg.ReplicaIDConsumer
	}
	t := topicEntry(&req.Topics, func(t *kmsg.ListOffsetsRequestTopic) bool { return t.Name == p.Topic })
	t.Name = p.Topic
	entry := kmsg.Add(&t.Partitions)
	entry.PartitionIndex, entry.Timestamp = p.Index, timestamp
	return entry
}
