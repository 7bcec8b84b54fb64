package commit

import (
	"log/slog"

	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/journal"
	"github.com/kcodec/kcodec/consumer/internal/pace"
)

// A Ticket is one commit. It ends when each of its partitions has been stored, by its own position or by
// a later one, or has failed.
type Ticket struct {
	number     uint64
	deadline   pace.Time
	isAll      bool
	partitions []cluster.Partition // unless isAll

	isDone bool
	err    error                       // the first failure
	failed map[cluster.Partition]error // unless isAll
}

// IsDone reports whether the commit has ended. A nil ticket has.
func (t *Ticket) IsDone() bool { return t == nil || t.isDone }

// Err returns why a commit that has ended has failed, for any of its partitions.
func (t *Ticket) Err() error { return t.err }

// FailureOf returns why a commit of chosen partitions has failed for one of them, or nil.
func (t *Ticket) FailureOf(p cluster.Partition) error { return t.failed[p] }

// failures is the partitions that have failed at one time.
type failures struct {
	first       error
	byPartition map[cluster.Partition]error
}

func (f *failures) add(p cluster.Partition, err error) {
	if f.first == nil {
		f.first = err
		f.byPartition = map[cluster.Partition]error{}
	}
	f.byPartition[p] = err
}

// blame notes failures on the tickets up to the last.
func (q *Queue) blame(f failures, last uint64) {
	if f.first == nil {
		return
	}
	q.journal.Log(slog.LevelError, "commit failed", slog.Any("err", journal.Printable(f.first)))
	for _, t := range q.tickets.All() {
		if t.number > last {
			break
		}
		if t.isAll && t.err == nil {
			t.err = f.first
		}
	}
	q.blameChosen(f, last)
}

// blameChosen notes failures on those of the tickets that have named the partitions.
func (q *Queue) blameChosen(f failures, last uint64) {
	for _, t := range q.tickets.All() {
		if t.number > last {
			return
		}
		for _, p := range t.partitions {
			if err := f.byPartition[p]; err != nil {
				t.fail(p, err)
			}
		}
	}
}

func (t *Ticket) fail(p cluster.Partition, err error) {
	if t.err == nil {
		t.err = err
		t.failed = map[cluster.Partition]error{}
	}
	t.failed[p] = err
}

// isOwedTo reports whether a ticket up to the last waits for p. None does once p has been removed.
func (p *pending) isOwedTo(last uint64) bool { return p.first <= min(p.last, last) }

// release notes that the tickets up to the last no longer wait for p.
func (q *Queue) release(p *pending, last uint64) {
	if !p.isOwedTo(last) {
		return
	}
	p.first = last + 1
	if p.first > p.last {
		q.remove(p)
	}
}

// giveUp fails whatever the tickets up to the last still wait for.
func (q *Queue) giveUp(last uint64, cause error) {
	var f failures
	for _, p := range q.pending {
		if p.isOwedTo(last) {
			f.add(p.Partition, cause)
			q.release(p, last)
		}
	}
	q.blame(f, last)
	q.endSettled()
}

// endSettled ends the tickets that wait for nothing.
func (q *Queue) endSettled() {
	firstOpen := q.lastNumber + 1
	for _, p := range q.pending {
		firstOpen = min(firstOpen, p.first)
	}
	for !q.IsIdle() && q.tickets.Peek().number < firstOpen {
		t, _ := q.tickets.Pop()
		t.isDone = true
		t.partitions = nil
	}
	if q.IsIdle() {
		q.failure = nil
		q.needsEpoch = false
		q.isHeldBack = false
		q.checkAt = 0
	}
}
