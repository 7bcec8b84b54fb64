package main

import (
	franz "github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec/kmsg"
)

// Building a request from the application's own data. Encoding it is not timed.

func init() {
	const peer = "kmsg, `append` to a new message"
	register(
		feature{"build/commit/reset", peer, 12, 10_000, "partitions", building(reusedCommit, franzCommit, 9)},
		feature{"build/commit/new", peer, 12, 10_000, "partitions", building(newCommit, franzCommit, 9)},
		feature{"build/fetch/reset", peer, 12, 10_000, "partitions", building(reusedFetch, franzFetch, 16)},
		feature{"build/fetch/new", peer, 12, 10_000, "partitions", building(newFetch, franzFetch, 16)},
	)
}

// positions are what a consumer knows when it builds a request.
type positions struct {
	member
	topics []topicPartitions
	offset int64 // of partition 0; the others follow
}

// A builder makes a request. It may reuse the one that it returned last.
type builder func(*positions) message

func building(newBuilder func() builder, buildFranz func(*positions) franzMessage, version int16) func(*world, int) (job, error) {
	return func(w *world, size int) (job, error) {
		inputs := make([]positions, variants(size))
		for k := range inputs {
			inputs[k] = positions{one(w, w.members), w.spread(size), w.offset()}
		}
		build := newBuilder()
		ours := func(out *transcript) {
			for k := range inputs {
				out.addOurs(build(&inputs[k]), version)
			}
		}
		peer := func(out *transcript) {
			for k := range inputs {
				m := buildFranz(&inputs[k])
				m.SetVersion(version)
				out.addFranz(m)
			}
		}
		return job{transcribed(ours), transcribed(peer), len(inputs)}, nil
	}
}

func reusedCommit() builder {
	m := kmsg.NewOffsetCommitRequest()
	return func(in *positions) message {
		m.Reset()
		return fillCommit(m, in)
	}
}

func newCommit() builder {
	return func(in *positions) message { return fillCommit(kmsg.NewOffsetCommitRequest(), in) }
}

func fillCommit(m *kmsg.OffsetCommitRequest, in *positions) message {
	m.GroupID, m.MemberID, m.GenerationIDOrMemberEpoch = in.group, in.id, 7
	for k := range in.topics {
		t := kmsg.Add(&m.Topics)
		t.Name = in.topics[k].name
		for _, index := range in.topics[k].indexes {
			p := kmsg.Add(&t.Partitions)
			p.PartitionIndex, p.CommittedOffset = index, in.offset+int64(index)
		}
	}
	return m
}

var noMetadata = ""

func franzCommit(in *positions) franzMessage {
	m := franz.NewPtrOffsetCommitRequest()
	m.Group, m.MemberID, m.Generation = in.group, in.id, 7
	for k := range in.topics {
		t := franz.NewOffsetCommitRequestTopic()
		t.Topic = in.topics[k].name
		for _, index := range in.topics[k].indexes {
			p := franz.NewOffsetCommitRequestTopicPartition()
			p.Partition, p.Offset, p.Metadata = index, in.offset+int64(index), &noMetadata
			t.Partitions = append(t.Partitions, p)
		}
		m.Topics = append(m.Topics, t)
	}
	return m
}

func reusedFetch() builder {
	m := kmsg.NewFetchRequest()
	return func(in *positions) message {
		m.Reset()
		return fillFetch(m, in)
	}
}

func newFetch() builder {
	return func(in *positions) message { return fillFetch(kmsg.NewFetchRequest(), in) }
}

func fillFetch(m *kmsg.FetchRequest, in *positions) message {
	m.MaxWaitMs, m.MinBytes, m.MaxBytes = 500, 1, 50<<20
	for k := range in.topics {
		t := kmsg.Add(&m.Topics)
		t.TopicID = in.topics[k].id
		for _, index := range in.topics[k].indexes {
			p := kmsg.Add(&t.Partitions)
			p.Partition, p.FetchOffset, p.PartitionMaxBytes = index, in.offset+int64(index), 1<<20
		}
	}
	return m
}

func franzFetch(in *positions) franzMessage {
	m := franz.NewPtrFetchRequest()
	m.MaxWaitMillis, m.MinBytes, m.MaxBytes = 500, 1, 50<<20
	for k := range in.topics {
		t := franz.NewFetchRequestTopic()
		t.TopicID = in.topics[k].id
		for _, index := range in.topics[k].indexes {
			p := franz.NewFetchRequestTopicPartition()
			p.Partition, p.FetchOffset, p.PartitionMaxBytes = index, in.offset+int64(index), 1<<20
			t.Partitions = append(t.Partitions, p)
		}
		m.Topics = append(m.Topics, t)
	}
	return m
}
