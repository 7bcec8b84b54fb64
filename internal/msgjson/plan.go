package msgjson

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/kcodec/kcodec/internal/jsonkey"
	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

// A plan is what the JSON of one version of a struct holds. It is shared, and never changes.
type plan struct {
	layout  *layout.Struct
	members []member // the fields of the version, in the schema's order

	// suspects are the fields, of any version, in which check can find a value that would be lost.
	suspects []member
	// presets are the fields, of any version, whose default is not what zeroed memory holds.
	presets []*layout.Field
}

// A member is a field at one version.
type member struct {
	*layout.Field
	key    string // the one that the latest Kafka reads
	prefix string // a comma, the key in quotes, and a colon
	child  *plan  // of a struct, or of the elements

	present, nullable, tagged bool // at the version
}

func newPlan(s *layout.Struct, version int16) *plan {
	p := &plan{layout: s}
	zeroed := mem.OfValue(reflect.New(s.Type).Elem())
	for k := range s.Fields {
		f := newMember(&s.Fields[k], version)
		if f.present {
			p.members = append(p.members, f)
		}
		if f.canLoseValue() {
			p.suspects = append(p.suspects, f)
		}
		holdsStruct := f.Child != nil && !f.Array
		if holdsStruct || f.IsSetAt(zeroed) {
			p.presets = append(p.presets, f.Field)
		}
	}
	return p
}

func newMember(field *layout.Field, version int16) member {
	f := member{
		Field:    field,
		key:      jsonkey.Of(cmp.Or(field.RenamedTo, field.Name)),
		present:  field.Versions.Has(version),
		nullable: field.NullableVersions.Has(version),
		tagged:   field.TaggedVersions.Has(version),
	}
	var quoted Writer
	quoted.String(f.key)
	f.prefix = "," + string(quoted.buf) + ":"
	if f.present && f.Child != nil {
		f.child = newPlan(f.Child, version)
	}
	return f
}

func (f *member) canLoseValue() bool {
	if !f.present {
		return !f.Ignorable
	}
	return f.Wrapped() || f.child != nil && len(f.child.suspects) > 0
}

// isOmitted reports whether the JSON of the struct at m leaves out a field that the version has.
func (f *member) isOmitted(m mem.Place) bool { return f.tagged && !f.IsSetAt(m) }

// isNull reports whether the field of the struct at m is written as null.
func (f *member) isNull(m mem.Place) bool { return f.nullable && f.NullAt(m) }

var plans = layout.Plans[plan]{
	Build: func(_ wire.Message, s *layout.Struct, version int16) *plan { return newPlan(s, version) },
}

// open returns m as a struct with the plan of a version.
func open(m wire.Message, version int16) (Struct, *wire.Error) {
	schema := m.Schema()
	if version < schema.MinVersion || version > schema.MaxVersion {
		return Struct{}, fault(-1, wire.ErrVersion, "the schema has versions %d to %d", schema.MinVersion, schema.MaxVersion)
	}
	planned := plans.For(m, version)
	if planned.Plan == nil {
		return Struct{}, &wire.Error{Offset: -1, Err: fmt.Errorf("kjson needs a non-nil pointer to a generated struct, not %T", m)}
	}
	return Struct{Schema: schema, plan: planned.Plan, at: planned.At}, nil
}
