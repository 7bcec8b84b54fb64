package gunzip

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	library "github.com/klauspost/compress/gzip"

	"github.com/kcodec/kcodec/internal/guard"
)

const header = magic + "\x00\x00\x00\x00\x00\x00\xff"

// kinds makes data that takes the decoder's different paths.
var kinds = []struct {
	name string
	next func(b []byte, r *rand.Rand) []byte
}{
	{"json", func(b []byte, r *rand.Rand) []byte {
		return fmt.Appendf(b, `{"order":%d,"trace":"%x","state":%q}`, r.IntN(1e6), r.Uint32(), []string{"paid", "shipped"}[r.IntN(2)])
	}},
	{"text", func(b []byte, r *rand.Rand) []byte {
		word := rand.NewPCG(uint64(r.IntN(1<<r.IntN(13)))+1, 0).Uint64()
		for range 2 + word%7 {
			b, word = append(b, "eeettaaooiinnsshrdlcumwfgypbvk,."[word>>59]), word<<5
		}
		return append(b, ' ')
	}},
	{"zeros", func(b []byte, _ *rand.Rand) []byte { return append(b, 0) }},
	{"runs", func(b []byte, r *rand.Rand) []byte {
		return append(b, bytes.Repeat(noise(r, 1+r.IntN(40)), 1+r.IntN(40))...)
	}},
	{"random", func(b []byte, r *rand.Rand) []byte { return append(b, noise(r, 8)...) }},
	{"skewed", func(b []byte, r *rand.Rand) []byte { // it has codes of every size
		return append(b, byte(bits.TrailingZeros32(r.Uint32())<<3|r.IntN(8)))
	}},
}

func noise(r *rand.Rand, n int) (b []byte) {
	for range n {
		b = append(b, byte(r.Uint32()))
	}
	return b
}

func sample(kind, size int, r *rand.Rand) (b []byte) {
	for len(b) < size {
		b = kinds[kind].next(b, r)
	}
	return b[:size]
}

var writers = map[int]*flate.Writer{} // a new one costs more than most of the streams here

func deflate(data []byte, level int) []byte {
	var out bytes.Buffer
	if writers[level] == nil {
		writers[level], _ = flate.NewWriter(nil, level) // the levels are valid
	}
	w := writers[level]
	w.Reset(&out)
	_, _ = w.Write(data) // a Buffer takes all
	_ = w.Close()
	return out.Bytes()
}

func member(stream, data []byte) []byte {
	b := binary.LittleEndian.AppendUint32(append([]byte(header), stream...), crc32.ChecksumIEEE(data))
	return binary.LittleEndian.AppendUint32(b, uint32(len(data)))
}

var decoder Decoder // shared, so that stale tables would show

// check holds the decoder against compress/flate, on a deflate stream that may be damaged.
func check(t *testing.T, src []byte) {
	const limit = 1 << 20
	in := bytes.NewReader(src)
	want, wantErr := io.ReadAll(io.LimitReader(flate.NewReader(in), limit))
	if len(want) == limit {
		return
	}
	// Without a trailer to read into, and without spare room, the general path does the end.
	for _, spare := range []int{0, 300} {
		s := stream{src: slices.Clip(src), dst: make([]byte, len(want)+spare), room: len(want) + spare}
		err := decoder.inflate(&s)
		if wantErr != nil && err != nil {
			continue
		}
		if wantErr != nil || err != nil || !bytes.Equal(s.dst[:s.out], want) || len(src)-s.in != in.Len() {
			t.Fatalf("%x: %d bytes and error %v; want %d and %v", src, s.out, err, len(want), wantErr)
		}
	}
	counted := stream{src: src, room: limit}
	if err := decoder.inflate(&counted); (err == nil) != (wantErr == nil) || err == nil && counted.out != len(want) {
		t.Fatalf("%x: counted %d bytes, error %v; want %d and %v", src, counted.out, err, len(want), wantErr)
	}
}

var levels = []int{flate.HuffmanOnly, flate.NoCompression, flate.BestSpeed, flate.DefaultCompression}

func TestValidData(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for kind := range kinds {
		for _, size := range []int{0, 1, 17, 300, 5000, 140_000} {
			data := sample(kind, size, r)
			for _, level := range levels {
				one := member(deflate(data, level), data)
				src, want := guard.Copy(t, slices.Concat(one, one)), slices.Concat([]byte("kept"), data, data)
				dst := append(guard.Copy(t, make([]byte, len(want)))[:0], "kept"...)
				if got, err := decoder.Append(dst, src); err != nil || !bytes.Equal(got, want) {
					t.Fatalf("%s, %d bytes, level %d: got %d bytes, error %v", kinds[kind].name, size, level, len(got), err)
				}
				if got, err := decoder.Size(src, 2*size); err != nil || got != 2*size {
					t.Fatalf("%s, %d bytes, level %d: Size = %d, %v", kinds[kind].name, size, level, got, err)
				}
				if _, err := decoder.Append(dst[:4:4+size/2], src); size > 0 && !errors.Is(err, ErrNoRoom) {
					t.Fatalf("%s, %d bytes, level %d: error %v with too little room", kinds[kind].name, size, level, err)
				}
			}
		}
	}
}

func TestDamagedData(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		src := deflate(sample(r.IntN(len(kinds)), r.IntN(1<<r.IntN(12)), r), levels[r.IntN(len(levels))])
		for range 20 {
			damaged := slices.Clone(src)
			damaged[r.IntN(min(len(src), 1<<r.IntN(10)))] ^= 1 << r.IntN(8)
			check(t, damaged)
			check(t, src[:r.IntN(len(src))])
		}
	}
}

func TestMatchStaysInItsMember(t *testing.T) {
	first := member(deflate([]byte("abc"), 0), []byte("abc"))
	second := member([]byte{0x03, 0x02, 0x00}, []byte("ccc")) // the fixed codes: 3 bytes from distance 1
	if got, err := decoder.Append(make([]byte, 0, 100), slices.Concat(first, second)); !errors.Is(err, errDistance) {
		t.Errorf("got %q, error %v", got, err)
	}
}

func FuzzInflate(f *testing.F) {
	r := rand.New(rand.NewPCG(1, 3))
	for kind := range kinds {
		for _, level := range levels {
			f.Add(deflate(sample(kind, 30, r), level))
			f.Add(deflate(sample(kind, 700, r), level))
		}
	}
	for range 8 {
		f.Add(randomBlock(r))
	}
	f.Fuzz(check)
}

func BenchmarkAppend(b *testing.B) {
	for kind := range kinds {
		for _, size := range []int{1000, 16_000, 1 << 20} {
			r, dst := rand.New(rand.NewPCG(1, 4)), make([]byte, 0, size+64)
			var srcs [][]byte // several, or the processor would learn the branches
			for range max(1, 256_000/size) {
				data := sample(kind, size, r)
				srcs = append(srcs, member(deflate(data, gzip.DefaultCompression), data))
			}
			var in bytes.Reader
			var peer library.Reader
			for _, side := range []struct {
				name string
				run  func(src []byte) error
			}{
				{"kcodec", func(src []byte) error { _, err := decoder.Append(dst, src); return err }},
				{"klauspost", func(src []byte) error {
					in.Reset(src)
					_ = peer.Reset(&in) // Read repeats the error
					_, err := io.ReadFull(&peer, dst[:size])
					return err
				}},
			} {
				b.Run(fmt.Sprint(kinds[kind].name, "/", size, "/", side.name), func(b *testing.B) {
					b.SetBytes(int64(size))
					for i := 0; b.Loop(); i++ {
						if err := side.run(srcs[i%len(srcs)]); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		}
	}
}
