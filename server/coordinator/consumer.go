package coordinator

import (
	"slices"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A consumerGroup is a group whose members use ConsumerGroupHeartbeat (KIP-848).
//
// A change of members, subscriptions or topics raises the group's epoch. The assignor then gives
// each member a target, and each member moves towards its target in its own heartbeats.
type consumerGroup struct {
	env         *env
	epoch       int32
	targetEpoch int32     // the epoch for which the targets were computed; never above epoch
	assignedAt  time.Time // when they were; zero if the next run need not wait
	emptiedAt   time.Time

	members       roster[*consumerMember]
	subscriptions subscriptions
	held          map[partition]struct{} // what any member is assigned or still has to revoke
	charged       int                    // for the partitions
}

// firstEpoch is that of a new group, so that no member's epoch is ever the 0 of a join.
const firstEpoch = 1

func newConsumerGroup(e *env) *consumerGroup {
	return &consumerGroup{
		env:           e,
		epoch:         firstEpoch,
		targetEpoch:   firstEpoch,
		subscriptions: newSubscriptions(&e.topics),
		held:          map[partition]struct{}{},
	}
}

func (g *consumerGroup) isEmpty() bool { return len(g.members.list) == 0 }

func (g *consumerGroup) emptySince() time.Time { return g.emptiedAt }

// state returns Kafka's name for the group's phase.
func (g *consumerGroup) state() string {
	isBehind := func(m *consumerMember) bool { return !m.hasReached(g.targetEpoch) }
	switch {
	case g.isEmpty():
		return "Empty"
	case g.targetEpoch < g.epoch:
		return "Assigning"
	case slices.ContainsFunc(g.members.list, isBehind):
		return "Reconciling"
	}
	return "Stable"
}

func (g *consumerGroup) listing() kmsg.ListGroupsResponseListedGroup {
	return kmsg.ListGroupsResponseListedGroup{ProtocolType: consumerProtocolType, GroupState: g.state(), GroupType: "consumer"}
}

func (g *consumerGroup) subscribedTopics() func(string) bool { return g.subscriptions.includes }

func (g *consumerGroup) close() {}

func (g *consumerGroup) newMember() *consumerMember {
	m := &consumerMember{previousEpoch: -1}
	m.session.fire = func() { g.expel(m) }
	m.revocation.fire = m.session.fire
	return m
}

// expel removes members. Their partitions are free at once.
func (g *consumerGroup) expel(members ...*consumerMember) {
	for _, m := range members {
		g.env.stop(&m.session)
		g.env.stop(&m.revocation)
		g.env.memory.charge(&m.charged, 0)
		g.setHoldings(m, nil, nil)
		g.subscriptions.remove(m.subscription)
		g.members.remove(m)
	}
	g.subscriptions.noteTopics()
	g.epoch++
	if g.isEmpty() {
		g.targetEpoch = g.epoch // there is nothing to assign
		g.assignedAt = time.Time{}
		g.emptiedAt = g.env.now
		g.held = map[partition]struct{}{} // a map never shrinks
		g.env.memory.charge(&g.charged, 0)
	}
}

func (g *consumerGroup) leave(members []kmsg.LeaveGroupResponseMemberResponse) {
	var leaving []*consumerMember
	isLeaving := map[*consumerMember]bool{}
	for i := range members {
		m, code := g.members.findLeaving(members[i].MemberID, members[i].GroupInstanceID)
		members[i].ErrorCode = code
		if code == kmsg.CodeNone && !isLeaving[m] {
			isLeaving[m] = true
			leaving = append(leaving, m)
		}
	}
	if len(leaving) > 0 {
		g.expel(leaving...)
	}
}

func (g *consumerGroup) admitCommit(req *kmsg.OffsetCommitRequest, version int16, offsets []Offset) wire.ErrorCode {
	epoch := req.GenerationIDOrMemberEpoch
	m := g.members.byID[req.MemberID]
	switch {
	case epoch < 0 && g.isEmpty():
		return kmsg.CodeNone // a tool, or a consumer that assigns itself
	case m == nil:
		return kmsg.CodeUnknownMemberID
	case version < commitMemberEpochSince:
		return kmsg.CodeUnsupportedVersion
	case epoch == m.epoch:
		return kmsg.CodeNone
	case epoch > m.epoch:
		return kmsg.CodeStaleMemberEpoch
	}
	// A commit may cross a heartbeat. An older epoch does for what the member has held since then.
	for _, o := range offsets {
		if !m.hasHeldSince(partition{o.TopicID, o.Partition}, epoch) {
			return kmsg.CodeStaleMemberEpoch
		}
	}
	return kmsg.CodeNone
}

// checkFetch decides whether offsets may be read. Anyone may who does not claim to be a member.
func (g *consumerGroup) checkFetch(memberID wire.Null[string], epoch int32) wire.ErrorCode {
	m := g.members.byID[memberID.V]
	switch {
	case !memberID.Valid && epoch < 0:
		return kmsg.CodeNone
	case m == nil:
		return kmsg.CodeUnknownMemberID
	case epoch != m.epoch:
		return kmsg.CodeStaleMemberEpoch
	}
	return kmsg.CodeNone
}

func (g *consumerGroup) moved() {
	for _, m := range g.members.list {
		g.env.start(&m.session, g.env.cfg.ConsumerSessionTimeout)
		if len(m.revoking) > 0 {
			g.env.start(&m.revocation, m.rebalanceTimeout)
		}
	}
}
