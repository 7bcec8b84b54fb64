package impl

import (
	"reflect"

	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/internal/mark"
	"github.com/kcodec/kcodec/wire/internal/slab"
)

// Decode, Reset and Add write only into arrays that they allocated for the same message. Package
// slab knows those of Decode, and package mark those of Add.

func handle(s *wire.Storage) **slab.Set { return mem.As[*slab.Set](mem.Of(s)) }

// Reuse makes this call cut its slices from the Storage of a message that has been used before.
// owner is the message, which moves it to the heap: copies on a stack can have one address.
func (d *Decoder) Reuse(s *wire.Storage, owner any) {
	set := slab.Open(handle(s), owner)
	d.state.Slabs, set.Unsafe = set, set.Unsafe || d.unsafeStrings
	set.AllInt32s(mem.ListOf(&d.state.Int32s))
}

// Used reports whether Decode has given the message slabs.
func Used(s *wire.Storage) bool { return *handle(s) != nil }

// Touched reports whether *p has had an array. A test for nil would not do, as [Empty] leaves no slice nil.
func Touched[T any](p *[]T) bool { return !mem.ListOf(p).Untouched() }

func (d *Decoder) rewind(i int) {
	if set := d.state.Slabs; set != nil {
		set.Rewind(d.limit() * One(i >= 0)) // bad input earns no memory
	}
	d.state.Slabs, d.state.Int32s = nil, nil
}

// Cut is the usual case of Take, inlined. See countOr for the gain.
func Cut[T any](d *Decoder, k int, p *[]T, n int) bool {
	return cut(d.state.Slabs, k, mem.ListOf(p), n, mem.SizeOf[T](), (*slab.Set).Cut)
}

func cut(set *slab.Set, k int, l *mem.List, n, size int, cut func(*slab.Set, int, *mem.List, int, int) bool) bool {
	return cut(set, k, l, n, size)
}

// Take gives *p n elements from the slab k, or else new ones, for the content that begins at position i.
// It reports whether the memory limit allows that. The caller must set every field of each.
func Take[T any](d *Decoder, k int, p *[]T, n, i int) bool {
	switch {
	case n == 0:
		Drop(p)
	case d.state.Slabs.Cut(k, mem.ListOf(p), n, mem.SizeOf[T]()):
	case d.state.Slabs != nil:
		return d.TakeList(k, mem.ListOf(p), reflect.TypeFor[[]T](), n, mem.SizeOf[T](), i)
	case d.spend(n, mem.SizeOf[T](), i):
		*p = make([]T, n)
	default:
		return false
	}
	return true
}

// TakeList is Take for a list of the type slice, whose elements have the given size.
func (d *Decoder) TakeList(k int, l *mem.List, slice reflect.Type, n, size, i int) bool {
	switch set := d.state.Slabs; {
	case n == 0:
		l.Drop()
	case set.Cut(k, l, n, size):
	case !d.spend(n, size, i):
		return false
	case set == nil:
		l.Make(slice, n)
	default:
		d.state.Spent += (set.Spill(k, slice, n, d.unspent()/8/size) - n) * size
		set.Cut(k, l, n, size)
	}
	return true
}

// Drop makes *p let go of its array. It stays nil or not nil, which tells Decode whether the message
// has been used.
func Drop[T any](p *[]T) {
	if cap(*p) != 0 {
		*p = []T{}
	}
}

// Empty is Drop for a message's Reset: it keeps an array that Add has made for *p since an earlier
// Reset, and passes its elements to recycle.
func Empty[T any](p *[]T, recycle func(*T)) {
	emptyList(mem.ListOf(p), mem.SizeOf[T](), mem.Func(recycle))
}

func emptyList(l *mem.List, size int, recycle func(mem.Place)) {
	if mark.Keep(l, size) {
		for k := range l.Len {
			recycle(l.At(k, size))
		}
		mark.Rewind(l, size)
	}
}

// EmptyLeaves is Empty for elements that have no array of structs, and so nothing to keep.
func EmptyLeaves[T any](p *[]T) {
	if mark.Keep(mem.ListOf(p), mem.SizeOf[T]()) {
		clear(*p)
		mark.Rewind(mem.ListOf(p), mem.SizeOf[T]())
	}
}

// Clear is Drop for the Reset of a struct in a message. A copy of the struct may still show the
// elements, so it keeps only an array of Add's that has none, as one that [Empty] has been over.
func Clear[T any](p *[]T) {
	if cap(*p) != 0 {
		mark.Clear(mem.ListOf(p), mem.SizeOf[T]())
	}
}

// Release makes a message's Storage let go of the bytes that it was decoded from.
func Release(s *wire.Storage) {
	if Used(s) {
		slab.Release(handle(s))
	}
}

// Add is the Add of a generated package.
func Add[T any, P mark.Element[T]](p *[]T) *T { return mark.Add[T, P](p) }
