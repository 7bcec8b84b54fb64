package impl

import (
	"reflect"

	"github.com/kcodec/kcodec/wire"
)

// This is reuse.go for the table engine.

// shapeFor returns the shape of m, which is any struct of the message.
func (t *Table) shapeFor(m any) *shape {
	t.started()
	return t.shapeOf(reflect.TypeOf(m).Elem())
}

// Revive takes the element m out of spare capacity, and drops slices that another element may share.
func (t *Table) Revive(m any) { t.shapeFor(m).revive(placeOf(m)) }

func (s *shape) revive(m place) {
	trusted := Unseal(s.tagsOf(m), 0)
	for _, own := range s.owned {
		trusted = trusted && as[list](m.plus(own.at)).len == 0
	}
	if !trusted {
		s.disown(m)
	}
}

// claim makes sure that the element at m, of index k, shares no slice with another.
func (s *shape) claim(m place, k int) {
	if tags := s.tagsOf(m); s.leaf {
		ClaimTags(tags, k)
	} else if Sealed(*tags) {
		s.revive(m)
	}
}

// truncate retires the elements of l from index n on.
func (f *member) truncate(l *list, n int) {
	for k := n; k < l.len; k++ {
		m := l.index(k, f.size)
		tags := f.child.tagsOf(m)
		if movedSeal(tags) {
			f.child.disown(m)
		}
		if f.child.reset(m); f.child.leaf {
			SealLeaf(tags)
		} else {
			Seal(tags, k)
		}
	}
	l.len = n
}

// resize gives the array l the length n, for the elements that begin at position i, and reports
// whether the memory limit allows that.
func (f *member) resize(d *Decoder, l *list, n, i int) bool {
	switch s := f.child; {
	case s == nil:
	case s.leaf:
		for k := 0; n < l.len && k < len(s.members); k++ {
			for j := n; j < l.len && s.members[k].Type >= wire.TypeString; j++ {
				s.members[k].reset(l.index(j, f.size)) // it may view an old src
			}
		}
	case n < l.len:
		f.truncate(l, n)
	default:
		live := l.len
		l.len = min(n, l.cap)
		for k := range l.len {
			if m := l.index(k, f.size); k >= live || Sealed(*s.tagsOf(m)) {
				s.revive(m)
			}
		}
	}
	if n > l.cap {
		return f.regrow(d, l, n, i)
	}
	l.len = n
	return true
}

// regrow gives l a new array of n elements, which take over the slices of the old ones.
func (f *member) regrow(d *Decoder, l *list, n, i int) bool {
	if !d.grow(n, f.size, i) {
		return false
	}
	old := *l
	*l = list{}
	reflect.NewAt(f.slice, l.place().p).Elem().Grow(n)
	l.len, l.cap = n, n
	for k := 0; f.child != nil && k < old.cap; k++ {
		for _, own := range f.child.owned {
			*as[list](l.index(k, f.size).plus(own.at)) = *as[list](old.index(k, f.size).plus(own.at))
		}
	}
	return true
}
