package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

func emitReset(s *structure) code {
	var body code
	for _, f := range s.fields {
		body += resetField(f)
	}
	return function("Reset gives every field its default. Slices keep their capacity.",
		fmt.Sprintf("(m *%s) Reset()", s.goName), body+line("impl.Clear(&m.UnknownTags)"))
}

// resetField gives the field its default.
func resetField(f *field) code {
	var c code
	switch v := content(f); {
	case f.array && f.child != nil:
		c = line("impl.Truncate(&%s, 0, (*%s).retire)", v, f.child.goName)
	case f.array && f.typ.isBytes():
		c = line("impl.Clear(&%s)", v)
	case f.array:
		c = line("%s = %[1]s[:0]", v)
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

// isSet tests whether the field differs from its default. It may hold a bare ||.
func isSet(f *field) string {
	var differs string
	switch v := content(f); {
	case f.isBytes() && !f.nullable.empty() && f.def.null:
		return v + " != nil"
	case f.isBytes() && !f.nullable.empty():
		return fmt.Sprintf("%s == nil || len(%[1]s) != 0", v)
	case f.array || f.isBytes():
		differs = "len(" + v + ") != 0"
	case f.child != nil && f.wrapped() && f.def.null:
		differs = "!" + v + ".isBlank()"
	case f.child != nil:
		differs = "!" + v + ".isDefault()"
	case f.typ == typeBool && f.def.literal == "":
		return v
	case f.typ == typeBool:
		return "!" + v
	case f.typ == typeUUID:
		return fmt.Sprintf("%s != (%s)", v, defaultLiteral(f))
	default:
		differs = v + " != " + cmp.Or(f.def.literal, f.typ.zero)
	}
	switch {
	case !f.wrapped():
		return differs
	case f.def.null:
		return ref(f) + ".Valid || " + differs
	}
	return "!" + ref(f) + ".Valid || " + differs
}

// isNonZero tests whether the field differs from what a struct literal leaves in it.
func isNonZero(f *field) string {
	if f.isStruct() && f.wrapped() {
		return ref(f) + ".Valid || !" + content(f) + ".isBlank()"
	}
	if f.isStruct() {
		return "!" + ref(f) + ".isBlank()"
	}
	plain := *f
	plain.def = defaultValue{null: true}
	return isSet(&plain)
}

// and joins conditions, and skips the empty ones.
func and(conditions ...string) string {
	conditions = slices.DeleteFunc(conditions, func(c string) bool { return c == "" })
	for k, c := range conditions {
		if len(conditions) > 1 && strings.Contains(c, " || ") {
			conditions[k] = "(" + c + ")"
		}
	}
	return strings.Join(conditions, " && ")
}

// emitReuse gives the small methods that the struct's users need of it.
func emitReuse(s *structure) code {
	var c code
	if s.element {
		c += function("retire readies m, at index k, to wait in spare capacity.",
			fmt.Sprintf("(m *%s) retire(k int)", s.goName), line("m.Reset()\nimpl.Seal(&m.UnknownTags, k)"))
		distrust := []string{"!impl.Unseal(&m.UnknownTags, k)"}
		for _, slice := range innerSlices(s, "m") {
			distrust = append(distrust, "len("+slice+") != 0")
		}
		c += function("revive takes m out of spare capacity, and drops slices that another element may share.",
			fmt.Sprintf("(m *%s) revive(k int)", s.goName), ifThen(anyOf(distrust), line("*m = %s{}", s.goName)))
	}
	if s.single {
		c += predicate(s, "isDefault", "isDefault reports whether every field has its default.", "", isSet)
	}
	if underNull(s) {
		c += predicate(s, "isBlank", "isBlank reports whether m is as Reset or an empty literal leaves it.", "m.isDefault() || ", isNonZero)
	}
	return c
}

func predicate(s *structure, name, doc, shortcut string, differs func(*field) string) code {
	var terms []string
	for _, f := range s.fields {
		terms = append(terms, differs(f))
	}
	return function(doc, fmt.Sprintf("(m *%s) %s() bool", s.goName, name),
		line("differs := %s", anyOf(append(terms, "len(m.UnknownTags) != 0")))+line("return %s!differs", shortcut))
}

func anyOf(terms []string) string {
	if len(terms) > 2 {
		return strings.Join(terms, " ||\n")
	}
	return strings.Join(terms, " || ")
}

// underNull reports whether s is held by value in a wire.Null, directly or not.
func underNull(s *structure) bool {
	under := map[*structure]bool{}
	for _, user := range s.message.structs {
		for _, f := range user.fields {
			if f.isStruct() && (f.wrapped() || under[user]) {
				under[f.child] = true
			}
		}
	}
	return under[s]
}

// innerSlices lists the slices that the struct at path owns, less its own UnknownTags.
func innerSlices(s *structure, path string) []string {
	var all []string
	for _, f := range s.fields {
		switch at := path + strings.TrimPrefix(content(f), "m"); {
		case f.array:
			all = append(all, at)
		case f.child != nil:
			all = append(append(all, innerSlices(f.child, at)...), at+".UnknownTags")
		}
	}
	return all
}
