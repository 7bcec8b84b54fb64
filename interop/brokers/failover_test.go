package brokers

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kcodec/kcodec/examples/consumer/group"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
)

var failover = flag.Bool("failover", false, "run the consumer on three brokers that are killed, which takes minutes")

// A pair is a group of our consumer and Java's.
type pair struct {
	*grouptest.Fixture
	ours *grouptest.Member
	java grouptest.Peer
}

func TestFailover(t *testing.T) {
	if !*failover {
		t.Skip("needs -failover")
	}
	c := startTrio(t)
	var pairs []pair
	for _, protocol := range []group.Protocol{group.ProtocolRange, group.ProtocolCooperativeSticky, group.ProtocolConsumer} {
		f := grouptest.NewFixture(t, c.brokers)
		ours := f.NewMember("a", func(cfg *group.Config) {
			cfg.Protocol, cfg.RackID, cfg.AutoCommitInterval, cfg.MetadataInterval = protocol, "rack-3", time.Second, 5*time.Second
		})
		pairs = append(pairs, pair{f, ours.Start(), c.javaPeer(javaSettings[protocol])(t, f)})
	}
	flows := func(when string, records int) {
		t.Log(when)
		for _, p := range pairs {
			p.WriteAll(records)
		}
		for _, p := range pairs {
			p.AwaitRead(p.ours, p.java)
		}
	}
	for _, p := range pairs {
		grouptest.Eventually(t, "both members read", func() bool { p.WriteAll(1); return len(p.java.Values()) > 0 && len(p.ours.Assignment()) == 2 })
	}
	flows("with all brokers", 5)
	for _, p := range pairs {
		if !slices.ContainsFunc(p.ours.Exchanges(kmsg.KeyFetch), sendsToFollower) {
			t.Errorf("%s was never sent to a follower", p.Group)
		}
	}

	for node := 1; node <= 3; node++ { // so every leader and every coordinator dies
		awaitInSync(t, pairs, 3)
		c.kill(node)
		flows("with a broker killed", 5)
		c.boot(node)
	}

	awaitInSync(t, pairs, 3)
	c.kill(2, 3)
	awaitInSync(t, pairs, 1)
	flows("with records that only one broker has", 5)
	c.kill(1)
	c.boot(2)
	flows("after an unclean election", 10)
	for _, p := range pairs {
		if !strings.Contains(p.ours.Log(), "the log has been truncated") {
			t.Errorf("%s has not noticed the truncation", p.Group)
		}
	}
}

func sendsToFollower(x grouptest.Exchange) bool {
	resp, ok := x.Response.(*kmsg.FetchResponse)
	return ok && len(resp.Responses) > 0 &&
		slices.ContainsFunc(resp.Responses[0].Partitions, func(p kmsg.FetchResponsePartitionData) bool { return p.PreferredReadReplica == 3 })
}

// awaitInSync waits until every partition of the cluster has so many replicas in sync.
func awaitInSync(t *testing.T, pairs []pair, replicas int) {
	grouptest.Eventually(t, "the replicas are in sync", func() bool {
		resp := kmsg.NewMetadataResponse()
		req := kmsg.NewMetadataRequest()
		req.Topics.Valid = false
		err := pairs[0].Client.Call(t.Context(), pairs[0].Addrs[0], req, resp)
		return err == nil && !slices.ContainsFunc(resp.Topics, func(topic kmsg.MetadataResponseTopic) bool {
			return slices.ContainsFunc(topic.Partitions, func(p kmsg.MetadataResponsePartition) bool { return len(p.ISRNodes) != replicas })
		})
	})
}
