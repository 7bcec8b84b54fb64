package msgjson

import (
	"strings"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

// A Struct is a message, or a struct in one, as a [Hook] sees it. It is valid during the call.
type Struct struct {
	Parent *Struct // nil for the outermost message
	Schema *wire.Schema

	plan *plan
	at   mem.Place
}

// field finds a field that is no array by its name, whose first letter may be in either case.
func (s *Struct) field(name string) *layout.Field {
	fields := s.plan.layout.Fields
	for k := range fields {
		f := &fields[k]
		if len(f.Name) == len(name) && f.Name[1:] == name[1:] && !f.Array && strings.EqualFold(f.Name[:1], name[:1]) {
			return f
		}
	}
	return nil
}

// Has reports whether any version of the struct has a field with the name.
func (s *Struct) Has(name string) bool { return s.field(name) != nil }

// Text returns the string field with a name, or "" if there is none.
func (s *Struct) Text(name string) string {
	if f := s.field(name); f != nil && f.Type == wire.TypeString {
		return *f.ValueAt(s.at).Text()
	}
	return ""
}

// Bool returns the boolean field with a name, or false if there is none.
func (s *Struct) Bool(name string) bool {
	f := s.field(name)
	return f != nil && f.Type == wire.TypeBool && *f.ValueAt(s.at).Bool()
}

// Int8 returns the int8 field with a name, or 0 if there is none.
func (s *Struct) Int8(name string) int8 {
	if f := s.field(name); f != nil && f.Type == wire.TypeInt8 {
		return int8(f.ValueAt(s.at).Int())
	}
	return 0
}

// Topic returns the name and the id by which the struct refers to a topic. Either may be unset.
func (s *Struct) Topic() (name string, id wire.UUID) {
	fields := s.plan.layout.Fields
	for k := range fields {
		switch f := &fields[k]; {
		case f.Array:
		case f.Type == wire.TypeString && f.EntityType == wire.EntityTopicName:
			name = *f.ValueAt(s.at).Text()
		case f.Type == wire.TypeUUID && f.Name == "TopicId":
			id = *f.ValueAt(s.at).UUID()
		}
	}
	return name, id
}
