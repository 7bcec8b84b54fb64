package kafkatest

import (
	"fmt"

	"github.com/kcodec/kcodec/internal/model"
)

// Kill ends a broker's process: its connections close, and new ones are refused.
//
// After Kill, Hang and CutOff the controller notices at once. The broker leaves the metadata, and the
// next healthy one, if there is any, takes over its partitions and its groups.
func (c *Cluster) Kill(broker int) error { return c.takeOut(broker, (*model.Broker).Kill) }

// Hang stops a broker's process. It keeps its connections and accepts new ones, but answers nothing.
// When it is restored, it serves the requests that have waited.
func (c *Cluster) Hang(broker int) error { return c.takeOut(broker, (*model.Broker).Hang) }

// CutOff parts a broker from the rest of the cluster, but not from clients. It goes on answering with
// the metadata and the records that it had, and takes itself for the leader still.
func (c *Cluster) CutOff(broker int) error { return c.takeOut(broker, (*model.Broker).CutOff) }

func (c *Cluster) takeOut(id int, fault func(*model.Broker)) error {
	return c.withBroker(id, func(b *model.Broker) {
		fault(b)
		b.Fence()
	})
}

// Restore brings back a broker that was killed, hung or cut off. It leads only the partitions that had no leader.
func (c *Cluster) Restore(broker int) error { return c.withBroker(broker, (*model.Broker).Restore) }

// Disconnect closes a broker's connections, and leaves it running.
func (c *Cluster) Disconnect(broker int) error {
	return c.withBroker(broker, (*model.Broker).Disconnect)
}

// MoveLeader makes a healthy broker the leader of a partition, in a new leader epoch.
func (c *Cluster) MoveLeader(topic string, partition int32, broker int) error {
	return c.withPartition(topic, partition, func(p *model.Partition) error {
		b, err := c.healthyBroker(broker)
		if err == nil {
			p.Elect(b)
		}
		return err
	})
}

// Coordinator returns the broker that coordinates all groups, which is 0 at first, or -1 if none can.
func (c *Cluster) Coordinator() int {
	id := -1
	_ = c.do(func() error { // a closed cluster has none
		id = idOf(c.model.Coordinator())
		return nil
	})
	return id
}

// MoveCoordinator hands all groups to a healthy broker, with their members and offsets.
func (c *Cluster) MoveCoordinator(broker int) error {
	return c.do(func() error {
		b, err := c.healthyBroker(broker)
		if err == nil {
			c.model.MoveCoordinator(b)
		}
		return err
	})
}

// Truncate is an unclean election. The partition loses the batch that has the offset, and all later
// ones, and goes to the next healthy broker in a new leader epoch.
func (c *Cluster) Truncate(topic string, partition int32, offset int64) error {
	return c.withPartition(topic, partition, func(p *model.Partition) error {
		err := checkOffset(p, offset)
		if err == nil {
			p.Truncate(offset, p.Leader.Heir())
		}
		return err
	})
}

// DeleteRecords removes the records before an offset, as retention does.
func (c *Cluster) DeleteRecords(topic string, partition int32, before int64) error {
	return c.withPartition(topic, partition, func(p *model.Partition) error {
		err := checkOffset(p, before)
		if err == nil {
			p.DeleteBefore(before)
		}
		return err
	})
}

func checkOffset(p *model.Partition, offset int64) error {
	if offset < 0 || offset > p.End() {
		return fmt.Errorf("%v has no offset %d: it ends at %d", p, offset, p.End())
	}
	return nil
}

// RecreateTopic deletes a topic, and at once makes an empty one with the same name and another id.
func (c *Cluster) RecreateTopic(name string, partitions int) error {
	return c.withTopic(name, func(t *model.Topic) error {
		_, err := t.Recreate(partitions)
		return err
	})
}

func (c *Cluster) withBroker(id int, use func(*model.Broker)) error {
	return c.do(func() error {
		b, err := c.broker(id)
		if err == nil {
			use(b)
		}
		return err
	})
}

func (c *Cluster) broker(id int) (*model.Broker, error) {
	brokers := c.model.Brokers()
	if id < 0 || id >= len(brokers) {
		return nil, fmt.Errorf("there is no broker %d: they go from 0 to %d", id, len(brokers)-1)
	}
	return brokers[id], nil
}

func (c *Cluster) healthyBroker(id int) (*model.Broker, error) {
	b, err := c.broker(id)
	if err == nil && !b.IsHealthy() {
		return nil, fmt.Errorf("broker %d is killed, hung or cut off", id)
	}
	return b, err
}

func idOf(b *model.Broker) int {
	if b == nil {
		return -1
	}
	return int(b.ID)
}
