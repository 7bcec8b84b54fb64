package compress_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/internal/guard"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// TestOddFraming has what Kafka 4.4.0 on Java 17 gives, except where a case says that it differs.
func TestOddFraming(t *testing.T) {
	const (
		xerialHeader = "82534e41505059000000000100000001"
		snappy       = xerialHeader + "00000003010061"
		gzipHeader   = "1f8b08000000000000ff"
		gzipBody     = "4b040043beb7e801000000"
		gzip         = gzipHeader + gzipBody
		zstd         = "28b52ffd005809000061"
		wideZstd     = "28b52ffd008909000061" // a window of 144 MiB
	)
	text := strings.Repeat("61", 600) + "00"
	for _, tt := range []struct {
		name      string
		codec     record.Compression
		hex, want string
		cause     error
	}{
		{"one stray byte", record.Snappy, snappy + "00", "a", nil},
		{"three stray bytes", record.Snappy, snappy + "ffffff", "a", nil},
		{"four stray bytes", record.Snappy, snappy + "00000000", "", wire.ErrMalformed},
		{"a second header, then a stray byte", record.Snappy, snappy + xerialHeader + "01", "a", nil},
		{"a bare block, then a stray byte", record.Snappy, "01006100", "", wire.ErrMalformed},
		{"differs: a damaged second header", record.Snappy, snappy + "82534e41" + strings.Repeat("00", 12), "", wire.ErrMalformed},
		{"differs: a second header of version 0", record.Snappy, snappy + "82534e41505059000000000000000001", "a", nil},

		{"a tail with the magic", record.Gzip, gzip + "1f8b0000", "a", nil},
		{"a long tail with the magic", record.Gzip, gzip + "1f8b0000" + text, "a", nil},
		{"a tail too short for a member", record.Gzip, gzip + gzipHeader + "4b04", "a", nil},
		{"a tail whose name does not end", record.Gzip, gzip + "1f8b08080000000000ff" + text[:80], "a", nil},
		{"a tail with a wrong header checksum", record.Gzip, gzip + "1f8b08020000000000ff0000" + gzipBody, "a", nil},
		{"a corrupt second member", record.Gzip, gzip + gzipHeader + strings.Repeat("ff", 30), "", wire.ErrMalformed},
		{"a long name and comment", record.Gzip, "1f8b08180000000000ff" + text + text + gzipBody, "a", nil},
		{"an extra field", record.Gzip, "1f8b08040000000000ff02000000" + gzipBody, "a", nil},
		{"an extra field past the end", record.Gzip, "1f8b08040000000000ffffff" + gzipBody, "", wire.ErrMalformed},
		{"a header checksum", record.Gzip, "1f8b08020000000000ff90c9" + gzipBody, "a", nil},
		{"a wrong header checksum", record.Gzip, "1f8b08020000000000ff0000" + gzipBody, "", wire.ErrMalformed},
		{"reserved flags", record.Gzip, "1f8b08e00000000000ff" + gzipBody, "a", nil},
		{"a wrong checksum", record.Gzip, gzipHeader + "4b040043beb7e901000000", "", wire.ErrMalformed},
		{"a wrong size", record.Gzip, gzipHeader + "4b040043beb7e802000000", "", wire.ErrMalformed},

		{"stray bytes", record.LZ4, "04224d186040820200000010610000000001020304", "a", nil},

		{"a stray byte", record.Zstd, zstd + "00", "", wire.ErrMalformed},
		{"differs: a cut-off second frame", record.Zstd, zstd + "28b52f", "", wire.ErrMalformed},
		{"a window of 128 MiB", record.Zstd, "28b52ffd008809000061", "a", nil},
		{"a window of 144 MiB", record.Zstd, wideZstd, "", wire.ErrTooLarge},
		{"a window of 144 MiB in a later frame", record.Zstd, zstd + "502a4d180100000000" + "28b52ffd00581b000061" + wideZstd, "", wire.ErrTooLarge},
		{"a block larger than its window", record.Zstd, "28b52ffd000003400061", "", wire.ErrMalformed},
	} {
		for src := range guard.Sides(must(hex.DecodeString(tt.hex))) {
			for _, dst := range [][]byte{nil, make([]byte, 0, 1<<18)} {
				if got, err := new(compress.Codecs).Decompress(dst, src, tt.codec, 2); string(got) != tt.want || !errors.Is(err, tt.cause) {
					t.Errorf("%v, %s: got %q, error %v; want %q, %v", tt.codec, tt.name, got, err, tt.want, tt.cause)
				}
			}
		}
	}
}

func TestOutputOverlapsInput(t *testing.T) {
	var c compress.Codecs
	data := sample(100_000)
	for codec := record.Gzip; codec <= record.Zstd; codec++ {
		for _, start := range []int{0, 50} {
			buf := make([]byte, 1<<20)
			place := func(b []byte) []byte { return slices.Clip(append(buf[start:start], b...)) }
			packed := bytes.Clone(must(c.Compress(buf[:0], place(data), codec)))
			if got, err := c.Decompress(buf[:0], place(packed), codec, 2); !bytes.Equal(got, data) {
				t.Errorf("%v, input at byte %d: got %d bytes, error %v", codec, start, len(got), err)
			}
		}
	}
}

// TestBufferIsBounded reuses one buffer, as a Scanner does.
func TestBufferIsBounded(t *testing.T) {
	noise := make([]byte, 400_000)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	for _, form := range forms {
		var c compress.Codecs
		spare := 64
		if form.codec == record.Zstd {
			spare += 128 << 10
		}
		for _, data := range [][]byte{noise, sample(len(noise))} {
			var buf []byte
			for _, size := range []int{100, 10_000, 30_000, len(data)} {
				buf = must(c.Decompress(buf[:0], form.pack(data[:size]), form.codec, 2))
				if cap(buf) > 2*size+spare {
					t.Errorf("%s: a buffer of %d bytes for %d", form.name, cap(buf), size)
				}
			}
		}
	}
}
