package fault

import (
	"encoding/binary"

	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/internal/varint"
)

func (w *walker) left() int { return len(w.src) - w.i }

// skip moves on by n bytes, or by none for the length of a null.
func (w *walker) skip(n int) bool {
	if n > w.left() {
		return w.fail(because(wire.ErrTruncated, "needs "+plural(n, "byte", "bytes")+", "+plural(w.left(), "is left", "are left")))
	}
	w.i += max(n, 0)
	return true
}

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return itoa(n) + " " + many
}

func (w *walker) uvarint() (uint32, bool) {
	v, next := varint.Read(w.src, w.i)
	switch {
	case next >= 0:
		w.i = next
		return v, true
	case w.left() < varint.MaxLen:
		return 0, w.skip(w.left() + 1)
	}
	return 0, w.fail(because(wire.ErrMalformed, "a varint of more than 5 bytes"))
}

// length reads a length that, unless compact, takes size bytes. It is negative for null.
func (w *walker) length(size int, compact, nullable bool) (n int, ok bool) {
	switch b := w.src[w.i:]; {
	case compact:
		v, ok := w.uvarint()
		if !ok {
			return 0, false
		}
		n = int(int32(v - 1))
	case !w.skip(size):
		return 0, false
	case size == 2:
		n = int(int16(binary.BigEndian.Uint16(b)))
	default:
		n = int(int32(binary.BigEndian.Uint32(b)))
	}
	return n, n >= 0 || nullable || w.fail(because(wire.ErrNull, noNullHere))
}

// count finds fault with a count that could not be met even by items of one byte.
func (w *walker) count(n int, items string) bool {
	return n <= w.left() ||
		w.fail(because(wire.ErrTruncated, "a count of "+itoa(n)+" "+items+", but "+plural(w.left(), "byte is left", "bytes are left")))
}

// allowed reports whether the memory limit allowed the content that begins here.
func (w *walker) allowed() bool {
	return w.i != w.DeniedAt ||
		w.fail(because(wire.ErrTooLarge, "decoding needs more than the Decoder's MaxMemory of "+itoa(w.Limit)+" bytes"))
}
