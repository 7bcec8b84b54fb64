package consumer

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A HeartbeatMember is a member of a KIP-848 consumer group, in which the coordinator makes the
// assignment. It fills ConsumerGroupHeartbeat requests and digests their responses.
//
// Set GroupID, MemberID and a subscription. Then, for as long as the member runs:
//
//  1. Call Fill, send the request to the group's coordinator, and give the response to Handle.
//  2. Stop reading the partitions in ToRevoke, commit for them unless Lost is true, and call Revoked.
//  3. Call Added for the partitions in ToAdd, and start reading them.
//  4. Wait for Delay.
//
// Heartbeats may go on while steps 2 and 3 take their time, but only one may be in flight. If one
// gets no response, just call Fill again. The subscription may be changed between heartbeats.
//
// The slices that its methods return are sorted, and the caller may keep or change them.
// A HeartbeatMember must not be copied after its first use.
type HeartbeatMember struct {
	GroupID string
	// MemberID names the member until its process ends. Make it up at random, as with
	// [crypto/rand.Text]. Only v0 takes an empty one; Handle then sets the coordinator's choice.
	MemberID string
	// InstanceID makes the member static: it keeps its partitions while it is restarted.
	InstanceID string
	// RackID is the rack that the consumer runs in, if any.
	RackID string

	// Topics and TopicRegex are the subscription. The pattern has RE2 syntax, and needs v1.
	Topics     []string
	TopicRegex string
	// ServerAssignor picks one of the broker's assignors, such as "uniform" or "range". If it is
	// empty, the broker picks.
	ServerAssignor string
	// RebalanceTimeout is how long the member may take to revoke partitions before the coordinator
	// removes it; 0 means 5 minutes.
	RebalanceTimeout time.Duration

	state   heartbeats
	owned   map[PartitionID]struct{} // from Added until Revoked
	surplus int                      // how many of owned the assignment lacks
	lost    bool                     // the coordinator has taken all of owned away

	sentRegex, sentAssignor string
	sentTimeoutMs           int32
	sentClaim               []PartitionID
	hadRegex                bool
	claimChanged            bool // since sentClaim
}

// Fill resets req and makes it the next heartbeat. It has every field when the member joins, and
// after a heartbeat that failed or was not answered. Otherwise it has only what has changed.
func (m *HeartbeatMember) Fill(req *kmsg.ConsumerGroupHeartbeatRequest) {
	full := m.state.begin()
	m.identify(req, m.state.epoch)
	m.state.fillTopics(&req.SubscribedTopicNames, m.Topics, full)
	fillSetting(&req.RackID, &m.state.sentRack, m.RackID, full)
	fillSetting(&req.ServerAssignor, &m.sentAssignor, m.ServerAssignor, full)
	// An empty pattern drops the one before. A member that never had one sends none, as v0 needs.
	if m.hadRegex = m.hadRegex || m.TopicRegex != ""; m.hadRegex && (full || m.TopicRegex != m.sentRegex) {
		req.SubscribedTopicRegex, m.sentRegex = wire.Some(m.TopicRegex), m.TopicRegex
	}
	if ms := m.timeoutMs(); full || ms != m.sentTimeoutMs {
		req.RebalanceTimeoutMs, m.sentTimeoutMs = ms, ms
	}
	if full || m.claimChanged {
		m.sentClaim, m.claimChanged = m.claim(), false
		req.TopicPartitions.Valid = true
		var t *kmsg.ConsumerGroupHeartbeatRequestTopicPartitions
		for _, p := range m.sentClaim {
			if t == nil || t.TopicID != p.TopicID {
				t = kmsg.AddSome(&req.TopicPartitions)
				t.TopicID = p.TopicID
			}
			t.Partitions = append(t.Partitions, p.Index)
		}
	}
}

// FillLeave resets req and makes it the heartbeat that leaves the group. Commit first: after this
// call the member's partitions are lost. A later Fill joins again.
//
// A static member leaves with the epoch -2, so that its partitions wait for its successor until
// the session times out. To give them up for good, set req.MemberEpoch to [kmsg.MemberEpochLeave].
func (m *HeartbeatMember) FillLeave(req *kmsg.ConsumerGroupHeartbeatRequest) {
	epoch := kmsg.MemberEpochLeave
	if m.InstanceID != "" {
		epoch = kmsg.MemberEpochLeaveStatic
	}
	m.identify(req, epoch)
	m.state.leave()
	m.retarget()
}

func (m *HeartbeatMember) identify(req *kmsg.ConsumerGroupHeartbeatRequest, epoch int32) {
	req.Reset()
	req.GroupID, req.MemberID, req.MemberEpoch = m.GroupID, m.MemberID, epoch
	if m.InstanceID != "" { // in every heartbeat, so that the coordinator can fence a duplicate
		req.InstanceID = wire.Some(m.InstanceID)
	}
}

func (m *HeartbeatMember) timeoutMs() int32 {
	if m.RebalanceTimeout <= 0 {
		return int32((5 * time.Minute).Milliseconds())
	}
	return int32(min(max(m.RebalanceTimeout.Milliseconds(), 1), math.MaxInt32))
}

// claim returns the partitions to report as owned. It includes those that are yet to be
// added: the coordinator may give away at once whatever a heartbeat leaves out, and the caller may
// add them while that heartbeat is in flight.
func (m *HeartbeatMember) claim() []PartitionID {
	if m.lost || m.surplus == 0 {
		return m.state.target
	}
	return sortedIDs(slices.AppendSeq(slices.Clone(m.state.target), maps.Keys(m.owned)))
}

// Handle digests the response to the last heartbeat. If it has an error code, Handle returns what
// to do about it, and the code as an error, with the broker's explanation.
//
// After [ActionRejoinLost] just go on: ToRevoke has every partition, and the next heartbeat joins
// again. The member is out of the group after [ActionFail] too, unless the code is
// TOPIC_AUTHORIZATION_FAILED.
func (m *HeartbeatMember) Handle(resp *kmsg.ConsumerGroupHeartbeatResponse) (Action, error) {
	if resp.ErrorCode != kmsg.CodeNone {
		defer m.retarget()
		return m.state.refused(kmsg.KeyConsumerGroupHeartbeat, resp.ErrorCode, resp.ErrorMessage)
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
		m.retarget()
	}
	return ActionNone, nil
}

// retarget brings up to date what follows from the assignment.
func (m *HeartbeatMember) retarget() {
	m.surplus = len(m.owned)
	for _, p := range m.state.target {
		if m.owns(p) {
			m.surplus--
		}
	}
	m.noteLoss()
	m.claimChanged = !slices.Equal(m.claim(), m.sentClaim)
}

func (m *HeartbeatMember) owns(p PartitionID) bool {
	_, ok := m.owned[p]
	return ok
}

func (m *HeartbeatMember) noteLoss() {
	m.lost = len(m.owned) > 0 && (m.lost || m.state.epoch == kmsg.MemberEpochJoin)
}

// Epoch returns the member epoch, for OffsetCommit and OffsetFetch. It is 0 while the member is
// not in the group.
func (m *HeartbeatMember) Epoch() int32 { return m.state.epoch }

// Delay returns how long after the last heartbeat the next is due. That is the coordinator's
// interval, or 100 ms after a failure. It is 0 if the member has to join, or has an assignment, a
// revocation or a subscription to report, so ask again after Revoked.
func (m *HeartbeatMember) Delay() time.Duration {
	return m.state.delay(m.claimChanged || !slices.Equal(m.Topics, m.state.sentTopics) || m.TopicRegex != m.sentRegex)
}

// Owned returns the partitions that have been added and not revoked.
func (m *HeartbeatMember) Owned() []PartitionID {
	return slices.SortedFunc(maps.Keys(m.owned), PartitionID.Compare)
}

// Lost reports whether the member was removed from the group with the partitions in ToRevoke.
// Other members may be reading them, so do not commit for them.
func (m *HeartbeatMember) Lost() bool { return m.lost }

// ToRevoke returns the owned partitions that the member must give up. Unless they are lost, their
// next owner waits until Revoked is called.
func (m *HeartbeatMember) ToRevoke() []PartitionID {
	switch {
	case m.lost: // even those that come back: another member may have moved their offsets
		return m.Owned()
	case m.surplus == 0:
		return nil
	}
	return slices.DeleteFunc(m.Owned(), m.state.assigned)
}

// Revoked records that the member has stopped reading the partitions, and has made its last commit
// for them. The next heartbeat tells the coordinator.
func (m *HeartbeatMember) Revoked(partitions ...PartitionID) {
	for _, p := range partitions {
		if m.owns(p) {
			delete(m.owned, p)
			m.countSurplus(p, -1)
		}
	}
	m.noteLoss()
}

func (m *HeartbeatMember) countSurplus(p PartitionID, change int) {
	if !m.state.assigned(p) {
		m.surplus += change
		m.claimChanged = m.claimChanged || !m.lost
	}
}

// ToAdd returns the assigned partitions that the member does not own yet. There are none until
// everything in ToRevoke has been revoked. Metadata gives the names of their topics; a partition
// whose topic it does not know yet may be left for later.
func (m *HeartbeatMember) ToAdd() []PartitionID {
	if m.lost || m.surplus > 0 || len(m.owned) == len(m.state.target) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(m.state.target), m.owns)
}

// Added records that the member starts to read partitions from ToAdd. If a heartbeat has taken one
// away in the meantime, ToRevoke has it.
func (m *HeartbeatMember) Added(partitions ...PartitionID) {
	if m.owned == nil {
		m.owned = map[PartitionID]struct{}{}
	}
	for _, p := range partitions {
		if !m.owns(p) {
			m.owned[p] = struct{}{}
			m.countSurplus(p, +1)
		}
	}
	m.noteLoss()
}
