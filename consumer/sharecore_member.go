package consumer

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// shareFirstLook is how soon a member with no partitions asks again. The coordinator has to set up the group's
// state for a topic before it assigns any, which takes far less than a heartbeat interval.
const shareFirstLook = 250 * time.Millisecond

// A shareSeat keeps a member in its share group. It needs no lease: a record is guarded by its lock, so a
// member that is out of touch with the coordinator may read on.
type shareSeat struct {
	seat
	state ShareMember

	mayBeIn    bool      // the coordinator may know of the member
	emptySince pace.Time // it has been in the group with no partitions since then; or 0

	recheckAt pace.Time // when to ask for the whole assignment, which is otherwise told only once

	beatenAt pace.Time // when the last heartbeat ended
	nextBeat pace.Time
	isEarly  bool         // it is due only because there is something to report
	early    pace.Limiter // a coordinator could fence the member after every join
}

func newShareSeat(s seat) *shareSeat {
	return &shareSeat{seat: s, state: ShareMember{GroupID: s.cfg.Group, MemberID: randomID(s.clock), RackID: s.cfg.RackID}}
}

// step reports whether it has done anything. A member stays out of the group while its application is away,
// and while it has no topics, with which Kafka refuses a join.
func (m *shareSeat) step(isAway bool) bool {
	if isAway && !m.isAway {
		m.journal.Warn("leaving the group", errors.New("the application has taken no records within MaxProcessingTime"))
	}
	m.isAway = isAway
	topics, isKnown := m.cluster.Subscribed()
	staysOut := isAway || isKnown && len(topics) == 0
	m.noteTrying(!staysOut && (!m.isIn() || m.failure != nil || m.link.Failing() || m.link.Overdue() || !m.hasLease()))
	if staysOut {
		return !m.hasLeft() && m.leave()
	}
	if !sameSlice(topics, m.state.Topics) {
		m.state.Topics = topics
		m.schedule()
	}
	if !isKnown && !m.isIn() || !m.clock.Reached(m.nextBeat) || !m.acquire() {
		return false
	}
	m.beat()
	return true
}

// schedule works out when the next heartbeat is due. The coordinator's interval is kept within reason.
func (m *shareSeat) schedule() {
	delay := m.state.Delay()
	m.isEarly = delay == 0
	if m.isEarly {
		m.nextBeat = m.early.Until()
		return
	}
	if m.emptySince != 0 {
		delay = min(delay, max(m.beatenAt.Sub(m.emptySince), shareFirstLook))
	}
	m.nextBeat = m.beatenAt.Add(min(max(delay, heartbeatRetryDelay), m.cfg.SessionTimeout/3))
}

func (m *shareSeat) beat() {
	if m.isEarly {
		m.early.Use(m.clock)
	}
	req := kmsg.NewShareGroupHeartbeatRequest()
	resp := kmsg.NewShareGroupHeartbeatResponse()
	sentAt := m.clock.Now()
	fill := func(int16) {
		if m.clock.Reached(m.recheckAt) {
			m.recheckAt = m.clock.After(m.cfg.MetadataInterval)
			m.state.doubt()
		}
		m.state.Fill(req)
		m.mayBeIn = true
	}
	m.link.Send(conn.Call{Request: req, Response: resp, Fill: fill, Done: func(err error) {
		err = m.handle(resp, err)
		if err == nil {
			m.renew(sentAt)
		} else if m.failed(kmsg.KeyShareGroupHeartbeat, err).IsAboutMember() {
			m.journal.Warn("joining the group again", err)
		}
		m.noteAssignment()
		m.beatenAt = m.clock.Now()
		m.schedule()
	}})
}

// handle takes the outcome of a heartbeat, and returns its error.
func (m *shareSeat) handle(resp *kmsg.ShareGroupHeartbeatResponse, err error) error {
	if err == nil && resp.ErrorCode == kmsg.CodeNone {
		err = m.check(resp)
	}
	if err == nil {
		_, err = m.state.Handle(resp)
	}
	if errors.Is(err, wire.ErrVersion) || errors.Is(err, kmsg.CodeUnsupportedVersion.Err()) {
		return fmt.Errorf("share groups need Kafka 4.1 or later, with the feature share.version: %w", err)
	}
	return err
}

// check refuses an answer that cannot be right.
func (m *shareSeat) check(resp *kmsg.ShareGroupHeartbeatResponse) error {
	unsound := kmsg.CodeCoordinatorNotAvailable.Err()
	if resp.MemberEpoch <= kmsg.MemberEpochJoin {
		return fmt.Errorf("%w: the answer has the member epoch %d", unsound, resp.MemberEpoch)
	}
	if resp.MemberID.V != "" && resp.MemberID.V != m.id() {
		return fmt.Errorf("%w: the answer is for the member %q", unsound, resp.MemberID.V)
	}
	for _, topic := range resp.Assignment.V.TopicPartitions {
		if resp.Assignment.Valid && slices.ContainsFunc(topic.Partitions, func(index int32) bool { return index < 0 }) {
			return fmt.Errorf("%w: the answer assigns a negative partition", unsound)
		}
	}
	return nil
}

func (m *shareSeat) noteAssignment() {
	if !m.isIn() || len(m.assignment()) > 0 {
		m.emptySince = 0
	} else if m.emptySince == 0 {
		m.emptySince = m.clock.Now()
	}
}

// leave works towards leaving the group, and reports whether it has sent anything.
func (m *shareSeat) leave() bool {
	if !m.acquire() {
		return false
	}
	req := kmsg.NewShareGroupHeartbeatRequest()
	resp := kmsg.NewShareGroupHeartbeatResponse()
	m.state.FillLeave(req)
	m.noteAssignment()
	m.schedule()
	m.link.Send(conn.Call{Request: req, Response: resp, Done: func(err error) {
		if err == nil {
			_, err = m.state.Handle(resp)
		}
		m.mayBeIn = err != nil && m.failed(kmsg.KeyShareGroupHeartbeat, err) != action.Fail
	}})
	return true
}

// The questions below change nothing.

func (m *shareSeat) id() string       { return m.state.MemberID }
func (m *shareSeat) epoch() int32     { return m.state.Epoch() }
func (m *shareSeat) isIn() bool       { return m.epoch() != kmsg.MemberEpochJoin }
func (m *shareSeat) hasLeft() bool    { return !m.mayBeIn }
func (m *shareSeat) isEntering() bool { return m.link.InFlight() && !m.isIn() }

// assignment is sorted. It is replaced rather than changed.
func (m *shareSeat) assignment() []PartitionID { return m.state.target() }

func (m *shareSeat) deadline() pace.Time {
	return m.clock.Next(m.nextBeat, m.leaseEnd(), m.retry.Until())
}

func (m *shareSeat) status() memberStatus {
	if !m.isIn() {
		return m.statusAs(StateJoining)
	}
	status := m.statusAs(StateStable)
	if m.isUnassigned() {
		status.waitingSince = min(status.waitingSince, m.emptySince)
	}
	return status
}

// isUnassigned reports whether the member lacks partitions for no known reason. A share group has some for
// each member, however many there are.
func (m *shareSeat) isUnassigned() bool {
	return m.emptySince != 0 && len(m.cluster.Missing()) < len(m.state.Topics)
}

func (m *shareSeat) problem() error {
	if m.outSince == 0 && m.isUnassigned() {
		return fmt.Errorf("group %q assigns no partitions; the brokers may be unable to create __share_group_state", m.cfg.Group)
	}
	return m.seat.problem()
}
