package kcodec_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// Plain headers have a fast path, which must give what package header gives.

// framed returns a frame of the two messages' own bytes, or the first error.
func framed(h wire.Message, headerVersion int16, m wire.Message, version int16) ([]byte, error) {
	out, err := h.AppendTo(make([]byte, 4), headerVersion)
	if err == nil {
		out, err = m.AppendTo(out, version)
	}
	binary.BigEndian.PutUint32(out, uint32(len(out)-4))
	return out, err
}

// dirty returns one byte, and room that is not zero.
func dirty() []byte { return bytes.Repeat([]byte{0xa5}, 100)[:1] }

func TestPlainRequestHeaders(t *testing.T) {
	ids := []wire.Null[string]{
		{}, wire.Some(""), wire.Some("a"), {V: "not valid"},
		wire.Some(strings.Repeat("x", math.MaxInt16)), wire.Some(strings.Repeat("x", math.MaxInt16+1)),
	}
	for _, m := range []wire.Request{kmsg.NewHeartbeatRequest(), kmsg.NewControlledShutdownRequest()} {
		for version := range m.Schema().MaxVersion + 1 {
			for _, id := range ids {
				h := &header.Request{APIKey: m.APIKey(), APIVersion: version, CorrelationID: -2, ClientID: id}
				want, wantErr := framed(h, header.RequestVersion(m.APIKey(), version, m.Schema().Flexible(version)), m, version)
				got, err := kcodec.AppendRequest(dirty(), h, m)
				if (err != nil) != (wantErr != nil) || err == nil && !bytes.Equal(got[1:], want) {
					t.Fatalf("%v v%d from %.9q: got %.40x, %v; want %.40x, %v", m.APIKey(), version, id.V, got[1:], err, want, wantErr)
				}
			}
		}
	}
}

func TestPlainResponseHeaders(t *testing.T) {
	m := kmsg.NewHeartbeatResponse()
	for version, headerVersion := range []int16{0, 0, 0, 0, 1} {
		sent := &header.Response{CorrelationID: -2}
		want, err := framed(sent, headerVersion, m, int16(version))
		check(t, err)
		if got, err := kcodec.AppendResponse(dirty(), sent, m, int16(version)); err != nil || !bytes.Equal(got[1:], want) {
			t.Errorf("v%d: got %x, %v; want %x", version, got[1:], err, want)
		}
		for _, h := range []*header.Response{{}, {UnknownTags: []wire.Tag{{Key: 1}}}} {
			if _, err := kcodec.DecodeResponse(nil, want, h, m, int16(version)); err != nil || !wire.Equal(h, sent) {
				t.Errorf("v%d: the header is %+v, %v", version, h, err)
			}
		}
	}
}

func TestInFlightTakesTheHeadersThatDecode(t *testing.T) {
	for _, start := range []string{"000c 0004", "000c 0003", "0007 0000"} {
		for _, rest := range []string{"ffff 00", "fff0 00", "0000 00", "0002 'ab' 00", "0001 'a' 01 05 01 aa", "0001 'a' 80 00", "7fff 00"} {
			whole := frame(start + " 00000007 " + rest)
			for n := 4; n <= len(whole); n++ {
				cut := slices.Clone(whole[:n])
				binary.BigEndian.PutUint32(cut, uint32(n-4))
				var flight kcodec.InFlight[struct{}]
				var h header.Request
				_, wantErr := kcodec.DecodeRequestHeader(nil, cut, &h)
				_, err := flight.Add(cut, struct{}{})
				p, _ := flight.Pop()
				same := p.APIKey == h.APIKey && p.APIVersion == h.APIVersion && p.CorrelationID == h.CorrelationID
				if (err != nil) != (wantErr != nil) || err == nil && !same {
					t.Errorf("%x: got %+v, %v; the header is %+v, %v", cut, p, err, h, wantErr)
				}
			}
		}
	}
}
