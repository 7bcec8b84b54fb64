package impl

import (
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/kcodec/kcodec/wire"
)

// A Table joins a message's schema to its Go type. Its methods are the table engine: they encode
// and decode a message that has no straight-line code, under the same contract.
//
// A Table is static data. What it needs beyond the schema is worked out on first use. The
// parameter m of its methods is a pointer to the message or, where that is said, to a struct in it.
type Table struct {
	Schema  *wire.Schema
	Message any // a nil pointer to the message

	shaping sync.Once
	shapes  []*shape // of all its structs, the message's first

	// Straight-line code needs only the shapes, and so does not link the rest.
	starting sync.Once
	engine   atomic.Pointer[engine]
}

// A shape says where the fields of a generated struct lie.
type shape struct {
	typ     reflect.Type
	members []member // in the schema's order
	tags    int      // the offset of UnknownTags

	owned []owned // its slices and those of the structs that it holds by value; UnknownTags is last
	leaf  bool    // it has no array and no struct
}

// A member is a field of a shape.
type member struct {
	*wire.Field
	at    int          // the offset of the value
	valid int          // the offset of Valid, if the value is in a wire.Null; otherwise 0
	size  int          // of the value, or of an element
	slice reflect.Type // of an array
	child *shape       // of a struct, or of an element

	def constant // set with the engine
}

// An owned is a slice that a struct reuses. That is any but those of bytes.
type owned struct {
	at, size int
	child    *shape // nil unless the elements are structs
}

// root returns the shape of the message.
func (t *Table) root() *shape {
	t.shaping.Do(func() { t.shape(reflect.TypeOf(t.Message).Elem(), t.Schema.Fields) })
	return t.shapes[0]
}

// shape relies on the order of a generated struct: a blank field, the schema's, and UnknownTags.
func (t *Table) shape(typ reflect.Type, fields []wire.Field) *shape {
	if s := t.shapeOf(typ); s != nil {
		return s
	}
	s := &shape{typ: typ, members: make([]member, len(fields)), tags: int(typ.Field(len(fields) + 1).Offset)}
	t.shapes = append(t.shapes, s)
	for k := range fields {
		f, field := &s.members[k], typ.Field(k+1)
		f.Field, f.at = &fields[k], int(field.Offset)
		value := field.Type
		if f.NullableVersions != "" && value.Kind() == reflect.Struct {
			f.valid, value = f.at+int(value.Field(1).Offset), value.Field(0).Type
		}
		if f.Array {
			f.slice, value = value, value.Elem()
		}
		if f.size = int(value.Size()); f.Type == wire.TypeStruct {
			f.child = t.shape(value, f.Fields)
		}
		if f.Array {
			s.owned = append(s.owned, owned{f.at, f.size, f.child})
		} else if f.child != nil {
			for _, own := range f.child.owned {
				s.owned = append(s.owned, owned{f.at + own.at, own.size, own.child})
			}
		}
	}
	s.leaf = len(s.owned) == 0
	s.owned = append(s.owned, owned{at: s.tags, size: sizeOf[wire.Tag]()})
	return s
}

// shapeOf returns the shape of a struct, or nil.
func (t *Table) shapeOf(typ reflect.Type) *shape {
	for _, s := range t.shapes {
		if s.typ == typ {
			return s
		}
	}
	return nil
}

func (s *shape) tagsOf(m place) *[]wire.Tag { return as[[]wire.Tag](m.plus(s.tags)) }

// disown makes the struct at m let go of its slices.
func (s *shape) disown(m place) {
	for _, own := range s.owned {
		*as[list](m.plus(own.at)) = list{}
	}
}

func (f *member) wrapped() bool { return f.valid != 0 }

func (f *member) isBytes() bool { return f.Type == wire.TypeBytes || f.Type == wire.TypeRecords }
