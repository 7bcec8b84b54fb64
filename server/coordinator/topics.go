package coordinator

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

const (
	maxTopicName  = 249 // as in Kafka
	maxPartitions = 10_000_000
)

type topic struct {
	name       string
	id         wire.UUID
	partitions int32
	version    uint64 // that of the table when the topic last changed
}

// topics is the table of the cluster's topics. Both maps hold the same ones.
type topics struct {
	byName     map[string]*topic
	byID       map[wire.UUID]*topic
	partitions int    // of all topics
	version    uint64 // grows with each change; a group compares it with the one that it last saw
}

func newTopics() topics {
	return topics{byName: map[string]*topic{}, byID: map[wire.UUID]*topic{}}
}

// find looks up the topic of a request, which gives either its id or its name. If there is none,
// the code says so.
func (ts *topics) find(name string, id wire.UUID, byID bool) (*topic, wire.ErrorCode) {
	if byID {
		if t := ts.byID[id]; t != nil {
			return t, kmsg.CodeNone
		}
		return nil, kmsg.CodeUnknownTopicID
	}
	if t := ts.byName[name]; t != nil {
		return t, kmsg.CodeNone
	}
	return nil, kmsg.CodeUnknownTopicOrPartition
}

func (ts *topics) partitionsBesides(name string) int {
	if t := ts.byName[name]; t != nil {
		return ts.partitions - int(t.partitions)
	}
	return ts.partitions
}

func (t *topic) has(partition int32) bool { return 0 <= partition && partition < t.partitions }

// SetTopic says that a topic exists, or has grown. Only such topics are assigned in KIP-848
// groups, and only their partitions take commits. A new id under a known name means that the topic
// was deleted and created again.
//
// It fails for a name that is empty or has more than 249 bytes, a zero id, the id of another topic,
// fewer partitions than before, and more than 10 million in all topics.
func (c *Coordinator) SetTopic(now time.Time, name string, id wire.UUID, partitions int) error {
	ts := &c.env.topics
	t := ts.byID[id]
	switch {
	case name == "" || len(name) > maxTopicName:
		return fmt.Errorf("coordinator: the topic name %q does not have 1 to %d bytes", name, maxTopicName)
	case id == wire.UUID{}:
		return fmt.Errorf("coordinator: topic %q has no id", name)
	case partitions < 1:
		return fmt.Errorf("coordinator: topic %q cannot have %d partitions", name, partitions)
	case partitions > maxPartitions-ts.partitionsBesides(name):
		return fmt.Errorf("coordinator: with %d partitions of topic %q, all topics would have more than %d", partitions, name, maxPartitions)
	case t != nil && t.name != name:
		return fmt.Errorf("coordinator: topic %q cannot have the id %v of topic %q", name, id, t.name)
	case t != nil && partitions < int(t.partitions):
		return fmt.Errorf("coordinator: topic %q cannot shrink from %d to %d partitions", name, t.partitions, partitions)
	}
	c.env.advance(now)
	defer c.env.finish()
	if t == nil {
		c.deleteTopic(name)
		t = &topic{name: strings.Clone(name), id: id}
		ts.byName[t.name] = t
		ts.byID[id] = t
	}
	if t.partitions != int32(partitions) {
		ts.version++
		t.version = ts.version
		ts.partitions += partitions - int(t.partitions)
		t.partitions = int32(partitions)
	}
	return nil
}

// DeleteTopic takes a topic out of the assignments of KIP-848 groups, and deletes the offsets that
// were committed for it. It does nothing if there is no such topic.
func (c *Coordinator) DeleteTopic(now time.Time, name string) {
	c.env.advance(now)
	defer c.env.finish()
	c.deleteTopic(name)
}

func (c *Coordinator) deleteTopic(name string) {
	ts := &c.env.topics
	t := ts.byName[name]
	if t == nil {
		return
	}
	delete(ts.byName, name)
	delete(ts.byID, t.id)
	ts.partitions -= int(t.partitions)
	ts.version++

	doomed := map[string][]Offset{}
	for id, g := range c.groups {
		if offsets := g.offsets.selectAll(func(o Offset) bool { return o.Topic == name }); len(offsets) > 0 {
			doomed[id] = offsets
		}
	}
	for _, id := range slices.Sorted(maps.Keys(doomed)) {
		c.groups[id].offsets.submit(&Write{GroupID: id, Delete: doomed[id]}, nil)
	}
}
