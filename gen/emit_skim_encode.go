package main

import "fmt"

// skimEncode makes all tests of an element, that for room too, before it writes.
func (fn *scope) skimEncode(s *structure, in span) code {
	w := skimWriter{fn: fn}
	for _, f := range s.fields {
		switch {
		case f.inline().covers(in):
			w.field(f)
		case f.versions.covers(in): // it is tagged
			w.stops = append(w.stops, isSet(f)...)
		default:
			w.stops = append(w.stops, isLost(f, in)...)
		}
	}
	w.writes += line("b[%d] = 0 // no tags", w.size)
	w.size++
	size := w.close()
	stops, fixedSize := append(w.stops, "len(m.UnknownTags) != 0"), w.fixed
	if len(w.lengths) > 0 {
		stops, fixedSize = append(stops, "!c.Has("+sum(w.fixed, w.lengths)+")"), 0
	}
	return skimLoop("dst", fixedSize, ifThen(stops.String(), stopSkimming)+w.out+line("c = c.Skip(%d)", size))
}

// A skimWriter gathers what has a fixed size into one window of bytes, up to the next array's content.
type skimWriter struct {
	fn      *scope
	stops   test
	fixed   int      // bytes in closed windows
	lengths []string // of the arrays' content

	out    code
	size   int  // of the open window
	writes code // to it
}

// close ends the window, and returns its size.
func (w *skimWriter) close() (size int) {
	w.out += line("%s = c.Peek(%d)", w.fn.bytes(), w.size) + w.writes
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
	w.size++
	if !isInt32s(f) {
		w.stops = append(w.stops, n+" != 0")
		w.writes += line("impl.PutShortLen(%s, impl.NullLen(0, %s.Valid))", b, ref(f))
		return
	}
	w.stops, w.lengths = append(w.stops, n+" > impl.MaxShortLen"), append(w.lengths, "4*"+n)
	w.writes += line("impl.PutShortLen(%s, %s)", b, n)
	off := w.close()
	w.out += line("c = c.PutInt32s(%d, %s)", off, content(f))
}
