package proxy_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/wire"
)

// clientIDsSent passes a request with each id through a Session, all in one buffer, and returns the ids
// that the broker gets.
func clientIDsSent(t *testing.T, rename func(string) string, ids []wire.Null[string]) (sent []wire.Null[string]) {
	t.Helper()
	session := must(proxy.NewSession(proxy.Config{
		Address:  func(_ int32, host string, port int32) (string, int32, error) { return host, port, nil },
		ClientID: rename,
	}))
	var frame []byte
	for _, id := range ids {
		frame = must(kcodec.AppendRequest(frame[:0], &header.Request{ClientID: id}, kmsg.NewHeartbeatRequest()))
		if err := session.FromClient(frame); err != nil {
			t.Fatal(err)
		}
		var toBroker bytes.Buffer
		if err := session.WriteToBroker(&toBroker); err != nil {
			t.Fatal(err)
		}
		var h header.Request
		must(kcodec.DecodeRequestHeader(nil, toBroker.Bytes(), &h))
		sent = append(sent, h.ClientID)
	}
	return sent
}

func TestClientIDsOutliveTheirFrames(t *testing.T) {
	ids := []wire.Null[string]{{}, wire.Some("one"), wire.Some("one"), wire.Some("two"), wire.Some(""), {}}
	if sent := clientIDsSent(t, nil, ids); !slices.Equal(sent, ids) {
		t.Errorf("the broker gets %v, want %v", sent, ids)
	}

	var asked []string
	sent := clientIDsSent(t, func(own string) string {
		asked = append(asked, own)
		return "acme." + own
	}, ids)
	if want := []string{"", "one", "two", "", ""}; !slices.Equal(asked, want) {
		t.Errorf("ClientID was given %q, want %q", asked, want)
	}
	for k, id := range ids {
		if want := wire.Some("acme." + id.V); sent[k] != want {
			t.Errorf("for %v the broker gets %v, want %v", id, sent[k], want)
		}
	}
}
