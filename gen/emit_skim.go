package main

import (
	"fmt"
	"slices"
	"strings"
)

// Nearly all of a large message is arrays of small structs. Where the schema says "skim", the loop
// over such an array is preceded by a skimming loop, which makes no call and so keeps its state in
// registers. It takes elements for as long as they are plain, and leaves the rest, and every fault,
// to the general loop. See impl.Cursor. This file has what reading and writing share.
//
// An element is plain if it has no tags, its arrays of int32 are short, and its nullable strings
// and arrays are null or empty. A struct with any other string, array or struct is never skimmed.

// A skimmer gives the skimming loop for the versions in, in which s has one layout. The loop moves
// k and i past the elements that it has taken.
type skimmer func(s *structure, in span) code

// forEachElement gives the loops over the slice s, which is declared as source unless that is empty.
func (fn *scope) forEachElement(s *structure, half span, source string, skim skimmer, body code) code {
	var declare, skims code
	if source != "" {
		declare = line("s := %s", source)
	}
	if s.skim {
		var cuts []span
		for _, f := range s.fields {
			cuts = append(cuts, cutsOf(f)...)
		}
		skims = byVersion(half, cuts, func(in span) code {
			if !skimmable(s, in) {
				return ""
			}
			return skim(s, in)
		})
	}
	loop := line("for k := range s {")
	if skims != "" {
		loop = line("k := 0") + skims + line("for ; k < len(s); k++ {")
	}
	return fn.locals() + declare + loop + line("m := &s[k]") + body + line("}\nreturn i")
}

// skimmable reports whether an element can be plain at the versions in.
func skimmable(s *structure, in span) bool {
	return !slices.ContainsFunc(s.fields, func(f *field) bool {
		if !f.inline().covers(in) {
			return f.isStruct() && (f.wrapped() || slices.ContainsFunc(f.child.fields, func(inner *field) bool { return !inner.fixed() }))
		}
		return !f.fixed() && !f.isBytes() && !isInt32s(f) && !mustBeBlank(f, in)
	})
}

func isInt32s(f *field) bool { return f.array && f.typ == typeInt32 && !f.wrapped() }

func mustBeBlank(f *field, in span) bool {
	return f.wrapped() && f.nullable.covers(in) && !f.isStruct()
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
func skimLoop(buf string, fixedSize int, body code) code {
	head := line("for ; k < len(s); k++ { // skims plain elements\nm, c := &s[k], done")
	if fixedSize > 0 {
		head = line("for plain := s[:done.Room(len(s), %d)]; k < len(plain); k++ { // skims plain elements\nm, c := &plain[k], done", fixedSize)
	}
	return line("done := impl.NewCursor(%s, i)", buf) + head + body + line("done = c\n}\ni = done.Position(%s)", buf)
}

func sum(n int, terms []string) string {
	return strings.Join(append([]string{fmt.Sprint(n)}, terms...), "+")
}
