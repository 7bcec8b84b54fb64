package brokers

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func handshake(c *conn, version int16, mechanism string) *kmsg.SASLHandshakeResponse {
	return send[*kmsg.SASLHandshakeResponse](c, version, &kmsg.SASLHandshakeRequest{Mechanism: mechanism})
}

func plainToken(password string) []byte { return []byte("\x00" + User + "\x00" + password) }

// logIn authenticates with SASL/PLAIN, and then makes a request that needs it.
func (p *probe) logIn(handshakeVersion, authenticateVersion int16) {
	c, token := dial(p.t, p.k.SASLAddr), plainToken(Password)
	equal(p.t, "the answer to the handshake", handshake(c, handshakeVersion, "PLAIN").ErrorCode, kmsg.CodeNone)
	if handshakeVersion == 0 { // tokens then travel in frames of their own, with no header
		answer, err := c.exchange(append(binary.BigEndian.AppendUint32(nil, uint32(len(token))), token...))
		grouptest.Check(p.t, err)
		equal(p.t, "the broker's token", string(answer), "\x00\x00\x00\x00")
	} else {
		resp := send[*kmsg.SASLAuthenticateResponse](c, authenticateVersion, &kmsg.SASLAuthenticateRequest{AuthBytes: token})
		equal(p.t, "the answer to the password", resp.ErrorCode, kmsg.CodeNone)
	}
	req := kmsg.NewMetadataRequest()
	kmsg.AddSome(&req.Topics).Name = wire.Some(p.Topic)
	broker := send[*kmsg.MetadataResponse](c, p.newest(kmsg.KeyMetadata), req).Brokers[0]
	equal(p.t, "the listener", fmt.Sprint(broker.Host, ":", broker.Port), p.k.SASLAddr)
	maps.Copy(p.answered, c.answered)
}

func testSASLRefusals(t *testing.T, k *kafka) {
	refused := handshake(dial(t, k.SASLAddr), 1, "OAUTHBEARER")
	if refused.ErrorCode != kmsg.CodeUnsupportedSASLMechanism || !slices.Contains(refused.Mechanisms, "PLAIN") {
		t.Errorf("a mechanism that is off got %+v, want UNSUPPORTED_SASL_MECHANISM and a list with PLAIN", refused)
	}

	c := dial(t, k.SASLAddr)
	handshake(c, 1, "PLAIN")
	resp := send[*kmsg.SASLAuthenticateResponse](c, 0, &kmsg.SASLAuthenticateRequest{AuthBytes: plainToken("mistyped")})
	if resp.ErrorCode != kmsg.CodeSASLAuthenticationFailed || resp.ErrorMessage.V == "" {
		t.Errorf("a wrong password got %+v, want SASL_AUTHENTICATION_FAILED and a message", resp)
	}
}
