package consumer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// kip848 is the protocol of ConsumerGroupHeartbeat, in which the coordinator makes the assignment.
type kip848 struct {
	*Core
	state  HeartbeatMember
	names  map[PartitionID]Partition // of the owned partitions, those of deleted topics too
	giving []PartitionID             // being revoked

	mayBeIn    bool // the coordinator may know of the member
	unreleased bool // it refuses the instance id, which the member's own earlier join may hold
	away       bool // the application has stopped polling
	beaten     time.Time
	retry      backoff
	news       bool   // the assignment may have changed
	looked     uint64 // the metadata that names were last looked for in
}

func newKIP848(c *Core) *kip848 {
	var id wire.UUID
	binary.BigEndian.PutUint64(id[:], c.rand.Uint64())
	binary.BigEndian.PutUint64(id[8:], c.rand.Uint64())
	m := &kip848{Core: c, names: map[PartitionID]Partition{}}
	m.state.GroupID, m.state.MemberID, m.state.InstanceID, m.state.RackID = c.cfg.Group, id.String(), c.cfg.InstanceID, c.cfg.RackID
	m.state.ServerAssignor, m.state.RebalanceTimeout = c.cfg.ServerAssignor, c.cfg.RebalanceTimeout
	return m
}

func (m *kip848) identity() (string, int32, bool) {
	if m.state.Epoch() == kmsg.MemberEpochJoin {
		return "", kmsg.MemberEpochJoin, false
	}
	return m.state.MemberID, m.state.Epoch(), true
}

func (m *kip848) watched() []string { return nil }
func (m *kip848) entering() bool {
	return m.groupLink.resp != nil && m.state.Epoch() == kmsg.MemberEpochJoin
}

// refused leaves it to a heartbeat to bring the epoch, or the news that the member is out.
func (m *kip848) refused(Action, error) { m.beaten = time.Time{} }

func (m *kip848) step() {
	if m.closing.stage > committing {
		return
	}
	wasAway := m.away
	if m.away = m.stoppedPolling(); m.away && !wasAway {
		m.groupLink.hangUp()
		m.state.FillLeave(kmsg.NewConsumerGroupHeartbeatRequest())
		m.lost(errStoppedPolling)
	}
	if m.away || m.unreleased {
		m.unreleased = !m.leave() && m.unreleased
		m.again = m.again || !m.away && !m.unreleased
		return
	}
	m.reconcile()
	if m.state.Topics = m.subscribed; m.state.Epoch() == kmsg.MemberEpochJoin && !m.mayJoin() || m.groupLink.busy() {
		return
	}
	if m.due(m.beaten.Add(m.state.Delay())) && m.due(m.retry.until) && m.coordinatorReady(m.groupLink) {
		m.beat()
	}
}

// reconcile revokes, and then adds, as the latest heartbeat asks.
func (m *kip848) reconcile() {
	if m.closing.begun() { // the member claims its partitions until it leaves, after their last commit
		return
	}
	if len(m.giving) > 0 && m.handedOver() {
		m.state.Revoked(m.giving...)
		for _, id := range m.giving {
			delete(m.names, id)
		}
		m.giving, m.news = nil, true
	}
	if len(m.giving) > 0 || !m.news && m.looked == m.known {
		return
	}
	m.giving, m.news, m.looked = m.state.ToRevoke(), false, m.known
	var revoked, added []Partition
	for _, id := range m.giving {
		revoked = append(revoked, m.names[id])
	}
	m.revoke(revoked)
	for _, id := range m.state.ToAdd() {
		t := m.byID[id.TopicID]
		if t == nil || m.parts[Partition{t.name, id.Index}] != nil {
			m.stale = true // the coordinator has heard of the topic before the broker that was asked
			continue
		}
		m.state.Added(id)
		m.names[id] = Partition{t.name, id.Index}
		added = append(added, m.names[id])
	}
	slices.SortFunc(added, Partition.Compare)
	m.add(added, true)
}

func (m *kip848) beat() {
	req, resp := kmsg.NewConsumerGroupHeartbeatRequest(), kmsg.NewConsumerGroupHeartbeatResponse()
	mayHaveBeenIn := m.mayBeIn
	m.groupLink.call(req, resp, false, m.patience(), func(int16) {
		m.state.Fill(req)
		m.mayBeIn = true
	}, func(err error) {
		wasIn := m.state.Epoch() != kmsg.MemberEpochJoin
		if m.beaten = m.now; err == nil {
			_, err = m.state.Handle(resp)
			m.news = m.news || resp.Assignment.Valid
		} else if errors.Is(err, wire.ErrVersion) {
			err = fmt.Errorf("the consumer protocol of KIP-848 needs Kafka 4.0 or later: %w", err)
		}
		switch unreleased := resp.ErrorCode == kmsg.CodeUnreleasedInstanceID; {
		case err == nil:
			m.retry = backoff{}
		case unreleased && mayHaveBeenIn:
			m.unreleased = true
		default:
			m.mayBeIn = m.mayBeIn && !unreleased
			m.coordinatorFailed(req.APIKey(), err, &m.retry)
		}
		if wasIn && m.state.Epoch() == kmsg.MemberEpochJoin {
			m.lost(err)
		}
	})
}

func (m *kip848) lost(cause error) {
	m.state.Revoked(m.state.Owned()...)
	m.giving = nil
	clear(m.names)
	m.lose(cause)
}

// leave keeps a static member's partitions for its successor, unless its application has stopped polling.
func (m *kip848) leave() bool {
	if !m.mayBeIn {
		return true
	}
	if !m.due(m.retry.until) || !m.coordinatorReady(m.groupLink) {
		return false
	}
	req, resp := kmsg.NewConsumerGroupHeartbeatRequest(), kmsg.NewConsumerGroupHeartbeatResponse()
	if m.state.FillLeave(req); m.away {
		req.MemberEpoch = kmsg.MemberEpochLeave
	}
	m.groupLink.call(req, resp, false, m.patience(), nil, func(err error) {
		if err == nil {
			_, err = m.state.Handle(resp)
		}
		m.mayBeIn = err != nil && m.coordinatorFailed(req.APIKey(), err, &m.retry) != ActionFail
	})
	return false
}
