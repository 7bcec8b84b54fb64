package wire

// A Schema describes a message: its versions, and its fields for tools that serve any message.
type Schema struct {
	Name                   string // as in Kafka, such as "JoinGroupRequest"
	MinVersion, MaxVersion int16
	FlexibleVersions       Versions
	Fields                 []Field // in the schema's order

	// APIKey is that of a request or a response, and null for any other message.
	APIKey Null[APIKey]

	// RecordType is the number that identifies a coordinator's record or a KRaft metadata record. It is
	// the "apiKey" of a schema of the type "coordinator-key", "coordinator-value" or "metadata", and
	// null for others.
	RecordType Null[int16]
}

// Flexible reports whether the version has compact lengths and tagged fields (KIP-482).
func (s *Schema) Flexible(version int16) bool { return s.FlexibleVersions.Has(version) }

// An API gives the versions of one request and its response that a generated package speaks.
type API struct {
	Key                    APIKey
	MinVersion, MaxVersion int16
	FlexibleVersions       Versions
}

// A Field describes one field of a message or of a nested struct.
type Field struct {
	Name   string // as in the schema, such as "GroupId"
	GoName string // of the struct field, such as "GroupID"

	// RenamedTo is what a later Kafka calls the field, if that is not Name.
	RenamedTo string

	// Replaces is the Go name of the field whose place this one takes in later versions, as a
	// topic's id does its name's.
	Replaces string

	Type       Type // of the field, or of its elements
	Array      bool
	Ignorable  bool       // versions that lack the field drop its value without an error
	EntityType EntityType // what Kafka says that the value names
	Tag        uint32     // the key, in TaggedVersions

	// Holds is what the value is to a proxy, where EntityType does not say; see package proxy.
	Holds string

	Versions         Versions // that have the field
	NullableVersions Versions // in which it may be null
	TaggedVersions   Versions // in which it is a tagged field
	FlexibleVersions Versions // if not empty, takes the place of the schema's for this field's length

	Default string  // as the schema spells it; empty where it gives none
	Fields  []Field // of a TypeStruct
}

// A Type is a field's type in the schema.
type Type uint8

// The types of Kafka's schema format.
const (
	TypeBool Type = iota + 1
	TypeInt8
	TypeInt16
	TypeUint16
	TypeInt32
	TypeUint32
	TypeInt64
	TypeFloat64
	TypeUUID
	TypeString
	TypeBytes
	TypeRecords
	TypeStruct
)

// Versions is a range of versions in the schemas' notation: "3", "0-4" or "5+".
// Anything else, such as "none" or the empty string, holds no version.
type Versions string

// Has reports whether the range holds the version.
func (vs Versions) Has(version int16) bool { return vs.hasOr(version, Versions.parseAndHas) }

// hasOr answers for the usual form, which each frame asks about. Taking the rest as a parameter keeps
// it small enough to be inlined; see "Inlining" in package impl.
func (vs Versions) hasOr(version int16, general func(Versions, int16) bool) bool {
	if len(vs) == 2 && vs[1] == '+' && vs[0]-'0' <= 9 {
		return version >= int16(vs[0]-'0')
	}
	return general(vs, version)
}

func (vs Versions) parseAndHas(version int16) bool {
	v := int(version)
	first, rest := leadingNumber(vs)
	switch {
	case len(rest) == len(vs) || v < first:
		return false
	case rest == "":
		return v == first
	case rest[0] == '-':
		last, tail := leadingNumber(rest[1:])
		return len(rest) > 1 && tail == "" && v <= last
	}
	return rest == "+"
}

// leadingNumber reads at most five digits, which is enough for a version and cannot overflow.
func leadingNumber(s Versions) (n int, rest Versions) {
	i := 0
	for ; i < min(len(s), 5) && s[i]-'0' <= 9; i++ {
		n = n*10 + int(s[i]-'0')
	}
	return n, s[i:]
}
