package main

import (
	"fmt"
	"strings"
)

func (fn *scope) skimDecode(s *structure, in span) code {
	r := skimReader{fn: fn, in: in, empty: []string{"cap(m.UnknownTags)"}}
	for _, f := range s.fields {
		if f.inline().covers(in) {
			r.field(f)
		}
	}
	for _, f := range s.fields {
		if !f.inline().covers(in) {
			r.absent(f)
		}
	}
	if s.flexible().covers(in) {
		r.stops = append(r.stops, fmt.Sprintf("b[%d] != 0", r.size))
		r.size++
	}
	fixedSize := 0
	if r.out == "" {
		fixedSize = r.size
	}
	if size := r.close(fixedSize == 0); size > 0 {
		r.out += line("c = c.Skip(%d)", size)
	}
	if r.int32s {
		return line("spare := d.SpareInt32s()") + skimLoop("src", fixedSize, r.out) + line("d.KeepInt32s(spare)")
	}
	return skimLoop("src", fixedSize, r.out)
}

// A skimReader gathers what has a fixed size into one window of bytes, up to the next content.
type skimReader struct {
	fn    *scope
	in    span
	out   code
	size  int      // of the open window
	stops test     // of it, or of m, that end the skimming
	empty []string // lengths in m that must be 0 already, which spares storing them
	reads code     // of it

	int32s bool // the element has an array of them
}

// close ends the window, and returns its size.
//
// It keeps this invariant: a window is read only if the cursor can move past it and still stand
// on a byte of the buffer. If check is false, the caller knows that the window is within the buffer,
// and checks for the byte after it before the cursor moves.
func (r *skimReader) close(check bool) (size int) {
	if check && r.size > 0 {
		r.out += ifThen(fmt.Sprintf("!c.Has(%d)", r.size), stopSkimming)
	}
	if r.size > 0 {
		r.out += line("%s = c.Peek(%d)", r.fn.bytes(), r.size)
	}
	if len(r.empty) > 0 {
		r.stops = append(r.stops, strings.Join(r.empty, "|")+" != 0")
	}
	if len(r.stops) > 0 {
		r.out += ifThen(r.stops.String(), stopSkimming)
	}
	r.out += r.reads
	size, r.size, r.stops, r.empty, r.reads = r.size, 0, nil, nil, ""
	return size
}

func (r *skimReader) field(f *field) {
	at, v := r.size, content(f)
	if f.fixed() {
		r.reads += readFixed(f, fmt.Sprintf("b[%d:]", at))
		r.size += f.typ.size
		return
	}
	title, size := lengthType(f, r.in)
	r.size += size
	length, filled, empty := fmt.Sprintf("int(impl.%s(b[%d:]))", title, at), fmt.Sprintf("!impl.Blank%s(b[%d:])", title, at), 0
	if f.compact.covers(r.in) {
		length, filled, empty = fmt.Sprintf("impl.ShortLen(b[%d:])", at), fmt.Sprintf("b[%d] > 1", at), 1
	}
	if mustBeBlank(f, r.in) {
		r.stops, r.empty = append(r.stops, filled), append(r.empty, heldBy(f))
		r.reads += line("%s.Valid = b[%d] == %d", ref(f), r.size-1, empty)
		return
	}

	// After content, the cursor stands on a byte, so a window of one needs no check.
	off, n := r.close(r.size > 1 || r.out == ""), r.fn.count()
	fits, take := fmt.Sprintf("c.Fits(%d, n)", off), line("%s, c = c.Bytes(%d, n)", v, off)
	switch {
	case f.array:
		r.out += ifThen(fmt.Sprintf("%s = %s; uint(n) > uint(len(spare)) || !c.Fits(%d, 4*n)", n, length, off), stopSkimming) +
			line("spare = impl.CutInt32s(&%s, spare, n)\nc = c.Int32s(%d, %[1]s)", v, off)
		r.int32s = true
	case f.compact.covers(r.in):
		// With one assignment after both branches, the next position would take longer to work out.
		r.out += line("if %s = %s; %s {", n, length, fits) + take +
			line("} else if n, c = c.Widen(%d, n); %s {", off, fits) + take + "} else {\n" + stopSkimming + "}\n"
	default:
		r.out += ifThen(n+" = "+length+"; !"+fits, stopSkimming) + take
	}
}

// absent gives its default to a field that has no place at these versions.
func (r *skimReader) absent(f *field) {
	switch {
	case f.isStruct():
		for _, inner := range f.child.fields {
			r.reads += line("%s = %s", contentIn(ref(f), inner), defaultLiteral(inner))
		}
		r.empty = append(r.empty, "cap("+ref(f)+".UnknownTags)")
	case f.fixed() || f.isBytes():
		r.reads += resetField(f)
	case f.array:
		r.empty = append(r.empty, heldBy(f))
		if f.wrapped() {
			r.reads += line("%s.Valid = %t", ref(f), !f.def.null)
		}
	default:
		r.stops = append(r.stops, isSet(f)...) // a test is cheaper than storing a pointer
	}
}

// heldBy is 0 if a string is empty, or a slice has no array that the caller might append to.
func heldBy(f *field) string {
	if f.array {
		return "cap(" + content(f) + ")"
	}
	return "len(" + content(f) + ")"
}
