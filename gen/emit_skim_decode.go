package main

import (
	"fmt"
	"strings"
)

// skimDecode gives the function for a layout. rest names the one with the general loop.
func skimDecode(s *structure, in span, rest string) code {
	views, recalls := skimReader{s: s, in: in, views: true}, skimReader{s: s, in: in}
	body, call := views.element(), rest+"(s[k:], d, src, i, version)"
	loop := skimLoop("impl.NewCursor(src, i)", "done.Position(src)", views.fixedSize, body)
	if !views.hasText {
		return arrayDecoder(s, in, loop+skimThen(call))
	}

	// Strings need all the registers, so each of their modes has a function of its own.
	name := fmt.Sprintf("%sV%d", s.goName, in.lo)
	skimmer := func(verb, how, params string, loop code) code {
		return function(fmt.Sprintf("%s%s reads elements for as long as they are plain, %s.", verb, name, how),
			fmt.Sprintf("%s%s(s []%s, %ssrc []byte, i int) (count, next int)", verb, name, s.goName, params), loop+line("return k, i"))
	}
	// One string that was not expected, such as the leader's id among the members', must not slow
	// down the rest. So skimming starts again, after ever longer stretches.
	turns := line("for k, stretch := 0, 1; ; s, stretch = s[k+stretch:], 2*stretch {") +
		line("switch {\ncase d.Views():\nk, i = view%s(s, src, i)\ncase d.Recalls():\nk, i = recall%[1]s(s, d, src, i)", name) +
		line("default:\nreturn %s(s, d, src, i, version)\n}", rest) +
		ifThen("k == len(s)", line("return i")) +
		ifThen("k+stretch >= len(s)", line("return %s", call)) +
		line("i = %s(s[k:k+stretch], d, src, i, version)\n}", rest)
	return arrayDecoder(s, in, turns) +
		skimmer("view", "with views for strings", "", loop) +
		skimmer("recall", "with the strings that d expects", "d *impl.Decoder, ",
			skimLoop("d.Cursor(src, i)", "d.Position(src, done)", 0, recalls.element()))
}

// A skimReader gathers what has a fixed size into one window of bytes, up to the next content.
type skimReader struct {
	s     *structure
	in    span
	views bool // of src, rather than strings from the table

	hasText   bool
	fixedSize int // of a plain element, or 0 if that varies
	out       code
	size      int      // of the open window
	stops     []string // tests of it that end the skimming
	empty     []string // lengths in m that must be 0 already, which spares storing them
	reads     code     // of it
}

func (r *skimReader) element() code {
	for _, f := range r.s.fields {
		if f.inline().covers(r.in) {
			r.field(f)
		}
	}
	for _, f := range r.s.fields {
		if !f.inline().covers(r.in) {
			r.absent(f)
		}
	}
	if r.s.flexible().covers(r.in) {
		r.stops = append(r.stops, fmt.Sprintf("b[%d] != 0", r.size))
		r.size++
	}
	r.empty = append(r.empty, "len(m.UnknownTags)")
	if r.out == "" {
		r.fixedSize = r.size
	}
	if size := r.close(true); size > 0 {
		r.out += line("c = c.Skip(%d)", size)
	}
	return r.out
}

// close ends the window, and returns its size. willSkip says that no Fits follows.
func (r *skimReader) close(willSkip bool) (size int) {
	// After content, the cursor is known to have a byte to look at.
	if r.fixedSize == 0 && (r.size > 1 || r.size == 1 && (willSkip || r.out == "")) {
		r.out += ifThen(fmt.Sprintf("!c.Has(%d)", r.size), stopSkimming)
	}
	if r.size > 0 {
		r.out += line("b = c.Peek(%d)", r.size)
	}
	if len(r.empty) > 0 {
		r.stops = append(r.stops, strings.Join(r.empty, "|")+" != 0")
	}
	if len(r.stops) > 0 {
		r.out += ifThen(anyOf(r.stops), stopSkimming)
	}
	r.out += r.reads
	size, r.size, r.stops, r.empty, r.reads = r.size, 0, nil, nil, ""
	return size
}

func (r *skimReader) field(f *field) {
	b := fmt.Sprintf("b[%d:]", r.size)
	if f.fixed() {
		r.reads += readFixed(f, b)
		r.size += f.typ.size
		return
	}
	title, size := lengthType(f, r.in)
	length := fmt.Sprintf("int(impl.%s(%s))", title, b)
	if f.compact.covers(r.in) {
		length = "impl.ShortLen(" + b + ")"
	}
	r.size += size
	v, nullable := content(f), f.nullable.covers(r.in)
	if mustBeBlank(r.s, f, r.in) {
		stop, empty := fmt.Sprintf("!impl.Blank%s(%s)", title, b), 0
		if f.compact.covers(r.in) {
			stop, empty = fmt.Sprintf("b[%d] > 1", r.size-1), 1
		}
		r.stops, r.empty = append(r.stops, stop), append(r.empty, "len("+v+")")
		r.reads += line("%s.Valid = b[%d] == %d", ref(f), r.size-1, empty)
		return
	}
	if f.wrapped() && !nullable {
		r.reads += line("%s.Valid = true", ref(f))
	}

	r.hasText = r.hasText || f.typ == typeString
	off := r.close(f.wrapped() && nullable)
	fits := fmt.Sprintf("c.Fits(%d, n)", off)
	noText, text := "!"+fits, line("%s, c = c.View(%d, n)", v, off)
	if !r.views {
		noText, text = fmt.Sprintf("!%s || !c.Expects(%d, n)", fits, off), line("%s, c = c.Recall(%d)", v, off)
	}
	switch {
	case f.array:
		r.out += ifThen(fmt.Sprintf("%s != len(%s) || !c.Fits(%d, 4*len(%[2]s))", length, v, off), stopSkimming) +
			line("c = c.Int32s(%d, %s)", off, v)
	case f.isBytes() && f.compact.covers(r.in):
		// With one assignment after both branches, the next position would take longer to work out.
		take := line("%s, c = c.Bytes(%d, n)", v, off)
		r.out += line("if n = %s; %s {", length, fits) + take +
			line("} else if n, c = c.Widen(%d, n); %s {", off, fits) + take + "} else {\n" + stopSkimming + "}\n"
	case f.isBytes():
		r.out += ifThen("n = "+length+"; !"+fits, stopSkimming) + line("%s, c = c.Bytes(%d, n)", v, off)
	case nullable:
		r.out += line("n = %s\n%s.Valid = n >= 0", length, ref(f)) +
			ifThen(`impl.Blank(n) && `+v+` == ""`, line("c = c.Skip(%d)\n} else {", off)+ifThen(noText, stopSkimming)+text)
	default:
		r.out += ifThen("n = "+length+"; "+noText, stopSkimming) + text
	}
}

// absent gives its default to a field that has no place at these versions.
func (r *skimReader) absent(f *field) {
	switch {
	case f.isStruct():
		for _, inner := range f.child.fields {
			r.reads += line("%s.%s = %s", content(f), inner.goName, defaultLiteral(inner))
		}
		r.empty = append(r.empty, "len("+content(f)+".UnknownTags)")
		if f.wrapped() {
			r.reads += line("%s.Valid = %t", ref(f), !f.def.null)
		}
	case f.fixed() || f.isBytes():
		r.reads += resetField(f)
	default:
		r.stops = append(r.stops, isSet(f)) // a test is cheaper than storing a pointer, or a call
	}
}
