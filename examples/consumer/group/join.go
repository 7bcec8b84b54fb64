package group

import (
	"errors"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// join goes through JoinGroup and SyncGroup, and again if another rebalance overtakes this one.
// It goes on while Close waits for commits, because they may need the generation that it brings.
func (m *classic) join() (g generation, err error) {
	for tries := 0; ; tries++ {
		err = m.coordinator.Call(m.alive, kmsg.KeyJoinGroup, func(addr string) (err error) {
			g, err = m.joinOnce(addr)
			return err
		})
		if errors.Is(err, kmsg.CodeMemberIDRequired.Err()) && tries == 0 { // the first step, from v4 on
			continue
		}
		if cluster.Action(kmsg.KeyJoinGroup, err) != consumer.ActionRejoin || !cluster.Backoff(m.alive, tries) {
			return g, err
		}
	}
}

func (m *classic) joinOnce(addr string) (g generation, err error) {
	join, joined := kmsg.NewJoinGroupRequest(), kmsg.NewJoinGroupResponse()
	join.GroupID, join.MemberID, join.GroupInstanceID = m.cfg.Group, m.MemberID(), m.instanceID
	join.SessionTimeoutMs, join.RebalanceTimeoutMs = millis(m.cfg.SessionTimeout), millis(m.cfg.RebalanceTimeout)
	if err := m.subscription.Fill(join); err != nil {
		return g, err
	}
	if err := m.sendJoin(addr, join, joined); err != nil {
		return g, err
	}
	if err := joined.ErrorCode.Err(); err != nil {
		return g, err
	}
	g.member = member{id: joined.MemberID, epoch: joined.GenerationID}

	sync, synced := kmsg.NewSyncGroupRequest(), kmsg.NewSyncGroupResponse()
	sync.GroupID, sync.GenerationID = m.cfg.Group, joined.GenerationID
	sync.MemberID, sync.GroupInstanceID = joined.MemberID, m.instanceID
	sync.ProtocolType, sync.ProtocolName = wire.Some(join.ProtocolType), joined.ProtocolName
	if joined.Leader == joined.MemberID {
		if g.assignedFrom, err = m.assign(joined, sync); err != nil {
			return g, err
		}
	}
	if err := m.client.Call(m.alive, addr, sync, synced); err != nil {
		return g, err
	}
	if err := synced.ErrorCode.Err(); err != nil {
		return g, err
	}
	change, err := m.subscription.Accept(joined.GenerationID, synced.Assignment)
	g.rejoin = change.Rejoin
	return g, err
}

// sendJoin sends JoinGroup, and keeps the member id that the response gives.
func (m *classic) sendJoin(addr string, join *kmsg.JoinGroupRequest, joined *kmsg.JoinGroupResponse) error {
	if join.MemberID == "" && !m.instanceID.Valid {
		answered, err := m.enter()
		if err != nil {
			return err
		}
		defer close(answered)
	}
	if err := m.client.Call(m.alive, addr, join, joined); err != nil {
		return err
	}
	if joined.ErrorCode == kmsg.CodeNone || joined.ErrorCode == kmsg.CodeMemberIDRequired {
		m.mu.Lock()
		m.member.id = joined.MemberID // the client id, a dash and a random suffix
		m.mu.Unlock()
	}
	return nil
}

// assign does the leader's job: it puts everyone's assignment into the SyncGroup request.
// It returns the metadata that it went by.
func (m *classic) assign(joined *kmsg.JoinGroupResponse, sync *kmsg.SyncGroupRequest) (*cluster.Metadata, error) {
	leader, err := consumer.NewLeader(joined)
	if err != nil {
		return nil, err
	}
	if err := leader.Unreadable(); err != nil {
		m.cfg.Logger.Warn("some members get no partitions", "err", err)
	}
	md, err := m.client.Lookup(m.alive, leader.Topics()...) // others may read topics that we do not
	if err != nil {
		return nil, err
	}
	return md, leader.Assign(sync, md.Sizes)
}
