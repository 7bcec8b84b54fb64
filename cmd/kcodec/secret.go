package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// saslState follows a connection's login.
type saslState struct {
	active bool // no request but the handshake and SaslAuthenticate has come since a handshake
	tokens int  // frames without a header that may still follow a handshake of version 0
}

// follow takes note of a request, and of its bytes that were not decoded. m is nil if none were.
func (s *saslState) follow(m wire.Request, version int16, undecoded []byte) {
	switch m := m.(type) {
	case nil, *kmsg.SASLAuthenticateRequest:
	case *kmsg.SASLHandshakeRequest:
		*s = saslState{active: true}
		switch {
		case version > 0:
		case m.Mechanism == "PLAIN":
			s.tokens = 1
		case strings.HasPrefix(m.Mechanism, "SCRAM-"):
			s.tokens = 2
		default:
			s.tokens = math.MaxInt
		}
	default:
		*s = saslState{}
	}
	s.active = s.active || looksSecret.Match(undecoded)
}

// takeToken reports whether the current frame is a bare SASL token.
func (s *saslState) takeToken(decodesAsRequest bool) bool {
	if s.tokens == 0 || decodesAsRequest {
		return false
	}
	s.tokens--
	return true
}

func holdsSecrets(m wire.Message) bool {
	keyed, ok := m.(interface{ APIKey() wire.APIKey })
	return ok && keyed.APIKey() == kmsg.KeySASLAuthenticate
}

func (d *decoder) printSecret(data []byte) {
	if d.secrets || len(data) == 0 {
		d.out.base64(data)
		return
	}
	d.out.string(fmt.Sprintf("(%d bytes masked; -secrets shows them)", len(data)))
}

// looksSecret finds a login where damage, or a wrong flag, keeps it from being decoded as one.
var looksSecret = regexp.MustCompile(`(?s)` + strings.Join([]string{
	`\x05PLAIN|\x06GSSAPI|\x0bOAUTHBEARER|\x0dSCRAM-`,          // a handshake's mechanism
	`\x00\x00(.?[^\x00]|[^\x00].)\x00\x24\x00[\x00-\x03]`,      // the size, key and version of a SaslAuthenticate frame
	`\x00[^\x00-\x1f\x{fffd}]+\x00[^\x00-\x1f\x{fffd}]+\x00?$`, // PLAIN: the user, then the password up to the end
	`[ny],(a=[^,]*)?,(n=|\x01)|auth=Bearer `,                   // the first token of SCRAM and OAUTHBEARER
	`c=[[:alnum:]+/=]+,r=|r=[!-~]+,s=`,                         // SCRAM's proof, and its salt
}, "|"))

// mayStartInSecret reports whether a wrong size in a login may have put the start of the current
// frame inside a token, whose bytes then pass for a size: no frame of a login comes near 64 KiB.
func (d *decoder) mayStartInSecret() bool {
	inLogin := d.sasl.active || d.frames > 1 && holdsSecrets(d.response)
	return inLogin && !d.secrets && !bytes.HasPrefix(d.input[d.start:], []byte{0, 0})
}

// secretsFrom returns where in the input an excerpt of the current frame must start to mask.
// The frame did not decode, so nothing tells where a secret ends.
func (d *decoder) secretsFrom() int {
	frame := d.input[d.start:d.end]
	from := len(frame)
	if d.secrets {
		return d.end
	}
	if found := looksSecret.FindIndex(frame); found != nil {
		from = found[0]
	}
	isAuthenticate := len(frame) >= 6 && wire.APIKey(binary.BigEndian.Uint16(frame[4:])) == kmsg.KeySASLAuthenticate
	switch {
	case holdsSecrets(d.body):
		from = 0
	case d.frames == 0:
	case d.mayStartInSecret():
		from = 0
	case d.response == nil && isAuthenticate && d.sasl.tokens == 0:
		return d.start + min(len(frame), 12) // its size, key, version and correlation id are harmless
	case d.sasl.active || holdsSecrets(d.response):
		from = min(from, 4)
	}
	return d.start + from
}
