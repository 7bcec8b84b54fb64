package main

import (
	"fmt"
	"slices"
	"strings"
)

// Nearly all of a large message is arrays of small structs. For each layout of such a struct there
// is a skimming loop, which handles elements for as long as they are plain, and leaves the rest to
// the general loop. See impl.Cursor. This file has what reading and writing share.

// skimmable reports whether s is an element that can be handled without a call.
func skimmable(s *structure) bool {
	return s.element && !s.single && !slices.ContainsFunc(s.fields, func(f *field) bool {
		if !f.inline().overlaps(s.versions) {
			return f.isStruct() && slices.ContainsFunc(f.child.fields, func(inner *field) bool { return !inner.fixed() })
		}
		return f.isStruct() || f.array && f.typ != typeInt32 && !f.nullable.covers(f.inline().and(s.versions))
	})
}

// layouts splits whole into the spans in which s has the same fields in the same forms.
func layouts(s *structure, whole span) []span {
	var cuts []span
	for _, f := range s.fields {
		cuts = append(cuts, f.versions, f.inline(), f.nullable.and(f.inline()), f.compact)
	}
	return whole.split(cuts...)
}

// mustBeBlank reports whether an element is plain only if the field is null or empty. That goes for
// nullable arrays, and for a nullable string that alone keeps the element from a fixed size.
func mustBeBlank(s *structure, f *field, in span) bool {
	if f.array || !f.nullable.covers(in) || f.isBytes() {
		return f.array && f.nullable.covers(in)
	}
	return !slices.ContainsFunc(s.fields, func(o *field) bool {
		return o != f && o.inline().covers(in) && !o.fixed()
	})
}

// lengthType is the type of the length before a string, bytes or an array: Int8 for a compact one.
func lengthType(f *field, in span) (title string, size int) {
	switch {
	case f.compact.covers(in):
		return "Int8", 1
	case f.typ == typeString && !f.array:
		return "Int16", 2
	}
	return "Int32", 4
}

const stopSkimming code = "break\n"

// skimLoop wraps the code for one element, which works on the cursor c and breaks to give up.
// If plain elements have a fixed size, one check of the room serves them all.
func skimLoop(cursor, position string, fixedSize int, body code) code {
	head := line("for ; k < len(s); k++ {\nm, c := &s[k], done")
	if fixedSize > 0 {
		head = line("for plain := s[:done.Room(len(s), %d)]; k < len(plain); k++ {\nm, c := &plain[k], done", fixedSize)
	}
	return locals(body) + line("done, k := %s, 0", cursor) + head + body + line("done = c\n}\ni = %s", position)
}

// skimThen follows the skimming with the call for the elements that are left.
func skimThen(rest string) code {
	return ifThen("k == len(s)", line("return i")) + line("return %s", rest)
}

func sum(n int, terms []string) string {
	return strings.Join(append([]string{fmt.Sprint(n)}, terms...), "+")
}
