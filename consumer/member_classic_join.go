package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// rebalanceWait is how long the coordinator may hold JoinGroup and SyncGroup.
func (m *classic) rebalanceWait() time.Duration {
	return max(m.cfg.RebalanceTimeout, m.cfg.SessionTimeout)
}

// recheckCoordinator looks for another coordinator while this one holds a request, as a hung one would
// for ever. It reports whether it has.
func (m *classic) recheckCoordinator() bool {
	if !m.clock.Reached(m.nextRecheck()) {
		return false
	}
	m.recheckAt = m.clock.After(m.cfg.HeartbeatInterval)
	m.cluster.RecheckCoordinator()
	return true
}

func (m *classic) nextRecheck() pace.Time {
	if isHeld := m.state != stable && m.link.InFlight(); !isHeld {
		return pace.Never
	}
	return m.recheckAt
}

func (m *classic) join() {
	req := kmsg.NewJoinGroupRequest()
	req.GroupID = m.cfg.Group
	req.MemberID = m.id
	req.GroupInstanceID = m.instanceID()
	req.SessionTimeoutMs = pace.Millis(m.cfg.SessionTimeout)
	req.RebalanceTimeoutMs = pace.Millis(m.cfg.RebalanceTimeout)
	if err := m.sub.Fill(req); err != nil {
		m.joinFailed(kmsg.KeyJoinGroup, err)
		return
	}
	m.state = joining
	m.mustRejoin = false
	m.isInherited = m.isInherited || m.id == "" && req.GroupInstanceID.Valid
	m.joins.Use(m.clock)
	m.recheckAt = m.clock.After(m.cfg.HeartbeatInterval)
	resp := kmsg.NewJoinGroupResponse()
	sentAt := m.clock.Now()
	done := func(err error) {
		if err == nil {
			err = m.takeJoin(resp, sentAt)
		}
		if err != nil {
			m.joinFailed(kmsg.KeyJoinGroup, err)
		}
	}
	m.link.Send(conn.Call{Request: req, Response: resp, Wait: m.rebalanceWait(), Timeout: m.cfg.RequestTimeout, Done: done})
}

func (m *classic) takeJoin(resp *kmsg.JoinGroupResponse, sentAt pace.Time) error {
	switch code := resp.ErrorCode; {
	case code == kmsg.CodeMemberIDRequired && m.id == "" && resp.MemberID != "":
		m.id = resp.MemberID // the client id, a dash and a random suffix
		m.state = outside
		return nil
	case code == kmsg.CodeFencedInstanceID && m.id == "":
		// Another join with no id would fence the process that has taken over. With one that is not the
		// instance's, the member is refused until that process has gone.
		m.id = cmp.Or(resp.MemberID, "fenced")
		return code.Err()
	case code != kmsg.CodeNone:
		return code.Err()
	case resp.MemberID == "" || resp.GenerationID < 0:
		return fmt.Errorf("%w: the answer has no member id or no generation", kmsg.CodeCoordinatorNotAvailable.Err())
	}
	m.renew(sentAt)
	m.id = resp.MemberID
	m.generation = resp.GenerationID
	m.protocol = resp.ProtocolName
	m.leader = nil
	m.state = syncing
	if resp.Leader != resp.MemberID {
		m.sizes.watch(nil)
		return nil
	}
	leader, err := NewLeader(resp, m.cfg.CustomAssignor)
	if err != nil {
		return err
	}
	if err := leader.Unreadable(); err != nil {
		m.journal.Warn("some members get no partitions", err)
	}
	m.leader = leader
	m.sizes.watch(leader.Topics())
	return nil
}

func (m *classic) sync() {
	req := kmsg.NewSyncGroupRequest()
	req.GroupID = m.cfg.Group
	req.GenerationID = m.generation
	req.MemberID = m.id
	req.GroupInstanceID = m.instanceID()
	req.ProtocolType = wire.Some(consumerProtocolType)
	req.ProtocolName = m.protocol
	if m.leader != nil {
		if err := m.leader.Assign(req, m.sizes.fix()); err != nil {
			m.joinFailed(kmsg.KeySyncGroup, err)
			return
		}
	}
	resp := kmsg.NewSyncGroupResponse()
	sentAt := m.clock.Now()
	done := func(err error) {
		err = cmp.Or(err, resp.ErrorCode.Err())
		if err == nil {
			err = m.takeAssignment(resp.Assignment, sentAt)
		}
		if err != nil {
			m.joinFailed(kmsg.KeySyncGroup, err)
		}
	}
	m.link.Send(conn.Call{Request: req, Response: resp, Wait: m.rebalanceWait(), Timeout: m.cfg.RequestTimeout, Done: done})
}

func (m *classic) takeAssignment(assignment []byte, sentAt pace.Time) error {
	accepted, err := m.sub.Accept(m.generation, assignment)
	if err != nil {
		return err
	}
	m.renew(sentAt)
	m.state = stable
	m.mustRejoin = accepted.Rejoin
	m.mustAdd = true
	m.mustSplit = true
	m.journal.Log(slog.LevelInfo, "joined", slog.String("member", m.id), slog.Int("generation", int(m.generation)),
		slog.Bool("leader", m.leader != nil), slog.Any("partitions", m.sub.Owned()))
	m.sizes.resume(m.isInherited)
	m.isInherited = false
	m.leader = nil
	m.decide(change{kind: revoking, partitions: accepted.Revoked})
	return nil
}

// joinFailed deals with a JoinGroup or SyncGroup that has failed.
func (m *classic) joinFailed(api wire.APIKey, err error) {
	m.state = outside
	a := m.failed(api, err)
	if errors.Is(err, kmsg.CodeFencedInstanceID.Err()) {
		a = action.RejoinLost
	}
	m.refused(a, err)
}

// describe learns how many partitions of each topic the group has assigned.
func (m *classic) describe() {
	req := kmsg.NewDescribeGroupsRequest()
	req.Groups = []string{m.cfg.Group}
	resp := kmsg.NewDescribeGroupsResponse()
	m.link.Send(conn.Call{Request: req, Response: resp, Done: func(err error) {
		var group kmsg.DescribeGroupsResponseDescribedGroup
		if len(resp.Groups) > 0 {
			group = resp.Groups[0]
		}
		err = cmp.Or(err, group.ErrorCode.Err())
		switch {
		case err != nil && action.Of(kmsg.KeyDescribeGroups, err) != action.Fail:
			m.failed(kmsg.KeyDescribeGroups, err)
		case err == nil && group.GroupState != "Stable": // the rebalance will have a leader
			m.sizes.resume(false)
		default: // if the group cannot be described, nothing seems assigned, and the member joins again
			m.sizes.audit(m.sub.Topics, group.Members)
		}
	}})
}
