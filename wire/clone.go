package wire

import (
	"reflect"
	"strings"

	"github.com/kcodec/kcodec/internal/layout/gostruct"
	"github.com/kcodec/kcodec/internal/mem"
)

// Clone returns a deep copy of v: a message, a part of one, or any value that holds them. The copy
// shares nothing with v or with the bytes that v was decoded from, so it may be kept. Null stays
// null, and empty stays empty.
//
// Unexported fields are copied deeply too, except for a pointer to a struct with no message in
// it, such as a time's location or a connection, which the copy shares.
func Clone[T any](v T) T {
	cloner{}.detach(reflect.ValueOf(&v).Elem(), false)
	return v
}

// A cloner has the copy of each pointer that it has met, so that a value may point to itself.
type cloner map[any]reflect.Value

// detach replaces all that v, a shallow copy, shares with its original.
func (c cloner) detach(v reflect.Value, unexported bool) {
	switch t := v.Type(); v.Kind() {
	case reflect.String:
		v.SetString(strings.Clone(v.String()))
	case reflect.Struct:
		if t == reflect.TypeFor[Storage]() {
			v.SetZero()
		}
		for k := range v.NumField() {
			if field := v.Field(k); field.CanSet() {
				c.detach(field, false)
			} else if field.Type().Size() > 0 {
				c.detach(mem.OfValue(field).Value(field.Type()), true)
			}
		}
	case reflect.Slice:
		if old := v.Slice(0, v.Len()); !v.IsNil() {
			v.Set(reflect.MakeSlice(t, v.Len(), v.Len()))
			reflect.Copy(v, old)
		}
		fallthrough
	case reflect.Array:
		for k := 0; k < v.Len() && t.Elem().Kind() >= reflect.Array; k++ {
			c.detach(v.Index(k), unexported)
		}
	case reflect.Pointer:
		if v.IsNil() || unexported && t.Elem().Kind() == reflect.Struct && !gostruct.In(t) {
			return
		}
		to, met := c[v.Interface()]
		if !met {
			to = reflect.New(t.Elem())
			c[v.Interface()] = to
			to.Elem().Set(v.Elem())
			c.detach(to.Elem(), unexported)
		}
		v.Set(to)
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(c.cloned(v.Elem(), unexported))
		}
	case reflect.Map:
		if entries := v.MapRange(); !v.IsNil() {
			m := reflect.MakeMapWithSize(t, v.Len())
			for entries.Next() {
				m.SetMapIndex(c.cloned(entries.Key(), true), c.cloned(entries.Value(), unexported))
			}
			v.Set(m)
		}
	}
}

func (c cloner) cloned(v reflect.Value, unexported bool) reflect.Value {
	to := reflect.New(v.Type()).Elem()
	to.Set(v)
	c.detach(to, unexported)
	return to
}
