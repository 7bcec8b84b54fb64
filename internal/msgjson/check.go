package msgjson

import (
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

// check finds the first value of the struct at m that its JSON would lose.
func (p *plan) check(m mem.Place) *wire.Error {
	for k := range p.suspects {
		f := &p.suspects[k]
		if err := f.check(m); err != nil {
			return within(f.GoName, err)
		}
	}
	return nil
}

func (f *member) check(m mem.Place) *wire.Error {
	switch {
	case !f.present && f.IsSetAt(m):
		return fault(-1, wire.ErrVersion, "the field is set, but only versions %s have it", f.Versions)
	case !f.present || f.isOmitted(m):
		return nil
	case f.Wrapped() && !*f.ValidAt(m):
		return f.checkNull(m)
	case f.child == nil || len(f.child.suspects) == 0:
		return nil
	case !f.Array:
		return f.child.check(f.ValueAt(m).Struct())
	}
	list := f.ListAt(m)
	for k := range list.Len {
		if err := f.child.check(list.At(k, f.Size)); err != nil {
			return within(Index(k), err)
		}
	}
	return nil
}

func (f *member) checkNull(m mem.Place) *wire.Error {
	switch {
	case !f.IsZeroAt(m):
		return fault(-1, wire.ErrNull, "it holds a value, but Valid is false: use wire.Some to keep the value, or assign the zero Null for null")
	case !f.nullable:
		return fault(-1, wire.ErrNull, "only versions %s allow null", f.NullableVersions)
	}
	return nil
}
