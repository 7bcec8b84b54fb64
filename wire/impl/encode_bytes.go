package impl

import (
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire/internal/fault"
)

// Bytes writes bytes with an int32 length. Nil is empty.
func (e *Encoder) Bytes(dst []byte, i int, b []byte) int {
	switch {
	case uint(len(b)-1) < maxLen && Has(dst, i, len(b)+4) && !mem.Overlap(dst, b):
		a := addrOf(dst).plus(i)
		PutInt32(a.window(4), int32(len(b)))
		return i + 4 + copy(a.plus(4).bytes(len(b)), b)
	case len(b) > maxLen:
		return e.refuse(fault.LongBytes, i, int64(len(b)))
	}
	return e.put(dst, i, putInt32Len(dst, i, len(b)), b)
}

// NullBytes writes bytes with an int32 length. Nil is null.
func (e *Encoder) NullBytes(dst []byte, i int, b []byte) int {
	if b == nil {
		return putInt32Len(dst, i, -1)
	}
	return e.Bytes(dst, i, b)
}

// CompactBytes writes bytes with a compact length. Nil is empty.
func (e *Encoder) CompactBytes(dst []byte, i int, b []byte) int {
	return e.compactBytes(dst, i, b, false)
}

// CompactNullBytes writes bytes with a compact length. Nil is null.
func (e *Encoder) CompactNullBytes(dst []byte, i int, b []byte) int {
	return e.compactBytes(dst, i, b, true)
}

func (e *Encoder) compactBytes(dst []byte, i int, b []byte, nullable bool) int {
	switch {
	case uint(len(b)-1) < maxQuickLen && Has(dst, i, len(b)+2) && !mem.Overlap(dst, b):
		i += putQuickLen(addrOf(dst).plus(i), len(b))
		copy(addrOf(dst).plus(i).bytes(len(b)), b)
		return i + len(b)
	case len(b) > maxLen:
		return e.refuse(fault.LongBytes, i, int64(len(b)))
	case b == nil && nullable:
		return PutByte(dst, i, 0)
	}
	return e.put(dst, i, putCompactLen(dst, i, len(b)), b)
}
