package client

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kcodec/kcodec/consumer"
)

// A Consumer reads Kafka topics, usually as a member of a group. It runs once. Its other methods may be
// called from any goroutine, handlers and hooks included.
type Consumer struct {
	cfg         Config
	driver      *driver
	credentials *credentials
	tasks       sync.WaitGroup // the goroutines of workers and hooks
	closed      chan struct{}  // closed when stage is stageClosed

	// Run sets these before any goroutine reads them.
	handle      func(context.Context, *Batch) error
	runCtx      context.Context // the caller's
	handlersCtx context.Context // has its values, and ends when the handlers' time for closing is up
	hooksCtx    context.Context // likewise for hooks
	endHandlers context.CancelCauseFunc
	endHooks    context.CancelCauseFunc

	// The driver's lock guards the rest.
	core       *consumer.Core
	stage      stage
	owesPoll   bool // the last event takes effect at the next Poll, which Core would ask for only later
	hasInput   bool // there are topics or partitions to read
	partitions map[consumer.Partition]*partition
	ready      readyQueue
	workers    []*worker // all that have been made; at most cfg.Workers
	idle       []*worker // those without a partition, the most recent last
	buffers    bufferPool
	hooks      []*hook // the first is running. Core is not polled while there is any
	commits    []awaitedCommit
	timers     []*time.Timer // of closing
	failure    error         // the first that has ended Run
	unsaved    error         // why closing could not commit all that was handled

	lossesNoticedAt time.Time // when react last called noticeLosses
}

// A stage is how far a Consumer has got. It only moves forward.
type stage uint8

const (
	stageNew stage = iota
	stageRunning
	stageClosing // no handler is started
	stageClosed  // Core has given its last event
)

// errOutOfTime is the cause of a context that has ended because its partition is about to be lost.
var errOutOfTime = errors.New("the time to hand the partition over is nearly up")

// New returns a consumer, or an error if cfg cannot work. It opens no connection before Run, so one that
// is never run needs no closing.
func New(cfg Config) (*Consumer, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, fmt.Errorf("client: %w", err)
	}
	c := &Consumer{
		cfg:         cfg,
		credentials: newCredentials(cfg.SASL, cfg.Logger),
		closed:      make(chan struct{}),
		hasInput:    len(cfg.Topics) > 0 || cfg.Pattern != "",
		partitions:  map[consumer.Partition]*partition{},
	}
	coreConfig := cfg.Config
	coreConfig.MaxBufferedBytes = c.buffers.divide(cfg.MaxBufferedBytes, cfg.Workers)
	if err := c.credentials.install(&coreConfig.Mechanism, &coreConfig.AuthenticateBroker); err != nil {
		return nil, fmt.Errorf("client: %w", err)
	}
	c.core, err = consumer.NewCore(coreConfig)
	if err != nil {
		return nil, err
	}
	c.driver = newDriver(c.core, newDialer(cfg.Dial, cfg.TLS), cfg.Logger, c.react)
	return c, nil
}

// Run consumes until ctx ends or handle fails. Then it commits what was handled, and leaves the group.
//
// It calls handle with the batches of each partition in order, for up to [Config.Workers] partitions at once.
// A batch counts as processed when handle returns nil, and otherwise as far as [Batch.Mark] has got.
//
// The context of handle has the values of ctx, but does not end with it: at a rebalance and at the end of
// Run, handlers may finish their batches. It ends if the partition is lost, or is about to be because
// RebalanceTimeout or CloseTimeout is nearly up. An error that handle returns after that does not end Run.
//
// Run returns nil if ctx has ended and the last commit has succeeded. Otherwise it returns the cause: the
// error of a handler or a hook, a [PanicError], or a failure that no retry can mend. It returns only when
// all handlers and hooks have, though the member leaves within CloseTimeout in any case.
func (c *Consumer) Run(ctx context.Context, handle func(context.Context, *Batch) error) error {
	var err error
	c.driver.call(func(now time.Time) { err = c.start(ctx, now, handle) })
	if err != nil {
		return fmt.Errorf("client: %w", err)
	}
	defer context.AfterFunc(ctx, c.driver.wake)()

	<-c.closed
	c.driver.wait()
	c.tasks.Wait()
	c.credentials.stop()

	c.driver.lock()
	defer c.driver.unlock()
	for _, timer := range c.timers {
		timer.Stop()
	}
	c.endHandlers(consumer.ErrClosed)
	c.endHooks(consumer.ErrClosed)
	c.workers, c.idle, c.buffers = nil, nil, bufferPool{}
	if c.unsaved == nil {
		return c.failure
	}
	return errors.Join(c.failure, c.unsaved)
}

func (c *Consumer) start(ctx context.Context, now time.Time, handle func(context.Context, *Batch) error) error {
	switch {
	case c.stage != stageNew:
		return errors.New("a Consumer runs only once; make another with New")
	case handle == nil:
		return errors.New("the handler is nil")
	case !c.hasInput:
		return errors.New("there is nothing to read: set Topics or Pattern, or call Assign before Run")
	}
	c.stage = stageRunning
	c.handle = handle
	c.runCtx = ctx
	c.handlersCtx, c.endHandlers = context.WithCancelCause(context.WithoutCancel(ctx))
	c.hooksCtx, c.endHooks = context.WithCancelCause(context.WithoutCancel(ctx))
	if ctx.Err() == nil {
		c.poll(now) // the first starts Core
	}
	return nil
}

// react is what the driver calls after every change of Core.
func (c *Consumer) react(now time.Time) (changed bool) {
	c.announceCommits()
	switch {
	case c.stage == stageNew || c.stage == stageClosed:
		return false
	case c.stage == stageRunning && (c.failure != nil || c.runCtx.Err() != nil):
		c.beginClosing(now)
		return true
	case !c.owesPoll && !c.core.HasEvent():
	case len(c.hooks) > 0:
		if now.Sub(c.lossesNoticedAt) >= lossCheckInterval {
			c.lossesNoticedAt = now
			c.noticeLosses()
		}
	default:
		c.poll(now)
		return true
	}
	return c.dispatch()
}

// fail makes Run end with err, unless it has an earlier cause. Closing begins when the driver next settles.
func (c *Consumer) fail(err error) {
	if c.failure == nil {
		c.failure = err
		return
	}
	c.warn("another failure while closing", err)
}

func (c *Consumer) beginClosing(now time.Time) {
	c.stage = stageClosing
	for _, p := range c.partitions {
		c.interrupt(p)
	}
	c.core.Close(now, c.cfg.CloseTimeout)
	c.timers = append(c.timers,
		time.AfterFunc(grace(c.cfg.CloseTimeout), func() { c.endHandlers(errOutOfTime) }),
		time.AfterFunc(c.cfg.CloseTimeout, func() { c.endHooks(errOutOfTime) }))
}
