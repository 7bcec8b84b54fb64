package layout

import (
	"reflect"

	"github.com/kcodec/kcodec/internal/mem"
)

// An Arena makes copies of arrays of structs, and can use their memory again. The zero value is ready.
type Arena struct {
	slabs []*slab // one for each type of element; there are few
}

// A slab is the array that the copies of one type are cut from. Its length is what has been cut.
type slab struct {
	element *Struct

	// Each list has a view as a typed slice, which spares reflect a look-up and an allocation in each copy.
	all, from, to             mem.List
	allView, fromView, toView reflect.Value
}

// Detach replaces the array f of the struct at m with a shallow copy, which is valid until Rewind.
func (a *Arena) Detach(f *Field, m mem.Place) {
	list := f.ListAt(m)
	if list.Len == 0 {
		return
	}
	s := a.slabFor(f)
	if s.all.Cap-s.all.Len < list.Len {
		s.all.Make(f.Slice, max(list.Len, 2*s.all.Cap)) // the earlier copies keep the old array
		s.all.Len = 0
	}
	s.from = *list
	s.to = mem.List{First: s.all.At(s.all.Len, f.Size), Len: list.Len, Cap: list.Len}
	s.all.Len += list.Len
	reflect.Copy(s.toView, s.fromView)
	*list = s.to
	s.from = mem.List{}
}

func (a *Arena) slabFor(f *Field) *slab {
	for _, s := range a.slabs {
		if s.element == f.Child {
			return s
		}
	}
	s := &slab{element: f.Child}
	s.allView = mem.Of(&s.all).Value(f.Slice)
	s.fromView = mem.Of(&s.from).Value(f.Slice)
	s.toView = mem.Of(&s.to).Value(f.Slice)
	a.slabs = append(a.slabs, s)
	return s
}

// Rewind ends the life of all copies, and lets go of what they point to.
func (a *Arena) Rewind() {
	for _, s := range a.slabs {
		if s.all.Len > 0 {
			s.allView.Clear()
			s.all.Len = 0
		}
	}
}
