package conn

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// ErrNeedsSASL means that brokers keep closing connections right after ApiVersions.
var ErrNeedsSASL = errors.New("the listener probably needs SASL authentication")

// A Call is a request, and what to do with its outcome.
type Call struct {
	Request  wire.Request
	Response wire.Response
	// HasIDs says that the request has the id of each of its topics, which some versions need.
	HasIDs bool
	// Fill, if set, completes the request once its version is known.
	Fill func(version int16)
	// Wait is how long the request lets the broker wait. Timeout comes on top, and is Patience if 0.
	Wait, Timeout time.Duration
	// Done gets nil when Response has been decoded; the response's byte slices are valid until it
	// returns. Otherwise it gets [action.ErrInterrupted], or why the request cannot be sent.
	Done func(error)
}

// Send sends a request after Acquire has succeeded. If it cannot, Done is called at once.
func (l *Link) Send(call Call) {
	version, err := l.Version(call.Request.APIKey(), call.HasIDs)
	if err == nil {
		if call.Fill != nil {
			call.Fill(version)
		}
		l.isUsed = true
		err = l.write(call, version)
	}
	if err != nil {
		call.Done(err)
		notify(l.watcher.Changed)
	}
}

func (l *Link) write(call Call, version int16) error {
	l.header.APIKey = call.Request.APIKey()
	l.header.APIVersion = version
	l.header.CorrelationID++
	l.header.ClientID = wire.Some(l.pool.cfg.ClientID)
	frame, err := kcodec.AppendRequest(l.frame[:0], &l.header, call.Request)
	if err != nil {
		return err
	}
	l.frame = frame
	l.call = call
	l.pool.orders.Push(Order{Kind: Write, Conn: l.id, Frame: frame})
	l.expect(call.Wait, cmp.Or(call.Timeout, l.pool.cfg.Patience))
	return nil
}

func (l *Link) received(frame []byte) {
	call := l.call
	id, _ := kcodec.CorrelationID(frame) // a frame too short for it fails below
	if call.Response == nil || id != l.header.CorrelationID {
		l.fail(action.Fail, fmt.Errorf("%w: got a response to request %d, which is not in flight", wire.ErrMalformed, id))
		return
	}
	_, err := kcodec.DecodeResponse(&l.pool.decoder, frame, &l.pool.response, call.Response, l.header.APIVersion)
	if err != nil {
		l.fail(action.Fail, err)
		return
	}
	took := max(l.pool.clock.Now().Sub(l.sentAt), 1)
	l.roundTrip = min(cmp.Or(l.roundTrip, took), took)
	if l.state == open {
		l.pool.hasAnswer = true
		l.failure = nil
		l.throttle(call.Response)
	}
	l.arrived()
	call.Done(nil)
	notify(l.watcher.Changed)
}

// hangUpsForSASL is how many connections must end unanswered before SASL is suspected.
const hangUpsForSASL = 4

// broke deals with an error of the driver's.
func (l *Link) broke(err error) {
	pool := l.pool
	switch {
	case !isTransient(err):
		l.fail(action.Fail, err)
	case l.call.Response == nil:
		l.fail(action.Retry, err)
	case l.header.APIKey == kmsg.KeyAPIVersions:
		pool.helloVersion = lowerHello(l.header.APIVersion)
		l.fail(action.Retry, fmt.Errorf("%w (the listener may need TLS; before Kafka 0.10 the versions must be pinned)", err))
	case pool.hasAnswer || pool.cfg.Mechanism != "":
		l.fail(action.Retry, err)
	case pool.hangUps+1 < hangUpsForSASL:
		pool.hangUps++
		l.fail(action.Retry, err)
	default: // a SASL listener answers ApiVersions to anyone, and hangs up on any other request
		l.fail(action.Fail, fmt.Errorf("the broker closes every connection without an answer: %w", ErrNeedsSASL))
	}
}

// isTransient reports whether err is one of the network's, which time may mend.
func isTransient(err error) bool {
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.ErrClosedPipe) {
		return true
	}
	var network interface{ Timeout() bool }
	return errors.As(err, &network) && !isTLSRefusal(err)
}

// isTLSRefusal reports whether the broker has sent an alert that it will send again, as for a client
// certificate that it does not accept. Package tls gives alerts as network errors of no public type.
func isTLSRefusal(err error) bool {
	_, alert, found := strings.Cut(err.Error(), "remote error: tls: ")
	isMishap := alert == "internal error" || alert == "bad record MAC" || alert == "user canceled"
	return found && !isMishap
}
