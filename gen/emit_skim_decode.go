package main

import (
	"fmt"
	"strings"
)

func (fn *scope) skimDecode(s *structure, in span) code {
	r := skimReader{fn: fn, stops: test{"m.UnknownTags != nil"}} // which may be a seal or a claim
	for _, f := range s.fields {
		if f.inline().covers(in) {
			r.field(f)
		}
	}
	for _, f := range s.fields {
		switch {
		case f.inline().covers(in):
		case f.fixed():
			r.reads += resetField(f)
		case f.isBytes() && f.nullable.empty():
			r.stops = append(r.stops, content(f)+" != nil")
		default:
			r.stops = append(r.stops, isSet(f)...) // a test is cheaper than storing a pointer, or a call
		}
	}
	r.stops = append(r.stops, fmt.Sprintf("b[%d] != 0", r.size))
	r.size++
	fixedSize := 0
	if r.out == "" {
		fixedSize = r.size
	}
	size := r.close(fixedSize == 0)
	return skimLoop("src", fixedSize, r.out+line("c = c.Skip(%d)", size))
}

// A skimReader gathers what has a fixed size into one window of bytes, up to the next array's content.
type skimReader struct {
	fn    *scope
	out   code
	size  int      // of the open window
	stops test     // of it, or of m, that end the skimming
	empty []string // lengths in m that must be 0 already, which spares storing them
	reads code     // of it
}

// close ends the window, and returns its size.
//
// It keeps this invariant: a window is read only if the cursor can move past it and still stand
// on a byte of the buffer. If check is false, the caller knows that the window is within the buffer,
// and checks for the byte after it before the cursor moves.
func (r *skimReader) close(check bool) (size int) {
	if check {
		r.out += ifThen(fmt.Sprintf("!c.Has(%d)", r.size), stopSkimming)
	}
	r.out += line("%s = c.Peek(%d)", r.fn.bytes(), r.size)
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
	r.size++
	if !isInt32s(f) {
		r.stops, r.empty = append(r.stops, fmt.Sprintf("b[%d] > 1", at)), append(r.empty, "len("+v+")")
		r.reads += line("%s.Valid = b[%d] == 1", ref(f), at)
		return
	}
	// After an array, the cursor stands on a byte, so a window of only a count needs no check.
	off := r.close(r.size > 1 || r.out == "")
	r.out += ifThen(fmt.Sprintf("%s = impl.ShortLen(b[%d:]); n > cap(%s) || !c.Fits(%d, 4*n)", r.fn.count(), at, v, off), stopSkimming) +
		line("%s = %[1]s[:n]", v) +
		line("c = c.Int32s(%d, %s)", off, v)
}
