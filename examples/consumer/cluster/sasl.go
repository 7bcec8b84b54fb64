package cluster

import (
	"errors"
	"fmt"
	"strings"

	"github.com/xdg-go/scram"

	"github.com/kcodec/kcodec/consumer"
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
var ErrNeedsSASL = consumer.ErrNeedsSASL

// A Conversation gives the client's next message for each of the server's, until it is done.
type Conversation = consumer.Conversation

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
