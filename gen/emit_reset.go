package main

import (
	"cmp"
	"fmt"
)

func resetFields(s *structure) code {
	var c code
	for _, f := range s.fields {
		c += setDefault(f, true)
	}
	if c += dropTags; s == s.message.root {
		c += line("impl.Release(&m.%s)", s.message.storageField())
	}
	return c
}

const dropTags code = "impl.Drop(&m.UnknownTags)\n"

// resetField gives its default to a field that Decode does not read.
func resetField(f *field) code { return setDefault(f, false) }

// setDefault gives the field its default. With keep, it keeps an array that Add has made.
func setDefault(f *field, keep bool) code {
	var c code
	switch v := content(f); {
	case f.array && f.child != nil && keep:
		c = line("impl.Empty(&%s, (*%s).Reset)", v, f.child.goName)
	case f.array:
		c = line("impl.Drop(&%s)", v)
	case f.child != nil:
		c = line("%s.Reset()", v)
	default:
		return line("%s = %s", ref(f), defaultLiteral(f))
	}
	if f.wrapped() {
		c += line("%s.Valid = %t", ref(f), !f.def.null)
	}
	return c
}

// defaultLiteral is the default of a field that is neither an array nor a struct.
func defaultLiteral(f *field) string {
	literal := cmp.Or(f.def.literal, f.typ.zero)
	switch {
	case f.nullable.empty():
		return literal
	case f.isBytes() && f.def.null:
		return "nil"
	case f.isBytes():
		return "[]byte{}"
	case f.def.null:
		return "wire.Null[string]{}"
	}
	return "wire.Some(" + literal + ")"
}

// isSet tests whether the field differs from its default.
func isSet(f *field) test {
	var differs string
	switch v := content(f); {
	case f.isBytes() && !f.nullable.empty() && f.def.null:
		differs = v + " != nil"
	case f.isBytes() && !f.nullable.empty():
		return test{v + " == nil", "len(" + v + ") != 0"}
	case f.array || f.isBytes():
		differs = "len(" + v + ") != 0"
	case f.child != nil && f.def.null:
		differs = "!" + v + ".isBlank()"
	case f.child != nil:
		differs = "!" + v + ".isDefault()"
	case f.typ == typeBool && f.def.literal == "":
		differs = v
	case f.typ == typeBool:
		differs = "!" + v
	case f.typ == typeUUID:
		differs = fmt.Sprintf("%s != (%s)", v, defaultLiteral(f))
	default:
		differs = v + " != " + cmp.Or(f.def.literal, f.typ.zero)
	}
	switch {
	case !f.wrapped():
		return test{differs}
	case f.def.null:
		return test{ref(f) + ".Valid", differs}
	}
	return test{"!" + ref(f) + ".Valid", differs}
}

// isNonZero tests whether the field differs from what a struct literal leaves in it.
func isNonZero(f *field) test {
	plain := *f
	plain.def = defaultValue{null: true}
	return isSet(&plain)
}
