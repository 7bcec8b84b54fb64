// Package gunzip inflates gzip data (RFC 1952 and 1951) from one buffer into another.
//
// The libraries for Go read a stream, through a window that they copy out of. With both buffers
// whole, the same job takes less than half the time, which matters because a gzip batch spends
// nearly all its time here. The package accepts what Java's GZIPInputStream accepts.
package gunzip

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"

	"github.com/klauspost/crc32"
)

// ErrNoRoom means that the output does not fit.
var ErrNoRoom = errors.New("the output does not fit")

var (
	errHeader    = errors.New("no valid header")
	errChecksum  = errors.New("the trailer does not match the data")
	errTruncated = errors.New("the data ends early")
)

const (
	magic       = "\x1f\x8b\x08" // the last byte names deflate
	headerSize  = 10
	trailerSize = 8

	// The bits of the header's flags.
	flagChecksum = 0x02
	flagExtra    = 0x04
	flagName     = 0x08
	flagComment  = 0x10
)

// A Decoder holds the tables that inflating needs, and so allocates nothing. The zero value is ready.
type Decoder struct {
	dynamic codes
	lengths code // codes the lengths of the other two
}

// Append appends what src inflates to, within the capacity of dst, all of which it may overwrite.
// It is fastest with 16 bytes to spare. On failure it returns as much as it has.
func (d *Decoder) Append(dst, src []byte) ([]byte, error) {
	n, err := d.members(dst[len(dst):cap(dst)], cap(dst)-len(dst), src)
	return dst[:len(dst)+n], err
}

// Size returns the size that src inflates to, or limit+1 if that is less. It keeps no output, and
// so verifies no checksum.
func (d *Decoder) Size(src []byte, limit int) (int, error) {
	n, err := d.members(nil, limit, src)
	if errors.Is(err, ErrNoRoom) {
		return min(limit, math.MaxInt-1) + 1, nil
	}
	return n, err
}

// members inflates one member after another, or only counts their bytes if dst is nil. Like Java,
// it ends at the first bytes that are no valid header, or that are too few for a member.
func (d *Decoder) members(dst []byte, room int, src []byte) (size int, err error) {
	body, ok := cutHeader(src)
	if !ok {
		return 0, errHeader
	}
	for ok {
		s := stream{src: body, room: room - size}
		if dst != nil {
			s.dst = dst[size:]
		}
		err := d.inflate(&s)
		size += s.out
		if err != nil {
			return size, err
		}
		trailer := body[s.in:]
		switch le := binary.LittleEndian; {
		case len(trailer) < trailerSize:
			return size, errTruncated
		case le.Uint32(trailer[4:]) != uint32(s.out), s.out <= len(s.dst) && le.Uint32(trailer) != crc32.ChecksumIEEE(s.dst[:s.out]):
			return size, errChecksum
		case len(trailer) <= trailerSize+headerSize+trailerSize:
			return size, nil
		}
		body, ok = cutHeader(trailer[trailerSize:])
	}
	return size, nil
}

// cutHeader returns what follows a member's header, if src starts with a valid one.
func cutHeader(src []byte) (rest []byte, ok bool) {
	if len(src) < headerSize || !bytes.HasPrefix(src, []byte(magic)) {
		return nil, false
	}
	flags, rest := src[3], src[headerSize:]
	if flags&flagExtra != 0 {
		if len(rest) < 2 || int(binary.LittleEndian.Uint16(rest)) > len(rest)-2 {
			return nil, false
		}
		rest = rest[2+int(binary.LittleEndian.Uint16(rest)):]
	}
	for _, text := range [...]byte{flagName, flagComment} {
		if flags&text != 0 {
			if _, rest, ok = bytes.Cut(rest, []byte{0}); !ok {
				return nil, false
			}
		}
	}
	if flags&flagChecksum != 0 {
		if len(rest) < 2 || binary.LittleEndian.Uint16(rest) != uint16(crc32.ChecksumIEEE(src[:len(src)-len(rest)])) {
			return nil, false
		}
		rest = rest[2:]
	}
	return rest, true
}
