package oracle

import (
	"bytes"
	"math/rand/v2"
	"slices"
)

const damagesPerBody = 4

// oddBytes mean something special as a length, a count, a tag or a marker.
var oddBytes = [][]byte{
	{0}, {1}, {2}, {0x7f}, {0x80}, {0xff},
	{0xff, 0xff}, {0xff, 0xfe}, {0x7f, 0xff}, {0x80, 0},
	{0, 0, 0, 0}, {0xff, 0xff, 0xff, 0xff}, {0xff, 0xff, 0xff, 0xfe}, {0x7f, 0xff, 0xff, 0xff}, {0x80, 0, 0, 0},
	// Varints: the largest int32, the first that Java reads as negative, -1, and one that is too long.
	{0xff, 0xff, 0xff, 0xff, 0x07}, {0x80, 0x80, 0x80, 0x80, 0x08}, {0xff, 0xff, 0xff, 0xff, 0x0f}, {0x80, 0x80, 0x80, 0x80, 0x80, 0},
	// Tag sections: tags 0 and 1 with odd sizes, and unknown tags repeated and out of order.
	{1, 0, 0}, {1, 0, 1, 0}, {1, 1, 1, 1}, {2, 9, 1, 1, 9, 1, 2}, {2, 9, 0, 8, 0}, {1, 0xff, 0xff, 0xff, 0xff, 0x0f, 0},
}

// damage returns a copy of body with one change.
func damage(r *rand.Rand, body []byte) []byte {
	b := bytes.Clone(body)
	odd := oddBytes[r.IntN(len(oddBytes))]
	if len(b) == 0 {
		return bytes.Clone(odd)
	}
	// Most bytes are content, in which a change proves little. Lengths and counts are small.
	i := r.IntN(len(b))
	for tries := r.IntN(16); tries > 0 && b[i] > 16; tries-- {
		i = r.IntN(len(b))
	}
	switch r.IntN(9) {
	case 0:
		return b[:i]
	case 1:
		return slices.Delete(b, i, i+1)
	case 2:
		b[i] += byte(2*r.IntN(2) - 1)
	case 3:
		b[i] ^= 1 << r.IntN(8)
	case 4: // the same varint in five bytes, perhaps with bits past the 31st
		return slices.Replace(b, i, i+1, b[i]|0x80, 0x80, 0x80, 0x80, byte(r.IntN(4)<<3))
	case 5, 6:
		copy(b[i:], odd)
	default:
		return slices.Replace(b, i, i+1, odd...)
	}
	return b
}
