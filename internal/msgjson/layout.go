package msgjson

import (
	"cmp"
	"reflect"

	"github.com/kcodec/kcodec/internal/jsonkey"
	"github.com/kcodec/kcodec/wire"
)

// A Member is a field of a schema, with its place in the generated struct.
type Member struct {
	*wire.Field

	key     string
	index   []int
	initial reflect.Value // the field as Reset leaves it
}

// Get returns the member of the struct s, out of its wire.Null if it has one, and whether it is
// null. Bytes have no wire.Null: nil is null, in the versions that allow it.
func (m *Member) Get(s reflect.Value) (v reflect.Value, null bool) {
	return m.unwrap(s.FieldByIndex(m.index))
}

func (m *Member) unwrap(field reflect.Value) (v reflect.Value, null bool) {
	const fieldV, fieldValid = 0, 1 // of a wire.Null
	switch {
	case m.NullableVersions == "":
		return field, false
	case IsBytes(m.Field):
		return field, field.IsNil()
	}
	return field.Field(fieldV), !field.Field(fieldValid).Bool()
}

// IsBytes reports whether the field's Go type is []byte.
func IsBytes(f *wire.Field) bool {
	return !f.Array && (f.Type == wire.TypeBytes || f.Type == wire.TypeRecords)
}

// Reset gives a generated struct its defaults.
func Reset(s reflect.Value) {
	if s, ok := s.Addr().Interface().(interface{ Reset() }); ok {
		s.Reset()
	}
}

// Layouts remembers the members of each struct type, since finding a field by its name is slow.
// The zero value is ready to use.
type Layouts struct{ byType map[reflect.Type]*layout }

type layout struct {
	members []Member
	tags    []int // the index of UnknownTags
}

// Members returns the members of the struct s, which the fields describe.
func (l *Layouts) Members(s reflect.Value, fields []wire.Field) []Member {
	return l.of(s, fields).members
}

func (l *Layouts) of(s reflect.Value, fields []wire.Field) *layout {
	t := s.Type()
	if known := l.byType[t]; known != nil {
		return known
	}
	fresh := reflect.New(t).Elem()
	Reset(fresh)
	tags, _ := t.FieldByName("UnknownTags")
	found := &layout{members: make([]Member, len(fields)), tags: tags.Index}
	for k := range fields {
		f := &fields[k]
		place, _ := t.FieldByName(f.GoName)
		m := Member{Field: f, key: jsonkey.Of(cmp.Or(f.RenamedTo, f.Name)), index: place.Index, initial: fresh.FieldByIndex(place.Index)}
		found.members[k] = m
	}
	if l.byType == nil {
		l.byType = make(map[reflect.Type]*layout)
	}
	l.byType[t] = found
	return found
}

func (l *layout) unknownTags(s reflect.Value) []wire.Tag {
	if l.tags == nil {
		return nil
	}
	return *s.FieldByIndex(l.tags).Addr().Interface().(*[]wire.Tag)
}

// HasDefault reports whether the member m of the struct s is as Reset leaves it.
func (l *Layouts) HasDefault(s reflect.Value, m *Member) bool {
	v, null := m.Get(s)
	initial, initialNull := m.unwrap(m.initial)
	switch {
	case null != initialNull:
		return false
	case null:
		return l.IsBlank(v, m)
	case m.Array || IsBytes(m.Field) || m.Type == wire.TypeStruct:
		return l.isEmpty(v, m)
	}
	return v.Equal(initial)
}

// IsBlank reports whether nothing would be lost by writing v, the value of m, as null.
func (l *Layouts) IsBlank(v reflect.Value, m *Member) bool { return v.IsZero() || l.isEmpty(v, m) }

// isEmpty reports whether a string, bytes or an array have no length, or a struct only defaults.
func (l *Layouts) isEmpty(v reflect.Value, m *Member) bool {
	if m.Array || m.Type != wire.TypeStruct {
		return v.Len() == 0
	}
	inner := l.of(v, m.Fields)
	for k := range inner.members {
		if !l.HasDefault(v, &inner.members[k]) {
			return false
		}
	}
	return len(inner.unknownTags(v)) == 0
}

// Appears reports whether the JSON of the struct s has the member m at a version.
func (l *Layouts) Appears(s reflect.Value, m *Member, version int16) bool {
	return m.Versions.Has(version) && (!m.TaggedVersions.Has(version) || !l.HasDefault(s, m))
}
