// Package clone makes the deep copies of wire.Clone.
package clone

import (
	"reflect"

	"github.com/kcodec/kcodec/internal/mem"
)

// Of returns a deep copy of v.
func Of[T any](v T) T {
	t, pointer := reflect.TypeFor[T](), mem.Of(&v)
	if t.Kind() == reflect.Interface {
		t, pointer = reflect.TypeOf(v), pointer.Plus(mem.SizeOf[uintptr]()) // its second word
	}
	if t == nil || t.Kind() != reflect.Pointer {
		return byValue(v)
	}
	target := planOf(t).target
	if target == nil {
		return byValue(v)
	}
	if p := mem.As[mem.Place](pointer); !p.IsNil() {
		*p = target.clone(*p)
	}
	return v
}

// byValue is Of for anything but a pointer to a tree. It is apart since it moves v to the heap.
func byValue[T any](v T) T {
	walker{}.detach(reflect.ValueOf(&v).Elem(), atTop)
	return v
}

// A reach says how the walk has come to a value, which decides what pointers it follows.
type reach uint8

const (
	atTop      reach = iota // it is the argument of Clone
	exported                // through exported fields and elements alone
	unexported              // through an unexported field, or as the key of a map
)

// A walker copies the values that are no trees. It has the copy of each pointer that it has met,
// so that a value may point to itself.
type walker map[any]reflect.Value

func (w walker) detach(v reflect.Value, via reach) {
	t := v.Type()
	if tree := planOf(t).tree; tree != nil {
		tree.detach(mem.OfValue(v))
		return
	}
	inner := max(via, exported)
	switch v.Kind() {
	case reflect.Struct:
		for k := range v.NumField() {
			if field := v.Field(k); field.CanSet() {
				w.detach(field, exported)
			} else if field.Type().Size() > 0 {
				w.detach(mem.OfValue(field).Value(field.Type()), unexported)
			}
		}
	case reflect.Slice:
		if !v.IsNil() {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(t, 0, v.Len()), v))
		}
		fallthrough
	case reflect.Array:
		for k := range v.Len() {
			w.detach(v.Index(k), inner)
		}
	case reflect.Pointer:
		if !v.IsNil() && !isShared(t, via) {
			v.Set(w.pointer(v, inner))
		}
	case reflect.Interface:
		if !v.IsNil() && !isPlainError(v.Elem().Type()) {
			v.Set(w.cloned(v.Elem(), via))
		}
	case reflect.Map:
		if !v.IsNil() {
			m := reflect.MakeMapWithSize(t, v.Len())
			for entries := v.MapRange(); entries.Next(); {
				m.SetMapIndex(w.cloned(entries.Key(), unexported), w.cloned(entries.Value(), inner))
			}
			v.Set(m)
		}
	}
}

// pointer returns a pointer to the copy of what v points to.
func (w walker) pointer(v reflect.Value, via reach) reflect.Value {
	to, met := w[v.Interface()]
	if !met {
		to = reflect.New(v.Type().Elem())
		w[v.Interface()] = to
		to.Elem().Set(v.Elem())
		w.detach(to.Elem(), via)
	}
	return to
}

func (w walker) cloned(v reflect.Value, via reach) reflect.Value {
	to := reflect.New(v.Type()).Elem()
	to.Set(v)
	w.detach(to, via)
	return to
}
