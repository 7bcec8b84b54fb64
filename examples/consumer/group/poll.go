package group

import (
	"context"
	"time"

	"github.com/kcodec/kcodec/consumer"
)

// Poll returns the next records, all from one partition, and takes part in rebalances. It waits
// until there are records, or until ctx ends or Wakeup or Close is called.
//
// Failures that time may mend are logged and retried. Any other is returned, and the next Poll
// tries the same again: a damaged batch, for one, is never skipped.
func (c *Consumer) Poll(ctx context.Context) ([]Record, error) {
	batch, err := c.PollBatch(ctx)
	if err != nil {
		return nil, err
	}
	records, s := make([]Record, len(batch.Records)), newSlab(batch.Records)
	for i := range records {
		records[i].Partition = batch.Partition
		s.copy(&records[i].Record, &batch.Records[i])
	}
	return records, nil
}

// PollBatch is like Poll, but copies and allocates nothing: the records point into the consumer's
// buffers, and are valid until the next PollBatch or Poll. Use [Batch.Clone] to keep them longer.
func (c *Consumer) PollBatch(ctx context.Context) (Batch, error) {
	if c.open.Err() != nil { // Close may be in OnRevoke
		return Batch{}, ErrClosed
	}
	c.polling.Lock()
	defer c.polling.Unlock()
	for {
		if err := c.interrupted(ctx); err != nil {
			return Batch{}, err
		}
		switch idle, err := c.takeEvents(); {
		case err != nil:
			return Batch{}, err
		case !idle:
			if batch := c.handOut(); len(batch.Records) > 0 {
				return batch, nil
			}
			continue
		}
		select {
		case <-c.changed:
		case <-c.wakeup:
			return Batch{}, ErrWakeup
		case <-ctx.Done():
		case <-c.open.Done():
		}
	}
}

// Wakeup makes the current Poll, or else the next, return ErrWakeup.
func (c *Consumer) Wakeup() { c.wakeup.raise() }

// interrupted puts the reasons to stop ahead of records that are ready.
func (c *Consumer) interrupted(ctx context.Context) error {
	if c.open.Err() != nil {
		return ErrClosed
	}
	select {
	case <-c.wakeup:
		return ErrWakeup
	default:
		return ctx.Err()
	}
}

// takeEvents polls Core up to its next records, which it queues. It reports whether there is nothing to read.
func (c *Consumer) takeEvents() (idle bool, err error) {
	for {
		var e consumer.Event
		c.call(func(now time.Time) {
			if c.exhausted {
				err = c.finish()
			}
			if err == nil {
				e, _ = c.core.Poll(now)
			}
		})
		switch e.Kind {
		case consumer.EventError:
			return false, e.Err
		case consumer.EventRevoking, consumer.EventLost:
			c.giveUp(e.Partitions, e.Kind == consumer.EventLost)
		case consumer.EventRecords:
			c.queue = append(c.queue, e.Records)
			return false, nil
		case 0:
			return len(c.queue) == 0, err
		}
	}
}

// giveUp returns all records to Core, which offers those of the other partitions again, and calls OnRevoke.
func (c *Consumer) giveUp(partitions []consumer.Partition, lost bool) {
	c.call(func(time.Time) {
		for _, r := range c.queue {
			_ = c.core.Finish(r, nil) // only a scanner can make it fail
		}
		c.queue, c.scanning = c.queue[:0], false
	})
	if c.cfg.OnRevoke != nil {
		ctx, cancel := context.WithTimeout(c.hooks, c.cfg.RebalanceTimeout)
		defer cancel()
		c.cfg.OnRevoke(ctx, partitions, lost)
	}
	c.call(func(time.Time) {
		for _, p := range partitions {
			delete(c.handed, p)
		}
	})
}
