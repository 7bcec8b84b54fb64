package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/kcodec/kcodec/consumer"
)

// ShareConfig configures a [ShareConsumer]. It needs Brokers, Group, and Topics or Pattern. The comments give
// the defaults of the other fields.
type ShareConfig struct {
	// ShareConfig has the settings of the protocol. ClientID, MaxPollRecords and MaxBufferedBytes mean what they
	// do in [Config]. Concurrency is another name for Workers.
	consumer.ShareConfig

	// These are as in [Config].
	Dial   func(ctx context.Context, network, addr string) (net.Conn, error)
	TLS    *tls.Config
	SASL   SASL
	Logger *slog.Logger

	// Workers is how many batches are handled at once, even of one partition; 1.
	Workers int
	// CloseTimeout is how long the end of Run may take, for handlers, the last acknowledgements and leaving; 30 s.
	CloseTimeout time.Duration

	// The hooks are optional. They run one at a time, and may call any method of the ShareConsumer but Run.
	// An error from one ends Run. Keep them short: no new records are taken while one runs.

	// OnDamage gets a batch that could not be read, whose records have been released. If it returns nil, the
	// consumer goes on, and the group drops the records at its delivery limit. Without this hook, Run ends
	// with the error.
	OnDamage func(ctx context.Context, damage *consumer.DamageError) error
	// OnError gets a failure that needs a person, such as a denied topic. If it returns nil, the consumer
	// keeps trying. Without this hook, Run ends with the error.
	OnError func(ctx context.Context, err error) error
}

func (cfg ShareConfig) withDefaults() (ShareConfig, error) {
	if cfg.Workers != 0 && cfg.Concurrency != 0 && cfg.Workers != cfg.Concurrency {
		return cfg, errors.New("set either Workers or Concurrency")
	}
	common, err := Config{
		Config:  consumer.Config{ClientID: cfg.ClientID, MaxBufferedBytes: cfg.MaxBufferedBytes, MaxPollRecords: cfg.MaxPollRecords},
		Workers: cmp.Or(cfg.Workers, cfg.Concurrency), CloseTimeout: cfg.CloseTimeout, Logger: cfg.Logger,
	}.withDefaults()
	cfg.ClientID = common.ClientID
	cfg.MaxBufferedBytes = common.MaxBufferedBytes
	cfg.MaxPollRecords = common.MaxPollRecords
	cfg.Workers = common.Workers
	cfg.Concurrency = common.Workers
	cfg.CloseTimeout = common.CloseTimeout
	cfg.Logger = common.Logger
	return cfg, err
}

// A ShareConsumer reads Kafka topics as a queue, as a member of a share group (KIP-932). It runs once. Its
// other methods may be called from any goroutine, handlers and hooks included.
type ShareConsumer struct {
	cfg         ShareConfig
	driver      *driver
	credentials *credentials
	memory      *shareMemory
	tasks       sync.WaitGroup // the goroutines of workers and hooks
	closed      chan struct{}  // closed when stage is stageClosed

	// Run sets these before any goroutine reads them.
	handle      func(context.Context, *ShareBatch) error
	runCtx      context.Context // the caller's
	handlersCtx context.Context // has its values, and ends when the time for closing is nearly up
	endHandlers context.CancelCauseFunc

	// The driver's lock guards the rest.
	core     *consumer.ShareCore
	stage    stage
	hasInput bool
	workers  []*shareWorker // all that have been made; at most cfg.Workers
	idle     []*shareWorker // those without records, the most recent last
	hooks    []shareHook    // the first is running. The core is not polled while there is any
	timer    *time.Timer    // of closing
	failure  error          // the first that has ended Run
	unsaved  error          // why closing could not acknowledge all that was handled
}

// NewShare returns a share consumer, or an error if cfg cannot work. It opens no connection before Run, so
// one that is never run needs no closing.
func NewShare(cfg ShareConfig) (*ShareConsumer, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, fmt.Errorf("client: %w", err)
	}
	c := &ShareConsumer{
		cfg:         cfg,
		credentials: newCredentials(cfg.SASL, cfg.Logger),
		closed:      make(chan struct{}),
		hasInput:    len(cfg.Topics) > 0 || cfg.Pattern != "",
	}
	coreConfig := cfg.ShareConfig
	c.memory, coreConfig.MaxBufferedBytes = divideShareMemory(cfg.MaxBufferedBytes, cfg.Workers)
	if err := c.credentials.install(&coreConfig.Mechanism, &coreConfig.AuthenticateBroker); err != nil {
		return nil, fmt.Errorf("client: %w", err)
	}
	c.core, err = consumer.NewShareCore(coreConfig)
	if err != nil {
		return nil, err
	}
	c.driver = newDriver(c.core, newDialer(cfg.Dial, cfg.TLS), cfg.Logger, c.react)
	return c, nil
}

// Run consumes until ctx ends or handle fails. Then it sends the last acknowledgements, releases the records
// that were not handled, and leaves the group.
//
// It calls handle with up to [ShareConfig.Workers] batches at once, and renews their locks meanwhile. The records
// that handle has not accepted, released or rejected itself are accepted if it returns nil, and released if not.
//
// The context of handle has the values of ctx, but does not end with it: at the end of Run, handlers may finish
// their batches. It ends if the batch's locks are lost, with a cause that wraps [consumer.ErrNotAcquired], or if
// CloseTimeout is nearly up. An error that handle returns after that does not end Run.
//
// Run returns nil if ctx has ended and the last acknowledgements have succeeded. Otherwise it returns the cause:
// the error of a handler or a hook, a [PanicError], or a failure that no retry can mend. It returns only when
// all handlers and hooks have, though the member leaves within CloseTimeout in any case.
func (c *ShareConsumer) Run(ctx context.Context, handle func(context.Context, *ShareBatch) error) error {
	var err error
	c.driver.call(func(time.Time) { err = c.start(ctx, handle) })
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
	c.timer.Stop()
	c.endHandlers(consumer.ErrClosed)
	c.workers = nil
	c.idle = nil
	if c.unsaved == nil {
		return c.failure
	}
	return errors.Join(c.failure, c.unsaved)
}

func (c *ShareConsumer) start(ctx context.Context, handle func(context.Context, *ShareBatch) error) error {
	switch {
	case c.stage != stageNew:
		return errors.New("a ShareConsumer runs only once; make another with NewShare")
	case handle == nil:
		return errors.New("the handler is nil")
	case !c.hasInput:
		return errors.New("there is nothing to read: set Topics or Pattern")
	}
	c.stage = stageRunning
	c.handle = handle
	c.runCtx = ctx
	c.handlersCtx, c.endHandlers = context.WithCancelCause(context.WithoutCancel(ctx))
	return nil
}

// Pause stops fetching until Resume. Records that have been acquired or asked for are still handled, since
// giving them back would use up one of their deliveries.
func (c *ShareConsumer) Pause() { c.driver.call(func(time.Time) { c.core.Pause() }) }

// Resume undoes Pause.
func (c *ShareConsumer) Resume() { c.driver.call(func(time.Time) { c.core.Resume() }) }

// Subscribe replaces the Topics and the Pattern of [ShareConfig].
func (c *ShareConsumer) Subscribe(topics []string, pattern string) (err error) {
	c.driver.call(func(time.Time) {
		err = c.core.Subscribe(topics, pattern)
		c.hasInput = c.hasInput || err == nil
	})
	return err
}

// Stats returns the state of the group and of each assigned partition, and counts of records. Its
// BufferedBytes are those of fetched records.
func (c *ShareConsumer) Stats() consumer.ShareStats {
	c.driver.lock()
	defer c.driver.unlock()
	return c.core.Stats()
}
