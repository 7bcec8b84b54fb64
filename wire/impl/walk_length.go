package impl

import "github.com/kcodec/kcodec/wire"

func (w *walker) left() int { return len(w.src) - w.i }

func (w *walker) skip(n int) bool {
	if n > w.left() {
		return w.fail(wire.ErrTruncated, "needs "+plural(n, "byte", "bytes")+", "+plural(w.left(), "is left", "are left"))
	}
	w.i += n
	return true
}

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return itoa(n) + " " + many
}

func (w *walker) uvarint() (uint32, bool) {
	v, next := uvarint(w.src, w.i)
	switch {
	case next >= 0:
		w.i = next
		return v, true
	case w.left() < maxVarintLen:
		return 0, w.skip(w.left() + 1)
	}
	return 0, w.fail(wire.ErrMalformed, "a varint of more than 5 bytes")
}

const noNullHere = "this version does not allow null here"

// length reads a length that, unless compact, takes size bytes. Null gives 0.
func (w *walker) length(size int, compact, nullable bool) (n int, ok bool) {
	switch start := w.i; {
	case compact:
		_, ok = w.uvarint()
		n, _ = compactLen(w.src, start)
	case size == 2:
		ok = w.skip(2)
		n, _ = int16Len(w.src, start)
	default:
		ok = w.skip(4)
		n, _ = int32Len(w.src, start)
	}
	if ok && n < 0 && !nullable {
		return 0, w.fail(wire.ErrNull, noNullHere)
	}
	return max(n, 0), ok
}

// count refuses a count that could not be met even by items of one byte.
func (w *walker) count(n int, items string) bool {
	return n <= w.left() || w.partial ||
		w.fail(wire.ErrTruncated, "a count of "+itoa(n)+" "+items+", but "+plural(w.left(), "byte is left", "bytes are left"))
}

// allowed reports whether the memory limit allowed the content that begins here.
func (w *walker) allowed() bool {
	return w.i != w.deniedAt ||
		w.fail(wire.ErrTooLarge, "decoding needs more than the Decoder's MaxMemory of "+itoa(w.limit)+" bytes")
}
