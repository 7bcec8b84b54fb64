package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	franz "github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/examples/share/sharetest"
	"github.com/kcodec/kcodec/kmsg"
)

func embedded(t *testing.T) (*kfake.Cluster, grouptest.Brokers) {
	t.Parallel()
	c, err := kfake.NewCluster(kfake.NumBrokers(3), kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(grouptest.Partitions),
		kfake.BrokerConfigs(map[string]string{"group.share.heartbeat.interval.ms": "100"}))
	grouptest.Check(t, err)
	t.Cleanup(c.Close)
	return c, grouptest.Brokers{Addrs: c.ListenAddrs()}
}

func configOf(f *grouptest.Fixture) (cfg client.ShareConfig) {
	cfg.Brokers = f.Addrs
	cfg.Group = f.Group
	cfg.Topics = []string{f.Topic}
	cfg.Logger = slog.New(slog.DiscardHandler)
	return cfg
}

// A fullPipe takes two lines, and fails after that.
type fullPipe struct{ strings.Builder }

func (p *fullPipe) Write(line []byte) (int, error) {
	if strings.Count(p.String(), "\n") == 2 {
		return 0, io.ErrClosedPipe
	}
	return p.Builder.Write(line)
}

func TestPrintsFromTheEarliestAndReleasesWhatItCannot(t *testing.T) {
	_, brokers := embedded(t)
	f := grouptest.NewFixture(t, brokers)
	f.Write(0, 6)
	for _, want := range []string{
		"T-0 offset 0, delivery 1: \"v0000\"\nT-0 offset 1, delivery 1: \"v0001\"\n",
		"T-0 offset 2, delivery 2: \"v0002\"\nT-0 offset 3, delivery 2: \"v0003\"\n",
	} {
		var out fullPipe
		err := consume(grouptest.Context(t), configOf(f), true, &out)
		if got := strings.ReplaceAll(out.String(), f.Topic, "T"); got != want || !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("consume printed %q, and returned %v; want %q", got, err, want)
		}
	}
}

func TestScenarios(t *testing.T) {
	_, brokers := embedded(t)
	sharetest.Run(t, brokers, startFranz)
}

func TestLeaderMoves(t *testing.T) {
	c, brokers := embedded(t)
	f := sharetest.NewFixture(t, brokers)
	m := sharetest.Start(t, f, nil)
	for broker := range int32(3) {
		grouptest.Check(t, c.MoveTopicPartition(f.Topic, 0, broker))
		value := f.Write(0, 1)[0]
		grouptest.Eventually(t, "the new leader is read", func() bool { return slices.Contains(m.Values(), value) })
	}
}

func TestFatalErrorEndsConsume(t *testing.T) {
	c, brokers := embedded(t)
	f := sharetest.NewFixture(t, brokers)
	c.ControlKey(int16(kmsg.KeyShareFetch), func(req franz.Request) (franz.Response, error, bool) {
		resp := req.ResponseKind().(*franz.ShareFetchResponse)
		resp.ErrorCode = int16(kmsg.CodeGroupAuthorizationFailed)
		return resp, nil, true
	})
	err := consume(grouptest.Context(t), configOf(f), false, io.Discard)
	if !errors.Is(err, kmsg.CodeGroupAuthorizationFailed.Err()) {
		t.Errorf("consume returned %v", err)
	}
}

// A franzPeer is a share consumer of franz-go.
type franzPeer struct {
	stop   func()
	mu     sync.Mutex
	values []string
}

func startFranz(t *testing.T, f *grouptest.Fixture) sharetest.Peer {
	client, err := kgo.NewClient(kgo.SeedBrokers(f.Addrs...), kgo.ShareGroup(f.Group), kgo.ConsumeTopics(f.Topic), kgo.FetchMaxWait(100*time.Millisecond))
	grouptest.Check(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var polling sync.WaitGroup
	p := &franzPeer{stop: sync.OnceFunc(func() { cancel(); polling.Wait(); client.Close() })}
	polling.Go(func() {
		for ctx.Err() == nil {
			for _, r := range client.PollFetches(ctx).Records() {
				r.Ack(kgo.AckAccept)
				p.mu.Lock()
				p.values = append(p.values, string(r.Value))
				p.mu.Unlock()
			}
		}
	})
	t.Cleanup(p.stop)
	return p
}

func (p *franzPeer) Stop() { p.stop() }

func (p *franzPeer) Values() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.values)
}

// Otherwise the group would keep partitions for the member until its session timed out.
func TestMemberThatStopsWhileJoiningLeaves(t *testing.T) {
	_, brokers := embedded(t)
	f := sharetest.NewFixture(t, brokers)
	ctx, stop := context.WithCancel(grouptest.Context(t))
	var tap grouptest.Tap
	tap.Intercept(kmsg.KeyShareGroupHeartbeat, func(_ *grouptest.Exchange, forward func()) { forward(); stop() })
	cfg := configOf(f)
	cfg.Dial = tap.Dial
	grouptest.Check(t, consume(ctx, cfg, false, io.Discard))
	sent := tap.Exchanges(kmsg.KeyShareGroupHeartbeat)
	if epoch := sent[len(sent)-1].Request.(*kmsg.ShareGroupHeartbeatRequest).MemberEpoch; epoch != kmsg.MemberEpochLeave {
		t.Errorf("the last heartbeat has the epoch %d", epoch)
	}
}
