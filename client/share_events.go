package client

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/kcodec/kcodec/consumer"
)

// react is what the driver calls after every change of the core. Like all in this file but runHook, it
// needs the driver's lock.
func (c *ShareConsumer) react(now time.Time) (changed bool) {
	switch {
	case c.stage == stageNew || c.stage == stageClosed:
		return false
	case c.mustClose():
		c.beginClosing(now)
		return true
	case !c.core.HasEvent():
		return false
	case len(c.hooks) > 0 && c.stage == stageRunning:
		c.noticeLosses(consumer.ErrNotAcquired)
		return false
	}
	c.poll(now)
	return true
}

func (c *ShareConsumer) mustClose() bool {
	return c.stage == stageRunning && (c.failure != nil || c.runCtx.Err() != nil)
}

func (c *ShareConsumer) beginClosing(now time.Time) {
	c.stage = stageClosing
	c.core.Close(now, c.cfg.CloseTimeout)
	c.timer = time.AfterFunc(grace(c.cfg.CloseTimeout), func() { c.endHandlers(errNoTimeToClose) })
}

var errNoTimeToClose = errors.New("the time for closing is nearly up")

func (c *ShareConsumer) poll(now time.Time) {
	e, _ := c.core.Poll(now)
	switch e.Kind {
	case consumer.EventAcquired:
		c.employ(e.Acquired)
	case consumer.EventLost:
		c.lost(e.Partitions, e.Err)
	case consumer.EventStalled:
		c.driver.log(slog.LevelWarn, "reading has stalled", slog.Any("partitions", e.Partitions), slog.Any("err", e.Err))
	case consumer.EventError:
		c.trouble(e.Err)
	case consumer.EventClosed:
		c.stage = stageClosed
		close(c.closed)
	}
}

func (c *ShareConsumer) lost(partitions []consumer.Partition, cause error) {
	c.driver.log(slog.LevelWarn, "records may be delivered again", slog.Any("partitions", partitions), slog.Any("err", cause))
	if c.stage == stageClosing {
		c.unsaved = fmt.Errorf("records of %v were not acknowledged while closing: %w", partitions, cause)
	}
	c.noticeLosses(fmt.Errorf("%w: %w", consumer.ErrNotAcquired, cause))
}

// noticeLosses ends the contexts of the handlers whose locks are gone.
func (c *ShareConsumer) noticeLosses(cause error) {
	for _, w := range c.workers {
		if w.hasRecords && !c.core.Holds(w.records) {
			w.cancel(cause)
		}
	}
}

// employ gives records to the worker that was busy last, whose goroutine may still be there. The core lends
// no more than there are workers.
func (c *ShareConsumer) employ(records consumer.ShareRecords) {
	if len(c.idle) == 0 {
		w := newShareWorker(c)
		c.workers = append(c.workers, w)
		c.idle = append(c.idle, w)
	}
	w := c.idle[len(c.idle)-1]
	c.idle = c.idle[:len(c.idle)-1]

	w.records = records
	w.hasRecords = true
	if w.ctx == nil || w.ctx.Err() != nil {
		w.ctx, w.cancel = context.WithCancelCause(c.handlersCtx)
	}
	if !w.hasGoroutine {
		w.hasGoroutine = true
		c.tasks.Go(w.work)
	}
}

// trouble deals with a failure that the core does not expect to pass.
func (c *ShareConsumer) trouble(err error) {
	var damage *consumer.DamageError
	isDamage := errors.As(err, &damage)
	switch {
	case c.stage != stageRunning || c.failure != nil:
		c.warn("a failure while closing", err)
	case isDamage && c.cfg.OnDamage != nil:
		c.warn("releasing the records of a damaged batch", damage)
		c.addHook(shareHook{name: "OnDamage", call: func(ctx context.Context) error { return c.cfg.OnDamage(ctx, damage) }})
	case isDamage:
		c.fail(damage)
	case mayPass(err):
		c.driver.log(slog.LevelError, "will try again", slog.Any("err", err))
	case c.cfg.OnError != nil:
		c.addHook(shareHook{name: "OnError", call: func(ctx context.Context) error { return c.cfg.OnError(ctx, err) }})
	default:
		c.fail(err)
	}
}

// fail makes Run end with err, unless it has an earlier cause. Closing begins when the driver next settles.
func (c *ShareConsumer) fail(err error) {
	if c.failure == nil {
		c.failure = err
		return
	}
	c.warn("another failure while closing", err)
}

func (c *ShareConsumer) warn(message string, err error) {
	c.driver.log(slog.LevelWarn, message, slog.Any("err", err))
}

// A shareHook is a call of one of the application's hooks, which runs without the lock.
type shareHook struct {
	name string
	call func(ctx context.Context) error
}

func (c *ShareConsumer) addHook(h shareHook) {
	c.hooks = append(c.hooks, h)
	if len(c.hooks) == 1 {
		c.tasks.Go(func() { c.runHook(h) })
	}
}

func (c *ShareConsumer) runHook(h shareHook) {
	err := errGoexit
	defer func() { c.driver.call(func(time.Time) { c.hookEnded(err) }) }()
	err = catchPanic(func() error { return h.call(c.handlersCtx) })
}

func (c *ShareConsumer) hookEnded(err error) {
	if err != nil {
		c.fail(fmt.Errorf("%s: %w", c.hooks[0].name, err))
	}
	c.hooks = slices.Delete(c.hooks, 0, 1)
	if len(c.hooks) > 0 {
		next := c.hooks[0]
		c.tasks.Go(func() { c.runHook(next) })
	}
}
