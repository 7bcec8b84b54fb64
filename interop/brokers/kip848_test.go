package brokers

import (
	"fmt"
	"slices"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func heartbeatCode(r *kmsg.ConsumerGroupHeartbeatResponse) wire.ErrorCode { return r.ErrorCode }

// joinKIP848 joins, waits for the broker to assign the whole topic, and acknowledges that.
// It returns the member's next heartbeat.
func (p *probe) joinKIP848(version int16) *kmsg.ConsumerGroupHeartbeatRequest {
	req := kmsg.NewConsumerGroupHeartbeatRequest()
	req.GroupID, req.RebalanceTimeoutMs = p.Group, 30_000
	req.SubscribedTopicNames = wire.Some([]string{p.Topic})
	req.TopicPartitions.Valid = true // a joining member owns nothing, and must say so
	if version >= 1 {                // KIP-1082: the member names itself
		req.MemberID = wire.UUID([]byte(fmt.Sprintf("%16s", p.Group))).String()
	}
	var assigned []kmsg.ConsumerGroupHeartbeatResponseTopicPartitions
	grouptest.Eventually(p.t, "the member has an assignment", func() bool {
		resp := succeed(p.conn, version, req, heartbeatCode)
		if resp.MemberID.Valid {
			req.MemberID = resp.MemberID.V
		}
		req.MemberEpoch, assigned = resp.MemberEpoch, resp.Assignment.V.TopicPartitions
		return len(assigned) > 0
	})
	slices.Sort(assigned[0].Partitions)
	equal(p.t, "the assignment", fmt.Sprint(assigned[0].TopicID, assigned[0].Partitions), fmt.Sprint(p.topicID, []int{0, 1, 2, 3}))

	owned := kmsg.AddSome(&req.TopicPartitions)
	owned.TopicID, owned.Partitions = assigned[0].TopicID, assigned[0].Partitions
	req.MemberEpoch = succeed(p.conn, version, req, heartbeatCode).MemberEpoch
	return req
}

// consumerGroupHeartbeat lives a KIP-848 member's life: join, commit, read the offset, leave.
func (p *probe) consumerGroupHeartbeat(version int16) {
	member := p.joinKIP848(version)

	commit := kmsg.NewOffsetCommitRequest()
	commit.GroupID, commit.MemberID, commit.GenerationIDOrMemberEpoch = p.Group, member.MemberID, member.MemberEpoch
	topic := kmsg.Add(&commit.Topics)
	topic.Name, topic.TopicID = p.Topic, p.topicID
	kmsg.Add(&topic.Partitions).CommittedOffset = 42
	succeed(p.conn, p.newest(kmsg.KeyOffsetCommit), commit, func(r *kmsg.OffsetCommitResponse) wire.ErrorCode { return r.Topics[0].Partitions[0].ErrorCode })

	fetch, fetchVersion := kmsg.NewOffsetFetchRequest(), p.newest(kmsg.KeyOffsetFetch)
	fetch.SetGroup(fetchVersion, p.Group)
	fetch.SetMember(member.MemberID, member.MemberEpoch)
	fetch.SetAllTopics()
	offsets, err := send[*kmsg.OffsetFetchResponse](p.conn, fetchVersion, fetch).AppendOffsets(nil, fetchVersion, fetch)
	if err != nil || len(offsets) != 1 || offsets[0].CommittedOffset != 42 {
		p.t.Errorf("the group's offsets are %+v, %v; want 42 alone", offsets, err)
	}
	fetch.SetMember("a stranger", member.MemberEpoch)
	_, err = send[*kmsg.OffsetFetchResponse](p.conn, fetchVersion, fetch).AppendOffsets(nil, fetchVersion, fetch)
	equal(p.t, "the answer to a stranger", err, kmsg.CodeUnknownMemberID.Err())

	leave := kmsg.NewConsumerGroupHeartbeatRequest()
	leave.GroupID, leave.MemberID, leave.MemberEpoch = p.Group, member.MemberID, -1
	equal(p.t, "the epoch after leaving", succeed(p.conn, version, leave, heartbeatCode).MemberEpoch, -1)
}

func (p *probe) consumerGroupDescribe(version int16) {
	member := p.joinKIP848(p.newest(kmsg.KeyConsumerGroupHeartbeat))
	req := kmsg.NewConsumerGroupDescribeRequest()
	req.GroupIDs = []string{p.Group}
	g := succeed(p.conn, version, req, func(r *kmsg.ConsumerGroupDescribeResponse) wire.ErrorCode { return r.Groups[0].ErrorCode }).Groups[0]
	m := g.Members[0]
	equal(p.t, "the member", [...]string{m.MemberID, m.ClientID, m.SubscribedTopicNames[0]}, [...]string{member.MemberID, clientID, p.Topic})
	equal(p.t, "its epoch", m.MemberEpoch, member.MemberEpoch)
	held := m.Assignment.TopicPartitions[0]
	equal(p.t, "its assignment", fmt.Sprint(held.TopicName, held.TopicID, len(held.Partitions)), fmt.Sprint(p.Topic, p.topicID, Partitions))
}
