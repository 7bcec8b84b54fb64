package main

import (
	"fmt"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// The inputs of the features: seeded messages of a given size.

// A sizedSource makes messages of one type, in any size.
type sizedSource struct {
	name         string
	version      int16
	small, large int
	unit         string
	build        func(w *world, size int) message
}

var (
	heartbeats      = sizedSource{"heartbeat", 4, 1, 0, "message", func(w *world, _ int) message { return w.heartbeat() }}
	heartbeatResps  = sizedSource{"heartbeat", 4, 1, 0, "message", (*world).heartbeatResponse}
	commits         = sizedSource{"commit", 9, 12, 10_000, "partitions", (*world).sizedCommit}
	fetchResponses  = sizedSource{"fetch-resp", 16, 12, 2000, "partitions", (*world).sizedFetchResponse}
	metadataAnswers = sizedSource{"metadata-resp", 12, 12, 10_000, "partitions", (*world).sizedMetadataResponse}
	joinResponses   = sizedSource{"join-resp", 9, 3, 100, "members", (*world).sizedJoinResponse}
)

// variants says how many different inputs of a size are taken in turn. Small ones need many, or the
// processor learns their branches.
func variants(size int) int { return min(max(1024/size, 1), 64) }

func (src sizedSource) traffic(w *world, size int) (traffic, error) {
	t := make(traffic, variants(size))
	for k := range t {
		var err error
		if t[k], err = encodeBody(src.build(w, size), src.version); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// feature returns the row for a job on the source's messages.
func (src sizedSource) feature(name, peer string, prepare func(traffic) job) feature {
	return feature{name, peer, src.small, src.large, src.unit, func(w *world, size int) (job, error) {
		t, err := src.traffic(w, size)
		if err != nil {
			return job{}, err
		}
		return prepare(t), nil
	}}
}

// A topicPartitions is some partitions of a topic.
type topicPartitions struct {
	topic
	indexes []int32
}

// spread returns n partitions in all, of different topics with 1-64 each.
func (w *world) spread(n int) (topics []topicPartitions) {
	first := w.IntN(len(w.topics))
	for k := 0; n > 0; k++ {
		t := w.topics[(first+k)%len(w.topics)]
		if k >= len(w.topics) {
			t = topic{fmt.Sprint(t.name, "-", k), wire.UUID(w.blob(16, 16))}
		}
		indexes := w.partitions(1, min(n, 64))
		topics = append(topics, topicPartitions{t, indexes})
		n -= len(indexes)
	}
	return topics
}

func (w *world) heartbeatResponse(int) message {
	m := kmsg.NewHeartbeatResponse()
	if w.IntN(16) == 0 {
		m.ErrorCode = kmsg.CodeRebalanceInProgress
	}
	return m
}

func (w *world) sizedCommit(partitions int) message {
	m, from := kmsg.NewOffsetCommitRequest(), one(w, w.members)
	m.GroupID, m.MemberID, m.GenerationIDOrMemberEpoch = from.group, from.id, w.int32(1, 1000)
	for _, topic := range w.spread(partitions) {
		t := kmsg.Add(&m.Topics)
		t.Name = topic.name
		for _, index := range topic.indexes {
			p := kmsg.Add(&t.Partitions)
			p.PartitionIndex, p.CommittedOffset, p.CommittedLeaderEpoch = index, w.offset(), w.int32(0, 50)
		}
	}
	return m
}

func (w *world) sizedFetchResponse(partitions int) message {
	m := kmsg.NewFetchResponse()
	for _, topic := range w.spread(partitions) {
		w.addFetched(m, topic)
	}
	return m
}

func (w *world) sizedMetadataResponse(partitions int) message {
	m := w.metadataOfBrokers()
	for _, topic := range w.spread(partitions) {
		w.describeTopic(m, topic.topic, int32(len(topic.indexes)))
	}
	return m
}

func (w *world) sizedJoinResponse(members int) message {
	return w.joinResponseFor(some(w, w.members, members, members))
}

// A transcript collects what a job makes of each of its inputs, for the job's result. While the job
// is timed, it is nil.
type transcript struct{ bytes []byte }

func (t *transcript) add(b []byte) {
	if t != nil {
		t.bytes = append(t.bytes, b...)
	}
}

func (t *transcript) addOurs(m wire.Message, version int16) {
	if t != nil {
		t.bytes = appendOurs(t.bytes, m, version)
	}
}

func (t *transcript) addFranz(m interface{ AppendTo([]byte) []byte }) {
	if t != nil {
		t.bytes = m.AppendTo(t.bytes)
	}
}

// transcribed is the side whose result is what pass puts into a transcript. It suits a job that
// overwrites what it made of one input with the next.
func transcribed(pass func(*transcript)) side {
	return side{
		run: func() { pass(nil) },
		result: func() []byte {
			var t transcript
			pass(&t)
			return t.bytes
		},
	}
}

func appendOurs(dst []byte, m wire.Message, version int16) []byte {
	dst, err := m.AppendTo(dst, version)
	must(err)
	return dst
}
