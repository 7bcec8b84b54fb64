package consumer

import (
	"errors"
	"slices"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/kmsg"
)

const (
	// shareLockDuration is Kafka's default, which stands until a broker tells its own.
	shareLockDuration = 30 * time.Second
	// shareLeastLock is the shortest that is believed. Kafka's settings allow no less.
	shareLeastLock = time.Second
	// shareLinger is how long the acknowledgements of Advance wait for more. A broker writes each to its log.
	shareLinger = 100 * time.Millisecond
)

var (
	errLocksExpired = errors.New("the locks have expired, and could not be renewed")
	errReacquired   = errors.New("the broker has delivered the records again")
)

// shareLocking is the part of a broker's state that is about locks and acknowledgements.
//
// A lock counts from when the request that took or renewed it was sent, which is before the broker's timer
// starts. After a third of its duration it is renewed. If that fails or the broker cannot, records that have
// not been lent are released after two thirds. The others count as lost a little before the end, because one
// late acknowledgement would make the broker refuse all that are sent with it for the partition.
type shareLocking struct {
	duration  time.Duration
	loans     []*shareLoan // those that hold offsets, sorted by partition
	bytes     int          // of the broker's loans, until they end
	renewAt   pace.Time    // Never if no renewal is needed or possible
	isRefused bool         // the broker has refused the last renewal, or is too old for any
	checkAt   pace.Time    // no loan has to be given up before then

	acknowledgeAt pace.Time // Never if no acknowledgement is waiting
	// The partitions that have accepted or rejected records waiting, and in the request in flight.
	unsent, sent map[PartitionID]Partition
	refusal      shareLoss // of the response that is being read

	isRenewing bool
	renewals   []shareLock
	call       conn.Call
	request    kmsg.ShareAcknowledgeRequest
	response   kmsg.ShareAcknowledgeResponse
}

// shareHolding is a broker's part of a loan.
type shareHolding struct {
	broker     *shareBroker
	held       shareOffsets // what is locked, and not acknowledged
	processed  int64        // records that have been accepted or rejected
	lockedAt   pace.Time
	isRenewing bool  // by the request in flight
	loss       error // why held was given up; nil if it was not
}

func (b *shareBroker) initLocking() {
	k := &b.locking
	k.duration = shareLockDuration
	k.renewAt = pace.Never
	k.checkAt = pace.Never
	k.acknowledgeAt = pace.Never
	k.unsent = map[PartitionID]Partition{}
	k.sent = map[PartitionID]Partition{}
	k.call = conn.Call{Request: &k.request, Response: &k.response, Timeout: b.fleet.cfg.RequestTimeout, Done: b.acknowledged}
}

func (b *shareBroker) noteLockDuration(ms int32) {
	k := &b.locking
	duration := max(time.Duration(ms)*time.Millisecond, shareLeastLock)
	if ms <= 0 || duration == k.duration {
		return
	}
	switch {
	case len(k.loans) == 0:
		k.duration = duration
	case duration < k.duration: // while locks of both lengths are held, the shorter stands for all
		k.duration = duration
		k.checkAt = b.clock.Now()
	}
}

// hold takes charge of the locks of a loan that has just been acquired.
func (b *shareBroker) hold(l *shareLoan) {
	k := &b.locking
	l.locks = shareHolding{broker: b, held: l.locks.held[:0], lockedAt: b.sentAt}
	var lost []Partition
	for i := range l.acquired {
		r := shareRange{first: l.acquired[i].FirstOffset, last: l.acquired[i].LastOffset, state: shareDelivered}
		lost = b.loseIf(l.id, func(old *shareLoan) bool { return old.locks.held.overlaps(r) }, errReacquired, lost)
		b.session.partitions.retract(l.id, r)
		l.locks.held.set(r)
		b.fleet.noteCounts(ShareCounts{Acquired: r.size()})
	}
	b.fleet.noteLoss(lost, errReacquired)

	_, end := k.span(l.id)
	k.loans = slices.Insert(k.loans, end, l)
	k.bytes += len(l.batches)
	k.checkAt = min(k.checkAt, k.releaseAt(l))
	if version, err := b.link.Version(kmsg.KeyShareAcknowledge, true); err == nil && version >= shareRenewSince {
		k.renewAt = min(k.renewAt, b.sentAt.Add(k.duration/3))
	} else {
		k.isRefused = true
	}
	b.fleet.noteDeadline(&b.timer, b.clock.Now()) // so that a late answer is not lent before it is checked
}

// unlist takes out a loan that holds nothing any more.
func (k *shareLocking) unlist(l *shareLoan) {
	start, end := k.span(l.id)
	if i := slices.Index(k.loans[start:end], l); i >= 0 {
		k.loans = slices.Delete(k.loans, start+i, start+i+1)
	}
	if len(k.loans) == 0 {
		k.renewAt = pace.Never
		k.checkAt = pace.Never
	}
}

// advance takes the acknowledgements that the application has noted, and reports whether there were any.
func (b *shareBroker) advance(l *shareLoan) (hasAny bool) {
	k := &b.locking
	l.notes.send(func(noted shareRange) {
		for r := range l.locks.held.within(noted) {
			b.acknowledge(l.id, r, min(shareLinger, k.slack()))
			if r.state == kmsg.AcknowledgeAccept || r.state == kmsg.AcknowledgeReject {
				k.unsent[l.id] = l.name
				l.locks.processed += r.size()
			}
			hasAny = true
		}
		l.locks.held.remove(noted)
	})
	if hasAny && len(l.locks.held) == 0 {
		k.unlist(l)
		b.wake()
	}
	return hasAny
}

// acknowledge has the offsets sent within so long.
func (b *shareBroker) acknowledge(id PartitionID, r shareRange, delay time.Duration) {
	b.session.partitions.note(id, r)
	b.acknowledgeBy(b.clock.After(delay))
	switch r.state {
	case kmsg.AcknowledgeAccept:
		b.fleet.noteCounts(ShareCounts{Accepted: r.size()})
	case kmsg.AcknowledgeRelease:
		b.fleet.noteCounts(ShareCounts{Released: r.size()})
	case kmsg.AcknowledgeReject:
		b.fleet.noteCounts(ShareCounts{Rejected: r.size()})
	}
}

func (b *shareBroker) acknowledgeBy(at pace.Time) {
	if at < b.locking.acknowledgeAt {
		b.locking.acknowledgeAt = at
		b.wake()
	}
}

// finish releases what is left of a loan, and ends it.
func (b *shareBroker) finish(l *shareLoan) {
	k := &b.locking
	if l.locks.processed > 0 {
		b.fleet.notePace(sharePace{records: l.locks.processed, took: b.clock.Now().Sub(l.desk.lentAt), lock: k.duration, isRefused: k.isRefused})
	}
	b.giveBack(l)
	if k.acknowledgeAt != pace.Never {
		b.acknowledgeBy(b.clock.Now())
	}
	b.end(l)
}

func (b *shareBroker) giveBack(l *shareLoan) {
	for _, r := range l.locks.held {
		r.state = kmsg.AcknowledgeRelease
		b.acknowledge(l.id, r, 0)
	}
	l.locks.held = l.locks.held[:0]
	b.locking.unlist(l)
}

func (b *shareBroker) end(l *shareLoan) {
	b.locking.bytes -= len(l.batches)
	b.fleet.desk.end(l)
	b.wake()
}

// release gives a loan's records back without the application's word. If they are lent, it is told the cause.
func (b *shareBroker) release(l *shareLoan, cause error) {
	if len(l.locks.held) == 0 {
		return
	}
	b.giveBack(l)
	b.fleet.noteLoss(b.lose(l, cause, nil), cause)
}

func (b *shareBroker) releaseIf(isChosen func(*shareLoan) bool, cause error) {
	for _, l := range slices.Backward(b.locking.loans) { // so that taking one out moves only those that are done
		if isChosen(l) {
			b.release(l, cause)
		}
	}
}

func (b *shareBroker) releaseUnread(id PartitionID, acquired []kmsg.ShareFetchResponseAcquiredRecords) {
	for i := range acquired {
		r := shareRange{first: acquired[i].FirstOffset, last: acquired[i].LastOffset, state: kmsg.AcknowledgeRelease}
		b.fleet.noteCounts(ShareCounts{Acquired: r.size()})
		b.acknowledge(id, r, 0)
	}
}

// lose forgets a loan's locks. If it is lent, its partition is appended to lost; otherwise it ends.
func (b *shareBroker) lose(l *shareLoan, cause error, lost []Partition) []Partition {
	for _, r := range l.locks.held {
		b.fleet.noteCounts(ShareCounts{Lost: r.size()})
	}
	l.locks.held = l.locks.held[:0]
	l.locks.loss = cause
	b.locking.unlist(l)
	b.wake()
	if l.desk.isLent {
		return append(lost, l.name)
	}
	b.end(l)
	return lost
}

// loseIf calls lose for some loans of a partition.
func (b *shareBroker) loseIf(id PartitionID, isChosen func(*shareLoan) bool, cause error, lost []Partition) []Partition {
	start, end := b.locking.span(id)
	for _, l := range slices.Backward(b.locking.loans[start:end]) {
		if isChosen(l) {
			lost = b.lose(l, cause, lost)
		}
	}
	return lost
}

// losePartition is for when the broker no longer leads it.
func (b *shareBroker) losePartition(id PartitionID, cause error) {
	b.fleet.noteLoss(b.loseIf(id, func(*shareLoan) bool { return true }, cause, nil), cause)
}

// enforceLocks gives up the loans whose time is over.
func (b *shareBroker) enforceLocks() {
	k := &b.locking
	if !b.clock.Reached(k.checkAt) {
		return
	}
	var lost []Partition
	next := pace.Never
	for _, l := range slices.Backward(k.loans) {
		switch {
		case b.clock.Reached(k.lostAt(l)):
			b.noteOutOfTime()
			lost = b.lose(l, errLocksExpired, lost)
		case l.desk.isLent:
			next = min(next, k.lostAt(l))
		case b.clock.Reached(k.releaseAt(l)):
			b.noteOutOfTime()
			b.journal.Warn("releasing records that the application has had no time for", aboutPartition(l.name, errors.New("their locks were not renewed")))
			b.release(l, nil)
		default:
			next = min(next, k.releaseAt(l))
		}
	}
	k.checkAt = next
	b.fleet.noteLoss(lost, errLocksExpired)
}

// noteOutOfTime blames the application's pace, unless a renewal has just not got through.
func (b *shareBroker) noteOutOfTime() {
	if b.locking.isRefused {
		b.fleet.noteOutOfTime()
	}
}

// The questions below change nothing.

// span returns where the loans of a partition are, or would be.
func (k *shareLocking) span(id PartitionID) (start, end int) {
	start, _ = slices.BinarySearchFunc(k.loans, id, func(l *shareLoan, id PartitionID) int { return l.id.Compare(id) })
	end = start
	for end < len(k.loans) && k.loans[end].id == id {
		end++
	}
	return start, end
}

// slack is the longest that an acknowledgement is made to wait.
func (k *shareLocking) slack() time.Duration { return k.duration / 20 }

func (k *shareLocking) releaseAt(l *shareLoan) pace.Time {
	return l.locks.lockedAt.Add(k.duration / 3 * 2)
}

func (k *shareLocking) lostAt(l *shareLoan) pace.Time {
	return l.locks.lockedAt.Add(k.duration - 2*k.slack())
}
