package main

import "fmt"

const decodeParams = "d *impl.Decoder, src []byte, i int, version int16"

func emitDecoders(s *structure) code {
	if s == s.message.root {
		return emitTagDecoder(s) // its other fields are in Decode
	}
	var c code
	for _, half := range halves(s) {
		fn := new(scope)
		body := fn.decodeFields(s, half)
		if s.single {
			name := fmt.Sprintf("decodeV%d", half.lo)
			c += function(fmt.Sprintf("%s reads m at %s.", name, versionsPhrase(half)),
				fmt.Sprintf("(m *%s) %s(%s) int", s.goName, name, decodeParams), fn.enclose(body)+line("return i"))
			fn, body = new(scope), line("i = m.%s(d, src, i, version)", name)
		}
		if s.element {
			name := fmt.Sprintf("decode%sV%d", s.goName, half.lo)
			c += function(fmt.Sprintf("%s reads count elements at %s.", name, versionsPhrase(half)),
				fmt.Sprintf("%s(p *[]%s, count int, %s) int", name, s.goName, decodeParams),
				ifThen(fmt.Sprintf("!impl.Cut(d, %[1]d, p, count) && !impl.Take(d, %[1]d, p, count, i)", s.message.slab(s.goName)), returnFailed)+
					fn.forEachElement(s, half, "*p", fn.skimDecode, body))
		}
	}
	return c + emitTagDecoder(s)
}

func (fn *scope) decodeFields(s *structure, whole span) code {
	var c code
	for _, run := range runs(s, whole) {
		c += byVersion(whole, cutsOf(run[0]), func(in span) code {
			if run[0].inline().covers(in) {
				return fn.decodeRun(s, run, in)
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
		return c + dropTags
	case len(taggedFields(s, s.versions)) == 0:
		return c + line("i = d.Tags(&m.UnknownTags, src, i)")
	}
	return c + ifThen("impl.NoTags(m.UnknownTags, src, i)", line("i++\n} else {\ni = m.decodeTags(d, src, i, version)"))
}

// decodeRun reads fields whose form is the same in all the versions in.
func (fn *scope) decodeRun(s *structure, run []*field, in span) code {
	f := run[0]
	if f.fixed() {
		return fn.window("src", run, readFixed)
	}
	var c code
	nullable := f.nullable.covers(in)
	if f.wrapped() && !nullable {
		c = line("%s.Valid = true", ref(f))
	}
	switch {
	case f.array && nullable:
		return fn.decodeCount(f, in, "&"+ref(f)+".Valid, ") + fn.decodeElements(s.message, f, in)
	case f.array:
		return c + fn.decodeCount(f, in, "") + fn.decodeElements(s.message, f, in)
	case f.child != nil:
		read := callHalf(f.child, in, "i = "+content(f)+".decodeV%d(d, src, i, version)")
		if !nullable {
			return c + read
		}
		return line("i = impl.%s(&%s.Valid, src, i)", marker(f, in), ref(f)) +
			ifThen(ref(f)+".Valid", read+line("} else {\n%s.Reset()", content(f)))
	case nullable:
		return line("i = d.%s%s(&%s, src, i)", form(f, in), helperType(f.typ), ref(f))
	}
	return c + line("i = d.%s%s(&%s, src, i)", form(f, in), helperType(f.typ), content(f))
}

func readFixed(f *field, b string) code {
	if f.goType != "" {
		return line("%s = %s(impl.%s(%s))", ref(f), f.goType, f.typ.title, b)
	}
	return line("%s = impl.%s(%s)", ref(f), f.typ.title, b)
}

func marker(f *field, in span) string {
	if f.tagged.covers(in) {
		return "TaggedMarker"
	}
	return "Marker"
}

// callHalf fills in call, which has one %d, for the halves of s that the versions need.
func callHalf(s *structure, whole span, call string) code {
	return byVersion(whole, halves(s), func(in span) code { return line(call, halfFor(s, in).lo) })
}

func (fn *scope) decodeElements(m *message, f *field, in span) code {
	switch v := content(f); {
	case f.child != nil:
		return ifThen("n|cap("+v+") != 0", callHalf(f.child, in, "i = decode"+f.child.goName+"V%d(&"+v+", n, d, src, i, version)"))
	case f.typ == typeInt32:
		return line("i = d.Int32s(&%s, n, src, i)", v)
	case f.typ.size > 0:
		return line("i = impl.Values(d, %d, &%s, n, src, i, impl.%s)", m.slab(f.typ.goType), v, f.typ.title)
	default:
		return ifThen(fmt.Sprintf("!impl.Take(d, %d, &%s, n, i)", m.slab(f.typ.goType), v), fn.fail()) +
			line("for j := range %s {\ni = d.%s%s(&%[1]s[j], src, i)\n}", v, compactness(f, in), helperType(f.typ))
	}
}

// decodeCount reads an array's count, which is checked against the fewest bytes that an element takes.
func (fn *scope) decodeCount(f *field, whole span, valid string) code {
	element := *f
	element.array, element.nullable = false, span{}
	var cuts []span // no bytes at all are a case of their own, which must be told exactly
	for v := whole.lo; v < whole.end && minSize(&element, whole) == 0; v++ {
		cuts = append(cuts, span{v, v + 1})
	}
	return byVersion(whole, cuts, func(in span) code {
		return line("%s, i = impl.%sCount(%ssrc, i, %d)", fn.count(), form(f, in), valid, minSize(&element, in))
	})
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
	fn := new(scope)
	for _, f := range tagged {
		cases += line("case %d:", f.tag) + byVersion(s.flexible(), cutsOf(f), func(in span) code {
			if !f.tagged.covers(in) {
				return line("i = impl.Failed")
			}
			return fn.decodeRun(s, []*field{f}, in)
		})
	}
	return function("decodeTags reads the tag section. The tagged fields have their defaults.",
		fmt.Sprintf("(m *%s) decodeTags(%s) int", s.goName, decodeParams),
		fn.locals()+line("t, i := impl.BeginTags(&m.UnknownTags, src, i)\nfor t.Next(src, &i) {\nswitch t.Key {")+cases+
			line("default:\ni = t.Keep(d, &m.UnknownTags, src, i)\n}\n}\nreturn t.End(&m.UnknownTags, i)"))
}
