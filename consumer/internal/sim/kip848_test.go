package sim

import (
	"slices"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

type heartbeatGroup struct {
	*world
	epoch   int32
	members []*heartbeatMember
}

type heartbeatMember struct {
	id              string
	instance        wire.Null[string]
	epoch, previous int32
	topics          []string

	target, assigned, revoking []consumer.PartitionID
	heard, revokeBy            time.Time
}

func (g *heartbeatGroup) moved() {
	for _, m := range g.members {
		m.heard = g.now
	}
}

func (g *heartbeatGroup) find(match func(*heartbeatMember) bool) *heartbeatMember {
	if i := slices.IndexFunc(g.members, match); i >= 0 {
		return g.members[i]
	}
	return nil
}

func (g *heartbeatGroup) mayCommit(req *kmsg.OffsetCommitRequest) wire.ErrorCode {
	switch m := g.find(func(m *heartbeatMember) bool { return m.id == req.MemberID }); {
	case m == nil:
		return kmsg.CodeUnknownMemberID
	case m.epoch != req.GenerationIDOrMemberEpoch:
		return kmsg.CodeStaleMemberEpoch
	}
	return kmsg.CodeNone
}

func (g *heartbeatGroup) expire() {
	g.members = slices.DeleteFunc(g.members, func(m *heartbeatMember) bool {
		return g.now.Sub(m.heard) > sessionTimeout || len(m.revoking) > 0 && g.now.After(m.revokeBy)
	})
}

func (g *heartbeatGroup) serve(c *call) {
	req := c.req.(*kmsg.ConsumerGroupHeartbeatRequest)
	var owned []consumer.PartitionID
	for _, t := range req.TopicPartitions.V {
		for _, index := range t.Partitions {
			owned = append(owned, consumer.PartitionID{TopicID: t.TopicID, Index: index})
		}
	}
	m, code := g.admit(req, owned)
	if m == nil {
		c.refuse(code)
		return
	}
	resp := &kmsg.ConsumerGroupHeartbeatResponse{MemberID: wire.Some(m.id), MemberEpoch: req.MemberEpoch, HeartbeatIntervalMs: 1000}
	if m.heard = g.now; req.SubscribedTopicNames.Valid {
		m.topics = req.SubscribedTopicNames.V
	}
	switch before := m.assigned; req.MemberEpoch {
	case kmsg.MemberEpochLeave:
		g.members = slices.DeleteFunc(g.members, func(other *heartbeatMember) bool { return other == m })
	case kmsg.MemberEpochLeaveStatic:
		m.epoch, m.revoking = req.MemberEpoch, nil
	default:
		if req.TopicPartitions.Valid && len(without(m.revoking, owned)) == len(m.revoking) {
			m.revoking = nil
		}
		g.plan()
		g.reconcile(m)
		resp.MemberEpoch, resp.Assignment.Valid = m.epoch, !slices.Equal(before, m.assigned) || req.SubscribedTopicNames.Valid && req.TopicPartitions.Valid
		for i := 0; resp.Assignment.Valid && i < len(m.assigned); i++ {
			if i == 0 || m.assigned[i].TopicID != m.assigned[i-1].TopicID {
				kmsg.Add(&resp.Assignment.V.TopicPartitions).TopicID = m.assigned[i].TopicID
			}
			t := &resp.Assignment.V.TopicPartitions[len(resp.Assignment.V.TopicPartitions)-1]
			t.Partitions = append(t.Partitions, m.assigned[i].Index)
		}
	}
	c.answer(resp)
}

func (g *heartbeatGroup) admit(req *kmsg.ConsumerGroupHeartbeatRequest, owned []consumer.PartitionID) (*heartbeatMember, wire.ErrorCode) {
	m := g.find(func(m *heartbeatMember) bool {
		return m.id == req.MemberID || req.InstanceID.Valid && m.instance == req.InstanceID
	})
	switch joins := req.MemberEpoch == kmsg.MemberEpochJoin; {
	case joins && m == nil:
		m = &heartbeatMember{id: req.MemberID, instance: req.InstanceID}
		g.members, g.epoch = append(g.members, m), g.epoch+1
	case joins && m.epoch == kmsg.MemberEpochLeaveStatic:
		m.id, m.epoch = req.MemberID, 0
	case joins && m.instance.Valid:
		return nil, kmsg.CodeUnreleasedInstanceID
	case m == nil:
		return nil, kmsg.CodeUnknownMemberID
	case m.id != req.MemberID:
		return nil, kmsg.CodeFencedInstanceID
	case req.MemberEpoch <= 0 || req.MemberEpoch == m.epoch:
	case req.MemberEpoch != m.previous || !req.TopicPartitions.Valid || len(without(owned, m.assigned)) > 0:
		return nil, kmsg.CodeFencedMemberEpoch
	}
	return m, kmsg.CodeNone
}

// plan deals the partitions to their subscribers.
func (g *heartbeatGroup) plan() {
	targets := map[*heartbeatMember][]consumer.PartitionID{}
	for _, t := range g.topics.sorted() {
		readers := slices.DeleteFunc(slices.Clone(g.members), func(m *heartbeatMember) bool { return !slices.Contains(m.topics, t.name) })
		for i := 0; len(readers) > 0 && i < len(t.partitions); i++ {
			m := readers[i%len(readers)]
			targets[m] = append(targets[m], consumer.PartitionID{TopicID: t.id, Index: int32(i)})
		}
	}
	for _, m := range g.members {
		if !slices.Equal(m.target, targets[m]) {
			m.target, g.epoch = targets[m], g.epoch+1
		}
	}
}

// reconcile has m revoke first. It then gets the group's epoch, and the partitions that are free.
func (g *heartbeatGroup) reconcile(m *heartbeatMember) {
	if len(m.revoking) > 0 {
		return
	}
	if m.revoking = without(m.assigned, m.target); len(m.revoking) > 0 && m.epoch > 0 {
		m.assigned, m.revokeBy = without(m.assigned, m.revoking), g.now.Add(rebalanceTimeout)
		return
	}
	if m.assigned, m.revoking = m.target, nil; m.epoch != g.epoch {
		m.previous, m.epoch = m.epoch, g.epoch
	}
	for _, other := range g.members {
		if other != m {
			m.assigned = without(without(m.assigned, other.assigned), other.revoking)
		}
	}
}

func without(list, others []consumer.PartitionID) []consumer.PartitionID {
	return slices.DeleteFunc(slices.Clone(list), func(p consumer.PartitionID) bool { return slices.Contains(others, p) })
}
