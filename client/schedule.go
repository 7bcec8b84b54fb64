package client

import (
	"context"

	"github.com/kcodec/kcodec/consumer"
)

// A partition is the workers' view of one of Core's. The driver's lock guards it.
type partition struct {
	name consumer.Partition
	// isAssigned is false once it is revoked or lost. It is then kept only until its worker is done, so that
	// a partition that comes back never has two handlers at once.
	isAssigned bool
	ctx        context.Context // for handlers; each assignment has its own
	cancel     context.CancelCauseFunc

	records    consumer.Records // lent by Core, and waiting for a worker
	hasRecords bool
	worker     *worker // nil if none has it

	bufferSize int   // what it needs to inflate its records; 0 until one is compressed
	damagedAt  int64 // the offset at which it last failed to be read, or noDamage

	isQueued bool
	next     *partition // in the readyQueue
}

const noDamage = -1

// A readyQueue has the partitions that wait for a worker, in the order of their turns. One whose records
// have been given back stays in it until it is reached.
type readyQueue struct{ first, last *partition }

func (q *readyQueue) push(p *partition) {
	if p.isQueued {
		return
	}
	p.isQueued = true
	if q.last == nil {
		q.first = p
	} else {
		q.last.next = p
	}
	q.last = p
}

// remove takes p out. It follows previous, which is nil if p is the first.
func (q *readyQueue) remove(previous, p *partition) {
	if previous == nil {
		q.first = p.next
	} else {
		previous.next = p.next
	}
	if q.last == p {
		q.last = previous
	}
	p.next = nil
	p.isQueued = false
}

// enqueue makes records wait for a worker. They are taken from Core even if none is free, since Core commits
// and tells of rebalances only when it is polled.
func (c *Consumer) enqueue(records consumer.Records) {
	p := c.partitions[records.Partition]
	c.giveBack(p) // Core lends a partition twice only if the first records no longer count
	p.records = records
	p.hasRecords = true
	if p.worker == nil {
		c.ready.push(p)
	}
}

// giveBack returns the records that p has waiting to Core, unread.
func (c *Consumer) giveBack(p *partition) {
	if p.hasRecords {
		_ = c.core.Finish(p.takeRecords(), nil) // with no Scanner there is nothing to fail
	}
}

func (p *partition) takeRecords() consumer.Records {
	records := p.records
	p.records = consumer.Records{}
	p.hasRecords = false
	return records
}

// interrupt lets the handler that p has running finish, and starts no other on what Core has lent so far.
func (c *Consumer) interrupt(p *partition) {
	c.giveBack(p)
	if p.worker != nil {
		p.worker.interrupted.Store(true)
	}
}

func (c *Consumer) forgetIfUnused(p *partition) {
	if !p.isAssigned && p.worker == nil {
		delete(c.partitions, p.name)
	}
}

// stillCount reports whether Core still takes the records to be the next of their partition.
func (c *Consumer) stillCount(records consumer.Records) bool { return c.core.Advance(records, 0) }

// dispatch gives waiting partitions to free workers. It reports whether it has changed Core.
func (c *Consumer) dispatch() (changed bool) {
	var previous *partition
	for p := c.ready.first; p != nil && c.hasFreeWorker(); {
		next := p.next
		switch {
		case !p.hasRecords:
			c.ready.remove(previous, p)
		case !c.stillCount(p.records):
			c.ready.remove(previous, p)
			c.giveBack(p)
			changed = true
		case c.buffers.canLend(p.bufferSize):
			c.ready.remove(previous, p)
			c.employ(p)
		default: // it keeps its place, and so gets the next large buffer
			previous = p
		}
		p = next
	}
	return changed
}

func (c *Consumer) hasFreeWorker() bool { return len(c.idle) > 0 || len(c.workers) < c.cfg.Workers }

// employ gives p to the worker that was busy last, whose goroutine may still be there.
func (c *Consumer) employ(p *partition) {
	if len(c.idle) == 0 {
		w := newWorker(c)
		c.workers = append(c.workers, w)
		c.idle = append(c.idle, w)
	}
	w := c.idle[len(c.idle)-1]
	c.idle = c.idle[:len(c.idle)-1]

	p.worker = w
	w.partition = p
	w.ctx = p.ctx
	w.records = p.takeRecords()
	w.inflater.buffer = c.buffers.lend(p.bufferSize)
	w.interrupted.Store(false)
	if !w.hasGoroutine {
		w.hasGoroutine = true
		c.tasks.Go(w.work)
	}
}

// dismiss takes the partition and the buffer from a worker that has given its records back.
func (c *Consumer) dismiss(w *worker) {
	p := w.partition
	p.bufferSize = c.buffers.takeBack(&w.inflater)
	p.worker = nil
	if p.hasRecords {
		c.ready.push(p)
	}
	c.forgetIfUnused(p)

	if w.deadline != nil {
		w.deadline.Stop()
	}
	w.partition, w.ctx, w.deadline = nil, nil, nil
	w.records = consumer.Records{}
	c.idle = append(c.idle, w)
	c.startHook()
}
