package kjson

import (
	"reflect"

	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/wire"
)

// Marshal returns m as one line of JSON, with the fields of the given version.
//
// Like Kafka, it refuses a null where the version allows none, and a field that is set but absent
// at that version, unless the schema calls it ignorable. The error is a [*wire.Error].
func Marshal(m wire.Message, version int16) ([]byte, error) {
	v, err := root(m, version)
	if err == nil {
		c := checker{version: version}
		err = c.object(v, m.Schema().Fields)
	}
	if err != nil {
		return nil, finish(err, m, version)
	}
	var w msgjson.Writer
	w.Message(embedded(m), version, nil)
	return w.Bytes(), nil
}

// A checker finds the first value that the JSON of a version would lose.
type checker struct {
	msgjson.Layouts
	version int16
}

func (c *checker) object(s reflect.Value, fields []wire.Field) *wire.Error {
	members := c.Members(s, fields)
	for k := range members {
		if err := c.member(s, &members[k]); err != nil {
			return within(members[k].GoName, err)
		}
	}
	return nil
}

func (c *checker) member(s reflect.Value, m *msgjson.Member) *wire.Error {
	switch v, null := m.Get(s); {
	case !m.Versions.Has(c.version) && !m.Ignorable && !c.HasDefault(s, m):
		return fault(-1, wire.ErrVersion, "the field is set, but only versions %s have it", m.Versions)
	case !c.Appears(s, m, c.version):
	case null && !c.IsBlank(v, m):
		return fault(-1, wire.ErrNull, "it holds a value, but Valid is false: use wire.Some to keep the value, or assign the zero Null for null")
	case null && !m.NullableVersions.Has(c.version) && !msgjson.IsBytes(m.Field):
		return fault(-1, wire.ErrNull, "only versions %s allow null", m.NullableVersions)
	case null || m.Type != wire.TypeStruct:
	case !m.Array:
		return c.object(v, m.Fields)
	default:
		for k := range v.Len() {
			if err := c.object(v.Index(k), m.Fields); err != nil {
				return within(index(k), err)
			}
		}
	}
	return nil
}
