package consumer

import (
	"cmp"
	"errors"
	"log/slog"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/commit"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// classic is the protocol of JoinGroup, SyncGroup and Heartbeat, in which a member makes the assignment.
type classic struct {
	seat
	sub        Subscription
	id         string
	generation int32 // of the last JoinGroup, which the coordinator goes by even if SyncGroup fails
	state      classicState

	mustRejoin     bool // a stable member joins again once it has handed over
	mustAdd        bool // what sub owns, once the lease allows
	mustSplit      bool // sub may own partitions that the member cannot keep while it joins
	isLeaveRefused bool
	joins          pace.Limiter

	recheckAt   pace.Time
	protocol    wire.Null[string] // that the coordinator has chosen
	leader      *Leader           // while syncing, if the member leads
	isInherited bool              // this is the first generation of a static member's id
	sizes       sizeWatch

	// A member that keeps partitions during a rebalance keeps their lease with heartbeats on the side,
	// since the coordinator holds its JoinGroup.
	side      *conn.Link
	sideRetry pace.Backoff
}

type classicState uint8

const (
	outside classicState = iota // the next request is JoinGroup
	joining                     // it is in flight
	syncing                     // the next request is SyncGroup, or that is in flight
	stable
)

func newClassic(s seat) *classic {
	return &classic{
		seat:  s,
		sub:   Subscription{Assignors: s.cfg.Assignors, CustomAssignor: s.cfg.CustomAssignor},
		sizes: sizeWatch{cluster: s.cluster},
		side:  s.cluster.NewCoordinatorLink(),
	}
}

func (m *classic) step(now situation) bool {
	if now.isAway {
		return m.stepAway()
	}
	m.isAway = false
	m.isLeaveRefused = false
	m.enforceLease(now.isHolding)
	if m.state == stable {
		m.keepUp()
	}
	if m.state == outside || m.state == stable && m.mustRejoin {
		m.prepare(now)
	}
	m.noteTrying(m.state != stable || !m.hasLease())
	if m.hasDecided() {
		return true
	}
	sent := m.beatOnTheSide(now) || m.recheckCoordinator()
	if !m.hasRequestDue(now) || !m.acquire() {
		return sent
	}
	switch {
	case m.state == outside:
		m.join()
	case m.state == syncing:
		m.sync()
	case m.clock.Reached(m.nextBeat()):
		m.beat()
	default:
		m.describe()
	}
	return true
}

func (m *classic) stepAway() bool {
	if !m.isAway {
		m.isAway = true
		m.noteTrying(false)
		m.lose(errStoppedPolling)
		return true
	}
	return !m.hasLeft() && m.leave()
}

// keepUp adds what a stable member has been assigned, and watches for a reason to join again.
func (m *classic) keepUp() {
	if m.mustAdd && m.hasLease() {
		m.mustAdd = false
		m.decide(change{kind: adding, partitions: m.sub.Owned()})
	}
	if m.sizes.noticeChange(m.sub.Topics) {
		m.journal.Log(slog.LevelInfo, "joining again, as the topics have changed")
		m.mustRejoin = true
	}
}

// prepare gives up what the member may not keep while it joins. Heartbeats go on meanwhile.
func (m *classic) prepare(now situation) {
	if !m.mayJoin(now) {
		return
	}
	if topics, _ := m.cluster.Subscribed(); m.mustSplit || !sameSlice(topics, m.sub.Topics) {
		m.mustSplit = false
		m.sub.Topics = topics
		m.decide(change{kind: revoking, partitions: m.sub.Revoke()})
	}
	if now.isHandedOver && !m.hasDecided() && !m.link.Busy() {
		m.state = outside
	}
}

// sameSlice reports whether a and b are one slice, which is quicker than to compare their elements.
func sameSlice[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// hasRequestDue reports whether the next request of this state may be sent.
func (m *classic) hasRequestDue(now situation) bool {
	switch m.state {
	case outside:
		if now.isClosing { // only for a commit's sake
			return m.id != "" && now.commitNeedsEpoch
		}
		return m.mayJoin(now) && now.isHandedOver && m.clock.Reached(m.joins.Until())
	case syncing: // a leader first needs the partition counts of all members' topics
		return m.sizes.isFresh()
	case stable:
		return m.sizes.mustAudit() || m.clock.Reached(m.nextBeat())
	}
	return false
}

func (m *classic) nextBeat() pace.Time { return m.renewedAt.Add(m.cfg.HeartbeatInterval) }

func (m *classic) deadline() pace.Time {
	return m.clock.Next(m.nextBeat(), m.leaseEnd(), m.retry.Until(), m.sideRetry.Until(), m.joins.Until(), m.nextRecheck())
}

// heartbeat sends one on a link. Done gets nil if the coordinator has taken it as a sign of life.
func (m *classic) heartbeat(link *conn.Link, done func(err error, isRebalancing bool)) {
	req := kmsg.NewHeartbeatRequest()
	req.GroupID = m.cfg.Group
	req.GenerationID = m.generation
	req.MemberID = m.id
	req.GroupInstanceID = m.instanceID()
	resp := kmsg.NewHeartbeatResponse()
	sentAt := m.clock.Now()
	link.Send(conn.Call{Request: req, Response: resp, Done: func(err error) {
		isRebalancing := err == nil && resp.ErrorCode == kmsg.CodeRebalanceInProgress
		if !isRebalancing {
			err = cmp.Or(err, resp.ErrorCode.Err())
		}
		if err == nil {
			m.renew(sentAt)
		}
		done(err, isRebalancing)
	}})
}

func (m *classic) beat() {
	m.heartbeat(m.link, func(err error, isRebalancing bool) {
		if err == nil {
			m.mustRejoin = m.mustRejoin || isRebalancing
			return
		}
		if a := m.failed(kmsg.KeyHeartbeat, err); a == action.Fail {
			m.lose(err)
		} else {
			m.refused(a, err)
		}
	})
}

// beatOnTheSide reports whether it has sent a heartbeat.
func (m *classic) beatOnTheSide(now situation) bool {
	if m.state == stable || !now.isHolding {
		m.side.HangUp()
		return false
	}
	isDue := m.clock.Reached(max(m.nextBeat(), m.sideRetry.Until()))
	if !isDue || !m.cluster.AcquireCoordinator(m.side) {
		return false
	}
	m.heartbeat(m.side, func(err error, _ bool) {
		if err == nil {
			return
		}
		// The next generation may be on its way in the answer to JoinGroup, so that is no refusal.
		a := m.cluster.CoordinatorFailed(kmsg.KeyHeartbeat, err, &m.sideRetry)
		if a == action.RejoinAsNew {
			m.refused(a, err)
		} else if errors.Is(err, kmsg.CodeFencedInstanceID.Err()) {
			m.lose(err)
		}
	})
	return true
}

func (m *classic) enforceLease(isHolding bool) {
	if m.hasOverstayed(isHolding) {
		m.lose(m.errLeaseEnded())
	}
}

func (m *classic) refused(a action.Action, err error) {
	switch a {
	case action.Rejoin:
		m.mustRejoin = true
	case action.RejoinLost:
		m.lose(err)
	case action.RejoinAsNew: // only then: with no id, a fenced static member would fence its successor in turn
		m.lose(err)
		m.id = ""
	}
}

// lose puts the member outside, with no partitions. A request in flight may be waiting in vain.
func (m *classic) lose(cause error) {
	m.interrupt()
	m.sub.Lose()
	m.state = outside
	m.mustAdd = false
	m.decide(change{kind: losing, cause: cause})
}

func (m *classic) interrupt() {
	m.side.HangUp()
	m.seat.interrupt()
}

// hasLeft is true for a static member that is closed, which keeps its place for its successor.
func (m *classic) hasLeft() bool {
	return m.id == "" || m.isLeaveRefused || m.cfg.InstanceID != "" && !m.isAway
}

// leave lets the group rebalance at once.
func (m *classic) leave() bool {
	if !m.acquire() {
		return false
	}
	who := kmsg.LeaveGroupRequestMemberIdentity{MemberID: m.id, GroupInstanceID: m.instanceID(), Reason: wire.Some("the consumer is being closed")}
	if m.isAway {
		who.Reason = wire.Some(errStoppedPolling.Error())
	}
	req := kmsg.NewLeaveGroupRequest()
	req.GroupID = m.cfg.Group
	resp := kmsg.NewLeaveGroupResponse()
	fill := func(version int16) { req.SetMember(version, who) }
	m.link.Send(conn.Call{Request: req, Response: resp, Fill: fill, Done: func(err error) {
		err = cmp.Or(err, resp.Err())
		if err == nil || errors.Is(err, kmsg.CodeUnknownMemberID.Err()) {
			m.id = ""
			return
		}
		m.isLeaveRefused = m.failed(kmsg.KeyLeaveGroup, err) == action.Fail
	}})
	return true
}

func (m *classic) identity() commit.Member {
	return commit.Member{ID: m.id, InstanceID: m.instanceID(), Epoch: m.generation, IsSettled: m.state == stable}
}

func (m *classic) isEntering() bool {
	return m.state == joining && m.id == "" && m.cfg.InstanceID == ""
}

func (m *classic) status() memberStatus {
	if m.state == stable && !m.mustRejoin {
		return m.statusAs(StateStable)
	}
	return m.statusAs(StateJoining)
}
