// Package frame decodes one captured frame, which may be of any API or of none.
package frame

import (
	"encoding/binary"
	"fmt"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

const (
	// SizeLen is the length of a frame's size.
	SizeLen = 4
	// RequestHeadLen is the length of a request's size, API key, version and correlation id.
	RequestHeadLen = SizeLen + 8
	// ResponseHeadLen is the length of a response's size and correlation id.
	ResponseHeadLen = SizeLen + 4
)

// Size returns the length that a frame claims to have, with that of the size.
func Size(frame []byte) int64 { return SizeLen + int64(binary.BigEndian.Uint32(frame)) }

// APIKey returns that of a request.
func APIKey(request []byte) wire.APIKey {
	return wire.APIKey(binary.BigEndian.Uint16(request[SizeLen:]))
}

// APIVersion returns that of a request.
func APIVersion(request []byte) int16 { return int16(binary.BigEndian.Uint16(request[SizeLen+2:])) }

// RequestID returns the correlation id of a request.
func RequestID(request []byte) int32 { return int32(binary.BigEndian.Uint32(request[SizeLen+4:])) }

// ResponseID returns the correlation id of a response.
func ResponseID(response []byte) int32 { return int32(binary.BigEndian.Uint32(response[SizeLen:])) }

// StartsGSSAPI reports whether a frame starts with the tag of a first GSSAPI token (RFC 2743).
// No API key starts with that byte.
func StartsGSSAPI(frame []byte) bool { return len(frame) > SizeLen && frame[SizeLen] == 0x60 }

// A Request is a frame that a client sent.
type Request struct {
	Header    header.Request
	Plausible bool         // the header is that of a request
	Body      wire.Request // nil if the API or the version is unknown
	Rest      []byte       // the bytes that were not decoded
}

// maxPlausibleVersion is far past the newest version of any API.
const maxPlausibleVersion = 255

// A Decoder reuses one message for each API and direction. What it returns is valid until it decodes
// the next frame of that kind, and as long as the bytes of the frame are unchanged.
type Decoder struct {
	strings   wire.Decoder
	request   Request
	requests  map[wire.APIKey]wire.Request
	responses map[wire.APIKey]wire.Response
}

// NewDecoder returns a Decoder that has no messages yet.
func NewDecoder() *Decoder {
	return &Decoder{
		strings:   wire.Decoder{UnsafeStrings: true},
		requests:  make(map[wire.APIKey]wire.Request),
		responses: make(map[wire.APIKey]wire.Response),
	}
}

func reuse[M wire.Message](kept map[wire.APIKey]M, key wire.APIKey, newMessage func(wire.APIKey) M) M {
	m, ok := kept[key]
	if !ok {
		m = newMessage(key)
		kept[key] = m
	}
	return m
}

// ResponseMessage returns the message to pass to Response for an API, or nil if that is unknown.
func (d *Decoder) ResponseMessage(key wire.APIKey) wire.Response {
	return reuse(d.responses, key, kmsg.NewResponse)
}

// Request decodes the header, and the body if its API and version are known. It returns the same
// Request each time, also with an error.
func (d *Decoder) Request(frame []byte) (*Request, error) {
	r := &d.request
	m := d.requestMessage(frame)
	var bodyErr error
	if m != nil {
		r.Plausible = true
		r.Body = m
		r.Rest, bodyErr = kcodec.DecodeRequest(&d.strings, frame, &r.Header, m)
		if bodyErr == nil {
			return r, nil
		}
	}

	// What can be said about the frame depends on whether the header is sound.
	h := &r.Header
	body, err := kcodec.DecodeRequestHeader(&d.strings, frame, h)
	if err == nil && m != nil {
		return r, bodyErr
	}
	r.Body = nil
	r.Rest = body
	r.Plausible = err == nil && h.APIKey >= 0 && h.APIVersion >= 0 && h.APIVersion <= maxPlausibleVersion
	if err == nil && !r.Plausible {
		err = fmt.Errorf("%w: the API key and version are not those of a request", wire.ErrMalformed)
	}
	return r, err
}

// requestMessage returns the message for the API and the version that a frame names, or nil.
func (d *Decoder) requestMessage(frame []byte) wire.Request {
	if len(frame) < RequestHeadLen {
		return nil
	}
	m := reuse(d.requests, APIKey(frame), kmsg.NewRequest)
	if version := APIVersion(frame); m == nil || version < 0 || version > m.Schema().MaxVersion {
		return nil
	}
	return m
}

// A Response is a frame that a broker sent.
type Response struct {
	Header  header.Response
	Body    wire.Response
	Version int16 // of the body
	Rest    []byte
}

// Response decodes a frame into m, as the answer to a request of that version.
func (d *Decoder) Response(frame []byte, m wire.Response, version int16) (r Response, err error) {
	r.Body, r.Version = m, version
	if r.Rest, err = kcodec.DecodeResponse(&d.strings, frame, &r.Header, m, version); err != nil {
		return r, err
	}
	if m, ok := m.(*kmsg.APIVersionsResponse); ok && isVersion0(m, frame[ResponseHeadLen:], len(r.Rest), version) {
		r.Version = 0
	}
	return r, nil
}

// isVersion0 reports whether an ApiVersions body had the layout of version 0, whatever was asked.
func isVersion0(m *kmsg.APIVersionsResponse, body []byte, trailing int, asked int16) bool {
	if m.ErrorCode == kmsg.CodeUnsupportedVersion && m.EncodedSize(0) == len(body)-trailing {
		return true
	}
	_, err := kmsg.NewAPIVersionsResponse().Decode(nil, body, asked)
	return err != nil
}

// RefusesVersion reports whether an ApiVersions response has UNSUPPORTED_VERSION.
func RefusesVersion(response []byte) bool {
	body := response[ResponseHeadLen:]
	return len(body) >= 2 && wire.ErrorCode(binary.BigEndian.Uint16(body)) == kmsg.CodeUnsupportedVersion
}
