package proxy

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// Config says what a [Session] does. Only Address is required. The Session calls its functions, and the
// policy's, one at a time and with its lock held, so they must not call the Session.
type Config struct {
	// Address returns the address at which the client reaches a broker through the gateway. nodeID is -1
	// where a response gives none. An error ends the Session.
	Address func(nodeID int32, host string, port int32) (string, int32, error)

	Policy Policy

	// ClientID returns the client id to send in place of the client's own. It is called when that changes.
	ClientID func(own string) string

	// Topics spares lookups if all Sessions with one cluster share it. With nil, the Session has its own.
	Topics *Topics

	// Codecs inflates and deflates the records that the policy edits. With nil, all Sessions share one
	// that has the default limits.
	Codecs *compress.Codecs

	// Warn is told why records were withheld, of which a consumer learns only a code.
	Warn func(error)
}

var defaultCodecs compress.Codecs

// maxHeld is the most bytes of frames that may wait inside a Session, for a lookup or for an earlier
// answer. It is above the largest request that a broker takes by default.
const maxHeld = 128 << 20

// A Session is one client's connection through a gateway, together with its connection to one broker.
// It pairs responses with requests, limits versions, replaces addresses, passes SASL through, and applies
// a [Policy]. It has no socket, goroutine or clock of its own.
//
// Each direction may run in a goroutine of its own. docs/proxy.md has the whole loop.
//
//   - Pass each frame of the client to FromClient. Then call WriteToBroker and WriteToClient.
//   - Pass each frame of the broker to FromBroker. Then call WriteToClient, and see [Session.HasForBroker].
//   - After an error, still make those writes, and then close both connections.
//
// A frame may be overwritten as soon as the call has returned.
//
// Once it is warm, it allocates only to deny, to look up, for patterns, and for the members' data of
// classic groups.
type Session struct {
	config  Config
	guarded bool // there is a policy

	madeForBroker atomic.Bool // see HasForBroker

	mu                 sync.Mutex // guards all below, apart from what an outbox says
	toBroker, toClient outbox

	// exchanges has the requests whose answers the client has not been given, in the client's order.
	// Between calls, the first is one that the broker answers.
	exchanges queue[exchange]
	awaited   int // the frames that the broker still owes for them

	// A frame that cannot be handled yet is held, and so is every later one from the same side.
	heldRequests, heldResponses queue[[]byte]
	heldBytes                   int     // in both, and in the answers and refusals of exchanges
	lookup                      *lookup // at most one is under way

	clientClosed bool  // it sends no more frames
	ending       bool  // the last exchange has an error, so later requests are dropped
	err          error // has ended the Session

	newestMetadata int16 // that the broker speaks, or versionUnknown
	login          login
	clientID       clientID
	guard          guard
	editor         editor
	shared         shareSession

	decoder        wire.Decoder
	viewer         wire.Decoder // makes views of the frame, where no function of the user's sees the names
	requestHeader  header.Request
	responseHeader header.Response
	messages       reuse
}

// An exchange is a request that waits for its answer.
type exchange struct {
	// At most one of these is set. With none, the broker answers the request.
	answer  []byte // the frame with which the Session answers it
	err     error  // ends the Session, as a broker closes a connection: after the earlier answers
	isToken bool   // the broker answers with a bare SASL token

	key           wire.APIKey
	version       int16
	correlationID int32
	denial        Denial
	withheld      withheld
	heldBytes     int // what the refusals in those two count for
}

// NewSession returns the Session for one connection of a client.
func NewSession(config Config) (*Session, error) {
	if config.Address == nil {
		return nil, errors.New("proxy: Config.Address is nil, so clients would connect to the brokers themselves")
	}
	if config.Topics == nil {
		config.Topics = new(Topics)
	}
	policy, codecs := config.Policy, cmp.Or(config.Codecs, &defaultCodecs)
	s := &Session{config: config, guarded: !policy.isZero(), newestMetadata: versionUnknown}
	s.guard = guard{allow: policy.Allow, names: newNamespace(policy.Rename), edits: policy.edits()}
	s.viewer.UnsafeStrings = true
	s.editor.topics, s.editor.names, s.editor.warn = config.Topics, &s.guard.names, config.Warn
	s.editor.rewriter.Decompressor, s.editor.rewriter.Compressor = codecs, codecs
	return s, nil
}

// FromClient takes the client's next frame, with its size.
//
// An error ends the Session, and every later call returns it. As with a broker, that happens for a request
// that cannot be read, and for a Produce request with acks=0 of which anything is refused. If earlier
// requests still wait then, FromBroker returns the error once they are answered.
func (s *Session) FromClient(frame []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil || s.ending {
		return s.err
	}
	if s.heldRequests.len() > 0 || !s.request(frame, nil) {
		s.hold(&s.heldRequests, frame)
	}
	s.deliverOwn()
	return s.err
}

// ClientClosed says that the client has sent its last frame. It returns io.EOF, which ends the Session,
// unless requests still wait for a lookup. Then FromBroker returns it once they are passed on, so that
// a producer with acks=0 loses no records by closing its connection.
func (s *Session) ClientClosed() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clientClosed = true
	s.endIfDrained()
	return s.err
}

// FromBroker takes the broker's next frame, with its size. An error ends the Session.
func (s *Session) FromBroker(frame []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	dueBefore := len(s.toBroker.due)
	switch {
	case s.err != nil:
	case s.lookup != nil && s.lookup.ahead == 0:
		s.finishLookup(frame)
	case s.awaited == 0:
		s.fail(fmt.Errorf("a response: %w: no request waits for one", wire.ErrMalformed))
	default:
		s.awaited--
		if s.lookup != nil {
			s.lookup.ahead--
		}
		if s.heldResponses.len() > 0 || !s.response(frame, nil) {
			s.hold(&s.heldResponses, frame)
		}
	}
	s.resume()
	if len(s.toBroker.due) > dueBefore {
		s.madeForBroker.Store(true)
	}
	return s.err
}

// WriteToClient writes the frames that are due to the client, if there are any. An error ends the Session.
// Calls from several goroutines take turns, so the frames stay in order.
func (s *Session) WriteToClient(w io.Writer) error { return s.write(&s.toClient, w) }

// WriteToBroker is WriteToClient for the other direction.
func (s *Session) WriteToBroker(w io.Writer) error {
	if s.madeForBroker.Load() {
		s.madeForBroker.Store(false)
	}
	return s.write(&s.toBroker, w)
}

// HasForBroker reports whether FromBroker has made frames for the broker since the last WriteToBroker.
// That is rare: they are lookups, and requests that have waited. Write them from another goroutine than
// the one that reads the broker: a broker reads no request while its response is unread, so each side
// could wait for the other.
func (s *Session) HasForBroker() bool { return s.madeForBroker.Load() }

func (s *Session) write(o *outbox, w io.Writer) error {
	o.writing.Lock()
	defer o.writing.Unlock()
	s.mu.Lock()
	frames := o.take()
	s.mu.Unlock()
	if len(frames) == 0 || o.broken != nil {
		return o.broken
	}
	if _, o.broken = w.Write(frames); o.broken != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.fail(o.broken)
	}
	return o.broken
}

// fail ends the Session, unless err is nil.
func (s *Session) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// heldSize counts a frame against maxHeld, with what it costs to keep track of it.
func heldSize(frame []byte) int { return len(frame) + 256 }

func (s *Session) countHeld(size int) {
	s.heldBytes += size
	if s.heldBytes > maxHeld {
		s.fail(fmt.Errorf("%w: more than %d MiB of frames wait for the broker", wire.ErrTooLarge, maxHeld>>20))
	}
}

func (s *Session) hold(held *queue[[]byte], frame []byte) {
	held.push(bytes.Clone(frame))
	s.countHeld(heldSize(frame))
}

// finishLookup handles the frame that has waited for the lookup.
func (s *Session) finishLookup(frame []byte) {
	finished := s.lookup
	s.lookup = nil
	found, err := s.readFindings(frame, finished.version)
	switch {
	case err != nil:
		s.fail(err)
	case finished.forRequest:
		s.retry(&s.heldRequests, s.request, found)
	default:
		s.retry(&s.heldResponses, s.response, found)
	}
}

// retry handles the first held frame, and reports whether it could.
func (s *Session) retry(held *queue[[]byte], handle func([]byte, *findings) bool, found *findings) bool {
	if s.err != nil || held.len() == 0 || !handle(*held.first(), found) {
		return false
	}
	s.heldBytes -= heldSize(*held.first())
	held.drop()
	s.deliverOwn()
	return true
}

// resume goes on with the held frames, until one must wait again.
func (s *Session) resume() {
	s.deliverOwn()
	for s.lookup == nil && s.retry(&s.heldResponses, s.response, nil) {
	}
	for s.lookup == nil && !s.ending && s.retry(&s.heldRequests, s.request, nil) {
	}
	s.endIfDrained()
}

// endIfDrained ends the Session of a client that has closed its connection, once none of its requests waits.
func (s *Session) endIfDrained() {
	if s.clientClosed && s.heldRequests.len() == 0 {
		s.fail(io.EOF)
	}
}

// deliverOwn gives the client the Session's own answers whose turn has come.
func (s *Session) deliverOwn() {
	for s.err == nil && s.exchanges.len() > 0 {
		x := s.exchanges.first()
		if x.answer == nil {
			s.fail(x.err)
			return
		}
		s.toClient.due = append(s.toClient.due, x.answer...)
		s.heldBytes -= heldSize(x.answer)
		s.exchanges.drop()
	}
}
