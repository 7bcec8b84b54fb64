package consumer

import (
	"errors"
	"maps"
	"slices"

	"github.com/kcodec/kcodec/consumer/internal/fifo"
	"github.com/kcodec/kcodec/consumer/internal/journal"
	"github.com/kcodec/kcodec/consumer/internal/pace"
)

var errStuck = errors.New("the application has acknowledged none of the records within MaxProcessingTime")

// maxShareFetchBytes keeps a response well below what a [kcodec.Reader] takes.
const maxShareFetchBytes = 50 << 20

// A shareFleet is the brokers that a share consumer uses. It gives them their turns to fetch, and runs only
// those that have news.
//
// Whenever the application has room, every broker that is waiting gets a turn, and keeps it until it has
// fetched. So a near or busy broker cannot keep another's records waiting.
type shareFleet struct {
	network
	cfg      ShareConfig
	memberID string
	desk     *shareDesk
	appetite shareAppetite

	byAddr map[string]*shareBroker // those that have partitions, locks or a session
	awake  fifo.Queue[*shareBroker]
	timers pace.Timers[*shareBroker]

	queue      fifo.Queue[*shareBroker] // for a turn
	nextTurnAt pace.Time                // while the appetite is cautious, unless a fetch ends first
	paused     bool
	isClosing  bool

	verdicts fifo.Queue[shareVerdict]
	losses   fifo.Queue[shareLoss]
	counts   ShareCounts
}

// A shareLoss is records that were lent, and may be delivered again.
type shareLoss struct {
	partitions []Partition // sorted
	cause      error
}

func newShareFleet(cfg ShareConfig, n network, desk *shareDesk, memberID string) *shareFleet {
	return &shareFleet{network: n, cfg: cfg, memberID: memberID, desk: desk, appetite: newShareAppetite(cfg), byAddr: map[string]*shareBroker{}}
}

// at returns the broker at an address.
func (f *shareFleet) at(addr string) *shareBroker {
	b := f.byAddr[addr]
	if b == nil {
		b = newShareBroker(f, addr)
		f.byAddr[addr] = b
	}
	return b
}

func (f *shareFleet) all() []*shareBroker {
	var brokers []*shareBroker
	for _, addr := range slices.Sorted(maps.Keys(f.byAddr)) {
		brokers = append(brokers, f.byAddr[addr])
	}
	return brokers
}

// step reports whether it has done anything.
func (f *shareFleet) step() (acted bool) {
	acted = f.enforceLocks()
	f.grantTurns()
	for {
		b, ok := f.awake.Pop()
		if !ok {
			return acted
		}
		b.step()
		acted = true
	}
}

// enforceLocks gives up the locks whose time is over, and reports whether it has done anything.
func (f *shareFleet) enforceLocks() (acted bool) {
	for {
		b, ok := f.timers.Expire(f.clock.Now())
		if !ok {
			break
		}
		b.enforceLocks()
		b.wake()
	}
	for _, l := range f.desk.takeStuck() {
		l.locks.broker.release(l, errStuck)
		acted = true
	}
	if f.desk.isAway() && f.desk.hasOffers() {
		f.releaseOffers()
		acted = true
	}
	return acted
}

func (f *shareFleet) grantTurns() {
	for f.queue.Len() > 0 && f.mayFetch() && f.desk.wantsMore() {
		if f.appetite.isCautious() && !f.clock.Reached(f.nextTurnAt) {
			return
		}
		b, _ := f.queue.Pop()
		if b.takeTurn() {
			f.nextTurnAt = f.clock.After(2 * f.cfg.FetchMaxWait) // the others do not wait for a hung broker
		}
	}
}

func (f *shareFleet) setPaused(paused bool) {
	if paused != f.paused {
		f.paused = paused
		f.wakeAll()
	}
}

func (f *shareFleet) wakeAll() {
	for _, b := range f.all() {
		b.wake()
	}
}

// advance passes on the acknowledgements that have been noted in a loan, and reports whether there were any.
func (f *shareFleet) advance(l *shareLoan) bool {
	f.enforceLocks()
	return l.locks.broker.advance(l)
}

// finish ends a loan that has been lent. It returns why its locks were lost, or nil.
func (f *shareFleet) finish(l *shareLoan) (loss error) {
	f.advance(l)
	loss = l.locks.loss
	l.locks.broker.finish(l)
	return loss
}

// close ends each session once its records have been acknowledged.
func (f *shareFleet) close() {
	f.isClosing = true
	f.releaseOffers()
	f.wakeAll()
}

func (f *shareFleet) releaseOffers() {
	for _, b := range f.all() {
		b.releaseIf(func(l *shareLoan) bool { return !l.desk.isLent }, nil)
	}
}

func (f *shareFleet) releaseAll(cause error) {
	for _, b := range f.all() {
		b.releaseIf(func(*shareLoan) bool { return true }, cause)
	}
}

// abandon ends all sessions without a word.
func (f *shareFleet) abandon(cause error) {
	for _, b := range f.all() {
		b.loseSession(cause)
		b.retire()
	}
}

// The brokers tell the fleet what has happened with these.

func (f *shareFleet) noteAwake(b *shareBroker)    { f.awake.Push(b) }
func (f *shareFleet) noteWaiting(b *shareBroker)  { f.queue.Push(b) }
func (f *shareFleet) noteFetched()                { f.nextTurnAt = 0 }
func (f *shareFleet) noteVerdict(v shareVerdict)  { f.verdicts.Push(v) }
func (f *shareFleet) noteCounts(more ShareCounts) { f.counts.add(more) }

func (f *shareFleet) noteDeadline(timer *pace.Timer[*shareBroker], at pace.Time) {
	f.timers.Set(timer, at)
}

func (f *shareFleet) noteRenewal()   { f.appetite.noteRenewal() }
func (f *shareFleet) noteOutOfTime() { f.appetite.noteOutOfTime() }

func (f *shareFleet) notePace(p sharePace) { f.appetite.notePace(p, len(f.byAddr)) }

func (f *shareFleet) noteRetired(b *shareBroker) { delete(f.byAddr, b.address()) }

func (f *shareFleet) noteLoss(partitions []Partition, cause error) {
	if len(partitions) == 0 {
		return
	}
	slices.SortFunc(partitions, Partition.Compare)
	f.losses.Push(shareLoss{partitions: slices.Compact(partitions), cause: journal.Printable(cause)})
}

func (c *ShareCounts) add(more ShareCounts) {
	c.Acquired += more.Acquired
	c.Accepted += more.Accepted
	c.Released += more.Released
	c.Rejected += more.Rejected
	c.Lost += more.Lost
}

func (f *shareFleet) takeVerdict() (shareVerdict, bool) { return f.verdicts.Pop() }
func (f *shareFleet) takeLoss() (shareLoss, bool)       { return f.losses.Pop() }

// The questions below change nothing.

func (f *shareFleet) isEmpty() bool       { return len(f.byAddr) == 0 }
func (f *shareFleet) isPaused() bool      { return f.paused }
func (f *shareFleet) hasClosed() bool     { return f.isClosing }
func (f *shareFleet) mayFetch() bool      { return !f.paused && !f.isClosing }
func (f *shareFleet) maxRecords() int32   { return f.appetite.maxRecords() }
func (f *shareFleet) totals() ShareCounts { return f.counts }

func (f *shareFleet) takesWholeBatches() bool { return f.appetite.takesWholeBatches() }

// allowance returns each broker's part of the memory limit.
func (f *shareFleet) allowance() int { return max(f.desk.fetchLimit()/max(len(f.byAddr), 1), 1) }

func (f *shareFleet) deadline() pace.Time {
	if f.queue.Len() > 0 && f.appetite.isCautious() {
		return f.clock.Next(f.timers.Next(), f.nextTurnAt)
	}
	return f.timers.Next()
}
