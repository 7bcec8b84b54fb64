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
func (e *Encoder) String(dst []byte, i int, s string) int { return e.text(dst, i, s, false, true) }

// CompactString writes a string with a compact length.
func (e *Encoder) CompactString(dst []byte, i int, s string) int {
	return e.text(dst, i, s, true, true)
}

// text is all that a short string needs, with no call.
func (e *Encoder) text(dst []byte, i int, s string, compact, valid bool) int {
	n := len(s)
	if uint(n-1) >= maxShort || !valid || !Has(dst, i, n+2) || overlap(dst, bytesOf(s)) {
		return e.otherText(dst, i, s, compact, valid)
	}
	switch a := addrOf(dst).plus(i); {
	case !compact:
		PutInt16(a.window(2), int16(n))
		i += 2
	case n <= MaxShortLen:
		*a.at1(0) = byte(n + 1)
		i++
	default:
		i += putQuickLen(a, n)
	}
	switch a, b := addrOf(dst).plus(i), addrOfString(s); {
	case n > 48:
		move48(a, b)
		move48(a.plus((n-48)>>1), b.plus((n-48)>>1))
		move48(a.plus(n-48), b.plus(n-48))
	case n >= 8:
		x, y := min(8, n-8), min(16, n-8)
		move8s(a, b, 0, x, y)
		move8s(a, b, n-8-y, n-8-x, n-8)
	case n >= 4:
		*a.at4(0), *a.at4(n - 4) = *b.at4(0), *b.at4(n - 4)
	default:
		*a.at1(0), *a.at1(n / 2), *a.at1(n - 1) = s[0], s[n/2], s[n-1]
	}
	return i + n
}

func (e *Encoder) otherText(dst []byte, i int, s string, compact, valid bool) int {
	switch {
	case !valid && s != "":
		return e.NotValid(i)
	case len(s) > maxStringLen:
		return e.refuse(longString, i, int64(len(s)))
	case compact:
		return e.put(dst, i, putCompactLen(dst, i, NullLen(len(s), valid)), bytesOf(s))
	}
	return e.put(dst, i, putInt16Len(dst, i, NullLen(len(s), valid)), bytesOf(s))
}

// NullString writes a nullable string with an int16 length.
func (e *Encoder) NullString(dst []byte, i int, s *wire.Null[string]) int {
	return encodeOr(e, dst, i, s, putBlankString, (*Encoder).nullString)
}

func putBlankString(dst []byte, i int, s *wire.Null[string]) (int, bool) {
	if s.V == "" && uint(i)+2 <= uint(len(dst)) {
		dst[i] = byte(One(s.Valid) - 1)
		dst[i+1] = dst[i]
		return i + 2, true
	}
	return 0, false
}

func (e *Encoder) nullString(dst []byte, i int, s *wire.Null[string]) int {
	return e.text(dst, i, s.V, false, s.Valid)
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

// compactNullString is inlined, which makes the call direct.
func (e *Encoder) compactNullString(dst []byte, i int, s *wire.Null[string]) int {
	return e.text(dst, i, s.V, true, s.Valid)
}
