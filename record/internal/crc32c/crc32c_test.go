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

// eachLoop runs a test for each loop that the processor has.
func eachLoop(t *testing.T, test func(*testing.T, loop)) {
	for l := clmul128; l <= clmul512; l++ {
		t.Run(loopNames[l], func(t *testing.T) {
			if l > bestLoop() {
				t.Skip("this processor or build lacks it")
			}
			test(t, l)
		})
	}
}

func TestCheckValue(t *testing.T) {
	// From RFC 3720, appendix B.4.
	if got := Checksum(make([]byte, 32)); got != 0x8a9136aa {
		t.Errorf("got %08x", got)
	}
	data, dst := noise(1000), make([]byte, 1000)
	if got, want := Copy(dst, data), crc32.Checksum(data, table); got != want || Checksum(dst) != want {
		t.Errorf("got %08x, and %08x for the copy; want %08x", got, Checksum(dst), want)
	}
}

// TestEveryLengthAndAlignment starts each input 0 to 63 bytes after a guard page, and ends it
// as far before one.
func TestEveryLengthAndAlignment(t *testing.T) { eachLoop(t, testEveryLengthAndAlignment) }

func testEveryLengthAndAlignment(t *testing.T, l loop) {
	for region := range guard.Sides(noise(2048 + vectorSize)) {
		for n := range 2048 + 1 {
			for gap := range vectorSize {
				for _, b := range [][]byte{region[gap:][:n], region[len(region)-gap-n:][:n]} {
					if got, want := l.checksum(b), crc32.Checksum(b, table); got != want {
						t.Fatalf("%d bytes, %d from the edge: got %08x, want %08x", n, gap, got, want)
					}
				}
			}
		}
	}
}

func TestCopy(t *testing.T) { eachLoop(t, testCopy) }

func testCopy(t *testing.T, l loop) {
	data := noise(4096)
	src := guard.Copy(t, data)
	for region := range guard.Sides(make([]byte, len(data))) {
		for n := range len(data) + 1 {
			for _, start := range []int{0, len(data) - n} {
				clear(region)
				want := make([]byte, len(data))
				b := src[len(src)-n:]
				copy(want[start:], b)
				if got := l.copy(region[start:], b); got != crc32.Checksum(b, table) || !bytes.Equal(region, want) {
					t.Fatalf("%d bytes to byte %d: checksum %08x; the copy is right: %t", n, start, got, bytes.Equal(region, want))
				}
			}
		}
	}
}

func TestLongInput(t *testing.T) { eachLoop(t, testLongInput) }

func testLongInput(t *testing.T, l loop) {
	for b := range guard.Sides(noise(3<<20 + 77)) {
		if got, want := l.checksum(b), crc32.Checksum(b, table); got != want {
			t.Errorf("got %08x, want %08x", got, want)
		}
	}
}

var sink uint32

func BenchmarkChecksum(b *testing.B) {
	for _, n := range []int{64, 128, 300, 1200, 16_000, 64_000} {
		data := noise(n + 21)[21:]
		for l := bestLoop(); l >= library; l-- {
			b.Run(fmt.Sprint(n, "/", loopNames[l]), func(b *testing.B) {
				for b.Loop() {
					sink += l.checksum(data)
				}
			})
		}
	}
}
