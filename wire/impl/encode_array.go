package impl

import (
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire/internal/fault"
)

// Count writes an array's int32 count.
func (e *Encoder) Count(dst []byte, i, n int) int {
	if n > maxLen {
		return e.refuse(fault.LongBytes, i, int64(n))
	}
	return putInt32Len(dst, i, n)
}

// CompactCount writes an array's compact count.
func (e *Encoder) CompactCount(dst []byte, i, n int) int {
	return encodeOr(e, dst, i, n, (*Encoder).shortCount, (*Encoder).compactCount)
}

func (*Encoder) shortCount(dst []byte, i, n int) (int, bool) {
	if n <= MaxShortLen && uint(i) < uint(len(dst)) {
		dst[i] = byte(n + 1)
		return i + 1, true
	}
	return 0, false
}

func (e *Encoder) compactCount(dst []byte, i, n int) int {
	if n > maxLen {
		return e.refuse(fault.LongBytes, i, int64(n))
	}
	return putCompactLen(dst, i, n)
}

// NullCount is Count for a nullable array.
func (e *Encoder) NullCount(dst []byte, i, n int, valid bool) int {
	if !valid && n != 0 {
		return e.NotValid(i)
	}
	return e.Count(dst, i, NullLen(n, valid))
}

// CompactNullCount is CompactCount for a nullable array.
func (e *Encoder) CompactNullCount(dst []byte, i, n int, valid bool) int {
	if !valid && n != 0 {
		return e.NotValid(i)
	}
	return e.CompactCount(dst, i, NullLen(n, valid))
}

// PutInt32s writes the elements of an array of int32.
func PutInt32s(dst []byte, i int, s []int32) int {
	if !Has(dst, i, 4*len(s)) {
		return Failed
	}
	if len(s) > 0 {
		addrOf(dst).plus(i).writeInt32s(s)
	}
	return i + 4*len(s)
}

// PutValues writes the elements of an array of any other fixed-size type.
func PutValues[T any](dst []byte, i int, s []T, write func([]byte, T)) int {
	if !Has(dst, i, len(s)*mem.SizeOf[T]()) {
		return Failed
	}
	for _, v := range s {
		write(dst[i:], v)
		i += mem.SizeOf[T]()
	}
	return i
}

// PutMarker writes the byte before a nullable struct.
func PutMarker(dst []byte, i int, valid bool) int { return PutByte(dst, i, byte(2*One(valid)-1)) }

// PutTaggedMarker writes the varint before a nullable struct that is a tagged field.
func PutTaggedMarker(dst []byte, i int, valid bool) int { return PutByte(dst, i, byte(One(valid))) }
