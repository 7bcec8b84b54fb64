package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xdg-go/scram"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
)

// SASL is a way to authenticate connections. The zero value is none. Get one from [Plain], [ScramSHA256],
// [ScramSHA512] or [OAuthBearer], or from [NewSASL] for another mechanism. It needs Kafka 1.0 or later.
//
// It holds its secrets in a function, so printing a [Config] does not show them.
type SASL struct {
	mechanism string
	start     func(ctx context.Context, addr string) (consumer.Conversation, error)
	mayBlock  bool
	err       error // why it cannot work
}

// NewSASL returns a mechanism of your own, such as AWS_MSK_IAM.
//
// The consumer calls start for each connection, with the broker's host:port, and again before the broker's
// session ends. It may block until ctx ends, and may be called by several goroutines at once. The methods
// of the Conversation must not block.
//
// If start fails before it has ever succeeded, Run ends with its error. Later failures are logged, and
// start is called again.
func NewSASL(mechanism string, start func(ctx context.Context, addr string) (consumer.Conversation, error)) SASL {
	if mechanism == "" || start == nil {
		return SASL{err: errors.New("NewSASL needs a mechanism and a function")}
	}
	return SASL{mechanism: mechanism, start: start, mayBlock: true}
}

// Plain returns the mechanism PLAIN. It sends the password as it is, so use it with TLS.
func Plain(user, password string) SASL {
	if strings.Contains(user+password, "\x00") {
		return SASL{err: errors.New("PLAIN cannot send a user or a password with a zero byte")}
	}
	return SASL{
		mechanism: "PLAIN",
		err:       checkAccount(user, password),
		start: func(context.Context, string) (consumer.Conversation, error) {
			return &oneMessage{message: "\x00" + user + "\x00" + password}, nil
		},
	}
}

// ScramSHA256 returns the mechanism SCRAM-SHA-256.
func ScramSHA256(user, password string) SASL {
	return newScram("SCRAM-SHA-256", scram.SHA256, user, password)
}

// ScramSHA512 returns the mechanism SCRAM-SHA-512.
func ScramSHA512(user, password string) SASL {
	return newScram("SCRAM-SHA-512", scram.SHA512, user, password)
}

func newScram(mechanism string, hash scram.HashGeneratorFcn, user, password string) SASL {
	// Kafka does not normalize passwords with SASLprep, so neither may its clients.
	// One Client serves all connections, as it keeps the keys that it has derived.
	account, err := hash.NewClientUnprepped(user, password, "")
	return SASL{
		mechanism: mechanism,
		err:       errors.Join(checkAccount(user, password), err),
		start: func(context.Context, string) (consumer.Conversation, error) {
			return scramConversation{account.NewConversation()}, nil
		},
	}
}

// maxScramIterations is 64 times what Kafka allows. Deriving a key holds up the whole consumer.
const maxScramIterations = 1 << 20

type scramConversation struct{ *scram.ClientConversation }

func (c scramConversation) Step(challenge string) (string, error) {
	for attribute := range strings.SplitSeq(challenge, ",") {
		count, isIterations := strings.CutPrefix(attribute, "i=")
		if n, _ := strconv.Atoi(count); isIterations && n > maxScramIterations {
			return "", fmt.Errorf("the broker asks for %d iterations, and the limit is %d", n, maxScramIterations)
		}
	}
	return c.ClientConversation.Step(challenge)
}

func checkAccount(user, password string) error {
	if user == "" || password == "" {
		return errors.New("the SASL user or password is empty")
	}
	return nil
}

// A Token is the credential of OAUTHBEARER.
type Token struct {
	Value      string            // the access token
	Extensions map[string]string // such as Confluent Cloud's logicalCluster (KIP-342)
}

// OAuthBearer returns the mechanism OAUTHBEARER. The source is called as the function of [NewSASL] is: for
// each connection and each renewal. It may block, and should keep its token until that is about to expire.
func OAuthBearer(source func(ctx context.Context) (Token, error)) SASL {
	if source == nil {
		return SASL{err: errors.New("OAuthBearer needs a token source")}
	}
	return NewSASL("OAUTHBEARER", func(ctx context.Context, _ string) (consumer.Conversation, error) {
		token, err := source(ctx)
		if err != nil {
			return nil, fmt.Errorf("getting a token: %w", err)
		}
		message, err := token.message()
		if err != nil {
			return nil, err
		}
		return &oneMessage{message: message}, nil
	})
}

// What RFC 7628 allows in the client's message.
var (
	tokenSyntax          = regexp.MustCompile(`^[!-~]+$`)
	extensionKeySyntax   = regexp.MustCompile(`^[A-Za-z]+$`)
	extensionValueSyntax = regexp.MustCompile(`^[!-~ \t\r\n]+$`)
)

func (t Token) message() (string, error) {
	value := strings.TrimSpace(t.Value) // a token from a file ends with a line break
	if !tokenSyntax.MatchString(value) {
		return "", errors.New("the token is empty, or has spaces or characters other than printable ASCII")
	}
	message := "n,,\x01auth=Bearer " + value + "\x01"
	for _, key := range slices.Sorted(maps.Keys(t.Extensions)) {
		if key == "auth" || !extensionKeySyntax.MatchString(key) || !extensionValueSyntax.MatchString(t.Extensions[key]) {
			return "", fmt.Errorf("the token's extension %q needs a name of letters other than auth, and a value of printable ASCII", key)
		}
		message += key + "=" + t.Extensions[key] + "\x01"
	}
	return message + "\x01", nil
}

// oneMessage is the exchange of PLAIN and OAUTHBEARER: the client sends its credential, and the broker
// accepts it with an empty answer.
type oneMessage struct {
	message        string
	sent, accepted bool
}

func (m *oneMessage) Step(challenge string) (string, error) {
	switch {
	case !m.sent:
		m.sent = true
		return m.message, nil
	case challenge != "": // this is how OAUTHBEARER refuses, with no error code
		return "", fmt.Errorf("%w: the broker has refused the credential: %q", kmsg.CodeSASLAuthenticationFailed.Err(), challenge)
	}
	m.accepted = true
	return "", nil
}

func (m *oneMessage) Done() bool { return m.accepted }
