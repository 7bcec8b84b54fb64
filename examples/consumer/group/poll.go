package group

import "context"

// Poll returns the next records, all from one partition, and joins the group whenever it has to.
// It waits until there are some, or until ctx ends or Wakeup or Close is called.
//
// Failures that time may mend are logged and retried. Any other is returned, and the next Poll
// tries the same again: a damaged batch, for one, is never skipped.
func (c *Consumer) Poll(ctx context.Context) ([]Record, error) {
	for {
		if err := c.interrupted(ctx); err != nil {
			return nil, err
		}
		var deliveries <-chan delivery
		var ended <-chan struct{}
		g := c.activeGeneration()
		if g != nil {
			deliveries, ended = g.deliveries, g.ctx.Done()
		}
		select {
		case d := <-deliveries:
			if err := c.accept(g, d); err != nil {
				return nil, err
			}
			if len(d.records) > 0 {
				return d.records, nil
			}
		case err := <-c.joining:
			if c.joining = nil; err != nil && c.open.Err() == nil {
				return nil, err
			}
		case <-c.autoCommit:
			c.CommitAsync()
		case <-c.wakeup:
			return nil, ErrWakeup
		case <-ended:
		case <-ctx.Done():
		case <-c.open.Done():
		}
	}
}

// Wakeup makes the current Poll, or else the next, return ErrWakeup.
func (c *Consumer) Wakeup() {
	select {
	case c.wakeup <- struct{}{}:
	default:
	}
}

// interrupted puts the reasons to stop ahead of records that are ready too.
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

// activeGeneration returns the generation to read from. If that has ended, it commits its
// positions, starts to join again, and returns nil.
func (c *Consumer) activeGeneration() *generation {
	c.mu.Lock()
	defer c.mu.Unlock()
	g := c.current
	if c.joining != nil || c.open.Err() != nil {
		return nil
	}
	if g != nil && g.ctx.Err() == nil {
		return g
	}
	if g != nil && !c.cfg.ManualCommit {
		c.queueCommit(g)
	}
	committed, joined := c.lastCommit, make(chan error, 1)
	c.current, c.joining = nil, joined
	c.tasks.Go(func() {
		<-committed // the partitions' next owner starts from these commits
		if g != nil {
			g.stopHeartbeat()
		}
		joined <- c.join(c.open)
	})
	return nil
}

// accept moves the position past a delivery, unless Close has already committed without it.
func (c *Consumer) accept(g *generation, d delivery) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open.Err() != nil {
		return ErrClosed
	}
	if d.err == nil {
		g.positions[d.partition] = d.position
	}
	return d.err
}
