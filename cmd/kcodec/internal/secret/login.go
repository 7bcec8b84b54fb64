package secret

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/frame"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// After a SaslHandshake of version 0, and in the GSSAPI of Kafka 0.9, which has no handshake, tokens
// travel bare: in frames without a header.

// wary is set while the next frame may be part of a login, or may start in the middle of another
// frame because the last one had a wrong size.
type wary bool

// from returns where in the next frame a secret may start, as far as the frames before it tell.
func (w wary) from(data []byte) int {
	switch {
	case !bool(w):
		return Nowhere
	case bytes.HasPrefix(data, []byte{0, 0}): // no frame of a login comes near 64 KiB
		return frame.SizeLen
	}
	return 0
}

// A Client follows the frames that a client sent. The zero value is at the start of a connection.
type Client struct {
	wary   wary
	tokens int  // bare ones that may still come
	over   bool // a request has come that a broker takes only after authentication
}

// Broken returns where a secret may start in a frame whose size is wrong.
func (c *Client) Broken(data []byte) (from int) {
	switch from = c.wary.from(data); {
	case from == 0 || c.tokens > 0:
	case frame.StartsGSSAPI(data):
		return frame.SizeLen
	case len(data) >= frame.RequestHeadLen && slices.ContainsFunc(secretAPIs(), func(api wire.API) bool { return api.Key == frame.APIKey(data) }):
		return frame.RequestHeadLen
	}
	return from
}

// Next takes the next frame, and the outcome of decoding it. It returns where in the frame a
// secret may start, and whether all of it is a bare token.
func (c *Client) Next(data []byte, r *frame.Request, err error) (from int, token bool) {
	from = c.Broken(data)
	if c.tokens == 0 && (!c.over && frame.StartsGSSAPI(data) || isKerberos(data)) {
		c.tokens = math.MaxInt
	}
	if c.tokens > 0 && (err != nil || r.Body == nil) {
		c.tokens--
		c.wary = true
		return from, true
	}
	if !r.Plausible { // the frame could be of any API
		from = min(from, frame.RequestHeadLen)
	}
	c.wary = wary(c.follow(r) || len(r.Rest) > 0)
	return from, false
}

// Cut takes the place of Next for a frame that the capture has only in part. It may have been a handshake.
func (c *Client) Cut() { c.wary = true }

// follow takes note of a request, and reports whether it may be part of a login.
func (c *Client) follow(r *frame.Request) bool {
	switch m := r.Body.(type) {
	case nil, *kmsg.SASLAuthenticateRequest:
		return true
	case *kmsg.SASLHandshakeRequest:
		switch {
		case r.Header.APIVersion > 0:
			c.tokens = 0
		case m.Mechanism == "PLAIN":
			c.tokens = 1
		case strings.HasPrefix(m.Mechanism, "SCRAM-"):
			c.tokens = 2
		default:
			c.tokens = math.MaxInt
		}
		return true
	}
	c.tokens, c.over = 0, c.over || r.Header.APIKey != kmsg.KeyAPIVersions
	return false
}

// A Broker follows the frames that a broker sent. The zero value is at the start of a connection.
type Broker struct {
	// Cut says that the capture lacks frames, so that a login may have gone unseen.
	Cut bool

	wary   wary
	tokens bool // bare ones may come
}

// Unknown returns where a secret may start in a frame that may answer any request.
func (b *Broker) Unknown(data []byte) (from int) { return min(b.wary.from(data), frame.SizeLen) }

// Answer returns where a secret may start in a frame that answers a request for m. passed says that
// it was found out of order.
func (b *Broker) Answer(data []byte, m wire.Response, passed bool) (from int) {
	switch {
	case passed:
		return b.Unknown(data)
	case holdsSecrets(m.Schema()):
		return min(b.wary.from(data), frame.ResponseHeadLen)
	}
	return b.wary.from(data)
}

// Answered takes note of whether an answer had the size of its body, and whether the next frame is
// the one after it. A bare token counts as an answer that had not.
func (b *Broker) Answered(exact, inStep bool) { b.wary = wary(!exact) || b.wary && wary(!inStep) }

// ShowsID reports whether the correlation id of a frame that answers no request may be printed.
// After a wrong size or in a login, what stands in its place may be part of a secret.
func (b *Broker) ShowsID(m *Mask) bool { return m.Show || !bool(b.wary) && !b.Cut }

// Alone returns where a secret may start in a frame that is said to hold m, with no request to confirm it.
func (b *Broker) Alone(data []byte, m wire.Response) (from int) {
	if holdsSecrets(m.Schema()) {
		return b.Unknown(data)
	}
	return b.wary.from(data)
}

// IsToken takes such a frame, and the outcome of decoding it. It reports whether it is a bare token.
func (b *Broker) IsToken(data []byte, r *frame.Response, err error) bool {
	if isKerberos(data) || b.tokens && (err != nil || len(r.Rest) > 0) {
		b.tokens, b.wary = true, true
		return true
	}
	handshake, ok := r.Body.(*kmsg.SASLHandshakeResponse)
	b.tokens = ok && r.Version == 0 && handshake.ErrorCode == 0
	b.wary = wary(b.tokens || holdsSecrets(r.Body.Schema()) || len(r.Rest) > 0)
	return false
}

// kerberosOID is 1.2.840.113554.1.2.2 in DER, which follows that tag and a length.
var kerberosOID = []byte{0x06, 0x09, 0x2a, 0x86, 0x48, 0x86, 0xf7, 0x12, 0x01, 0x02, 0x02}

// isKerberos is stricter than frame.StartsGSSAPI, for where a correlation id could start with the tag.
func isKerberos(data []byte) bool {
	return frame.StartsGSSAPI(data) && bytes.Contains(data[:min(len(data), 32)], kerberosOID)
}
