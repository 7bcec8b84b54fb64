// Package group is a Kafka consumer built on kcodec, meant to be read and copied. It is a member of
// a classic group, eager or cooperative, or of a KIP-848 group, and behaves as Kafka's Java
// consumer does.
//
// Joining, heartbeats, fetches and commits run in goroutines of their own, so that a Poll may be
// cancelled at any time without harm. But only Poll moves a position, and only Poll gives up
// partitions: what it has handed out counts as processed when it, or Close, is called next.
package group

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/wire"
)

var (
	// ErrClosed means that Close has been called.
	ErrClosed = errors.New("the consumer is closed")
	// ErrWakeup means that Wakeup has been called.
	ErrWakeup = errors.New("the consumer was woken up")
	// ErrNoOffset means that a partition has no valid offset to start from, under ResetNone.
	ErrNoOffset = errors.New("no valid offset, and no reset policy")
	// ErrNotAssigned means that CommitOffsets was given a partition that the member does not own.
	ErrNotAssigned = errors.New("the partition is not assigned to this member")
)

// A Consumer is one member of a group. One goroutine at a time may poll; the other methods may be
// called from any.
type Consumer struct {
	cfg         Config
	instanceID  wire.Null[string]
	client      *cluster.Client
	coordinator *cluster.Coordinator
	protocol    membership
	metadata    atomic.Pointer[cluster.Metadata] // of cfg.Topics; set before the member joins
	resized     signal                           // metadata shows other partition counts than before

	tasks      sync.WaitGroup  // every goroutine
	open       context.Context // ends when Close begins: stops rebalancing and fetching
	markClosed context.CancelFunc
	alive      context.Context // ends when Close has done waiting: stops commits, heartbeats and a join
	abort      context.CancelFunc

	// These lead to Poll.
	wakeup     signal
	autoCommit <-chan time.Time // nil with ManualCommit
	deliveries chan delivery    // unbuffered, which tells a fetcher when its buffers are free
	handovers  chan handover

	// These are Poll's own.
	start        func() // starts the member, once
	pending      Batch  // delivered, and not yet handed out
	stopFetching func()

	leaders  map[string]*leader // by address; fetchAll's own
	revoking sync.Mutex         // keeps Poll and Close from revoking at once

	mu         sync.Mutex
	member     member
	positions  map[cluster.Partition]Position // has every partition that the member owns
	lastCommit chan struct{}                  // closed when every commit made so far has ended
	entered    chan struct{}                  // closed when the request that enters the group has ended
}

// A membership is one of the group protocols: classic or kip848.
type membership interface {
	// run keeps the member in its group, and calls handOver, until the consumer is closed.
	run()
	// refused is told what the coordinator asked for when it refused a commit. The caller holds c.mu.
	refused(consumer.Action)
	// leave is called after run has ended.
	leave(context.Context) error
}

// A member is the consumer's place in its group.
type member struct {
	id       string
	epoch    int32 // the generation of a classic group, or the member epoch
	joining  bool  // the member is waiting for an epoch
	lost     bool  // its partitions may have other owners, and it has yet to drop them
	fencings int   // how often a KIP-848 member has lost its partitions, so that an older commit can tell
}

// New returns a consumer, which joins its group in the first Poll. The caller must Close it.
func New(cfg Config) (*Consumer, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	c := &Consumer{
		cfg: cfg, client: cluster.New(cfg.Config), resized: newSignal(),
		wakeup: newSignal(), deliveries: make(chan delivery), handovers: make(chan handover),
		stopFetching: func() {}, leaders: map[string]*leader{},
		member: member{joining: true}, positions: map[cluster.Partition]Position{}, lastCommit: make(chan struct{}),
	}
	close(c.lastCommit)
	c.entered = c.lastCommit
	c.coordinator = c.client.Coordinator(cfg.Group)
	c.open, c.markClosed = context.WithCancel(context.Background())
	c.alive, c.abort = context.WithCancel(context.Background())
	if cfg.InstanceID != "" {
		c.instanceID = wire.Some(cfg.InstanceID)
	}
	if !cfg.ManualCommit {
		c.autoCommit = time.Tick(cfg.AutoCommitInterval)
	}
	if cfg.Protocol == ProtocolConsumer {
		c.protocol = newKIP848(c)
	} else {
		c.protocol = newClassic(c)
	}
	c.start = sync.OnceFunc(func() {
		c.spawn(func() {
			if c.awaitMetadata(c.open) {
				c.protocol.run()
			}
		})
	})
	return c, nil
}

// spawn runs f in a goroutine that Close waits for. It returns false if Close has begun.
func (c *Consumer) spawn(f func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open.Err() != nil {
		return false
	}
	c.tasks.Go(f)
	return true
}

// MemberID returns the member's name in its group, or "" if it has none yet.
func (c *Consumer) MemberID() string { return c.currentMember().id }

func (c *Consumer) currentMember() member {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.member
}

// Assignment returns the member's partitions, in order. An eager member has none during a rebalance.
func (c *Consumer) Assignment() []cluster.Partition {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.SortedFunc(maps.Keys(c.positions), cluster.Partition.Compare)
}

// A signal wakes one goroutine. Raising it again before that has no further effect.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// take reports whether s was raised, and lowers it.
func (s signal) take() bool {
	select {
	case <-s:
		return true
	default:
		return false
	}
}

// await waits until s is raised or d has passed. It returns false if ctx has ended.
func (s signal) await(ctx context.Context, d time.Duration) bool {
	select {
	case <-s:
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// forever is a duration for await that never passes.
const forever = time.Duration(1<<63 - 1)
