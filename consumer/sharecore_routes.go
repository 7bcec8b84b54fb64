package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/kmsg"
)

var (
	errNoLeader     = errors.New("waiting for a leader")
	errUnknownID    = errors.New("the group has assigned a topic whose id no broker's metadata has")
	errLeaderMoved  = errors.New("the partition has another leader")
	errNoAnswerSeen = errors.New("the leader has not answered a fetch")
)

// shareRoutes decides which broker each assigned partition is fetched from, and rests those that fail. It
// visits them all only when the assignment or the metadata is new.
type shareRoutes struct {
	network
	fleet *shareFleet

	assigned []PartitionID    // as last seen
	revision cluster.Revision // likewise
	byID     map[PartitionID]*shareRoute
	rests    pace.Timers[*shareRoute]
}

// A shareRoute is the way to one assigned partition.
type shareRoute struct {
	id     PartitionID
	name   Partition    // its Topic is empty until the metadata has the id
	broker *shareBroker // nil if it has no known leader

	isResting    bool // it is left out of its broker's fetches until the timer fires
	timer        pace.Timer[*shareRoute]
	retry        pace.Backoff
	failure      error     // nil once it has been fetched
	failingSince pace.Time // while failure is not nil
}

// A shareVerdict is a broker's word on a partition that it was asked for.
type shareVerdict struct {
	id     PartitionID
	broker *shareBroker
	err    error // nil for the first success since the partition was wanted
}

func newShareRoutes(n network, fleet *shareFleet) *shareRoutes {
	return &shareRoutes{network: n, fleet: fleet, byID: map[PartitionID]*shareRoute{}}
}

// step reports whether it has done anything.
func (rs *shareRoutes) step(assigned []PartitionID) (acted bool) {
	isReassigned := !sameSlice(assigned, rs.assigned) && !slices.Equal(assigned, rs.assigned)
	if isReassigned {
		rs.reassign(assigned)
	}
	rs.assigned = assigned
	if isReassigned || rs.revision != rs.cluster.Revision() {
		rs.revision = rs.cluster.Revision()
		for _, id := range assigned {
			rs.reroute(rs.byID[id])
		}
		acted = true
	}
	if isReassigned {
		rs.logAssignment()
	}
	for {
		r, ok := rs.rests.Expire(rs.clock.Now())
		if !ok {
			return acted
		}
		r.isResting = false
		r.broker.want(r.id, true)
		acted = true
	}
}

func (rs *shareRoutes) reassign(assigned []PartitionID) {
	for _, id := range rs.assigned {
		if _, isKept := slices.BinarySearchFunc(assigned, id, PartitionID.Compare); !isKept {
			rs.detach(rs.byID[id])
			delete(rs.byID, id)
		}
	}
	for _, id := range assigned {
		if rs.byID[id] == nil {
			r := &shareRoute{id: id}
			r.timer.Owner = r
			rs.byID[id] = r
		}
	}
}

// reroute follows the metadata.
func (rs *shareRoutes) reroute(r *shareRoute) {
	addr, lack := "", errUnknownID
	if topic := rs.cluster.TopicByID(r.id.TopicID); topic != nil {
		r.name = Partition{Topic: topic.Name(), Index: r.id.Index}
		addr = rs.cluster.Addr(topic.Leader(r.id.Index).Node)
		lack = errNoLeader
	}
	switch {
	case addr == "":
		rs.detach(r)
		r.noteFailure(lack, rs.clock.Now())
		rs.cluster.RefreshSoon()
	case r.broker == nil || r.broker.address() != addr:
		if r.broker != nil { // locks are kept only in the leader's memory
			r.broker.losePartition(r.id, errLeaderMoved)
		}
		rs.detach(r)
		r.broker = rs.fleet.at(addr)
		r.broker.attach(r.id)
	}
}

func (rs *shareRoutes) detach(r *shareRoute) {
	if r.broker != nil {
		r.broker.detach(r.id)
	}
	r.broker = nil
	r.isResting = false
	rs.rests.Set(&r.timer, pace.Never)
}

// hear takes in a verdict, unless the partition has gone elsewhere since it was asked for.
func (rs *shareRoutes) hear(v shareVerdict) {
	r := rs.byID[v.id]
	if r == nil || r.broker != v.broker || r.isResting {
		return
	}
	topic := rs.cluster.TopicByID(r.id.TopicID)
	if v.err == nil {
		r.failure = nil
		if topic != nil {
			rs.cluster.LeaderServed(topic, false) // the coordinator may drop an id before any leader refuses it
		}
		return
	}
	a := action.Of(kmsg.KeyShareFetch, v.err)
	if topic != nil && errors.Is(v.err, kmsg.CodeUnknownTopicID.Err()) {
		rs.cluster.IDRefused(topic, r.id.TopicID)
	} else if a == action.RefreshMetadata {
		rs.cluster.RefreshSoon()
	}
	err := fmt.Errorf("%v from %s: %w", kmsg.KeyShareFetch, r.broker.address(), v.err)
	rs.journal.Trouble(a, fmt.Errorf("%v: %w", r.name, err))
	r.noteFailure(err, rs.clock.Now())
	r.retry.FailInStep(rs.clock)
	r.isResting = true
	r.broker.want(r.id, false)
	rs.rests.Set(&r.timer, r.retry.Until())
}

func (r *shareRoute) noteFailure(err error, now pace.Time) {
	if r.failure == nil {
		r.failingSince = now
	}
	r.failure = err
}

func (rs *shareRoutes) logAssignment() {
	var partitions []Partition
	for _, r := range rs.sorted() {
		partitions = append(partitions, r.partition())
	}
	rs.journal.Log(slog.LevelInfo, "the assignment has changed", slog.Any("partitions", partitions))
}

// The questions below change nothing.

func (rs *shareRoutes) deadline() pace.Time { return rs.rests.Next() }

// sorted returns the routes in the order of their names.
func (rs *shareRoutes) sorted() []*shareRoute {
	routes := make([]*shareRoute, 0, len(rs.assigned))
	for _, id := range rs.assigned {
		routes = append(routes, rs.byID[id])
	}
	slices.SortStableFunc(routes, func(a, b *shareRoute) int { return a.partition().Compare(b.partition()) })
	return routes
}

func (r *shareRoute) partition() Partition {
	if r.name.Topic == "" {
		return Partition{Topic: r.id.TopicID.String(), Index: r.id.Index}
	}
	return r.name
}

// waitingSince returns since when the partition has been unable to be fetched, or Never. A wait for the
// application does not count.
func (r *shareRoute) waitingSince() pace.Time {
	if r.broker == nil || r.isResting {
		return r.failingSince
	}
	since := r.broker.waitingSince()
	if since != pace.Never && r.failure != nil {
		return min(since, r.failingSince)
	}
	return since
}

func (r *shareRoute) problem() error {
	if r.broker == nil {
		return r.failure
	}
	return cmp.Or(r.broker.problem(), r.failure)
}

// stall is problem for a partition that has waited too long.
func (r *shareRoute) stall() error { return cmp.Or(r.problem(), errNoAnswerSeen) }
