package wire

import (
	"reflect"
	"strings"
)

// Clone returns a deep copy of v, which is a generated message, a nested struct, a slice of them,
// or a pointer or interface that holds one. The copy shares nothing with v, with the bytes that v
// was decoded from or with a [Decoder], so it may be kept, or put into another message.
// Null stays null, and empty stays empty.
//
// In other types, it also copies arrays and maps deeply, but unexported fields only as an
// assignment does. v must not hold itself.
func Clone[T any](v T) T {
	detach(reflect.ValueOf(&v).Elem())
	return v
}

// detach replaces all that v, a shallow copy, shares with its original.
func detach(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(strings.Clone(v.String()))
	case reflect.Struct:
		for k := range v.NumField() {
			if field := v.Field(k); field.CanSet() {
				detach(field)
			}
		}
	case reflect.Slice:
		if old := v.Slice(0, v.Len()); !v.IsNil() {
			v.Set(reflect.MakeSlice(v.Type(), v.Len(), v.Len()))
			reflect.Copy(v, old)
		}
		fallthrough
	case reflect.Array:
		for k := 0; k < v.Len() && v.Type().Elem().Kind() >= reflect.Array; k++ {
			detach(v.Index(k))
		}
	case reflect.Pointer:
		if !v.IsNil() {
			v.Set(cloned(v.Elem()).Addr())
		}
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(cloned(v.Elem()))
		}
	case reflect.Map:
		if entries := v.MapRange(); !v.IsNil() {
			m := reflect.MakeMapWithSize(v.Type(), v.Len())
			for entries.Next() {
				m.SetMapIndex(cloned(entries.Key()), cloned(entries.Value()))
			}
			v.Set(m)
		}
	}
}

// cloned returns an addressable deep copy of v.
func cloned(v reflect.Value) reflect.Value {
	c := reflect.New(v.Type()).Elem()
	c.Set(v)
	detach(c)
	return c
}
