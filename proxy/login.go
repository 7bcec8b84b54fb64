package proxy

import (
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// bareTokens has the number of tokens that a client sends after SaslHandshake v0, by mechanism. They have
// no header, so only their number tells them from requests, which must not pass unjudged. That of GSSAPI
// varies.
var bareTokens = map[string]int{"PLAIN": 1, "OAUTHBEARER": 1, "SCRAM-SHA-256": 2, "SCRAM-SHA-512": 2}

// A login follows a SASL exchange that has begun with SaslHandshake v0. With v1, tokens come in requests
// like any other.
type login struct {
	awaitsHandshake bool // what the client sends next depends on the broker's answer, so it is held
	tokensLeft      int
}

func (l *login) handshakeAnswered(code wire.ErrorCode) {
	l.awaitsHandshake = false
	if code != 0 {
		l.tokensLeft = 0
	}
}

func (s *Session) passHandshake(x *exchange, req *kmsg.SASLHandshakeRequest, body []byte) error {
	// An earlier response may still need a lookup, and a broker takes none in the middle of a login.
	if s.exchanges.len() > 0 {
		return errMustWait
	}
	if x.version == 0 {
		tokens, known := bareTokens[req.Mechanism]
		if !known {
			return s.refuse(x, req, kmsg.CodeUnsupportedSASLMechanism)
		}
		s.login = login{awaitsHandshake: true, tokensLeft: tokens}
	}
	return s.passBody(x, body, true)
}

func (s *Session) passToken(frame []byte) {
	s.login.tokensLeft--
	s.toBroker.due = append(s.toBroker.due, frame...)
	s.await(&exchange{isToken: true})
}
