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
func TestMultipliers(t *testing.T) {
	var want [6][2]uint64
	for i, bytes := range []int{256, 64, 48, 32, 16} {
		want[i] = [2]uint64{power(8*bytes + 64 - 33), power(8*bytes - 33)}
	}
	if multipliers != want {
		t.Errorf("multipliers = %#x, want %#x", multipliers, want)
	}
}
