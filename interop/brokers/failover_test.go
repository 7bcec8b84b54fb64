package brokers

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kcodec/kcodec/client"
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
	for _, protocol := range []grouptest.Protocol{grouptest.ProtocolRange, grouptest.ProtocolCooperativeSticky, grouptest.ProtocolConsumer} {
		f := grouptest.NewFixture(t, c.brokers)
		ours := f.NewMember("a", grouptest.With(protocol), func(cfg *client.Config) {
			cfg.RackID, cfg.AutoCommitInterval, cfg.MetadataInterval = "rack-3", time.Second, 5*time.Second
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
		c.awaitInSync(3)
		c.kill(node)
		flows("with a broker killed", 5)
		c.boot(node)
	}

	c.awaitInSync(3)
	c.kill(2, 3)
	c.awaitInSync(1)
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
