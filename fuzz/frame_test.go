package fuzz_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"testing"
	"testing/iotest"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/guard"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func framed(payload []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(payload))), payload...)
}

// refused reports whether there is an error, which must be located within size bytes.
func refused(t *testing.T, err error, size int) bool {
	t.Helper()
	var located *wire.Error
	if err != nil && (!errors.As(err, &located) || located.Offset > size) {
		t.Fatalf("error without a place in the %d bytes: %v", size, err)
	}
	return err != nil
}

func mustBeSame(t *testing.T, err error, pairs ...wire.Message) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	for k := 0; k < len(pairs); k += 2 {
		if diff := msgtest.Diff(pairs[k], pairs[k+1]); diff != "" {
			t.Fatalf("(-first +second):\n%s", diff)
		}
	}
}

// FuzzFrame reads the same bytes as a request, and as a response.
func FuzzFrame(f *testing.F) {
	eachVersion(func(_, _ uint8, m wire.Message, version int16) {
		var frame []byte
		var err error
		var key wire.APIKey
		m = msgtest.New(m)
		if _, err = m.Decode(nil, sample(f, m, version, 2), version); err != nil {
			f.Fatal(err)
		}
		switch m := m.(type) {
		case wire.Request:
			frame, err = kcodec.AppendRequest(nil, &header.Request{APIVersion: version, ClientID: wire.Some("fuzz")}, m)
		case wire.Response:
			key = m.APIKey()
			frame, err = kcodec.AppendResponse(nil, &header.Response{CorrelationID: 7}, m, version)
		default:
			return
		}
		if err != nil {
			f.Fatal(err)
		}
		f.Add(frame[4:], int16(key), version)
	})
	f.Add([]byte("\x00\x00\x00\x07\x00\x23\x00\x00\x00\x00"), int16(kmsg.KeyAPIVersions), int16(99))
	f.Fuzz(func(t *testing.T, payload []byte, key, version int16) {
		for _, input := range [][]byte{framed(payload), payload} {
			for frame := range guard.Sides(input) {
				checkRequest(t, frame)
				if m := kmsg.NewResponse(wire.APIKey(key)); m != nil {
					checkResponse(t, frame, m, version)
				}
			}
		}
	})
}

func checkRequest(t *testing.T, frame []byte) {
	var d wire.Decoder
	var h, h2 header.Request
	body, err := kcodec.DecodeRequestHeader(&d, frame, &h)
	if refused(t, err, len(frame)) {
		return
	}
	raw, err := kcodec.AppendRawRequest(guard.Copy(t, frame)[:0], &h, body)
	body2, err2 := kcodec.DecodeRequestHeader(&d, raw, &h2)
	mustBeSame(t, errors.Join(err, err2), &h, &h2)
	if !bytes.Equal(body, body2) {
		t.Fatalf("the body %x became %x", body, body2)
	}

	var flight kcodec.InFlight[int]
	answered, flightErr := flight.Add(frame, 0)
	refused(t, flightErr, len(frame))

	m, m2 := kmsg.NewRequest(h.APIKey), kmsg.NewRequest(h.APIKey)
	if m == nil {
		return
	}
	_, err = kcodec.DecodeRequest(&d, frame, &h2, m)
	if _, bodyErr := m2.Decode(&d, body, h.APIVersion); refused(t, err, len(frame)) != (bodyErr != nil) {
		t.Fatalf("DecodeRequest: %v; the body alone: %v", err, bodyErr)
	} else if err != nil {
		return
	}
	if produce, ok := m.(*kmsg.ProduceRequest); flightErr != nil || answered == (ok && produce.Acks == 0) {
		t.Fatalf("InFlight.Add = %v, %v for %+v", answered, flightErr, m)
	}
	again, err := kcodec.AppendRequest(guard.Copy(t, frame)[:0], &h, m)
	_, err2 = kcodec.DecodeRequest(nil, again, &h2, m2)
	mustBeSame(t, errors.Join(err, err2), &h, &h2, m, m2)
}

func checkResponse(t *testing.T, frame []byte, m wire.Response, version int16) {
	var h, h2 header.Response
	if _, err := kcodec.DecodeResponse(nil, frame, &h, m, version); refused(t, err, len(frame)) {
		return
	}
	if id, err := kcodec.CorrelationID(frame); err != nil || id != h.CorrelationID {
		t.Fatalf("CorrelationID = %d, %v; want %d", id, err, h.CorrelationID)
	}
	if versions, ok := m.(*kmsg.APIVersionsResponse); ok && versions.ErrorCode == kmsg.CodeUnsupportedVersion {
		// It may have been read at the version asked for, and is written at version 0.
		keys := versions.APIKeys
		for k := range keys {
			keys[k].UnknownTags = nil
		}
		*versions = *kmsg.NewAPIVersionsResponse()
		versions.ErrorCode, versions.APIKeys = kmsg.CodeUnsupportedVersion, keys
	}
	m2 := kmsg.NewResponse(m.APIKey())
	again, err := kcodec.AppendResponse(guard.Copy(t, frame)[:0], &h, m, version)
	_, err2 := kcodec.DecodeResponse(nil, again, &h2, m2, version)
	mustBeSame(t, errors.Join(err, err2), &h, &h2, m, m2)
}

// FuzzReader holds a Reader against a plain split of the stream, however the bytes arrive.
func FuzzReader(f *testing.F) {
	f.Add(append(framed([]byte("one")), framed(make([]byte, 5000))...), uint16(6000), uint8(0))
	f.Add(append(framed(make([]byte, 9000)), framed(make([]byte, 5000))...), uint16(9000), uint8(0xff))
	f.Add([]byte("HTTP/1.1 400 Bad Request"), uint16(100), uint8(1))
	f.Add(append(framed(nil), 0, 0, 0, 9, 1), uint16(100), uint8(2))
	f.Fuzz(func(t *testing.T, stream []byte, limit uint16, delivery uint8) {
		deliver := []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader, iotest.TimeoutReader}
		r := kcodec.NewReader(deliver[int(delivery)%len(deliver)](bytes.NewReader(stream)))
		r.MaxFrameSize = int(limit) + 1
		for turn := 0; ; turn++ {
			next := r.Next
			if delivery>>(2+turn%6)&1 == 1 {
				next = func() ([]byte, error) { return r.AppendNext(nil) }
			}
			frame, err := next()
			if errors.Is(err, iotest.ErrTimeout) {
				continue
			}
			size, want := 0, error(nil)
			if len(stream) >= 4 {
				size = int(int32(binary.BigEndian.Uint32(stream)))
			}
			switch {
			case len(stream) == 0:
				want = io.EOF
			case size < 0:
				want = wire.ErrMalformed
			case size > r.MaxFrameSize:
				want = wire.ErrTooLarge
			case 4+size > len(stream):
				want = io.ErrUnexpectedEOF
			}
			if !errors.Is(err, want) || want == nil && !bytes.Equal(frame, stream[:4+size]) {
				t.Fatalf("Next = %x, %v; want %v, at %x", frame, err, want, stream)
			}
			if want != nil {
				return
			}
			stream = stream[len(frame):]
		}
	})
}

func FuzzPrefixed(f *testing.F) {
	kinds := []wire.Message{
		kmsg.NewConsumerProtocolSubscription(), kmsg.NewConsumerProtocolAssignment(), kmsg.NewOffsetCommitValue(), kmsg.NewGroupMetadataValue(),
	}
	for kind, m := range kinds {
		for version := range m.Schema().MaxVersion + 1 {
			f.Add(uint8(kind), append([]byte{0, byte(version)}, sample(f, m, version, 2)...))
		}
	}
	f.Fuzz(func(t *testing.T, kind uint8, src []byte) {
		m, src := msgtest.New(kinds[int(kind)%len(kinds)]), guard.Copy(t, src)
		version, err := kcodec.DecodePrefixed(nil, src, m)
		if refused(t, err, len(src)) {
			return
		}
		used := msgtest.New(m)
		msgtest.Fill(used, m.Schema().MaxVersion, 2)
		_, err = kcodec.DecodePrefixed(new(wire.Decoder), src, used)
		mustBeSame(t, err, m, used)

		again, err := kcodec.AppendPrefixed(guard.Copy(t, src)[:0], m, version)
		version2, err2 := kcodec.DecodePrefixed(&wire.Decoder{UnsafeStrings: true}, again, used)
		mustBeSame(t, errors.Join(err, err2), m, used)
		if version2 != version {
			t.Fatalf("version %d became %d", version, version2)
		}
	})
}
