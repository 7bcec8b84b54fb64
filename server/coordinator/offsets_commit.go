package coordinator

import (
	"math"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// The first versions of OffsetCommit with each feature.
const (
	commitMemberEpochSince = 9
	commitTopicIDsSince    = 10
)

func (c *Coordinator) offsetCommit(call Call, req *kmsg.OffsetCommitRequest) {
	resp, offsets, namesKnownPartition := c.readCommit(req, call.Version)
	answer := func(code wire.ErrorCode) {
		if code != kmsg.CodeNone {
			refuseCommit(resp, code)
		}
		c.env.reply(call.Reply, resp)
	}
	if !namesKnownPartition {
		answer(kmsg.CodeNone)
		return
	}
	g, code := c.groupToCommitTo(req, call.Version)
	if code == kmsg.CodeNone {
		code = g.members.admitCommit(req, call.Version, offsets)
	}
	if code == kmsg.CodeNone && !g.offsets.hasRoomFor(offsets) {
		code = codeNoRoom
	}
	if code != kmsg.CodeNone {
		answer(code)
		return
	}
	w := &Write{GroupID: g.id, Put: offsets}
	if c.env.cfg.Store != nil {
		w.MemberID = strings.Clone(req.MemberID)
		w.ClientID = strings.Clone(call.ClientID)
	}
	g.offsets.submit(w, answer)
}

// readCommit returns a response with each partition's own error, and the offsets that have none.
func (c *Coordinator) readCommit(req *kmsg.OffsetCommitRequest, version int16) (resp *kmsg.OffsetCommitResponse, offsets []Offset, namesKnownPartition bool) {
	count := 0
	for i := range req.Topics {
		count += len(req.Topics[i].Partitions)
	}
	offsets = make([]Offset, 0, count)
	resp = &kmsg.OffsetCommitResponse{Topics: make([]kmsg.OffsetCommitResponseTopic, len(req.Topics))}
	for i := range req.Topics {
		asked, out := &req.Topics[i], &resp.Topics[i]
		t, topicCode := c.env.topics.find(asked.Name, asked.TopicID, version >= commitTopicIDsSince)
		out.Name, out.TopicID = echoTopic(t, asked.Name, asked.TopicID)
		out.Partitions = make([]kmsg.OffsetCommitResponsePartition, len(asked.Partitions))
		for j := range asked.Partitions {
			p, result := &asked.Partitions[j], &out.Partitions[j]
			result.PartitionIndex = p.PartitionIndex
			switch {
			case t == nil:
				result.ErrorCode = topicCode
			case !t.has(p.PartitionIndex):
				result.ErrorCode = kmsg.CodeUnknownTopicOrPartition
			case isLonger(p.CommittedMetadata.V, c.env.cfg.MaxOffsetMetadataBytes):
				result.ErrorCode = kmsg.CodeOffsetMetadataTooLarge
				namesKnownPartition = true
			default:
				offsets = append(offsets, c.offsetOf(t, p, req.RetentionTimeMs, version))
				namesKnownPartition = true
			}
		}
	}
	return resp, offsets, namesKnownPartition
}

// echoTopic returns the name and id for a response. T is nil if the request's topic is unknown.
func echoTopic(t *topic, name string, id wire.UUID) (string, wire.UUID) {
	if t == nil {
		return strings.Clone(name), id
	}
	return t.name, t.id
}

// isLonger measures s as Java does.
func isLonger(s string, limit int) bool {
	return len(s) > limit && len(utf16.Encode([]rune(s))) > limit
}

func (c *Coordinator) offsetOf(t *topic, p *kmsg.OffsetCommitRequestPartition, retentionMs int64, version int16) Offset {
	const unset = -1
	o := Offset{
		Topic:       t.name,
		TopicID:     t.id,
		Partition:   p.PartitionIndex,
		Offset:      p.CommittedOffset,
		LeaderEpoch: p.CommittedLeaderEpoch,
		Metadata:    strings.Clone(p.CommittedMetadata.V),
		CommitTime:  c.env.now,
	}
	switch {
	case version == 1 && p.CommitTimestamp > 0:
		o.CommitTime = time.UnixMilli(p.CommitTimestamp)
	case 2 <= version && version <= 4 && retentionMs != unset:
		const longest = math.MaxInt64 / int64(time.Millisecond)
		o.ExpireTime = c.env.now.Add(time.Duration(min(max(retentionMs, 0), longest)) * time.Millisecond)
	}
	return o
}

// groupToCommitTo creates a group for a commit that does not claim to be from a member.
func (c *Coordinator) groupToCommitTo(req *kmsg.OffsetCommitRequest, version int16) (*group, wire.ErrorCode) {
	g := c.groups[req.GroupID]
	isFromMember := req.GenerationIDOrMemberEpoch >= 0
	switch {
	case g != nil:
		return g, kmsg.CodeNone
	case isFromMember && version >= commitMemberEpochSince:
		return nil, kmsg.CodeGroupIDNotFound
	case isFromMember:
		return nil, kmsg.CodeIllegalGeneration
	case !c.hasRoomForGroup(req.GroupID):
		return nil, codeNoRoom
	}
	return c.addGroup(req.GroupID), kmsg.CodeNone
}

// refuseCommit sets the code of all partitions that exist.
func refuseCommit(resp *kmsg.OffsetCommitResponse, code wire.ErrorCode) {
	for _, t := range resp.Topics {
		for i := range t.Partitions {
			p := &t.Partitions[i]
			if p.ErrorCode == kmsg.CodeNone || p.ErrorCode == kmsg.CodeOffsetMetadataTooLarge {
				p.ErrorCode = code
			}
		}
	}
}
