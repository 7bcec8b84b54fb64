package consumer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/commit"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// kip848 is the protocol of ConsumerGroupHeartbeat, in which the coordinator makes the assignment.
type kip848 struct {
	seat
	state HeartbeatMember

	names        map[PartitionID]Partition // of the owned partitions, those of deleted topics too
	isHeld       map[Partition]bool        // the same by name
	giving       []PartitionID             // being revoked
	hasNews      bool                      // the assignment may have changed
	lookedAt     cluster.Revision          // the metadata that names were last looked for in
	unnamedSince pace.Time                 // some assigned topic has had no name since then; or 0

	mayBeIn      bool // the coordinator may know of the member
	isUnreleased bool // it refuses the instance id, which the member's own earlier join may hold

	beatenAt pace.Time // when the last heartbeat ended
	nextBeat pace.Time
	isEarly  bool         // it is due only because there is something to report
	early    pace.Limiter // a coordinator could have something to be confirmed in every answer
}

// randomID returns a member id from the seed.
func randomID(clock *pace.Clock) string {
	var id wire.UUID
	binary.BigEndian.PutUint64(id[:], clock.Random())
	binary.BigEndian.PutUint64(id[8:], clock.Random())
	return id.String()
}

func newKIP848(s seat) *kip848 {
	return &kip848{
		seat: s,
		state: HeartbeatMember{
			GroupID: s.cfg.Group, MemberID: randomID(s.clock), InstanceID: s.cfg.InstanceID, RackID: s.cfg.RackID,
			ServerAssignor: s.cfg.ServerAssignor, RebalanceTimeout: s.cfg.RebalanceTimeout,
		},
		names:  map[PartitionID]Partition{},
		isHeld: map[Partition]bool{},
	}
}

func (m *kip848) isIn() bool { return m.state.Epoch() != kmsg.MemberEpochJoin }

func (m *kip848) step(now situation) bool {
	wasAway := m.isAway
	m.isAway = now.isAway
	m.noteTrying(!m.isAway && (!m.isIn() || !m.hasLease()))
	if m.isAway && !wasAway {
		m.lose(errStoppedPolling)
		return true
	}
	m.isUnreleased = m.isUnreleased && !m.hasLeft()
	if m.isAway || m.isUnreleased {
		return !m.hasLeft() && m.leave()
	}
	m.enforceLease(now.isHolding)
	if topics, _ := m.cluster.Subscribed(); !sameSlice(topics, m.state.Topics) {
		m.state.Topics = topics
		m.schedule()
	}
	if !now.isClosing { // a member that is closing claims its partitions until it leaves, after their last commit
		m.reconcile(now)
	}
	if m.hasDecided() {
		return true
	}
	if !m.isIn() && !m.mayJoin(now) || !m.clock.Reached(m.nextBeat) || !m.acquire() {
		return false
	}
	m.beat()
	return true
}

// schedule works out when the next heartbeat is due. The coordinator's interval is kept within what the
// lease needs.
func (m *kip848) schedule() {
	delay := m.state.Delay()
	m.isEarly = delay == 0
	if m.isEarly {
		m.nextBeat = m.early.Until()
		return
	}
	m.nextBeat = m.beatenAt.Add(min(max(delay, heartbeatRetryDelay), m.cfg.SessionTimeout/3))
}

func (m *kip848) deadline() pace.Time { return m.clock.Next(m.nextBeat, m.leaseEnd(), m.retry.Until()) }

// reconcile revokes, and then adds, as the latest heartbeat asks.
func (m *kip848) reconcile(now situation) {
	if len(m.giving) > 0 && now.isHandedOver {
		m.state.Revoked(m.giving...)
		for _, id := range m.giving {
			delete(m.isHeld, m.names[id])
			delete(m.names, id)
		}
		m.giving = nil
		m.hasNews = true
	}
	hasNewNames := m.unnamedSince != 0 && m.lookedAt != m.cluster.Revision()
	if len(m.giving) > 0 || !m.hasNews && !hasNewNames || !m.hasLease() {
		return
	}
	m.hasNews = false
	m.lookedAt = m.cluster.Revision()
	m.giving = m.state.ToRevoke()
	var revoked []Partition
	for _, id := range m.giving {
		revoked = append(revoked, m.names[id])
	}
	m.decide(change{kind: revoking, partitions: revoked})
	m.add()
	m.schedule()
}

func (m *kip848) add() {
	var added []Partition
	isUnnamed := false
	for _, id := range m.state.ToAdd() {
		topic := m.cluster.TopicByID(id.TopicID)
		if topic == nil || m.isHeld[Partition{topic.Name(), id.Index}] {
			isUnnamed = true // the coordinator has heard of the topic before the broker that was asked
			continue
		}
		name := Partition{topic.Name(), id.Index}
		m.state.Added(id)
		m.names[id] = name
		m.isHeld[name] = true
		added = append(added, name)
	}
	slices.SortFunc(added, Partition.Compare)
	m.decide(change{kind: adding, partitions: added, isPinned: true})
	if !isUnnamed {
		m.unnamedSince = 0
		return
	}
	m.cluster.RefreshSoon()
	if m.unnamedSince == 0 {
		m.unnamedSince = m.clock.Now()
	}
}

func (m *kip848) beat() {
	if m.isEarly {
		m.early.Use(m.clock)
	}
	req := kmsg.NewConsumerGroupHeartbeatRequest()
	resp := kmsg.NewConsumerGroupHeartbeatResponse()
	sentAt, mayHaveBeenIn := m.clock.Now(), m.mayBeIn
	fill := func(int16) {
		m.state.Fill(req)
		m.mayBeIn = true
	}
	m.link.Send(conn.Call{Request: req, Response: resp, Fill: fill, Done: func(err error) {
		wasIn := m.isIn()
		err = m.handle(resp, err)
		isUnreleased := errors.Is(err, kmsg.CodeUnreleasedInstanceID.Err())
		switch {
		case err == nil:
			m.renew(sentAt)
		case isUnreleased && mayHaveBeenIn:
			m.isUnreleased = true
			m.retry.Fail(m.clock)
		default:
			m.mayBeIn = m.mayBeIn && !isUnreleased
			m.failed(kmsg.KeyConsumerGroupHeartbeat, err)
		}
		m.beatenAt = m.clock.Now()
		if err == nil { // the lease counts from then
			m.beatenAt = sentAt
		}
		if wasIn && !m.isIn() {
			m.lose(err)
		}
		m.schedule()
	}})
}

// handle takes the outcome of a heartbeat, and returns its error.
func (m *kip848) handle(resp *kmsg.ConsumerGroupHeartbeatResponse, err error) error {
	switch {
	case errors.Is(err, wire.ErrVersion):
		return fmt.Errorf("the consumer protocol of KIP-848 needs Kafka 4.0 or later: %w", err)
	case err != nil:
		return err
	case resp.ErrorCode == kmsg.CodeNone && resp.MemberEpoch <= kmsg.MemberEpochJoin:
		return fmt.Errorf("%w: the answer has the member epoch %d", kmsg.CodeCoordinatorNotAvailable.Err(), resp.MemberEpoch)
	}
	for i := range resp.Assignment.V.TopicPartitions { // or the member would claim them
		t := &resp.Assignment.V.TopicPartitions[i]
		t.Partitions = slices.DeleteFunc(t.Partitions, func(index int32) bool { return index < 0 })
	}
	m.hasNews = m.hasNews || resp.Assignment.Valid
	_, err = m.state.Handle(resp)
	return err
}

func (m *kip848) enforceLease(isHolding bool) {
	if m.hasOverstayed(isHolding) {
		m.lose(m.errLeaseEnded())
	}
}

// refused leaves it to a heartbeat to bring the epoch, unless the coordinator does not know the member.
func (m *kip848) refused(a action.Action, err error) {
	if a == action.RejoinAsNew && m.isIn() {
		m.lose(err)
		return
	}
	m.nextBeat = 0
}

// lose drops all partitions. The next heartbeat joins again.
func (m *kip848) lose(cause error) {
	m.interrupt()
	if m.isIn() {
		m.state.FillLeave(kmsg.NewConsumerGroupHeartbeatRequest())
	}
	m.state.Revoked(m.state.Owned()...)
	m.giving = nil
	m.unnamedSince = 0
	clear(m.names)
	clear(m.isHeld)
	m.schedule()
	m.decide(change{kind: losing, cause: cause})
}

func (m *kip848) hasLeft() bool { return !m.mayBeIn }

// leave keeps a static member's partitions for its successor, unless its application has stopped polling.
func (m *kip848) leave() bool {
	if !m.acquire() {
		return false
	}
	req := kmsg.NewConsumerGroupHeartbeatRequest()
	m.state.FillLeave(req)
	if m.isAway {
		req.MemberEpoch = kmsg.MemberEpochLeave
	}
	resp := kmsg.NewConsumerGroupHeartbeatResponse()
	m.link.Send(conn.Call{Request: req, Response: resp, Done: func(err error) {
		if err == nil {
			_, err = m.state.Handle(resp)
		}
		m.mayBeIn = err != nil && m.failed(kmsg.KeyConsumerGroupHeartbeat, err) != action.Fail
	}})
	return true
}

func (m *kip848) identity() commit.Member {
	if !m.isIn() {
		return commit.Member{InstanceID: m.instanceID(), Epoch: kmsg.MemberEpochJoin}
	}
	return commit.Member{ID: m.state.MemberID, InstanceID: m.instanceID(), Epoch: m.state.Epoch(), IsSettled: true}
}

func (m *kip848) isEntering() bool { return m.link.InFlight() && !m.isIn() }

func (m *kip848) status() memberStatus {
	if !m.isIn() || len(m.giving) > 0 {
		return m.statusAs(StateJoining)
	}
	status := m.statusAs(StateStable)
	if m.unnamedSince != 0 {
		status.waitingSince = min(status.waitingSince, m.unnamedSince)
	}
	return status
}

func (m *kip848) problem() error {
	if m.unnamedSince != 0 && m.hasLease() {
		return fmt.Errorf("group %q has assigned partitions of a topic whose id no broker's metadata has", m.cfg.Group)
	}
	return m.seat.problem()
}
