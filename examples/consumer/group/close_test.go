package group_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/examples/consumer/group"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// reading returns a member that has been handed the first two of five records in partition 0.
func reading(f *grouptest.Fixture, options ...func(*group.Config)) *grouptest.Member {
	f.Write(0, 5)
	m := f.NewMember("a", append(options, func(cfg *group.Config) { cfg.MaxPollRecords = 2 })...)
	m.Read(2)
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

// startClose calls Close in the background, and returns when it has begun.
func startClose(t *testing.T, m *grouptest.Member) <-chan error {
	closed := make(chan error, 1)
	go func() { closed <- m.Close() }()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	grouptest.Eventually(t, "Close has begun", func() bool {
		_, err := m.Poll(cancelled)
		return errors.Is(err, group.ErrClosed)
	})
	return closed
}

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
			m := reading(f, func(cfg *group.Config) { cfg.ManualCommit = manual })
			release := hold(m, kmsg.KeyOffsetCommit)
			async := m.CommitAsync()
			m.Read(2)
			closed := startClose(t, m)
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

func TestCloseRefusesNegativeTimeout(t *testing.T) {
	_, f := setUp(t)
	m := reading(f)
	if err := m.CloseTimeout(-time.Millisecond); err == nil {
		t.Error("a negative timeout was accepted")
	}
	checkClosing(t, m)
	m.Read(2) // it is still open
}

func TestSecondCloseDoesNothing(t *testing.T) {
	_, f := setUp(t)
	m := reading(f)
	release := hold(m, kmsg.KeyOffsetCommit)
	closed := startClose(t, m)
	grouptest.Check(t, m.Close()) // during the first
	release()
	grouptest.Check(t, errors.Join(<-closed, m.Close())) // and after it
	checkClosing(t, m, kmsg.KeyOffsetCommit, kmsg.KeyLeaveGroup)
	if err := m.Commit(t.Context()); !errors.Is(err, group.ErrClosed) {
		t.Errorf("Commit after Close: %v, want ErrClosed", err)
	}
}

func TestCloseBeforePollSendsNothing(t *testing.T) {
	_, f := setUp(t)
	m := f.NewMember("a")
	m.Stop()
	if sent := m.Exchanges(); len(sent) != 0 {
		t.Errorf("sent %+v", sent)
	}
}

func TestCloseLogsFailedCommitAndLeaves(t *testing.T) {
	fake, f := setUp(t)
	m := reading(f)
	m.Intercept(kmsg.KeyOffsetCommit, refuse(kmsg.CodeGroupAuthorizationFailed))
	grouptest.Check(t, m.Close())
	checkClosing(t, m, kmsg.KeyOffsetCommit, kmsg.KeyLeaveGroup)
	if log := m.Log(); !strings.Contains(log, "commit failed") || !strings.Contains(log, "GROUP_AUTHORIZATION_FAILED") {
		t.Error("the failure was not logged")
	}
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
			m := reading(f)
			m.Intercept(kmsg.KeyOffsetCommit, intercept)
			grouptest.Check(t, m.CloseTimeout(4*time.Second))
			if !strings.Contains(m.Log(), "commit failed") {
				t.Error("the failure was not logged")
			}
			if members := fake.GroupInfo(f.Group).Members; len(m.Exchanges(kmsg.KeyLeaveGroup)) != 1 || len(members) != 0 {
				t.Errorf("the group still has %+v", members)
			}
		})
	}
}

func TestCloseEndsByForce(t *testing.T) {
	if group.DefaultCloseTimeout != 30*time.Second {
		t.Errorf("the default timeout is %v", group.DefaultCloseTimeout)
	}
	for name, tt := range map[string]struct{ timeout, requestTimeout, want time.Duration }{
		"at the timeout":         {time.Second, time.Hour, time.Second},
		"at the request timeout": {time.Hour, 2 * time.Second, 2 * time.Second},
		"at once":                {0, time.Hour, 0},
	} {
		t.Run(name, func(t *testing.T) {
			_, f := setUp(t)
			m := reading(f, func(cfg *group.Config) { cfg.RequestTimeout = tt.requestTimeout })
			hold(m, kmsg.KeyOffsetCommit)
			hold(m, kmsg.KeyLeaveGroup)
			start := time.Now()
			grouptest.Check(t, m.CloseTimeout(tt.timeout))
			// The other limit is an hour, so the slack can be wide enough for a busy machine.
			if took := time.Since(start); took < tt.want || took > tt.want+10*time.Second {
				t.Errorf("Close took %v, want %v", took, tt.want)
			}
			if n := m.Open(); n != 0 {
				t.Errorf("%d connections are still open", n)
			}
		})
	}
}

func TestWakeupAndCancelDoNotInterruptClose(t *testing.T) {
	fake, f := setUp(t)
	f.Write(0, 2)
	m := f.NewMember("a")
	m.Read(2)
	for want, interrupt := range map[error]func(context.CancelFunc){
		group.ErrWakeup:  func(context.CancelFunc) { m.Wakeup() },
		context.Canceled: func(cancel context.CancelFunc) { cancel() },
	} {
		ctx, cancel := context.WithCancel(grouptest.Context(t))
		time.AfterFunc(20*time.Millisecond, func() { interrupt(cancel) })
		if _, err := m.Poll(ctx); !errors.Is(err, want) {
			t.Fatalf("Poll: %v, want %v", err, want)
		}
	}

	m.Wakeup() // one that no Poll takes
	release := hold(m, kmsg.KeyOffsetCommit)
	closed := make(chan error)
	go func() { closed <- m.Close() }()
	grouptest.Eventually(t, "the commit is sent", func() bool { return len(m.Exchanges(kmsg.KeyOffsetCommit)) > 0 })
	m.Wakeup() // and one in the middle
	checkStillClosing(t, closed)
	release()
	grouptest.Check(t, <-closed)
	checkClosing(t, m, kmsg.KeyOffsetCommit, kmsg.KeyLeaveGroup)
	if got := fake.GroupInfo(f.Group).Commits[f.Topic][0].Offset; got != 2 {
		t.Errorf("the committed offset is %d, want 2", got)
	}
}

func TestCloseInTheMiddleOfAJoin(t *testing.T) {
	fake, f := setUp(t)
	reading(f) // it polls no more, so the next rebalance waits for it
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
	m := reading(f, func(cfg *group.Config) { cfg.HeartbeatInterval = 25 * time.Second }) // so Close is first to notice
	moveCoordinator(fake, f)
	m.Stop()
	sent := checkClosing(t, m, kmsg.KeyOffsetCommit, kmsg.KeyOffsetCommit, kmsg.KeyLeaveGroup)
	if now := f.Coordinator(); sent[0].Addr == now || sent[1].Addr != now || sent[2].Addr != now {
		t.Errorf("sent to %s, %s and %s; want the last two to %s", sent[0].Addr, sent[1].Addr, sent[2].Addr, now)
	}
	f.AwaitReadOnce(m, f.NewMember("successor").Start())
}

func TestCloseKeepsItsTimeoutInEveryProtocol(t *testing.T) {
	for _, protocol := range []group.Protocol{group.ProtocolCooperativeSticky, group.ProtocolConsumer} {
		t.Run(string(protocol), func(t *testing.T) {
			_, f := setUp(t)
			m := reading(f, using(protocol), func(cfg *group.Config) { cfg.RequestTimeout = time.Hour })
			for _, key := range []wire.APIKey{kmsg.KeyOffsetCommit, kmsg.KeyLeaveGroup, kmsg.KeyConsumerGroupHeartbeat, kmsg.KeyFetch} {
				hold(m, key)
			}
			start := time.Now()
			grouptest.Check(t, m.CloseTimeout(time.Second))
			if took := time.Since(start); took < time.Second || took > 11*time.Second || m.Open() != 0 {
				t.Errorf("Close took %v, and left %d connections open", took, m.Open())
			}
		})
	}
}

func TestCloseLeavesWhenTheHookNeverEnds(t *testing.T) {
	fake, f := setUp(t)
	m := reading(f, func(cfg *group.Config) {
		cfg.OnRevoke = func(context.Context, []cluster.Partition, bool) { <-t.Context().Done() }
	})
	grouptest.Check(t, m.CloseTimeout(3*time.Second))
	checkClosing(t, m, kmsg.KeyLeaveGroup) // and no commit, as the work is not known to be done
	if members := fake.GroupInfo(f.Group).Members; len(members) != 0 {
		t.Errorf("the group still has %+v", members)
	}
}
