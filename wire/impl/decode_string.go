package impl

import "github.com/kcodec/kcodec/wire"

// decodeOr tries the common case, then the general one. See "Inlining" in the package comment.
func decodeOr[T any](d *Decoder, p *T, src []byte, i int, common func(*T, []byte, int) (int, bool), general func(*Decoder, *T, []byte, int) int) int {
	if next, ok := common(p, src, i); ok {
		return next
	}
	return general(d, p, src, i)
}

// String reads a string with an int16 length.
func (d *Decoder) String(p *string, src []byte, i int) int {
	n, i := int16Len(src, i)
	return d.text(p, src, i, n)
}

// CompactString reads a string with a compact length.
func (d *Decoder) CompactString(p *string, src []byte, i int) int {
	n, i := compactLen(src, i)
	return d.text(p, src, i, n)
}

// NullString reads a nullable string with an int16 length.
func (d *Decoder) NullString(p *wire.Null[string], src []byte, i int) int {
	return decodeOr(d, p, src, i, blankString, (*Decoder).nullString)
}

// blankString handles a null or empty string that replaces another.
func blankString(p *wire.Null[string], src []byte, i int) (int, bool) {
	if uint(i) < uint(len(src)) && uint(i+1) < uint(len(src)) && p.V == "" {
		p.Valid = src[i] == 0
		return i + 2, src[i] == src[i+1] && src[i]+1 <= 1
	}
	return 0, false
}

func (d *Decoder) nullString(p *wire.Null[string], src []byte, i int) int {
	n, i := int16Len(src, i)
	p.Valid = n >= 0
	return d.text(&p.V, src, i, max(n, 0))
}

// CompactNullString reads a nullable string with a compact length.
func (d *Decoder) CompactNullString(p *wire.Null[string], src []byte, i int) int {
	return decodeOr(d, p, src, i, blankCompactString, (*Decoder).compactNullString)
}

func blankCompactString(p *wire.Null[string], src []byte, i int) (int, bool) {
	if uint(i) < uint(len(src)) && src[i] <= 1 && p.V == "" {
		p.Valid = src[i] != 0
		return i + 1, true
	}
	return 0, false
}

func (d *Decoder) compactNullString(p *wire.Null[string], src []byte, i int) int {
	n, i := compactLen(src, i)
	p.Valid = n >= 0
	return d.text(&p.V, src, i, max(n, 0))
}

// text sets *p to the n bytes at position i.
func (d *Decoder) text(p *string, src []byte, i, n int) int {
	if uint(n) > maxStringLen || !Has(src, i, n) {
		return Failed
	}
	if n == 0 {
		*p = ""
		return i
	}
	b := Window(src, i, n)
	if d.unsafeStrings {
		*p = view(b)
		return i + n
	}
	// Traffic repeats its strings in the same order, so try the one that came next last time.
	if t := &d.state; uint(t.Last) < uint(len(t.Entries)) {
		next := int(t.Entries[t.Last].Next)
		if s := t.Entries[next].Text; s == string(b) {
			t.Last, *p = next, s
			return i + n
		}
	}
	return d.intern(p, src, i, n)
}
