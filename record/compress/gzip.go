package compress

import (
	"cmp"
	"encoding/binary"
	"errors"

	"github.com/klauspost/compress/gzip"

	"github.com/kcodec/kcodec/record/internal/gunzip"
)

type gzipCodec struct {
	decoder *gunzip.Decoder

	out    appender
	writer *gzip.Writer
	level  int // of writer
}

// guess trusts the trailer, which has the size of the last member modulo 2^32,
// up to the most that deflate can achieve.
func (*gzipCodec) guess(src []byte) uint64 {
	if len(src) < 4 {
		return 0
	}
	return min(uint64(binary.LittleEndian.Uint32(src[len(src)-4:])), 1032*uint64(len(src)))
}

func (g *gzipCodec) inflater() *gunzip.Decoder {
	if g.decoder == nil {
		g.decoder = new(gunzip.Decoder)
	}
	return g.decoder
}

func (g *gzipCodec) measure(src []byte, limit uint64) (uint64, error) {
	size, err := g.inflater().Size(src, int(limit))
	return uint64(size), err
}

func (g *gzipCodec) decode(dst, src []byte) ([]byte, error) {
	dst, err := g.inflater().Append(dst, src)
	if errors.Is(err, gunzip.ErrNoRoom) {
		err = errNoRoom
	}
	return dst, err
}

func (g *gzipCodec) encode(dst, src []byte, level int) ([]byte, error) {
	if level < gzip.DefaultCompression || level > gzip.BestCompression {
		return nil, errLevel("GzipLevel", level, gzip.BestCompression)
	}
	if g.writer == nil || g.level != level {
		g.writer, _ = gzip.NewWriterLevel(nil, cmp.Or(level, gzip.DefaultCompression)) // the level is valid
		g.level = level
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
