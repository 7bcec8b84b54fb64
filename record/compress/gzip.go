package compress

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/crc32"
)

// The framing is read here and only the deflate stream by the library, whose own reader refuses
// long file names, allocates for short ones, and fails on stray bytes that Java ignores.
const (
	gzipMagic       = "\x1f\x8b\x08" // the last byte names deflate
	gzipHeaderSize  = 10
	gzipTrailerSize = 8

	// The bits of the header's flags.
	gzipHeaderChecksum = 0x02
	gzipExtra          = 0x04
	gzipName           = 0x08
	gzipComment        = 0x10
)

type gzipCodec struct {
	src       []byte       // from the current member's deflate stream on
	in        bytes.Reader // reads src
	inflater  io.Reader
	crc, size uint32 // of the current member's output so far

	out    appender
	writer *gzip.Writer
}

// guess trusts the trailer, which has the size of the last member modulo 2^32,
// up to the most that deflate can achieve.
func (*gzipCodec) guess(src []byte) uint64 {
	if len(src) < 4 {
		return 0
	}
	return min(uint64(binary.LittleEndian.Uint32(src[len(src)-4:])), 1032*uint64(len(src)))
}

func (g *gzipCodec) measure(src []byte, limit uint64) (uint64, error) {
	defer g.release()
	if err := g.open(src); err != nil {
		return 0, err
	}
	return count(g, limit)
}

func (g *gzipCodec) decode(dst, src []byte) ([]byte, error) {
	defer g.release()
	err := g.open(src)
	for err == nil {
		if len(dst) == cap(dst) {
			return dst, errNoRoom
		}
		var n int
		n, err = g.Read(dst[len(dst):cap(dst)])
		dst = dst[:len(dst)+n]
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return dst, err
}

func (g *gzipCodec) release() {
	g.src = nil
	g.in.Reset(nil)
}

// open starts on the first member of src.
func (g *gzipCodec) open(src []byte) error {
	body, ok := cutGzipHeader(src)
	if !ok {
		return gzip.ErrHeader
	}
	g.src, g.crc, g.size = body, 0, 0
	g.in.Reset(body)
	if g.inflater == nil {
		g.inflater = flate.NewReader(&g.in)
		return nil
	}
	return g.inflater.(flate.Resetter).Reset(&g.in, nil)
}

// cutGzipHeader returns what follows a member's header, if src starts with a valid one.
func cutGzipHeader(src []byte) (rest []byte, ok bool) {
	if len(src) < gzipHeaderSize || !bytes.HasPrefix(src, []byte(gzipMagic)) {
		return nil, false
	}
	flags, rest := src[3], src[gzipHeaderSize:]
	if flags&gzipExtra != 0 {
		if len(rest) < 2 || int(binary.LittleEndian.Uint16(rest)) > len(rest)-2 {
			return nil, false
		}
		rest = rest[2+int(binary.LittleEndian.Uint16(rest)):]
	}
	for _, text := range [...]byte{gzipName, gzipComment} {
		if flags&text != 0 {
			if _, rest, ok = bytes.Cut(rest, []byte{0}); !ok {
				return nil, false
			}
		}
	}
	if flags&gzipHeaderChecksum != 0 {
		if len(rest) < 2 || binary.LittleEndian.Uint16(rest) != uint16(crc32.ChecksumIEEE(src[:len(src)-len(rest)])) {
			return nil, false
		}
		rest = rest[2:]
	}
	return rest, true
}

// Read inflates one member after another. Like Java, it ends at the first bytes that are no
// valid header, or that are too few for a member.
func (g *gzipCodec) Read(p []byte) (int, error) {
	n, err := g.inflater.Read(p)
	g.crc, g.size = crc32.Update(g.crc, crc32.IEEETable, p[:n]), g.size+uint32(n)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	rest := g.src[len(g.src)-g.in.Len():]
	switch {
	case len(rest) < gzipTrailerSize:
		return n, io.ErrUnexpectedEOF
	case binary.LittleEndian.Uint32(rest) != g.crc || binary.LittleEndian.Uint32(rest[4:]) != g.size:
		return n, gzip.ErrChecksum
	}
	if rest = rest[gzipTrailerSize:]; len(rest) <= gzipHeaderSize+gzipTrailerSize || g.open(rest) != nil {
		return n, io.EOF
	}
	return n, nil
}

func (g *gzipCodec) encode(dst, src []byte) ([]byte, error) {
	if g.writer == nil {
		g.writer = gzip.NewWriter(nil)
	}
	g.out = dst
	g.writer.Reset(&g.out)
	_, err := g.writer.Write(src)
	if err == nil {
		err = g.writer.Close()
	}
	dst, g.out = g.out, nil
	return dst, err
}

// An appender is an io.Writer that appends to itself.
type appender []byte

func (a *appender) Write(p []byte) (int, error) {
	*a = append(*a, p...)
	return len(p), nil
}
