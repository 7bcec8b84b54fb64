package coordinator

import (
	"strings"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// The first versions of OffsetFetch with each feature.
const (
	fetchGroupErrorSince  = 2
	fetchManyGroupsSince  = 8
	fetchMemberEpochSince = 9
	fetchTopicIDsSince    = 10
)

// offsetFetch works in the layout that has many groups. Each group is read once its earlier writes
// have taken effect: otherwise a partition's next owner could miss the last commit of the one before.
func (c *Coordinator) offsetFetch(call Call, req *kmsg.OffsetFetchRequest) {
	asked := groupsToFetch(req, call.Version)
	results := make([]kmsg.OffsetFetchResponseGroup, len(asked))
	done := countDown(len(asked), func() { c.env.reply(call.Reply, fetchResponse(results, call.Version)) })
	for i := range asked {
		g := c.groups[asked[i].GroupID]
		if g == nil || !g.offsets.hasPendingWrites() {
			results[i] = c.fetchGroup(&asked[i], call.Version, kmsg.CodeNone)
			done()
			continue
		}
		kept := wire.Clone(asked[i])
		g.offsets.submit(&Write{}, func(code wire.ErrorCode) {
			results[i] = c.fetchGroup(&kept, call.Version, code)
			done()
		})
	}
}

// countDown returns a function whose nth call calls then. If n is 0, then is called at once.
func countDown(n int, then func()) func() {
	if n == 0 {
		then()
	}
	return func() {
		n--
		if n == 0 {
			then()
		}
	}
}

func groupsToFetch(req *kmsg.OffsetFetchRequest, version int16) []kmsg.OffsetFetchRequestGroup {
	if version < fetchManyGroupsSince {
		only := kmsg.OffsetFetchRequestGroup{GroupID: req.GroupID}
		only.Topics.Valid = req.Topics.Valid
		for _, t := range req.Topics.V {
			only.Topics.V = append(only.Topics.V, kmsg.OffsetFetchRequestTopics{Name: t.Name, PartitionIndexes: t.PartitionIndexes})
		}
		return []kmsg.OffsetFetchRequestGroup{only}
	}
	// All offsets of a group are given once, so that a small request cannot have a huge response.
	var groups []kmsg.OffsetFetchRequestGroup
	askedForAll := map[string]bool{}
	for _, g := range req.Groups {
		if !g.Topics.Valid {
			if askedForAll[g.GroupID] {
				continue
			}
			askedForAll[g.GroupID] = true
		}
		groups = append(groups, g)
	}
	return groups
}

// fetchGroup reads a group's offsets, unless code already refuses that.
func (c *Coordinator) fetchGroup(asked *kmsg.OffsetFetchRequestGroup, version int16, code wire.ErrorCode) kmsg.OffsetFetchResponseGroup {
	members := c.consumerGroup(asked.GroupID)
	if code == kmsg.CodeNone && members != nil && version >= fetchMemberEpochSince {
		code = members.checkFetch(asked.MemberID, asked.MemberEpoch)
	}
	out := kmsg.OffsetFetchResponseGroup{GroupID: strings.Clone(asked.GroupID)}
	if code != kmsg.CodeNone && version >= fetchGroupErrorSince {
		out.ErrorCode = code
		return out
	}
	offsets := &offsetTable{env: c.env}
	if g := c.groups[asked.GroupID]; g != nil {
		offsets = &g.offsets
	}
	if !asked.Topics.Valid {
		out.Topics = c.fetchAll(offsets, version)
		return out
	}
	out.Topics = make([]kmsg.OffsetFetchResponseTopics, len(asked.Topics.V))
	for i := range asked.Topics.V {
		out.Topics[i] = c.fetchTopic(offsets, &asked.Topics.V[i], version, code)
	}
	return out
}

func (c *Coordinator) fetchTopic(offsets *offsetTable, asked *kmsg.OffsetFetchRequestTopics, version int16, code wire.ErrorCode) kmsg.OffsetFetchResponseTopics {
	byID := version >= fetchTopicIDsSince
	t, topicCode := c.env.topics.find(asked.Name, asked.TopicID, byID)
	if byID && t == nil { // an unknown name is no error: it has no offsets
		code = topicCode
	}
	var out kmsg.OffsetFetchResponseTopics
	out.Name, out.TopicID = echoTopic(t, asked.Name, asked.TopicID)
	out.Partitions = make([]kmsg.OffsetFetchResponsePartitions, len(asked.PartitionIndexes))
	for i, index := range asked.PartitionIndexes {
		o, found := offsets.get(out.Name, index)
		if !found || code != kmsg.CodeNone {
			o = Offset{Partition: index, Offset: -1, LeaderEpoch: -1}
		}
		out.Partitions[i] = fetched(o)
		out.Partitions[i].ErrorCode = code
	}
	return out
}

func (c *Coordinator) fetchAll(offsets *offsetTable, version int16) []kmsg.OffsetFetchResponseTopics {
	var topics []kmsg.OffsetFetchResponseTopics
	for _, o := range offsets.selectStored(func(o Offset) bool { return !offsets.isOutdated(o) }) {
		t := c.env.topics.byName[o.Topic]
		if t == nil && version >= fetchTopicIDsSince {
			continue
		}
		if len(topics) == 0 || topics[len(topics)-1].Name != o.Topic {
			name, id := echoTopic(t, o.Topic, wire.UUID{})
			topics = append(topics, kmsg.OffsetFetchResponseTopics{Name: name, TopicID: id})
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, fetched(o))
	}
	return topics
}

func fetched(o Offset) kmsg.OffsetFetchResponsePartitions {
	return kmsg.OffsetFetchResponsePartitions{
		PartitionIndex:       o.Partition,
		CommittedOffset:      o.Offset,
		CommittedLeaderEpoch: o.LeaderEpoch,
		Metadata:             wire.Some(o.Metadata),
	}
}

func fetchResponse(groups []kmsg.OffsetFetchResponseGroup, version int16) *kmsg.OffsetFetchResponse {
	if version >= fetchManyGroupsSince {
		return &kmsg.OffsetFetchResponse{Groups: groups}
	}
	only := groups[0]
	resp := &kmsg.OffsetFetchResponse{ErrorCode: only.ErrorCode, Topics: make([]kmsg.OffsetFetchResponseTopic, len(only.Topics))}
	for i, t := range only.Topics {
		out := &resp.Topics[i]
		out.Name = t.Name
		out.Partitions = make([]kmsg.OffsetFetchResponsePartition, len(t.Partitions))
		for j, p := range t.Partitions {
			out.Partitions[j] = kmsg.OffsetFetchResponsePartition(p)
		}
	}
	return resp
}
