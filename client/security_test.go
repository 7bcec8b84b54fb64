package client_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

const sessionLifetime = time.Minute

// demanding returns the option that puts a SASL listener before the broker. It gives each message of the
// client to verify, and the session begins with an empty answer.
func (w *world) demanding(mechanism string, verify func(message string) (answer string, code wire.ErrorCode)) func(*client.Config) {
	return w.behind(nil, func() answerer {
		var expires time.Time
		return func(req wire.Request, forward func() wire.Response) wire.Response {
			switch req := req.(type) {
			case *kmsg.APIVersionsRequest:
				return offerSASL(forward())
			case *kmsg.SASLHandshakeRequest:
				resp := &kmsg.SASLHandshakeResponse{Mechanisms: []string{mechanism}}
				if req.Mechanism != mechanism {
					resp.ErrorCode = kmsg.CodeUnsupportedSASLMechanism
				}
				return resp
			case *kmsg.SASLAuthenticateRequest:
				answer, code := verify(string(req.AuthBytes))
				if answer == "" && code == kmsg.CodeNone {
					expires = time.Now().Add(sessionLifetime)
				}
				return &kmsg.SASLAuthenticateResponse{ErrorCode: code, AuthBytes: []byte(answer), SessionLifetimeMs: sessionLifetime.Milliseconds()}
			}
			if time.Now().After(expires) {
				w.t.Errorf("%v has come without a session", req.APIKey())
				return nil
			}
			return forward()
		}
	})
}

func offerSASL(resp wire.Response) wire.Response {
	if versions, ok := resp.(*kmsg.APIVersionsResponse); ok {
		for key, highest := range map[wire.APIKey]int16{kmsg.KeySASLHandshake: 1, kmsg.KeySASLAuthenticate: 2} {
			api := kmsg.Add(&versions.APIKeys)
			api.APIKey = key
			api.MaxVersion = highest
		}
	}
	return resp
}

func accepting(want string) func(string) (string, wire.ErrorCode) {
	return func(message string) (string, wire.ErrorCode) {
		if message != want {
			return "", kmsg.CodeSASLAuthenticationFailed
		}
		return "", kmsg.CodeNone
	}
}

func withSASL(sasl client.SASL) func(*client.Config) {
	return func(cfg *client.Config) { cfg.SASL = sasl }
}

func fixedToken(token client.Token) client.SASL {
	return client.OAuthBearer(func(context.Context) (client.Token, error) { return token, nil })
}

// signed is a mechanism like AWS_MSK_IAM, whose one message depends on the broker.
type signed struct {
	addr  string
	steps int
}

func (s *signed) Step(string) (string, error) {
	s.steps++
	return "signed for " + s.addr, nil
}

func (s *signed) Done() bool { return s.steps > 1 }

func TestMechanismsSendWhatTheirStandardsSay(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		token := client.Token{Value: "a.b.c\n", Extensions: map[string]string{"pool": "p-1", "logicalCluster": "lkc-1"}}
		own := client.NewSASL("SIGNED", func(_ context.Context, addr string) (consumer.Conversation, error) { return &signed{addr: addr}, nil })
		for i, tt := range []struct {
			mechanism string
			sasl      client.SASL
			message   string
		}{
			{"PLAIN", client.Plain("alice", "secret"), "\x00alice\x00secret"},
			{"OAUTHBEARER", fixedToken(token), "n,,\x01auth=Bearer a.b.c\x01logicalCluster=lkc-1\x01pool=p-1\x01\x01"},
			{"SIGNED", own, "signed for " + w.Addrs()[0]},
		} {
			m := w.member(w.demanding(tt.mechanism, accepting(tt.message)), withSASL(tt.sasl)).start(ignore)
			time.Sleep(3 * sessionLifetime)
			w.fill(1, 0)
			time.Sleep(5 * time.Second)
			must(t, m.stop())
			w.wantCommitted(int64(i + 1))
		}
	})
}

func TestARefusedCredentialEndsRun(t *testing.T) {
	answering := func(answer string) func(string) (string, wire.ErrorCode) {
		return func(string) (string, wire.ErrorCode) { return answer, kmsg.CodeNone }
	}
	failing := func(fail func() error) client.SASL {
		return client.OAuthBearer(func(context.Context) (client.Token, error) { return client.Token{}, fail() })
	}
	for _, tt := range []struct {
		mechanism string
		verify    func(string) (string, wire.ErrorCode)
		sasl      client.SASL
		want      string
	}{
		{"PLAIN", accepting("other"), client.Plain("alice", "hunter2"), "SASL_AUTHENTICATION_FAILED"},
		{"GSSAPI", nil, client.Plain("alice", "hunter2"), "GSSAPI"},
		{"SCRAM-SHA-256", answering("r=x,s=AAAA,i=2000000000"), client.ScramSHA256("alice", "hunter2"), "2000000000 iterations"},
		{"OAUTHBEARER", answering(`{"status":"invalid_token"}`), fixedToken(client.Token{Value: "hunter2"}), "invalid_token"},
		{"OAUTHBEARER", nil, fixedToken(client.Token{Value: "hunter2\x01x"}), "printable ASCII"},
		{"OAUTHBEARER", nil, fixedToken(client.Token{Value: "hunter2", Extensions: map[string]string{"auth": "x"}}), "other than auth"},
		{"OAUTHBEARER", nil, failing(func() error { return errors.New("invalid_client") }), "invalid_client"},
		{"OAUTHBEARER", nil, failing(func() error { panic("no provider") }), "panic: no provider"},
	} {
		t.Run(tt.want, func(t *testing.T) {
			inWorld(t, 1, func(t *testing.T, w *world) {
				start := time.Now()
				m := w.member(w.demanding(tt.mechanism, tt.verify), withSASL(tt.sasl))
				err := m.start(ignore).wait()
				if err == nil || !strings.Contains(err.Error(), tt.want) || time.Since(start) > 2*time.Second {
					t.Errorf("Run returned %v after %v, want %q at once", err, time.Since(start), tt.want)
				}
				config := client.Config{SASL: tt.sasl}
				if printed := fmt.Sprintf("%v %v %+v %#v", err, &m.log, config, config); strings.Contains(printed, "hunter2") {
					t.Errorf("the secret shows in %s", printed)
				}
			})
		})
	}
}

func TestATokenSourceMayBlockAndFail(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		var isDown atomic.Bool
		source := client.OAuthBearer(func(ctx context.Context) (client.Token, error) {
			select {
			case <-time.After(2 * time.Second):
			case <-ctx.Done():
			}
			if isDown.Load() {
				return client.Token{}, errors.New("the provider is down")
			}
			return client.Token{Value: "t"}, ctx.Err()
		})
		var d diary
		m := w.member(w.demanding("OAUTHBEARER", accepting("n,,\x01auth=Bearer t\x01\x01")), withSASL(source), d.hooks).start(d.handle)
		time.Sleep(5 * sessionLifetime)
		d.want(t, "assigned [orders-0]") // renewals have cost no session

		isDown.Store(true)
		time.Sleep(5 * sessionLifetime)
		isDown.Store(false)
		w.fill(1, 0)
		time.Sleep(2 * time.Minute)
		w.wantCommitted(1)
		if !m.isRunning() || !strings.Contains(m.log.String(), "the provider is down") {
			t.Error("the failure of the source has ended Run, or was not logged")
		}
		must(t, m.stop())
	})
}

func TestATokenSourceThatIgnoresItsContextIsGivenUp(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.fill(1, 0)
		never := make(chan struct{})
		defer close(never)
		var hangs atomic.Bool
		source := client.OAuthBearer(func(context.Context) (client.Token, error) {
			if hangs.Load() {
				<-never
			}
			return client.Token{Value: "t"}, nil
		})
		hangs.Store(true)
		m := w.member(w.demanding("OAUTHBEARER", accepting("n,,\x01auth=Bearer t\x01\x01")), withSASL(source)).start(ignore)
		time.Sleep(time.Second)
		hangs.Store(false)
		time.Sleep(2 * time.Minute)
		w.wantCommitted(1)

		hangs.Store(true)
		time.Sleep(sessionLifetime)
		start := time.Now()
		_ = m.stop() // it may have nothing to commit with
		if took := time.Since(start); took > 32*time.Second {
			t.Errorf("Run waited %v for the source", took)
		}
	})
}

// selfSigned returns a certificate for a host, and a pool that trusts it.
func selfSigned(t *testing.T, host string) (tls.Certificate, *x509.CertPool) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{DNSNames: []string{host}, NotBefore: time.Now(), NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	certificate, err := x509.ParseCertificate(der)
	must(t, err)
	pool := x509.NewCertPool()
	pool.AddCert(certificate)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, pool
}

func TestTLSVerifiesTheBrokersHost(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.fill(1, 0)
		withCertificateFor := func(host string) *member {
			certificate, pool := selfSigned(t, host)
			passOn := func(_ wire.Request, forward func() wire.Response) wire.Response { return forward() }
			server := &tls.Config{Certificates: []tls.Certificate{certificate}, SessionTicketsDisabled: true}
			return w.member(w.behind(server, func() answerer { return passOn }), func(cfg *client.Config) { cfg.TLS = &tls.Config{RootCAs: pool} })
		}
		if err := withCertificateFor("impostor.test").start(ignore).wait(); !errors.As(err, new(x509.HostnameError)) {
			t.Errorf("Run: %v, want the certificate refused", err)
		}
		w.wantCommitted(0)

		host, _, err := net.SplitHostPort(w.Addrs()[0])
		must(t, err)
		m := withCertificateFor(host).start(ignore)
		time.Sleep(time.Second)
		must(t, m.stop())
		w.wantCommitted(1)
	})
}
