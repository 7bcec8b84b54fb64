package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

// A ShareBatch is records of one partition that are locked for this member: at least one, and at most
// MaxPollRecords. Their offsets ascend, but other members may have the records in between.
//
// A ShareBatch is valid until the handler returns. So are the keys, values and headers of its records, which
// point into the consumer's buffers: copy what you keep, and do not write to them. Until then any goroutine
// may call its methods. The first decision about a record stands.
//
// A test may pass a handler a ShareBatch of its own making. Its methods then do nothing.
type ShareBatch struct {
	Partition consumer.Partition
	Records   []record.Record
	// Deliveries says for each record how often the group has been given it: 1 the first time.
	Deliveries []int16

	worker *shareWorker // nil in a ShareBatch that is not, or no longer, the consumer's
}

// Accept says that Records[i] has been processed. That holds even if the handler then fails.
func (b *ShareBatch) Accept(i int) { b.acknowledge(i, kmsg.AcknowledgeAccept) }

// Release gives Records[i] back, to be delivered again at once, to this member or another. A record that has
// reached the group's delivery limit, 5 by default, is dropped instead.
func (b *ShareBatch) Release(i int) { b.acknowledge(i, kmsg.AcknowledgeRelease) }

// Reject says that Records[i] cannot be processed. It is not delivered again.
func (b *ShareBatch) Reject(i int) { b.acknowledge(i, kmsg.AcknowledgeReject) }

func (b *ShareBatch) acknowledge(i int, acknowledgeType int8) {
	offset := b.Records[i].Offset
	w := b.worker
	if w == nil {
		return
	}
	w.c.driver.call(func(now time.Time) {
		_ = w.records.Acknowledge(offset, acknowledgeType) // it fails only for a record that has been decided
		w.c.core.Advance(now, w.records)
	})
}

// A shareWorker calls the handler with one loan of records after another. It has a goroutine only while there
// is work, and keeps its memory in between.
type shareWorker struct {
	c *ShareConsumer

	// These are written with the driver's lock. The goroutine reads ctx and records without it, as they do not
	// change while it has records.
	hasGoroutine bool
	hasRecords   bool
	records      consumer.ShareRecords
	ctx          context.Context // kept from one loan to the next, until it ends
	cancel       context.CancelCauseFunc

	// These belong to the goroutine.
	reader shareReader
	batch  ShareBatch
}

func newShareWorker(c *ShareConsumer) *shareWorker {
	w := &shareWorker{c: c}
	w.reader.memory = c.memory
	return w
}

func (w *shareWorker) work() {
	hasReturned := false
	defer func() {
		if !hasReturned { // the handler has called runtime.Goexit
			w.finish(errGoexit)
		}
	}()
	for hasMore := true; hasMore; {
		hasMore = w.finish(w.handleRecords())
	}
	hasReturned = true
}

// handleRecords cuts the records into batches, and calls the handler with each. It returns the handler's error.
func (w *shareWorker) handleRecords() error {
	w.reader.start(w.records)
	for {
		records, deliveries := w.reader.read(w.c.cfg.MaxPollRecords)
		if len(records) == 0 || w.c.runCtx.Err() != nil || w.ctx.Err() != nil {
			return nil
		}
		w.batch = ShareBatch{Partition: w.records.Partition, Records: records, Deliveries: deliveries, worker: w}
		if err := catchPanic(func() error { return w.c.handle(w.ctx, &w.batch) }); err != nil {
			return err
		}
		if !w.accept() {
			return nil
		}
	}
}

// accept accepts what the handler has left undecided, and reports whether to go on to another batch.
func (w *shareWorker) accept() bool {
	c := w.c
	c.driver.lock()
	defer c.driver.unlock()
	_ = w.records.AcknowledgeRest(kmsg.AcknowledgeAccept) // it fails only for records that have been finished
	if w.reader.isExhausted {
		return false
	}
	now := time.Now()
	isHeld := c.core.Advance(now, w.records)
	c.driver.settle(now)
	return isHeld && c.stage == stageRunning
}

// finish gives the records back to the core. It reports whether the worker has got others in their place.
func (w *shareWorker) finish(handlerErr error) (hasMore bool) {
	c := w.c
	w.reader.stop()
	c.driver.lock()
	defer c.driver.unlock()
	now := time.Now()
	w.judge(handlerErr)
	if err := c.core.Finish(now, w.records); errors.As(err, new(*consumer.DamageError)) { // EventLost tells of the rest
		c.trouble(err)
	}
	w.batch = ShareBatch{}
	w.records = consumer.ShareRecords{}
	w.hasRecords = false
	c.idle = append(c.idle, w)

	if c.mustClose() { // or the next fetch would acquire what has just been released, and use up a delivery
		c.beginClosing(now)
	}
	c.driver.settle(now)
	w.hasGoroutine = w.hasRecords
	if !w.hasGoroutine {
		w.reader.forget()
	}
	return w.hasGoroutine
}

// judge decides whether a handler's error ends Run.
func (w *shareWorker) judge(err error) {
	if err == nil {
		return
	}
	err = fmt.Errorf("handling %v: %w", w.records.Partition, err)
	if w.ctx.Err() != nil && !isCrash(err) {
		w.c.warn("a handler failed after its context had ended", fmt.Errorf("%w (%w)", err, context.Cause(w.ctx)))
		return
	}
	w.c.fail(err)
}
