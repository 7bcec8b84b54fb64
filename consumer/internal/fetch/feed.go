package fetch

import (
	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/consumer/internal/position"
)

const (
	// chunksAhead is how many fetches of a partition are held: one for the application, and the next.
	chunksAhead = 2
	noReplica   = -1
)

// A feed is one partition's records on their way to the application.
type feed struct {
	cursor *position.Cursor
	serial uint64   // the cursor's, when chunks were fetched
	chunks []*chunk // from the cursor's position to what it has fetched; only the first can be on loan

	isPaused bool
	pausedAt pace.Time
	slot     *slot          // nil if it has no broker to fetch from
	leader   cluster.Leader // that has named replica
	replica  int32          // the follower to read from
	maxBytes int32
	lastTurn uint64

	ableAt   pace.Time // when it was last seen to be able to read
	hasEnded bool      // its wait has been put in the Supply's waits
	usedAt   pace.Time // when its loan began, or was last advanced

	isOnOffer       bool // it is counted in the Supply's field of that name
	isLeavingOnLoan bool // likewise
	isInOffers      bool
}

func (f *feed) isOnLoan() bool { return len(f.chunks) > 0 && f.chunks[0].loan != 0 }

// evictableAt returns from when f's records may be dropped for others' sake, or Never.
func (f *feed) evictableAt() pace.Time {
	if !f.isPaused || len(f.chunks) == 0 || f.isOnLoan() {
		return pace.Never
	}
	return f.pausedAt.Add(pauseLimit)
}

// Sync catches up with the cursors. Nothing is lent from a position that has been left.
func (s *Supply) Sync() {
	for {
		c, ok := s.positions.TakeChanged()
		if !ok {
			return
		}
		f := s.feeds[c]
		if f == nil {
			f = &feed{cursor: c, replica: noReplica, maxBytes: s.cfg.MaxBytes}
			s.feeds[c] = f
		}
		if f.ableAt == 0 && c.IsActive() {
			f.ableAt = s.clock.After(-s.waits[c.Name()])
			delete(s.waits, c.Name())
		}
		if f.serial != c.Serial() {
			f.serial = c.Serial()
			s.dropChunks(f)
		}
		if f.leader != c.Leader() {
			f.leader = c.Leader()
			f.replica = noReplica
		}
		s.update(f)
		if hasEnded := f.ableAt != 0 && !f.hasEnded && !c.IsActive(); hasEnded {
			f.hasEnded = true
			s.waits[c.Name()] = s.clock.Now().Sub(s.lastAble(f))
			s.waitsAt = s.clock.Now()
		}
		if c.IsDropped() {
			delete(s.feeds, c)
		}
	}
}

// SetPaused stops or resumes the records of a partition.
func (s *Supply) SetPaused(c *position.Cursor, isPaused bool) {
	f := s.feeds[c]
	if f.isPaused != isPaused {
		f.isPaused = isPaused
		f.pausedAt = s.clock.Now()
		f.ableAt = s.clock.Now()
		s.update(f)
	}
}

// IsPaused reports whether a partition is paused.
func (s *Supply) IsPaused(c *position.Cursor) bool { return s.feeds[c].isPaused }

// update works out whether f is on offer, and whether it is to be fetched.
func (s *Supply) update(f *feed) {
	hasRecords := len(f.chunks) > 0 && !f.isOnLoan()
	s.evictAt = min(s.evictAt, f.evictableAt())
	count(&s.onOffer, &f.isOnOffer, hasRecords && !f.isPaused && f.cursor.IsActive())
	count(&s.leavingOnLoan, &f.isLeavingOnLoan, f.isOnLoan() && f.cursor.IsLeaving())
	if f.isOnOffer && !f.isInOffers {
		f.isInOffers = true
		s.offers.Push(f)
	}
	s.route(f)
}

// noteTurn puts f behind the others in the next full request.
func (s *Supply) noteTurn(f *feed) {
	s.turns++
	f.lastTurn = s.turns
}

// count sets a flag, and keeps the total of such flags.
func count(total *int, flag *bool, value bool) {
	switch {
	case value && !*flag:
		*total++
	case !value && *flag:
		*total--
	}
	*flag = value
}

// route gives f to the fetcher of its broker.
func (s *Supply) route(f *feed) {
	c := f.cursor
	node := f.leader.Node
	if f.replica != noReplica {
		node = f.replica
	}
	isFetched := c.IsActive() && !s.isClosing
	if f.slot != nil && (!isFetched || f.slot.fetcher.node != node) {
		f.slot.detach()
	}
	if f.slot == nil {
		if !isFetched || s.cluster.Addr(node) == "" {
			return
		}
		s.fetcherOf(node).attach(f)
	}
	f.slot.set(c.IsReadable() && !f.isPaused && len(f.chunks) < chunksAhead)
}

func (s *Supply) dropChunks(f *feed) {
	for _, ch := range f.chunks {
		if ch.loan == 0 {
			s.memory.recycle(ch)
			continue
		}
		ch.feed = nil
		ch.isLost = f.cursor.IsDropped()
		ch.countedTo = f.cursor.Processed().Offset
		s.memory.abandon(ch)
	}
	if len(f.chunks) > 0 {
		f.ableAt = s.clock.Now()
		s.freedAt = s.clock.Now()
	}
	clear(f.chunks)
	f.chunks = f.chunks[:0]
}
