package sim

import (
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

const groupID = "billing"

// A group is the coordinator's side of one protocol.
type group interface {
	serve(*call)
	mayCommit(*kmsg.OffsetCommitRequest) wire.ErrorCode
	expire()
	moved() // to another broker
}

type committed struct {
	offset int64
	epoch  int32
}

func (w *world) commit(c *call, req *kmsg.OffsetCommitRequest) {
	if code := w.group.mayCommit(req); code != kmsg.CodeNone {
		c.refuse(code)
		return
	}
	resp := server.ErrorResponse(req, c.APIVersion, 0).(*kmsg.OffsetCommitResponse)
	for i, t := range req.Topics {
		for j, o := range t.Partitions {
			out := &resp.Topics[i].Partitions[j]
			if p := w.topics.find(t.Name, t.TopicID).partition(o.PartitionIndex); p != nil {
				w.offsets[p] = committed{o.CommittedOffset, o.CommittedLeaderEpoch}
				w.checkCommit(p, w.offsets[p])
			} else if out.ErrorCode = kmsg.CodeUnknownTopicOrPartition; t.Name == "" {
				out.ErrorCode = kmsg.CodeUnknownTopicID
			}
		}
	}
	c.answer(resp)
}

// committed fills the layouts of all versions.
func (w *world) committed(req *kmsg.OffsetFetchRequest) wire.Response {
	resp := kmsg.NewOffsetFetchResponse()
	group := kmsg.Add(&resp.Groups)
	group.GroupID = groupID
	add := func(name string, id wire.UUID, indexes []int32) {
		t, old, current := w.topics.find(name, id), kmsg.Add(&resp.Topics), kmsg.Add(&group.Topics)
		old.Name, current.Name, current.TopicID = name, name, id
		for _, index := range indexes {
			o, exists := w.offsets[t.partition(index)]
			if !exists && w.eventHubs {
				continue
			}
			out := kmsg.OffsetFetchResponsePartition{PartitionIndex: index, CommittedOffset: o.offset, CommittedLeaderEpoch: o.epoch}
			if !exists {
				out.CommittedOffset, out.CommittedLeaderEpoch = -1, -1
			}
			if t == nil && name == "" {
				out.ErrorCode = kmsg.CodeUnknownTopicID
			}
			old.Partitions, current.Partitions = append(old.Partitions, out), append(current.Partitions, kmsg.OffsetFetchResponsePartitions(out))
		}
	}
	for _, t := range req.Topics.V {
		add(t.Name, wire.UUID{}, t.PartitionIndexes)
	}
	for _, g := range req.Groups {
		for _, t := range g.Topics.V {
			add(t.Name, t.TopicID, t.PartitionIndexes)
		}
	}
	return resp
}
