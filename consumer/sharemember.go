package consumer

import (
	"slices"
	"time"

	"github.com/kcodec/kcodec/kmsg"
)

// A ShareMember is a member of a share group (KIP-932). It fills ShareGroupHeartbeat requests and
// digests their responses. Several members may read one partition, so nothing is revoked or
// confirmed: the member just fetches from its latest assignment.
//
// Set GroupID, MemberID and Topics. Then, for as long as the member runs: call Fill, send the
// request to the group's coordinator, give the response to Handle, and wait for Delay. Only one
// heartbeat may be in flight. If it gets no response, just call Fill again.
//
// A ShareMember must not be copied after its first use.
type ShareMember struct {
	GroupID string
	// MemberID names the member until its process ends, in ShareFetch too. It must be the String of
	// a random wire.UUID.
	MemberID string
	// RackID is the rack that the consumer runs in, if any.
	RackID string
	// Topics is the subscription. It may be changed between heartbeats.
	Topics []string

	state heartbeats
}

// Fill resets req and makes it the next heartbeat. It has every field when the member joins, and
// after a heartbeat that failed or was not answered. Otherwise it has only what has changed.
func (m *ShareMember) Fill(req *kmsg.ShareGroupHeartbeatRequest) {
	full := m.state.begin()
	req.Reset()
	req.GroupID, req.MemberID, req.MemberEpoch = m.GroupID, m.MemberID, m.state.epoch
	m.state.fillTopics(&req.SubscribedTopicNames, m.Topics, full)
	fillSetting(&req.RackID, &m.state.sentRack, m.RackID, full)
}

// FillLeave resets req and makes it the heartbeat that leaves the group. A later Fill joins again.
func (m *ShareMember) FillLeave(req *kmsg.ShareGroupHeartbeatRequest) {
	req.Reset()
	req.GroupID, req.MemberID, req.MemberEpoch = m.GroupID, m.MemberID, kmsg.MemberEpochLeave
	m.state.leave()
}

// Handle digests the response to the last heartbeat. If it has an error code, Handle returns what
// to do about it, and the code as an error, with the broker's explanation.
//
// After [ActionRejoinLost] just go on: the assignment is empty, and the next heartbeat joins
// again. The member is out of the group after [ActionFail] too, unless the code is
// TOPIC_AUTHORIZATION_FAILED.
func (m *ShareMember) Handle(resp *kmsg.ShareGroupHeartbeatResponse) (Action, error) {
	if resp.ErrorCode != kmsg.CodeNone {
		return m.state.refused(kmsg.KeyShareGroupHeartbeat, resp.ErrorCode, resp.ErrorMessage)
	}
	if m.state.leaving {
		return ActionNone, nil
	}
	m.state.accepted(&m.MemberID, resp.MemberID, resp.MemberEpoch, resp.HeartbeatIntervalMs)
	if resp.Assignment.Valid {
		var target []PartitionID
		for _, t := range resp.Assignment.V.TopicPartitions {
			target = appendIDs(target, t.TopicID, t.Partitions)
		}
		m.state.target = sortedIDs(target)
	}
	return ActionNone, nil
}

// Assignment returns the partitions to fetch from, sorted. The caller may keep or change the slice.
func (m *ShareMember) Assignment() []PartitionID { return slices.Clone(m.state.target) }

// target is Assignment without the copy.
func (m *ShareMember) target() []PartitionID { return m.state.target }

// doubt makes the next heartbeat carry every field, so that it is answered with the whole assignment.
func (m *ShareMember) doubt() { m.state.inDoubt = true }

// Epoch returns the member epoch. It is 0 while the member is not in the group.
func (m *ShareMember) Epoch() int32 { return m.state.epoch }

// Delay returns how long after the last heartbeat the next is due. That is the coordinator's
// interval, or 100 ms after a failure. It is 0 if the member has to join, or Topics has changed.
func (m *ShareMember) Delay() time.Duration {
	return m.state.delay(!slices.Equal(m.Topics, m.state.sentTopics))
}
