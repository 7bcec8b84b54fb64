package model

import (
	"slices"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// noBroker is the id that stands for none.
const noBroker = -1

func (b *Broker) metadata(conn *Conn, req *kmsg.MetadataRequest, version int16) wire.Response {
	view := b.view()
	if b.staleAnswers > 0 {
		b.staleAnswers--
		view = b.stale
	}
	resp := kmsg.NewMetadataResponse()
	resp.ClusterID = wire.Some(b.cluster.ID)
	for _, listed := range view.listed {
		resp.Brokers = append(resp.Brokers, kmsg.MetadataResponseBroker{NodeID: listed.ID, Host: conn.hostOf(listed), Port: listed.Port, Rack: listed.rack()})
	}
	if len(view.listed) > 0 {
		resp.ControllerID = view.listed[0].ID // under KRaft it is any broker, which forwards
	}

	replicas := b.cluster.replicasIn(view)
	wantsAll := !req.Topics.Valid || version == 0 && len(req.Topics.V) == 0
	if wantsAll {
		for _, t := range view.sortedTopics() {
			t.describe(kmsg.Add(&resp.Topics), replicas)
		}
		return resp
	}
	mayCreate := req.AllowAutoTopicCreation && b.cluster.AutoCreatePartitions > 0 && view == b.cluster.view
	described := map[*Topic]bool{} // as in Kafka, once each: a small request must not have a huge response
	for _, asked := range req.Topics.V {
		t, code := view.topic(asked.Name.V, asked.TopicID)
		switch {
		case code != kmsg.CodeUnknownTopicOrPartition:
		case !isLegalName(asked.Name.V):
			code = kmsg.CodeInvalidTopicException
		case mayCreate:
			t, _ = b.cluster.CreateTopic(asked.Name.V, b.cluster.AutoCreatePartitions) // if that fails, it stays unknown
		}
		if described[t] {
			continue
		}
		out := kmsg.Add(&resp.Topics)
		if t != nil {
			described[t] = true
			t.describe(out, replicas)
			continue
		}
		out.Name = asked.Name
		out.TopicID = asked.TopicID
		out.ErrorCode = code
	}
	return resp
}

func (b *Broker) rack() wire.Null[string] { return wire.Null[string]{V: b.Rack, Valid: b.Rack != ""} }

// replicaSets has the ids of the brokers, which are the same for every partition.
type replicaSets struct{ all, inSync, offline []int32 }

func (c *Cluster) replicasIn(view *View) (sets replicaSets) {
	for _, b := range c.brokers {
		sets.all = append(sets.all, b.ID)
		if slices.Contains(view.listed, b) {
			sets.inSync = append(sets.inSync, b.ID)
		} else {
			sets.offline = append(sets.offline, b.ID)
		}
	}
	return sets
}

func (t *Topic) describe(out *kmsg.MetadataResponseTopic, replicas replicaSets) {
	out.Name = wire.Some(t.Name)
	out.TopicID = t.ID
	out.Partitions = make([]kmsg.MetadataResponsePartition, len(t.Partitions))
	for i, p := range t.Partitions {
		out.Partitions[i] = kmsg.MetadataResponsePartition{
			PartitionIndex:  p.Index,
			LeaderID:        p.leaderID(),
			LeaderEpoch:     p.Epoch,
			ReplicaNodes:    slices.Clone(replicas.all),
			ISRNodes:        slices.Clone(replicas.inSync),
			OfflineReplicas: slices.Clone(replicas.offline),
		}
		if p.Leader == nil {
			out.Partitions[i].ErrorCode = kmsg.CodeLeaderNotAvailable
		}
	}
}

// findCoordinator answers for one key, or from v4 on for a list of them.
func (b *Broker) findCoordinator(conn *Conn, req *kmsg.FindCoordinatorRequest, version int16) wire.Response {
	const listsSince = 4
	found := kmsg.FindCoordinatorResponseCoordinator{NodeID: noBroker, Port: -1}
	switch at := b.view().coordinator; {
	case req.KeyType != kmsg.CoordinatorGroup:
		found.ErrorCode = kmsg.CodeInvalidRequest
		found.ErrorMessage = wire.Some("this test cluster coordinates only groups, and no transactions or share partitions")
	case at == nil:
		found.ErrorCode = kmsg.CodeCoordinatorNotAvailable
	default:
		found.NodeID = at.ID
		found.Host = conn.hostOf(at)
		found.Port = at.Port
	}
	if version < listsSince {
		return &kmsg.FindCoordinatorResponse{ErrorCode: found.ErrorCode, ErrorMessage: found.ErrorMessage, NodeID: found.NodeID, Host: found.Host, Port: found.Port}
	}
	resp := kmsg.NewFindCoordinatorResponse()
	for _, key := range req.CoordinatorKeys {
		found.Key = key
		resp.Coordinators = append(resp.Coordinators, found)
	}
	return resp
}
