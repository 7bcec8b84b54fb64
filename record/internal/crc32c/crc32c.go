// Package crc32c computes the checksum of record batches.
package crc32c

import "github.com/klauspost/crc32"

var table = crc32.MakeTable(crc32.Castagnoli)

// Checksum returns the CRC-32C of b.
func Checksum(b []byte) uint32 {
	if canFold && len(b) >= vectorSize {
		return fold(b, nil)
	}
	return crc32.Checksum(b, table)
}

// Copy copies src to the start of dst, and returns its CRC-32C. The two must not overlap.
func Copy(dst, src []byte) uint32 {
	dst = dst[:len(src)]
	if canFold && len(src) >= vectorSize {
		return fold(src, &dst[0])
	}
	copy(dst, src)
	return crc32.Checksum(src, table)
}

// vectorSize is the least that fold takes.
const vectorSize = 64
