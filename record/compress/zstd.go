package compress

import (
	"bytes"
	"errors"

	"github.com/klauspost/compress/zstd"
)

const (
	zstdBlockSize = 128 << 10
	zstdMaxWindow = 128 << 20 // the largest that Kafka's decoder takes, and the one of level 22
)

// With a concurrency of 1 the library starts no goroutine, so nothing here has to be closed.
type zstdCodec struct {
	decoder *zstd.Decoder
	encoder *zstd.Encoder

	// streamer measures. It is kept with its window, or one bomb after another would pile up
	// windows faster than they are collected.
	streamer *zstd.Decoder
	in       bytes.Reader
}

func (*zstdCodec) guess(src []byte) uint64 {
	var h zstd.Header
	if h.Decode(src) == nil && h.HasFCS {
		return h.FrameContentSize
	}
	// Java's producer streams, and so states no size. With room for a whole block to spare,
	// the library takes its faster loop.
	return usualSize(src) + zstdBlockSize
}

func (z *zstdCodec) measure(src []byte, limit uint64) (uint64, error) {
	var h zstd.Header
	if h.Decode(src) == nil && h.HasFCS && h.FrameContentSize > limit {
		return h.FrameContentSize, nil
	}
	if z.streamer == nil {
		var err error
		z.streamer, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdMaxWindow))
		if err != nil {
			return 0, err
		}
	}
	z.in.Reset(src)
	defer z.in.Reset(nil)
	if err := z.streamer.Reset(&z.in); err != nil {
		return 0, err
	}
	return count(z.streamer, limit)
}

func (z *zstdCodec) decode(dst, src []byte) ([]byte, error) {
	if z.decoder == nil {
		var err error
		z.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false),
			zstd.WithDecoderMaxWindow(zstdMaxWindow), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return nil, err
		}
	}
	out, err := z.decoder.DecodeAll(src, dst)
	if out == nil {
		out = dst
	}
	// In a block that overruns dst, the library's error looks like one for corrupt data.
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) || err != nil && cap(dst)-len(out) < zstdBlockSize+slack {
		return out, errNoRoom
	}
	return out, err
}

func (z *zstdCodec) encode(dst, src []byte) ([]byte, error) {
	if z.encoder == nil {
		var err error
		// The batch has a checksum of its own.
		z.encoder, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false),
			zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
		if err != nil {
			return nil, err
		}
	}
	return z.encoder.EncodeAll(src, dst), nil
}
