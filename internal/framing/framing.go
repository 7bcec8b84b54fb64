// Package framing encodes and decodes a message that other bytes come before, such as a header or
// a version. It serves package kcodec and package kmsg, which cannot import that.
package framing

import (
	"encoding/binary"
	"errors"

	"github.com/kcodec/kcodec/wire"
)

// PrefixLen is the length of the int16 that [AppendPrefixed] writes.
const PrefixLen = 2

// Reserve extends dst by n bytes without writing to them. What comes before a message is filled in
// after the message is encoded, because the message may hold views of those very bytes.
func Reserve(dst []byte, n int) []byte {
	if cap(dst)-len(dst) < n {
		return append(dst[:len(dst):len(dst)], make([]byte, n)...)
	}
	return dst[:len(dst)+n]
}

// AppendPrefixed appends the version, then m at that version. On failure it returns dst as it came.
func AppendPrefixed(dst []byte, m wire.Message, version int16) ([]byte, error) {
	out, err := m.AppendTo(Reserve(dst, PrefixLen), version)
	return EndPrefixed(dst, out, version, err)
}

// EndPrefixed takes what AppendTo has returned for a dst with room reserved for a prefix, and fills that in.
func EndPrefixed(dst, out []byte, prefix int16, err error) ([]byte, error) {
	if err != nil {
		return dst, err
	}
	binary.BigEndian.PutUint16(out[len(dst):], uint16(prefix))
	return out, nil
}

// DecodeTail decodes m from tail, which is the end of whole, and counts an error's offset from
// the start of whole. The type parameter spares converting one interface to another.
func DecodeTail[M wire.Message](d *wire.Decoder, whole, tail []byte, m M, version int16) ([]byte, error) {
	rest, err := m.Decode(d, tail, version)
	if err != nil {
		return nil, Shift(err, len(whole)-len(tail))
	}
	return rest, nil
}

// Shift adds n to the offset of a located error, and returns err.
func Shift(err error, n int) error {
	var located *wire.Error
	if errors.As(err, &located) && located.Offset >= 0 {
		located.Offset += n
	}
	return err
}
