package client

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/kcodec/kcodec/consumer"
)

// A worker calls the handler with the records of one partition after another. It has a goroutine only while
// there is work, and keeps its memory in between.
type worker struct {
	c           *Consumer
	interrupted atomic.Bool // start no further batch of these records

	// These are written with the driver's lock. The goroutine reads ctx and records without it, as they do
	// not change while it has a partition.
	hasGoroutine bool
	partition    *partition // nil if it is idle
	ctx          context.Context
	records      consumer.Records
	deadline     *time.Timer // ends ctx if a revocation takes too long; nil if there is none

	// These belong to the goroutine while it has a partition.
	reader
	batch Batch
}

// An outcome is how a worker's turn on some records has ended.
type outcome struct {
	allHandled bool  // the handler has processed all that the Scanner has returned, up to its end or an error
	err        error // of the handler
}

func newWorker(c *Consumer) *worker {
	w := &worker{c: c}
	w.inflater.codecs = c.buffers.codecs
	w.inflater.maxSize = c.buffers.maxSize
	w.scanner.Decompressor = &w.inflater
	return w
}

// cancelAfter limits the time that the worker may keep its partition. It needs the lock.
func (w *worker) cancelAfter(timeout time.Duration, cancel context.CancelCauseFunc) {
	if w.deadline == nil {
		w.deadline = time.AfterFunc(timeout, func() { cancel(errOutOfTime) })
	}
}

func (w *worker) work() {
	hasReturned := false
	defer func() {
		if !hasReturned { // the handler has called runtime.Goexit
			w.finish(outcome{err: errGoexit})
		}
	}()
	for hasMore := true; hasMore; {
		hasMore = w.finish(w.handleRecords())
	}
	hasReturned = true
}

// handleRecords cuts the records into batches, and calls the handler with each.
func (w *worker) handleRecords() outcome {
	w.records.Scan(&w.scanner)
	w.start()
	for {
		records := w.read(w.c.cfg.MaxPollRecords)
		if len(records) == 0 {
			return outcome{allHandled: true}
		}
		if w.interrupted.Load() || w.c.runCtx.Err() != nil {
			return outcome{}
		}
		end := w.end()
		w.batch = Batch{Partition: w.records.Partition, Records: records, End: w.records.Position(end), worker: w}
		err := catchPanic(func() error { return w.c.handle(w.ctx, &w.batch) })
		switch {
		case err != nil:
			return outcome{err: err}
		case w.isExhausted:
			return outcome{allHandled: true}
		case !w.advance(end):
			return outcome{}
		}
	}
}

// advance counts the records below offset as processed. It returns false if they no longer count.
func (w *worker) advance(offset int64) bool {
	w.c.driver.lock()
	defer w.c.driver.unlock()
	return w.partition != nil && w.c.core.Advance(w.records, offset)
}

// finish gives the records back to Core. It reports whether the worker has got others in their place.
func (w *worker) finish(result outcome) (hasMore bool) {
	c := w.c
	c.driver.lock()
	defer c.driver.unlock()
	w.judge(result.err)
	w.giveBack(result.allHandled)
	w.batch = Batch{}
	c.dismiss(w)

	c.driver.settle(time.Now())
	w.hasGoroutine = w.partition != nil
	if !w.hasGoroutine {
		w.forget()
	}
	return w.hasGoroutine
}

// judge decides whether a handler's error ends Run.
func (w *worker) judge(err error) {
	if err == nil {
		return
	}
	w.c.noticeLosses()
	err = fmt.Errorf("handling %v: %w", w.records.Partition, err)
	if w.ctx.Err() != nil && !isCrash(err) {
		w.c.warn("a handler failed after its context had ended", fmt.Errorf("%w (%w)", err, context.Cause(w.ctx)))
		return
	}
	w.c.fail(err)
}

func (w *worker) giveBack(allHandled bool) {
	c := w.c
	var err error
	switch {
	case !allHandled:
		err = c.core.Finish(w.records, nil)
	case w.inflater.isTooSmall: // no damage: the rest comes again, with a larger buffer if it needs one
		c.core.Advance(w.records, w.end())
		err = c.core.Finish(w.records, nil)
	default:
		err = c.core.Finish(w.records, &w.scanner)
	}
	if err != nil && !errors.Is(err, consumer.ErrNotAssigned) { // EventLost tells of that
		c.trouble(err)
	}
}
