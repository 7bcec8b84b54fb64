package impl

import (
	"github.com/kcodec/kcodec/wire/internal/fault"
	"github.com/kcodec/kcodec/wire/internal/varint"
)

// A length comes before each string, byte slice and array. Flexible versions write it plus one as
// a varint ("compact"); the others write an int16 for a string and an int32 for the rest.
// Readers take every negative length for null, as Java does.

const (
	maxStringLen = fault.MaxStringLen
	maxLen       = fault.MaxLen

	// MaxShortLen is the greatest compact length that takes one byte.
	MaxShortLen = 126
)

func compactLen(src []byte, i int) (n, next int) {
	v, i := varint.Read(src, i)
	return int(int32(v - 1)), i
}

func int16Len(src []byte, i int) (n, next int) {
	if !Has(src, i, 2) {
		return -1, Failed
	}
	return int(Int16(Window(src, i, 2))), i + 2
}

func int32Len(src []byte, i int) (n, next int) {
	if !Has(src, i, 4) {
		return -1, Failed
	}
	return int(Int32(Window(src, i, 4))), i + 4
}

func putCompactLen(dst []byte, i, n int) int { return varint.Put(dst, i, uint32(n+1)) }

// maxQuickLen is the greatest compact length that takes two bytes.
const maxQuickLen = 1<<14 - 2

// putQuickLen writes a compact length of up to maxQuickLen, and returns its size. It writes two bytes
// whatever that is, which spares a branch, so content must follow.
func putQuickLen(a addr, n int) int {
	long := One(n > MaxShortLen)
	*a.at1(0), *a.at1(1) = byte(n+1)|byte(long<<7), byte((n+1)>>7)
	return 1 + long
}

func putInt16Len(dst []byte, i, n int) int {
	if !Has(dst, i, 2) {
		return Failed
	}
	PutInt16(Window(dst, i, 2), int16(n))
	return i + 2
}

func putInt32Len(dst []byte, i, n int) int {
	if !Has(dst, i, 4) {
		return Failed
	}
	PutInt32(Window(dst, i, 4), int32(n))
	return i + 4
}

// nextIs reports whether the byte at position i is c.
func nextIs(src []byte, i int, c byte) bool { return uint(i) < uint(len(src)) && src[i] == c }

// PutByte writes c at position i.
func PutByte(dst []byte, i int, c byte) int {
	if uint(i) >= uint(len(dst)) {
		return Failed
	}
	dst[i] = c
	return i + 1
}
