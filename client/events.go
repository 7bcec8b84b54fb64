package client

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// poll takes one event from Core. Like all in this file, it needs the driver's lock.
func (c *Consumer) poll(now time.Time) {
	e, ok := c.core.Poll(now)
	c.owesPoll = ok && e.Kind != consumer.EventRecords
	switch e.Kind {
	case consumer.EventRecords:
		c.enqueue(e.Records)
	case consumer.EventAssigned:
		c.assigned(e.Partitions)
	case consumer.EventRevoking:
		c.revoking(e.Partitions)
	case consumer.EventDrained:
		c.drained(e.Partitions)
	case consumer.EventLost:
		c.lost(e.Partitions, e.Err)
	case consumer.EventTruncated:
		c.truncated(e.Partitions[0], e.From, e.To)
	case consumer.EventCommitted:
		c.committed(e.Err)
	case consumer.EventStalled:
		c.driver.log(slog.LevelWarn, "reading has stalled", slog.Any("partitions", e.Partitions), slog.Any("err", e.Err))
	case consumer.EventError:
		c.trouble(e.Err)
	case consumer.EventClosed:
		c.coreClosed()
	}
}

// coreClosed ends Run. Whatever closing has had no time to revoke counts as lost, so that each assignment
// ends with one hook.
func (c *Consumer) coreClosed() {
	c.stage = stageClosed
	c.lost(slices.SortedFunc(maps.Keys(c.partitions), consumer.Partition.Compare), consumer.ErrClosed)
	close(c.closed)
}

func (c *Consumer) assigned(names []consumer.Partition) {
	for _, name := range names {
		p := c.partitions[name] // it is still there if a handler from before a loss has not returned
		if p == nil {
			p = &partition{name: name}
			c.partitions[name] = p
		}
		p.isAssigned = true
		p.damagedAt = noDamage
		p.ctx, p.cancel = context.WithCancelCause(c.handlersCtx)
	}
	c.callWithPartitions(&hook{name: "OnAssigned", needs: names}, c.cfg.OnAssigned, names)
}

func (c *Consumer) revoking(names []consumer.Partition) {
	for _, name := range names {
		p := c.partitions[name]
		if p == nil {
			continue
		}
		c.interrupt(p)
		if p.worker != nil && c.stage == stageRunning { // closing has a timer of its own
			p.worker.cancelAfter(grace(c.cfg.RebalanceTimeout), p.cancel)
		}
	}
}

func (c *Consumer) drained(names []consumer.Partition) {
	names = c.unassign(names, consumer.ErrNotAssigned)
	c.callWithPartitions(&hook{name: "OnRevoked", needs: names, after: names}, c.cfg.OnRevoked, names)
}

func (c *Consumer) lost(names []consumer.Partition, cause error) {
	if c.stage == stageClosing && c.commitsAutomatically() {
		c.unsaved = fmt.Errorf("lost %v while closing: %w", names, cause)
	}
	names = c.unassign(names, fmt.Errorf("%w: %w", consumer.ErrNotAssigned, cause))
	c.callWithPartitions(&hook{name: "OnLost", after: names}, c.cfg.OnLost, names)
}

// unassign ends the partitions' contexts, and returns those of them that were still assigned.
func (c *Consumer) unassign(names []consumer.Partition, cause error) (ended []consumer.Partition) {
	for _, name := range names {
		p := c.partitions[name]
		if p == nil || !p.isAssigned {
			continue
		}
		p.isAssigned = false
		p.cancel(cause)
		c.interrupt(p)
		c.forgetIfUnused(p)
		ended = append(ended, name)
	}
	return ended
}

// lossCheckInterval spaces the calls of noticeLosses, each of which visits every partition. A hook may well
// call the consumer once for each.
const lossCheckInterval = 20 * time.Millisecond

// noticeLosses ends the contexts of the handlers and the hook whose partitions are gone. It stands in for
// EventLost while a hook keeps Core from being polled.
func (c *Consumer) noticeLosses() {
	if len(c.hooks) == 0 {
		return
	}
	assignment := c.core.Assignment()
	isLost := func(name consumer.Partition) bool {
		_, found := slices.BinarySearchFunc(assignment, name, consumer.Partition.Compare)
		return !found
	}
	for _, w := range c.workers {
		if p := w.partition; p != nil && isLost(p.name) {
			p.cancel(consumer.ErrNotAssigned)
			w.interrupted.Store(true)
		}
	}
	h := c.hooks[0]
	if len(h.needs) > 0 && !slices.ContainsFunc(h.needs, func(name consumer.Partition) bool { return !isLost(name) }) {
		h.isMoot = true
		h.cancel(consumer.ErrNotAssigned)
	}
}

func (c *Consumer) truncated(name consumer.Partition, from, to int64) {
	if c.cfg.OnTruncated == nil { // Core has logged it
		return
	}
	c.addHook(&hook{
		name: "OnTruncated",
		call: func(ctx context.Context) error { return c.cfg.OnTruncated(ctx, name, from, to) },
	})
}

func (c *Consumer) commitsAutomatically() bool { return !c.cfg.ManualCommit && c.cfg.Group != "" }

// committed takes the outcome of a commit. Core has logged a failure, and whoever waits for it is told.
func (c *Consumer) committed(err error) {
	if err == nil || !c.commitsAutomatically() {
		return
	}
	code, isCode := wire.CodeOf(err)
	switch {
	case c.stage == stageClosing:
		c.unsaved = fmt.Errorf("committing while closing: %w", err)
	case isCode && consumer.ActionFor(kmsg.KeyOffsetCommit, code) == consumer.ActionFail:
		c.trouble(fmt.Errorf("committing: %w", err))
	}
}

// trouble deals with a failure that Core does not expect to pass.
func (c *Consumer) trouble(err error) {
	var damage *consumer.DamageError
	switch {
	case c.stage != stageRunning || c.failure != nil:
		c.warn("a failure while closing", err)
	case errors.As(err, &damage):
		c.damaged(damage)
	case mayPass(err):
		c.driver.log(slog.LevelError, "will try again", slog.Any("err", err))
	case c.cfg.OnError != nil:
		c.addHook(&hook{name: "OnError", call: func(ctx context.Context) error { return c.cfg.OnError(ctx, err) }})
	default:
		c.fail(err)
	}
}

// mayPass reports whether another try may mend a failure after all. Brokers answer UNKNOWN_SERVER_ERROR for
// any exception, such as one while they shut down, and a response may have been garbled on the way.
func mayPass(err error) bool {
	isUndecodable := errors.Is(err, wire.ErrMalformed) || errors.Is(err, wire.ErrTruncated)
	isAboutRecords := errors.As(err, new(*record.Error))
	return errors.Is(err, kmsg.CodeUnknownServerError.Err()) || isUndecodable && !isAboutRecords
}

// damaged deals with a batch that cannot be read. Core fetches it again, which mends damage that was done
// on the way, so only the second failure at an offset counts.
func (c *Consumer) damaged(damage *consumer.DamageError) {
	p := c.partitions[damage.Partition]
	switch {
	case p == nil || !p.isAssigned:
	case p.damagedAt != damage.Offset:
		p.damagedAt = damage.Offset
		c.warn("fetching a damaged batch again", damage)
	case c.cfg.OnDamage == nil:
		c.fail(damage)
	default:
		stuckAt, _ := c.core.Position(p.name)
		c.addHook(&hook{
			name: "OnDamage",
			call: func(ctx context.Context) error { return c.cfg.OnDamage(ctx, damage) },
			then: func() { c.skip(damage, stuckAt) },
		})
	}
}

// skip steps over a damaged batch, unless its partition has been moved or lost since it got stuck there.
func (c *Consumer) skip(damage *consumer.DamageError, stuckAt consumer.Position) {
	position, ok := c.core.Position(damage.Partition)
	if !ok || position != stuckAt {
		return
	}
	c.warn("skipping a damaged batch", damage)
	if err := c.core.Seek(damage.Partition, damage.Next); err != nil {
		c.fail(errors.Join(damage, err))
	}
}

func (c *Consumer) warn(message string, err error) {
	c.driver.log(slog.LevelWarn, message, slog.Any("err", err))
}
