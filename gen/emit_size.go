package main

import (
	"fmt"
	"strconv"
)

// emitSize gives one function for all versions: AppendTo needs it only when room runs out.
func emitSize(s *structure) code {
	compact := strconv.FormatBool(!s.flexible().empty())
	varies := !s.flexible().empty() && s.flexible() != s.versions
	if varies {
		compact = "flexible"
	}

	var body code
	always := 0
	for _, f := range s.fields {
		if f.fixed() && f.inline().covers(s.versions) {
			always += f.typ.size
			continue
		}
		cuts := []span{f.inline()}
		if f.ownFlex {
			cuts = append(cuts, f.compact)
		}
		body += byVersion(s.versions, cuts, func(in span) code {
			if !f.inline().covers(in) {
				return ""
			}
			if f.ownFlex {
				return line("n += %s", sizeOf(f, strconv.FormatBool(f.compact.covers(in))))
			}
			return line("n += %s", sizeOf(f, compact))
		})
	}

	switch tags := sizeTags(s); {
	case varies:
		body = line("flexible := %s", condition(s.flexible(), s.versions)) + body + ifThen("flexible", tags)
	case !s.flexible().empty():
		body += tags
	}
	return function("", fmt.Sprintf("(m *%s) size(version int16) int", s.goName), line("n := %d", always)+body+line("return n"))
}

func sizeTags(s *structure) code {
	tagged := taggedFields(s, s.versions)
	if len(tagged) == 0 {
		return line("n += impl.SizeTags(m.UnknownTags, 0)")
	}
	c := line("set := 0")
	for _, f := range tagged {
		c += ifThen(isWritten(s, f), line("set++\nn += impl.SizeTag(%d, %s)", f.tag, sizeOf(f, "true")))
	}
	return c + line("n += impl.SizeTags(m.UnknownTags, set)")
}

// sizeOf is the expression for the field's encoded size. compact is one for the form of its length.
func sizeOf(f *field, compact string) string {
	switch v := content(f); {
	case f.fixed():
		return strconv.Itoa(f.typ.size)
	case f.array && f.child != nil:
		return fmt.Sprintf("impl.SizeStructs(%s, %s, version, (*%s).size)", v, compact, f.child.goName)
	case f.array && f.typ.size > 0:
		return fmt.Sprintf("impl.SizeValues(%s, %s)", v, compact)
	case f.array:
		return fmt.Sprintf("impl.SizeArray(%s, %s, impl.Size%s)", v, compact, helperType(f.typ))
	case f.child != nil && f.wrapped():
		marker := "1"
		if !f.nullable.covers(f.versions.and(f.child.versions)) {
			marker = "impl.One(" + condition(f.nullable, f.child.versions) + ")"
		}
		return fmt.Sprintf("%s + impl.One(%s.Valid)*%s.size(version)", marker, ref(f), v)
	case f.child != nil:
		return v + ".size(version)"
	default:
		return fmt.Sprintf("impl.Size%s(%s, %s)", helperType(f.typ), v, compact)
	}
}
