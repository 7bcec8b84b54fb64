package brokers

import (
	"fmt"
	"slices"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

const (
	timeoutMs = 30_000
	nodeID    = 1 // of the one broker
)

func (p *probe) createTopics() {
	req := kmsg.NewCreateTopicsRequest()
	topic := kmsg.Add(&req.Topics)
	topic.Name, topic.ReplicationFactor = p.Topic+"-created", 1
	p.refused(req, kmsg.CodeInvalidPartitions)

	topic.NumPartitions = 2
	config := kmsg.Add(&topic.Configs)
	config.Name, config.Value = "retention.ms", wire.Some("123456")
	got := ask[*kmsg.CreateTopicsResponse](p, req).Topics[0]
	equal(p.t, "the topic", got.Name, topic.Name)
	equal(p.t, "whether it has an id", got.TopicID != wire.UUID{}, p.tested.version >= 7)
	if p.tested.version >= 5 {
		c := find(p, got.Configs.V, func(c kmsg.CreateTopicsResponseCreatableTopicConfigs) bool { return c.Name == config.Name })
		p.shows("its shape and retention", "2 1 123456", got.NumPartitions, got.ReplicationFactor, c.Value.V)
		equal(p.t, "the source of the retention", c.ConfigSource, kmsg.ConfigSourceTopic)
	}
	p.awaitPartitions(topic.Name, 2)
	p.refused(req, kmsg.CodeTopicAlreadyExists)
}

// find returns the first element that passes a check. There must be one.
func find[T any](p *probe, list []T, holds func(T) bool) T {
	p.t.Helper()
	i := slices.IndexFunc(list, holds)
	if i < 0 {
		p.t.Fatalf("what was expected is not in %+v", list)
	}
	return list[i]
}

// awaitPartitions waits until Metadata shows a topic with n partitions, which is 0 for no topic.
func (p *probe) awaitPartitions(topic string, n int) {
	p.t.Helper()
	req := kmsg.NewMetadataRequest()
	req.AllowAutoTopicCreation = false
	kmsg.AddSome(&req.Topics).Name = wire.Some(topic)
	await(p, fmt.Sprint("the topic has ", n, " partitions"), req, func(r *kmsg.MetadataResponse) bool { return len(r.Topics[0].Partitions) == n })
}

func (p *probe) deleteTopics() {
	req := kmsg.NewDeleteTopicsRequest()
	req.TimeoutMs = timeoutMs
	if p.tested.version < 6 {
		req.TopicNames = []string{p.Topic}
	} else {
		kmsg.Add(&req.Topics).TopicID = p.topicID
	}
	equal(p.t, "the topic", ask[*kmsg.DeleteTopicsResponse](p, req).Responses[0].Name.V, p.Topic)
	p.awaitPartitions(p.Topic, 0)
}

func (p *probe) createPartitions() {
	req := kmsg.NewCreatePartitionsRequest()
	req.TimeoutMs = timeoutMs
	topic := kmsg.Add(&req.Topics)
	topic.Name, topic.Count = p.Topic, Partitions+1
	p.refused(req, kmsg.CodeInvalidReplicaAssignment) // empty is not null

	kmsg.AddSome(&topic.Assignments).BrokerIDs = []int32{nodeID}
	equal(p.t, "the topic", ask[*kmsg.CreatePartitionsResponse](p, req).Results[0].Name, p.Topic)
	p.awaitPartitions(p.Topic, Partitions+1)
	p.refused(req, kmsg.CodeInvalidPartitions)
}

func (p *probe) describeTopicPartitions() {
	req := kmsg.NewDescribeTopicPartitionsRequest()
	kmsg.Add(&req.Topics).Name = p.Topic
	req.ResponsePartitionLimit = Partitions - 1
	first := ask[*kmsg.DescribeTopicPartitionsResponse](p, req)
	equal(p.t, "the topic's id", first.Topics[0].TopicID, p.topicID)
	equal(p.t, "the size of the first page", len(first.Topics[0].Partitions), Partitions-1)

	next := first.NextCursor.V
	req.Cursor = wire.Some(kmsg.DescribeTopicPartitionsRequestCursor{TopicName: next.TopicName, PartitionIndex: next.PartitionIndex})
	last := ask[*kmsg.DescribeTopicPartitionsResponse](p, req)
	got := last.Topics[0].Partitions[0]
	p.shows("the last page", "3 1 [1] [1] false", got.PartitionIndex, got.LeaderID, got.ReplicaNodes, got.ISRNodes, last.NextCursor.Valid)
}

// offsetAt looks up a place in partition 1, as a read_committed consumer.
func (p *probe) offsetAt(timestamp int64) int64 {
	req := kmsg.NewListOffsetsRequest()
	req.ReplicaID, req.IsolationLevel = kmsg.ReplicaIDConsumer, kmsg.IsolationReadCommitted
	topic := kmsg.Add(&req.Topics)
	topic.Name = p.Topic
	partition := kmsg.Add(&topic.Partitions)
	partition.PartitionIndex, partition.Timestamp = 1, timestamp
	return ask[*kmsg.ListOffsetsResponse](p, req).Topics[0].Partitions[0].Offset
}

func (p *probe) deleteRecords() {
	p.Write(1, 3)
	req := kmsg.NewDeleteRecordsRequest()
	req.TimeoutMs = timeoutMs
	topic := kmsg.Add(&req.Topics)
	topic.Name = p.Topic
	cut := kmsg.Add(&topic.Partitions)
	cut.PartitionIndex, cut.Offset = 1, 2
	got := ask[*kmsg.DeleteRecordsResponse](p, req).Topics[0].Partitions[0]
	p.shows("the partition, its low watermark and its start", "1 2 2", got.PartitionIndex, got.LowWatermark, p.offsetAt(kmsg.TimestampEarliest))

	cut.Offset = 4
	p.refused(req, kmsg.CodeOffsetOutOfRange)
}

func (p *probe) logDirs() {
	p.Write(1, 3)
	describe := kmsg.NewDescribeLogDirsRequest()
	asked := kmsg.AddSome(&describe.Topics)
	asked.Topic, asked.Partitions = p.Topic, []int32{1}
	dir := ask[*kmsg.DescribeLogDirsResponse](p, describe).Results[0]
	replica := dir.Topics[0].Partitions[0]
	p.shows("the replica", p.Topic+" 1 true 0 false", dir.Topics[0].Name, replica.PartitionIndex, replica.PartitionSize > 0, replica.OffsetLag, replica.IsFutureKey)
	equal(p.t, "whether the disk's size is known", 0 < dir.UsableBytes && dir.UsableBytes <= dir.TotalBytes, p.version(kmsg.KeyDescribeLogDirs) >= 4)

	move := kmsg.NewAlterReplicaLogDirsRequest()
	to := kmsg.Add(&move.Dirs)
	to.Path = dir.LogDir
	topic := kmsg.Add(&to.Topics)
	topic.Name, topic.Partitions = p.Topic, []int32{1}
	moved := ask[*kmsg.AlterReplicaLogDirsResponse](p, move).Results[0]
	p.shows("the replica that stays where it is", p.Topic+" 1", moved.TopicName, moved.Partitions[0].PartitionIndex)
	to.Path += "-missing"
	p.refused(move, kmsg.CodeLogDirNotFound)
}

func (p *probe) electLeaders() {
	req := kmsg.NewElectLeadersRequest()
	req.ElectionType = kmsg.ElectionPreferred
	topic := kmsg.AddSome(&req.TopicPartitions)
	topic.Topic, topic.Partitions = p.Topic, []int32{1}
	got := expect[*kmsg.ElectLeadersResponse](p, req, kmsg.CodeElectionNotNeeded).ReplicaElectionResults[0]
	p.shows("the partition", p.Topic+" 1", got.Topic, got.PartitionResult[0].PartitionID)
}

// reassign cannot see a move under way, as there is no second broker to move to.
func (p *probe) reassign() {
	req := kmsg.NewAlterPartitionReassignmentsRequest()
	topic := kmsg.Add(&req.Topics)
	topic.Name = p.Topic
	partition := kmsg.Add(&topic.Partitions)
	partition.PartitionIndex = 1
	p.refused(req, kmsg.CodeNoReassignmentInProgress)
	partition.Replicas = wire.Some([]int32{nodeID + 1})
	p.refused(req, kmsg.CodeInvalidReplicaAssignment)
	partition.Replicas = wire.Some([]int32{nodeID})
	got := ask[*kmsg.AlterPartitionReassignmentsResponse](p, req).Responses[0]
	p.shows("the partition", p.Topic+" 1", got.Name, got.Partitions[0].PartitionIndex)

	list := kmsg.NewListPartitionReassignmentsRequest()
	asked := kmsg.AddSome(&list.Topics)
	asked.Name, asked.PartitionIndexes = p.Topic, []int32{1}
	equal(p.t, "the number of moves", len(ask[*kmsg.ListPartitionReassignmentsResponse](p, list).Topics), 0)
}
