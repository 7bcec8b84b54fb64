// Package mark lets Add and Reset tell the arrays that Add has made for a field from all others,
// which they must not write to.
//
// Every spare element of such an array has a mark: its UnknownTags, which are the last field, are an
// empty slice that points at the field. Whatever else a caller puts there lacks the mark, and a copy of
// the slice lies at another address. The mark is a real pointer, so no other field can come to have it.
package mark

import (
	"reflect"
	"slices"

	"github.com/kcodec/kcodec/internal/layout/gostruct"
	"github.com/kcodec/kcodec/internal/mem"
)

// of returns the place of the mark in the element k.
func of(l *mem.List, k, size int) mem.Place { return l.At(k, size).Plus(size - mem.SizeOf[mem.List]()) }

// owns reports whether the next element of l, and the last, are spare ones of the field at owner.
// Add never hands out the last one, and slices.Grow does not copy it to the end.
func owns(owner mem.Place, l *mem.List, size int) bool {
	want := [3]uintptr{owner.Address()}
	return l.Len < l.Cap && *mem.As[[3]uintptr](of(l, l.Len, size)) == want && *mem.As[[3]uintptr](of(l, l.Cap-1, size)) == want
}

// claim marks the spare elements of l as its own.
func claim(l *mem.List, size int) {
	for k := l.Len; k < l.Cap; k++ {
		*mem.As[mem.List](of(l, k, size)) = mem.List{First: mem.Of(l)}
	}
}

// Extend appends an element to *p, and returns it for the caller to reset.
func Extend[T any](p *[]T) *T {
	l, size := mem.ListOf(p), mem.SizeOf[T]()
	if own := mem.CanEndInList[T]() && owns(mem.Of(l), l, size); !own || l.Len+1 == l.Cap {
		s := gostruct.Of(reflect.TypeFor[T]())
		if s == nil { // the caller's own type, which is part of no message
			*p = append(*p, *new(T))
			return &(*p)[l.Len-1]
		}
		old := *l
		*p = append(slices.Grow([]T(nil), 2*l.Len+2), *p...)
		if claim(l, size); own {
			follow(s, l, &old)
		}
	}
	*mem.As[mem.List](of(l, l.Len, size)) = mem.List{}
	l.Len++
	return &(*p)[l.Len-1]
}

// follow lets the elements that have moved from old to l keep the arrays that they own.
func follow(s *gostruct.Struct, l, old *mem.List) {
	size := int(s.Type.Size())
	for _, inner := range s.Slices {
		for k := 0; inner.StructSize > 0 && k < l.Len; k++ {
			if array := mem.As[mem.List](l.At(k, size).Plus(inner.At)); owns(old.At(k, size).Plus(inner.At), array, inner.StructSize) {
				claim(array, inner.StructSize)
			}
		}
	}
}

// Empty resets the structs of l and keeps them as spare ones, if its array is its own. Otherwise it
// lets go of the array.
func Empty(l *mem.List, size int, reset func(mem.Place)) {
	if !owns(mem.Of(l), l, size) {
		l.Drop()
		return
	}
	for k := range l.Len {
		reset(l.At(k, size))
		*mem.As[mem.List](of(l, k, size)) = *mem.As[mem.List](of(l, l.Cap-1, size))
	}
	l.Len = 0
}
