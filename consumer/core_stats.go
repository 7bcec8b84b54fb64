package consumer

import (
	"cmp"
	"errors"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/fetch"
	"github.com/kcodec/kcodec/consumer/internal/journal"
	"github.com/kcodec/kcodec/consumer/internal/position"
)

// Stats is how a consumer is doing, for metrics and health checks.
type Stats struct {
	State      GroupState
	MemberID   string
	Generation int32 // or the member epoch of KIP-848
	// LastHeartbeat is when the last request was sent that the coordinator took as a sign of life, and
	// LastCommit when it last stored an offset. Each is the zero time if there has been none.
	LastHeartbeat, LastCommit time.Time
	BufferedBytes             int
	Partitions                []PartitionStats // those of [Core.Assignment]
}

// PartitionStats is how one partition is doing.
type PartitionStats struct {
	Partition Partition
	// These are the offsets of [Core.Position] and [Core.Committed], and [Core.Lag]; -1 where there is none.
	Position, Committed, Lag int64
	Paused                   bool
	// Waiting says what keeps the partition from being fetched, such as the lack of a leader; or is nil.
	Waiting error
}

// A GroupState is where a consumer stands with its group.
type GroupState uint8

// The states.
const (
	StateNoGroup GroupState = iota // it has no subscription
	StateJoining                   // for the first time, or in a rebalance
	StateStable
	StateAway // it has left, because the application has stopped polling
	StateClosing
	StateClosed
)

// String returns the state's name without "State", such as "Stable".
func (s GroupState) String() string {
	return nameOf(s, "GroupState", "NoGroup", "Joining", "Stable", "Away", "Closing", "Closed")
}

// Stats returns how the consumer was doing at the last call that gave it the time. It visits every partition.
func (c *Core) Stats() Stats {
	status := c.member.status()
	s := Stats{
		State:         status.state,
		MemberID:      c.MemberID(),
		Generation:    c.member.identity().Epoch,
		LastHeartbeat: c.clock.Wall(status.heardAt),
		LastCommit:    c.clock.Wall(c.commits.StoredAt()),
		BufferedBytes: c.supply.Buffered(),
	}
	if c.Closed() {
		s.State = StateClosed
	} else if c.closing.hasBegun() {
		s.State = StateClosing
	}
	for _, cursor := range c.positions.All() {
		if cursor.IsKnown() {
			s.Partitions = append(s.Partitions, c.statsOf(cursor))
		}
	}
	return s
}

func (c *Core) statsOf(cursor *position.Cursor) PartitionStats {
	s := PartitionStats{
		Partition: Partition(cursor.Name()),
		Position:  cursor.Processed().Offset,
		Committed: cursor.Committed().Offset,
		Lag:       -1,
		Paused:    c.supply.IsPaused(cursor),
	}
	if lag, ok := c.lagOf(cursor); ok {
		s.Lag = lag
	}
	if cursor.IsActive() {
		s.Waiting = journal.Printable(c.problemOf(cursor))
	}
	return s
}

func (c *Core) problemOf(cursor *position.Cursor) error {
	return cmp.Or(c.supply.Problem(cursor), c.positions.Problem(cursor))
}

var errNotFinished = errors.New("waiting for the application to give its Records to Finish")

// watch reports what has been waiting for too long. An application that has not polled the last
// reports gets no more.
func (c *Core) watch() {
	w := &c.watchdog
	if !w.isDue() || c.events.hasStall() {
		return
	}
	w.beginRound()
	timeout := c.cfg.RequestTimeout
	if status := c.member.status(); w.weigh(status.waitingSince.Add(timeout)) {
		w.report(c.member.problem())
	}
	for _, cursor := range c.positions.All() {
		name := Partition(cursor.Name())
		if w.weigh(c.supply.UnusedSince(cursor).Add(c.cfg.RebalanceTimeout)) {
			w.report(errNotFinished, name)
		}
		if cursor.IsActive() && w.weigh(c.supply.LastAble(cursor).Add(timeout)) {
			w.report(cmp.Or(c.problemOf(cursor), fetch.ErrNotServed), name)
		}
	}
	for _, topic := range c.cluster.Missing() {
		if w.weigh(topic.MissingSince().Add(timeout)) {
			w.report(topic.Absence())
		}
	}
	for _, e := range w.endRound() {
		c.events.push(e)
	}
}
