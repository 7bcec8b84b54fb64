package group_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/examples/consumer/group"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func manual(cfg *group.Config) { cfg.ManualCommit = true }

func using(protocol group.Protocol) func(*group.Config) {
	return func(cfg *group.Config) { cfg.Protocol = protocol }
}

func TestCommitsHaveTheLeaderEpochOfTheRecord(t *testing.T) {
	fake, f := setUp(t)
	var want []int32 // for each record
	for range 3 {
		grouptest.Check(t, fake.MoveTopicPartition(f.Topic, 0, (fake.LeaderFor(f.Topic, 0)+1)%3))
		f.Write(0, 2)
		epoch := f.Metadata().Leaders[f.Partition(0)].Epoch
		want = append(want, epoch, epoch)
	}
	m := f.NewMember("a", manual, func(cfg *group.Config) { cfg.MaxPollRecords = 1 })
	var got []int32
	for i := range want { // all come in one fetch
		batch, err := m.PollBatch(grouptest.Context(t))
		grouptest.Check(t, err)
		if i%2 == 0 {
			grouptest.Check(t, m.Commit(t.Context()))
		} else {
			grouptest.Check(t, m.CommitOffsets(t.Context(), map[cluster.Partition]group.Position{batch.Partition: batch.End}))
		}
		got = append(got, fake.GroupInfo(f.Group).Commits[f.Topic][0].LeaderEpoch)
	}
	if !slices.Equal(got, want) || want[0] == want[5] {
		t.Errorf("committed the epochs %v, want %v", got, want)
	}

	// A successor that reads nothing keeps the epoch, and a bare offset has none.
	m.Stop()
	f.Write(1, 1)
	successor := f.NewMember("b", manual)
	successor.Read(1)
	grouptest.Check(t, successor.Commit(t.Context()))
	if got := fake.GroupInfo(f.Group).Commits[f.Topic][0]; got.Offset != 6 || got.LeaderEpoch != want[5] {
		t.Errorf("the successor left %+v", got)
	}
	grouptest.Check(t, successor.CommitOffsets(t.Context(), map[cluster.Partition]group.Position{f.Partition(0): {Offset: 1}}))
	if got := fake.GroupInfo(f.Group).Commits[f.Topic][0]; got.Offset != 1 || got.LeaderEpoch != -1 {
		t.Errorf("a bare offset was committed as %+v", got)
	}
}

func TestCommitOffsetsRefuses(t *testing.T) {
	_, f := setUp(t)
	m := reading(f)
	if err := m.CommitOffsets(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "ManualCommit") {
		t.Errorf("with auto-commit: %v", err)
	}
	m.Stop()
	m = reading(f, manual)
	err := m.CommitOffsets(t.Context(), map[cluster.Partition]group.Position{f.Partition(0): {Offset: -1}, f.Partition(1): {}, f.Partition(9): {}})
	if !errors.Is(err, group.ErrNotAssigned) || !strings.Contains(err.Error(), "negative") {
		t.Errorf("got %v, want both ErrNotAssigned and the negative offset", err)
	}
	if sent := grouptest.Offsets(m.Exchanges(kmsg.KeyOffsetCommit)[0]); len(sent) != 1 {
		t.Errorf("committed %v, want partition 1 alone", sent)
	}
}

// Before v10 a commit has only the topic's name, so the broker cannot refuse it.
func TestNoOldOffsetIsCommittedByName(t *testing.T) {
	fake, f := setUp(t, kfake.MaxVersions(kversion.V3_9_0()))
	m := reading(f)
	grouptest.Check(t, errors.Join(fake.DeleteTopic(f.Topic), fake.CreateTopic(f.Topic, grouptest.Partitions, nil)))
	m.Stop()
	if sent := m.Exchanges(kmsg.KeyOffsetCommit); len(sent) != 0 || !strings.Contains(m.Log(), "not committing") {
		t.Errorf("sent %+v, want a warning and no commit", sent)
	}
}

func TestDeletedTopicDoesNotHoldUpTheOthersCommits(t *testing.T) {
	fake, f := setUp(t)
	doomed := grouptest.NewFixture(t, f.Brokers)
	f.Write(0, 1)
	doomed.Write(0, 1)
	m := f.NewMember("a", func(cfg *group.Config) { cfg.Topics = []string{f.Topic, doomed.Topic} })
	m.Read(2)
	grouptest.Check(t, fake.DeleteTopic(doomed.Topic))
	grouptest.Check(t, m.Commit(grouptest.Context(t)))
	if got := fake.GroupInfo(f.Group).Commits[f.Topic][0].Offset; got != 1 {
		t.Errorf("the committed offset is %d, want 1", got)
	}
}

func TestCommitIsRetried(t *testing.T) {
	for protocol, code := range map[group.Protocol]wire.ErrorCode{
		group.ProtocolConsumer: kmsg.CodeStaleMemberEpoch,
		group.ProtocolRange:    kmsg.CodeUnknownTopicID, // of a topic that does exist
	} {
		t.Run(code.String(), func(t *testing.T) {
			fake, f := setUp(t)
			m := reading(f, using(protocol))
			m.Intercept(kmsg.KeyOffsetCommit, twice(refuse(code)))
			grouptest.Check(t, m.Commit(grouptest.Context(t)))
			if got := fake.GroupInfo(f.Group).Commits[f.Topic][0].Offset; got != 2 {
				t.Errorf("the committed offset is %d, want 2", got)
			}
		})
	}
}

func TestCooperativeMemberReadsAndCommitsDuringARebalance(t *testing.T) {
	fake, f := setUp(t)
	m := f.NewMember("a", using(group.ProtocolCooperativeSticky)).Start()
	m.AwaitAssignment(f.All()...)
	release := hold(m, kmsg.KeySyncGroup)
	f.NewMember("b", using(group.ProtocolCooperativeSticky)).Start()
	grouptest.Eventually(t, "the generation has moved on", func() bool { return len(m.Exchanges(kmsg.KeySyncGroup)) == 2 })
	f.Write(0, 1)
	f.AwaitReadOnce(m)
	committed := m.CommitAsync()
	grouptest.Eventually(t, "the commit is refused, and sent again", func() bool { return len(m.Exchanges(kmsg.KeyOffsetCommit)) > 1 })
	release()
	grouptest.Check(t, <-committed)
	if got := fake.GroupInfo(f.Group).Commits[f.Topic][0].Offset; got != 1 {
		t.Errorf("the committed offset is %d, want 1", got)
	}
}

func TestLostPartitionsAreReadAgain(t *testing.T) {
	for protocol, tt := range map[group.Protocol]struct {
		key  wire.APIKey
		code wire.ErrorCode
	}{
		group.ProtocolCooperativeSticky: {kmsg.KeyHeartbeat, kmsg.CodeIllegalGeneration},
		group.ProtocolConsumer:          {kmsg.KeyConsumerGroupHeartbeat, kmsg.CodeFencedMemberEpoch},
	} {
		t.Run(string(protocol), func(t *testing.T) {
			_, f := setUp(t)
			var lost atomic.Int32
			m := reading(f, using(protocol), func(cfg *group.Config) {
				cfg.OnRevoke = func(_ context.Context, partitions []cluster.Partition, isLost bool) {
					if isLost {
						lost.Add(int32(len(partitions)))
					}
				}
			})
			// A commit fails as it would if another member had the partitions; but one with the
			// epoch of a KIP-848 member that has joined again would pass.
			if protocol != group.ProtocolConsumer {
				m.Intercept(kmsg.KeyOffsetCommit, refuse(tt.code))
			}
			m.Intercept(tt.key, func(x *grouptest.Exchange, forward func()) {
				m.Intercept(tt.key, nil)
				refuse(tt.code)(x, forward)
			})
			grouptest.Eventually(t, "the member knows", func() bool { return strings.Contains(m.Log(), "lost its place") })
			if err := m.Commit(grouptest.Context(t)); err == nil {
				t.Error("it committed for lost partitions")
			}
			if got := m.Read(2); !slices.Equal(got, f.Written[:2]) || lost.Load() != grouptest.Partitions {
				t.Errorf("it read %q after losing %d partitions, want %q after losing all", got, lost.Load(), f.Written[:2])
			}
		})
	}
}
