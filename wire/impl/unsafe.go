package impl

import (
	"encoding/binary"
	"unsafe"

	"github.com/kcodec/kcodec/wire"
)

// This is the only use of unsafe in the module. It gives what Go has no safe way to say: a string
// that shares memory with bytes, the size of a type, the private state of a wire.Decoder, and
// access to bytes whose bounds have been checked once, in a way that the compiler cannot follow.
// A test runs every message against pages that fault, on both sides of its buffer.

// An addr points at a byte of a buffer or a string. It must never point past the last one.
type addr struct{ p unsafe.Pointer }

func addrOf(b []byte) addr       { return addr{unsafe.Pointer(unsafe.SliceData(b))} }
func addrOfString(s string) addr { return addr{unsafe.Pointer(unsafe.StringData(s))} }

func (a addr) plus(n int) addr { return addr{unsafe.Add(a.p, n)} }

// These view the bytes from a on, which the caller knows to be there.

func (a addr) window(n int) []byte  { return (*[1<<31 - 1]byte)(a.p)[:n:n] }
func (a addr) at1(i int) *byte      { return (*byte)(unsafe.Add(a.p, i)) }
func (a addr) at4(i int) *[4]byte   { return (*[4]byte)(unsafe.Add(a.p, i)) }
func (a addr) at8(i int) *[8]byte   { return (*[8]byte)(unsafe.Add(a.p, i)) }
func (a addr) at16(i int) *[16]byte { return (*[16]byte)(unsafe.Add(a.p, i)) }

func (a addr) word(i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(a.p, i))[:])
}

// unsafe.Slice and unsafe.String would check n again, which shows in the benchmarks.
type header struct {
	p        unsafe.Pointer
	len, cap int
}

func (a addr) bytes(n int) []byte { return *(*[]byte)(unsafe.Pointer(&header{a.p, n, n})) }
func (a addr) text(n int) string  { return *(*string)(unsafe.Pointer(&header{a.p, n, n})) }

func sizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

// sameStart reports whether a and b point at the same place, even if they have no capacity.
func sameStart[T any](a, b []T) bool { return unsafe.SliceData(a) == unsafe.SliceData(b) }

// open gives access to the private state of d. A test checks that the two types match.
func open(d *wire.Decoder) *Decoder { return (*Decoder)(unsafe.Pointer(d)) }
