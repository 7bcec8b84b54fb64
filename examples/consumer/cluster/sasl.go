package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	"github.com/xdg-go/scram"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/kmsg"
)

// The values of [SASL.Mechanism].
const (
	Plain       = "PLAIN" // sends the password as it is: use it over TLS only
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
)

// SASL says how to authenticate each connection. It needs Kafka 1.0 or later.
type SASL struct {
	Mechanism      string // empty for no authentication
	User, Password string
}

// ErrNeedsSASL means that a broker keeps closing connections right after ApiVersions, as a listener
// does that expects SASL authentication.
var ErrNeedsSASL = errors.New("the listener probably needs SASL authentication")

// A Conversation gives the client's next message for each of the server's, until it is done.
type Conversation interface {
	Step(challenge string) (response string, err error)
	Done() bool
}

// Conversation starts the exchange for one connection.
func (s SASL) Conversation() (Conversation, error) {
	hash := scram.SHA256
	switch s.Mechanism {
	case Plain:
		if strings.Contains(s.User+s.Password, "\x00") {
			return nil, errors.New("the user or the password has a zero byte")
		}
		return &plain{message: "\x00" + s.User + "\x00" + s.Password}, nil
	case ScramSHA512:
		hash = scram.SHA512
	case ScramSHA256:
	default:
		return nil, fmt.Errorf("the mechanism is none of %s, %s and %s", Plain, ScramSHA256, ScramSHA512)
	}
	// Kafka does not normalize passwords with SASLprep, so neither may its clients.
	client, err := hash.NewClientUnprepped(s.User, s.Password, "")
	if err != nil {
		return nil, err
	}
	return client.NewConversation(), nil
}

type plain struct {
	message string
	steps   int
}

func (p *plain) Step(string) (string, error) { p.steps++; return p.message, nil }
func (p *plain) Done() bool                  { return p.steps > 1 }

func (cn *conn) authenticate(ctx context.Context, s SASL) error {
	talk, err := s.Conversation()
	if err != nil {
		return err
	}
	version, err := kcodec.Negotiate(cn.versions, kmsg.KeySASLAuthenticate, 0, 2)
	if err != nil {
		return err
	}
	hello, offer := kmsg.NewSASLHandshakeRequest(), kmsg.NewSASLHandshakeResponse()
	hello.Mechanism = s.Mechanism
	switch err := cn.roundTrip(ctx, 1, hello, offer, nil); {
	case err != nil:
		return err
	case offer.ErrorCode == kmsg.CodeIllegalSASLState:
		return fmt.Errorf("%w: the listener does not use SASL", offer.ErrorCode.Err())
	case offer.ErrorCode != kmsg.CodeNone:
		return fmt.Errorf("%w: the listener offers %q", offer.ErrorCode.Err(), offer.Mechanisms)
	}
	req, resp := kmsg.NewSASLAuthenticateRequest(), kmsg.NewSASLAuthenticateResponse()
	for {
		message, err := talk.Step(string(resp.AuthBytes)) // SCRAM's last step verifies the server
		if err != nil || talk.Done() {
			return err
		}
		req.AuthBytes = []byte(message)
		if err := cn.roundTrip(ctx, version, req, resp, nil); err != nil {
			return err
		}
		if err := resp.ErrorCode.Err(); err != nil {
			return fmt.Errorf("%w: %q", err, resp.ErrorMessage.V)
		}
	}
}

// suspectSASL returns the error for a failed request. A SASL listener answers ApiVersions to anyone,
// and hangs up on any other request without a word. When that has happened a few times, and no
// request has ever been answered, the error is ErrNeedsSASL, which is not retriable.
func (c *Client) suspectSASL(err error) error {
	if hungUp(err) && c.cfg.SASL.Mechanism == "" && !c.answered.Load() && c.hangUps.Add(1) > 3 {
		return fmt.Errorf("the broker closes every connection without an answer: %w", ErrNeedsSASL)
	}
	return err
}

func hungUp(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) }
