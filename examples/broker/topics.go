package main

import (
	"cmp"
	"crypto/rand"
	"maps"
	"net"
	"regexp"
	"slices"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

const nodeID, defaultPartitions, maxPartitions = 1, 4, 10_000

var legalName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

type topic struct {
	name       string
	id         wire.UUID
	partitions []partition
}

// topic finds a topic by its name or by its id, whichever the request's version has.
func (b *broker) topic(name string, id wire.UUID) (*topic, wire.ErrorCode) {
	if t := cmp.Or(b.topics[name], b.byID[id]); t != nil {
		return t, 0
	} else if id == (wire.UUID{}) {
		return nil, kmsg.CodeUnknownTopicOrPartition
	}
	return nil, kmsg.CodeUnknownTopicID
}

func (b *broker) partition(name string, id wire.UUID, index int32) (*partition, wire.ErrorCode) {
	t, code := b.topic(name, id)
	if t == nil {
		return nil, code
	} else if index < 0 || int(index) >= len(t.partitions) {
		return nil, kmsg.CodeUnknownTopicOrPartition
	}
	return &t.partitions[index], 0
}

func (b *broker) create(name string, partitions int, validateOnly bool) (*topic, wire.ErrorCode) {
	switch {
	case !legalName.MatchString(name):
		return nil, kmsg.CodeInvalidTopicException
	case b.topics[name] != nil:
		return nil, kmsg.CodeTopicAlreadyExists
	case partitions < 1 || partitions > maxPartitions:
		return nil, kmsg.CodeInvalidPartitions
	}
	t := &topic{name: name, partitions: make([]partition, partitions)}
	if rand.Read(t.id[:]); !validateOnly {
		b.topics[name], b.byID[t.id] = t, t
	}
	return t, 0
}

func (b *broker) createTopics(req *kmsg.CreateTopicsRequest) wire.Response {
	resp := kmsg.NewCreateTopicsResponse()
	for _, asked := range req.Topics {
		if asked.NumPartitions == -1 {
			asked.NumPartitions = cmp.Or(int32(len(asked.Assignments)), defaultPartitions)
		}
		t, code := b.create(asked.Name, int(asked.NumPartitions), req.ValidateOnly)
		out := kmsg.Add(&resp.Topics)
		if out.Name, out.ErrorCode = asked.Name, code; t != nil {
			out.TopicID, out.NumPartitions, out.ReplicationFactor = t.id, asked.NumPartitions, 1
		}
	}
	return resp
}

func (b *broker) metadata(req *kmsg.MetadataRequest, version int16, self *net.TCPAddr) wire.Response {
	resp := kmsg.NewMetadataResponse()
	resp.ClusterID, resp.ControllerID = wire.Some("memory"), nodeID
	resp.Brokers = []kmsg.MetadataResponseBroker{{NodeID: nodeID, Host: self.IP.String(), Port: int32(self.Port)}}
	if !req.Topics.Valid || version == 0 && len(req.Topics.V) == 0 {
		for _, name := range slices.Sorted(maps.Keys(b.topics)) {
			kmsg.AddSome(&req.Topics).Name = wire.Some(name)
		}
	}
	for _, asked := range req.Topics.V {
		t, code := b.topic(asked.Name.V, asked.TopicID)
		if code == kmsg.CodeUnknownTopicOrPartition && req.AllowAutoTopicCreation {
			t, code = b.create(asked.Name.V, defaultPartitions, false)
		}
		out := kmsg.Add(&resp.Topics)
		if out.Name, out.TopicID, out.ErrorCode = asked.Name, asked.TopicID, code; t == nil {
			continue
		}
		out.Name, out.TopicID = wire.Some(t.name), t.id
		for index := range int32(len(t.partitions)) {
			p := kmsg.Add(&out.Partitions)
			p.PartitionIndex, p.LeaderID, p.ReplicaNodes, p.ISRNodes = index, nodeID, []int32{nodeID}, []int32{nodeID}
		}
	}
	return resp
}
