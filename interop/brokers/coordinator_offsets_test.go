package brokers

import (
	"strings"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// someMember returns a client of either protocol, or a tool.
func (d *duel) someMember() (id [2]string, instanceID wire.Null[string], epoch int32) {
	i := d.random.IntN(len(d.classics) + len(d.consumers) + 1)
	switch {
	case i < len(d.classics):
		return d.claim(d.classics[i])
	case i < len(d.classics)+len(d.consumers):
		c := d.consumers[i-len(d.classics)]
		return [2]string{c.id, c.id}, c.instanceID, oneOf(d, c.epoch, c.epoch, c.previousEpoch, c.epoch-1, c.epoch+1)
	}
	return id, instanceID, -1
}

// somePartitions calls add for distinct topics, with distinct partitions that need not exist.
func (d *duel) somePartitions(add func(t *duelTopic, partitions []int32)) {
	for _, i := range oneOf(d, []int{0}, []int{0}, []int{0}, []int{0}, []int{0}, []int{1}, []int{0, 1}, []int{2, 0}, []int{2}) {
		first := d.random.Int32N(4)
		add(d.topics[i], oneOf(d, []int32{first}, []int32{first, first + 1}))
	}
}

// idOrMadeUp returns an id that a request may carry.
func (t *duelTopic) idOrMadeUp() wire.UUID {
	if t.id == (wire.UUID{}) {
		return wire.UUID{1, 2, 3}
	}
	return t.id
}

func (d *duel) commit() {
	id, instanceID, epoch := d.someMember()
	version := d.version(2, 10)
	if instanceID.Valid {
		version = d.version(7, 10)
	}
	req := kmsg.OffsetCommitRequest{GroupID: d.group, GroupInstanceID: instanceID, GenerationIDOrMemberEpoch: epoch, RetentionTimeMs: -1}
	d.somePartitions(func(t *duelTopic, partitions []int32) {
		topic := kmsg.OffsetCommitRequestTopic{Name: t.name, TopicID: t.idOrMadeUp()}
		for _, index := range partitions {
			p := kmsg.OffsetCommitRequestPartition{
				PartitionIndex: index, CommitTimestamp: -1,
				CommittedOffset:      d.random.Int64N(100) - 2,
				CommittedLeaderEpoch: d.random.Int32N(5) - 2,
				CommittedMetadata:    oneOf(d, wire.Null[string]{}, wire.Some(""), wire.Some("note")),
			}
			if d.chance(5) {
				p.CommittedMetadata = wire.Some(strings.Repeat("x", 4097))
			}
			topic.Partitions = append(topic.Partitions, p)
		}
		req.Topics = append(req.Topics, topic)
	})
	d.ask(version, clientID, func(side int) wire.Request {
		own := req
		own.MemberID = id[side]
		return &own
	}, nil)
}

func (d *duel) fetch() {
	version := d.version(1, 10)
	req := kmsg.NewOffsetFetchRequest()
	req.SetGroup(version, d.group)
	if version >= 9 && d.chance(60) {
		id, _, epoch := d.someMember()
		req.SetMember(withoutUUIDs(id[ours]), epoch) // a classic group does not look at it
	}
	if version >= 2 && d.chance(40) {
		req.SetAllTopics()
	} else {
		d.somePartitions(func(t *duelTopic, partitions []int32) { req.AddTopic(t.name, t.idOrMadeUp(), partitions...) })
	}
	req.RequireStable = version >= 7 && d.chance(50)
	d.askBoth(version, req, nil)
}

func (d *duel) deleteOffsets() {
	req := &kmsg.OffsetDeleteRequest{GroupID: d.groupID()}
	d.somePartitions(func(t *duelTopic, partitions []int32) {
		topic := kmsg.Add(&req.Topics)
		topic.Name = t.name
		for _, index := range partitions {
			kmsg.Add(&topic.Partitions).PartitionIndex = index
		}
	})
	d.askBoth(0, req, nil)
}

func (d *duel) deleteGroup() {
	d.askBoth(d.version(0, 2), &kmsg.DeleteGroupsRequest{GroupsNames: []string{d.group}}, nil)
}

func (d *duel) list() {
	version := d.version(0, 5)
	req := kmsg.NewListGroupsRequest()
	if version >= 4 {
		req.StatesFilter = oneOf(d, nil, []string{"stable", " Empty"}, []string{"PreparingRebalance", "Reconciling", "Assigning"})
	}
	if version >= 5 {
		req.TypesFilter = oneOf(d, nil, []string{"Classic"}, []string{"consumer", "other"})
	}
	d.askBoth(version, req, nil)
}
