package fault

import (
	"reflect"
	"strings"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/wire"
)

// A Refusal is a value that cannot be encoded.
type Refusal struct {
	Reason Reason
	At     int    // where the field would begin; for Absent, where its struct does
	Name   string // for Absent: the field's Go name
	N      int64  // the length or the key at fault
}

// A Reason is why a value cannot be encoded.
type Reason uint8

// The reasons, which cause puts into words.
const (
	Absent Reason = iota
	Null
	NotValid
	LongString
	LongBytes
	RepeatedTag
	KnownTag
	Overwritten
	Outgrown
)

// Locate returns the error for a message of type t. The bytes written before the refusal end just
// where the field would begin, so walking them leads there.
func (r *Refusal) Locate(t reflect.Type, s *wire.Schema, version int16, written []byte) error {
	w := walker{src: written, version: version, flexible: s.Flexible(version), absent: r.Name}
	w.structure(layout.Of(t, s.Fields))
	err := r.cause()
	if w.absentField != nil {
		err = because(wire.ErrVersion, whyAbsent(w.absentField, s, version))
	}
	return &wire.Error{Message: s.Name, Version: version, Field: w.path.String(), Offset: -1, Err: err}
}

// Whole returns the error for a refusal of no field in particular.
func (r *Refusal) Whole(s *wire.Schema, version int16) error {
	return &wire.Error{Message: s.Name, Version: version, Offset: -1, Err: r.cause()}
}

func (r *Refusal) cause() error {
	switch r.Reason {
	case Null:
		return because(wire.ErrNull, noNullHere+"; set it with wire.Some")
	case NotValid:
		return because(wire.ErrNull, "holds a value but is not Valid; set it with wire.Some to send the value, or to the zero wire.Null to send null")
	case Overwritten:
		return because(wire.ErrMalformed, "the message has views of dst that encoding overwrites; encode into another buffer than the one it was decoded from")
	case Outgrown: // a size of 32 bits can overflow; otherwise this is a data race
		return because(wire.ErrTooLarge, "the message outgrew its size: was it changed meanwhile?")
	case LongString:
		return stringTooLong(r.N)
	case LongBytes:
		return because(wire.ErrTooLarge, "a length of "+itoa(r.N)+"; the limit is "+itoa(MaxLen))
	case RepeatedTag:
		return because(wire.ErrMalformed, "tag "+itoa(r.N)+" is repeated")
	case KnownTag:
		return because(wire.ErrMalformed, "tag "+itoa(r.N)+" belongs to a field of the schema")
	}
	return because(wire.ErrVersion, "is set, but this version has no tagged fields")
}

// whyAbsent words the refusal of a field that is set, and that the version lacks.
func whyAbsent(f *layout.Field, s *wire.Schema, version int16) string {
	why := "is set, but exists only in versions " + string(f.Versions)
	switch {
	case f.Ignorable && f.Pair != nil && f.Pair.Versions.Has(version):
		return why + ", and " + f.Pair.GoName + ", which takes its place, is not set"
	case f.Ignorable:
		return why + ", and no field of this version has its error code; set the code there too"
	case f.Child != nil && !f.Array && !f.DefaultsToNull():
		why += "; in the others it must keep its defaults, which New and Add set"
	case f.Default != "" && f.Default != "null":
		why += "; in the others it must keep its default, " + f.Default + ", which New and Add set"
	case f.NullableVersions != "" && !f.DefaultsToNull():
		why += "; in the others it must keep its default, empty and not null, which New and Add set"
	}
	if strings.HasSuffix(s.Name, "Response") {
		why += " (server.Fit removes what a version lacks)"
	}
	return why
}
