package main

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A login follows the SASL authentication of a client. After a SaslHandshake of version 0, and in
// the GSSAPI of Kafka 0.9, which has no handshake, tokens travel bare: in frames without a header.
type login struct {
	tokens int  // bare ones that may still come
	over   bool // a request has come that a broker takes only after authentication
}

// follow takes note of a frame, and reports whether it is part of a login.
func (l *login) follow(r request) bool {
	if r.token {
		return true
	}
	switch m := r.body.(type) {
	case nil, *kmsg.SASLAuthenticateRequest:
		return true
	case *kmsg.SASLHandshakeRequest:
		switch {
		case r.header.APIVersion > 0:
			l.tokens = 0
		case m.Mechanism == "PLAIN":
			l.tokens = 1
		case strings.HasPrefix(m.Mechanism, "SCRAM-"):
			l.tokens = 2
		default:
			l.tokens = math.MaxInt
		}
		return true
	}
	l.tokens, l.over = 0, l.over || r.header.APIKey != kmsg.KeyAPIVersions
	return false
}

// takeToken reports whether a client's frame is a bare token.
func (l *login) takeToken(frame []byte, decodesAsRequest bool) bool {
	if l.tokens == 0 && (!l.over && startsGSSAPI(frame) || isKerberos(frame)) {
		l.tokens = math.MaxInt
	}
	if l.tokens == 0 || decodesAsRequest {
		return false
	}
	l.tokens--
	return true
}

// requestHeadLen is the length of a request's size, API key, version and correlation id.
const requestHeadLen = sizeLen + 8

func apiKey(request []byte) wire.APIKey {
	return wire.APIKey(binary.BigEndian.Uint16(request[sizeLen:]))
}

// secretFrom returns where in a client's frame a secret may start, should the frame not decode.
func (l *login) secretFrom(p piece) int {
	switch {
	case p.secretFrom == 0 || l.tokens > 0:
	case startsGSSAPI(p.data):
		return sizeLen
	case len(p.data) >= requestHeadLen && slices.ContainsFunc(secretAPIs(), func(api wire.API) bool { return api.Key == apiKey(p.data) }):
		return requestHeadLen
	}
	return p.secretFrom
}

// startsBareTokens reports whether the frames after a response are bare tokens.
func startsBareTokens(r response) bool {
	m, ok := r.body.(*kmsg.SASLHandshakeResponse)
	return ok && r.version == 0 && m.ErrorCode == 0
}

// startsGSSAPI reports whether a frame starts with the tag of a first GSSAPI token (RFC 2743).
// No API key starts with that byte.
func startsGSSAPI(frame []byte) bool { return len(frame) > sizeLen && frame[sizeLen] == 0x60 }

// kerberosOID is 1.2.840.113554.1.2.2 in DER, which follows that tag and a length.
var kerberosOID = []byte{0x06, 0x09, 0x2a, 0x86, 0x48, 0x86, 0xf7, 0x12, 0x01, 0x02, 0x02}

// isKerberos is stricter than startsGSSAPI, for where a correlation id could start with the tag.
func isKerberos(frame []byte) bool {
	return startsGSSAPI(frame) && bytes.Contains(frame[:min(len(frame), 32)], kerberosOID)
}

// openToken starts the object of the current frame, which is a bare token.
func (d *decoder) openToken() {
	d.openFrame()
	d.out.Key("saslToken")
	d.printSecret(d.current.data[sizeLen:])
}
