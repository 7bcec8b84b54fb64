package impl

import (
	"unsafe"

	"github.com/kcodec/kcodec/wire"
)

// This file has what Go gives no safe way to say, in every build: a string that shares memory with
// bytes, where something lies in memory, and the private state of a wire.Decoder.

// bytesOf views s. The result must not be written to.
func bytesOf(s string) []byte {
	return *(*[]byte)(unsafe.Pointer(&list{place{unsafe.Pointer(unsafe.StringData(s))}, len(s), len(s)}))
}

func sizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

// overlap reports whether a and b share a byte. It may also say so of an empty one within the other.
func overlap(a, b []byte) bool { return within(a, unsafe.SliceData(b), len(b)) }

// overlapText is overlap for a string.
func overlapText(a []byte, s string) bool { return within(a, unsafe.StringData(s), len(s)) }

func within(a []byte, p *byte, n int) bool {
	return uintptr(unsafe.Pointer(p))-uintptr(unsafe.Pointer(unsafe.SliceData(a)))+uintptr(n-1) < uintptr(len(a))+uintptr(n-1)
}

// open gives access to the private state of d. A test checks that the two types match.
func open(d *wire.Decoder) *Decoder { return (*Decoder)(unsafe.Pointer(d)) }

// A place points at a struct of a message, or at a field of one. The offsets and sizes come from
// package reflect, never from the input. With reflect.Value in its stead, the table engine would
// check a type for each field, and would move each message to the heap.
type place struct{ p unsafe.Pointer }

// placeOf returns where the pointer m points.
func placeOf(m any) place { return place{(*[2]unsafe.Pointer)(unsafe.Pointer(&m))[1]} }

func (p place) plus(n int) place { return place{unsafe.Add(p.p, n)} }

func as[T any](p place) *T { return (*T)(p.p) }

// A list is a slice of any type.
type list struct {
	first    place
	len, cap int
}

func listOf[T any](p *[]T) *list { return (*list)(unsafe.Pointer(p)) }

func (l *list) place() place { return place{unsafe.Pointer(l)} }

// index returns the element k, which may be in spare capacity, of elements of the given size.
func (l *list) index(k, size int) place {
	if checked && uint(k) >= uint(l.cap) {
		panic("kcodec: index out of range")
	}
	return l.first.plus(k * size)
}

// tagsOf returns the UnknownTags of a generated struct, which are its last field.
func tagsOf[T any](m *T) *[]wire.Tag {
	return (*[]wire.Tag)(unsafe.Add(unsafe.Pointer(m), unsafe.Sizeof(*m)-unsafe.Sizeof(list{})))
}

// endsInSeal reports whether *m, of any type, ends as a generated struct with a seal in its header does.
func endsInSeal[T any](m *T) bool {
	if unsafe.Sizeof(*m) < unsafe.Sizeof(list{}) || unsafe.Alignof(*m) < unsafe.Alignof(list{}) {
		return false
	}
	words := (*[3]uintptr)(unsafe.Add(unsafe.Pointer(m), unsafe.Sizeof(*m)-unsafe.Sizeof(list{})))
	return words[0] != 0 && words[2] == 0
}
