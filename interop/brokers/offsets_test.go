package brokers

import (
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// commitAndFetch commits and reads an offset, with both requests as near to the version as they go.
// That pairs the two v0, which keep offsets in ZooKeeper, and the two v10, which use topic ids.
func (p *probe) commitAndFetch(version int16) {
	near := func(key wire.APIKey) int16 { return max(p.offered[key].lo, min(version, p.newest(key))) }
	commitVersion, fetchVersion := near(kmsg.KeyOffsetCommit), near(kmsg.KeyOffsetFetch)
	req := kmsg.NewOffsetCommitRequest()
	req.GroupID = p.Group
	topic := kmsg.Add(&req.Topics)
	topic.Name, topic.TopicID = p.Topic, p.topicID
	partition := kmsg.Add(&topic.Partitions)
	partition.PartitionIndex, partition.CommittedOffset = 1, 42
	partition.CommittedLeaderEpoch, partition.CommittedMetadata = 7, wire.Some("note")
	code := func(r *kmsg.OffsetCommitResponse) wire.ErrorCode { return r.Topics[0].Partitions[0].ErrorCode }

	if version == 0 && p.k.Release.KRaft() { // it offers v0, but has no ZooKeeper
		equal(p.t, "the answer to OffsetCommit", code(settle(p.conn, 0, req, code)), kmsg.CodeUnsupportedVersion)
		_, err := p.offsetFetch(0)
		equal(p.t, "the answer to OffsetFetch", err, kmsg.CodeUnsupportedVersion.Err())
		return
	}
	succeed(p.conn, commitVersion, req, code)
	got, err := p.offsetFetch(fetchVersion)
	grouptest.Check(p.t, err)
	want := kmsg.FetchedOffset{Topic: p.Topic, PartitionIndex: 1, CommittedOffset: 42, CommittedLeaderEpoch: -1, Metadata: wire.Some("note")}
	if version == 0 {
		want.Metadata.V = "" // ZooKeeper keeps the number alone
	}
	if commitVersion >= 6 && fetchVersion >= 5 {
		want.CommittedLeaderEpoch = 7
	}
	if fetchVersion >= 10 {
		want.TopicID = p.topicID
	}
	equal(p.t, "the offset", got, want)
}

// offsetFetch reads the group's offset in partition 1.
func (p *probe) offsetFetch(version int16) (kmsg.FetchedOffset, error) {
	req := kmsg.NewOffsetFetchRequest()
	req.SetGroup(version, p.Group)
	req.AddTopic(p.Topic, p.topicID, 1)
	offsets, err := send[*kmsg.OffsetFetchResponse](p.conn, version, req).AppendOffsets(nil, version, req)
	if err != nil {
		return kmsg.FetchedOffset{}, err
	}
	equal(p.t, "the number of offsets", len(offsets), 1)
	return offsets[0], nil
}

func (p *probe) committed() kmsg.FetchedOffset {
	offset, err := p.offsetFetch(p.newest(kmsg.KeyOffsetFetch))
	grouptest.Check(p.t, err)
	return offset
}

func (p *probe) offsetDelete(version int16) {
	p.Commit(1, 42)
	req := kmsg.NewOffsetDeleteRequest()
	req.GroupID = p.Group
	topic := kmsg.Add(&req.Topics)
	topic.Name = p.Topic
	kmsg.Add(&topic.Partitions).PartitionIndex = 1
	resp := succeed(p.conn, version, req, func(r *kmsg.OffsetDeleteResponse) wire.ErrorCode { return r.ErrorCode })
	equal(p.t, "the partition", resp.Topics[0].Partitions[0].PartitionIndex, 1)
	equal(p.t, "its offset", p.committed().CommittedOffset, -1)
}
