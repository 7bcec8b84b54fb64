package wire

import (
	"bytes"
	"math"
	"reflect"
)

// Equal reports whether a and b have the same value. It takes what [Clone] takes.
//
// Unlike [reflect.DeepEqual], it takes an empty array for a nil one, as they differ only in whether
// the message was used before, and a NaN for itself. Null differs from empty. Nil bytes are null,
// unless they are in a whole message, whose schema says that they cannot be.
func Equal[T any](a, b T) bool {
	return equal(reflect.ValueOf(&a).Elem(), reflect.ValueOf(&b).Elem(), nil)
}

// equal compares the values of the field f, or of its elements. f is nil where it is not known.
func equal(a, b reflect.Value, f *Field) bool {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return !a.IsValid() && !b.IsValid()
	}
	switch a.Kind() {
	case reflect.Pointer, reflect.Interface:
		return equal(a.Elem(), b.Elem(), nil)
	case reflect.Float64:
		return a.Float() == b.Float() || math.IsNaN(a.Float()) && math.IsNaN(b.Float())
	case reflect.Struct:
		return equalStructs(a, b, f)
	case reflect.Slice, reflect.Array:
		if a.Kind() == reflect.Slice && a.Type().Elem().Kind() == reflect.Uint8 {
			nullable := f == nil || f.NullableVersions != "" && !f.Array
			return bytes.Equal(a.Bytes(), b.Bytes()) && (!nullable || a.IsNil() == b.IsNil())
		}
		for k := range min(a.Len(), b.Len()) {
			if !equal(a.Index(k), b.Index(k), f) {
				return false
			}
		}
		return a.Len() == b.Len()
	case reflect.Map:
		for entries := a.MapRange(); entries.Next(); {
			if !equal(entries.Value(), b.MapIndex(entries.Key()), nil) {
				return false
			}
		}
		return a.Len() == b.Len()
	case reflect.Func:
		return a.IsNil() && b.IsNil()
	}
	return a.Equal(b)
}

func equalStructs(a, b reflect.Value, f *Field) bool {
	n := a.NumField()
	var fields []Field
	switch {
	case a.Type() == reflect.TypeFor[Tag]():
		f = &Field{} // its Data cannot be null
	case n < 2 || a.Field(0).Type() != reflect.TypeFor[struct{}]():
		// Not a generated struct. If it is a Null, its value is still that of f.
	case f != nil:
		fields = f.Fields
	case a.CanAddr() && a.CanInterface():
		if m, ok := a.Addr().Interface().(Message); ok {
			fields = m.Schema().Fields
		}
	}
	for k := range n {
		inner := f
		if len(fields) == n-2 && k > 0 && k < n-1 { // between the blank field and UnknownTags
			inner = &fields[k-1]
		}
		if !equal(a.Field(k), b.Field(k), inner) {
			return false
		}
	}
	return true
}
