package kcodec

import (
	"cmp"
	"encoding/binary"
	"errors"

	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/framing"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// AppendResponse appends a frame with the header h and the body m, at the version of the request.
// An ApiVersions response with UNSUPPORTED_VERSION gets a version 0 body, whatever was asked.
func AppendResponse(dst []byte, h *header.Response, m wire.Response, version int16) ([]byte, error) {
	schema := m.Schema()
	if len(h.UnknownTags) != 0 || !isUsualResponse(schema) {
		return appendAnyResponse(dst, h, m, version)
	}
	head := beginFrame(dst, plainResponseLen(header.ResponseVersion(schema.APIKey.V, schema.Flexible(version))))
	out, err := m.AppendTo(head, version)
	if err != nil {
		return dst, err
	}
	frame := out[len(dst):]
	if !endPlainResponse(frame, len(head)-len(dst), h) {
		return dst, frameTooLarge(frame, schema, version)
	}
	return out, nil
}

// isUsualResponse reports whether s says that it is the schema of another response than ApiVersions,
// which has rules of its own. Asking the message for its key would cost one more call.
func isUsualResponse(s *wire.Schema) bool { return s.APIKey.Valid && s.APIKey.V != kmsg.KeyAPIVersions }

// appendAnyResponse is AppendResponse for a header that need not be plain, and for ApiVersions.
func appendAnyResponse(dst []byte, h *header.Response, m wire.Response, version int16) ([]byte, error) {
	key, schema := m.APIKey(), m.Schema()
	own, headerVersion := *h, header.ResponseVersion(key, schema.Flexible(version))
	own.UnknownTags = detachTags(dst, h.UnknownTags)
	head := beginFrame(dst, own.EncodedSize(headerVersion))
	out, err := m.AppendTo(head, version)
	if key == kmsg.KeyAPIVersions && (err != nil || refusesVersion(out[len(head):])) {
		// The bytes tell the error code for any type of m, one that the caller generated too.
		if v0, errV0 := m.AppendTo(head, 0); err == nil || errV0 == nil && refusesVersion(v0[len(head):]) {
			out, err = v0, errV0
		}
	}
	if err == nil {
		_, err = own.AppendTo(headerRoom(dst, head, out), headerVersion)
	}
	if err == nil && !endFrame(out[len(dst):]) {
		err = frameTooLarge(out[len(dst):], schema, version)
	}
	if err != nil {
		return dst, err
	}
	return out, nil
}

// DecodeResponse sets h and m from the frame that answers a request of the given version, and
// returns the bytes of the frame that follow the body; those are no error.
//
// An ApiVersions response with UNSUPPORTED_VERSION has a version 0 body, whatever was asked, and
// is read as such. Pass it to [Negotiate] to learn the version to ask again with. Some servers
// answer in version 0 without that error, so, as in Java's client, an ApiVersions body that fails
// at the version asked for is read as version 0.
//
// A frame that is cut off gives wire.ErrTruncated. h and m then hold the fields before the cut,
// and defaults for the rest.
func DecodeResponse(d *wire.Decoder, frame []byte, h *header.Response, m wire.Response, version int16) (rest []byte, err error) {
	schema := m.Schema()
	headerVersion := header.ResponseVersion(schema.APIKey.V, schema.Flexible(version))
	if !isPlainResponse(frame, headerVersion) || cap(h.UnknownTags) != 0 || !isUsualResponse(schema) {
		return decodeAnyResponse(d, frame, h, m, version)
	}
	h.CorrelationID = correlationIDOf(frame)
	bodyStart := sizeLen + plainResponseLen(headerVersion)
	rest, err = m.Decode(d, frame[bodyStart:], version)
	if err != nil {
		return nil, framing.Shift(err, bodyStart)
	}
	return rest, nil
}

// decodeAnyResponse is DecodeResponse for a frame that need not be whole or plain, and for ApiVersions.
func decodeAnyResponse(d *wire.Decoder, frame []byte, h *header.Response, m wire.Response, version int16) (rest []byte, err error) {
	key, schema := m.APIKey(), m.Schema()
	src, sizeErr := payload(frame, schema, version)
	body, err := h.Decode(d, src, header.ResponseVersion(key, schema.Flexible(version)))
	if err != nil {
		m.Reset()
		return nil, cmp.Or(sizeErr, framing.Shift(err, sizeLen))
	}
	likelier, other := version, int16(0)
	if key == kmsg.KeyAPIVersions && refusesVersion(body) {
		likelier, other = other, likelier
	}
	rest, err = framing.DecodeTail(d, frame, body, m, likelier)
	switch {
	case sizeErr != nil:
		return nil, sizeErr
	case err == nil || key != kmsg.KeyAPIVersions || errors.Is(err, wire.ErrVersion):
		return rest, err
	}
	if rest, err := m.Decode(d, body, other); err == nil {
		return rest, nil
	}
	return framing.DecodeTail(d, frame, body, m, likelier) // again, so that m goes with the error
}

// refusesVersion reports whether an ApiVersions body, of any version, has UNSUPPORTED_VERSION.
func refusesVersion(body []byte) bool {
	return len(body) >= 2 && wire.ErrorCode(binary.BigEndian.Uint16(body)) == kmsg.CodeUnsupportedVersion
}

// CorrelationID returns the correlation id of a response frame. A response names neither its API
// nor its version, so this is how a client or a proxy finds the request that it answers.
// [InFlight] does that for a whole connection.
//
// A frame that is cut off gives wire.ErrTruncated, along with the id if it has at least 8 bytes.
func CorrelationID(responseFrame []byte) (int32, error) {
	if isPlainResponse(responseFrame, 0) {
		return correlationIDOf(responseFrame), nil
	}
	var h header.Response
	src, sizeErr := payload(responseFrame, h.Schema(), 0)
	if _, err := h.Decode(nil, src, 0); err != nil {
		return 0, cmp.Or(sizeErr, framing.Shift(err, sizeLen))
	}
	return h.CorrelationID, sizeErr
}
