package main

import (
	"fmt"
	"strconv"
	"strings"
)

const encodeParams = "e *impl.Encoder, dst []byte, i int, version int16"

func emitEncoders(s *structure) code {
	if s == s.message.root {
		return emitTagEncoder(s) // its other fields are in AppendTo
	}
	var c code
	for _, half := range halves(s) {
		fn := new(scope)
		body := fn.encodeStruct(s, half)
		if s.single {
			name := fmt.Sprintf("encodeV%d", half.lo)
			c += function(fmt.Sprintf("%s writes m at %s.", name, versionsPhrase(half)),
				fmt.Sprintf("(m *%s) %s(%s) int", s.goName, name, encodeParams), fn.enclose(body)+line("return i"))
			fn, body = new(scope), line("i = m.%s(e, dst, i, version)", name)
		}
		if s.element {
			name := fmt.Sprintf("encode%sV%d", s.goName, half.lo)
			c += function(fmt.Sprintf("%s writes the elements at %s.", name, versionsPhrase(half)),
				fmt.Sprintf("%s(s []%s, %s) int", name, s.goName, encodeParams), fn.forEachElement(s, half, "", fn.skimEncode, body))
		}
	}
	return c + emitTagEncoder(s)
}

func (fn *scope) encodeStruct(s *structure, whole span) code {
	return fn.refuseAbsent(s, whole) + fn.encodeFields(s, whole)
}

// refuseAbsent checks that nothing is set that the version would lose.
func (fn *scope) refuseAbsent(s *structure, whole span) code {
	var c code
	for _, f := range s.fields {
		cuts := []span{f.versions}
		if f.pair != nil {
			cuts = append(cuts, f.pair.versions)
		}
		for _, in := range whole.split(cuts...) {
			if lost := isLost(s, f, in); lost != nil {
				c += ifThen(lost.when(condition(in, whole)).String(), fn.giveUp(fmt.Sprintf("e.Absent(i, %q)", f.goName)))
			}
		}
	}
	if !s.flexible().covers(whole) {
		c += ifThen("len(m.UnknownTags) != 0", fn.giveUp(`e.Absent(i, "UnknownTags")`))
	}
	return c
}

// isLost tests whether encoding at the versions in would lose the field. It is nil if it never can.
func isLost(s *structure, f *field, in span) test {
	switch {
	case f.versions.covers(in):
		return nil
	case !f.ignorable:
		return isSet(f)
	}
	var lost test
	if f.pair != nil && f.pair.versions.covers(in) {
		lost = namesSomething(f).when(namesNothing(f.pair))
	}
	if f.holdsCode() {
		fields := fieldsVar(s)
		if s == s.message.root {
			fields = schemaVar(s.message) + ".Fields"
		}
		set := isSet(f).String()
		if len(isSet(f)) > 1 {
			set = "(" + set + ")"
		}
		lost = append(lost, fmt.Sprintf("%s && impl.LosesCode(m, %s, %q, version)", set, fields, f.goName))
	}
	return lost
}

// namesSomething is isSet for a field of a pair, where a null name is as unset as an empty one.
func namesSomething(f *field) test {
	if f.typ == typeString && !f.array {
		return test{content(f) + ` != ""`}
	}
	return isSet(f)
}

func namesNothing(f *field) string {
	switch {
	case f.typ == typeString && !f.array:
		return content(f) + ` == ""`
	case f.typ == typeUUID && !f.array:
		return fmt.Sprintf("%s == (%s)", content(f), defaultLiteral(f))
	}
	return "!(" + isSet(f).String() + ")"
}

func (fn *scope) encodeFields(s *structure, whole span) code {
	var c code
	for _, run := range runs(s, whole) {
		c += byVersion(whole, cutsOf(run[0]), func(in span) code {
			if !run[0].inline().covers(in) {
				return ""
			}
			return fn.encodeRun(run, in)
		})
	}
	switch {
	case !s.flexible().covers(whole):
		return c
	case len(taggedFields(s, s.versions)) == 0:
		return c + line("i = e.Tags(dst, i, &m.UnknownTags)")
	}
	return c + line("i = m.encodeTags(e, dst, i, version)")
}

// encodeRun writes fields whose form is the same in all the versions in.
func (fn *scope) encodeRun(run []*field, in span) code {
	f := run[0]
	if f.fixed() {
		return fn.window("dst", run, writeFixed)
	}
	var c code
	nullable := f.nullable.covers(in)
	if f.wrapped() && !nullable {
		c = ifThen("!"+ref(f)+".Valid", fn.giveUp("e.Null(i)"))
	}
	switch v := content(f); {
	case f.array && nullable:
		return line("i = e.%sCount(dst, i, len(%s), %s.Valid)", form(f, in), v, ref(f)) + encodeElements(f, in)
	case f.array:
		return c + line("i = e.%sCount(dst, i, len(%s))", form(f, in), v) + encodeElements(f, in)
	case f.child != nil:
		write := callHalf(f.child, in, "i = "+v+".encodeV%d(e, dst, i, version)")
		if !nullable {
			return c + write
		}
		return ifThen(fmt.Sprintf("!%s.Valid && !%s.isBlank()", ref(f), v), fn.giveUp("e.NotValid(i)")) +
			line("i = impl.Put%s(dst, i, %s.Valid)", marker(f, in), ref(f)) + ifThen(ref(f)+".Valid", write)
	case nullable && f.wrapped():
		return line("i = e.%sString(dst, i, &%s)", form(f, in), ref(f))
	default:
		return c + line("i = e.%s%s(dst, i, %s)", form(f, in), helperType(f.typ), v)
	}
}

func writeFixed(f *field, b string) code {
	if f.goType != "" {
		return line("impl.Put%s(%s, %s(%s))", f.typ.title, b, f.typ.goType, ref(f))
	}
	return line("impl.Put%s(%s, %s)", f.typ.title, b, ref(f))
}

func encodeElements(f *field, in span) code {
	switch v := content(f); {
	case f.child != nil:
		return ifThen("len("+v+") != 0", callHalf(f.child, in, "i = encode"+f.child.goName+"V%d("+v+", e, dst, i, version)"))
	case f.typ == typeInt32:
		return line("i = impl.PutInt32s(dst, i, %s)", v)
	case f.typ.size > 0:
		return line("i = impl.PutValues(dst, i, %s, impl.Put%s)", v, f.typ.title)
	default:
		return line("for _, v := range %s {\ni = e.%s%s(dst, i, v)\n}", v, compactness(f, in), helperType(f.typ))
	}
}

func emitTagEncoder(s *structure) code {
	tagged := taggedFields(s, s.versions)
	if len(tagged) == 0 {
		return ""
	}
	var tests, writes code
	var counts, keys []string
	fn := new(scope)
	for _, f := range tagged {
		has := "has" + f.goName
		tests += line("%s := %s", has, isWritten(s, f))
		counts, keys = append(counts, "impl.One("+has+")"), append(keys, strconv.Itoa(f.tag))
		writes += ifThen(has, line("i = t.Begin(dst, i, %d, %s)", f.tag, sizeOf(f, "true"))+
			byVersion(f.tagged.and(s.versions), cutsOf(f), func(in span) code { return fn.encodeRun([]*field{f}, in) }))
	}
	return function("encodeTags writes the tag section: the tagged fields that are set, and the unknown ones.",
		fmt.Sprintf("(m *%s) encodeTags(%s) int", s.goName, encodeParams),
		tests+line("set := %s", strings.Join(counts, " + "))+
			ifThen("set == 0 && len(m.UnknownTags) == 0", line("return e.Tags(dst, i, &m.UnknownTags)"))+
			fn.locals()+line("t, i := e.BeginTags(dst, i, m.UnknownTags, set, %s)", strings.Join(keys, ", "))+
			writes+line("return t.End(dst, i)"))
}

// isWritten tests, at a flexible version, whether the tagged field goes on the wire.
func isWritten(s *structure, f *field) string {
	return isSet(f).when(condition(f.tagged, s.flexible())).String()
}
