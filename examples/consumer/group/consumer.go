// Package group is a Kafka consumer built on kcodec alone, meant to be read and copied. It is a
// member of a classic consumer group, with the range assignor, and behaves as Kafka's Java
// consumer does.
//
// Joining, heartbeats, fetches and commits run in goroutines of their own, so that a Poll may be
// cancelled at any time without harm. But only Poll moves a position, and only Poll gives up
// partitions: what it has handed out counts as processed when it, or Close, is called next.
package group

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

var (
	// ErrClosed means that Close has been called.
	ErrClosed = errors.New("the consumer is closed")
	// ErrWakeup means that Wakeup has been called.
	ErrWakeup = errors.New("the consumer was woken up")
	// ErrNoOffset means that a partition has no valid offset to start from, under ResetNone.
	ErrNoOffset = errors.New("no valid offset, and no reset policy")
)

// A Record is a record and the partition that it came from. It is the caller's to keep.
type Record struct {
	Partition cluster.Partition
	record.Record
}

// A Consumer is one member of a group. One goroutine at a time may call Poll; the other methods
// may be called from any.
type Consumer struct {
	cfg         Config
	instanceID  wire.Null[string]
	client      *cluster.Client
	coordinator *coordinator

	tasks      sync.WaitGroup  // every goroutine
	open       context.Context // ends when Close begins: stops joining and fetching
	markClosed context.CancelFunc
	alive      context.Context // ends when Close has done waiting: stops commits and heartbeats
	abort      context.CancelFunc

	wakeup     chan struct{}
	autoCommit <-chan time.Time // nil with ManualCommit
	joining    chan error       // the result of the join that is under way, or nil; Poll's own

	mu         sync.Mutex
	memberID   string        // the broker's name for the member; empty until it has given one
	current    *generation   // nil while the member is between generations
	lastCommit chan struct{} // closed when every commit made so far has ended
}

// New returns a consumer, which joins its group in the first Poll. The caller must Close it.
func New(cfg Config) (*Consumer, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	c := &Consumer{cfg: cfg, client: cluster.New(cfg.Config), wakeup: make(chan struct{}, 1), lastCommit: make(chan struct{})}
	close(c.lastCommit)
	c.coordinator = &coordinator{client: c.client, group: cfg.Group}
	c.open, c.markClosed = context.WithCancel(context.Background())
	c.alive, c.abort = context.WithCancel(context.Background())
	if cfg.InstanceID != "" {
		c.instanceID = wire.Some(cfg.InstanceID)
	}
	if !cfg.ManualCommit {
		c.autoCommit = time.Tick(cfg.AutoCommitInterval)
	}
	return c, nil
}

// MemberID returns the broker's name for the member, or "" if it has none yet.
func (c *Consumer) MemberID() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.memberID
}

// Assignment returns the member's partitions, in order: none while it is between generations.
func (c *Consumer) Assignment() []cluster.Partition {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == nil {
		return nil
	}
	return slices.Clone(c.current.assigned)
}
