package fetch

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/kcodec/kcodec/consumer/internal/position"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// The ways in which giving a loan back can fail, besides damage.
var (
	ErrFinished     = errors.New("the records have been finished already")
	ErrOtherRecords = errors.New("the Scanner has not read these records")
	ErrLost         = errors.New("the partition was lost while its records were out, so they will be read again")
)

// lastLoan is shared by all consumers, since one Scanner may serve several.
var lastLoan atomic.Uint64

// A Loan is a run of records that the application has. What Scan reads does not change until Finish.
type Loan struct {
	chunk   *chunk
	number  uint64
	set     []byte
	start   int // of set in the chunk's data
	aborted []transaction
	from    int64
	next    position.Mark
}

// Scan starts s on the records.
func (l Loan) Scan(s *record.Scanner) {
	s.Borrow(l.set, l.number)
	s.SkipBelow(l.from)
	for _, t := range l.aborted {
		if t.firstOffset >= l.next.Offset {
			break
		}
		if t.markerAt >= l.start {
			s.SkipAborted(t.producerID, t.firstOffset)
		}
	}
}

// MarkAt returns the position at an offset in or just after the records.
func (l Loan) MarkAt(offset int64) position.Mark {
	mark := l.next
	mark.Offset = offset
	return mark
}

func (l Loan) isOut() bool { return l.chunk != nil && l.chunk.loan == l.number }

// HasOffer reports whether Lend would return a loan.
func (s *Supply) HasOffer() bool { return s.onOffer > 0 }

// LeavingOnLoan returns how many of the partitions that are being revoked have records out.
func (s *Supply) LeavingOnLoan() int { return s.leavingOnLoan }

// IsOnLoan reports whether a partition has records out.
func (s *Supply) IsOnLoan(c *position.Cursor) bool { return s.feeds[c].isOnLoan() }

// Lend returns the next run of the partition whose turn it is, if any has one.
func (s *Supply) Lend() (*position.Cursor, Loan, bool) {
	for {
		f, ok := s.offers.Pop()
		if !ok {
			return nil, Loan{}, false
		}
		f.isInOffers = false
		if f.isOnOffer {
			return f.cursor, s.lend(f), true
		}
	}
}

func (s *Supply) lend(f *feed) Loan {
	ch := f.chunks[0]
	ch.loan = lastLoan.Add(1)
	f.usedAt = s.clock.Now()
	count(&s.onOffer, &f.isOnOffer, false)
	start := 0
	if ch.finished > 0 {
		start = ch.runs[ch.finished-1].end
	}
	r := ch.runs[ch.finished]
	at := f.cursor.Processed()
	return Loan{
		chunk: ch, number: ch.loan, set: ch.data[start:r.end], start: start, aborted: ch.aborted,
		from: at.Offset, next: position.Mark{Place: r.next, TopicID: at.TopicID},
	}
}

// Advance notes that the records below offset have been processed. It returns false if the loan no
// longer counts.
func (s *Supply) Advance(l Loan, offset int64) bool {
	if !l.isOut() || l.chunk.feed == nil {
		return false
	}
	f := l.chunk.feed
	f.usedAt = s.clock.Now()
	if !l.chunk.isSuspect {
		s.positions.Processed(f.cursor, l.MarkAt(min(offset, l.next.Offset)).Place)
	}
	return true
}

// Finish takes a loan back. What the Scanner has given from it counts as processed; it may be nil.
func (s *Supply) Finish(l Loan, scanner *record.Scanner) error {
	if !l.isOut() {
		return ErrFinished
	}
	ch, f := l.chunk, l.chunk.feed
	reached, err := l.progress(scanner)
	s.Advance(l, reached)
	ch.loan = 0
	if f == nil {
		if ch.isLost && reached > ch.countedTo {
			return ErrLost
		}
		return nil
	}
	f.ableAt = s.clock.Now()
	processed := f.cursor.Processed().Offset
	// A record.Set that is full is no failure, if it has taken anything.
	if errors.Is(err, wire.ErrTooLarge) && processed > l.from {
		err = nil
	}
	if err != nil || ch.isSuspect {
		err = l.explain(err, processed)
		s.positions.Rewind(f.cursor) // another fetch may bring a sound copy
		s.positions.Rest(f.cursor, err)
		return err
	}
	if processed == l.next.Offset {
		s.finishRun(f)
	}
	s.update(f)
	return nil
}

// progress returns the offset that a Scanner has reached in the loan, and why it has stopped.
func (l Loan) progress(s *record.Scanner) (reached int64, err error) {
	if s == nil {
		return position.NoOffset, nil
	}
	number, next, hasRead := s.Loan()
	switch {
	case number != l.number && (hasRead || s.Err() != nil):
		return position.NoOffset, ErrOtherRecords
	case !hasRead:
		return position.NoOffset, s.Err()
	}
	return next, s.Err()
}

func (s *Supply) finishRun(f *feed) {
	ch := f.chunks[0]
	ch.finished++
	if ch.finished < len(ch.runs) {
		return
	}
	f.chunks = slices.Delete(f.chunks, 0, 1)
	s.memory.recycle(ch)
	s.freedAt = s.clock.Now()
	if len(f.chunks) == 0 {
		s.positions.Drained(f.cursor)
	}
}
