package impl

import (
	"unsafe"

	"github.com/kcodec/kcodec/wire"
)

// This is the only use of unsafe in the module. It gives what Go has no safe way to say: a string
// that shares memory with bytes, the size of a type, the private state of a wire.Decoder, and a
// slice expression with one bounds check instead of three.

// view returns b as a string without copying it.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func sizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

// sameStart reports whether a and b point at the same place, even if they have no capacity.
func sameStart[T any](a, b []T) bool { return unsafe.SliceData(a) == unsafe.SliceData(b) }

// open gives access to the private state of d. A test checks that the two types match.
func open(d *wire.Decoder) *Decoder { return (*Decoder)(unsafe.Pointer(d)) }

// Window returns b[i:i+n:i+n] for a small n > 0. After [Has] with the same arguments, the compiler
// drops the check.
func Window(b []byte, i, n int) []byte {
	if !Has(b, i, n) {
		panic("impl: window out of range")
	}
	return (*[1 << 30]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), i))[:n:n]
}
