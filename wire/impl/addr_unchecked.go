//go:build !purego

package impl

import (
	"encoding/binary"
	"unsafe"
)

// Access to bytes whose bounds have been checked once, in a way that the compiler cannot follow.
// docs/performance.md gives the gain over addr_checked.go. All message tests and fuzz targets use
// buffers beside guard pages, so the hardware catches what Go would.

const checked = false

const maxWindow = 1 << 20 // far above the largest run of fields of a fixed size

// An addr points at a byte of a buffer or a string. It must never point past the last one.
type addr struct{ p unsafe.Pointer }

func addrOf(b []byte) addr       { return addr{unsafe.Pointer(unsafe.SliceData(b))} }
func addrOfString(s string) addr { return addr{unsafe.Pointer(unsafe.StringData(s))} }

func (a addr) plus(n int) addr { return addr{unsafe.Add(a.p, n)} }

// These view the bytes from a on, which the caller knows to be there.

func (a addr) window(n int) []byte  { return (*[maxWindow]byte)(a.p)[:n:n] }
func (a addr) at1(i int) *byte      { return (*byte)(unsafe.Add(a.p, i)) }
func (a addr) at4(i int) *[4]byte   { return (*[4]byte)(unsafe.Add(a.p, i)) }
func (a addr) at8(i int) *[8]byte   { return (*[8]byte)(unsafe.Add(a.p, i)) }
func (a addr) at16(i int) *[16]byte { return (*[16]byte)(unsafe.Add(a.p, i)) }

func (a addr) word(i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(a.p, i))[:])
}

// unsafe.Slice and unsafe.String would check n again.
type header struct {
	p        unsafe.Pointer
	len, cap int
}

func (a addr) bytes(n int) []byte { return *(*[]byte)(unsafe.Pointer(&header{a.p, n, n})) }
func (a addr) text(n int) string  { return *(*string)(unsafe.Pointer(&header{a.p, n, n})) }
