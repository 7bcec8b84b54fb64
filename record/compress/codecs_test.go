package compress_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/kcodec/kcodec/internal/guard"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// stream compresses with a library's own writer.
func stream[W io.WriteCloser](open func(io.Writer) W) func([]byte) []byte {
	return func(data []byte) []byte {
		var out bytes.Buffer
		w := open(&out)
		must(w.Write(data))
		must(0, w.Close())
		return out.Bytes()
	}
}

func lz4With(options ...lz4.Option) func([]byte) []byte {
	return stream(func(out io.Writer) *lz4.Writer {
		w := lz4.NewWriter(out)
		return must(w, w.Apply(options...))
	})
}

func twice(pack func([]byte) []byte) func([]byte) []byte {
	return func(data []byte) []byte { return append(pack(data[:len(data)/2]), pack(data[len(data)/2:])...) }
}

var (
	packGzip   = stream(gzip.NewWriter)
	packXerial = func(data []byte) []byte { return xerial.Encode(nil, data) }
	packZstd   = func(data []byte) []byte { return must(zstd.NewWriter(nil)).EncodeAll(data, nil) }
	streamZstd = stream(func(out io.Writer) *zstd.Encoder {
		w := must(zstd.NewWriter(out, zstd.WithWindowSize(2<<20)))
		return must(w, w.Flush()) // so that it states no size, like Java's producer
	})
)

// forms are the ways in which other writers frame each codec.
var forms = []struct {
	name  string
	codec record.Compression
	pack  func([]byte) []byte
}{
	{"gzip", record.Gzip, packGzip},
	{"gzip, two members", record.Gzip, twice(packGzip)},
	{"gzip, then garbage", record.Gzip, func(data []byte) []byte { return append(packGzip(data), 1, 0, 0, 0) }},
	{"gzip, then a false size", record.Gzip, func(data []byte) []byte { return append(packGzip(data), 0, 0, 0, 1) }},
	{"snappy, bare", record.Snappy, func(data []byte) []byte { return s2.EncodeSnappy(nil, data) }},
	{"snappy, xerial", record.Snappy, packXerial},
	{"snappy, two xerial streams", record.Snappy, twice(packXerial)},
	{"lz4, content checksum", record.LZ4, lz4With()},
	{"lz4, block checksums and a size", record.LZ4, func(data []byte) []byte {
		return lz4With(lz4.BlockChecksumOption(true), lz4.SizeOption(uint64(len(data))), lz4.BlockSizeOption(lz4.Block64Kb))(data)
	}},
	{"zstd, sized", record.Zstd, packZstd},
	{"zstd, streamed", record.Zstd, streamZstd},
	{"zstd, two frames", record.Zstd, twice(packZstd)},
}

// sample starts with bytes that do not compress, and goes on with bytes that compress very well.
func sample(size int) []byte {
	data := bytes.Repeat([]byte("records "), size/8+1)[:size]
	must(rand.NewChaCha8([32]byte{}).Read(data[:min(size/4, 70_000)]))
	return data
}

func TestDecompressAtTheLimit(t *testing.T) {
	for _, form := range forms {
		t.Run(form.name, func(t *testing.T) {
			for _, size := range []int{2, 1000, 300_000, 5 << 20} {
				data := sample(size)
				src := form.pack(data)
				for _, dst := range [][]byte{[]byte("kept"), append(make([]byte, 0, 2*size), "kept"...)} {
					c := compress.Codecs{MaxDecompressedSize: size}
					if got, err := c.Decompress(dst, src, form.codec, 2); !bytes.Equal(got, append([]byte("kept"), data...)) {
						t.Errorf("%d bytes: got %d, error %v", size, len(got)-4, err)
					}
					c.MaxDecompressedSize--
					if got, err := c.Decompress(dst, src, form.codec, 2); string(got) != "kept" || !errors.Is(err, wire.ErrTooLarge) {
						t.Errorf("%d bytes, one past the limit: error %v", size, err)
					}
				}
			}
		})
	}
}

func TestOthersReadWhatWeWrite(t *testing.T) {
	var c compress.Codecs
	for codec, unpack := range map[record.Compression]func([]byte) ([]byte, error){
		record.Gzip:   func(src []byte) ([]byte, error) { return io.ReadAll(must(gzip.NewReader(bytes.NewReader(src)))) },
		record.Snappy: xerial.Decode,
		record.LZ4:    func(src []byte) ([]byte, error) { return io.ReadAll(lz4.NewReader(bytes.NewReader(src))) },
		record.Zstd:   func(src []byte) ([]byte, error) { return must(zstd.NewReader(nil)).DecodeAll(src, nil) },
	} {
		for _, size := range []int{1, 1000, 300_000} {
			src, kept := bytes.CutPrefix(must(c.Compress([]byte("kept"), sample(size), codec)), []byte("kept"))
			if got, err := unpack(src); !kept || !bytes.Equal(got, sample(size)) {
				t.Errorf("%v, %d bytes: got %d, error %v", codec, size, len(got), err)
			}
		}
	}
	if _, err := c.Compress(nil, nil, record.Uncompressed); !errors.Is(err, wire.ErrMalformed) {
		t.Errorf("no codec: error %v", err)
	}
}

func TestLevels(t *testing.T) {
	var data []byte
	for random := rand.New(rand.NewPCG(1, 1)); len(data) < 50_000; {
		data = fmt.Appendf(data, `{"customer":%d,"shop":%d,"state":"paid"}`, random.IntN(500), random.IntN(20))
	}
	var c compress.Codecs
	for _, tt := range []struct {
		codec                  record.Compression
		level                  *int
		fast, usual, best, bad int
	}{
		{record.Gzip, &c.GzipLevel, 1, -1, 9, 10},
		{record.LZ4, &c.LZ4Level, 9, 9, 12, 18},
		{record.Zstd, &c.ZstdLevel, 1, 3, 19, 23},
	} {
		size := func(level int) int {
			*tt.level = level
			packed := must(c.Compress(nil, data, tt.codec))
			if got, err := c.Decompress(nil, packed, tt.codec, 2); !bytes.Equal(got, data) {
				t.Errorf("%v, level %d: got %d bytes, error %v", tt.codec, level, len(got), err)
			}
			return len(packed)
		}
		if fast, best, usual, unset := size(tt.fast), size(tt.best), size(tt.usual), size(0); best >= fast || usual != unset {
			t.Errorf("%v: %d bytes when fast, %d at best; %d at Kafka's default, and %d at 0", tt.codec, fast, best, usual, unset)
		}
		*tt.level = tt.bad
		if _, err := c.Compress(nil, data, tt.codec); err == nil || !strings.Contains(err.Error(), "Level is") {
			t.Errorf("%v, level %d: error %v", tt.codec, tt.bad, err)
		}
	}
}

func TestGoroutinesShareCodecs(t *testing.T) {
	var c compress.Codecs
	var group sync.WaitGroup
	for k := range 4 {
		group.Go(func() {
			for i := range 200 {
				data, codec := sample(1000+k), record.Compression(1+i%4)
				if got, err := c.Decompress(nil, must(c.Compress(nil, data, codec)), codec, 2); !bytes.Equal(got, data) {
					t.Errorf("%v: got %d bytes, error %v", codec, len(got), err)
				}
			}
		})
	}
	group.Wait()
}

func TestLZ4Header(t *testing.T) {
	const blocks = "\x02\x00\x00\x00\x10a\x00\x00\x00\x00"
	for _, tt := range []struct {
		descriptor string
		magic      int8
		ok         bool
	}{
		{"\x60\x40\x82", 0, true}, {"\x60\x40\x82", 1, true},
		{"\x60\x40\x1a", 0, true}, {"\x60\x40\x1a", 1, false}, // Kafka's old checksum
		{"\x40\x40\xc0", 0, false}, // dependent blocks
		{"\x61\x40\x00", 0, false}, // a dictionary
		{"\x60\x30\x00", 0, false}, // no such block size
	} {
		got, err := new(compress.Codecs).Decompress(nil, []byte("\x04\x22\x4d\x18"+tt.descriptor+blocks), record.LZ4, tt.magic)
		if (string(got) == "a") != tt.ok || errors.Is(err, wire.ErrMalformed) == tt.ok {
			t.Errorf("descriptor %x in magic %d: got %q, error %v", tt.descriptor, tt.magic, got, err)
		}
	}
	src := lz4With(lz4.BlockChecksumOption(true))(sample(100))
	src[20]++
	if _, err := new(compress.Codecs).Decompress(nil, src, record.LZ4, 2); !errors.Is(err, wire.ErrMalformed) {
		t.Errorf("a wrong block checksum: error %v", err)
	}
}

func TestCutOffDataIsRefused(t *testing.T) {
	var c compress.Codecs
	for codec := record.Gzip; codec <= record.Zstd; codec++ {
		src := must(c.Compress(nil, sample(200), codec))
		for n := range src {
			got, err := c.Decompress(nil, guard.Copy(t, src[:n]), codec, 2)
			if len(got) == 0 && err == nil && (codec == record.Snappy && 16 <= n && n < 20 || codec == record.Zstd && n == 0) {
				continue // a stream of no blocks, or of no frames
			}
			if !errors.Is(err, wire.ErrMalformed) || errors.Is(err, io.EOF) {
				t.Errorf("%v cut to %d of %d bytes: error %v", codec, n, len(src), err)
			}
		}
	}
}

// TestBombsCostNoMemory holds the default limit against data that inflates to 256 MiB or more.
func TestBombsCostNoMemory(t *testing.T) {
	var c compress.Codecs
	zeros := make([]byte, 1<<20)
	lz4Frame := must(c.Compress(nil, zeros, record.LZ4))
	for _, bomb := range []struct {
		name  string
		codec record.Compression
		src   []byte
		cause error
	}{
		{"gzip", record.Gzip, bytes.Repeat(packGzip(zeros), 4096), wire.ErrTooLarge},
		{"gzip that claims 4 GiB", record.Gzip, append(packGzip(zeros[:9])[:14], 0xff, 0xff, 0xff, 0xff), wire.ErrMalformed},
		{"snappy", record.Snappy, bytes.Repeat(packXerial(zeros), 256), wire.ErrTooLarge},
		{"snappy that claims 100 MiB", record.Snappy, binary.AppendUvarint(nil, 100<<20), wire.ErrMalformed},
		{"lz4", record.LZ4, slices.Concat(lz4Frame[:7], bytes.Repeat(lz4Frame[7:len(lz4Frame)-4], 2048), []byte{0, 0, 0, 0}), wire.ErrTooLarge},
		{"zstd, streamed", record.Zstd, slices.Concat([]byte("\x28\xb5\x2f\xfd\x00\x58"), bytes.Repeat(rle, 1<<16), []byte{1, 0, 0}), wire.ErrTooLarge},
		{"zstd, many frames", record.Zstd, bytes.Repeat(packZstd(zeros), 4096), wire.ErrTooLarge},
		{"zstd that claims 4 GiB", record.Zstd, []byte("\x28\xb5\x2f\xfd\x80\x58\xff\xff\xff\xff\x01\x00\x00"), wire.ErrTooLarge},
		{"zstd that claims 100 MiB", record.Zstd, []byte("\x28\xb5\x2f\xfd\x80\x58\x00\x00\x40\x06\x01\x00\x00"), wire.ErrMalformed},
		{"zstd with a window of 1 GiB", record.Zstd, slices.Concat([]byte("\x28\xb5\x2f\xfd\x00\xa0"), rle, []byte{1, 0, 0}), wire.ErrTooLarge},
	} {
		if spent, err := cost(&c, bomb.src, bomb.codec); !errors.Is(err, bomb.cause) || spent > 24 {
			t.Errorf("%s: %d MiB spent, error %v; want %v", bomb.name, spent, err, bomb.cause)
		}
	}
}

func TestZstdWindowIsPaidOnce(t *testing.T) {
	c := compress.Codecs{MaxDecompressedSize: 8 << 20}
	bomb := slices.Concat([]byte("\x28\xb5\x2f\xfd\x00\x80"), bytes.Repeat(rle, 100), []byte{1, 0, 0}) // a window of 64 MiB
	_, _ = c.Decompress(nil, bomb, record.Zstd, 2)
	if spent, err := cost(&c, bomb, record.Zstd); !errors.Is(err, wire.ErrTooLarge) || spent > 4 {
		t.Errorf("the second time: %d MiB spent, error %v", spent, err)
	}
}

// rle is a zstd block: 128 KiB of one byte.
var rle = []byte{0x02, 0x00, 0x10, 0}

// cost returns the MiB that Decompress allocates.
func cost(c *compress.Codecs, src []byte, codec record.Compression) (uint64, error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := c.Decompress(nil, src, codec, 2)
	runtime.ReadMemStats(&after)
	return (after.TotalAlloc - before.TotalAlloc) >> 20, err
}
