package queue_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	franz "github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/examples/share/queue"
	"github.com/kcodec/kcodec/examples/share/queuetest"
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

func TestScenarios(t *testing.T) {
	_, brokers := embedded(t)
	queuetest.Run(t, brokers, startFranz)
}

func TestLeaderMoves(t *testing.T) {
	c, brokers := embedded(t)
	f := queuetest.NewFixture(t, brokers)
	m := queuetest.Start(t, f, nil)
	for broker := range int32(3) {
		grouptest.Check(t, c.MoveTopicPartition(f.Topic, 0, broker))
		value := f.Write(0, 1)[0]
		grouptest.Eventually(t, "the new leader is read", func() bool { return slices.Contains(m.Values(), value) })
	}
}

func TestFatalErrorEndsConsume(t *testing.T) {
	c, brokers := embedded(t)
	f := queuetest.NewFixture(t, brokers)
	c.ControlKey(int16(kmsg.KeyShareFetch), func(req franz.Request) (franz.Response, error, bool) {
		resp := req.ResponseKind().(*franz.ShareFetchResponse)
		resp.ErrorCode = int16(kmsg.CodeGroupAuthorizationFailed)
		return resp, nil, true
	})
	cfg := queue.Config{Group: f.Group, Topics: []string{f.Topic}}
	cfg.Brokers, cfg.Logger = f.Addrs, slog.New(slog.DiscardHandler)
	err := queue.Consume(grouptest.Context(t), cfg, func(queue.Delivery) int8 { return kmsg.AcknowledgeAccept })
	if !errors.Is(err, kmsg.CodeGroupAuthorizationFailed.Err()) {
		t.Errorf("Consume returned %v", err)
	}
}

// A franzPeer is a share consumer of franz-go.
type franzPeer struct {
	stop   func()
	mu     sync.Mutex
	values []string
}

func startFranz(t *testing.T, f *grouptest.Fixture) queuetest.Peer {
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
	f := queuetest.NewFixture(t, brokers)
	ctx, stop := context.WithCancel(grouptest.Context(t))
	var tap grouptest.Tap
	tap.Intercept(kmsg.KeyShareGroupHeartbeat, func(_ *grouptest.Exchange, forward func()) { forward(); stop() })
	cfg := queue.Config{Group: f.Group, Topics: []string{f.Topic}}
	cfg.Brokers, cfg.Dial, cfg.Logger = f.Addrs, tap.Dial, slog.New(slog.DiscardHandler)
	grouptest.Check(t, queue.Consume(ctx, cfg, func(queue.Delivery) int8 { return kmsg.AcknowledgeAccept }))
	sent := tap.Exchanges(kmsg.KeyShareGroupHeartbeat)
	if epoch := sent[len(sent)-1].Request.(*kmsg.ShareGroupHeartbeatRequest).MemberEpoch; epoch != kmsg.MemberEpochLeave {
		t.Errorf("the last heartbeat has the epoch %d", epoch)
	}
}
