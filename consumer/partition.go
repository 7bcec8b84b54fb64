package consumer

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/wire"
)

// A Partition is one partition of a topic that is known by its name.
type Partition struct {
	Topic string
	Index int32
}

// String returns the form that Kafka's tools print, such as "orders-3".
func (p Partition) String() string { return cluster.Partition(p).String() }

// Compare orders partitions by topic, then by index. Pass Partition.Compare to [slices.SortFunc].
func (p Partition) Compare(q Partition) int {
	return cluster.Partition(p).Compare(cluster.Partition(q))
}

// A PartitionID is one partition of a topic that is known by its id, as in the heartbeats of
// KIP-848 and in share groups. A topic that is deleted and recreated has a new id.
type PartitionID struct {
	TopicID wire.UUID
	Index   int32
}

// String returns the topic's id, a dash and the index.
func (p PartitionID) String() string { return p.TopicID.String() + "-" + strconv.Itoa(int(p.Index)) }

// Compare orders partitions by the bytes of the topic's id, then by index.
func (p PartitionID) Compare(q PartitionID) int {
	return cmp.Or(bytes.Compare(p.TopicID[:], q.TopicID[:]), cmp.Compare(p.Index, q.Index))
}
