package msgjson

import (
	"cmp"
	"reflect"
	"strings"

	"github.com/kcodec/kcodec/internal/jsonkey"
	"github.com/kcodec/kcodec/internal/layout"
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
	layout  *layout.Struct
}

// Find returns the value of the first field that matches. It is the zero Value if there is none.
func (s *Struct) Find(match func(*wire.Field) bool) reflect.Value {
	for k := range s.layout.Fields {
		if f := &s.layout.Fields[k]; match(f.Field) {
			return f.Get(s.value)
		}
	}
	return reflect.Value{}
}

// Field returns the value of the field with a name, in either case, or the zero Value.
func (s *Struct) Field(name string) reflect.Value {
	return s.Find(func(f *wire.Field) bool { return strings.EqualFold(f.Name, name) })
}

// Text returns the value of the string field with a name, and "" for any other field or none.
func (s *Struct) Text(name string) string {
	if v := s.Field(name); v.Kind() == reflect.String {
		return v.String()
	}
	return ""
}

// Appears reports whether the JSON of the struct s has the field f at a version.
func Appears(s reflect.Value, f *layout.Field, version int16) bool {
	return f.Versions.Has(version) && (!f.TaggedVersions.Has(version) || f.IsSet(s))
}

// Message writes a generated message as an object, with the fields of the version. It does not check
// that the version can carry m. If m comes out of a field of another message, parent is where that is.
func (w *Writer) Message(m wire.Message, version int16, parent *Struct) {
	s := &Struct{Parent: parent, Schema: m.Schema(), version: version}
	s.value, s.layout = layout.Find(m)
	w.object(s)
}

func (w *Writer) object(s *Struct) {
	w.Open('{')
	for k := range s.layout.Fields {
		if f := &s.layout.Fields[k]; Appears(s.value, f, s.version) {
			w.member(s, f)
		}
	}
	if tags := *s.layout.UnknownTags(s.value); len(tags) > 0 && w.Hook != nil {
		w.Hook.UnknownTags(s, tags)
	}
	w.Close('}')
}

func (w *Writer) member(s *Struct, f *layout.Field) {
	w.Key(w.keyOf(f))
	switch v := f.Get(s.value); {
	case f.NullableVersions.Has(s.version) && f.IsNull(s.value):
		w.Null()
	case f.Child != nil:
		w.structs(s, f, v)
	case f.Array:
		w.Open('[')
		for k := range v.Len() {
			w.scalar(f.Type, v.Index(k))
		}
		w.Close(']')
	case w.Hook != nil && (f.Type == wire.TypeString || f.HoldsBytes()) && w.Hook.Value(s, f.Field, v):
	default:
		w.scalar(f.Type, v)
	}
}

// keyOf returns the key that the latest Kafka reads. It remembers keys, as making one allocates.
func (w *Writer) keyOf(f *layout.Field) string {
	key, ok := w.keys[f]
	if !ok {
		if w.keys == nil {
			w.keys = map[*layout.Field]string{}
		}
		key = jsonkey.Of(cmp.Or(f.RenamedTo, f.Name))
		w.keys[f] = key
	}
	return key
}

// structs writes a nested struct, or an array of them.
func (w *Writer) structs(parent *Struct, f *layout.Field, v reflect.Value) {
	s := &Struct{Parent: parent, Schema: parent.Schema, version: parent.version, value: v, layout: f.Child}
	if !f.Array {
		w.object(s)
		return
	}
	w.Open('[')
	for k := range v.Len() {
		s.value = v.Index(k)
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
