package sim

import (
	"slices"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

// A broker has a replica of every partition. Its name is also its rack.
type broker struct {
	*world
	id    int32
	name  string
	down  bool
	boots int

	cutOff     topics // all that it knows, if it has lost the controller
	lagging    topics // what its Metadata responses say, if they are behind
	lagAnswers int    // how many more of them are

	sessions map[int32]*session
	waiting  []*fetch
}

func (b *broker) view() topics {
	if b.cutOff != nil {
		return b.cutOff
	}
	return b.topics
}

// isolate moves to the next broker all that b was in charge of.
func (b *broker) isolate() {
	heir := b.brokers[(b.id+1)%3]
	for _, t := range b.topics {
		for _, p := range t.partitions {
			if p.leader == b {
				p.elect(heir)
			}
		}
	}
	if b.coordinator == b {
		b.moveCoordinator(heir)
	}
}

func (b *broker) crash() {
	b.down, b.boots, b.sessions, b.waiting = true, b.boots+1, map[int32]*session{}, nil
	b.isolate()
}

func (w *world) moveCoordinator(to *broker) {
	w.coordinator = to
	w.group.moved()
}

func (b *broker) serve(c *call) {
	switch req := c.req.(type) {
	case *kmsg.APIVersionsRequest:
		b.greet(c)
	case *kmsg.SASLHandshakeRequest:
		c.answer(kmsg.NewSASLHandshakeResponse())
	case *kmsg.SASLAuthenticateRequest:
		if string(req.AuthBytes) != "secret" {
			c.refuse(kmsg.CodeSASLAuthenticationFailed)
			return
		}
		c.loggedInTo = b.now.Add(b.saslLifetime)
		c.answer(&kmsg.SASLAuthenticateResponse{SessionLifetimeMs: b.saslLifetime.Milliseconds()})
	default:
		if b.saslLifetime > 0 && !c.loggedInTo.After(b.now) {
			b.notef("", "%s hangs up on %s, which is not authenticated", b.name, c.name)
			c.drop()
			return
		}
		b.serveAuthenticated(c)
	}
}

func (b *broker) serveAuthenticated(c *call) {
	switch req := c.req.(type) {
	case *kmsg.MetadataRequest:
		c.answer(b.metadata(req))
	case *kmsg.FindCoordinatorRequest:
		at := b.coordinator
		resp := &kmsg.FindCoordinatorResponse{NodeID: at.id, Host: at.name, Port: 9092}
		resp.Coordinators = []kmsg.FindCoordinatorResponseCoordinator{{Key: groupID, NodeID: at.id, Host: at.name, Port: 9092}}
		c.answer(resp)
	case *kmsg.ListOffsetsRequest:
		c.answer(b.listOffsets(req, c.APIVersion))
	case *kmsg.OffsetForLeaderEpochRequest:
		c.answer(b.epochEnds(req, c.APIVersion))
	case *kmsg.FetchRequest:
		b.fetch(c, req)
	default:
		if b.coordinator != b {
			c.refuse(kmsg.CodeNotCoordinator)
		} else if req, ok := req.(*kmsg.OffsetCommitRequest); ok {
			b.commit(c, req)
		} else if req, ok := c.req.(*kmsg.OffsetFetchRequest); ok {
			c.answer(b.committed(req))
		} else {
			b.group.serve(c)
		}
	}
}

func (b *broker) greet(c *call) {
	if b.eventHubs && c.APIVersion >= 4 {
		b.notef("ApiVersions", "%s hangs up on ApiVersions v%d", b.name, c.APIVersion)
		c.drop()
		return
	}
	resp := kmsg.NewAPIVersionsResponse()
	for _, api := range kmsg.APIs() {
		if newest, ok := b.newest[api.Key]; ok {
			api.MaxVersion = newest
		}
		if api.Key == c.APIKey && c.APIVersion > api.MaxVersion {
			resp.ErrorCode = kmsg.CodeUnsupportedVersion
		}
		resp.APIKeys = append(resp.APIKeys, kmsg.APIVersionsResponseVersion{APIKey: api.Key, MaxVersion: api.MaxVersion})
	}
	c.answer(resp)
}

func (b *broker) metadata(req *kmsg.MetadataRequest) wire.Response {
	resp, view := kmsg.NewMetadataResponse(), b.view()
	if b.lagAnswers > 0 {
		b.lagAnswers, view = b.lagAnswers-1, b.lagging
	}
	for _, other := range b.brokers {
		if !other.down && other.cutOff == nil || other == b {
			resp.Brokers = append(resp.Brokers, kmsg.MetadataResponseBroker{NodeID: other.id, Host: other.name, Port: 9092})
		}
	}
	for _, asked := range req.Topics.V {
		if view[asked.Name.V] == nil {
			out := kmsg.Add(&resp.Topics)
			out.Name, out.ErrorCode = asked.Name, kmsg.CodeUnknownTopicOrPartition
		}
	}
	for _, t := range view.sorted() {
		if req.Topics.Valid && !slices.ContainsFunc(req.Topics.V, func(asked kmsg.MetadataRequestTopic) bool { return asked.Name.V == t.name }) {
			continue
		}
		out := kmsg.Add(&resp.Topics)
		out.Name, out.TopicID = wire.Some(t.name), t.id
		for _, p := range t.partitions {
			out.Partitions = append(out.Partitions, kmsg.MetadataResponsePartition{PartitionIndex: p.Index, LeaderID: p.leader.id, LeaderEpoch: p.epoch()})
		}
	}
	return resp
}

// check is what every request about a partition begins with.
func (b *broker) check(p *partition, leaderEpoch int32, followerWillDo bool) wire.ErrorCode {
	switch {
	case p == nil:
		return kmsg.CodeUnknownTopicOrPartition
	case leaderEpoch >= 0 && leaderEpoch < p.epoch():
		return kmsg.CodeFencedLeaderEpoch
	case leaderEpoch > p.epoch():
		return kmsg.CodeUnknownLeaderEpoch
	case p.leader != b && !followerWillDo:
		return kmsg.CodeNotLeaderOrFollower
	}
	return kmsg.CodeNone
}

func (b *broker) listOffsets(req *kmsg.ListOffsetsRequest, version int16) wire.Response {
	resp := server.ErrorResponse(req, version, 0).(*kmsg.ListOffsetsResponse)
	for i, t := range req.Topics {
		for j, asked := range t.Partitions {
			p, out := b.view()[t.Name].partition(asked.PartitionIndex), &resp.Topics[i].Partitions[j]
			if out.ErrorCode = b.check(p, asked.CurrentLeaderEpoch, false); out.ErrorCode != kmsg.CodeNone {
				continue
			}
			if k := slices.IndexFunc(p.batches, func(b batch) bool { return b.time >= asked.Timestamp }); k >= 0 && asked.Timestamp != kmsg.TimestampLatest {
				out.Offset, out.LeaderEpoch = p.batches[k].base, p.batches[k].epoch
			} else if asked.Timestamp < 0 {
				out.Offset, out.LeaderEpoch = p.end, p.epoch()
			}
		}
	}
	return resp
}

func (b *broker) epochEnds(req *kmsg.OffsetForLeaderEpochRequest, version int16) wire.Response {
	resp := server.ErrorResponse(req, version, 0).(*kmsg.OffsetForLeaderEpochResponse)
	for i, t := range req.Topics {
		for j, asked := range t.Partitions {
			p, out := b.view()[t.Topic].partition(asked.Partition), &resp.Topics[i].Partitions[j]
			if out.ErrorCode = b.check(p, asked.CurrentLeaderEpoch, false); out.ErrorCode == kmsg.CodeNone {
				out.LeaderEpoch, out.EndOffset = p.endOf(asked.LeaderEpoch)
			}
		}
	}
	return resp
}
