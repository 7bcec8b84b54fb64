package impl

import (
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire/internal/varint"
)

// Count reads an array's int32 count. An element takes at least minSize bytes. If the bytes that are
// left cannot hold that many, the result is one more than they can: the elements of a message that is
// cut off are read until they fail, and a false count allocates no more than a true one could.
func Count(src []byte, i, minSize int) (n, next int) {
	n, i = int32Len(src, i)
	return checkCount(src, i, n, minSize)
}

// CompactCount is Count for a compact length.
func CompactCount(src []byte, i, minSize int) (int, int) {
	return source(src).countOr(i, minSize, source.shortCount)
}

// A source is the bytes that are being decoded. It has a name so that its functions can be methods.
type source []byte

type counter func(src source, i, minSize int) (n, next int)

// countOr is decodeOr for a count. With [Cut], which follows it, it gains 6% on varied messages.
func (src source) countOr(i, minSize int, first func(source, int, int, counter) (int, int)) (int, int) {
	return first(src, i, minSize, source.compactCount)
}

func (src source) shortCount(i, minSize int, general counter) (int, int) {
	if uint(i) < uint(len(src)) {
		if n := int(int8(src[i])) - 1; n >= 0 && n*minSize < len(src)-i {
			return n, i + 1
		}
	}
	return general(src, i, minSize)
}

func (src source) compactCount(i, minSize int) (n, next int) {
	n, i = compactLen(src, i)
	return checkCount(src, i, n, minSize)
}

func checkCount(src []byte, i, n, minSize int) (int, int) {
	switch {
	case i < 0 || n < 0 || minSize == 0 && n > len(src)-i: // Java counts at least a byte for each
		return 0, Failed
	case uint64(n)*uint64(minSize) > uint64(len(src)-i):
		return (len(src)-i)/minSize + 1, i
	}
	return n, i
}

// NullCount is Count for a nullable array. Null gives a count of 0.
func NullCount(valid *bool, src []byte, i, minSize int) (n, next int) {
	n, i = int32Len(src, i)
	*valid = n >= 0
	return checkCount(src, i, max(n, 0), minSize)
}

// CompactNullCount is CompactCount for a nullable array. Null gives a count of 0.
func CompactNullCount(valid *bool, src []byte, i, minSize int) (n, next int) {
	n, i = compactLen(src, i)
	*valid = n >= 0
	return checkCount(src, i, max(n, 0), minSize)
}

// Values reads the n elements of an array of a fixed-size type, into the slab k.
func Values[T any](d *Decoder, k int, p *[]T, n int, src []byte, i int, read func([]byte) T) int {
	if !Has(src, i, n*mem.SizeOf[T]()) || !Take(d, k, p, n, i) {
		return Failed
	}
	for k := range *p {
		(*p)[k] = read(src[i:])
		i += mem.SizeOf[T]()
	}
	return i
}

// Marker reads the byte before a nullable struct.
func Marker(valid *bool, src []byte, i int) int {
	if !Has(src, i, 1) {
		return Failed
	}
	*valid = int8(src[i]) >= 0
	return i + 1
}

// TaggedMarker reads the varint before a nullable struct that is a tagged field.
func TaggedMarker(valid *bool, src []byte, i int) int {
	v, i := varint.Read(src, i)
	*valid = int32(v) > 0
	return i
}
