// Package varint reads and writes the unsigned varints of flexible versions, at the positions that
// package impl describes.
package varint

import (
	"math"
	"math/bits"
)

// MaxLen is the most bytes that one takes.
const MaxLen = 5

// Failed is the position after a failure.
const Failed = math.MinInt

// Read reads as Java does: at most five bytes, not necessarily the fewest, and bits past the 32nd
// are dropped.
func Read(src []byte, i int) (uint32, int) {
	var v uint32
	for shift := uint(0); shift < 7*MaxLen && uint(i) < uint(len(src)); shift += 7 {
		c := src[i]
		i++
		v |= uint32(c&0x7f) << (shift & 31)
		if c < 0x80 {
			return v, i
		}
	}
	return 0, Failed
}

// Put writes v.
func Put(dst []byte, i int, v uint32) int {
	for ; uint(i) < uint(len(dst)); i++ {
		if v < 0x80 {
			dst[i] = byte(v)
			return i + 1
		}
		dst[i] = byte(v) | 0x80
		v >>= 7
	}
	return Failed
}

// Size is the number of bytes that Put writes.
func Size(v uint32) int { return (bits.Len32(v|1)*9 + 64) / 64 }
