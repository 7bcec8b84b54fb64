package client

import (
	"time"

	"github.com/kcodec/kcodec/consumer"
)

// Pause stops the batches of partitions until they are resumed or revoked. A batch that has begun is not
// cut short. If one of the partitions is not assigned, none is paused.
func (c *Consumer) Pause(partitions ...consumer.Partition) error {
	return c.change(func() error { return c.core.Pause(partitions...) }, partitions...)
}

// Resume undoes Pause.
func (c *Consumer) Resume(partitions ...consumer.Partition) error {
	return c.change(func() error { return c.core.Resume(partitions...) })
}

// Seek makes the next batch of an assigned partition start at a position. A batch that has begun no longer
// counts, whatever its handler marks or returns.
func (c *Consumer) Seek(partition consumer.Partition, to consumer.Position) error {
	return c.change(func() error { return c.core.Seek(partition, to) }, partition)
}

// SeekStart is Seek to either end of the log, or to a time.
func (c *Consumer) SeekStart(partition consumer.Partition, to consumer.Start) error {
	return c.change(func() error { return c.core.SeekStart(partition, to) }, partition)
}

// SeekCommitted is Seek to the group's committed offset.
func (c *Consumer) SeekCommitted(partition consumer.Partition) error {
	return c.change(func() error { return c.core.SeekCommitted(partition) }, partition)
}

// Subscribe replaces the Topics and the Pattern of [Config]. It fails after Assign.
func (c *Consumer) Subscribe(topics []string, pattern string) error {
	return c.changeInput(func() error { return c.core.Subscribe(topics, pattern) })
}

// Assign makes the consumer read these partitions and no others, without joining a group. It may be called
// before Run. It fails if there are Topics or a Pattern.
func (c *Consumer) Assign(partitions ...consumer.Partition) error {
	return c.changeInput(func() error { return c.core.Assign(partitions...) })
}

func (c *Consumer) changeInput(f func() error) error {
	return c.change(func() error {
		err := f()
		c.hasInput = c.hasInput || err == nil
		return err
	})
}

// change calls f with the lock. If it succeeds, what Core has lent of the outdated partitions is not handled.
func (c *Consumer) change(f func() error, outdated ...consumer.Partition) (err error) {
	c.driver.call(func(time.Time) {
		err = f()
		if err != nil {
			return
		}
		for _, name := range outdated {
			if p := c.partitions[name]; p != nil {
				c.interrupt(p)
			}
		}
	})
	return err
}

// Assignment returns the consumer's partitions, in order.
func (c *Consumer) Assignment() []consumer.Partition {
	c.driver.lock()
	defer c.driver.unlock()
	return c.core.Assignment()
}

// Committed returns the group's committed position in an assigned partition, as far as the consumer knows it.
func (c *Consumer) Committed(partition consumer.Partition) (consumer.Position, bool) {
	c.driver.lock()
	defer c.driver.unlock()
	return c.core.Committed(partition)
}

// Stats returns the state of the group and of each partition. Its BufferedBytes include the buffers that
// hold inflated records.
func (c *Consumer) Stats() consumer.Stats {
	c.driver.lock()
	defer c.driver.unlock()
	stats := c.core.Stats()
	stats.BufferedBytes += c.buffers.lent + c.buffers.extra
	return stats
}
