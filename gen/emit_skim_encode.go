package main

import "fmt"

// skimEncode gives the loop for a layout. rest names the general one.
func skimEncode(s *structure, in span, rest string) code {
	w := skimWriter{s: s, in: in}
	body, fixedSize := w.element()
	return skimLoop("impl.NewCursor(dst, i)", "done.Position(dst)", fixedSize, body) + skimThen(rest+"(s[k:], e, dst, i, version)")
}

// A skimWriter gathers all tests of an element, that for room too, to make them before it writes.
type skimWriter struct {
	s  *structure
	in span

	stops   []string
	fixed   int      // bytes in closed windows
	lengths []string // of the content

	out    code
	size   int  // of the open window
	writes code // to it
}

func (w *skimWriter) element() (body code, fixedSize int) {
	for _, f := range w.s.fields {
		switch {
		case f.inline().covers(w.in):
			w.field(f)
		case f.versions.covers(w.in) || !f.ignorable:
			w.stops = append(w.stops, isSet(f))
		case f.pair != nil:
			w.stops = append(w.stops, and(namesNothing(f.pair), namesSomething(f)))
		}
	}
	if w.s.flexible().covers(w.in) {
		w.writes += line("b[%d] = 0 // no tags", w.size)
		w.size++
	}
	if size := w.close(); size > 0 {
		w.out += line("c = c.Skip(%d)", size)
	}
	w.stops = append(w.stops, "len(m.UnknownTags) != 0")
	if len(w.lengths) == 0 {
		fixedSize = w.fixed
	} else {
		w.stops = append(w.stops, "!c.Has("+sum(w.fixed, w.lengths)+")")
	}
	return ifThen(anyOf(w.stops), stopSkimming) + w.out, fixedSize
}

// close ends the window, and returns its size.
func (w *skimWriter) close() (size int) {
	if w.size > 0 {
		w.out += line("b = c.Peek(%d)", w.size) + w.writes
	}
	w.fixed += w.size
	size, w.size, w.writes = w.size, 0, ""
	return size
}

func (w *skimWriter) field(f *field) {
	b := fmt.Sprintf("b[%d:]", w.size)
	if f.fixed() {
		w.writes += writeFixed(f, b)
		w.size += f.typ.size
		return
	}
	v, nullable := content(f), f.nullable.covers(w.in)
	n := "len(" + v + ")"
	blank, length, longest := mustBeBlank(w.s, f, w.in), n, "impl.MaxShortLen"
	switch {
	case blank:
		w.stops, length = append(w.stops, n+" != 0"), "impl.NullLen(0, "+ref(f)+".Valid)"
	case nullable && f.wrapped():
		longest, length = longest+"*impl.One("+ref(f)+".Valid)", "impl.NullLen("+n+", "+ref(f)+".Valid)"
	case nullable:
		w.stops = append(w.stops, v+" == nil")
	case f.wrapped():
		w.stops = append(w.stops, "!"+ref(f)+".Valid")
	}
	title, size := lengthType(f, w.in)
	if w.size += size; f.compact.covers(w.in) {
		w.writes += line("impl.PutShortLen(%s, %s)", b, length)
	} else {
		w.writes += line("impl.Put%s(%s, %s(%s))", title, b, unexported(title), length)
	}
	if blank {
		return
	}

	w.stops = append(w.stops, n+" > "+longest)
	helper := helperType(f.typ)
	if f.array {
		helper, n = "Int32s", "4*"+n
	}
	w.lengths = append(w.lengths, n)
	off := w.close()
	w.out += line("c = c.Put%s(%d, %s)", helper, off, v)
}
