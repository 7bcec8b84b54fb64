package kjson

import (
	"reflect"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/wire"
)

// Marshal returns m as one line of JSON, with the fields of the given version.
//
// Like Kafka, it refuses a null where the version allows none, and a field that is set but absent
// at that version, unless the schema calls it ignorable. The error is a [*wire.Error].
func Marshal(m wire.Message, version int16) ([]byte, error) {
	v, s, err := root(m, version)
	if err == nil {
		err = check(v, s, version)
	}
	if err != nil {
		return nil, finish(err, m, version)
	}
	var w msgjson.Writer
	w.Message(m, version, nil)
	return w.Bytes(), nil
}

// check finds the first value of the struct v that the JSON of a version would lose.
func check(v reflect.Value, s *layout.Struct, version int16) *wire.Error {
	for k := range s.Fields {
		if err := checkField(v, &s.Fields[k], version); err != nil {
			return within(s.Fields[k].GoName, err)
		}
	}
	return nil
}

func checkField(s reflect.Value, f *layout.Field, version int16) *wire.Error {
	switch v, null := f.Get(s), f.IsNull(s); {
	case !f.Versions.Has(version) && !f.Ignorable && f.IsSet(s):
		return fault(-1, wire.ErrVersion, "the field is set, but only versions %s have it", f.Versions)
	case !msgjson.Appears(s, f, version):
	case null && !f.IsZero(s):
		return fault(-1, wire.ErrNull, "it holds a value, but Valid is false: use wire.Some to keep the value, or assign the zero Null for null")
	case null && !f.NullableVersions.Has(version) && f.Wrapped():
		return fault(-1, wire.ErrNull, "only versions %s allow null", f.NullableVersions)
	case null || f.Child == nil:
	case !f.Array:
		return check(v, f.Child, version)
	default:
		for k := range v.Len() {
			if err := check(v.Index(k), f.Child, version); err != nil {
				return within(index(k), err)
			}
		}
	}
	return nil
}
