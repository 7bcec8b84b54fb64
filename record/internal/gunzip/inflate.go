package gunzip

import (
	"encoding/binary"
	"errors"
)

var (
	errBlock    = errors.New("a block's header is corrupt")
	errCode     = errors.New("a block has an invalid code")
	errDistance = errors.New("a match starts before the data")
)

// A stream is a deflate stream that is being read.
type stream struct {
	src  []byte
	in   int    // the bytes before this one are in bits, or have been used
	bits uint64 // the next bits, from the lowest on; those past n are zero, or the ones that follow
	n    int    // how many count; negative once a read has gone past the end of src

	dst  []byte // nil if the output is only counted
	out  int
	room int // the limit of out
}

// fill makes n at least 56, unless src ends first.
func (s *stream) fill() {
	if len(s.src)-s.in >= 8 {
		s.bits |= binary.LittleEndian.Uint64(s.src[s.in:]) << (s.n & 63)
		s.in += (63 - s.n) >> 3
		s.n |= 56
		return
	}
	for ; s.n < 56 && s.in < len(s.src); s.in, s.n = s.in+1, s.n+8 {
		s.bits |= uint64(s.src[s.in]) << (s.n & 63)
	}
}

// take reads a number from the bits that fill has loaded.
func (s *stream) take(size int) int {
	v := s.bits & (1<<(size&63) - 1)
	s.bits >>= size & 63
	s.n -= size
	return int(v)
}

// align drops the rest of the current byte, and gives the bytes after it back to src.
func (s *stream) align() { s.in, s.bits, s.n = s.in-s.n>>3, 0, 0 }

// inflate reads all blocks, and leaves s.in at the byte after them.
func (d *Decoder) inflate(s *stream) (err error) {
	for last := false; !last; {
		s.fill()
		last = s.take(1) == 1
		switch s.take(2) {
		case 0:
			err = s.storedBlock()
		case 1:
			err = s.block(fixedCodes())
		case 2:
			if err = d.readCodes(s); err == nil {
				err = s.block(&d.dynamic)
			}
		default:
			err = errBlock
		}
		if s.n < 0 {
			return errTruncated
		}
		if err != nil {
			return err
		}
	}
	s.align()
	return nil
}

func (s *stream) storedBlock() error {
	s.take(s.n & 7)
	size, inverse := s.take(16), s.take(16)
	if s.n < 0 || size != inverse^0xffff {
		return errBlock
	}
	s.align()
	switch {
	case size > len(s.src)-s.in:
		return errTruncated
	case size > s.room-s.out:
		return ErrNoRoom
	case s.dst != nil:
		copy(s.dst[s.out:], s.src[s.in:][:size])
	}
	s.in, s.out = s.in+size, s.out+size
	return nil
}

// readCodes reads the header of a block that has codes of its own: section 3.2.7 of RFC 1951.
func (d *Decoder) readCodes(s *stream) error {
	literalCount := 257 + s.take(5)
	total := literalCount + 1 + s.take(5)
	if literalCount > maxLiterals || total-literalCount > maxDistances || !d.readLengthCode(s) {
		return errBlock
	}
	c := &d.dynamic
	c.literals.reset()
	c.distances.reset()
	for i, size := 0, -1; i < total; {
		if s.n < 14 {
			s.fill()
		}
		e, run := d.lengths.table[s.bits&d.lengths.mask%tableSize], 1
		s.take(e.size())
		switch symbol := int(e >> 16); {
		case symbol < 16:
			size = symbol
		case symbol == 16:
			run = 3 + s.take(2)
		case symbol == 17:
			size, run = 0, 3+s.take(3)
		default:
			size, run = 0, 11+s.take(7)
		}
		end := i + run
		if e == 0 || size < 0 || end > total {
			return errBlock
		}
		for ; size != 0 && i < end; i++ {
			if i < literalCount {
				c.literals.add(i, size)
			} else {
				c.distances.add(i-literalCount, size)
			}
		}
		i = end
	}
	if !c.literals.build(&literals) || !c.distances.build(&distances) {
		return errBlock
	}
	return nil
}

// readLengthCode reads the code in which the sizes of the other two are written.
func (d *Decoder) readLengthCode(s *stream) bool {
	order := [...]uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
	var sizes [len(order)]int
	for _, symbol := range order[:4+s.take(4)] {
		if s.n < 3 {
			s.fill()
		}
		sizes[symbol] = s.take(3)
	}
	d.lengths.reset()
	for symbol, size := range &sizes {
		d.lengths.add(symbol, size)
	}
	return d.lengths.build(&literals)
}

// block reads the symbols of a block. Each turn reads one that the fast path has left.
func (s *stream) block(c *codes) error {
	for {
		if s.dst != nil {
			s.fast(c)
		}
		s.fill()
		e := c.literals.find(s.bits, &literals)
		length, distance := 1, 0
		switch {
		case e&isLiteral != 0:
			s.take(e.size())
		case e&isEnd != 0:
			s.take(e.size())
			return nil
		case e&isMatch != 0:
			length = e.value(s.bits)
			s.take(e.size())
			if e = c.distances.find(s.bits, &distances); e&isMatch == 0 {
				return errCode
			}
			distance = e.value(s.bits)
			s.take(e.size())
		default:
			return errCode
		}
		switch {
		case s.n < 0:
			return errTruncated
		case distance > s.out:
			return errDistance
		case length > s.room-s.out:
			return ErrNoRoom
		case s.dst == nil:
		case distance == 0:
			s.dst[s.out] = byte(e >> 16)
		default:
			repeat(s.dst[s.out-distance:s.out+length], distance)
		}
		s.out += length
	}
}

// repeat fills b with copies of its first n bytes.
func repeat(b []byte, n int) {
	for n < len(b) {
		n += copy(b[n:], b[:n])
	}
}
