package kmsg

import (
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/kcodec/kcodec/wire"
)

// SetGroup resets the request, and makes it ask about one group, in the fields that the version
// has: OffsetFetch took one group up to v7, and takes a list from v8 on. The request names no
// topic until [OffsetFetchRequest.AddTopic] or [OffsetFetchRequest.SetAllTopics] is called.
func (m *OffsetFetchRequest) SetGroup(version int16, groupID string) {
	m.Reset()
	if version < 8 {
		m.GroupID, m.Topics.Valid = groupID, true
		return
	}
	g := Add(&m.Groups)
	g.GroupID, g.Topics.Valid = groupID, true
}

// SetMember says which member of a KIP-848 group asks, so that the coordinator can fence it.
// Call it after SetGroup. Versions before 9 have no place for it, and go without.
func (m *OffsetFetchRequest) SetMember(memberID string, memberEpoch int32) {
	if len(m.Groups) > 0 {
		m.Groups[0].MemberID, m.Groups[0].MemberEpoch = wire.Some(memberID), memberEpoch
	}
}

// AddTopic asks for some partitions of a topic; it copies them. Call it after SetGroup.
// Give both the name and the id: up to v9 the name is sent, and from v10 on the id. If Metadata
// gave no id, pass the zero UUID and stay below v10, where AppendTo would refuse the request.
func (m *OffsetFetchRequest) AddTopic(name string, id wire.UUID, partitions ...int32) {
	if len(m.Groups) == 0 {
		t := AddSome(&m.Topics)
		t.Name, t.PartitionIndexes = name, slices.Clone(partitions)
		return
	}
	t := AddSome(&m.Groups[0].Topics)
	t.Name, t.TopicID, t.PartitionIndexes = name, id, slices.Clone(partitions)
}

// SetAllTopics asks for every offset that the group has, in place of the topics added so far.
// Call it after SetGroup. Before v2 there is no way to ask that: AppendTo refuses the request.
func (m *OffsetFetchRequest) SetAllTopics() {
	if len(m.Groups) == 0 {
		m.Topics = wire.Null[[]OffsetFetchRequestTopic]{}
		return
	}
	m.Groups[0].Topics = wire.Null[[]OffsetFetchRequestTopics]{}
}

// A FetchedOffset is what an OffsetFetch response of any version says about one partition.
type FetchedOffset struct {
	_ struct{}

	// Topic is the topic's name. From v10 on the response has only the id, and the name is the one
	// that the request has for it: after SetAllTopics there is none.
	Topic string
	// TopicID is the topic's id from v10 on, and zero before.
	TopicID wire.UUID
	// PartitionIndex is the partition's number within its topic.
	PartitionIndex int32
	// CommittedOffset is the offset to read next, or -1 if the group has committed none.
	CommittedOffset int64
	// CommittedLeaderEpoch is the leader epoch that was committed with it, or -1.
	CommittedLeaderEpoch int32
	// Metadata is the text that was committed with it.
	Metadata wire.Null[string]
	// ErrorCode is the partition's own failure, such as CodeUnstableOffsetCommit. Check it first:
	// the offset is -1 then too.
	ErrorCode wire.ErrorCode
}

// AppendOffsets appends the partitions of a response of any version to dst. Req is the request
// that it answers; of several groups in it, the first is read. It takes linear time, and
// allocates only to grow dst.
//
// If the group as a whole failed, it returns dst as it came and that error code, as an error,
// wherever the version puts it: on the group, on the response or, before v2, on each partition.
// A response that leaves out the group gives a [*wire.Error].
func (m *OffsetFetchResponse) AppendOffsets(dst []FetchedOffset, version int16, req *OffsetFetchRequest) ([]FetchedOffset, error) {
	if version < 8 {
		return m.appendOnlyGroup(dst, version)
	}
	groupID := req.GroupID
	var asked []OffsetFetchRequestTopics
	if len(req.Groups) > 0 {
		groupID, asked = req.Groups[0].GroupID, req.Groups[0].Topics.V
	}
	for i := range m.Groups {
		if g := &m.Groups[i]; g.GroupID == groupID {
			return g.appendOffsets(dst, asked)
		}
	}
	return dst, &wire.Error{
		Message: m.Schema().Name, Version: version, Field: "Groups", Offset: -1,
		Err: fmt.Errorf("%w: no answer for group %q", wire.ErrMalformed, groupID),
	}
}

func (m *OffsetFetchResponse) appendOnlyGroup(dst []FetchedOffset, version int16) ([]FetchedOffset, error) {
	if m.ErrorCode != CodeNone {
		return dst, m.ErrorCode.Err()
	}
	out := dst
	for i := range m.Topics {
		t := &m.Topics[i]
		for j := range t.Partitions {
			p := &t.Partitions[j]
			if version < 2 && isGroupError(p.ErrorCode) {
				return dst, p.ErrorCode.Err()
			}
			out = append(out, FetchedOffset{
				Topic: t.Name, PartitionIndex: p.PartitionIndex,
				CommittedOffset: p.CommittedOffset, CommittedLeaderEpoch: p.CommittedLeaderEpoch,
				Metadata: p.Metadata, ErrorCode: p.ErrorCode,
			})
		}
	}
	return out, nil
}

// isGroupError reports whether a code on a partition of a v0 or v1 response is the group's.
func isGroupError(code wire.ErrorCode) bool {
	switch code {
	case CodeNone, CodeUnknownTopicOrPartition, CodeTopicAuthorizationFailed, CodeUnstableOffsetCommit:
		return false
	}
	return true
}

func (g *OffsetFetchResponseGroup) appendOffsets(dst []FetchedOffset, asked []OffsetFetchRequestTopics) ([]FetchedOffset, error) {
	if g.ErrorCode != CodeNone {
		return dst, g.ErrorCode.Err()
	}
	start := len(dst)
	for i := range g.Topics {
		t := &g.Topics[i]
		for range t.Partitions {
			dst = append(dst, FetchedOffset{Topic: t.Name, TopicID: t.TopicID})
		}
	}
	out := dst[start:]
	nameTopics(out, asked)
	for i := range g.Topics {
		partitions := g.Topics[i].Partitions
		for j := range partitions {
			o, p := &out[j], &partitions[j]
			o.PartitionIndex, o.Metadata, o.ErrorCode = p.PartitionIndex, p.Metadata, p.ErrorCode
			o.CommittedOffset, o.CommittedLeaderEpoch = p.CommittedOffset, p.CommittedLeaderEpoch
		}
		out = out[len(partitions):]
	}
	return dst, nil
}

// nameTopics gives each offset without a name the one that the request has for its id, in linear
// time whatever their order.
//
// A map would allocate, so the offsets serve as their own hash table. Their numbers must be zero,
// and are overwritten: CommittedLeaderEpoch is the head of a bucket's chain, and PartitionIndex
// the link to the next offset in a chain. Both count from 1.
func nameTopics(offsets []FetchedOffset, asked []OffsetFetchRequestTopics) {
	seed, unnamed := maphash.MakeSeed(), 0
	bucket := func(id *wire.UUID) *int32 {
		return &offsets[maphash.Bytes(seed, id[:])%uint64(len(offsets))].CommittedLeaderEpoch
	}
	for i := range offsets {
		if o := &offsets[i]; o.Topic == "" {
			head := bucket(&o.TopicID)
			o.PartitionIndex, *head = *head, int32(i+1)
			unnamed++
		}
	}
	for i := 0; i < len(asked) && unnamed > 0; i++ {
		a := &asked[i]
		for link := bucket(&a.TopicID); *link != 0 && a.Name != ""; {
			if o := &offsets[*link-1]; o.TopicID == a.TopicID {
				o.Topic, *link = a.Name, o.PartitionIndex // unlinked, so that a repeated id costs nothing
				unnamed--
			} else {
				link = &o.PartitionIndex
			}
		}
	}
}
