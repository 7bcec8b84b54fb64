package kafkatest

import (
	"fmt"

	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

// CreateTopic makes a topic of 1 to 100,000 partitions. The brokers take turns to lead them.
func (c *Cluster) CreateTopic(name string, partitions int) error {
	return c.do(func() error {
		_, err := c.model.CreateTopic(name, partitions)
		return err
	})
}

// GrowTopic raises the number of a topic's partitions to the one given.
func (c *Cluster) GrowTopic(name string, partitions int) error {
	return c.withTopic(name, func(t *model.Topic) error { return t.Grow(partitions) })
}

// DeleteTopic removes a topic, and the offsets that groups have committed for it.
func (c *Cluster) DeleteTopic(name string) error {
	return c.withTopic(name, func(t *model.Topic) error {
		t.Delete()
		return nil
	})
}

// Write appends one batch to a partition, with a record for each value. It needs no leader.
func (c *Cluster) Write(topic string, partition int32, values ...string) error {
	return c.WriteRecords(topic, partition, recordsOf(values)...)
}

func recordsOf(values []string) []record.Record {
	records := make([]record.Record, len(values))
	for i, value := range values {
		records[i].Value = []byte(value)
	}
	return records
}

// WriteRecords is [Cluster.Write] for records with keys, headers or timestamps. Their offsets are
// ignored, and a timestamp of 0 stands for now.
func (c *Cluster) WriteRecords(topic string, partition int32, records ...record.Record) error {
	return c.withPartition(topic, partition, func(p *model.Partition) error { return p.Write(records...) })
}

// A Transaction is written straight into one partition. While it is open, a read_committed consumer
// stops at its first record.
type Transaction struct {
	cluster *Cluster
	txn     *model.Transaction
}

// Begin opens a transaction in a partition, as a producer of its own.
func (c *Cluster) Begin(topic string, partition int32) (*Transaction, error) {
	var t *Transaction
	err := c.withPartition(topic, partition, func(p *model.Partition) error {
		t = &Transaction{c, p.Begin()}
		return nil
	})
	return t, err
}

// Write is [Cluster.Write] within the transaction.
func (t *Transaction) Write(values ...string) error { return t.WriteRecords(recordsOf(values)...) }

// WriteRecords is [Cluster.WriteRecords] within the transaction.
func (t *Transaction) WriteRecords(records ...record.Record) error {
	return t.cluster.do(func() error { return t.txn.Write(records...) })
}

// Commit ends the transaction with a commit marker, which takes one offset.
func (t *Transaction) Commit() error { return t.cluster.do(t.txn.Commit) }

// Abort ends the transaction with an abort marker, which takes one offset.
func (t *Transaction) Abort() error { return t.cluster.do(t.txn.Abort) }

// A PartitionState is what is true of a partition at one moment.
type PartitionState struct {
	Leader      int // -1 if there is none
	LeaderEpoch int32
	Start, End  int64 // the first offset of the log, and that of the next record
}

// Partition returns the state of a partition.
func (c *Cluster) Partition(topic string, partition int32) (PartitionState, error) {
	var state PartitionState
	err := c.withPartition(topic, partition, func(p *model.Partition) error {
		state = PartitionState{Leader: idOf(p.Leader), LeaderEpoch: p.Epoch, Start: p.Start(), End: p.End()}
		return nil
	})
	return state, err
}

// Committed returns a group's offset in a partition, or -1 if it has none.
func (c *Cluster) Committed(group, topic string, partition int32) (int64, error) {
	offset := int64(-1)
	err := c.withPartition(topic, partition, func(*model.Partition) error {
		if o, ok := c.model.Committed(group, topic, partition); ok {
			offset = o.Offset
		}
		return nil
	})
	return offset, err
}

func (c *Cluster) withTopic(name string, use func(*model.Topic) error) error {
	return c.do(func() error {
		t := c.model.Topic(name)
		if t == nil {
			return fmt.Errorf("topic %q: %w", name, kmsg.CodeUnknownTopicOrPartition.Err())
		}
		return use(t)
	})
}

func (c *Cluster) withPartition(topic string, index int32, use func(*model.Partition) error) error {
	return c.withTopic(topic, func(t *model.Topic) error {
		p := t.Partition(index)
		if p == nil {
			return fmt.Errorf("topic %q has no partition %d: %w", topic, index, kmsg.CodeUnknownTopicOrPartition.Err())
		}
		return use(p)
	})
}
