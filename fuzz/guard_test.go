package fuzz_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/kcodec/kcodec/internal/guard"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/wire"
)

// The fastest paths need plain values and a warm message, so those meet a guard page at every length.
func TestNothingOutsideTheBufferIsTouched(t *testing.T) {
	decoders := []*wire.Decoder{{}, {UnsafeStrings: true}}
	msgtest.Each(t, msgtest.All(), func(t *testing.T, m wire.Message, version int16) {
		seed := int64(2) // it and every third after it give plain values
		for msgtest.Fill(m, version, seed); m.EncodedSize(version) > 600; msgtest.Fill(m, version, seed) {
			seed += 3
		}
		whole, err := m.AppendTo(nil, version)
		if err != nil {
			t.Fatal(err)
		}
		used := msgtest.New(m)
		for n := range len(whole) + 1 {
			for buf := range guard.Sides(whole[:n]) {
				d := decoders[n%2]
				_, warm := used.Decode(d, whole, version)
				if _, err := used.Decode(d, buf, version); warm != nil || errors.Is(err, wire.ErrTruncated) != (n < len(whole)) {
					t.Fatalf("%d of %d bytes: %v, %v", n, len(whole), warm, err)
				}
				if out, err := m.AppendTo(buf[:0], version); err != nil || !bytes.Equal(out, whole) {
					t.Fatalf("with room for %d: %x, %v", n, out, err)
				}
			}
		}
	})
}
