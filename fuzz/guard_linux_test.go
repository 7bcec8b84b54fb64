package fuzz_test

import (
	"bytes"
	"errors"
	"os"
	"runtime/debug"
	"syscall"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/wire"
)

// guardedPage returns a page between two that fault when they are touched.
func guardedPage(t *testing.T) []byte {
	size := os.Getpagesize()
	pages, err := syscall.Mmap(-1, 0, 3*size, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Munmap(pages) })
	page := pages[size : 2*size : 2*size]
	if err := syscall.Mprotect(page, syscall.PROT_READ|syscall.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	return page
}

// Go's own bounds checks do not cover the skimming loops, so the hardware is asked.
func TestNothingOutsideTheBufferIsTouched(t *testing.T) {
	page := guardedPage(t)
	decoders := []*wire.Decoder{{}, {UnsafeStrings: true}}
	msgtest.Each(t, msgtest.All(), func(t *testing.T, m wire.Message, version int16) {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		used := msgtest.New(m)
		for seed, done := int64(2), 0; done < 2; seed += 3 { // such seeds give plain values
			msgtest.Fill(m, version, seed)
			whole, err := m.AppendTo(nil, version)
			if err != nil {
				t.Fatal(err)
			}
			if len(whole) > 1500 {
				continue
			}
			done++
			for n := range len(whole) + 1 {
				for _, buf := range [][]byte{page[:n:n], page[len(page)-n:]} {
					if out, err := m.AppendTo(buf[:0], version); err != nil || !bytes.Equal(out, whole) {
						t.Fatalf("with room for %d: %x, %v", n, out, err)
					}
					copy(buf, whole)
					for _, d := range decoders {
						_, warm := used.Decode(d, whole, version)
						if _, err := used.Decode(d, buf, version); warm != nil || errors.Is(err, wire.ErrTruncated) != (n < len(whole)) {
							t.Fatalf("%d of %d bytes: %v, %v", n, len(whole), warm, err)
						}
					}
				}
			}
		}
	})
}
