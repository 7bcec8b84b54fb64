package impl

import "github.com/kcodec/kcodec/wire"

// encodeOr tries the common case, then the general one. See "Inlining" in the package comment.
func encodeOr[T any](e *Encoder, dst []byte, i int, v T, common func([]byte, int, T) (int, bool), general func(*Encoder, []byte, int, T) int) int {
	if next, ok := common(dst, i, v); ok {
		return next
	}
	return general(e, dst, i, v)
}

// String writes a string with an int16 length.
func (e *Encoder) String(dst []byte, i int, s string) int {
	if uint(len(s)-1) < MaxShortLen && Has(dst, i, len(s)+2) && !overlap(dst, bytesOf(s)) {
		a := addrOf(dst).plus(i)
		PutInt16(a.window(2), int16(len(s)))
		move(a.plus(2), addrOfString(s), len(s))
		return i + 2 + len(s)
	}
	if len(s) > maxStringLen {
		return e.refuse(longString, i, int64(len(s)))
	}
	return e.put(dst, i, putInt16Len(dst, i, len(s)), bytesOf(s))
}

// CompactString writes a string with a compact length.
func (e *Encoder) CompactString(dst []byte, i int, s string) int {
	if uint(len(s)-1) < MaxShortLen && Has(dst, i, len(s)+1) && !overlap(dst, bytesOf(s)) {
		a := addrOf(dst).plus(i)
		*a.at1(0) = byte(len(s) + 1)
		move(a.plus(1), addrOfString(s), len(s))
		return i + 1 + len(s)
	}
	return e.anyCompactString(dst, i, s)
}

func (e *Encoder) anyCompactString(dst []byte, i int, s string) int {
	if len(s) > maxStringLen {
		return e.refuse(longString, i, int64(len(s)))
	}
	return e.put(dst, i, putCompactLen(dst, i, len(s)), bytesOf(s))
}

// NullString writes a nullable string with an int16 length.
func (e *Encoder) NullString(dst []byte, i int, s *wire.Null[string]) int {
	switch {
	case s.V == "":
		return putInt16Len(dst, i, NullLen(0, s.Valid))
	case !s.Valid:
		return e.NotValid(i)
	}
	return e.String(dst, i, s.V)
}

// CompactNullString writes a nullable string with a compact length.
func (e *Encoder) CompactNullString(dst []byte, i int, s *wire.Null[string]) int {
	return encodeOr(e, dst, i, s, putBlankCompactString, (*Encoder).compactNullString)
}

func putBlankCompactString(dst []byte, i int, s *wire.Null[string]) (int, bool) {
	if s.V == "" && uint(i) < uint(len(dst)) {
		dst[i] = byte(One(s.Valid))
		return i + 1, true
	}
	return 0, false
}

func (e *Encoder) compactNullString(dst []byte, i int, s *wire.Null[string]) int {
	switch {
	case s.Valid:
		return e.CompactString(dst, i, s.V)
	case s.V != "":
		return e.NotValid(i)
	}
	return putByte(dst, i, 0)
}
