package impl

import (
	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/internal/state"
)

// decodeOr tries the common case, then the general one. See "Inlining" in the package comment.
func decodeOr[T any](d *Decoder, p *T, src []byte, i int, common func(*Decoder, *T, []byte, int) (int, bool), general func(*Decoder, *T, []byte, int) int) int {
	if next, ok := common(d, p, src, i); ok {
		return next
	}
	return general(d, p, src, i)
}

// String reads a string with an int16 length.
func (d *Decoder) String(p *string, src []byte, i int) int {
	n, i := int16Len(src, i)
	if d.unsafeStrings && n > 0 && n <= len(src)-i {
		*p = addrOf(src).plus(i).text(n)
		return i + n
	}
	return d.text(p, src, i, n)
}

// CompactString reads a string with a compact length.
func (d *Decoder) CompactString(p *string, src []byte, i int) int {
	return decodeOr(d, p, src, i, (*Decoder).shortView, callCompactString)
}

// shortView handles a length of one byte, with UnsafeStrings.
func (d *Decoder) shortView(p *string, src []byte, i int) (int, bool) {
	if d.unsafeStrings && uint(i) < uint(len(src)) {
		if n := int(int8(src[i])) - 1; uint(n) < uint(len(src)-i-1) {
			*p = addrOf(src).plus(i + 1).text(n)
			return i + 1 + n, true
		}
	}
	return 0, false
}

// callCompactString is inlined, which makes the call direct. It is the common case of safe strings.
func callCompactString(d *Decoder, p *string, src []byte, i int) int {
	return d.compactString(p, src, i)
}

// compactString is only the test for the expected string, so that it saves no registers.
func (d *Decoder) compactString(p *string, src []byte, i int) int {
	if last := d.state.Last; last != nil && !d.unsafeStrings {
		e := last.Next
		s := e.Text
		if next := uint(i) + 1 + uint(len(s)); next <= uint(len(src)) {
			if a := addrOf(src).plus(i); int(int8(*a.at1(0))) == len(s)+1 && same(a.plus(1), addrOfString(s), len(s)) {
				*p, d.state.Last = s, e
				return int(next)
			}
		}
	}
	return d.anyCompactString(p, src, i)
}

func (d *Decoder) anyCompactString(p *string, src []byte, i int) int {
	if !d.unsafeStrings && uint(i) < uint(len(src)) {
		if n := int(int8(src[i])) - 1; n > 0 && n < len(src)-i {
			return d.keep(p, src, i+1, n)
		}
	}
	n, i := compactLen(src, i)
	return d.text(p, src, i, n)
}

// NullString reads a nullable string with an int16 length.
func (d *Decoder) NullString(p *wire.Null[string], src []byte, i int) int {
	n, i := int16Len(src, i)
	if p.Valid = n >= 0; n <= 0 && p.V == "" {
		return i
	}
	return d.text(&p.V, src, i, max(n, 0))
}

// CompactNullString reads a nullable string with a compact length.
func (d *Decoder) CompactNullString(p *wire.Null[string], src []byte, i int) int {
	return decodeOr(d, p, src, i, (*Decoder).blankString, (*Decoder).compactNullString)
}

// blankString handles a null or empty string that replaces another.
func (*Decoder) blankString(p *wire.Null[string], src []byte, i int) (int, bool) {
	if uint(i) < uint(len(src)) && src[i] <= 1 && p.V == "" {
		p.Valid = src[i] != 0
		return i + 1, true
	}
	return 0, false
}

func (d *Decoder) compactNullString(p *wire.Null[string], src []byte, i int) int {
	if uint(i) < uint(len(src)) && int8(src[i]) > 0 {
		p.Valid = true
		return d.CompactString(&p.V, src, i)
	}
	n, i := compactLen(src, i)
	p.Valid = n >= 0
	return d.text(&p.V, src, i, max(n, 0))
}

// text sets *p to the n bytes at position i.
func (d *Decoder) text(p *string, src []byte, i, n int) int {
	// Traffic repeats its strings in the same order, so the one that came next last time is tried
	// before the hash. The old value of *p is never looked at: it may view a buffer long reused.
	switch last := d.state.Last; {
	case uint(n) > maxStringLen || !Has(src, i, n):
		return Failed
	case n == 0:
		*p = ""
	case d.unsafeStrings:
		*p = addrOf(src).plus(i).text(n)
	case last != nil && expects(last, addrOf(src).plus(i), n, same):
		d.recall(p, last.Next)
	default:
		return d.keep(p, src, i, n)
	}
	return i + n
}

func (d *Decoder) recall(p *string, e *state.Entry) {
	s := e.Text // loaded first, so that the two stores share a write barrier check
	*p, d.state.Last = s, e
}
