package conn

import (
	"errors"
	"fmt"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/kmsg"
)

// ErrCredentialPending is what Authenticate returns while its credential is on its way.
var ErrCredentialPending = errors.New("the credential is not ready yet")

const (
	credentialPause = 50 * time.Millisecond
	// loginGap is the least time between two logins on a connection. Kafka refuses any that is sooner.
	loginGap = time.Second
	// maxSASLSteps is far more than any mechanism takes.
	maxSASLSteps = 32
)

// A Conversation is the client's side of a SASL exchange.
type Conversation interface {
	Step(challenge string) (response string, err error)
	Done() bool
}

// A login is a connection's SASL session (KIP-368).
type login struct {
	loggedInAt pace.Time
	renewAt    pace.Time // 0 if the session does not end
	isUsed     bool      // a request has been sent in it, so that even the shortest session serves one
	steps      int
}

func (l *Link) mustLogInAgain() bool {
	return l.renewAt != 0 && l.isUsed && l.pool.clock.Reached(l.renewAt)
}

// logInAgain renews the session. With a credential that is cached until it expires, each session is
// shorter than the last, and the shortest can only be renewed on another connection.
func (l *Link) logInAgain() {
	if l.pool.clock.Reached(l.loggedInAt.Add(loginGap)) {
		l.authenticate()
		return
	}
	l.HangUp()
	l.retry.Fail(l.pool.clock)
	l.awaitPause()
}

// authenticate runs the SASL exchange, if there is one, and goes on to the gate.
func (l *Link) authenticate() {
	cfg := &l.pool.cfg
	l.state = greeting
	if cfg.Mechanism == "" {
		l.passGate()
		return
	}
	version, err := l.Version(kmsg.KeySASLAuthenticate, false)
	var talk Conversation
	if err == nil {
		talk, err = cfg.Authenticate(l.addr)
	}
	if errors.Is(err, ErrCredentialPending) {
		l.state = needsCredential
		l.pausedUntil = l.pool.clock.After(credentialPause)
		l.awaitPause()
		return
	}
	if err != nil {
		l.fail(action.Fail, l.saslError(err))
		return
	}
	l.login = login{}
	req := kmsg.NewSASLHandshakeRequest()
	req.Mechanism = cfg.Mechanism
	resp := kmsg.NewSASLHandshakeResponse()
	l.handshake(req, resp, 1, func() error {
		switch resp.ErrorCode {
		case kmsg.CodeNone:
			return l.converse(talk, version, kmsg.NewSASLAuthenticateResponse())
		case kmsg.CodeIllegalSASLState:
			return l.saslError(fmt.Errorf("%w: the listener does not use SASL", resp.ErrorCode.Err()))
		}
		return l.saslError(fmt.Errorf("%w: the listener offers %q", resp.ErrorCode.Err(), resp.Mechanisms))
	})
}

// converse answers the server's last message, which is in resp.
func (l *Link) converse(talk Conversation, version int16, resp *kmsg.SASLAuthenticateResponse) error {
	if err := resp.ErrorCode.Err(); err != nil {
		return l.saslError(fmt.Errorf("%w: %q", err, resp.ErrorMessage.V))
	}
	message, err := talk.Step(string(resp.AuthBytes)) // SCRAM's last step verifies the server
	if err != nil {
		return l.saslError(err)
	}
	if talk.Done() {
		l.loggedIn(resp.SessionLifetimeMs)
		return nil
	}
	l.steps++
	if l.steps > maxSASLSteps {
		return l.saslError(fmt.Errorf("the exchange has not ended after %d steps", maxSASLSteps))
	}
	req := kmsg.NewSASLAuthenticateRequest()
	req.AuthBytes = []byte(message)
	l.handshake(req, resp, version, func() error { return l.converse(talk, version, resp) })
	return nil
}

func (l *Link) loggedIn(lifetimeMs int64) {
	l.loggedInAt = l.pool.clock.Now()
	if lifetimeMs > 0 {
		lifetime := time.Duration(min(lifetimeMs, pace.Longest.Milliseconds())) * time.Millisecond
		l.renewAt = l.loggedInAt.Add(lifetime / 5 * 4)
	}
	l.passGate()
}

func (l *Link) saslError(err error) error {
	return fmt.Errorf("authenticating with %s: %w", l.pool.cfg.Mechanism, err)
}
