package grouptest_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// reading returns a member that has handled the first two of five records in partition 0, and whose handler
// is waiting with the next two.
func reading(f *grouptest.Fixture, options ...func(*client.Config)) *grouptest.Member {
	f.Write(0, 5)
	m := f.NewMember("a", append(options, func(cfg *client.Config) { cfg.MaxPollRecords = 2 })...)
	m.Read(2)
	m.AwaitBusy()
	return m
}

// checkClosing checks the commits and leaves that a member has sent, and that each was sent only
// after the answer to the one before. It returns them.
func checkClosing(t *testing.T, m *grouptest.Member, want ...wire.APIKey) []grouptest.Exchange {
	t.Helper()
	sent := m.Exchanges(kmsg.KeyOffsetCommit, kmsg.KeyLeaveGroup)
	var got []wire.APIKey
	for i, x := range sent {
		got = append(got, x.Header.APIKey)
		if i > 0 && (sent[i-1].Answered == 0 || sent[i-1].Answered > x.Sent) {
			t.Errorf("request %d, %v, did not wait for the answer to the one before", i, x.Header.APIKey)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("sent %v, want %v", got, want)
	}
	return sent
}

// commitAsync begins a commit, and returns when it has been sent. The channel gets its result.
func commitAsync(t *testing.T, m *grouptest.Member) <-chan error {
	t.Helper()
	before := len(m.Exchanges(kmsg.KeyOffsetCommit))
	result := make(chan error, 1)
	go func() { result <- m.Commit(context.Background()) }()
	grouptest.Eventually(t, "the commit is sent", func() bool { return len(m.Exchanges(kmsg.KeyOffsetCommit)) > before })
	return result
}

func closingWithin(timeout time.Duration) func(*client.Config) {
	return func(cfg *client.Config) { cfg.CloseTimeout = timeout }
}

func withEndlessRequests(cfg *client.Config) { cfg.RequestTimeout = time.Hour }

// checkStillClosing gives a Close that wrongly does not wait some time to end.
func checkStillClosing(t *testing.T, closed <-chan error) {
	t.Helper()
	select {
	case err := <-closed:
		t.Fatalf("Close returned %v, and did not wait for the commit", err)
	case <-time.After(200 * time.Millisecond):
	}
}

func TestCloseWaitsForAsyncCommits(t *testing.T) {
	for name, manual := range map[string]bool{"auto-commit": false, "manual commit": true} {
		t.Run(name, func(t *testing.T) {
			fake, f := setUp(t)
			m := reading(f, func(cfg *client.Config) { cfg.ManualCommit = manual })
			release := hold(m, kmsg.KeyOffsetCommit)
			async := commitAsync(t, m)
			m.Read(2)
			closed := m.BeginStop()
			checkStillClosing(t, closed)
			release()
			grouptest.Check(t, errors.Join(<-closed, <-async))

			want, keys := int64(4), []wire.APIKey{kmsg.KeyOffsetCommit, kmsg.KeyOffsetCommit, kmsg.KeyLeaveGroup}
			if manual {
				want, keys = 2, keys[1:]
			}
			if first := grouptest.Offsets(checkClosing(t, m, keys...)[0]); first[0] != 2 {
				t.Errorf("the asynchronous commit has %v, want offset 2", first)
			}
			if g := fake.GroupInfo(f.Group); g.Commits[f.Topic][0].Offset != want || len(g.Members) != 0 {
				t.Errorf("the group is %+v, want it empty and at offset %d", g, want)
			}
		})
	}
}

func TestCommitFailsAfterRun(t *testing.T) {
	_, f := setUp(t)
	m := reading(f)
	m.Stop()
	if err := m.Commit(t.Context()); !errors.Is(err, consumer.ErrClosed) {
		t.Errorf("Commit: %v, want ErrClosed", err)
	}
	checkClosing(t, m, kmsg.KeyOffsetCommit, kmsg.KeyLeaveGroup)
}

func TestRunWithAnEndedContextSendsNothing(t *testing.T) {
	_, f := setUp(t)
	m := f.NewMember("a")
	m.Stop()
	if sent := m.Exchanges(); len(sent) != 0 {
		t.Errorf("sent %+v", sent)
	}
}

func TestCloseReturnsFailedCommitAndLeaves(t *testing.T) {
	fake, f := setUp(t)
	m := reading(f)
	m.Intercept(kmsg.KeyOffsetCommit, refuse(kmsg.CodeGroupAuthorizationFailed))
	if err := <-m.BeginStop(); !errors.Is(err, kmsg.CodeGroupAuthorizationFailed.Err()) {
		t.Errorf("Run: %v, want GROUP_AUTHORIZATION_FAILED", err)
	}
	checkClosing(t, m, kmsg.KeyOffsetCommit, kmsg.KeyLeaveGroup)
	if members := fake.GroupInfo(f.Group).Members; len(members) != 0 {
		t.Errorf("the group still has %+v", members)
	}
}

func TestCloseLeavesWhenTheCommitNeverEnds(t *testing.T) {
	for name, intercept := range map[string]grouptest.Interceptor{
		"no answer":        func(x *grouptest.Exchange, _ func()) { <-x.Closed.Done() },
		"retriable errors": refuse(kmsg.CodeCoordinatorLoadInProgress),
	} {
		t.Run(name, func(t *testing.T) {
			fake, f := setUp(t)
			m := reading(f, closingWithin(4*time.Second))
			m.Intercept(kmsg.KeyOffsetCommit, intercept)
			if err := <-m.BeginStop(); err == nil {
				t.Error("Run does not tell of the failed commit")
			}
			if members := fake.GroupInfo(f.Group).Members; len(m.Exchanges(kmsg.KeyLeaveGroup)) != 1 || len(members) != 0 {
				t.Errorf("the group still has %+v", members)
			}
		})
	}
}

func TestCloseInTheMiddleOfAJoin(t *testing.T) {
	fake, f := setUp(t)
	reading(f) // its handler is busy, so the next rebalance waits for it
	m := f.NewMember("b").Start()
	grouptest.Eventually(t, "the coordinator has the join", func() bool { return len(fake.GroupInfo(f.Group).Members) == 2 })
	m.Stop()
	checkClosing(t, m, kmsg.KeyLeaveGroup)
	if members := fake.GroupInfo(f.Group).Members; len(members) != 1 {
		t.Errorf("the group has %+v, want a alone", members)
	}
}

func TestCloseFollowsTheCoordinator(t *testing.T) {
	fake, f := setUp(t)
	m := reading(f, func(cfg *client.Config) { cfg.HeartbeatInterval = 25 * time.Second }) // so Close is first to notice
	moveCoordinator(fake, f)
	m.Stop()
	sent := checkClosing(t, m, kmsg.KeyOffsetCommit, kmsg.KeyOffsetCommit, kmsg.KeyLeaveGroup)
	if now := f.Coordinator(); sent[0].Addr == now || sent[1].Addr != now || sent[2].Addr != now {
		t.Errorf("sent to %s, %s and %s; want the last two to %s", sent[0].Addr, sent[1].Addr, sent[2].Addr, now)
	}
	f.AwaitReadOnce(m, f.NewMember("successor").Start())
}

func TestCloseKeepsItsTimeoutInEveryProtocol(t *testing.T) {
	for _, protocol := range []grouptest.Protocol{grouptest.ProtocolRange, grouptest.ProtocolCooperativeSticky, grouptest.ProtocolConsumer} {
		t.Run(string(protocol), func(t *testing.T) {
			_, f := setUp(t)
			m := reading(f, grouptest.With(protocol), withEndlessRequests, closingWithin(time.Second))
			for _, key := range []wire.APIKey{kmsg.KeyOffsetCommit, kmsg.KeyLeaveGroup, kmsg.KeyConsumerGroupHeartbeat, kmsg.KeyFetch} {
				hold(m, key)
			}
			start := time.Now()
			if err := <-m.BeginStop(); err == nil {
				t.Error("Run does not tell of the failed commit")
			}
			if took := time.Since(start); took < time.Second || took > 11*time.Second || m.Open() != 0 {
				t.Errorf("Close took %v, and left %d connections open", took, m.Open())
			}
		})
	}
}

func TestCloseLeavesWhenTheHookNeverEnds(t *testing.T) {
	fake, f := setUp(t)
	hookMayEnd := make(chan struct{})
	defer close(hookMayEnd)
	m := reading(f, closingWithin(3*time.Second), func(cfg *client.Config) {
		cfg.OnRevoked = func(context.Context, []consumer.Partition) error {
			<-hookMayEnd
			return nil
		}
	})
	m.BeginStop()
	grouptest.Eventually(t, "the member has left", func() bool { return len(fake.GroupInfo(f.Group).Members) == 0 })
	checkClosing(t, m, kmsg.KeyLeaveGroup) // and no commit, as the hook may not have flushed the work
}
