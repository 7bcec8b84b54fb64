package consumer

import (
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// AddCommit adds a partition's offset to req, under its topic, and returns the entry, which is
// valid until the next call. The offset is that of the next record to read. The leader epoch is
// that of the last batch read, or -1.
//
// Give the topic's name and its id: the version sends one of the two. If Metadata gave no id, pass
// the zero UUID and stay below v10.
//
// Partitions may come in any order. Finding a topic other than the last takes a pass over the
// request's topics.
func AddCommit(req *kmsg.OffsetCommitRequest, p Partition, topicID wire.UUID, offset int64, leaderEpoch int32) *kmsg.OffsetCommitRequestPartition {
	i := len(req.Topics) - 1
	for i >= 0 && (req.Topics[i].Name != p.Topic || req.Topics[i].TopicID != topicID) {
		i--
	}
	if i < 0 {
		i = len(req.Topics)
		t := kmsg.Add(&req.Topics)
		t.Name, t.TopicID = p.Topic, topicID
	}
	entry := kmsg.Add(&req.Topics[i].Partitions)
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
	entry := addFetch(req, p.Topic, topicID)
	entry.Partition, entry.FetchOffset, entry.PartitionMaxBytes = p.Index, offset, maxBytes
	return entry
}

func addFetch(req *kmsg.FetchRequest, topic string, topicID wire.UUID) *kmsg.FetchRequestPartition {
	if n := len(req.Topics); n == 0 || req.Topics[n-1].Topic != topic || req.Topics[n-1].TopicID != topicID {
		t := kmsg.Add(&req.Topics)
		t.Topic, t.TopicID = topic, topicID
	}
	return kmsg.Add(&req.Topics[len(req.Topics)-1].Partitions)
}

// AddListOffsets adds a partition to req, under its topic, and returns the entry, which is valid
// until the next call. The timestamp is in milliseconds since 1970, or a constant such as
// [kmsg.TimestampEarliest].
//
// With the first partition, a ReplicaID of 0 becomes [kmsg.ReplicaIDConsumer]: 0 is the default,
// but it names a broker.
//
// Partitions may come in any order. Finding a topic other than the last takes a pass over the
// request's topics.
func AddListOffsets(req *kmsg.ListOffsetsRequest, p Partition, timestamp int64) *kmsg.ListOffsetsRequestPartition {
	if len(req.Topics) == 0 && req.ReplicaID == 0 {
		req.ReplicaID = kmsg.ReplicaIDConsumer
	}
	i := len(req.Topics) - 1
	for i >= 0 && req.Topics[i].Name != p.Topic {
		i--
	}
	if i < 0 {
		i = len(req.Topics)
		kmsg.Add(&req.Topics).Name = p.Topic
	}
	entry := kmsg.Add(&req.Topics[i].Partitions)
	entry.PartitionIndex, entry.Timestamp = p.Index, timestamp
	return entry
}
