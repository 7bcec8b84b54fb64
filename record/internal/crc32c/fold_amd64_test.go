//go:build !purego

package crc32c

import (
	"testing"

	"github.com/klauspost/crc32"
)

// power returns x^n modulo the polynomial, in the CRC's bit order: x^0 is the highest bit.
func power(n int) uint64 {
	p := uint64(1) << 31
	for range n {
		p = p>>1 ^ (p&1)*crc32.Castagnoli
	}
	return p
}

// To move a lane by n bits is to multiply it by x^n, and its first half lies 64 bits further from
// the end than its second. In this bit order, a product of 64 and 32 bits that is read as a lane
// has gained a factor of x^33.
func pair(bytes int) [2]uint64 { return [2]uint64{power(8*bytes + 64 - 33), power(8*bytes - 33)} }

func TestMultipliers(t *testing.T) {
	if want := [6][2]uint64{pair(256), pair(64), pair(48), pair(32), pair(16)}; multipliers != want {
		t.Errorf("multipliers = %#x, want %#x", multipliers, want)
	}
	if want := [2][2]uint64{pair(48), pair(4 * 48)}; multipliers128 != want {
		t.Errorf("multipliers128 = %#x, want %#x", multipliers128, want)
	}
	if want := [2][2]uint64{pair(64), pair(4 * 64)}; multipliers256 != want {
		t.Errorf("multipliers256 = %#x, want %#x", multipliers256, want)
	}
}
