//go:build !purego

package crc32c

import "golang.org/x/sys/cpu"

// bestLoop asks for AVX2 also for 128 bits, because older processors multiply too slowly to gain.
func bestLoop() loop {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasPCLMULQDQ || !x.HasSSE42:
		return library
	case !hasVPCLMULQDQ():
		return clmul128
	case x.HasAVX512VPCLMULQDQ && x.HasAVX512VBMI2 && x.HasAVX512BW && x.HasAVX512DQ && x.HasAVX512VL:
		return clmul512
	}
	return clmul256
}

// hasVPCLMULQDQ asks the processor. Package cpu reports this feature only together with AVX-512.
func hasVPCLMULQDQ() bool

// mix128 and mix256 keep the CRC32 instruction and the carry-less multiplier busy at the same time,
// where klauspost/crc32 uses only the first. On 16 KB they are 1.5 and 2.2 times as fast as it.
//
// They take b as a head, and then units of 32 bytes for the instruction and one vector for the
// multiplier. So head is len(b) modulo 48 or 64.
//
//go:noescape
func mix128(b []byte, head uint) uint32

//go:noescape
func mix256(b []byte, head uint) uint32

// These are like multipliers, for the distances of one unit and of four.
var (
	multipliers128 = [2][2]uint64{{0x1c291d04, 0xddc0152b}, {0xa87ab8a8, 0xab7aff2a}}
	multipliers256 = [2][2]uint64{{0x740eef02, 0x9e4addf8}, {0xdcb17aa4, 0xb9e02b86}}
)
