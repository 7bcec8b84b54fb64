package kcodec

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/kcodec/kcodec/wire"
)

// sizeLen is the length of a frame's size prefix.
const sizeLen = 4

func frameSize(frame []byte) int { return int(int32(binary.BigEndian.Uint32(frame))) }

// beginFrame leaves room for the size.
func beginFrame(dst []byte) []byte { return append(dst, 0, 0, 0, 0) }

// endFrame fills in the size of the frame that has been appended to dst, giving out.
func endFrame(dst, out []byte, s *wire.Schema, version int16) ([]byte, error) {
	size := len(out) - len(dst) - sizeLen
	if size > math.MaxInt32 {
		err := fmt.Errorf("%w: a frame of %d bytes; the limit is %d", wire.ErrTooLarge, size, math.MaxInt32)
		return dst, &wire.Error{Message: s.Name, Version: version, Offset: -1, Err: err}
	}
	binary.BigEndian.PutUint32(out[len(dst):], uint32(size))
	return out, nil
}

// checkFrame makes sure that frame is one whole frame. s and version name it in the error.
func checkFrame(frame []byte, s *wire.Schema, version int16) error {
	if len(frame) >= sizeLen && frameSize(frame) == len(frame)-sizeLen {
		return nil
	}
	return &wire.Error{Message: s.Name, Version: version, Field: "frame size", Err: sizeMismatch(frame)}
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
