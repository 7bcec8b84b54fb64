package model

import (
	"fmt"
	"regexp"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// MaxPartitions is the most partitions that a topic may have.
const MaxPartitions = 100_000

// A Topic is one life of a topic's name: a topic that is recreated is another Topic.
type Topic struct {
	Name       string
	ID         wire.UUID
	Partitions []*Partition // by index

	// Legacy, if set before the first write, stands for a message.format.version below 0.11 in Kafka 3
	// or older. Records are stored and served with magic 1, and brokers keep no table of leader epochs.
	Legacy bool

	cluster *Cluster // nil in a snapshot
}

// Topic returns the topic of that name, or nil.
func (c *Cluster) Topic(name string) *Topic { return c.view.topics[name] }

// TopicByID returns the topic with that id, or nil.
func (c *Cluster) TopicByID(id wire.UUID) *Topic { return c.view.byID[id] }

// Topics returns all topics, sorted by name.
func (c *Cluster) Topics() []*Topic { return c.view.sortedTopics() }

// Partition returns a partition, or nil if there is no such partition or t is nil.
func (t *Topic) Partition(index int32) *Partition {
	if t == nil || index < 0 || int(index) >= len(t.Partitions) {
		return nil
	}
	return t.Partitions[index]
}

// IsDeleted reports whether the topic has been deleted, even if another has its name now.
func (t *Topic) IsDeleted() bool { return t.cluster.view.byID[t.ID] != t }

var legalName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func isLegalName(name string) bool { return legalName.MatchString(name) && name != "." && name != ".." }

// checkNewTopic says why a topic cannot be created. Its errors wrap Kafka's codes.
func (c *Cluster) checkNewTopic(name string, partitions int) error {
	switch {
	case !isLegalName(name):
		return fmt.Errorf("topic %q: %w", name, kmsg.CodeInvalidTopicException.Err())
	case c.Topic(name) != nil:
		return fmt.Errorf("topic %q: %w", name, kmsg.CodeTopicAlreadyExists.Err())
	}
	return checkSize(name, partitions, 1)
}

func checkSize(name string, partitions, least int) error {
	if partitions < least || partitions > MaxPartitions {
		return fmt.Errorf("topic %q needs from %d to %d partitions, not %d: %w", name, least, MaxPartitions, partitions, kmsg.CodeInvalidPartitions.Err())
	}
	return nil
}

// CreateTopic makes a topic. The healthy brokers take turns to lead its partitions.
func (c *Cluster) CreateTopic(name string, partitions int) (*Topic, error) {
	if err := c.checkNewTopic(name, partitions); err != nil {
		return nil, err
	}
	t := &Topic{Name: name, ID: c.newUUID(), cluster: c}
	c.view.add(t)
	return t, t.Grow(partitions)
}

// Grow raises the number of the topic's partitions.
func (t *Topic) Grow(partitions int) error {
	if err := checkSize(t.Name, partitions, len(t.Partitions)+1); err != nil {
		return err
	}
	c := t.cluster
	healthy := c.Healthy()
	for index := len(t.Partitions); index < partitions; index++ {
		p := &Partition{Topic: t, Index: int32(index)}
		if len(healthy) > 0 {
			p.Leader = healthy[index%len(healthy)]
		}
		t.Partitions = append(t.Partitions, p)
	}
	err := c.groups.SetTopic(c.clock.Now(), t.Name, t.ID, partitions)
	c.watchGroups()
	return err
}

// Delete removes the topic, and the offsets that groups have committed for it.
func (t *Topic) Delete() {
	c := t.cluster
	delete(c.view.topics, t.Name)
	delete(c.view.byID, t.ID)
	c.groups.DeleteTopic(c.clock.Now(), t.Name)
	c.watchGroups()
	c.wakeFetches()
}

// Recreate deletes the topic, and returns an empty one with the same name and another id.
func (t *Topic) Recreate(partitions int) (*Topic, error) {
	if err := checkSize(t.Name, partitions, 1); err != nil {
		return nil, err
	}
	t.Delete()
	return t.cluster.CreateTopic(t.Name, partitions)
}
