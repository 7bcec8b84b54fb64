package main

import "slices"

// The model is what the second stage makes of the schemas: every rule checked, every name and
// default worked out, and whatever no stable version has left out. The third stage trusts it.

// A unit is the messages that share a file: a request and its response, or one message.
type unit struct {
	file     string
	messages []*message
}

type role int

const (
	roleData role = iota
	roleRequest
	roleResponse
)

type message struct {
	at      place
	name    string // in the schema
	role    role
	apiKey  int
	partner *message // the other half of the API, or nil

	recordType   int  // the "apiKey" of a coordinator's key or value or of a metadata record, or -1
	straightLine bool // it gets code of its own, rather than the table engine

	versions span // the stable ones
	unstable bool // there is one more
	flexible span

	root    *structure
	structs []*structure // the root first; each comes after all that use it
	slabs   []string     // the types that slab has numbered
}

type structure struct {
	at      place
	goName  string
	about   string
	message *message
	fields  []*field

	versions span     // in which it is used
	usedBy   []string // as Struct.Field
	element  bool     // it is the element of an array
	single   bool     // it is the type of a field that is no array
	skim     bool     // the schema asks for skimming loops
}

type field struct {
	at     place
	name   string // in the schema
	goName string
	about  string

	renamedTo string // a later Kafka's name for it, or ""
	entity    string // the name of its wire.EntityType, or ""
	holds     string // for package proxy, or ""

	typ    *scalar // of the field or its elements
	goType string  // a type of package wire that takes the place of typ's, or ""
	array  bool
	child  *structure // if typ is typeStruct

	versions  span
	nullable  span
	tagged    span
	compact   span // the versions with a compact length
	ownFlex   bool // compact is the field's own, not the message's
	tag       int
	ignorable bool
	pair      *field // the field that it replaces, or that replaces it
	replaces  bool   // it is the later of the pair

	def defaultValue
}

type defaultValue struct {
	null    bool
	literal string // in Go; empty for Go's zero value
	text    string // in the schema's notation; empty if it gives none
}

// A scalar is a type of the schema format, arrays aside.
type scalar struct {
	name   string // in the schema
	goType string
	title  string // names its wire.Type, and the helpers of a fixed-size one
	size   int    // 0 if it varies
	zero   string
}

var (
	typeBool    = &scalar{"bool", "bool", "Bool", 1, "false"}
	typeInt16   = &scalar{"int16", "int16", "Int16", 2, "0"}
	typeInt32   = &scalar{"int32", "int32", "Int32", 4, "0"}
	typeFloat64 = &scalar{"float64", "float64", "Float64", 8, "0"}
	typeUUID    = &scalar{"uuid", "wire.UUID", "UUID", 16, "wire.UUID{}"}
	typeString  = &scalar{"string", "string", "String", 0, `""`}
	typeBytes   = &scalar{"bytes", "[]byte", "Bytes", 0, "nil"}
	typeRecords = &scalar{"records", "[]byte", "Records", 0, "nil"}
	typeStruct  = &scalar{title: "Struct"}

	scalars = []*scalar{
		typeBool, {"int8", "int8", "Int8", 1, "0"}, typeInt16, {"uint16", "uint16", "Uint16", 2, "0"},
		typeInt32, {"uint32", "uint32", "Uint32", 4, "0"}, {"int64", "int64", "Int64", 8, "0"},
		typeFloat64, typeUUID, typeString, typeBytes, typeRecords,
	}
)

func (t *scalar) isBytes() bool { return t == typeBytes || t == typeRecords }

// fixed reports whether the field always takes typ.size bytes.
func (f *field) fixed() bool { return !f.array && f.typ.size > 0 }

func (f *field) isBytes() bool  { return !f.array && f.typ.isBytes() }
func (f *field) isStruct() bool { return !f.array && f.child != nil }

// wrapped reports whether the Go type is a wire.Null.
func (f *field) wrapped() bool { return !f.nullable.empty() && !f.isBytes() }

// inline returns the versions in which the field has its place among the others, with no tag.
func (f *field) inline() span { return f.versions.before(f.tagged) }

// flexible returns the versions in which the struct ends with a tag section.
func (s *structure) flexible() span { return s.versions.and(s.message.flexible) }

// hasArrays reports whether the struct has an array, or holds a struct that does.
func (s *structure) hasArrays() bool {
	return slices.ContainsFunc(s.fields, func(f *field) bool { return f.array || f.child != nil && f.child.hasArrays() })
}

// hasStructArrays is hasArrays for arrays of structs, which are those that Add makes.
func (s *structure) hasStructArrays() bool {
	return slices.ContainsFunc(s.fields, func(f *field) bool { return f.child != nil && (f.array || f.child.hasStructArrays()) })
}

// hasStrings reports whether the struct has a string at any depth.
func (s *structure) hasStrings() bool {
	return slices.ContainsFunc(s.fields, func(f *field) bool { return f.typ == typeString || f.child != nil && f.child.hasStrings() })
}

// holdsCode reports whether the field is an error code, or has one at any depth.
func (f *field) holdsCode() bool {
	return f.goType == "wire.ErrorCode" || f.child != nil && slices.ContainsFunc(f.child.fields, (*field).holdsCode)
}

// storageField names the message's wire.Storage, which gives way to a field of the schema.
func (m *message) storageField() string {
	name := "Storage"
	for slices.ContainsFunc(m.root.fields, func(f *field) bool { return f.goName == name }) {
		name += "_"
	}
	return name
}

// slab numbers the types of the message's arrays from 2 on. Tags have 0, and int32s have 1.
func (m *message) slab(elementType string) int {
	if !slices.Contains(m.slabs, elementType) {
		m.slabs = append(m.slabs, elementType)
	}
	return 2 + slices.Index(m.slabs, elementType)
}
