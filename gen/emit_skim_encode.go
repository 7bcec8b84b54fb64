package main

import (
	"fmt"
	"slices"
)

// skimEncode makes all tests of an element, that for room too, before it writes.
func (fn *scope) skimEncode(s *structure, in span) code {
	if slices.ContainsFunc(s.fields, func(f *field) bool { return f.isBytes() && f.inline().covers(in) }) {
		return "" // copying them is a call
	}
	w := skimWriter{fn: fn, in: in}
	for _, f := range s.fields {
		switch {
		case f.inline().covers(in):
			w.field(f)
		case f.versions.covers(in): // it is tagged
			w.stops = append(w.stops, isSet(f)...)
		default:
			w.stops = append(w.stops, isLost(s, f, in)...)
		}
	}
	if s.flexible().covers(in) {
		w.writes += line("b[%d] = 0 // no tags", w.size)
		w.size++
	}
	if size := w.close(); size > 0 {
		w.out += line("c = c.Skip(%d)", size)
	}
	stops, fixedSize := append(w.stops, "len(m.UnknownTags) != 0"), w.fixed
	if len(w.lengths) > 0 {
		stops, fixedSize = append(stops, "!c.Has("+sum(w.fixed, w.lengths)+")"), 0
	}
	return skimLoop("dst", fixedSize, ifThen(stops.String(), stopSkimming)+w.out)
}

// A skimWriter gathers what has a fixed size into one window of bytes, up to the next array's content.
type skimWriter struct {
	fn      *scope
	in      span
	stops   test
	fixed   int      // bytes in closed windows
	lengths []string // of the arrays' content

	out    code
	size   int  // of the open window
	writes code // to it
}

// close ends the window, and returns its size.
func (w *skimWriter) close() (size int) {
	if w.size > 0 {
		w.out += line("%s = c.Peek(%d)", w.fn.bytes(), w.size) + w.writes
	}
	w.fixed += w.size
	size, w.size, w.writes = w.size, 0, ""
	return size
}

func (w *skimWriter) field(f *field) {
	b, n := fmt.Sprintf("b[%d:]", w.size), "len("+content(f)+")"
	if f.fixed() {
		w.writes += writeFixed(f, b)
		w.size += f.typ.size
		return
	}
	length := n
	if mustBeBlank(f, w.in) {
		length = "impl.NullLen(0, " + ref(f) + ".Valid)"
	}
	title, size := lengthType(f, w.in)
	w.size += size
	if f.compact.covers(w.in) {
		w.writes += line("impl.PutShortLen(%s, %s)", b, length)
	} else {
		w.writes += line("impl.Put%s(%s, %s(%s))", title, b, unexported(title), length)
	}
	if mustBeBlank(f, w.in) {
		w.stops = append(w.stops, n+" != 0")
		return
	}
	w.stops, w.lengths = append(w.stops, n+" > impl.MaxShortLen"), append(w.lengths, "4*"+n)
	off := w.close()
	w.out += line("c = c.PutInt32s(%d, %s)", off, content(f))
}
