package coordinator

import (
	"strings"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func (c *Coordinator) deleteGroups(call Call, req *kmsg.DeleteGroupsRequest) {
	ids := distinct(req.GroupsNames)
	resp := &kmsg.DeleteGroupsResponse{Results: make([]kmsg.DeleteGroupsResponseDeletableGroupResult, len(ids))}
	done := countDown(len(ids), func() { c.env.reply(call.Reply, resp) })
	for i, id := range ids {
		resp.Results[i].GroupID = id
		c.deleteGroup(id, func(code wire.ErrorCode) {
			resp.Results[i].ErrorCode = code
			done()
		})
	}
}

func (c *Coordinator) deleteGroup(id string, answer func(wire.ErrorCode)) {
	g := c.groups[id]
	switch {
	case g == nil:
		answer(kmsg.CodeGroupIDNotFound)
	case !g.members.isEmpty():
		answer(kmsg.CodeNonEmptyGroup)
	default:
		all := g.offsets.selectAll(func(Offset) bool { return true })
		g.offsets.submit(&Write{GroupID: g.id, Delete: all}, func(code wire.ErrorCode) {
			c.removeIfUnused(g)
			answer(code)
		})
	}
}

func (c *Coordinator) offsetDelete(call Call, req *kmsg.OffsetDeleteRequest) {
	refuse := func(code wire.ErrorCode) { c.env.reply(call.Reply, &kmsg.OffsetDeleteResponse{ErrorCode: code}) }
	g := c.groups[req.GroupID]
	if req.GroupID == "" {
		refuse(kmsg.CodeInvalidGroupID)
		return
	}
	if g == nil {
		refuse(kmsg.CodeGroupIDNotFound)
		return
	}
	isSubscribed := g.members.subscribedTopics()
	if isSubscribed == nil {
		refuse(kmsg.CodeNonEmptyGroup)
		return
	}

	doomed := map[offsetKey]bool{}
	resp := &kmsg.OffsetDeleteResponse{Topics: make([]kmsg.OffsetDeleteResponseTopic, len(req.Topics))}
	for i, asked := range req.Topics {
		t := c.env.topics.byName[asked.Name]
		out := &resp.Topics[i]
		out.Name = strings.Clone(asked.Name)
		for _, p := range asked.Partitions {
			result := kmsg.OffsetDeleteResponsePartition{PartitionIndex: p.PartitionIndex}
			switch {
			case t == nil || !t.has(p.PartitionIndex):
				result.ErrorCode = kmsg.CodeUnknownTopicOrPartition
			case isSubscribed(t.name):
				result.ErrorCode = kmsg.CodeGroupSubscribedToTopic
			default:
				doomed[offsetKey{t.name, p.PartitionIndex}] = true
			}
			out.Partitions = append(out.Partitions, result)
		}
	}
	w := &Write{GroupID: g.id, Delete: g.offsets.selectAll(func(o Offset) bool { return doomed[o.key()] })}
	g.offsets.submit(w, func(code wire.ErrorCode) {
		if code != kmsg.CodeNone {
			refuse(code)
			return
		}
		c.env.reply(call.Reply, resp)
	})
}
