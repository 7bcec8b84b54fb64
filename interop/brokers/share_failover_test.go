package brokers

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/examples/share/sharetest"
	"github.com/kcodec/kcodec/kmsg"
)

// TestShareFailover has two members with several workers, on TLS: one uses SCRAM, and the other OAUTHBEARER.
func TestShareFailover(t *testing.T) {
	if !*failover {
		t.Skip("needs -failover")
	}
	c := startTrio(t)
	f := sharetest.NewFixture(t, c.brokers)
	var tokens, perRecord atomic.Int64
	slowSource := client.OAuthBearer(func(context.Context) (client.Token, error) {
		time.Sleep(200 * time.Millisecond)
		tokens.Add(1)
		return unsignedToken(time.Now().Add(time.Minute)), nil
	})
	work := func(*sharetest.Member, sharetest.Delivery) int8 {
		time.Sleep(time.Duration(perRecord.Load()))
		return kmsg.AcknowledgeAccept
	}
	start := func(sasl client.SASL) *sharetest.Member {
		return sharetest.Start(t, f, work, func(cfg *client.ShareConfig) {
			cfg.Brokers = c.secureAddrs
			cfg.TLS = c.tls
			cfg.SASL = sasl
			cfg.Workers = 2
			cfg.MaxPollRecords = 3
		})
	}
	scram, oauth := start(client.ScramSHA512(User, Password)), start(slowSource)
	flows := func(when string) {
		t.Log(when)
		f.WriteAll(5)
		f.AwaitRead(scram, oauth)
	}
	grouptest.Eventually(t, "both members have partitions", func() bool {
		return len(scram.Stats().Partitions) == 2 && len(oauth.Stats().Partitions) == 2
	})
	flows("with all brokers")

	// A share session lasts only as long as its connection, so it must outlive the SASL sessions.
	tokens.Store(0)
	perRecord.Store(int64(3 * sessionLifetime))
	f.WriteAll(1)
	f.AwaitRead(scram, oauth)
	perRecord.Store(int64(100 * time.Millisecond))
	flows("after the first SASL sessions have expired")
	f.AwaitReadOnce(scram, oauth)
	if n := tokens.Load(); n < 2 {
		t.Errorf("%d tokens were asked for in three lifetimes of a session", n)
	}

	for node := 1; node <= 3; node++ { // so every leader, group coordinator and share coordinator dies
		c.awaitInSync(3)
		f.WriteAll(10)
		c.kill(node)
		flows("with a broker killed")
		c.boot(node)
	}
	c.awaitInSync(3)
	flows("with all brokers again")

	grouptest.Eventually(t, "the group has no record left", func() bool { return hasNoShareLag(t, f) })
	for _, m := range []*sharetest.Member{scram, oauth} {
		m.Stop()
		t.Logf("%d records were written; a member has counted %+v", len(f.Written), m.Stats().ShareCounts)
		if state := m.Stats().State; state != consumer.StateClosed {
			t.Errorf("a member is %v", state)
		}
	}
}

func hasNoShareLag(t *testing.T, f *grouptest.Fixture) bool {
	req, resp := kmsg.NewDescribeShareGroupOffsetsRequest(), kmsg.NewDescribeShareGroupOffsetsResponse()
	group := kmsg.Add(&req.Groups)
	group.GroupID = f.Group
	topic := kmsg.AddSome(&group.Topics)
	topic.TopicName = f.Topic
	topic.Partitions = []int32{0, 1, 2, 3}
	grouptest.Check(t, f.Client.Send(grouptest.Context(t), f.Coordinator(), 1, req, resp))
	answer := &resp.Groups[0]
	if answer.ErrorCode != kmsg.CodeNone {
		return false
	}
	return !slices.ContainsFunc(answer.Topics[0].Partitions, func(p kmsg.DescribeShareGroupOffsetsResponsePartition) bool { return p.Lag != 0 })
}
