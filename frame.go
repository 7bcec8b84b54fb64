package kcodec

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/kcodec/kcodec/internal/framing"
	"github.com/kcodec/kcodec/wire"
)

// sizeLen is the length of a frame's size prefix.
const sizeLen = 4

func frameSize(frame []byte) int { return int(int32(binary.BigEndian.Uint32(frame))) }

// A frame is written back to front: the body, then the header, then the size. So dst may be the
// buffer that the header and the body were decoded from, and no view is overwritten before it is read.

// beginFrame leaves room for the size and a header of headerLen bytes. It returns dst with that
// room, to which the body is appended.
func beginFrame(dst []byte, headerLen int) []byte { return framing.Reserve(dst, sizeLen+headerLen) }

// headerRoom returns an empty slice of out whose capacity is the room that head, from beginFrame, left.
func headerRoom(dst, head, out []byte) []byte {
	start := len(dst) + sizeLen
	return out[start:start:len(head)]
}

// detachTags returns tags, or a copy of them if writing the body to dst could change their data.
func detachTags(dst []byte, tags []wire.Tag) []wire.Tag {
	if !slices.ContainsFunc(tags, func(t wire.Tag) bool { return framing.Overlaps(dst[len(dst):], t.Data) }) {
		return tags
	}
	tags = slices.Clone(tags)
	for k := range tags {
		tags[k].Data = slices.Clone(tags[k].Data)
	}
	return tags
}

// endFrame fills in the size of frame, and reports whether it fits.
func endFrame(frame []byte) bool {
	size := len(frame) - sizeLen
	binary.BigEndian.PutUint32(frame, uint32(size))
	return size <= math.MaxInt32
}

func frameTooLarge(frame []byte, s *wire.Schema, version int16) error {
	err := fmt.Errorf("%w: a frame of %d bytes; the limit is %d", wire.ErrTooLarge, len(frame)-sizeLen, math.MaxInt32)
	return &wire.Error{Message: s.Name, Version: version, Offset: -1, Err: err}
}

// checkFrame makes sure that frame is one whole frame. s and version name it in the error.
func checkFrame(frame []byte, s *wire.Schema, version int16) error {
	if len(frame) >= sizeLen && frameSize(frame) == len(frame)-sizeLen {
		return nil
	}
	return &wire.Error{Message: s.Name, Version: version, Field: "frame size", Err: sizeMismatch(frame)}
}

// payload returns what follows the size of a frame that is whole or cut off, and nil for any other.
// The error is that of checkFrame.
func payload(frame []byte, s *wire.Schema, version int16) ([]byte, error) {
	err := checkFrame(frame, s, version)
	if err != nil && (len(frame) < sizeLen || frameSize(frame) < len(frame)-sizeLen) {
		return nil, err
	}
	return frame[sizeLen:], err
}

func sizeMismatch(frame []byte) error {
	if len(frame) < sizeLen {
		return fmt.Errorf("%w: needs %d bytes, has %d", wire.ErrTruncated, sizeLen, len(frame))
	}
	size, have := frameSize(frame), len(frame)-sizeLen
	if size > have {
		return fmt.Errorf("%w: says that %d bytes follow, but only %d do%s", wire.ErrTruncated, size, have, otherProtocol(frame))
	}
	return fmt.Errorf("%w: says that %d bytes follow, but %d do; pass one frame, with its size", wire.ErrMalformed, size, have)
}

// otherProtocol explains a size that is really the start of something else, or returns "".
func otherProtocol(b []byte) string {
	if len(b) < sizeLen {
		return ""
	}
	if 0x14 <= b[0] && b[0] <= 0x17 && b[1] == 3 && b[2] <= 4 {
		return "; this looks like TLS on a plaintext connection"
	}
	switch string(b[:sizeLen]) {
	case "HTTP", "GET ", "HEAD", "POST", "PUT ", "DELE", "CONN", "OPTI", "TRAC", "PATC", "PRI ":
		return "; this looks like HTTP, not Kafka"
	}
	return ""
}
