package grouptest_test

import (
	"testing"
	"time"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A member that abandoned its first request would hold up the group until its session timed out.
func TestCloseWaitsForTheRequestThatEntersTheGroup(t *testing.T) {
	for protocol, keys := range map[grouptest.Protocol][2]wire.APIKey{
		grouptest.ProtocolRange:    {kmsg.KeyJoinGroup, kmsg.KeyLeaveGroup},
		grouptest.ProtocolConsumer: {kmsg.KeyConsumerGroupHeartbeat, kmsg.KeyConsumerGroupHeartbeat},
	} {
		t.Run(string(protocol), func(t *testing.T) {
			_, f := setUp(t)
			m := f.NewMember("a", grouptest.With(protocol))
			release := hold(m, keys[0])
			m.Start()
			grouptest.Eventually(t, "the member asks to join", func() bool { return len(m.Exchanges(keys[0])) > 0 })
			closed := m.BeginStop()
			time.Sleep(20 * time.Millisecond) // for a Close that wrongly does not wait
			release()
			grouptest.Check(t, <-closed)
			first, leaves := m.Exchanges(keys[0])[0], m.Exchanges(keys[1])
			if first.Answered == 0 || len(leaves) == 0 || leaves[len(leaves)-1].Sent < first.Answered {
				t.Errorf("the member did not leave after the answer to %+v: %+v", first, leaves)
			}
		})
	}
}

// A cooperative member reads while it joins, and its last commit needs the next generation.
func TestCloseInTheMiddleOfACooperativeJoinCommits(t *testing.T) {
	fake, f := setUp(t)
	cooperative := grouptest.With(grouptest.ProtocolCooperativeSticky)
	f.Write(0, 3)
	m := f.NewMember("a", cooperative).Start()
	f.AwaitRead(m)
	release := hold(m, kmsg.KeySyncGroup)
	f.NewMember("b", cooperative).Start()
	grouptest.Eventually(t, "the group has moved on", func() bool { return len(m.Exchanges(kmsg.KeySyncGroup)) > 1 })
	closed := m.BeginStop()
	grouptest.Eventually(t, "the commit is refused", func() bool {
		commits := m.Exchanges(kmsg.KeyOffsetCommit)
		return len(commits) > 0 && commits[0].Answered > 0
	})
	release()
	grouptest.Check(t, <-closed)
	if got := fake.GroupInfo(f.Group).Commits[f.Topic][0].Offset; got != 3 {
		t.Errorf("the committed offset is %d, want 3", got)
	}
}
