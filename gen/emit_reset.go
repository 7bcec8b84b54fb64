package main

import (
	"cmp"
	"fmt"
	"strings"
)

// emitNew gives the message's New function. Unlike Reset, a literal leaves the message free to stay
// on the stack.
func emitNew(m *message) code {
	name := m.root.goName
	return function("New"+name+" returns the message with its defaults.", fmt.Sprintf("New%s() *%[1]s", name),
		line("return &%s", cmp.Or(structLiteral(m.root), name+"{}")))
}

// structLiteral is the struct with its defaults, or "" if they are all Go's zero values.
func structLiteral(s *structure) string {
	var fields code
	for _, f := range s.fields {
		if literal := fieldLiteral(f); literal != "" {
			fields += line("%s: %s,", f.goName, literal)
		}
	}
	if fields == "" {
		return ""
	}
	return s.goName + "{\n" + string(fields) + "}"
}

// fieldLiteral is the field's default, or "" if that is Go's zero value.
func fieldLiteral(f *field) string {
	if !f.array && f.child == nil {
		if f.def.null || f.def.literal == "" && f.nullable.empty() {
			return ""
		}
		return defaultLiteral(f)
	}
	var value string
	if f.isStruct() {
		value = structLiteral(f.child)
	}
	if !f.wrapped() {
		return value
	}
	var parts []string
	if value != "" {
		parts = append(parts, "V: "+value)
	}
	if !f.def.null {
		parts = append(parts, "Valid: true")
	}
	if len(parts) == 0 {
		return ""
	}
	return goTypeOf(f) + "{" + strings.Join(parts, ", ") + "}"
}

// emitResets gives Reset for each struct of the message. Only that of the whole message keeps arrays:
// a struct in it is a value that callers copy into the message, and then use again.
func emitResets(m *message) code {
	var c code
	for _, s := range m.structs {
		var body code
		for _, f := range s.fields {
			body += setDefault(f, s == m.root)
		}
		body += dropTags
		doc := "Reset gives every field its default."
		switch {
		case s == m.root:
			body += line("impl.Release(&m.%s)", m.storageField())
		case s.hasArrays():
			doc = "Reset gives every field its default. It changes no copy of m."
		}
		c += function(doc, fmt.Sprintf("(m *%s) Reset()", s.goName), body)
	}
	return c
}

// emitRecyclers gives what the message's Reset calls for the structs that have arrays of structs.
func emitRecyclers(m *message) code {
	var c code
	for _, s := range m.structs[1:] {
		if s.hasStructArrays() {
			c += function("recycle is Reset, but keeps the arrays that Add has made.",
				fmt.Sprintf("(m *%s) recycle()", s.goName), emptyArrays(s, "m")+line("m.Reset()"))
		}
	}
	return c
}

// emptyArrays empties the arrays of structs in the struct at path.
func emptyArrays(s *structure, path string) code {
	var c code
	for _, f := range s.fields {
		if f.isStruct() {
			c += emptyArrays(f.child, contentIn(path, f))
		} else if f.child != nil {
			c += emptyArray(f, contentIn(path, f))
		}
	}
	return c
}

func emptyArray(f *field, at string) code {
	if !f.child.hasStructArrays() {
		return line("impl.EmptyLeaves(&%s)", at)
	}
	return line("impl.Empty(&%s, (*%s).recycle)", at, f.child.goName)
}

// recycler names the method that resets s as a part of its message.
func recycler(s *structure) string {
	if s.hasStructArrays() {
		return "recycle"
	}
	return "Reset"
}

const dropTags code = "impl.Drop(&m.UnknownTags)\n"

// resetField gives its default to a field that Decode does not read.
func resetField(f *field) code {
	if f.array {
		return line("impl.Drop(&%s)", content(f)) + resetValid(f)
	}
	return setDefault(f, false)
}

// setDefault gives the field its default. With keep, it keeps the arrays that Add has made.
func setDefault(f *field, keep bool) code {
	var c code
	switch v := content(f); {
	case f.array && f.child == nil:
		c = line("impl.Drop(&%s)", v)
	case f.array && keep:
		c = emptyArray(f, v)
	case f.array:
		c = line("impl.Clear(&%s)", v)
	case f.child != nil && keep:
		c = line("%s.%s()", v, recycler(f.child))
	case f.child != nil:
		c = line("%s.Reset()", v)
	default:
		return line("%s = %s", ref(f), defaultLiteral(f))
	}
	return c + resetValid(f)
}

// resetValid gives its default to Valid, if the array or the struct is in a wire.Null.
func resetValid(f *field) code {
	if !f.wrapped() {
		return ""
	}
	return line("%s.Valid = %t", ref(f), !f.def.null)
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
