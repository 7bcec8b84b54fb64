package compress

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
)

type gzipCodec struct {
	in     bytes.Reader
	reader gzip.Reader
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
	defer g.in.Reset(nil)
	if err := g.open(src); err != nil {
		return 0, err
	}
	return count(g, limit)
}

func (g *gzipCodec) decode(dst, src []byte) ([]byte, error) {
	defer g.in.Reset(nil)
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

func (g *gzipCodec) open(src []byte) error {
	g.in.Reset(src)
	return g.openMember()
}

func (g *gzipCodec) openMember() error {
	err := g.reader.Reset(&g.in)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	g.reader.Multistream(false)
	return err
}

// Read inflates one member after another. Like Java, it ignores what follows the last.
func (g *gzipCodec) Read(p []byte) (int, error) {
	n, err := g.reader.Read(p)
	if errors.Is(err, io.EOF) && g.in.Len() >= 2 {
		var magic [2]byte
		_, _ = g.in.ReadAt(magic[:], g.in.Size()-int64(g.in.Len())) // the two bytes are there
		if magic == [2]byte{0x1f, 0x8b} {
			err = g.openMember()
		}
	}
	return n, err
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
