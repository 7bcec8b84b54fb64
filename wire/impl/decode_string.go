package impl

import (
	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/internal/intern"
)

// decodeOr tries the fast path, then the general one. See "Inlining" in the package comment.
// For tags and blank strings it gains 6% on varied messages, and for bytes 5% on repeated ones.
func decodeOr[T any](d *Decoder, p *T, src []byte, i int, common func(*Decoder, *T, []byte, int) (int, bool), general func(*Decoder, *T, []byte, int) int) int {
	if next, ok := common(d, p, src, i); ok {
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
	return decodeOr(d, p, src, i, (*Decoder).shortView, (*Decoder).compactString)
}

// shortView handles a length of one byte, with UnsafeStrings. It gains 24% on repeated messages.
func (d *Decoder) shortView(p *string, src []byte, i int) (int, bool) {
	if d.unsafeStrings && uint(i) < uint(len(src)) {
		if n := int(int8(src[i])) - 1; uint(n) < uint(len(src)-i-1) {
			*p = addrOf(src).plus(i + 1).text(n)
			return i + 1 + n, true
		}
	}
	return 0, false
}

// compactString is inlined, which makes the call direct.
func (d *Decoder) compactString(p *string, src []byte, i int) int {
	return d.text(p, src, i, compact)
}

// NullString reads a nullable string with an int16 length.
func (d *Decoder) NullString(p *wire.Null[string], src []byte, i int) int {
	n, i := int16Len(src, i)
	p.Valid = n >= 0
	if n <= 0 && p.V == "" {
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
	p.Valid = true
	if uint(i) < uint(len(src)) && int8(src[i]) > 0 {
		return d.CompactString(&p.V, src, i)
	}
	n, i := compactLen(src, i)
	p.Valid = n >= 0
	return d.text(&p.V, src, i, max(n, 0))
}

// compact, as the n of text, says that a compact length is still to be read.
const compact = Failed

// text sets *p to the n bytes at position i. It is all that a known string needs.
// The old value of *p is never looked at: it may view a buffer long reused.
func (d *Decoder) text(p *string, src []byte, i, n int) int {
	if n == compact {
		if uint(i) < uint(len(src)) && src[i] < 0x80 {
			n, i = int(src[i])-1, i+1
		} else {
			n, i = compactLen(src, i)
		}
	}
	last := d.state.Last
	if uint(n-8) > maxStringLen-8 || !Has(src, i, n) || last == nil || d.unsafeStrings {
		return d.otherText(p, src, i, n)
	}

	// Traffic often repeats its strings in the same order, so the one that came next last time is
	// tried before the hash. That gains 10% on repeated messages, and costs varied ones nothing.
	a, e := addrOf(src).plus(i), last.Next
	if len(e.Text) != n || xor8(a, addrOfString(e.Text), n-8) != 0 {
		t := d.state.Table
		hash := intern.HashEnds(t.Salt, a.word(0), a.word(n-8), n)
		at := hash & uint32(len(t.Slots)-1)
		at ^= uint32(One(uint32(t.Slots[at])^hash > 0xffff))
		slot := t.Slots[at]
		e = &t.Entries[uint16(slot)]
		if len(e.Text) != n {
			return d.keep(p, src, i, n, slot == 0)
		}
		last.Next = e
	}
	b := addrOfString(e.Text)
	x, y := min(8, n-8), min(16, n-8)
	if n > 48 {
		if a.text(n) != e.Text {
			return d.keep(p, src, i, n, false)
		}
	} else if xor8(a, b, 0)|xor8(a, b, x)|xor8(a, b, y)|xor8(a, b, n-8-y)|xor8(a, b, n-8-x)|xor8(a, b, n-8) != 0 { // see short.go
		return d.keep(p, src, i, n, false)
	}
	*p, d.state.Last = e.Text, e
	return i + n
}

// otherText is text for any length, in any mode.
func (d *Decoder) otherText(p *string, src []byte, i, n int) int {
	switch {
	case uint(n) > maxStringLen || !Has(src, i, n):
		return Failed
	case n == 0:
		*p = ""
		return i
	}
	s, text := &d.state, addrOf(src).plus(i).text(n)
	if d.unsafeStrings {
		*p = text
		return i + n
	}
	if s.Table == nil && s.Learned == 0 {
		d.meetFirstString()
	}
	switch {
	case s.Table == nil:
		s.Learned += intern.Weight(text)
		s.Copied = s.Learned
		return d.copyText(p, &s.Chunk, text, i, len(src)-i)
	case s.Last.Next.Text == text:
		*p, s.Last = s.Last.Next.Text, s.Last.Next
		return i + n
	}
	return d.keep(p, src, i, n, false)
}
