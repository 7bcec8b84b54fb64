//go:build purego

package impl

import (
	"encoding/binary"
	"unsafe"
)

// This is addr_unchecked.go with Go's bounds checks on every access.

const checked = true

// An addr is the bytes of a buffer or a string from some position on, with no capacity beyond them.
type addr struct{ b []byte }

func addrOf(b []byte) addr       { return addr{b[:len(b):len(b)]} }
func addrOfString(s string) addr { return addr{bytesOf(s)} }

func (a addr) plus(n int) addr { return addr{a.b[n:]} }

func (a addr) window(n int) []byte  { return a.b[:n:n] }
func (a addr) at1(i int) *byte      { return &a.b[i] }
func (a addr) at4(i int) *[4]byte   { return (*[4]byte)(a.b[i:]) }
func (a addr) at8(i int) *[8]byte   { return (*[8]byte)(a.b[i:]) }
func (a addr) at16(i int) *[16]byte { return (*[16]byte)(a.b[i:]) }
func (a addr) word(i int) uint64    { return binary.LittleEndian.Uint64(a.b[i:]) }
func (a addr) bytes(n int) []byte   { return a.b[:n:n] }

// text shares the bytes, which is what UnsafeStrings asks for, and what a chunk of strings is for.
func (a addr) text(n int) string { return unsafe.String(unsafe.SliceData(a.b[:n]), n) }
