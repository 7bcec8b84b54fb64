// Package mark lets Add and Reset tell the arrays that Add has made for a field from all others,
// which they must not write to.
//
// Such an array has one more element than its capacity shows, which holds a [header]. The element
// that Add will hand out next has a mark: its UnknownTags, which are the last field, are an empty
// slice that points at the header. Whatever a caller appends overwrites the mark, a slice that is cut
// shorter does not end at it, and a copy of the slice lies at another address than the header names.
//
// An address alone is enough for Add, which writes only to an element that no slice has shown yet.
// Reset overwrites elements, so it must rule out another message that has come to lie at the same
// address, and for that the header must keep the field alive. If every array did that, each copy of a
// message would keep the one before it alive. So an array is pinned only for a field that Reset has
// claimed, by leaving in it an empty slice that points at the field itself.
//
// The package uses unsafe.Pointer, and not mem.Place, where that lets the compiler inline a helper.
// That takes a fifth off the time of building a request.
package mark

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/kcodec/kcodec/internal/layout/gostruct"
	"github.com/kcodec/kcodec/internal/mem"
)

// A header says whose an array is. It takes the place of the UnknownTags of the hidden element.
type header struct {
	pin     mem.Place // the field, if Reset has claimed it; otherwise nil
	address uintptr   // of the field
}

// A mark is an empty slice of tags.
type mark struct {
	header   *header
	len, cap int
}

// An array is a list of generated structs, or of anything that might be.
type array struct {
	*mem.List
	size int // of an element
}

// tags returns the place of the UnknownTags of the element k.
func (a array) tags(k int) unsafe.Pointer {
	return unsafe.Add(*(*unsafe.Pointer)(unsafe.Pointer(a.List)), (k+1)*a.size-mem.ListSize)
}

// header returns that of the array, if the list ends at the mark.
func (a array) header() *header {
	if a.Len < a.Cap {
		// The elements may be of any type, so the mark is read as a number until it is known to be one.
		next := a.tags(a.Len)
		if *(*uintptr)(next) == uintptr(next)+uintptr((a.Cap-a.Len)*a.size) {
			return (*mark)(next).header
		}
	}
	return nil
}

// setMark makes the element after the last point at h, which may be nil.
func (a array) setMark(h *header) { *(*mark)(a.tags(a.Len)) = mark{header: h} }

// Clear lets go of l's array, unless Add has made that for l and it shows no element.
func Clear(l *mem.List, size int) {
	h := array{l, size}.header()
	if l.Len != 0 || h == nil || h.address != mem.Of(l).Address() {
		l.Drop()
	}
}

// claim makes l empty, and says that its next array is to be pinned. It points l at its own first
// byte if that keeps it [mem.List.Untouched], and otherwise at its second.
func claim(l *mem.List) {
	pin := mem.Of(l)
	if !l.Untouched() {
		pin = pin.Plus(1)
	}
	*l = mem.List{First: pin}
}

// pinOf returns the field that l's next array is to keep alive, which is the one at owner or nil.
// The result is read from l and not made from owner, so that Add does not move a message to the heap.
func pinOf(l *mem.List, size int, owner uintptr) mem.Place {
	var pin mem.Place
	if l.Cap == 0 {
		pin = l.First
	} else if h := (array{l, size}).header(); h != nil {
		pin = h.pin
	}
	switch pin.Address() {
	case owner:
		return pin
	case owner + 1:
		return pin.Plus(-1)
	}
	return mem.Place{}
}

// An Element is a pointer to a struct that Add can give its defaults.
type Element[T any] interface {
	*T
	Reset()
}

// Add appends an element with its defaults to *p, in place if the array is its own and has room.
func Add[T any, P Element[T]](p *[]T) *T {
	a := array{mem.ListOf(p), mem.SizeOf[T]()}
	var h *header
	if a.size >= mem.ListSize && unsafe.Alignof(*new(T)) >= unsafe.Alignof(mark{}) { // T can end in a slice
		h = a.header()
	}
	var element *T
	// A pinned array is never filled, since Reset must still find a mark in it.
	if h != nil && h.address == mem.Of(p).Address() && (a.Len+1 < a.Cap || h.pin.IsNil()) {
		tags := a.tags(a.Len)
		(*mark)(tags).header = nil
		a.Len++
		if a.Len < a.Cap {
			*(*mark)(unsafe.Add(tags, a.size)) = mark{header: h}
		}
		element = (*T)(unsafe.Add(tags, mem.ListSize-a.size))
	} else {
		element = grow(p)
	}
	P(element).Reset()
	return element
}

// grow moves *p to a larger array, and appends an element.
func grow[T any](p *[]T) *T {
	s := gostruct.Of(reflect.TypeFor[T]())
	if s == nil { // the caller's own type, which is part of no message
		*p = append(*p, *new(T))
		return &(*p)[len(*p)-1]
	}
	l, size := mem.ListOf(p), mem.SizeOf[T]()
	old, pin := *l, pinOf(l, size, mem.Of(l).Address())
	elements := slices.Grow([]T(nil), grown(old.Len, size))
	if old.Len > 0 {
		elements = append(elements, *p...)
	}
	*p = elements[: old.Len+1 : cap(elements)-1]

	a := array{l, size}
	h := (*header)(a.tags(l.Cap))
	*h = header{pin, mem.Of(l).Address()}
	a.setMark(h)
	if !pin.IsNil() {
		claimInner(s, l, &old)
	}
	return &(*p)[old.Len]
}

// grown returns the number of elements, with the hidden one, of the array that follows one of n.
// Growing threefold allocates the fewest bytes in all. Large arrays double, to waste less.
func grown(n, size int) int {
	const (
		firstArray = 512      // bytes: the most that the runtime allocates by its quickest path
		largeArray = 64 << 10 // bytes
	)
	if n*size >= largeArray {
		return 2*n + 3
	}
	return max(3*n+1, n+3, firstArray/size)
}

// claimInner claims the arrays of structs in the elements of l, which is pinned. Those that have moved
// from old keep the arrays that they own.
func claimInner(s *gostruct.Struct, l, old *mem.List) {
	size := int(s.Type.Size())
	for _, inner := range s.Slices {
		if inner.StructSize == 0 {
			continue
		}
		for k := range l.Cap {
			field := l.At(k, size).Plus(inner.At)
			list := mem.As[mem.List](field)
			if k >= old.Len {
				claim(list)
				continue
			}
			switch pin := pinOf(list, inner.StructSize, old.At(k, size).Plus(inner.At).Address()); {
			case pin.IsNil():
			case list.Cap == 0:
				claim(list)
			default:
				*array{list, inner.StructSize}.header() = header{field, field.Address()}
			}
		}
	}
}

// Keep starts a message's Reset of l. Unless the array is pinned for l, it lets go of it and claims l.
// It reports whether l still has elements, which the caller must then clear before it calls [Rewind].
func Keep(l *mem.List, size int) bool {
	a := array{l, size}
	if h := a.header(); h == nil || h.pin != mem.Of(l) {
		claim(l)
		return false
	}
	return l.Len > 0
}

// Rewind makes spare ones of the elements of l, for which [Keep] has said yes.
func Rewind(l *mem.List, size int) {
	a := array{l, size}
	h := (*header)(a.tags(l.Cap))
	a.setMark(nil)
	l.Len = 0
	a.setMark(h)
}
