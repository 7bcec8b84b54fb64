package brokers

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

// unsignedToken returns a JSON Web Token that Kafka's default validator takes until it expires.
func unsignedToken(expires time.Time) client.Token {
	encode := base64.RawURLEncoding.EncodeToString
	claims := fmt.Appendf(nil, `{"sub":%q,"iat":%d,"exp":%d}`, User, expires.Add(-time.Hour).Unix(), expires.Unix())
	return client.Token{Value: encode([]byte(`{"alg":"none"}`)) + "." + encode(claims) + "."}
}

// A secureGroup has two members with several workers: one uses SCRAM, and the other OAUTHBEARER.
type secureGroup struct {
	*grouptest.Fixture
	scram, oauth *grouptest.Member
	tokens       atomic.Int32 // that the source has given
}

// secure returns the option of a member that connects with TLS, and so past its Tap.
func (c *trio) secure(sasl client.SASL) func(*client.Config) {
	return func(cfg *client.Config) {
		cfg.Brokers = c.secureAddrs
		cfg.Dial = nil
		cfg.TLS = c.tls
		cfg.SASL = sasl
	}
}

func (c *trio) startSecureGroup(protocol grouptest.Protocol) *secureGroup {
	g := &secureGroup{Fixture: grouptest.NewFixture(c.t, c.brokers)}
	slowSource := client.OAuthBearer(func(context.Context) (client.Token, error) {
		time.Sleep(200 * time.Millisecond)
		g.tokens.Add(1)
		return unsignedToken(time.Now().Add(time.Minute)), nil
	})
	busy := func(cfg *client.Config) {
		cfg.Workers = 2
		cfg.MaxPollRecords = 3
		cfg.AutoCommitInterval = 500 * time.Millisecond
		cfg.HeartbeatInterval = 300 * time.Millisecond
	}
	g.scram = g.NewMember("scram", grouptest.With(protocol), c.secure(client.ScramSHA512(User, Password)), busy).Start()
	g.oauth = g.NewMember("oauth", grouptest.With(protocol), c.secure(slowSource), busy).Start()
	return g
}

func TestFailoverWithTLSAndExpiringSessions(t *testing.T) {
	if !*failover {
		t.Skip("needs -failover")
	}
	c := startTrio(t)
	var groups []*secureGroup
	for _, protocol := range []grouptest.Protocol{grouptest.ProtocolRange, grouptest.ProtocolCooperativeSticky, grouptest.ProtocolConsumer} {
		groups = append(groups, c.startSecureGroup(protocol))
	}
	write := func() {
		for _, g := range groups {
			g.WriteAll(5)
		}
	}
	flows := func(when string) {
		t.Log(when)
		write()
		for _, g := range groups {
			g.AwaitRead(g.scram, g.oauth)
		}
	}
	for _, g := range groups {
		grouptest.Eventually(t, "both members have partitions", func() bool {
			return len(g.scram.Assignment()) == 2 && len(g.oauth.Assignment()) == 2
		})
	}
	flows("with all brokers")

	// A broker closes the connection on which a request comes after the session has expired.
	for _, g := range groups {
		g.tokens.Store(0)
	}
	logged := make(map[*grouptest.Member]int)
	for _, g := range groups {
		logged[g.scram], logged[g.oauth] = len(g.scram.Log()), len(g.oauth.Log())
	}
	time.Sleep(3 * sessionLifetime)
	flows("after the first sessions have expired")
	for m, before := range logged {
		if log := m.Log()[before:]; strings.Contains(log, "EOF") || strings.Contains(log, "reset by peer") {
			t.Errorf("a connection was closed, and not renewed:\n%s", log)
		}
	}
	for _, g := range groups {
		if n := g.tokens.Load(); n < 2 {
			t.Errorf("%s has asked for %d tokens in three lifetimes of a session", g.Group, n)
		}
	}

	for node := 1; node <= 3; node++ { // so every leader and every coordinator dies
		c.awaitInSync(3)
		write()
		c.kill(node)
		flows("with a broker killed")
		c.boot(node)
	}
	c.awaitInSync(3)
	flows("with all brokers again")

	// The last commits are exact: a successor reads only what is new.
	for _, g := range groups {
		g.scram.Stop()
		g.oauth.Stop()
		g.Written = nil
		for _, p := range g.All() {
			g.WriteValues(p.Index, record.Uncompressed, fmt.Sprint("last of ", p))
		}
		g.AwaitReadOnce(g.NewMember("successor").Start())
	}

	expired := client.OAuthBearer(func(context.Context) (client.Token, error) {
		return unsignedToken(time.Now().Add(-time.Hour)), nil
	})
	for name, sasl := range map[string]client.SASL{"an expired token": expired, "a wrong password": client.ScramSHA512(User, "wrong")} {
		if err := groups[0].NewMember("refused", c.secure(sasl)).Failure(); !errors.Is(err, kmsg.CodeSASLAuthenticationFailed.Err()) {
			t.Errorf("with %s, Run returns %v", name, err)
		}
	}
}
