//go:build purego

package impl

import (
	"encoding/binary"
	"unsafe"

	"github.com/kcodec/kcodec/internal/mem"
)

// This is addr_unchecked.go with Go's bounds checks on every access to a buffer. It still uses unsafe
// to view the same bytes as a string and as a slice.

const checked = true

// An addr is the bytes of a buffer or a string from some position on. A slice would make a Cursor
// too large for the compiler to keep in registers.
type addr struct{ s string }

func addrOf(b []byte) addr       { return addr{*(*string)(unsafe.Pointer(&b))} }
func addrOfString(s string) addr { return addr{s} }

func (a addr) plus(n int) addr { return addr{a.s[n:]} }

func (a addr) window(n int) []byte  { return mem.BytesOf(a.s[:n]) }
func (a addr) bytes(n int) []byte   { return mem.BytesOf(a.s[:n]) }
func (a addr) text(n int) string    { return a.s[:n] }
func (a addr) at1(i int) *byte      { return &mem.BytesOf(a.s)[i] }
func (a addr) at4(i int) *[4]byte   { return (*[4]byte)(mem.BytesOf(a.s[i:])) }
func (a addr) at8(i int) *[8]byte   { return (*[8]byte)(mem.BytesOf(a.s[i:])) }
func (a addr) at16(i int) *[16]byte { return (*[16]byte)(mem.BytesOf(a.s[i:])) }
func (a addr) word(i int) uint64    { return binary.LittleEndian.Uint64(mem.BytesOf(a.s[i:])) }
