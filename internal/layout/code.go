package layout

import (
	"reflect"
	"slices"

	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

// HoldsCode reports whether the field is an error code, or has one at any depth.
func (f *Field) HoldsCode() bool {
	return f.Elem == reflect.TypeFor[wire.ErrorCode]() ||
		f.Child != nil && slices.ContainsFunc(f.Child.Fields, func(inner Field) bool { return inner.HoldsCode() })
}

// LosesCodeAt reports whether the field f of the struct at m, which the version lacks, has an error code
// that the struct's fields at that version do not have.
func (s *Struct) LosesCodeAt(m mem.Place, f *Field, version int16) bool {
	var carried wire.ErrorCode // the latest, as many entries have the same
	return f.anyCode(m, -1, func(code wire.ErrorCode) bool {
		for k := 0; k < len(s.Fields) && code != carried; k++ {
			if s.Fields[k].anyCode(m, version, func(other wire.ErrorCode) bool { return other == code }) {
				carried = code
			}
		}
		return code != carried
	})
}

// anyCode reports whether is holds for a code other than 0 in the field of the struct at m. Unless the
// version is negative, it looks only at the fields of that version.
func (f *Field) anyCode(m mem.Place, version int16, is func(wire.ErrorCode) bool) bool {
	switch {
	case version >= 0 && !f.Versions.Has(version):
		return false
	case f.Elem == reflect.TypeFor[wire.ErrorCode]():
		code := *f.ValueAt(m).Code()
		return code != 0 && is(code)
	case f.Child == nil:
		return false
	}
	structs := f.ValuesAt(m)
	for j := range structs.Len {
		for k := range f.Child.Fields {
			if f.Child.Fields[k].anyCode(structs.At(j, f.Size), version, is) {
				return true
			}
		}
	}
	return false
}
