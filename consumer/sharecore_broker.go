package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/wire"
)

// A shareBroker is the member's share session with one broker, and the locks that it holds there. The
// session lasts no longer than its connection, and has one request in flight.
type shareBroker struct {
	network
	fleet *shareFleet
	addr  string

	link      *conn.Link
	session   ShareSession
	opener    conn.ID      // the connection of the session; 0 if there is none
	retry     pace.Backoff // after a request has failed as a whole
	failure   error        // of the last request; nil once one has succeeded
	sentAt    pace.Time    // of the last request
	timer     pace.Timer[*shareBroker]
	isAwake   bool // it is in the fleet's queue of those to step
	isRetired bool

	fetching shareFetching
	locking  shareLocking
}

// A shareRequest is what a broker may have to send next.
type shareRequest uint8

const (
	shareNothing shareRequest = iota
	shareFetch                // with the acknowledgements that are waiting
	shareAcknowledge
	shareRenew
	shareClose
)

func newShareBroker(f *shareFleet, addr string) *shareBroker {
	b := &shareBroker{network: f.network, fleet: f, addr: addr}
	b.timer.Owner = b
	b.session.GroupID = f.cfg.Group
	b.session.MemberID = f.memberID
	suspect := func() {
		b.cluster.Suspect(addr)
		b.wake()
	}
	b.link = b.pool.NewLink(conn.Watcher{Changed: b.wake, Failed: suspect, Overdue: suspect})
	b.initFetching()
	b.initLocking()
	return b
}

func (b *shareBroker) wake() {
	if !b.isAwake && !b.isRetired {
		b.isAwake = true
		b.fleet.noteAwake(b)
	}
}

// step sends what is due, and sets the timer.
func (b *shareBroker) step() {
	b.isAwake = false
	if b.isRetired {
		return
	}
	b.checkConnection()
	if b.mayRetire() {
		b.loseSession(errConnectionEnded)
		b.retire()
		return
	}
	b.queueForTurn()
	next := b.nextRequest()
	if next != shareNothing && b.clock.Reached(b.retry.Until()) {
		if b.link.Acquire(b.addr) {
			b.send(next)
		} else {
			b.checkConnection() // the link may have hung up to log in again
		}
	}
	b.fleet.noteDeadline(&b.timer, min(b.locking.checkAt,
		b.clock.Next(b.retry.Until(), b.fetching.notBefore, b.locking.renewAt, b.locking.acknowledgeAt)))
}

func (b *shareBroker) nextRequest() shareRequest {
	switch {
	case b.link.Busy():
		return shareNothing
	case b.isUnneeded():
		return shareClose
	case b.clock.Reached(b.locking.renewAt):
		return shareRenew
	case b.isFetchDue():
		return shareFetch
	case b.clock.Reached(b.locking.acknowledgeAt):
		return shareAcknowledge
	}
	return shareNothing
}

func (b *shareBroker) send(request shareRequest) {
	b.sentAt = b.clock.Now()
	switch request {
	case shareFetch:
		b.sendFetch()
	case shareRenew:
		b.sendRenewal()
	default:
		b.sendAcknowledgements(request == shareClose)
	}
}

var errConnectionEnded = errors.New("the connection of the share session has ended")

// checkConnection notices that the session has ended with its connection.
func (b *shareBroker) checkConnection() {
	if b.opener != 0 && b.opener != b.link.Conn() {
		b.loseSession(b.errInterrupted())
	}
}

func (b *shareBroker) errInterrupted() error {
	if b.link.Failing() {
		return fmt.Errorf("%w: %w", errConnectionEnded, b.link.Problem())
	}
	return errConnectionEnded
}

// succeeded takes the outcome of a request as a whole. After any failure the session starts again, as there is
// no telling what the broker has made of the request.
func (b *shareBroker) succeeded(api wire.APIKey, err error, code wire.ErrorCode, message wire.Null[string]) bool {
	if errors.Is(err, action.ErrInterrupted) {
		if b.opener != 0 {
			b.loseSession(b.errInterrupted())
		}
		return false
	}
	if err == nil {
		err = shareError(code, message)
	}
	if err == nil {
		b.failure = nil
		b.session.advance()
		return true
	}
	a := action.Of(api, err)
	b.failure = fmt.Errorf("%v to %s: %w", api, b.addr, err)
	b.journal.Trouble(a, b.failure)
	if a == action.RefreshMetadata || a == action.Rebootstrap {
		b.cluster.RefreshSoon()
	}
	b.retry.Fail(b.clock)
	b.loseSession(b.failure)
	return false
}

// loseSession gives up the session, its locks and its acknowledgements.
func (b *shareBroker) loseSession(cause error) {
	k := &b.locking
	hasLocks := len(k.loans) > 0 || len(k.sent) > 0 || k.acknowledgeAt != pace.Never
	b.opener = 0
	b.session.restart()
	lost := slices.AppendSeq(slices.Collect(maps.Values(k.unsent)), maps.Values(k.sent))
	clear(k.unsent)
	clear(k.sent)
	k.acknowledgeAt = pace.Never
	for len(k.loans) > 0 {
		lost = b.lose(k.loans[len(k.loans)-1], cause, lost)
	}
	b.fleet.noteLoss(lost, cause)
	if hasLocks { // a broker releases them when the connection ends, but not when another session begins
		b.link.HangUp()
	}
	b.wake()
}

func (b *shareBroker) retire() {
	b.isRetired = true
	b.link.HangUp()
	b.fleet.noteDeadline(&b.timer, pace.Never)
	b.fleet.noteRetired(b)
}

// The questions below change nothing.

func (b *shareBroker) address() string { return b.addr }

// isUnneeded reports whether nothing is left to do but to close the session.
func (b *shareBroker) isUnneeded() bool {
	return (len(b.fetching.sources) == 0 || b.fleet.hasClosed()) && len(b.locking.loans) == 0
}

// mayRetire reports whether the broker is unneeded, and has no session that is worth closing in order.
func (b *shareBroker) mayRetire() bool {
	isAtStake := len(b.locking.unsent) > 0 || len(b.locking.sent) > 0
	return b.isUnneeded() && (!b.session.isOpen() || b.link.Overdue() && !isAtStake)
}

// problem returns what keeps the broker from being fetched from, or nil.
func (b *shareBroker) problem() error {
	if b.link.Failing() || b.link.Overdue() || b.link.Paused() {
		return cmp.Or(b.link.Problem(), b.failure)
	}
	return b.failure
}
