package impl

import "math/bits"

const maxVarintLen = 5

// uvarint reads an unsigned varint as Java does: at most five bytes, not necessarily the fewest,
// and bits past the 32nd are dropped.
func uvarint(src []byte, i int) (uint32, int) {
	var v uint32
	for shift := uint(0); shift < 7*maxVarintLen && uint(i) < uint(len(src)); shift += 7 {
		c := src[i]
		i++
		v |= uint32(c&0x7f) << (shift & 31)
		if c < 0x80 {
			return v, i
		}
	}
	return 0, Failed
}

func putUvarint(dst []byte, i int, v uint32) int {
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

func sizeUvarint(v uint32) int { return (bits.Len32(v|1)*9 + 64) / 64 }
