// Package gostruct is the part of package layout that needs no schema, and so can serve package
// wire itself: where the generator puts the fields of a struct.
//
// A generated struct has a blank field, then those of its schema in their order, then a
// wire.Storage if it is a whole message, and UnknownTags last.
package gostruct

import (
	"reflect"

	"github.com/kcodec/kcodec/internal/typemap"
)

// A Struct describes the Go type of a message, or of a struct in one.
type Struct struct {
	Type    reflect.Type
	Fields  []Field // in the schema's order
	Storage int     // the offset of the wire.Storage, or -1
	Tags    int     // the offset of UnknownTags

	Slices []Slice // its arrays and UnknownTags, and those of the structs that it holds by value
}

// A Slice is a slice in a struct, other than one of bytes.
type Slice struct {
	At         int // its offset
	StructSize int // of an element, if that is a generated struct; otherwise 0
}

// A Field describes one field of the schema.
type Field struct {
	Index int // among the Go fields
	At    int // the offset of the value
	Valid int // the offset of Valid, if the value is in a wire.Null; otherwise 0

	Slice reflect.Type // of an array; nil for any other field, bytes included
	Elem  reflect.Type // of the value, or of an element
	Size  int          // of an Elem
}

var known typemap.Map[*Struct]

// Of describes t, or returns nil if it is not a generated struct.
func Of(t reflect.Type) *Struct { return known.Get(t, describe) }

func describe(t reflect.Type) *Struct {
	if t.Kind() != reflect.Struct || t.NumField() < 2 || t.Field(0).Name != "_" {
		return nil
	}
	tags := t.Field(t.NumField() - 1)
	if tags.Name != "UnknownTags" || tags.Type.String() != "[]wire.Tag" {
		return nil
	}
	s := &Struct{Type: t, Storage: -1, Tags: int(tags.Offset), Slices: []Slice{{At: int(tags.Offset)}}}
	for k := 1; k < t.NumField()-1; k++ {
		field := t.Field(k)
		f := Field{Index: k, At: int(field.Offset), Elem: field.Type}
		if f.Elem.Kind() == reflect.Struct && f.Elem.PkgPath() == tags.Type.Elem().PkgPath() {
			if f.Elem.Name() == "Storage" {
				s.Storage = f.At
				continue
			}
			f.Valid, f.Elem = f.At+int(f.Elem.Field(1).Offset), f.Elem.Field(0).Type // a wire.Null
		}
		if f.Elem.Kind() == reflect.Slice && f.Elem.Elem().Kind() != reflect.Uint8 {
			f.Slice, f.Elem = f.Elem, f.Elem.Elem()
		}
		f.Size = int(f.Elem.Size())
		s.Fields = append(s.Fields, f)
		switch child := Of(f.Elem); {
		case f.Slice != nil && child != nil:
			s.Slices = append(s.Slices, Slice{f.At, f.Size})
		case f.Slice != nil:
			s.Slices = append(s.Slices, Slice{At: f.At})
		case child != nil:
			for _, inner := range child.Slices {
				s.Slices = append(s.Slices, Slice{f.At + inner.At, inner.StructSize})
			}
		}
	}
	return s
}

// Wrapped reports whether the field is a wire.Null.
func (f *Field) Wrapped() bool { return f.Valid != 0 }

// Get returns the field of the struct s, out of its wire.Null if it has one.
func (f *Field) Get(s reflect.Value) reflect.Value {
	if f.Wrapped() {
		return s.Field(f.Index).Field(0)
	}
	return s.Field(f.Index)
}

// In reports whether a value of type t can hold a generated struct, at any depth.
func In(t reflect.Type) bool { return in(t, map[reflect.Type]bool{}) }

func in(t reflect.Type, met map[reflect.Type]bool) bool {
	if met[t] {
		return false
	}
	met[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return in(t.Elem(), met)
	case reflect.Interface:
		return t.Implements(reflect.TypeFor[interface{ EncodedSize(int16) int }]()) // as wire.Message does
	case reflect.Struct:
		for k := range t.NumField() {
			if in(t.Field(k).Type, met) {
				return true
			}
		}
	}
	return Of(t) != nil
}
