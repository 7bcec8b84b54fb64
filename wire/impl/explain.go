package impl

import (
	"strconv"

	"github.com/kcodec/kcodec/wire"
)

// A cause is a sentinel with the particulars.
type cause struct {
	sentinel error
	detail   string
}

func because(sentinel error, detail string) error { return &cause{sentinel, detail} }

func (c *cause) Error() string { return c.sentinel.Error() + ": " + c.detail }
func (c *cause) Unwrap() error { return c.sentinel }

func itoa[T int | int16 | int64 | uint32](n T) string { return strconv.FormatInt(int64(n), 10) }

func versionError(s *wire.Schema, version int16) error {
	err := because(wire.ErrVersion, "the known versions are "+itoa(s.MinVersion)+" to "+itoa(s.MaxVersion))
	return &wire.Error{Message: s.Name, Version: version, Offset: -1, Err: err}
}

func stringTooLong(n int64) error {
	return because(wire.ErrTooLarge, "a string of "+itoa(n)+" bytes; the limit is "+itoa(maxStringLen))
}

func errOverwritten() error {
	return because(wire.ErrMalformed, "the message has views of dst that encoding overwrites; encode into another buffer than the one it was decoded from")
}

// explainDecode finds the first fault in w.src.
func (w *walker) explainDecode(s *wire.Schema) error {
	if w.version < s.MinVersion || w.version > s.MaxVersion {
		return versionError(s, w.version)
	}
	w.flexible = s.Flexible(w.version)
	if w.structure(s.Fields) {
		w.start, w.err = -1, because(wire.ErrMalformed, "the code does not match its schema: run go generate")
	}
	return &wire.Error{Message: s.Name, Version: w.version, Field: w.pathString(), Offset: w.start, Err: w.err}
}

// explainEncode locates a refusal. The bytes written before it end just where the field would
// begin, so walking them leads there.
func explainEncode(s *wire.Schema, version int16, written []byte, r *refusal) error {
	w := walker{src: written, version: version, flexible: s.Flexible(version), partial: true, absent: r.name}
	w.structure(s.Fields)
	return &wire.Error{Message: s.Name, Version: version, Field: w.pathString(), Offset: -1, Err: r.cause(w.absentField)}
}

// cause words the refusal. f is the field that it names, or nil.
func (r *refusal) cause(f *wire.Field) error {
	switch r.reason {
	case forbiddenNull:
		return because(wire.ErrNull, noNullHere+"; set it with wire.Some")
	case valueInNull:
		return because(wire.ErrNull, "holds a value but is not Valid; set it with wire.Some to send the value, or to the zero wire.Null to send null")
	case overwritten:
		return errOverwritten()
	case longString:
		return stringTooLong(r.n)
	case longBytes:
		return because(wire.ErrTooLarge, "a length of "+itoa(r.n)+"; the limit is "+itoa(maxLen))
	case repeatedTag:
		return because(wire.ErrMalformed, "tag "+itoa(r.n)+" is repeated")
	case knownTag:
		return because(wire.ErrMalformed, "tag "+itoa(r.n)+" belongs to a field of the schema")
	}
	if f == nil {
		return because(wire.ErrVersion, "is set, but this version has no tagged fields")
	}
	detail := "is set, but exists only in versions " + string(f.Versions)
	switch {
	case r.other != "":
		detail += ", and " + r.other + ", which takes its place, is not set"
	case f.Default != "" && f.Default != "null" || f.Default == "" && (f.Type == wire.TypeStruct && !f.Array || f.NullableVersions != ""):
		detail += " (a struct literal lacks the schema's defaults: start from the New function or Add)"
	}
	return because(wire.ErrVersion, detail)
}
