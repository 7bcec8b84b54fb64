package impl

import (
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/internal/varint"
)

// A null takes as many bytes as an empty value, so none of these needs to tell them apart.

// SizeString is the encoded size of a string.
func SizeString(s string, compact bool) int {
	if compact {
		return varint.Size(uint32(len(s)+1)) + len(s)
	}
	return 2 + len(s)
}

// SizeBytes is the encoded size of bytes.
func SizeBytes(b []byte, compact bool) int { return SizeCount(len(b), compact) + len(b) }

// SizeCount is the encoded size of an array's count.
func SizeCount(n int, compact bool) int {
	if compact {
		return varint.Size(uint32(n + 1))
	}
	return 4
}

// SizeValues is the encoded size of an array of a fixed-size type.
func SizeValues[T any](s []T, compact bool) int {
	return SizeCount(len(s), compact) + len(s)*mem.SizeOf[T]()
}

// SizeArray is the encoded size of an array of strings or of bytes.
func SizeArray[T any](s []T, compact bool, size func(T, bool) int) int {
	n := SizeCount(len(s), compact)
	for _, v := range s {
		n += size(v, compact)
	}
	return n
}

// SizeStructs is the encoded size of an array of structs.
func SizeStructs[T any](s []T, compact bool, version int16, size func(*T, int16) int) int {
	n := SizeCount(len(s), compact)
	for k := range s {
		n += size(&s[k], version)
	}
	return n
}

// SizeTag is the encoded size of a tagged field whose value takes n bytes.
func SizeTag(key uint32, n int) int { return varint.Size(key) + varint.Size(uint32(n)) + n }

// SizeTags is the encoded size of the unknown tags, and of the count of a section that also has
// set known tags.
func SizeTags(tags []wire.Tag, set int) int {
	n := varint.Size(uint32(len(tags) + set))
	for k := range tags {
		n += SizeTag(tags[k].Key, len(tags[k].Data))
	}
	return n
}
