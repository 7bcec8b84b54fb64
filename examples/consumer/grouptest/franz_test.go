package grouptest_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
)

func TestShareGroupWithFranzGo(t *testing.T) {
	t.Parallel()
	_, brokers := startBrokers(t)
	grouptest.RunWithPeer(t, brokers, franzGoWith(kgo.Balancers(kgo.RangeBalancer())))
	for protocol, balancer := range map[grouptest.Protocol]kgo.GroupBalancer{
		"":                                  kgo.CooperativeStickyBalancer(),
		grouptest.ProtocolRoundRobin:        kgo.RoundRobinBalancer(),
		grouptest.ProtocolCooperativeSticky: kgo.CooperativeStickyBalancer(),
	} {
		grouptest.RunChurnWithPeer(t, brokers, protocol, franzGoWith(kgo.Balancers(balancer)))
	}
}

// franzGo is a consumer of franz-go that commits after each poll, before it lets a rebalance go on.
type franzGo struct {
	stop   func()
	mu     sync.Mutex
	values []string
}

func franzGoWith(balancers kgo.Opt) func(*testing.T, *grouptest.Fixture) grouptest.Peer {
	return func(t *testing.T, f *grouptest.Fixture) grouptest.Peer { return startFranzGo(t, f, balancers) }
}

func startFranzGo(t *testing.T, f *grouptest.Fixture, balancers kgo.Opt) grouptest.Peer {
	client, err := kgo.NewClient(kgo.SeedBrokers(f.Addrs...), kgo.ClientID("peer"), kgo.ConsumerGroup(f.Group), kgo.ConsumeTopics(f.Topic),
		balancers, kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(),
		kgo.HeartbeatInterval(50*time.Millisecond), kgo.FetchMaxWait(100*time.Millisecond))
	grouptest.Check(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var polling sync.WaitGroup
	p := &franzGo{stop: sync.OnceFunc(func() { cancel(); polling.Wait(); client.Close() })}
	t.Cleanup(p.stop)
	polling.Go(func() {
		for ctx.Err() == nil {
			records := client.PollFetches(ctx).Records()
			if err := client.CommitRecords(context.Background(), records...); err != nil { // they are read again
				t.Logf("franz-go could not commit: %v", err)
			}
			p.mu.Lock()
			for _, r := range records {
				p.values = append(p.values, string(r.Value))
			}
			p.mu.Unlock()
			client.AllowRebalance()
		}
	})
	return p
}

func (p *franzGo) Stop() { p.stop() }

func (p *franzGo) Values() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.values)
}
