package impl

import (
	"github.com/kcodec/kcodec/wire/internal/state"
)

// Ids and names are so short that the call costs more than the work, in copy and in ==. These do
// the same in place, in words whose last one overlaps the one before, and never touch a byte
// outside the n. They are cut into pieces for the sake of "Inlining" in the package comment, and
// no piece serves twice in one chain, which the compiler would take for recursion.

// A comparer reports whether the n bytes at a and b are the same. Each ends in constants, though
// it could return its condition: only then does the compiler turn the results into plain jumps.
type comparer func(a, b addr, n int) bool

// expects reports whether the n bytes at a are the string that came after last the time before.
func expects(last *state.Entry, a addr, n int, same comparer) bool {
	if known := last.Next.Text; len(known) == n && same(a, addrOfString(known), n) {
		return true
	}
	return false
}

func same(a, b addr, n int) bool { return either(a, b, n, sameID, sameOther) }

func either(a, b addr, n int, first, second comparer) bool {
	if first(a, b, n) || second(a, b, n) {
		return true
	}
	return false
}

// sameID takes 16 to 48 bytes, the length of most ids and names, without a loop.
func sameID(a, b addr, n int) bool {
	if n -= 16; uint(n) <= 32 && *a.at16(0) == *b.at16(0) && *a.at16(n >> 1) == *b.at16(n >> 1) && *a.at16(n) == *b.at16(n) {
		return true
	}
	return false
}

// sameOther gives up on fewer than 4 bytes, which are quick to hash.
func sameOther(a, b addr, n int) bool { return eitherSize(a, b, n, sameHalves, sameWords) }

func eitherSize(a, b addr, n int, first, second comparer) bool {
	if first(a, b, n) || second(a, b, n) {
		return true
	}
	return false
}

func sameHalves(a, b addr, n int) bool {
	if uint(n-4) <= 4 && *a.at4(0) == *b.at4(0) && *a.at4(n - 4) == *b.at4(n - 4) {
		return true
	}
	return false
}

func sameWords(a, b addr, n int) bool {
	for n -= 8; n > 0 && *a.at8(n) == *b.at8(n); n -= 8 {
		if n <= 8 && *a.at8(0) == *b.at8(0) {
			return true
		}
	}
	return false
}

// A mover copies n bytes.
type mover func(dst, src addr, n int)

func move(dst, src addr, n int) { moveBy(dst, src, n, moveID, moveOther) }

func moveBy(dst, src addr, n int, id, other mover) {
	if uint(n-16) <= 32 {
		id(dst, src, n-16)
	} else if n != 0 {
		other(dst, src, n)
	}
}

func moveID(dst, src addr, last int) {
	*dst.at16(0) = *src.at16(0)
	*dst.at16(last >> 1) = *src.at16(last >> 1)
	*dst.at16(last) = *src.at16(last)
}

func moveOther(dst, src addr, n int) { moveOtherBy(dst, src, n, moveLong, moveShort) }

func moveOtherBy(dst, src addr, n int, long, short mover) {
	if n >= 16 {
		long(dst, src, n)
	} else {
		short(dst, src, n)
	}
}

// moveLong takes more than 48 bytes, and up to 128.
func moveLong(dst, src addr, n int) { moveEnds(dst, src, n, move32, moveMiddle) }

func moveEnds(dst, src addr, n int, move32, middle mover) {
	move32(dst, src, 0)
	middle(dst, src, n)
	move32(dst, src, n-32)
}

func moveMiddle(dst, src addr, n int) { moveMiddleBy(dst, src, n, move32) }

func moveMiddleBy(dst, src addr, n int, move32 mover) {
	if n > 64 {
		move32(dst, src, 32)
		move32(dst, src, n-64)
	}
}

func move32(dst, src addr, i int) {
	*dst.at16(i) = *src.at16(i)
	*dst.at16(i + 16) = *src.at16(i + 16)
}

func moveShort(dst, src addr, n int) { moveShortBy(dst, src, n, moveWords, moveTiny) }

func moveShortBy(dst, src addr, n int, words, tiny mover) {
	if n >= 8 {
		words(dst, src, n)
	} else {
		tiny(dst, src, n)
	}
}

func moveWords(dst, src addr, n int) {
	*dst.at8(0) = *src.at8(0)
	*dst.at8(n - 8) = *src.at8(n - 8)
}

// moveTiny takes 1 to 7 bytes.
func moveTiny(dst, src addr, n int) {
	if n >= 4 {
		*dst.at4(0) = *src.at4(0)
		*dst.at4(n - 4) = *src.at4(n - 4)
		return
	}
	for k := range n {
		*dst.at1(k) = *src.at1(k)
	}
}
