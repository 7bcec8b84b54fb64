package kcodec

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/framing"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// AppendRequest appends a frame with the header h and the body m, at version h.APIVersion.
// The API key is m's; h is not changed.
func AppendRequest(dst []byte, h *header.Request, m wire.Request) ([]byte, error) {
	key, schema, version := m.APIKey(), m.Schema(), h.APIVersion
	headerVersion := header.RequestVersion(key, version, schema.Flexible(version))
	if !isPlainRequest(dst, h, headerVersion) {
		return appendAnyRequest(dst, h, m, headerVersion)
	}
	head := beginFrame(dst, plainRequestLen(h, headerVersion))
	out, err := m.AppendTo(head, version)
	if err != nil {
		return dst, err
	}
	putPlainRequest(out[len(dst)+sizeLen:len(head)], h, key)
	if !endFrame(out[len(dst):]) {
		return dst, frameTooLarge(out[len(dst):], schema, version)
	}
	return out, nil
}

// appendAnyRequest is AppendRequest for a header that need not be plain.
func appendAnyRequest(dst []byte, h *header.Request, m wire.Request, headerVersion int16) ([]byte, error) {
	own := detachHeader(dst, h)
	own.APIKey = m.APIKey()
	head := beginFrame(dst, own.EncodedSize(headerVersion))
	out, err := m.AppendTo(head, own.APIVersion)
	if err == nil {
		_, err = own.AppendTo(headerRoom(dst, head, out), headerVersion)
	}
	if err == nil && !endFrame(out[len(dst):]) {
		err = frameTooLarge(out[len(dst):], m.Schema(), own.APIVersion)
	}
	if err != nil {
		return dst, err
	}
	return out, nil
}

// detachHeader returns a copy of h that writing the body to dst cannot change.
func detachHeader(dst []byte, h *header.Request) header.Request {
	own := *h
	own.UnknownTags = detachTags(dst, h.UnknownTags)
	if framing.Overlaps(dst[len(dst):], h.ClientID.V) {
		own.ClientID.V = strings.Clone(h.ClientID.V)
	}
	return own
}

// DecodeRequest sets h and m from a frame, and returns the bytes of the frame that follow the
// body; those are no error. A frame of another API than m's is refused.
//
// If only the body fails, h is set, so that a server can still answer: to an ApiVersions request
// that fails with wire.ErrVersion, it should send UNSUPPORTED_VERSION.
//
// A frame that is cut off gives wire.ErrTruncated. h and m then hold the fields before the cut,
// and defaults for the rest.
func DecodeRequest(d *wire.Decoder, frame []byte, h *header.Request, m wire.Request) (rest []byte, err error) {
	key, version := peekAPI(frame)
	schema, sameAPI := m.Schema(), key == m.APIKey()
	body, err := decodeRequestHeader(d, frame, h, header.RequestVersion(key, version, sameAPI && schema.Flexible(version)))
	if err == nil && sameAPI {
		return framing.DecodeTail(d, frame, body, m, version)
	}
	m.Reset()
	if err == nil {
		err = fmt.Errorf("%w: the frame has API key %d (%[2]v), not %d", wire.ErrMalformed, key, m.APIKey())
		return nil, &wire.Error{Message: schema.Name, Version: version, Field: "APIKey", Offset: sizeLen, Err: err}
	}
	if body != nil && sameAPI {
		_, _ = m.Decode(d, body, version) // the cut is the error to report
	}
	return nil, err
}

// DecodeRequestHeader sets h from the frame of any request, and returns the body. To decode that,
// pass it to the Decode method of kmsg.NewRequest(h.APIKey), with h.APIVersion.
//
// A frame that is cut off gives wire.ErrTruncated. h then holds the fields before the cut, and body
// is the start of the body, or nil if the cut is in the header.
//
// For an API that package kmsg lacks, nothing tells whether the header ends with tagged fields,
// so body is all that follows the client id. It still suits [AppendRawRequest]; for a message
// that you have generated yourself, pass the whole frame to [DecodeRequest].
func DecodeRequestHeader(d *wire.Decoder, frame []byte, h *header.Request) (body []byte, err error) {
	return decodeRequestHeader(d, frame, h, shippedHeaderVersion(peekAPI(frame)))
}

// AppendRawRequest is the inverse of [DecodeRequestHeader]: it appends a frame with the header h
// and a body that is already encoded. dst may be frame[:0], for the frame that h and body came from.
func AppendRawRequest(dst []byte, h *header.Request, body []byte) ([]byte, error) {
	own, version := detachHeader(dst, h), shippedHeaderVersion(h.APIKey, h.APIVersion)
	head := beginFrame(dst, own.EncodedSize(version))
	out := append(head, body...)
	if _, err := own.AppendTo(headerRoom(dst, head, out), version); err != nil {
		return dst, err
	}
	if !endFrame(out[len(dst):]) {
		return dst, frameTooLarge(out[len(dst):], h.Schema(), version)
	}
	return out, nil
}

func shippedHeaderVersion(key wire.APIKey, version int16) int16 {
	api, _ := kmsg.LookupAPI(key)
	return header.RequestVersion(key, version, api.FlexibleVersions.Has(version))
}

// peekAPI reads the two fields that decide the header's version. A frame that is too short for
// them gives zeros, and then fails to decode.
func peekAPI(frame []byte) (key wire.APIKey, version int16) {
	if len(frame) < sizeLen+4 {
		return 0, 0
	}
	return wire.APIKey(binary.BigEndian.Uint16(frame[sizeLen:])), int16(binary.BigEndian.Uint16(frame[sizeLen+2:]))
}

func decodeRequestHeader(d *wire.Decoder, frame []byte, h *header.Request, version int16) ([]byte, error) {
	src, sizeErr := payload(frame, h.Schema(), version)
	body, err := h.Decode(d, src, version)
	if err != nil {
		return nil, cmp.Or(sizeErr, framing.Shift(err, sizeLen))
	}
	return body, sizeErr
}
