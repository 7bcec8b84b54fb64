package consumer

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/commit"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/fifo"
	"github.com/kcodec/kcodec/consumer/internal/journal"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/wire"
)

// A membership decides which partitions the consumer has. It does not touch them: it returns changes.
type membership interface {
	// step reports whether it has done anything. It is not called once closing has got to leaving.
	step(situation) bool
	takeChange() (change, bool)
	// enforceLease loses the partitions if the coordinator may have given them to others by now.
	enforceLease(isHolding bool)
	// refused is told what the coordinator has asked for in its answer to a commit.
	refused(action.Action, error)
	// interrupt abandons the requests in flight. Then leave works towards leaving the group, and reports
	// whether it has sent anything.
	interrupt()
	leave() bool

	// These change nothing.
	deadline() pace.Time
	identity() commit.Member
	status() memberStatus
	problem() error // while status has it waiting
	isInGroup() bool
	isEntering() bool // a request is in flight without whose answer the member cannot leave
	hasLeft() bool
}

// A situation is what a member needs to know of the rest of the consumer.
type situation struct {
	isHolding        bool // any partition
	isHandedOver     bool // all that was revoked may go to other members
	isAway           bool // the application has stopped polling
	isClosing        bool
	commitNeedsEpoch bool
}

// A change is a member's decision about partitions.
type change struct {
	kind       changeKind
	partitions []Partition // to add or to revoke; sorted, if added
	isPinned   bool        // they are of the topics that have the names at present, and of no later ones
	cause      error       // of losing all
}

type changeKind uint8

const (
	adding changeKind = iota
	revoking
	losing
)

type memberStatus struct {
	state        GroupState
	heardAt      pace.Time
	waitingSince pace.Time // for the coordinator or for metadata; Never if it is not
}

// errStoppedPolling is why a member leaves its group without being closed.
var errStoppedPolling = errors.New("the application has not polled within the rebalance timeout")

// A seat is what members of both protocols have: the way to the coordinator, and the lease.
//
// The coordinator keeps a member for a session timeout from when it took a request as a sign of life.
// That was after the request was sent, so a lease that counts from the sending ends first.
type seat struct {
	cfg     Config
	clock   *pace.Clock
	journal *journal.Journal
	cluster *cluster.Cluster
	link    *conn.Link

	retry     pace.Backoff
	failure   error     // of the last request; nil once the lease has been renewed
	renewedAt pace.Time // 0 before the first time
	outSince  pace.Time // when it began to join; 0 while it is in, or not trying
	isAway    bool      // it has left, or is leaving, because the application has stopped polling
	changes   fifo.Queue[change]
}

func newSeat(cfg Config, n network) seat {
	return seat{cfg: cfg, clock: n.clock, journal: n.journal, cluster: n.cluster, link: n.cluster.NewCoordinatorLink()}
}

func (s *seat) takeChange() (change, bool) { return s.changes.Pop() }
func (s *seat) isInGroup() bool            { return true }

func (s *seat) renew(sentAt pace.Time) {
	s.renewedAt = max(s.renewedAt, sentAt)
	s.failure = nil
}

func (s *seat) leaseEnd() pace.Time { return s.renewedAt.Add(s.cfg.SessionTimeout) }
func (s *seat) hasLease() bool      { return !s.clock.Reached(s.leaseEnd()) }

// hasOverstayed reports whether the member holds partitions that may have gone to others.
func (s *seat) hasOverstayed(isHolding bool) bool {
	return isHolding && !s.hasLease() && !s.hasDecided()
}

func (s *seat) errLeaseEnded() error {
	return fmt.Errorf("the coordinator has accepted no heartbeat within the session timeout of %v: %w", s.cfg.SessionTimeout, s.problem())
}

func (s *seat) problem() error {
	cause := cmp.Or(s.failure, s.cluster.CoordinatorProblem(s.link), s.cluster.Problem(), errors.New("no answer yet"))
	return fmt.Errorf("waiting for group %q: %w", s.cfg.Group, cause)
}

// noteTrying keeps the time since which the member has been trying to get in.
func (s *seat) noteTrying(isTrying bool) {
	if !isTrying {
		s.outSince = 0
	} else if s.outSince == 0 {
		s.outSince = s.clock.Now()
	}
}

func (s *seat) statusAs(state GroupState) memberStatus {
	status := memberStatus{state: state, heardAt: s.renewedAt, waitingSince: pace.Never}
	switch {
	case s.isAway:
		status.state = StateAway
	case s.outSince != 0:
		status.waitingSince = s.outSince
	}
	return status
}

// mayJoin reports whether the subscription is known, and the consumer is going on.
func (s *seat) mayJoin(now situation) bool {
	_, isKnown := s.cluster.Subscribed()
	return isKnown && !now.isClosing
}

// acquire works towards a connection on which a request may be sent, and reports whether there is one.
func (s *seat) acquire() bool {
	return s.clock.Reached(s.retry.Until()) && s.cluster.AcquireCoordinator(s.link)
}

// interrupt abandons the request in flight, if any. That is no failure, so the next may go out at once.
func (s *seat) interrupt() {
	if !s.link.InFlight() {
		return
	}
	retry := s.retry
	s.link.HangUp()
	s.retry = retry
}

// failed does what every failed request calls for, and returns the action.
func (s *seat) failed(api wire.APIKey, err error) action.Action {
	s.failure = nil // the link has the cause of an interruption
	if !errors.Is(err, action.ErrInterrupted) {
		s.failure = fmt.Errorf("%v: %w", api, err)
	}
	return s.cluster.CoordinatorFailed(api, err, &s.retry)
}

func (s *seat) instanceID() wire.Null[string] {
	if s.cfg.InstanceID == "" {
		return wire.Null[string]{}
	}
	return wire.Some(s.cfg.InstanceID)
}

// decide adds a change, unless it is empty.
func (s *seat) decide(c change) {
	if len(c.partitions) > 0 || c.kind == losing {
		s.changes.Push(c)
	}
}

// hasDecided reports whether there are changes that the situation does not show yet.
func (s *seat) hasDecided() bool { return s.changes.Len() > 0 }
