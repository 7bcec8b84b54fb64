package fuzz_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/kcodec/kcodec/internal/guard"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// FuzzDecompress feeds each codec's framing: no panic, the limit holds, what is in dst stays, and
// the answer does not depend on the room in dst, which decides whether the output is measured first.
func FuzzDecompress(f *testing.F) {
	const limit = 1 << 19
	codecs := compress.Codecs{MaxDecompressedSize: limit}
	for codec := record.Gzip; codec <= record.Zstd; codec++ {
		for _, repeats := range []int{0, 1, 9, 20000, 50000} {
			src, err := codecs.Compress(nil, bytes.Repeat([]byte("some records"), repeats), codec)
			if err != nil {
				f.Fatal(err)
			}
			f.Add(src, uint8(codec-1), int8(2))
		}
	}
	f.Add([]byte("\x05\x10hello"), uint8(record.Snappy-1), int8(1))
	f.Add([]byte("\x04\x22\x4d\x18\x60\x40\x1a\x02\x00\x00\x00\x10a\x00\x00\x00\x00"), uint8(record.LZ4-1), int8(0))
	roomy := guard.Copy(f, make([]byte, 2*limit))[:0]
	f.Fuzz(func(t *testing.T, src []byte, id uint8, magic int8) {
		codec := record.Compression(id%4 + 1)
		src = guard.Copy(t, src)
		out, err := codecs.Decompress([]byte("kept"), src, codec, magic)
		out, kept := bytes.CutPrefix(out, []byte("kept"))
		if !kept || len(out) > limit {
			t.Fatalf("dst kept: %t; %d bytes of output", kept, len(out))
		}
		if err != nil && (len(out) > 0 || !errors.Is(err, wire.ErrMalformed) && !errors.Is(err, wire.ErrTooLarge)) {
			t.Fatalf("error %v, with %d bytes of output", err, len(out))
		}
		again, againErr := codecs.Decompress(roomy, src, codec, magic)
		if (err == nil) != (againErr == nil) || !bytes.Equal(out, again) {
			t.Fatalf("%d bytes and error %v, but with room %d bytes and error %v", len(out), err, len(again), againErr)
		}

		packed, err := codecs.Compress(nil, src[:min(len(src), limit)], codec)
		if err != nil {
			t.Fatal(err)
		}
		if out, err = codecs.Decompress(roomy, packed, codec, 2); err != nil || !bytes.Equal(out, src[:min(len(src), limit)]) {
			t.Fatalf("a round trip gives %q, error %v", out, err)
		}
	})
}
