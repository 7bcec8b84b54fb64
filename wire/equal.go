package wire

import (
	"bytes"
	"math"
	"reflect"

	"github.com/kcodec/kcodec/internal/layout/gostruct"
)

// Equal reports whether a and b have the same value. It takes what [Clone] takes.
//
// Unlike [reflect.DeepEqual], it ignores a message's [Storage], and takes an empty array for a nil
// one and a NaN for itself. Null differs from empty. Nil bytes are null, unless they are in a whole
// message, whose schema says that they cannot be.
func Equal[T any](a, b T) bool {
	return comparer{}.equal(reflect.ValueOf(&a).Elem(), reflect.ValueOf(&b).Elem(), nil)
}

// A comparer has the pairs of pointers that it has met, so that a value may point to itself.
type comparer map[[2]reflect.Value]bool

// equal compares the values of the field f, or of its elements. f is nil where it is not known.
func (c comparer) equal(a, b reflect.Value, f *Field) bool {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return !a.IsValid() && !b.IsValid()
	}
	switch a.Kind() {
	case reflect.Pointer:
		targets := [2]reflect.Value{a.Elem(), b.Elem()}
		if c[targets] || a.Pointer() == b.Pointer() {
			return true
		}
		c[targets] = true
		fallthrough
	case reflect.Interface:
		return c.equal(a.Elem(), b.Elem(), nil)
	case reflect.Float64:
		return a.Float() == b.Float() || math.IsNaN(a.Float()) && math.IsNaN(b.Float())
	case reflect.Struct:
		return c.structs(a, b, f)
	case reflect.Slice, reflect.Array:
		if a.Kind() == reflect.Slice && a.Type().Elem().Kind() == reflect.Uint8 {
			nullable := f == nil || f.NullableVersions != "" && !f.Array
			return bytes.Equal(a.Bytes(), b.Bytes()) && (!nullable || a.IsNil() == b.IsNil())
		}
		for k := range min(a.Len(), b.Len()) {
			if !c.equal(a.Index(k), b.Index(k), f) {
				return false
			}
		}
		return a.Len() == b.Len()
	case reflect.Map:
		for entries := a.MapRange(); entries.Next(); {
			if !c.equal(entries.Value(), b.MapIndex(entries.Key()), nil) {
				return false
			}
		}
		return a.Len() == b.Len()
	case reflect.Func:
		return a.Pointer() == b.Pointer()
	}
	return a.Equal(b)
}

func (c comparer) structs(a, b reflect.Value, f *Field) bool {
	s := gostruct.Of(a.Type())
	if s == nil { // if it is a Null, its value is still that of f
		if a.Type() == reflect.TypeFor[Tag]() {
			f = &Field{} // its Data cannot be null
		}
		for k := range a.NumField() {
			if !c.equal(a.Field(k), b.Field(k), f) {
				return false
			}
		}
		return true
	}
	var fields []Field
	if f != nil {
		fields = f.Fields
	}
	if s.Storage >= 0 { // a whole message
		fields = reflect.Zero(reflect.PointerTo(s.Type)).Interface().(Message).Schema().Fields
	}
	for k, field := range s.Fields {
		var inner *Field
		if fields != nil {
			inner = &fields[k]
		}
		if !c.equal(a.Field(field.Index), b.Field(field.Index), inner) {
			return false
		}
	}
	return c.equal(a.Field(a.NumField()-1), b.Field(a.NumField()-1), nil)
}
