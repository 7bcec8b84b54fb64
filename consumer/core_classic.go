package consumer

import (
	"cmp"
	"errors"
	"log/slog"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// classic is the protocol of JoinGroup, SyncGroup and Heartbeat, in which a member makes the assignment.
type classic struct {
	*Core
	sub          Subscription
	id           string
	generation   int32
	state        classicState
	rejoin       bool // a stable member joins again once it has handed over
	away         bool // it has left, because the application has stopped polling
	refusedLeave bool
	retry        backoff
	beatAt       time.Time

	joined    *kmsg.JoinGroupResponse // between JoinGroup and SyncGroup
	leader    *Leader
	inherited bool // this is the first generation of a static member's id
	sizeWatch
}

type classicState uint8

const (
	outside classicState = iota // the next request is JoinGroup
	joining
	syncing // the next request is SyncGroup
	stable
)

func newClassic(c *Core) *classic {
	return &classic{Core: c, sub: Subscription{Assignors: c.cfg.Assignors, CustomAssignor: c.cfg.CustomAssignor}}
}

func (m *classic) identity() (string, int32, bool) { return m.id, m.generation, m.state == stable }

func (m *classic) entering() bool { return m.state == joining && m.id == "" && m.cfg.InstanceID == "" }

func (m *classic) step() {
	if m.closing.stage > committing {
		return
	}
	if m.stoppedPolling() {
		if !m.away {
			m.groupLink.hangUp()
			m.lost(errStoppedPolling)
			m.away = true
		}
		m.leave()
		return
	}
	if m.away, m.refusedLeave = false, false; m.state == stable {
		m.watch()
	}
	if m.state == outside || m.state == stable && m.rejoin {
		m.prepare()
	}
	if m.state == stable && !m.audit && !m.due(m.beatAt) || m.state == syncing && m.known < m.fresh || m.state == outside && !m.prepared() {
		return
	}
	if m.due(m.retry.until) && m.coordinatorReady(m.groupLink) {
		switch m.state {
		case outside:
			m.join()
		case syncing:
			m.sync()
		case stable:
			m.beat()
		}
	}
}

// prepare gives up what the member may not keep while it joins. Heartbeats go on meanwhile.
func (m *classic) prepare() {
	if !m.mayJoin() {
		return
	}
	m.sub.Topics = m.subscribed
	if m.revoke(m.sub.Revoke()); m.handedOver() && !m.groupLink.busy() {
		m.state = outside
	}
}

// prepared reports whether the member may send JoinGroup. While closing, it does only for a commit's sake.
func (m *classic) prepared() bool {
	if m.closing.begun() {
		return m.id != "" && m.pending.len() > 0 && m.pending.peek().overtaken
	}
	return m.mayJoin() && m.handedOver()
}

func (m *classic) longWait() time.Duration {
	return m.cfg.RequestTimeout + max(m.cfg.RebalanceTimeout, m.cfg.SessionTimeout)
}

func (m *classic) join() {
	req, resp := kmsg.NewJoinGroupRequest(), kmsg.NewJoinGroupResponse()
	req.GroupID, req.MemberID, req.GroupInstanceID = m.cfg.Group, m.id, m.instanceID()
	req.SessionTimeoutMs, req.RebalanceTimeoutMs = millis(m.cfg.SessionTimeout), millis(m.cfg.RebalanceTimeout)
	if err := m.sub.Fill(req); err != nil {
		m.failed(kmsg.KeyJoinGroup, err)
		return
	}
	m.state, m.rejoin, m.inherited = joining, false, m.inherited || m.id == "" && req.GroupInstanceID.Valid
	m.groupLink.call(req, resp, false, m.longWait(), nil, func(err error) {
		m.state = outside
		if err == nil && resp.ErrorCode == kmsg.CodeMemberIDRequired && m.id == "" && resp.MemberID != "" {
			m.id = resp.MemberID // the client id, a dash and a random suffix
			return
		}
		if err = cmp.Or(err, resp.ErrorCode.Err()); err == nil {
			m.id, m.joined, m.leader, m.sizeWatch = resp.MemberID, resp, nil, sizeWatch{}
			if resp.Leader == resp.MemberID {
				err = m.lead(resp)
			}
		}
		if m.state = syncing; err != nil {
			m.failed(kmsg.KeyJoinGroup, err)
		}
	})
}

func (m *classic) lead(joined *kmsg.JoinGroupResponse) (err error) {
	if m.leader, err = NewLeader(joined, m.cfg.CustomAssignor); err != nil {
		return err
	}
	if err := m.leader.Unreadable(); err != nil {
		m.warn("some members get no partitions", err)
	}
	m.others, m.fresh = m.leader.Topics(), m.peek()
	return nil
}

func (m *classic) sync() {
	req, resp, joined := kmsg.NewSyncGroupRequest(), kmsg.NewSyncGroupResponse(), m.joined
	req.GroupID, req.GenerationID, req.MemberID, req.GroupInstanceID = m.cfg.Group, joined.GenerationID, m.id, m.instanceID()
	req.ProtocolType, req.ProtocolName = wire.Some(consumerProtocolType), joined.ProtocolName
	if m.leader != nil {
		m.sizes = m.currentSizes()
		if err := m.leader.Assign(req, m.sizes); err != nil {
			m.failed(kmsg.KeySyncGroup, err)
			return
		}
	}
	m.groupLink.call(req, resp, false, m.longWait(), nil, func(err error) {
		var change AssignmentChange
		if err = cmp.Or(err, resp.ErrorCode.Err()); err == nil {
			change, err = m.sub.Accept(joined.GenerationID, resp.Assignment)
		}
		if err != nil {
			m.failed(kmsg.KeySyncGroup, err)
			return
		}
		m.log(slog.LevelInfo, "joined", slog.String("member", m.id), slog.Int("generation", int(joined.GenerationID)),
			slog.Bool("leader", m.leader != nil), slog.Any("partitions", m.sub.Owned()))
		m.state, m.generation, m.rejoin, m.retry = stable, joined.GenerationID, change.Rejoin, backoff{}
		m.audit, m.inherited, m.joined, m.leader = m.inherited, false, nil, nil
		m.beatAt, m.noticed = m.now.Add(m.cfg.HeartbeatInterval), -1
		m.revoke(change.Revoked)
		m.add(change.Added, false)
	})
}

// failed deals with a JoinGroup or SyncGroup that has failed.
func (m *classic) failed(api wire.APIKey, err error) {
	m.state, m.again = outside, true
	action := m.coordinatorFailed(api, err, &m.retry)
	if errors.Is(err, kmsg.CodeFencedInstanceID.Err()) {
		action = ActionRejoinLost
	}
	m.refused(action, err)
}

func (m *classic) beat() {
	if m.audit && m.beatAt.After(m.now) {
		m.describe()
		return
	}
	req, resp := kmsg.NewHeartbeatRequest(), kmsg.NewHeartbeatResponse()
	req.GroupID, req.GenerationID, req.MemberID, req.GroupInstanceID = m.cfg.Group, m.generation, m.id, m.instanceID()
	m.groupLink.call(req, resp, false, m.patience(), nil, func(err error) {
		if err = cmp.Or(err, resp.ErrorCode.Err()); err == nil || resp.ErrorCode == kmsg.CodeRebalanceInProgress {
			m.rejoin, m.retry, m.beatAt = m.rejoin || err != nil, backoff{}, m.now.Add(m.cfg.HeartbeatInterval)
		} else if action := m.coordinatorFailed(kmsg.KeyHeartbeat, err, &m.retry); action == ActionFail {
			m.lost(err)
		} else {
			m.refused(action, err)
		}
	})
}

func (m *classic) refused(action Action, err error) {
	switch action {
	case ActionRejoin:
		m.rejoin = true
	case ActionRejoinLost:
		m.lost(err)
	case ActionRejoinAsNew: // only then: with no id, a fenced static member would fence its successor in turn
		if m.groupLink.resp != nil { // a commit has found out, and a JoinGroup may be waiting in vain
			m.groupLink.hangUp()
		}
		m.lost(err)
		m.id = ""
	}
}

func (m *classic) lost(cause error) {
	m.sub.Lose()
	m.state = outside
	m.lose(cause)
}

// leave lets the group rebalance at once. A static member that is closed keeps its place for its successor.
func (m *classic) leave() bool {
	if m.id == "" || m.refusedLeave || m.cfg.InstanceID != "" && !m.away {
		return true
	}
	if !m.due(m.retry.until) || !m.coordinatorReady(m.groupLink) {
		return false
	}
	req, resp := kmsg.NewLeaveGroupRequest(), kmsg.NewLeaveGroupResponse()
	req.GroupID = m.cfg.Group
	who := kmsg.LeaveGroupRequestMemberIdentity{MemberID: m.id, GroupInstanceID: m.instanceID(), Reason: wire.Some("the consumer is being closed")}
	if m.away {
		who.Reason = wire.Some(errStoppedPolling.Error())
	}
	m.groupLink.call(req, resp, false, m.patience(), func(version int16) { req.SetMember(version, who) }, func(err error) {
		switch err = cmp.Or(err, resp.Err()); {
		case err == nil, errors.Is(err, kmsg.CodeUnknownMemberID.Err()):
			m.id = ""
		case m.coordinatorFailed(kmsg.KeyLeaveGroup, err, &m.retry) == ActionFail:
			m.refusedLeave = true
		}
	})
	return false
}
