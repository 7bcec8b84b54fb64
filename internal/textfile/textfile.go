// Package textfile reads text as editors and shells save it.
package textfile

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
)

// UTF8 drops a byte-order mark, and converts the UTF-16 that Windows tools write after one.
// The standard library has no call for that.
func UTF8(data []byte) []byte {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		order = binary.BigEndian
	default:
		return bytes.TrimPrefix(data, []byte("\ufeff"))
	}
	units := make([]uint16, len(data)/2-1)
	for k := range units {
		units[k] = order.Uint16(data[2+2*k:])
	}
	return []byte(string(utf16.Decode(units)))
}
