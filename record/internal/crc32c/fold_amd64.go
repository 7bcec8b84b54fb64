//go:build !purego

package crc32c

// fold is Checksum by 512-bit carry-less multiplication, which klauspost/crc32 does not use for
// this polynomial. It makes the benchmark's "large" record set 1.9 times as fast to read.
//
// Unless dst is nil, it also copies b there. That makes the same set 1.15 times as fast to write as
// with a copy of its own.
//
//go:noescape
func fold(b []byte, dst *byte) uint32

// multipliers has a pair for each distance by which fold moves a 16-byte lane towards the end of
// the input: one for each half of the lane. TestMultipliers derives them.
var multipliers = [6][2]uint64{
	{0xdcb17aa4, 0xb9e02b86}, // 256 bytes
	{0x740eef02, 0x9e4addf8}, // 64 bytes
	{0x1c291d04, 0xddc0152b}, // 48 bytes
	{0x3da6d0cb, 0xba4fc28e}, // 32 bytes
	{0xf20c0dfe, 0x493c7d27}, // 16 bytes
	{},                       // the last lane stays where it is
}

// inversion is what the CRC's initial value does to the input: it inverts the first four bytes.
// fold reads 128 bytes of it, from the place that lines those up.
var inversion = [3 * vectorSize]byte{vectorSize: 0xff, 0xff, 0xff, 0xff} //nolint:unused // the assembly reads it
