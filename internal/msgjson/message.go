package msgjson

import (
	"reflect"
	"strings"

	"github.com/kcodec/kcodec/wire"
)

// A Hook adds to the JSON of a message, by writing to the Writer that calls it.
type Hook interface {
	// Value is called after the key of each string, bytes or records field that is not null.
	// If it returns true, it has written the value, and perhaps more members after it.
	Value(in *Struct, f *wire.Field, v reflect.Value) bool

	// UnknownTags is called before the closing brace of a struct that has such tags.
	UnknownTags(in *Struct, tags []wire.Tag)
}

// A Struct is a message, or a struct in one, that is being written.
type Struct struct {
	Parent *Struct // nil for the outermost message
	Schema *wire.Schema

	version int16
	value   reflect.Value
	layout  *layout
}

// Find returns the value of the first field that matches. It is the zero Value if there is none.
func (s *Struct) Find(match func(*wire.Field) bool) reflect.Value {
	for k := range s.layout.members {
		if m := &s.layout.members[k]; match(m.Field) {
			v, _ := m.Get(s.value)
			return v
		}
	}
	return reflect.Value{}
}

// Field returns the value of the field with a name, in either case, or the zero Value.
func (s *Struct) Field(name string) reflect.Value {
	return s.Find(func(f *wire.Field) bool { return strings.EqualFold(f.Name, name) })
}

// Message writes m as an object, with the fields of the version. It does not check that the
// version can carry m. If m comes out of a field of another message, parent is where that is.
func (w *Writer) Message(m wire.Message, version int16, parent *Struct) {
	s := &Struct{Parent: parent, Schema: m.Schema(), version: version, value: reflect.ValueOf(m).Elem()}
	s.layout = w.layouts.of(s.value, s.Schema.Fields)
	w.object(s)
}

func (w *Writer) object(s *Struct) {
	w.Open('{')
	for k := range s.layout.members {
		if m := &s.layout.members[k]; w.layouts.Appears(s.value, m, s.version) {
			w.member(s, m)
		}
	}
	if tags := s.layout.unknownTags(s.value); len(tags) > 0 && w.Hook != nil {
		w.Hook.UnknownTags(s, tags)
	}
	w.Close('}')
}

func (w *Writer) member(s *Struct, m *Member) {
	w.Key(m.key)
	switch v, null := m.Get(s.value); {
	case null && m.NullableVersions.Has(s.version):
		w.Null()
	case m.Type == wire.TypeStruct:
		w.structs(s, m, v)
	case m.Array:
		w.Open('[')
		for k := range v.Len() {
			w.scalar(m.Type, v.Index(k))
		}
		w.Close(']')
	case w.Hook != nil && (m.Type == wire.TypeString || IsBytes(m.Field)) && w.Hook.Value(s, m.Field, v):
	default:
		w.scalar(m.Type, v)
	}
}

// structs writes a nested struct, or an array of them.
func (w *Writer) structs(parent *Struct, m *Member, v reflect.Value) {
	s := &Struct{Parent: parent, Schema: parent.Schema, version: parent.version}
	if !m.Array {
		s.value, s.layout = v, w.layouts.of(v, m.Fields)
		w.object(s)
		return
	}
	w.Open('[')
	for k := range v.Len() {
		if s.value = v.Index(k); k == 0 {
			s.layout = w.layouts.of(s.value, m.Fields)
		}
		w.object(s)
	}
	w.Close(']')
}

func (w *Writer) scalar(t wire.Type, v reflect.Value) {
	switch t {
	case wire.TypeString:
		w.String(v.String())
	case wire.TypeUUID:
		w.String(v.Addr().Interface().(*wire.UUID).String())
	case wire.TypeBytes, wire.TypeRecords:
		w.Base64(v.Bytes())
	case wire.TypeBool:
		w.Bool(v.Bool())
	case wire.TypeFloat64:
		w.Float(v.Float())
	case wire.TypeUint16, wire.TypeUint32:
		w.Int(int64(v.Uint()))
	default:
		w.Int(v.Int())
	}
}
