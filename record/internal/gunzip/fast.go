package gunzip

import "encoding/binary"

// A chunk is the unit in which a match is copied. The last one may reach past the match.
type chunk [chunkSize]byte

const chunkSize = 16

// fast is the fast path of block. It stops before a symbol that is not a literal or a valid match,
// or that has a long code, and near the end of either buffer.
func (s *stream) fast(c *codes) {
	src, dst := s.src[:len(s.src):len(s.src)], s.dst[:len(s.dst):len(s.dst)]
	in, out, bits, n := s.in, s.out, s.bits, uint(s.n)
	literalMask, distanceMask := c.literals.mask%tableSize, c.distances.mask%tableSize
	for in <= len(src)-8 && out <= len(dst)-chunkSize {
		bits |= binary.LittleEndian.Uint64(src[in:in+8:in+8]) << (n & 63)
		in += int(^n >> 3 & 7)
		n |= 56

		e := c.literals.table[bits&literalMask]
		if e&isLiteral != 0 {
			dst[out] = byte(e >> 16)
			out, bits, n = out+1, bits>>(e&63), n-uint(e)
			if e = c.literals.table[bits&literalMask]; e&isLiteral != 0 {
				dst[out] = byte(e >> 16)
				out, bits, n = out+1, bits>>(e&63), n-uint(e)
				if e = c.literals.table[bits&literalMask]; e&isLiteral != 0 {
					dst[out] = byte(e >> 16)
					out, bits, n = out+1, bits>>(e&63), n-uint(e)
				}
				continue
			}
		}

		rest := bits >> (e & 63)
		d := c.distances.table[rest&distanceMask]
		length, distance := e.value(bits), d.value(rest)
		end := out + length
		if e&d&isMatch == 0 || distance > out || end > len(dst)-chunkSize {
			break
		}
		bits, n = rest>>(d&63), n-uint(e)-uint(d)
		if length > distance {
			repeat(dst[out-distance:end], distance)
		} else {
			for from := out - distance; ; from += chunkSize {
				*(*chunk)(dst[out : out+chunkSize : out+chunkSize]) = chunk(dst[from : from+chunkSize : from+chunkSize])
				if out += chunkSize; out >= end {
					break
				}
			}
		}
		out = end
	}
	if s.n >= 0 {
		s.in, s.out, s.bits, s.n = in, out, bits, int(n&63)
	}
}
