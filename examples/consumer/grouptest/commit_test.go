package grouptest_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func manual(cfg *client.Config) { cfg.ManualCommit = true }

func TestCommitsHaveTheLeaderEpochOfTheRecord(t *testing.T) {
	fake, f := setUp(t)
	var want []int32 // for each record
	for range 3 {
		grouptest.Check(t, fake.MoveTopicPartition(f.Topic, 0, (fake.LeaderFor(f.Topic, 0)+1)%3))
		f.Write(0, 2)
		epoch := f.Metadata().Leaders[f.Partition(0)].Epoch
		want = append(want, epoch, epoch)
	}
	m := f.NewMember("a", manual, func(cfg *client.Config) { cfg.MaxPollRecords = 1 })
	epochs := make(chan int32, len(want))
	m.StartWith(func(ctx context.Context, b *client.Batch) (err error) { // all come in one fetch
		if b.Records[0].Offset%2 == 0 {
			err = b.Commit(ctx)
		} else {
			err = m.CommitOffsets(ctx, map[consumer.Partition]consumer.Position{b.Partition: b.End})
		}
		epochs <- fake.GroupInfo(f.Group).Commits[f.Topic][0].LeaderEpoch
		return err
	})
	grouptest.Eventually(t, "all are committed", func() bool { return len(epochs) == len(want) })
	var got []int32
	for range want {
		got = append(got, <-epochs)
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
	grouptest.Check(t, successor.CommitOffsets(t.Context(), map[consumer.Partition]consumer.Position{f.Partition(0): {Offset: 1}}))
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
	err := m.CommitOffsets(t.Context(), map[consumer.Partition]consumer.Position{f.Partition(0): {Offset: -1}, f.Partition(1): {}, f.Partition(9): {}})
	if !errors.Is(err, consumer.ErrNotAssigned) || !strings.Contains(err.Error(), "negative") {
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
	m := f.NewMember("a", func(cfg *client.Config) { cfg.Topics = []string{f.Topic, doomed.Topic} })
	m.Read(2)
	grouptest.Check(t, fake.DeleteTopic(doomed.Topic))
	grouptest.Check(t, m.Commit(grouptest.Context(t)))
	if got := fake.GroupInfo(f.Group).Commits[f.Topic][0].Offset; got != 1 {
		t.Errorf("the committed offset is %d, want 1", got)
	}
}

func TestCommitIsRetried(t *testing.T) {
	for protocol, code := range map[grouptest.Protocol]wire.ErrorCode{
		grouptest.ProtocolConsumer: kmsg.CodeStaleMemberEpoch,
		grouptest.ProtocolRange:    kmsg.CodeUnknownTopicID, // of a topic that does exist
	} {
		t.Run(code.String(), func(t *testing.T) {
			fake, f := setUp(t)
			m := reading(f, grouptest.With(protocol))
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
	m := f.NewMember("a", grouptest.With(grouptest.ProtocolCooperativeSticky)).Start()
	m.AwaitAssignment(f.All()...)
	release := hold(m, kmsg.KeySyncGroup)
	f.NewMember("b", grouptest.With(grouptest.ProtocolCooperativeSticky)).Start()
	grouptest.Eventually(t, "the generation has moved on", func() bool { return len(m.Exchanges(kmsg.KeySyncGroup)) == 2 })
	f.Write(0, 1)
	f.AwaitReadOnce(m)
	committed := commitAsync(t, m)
	grouptest.Eventually(t, "the commit is refused, and sent again", func() bool { return len(m.Exchanges(kmsg.KeyOffsetCommit)) > 1 })
	release()
	grouptest.Check(t, <-committed)
	if got := fake.GroupInfo(f.Group).Commits[f.Topic][0].Offset; got != 1 {
		t.Errorf("the committed offset is %d, want 1", got)
	}
}

func TestLostPartitionsAreReadAgain(t *testing.T) {
	for protocol, tt := range map[grouptest.Protocol]struct {
		key  wire.APIKey
		code wire.ErrorCode
	}{
		grouptest.ProtocolCooperativeSticky: {kmsg.KeyHeartbeat, kmsg.CodeIllegalGeneration},
		grouptest.ProtocolConsumer:          {kmsg.KeyConsumerGroupHeartbeat, kmsg.CodeFencedMemberEpoch},
	} {
		t.Run(string(protocol), func(t *testing.T) {
			_, f := setUp(t)
			var lost atomic.Int32
			var m *grouptest.Member
			m = reading(f, grouptest.With(protocol), func(cfg *client.Config) {
				cfg.OnLost = func(ctx context.Context, partitions []consumer.Partition) error {
					if err := m.Commit(ctx); err == nil {
						t.Error("it committed for lost partitions")
					}
					lost.Add(int32(len(partitions)))
					return nil
				}
			})
			// A commit fails as it would if another member had the partitions; but one with the
			// epoch of a KIP-848 member that has joined again would pass.
			if protocol != grouptest.ProtocolConsumer {
				m.Intercept(kmsg.KeyOffsetCommit, refuse(tt.code))
			}
			m.Intercept(tt.key, func(x *grouptest.Exchange, forward func()) {
				m.Intercept(tt.key, nil)
				refuse(tt.code)(x, forward)
			})
			grouptest.Eventually(t, "the member knows", func() bool { return lost.Load() > 0 })
			if got := m.Read(2); !slices.Equal(got, f.Written[:2]) || lost.Load() != grouptest.Partitions {
				t.Errorf("it read %q after losing %d partitions, want %q after losing all", got, lost.Load(), f.Written[:2])
			}
		})
	}
}
