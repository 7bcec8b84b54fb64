package group

import "context"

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
	for {
		if err := c.interrupted(ctx); err != nil {
			return Batch{}, err
		}
		c.start()
		select { // these go ahead of records that are ready
		case h := <-c.handovers:
			c.apply(h)
			continue
		case <-c.autoCommit:
			c.CommitAsync()
		default:
		}
		if len(c.pending.Records) > 0 {
			if batch := c.handOut(); len(batch.Records) > 0 {
				return batch, nil
			}
		}
		select {
		case d := <-c.deliveries:
			if d.err != nil {
				return Batch{}, d.err
			}
			if c.pending = d.Batch; len(d.Records) == 0 {
				c.handOut()
			}
		case h := <-c.handovers:
			c.apply(h)
		case <-c.autoCommit:
			c.CommitAsync()
		case <-c.wakeup:
			return Batch{}, ErrWakeup
		case <-ctx.Done():
		case <-c.open.Done():
		}
	}
}

// Wakeup makes the current Poll, or else the next, return ErrWakeup.
func (c *Consumer) Wakeup() { c.wakeup.raise() }

// interrupted puts the reasons to stop ahead of records that are ready too.
func (c *Consumer) interrupted(ctx context.Context) error {
	switch {
	case c.open.Err() != nil:
		return ErrClosed
	case c.wakeup.take():
		return ErrWakeup
	}
	return ctx.Err()
}

// handOut takes up to MaxPollRecords from the pending batch, and moves the position past them.
// It drops the batch if the partitions are lost, or Close may have committed without it.
func (c *Consumer) handOut() Batch {
	batch := c.pending
	c.pending = Batch{}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.member.lost || c.open.Err() != nil {
		return Batch{}
	}
	if n := c.cfg.MaxPollRecords; len(batch.Records) > n {
		c.pending = Batch{Partition: batch.Partition, Records: batch.Records[n:], End: batch.End}
		batch.Records, batch.End = batch.Records[:n:n], batch.After(n-1)
	}
	c.positions[batch.Partition] = batch.End
	return batch
}

// A delivery is an error or a batch, on its way to Poll. A batch with no records only moves the
// position: to where reading starts, or past transaction markers.
type delivery struct {
	Batch
	err error
}

// deliver waits until Poll takes d, by which time Poll's caller is done with all earlier
// deliveries. It returns false if ctx ends first.
func (c *Consumer) deliver(ctx context.Context, d delivery) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case c.deliveries <- d:
		return true
	case <-ctx.Done():
		return false
	}
}
