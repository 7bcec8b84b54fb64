package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// tableDriven has varied messages of APIs that run in the table engine.
func tableDriven(s *suite) (report, error) {
	rows, err := addTraffic(s, []source{
		generated("create-topics-req", 7, (*world).createTopicsRequest),
		generated("create-topics-resp", 7, (*world).createTopicsResponse),
		generated("describe-configs-req", 4, (*world).describeConfigsRequest),
		generated("describe-configs-resp", 4, (*world).describeConfigsResponse),
		generated("describe-groups-req", 5, (*world).describeGroupsRequest),
		generated("describe-groups-resp", 5, (*world).describeGroupsResponse),
	})
	return func() []*table {
		t, reused, fresh, encode := trafficTable("Table-driven messages, against franz-go's kmsg", rows)
		s.results["tables reused"], s.results["tables new"], s.results["tables encode"] = reused, fresh, encode
		return []*table{t}
	}, err
}

// topicConfigs are configs of a topic, with values that are usual for them.
var topicConfigs = strings.Fields(`cleanup.policy=delete compression.gzip.level=-1 compression.lz4.level=9
	compression.type=producer compression.zstd.level=3 delete.retention.ms=86400000 file.delete.delay.ms=60000
	flush.messages=9223372036854775807 flush.ms=9223372036854775807 follower.replication.throttled.replicas=
	index.interval.bytes=4096 leader.replication.throttled.replicas= local.retention.bytes=-2 local.retention.ms=-2
	max.compaction.lag.ms=9223372036854775807 max.message.bytes=1048588 message.timestamp.after.max.ms=3600000
	message.timestamp.before.max.ms=9223372036854775807 message.timestamp.type=CreateTime
	min.cleanable.dirty.ratio=0.5 min.compaction.lag.ms=0 min.insync.replicas=2 preallocate=false
	remote.log.copy.disable=false remote.log.delete.on.disable=false remote.storage.enable=false retention.bytes=-1
	retention.ms=604800000 segment.bytes=1073741824 segment.index.bytes=10485760 segment.jitter.ms=0
	segment.ms=604800000 unclean.leader.election.enable=false`)

type config struct {
	name   string
	value  wire.Null[string]
	source int8
}

// configs returns all of a topic's configs, of which 0-4 have values of their own.
func (w *world) configs() (configs []config) {
	own := some(w, topicConfigs, 0, 4)
	for _, entry := range topicConfigs {
		name, value, _ := strings.Cut(entry, "=")
		c := config{name, wire.Some(value), kmsg.ConfigSourceDefault}
		if slices.Contains(own, entry) {
			c.value.V, c.source = fmt.Sprint(w.between(1, 1000)*1000), kmsg.ConfigSourceTopic
		}
		configs = append(configs, c)
	}
	return configs
}

func (w *world) createTopicsRequest() message {
	m := kmsg.NewCreateTopicsRequest()
	for _, topic := range some(w, w.topics, 1, 5) {
		t := kmsg.Add(&m.Topics)
		t.Name, t.NumPartitions, t.ReplicationFactor = topic.name, w.int32(1, 24), 3
		for _, c := range w.configs() {
			if c.source == kmsg.ConfigSourceTopic {
				own := kmsg.Add(&t.Configs)
				own.Name, own.Value = c.name, c.value
			}
		}
	}
	return m
}

func (w *world) createTopicsResponse() message {
	m := kmsg.NewCreateTopicsResponse()
	for _, topic := range some(w, w.topics, 1, 5) {
		t := kmsg.Add(&m.Topics)
		t.Name, t.TopicID, t.NumPartitions, t.ReplicationFactor = topic.name, topic.id, w.int32(1, 24), 3
		t.ErrorMessage = wire.Null[string]{}
		for _, c := range w.configs() {
			entry := kmsg.AddSome(&t.Configs)
			entry.Name, entry.Value, entry.ConfigSource = c.name, c.value, c.source
		}
	}
	return m
}

func (w *world) describeConfigsRequest() message {
	m := kmsg.NewDescribeConfigsRequest()
	for _, topic := range some(w, w.topics, 1, 5) {
		r := kmsg.Add(&m.Resources)
		r.ResourceType, r.ResourceName, r.ConfigurationKeys.Valid = kmsg.ConfigResourceTopic, topic.name, false
	}
	return m
}

func (w *world) describeConfigsResponse() message {
	m, withSynonyms := kmsg.NewDescribeConfigsResponse(), w.IntN(2) == 0
	for _, topic := range some(w, w.topics, 1, 5) {
		r := kmsg.Add(&m.Results)
		r.ResourceType, r.ResourceName = kmsg.ConfigResourceTopic, topic.name
		for _, c := range w.configs() {
			entry := kmsg.Add(&r.Configs)
			entry.Name, entry.Value, entry.ConfigSource, entry.Documentation = c.name, c.value, c.source, wire.Null[string]{}
			if withSynonyms {
				synonym := kmsg.Add(&entry.Synonyms)
				synonym.Name, synonym.Value, synonym.Source = "log."+c.name, c.value, c.source
			}
		}
	}
	return m
}

func (w *world) describeGroupsRequest() message {
	m := kmsg.NewDescribeGroupsRequest()
	for _, member := range some(w, w.members[:100], 1, 10) {
		m.Groups = append(m.Groups, member.group)
	}
	return m
}

func (w *world) describeGroupsResponse() message {
	m := kmsg.NewDescribeGroupsResponse()
	for _, first := range some(w, w.members[:100], 1, 3) {
		g := kmsg.Add(&m.Groups)
		g.GroupID, g.GroupState, g.ProtocolType, g.ProtocolData = first.group, "Stable", "consumer", assignor
		for _, member := range some(w, w.members, 1, 12) {
			described := kmsg.Add(&g.Members)
			described.MemberID, described.ClientID = member.id, member.id[:len(member.id)-37]
			described.ClientHost = fmt.Sprintf("/10.0.%d.%d", w.IntN(4), w.IntN(250))
			described.MemberMetadata, described.MemberAssignment = w.blob(40, 400), w.blob(20, 300)
		}
	}
	return m
}
