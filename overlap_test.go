package kcodec_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// checkOverlaps decodes src from the middle of a buffer, and appends the result at every place of
// that buffer. decode returns the Append call. The bytes must be those that it gives elsewhere.
func checkOverlaps(t *testing.T, src []byte, decode func(d *wire.Decoder, src []byte) func(dst []byte) ([]byte, error)) {
	t.Helper()
	want, err := decode(nil, src)(nil)
	check(t, err)
	margin := len(want) + 1
	for _, d := range []*wire.Decoder{{}, {UnsafeStrings: true}} {
		for _, spare := range []int{0, margin} {
			for at := range margin + len(src) {
				buf := make([]byte, margin+len(src)+spare)
				copy(buf[margin:], src)
				before := bytes.Clone(buf[:at])
				got, err := decode(d, buf[margin:margin+len(src)])(buf[:at])
				if err != nil || !bytes.Equal(got, append(before, want...)) {
					t.Fatalf("%d bytes from the source, UnsafeStrings %v:\n got %x, %v\nwant %x", at-margin, d.UnsafeStrings, got[at:], err, want)
				}
			}
		}
	}
}

var clientIDEdits = map[string]func(string) string{
	"same":    func(id string) string { return id },
	"shorter": func(id string) string { return id[3:] },
	"longer":  func(id string) string { return id + strings.Repeat("x", 30) },
}

const taggedHeader = "0000 0009 00000007 0009 'billing-1' 02 05 03 'tag' 06 05 'other'"

func TestRawRequestOverItsSource(t *testing.T) {
	for name, edit := range clientIDEdits {
		t.Run(name, func(t *testing.T) {
			checkOverlaps(t, frame(taggedHeader+" 'the-body-is-long-enough-to-be-moved-in-several-pieces'"), func(d *wire.Decoder, src []byte) func([]byte) ([]byte, error) {
				var h header.Request
				body, err := kcodec.DecodeRequestHeader(d, src, &h)
				check(t, err)
				h.ClientID.V = edit(h.ClientID.V)
				return func(dst []byte) ([]byte, error) { return kcodec.AppendRawRequest(dst, &h, body) }
			})
		})
	}
}

func TestRawRequestInPlaceAllocatesNothing(t *testing.T) {
	src, buf := frame("000c 0000 00000007 0001 'a' 'body'"), make([]byte, 2000)
	d, h, id := new(wire.Decoder), new(header.Request), strings.Repeat("b", 1000)
	allocatesNothing(t, "AppendRawRequest", func() error {
		body, err := kcodec.DecodeRequestHeader(d, append(buf[:0], src...), h)
		h.ClientID.V = id
		if err == nil {
			_, err = kcodec.AppendRawRequest(buf[:0], h, body)
		}
		return err
	})
}

func TestBodyOverTheSourceOfItsHeader(t *testing.T) {
	checkOverlaps(t, frame(taggedHeader), func(d *wire.Decoder, src []byte) func([]byte) ([]byte, error) {
		var h header.Request
		_, err := kcodec.DecodeRequestHeader(d, src, &h)
		check(t, err)
		return func(dst []byte) ([]byte, error) { return kcodec.AppendRequest(dst, &h, kmsg.NewProduceRequest()) }
	})
	checkOverlaps(t, msgtest.Hex("00000007 01 05 03 'tag'"), func(d *wire.Decoder, src []byte) func([]byte) ([]byte, error) {
		var h header.Response
		_, err := h.Decode(d, src, 1)
		check(t, err)
		return func(dst []byte) ([]byte, error) {
			return kcodec.AppendResponse(dst, &h, kmsg.NewHeartbeatResponse(), 4)
		}
	})
}

// A message's own AppendTo refuses to overwrite its views. The size and the header must not do so
// behind its back.
func TestMessageOverItsSourceIsRightOrRefused(t *testing.T) {
	for _, m := range []wire.Message{kmsg.NewSyncGroupRequest(), kmsg.NewJoinGroupResponse(), kmsg.NewDescribeGroupsResponse(), kmsg.NewConsumerProtocolSubscription()} {
		version, id := m.Schema().MaxVersion, wire.Some(strings.Repeat("c", 40))
		encode := func(dst []byte) ([]byte, error) {
			switch m := m.(type) {
			case wire.Request:
				return kcodec.AppendRequest(dst, &header.Request{APIVersion: version, ClientID: id}, m)
			case wire.Response:
				return kcodec.AppendResponse(dst, &header.Response{UnknownTags: []wire.Tag{{Key: 1, Data: []byte(id.V)}}}, m, version)
			}
			return kcodec.AppendPrefixed(dst, m, version)
		}
		for seed := range int64(6) {
			msgtest.Fill(m, version, seed)
			body, err := m.AppendTo(nil, version)
			check(t, err)
			want, err := encode(nil)
			check(t, err)
			for _, d := range []*wire.Decoder{{}, {UnsafeStrings: true}} {
				for at := range 100 {
					buf := make([]byte, 100+len(want))
					_, err := m.Decode(d, append(buf[at:at], body...), version)
					check(t, err)
					if got, err := encode(buf[:0]); !errors.Is(err, wire.ErrMalformed) && (err != nil || !bytes.Equal(got, want)) {
						t.Fatalf("%s, seed %d, from byte %d, UnsafeStrings %v:\n got %x, %v\nwant %x", m.Schema().Name, seed, at, d.UnsafeStrings, got, err, want)
					}
				}
			}
		}
	}
}
