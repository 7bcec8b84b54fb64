package conn

import (
	"fmt"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
)

// lateness is how long a healthy broker may take beyond what a request lets it wait. After that the
// link's owner is told, and again at this interval, so that it can look for another broker.
const lateness = time.Second

// A Watcher hears of a link. Any of its functions may be nil.
type Watcher struct {
	Changed func() // Acquire may succeed now
	Failed  func() // the connection has failed, which has been logged or reported
	Overdue func() // the broker is late, and may be hung
}

// A Link is a connection for one purpose, which is opened again when it is needed. A broker answers a
// connection's requests in order, so each link has one in flight, and a waiting Fetch or JoinGroup
// holds up nothing else.
type Link struct {
	pool      *Pool
	watcher   Watcher
	timer     pace.Timer[*Link]
	isUngated bool

	addr           string
	retry          pace.Backoff
	failure        error     // of the last connection; nil once a request has been answered
	pausedUntil    pace.Time // by the owner, or while a credential is on its way
	throttledUntil pace.Time
	isAwaited      bool // Acquire has been refused because of one of these pauses

	connection // zero if there is none
}

type connection struct {
	id        ID
	state     state
	versions  *kmsg.APIVersionsResponse
	admitted  bool          // by the pool's gate
	roundTrip time.Duration // the shortest so far; 0 before the first
	login

	header header.Request // of the last request
	frame  []byte
	call   Call // in flight, if its Response is not nil

	// These are 0 unless a dial or a request is in flight.
	sentAt, overdueAt, timeoutAt pace.Time
	isOverdue                    bool
}

type state uint8

const (
	closed state = iota
	dialling
	greeting        // ApiVersions, SASL or the gate's probe is in flight
	needsCredential // Authenticate is to be asked again
	open
)

// NewLink returns a link that has no connection yet.
func (p *Pool) NewLink(w Watcher) *Link {
	l := &Link{pool: p, watcher: w}
	l.timer.Owner = l
	return l
}

// NewUngatedLink is NewLink for an owner that checks the broker's cluster itself.
func (p *Pool) NewUngatedLink(w Watcher) *Link {
	l := p.NewLink(w)
	l.isUngated = true
	return l
}

// Acquire works towards an open connection to addr, and reports whether a request may be sent now.
// If not, the watcher hears when to try again.
func (l *Link) Acquire(addr string) bool {
	if l.addr != addr {
		l.HangUp()
		l.addr = addr
		l.failure = nil
		l.throttledUntil = 0
	}
	if l.Busy() {
		return false
	}
	if l.Paused() {
		l.awaitPause()
		return false
	}
	switch {
	case l.state == closed:
		l.dial()
	case l.state == needsCredential:
		l.authenticate()
	case l.mustLogInAgain():
		l.logInAgain()
	default:
		return true
	}
	return false
}

// Addr returns the address of the last Acquire.
func (l *Link) Addr() string { return l.addr }

// Conn returns the present connection, or 0 if there is none.
func (l *Link) Conn() ID { return l.id }

// Busy reports whether a dial or a request is in flight.
func (l *Link) Busy() bool { return l.timeoutAt != 0 }

// InFlight reports whether one of the owner's requests is.
func (l *Link) InFlight() bool { return l.state == open && l.Busy() }

// Overdue reports whether what is in flight is late.
func (l *Link) Overdue() bool { return l.isOverdue }

// Paused reports whether the link is waiting out a failure, a throttle or its owner's pause.
func (l *Link) Paused() bool { return !l.pool.clock.Reached(l.PauseEnd()) }

// Failing reports whether the last connection has failed, with no answer since.
func (l *Link) Failing() bool { return l.failure != nil }

// RoundTrip returns the shortest time in which the broker has answered on this connection.
func (l *Link) RoundTrip() time.Duration { return l.roundTrip }

// Problem returns what the link is waiting for, or nil if it is idle and sound.
func (l *Link) Problem() error {
	switch {
	case !l.pool.clock.Reached(l.throttledUntil):
		return fmt.Errorf("%s is throttling the client", l.addr)
	case l.state == needsCredential:
		return l.saslError(ErrCredentialPending)
	case l.failure != nil:
		return l.failure
	case l.Busy():
		return fmt.Errorf("%s to %s: no answer yet", l.doing(), l.addr)
	}
	return nil
}

// PauseUntil keeps the link from sending before t.
func (l *Link) PauseUntil(t pace.Time) { l.pausedUntil = t }

// HangUp closes the connection, if there is one, so that a late response is not taken for that of
// another request. A request in flight ends with [action.ErrInterrupted].
func (l *Link) HangUp() {
	wasInFlight := l.InFlight()
	done := l.call.Done
	if l.state != closed {
		l.pool.orders.Push(Order{Kind: HangUp, Conn: l.id})
		delete(l.pool.connected, l.id)
	}
	l.connection = connection{}
	l.isAwaited = false
	l.setTimer()
	if wasInFlight {
		done(action.ErrInterrupted)
	}
}

// PauseEnd returns when the link is no longer paused.
func (l *Link) PauseEnd() pace.Time { return max(l.retry.Until(), l.pausedUntil, l.throttledUntil) }

// awaitPause has the watcher told when the pause ends.
func (l *Link) awaitPause() {
	l.isAwaited = true
	l.setTimer()
}

func (l *Link) doing() string {
	if l.call.Response == nil {
		return "connecting"
	}
	return l.header.APIKey.String()
}

func (l *Link) dial() {
	l.pool.lastID++
	l.id = l.pool.lastID
	l.state = dialling
	l.pool.connected[l.id] = l
	l.pool.orders.Push(Order{Kind: Dial, Conn: l.id, Addr: l.addr})
	l.expect(0, l.pool.cfg.Patience)
}

// expect starts the timers of a dial or a request, which lets the broker wait for so long.
func (l *Link) expect(wait, timeout time.Duration) {
	l.isAwaited = false
	l.sentAt = l.pool.clock.Now()
	l.overdueAt = l.sentAt.Add(wait + lateness)
	l.timeoutAt = l.sentAt.Add(wait + timeout)
	l.setTimer()
}

// arrived stops them.
func (l *Link) arrived() {
	l.sentAt, l.overdueAt, l.timeoutAt = 0, 0, 0
	l.isOverdue = false
	l.call = Call{}
	l.setTimer()
}

func (l *Link) setTimer() {
	at := pace.Never
	if l.Busy() {
		at = min(l.overdueAt, l.timeoutAt)
	} else if l.isAwaited {
		at = l.PauseEnd()
	}
	l.pool.timers.Set(&l.timer, at)
}

func (l *Link) expired() {
	switch {
	case !l.Busy():
		l.isAwaited = false
		notify(l.watcher.Changed)
	case l.pool.clock.Reached(l.timeoutAt):
		l.fail(action.Retry, kmsg.CodeRequestTimedOut.Err())
	default:
		l.isOverdue = true
		l.overdueAt = l.pool.clock.After(lateness)
		l.setTimer()
		notify(l.watcher.Overdue)
	}
}

// fail gives the connection up, and pauses before the next.
func (l *Link) fail(a action.Action, err error) {
	l.failure = fmt.Errorf("%s to %s: %w", l.doing(), l.addr, err)
	l.pool.journal.Trouble(a, l.failure)
	l.retry.Fail(l.pool.clock)
	l.HangUp()
	notify(l.watcher.Failed)
	notify(l.watcher.Changed)
}

func notify(f func()) {
	if f != nil {
		f()
	}
}
