package consumer

import (
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/kcodec/kcodec/wire"
)

// Core is a whole Kafka consumer without I/O. Its driver does what [Core.Output] says, and reports
// back with [Core.Opened], [Core.Received] and [Core.Failed]. The application takes its events from
// [Core.Poll], and the first call of that starts the consumer.
//
// After any call, and at [Core.Deadline], call Output until it has nothing more. An application that
// has found no event polls again after the next such call or deadline. Core serves one goroutine at a time, but [Records] may be
// scanned by any. The same calls, times and [Config.Seed] give the same results.
type Core struct {
	cfg  Config
	rand *rand.Rand

	now     time.Time
	wake    time.Time // the earliest time that step is waiting for
	again   bool      // step has more to do
	started bool
	polled  time.Time
	inVain  bool // Poll has found nothing, and Output has not been emptied since

	outputs fifo[Output]
	events  fifo[Event]
	errors  []string // of the events

	connections
	cluster
	coordinator
	member membership
	assignment
	fetchers []*fetcher
	buffers
	commits
	closing closing
}

// NewCore returns a consumer, or an error if cfg contradicts itself.
func NewCore(cfg Config) (*Core, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	c := &Core{cfg: cfg, rand: rand.New(rand.NewPCG(cfg.Seed, 0))}
	c.hello, c.decoder.NullAsEmpty = spoken(apiVersions, false).hi, true
	c.topics, c.byID, c.parts = map[string]*topic{}, map[wire.UUID]*topic{}, map[Partition]*partition{}
	c.lookup = c.newLink(c.nextBroker)
	c.groupLink, c.offsetsLink = c.newLink(c.forgetCoordinator), c.newLink(c.forgetCoordinator)
	c.member = &byHand{Core: c}
	if len(cfg.Topics) > 0 || cfg.Pattern != "" {
		if err := c.Subscribe(cfg.Topics, cfg.Pattern); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// An Output is something for the driver to do.
type Output struct {
	Kind OutputKind
	Conn ConnID

	Addr  string // to dial
	Frame []byte // to write; it stays unchanged until the response has been received

	Level   slog.Level // to log at
	Message string
	Attrs   []slog.Attr
}

// An OutputKind says what to do.
type OutputKind uint8

// The kinds of [Output].
const (
	OutputDial   OutputKind = iota + 1 // connect to Addr, and call Opened or Failed
	OutputWrite                        // write Frame, read one frame, and call Received or Failed
	OutputHangUp                       // close the connection, or stop dialling; it comes once for each Dial
	OutputLog                          // a failure that is retried, or a change that an operator wants to see
)

// Output returns the next thing for the driver to do, if there is one.
func (c *Core) Output(now time.Time) (Output, bool) {
	if c.setTime(now); c.outputs.len() == 0 {
		for c.again = true; c.again; {
			c.again, c.wake = false, time.Time{}
			c.step()
		}
		if c.inVain && c.events.len()+c.offers.len() > 0 { // the application is about to wait
			c.wake = c.now
		}
		c.inVain = c.inVain && c.outputs.len() > 0
	}
	return c.outputs.pop()
}

// Deadline returns when to call Output again if nothing happens before, or the zero time for never.
// Ask it when Output has nothing more.
func (c *Core) Deadline() time.Time { return c.wake }

// step lets each state machine act. Its cost does not grow with the partitions that have no news.
func (c *Core) step() {
	if c.stepClosing(); !c.started || c.Closed() {
		return
	}
	c.stepConnections()
	c.member.step()
	c.stepCommits()
	c.stepPartitions()
	c.stepStarts()
	for _, f := range c.fetchers {
		f.step()
	}
	c.stepCoordinator()
	c.stepMetadata()
}

func (c *Core) setTime(now time.Time) {
	if now.After(c.now) {
		c.now = now
	}
}

// due reports whether t has come. If not, the deadline is no later than t.
func (c *Core) due(t time.Time) bool {
	if !t.After(c.now) {
		return true
	}
	if c.wake.IsZero() || t.Before(c.wake) {
		c.wake = t
	}
	return false
}

// A backoff spaces the tries of something that fails: by about 50 ms, doubling up to a second.
type backoff struct {
	failures int
	until    time.Time
}

func (c *Core) backOff(b *backoff) {
	d := 40 * time.Millisecond << min(b.failures, 4)
	b.failures, b.until = b.failures+1, c.now.Add(d+time.Duration(c.rand.Int64N(int64(d/2))))
}

func (c *Core) log(level slog.Level, message string, attrs ...slog.Attr) {
	c.outputs.push(Output{Kind: OutputLog, Level: level, Message: message, Attrs: attrs})
}

func (c *Core) warn(message string, err error) { c.log(slog.LevelWarn, message, slog.Any("err", err)) }

// A fifo is a queue that stops allocating once it has been as long as it gets.
type fifo[T any] struct {
	items []T
	first int
}

func (q *fifo[T]) len() int { return len(q.items) - q.first }

func (q *fifo[T]) peek() T { return q.items[q.first] }

func (q *fifo[T]) push(v T) {
	if len(q.items) == cap(q.items) && q.first >= q.len() {
		n := copy(q.items, q.items[q.first:])
		clear(q.items[n:])
		q.items, q.first = q.items[:n], 0
	}
	q.items = append(q.items, v)
}

func (q *fifo[T]) pop() (v T, ok bool) {
	if q.len() == 0 {
		return v, false
	}
	v, q.items[q.first] = q.items[q.first], v
	q.first++
	return v, true
}
