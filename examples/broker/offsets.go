package main

import (
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

func (b *broker) commit(req *kmsg.OffsetCommitRequest, version int16) wire.Response {
	g := b.group(req.GroupID)
	outsider := req.GenerationIDOrMemberEpoch < 0 && len(g.members) == 0 // a tool, or a consumer that assigns itself
	if _, code := g.check(req.MemberID, req.GenerationIDOrMemberEpoch, syncing); code != 0 && !outsider {
		return server.ErrorResponse(req, version, code)
	}
	resp := server.ErrorResponse(req, version, 0).(*kmsg.OffsetCommitResponse)
	for i, t := range req.Topics {
		for j, offset := range t.Partitions {
			p, code := b.partition(t.Name, t.TopicID, offset.PartitionIndex)
			if resp.Topics[i].Partitions[j].ErrorCode = code; p != nil {
				g.offsets[p] = wire.Clone(offset)
			}
		}
	}
	return resp
}

// committed works in the layout of v8 and later, which has many groups, and converts for the others.
func (b *broker) committed(req *kmsg.OffsetFetchRequest, version int16) wire.Response {
	if version < 8 {
		only := kmsg.Add(&req.Groups)
		only.GroupID, only.Topics.Valid = req.GroupID, req.Topics.Valid
		for _, t := range req.Topics.V {
			only.Topics.V = append(only.Topics.V, kmsg.OffsetFetchRequestTopics{Name: t.Name, PartitionIndexes: t.PartitionIndexes})
		}
	}
	resp := kmsg.NewOffsetFetchResponse()
	for _, asked := range req.Groups {
		g, out := b.group(asked.GroupID), kmsg.Add(&resp.Groups)
		if out.GroupID = asked.GroupID; !asked.Topics.Valid {
			asked.Topics.V = g.committedTopics(b.topics)
		}
		for _, topic := range asked.Topics.V {
			t, old := kmsg.Add(&out.Topics), kmsg.Add(&resp.Topics)
			t.Name, t.TopicID, old.Name = topic.Name, topic.TopicID, topic.Name
			for _, index := range topic.PartitionIndexes {
				p, _ := b.partition(topic.Name, topic.TopicID, index)
				o := kmsg.Add(&t.Partitions)
				o.PartitionIndex, o.CommittedOffset = index, -1
				if c, ok := g.offsets[p]; ok {
					o.CommittedOffset, o.CommittedLeaderEpoch, o.Metadata.V = c.CommittedOffset, c.CommittedLeaderEpoch, c.CommittedMetadata.V
				}
				old.Partitions = append(old.Partitions, kmsg.OffsetFetchResponsePartition(*o))
			}
		}
	}
	return resp
}

func (g *group) committedTopics(topics map[string]*topic) (all []kmsg.OffsetFetchRequestTopics) {
	for _, t := range topics {
		asked := kmsg.OffsetFetchRequestTopics{Name: t.name, TopicID: t.id}
		for index := range t.partitions {
			if c, ok := g.offsets[&t.partitions[index]]; ok {
				asked.PartitionIndexes = append(asked.PartitionIndexes, c.PartitionIndex)
			}
		}
		if asked.PartitionIndexes != nil {
			all = append(all, asked)
		}
	}
	return all
}
