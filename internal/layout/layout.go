// Package layout is the one description of how a generated message lies in memory: its schema,
// joined to its Go type. All code that serves any message reads it.
//
// A struct is passed as an addressable reflect.Value. The methods whose names end in At take a
// mem.Place instead, for the table engine.
package layout

import (
	"reflect"
	"sync"

	"github.com/kcodec/kcodec/internal/layout/gostruct"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

// A Struct describes a message, or a struct in one. It is shared, and never changes.
type Struct struct {
	*gostruct.Struct
	Fields []Field // in the schema's order
}

// A Field is a field of a schema, with its place in the generated struct.
type Field struct {
	*wire.Field
	goField

	Child *Struct // of a struct, or of the elements
	Pair  *Field  // the field that this one replaces, or that replaces it

	def constant
}

type goField = gostruct.Field

var known sync.Map // from reflect.Type to *Struct

// Of describes the generated struct t, whose schema has the given fields.
func Of(t reflect.Type, fields []wire.Field) *Struct {
	if s, ok := known.Load(t); ok {
		return s.(*Struct)
	}
	s := &Struct{Struct: gostruct.Of(t), Fields: make([]Field, len(fields))}
	for k := range fields {
		f := &s.Fields[k]
		f.Field, f.goField, f.def = &fields[k], s.Struct.Fields[k], parseDefault(&fields[k])
		if f.Type == wire.TypeStruct {
			f.Child = Of(f.Elem, f.Fields)
		}
	}
	for k := range s.Fields {
		if old := s.Named(fields[k].Replaces); old != nil {
			s.Fields[k].Pair, old.Pair = old, &s.Fields[k]
		}
	}
	first, _ := known.LoadOrStore(t, s)
	return first.(*Struct)
}

// Find returns the generated struct that m points to, or embeds at any depth, and its layout.
// The layout is nil if there is none, as for a nil pointer or a hand-written message.
func Find(m wire.Message) (reflect.Value, *Struct) { return find(reflect.ValueOf(m), m) }

func find(v reflect.Value, m wire.Message) (reflect.Value, *Struct) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return find(v.Elem(), m)
	case reflect.Struct:
		if gostruct.Of(v.Type()) != nil && v.CanAddr() {
			v = mem.OfValue(v).Value(v.Type()) // which may have been reached through an unexported name
			if own, ok := v.Addr().Interface().(wire.Message); ok && own.Schema().Name == m.Schema().Name {
				return v, Of(v.Type(), own.Schema().Fields)
			}
		}
		for k := range v.NumField() {
			if v.Type().Field(k).Anonymous {
				if inner, s := find(v.Field(k), m); s != nil {
					return inner, s
				}
			}
		}
	}
	return reflect.Value{}, nil
}

// Named returns the field with a Go name, or nil.
func (s *Struct) Named(goName string) *Field {
	for k := range s.Fields {
		if s.Fields[k].GoName == goName {
			return &s.Fields[k]
		}
	}
	return nil
}

// UnknownTags returns those of the struct v.
func (s *Struct) UnknownTags(v reflect.Value) *[]wire.Tag { return s.UnknownTagsAt(mem.OfValue(v)) }

// HoldsBytes reports whether the value, or each element, is a []byte.
func (f *Field) HoldsBytes() bool { return f.Type == wire.TypeBytes || f.Type == wire.TypeRecords }

// IsNull reports whether the field of the struct s is null. Bytes have no wire.Null: nil is null, if
// any version allows it.
func (f *Field) IsNull(s reflect.Value) bool {
	if f.Wrapped() {
		return !*f.ValidAt(mem.OfValue(s))
	}
	return f.NullableVersions != "" && f.Get(s).IsNil()
}

// SetValid sets Valid, if the field of the struct s is a wire.Null.
func (f *Field) SetValid(s reflect.Value, valid bool) {
	if f.Wrapped() {
		*f.ValidAt(mem.OfValue(s)) = valid
	}
}
