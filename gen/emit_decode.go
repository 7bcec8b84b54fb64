package main

import (
	"fmt"
	"strings"
)

const decodeParams = "d *impl.Decoder, src []byte, i int, version int16"

func emitDecoders(s *structure) code {
	var c code
	for _, in := range variants(s) {
		body := decodeFields(s, in)
		if s.single {
			name := fmt.Sprintf("decodeV%d", in.lo)
			c += function(fmt.Sprintf("%s reads m at %s.", name, versionsPhrase(in)),
				fmt.Sprintf("(m *%s) %s(%s) int", s.goName, name, decodeParams), locals(body)+body+line("return i"))
			body = line("i = m.%s(d, src, i, version)", name)
		}
		if s.element {
			name := fmt.Sprintf("decode%sV%d", s.goName, in.lo)
			resize := fmt.Sprintf("count != len(*p) && !impl.Resize(d, p, count, i, (*%s).retire, (*%[1]s).revive)", s.goName)
			c += function(fmt.Sprintf("%s reads count elements at %s.", name, versionsPhrase(in)),
				fmt.Sprintf("%s(p *[]%s, count int, %s) int", name, s.goName, decodeParams),
				ifThen(resize, returnFailed)+line("s := *p")+forEachElement(body))
		}
	}
	return c + emitTagDecoder(s)
}

func forEachElement(body code) code {
	return locals(body) + line("for k := range s {\nm := &s[k]") + body + line("}\nreturn i")
}

// locals declares the scratch variables that body assigns to.
func locals(body code) code {
	var c code
	if strings.Contains("\n"+string(body), "\nb = ") {
		c += line("var b []byte")
	}
	if strings.Contains("\n"+string(body), "\nn, i = ") {
		c += line("var n int")
	}
	return c
}

func decodeFields(s *structure, whole span) code {
	var c code
	for _, run := range runs(s, whole) {
		c += byVersion(whole, cutsOf(run[0]), func(in span) code {
			if run[0].inline().covers(in) {
				return decodeRun(run, in)
			}
			var defaults code
			for _, f := range run {
				defaults += resetField(f)
			}
			return defaults
		})
	}
	for _, f := range s.fields {
		if !f.inline().overlaps(whole) {
			c += resetField(f)
		}
	}
	switch {
	case !s.flexible().covers(whole):
		return c + line("impl.Clear(&m.UnknownTags)")
	case len(taggedFields(s, s.versions)) == 0:
		return c + line("i = d.Tags(&m.UnknownTags, src, i)")
	}
	return c + ifThen("impl.NoTags(m.UnknownTags, src, i)", line("i++\n} else {\ni = m.decodeTags(d, src, i, version)"))
}

// decodeRun reads fields whose form is the same in all the versions in.
func decodeRun(run []*field, in span) code {
	f := run[0]
	if f.fixed() {
		return window("src", run, func(f *field, b string) code {
			if f.goType != "" {
				return line("%s = %s(impl.%s(%s))", ref(f), f.goType, f.typ.title, b)
			}
			return line("%s = impl.%s(%s)", ref(f), f.typ.title, b)
		})
	}
	var c code
	nullable := f.nullable.covers(in)
	if f.wrapped() && !nullable {
		c = line("%s.Valid = true", ref(f))
	}
	switch {
	case f.array && nullable:
		return line("n, i = impl.%sCount(&%s.Valid, src, i, %d)", form(f, in), ref(f), minElementSize(f, in)) + decodeElements(f, in)
	case f.array:
		return c + line("n, i = impl.%sCount(src, i, %d)", form(f, in), minElementSize(f, in)) + decodeElements(f, in)
	case f.child != nil:
		read := callVariant(f.child, in, "i = "+content(f)+".decodeV%d(d, src, i, version)")
		if !nullable {
			return c + read
		}
		return ifThen(fmt.Sprintf("i = impl.%s(&%s.Valid, src, i); %[2]s.Valid", marker(f, in), ref(f)),
			read+line("} else {\n%s.Reset()", content(f)))
	case nullable:
		return line("i = d.%s%s(&%s, src, i)", form(f, in), helperType(f.typ), ref(f))
	}
	return c + line("i = d.%s%s(&%s, src, i)", form(f, in), helperType(f.typ), content(f))
}

func marker(f *field, in span) string {
	if f.tagged.covers(in) {
		return "TaggedMarker"
	}
	return "Marker"
}

// callVariant fills in call, which has one %d, for the variants of s that the versions need.
func callVariant(s *structure, whole span, call string) code {
	return byVersion(whole, variants(s), func(in span) code { return line(call, variantFor(s, in).lo) })
}

func decodeElements(f *field, in span) code {
	switch v := content(f); {
	case f.child != nil:
		return callVariant(f.child, in, "i = decode"+f.child.goName+"V%d(&"+v+", n, d, src, i, version)")
	case f.typ == typeInt32:
		return line("i = d.Int32s(&%s, n, src, i)", v)
	case f.typ.size > 0:
		return line("i = impl.Values(d, &%s, n, src, i, impl.%s)", v, f.typ.title)
	default:
		return ifThen(fmt.Sprintf("!impl.SetLen(d, &%s, n, i)", v), returnFailed) +
			line("for j := range %s {\ni = d.%s%s(&%[1]s[j], src, i)\n}", v, compactness(f, in), helperType(f.typ))
	}
}

// minElementSize is the fewest bytes that an element of the array takes in the versions in.
// Like Java, it counts at least one.
func minElementSize(f *field, in span) int {
	element := *f
	element.array, element.nullable = false, span{}
	return max(minSize(&element, in), 1)
}

func minSize(f *field, in span) int {
	switch {
	case f.fixed():
		return f.typ.size
	case f.isStruct() && !f.nullable.overlaps(in):
		size := 0
		for _, inner := range f.child.fields {
			if inner.inline().covers(in) {
				size += minSize(inner, in)
			}
		}
		if f.child.flexible().covers(in) {
			size++
		}
		return size
	case f.isStruct() || f.compact.overlaps(in):
		return 1
	case f.typ == typeString && !f.array:
		return 2
	}
	return 4
}

func emitTagDecoder(s *structure) code {
	tagged := taggedFields(s, s.versions)
	if len(tagged) == 0 {
		return ""
	}
	var cases code
	for _, f := range tagged {
		cases += line("case %d:", f.tag) + byVersion(s.flexible(), cutsOf(f), func(in span) code {
			if !f.tagged.covers(in) {
				return returnFailed
			}
			return decodeRun([]*field{f}, in)
		})
	}
	return function("decodeTags reads the tag section. The tagged fields have their defaults.",
		fmt.Sprintf("(m *%s) decodeTags(%s) int", s.goName, decodeParams),
		locals(cases)+line("t, i := impl.BeginTags(&m.UnknownTags, src, i)\nfor t.Next(src, &i) {\nswitch t.Key {")+cases+
			line("default:\ni = t.Keep(d, &m.UnknownTags, src, i)\n}\n}\nreturn t.End(&m.UnknownTags, i)"))
}
