package brokers

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A duelScript decides what a duel sends. Its clients mostly follow the protocol, so that groups
// get somewhere, and spoil one field or another.
type duelScript struct {
	moves     []func()
	classics  []*duelClassic
	consumers []*duelConsumer
	topics    []*duelTopic
	pattern   string // the one regular expression in use, if any
	serial    int
}

type duelTopic struct {
	name       string
	id         wire.UUID // stays when the topic is deleted
	partitions int32     // 0 if it does not exist
}

func (d *duel) chance(percent int) bool { return d.random.IntN(100) < percent }

func oneOf[T any](d *duel, choices ...T) T { return choices[d.random.IntN(len(choices))] }

// version picks one that Kafka 4 still has, and mostly the newest.
func (d *duel) version(oldest, newest int16) int16 {
	if d.chance(50) {
		return newest
	}
	return oldest + int16(d.random.IntN(int(newest-oldest)+1))
}

func (d *duel) fresh(prefix string) string {
	d.serial++
	return fmt.Sprint(prefix, d.serial)
}

func (d *duel) groupID() string {
	if d.chance(1) {
		return ""
	}
	return d.group
}

func (d *duel) timeoutMs(shortPercent int) int32 {
	if d.chance(shortPercent) {
		return shortTimeoutMs
	}
	return longTimeoutMs
}

func (d *duel) instanceID() wire.Null[string] {
	if d.chance(35) {
		return wire.Some(oneOf(d, "i1", "i2", "i3", "i4", "i5", "i6"))
	}
	return wire.Null[string]{}
}

func (d *duel) begin() {
	for _, name := range []string{"-a", "-b", "-c"} {
		d.topics = append(d.topics, &duelTopic{name: d.group + name})
	}
	d.createTopic(d.topics[0], 5)
	d.createTopic(d.topics[1], 2)
	d.awaitCoordinatorsTopics()

	add := func(weight int, move func()) { d.moves = append(d.moves, slices.Repeat([]func(){move}, weight)...) }
	add(6, d.commit)
	add(4, d.fetch)
	add(1, d.deleteOffsets)
	add(1, d.deleteGroup)
	add(1, d.list)
	kind := oneOf(d, "classic", "classic", "consumer", "consumer", "both")
	clients := 1 + d.random.IntN(duelMaxSize+1)
	if kind == "both" {
		clients = 1 // so that the group is often empty, and changes its protocol
	}
	if kind != "consumer" {
		for range clients {
			d.classics = append(d.classics, &duelClassic{instanceID: d.instanceID(), protocols: []string{"a", "b"}})
		}
		add(24, d.followClassicProtocol)
		add(3, func() { d.join(oneOf(d, d.classics...)) })
		add(2, func() { d.sync(oneOf(d, d.classics...)) })
		add(2, func() { d.heartbeat(oneOf(d, d.classics...)) })
		add(2, d.leaveClassic)
		add(3, d.expelStranger)
	}
	if kind != "classic" {
		for range clients {
			d.consumers = append(d.consumers, &duelConsumer{id: d.fresh("m"), instanceID: d.instanceID()})
		}
		add(32, d.consumerHeartbeat)
		add(1, d.expelConsumer)
	}
	// Kafka matches regular expressions again only every ten seconds.
	if d.chance(40) {
		d.pattern = d.group + "-[ac]"
	} else {
		add(1, d.changeTopic)
	}
}

func (d *duel) step() { oneOf(d, d.moves...)() }

func (d *duel) end() {
	for _, t := range d.topics {
		if t.partitions > 0 {
			d.deleteTopic(t)
		}
	}
}

func (d *duel) createTopic(t *duelTopic, partitions int32) {
	req := &kmsg.CreateTopicsRequest{TimeoutMs: 30_000}
	topic := kmsg.Add(&req.Topics)
	topic.Name = t.name
	topic.NumPartitions = partitions
	topic.ReplicationFactor = 1
	created := send[*kmsg.CreateTopicsResponse](d.admin, 7, req).Topics[0]
	d.check(created.ErrorCode.Err())
	t.id = created.TopicID
	t.partitions = partitions
	d.check(d.model.SetTopic(d.now, t.name, t.id, int(t.partitions)))
}

func (d *duel) deleteTopic(t *duelTopic) {
	req := &kmsg.DeleteTopicsRequest{TimeoutMs: 30_000, TopicNames: []string{t.name}}
	d.check(send[*kmsg.DeleteTopicsResponse](d.admin, 5, req).Responses[0].ErrorCode.Err())
	t.partitions = 0
	d.model.DeleteTopic(d.now, t.name)
}

func (d *duel) growTopic(t *duelTopic) {
	t.partitions++
	req := &kmsg.CreatePartitionsRequest{TimeoutMs: 30_000, Topics: []kmsg.CreatePartitionsRequestTopic{{Name: t.name, Count: t.partitions}}}
	d.check(send[*kmsg.CreatePartitionsResponse](d.admin, 3, req).Results[0].ErrorCode.Err())
	d.check(d.model.SetTopic(d.now, t.name, t.id, int(t.partitions)))
}

func (d *duel) changeTopic() {
	t := oneOf(d, d.topics...)
	switch {
	case t.partitions == 0:
		d.createTopic(t, 3)
	case d.chance(40):
		d.growTopic(t)
	default:
		d.deleteTopic(t)
		if d.chance(50) {
			d.createTopic(t, 3)
		}
	}
	d.log = append(d.log, fmt.Sprintf("topic %s is %v, with %d partitions", strings.TrimPrefix(t.name, d.group), t.id, t.partitions))
	d.awaitCoordinatorsTopics()
}

// awaitCoordinatorsTopics returns once Kafka's coordinator has been told of all changes to topics.
// Metadata shows a change a little earlier, so it waits until Metadata shows two more, in turn.
func (d *duel) awaitCoordinatorsTopics() {
	marker := &duelTopic{name: d.fresh(d.group + "-marker")}
	d.createTopic(marker, 1)
	d.awaitMetadata(marker)
	d.deleteTopic(marker)
	d.awaitMetadata(marker)
}

func (d *duel) awaitMetadata(t *duelTopic) {
	req := kmsg.NewMetadataRequest()
	kmsg.AddSome(&req.Topics).Name = wire.Some(t.name)
	deadline := time.Now().Add(duelPatience)
	for len(send[*kmsg.MetadataResponse](d.admin, 12, req).Topics[0].Partitions) != int(t.partitions) {
		if time.Now().After(deadline) {
			d.fail("Metadata does not show the change to %s", t.name)
		}
		time.Sleep(5 * time.Millisecond)
	}
}
