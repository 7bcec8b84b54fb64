// Package group is a Kafka consumer built on kcodec, meant to be read and copied. The protocol is in
// [consumer.Core]. This package adds sockets, a timer, and calls that block as those of Kafka's Java
// consumer do: what Poll has handed out counts as processed when it, or Close, is called next.
package group

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/record/compress"
)

var (
	// ErrClosed means that Close has been called.
	ErrClosed = consumer.ErrClosed
	// ErrWakeup means that Wakeup has been called.
	ErrWakeup = errors.New("the consumer was woken up")
	// ErrNoOffset means that a partition has no valid offset to start from, under ResetNone.
	ErrNoOffset = consumer.ErrNoOffset
	// ErrNotAssigned means that CommitOffsets was given a partition that the member does not own.
	ErrNotAssigned = consumer.ErrNotAssigned
)

// A Consumer is one member of a group. One goroutine at a time may poll; the other methods may be
// called from any.
type Consumer struct {
	cfg      Config
	tasks    sync.WaitGroup // the connections' goroutines
	changed  signal         // Core may have an event
	wakeup   signal
	open     context.Context // ends when Close begins
	shut     context.CancelFunc
	hooks    context.Context // ends when Close no longer waits for OnRevoke
	endHooks context.CancelFunc
	closed   chan struct{} // Core has closed

	polling sync.Mutex // held by Poll, and by Close while it takes Poll's place
	reader

	mu      sync.Mutex
	core    *consumer.Core
	timer   *time.Timer
	conns   map[consumer.ConnID]*conn
	commits map[*consumer.Commit]chan<- error
	handed  map[cluster.Partition]handedOut
}

// New returns a consumer, which joins its group in the first Poll. The caller must Close it.
func New(cfg Config) (*Consumer, error) {
	cfg = cfg.withDefaults()
	core, err := cfg.newCore()
	if err != nil {
		return nil, err
	}
	c := &Consumer{
		cfg: cfg, core: core, changed: make(signal, 1), wakeup: make(signal, 1), closed: make(chan struct{}),
		conns: map[consumer.ConnID]*conn{}, commits: map[*consumer.Commit]chan<- error{}, handed: map[cluster.Partition]handedOut{},
	}
	c.open, c.shut = context.WithCancel(context.Background())
	c.hooks, c.endHooks = context.WithCancel(context.Background())
	c.timer = time.AfterFunc(time.Hour, func() { c.input(func(time.Time) {}) })
	c.scanner.Decompressor = new(compress.Codecs)
	return c, nil
}

// MemberID returns the member's name in its group, or "" if it has none yet.
func (c *Consumer) MemberID() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.core.MemberID()
}

// Assignment returns the member's partitions, in order. An eager member has none during a rebalance.
func (c *Consumer) Assignment() []cluster.Partition {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.core.Assignment()
}

// A signal wakes one goroutine. Raising it again before that has no further effect.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
