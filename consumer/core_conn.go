package consumer

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A ConnID names a connection. None is used twice, and calls about one that has been hung up are ignored.
type ConnID uint64

type connections struct {
	links    []*link
	lastConn ConnID
	decoder  wire.Decoder
	response header.Response

	hello    int16 // the version of ApiVersions to begin with
	answered bool  // a request other than ApiVersions has had a response
	hangUps  int   // connections that brokers closed before that
}

// A link is a connection for one purpose, which is opened again when it is needed. A broker answers a
// connection's requests in order, so each link has one in flight, and a waiting Fetch or JoinGroup
// holds up nothing else.
type link struct {
	*Core
	addr   string
	retry  backoff
	onFail func() // for the link's owner to look for another address
	connection
}

type connection struct {
	conn     ConnID // 0 if there is none
	open     bool   // it has been greeted and authenticated
	versions *kmsg.APIVersionsResponse
	renewAt  time.Time // when to authenticate again; zero for never

	request  header.Request // of the last request
	frame    []byte
	resp     wire.Response // awaited; nil if none is
	done     func(error)
	deadline time.Time // of the dial or the request; zero if there is none
}

// errRetry is what a request ends with after its connection has failed, which has been dealt with.
var errRetry = errors.New("the connection was closed")

func (c *Core) newLink(onFail func()) *link {
	c.links = append(c.links, &link{Core: c, onFail: onFail})
	return c.links[len(c.links)-1]
}

func (l *link) busy() bool { return !l.deadline.IsZero() }

// ready reports whether a request may be sent to addr, and otherwise works towards that.
func (l *link) ready(addr string) bool {
	if addr == "" {
		return false
	}
	if l.addr != addr {
		l.addr = addr
		l.hangUp()
	}
	switch {
	case l.busy() || !l.due(l.retry.until):
	case l.conn == 0:
		l.lastConn++
		l.conn = l.lastConn
		l.expect(l.patience())
		l.outputs.push(Output{Kind: OutputDial, Conn: l.conn, Addr: addr})
	case !l.renewAt.IsZero() && !l.renewAt.After(l.now):
		l.authenticate()
	default:
		return true
	}
	return false
}

// patience is the timeout of what a member's heartbeats depend on. It leaves time to find the next
// coordinator if one has died without a word.
func (c *Core) patience() time.Duration { return min(c.cfg.RequestTimeout, c.cfg.SessionTimeout/2) }

func (l *link) expect(timeout time.Duration) {
	l.deadline = l.now.Add(timeout)
	l.due(l.deadline)
}

// send writes a request. done gets nil when resp has been decoded, and otherwise errRetry or the
// reason why the request cannot be encoded.
func (l *link) send(req wire.Request, resp wire.Response, version int16, timeout time.Duration, done func(error)) {
	l.request.APIVersion, l.request.ClientID = version, wire.Some(l.cfg.ClientID)
	l.request.APIKey, l.request.CorrelationID = req.APIKey(), l.request.CorrelationID+1
	frame, err := kcodec.AppendRequest(l.frame[:0], &l.request, req)
	if err != nil {
		l.again = true
		done(err)
		return
	}
	l.frame, l.resp, l.done = frame, resp, done
	l.expect(timeout)
	l.outputs.push(Output{Kind: OutputWrite, Conn: l.conn, Frame: frame})
}

// hangUp closes the connection, so that a late response is not taken for that of another request.
func (l *link) hangUp() {
	if l.conn == 0 {
		return
	}
	l.outputs.push(Output{Kind: OutputHangUp, Conn: l.conn})
	done := l.done
	if l.connection, l.again = (connection{}), true; done != nil {
		done(errRetry)
	}
}

func (l *link) fail(action Action, err error) {
	what := "connecting"
	if l.resp != nil {
		what = l.request.APIKey.String()
	}
	l.trouble(action, fmt.Errorf("%s to %s: %w", what, l.addr, err))
	l.backOff(&l.retry)
	l.hangUp()
	l.onFail()
}

func (c *Core) stepConnections() {
	for _, l := range c.links {
		if l.busy() && c.due(l.deadline) {
			l.fail(ActionRetry, kmsg.CodeRequestTimedOut.Err())
		}
	}
}

func (c *Core) linkOf(now time.Time, conn ConnID) *link {
	c.setTime(now)
	for _, l := range c.links {
		if l.conn == conn && conn != 0 {
			return l
		}
	}
	return nil
}

// Opened reports that a dial has succeeded, along with any TLS handshake.
func (c *Core) Opened(now time.Time, conn ConnID) {
	if l := c.linkOf(now, conn); l != nil && !l.open && l.resp == nil {
		l.deadline = time.Time{}
		l.greet(c.hello)
	}
}

// Failed reports that a dial, a write or a read has failed. Errors of the network are logged. Any
// other, such as a bad certificate, becomes an [EventError].
func (c *Core) Failed(now time.Time, conn ConnID, err error) {
	l := c.linkOf(now, conn)
	if l == nil {
		return
	}
	var network interface{ Timeout() bool }
	action := ActionFail
	if errors.As(err, &network) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.ErrClosedPipe) {
		action = ActionRetry
	}
	switch {
	case l.resp == nil:
	case l.request.APIKey == apiVersions:
		c.hello = lowerHello(l.request.APIVersion)
		err = fmt.Errorf("%w (the listener may need TLS; before Kafka 0.10 the versions must be pinned)", err)
	case !c.answered && c.cfg.Mechanism == "":
		// A SASL listener answers ApiVersions to anyone, and hangs up on any other request.
		if c.hangUps++; c.hangUps > 3 {
			action, err = ActionFail, fmt.Errorf("the broker closes every connection without an answer: %w", ErrNeedsSASL)
		}
	}
	l.fail(action, err)
}

// Received gives Core a frame, with its size, as [kcodec.Reader] returns it. Core copies what it keeps.
func (c *Core) Received(now time.Time, conn ConnID, frame []byte) {
	l := c.linkOf(now, conn)
	if l == nil {
		return
	}
	if id, _ := kcodec.CorrelationID(frame); l.resp == nil || id != l.request.CorrelationID {
		l.fail(ActionFail, fmt.Errorf("%w: got a response to request %d, which is not in flight", wire.ErrMalformed, id))
		return
	}
	if _, err := kcodec.DecodeResponse(&c.decoder, frame, &c.response, l.resp, l.request.APIVersion); err != nil {
		l.fail(ActionFail, err)
		return
	}
	if l.open {
		c.answered, l.retry = true, backoff{until: c.now.Add(throttle(l.resp, l.request.APIVersion))}
	}
	done := l.done
	l.resp, l.done, l.deadline = nil, nil, time.Time{}
	done(nil)
}

// actionOf is [ActionFor] for the outcome of a request.
func actionOf(api wire.APIKey, err error) Action {
	switch code, isCode := wire.CodeOf(err); {
	case err == nil:
		return ActionNone
	case isCode:
		return ActionFor(api, code)
	case errors.Is(err, errRetry):
		return ActionRetry
	}
	return ActionFail
}
