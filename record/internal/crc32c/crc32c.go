// Package crc32c computes the checksum of record batches.
package crc32c

import "github.com/klauspost/crc32"

var table = crc32.MakeTable(crc32.Castagnoli)

// A loop is a way to compute the checksum. A processor that can run one can run those before it.
type loop int

const (
	library loop = iota
	clmul128
	clmul256
	clmul512
)

var loopNames = [...]string{"library", "clmul128", "clmul256", "clmul512"}

// forced is set by the linker, when the benchmark times a loop other than the processor's best.
var forced string

var chosen = func() loop {
	l := library
	for l < bestLoop() && loopNames[l] != forced {
		l++
	}
	return l
}()

// vectorSize is the least that the assembly takes.
const vectorSize = 64

// Checksum returns the CRC-32C of b.
func Checksum(b []byte) uint32 { return chosen.checksum(b) }

// Copy copies src to the start of dst, and returns its CRC-32C. The two must not overlap.
func Copy(dst, src []byte) uint32 { return chosen.copy(dst, src) }

func (l loop) checksum(b []byte) uint32 {
	switch {
	case l == library || len(b) < vectorSize:
		return crc32.Checksum(b, table)
	case l == clmul128:
		return mix128(b, uint(len(b))%48)
	case l == clmul256:
		return mix256(b, uint(len(b))%64)
	}
	return fold(b, nil)
}

func (l loop) copy(dst, src []byte) uint32 {
	dst = dst[:len(src)]
	if l == clmul512 && len(src) >= vectorSize {
		return fold(src, &dst[0])
	}
	copy(dst, src)
	return l.checksum(src)
}
