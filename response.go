package kcodec

import (
	"encoding/binary"

	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/framing"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// AppendResponse appends a frame with the header h and the body m, at the version of the request.
// An ApiVersions response with UNSUPPORTED_VERSION gets a version 0 body, whatever was asked.
func AppendResponse(dst []byte, h *header.Response, m wire.Response, version int16) ([]byte, error) {
	key, schema := m.APIKey(), m.Schema()
	head, err := h.AppendTo(beginFrame(dst), header.ResponseVersion(key, schema.Flexible(version)))
	if err != nil {
		return dst, err
	}
	out, err := m.AppendTo(head, version)
	if key == kmsg.KeyAPIVersions && (err != nil || refusesVersion(out[len(head):])) {
		// The bytes tell the error code for any type of m, one that the caller generated too.
		if v0, errV0 := m.AppendTo(head, 0); err == nil || errV0 == nil && refusesVersion(v0[len(head):]) {
			out, err = v0, errV0
		}
	}
	if err != nil {
		return dst, err
	}
	return endFrame(dst, out, schema, version)
}

// DecodeResponse sets h and m from the frame that answers a request of the given version, and
// returns the bytes of the frame that follow the body; those are no error.
//
// An ApiVersions response with UNSUPPORTED_VERSION has a version 0 body, whatever was asked, and
// is read as such. Pass it to [Negotiate] to learn the version to ask again with.
func DecodeResponse(d *wire.Decoder, frame []byte, h *header.Response, m wire.Response, version int16) (rest []byte, err error) {
	key, schema := m.APIKey(), m.Schema()
	if err := checkFrame(frame, schema, version); err != nil {
		return nil, err
	}
	body, err := h.Decode(d, frame[sizeLen:], header.ResponseVersion(key, schema.Flexible(version)))
	if err != nil {
		return nil, framing.Shift(err, sizeLen)
	}
	if key != kmsg.KeyAPIVersions || !refusesVersion(body) {
		return framing.DecodeTail(d, frame, body, m, version)
	}
	if rest, err = framing.DecodeTail(d, frame, body, m, 0); err != nil {
		// Java's client also takes a refusal in the version that it asked for.
		if rest, errAsked := m.Decode(d, body, version); errAsked == nil {
			return rest, nil
		}
	}
	return rest, err
}

// refusesVersion reports whether an ApiVersions body, of any version, has UNSUPPORTED_VERSION.
func refusesVersion(body []byte) bool {
	return len(body) >= 2 && wire.ErrorCode(binary.BigEndian.Uint16(body)) == kmsg.CodeUnsupportedVersion
}

// CorrelationID returns the correlation id of a response frame. A response names neither its API
// nor its version, so this is how a client or a proxy finds the request that it answers.
func CorrelationID(responseFrame []byte) (int32, error) {
	var h header.Response
	if err := checkFrame(responseFrame, h.Schema(), 0); err != nil {
		return 0, err
	}
	if _, err := h.Decode(nil, responseFrame[sizeLen:], 0); err != nil {
		return 0, framing.Shift(err, sizeLen)
	}
	return h.CorrelationID, nil
}
