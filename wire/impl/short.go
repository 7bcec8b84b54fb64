package impl

import (
	"github.com/kcodec/kcodec/wire/internal/state"
)

// Ids and names are so short that the call costs more than the work, in copy and in ==. These do
// the same in place, in words whose last one overlaps the one before, and never touch a byte
// outside the n. They are cut into pieces for the sake of "Inlining" in the package comment.

// A differ returns 0 if the n bytes at a and b are the same.
type differ func(a, b addr, n int) uint64

// expects reports whether the n bytes at a are the string that came after last the time before.
func expects(last *state.Entry, a addr, n int, difference differ) bool {
	known := last.Next.Text
	return len(known) == n && difference(a, addrOfString(known), n) == 0
}

func difference(a, b addr, n int) uint64 {
	return byIDLength(a, b, n, differenceOfID, differenceOfOther)
}

func byIDLength(a, b addr, n int, id, other differ) uint64 {
	if uint(n-16) <= 32 {
		return id(a, b, n)
	}
	return other(a, b, n)
}

func differenceOfID(a, b addr, n int) uint64 { return threeBlocks(a, b, n-16, xor16, xor16Twice) }

func threeBlocks(a, b addr, last int, one, two differ) uint64 { return one(a, b, 0) | two(a, b, last) }

func xor16Twice(a, b addr, last int) uint64 { return halfAndAll(a, b, last, xor16) }

func halfAndAll(a, b addr, last int, xor16 differ) uint64 {
	return xor16(a, b, last>>1) | xor16(a, b, last)
}

func differenceOfOther(a, b addr, n int) uint64 {
	return byWordLength(a, b, n, differenceInWords, differenceInHalves)
}

func byWordLength(a, b addr, n int, words, halves differ) uint64 {
	if n >= 8 {
		return words(a, b, n)
	}
	return halves(a, b, n)
}

func differenceInWords(a, b addr, n int) uint64 {
	x := xor8(a, b, 0)
	for n -= 8; n > 0; n -= 8 {
		x |= xor8(a, b, n)
	}
	return x
}

// differenceInHalves gives up on fewer than 4 bytes, which are quick to hash.
func differenceInHalves(a, b addr, n int) uint64 {
	if n >= 4 && *a.at4(0) == *b.at4(0) && *a.at4(n - 4) == *b.at4(n - 4) {
		return 0
	}
	return 1
}

func xor8(a, b addr, i int) uint64 { return a.word(i) ^ b.word(i) }

func xor16(a, b addr, i int) uint64 { return xor8(a, b, i) | xor8(a, b, i+8) }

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

func moveShort(dst, src addr, n int) {
	if n >= 8 {
		*dst.at8(0) = *src.at8(0)
		*dst.at8(n - 8) = *src.at8(n - 8)
		return
	}
	for k := range n {
		*dst.at1(k) = *src.at1(k)
	}
}
