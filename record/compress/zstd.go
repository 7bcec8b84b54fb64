package compress

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/kcodec/kcodec/wire"
)

const (
	zstdBlockSize = 128 << 10
	zstdMaxWindow = 128 << 20 // the largest that Kafka's decoder takes, and the one of level 22

	zstdDefaultLevel = 3
	zstdMaxLevel     = 22

	// With room for a whole block to spare, the library takes its faster loop.
	zstdSlack = zstdBlockSize + slack
)

var emptyZstdFrame = []byte("\x28\xb5\x2f\xfd\x20\x00\x01\x00\x00")

// With a concurrency of 1 the library starts no goroutine, so nothing here has to be closed.
type zstdCodec struct {
	decoder *zstd.Decoder
	encoder *zstd.Encoder
	speed   zstd.EncoderLevel // of encoder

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
	return 8*uint64(len(src)) + 1024 // Java's producer streams, and so states no size
}

// checkWindows refuses a frame whose window is past the limit. The library refuses it too, but
// with the errors that it also gives for corrupt blocks. All other faults are left to the library.
func checkWindows(src []byte) error {
	for {
		var h zstd.Header
		if h.Decode(src) != nil {
			return nil
		}
		if h.SingleSegment {
			h.WindowSize = h.FrameContentSize
		}
		if h.WindowSize > zstdMaxWindow {
			return fmt.Errorf("%w: a frame needs a window of %d bytes, and the limit is %d", wire.ErrTooLarge, h.WindowSize, zstdMaxWindow)
		}
		end, size := uint64(h.HeaderSize)+uint64(h.SkippableSize), uint64(len(src))
		for last := h.Skippable; !last && end+3 <= size; {
			block := uint64(src[end]) | uint64(src[end+1])<<8 | uint64(src[end+2])<<16
			length := block >> 3
			if block>>1&3 == 1 { // a run of one byte
				length = 1
			}
			end, last = end+3+length, block&1 != 0
		}
		if h.HasCheckSum {
			end += 4
		}
		src = src[min(end, size):]
	}
}

func (z *zstdCodec) measure(src []byte, limit uint64) (uint64, error) {
	var h zstd.Header
	if h.Decode(src) == nil && h.HasFCS && h.FrameContentSize > limit {
		return h.FrameContentSize, nil
	}
	if err := checkWindows(src); err != nil {
		return 0, err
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
	n, err := io.Copy(io.Discard, io.LimitReader(z.streamer, int64(limit)+1))
	return uint64(n), err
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
	// The library keeps a view of the last block that it has read, and with it the caller's whole set.
	_, _ = z.decoder.DecodeAll(emptyZstdFrame, nil) // it cannot fail
	if err == nil {
		return out, nil
	}
	if err := checkWindows(src); err != nil {
		return dst, err
	}
	if out == nil {
		out = dst
	}
	// In a block that overruns dst, the library's error looks like one for corrupt data.
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) || cap(dst)-len(out) < zstdSlack {
		return out, errNoRoom
	}
	return out, err
}

func (z *zstdCodec) encode(dst, src []byte, level int) ([]byte, error) {
	if level > zstdMaxLevel {
		return nil, errLevel("ZstdLevel", level, zstdMaxLevel)
	}
	if speed := zstd.EncoderLevelFromZstd(cmp.Or(level, zstdDefaultLevel)); z.encoder == nil || z.speed != speed {
		var err error
		// The batch has a checksum of its own.
		z.encoder, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false),
			zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true), zstd.WithEncoderLevel(speed))
		if err != nil {
			return nil, err
		}
		z.speed = speed
	}
	return z.encoder.EncodeAll(src, dst), nil
}
