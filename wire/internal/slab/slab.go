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

	slabs          []slab
	bytes, strings []view // the fields that may point into a frame
	spilled        bool   // this decode has needed more than a slab has
	Unsafe         bool   // strings in the slabs may be views
}

type slab struct {
	first      mem.Place
	used, size int  // in elements
	written    int  // elements that the decode before has used
	spilled    bool // this decode has gone on in a new array
	before     int  // elements that it has used in earlier ones
	slice      reflect.Type
}

// A view is a field of each element of a slab.
type view struct{ slab, offset, stride int }

// Open returns the Set that *handle points to. If that is none, or the Set of the message that this one
// is a copy of, it makes one.
func Open(handle **Set, owner any) *Set {
	if address := mem.Of(handle).Address(); *handle == nil || (*handle).address != address {
		*handle = &Set{address: address, owner: owner}
	}
	return *handle
}

// Cut gives l the next n elements of the slab k, if n is above 0 and it has them. They hold old values.
func (set *Set) Cut(k int, l *mem.List, n, size int) bool {
	if set != nil && k < len(set.slabs) {
		if s := &set.slabs[k]; uint(n-1) < uint(s.size-s.used) {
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
		s := &set.slabs[Int32s]
		*l, s.used = mem.List{First: s.first, Len: s.size, Cap: s.size}, s.size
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
		set.findViews(slice.Elem(), view{slab: k, stride: int(slice.Elem().Size())})
	}
	var l mem.List
	s.before += s.used
	l.Make(slice, max(n, min(2*s.before, most)))
	s.first, s.size, s.used, s.spilled, set.spilled = l.First, l.Len, 0, true, true
	return l.Len
}

func (set *Set) findViews(t reflect.Type, at view) {
	switch {
	case t.Kind() == reflect.String:
		set.strings = append(set.strings, at)
	case t == reflect.TypeFor[[]byte]():
		set.bytes = append(set.bytes, at)
	case t.Kind() == reflect.Struct:
		for k := range t.NumField() {
			set.findViews(t.Field(k).Type, view{at.slab, at.offset + int(t.Field(k).Offset), at.stride})
		}
	}
}

// Rewind ends a decode. If that has spilled, the next gets larger slabs, of at most limit bytes.
func (set *Set) Rewind(limit int) {
	if set.spilled {
		set.renew(limit)
		return
	}
	slabs := set.slabs
	dropViews[[]byte](slabs, set.bytes)
	if set.Unsafe {
		dropViews[string](slabs, set.strings)
	}
	for k := range slabs {
		slabs[k].written, slabs[k].used = slabs[k].used, 0
	}
}

// dropViews keeps the elements that are no longer used from holding an old frame alive.
func dropViews[T []byte | string](slabs []slab, views []view) {
	var none T
	for _, v := range views {
		s := &slabs[v.slab]
		for k := s.used; k < s.written; k++ {
			*mem.As[T](s.first.Plus(k*v.stride + v.offset)) = none
		}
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

// renew replaces every slab, as old elements of one may point into another. Those that have spilled
// get half as much again as was needed, or just that, or nothing, as the limit allows.
func (set *Set) renew(limit int) {
	halves := 3
	for ; halves >= 2 && set.bytesFor(halves) > int64(limit); halves-- {
	}
	set.spilled = false
	if halves < 2 {
		set.slabs, set.bytes, set.strings = nil, nil, nil
	}
	for k := range set.slabs {
		if s := &set.slabs[k]; s.slice != nil {
			var l mem.List
			l.Make(s.slice, s.sizeFor(halves))
			*s = slab{first: l.First, size: l.Len, slice: s.slice}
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
