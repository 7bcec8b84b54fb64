package brokers

import (
	"fmt"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// ownMemberID returns an id for a member that names itself.
func (p *probe) ownMemberID() string { return p.topicID.String() }

func (p *probe) awaitShareCoordinator() {
	p.awaitCoordinator(kmsg.CoordinatorShare, fmt.Sprint(p.Group, ":", p.topicID, ":1"))
}

// setShareOffset makes the group start at an offset of partition 1, and returns the request.
func (p *probe) setShareOffset(offset int64) wire.Request {
	p.awaitShareCoordinator()
	req := kmsg.NewAlterShareGroupOffsetsRequest()
	req.GroupID = p.Group
	topic := kmsg.Add(&req.Topics)
	topic.TopicName = p.Topic
	partition := kmsg.Add(&topic.Partitions)
	partition.PartitionIndex, partition.StartOffset = 1, offset
	equal(p.t, "the topic's id", ask[*kmsg.AlterShareGroupOffsetsResponse](p, req).Responses[0].TopicID, p.topicID)
	return req
}

// awaitShareOffset waits until the group's start offset in partition 1 is the given one.
func (p *probe) awaitShareOffset(offset int64) kmsg.DescribeShareGroupOffsetsResponsePartition {
	p.t.Helper()
	req := kmsg.NewDescribeShareGroupOffsetsRequest()
	group := kmsg.Add(&req.Groups)
	group.GroupID = p.Group
	topic := kmsg.AddSome(&group.Topics)
	topic.TopicName, topic.Partitions = p.Topic, []int32{1}
	return await(p, fmt.Sprint("the group starts at ", offset), req, func(r *kmsg.DescribeShareGroupOffsetsResponse) bool {
		return r.Groups[0].Topics[0].Partitions[0].StartOffset == offset
	}).Groups[0].Topics[0].Partitions[0]
}

func (p *probe) shareOffsets() {
	p.Write(1, 5)
	p.setShareOffset(2)
	if got := p.awaitShareOffset(2); p.version(kmsg.KeyDescribeShareGroupOffsets) >= 1 {
		equal(p.t, "the lag", got.Lag, 3)
	}
	req := kmsg.NewDeleteShareGroupOffsetsRequest()
	req.GroupID = p.Group
	kmsg.Add(&req.Topics).TopicName = p.Topic
	equal(p.t, "the topic's id", ask[*kmsg.DeleteShareGroupOffsetsResponse](p, req).Responses[0].TopicID, p.topicID)
	p.awaitShareOffset(-1)
}

func (p *probe) joinShareGroup() {
	req := kmsg.NewShareGroupHeartbeatRequest()
	req.GroupID, req.MemberID, req.SubscribedTopicNames = p.Group, p.ownMemberID(), wire.Some([]string{p.Topic})
	grouptest.Eventually(p.t, "the member has the whole topic", func() bool {
		resp := ask[*kmsg.ShareGroupHeartbeatResponse](p, req)
		req.MemberEpoch = resp.MemberEpoch
		assigned := resp.Assignment.V.TopicPartitions
		return len(assigned) == 1 && assigned[0].TopicID == p.topicID && len(assigned[0].Partitions) == Partitions
	})
	g := ask[*kmsg.ShareGroupDescribeResponse](p, &kmsg.ShareGroupDescribeRequest{GroupIDs: []string{p.Group}}).Groups[0]
	m := g.Members[0]
	p.shows("the group", fmt.Sprint("Stable simple ", req.MemberID, " ", clientID, " ", p.Topic),
		g.GroupState, g.AssignorName, m.MemberID, m.ClientID, m.Assignment.TopicPartitions[0].TopicName)
}

func (p *probe) shareConsumer() {
	p.Write(1, 5)
	alter := p.setShareOffset(2)
	p.joinShareGroup()
	p.refused(alter, kmsg.CodeNonEmptyGroup)

	fetch := kmsg.NewShareFetchRequest()
	fetch.GroupID, fetch.MemberID = wire.Some(p.Group), wire.Some(p.ownMemberID())
	fetch.MaxWaitMs, fetch.MinBytes, fetch.MaxRecords, fetch.BatchSize = 100, 1, 100, 100
	wanted := kmsg.Add(&fetch.Topics)
	wanted.TopicID = p.topicID
	kmsg.Add(&wanted.Partitions).PartitionIndex = 1
	got := await(p, "records are acquired", fetch, func(r *kmsg.ShareFetchResponse) bool {
		fetch.ShareSessionEpoch++
		return len(r.Responses) > 0 && len(r.Responses[0].Partitions[0].AcquiredRecords) > 0
	}).Responses[0].Partitions[0]
	acquired := got.AcquiredRecords[0]
	p.shows("what was acquired", "2 4 1 true", acquired.FirstOffset, acquired.LastOffset, acquired.DeliveryCount, len(got.Records) > 0)

	ack := kmsg.NewShareAcknowledgeRequest()
	ack.GroupID, ack.MemberID, ack.ShareSessionEpoch = fetch.GroupID, fetch.MemberID, fetch.ShareSessionEpoch
	topic := kmsg.Add(&ack.Topics)
	topic.TopicID = p.topicID
	partition := kmsg.Add(&topic.Partitions)
	partition.PartitionIndex = 1
	batch := kmsg.Add(&partition.AcknowledgementBatches)
	batch.FirstOffset, batch.LastOffset, batch.AcknowledgeTypes = 2, 4, []int8{kmsg.AcknowledgeAccept, kmsg.AcknowledgeReject, kmsg.AcknowledgeRelease}
	ask[wire.Response](p, ack)
	ack.ShareSessionEpoch = kmsg.SessionEpochFinal
	p.refused(ack, kmsg.CodeInvalidRecordState)

	leave := &kmsg.ShareGroupHeartbeatRequest{GroupID: p.Group, MemberID: p.ownMemberID(), MemberEpoch: kmsg.MemberEpochLeave}
	equal(p.t, "the epoch after leaving", ask[*kmsg.ShareGroupHeartbeatResponse](p, leave).MemberEpoch, kmsg.MemberEpochLeave)
}

// shareState talks to the share coordinator as a broker would.
func (p *probe) shareState() {
	p.awaitShareCoordinator()
	ask[wire.Response](p, &kmsg.InitializeShareGroupStateRequest{GroupID: p.Group, Topics: []kmsg.InitializeShareGroupStateRequestStateData{{
		TopicID: p.topicID, Partitions: []kmsg.InitializeShareGroupStateRequestPartitionData{{Partition: 1, StateEpoch: 3, StartOffset: 10}},
	}}})
	ask[wire.Response](p, &kmsg.WriteShareGroupStateRequest{GroupID: p.Group, Topics: []kmsg.WriteShareGroupStateRequestStateData{{
		TopicID: p.topicID, Partitions: []kmsg.WriteShareGroupStateRequestPartitionData{{
			Partition: 1, StateEpoch: 3, StartOffset: 11, DeliveryCompleteCount: 2,
			StateBatches: []kmsg.WriteShareGroupStateRequestStateBatch{{FirstOffset: 12, LastOffset: 13, DeliveryState: 2, DeliveryCount: 1}},
		}},
	}}})
	state := ask[*kmsg.ReadShareGroupStateResponse](p, &kmsg.ReadShareGroupStateRequest{GroupID: p.Group, Topics: []kmsg.ReadShareGroupStateRequestStateData{{
		TopicID: p.topicID, Partitions: []kmsg.ReadShareGroupStateRequestPartitionData{{Partition: 1}},
	}}}).Results[0].Partitions[0]
	batch := state.StateBatches[0]
	p.shows("the state", "3 11 12 13 2 1", state.StateEpoch, state.StartOffset, batch.FirstOffset, batch.LastOffset, batch.DeliveryState, batch.DeliveryCount)

	summary := &kmsg.ReadShareGroupStateSummaryRequest{GroupID: p.Group, Topics: []kmsg.ReadShareGroupStateSummaryRequestStateSummaryData{{
		TopicID: p.topicID, Partitions: []kmsg.ReadShareGroupStateSummaryRequestPartitionData{{Partition: 1}},
	}}}
	got := ask[*kmsg.ReadShareGroupStateSummaryResponse](p, summary).Results[0].Partitions[0]
	p.shows("its summary", "3 11", got.StateEpoch, got.StartOffset)
	if p.version(kmsg.KeyWriteShareGroupState) >= 1 && p.version(kmsg.KeyReadShareGroupStateSummary) >= 1 {
		equal(p.t, "the count of finished deliveries", got.DeliveryCompleteCount, 2)
	}

	ask[wire.Response](p, &kmsg.DeleteShareGroupStateRequest{GroupID: p.Group, Topics: []kmsg.DeleteShareGroupStateRequestStateData{{
		TopicID: p.topicID, Partitions: []kmsg.DeleteShareGroupStateRequestPartitionData{{Partition: 1}},
	}}})
	equal(p.t, "the start offset after deleting", ask[*kmsg.ReadShareGroupStateSummaryResponse](p, summary).Results[0].Partitions[0].StartOffset, -1)
}
