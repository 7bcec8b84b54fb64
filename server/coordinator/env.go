package coordinator

import (
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/kcodec/kcodec/wire"
)

// An env is what all groups of a Coordinator share.
type env struct {
	cfg    Config
	now    time.Time // never goes back
	timers timers
	outbox outbox
	topics topics
	memory budget
	random rand.PCG
}

func newEnv(cfg Config) *env {
	e := &env{cfg: cfg, topics: newTopics(), memory: budget{limit: cfg.MaxBytes}}
	e.outbox.store = cfg.Store
	e.random.Seed(cfg.Seed, cfg.Seed)
	return e
}

func (e *env) setTime(now time.Time) {
	if now.After(e.now) {
		e.now = now
	}
}

// advance begins an exported method.
func (e *env) advance(now time.Time) {
	e.setTime(now)
	e.timers.run(e.now)
}

// finish ends an exported method. It first runs the timers that were set to go off at once.
func (e *env) finish() {
	e.timers.run(e.now)
	e.outbox.flush()
}

// start makes t go off after d, in place of any time that it had.
func (e *env) start(t *timer, d time.Duration) { e.timers.set(t, e.now, d) }

func (e *env) stop(t *timer) { e.timers.stop(t) }

func (e *env) reply(to func(wire.Response), resp wire.Response) {
	if to != nil {
		e.outbox.add(callback{reply: to, response: resp})
	}
}

// newUUID returns a random UUID of version 4.
func (e *env) newUUID() wire.UUID {
	var id wire.UUID
	binary.BigEndian.PutUint64(id[:8], e.random.Uint64())
	binary.BigEndian.PutUint64(id[8:], e.random.Uint64())
	id[6] = id[6]&0x0f | 0x40
	id[8] = id[8]&0x3f | 0x80
	return id
}

// An outbox holds the owner's callbacks until the state is whole.
type outbox struct {
	store    func(*Write)
	queue    []callback
	done     int  // how many of queue have been started
	flushing bool // a callback is running
}

// A callback is either a reply or a write.
type callback struct {
	reply    func(wire.Response)
	response wire.Response
	write    *Write
}

func (o *outbox) add(c callback) { o.queue = append(o.queue, c) }

// flush runs the callbacks, unless it was called from one: the outer flush then goes on to them.
func (o *outbox) flush() {
	if o.flushing {
		return
	}
	o.flushing = true
	defer func() { o.flushing = false }() // a callback may panic
	for o.done < len(o.queue) {
		next := o.queue[o.done]
		o.queue[o.done] = callback{}
		o.done++
		if next.write != nil {
			o.store(next.write)
		} else {
			next.reply(next.response)
		}
	}
	o.queue = o.queue[:0]
	o.done = 0
}

// What each thing counts for in the budget, besides its strings and bytes.
const (
	groupBytes     = 1536
	memberBytes    = 640
	offsetBytes    = 256
	entryBytes     = 64 // a protocol, or a topic that is subscribed to
	partitionBytes = 96 // that a KIP-848 group assigns
)

// A budget estimates the memory in use.
type budget struct {
	used  int // may pass the limit, through Load, pending writes and the targets of KIP-848 groups
	limit int
}

// allows reports whether the memory in use may change by growth.
func (b *budget) allows(growth int) bool { return growth <= 0 || growth <= b.limit-b.used }

// charge sets what one thing counts for, which *account remembers.
func (b *budget) charge(account *int, size int) {
	b.used += size - *account
	*account = size
}
