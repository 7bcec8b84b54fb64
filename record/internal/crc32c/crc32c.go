// Package crc32c computes the checksum of record batches.
package crc32c

import "github.com/klauspost/crc32"

var table = crc32.MakeTable(crc32.Castagnoli)

// Checksum returns the CRC-32C of b.
func Checksum(b []byte) uint32 {
	if canFold && len(b) >= vectorSize {
		return fold(b)
	}
	return crc32.Checksum(b, table)
}

// vectorSize is the least that fold takes.
const vectorSize = 64
