// Package slab keeps the arrays that a reused message is decoded into: one slab for each type of
// element. Each Decode cuts its slices from the start of the slabs, and never writes through a slice
// that it finds in the message, so nothing that the caller has put there can be changed.
package slab

import (
	"reflect"

	"github.com/kcodec/kcodec/internal/mem"
)

// The slabs that all messages number alike. Each numbers its other types from Others on.
const (
	Tags = iota
	Int32s
	Others
)

// A Set is the slabs of one message.
type Set struct {
	address uintptr // of the message's handle; a copy of the message has another
	owner   any     // the message, so that no other comes to lie at its address

	slabs   []slab
	spilled bool // this decode has needed more than a slab has
	Unsafe  bool // strings in the slabs may be views
}

type slab struct {
	first      mem.Place
	used, size int  // in elements
	written    int  // elements that the decode before has used
	spilled    bool // this decode has gone on in a new array
	before     int  // elements that it has used in earlier ones

	slice          reflect.Type
	bytes, strings []int // their offsets in an element
}

// Open returns the Set that *handle points to. If that is none, or the Set of the message that this one
// is a copy of, it makes one.
func Open(handle **Set, owner any) *Set {
	if address := mem.Of(handle).Address(); *handle == nil || (*handle).address != address {
		*handle = &Set{address: address, owner: owner}
	}
	return *handle
}

// Cut gives l the next n > 0 elements of the slab k, if it has them. They hold old values.
func (set *Set) Cut(k int, l *mem.List, n, size int) bool {
	if set != nil && uint(k) < uint(len(set.slabs)) {
		if s := &set.slabs[k]; n <= s.size-s.used {
			*l = mem.List{First: s.first.Plus(s.used * size), Len: n, Cap: n}
			s.used += n
			return true
		}
	}
	return false
}

// AllInt32s gives l the whole slab of int32, which a decode cuts up by itself.
func (set *Set) AllInt32s(l *mem.List) {
	if len(set.slabs) > Int32s && set.slabs[Int32s].size > 0 {
		set.Cut(Int32s, l, set.slabs[Int32s].size, 4)
	}
}

// Spill makes the slab k, whose type is slice, go on in a new array: of n elements, or of more if that is
// no more than most. It returns how many.
func (set *Set) Spill(k int, slice reflect.Type, n, most int) int {
	if k >= len(set.slabs) {
		set.slabs = append(set.slabs, make([]slab, k+1-len(set.slabs))...)
	}
	s := &set.slabs[k]
	if s.slice == nil {
		s.slice = slice
		s.findViews(slice.Elem(), 0)
	}
	var l mem.List
	s.before += s.used
	l.Make(slice, max(n, min(2*s.before, most)))
	s.first, s.size, s.used, s.spilled, set.spilled = l.First, l.Len, 0, true, true
	return l.Len
}

func (s *slab) findViews(t reflect.Type, at int) {
	switch {
	case t.Kind() == reflect.String:
		s.strings = append(s.strings, at)
	case t == reflect.TypeFor[[]byte]():
		s.bytes = append(s.bytes, at)
	case t.Kind() == reflect.Struct:
		for k := range t.NumField() {
			s.findViews(t.Field(k).Type, at+int(t.Field(k).Offset))
		}
	}
}

// Rewind ends a decode. If that has spilled, the next gets larger slabs, of at most limit bytes.
func (set *Set) Rewind(limit int) {
	if set.spilled {
		set.renew(limit)
		return
	}
	for k := range set.slabs {
		s := &set.slabs[k]
		if s.used < s.written && (s.bytes != nil || set.Unsafe) {
			s.dropViews(set.Unsafe)
		}
		s.written, s.used = s.used, 0
	}
}

// Release makes the slabs of the message with that handle let go of the bytes that it was decoded from.
func Release(handle **Set) {
	if (*handle).address == mem.Of(handle).Address() {
		(*handle).Rewind(0)
	} else {
		*handle = nil
	}
}

// dropViews keeps the elements that are no longer used from holding an old frame alive.
func (s *slab) dropViews(strings bool) {
	size := int(s.slice.Elem().Size())
	for _, at := range s.bytes {
		for k := s.used; k < s.written; k++ {
			*mem.As[[]byte](s.first.Plus(k*size + at)) = nil
		}
	}
	for _, at := range s.strings {
		for k := s.used; strings && k < s.written; k++ {
			*mem.As[string](s.first.Plus(k*size + at)) = ""
		}
	}
}

// renew replaces every slab, as old elements of one may point into another. Those that have spilled
// get half as much again as was needed, or just that, or nothing, as the limit allows.
func (set *Set) renew(limit int) {
	halves := 3
	for ; halves >= 2 && set.bytesFor(halves) > int64(limit); halves-- {
	}
	if set.spilled = false; halves < 2 {
		set.slabs = nil
	}
	for k := range set.slabs {
		if s := &set.slabs[k]; s.slice != nil {
			var l mem.List
			l.Make(s.slice, s.sizeFor(halves))
			*s = slab{first: l.First, size: l.Len, slice: s.slice, bytes: s.bytes, strings: s.strings}
		}
	}
}

func (s *slab) sizeFor(halves int) int {
	if !s.spilled {
		return s.size
	}
	return (s.before + s.used) * halves / 2
}

func (set *Set) bytesFor(halves int) (total int64) {
	for k := range set.slabs {
		if s := &set.slabs[k]; s.slice != nil {
			total += int64(s.sizeFor(halves)) * int64(s.slice.Elem().Size())
		}
	}
	return total
}
