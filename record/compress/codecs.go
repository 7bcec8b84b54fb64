// Package compress gives package record Kafka's codecs: gzip, snappy, lz4 and zstd.
//
//	s := record.Scanner{Decompressor: new(compress.Codecs)}
//	b := record.Builder{Compressor: new(compress.Codecs)}
package compress

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/kcodec/kcodec/internal/framing"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

const (
	defaultMaxSize = 128 << 20

	// maxGuess is the most room that is made for a batch before its true size is known.
	maxGuess = 4 << 20
	// slack is room past the output, which lets the decoders copy in wide steps up to its end.
	slack = 64
)

// Codecs is a [record.Decompressor] and a [record.Compressor] for all of Kafka's codecs.
// It sets each one up at its first use, and keeps its state for the next batch.
//
// The zero value is ready to use, and needs no closing. Any number of Scanners, Builders and
// goroutines may share one. It keeps one state for each call that has ever run at the same time.
type Codecs struct {
	// MaxDecompressedSize is the most bytes that one batch may inflate to; 0 means 128 MiB.
	// It cannot be raised past 2 GiB. A larger batch is refused with [wire.ErrTooLarge].
	//
	// Room for more than 4 MiB is made only once a batch has been measured and found to be within
	// the limit. Measuring keeps no output, except for one window of the size that a zstd frame
	// asks for: a few MiB as a rule, and at most 128.
	MaxDecompressedSize int

	// The compression levels, numbered as in Kafka's compression.gzip.level, compression.lz4.level
	// and compression.zstd.level. 0 means the default. A level out of range makes Compress fail.
	GzipLevel int // 1 to 9
	LZ4Level  int // 1 to 17; as in Kafka, the default of 9 is the fast compressor, and all others are slower
	ZstdLevel int // up to 22, in four steps: below 3, 3 (the default) to 5, 6 to 9, and from 10 on

	states atomic.Pointer[state]
}

// A state is what the codecs keep between batches. One call uses it at a time.
type state struct {
	busy atomic.Bool
	next atomic.Pointer[state]

	gzip   gzipCodec
	snappy snappyCodec
	lz4    lz4Codec
	zstd   zstdCodec
}

// acquire returns the first state that is not busy, and marks it so. A sync.Pool would let the
// garbage collector take states that cost megabytes to set up.
func (c *Codecs) acquire() *state {
	for link := &c.states; ; link = &link.Load().next {
		if link.Load() == nil {
			link.CompareAndSwap(nil, new(state))
		}
		if s := link.Load(); s.busy.CompareAndSwap(false, true) {
			return s
		}
	}
}

// A codec is one compression format, in the framing that Kafka gives it.
type codec interface {
	// guess returns a likely size of what src inflates to, and may trust src.
	// It returns 0 if measure is cheap.
	guess(src []byte) uint64
	// measure returns the size that src inflates to, without keeping the output.
	// It may stop as soon as that is past limit.
	measure(src []byte, limit uint64) (uint64, error)
	// decode appends within the capacity of dst, or returns as much as it has, and errNoRoom.
	decode(dst, src []byte) ([]byte, error)
	encode(dst, src []byte, level int) ([]byte, error)
}

var errNoRoom = errors.New("the data is longer than it claims")

func (s *state) lookup(id record.Compression) (codec, error) {
	switch id {
	case record.Gzip:
		return &s.gzip, nil
	case record.Snappy:
		return &s.snappy, nil
	case record.LZ4:
		return &s.lz4, nil
	case record.Zstd:
		return &s.zstd, nil
	}
	return nil, fmt.Errorf("%w: %v is not a compression codec", wire.ErrMalformed, id)
}

// Compress appends src in the form that Kafka's Java producer writes: snappy in xerial framing,
// lz4 in a frame of independent blocks. If the spare capacity of dst overlaps src, the result is in
// a new array. On failure it returns dst as it came.
func (c *Codecs) Compress(dst, src []byte, codec record.Compression) ([]byte, error) {
	s := c.acquire()
	defer s.busy.Store(false)
	impl, err := s.lookup(codec)
	if err != nil {
		return dst, err
	}
	levels := [...]int{record.Gzip: c.GzipLevel, record.LZ4: c.LZ4Level, record.Zstd: c.ZstdLevel}
	out, err := impl.encode(framing.Protect(dst, src), src, levels[codec])
	if err != nil {
		return dst, fmt.Errorf("%v: %w", codec, err)
	}
	return out, nil
}

// Decompress appends what src inflates to, and may overwrite the spare capacity of dst. If that
// overlaps src, the result is in a new array.
//
// It reads snappy with or without xerial framing. With magic 0 it does not check the checksum of
// an lz4 frame's header, which Kafka then computed wrongly. On failure it returns dst as it came,
// and an error that wraps [wire.ErrMalformed] or [wire.ErrTooLarge].
func (c *Codecs) Decompress(dst, src []byte, codec record.Compression, magic int8) ([]byte, error) {
	s := c.acquire()
	defer s.busy.Store(false)
	impl, err := s.lookup(codec)
	if err != nil {
		return dst, err
	}
	limit := defaultMaxSize
	if c.MaxDecompressedSize != 0 {
		limit = min(max(c.MaxDecompressedSize, 0), math.MaxInt32-zstdSlack)
	}
	s.lz4.anyHeaderChecksum = magic == 0
	spare := slack
	if codec == record.Zstd {
		spare = zstdSlack
	}
	out, err := inflate(impl, framing.Protect(dst, src), src, limit, spare)
	switch {
	case err == nil:
		return out, nil
	case errors.Is(err, wire.ErrTooLarge):
		return dst, fmt.Errorf("%v: %w", codec, err)
	}
	// The library's error is only quoted: an io.EOF from it must not pass for a closed connection.
	return dst, fmt.Errorf("%v: %w: %s", codec, wire.ErrMalformed, err.Error())
}

// inflate decodes into dst if the output fits, or else into a modest guess. Failing that, it
// measures the output before it allocates, so that a bomb costs time up to the limit, but no memory.
// An array that it allocates and returns has at most twice the length, plus spare.
func inflate(c codec, dst, src []byte, limit, spare int) ([]byte, error) {
	// Doubling saves measuring the next batch.
	roomFor := func(size int) int { return int(min(2*int64(len(dst)+size), int64(len(dst)+max(size, limit)))) + spare }

	out, err := dst, errNoRoom
	if cap(dst) > len(dst) {
		out, err = c.decode(dst, src)
	}
	if errors.Is(err, errNoRoom) {
		if guess := int(min(c.guess(src), maxGuess, uint64(limit))); guess > cap(dst)-len(dst) {
			out, err = c.decode(slices.Grow(dst, guess+spare), src)
			if size := len(out) - len(dst); err == nil && cap(out) > 2*len(out)+spare {
				out = withCapacity(out, roomFor(size))
			}
		}
	}
	if errors.Is(err, errNoRoom) {
		size := uint64(len(out) - len(dst)) // at least
		if size <= uint64(limit) {
			if size, err = c.measure(src, uint64(limit)); err != nil {
				return nil, err
			}
		}
		if size > uint64(limit) {
			return nil, errLimit(limit)
		}
		out, err = c.decode(withCapacity(dst, roomFor(int(size))), src)
	}
	if err == nil && len(out)-len(dst) > limit {
		return nil, errLimit(limit)
	}
	return out, err
}

func withCapacity(b []byte, n int) []byte { return append(make([]byte, 0, n), b...) }

func errLimit(limit int) error {
	return fmt.Errorf("%w: inflates to more than %d bytes, the limit in Codecs.MaxDecompressedSize", wire.ErrTooLarge, limit)
}

func errLevel(field string, level, most int) error {
	return fmt.Errorf("%w: Codecs.%s is %d, and the levels are 1 to %d", wire.ErrMalformed, field, level, most)
}
