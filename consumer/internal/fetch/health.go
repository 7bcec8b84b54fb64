package fetch

import (
	"cmp"
	"errors"

	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/consumer/internal/position"
)

// These questions tell how a partition is doing. None of them changes anything.

// LastAble returns when an active partition was last able to read. That is now if it is paused, or if
// it has records that the application has yet to finish.
func (s *Supply) LastAble(c *position.Cursor) pace.Time {
	f := s.feeds[c]
	if f.slot != nil && f.slot.isWanted && !c.IsFailing() { // its broker is allowed to wait
		return min(s.lastAble(f).Add(s.cfg.MaxWait), s.clock.Now())
	}
	return s.lastAble(f)
}

func (s *Supply) lastAble(f *feed) pace.Time {
	now := s.clock.Now()
	if f.isPaused || len(f.chunks) > 0 {
		return now
	}
	sl := f.slot
	if sl == nil || !sl.isWanted || f.cursor.IsFailing() {
		return f.ableAt
	}
	k := sl.fetcher
	end, _ := f.cursor.End()
	switch {
	case k.isStarved && s.HasOffer(): // the application is just slower than the brokers
		return now
	case k.isStarved:
		return max(f.ableAt, s.freedAt)
	}
	ableAt := max(f.ableAt, k.starvedUntil)
	hasRecords := end > f.cursor.Fetched().Offset
	isWaitingForTurn := k.harvests-sl.harvests <= 2*k.attached
	switch {
	case !sl.isInSession || hasRecords && !isWaitingForTurn:
		return ableAt
	case hasRecords:
		return max(ableAt, k.fruitfulAt)
	case k.answeredAt <= sl.doubtedAt:
		return ableAt
	case k.failure == nil && !k.main.link.Failing(): // the broker is waiting for records
		ableAt = max(ableAt, min(k.main.sentAt.Add(k.main.wait), now))
	}
	return max(ableAt, k.answeredAt) // a session says nothing of a partition that has no news
}

// Restart gives a partition its full time to read from a place that the application has chosen.
func (s *Supply) Restart(c *position.Cursor) { s.feeds[c].ableAt = s.clock.Now() }

// UnusedSince returns since when a partition's records have been out with no progress, or Never.
func (s *Supply) UnusedSince(c *position.Cursor) pace.Time {
	if f := s.feeds[c]; f.isOnLoan() {
		return f.usedAt
	}
	return pace.Never
}

// Problem returns what keeps a readable partition from being fetched, or nil.
func (s *Supply) Problem(c *position.Cursor) error {
	f := s.feeds[c]
	if f.slot == nil || !f.slot.isWanted {
		return nil
	}
	k := f.slot.fetcher
	link := k.main.link
	switch {
	case k.isStarved:
		return ErrNoRoom
	case link.Failing() || link.Overdue() || link.Paused() || k.failure != nil:
		return cmp.Or(link.Problem(), k.failure)
	}
	return nil
}

// ErrNoRoom is the Problem of a partition while the buffers are full.
var ErrNoRoom = errors.New("waiting for room: other partitions' records, which have not been finished, fill MaxBufferedBytes")

// ErrNotServed explains a partition that has no Problem, and is not able to read all the same.
var ErrNotServed = errors.New("the broker answers, but does not give the records that it has")

// End returns the end of what may be read, if a broker has confirmed it lately.
func (s *Supply) End(c *position.Cursor) (end int64, ok bool) {
	end, _ = c.End()
	isFresh := !s.clock.Reached(s.endConfirmedAt(s.feeds[c]).Add(s.cfg.RequestTimeout + s.cfg.EndInterval + s.cfg.MaxWait))
	return max(end, c.Fetched().Offset), end != position.NoOffset && isFresh
}

func (s *Supply) endConfirmedAt(f *feed) pace.Time {
	_, at := f.cursor.End()
	if f.isFollowed() && f.slot.isWanted {
		return max(at, f.slot.fetcher.answeredAt)
	}
	return at
}

// isFollowed reports whether the broker's session tells of every change to the partition's end.
func (f *feed) isFollowed() bool {
	return f.slot != nil && f.slot.isInSession && !f.cursor.IsFailing()
}

// endIsOld reports whether the leader should be asked for the partition's end.
func (s *Supply) endIsOld(f *feed) bool {
	if end, _ := f.cursor.End(); end == position.NoOffset { // a session does not repeat it for the next cursor
		return f.isPaused || f.cursor.IsFailing() || f.isFollowed() || f.slot != nil && f.slot.fetcher.isStarved
	}
	isFetched := f.isFollowed() && f.slot.isWanted && !f.slot.fetcher.isStarved
	return !isFetched && s.clock.Reached(s.endConfirmedAt(f).Add(s.cfg.EndInterval/2))
}
