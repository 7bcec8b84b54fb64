// Package fetch owns the way of records from the brokers to the application: fetch sessions, whose turn
// it is, the buffers, and the loans of what is in them.
package fetch

import (
	"slices"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/fifo"
	"github.com/kcodec/kcodec/consumer/internal/journal"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/consumer/internal/position"
)

// Config is how much to fetch, and how long to wait for it.
type Config struct {
	RackID         string
	IsolationLevel int8
	MaxWait        time.Duration
	MinBytes       int32
	// MaxBytes is for each partition. One with a backlog behind a long round trip gets up to MaxGrownBytes.
	MaxBytes, MaxGrownBytes int32
	MaxBufferedBytes        int
	MaxRecords              int // of a loan
	RequestTimeout          time.Duration
	// FollowerInterval is how often leaders choose again which follower is read from.
	FollowerInterval time.Duration
	// EndInterval is how old the end of a partition that is not being fetched may get.
	EndInterval time.Duration
}

// A Supply fetches for all readable cursors. A step visits only the brokers that have news.
type Supply struct {
	cfg       Config
	clock     *pace.Clock
	journal   *journal.Journal
	pool      *conn.Pool
	cluster   *cluster.Cluster
	positions *position.Table

	feeds    map[*position.Cursor]*feed // of the cursors that are not dropped
	followed cluster.Revision
	turns    uint64 // counts the times that a partition has been served

	fetchers  []*fetcher // in the order of their making
	byNode    map[int32]*fetcher
	inUse     int                  // how many of them have partitions
	due       fifo.Queue[*fetcher] // those that may be able to send
	starved   fifo.Queue[*fetcher] // those that wait for room, in the order in which they get it
	isClosing bool

	memory  memory
	freedAt pace.Time // when the application last gave room back
	evictAt pace.Time // no later than when a paused partition's records may be dropped; Never if none has any
	outline outline
	markers markerFinder

	offers        fifo.Queue[*feed] // in the order of their turns; has every feed that is on offer, and others
	onOffer       int
	leavingOnLoan int

	// How long the partitions that were revoked lately had been unable to read. One that comes back goes on
	// from there, or frequent rebalances would hide a stall.
	waits   map[cluster.Partition]time.Duration
	waitsAt pace.Time

	tidyAt, followersAt pace.Time
}

// New returns a supply with no partitions.
func New(cfg Config, clock *pace.Clock, j *journal.Journal, pool *conn.Pool, k *cluster.Cluster, positions *position.Table) *Supply {
	return &Supply{
		cfg: cfg, clock: clock, journal: j, pool: pool, cluster: k, positions: positions,
		feeds:   map[*position.Cursor]*feed{},
		byNode:  map[int32]*fetcher{},
		waits:   map[cluster.Partition]time.Duration{},
		evictAt: pace.Never,
		memory:  memory{limit: cfg.MaxBufferedBytes},
	}
}

// Step sends the fetches that can be sent, and reports whether it has done anything.
func (s *Supply) Step() (acted bool) {
	s.Sync()
	if s.isClosing {
		return s.freeSessions()
	}
	if revision := s.cluster.Revision(); revision != s.followed {
		s.followed = revision
		s.followBrokers()
	}
	if s.clock.Reached(s.tidyAt) {
		s.tidy()
		acted = true
	}
	if s.clock.Reached(s.nextEviction()) {
		s.evictPaused()
		acted = true
	}
	for s.starved.Len() > 0 && (s.memory.isWorthFetching() || s.starved.Peek().wanted == 0) {
		f, _ := s.starved.Pop()
		f.isStarved = false
		f.starvedUntil = s.clock.Now()
		acted = f.step(true) || acted
	}
	for range s.due.Len() {
		f, _ := s.due.Pop()
		f.isDue = false
		acted = f.step(s.starved.Len() == 0) || acted
	}
	return acted || s.due.Len() > 0 || s.clock.Reached(s.nextEviction())
}

// Deadline returns when Step next has something to do.
func (s *Supply) Deadline() pace.Time {
	if s.isClosing || len(s.feeds)+len(s.fetchers) == 0 {
		return pace.Never
	}
	return min(s.tidyAt, s.nextEviction())
}

// Buffered returns the bytes that fetched records take.
func (s *Supply) Buffered() int { return s.memory.used }

// pauseLimit is how long a paused partition keeps its records whatever the others need.
const pauseLimit = 5 * time.Second

// nextEviction is Never unless others wait for room that the application is not about to give back.
func (s *Supply) nextEviction() pace.Time {
	isNeeded := s.starved.Len() > 0 && s.starved.Peek().wanted > 0 && !s.HasOffer() && !s.memory.isWorthFetching()
	if !isNeeded {
		return pace.Never
	}
	return s.evictAt
}

// evictPaused drops the records of paused partitions until there is room for a fetch.
func (s *Supply) evictPaused() {
	s.evictAt = pace.Never
	for _, c := range s.positions.All() {
		f := s.feeds[c]
		if s.clock.Reached(f.evictableAt()) && !s.memory.isWorthFetching() {
			s.positions.Rewind(c)
			s.Sync()
		}
		s.evictAt = min(s.evictAt, f.evictableAt())
	}
}

// followBrokers forgets the brokers that have left, and lets the others look at their addresses.
func (s *Supply) followBrokers() {
	for _, f := range slices.Clone(s.fetchers) {
		if s.cluster.Addr(f.node) != "" {
			f.wake()
			continue
		}
		for _, sl := range f.sortedSlots() {
			feed := sl.feed
			sl.detach()
			feed.replica = noReplica
			s.route(feed)
		}
		s.retire(f)
	}
}

// idleLimit is how long a broker with no partitions is kept, in case a rebalance brings them back.
const idleLimit = time.Minute

// tidy does what no response prompts.
func (s *Supply) tidy() {
	s.tidyAt = s.clock.After(s.cfg.EndInterval)
	s.memory.shrink()
	if len(s.waits) > 0 && s.clock.Reached(s.waitsAt.Add(s.cfg.RequestTimeout)) {
		s.waits = map[cluster.Partition]time.Duration{}
	}
	returnsToLeaders := s.clock.Reached(s.followersAt)
	if returnsToLeaders { // a follower that has fallen behind gives no sign
		s.followersAt = s.clock.After(s.cfg.FollowerInterval)
	}
	for _, c := range s.positions.All() {
		f := s.feeds[c]
		if returnsToLeaders && f.replica != noReplica {
			f.replica = noReplica
			s.route(f)
		}
		if c.IsActive() && s.endIsOld(f) {
			s.positions.WantEnd(c)
		}
	}
	for _, f := range slices.Clone(s.fetchers) {
		if f.attached == 0 && s.clock.Reached(f.idleSince.Add(idleLimit)) {
			s.retire(f)
		}
	}
}

// Close stops fetching. Later steps free the brokers' sessions.
func (s *Supply) Close() {
	s.isClosing = true
	s.memory.keepNoSpares()
	for _, f := range s.fetchers {
		f.express.link.HangUp()
		if f.main.link.Busy() {
			f.main.link.HangUp()
		}
	}
}

// IsClosed reports whether every session that can be freed has been.
func (s *Supply) IsClosed() bool {
	return !slices.ContainsFunc(s.fetchers, func(f *fetcher) bool { return f.mayFreeSession() || f.main.link.Busy() })
}

func (s *Supply) freeSessions() (acted bool) {
	for _, f := range s.fetchers {
		if f.mayFreeSession() && f.main.link.Acquire(s.cluster.Addr(f.node)) {
			f.main.freeSession()
			acted = true
		}
	}
	return acted
}
