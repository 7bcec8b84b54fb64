package grouptest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

// RunProtocols runs, as parallel subtests, scenarios in every group protocol. They need Kafka 4,
// with a short group.consumer.heartbeat.interval.ms.
func RunProtocols(t *testing.T, b Brokers) {
	for _, protocol := range []Protocol{ProtocolRange, ProtocolRoundRobin, ProtocolCooperativeSticky, ProtocolConsumer} {
		scenarios := map[string]func(*testing.T, *Fixture, Protocol){
			"members come and go":              membersComeAndGo,
			"close commits, then leaves":       closeInProtocol,
			"hook commits chosen offsets":      hookCommitsChosenOffsets,
			"static member":                    staticMemberKeepsItsPartitions,
			"static member with another topic": staticMemberWithAnotherTopic,
			"static member with a topic added": staticMemberWithATopicAdded,
			"missing topic":                    missingTopic,
			"topic comes back smaller":         topicComesBackSmaller,
		}
		if protocol == ProtocolCooperativeSticky || protocol == ProtocolConsumer {
			scenarios["kept partitions are not revoked"] = keptPartitionsAreNotRevoked
		}
		for name, run := range scenarios {
			t.Run(string(protocol)+"/"+name, func(t *testing.T) {
				t.Parallel()
				run(t, NewFixture(t, b), protocol)
			})
		}
	}
}

// awaitCount waits until each of the members has n partitions.
func awaitCount(n int, members ...*Member) {
	t := members[0].t
	t.Helper()
	Eventually(t, fmt.Sprintf("each member has %d partitions", n), func() bool {
		return !slices.ContainsFunc(members, func(m *Member) bool { return len(m.Assignment()) != n })
	})
}

func membersComeAndGo(_ *testing.T, f *Fixture, protocol Protocol) {
	small := func(cfg *client.Config) { cfg.MaxPollRecords = 2 }
	f.WriteAll(9)
	a := f.NewMember("a", With(protocol), small)
	a.Read(3) // with more fetched, which the rebalance must drop
	b := f.NewMember("b", With(protocol), small).Start()
	f.WriteAll(9)
	awaitCount(2, b, a.Start())
	f.WriteAll(9)
	a.Stop()
	f.WriteAll(9)
	f.AwaitReadOnce(a, b)
}

func keptPartitionsAreNotRevoked(t *testing.T, f *Fixture, protocol Protocol) {
	revoked := make(chan []consumer.Partition, 10)
	a := f.NewMember("a", With(protocol), func(cfg *client.Config) {
		cfg.OnRevoked = func(_ context.Context, partitions []consumer.Partition) error {
			revoked <- partitions
			return nil
		}
	})
	f.WriteAll(2)
	f.AwaitReadOnce(a.Start())
	b := f.NewMember("b", With(protocol)).Start()
	awaitCount(2, b)
	f.WriteAll(2)
	f.AwaitReadOnce(a, b)
	if first := <-revoked; !slices.Equal(first, b.Assignment()) || len(revoked) > 0 {
		t.Errorf("revoked %v and %d times more, want only %v", first, len(revoked), b.Assignment())
	}
}

// leaves returns the requests with which the member has left its group.
func (m *Member) leaves() []Exchange {
	return slices.DeleteFunc(m.Exchanges(kmsg.KeyLeaveGroup, kmsg.KeyConsumerGroupHeartbeat), func(x Exchange) bool {
		req, ok := x.Request.(*kmsg.ConsumerGroupHeartbeatRequest)
		return ok && req.MemberEpoch >= 0
	})
}

func closeInProtocol(t *testing.T, f *Fixture, protocol Protocol) {
	f.Write(1, 5)
	m := f.NewMember("a", With(protocol), func(cfg *client.Config) { cfg.MaxPollRecords = 2 })
	m.Read(2)
	m.Stop()
	commits, leaves := m.Exchanges(kmsg.KeyOffsetCommit), m.leaves()
	if len(commits) != 1 || len(leaves) != 1 || commits[0].Answered == 0 || leaves[0].Sent < commits[0].Answered {
		t.Fatalf("sent %+v and %+v, want one commit, and after its answer one leave", commits, leaves)
	}
	for _, p := range commits[0].Request.(*kmsg.OffsetCommitRequest).Topics[0].Partitions {
		if epoch := f.Metadata().Leaders[f.Partition(1)].Epoch; p.PartitionIndex == 1 && (p.CommittedOffset != 2 || p.CommittedLeaderEpoch != epoch) {
			t.Errorf("committed %+v, want offset 2 in the leader epoch %d", p, epoch)
		}
	}
	if strings.Contains(m.Log(), "level=ERROR") || m.Open() != 0 {
		t.Errorf("Close logged an error, or left %d connections open", m.Open())
	}
	f.AwaitReadOnce(m, f.NewMember("successor", With(protocol)).Start())
}

// Of each partition's six records, the application has finished only two when it is revoked.
func hookCommitsChosenOffsets(t *testing.T, f *Fixture, protocol Protocol) {
	var (
		m         *Member
		mu        sync.Mutex
		finished  = map[consumer.Partition]consumer.Position{}
		processed valueList
	)
	m = f.NewMember("a", With(protocol), func(cfg *client.Config) {
		cfg.ManualCommit = true
		cfg.OnRevoked = func(ctx context.Context, partitions []consumer.Partition) error {
			mu.Lock()
			defer mu.Unlock()
			chosen := maps.Clone(finished)
			maps.DeleteFunc(chosen, func(p consumer.Partition, _ consumer.Position) bool { return !slices.Contains(partitions, p) })
			return m.CommitOffsets(ctx, chosen)
		}
	})
	f.WriteAll(6)
	m.StartWith(func(_ context.Context, b *client.Batch) error {
		mu.Lock()
		defer mu.Unlock()
		if _, seen := finished[b.Partition]; !seen {
			finished[b.Partition] = b.After(1)
			processed = append(processed, string(b.Records[0].Value), string(b.Records[1].Value))
		}
		return nil
	})
	Eventually(t, "each partition has had a batch", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return len(finished) == Partitions
	})
	b := f.NewMember("b", With(protocol)).Start()
	awaitCount(2, b, m) // the hook runs in a rebalance
	other := b.Assignment()[0]
	if err := m.CommitOffsets(Context(t), map[consumer.Partition]consumer.Position{other: {Offset: 6}}); !errors.Is(err, consumer.ErrNotAssigned) {
		t.Errorf("a commit for %v, which b owns: %v; want ErrNotAssigned", other, err)
	}
	m.Stop() // and at the end of Run
	f.AwaitReadOnce(processed, b)
}

type valueList []string

func (v valueList) Values() []string { return v }

func static(cfg *client.Config) { cfg.InstanceID = "node-1" }

func staticMemberKeepsItsPartitions(t *testing.T, f *Fixture, protocol Protocol) {
	other := f.NewMember("a", With(protocol)).Start()
	awaitCount(Partitions, other)
	m := f.NewMember("b", With(protocol), static).Start()
	awaitCount(2, m, other)
	f.WriteAll(2)
	f.AwaitReadOnce(m, other)
	had, changes := m.Assignment(), strings.Count(other.Log(), "assignment has changed")
	m.Stop()
	f.WriteAll(2)
	successor := f.NewMember("b", With(protocol), static).Start()
	f.AwaitReadOnce(m, other, successor)
	if n := strings.Count(other.Log(), "assignment has changed") - changes; n != 0 || !slices.Equal(successor.Assignment(), had) {
		t.Errorf("the successor has %v, want %v; the other's assignment changed %d times", successor.Assignment(), had, n)
	}
}

func staticMemberWithAnotherTopic(t *testing.T, f *Fixture, protocol Protocol) {
	leader := f.NewMember("a", With(protocol)).Start()
	awaitCount(Partitions, leader)
	m := f.NewMember("b", With(protocol), static).Start()
	awaitCount(2, m, leader)
	m.Stop()

	other := NewFixture(t, f.Brokers)
	other.WriteValues(0, record.Uncompressed, "other")
	f.WriteAll(2)
	restarted := f.NewMember("b", With(protocol), static, func(cfg *client.Config) { cfg.Topics = []string{other.Topic} }).Start()
	restarted.AwaitAssignment(other.All()...)
	other.AwaitReadOnce(restarted)
	f.AwaitReadOnce(leader)
}

func staticMemberWithATopicAdded(t *testing.T, f *Fixture, protocol Protocol) {
	leader := f.NewMember("a", With(protocol)).Start()
	awaitCount(Partitions, leader)
	m := f.NewMember("b", With(protocol), static).Start()
	awaitCount(2, m, leader)
	m.Stop()

	added := NewFixture(t, f.Brokers)
	added.WriteAll(1)
	restarted := f.NewMember("b", With(protocol), static, func(cfg *client.Config) { cfg.Topics = []string{f.Topic, added.Topic} })
	added.AwaitReadOnce(restarted.Start())
}

func missingTopic(t *testing.T, f *Fixture, protocol Protocol) {
	typo := f.Topic + "-typo"
	m := f.NewMember("a", With(protocol), func(cfg *client.Config) { cfg.Topics = []string{f.Topic, typo} })
	f.WriteAll(1)
	f.AwaitReadOnce(m.Start())
	if !strings.Contains(m.Log(), `level=WARN msg="waiting for a topic that does not exist" client=a topic=`+typo) {
		t.Error("there was no warning")
	}
	md, err := f.Client.AllTopics(Context(t))
	Check(t, err)
	if md.Sizes[typo] != 0 {
		t.Errorf("the topic %s was created", typo)
	}
}

func topicComesBackSmaller(t *testing.T, f *Fixture, protocol Protocol) {
	f.recreate(40)
	f.Write(0, 3)
	f.Write(39, 3)
	m := f.NewMember("a", With(protocol))
	m.Read(6)
	f.recreate(12)
	topicID := f.Metadata().IDs[f.Topic]
	f.Write(0, 5) // so the old offset is in range

	// The member has handled nothing since, so any offset but 0 is one in the deleted topic.
	if err := m.Commit(Context(t)); !errors.Is(err, kmsg.CodeRebalanceInProgress.Err()) {
		Check(t, err)
	}
	for _, x := range m.Exchanges(kmsg.KeyOffsetCommit) {
		topic := x.Request.(*kmsg.OffsetCommitRequest).Topics[0]
		mayBeNewTopic := topic.TopicID == topicID || topic.Name != ""
		if mayBeNewTopic && Offsets(x)[0] != 0 {
			t.Errorf("committed %+v under the recreated topic", topic)
		}
	}
	f.AwaitRead(m.Start())
	awaitCount(12, m)
	f.Write(11, 1)
	f.AwaitReadOnce(m)

	f.recreate(6) // and again, while it reads
	f.Write(0, 7)
	awaitCount(6, m)
	f.AwaitReadOnce(m)
	m.Stop()
	if strings.Contains(m.Log(), "level=ERROR") {
		t.Error("a commit failed")
	}
	f.Write(0, 1)
	f.AwaitReadOnce(m, f.NewMember("successor", With(protocol)).Start())
}

// recreate deletes the topic, and creates it with another number of partitions.
func (f *Fixture) recreate(partitions int32) {
	f.t.Helper()
	ctx, oldID := Context(f.t), f.Metadata().IDs[f.Topic]
	deletion, deleted := &kmsg.DeleteTopicsRequest{TopicNames: []string{f.Topic}, TimeoutMs: 30_000}, kmsg.NewDeleteTopicsResponse()
	Check(f.t, f.Client.AnyBroker(ctx, func(addr string) error {
		if err := f.Client.Send(ctx, addr, 5, deletion, deleted); err != nil {
			return err
		}
		return deleted.Responses[0].ErrorCode.Err()
	}))
	creation, created := kmsg.NewCreateTopicsRequest(), kmsg.NewCreateTopicsResponse()
	topic := kmsg.Add(&creation.Topics)
	topic.Name, topic.NumPartitions, topic.ReplicationFactor = f.Topic, partitions, 1
	Check(f.t, f.Client.AnyBroker(ctx, func(addr string) error {
		if err := f.Client.Send(ctx, addr, 5, creation, created); err != nil {
			return err
		}
		return created.Topics[0].ErrorCode.Err()
	}))
	Eventually(f.t, "the broker knows the recreated topic", func() bool {
		md, err := f.Client.AllTopics(ctx)
		return err == nil && md.IDs[f.Topic] != oldID && md.Sizes[f.Topic] == int(partitions)
	})
}
