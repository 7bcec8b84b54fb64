package wire

import (
	"bytes"
	"encoding/base64"
	"fmt"
)

// A UUID is Kafka's 16-byte id, mostly of a topic. The zero value means "no id".
type UUID [16]byte

const uuidTextLen = 22

// String returns the form that Kafka prints: 22 characters of URL-safe base64.
func (u UUID) String() string { return base64.RawURLEncoding.EncodeToString(u[:]) }

// MarshalText returns the same text as String.
func (u UUID) MarshalText() ([]byte, error) {
	return base64.RawURLEncoding.AppendEncode(nil, u[:]), nil
}

// UnmarshalText reads the form that String gives, with or without the padding "==", as Kafka does.
// On failure it leaves u unchanged.
func (u *UUID) UnmarshalText(text []byte) error {
	var id UUID
	if digits := bytes.TrimSuffix(text, []byte("==")); len(digits) == uuidTextLen {
		// The decoder skips line breaks, so the count matters as well as the error.
		if n, err := base64.RawURLEncoding.Decode(id[:], digits); err == nil && n == len(id) {
			*u = id
			return nil
		}
	}
	return fmt.Errorf("%w: UUID %.40q is not %d characters of URL-safe base64", ErrMalformed, text, uuidTextLen)
}
