package model

import (
	"maps"
	"slices"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A View is what a broker knows of the cluster: the controller's own state, or a snapshot of it.
type View struct {
	topics      map[string]*Topic
	byID        map[wire.UUID]*Topic // the same topics
	listed      []*Broker            // those that are not fenced, by id; replaced, never changed in place
	coordinator *Broker              // nil if no broker can be
}

func newView() *View {
	return &View{topics: map[string]*Topic{}, byID: map[wire.UUID]*Topic{}}
}

// Snapshot returns what a broker knows that hears no more news from now on.
func (c *Cluster) Snapshot() *View {
	old := newView()
	old.listed = c.view.listed
	old.coordinator = c.view.coordinator
	for _, t := range c.view.topics {
		then := &Topic{Name: t.Name, ID: t.ID, Legacy: t.Legacy}
		for _, p := range t.Partitions {
			frozen := *p
			frozen.Topic = then
			then.Partitions = append(then.Partitions, &frozen)
		}
		old.add(then)
	}
	return old
}

func (v *View) add(t *Topic) {
	v.topics[t.Name] = t
	v.byID[t.ID] = t
}

func (v *View) sortedTopics() []*Topic {
	topics := make([]*Topic, 0, len(v.topics))
	for _, name := range slices.Sorted(maps.Keys(v.topics)) {
		topics = append(topics, v.topics[name])
	}
	return topics
}

// topic finds a topic by its id if the request has one, and otherwise by its name.
func (v *View) topic(name string, id wire.UUID) (*Topic, wire.ErrorCode) {
	t, unknown := v.topics[name], kmsg.CodeUnknownTopicOrPartition
	if id != (wire.UUID{}) {
		t, unknown = v.byID[id], kmsg.CodeUnknownTopicID
	}
	if t == nil {
		return nil, unknown
	}
	return t, kmsg.CodeNone
}

func (v *View) partition(name string, id wire.UUID, index int32) (*Partition, wire.ErrorCode) {
	t, code := v.topic(name, id)
	if t == nil {
		return nil, code
	}
	p := t.Partition(index)
	if p == nil {
		return nil, kmsg.CodeUnknownTopicOrPartition
	}
	return p, kmsg.CodeNone
}
