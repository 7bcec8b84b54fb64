package consumer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func TestAddingPartitions(t *testing.T) {
	commit, fetch, list := kmsg.NewOffsetCommitRequest(), kmsg.NewFetchRequest(), kmsg.NewListOffsetsRequest()
	fill := func() {
		commit.Reset()
		fetch.Reset()
		list.Reset()
		for i, topic := range []string{"b", "b", "a", "b"} {
			p, id := consumer.Partition{Topic: topic, Index: int32(i)}, wire.UUID{topic[0]}
			consumer.AddCommit(commit, p, id, int64(10*i), 7)
			consumer.AddFetch(fetch, p, id, int64(10*i), 100)
			consumer.AddListOffsets(list, p, kmsg.TimestampEarliest)
		}
	}
	if allocs := testing.AllocsPerRun(10, fill); allocs != 0 {
		t.Errorf("filling reused requests makes %v allocations", allocs)
	}

	var got strings.Builder
	for _, topic := range commit.Topics {
		fmt.Fprintf(&got, "commit %s %c", topic.Name, topic.TopicID[0])
		for _, p := range topic.Partitions {
			fmt.Fprintf(&got, " %d@%d/%d/%t", p.PartitionIndex, p.CommittedOffset, p.CommittedLeaderEpoch, p.CommittedMetadata.Valid)
		}
		got.WriteString("\n")
	}
	for _, topic := range fetch.Topics {
		fmt.Fprintf(&got, "fetch %s %c", topic.Topic, topic.TopicID[0])
		for _, p := range topic.Partitions {
			fmt.Fprintf(&got, " %d@%d/%d/%d", p.Partition, p.FetchOffset, p.PartitionMaxBytes, p.CurrentLeaderEpoch)
		}
		got.WriteString("\n")
	}
	for _, topic := range list.Topics {
		fmt.Fprintf(&got, "list %s as %d", topic.Name, list.ReplicaID)
		for _, p := range topic.Partitions {
			fmt.Fprintf(&got, " %d@%d", p.PartitionIndex, p.Timestamp)
		}
		got.WriteString("\n")
	}
	const want = `commit b b 0@0/7/true 1@10/7/true 3@30/7/true
commit a a 2@20/7/true
fetch b b 0@0/100/-1 1@10/100/-1
fetch a a 2@20/100/-1
fetch b b 3@30/100/-1
list b as -1 0@-2 1@-2 3@-2
list a as -1 2@-2
`
	if got.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &got, want)
	}
}

func TestAddedPartitionsEncodeAtEveryVersion(t *testing.T) {
	commit, fetch, list := kmsg.NewOffsetCommitRequest(), kmsg.NewFetchRequest(), kmsg.NewListOffsetsRequest()
	p, id := consumer.Partition{Topic: "orders", Index: 1}, wire.UUID{1}
	consumer.AddCommit(commit, p, id, 5, 7)
	consumer.AddFetch(fetch, p, id, 5, 100).CurrentLeaderEpoch = 7
	consumer.AddListOffsets(list, p, kmsg.TimestampLatest).CurrentLeaderEpoch = 7
	for _, req := range []wire.Request{commit, fetch, list} {
		api, _ := kmsg.LookupAPI(req.APIKey())
		for version := api.MinVersion; version <= api.MaxVersion; version++ {
			if _, err := req.AppendTo(nil, version); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestAddCommitKeepsRecreatedTopicsApart(t *testing.T) {
	req := kmsg.NewOffsetCommitRequest()
	consumer.AddCommit(req, consumer.Partition{Topic: "orders"}, wire.UUID{1}, 5, -1)
	consumer.AddCommit(req, consumer.Partition{Topic: "orders", Index: 1}, wire.UUID{2}, 5, -1)
	if len(req.Topics) != 2 {
		t.Errorf("got %+v, want an entry for each id", req.Topics)
	}
}

func TestAddingSearchesOnlyTheLastTopics(t *testing.T) {
	for topics, wantEntries := range map[int]int{64: 64, 65: 130} {
		commit, list := kmsg.NewOffsetCommitRequest(), kmsg.NewListOffsetsRequest()
		for i := range 2 * topics {
			p := consumer.Partition{Topic: fmt.Sprint(i % topics), Index: int32(i / topics)}
			consumer.AddCommit(commit, p, wire.UUID{}, 5, -1)
			consumer.AddListOffsets(list, p, kmsg.TimestampLatest)
		}
		if len(commit.Topics) != wantEntries || len(list.Topics) != wantEntries {
			t.Errorf("%d topics in turn: %d and %d entries, want %d", topics, len(commit.Topics), len(list.Topics), wantEntries)
		}
	}
}
