package crc32c

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/crc32"

	"github.com/kcodec/kcodec/internal/guard"
)

func noise(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // it cannot fail
	return b
}

// TestEveryLengthAndAlignment starts each input 0 to 63 bytes after a guard page, and ends it
// as far before one.
func TestEveryLengthAndAlignment(t *testing.T) {
	t.Logf("the vector routine is in use: %t", canFold)
	for region := range guard.Sides(noise(4096 + vectorSize)) {
		for n := range 4096 + 1 {
			for gap := range vectorSize {
				for _, b := range [][]byte{region[gap:][:n], region[len(region)-gap-n:][:n]} {
					if got, want := Checksum(b), crc32.Checksum(b, table); got != want {
						t.Fatalf("%d bytes, %d from the edge: got %08x, want %08x", n, gap, got, want)
					}
				}
			}
		}
	}
}

func TestCopy(t *testing.T) {
	data := noise(4096)
	src := guard.Copy(t, data)
	for region := range guard.Sides(make([]byte, len(data))) {
		for n := range len(data) + 1 {
			for _, start := range []int{0, len(data) - n} {
				clear(region)
				want := make([]byte, len(data))
				b := src[len(src)-n:]
				copy(want[start:], b)
				if got := Copy(region[start:], b); got != crc32.Checksum(b, table) || !bytes.Equal(region, want) {
					t.Fatalf("%d bytes to byte %d: checksum %08x; the copy is right: %t", n, start, got, bytes.Equal(region, want))
				}
			}
		}
	}
}

func TestLongInput(t *testing.T) {
	for b := range guard.Sides(noise(3<<20 + 77)) {
		if got, want := Checksum(b), crc32.Checksum(b, table); got != want {
			t.Errorf("got %08x, want %08x", got, want)
		}
	}
}

var sink uint32

func BenchmarkChecksum(b *testing.B) {
	for _, n := range []int{64, 128, 300, 1200, 16_000, 64_000} {
		data := noise(n + 21)[21:]
		b.Run(fmt.Sprint(n, "/kcodec"), func(b *testing.B) {
			for b.Loop() {
				sink += Checksum(data)
			}
		})
		b.Run(fmt.Sprint(n, "/klauspost"), func(b *testing.B) {
			for b.Loop() {
				sink += crc32.Checksum(data, table)
			}
		})
	}
}
