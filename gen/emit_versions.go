package main

import (
	"fmt"
	"slices"
)

// A struct has separate code for its flexible versions and for the others. Inside each half, what
// still differs is a branch on the version.

// halves returns the struct's versions that are not flexible and those that are, if it has any.
func halves(s *structure) []span { return s.versions.split(s.message.flexible) }

// halfFor returns the half of s that covers the versions in.
func halfFor(s *structure, in span) span {
	all := halves(s)
	return all[slices.IndexFunc(all, func(v span) bool { return v.covers(in) })]
}

// condition tests for the versions part, where the version is known to be in whole.
// It is empty if that is all of them.
func condition(part, whole span) string {
	switch part = part.and(whole); {
	case part == whole:
		return ""
	case part.end == whole.end:
		return fmt.Sprintf("version >= %d", part.lo)
	case part.lo == whole.lo:
		return fmt.Sprintf("version < %d", part.end)
	case part.lo == part.hi():
		return fmt.Sprintf("version == %d", part.lo)
	}
	return fmt.Sprintf("version >= %d && version <= %d", part.lo, part.hi())
}

// byVersion splits whole at the cuts, and branches to the code that each piece needs.
func byVersion(whole span, cuts []span, body func(in span) code) code {
	type branch struct {
		in   span
		code code
	}
	var all []branch
	for _, in := range whole.split(cuts...) {
		if c, last := body(in), len(all)-1; last >= 0 && all[last].code == c {
			all[last].in.end = in.end
		} else {
			all = append(all, branch{in, c})
		}
	}
	filled := slices.DeleteFunc(slices.Clone(all), func(b branch) bool { return b.code == "" })
	switch {
	case len(all) == 1:
		return all[0].code
	case len(filled) == 1:
		return ifThen(condition(filled[0].in, whole), filled[0].code)
	case len(all) == 2 || len(all) == 3 && all[0].code == all[2].code:
		return ifThen(condition(all[1].in, whole), all[1].code+"} else {\n"+all[0].code)
	}
	c := line("switch {")
	for _, b := range slices.Backward(all[1:]) {
		c += line("case version >= %d:", b.in.lo) + b.code
	}
	if all[0].code != "" {
		c += line("default:") + all[0].code
	}
	return c + "}\n"
}

// cutsOf returns the spans at whose edges the field's form on the wire changes.
func cutsOf(f *field) []span { return []span{f.versions, f.tagged, f.nullable, f.compact} }

// runs groups the fields that have a place in some of the versions in. A run is one field, or
// fixed-size fields that come and go together, which share one check of the length.
func runs(s *structure, in span) [][]*field {
	var all [][]*field
	for _, f := range s.fields {
		if !f.inline().overlaps(in) {
			continue
		}
		if last := len(all) - 1; last >= 0 && f.fixed() && all[last][0].fixed() && all[last][0].inline().and(in) == f.inline().and(in) {
			all[last] = append(all[last], f)
		} else {
			all = append(all, []*field{f})
		}
	}
	return all
}

// window gives the code for a run of fixed-size fields in the buffer buf. access gives the code
// for a field in the bytes b.
func (fn *scope) window(buf string, run []*field, access func(f *field, b string) code) code {
	var body code
	size := 0
	for _, f := range run {
		body += access(f, fmt.Sprintf("b[%d:]", size))
		size += f.typ.size
	}
	return ifThen(fmt.Sprintf("!impl.Has(%s, i, %d)", buf, size), fn.fail()) +
		line("%s = impl.Window(%s, i, %d)", fn.bytes(), buf, size) + body + line("i += %d", size)
}

// form names the helper for a length at the versions in: "", "Null", "Compact" or "CompactNull".
func form(f *field, in span) string {
	if f.nullable.covers(in) {
		return compactness(f, in) + "Null"
	}
	return compactness(f, in)
}

func compactness(f *field, in span) string {
	if f.compact.covers(in) {
		return "Compact"
	}
	return ""
}

// helperType is the last part of the name of the helpers for a string or bytes.
func helperType(t *scalar) string {
	if t.isBytes() {
		return "Bytes"
	}
	return "String"
}

// taggedFields returns the fields that are tagged in some of the versions in, by their tags.
func taggedFields(s *structure, in span) []*field {
	tagged := slices.DeleteFunc(slices.Clone(s.fields), func(f *field) bool { return !f.tagged.overlaps(in) })
	slices.SortFunc(tagged, func(a, b *field) int { return a.tag - b.tag })
	return tagged
}
