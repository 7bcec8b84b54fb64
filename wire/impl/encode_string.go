package impl

import (
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/internal/fault"
)

// encodeOr tries the fast path, then the general one. See "Inlining" in the package comment.
// On varied messages it gains 10% for tags and blank strings, and 6% for counts.
func encodeOr[T any](e *Encoder, dst []byte, i int, v T, common func(*Encoder, []byte, int, T) (int, bool), general func(*Encoder, []byte, int, T) int) int {
	if next, ok := common(e, dst, i, v); ok {
		return next
	}
	return general(e, dst, i, v)
}

// String writes a string with an int16 length.
func (e *Encoder) String(dst []byte, i int, s string) int {
	return encodeOr(e, dst, i, s, (*Encoder).emptyString, (*Encoder).validString)
}

// emptyString gains 6% on the record of a committed offset, whose metadata is seldom set.
func (*Encoder) emptyString(dst []byte, i int, s string) (int, bool) {
	if s == "" && uint(i)+2 <= uint(len(dst)) {
		dst[i], dst[i+1] = 0, 0
		return i + 2, true
	}
	return 0, false
}

// validString is inlined, which makes the call direct.
func (e *Encoder) validString(dst []byte, i int, s string) int { return e.int16String(dst, i, s, true) }

// int16String is given a null only if there is no room even for that.
func (e *Encoder) int16String(dst []byte, i int, s string, valid bool) int {
	n := len(s)
	switch {
	case !valid && n != 0:
		return e.NotValid(i)
	case n > maxStringLen || !Has(dst, i, n+2) || mem.OverlapText(dst, s):
		return e.anyString(dst, i, s, false)
	}
	a, b := addrOf(dst).plus(i), addrOfString(s)
	PutInt16(a.window(2), int16(n))
	switch {
	case uint(n-16) <= 32:
		moveName(a.plus(2), b, n)
	case uint(n-8) < 8:
		*a.at8(2), *a.at8(2 + n - 8) = *b.at8(0), *b.at8(n - 8)
	case n > 0:
		copy(a.plus(2).bytes(n), s)
	}
	return i + 2 + n
}

// CompactString writes a string with a compact length.
func (e *Encoder) CompactString(dst []byte, i int, s string) int {
	return e.compactString(dst, i, s, true)
}

// compactString is given a null only if there is no room even for that.
func (e *Encoder) compactString(dst []byte, i int, s string, valid bool) int {
	n := len(s)
	switch {
	case !valid && n != 0:
		return e.NotValid(i)
	case uint(n-1) >= maxQuickLen || !Has(dst, i, n+2) || mem.OverlapText(dst, s):
		return e.anyString(dst, i, s, true)
	case n > 48:
		i += putQuickLen(addrOf(dst).plus(i), n)
		return i + copy(addrOf(dst).plus(i).bytes(n), s)
	}
	a, b := addrOf(dst).plus(i), addrOfString(s)
	*a.at1(0) = byte(n + 1)
	a = a.plus(1)
	switch {
	case n >= 16:
		moveName(a, b, n)
	case n >= 8:
		*a.at8(0), *a.at8(n - 8) = *b.at8(0), *b.at8(n - 8)
	case n >= 4:
		*a.at4(0), *a.at4(n - 4) = *b.at4(0), *b.at4(n - 4)
	default:
		*a.at1(0), *a.at1(n >> 1), *a.at1(n - 1) = *b.at1(0), *b.at1(n >> 1), *b.at1(n - 1)
	}
	return i + 1 + n
}

func (e *Encoder) anyString(dst []byte, i int, s string, compact bool) int {
	switch {
	case s == "" && compact:
		return PutByte(dst, i, 1)
	case len(s) > maxStringLen:
		return e.refuse(fault.LongString, i, int64(len(s)))
	case compact:
		return e.put(dst, i, putCompactLen(dst, i, len(s)), mem.BytesOf(s))
	}
	return e.put(dst, i, putInt16Len(dst, i, len(s)), mem.BytesOf(s))
}

// NullString writes a nullable string with an int16 length.
func (e *Encoder) NullString(dst []byte, i int, s *wire.Null[string]) int {
	return encodeOr(e, dst, i, s, (*Encoder).blankString, (*Encoder).nullString)
}

func (*Encoder) blankString(dst []byte, i int, s *wire.Null[string]) (int, bool) {
	if s.V == "" && uint(i)+2 <= uint(len(dst)) {
		length := byte(One(s.Valid) - 1)
		dst[i], dst[i+1] = length, length
		return i + 2, true
	}
	return 0, false
}

// nullString is inlined, which makes the call direct.
func (e *Encoder) nullString(dst []byte, i int, s *wire.Null[string]) int {
	return e.int16String(dst, i, s.V, s.Valid)
}

// CompactNullString writes a nullable string with a compact length.
func (e *Encoder) CompactNullString(dst []byte, i int, s *wire.Null[string]) int {
	return encodeOr(e, dst, i, s, (*Encoder).blankCompactString, (*Encoder).compactNullString)
}

func (*Encoder) blankCompactString(dst []byte, i int, s *wire.Null[string]) (int, bool) {
	if s.V == "" && uint(i) < uint(len(dst)) {
		dst[i] = byte(One(s.Valid))
		return i + 1, true
	}
	return 0, false
}

// compactNullString is inlined, which makes the call direct.
func (e *Encoder) compactNullString(dst []byte, i int, s *wire.Null[string]) int {
	return e.compactString(dst, i, s.V, s.Valid)
}
