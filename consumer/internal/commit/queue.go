// Package commit owns what is to be committed, and in which order.
//
// One request is in flight at a time, so that a retry cannot put an old position over a newer one.
// Commits that wait meanwhile are merged: the next request has the latest position of each partition.
// Each partition succeeds or fails on its own.
package commit

import (
	"cmp"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/fifo"
	"github.com/kcodec/kcodec/consumer/internal/journal"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/consumer/internal/position"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// Config is where commits go, and for how long they are tried.
type Config struct {
	Group   string
	Timeout time.Duration
}

// An Entry is a position to commit.
type Entry struct {
	Partition cluster.Partition
	Mark      position.Mark
	In        cluster.Incarnation // with the Mark's topic id
}

// A Member is who commits.
type Member struct {
	ID         string
	InstanceID wire.Null[string]
	Epoch      int32
	IsSettled  bool // it is not waiting for its next epoch
}

// A Refusal is the coordinator's word about the member, in its answer to a commit.
type Refusal struct {
	Action action.Action
	Err    error
}

// A Queue holds the commits that have not ended.
type Queue struct {
	cfg     Config
	clock   *pace.Clock
	journal *journal.Journal
	cluster *cluster.Cluster
	link    *conn.Link

	tickets    fifo.Queue[*Ticket] // in order of their numbers and deadlines
	lastNumber uint64
	expiredAt  pace.Time        // when tickets last ran out of time
	pending    map[key]*pending // each is owed to at least one of the tickets

	flight  *flight // the request whose answer counts; nil if there is none
	retry   pace.Backoff
	failure error // of the last try, until one succeeds
	// checkAt is the metadata that the next request waits for, if it names its topics; or 0.
	checkAt    cluster.Revision
	isHeldBack bool // all that is pending is in topics that may have been recreated
	needsEpoch bool // a rebalance has overtaken the last try

	refusals fifo.Queue[Refusal]
	stored   []Entry
	storedAt pace.Time
}

// A key keeps a position in a topic that seems to have been recreated apart from that in the new one.
type key struct {
	partition cluster.Partition
	topicID   wire.UUID
}

type pending struct {
	Entry
	topic       *cluster.Topic // in use until the entry is removed
	first, last uint64         // the tickets that wait for it; the Mark is from the last
	isUnknown   bool           // to the coordinator, at the last try
}

// NewQueue returns an empty queue, which sends on a link to the coordinator.
func NewQueue(cfg Config, clock *pace.Clock, j *journal.Journal, k *cluster.Cluster, link *conn.Link) *Queue {
	return &Queue{cfg: cfg, clock: clock, journal: j, cluster: k, link: link, pending: map[key]*pending{}}
}

// Add queues a commit. If isAll, it is of all partitions, and fails if any of those that go with it does.
// The time in the queue counts towards the timeout.
func (q *Queue) Add(entries []Entry, isAll bool) *Ticket {
	q.lastNumber++
	t := &Ticket{number: q.lastNumber, deadline: q.clock.After(q.cfg.Timeout), isAll: isAll}
	q.tickets.Push(t)
	for _, e := range entries {
		q.merge(e, t.number)
		if !isAll {
			t.partitions = append(t.partitions, e.Partition)
		}
	}
	if q.isHeldBack {
		q.isHeldBack = false
		q.checkAt = 0
	}
	if len(entries) == 0 {
		q.endSettled()
	}
	return t
}

func (q *Queue) merge(e Entry, ticket uint64) {
	k := key{e.Partition, e.In.ID}
	p := q.pending[k]
	if p == nil { // the topic's id may have been learnt since
		withoutID := key{partition: e.Partition}
		p = q.pending[withoutID]
		delete(q.pending, withoutID)
	}
	if p == nil {
		p = &pending{topic: q.cluster.Use(e.Partition.Topic), first: ticket}
	}
	p.Entry = e
	p.last = ticket
	q.pending[k] = p
}

func (q *Queue) remove(p *pending) {
	delete(q.pending, key{p.Partition, p.In.ID})
	q.cluster.Release(p.topic)
}

// IsIdle reports whether all commits have ended.
func (q *Queue) IsIdle() bool { return q.tickets.Len() == 0 }

// NeedsEpoch reports whether a commit waits for the member to finish a rebalance.
func (q *Queue) NeedsEpoch() bool { return q.needsEpoch && !q.IsIdle() }

// StoredAt returns when the coordinator last took a commit, or 0.
func (q *Queue) StoredAt() pace.Time { return q.storedAt }

// Last returns the latest commit that has not ended, or nil. Commits end in order.
func (q *Queue) Last() *Ticket {
	if q.IsIdle() {
		return nil
	}
	return q.tickets.All()[q.tickets.Len()-1]
}

// TakeRefusal returns the oldest that the member has to act on, if there is one.
func (q *Queue) TakeRefusal() (Refusal, bool) { return q.refusals.Pop() }

// TakeStored returns what the coordinator has taken since the last call.
func (q *Queue) TakeStored() []Entry {
	stored := q.stored
	q.stored = nil
	return stored
}

// Abort ends all commits with the cause. The answer to one that is in flight is ignored.
func (q *Queue) Abort(cause error) {
	q.flight = nil
	q.giveUp(q.lastNumber, cause)
}

// Step acts on the last answer, ends the commits whose time is up, and sends the next request. It
// reports whether it has done anything.
func (q *Queue) Step(m Member) (acted bool) {
	if q.flight != nil && q.flight.isAnswered {
		q.conclude(m)
		return true
	}
	if q.IsIdle() {
		return false
	}
	if q.clock.Reached(q.nextExpiry()) {
		q.expire()
		return true
	}
	isWaiting := q.flight != nil || q.cluster.Revision() < q.checkAt || !q.clock.Reached(q.retry.Until())
	if isWaiting || !q.cluster.AcquireCoordinator(q.link) {
		return false
	}
	q.send(m)
	return true
}

// Deadline returns when Step next has something to do.
func (q *Queue) Deadline() pace.Time {
	if q.IsIdle() {
		return pace.Never
	}
	return q.clock.Next(q.nextExpiry(), q.retry.Until())
}

// nextExpiry lets commits that were made close together expire together, since that visits all entries.
func (q *Queue) nextExpiry() pace.Time {
	return max(q.tickets.Peek().deadline, q.expiredAt.Add(q.cfg.Timeout/30))
}

func (q *Queue) expire() {
	q.expiredAt = q.clock.Now()
	var last uint64
	for _, t := range q.tickets.All() {
		if !q.clock.Reached(t.deadline) {
			break
		}
		last = t.number
	}
	q.giveUp(last, cmp.Or(q.failure, kmsg.CodeRequestTimedOut.Err()))
}
