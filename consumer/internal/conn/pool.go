// Package conn owns a client's connections: dialling, ApiVersions, SASL, throttling, timeouts and the
// pauses after failures. It knows nothing of what the requests are for.
package conn

import (
	"maps"
	"slices"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/fifo"
	"github.com/kcodec/kcodec/consumer/internal/journal"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// Config is what all connections share.
type Config struct {
	ClientID string
	// Mechanism is empty without SASL. Authenticate starts its exchange with the broker at an address.
	Mechanism    string
	Authenticate func(addr string) (Conversation, error)
	// Versions, if not nil, takes the place of ApiVersions.
	Versions map[wire.APIKey]int16
	// Patience is the timeout of a dial, of each step of a handshake, and of a Call that sets none.
	Patience time.Duration
}

// An ID names a connection. None is 0, and none is used twice.
type ID uint64

// An Order is something for the driver to do.
type Order struct {
	Kind  OrderKind
	Conn  ID
	Addr  string // to dial
	Frame []byte // to write
}

// An OrderKind says what to do.
type OrderKind uint8

// The kinds of [Order].
const (
	Dial OrderKind = iota + 1
	Write
	HangUp
)

// A Gate decides whether a new connection leads to the right cluster.
type Gate interface {
	// Probe fills the request whose answer shows that, and returns false if there is nothing to check.
	Probe(req *kmsg.MetadataRequest, version int16) bool
	// Admit returns an error if the answer is from another cluster.
	Admit(resp *kmsg.MetadataResponse) error
}

// A Pool is all the connections of one client. A link with no connection and no timer costs it nothing.
type Pool struct {
	cfg     Config
	clock   *pace.Clock
	journal *journal.Journal
	gate    Gate // nil admits all

	connected map[ID]*Link // from the order to dial until the order to hang up
	lastID    ID
	timers    pace.Timers[*Link]
	orders    fifo.Queue[Order]

	decoder  wire.Decoder
	response header.Response

	helloVersion int16 // of ApiVersions, to begin with
	hasAnswer    bool  // a request other than ApiVersions has had a response
	hangUps      int   // connections that brokers have closed before that
}

// NewPool returns a pool with no connections.
func NewPool(cfg Config, clock *pace.Clock, j *journal.Journal) *Pool {
	p := &Pool{cfg: cfg, clock: clock, journal: j, connected: map[ID]*Link{}, helloVersion: newestHello}
	p.decoder.NullAsEmpty = true
	return p
}

// SetGate makes each later connection pass g before it is used.
func (p *Pool) SetGate(g Gate) { p.gate = g }

// HasOrders reports whether TakeOrder would return one.
func (p *Pool) HasOrders() bool { return p.orders.Len() > 0 }

// TakeOrder returns the next thing for the driver to do, if there is one.
func (p *Pool) TakeOrder() (Order, bool) { return p.orders.Pop() }

// Step acts on the timers that have expired, and reports whether there were any.
func (p *Pool) Step() (acted bool) {
	for {
		l, ok := p.timers.Expire(p.clock.Now())
		if !ok {
			return acted
		}
		l.expired()
		acted = true
	}
}

// Deadline returns when Step next has something to do.
func (p *Pool) Deadline() pace.Time { return p.timers.Next() }

// Opened takes the news that a dial has succeeded.
func (p *Pool) Opened(id ID) {
	if l := p.connected[id]; l != nil && l.state == dialling {
		l.opened()
	}
}

// Received takes a whole response frame. Nothing keeps a view of it.
func (p *Pool) Received(id ID, frame []byte) {
	if l := p.connected[id]; l != nil {
		l.received(frame)
	}
}

// Failed takes the news that a dial, a write or a read has failed.
func (p *Pool) Failed(id ID, err error) {
	if l := p.connected[id]; l != nil {
		l.broke(err)
	}
}

// HangUpAll closes every connection.
func (p *Pool) HangUpAll() {
	for _, id := range slices.Sorted(maps.Keys(p.connected)) {
		if l := p.connected[id]; l != nil {
			l.HangUp()
		}
	}
}
