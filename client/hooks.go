package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kcodec/kcodec/consumer"
)

// A hook is a call of one of the application's hooks, which runs without the lock.
//
// Core is not polled until it has returned. That is what keeps the records of new partitions from the
// handlers until OnAssigned has set their positions, and revoked partitions assigned during OnRevoked.
type hook struct {
	name  string
	call  func(ctx context.Context) error
	then  func()               // optional: runs with the lock, if call has succeeded
	after []consumer.Partition // whose handlers must return before it starts
	needs []consumer.Partition // it is of no more use once all of these are lost

	ctx       context.Context
	cancel    context.CancelCauseFunc
	isStarted bool
	isMoot    bool // what it needs is lost, so its failure is no surprise
}

// callWithPartitions adds h as a call of f, unless there is no f or nothing to tell it.
func (c *Consumer) callWithPartitions(h *hook, f func(context.Context, []consumer.Partition) error, names []consumer.Partition) {
	if f == nil || len(names) == 0 {
		return
	}
	own := slices.Clone(names)
	h.call = func(ctx context.Context) error { return f(ctx, own) }
	c.addHook(h)
}

func (c *Consumer) addHook(h *hook) {
	h.ctx, h.cancel = context.WithCancelCause(c.hooksCtx)
	c.hooks = append(c.hooks, h)
	c.startHook()
}

// startHook starts the first hook, if it is waiting and its time has come.
func (c *Consumer) startHook() {
	if len(c.hooks) == 0 {
		return
	}
	h := c.hooks[0]
	if h.isStarted || slices.ContainsFunc(h.after, c.isBeingHandled) {
		return
	}
	h.isStarted = true
	c.tasks.Go(func() { c.runHook(h) })
}

func (c *Consumer) isBeingHandled(name consumer.Partition) bool {
	p := c.partitions[name]
	return p != nil && p.worker != nil
}

func (c *Consumer) runHook(h *hook) {
	// A member that is not polled for RebalanceTimeout leaves its group.
	ctx, cancel := context.WithTimeoutCause(h.ctx, grace(c.cfg.RebalanceTimeout), errOutOfTime)
	defer cancel()
	err := errGoexit
	defer func() { c.driver.call(func(time.Time) { c.hookEnded(h, err) }) }()
	err = catchPanic(func() error { return h.call(ctx) })
}

func (c *Consumer) hookEnded(h *hook, err error) {
	if err != nil {
		c.noticeLosses()
	}
	h.cancel(nil)
	c.hooks = slices.Delete(c.hooks, 0, 1)
	switch {
	case err == nil && h.then != nil:
		h.then()
	case err == nil:
	case h.isMoot && !isCrash(err):
		c.warn(h.name+" failed after its partitions were lost", err)
	default:
		c.fail(fmt.Errorf("%s: %w", h.name, err))
	}
	c.startHook()
}

// isCrash reports whether a handler or a hook has ended without returning.
func isCrash(err error) bool { return errors.Is(err, errGoexit) || errors.As(err, new(*PanicError)) }
