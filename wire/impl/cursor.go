package impl

import "encoding/binary"

// A Cursor is the position of a skimming loop: a loop over an array of small structs that makes no
// call, and so keeps all its state in registers. It handles only plain elements (no tags, no text),
// and leaves other elements, and every fault, to the general loop. Skimming gains 10% on varied
// messages, and 25% to 34% on repeated ones.
//
// Only Has and Fits check bounds; the other methods rely on them. A Cursor never moves to the very
// end of its buffer, where its address would be invalid, so it always has a next byte to look at.
type Cursor struct {
	at   addr
	left int // bytes from at on; negative if the position is Failed
}

// NewCursor returns a Cursor at position i of b.
func NewCursor(b []byte, i int) Cursor {
	left := len(b) - i
	if left <= 0 {
		i = 0 // keeps the address valid; nothing is read there
	}
	return Cursor{at: addrOf(b).plus(i), left: left}
}

// Position is where in b the Cursor stands.
func (c Cursor) Position(b []byte) int { return len(b) - c.left }

// Has reports whether c can move on by n bytes.
func (c Cursor) Has(n int) bool { return c.left > n }

// Fits is Has(off+n) for a length n that has just been read from the first off bytes, and may be
// negative.
func (c Cursor) Fits(off, n int) bool { return uint(n) < uint(c.left-off) }

// Room is how many of n elements of the given size c can move on by.
func (c Cursor) Room(n, size int) int {
	if c.left > n*size {
		return n
	}
	return (max(c.left, 1) - 1) / size
}

// Peek returns the next n bytes.
func (c Cursor) Peek(n int) []byte { return c.at.window(n) }

// Skip moves on by n bytes.
func (c Cursor) Skip(n int) Cursor { return Cursor{c.at.plus(n), c.left - n} }

// ShortLen reads a compact length of one byte. It is -1 for null, and less for a longer one.
func ShortLen(b []byte) int { return int(int8(b[0])) - 1 }

// PutShortLen writes a compact length of up to [MaxShortLen], or -1 for null.
func PutShortLen(b []byte, n int) { b[0] = byte(n + 1) }

// NullLen is the length n, or -1 for a null, whose n is 0.
func NullLen(n int, valid bool) int { return n + One(valid) - 1 }

// BlankInt16 reports whether an int16 length says null or empty. Its two values read the same in either byte order.
func BlankInt16(b []byte) bool { return binary.NativeEndian.Uint16(b)+1 <= 1 }

// BlankInt32 is BlankInt16 for an int32 length.
func BlankInt32(b []byte) bool { return binary.NativeEndian.Uint32(b)+1 <= 1 }

// Widen takes the [ShortLen] n that ends at off, and if it goes on, reads its second byte and moves
// on by one. The result is negative for null, and for a length of more bytes.
func (c Cursor) Widen(off, n int) (int, Cursor) {
	if n < -1 && c.Has(off) {
		return (n+1)&0x7f | int(int8(*c.at.at1(off)))<<7 - 1, c.Skip(1)
	}
	return n, c
}

// Bytes returns the n bytes after the first off, clipped, and the Cursor after them.
func (c Cursor) Bytes(off, n int) ([]byte, Cursor) { return c.at.plus(off).bytes(n), c.Skip(off + n) }

// Int32s reads the elements of s after the first off bytes, and returns the Cursor after them.
func (c Cursor) Int32s(off int, s []int32) Cursor { return c.int32s(off, s, addr.readInt32s) }

// PutInt32s writes the elements of s after the first off bytes, and returns the Cursor after them.
func (c Cursor) PutInt32s(off int, s []int32) Cursor { return c.int32s(off, s, addr.writeInt32s) }

func (c Cursor) int32s(off int, s []int32, transfer transfer) Cursor {
	transfer(c.at.plus(off), s)
	return c.Skip(off + 4*len(s))
}
