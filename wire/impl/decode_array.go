package impl

// Count reads an array's int32 count. It fails if the bytes that are left cannot hold that many
// elements of minSize bytes, so that a false count never causes an allocation.
func Count(src []byte, i, minSize int) (n, next int) {
	n, i = int32Len(src, i)
	return checkCount(src, i, n, minSize)
}

// CompactCount is Count for a compact length.
func CompactCount(src []byte, i, minSize int) (int, int) {
	return countOr(src, i, minSize, shortCount)
}

// countOr is decodeOr for a count. It gains 5% on varied messages.
func countOr(src []byte, i, minSize int, first func([]byte, int, int, counter) (int, int)) (int, int) {
	return first(src, i, minSize, compactCount)
}

type counter func(src []byte, i, minSize int) (n, next int)

func shortCount(src []byte, i, minSize int, general counter) (int, int) {
	if uint(i) < uint(len(src)) {
		if n := int(int8(src[i])) - 1; n >= 0 && n*minSize < len(src)-i {
			return n, i + 1
		}
	}
	return general(src, i, minSize)
}

func compactCount(src []byte, i, minSize int) (n, next int) {
	n, i = compactLen(src, i)
	return checkCount(src, i, n, minSize)
}

func checkCount(src []byte, i, n, minSize int) (int, int) {
	if i < 0 || n < 0 || uint64(n)*uint64(minSize) > uint64(len(src)-i) {
		return 0, Failed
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

// SetLen gives *p the length n, for the elements that begin at position i, and reports whether
// the memory limit allows that. It serves elements that own no slices.
func SetLen[T any](d *Decoder, p *[]T, n, i int) bool {
	if n > cap(*p) {
		if !d.grow(n, sizeOf[T](), i) {
			return false
		}
		*p = make([]T, n)
	}
	*p = (*p)[:n]
	return true
}

// Int32s reads the n elements of an array of int32, the only kind that is common and hot.
func (d *Decoder) Int32s(p *[]int32, n int, src []byte, i int) int {
	if !Has(src, i, 4*n) || n > cap(*p) && !d.growInt32s(p, n, len(src)-i, i) {
		return Failed
	}
	if *p = (*p)[:n]; n > 0 {
		readInt32s(addrOf(src).plus(i), *p)
	}
	return i + 4*n
}

// A slab is this many bytes, or as many as are left to decode.
const slabSize = 1024

// growInt32s gives *p room for n elements. The small arrays of a fresh message share slabs, which
// saves a Metadata response nine allocations in ten. Those of a reused message do not, as each
// could come to keep a slab of its own alive.
func (d *Decoder) growInt32s(p *[]int32, n, left, i int) bool {
	s := &d.state
	if n > int(s.SlabLeft) {
		size := min(left, slabSize, d.unspent()/8) / 4
		if !s.Fresh || 2*n > size {
			return SetLen(d, p, n, i)
		}
		d.grow(size, 4, i) // cannot fail, as size is within what is unspent
		s.Slab, s.SlabLeft = make([]int32, size), int32(size)
	}
	end := int(s.SlabLeft)
	*p, s.SlabLeft = s.Slab[end-n:end:end], int32(end-n)
	return true
}

// Values reads the n elements of an array of any other fixed-size type.
func Values[T any](d *Decoder, p *[]T, n int, src []byte, i int, read func([]byte) T) int {
	if !SetLen(d, p, n, i) || !Has(src, i, n*sizeOf[T]()) {
		return Failed
	}
	for k := range *p {
		(*p)[k] = read(src[i:])
		i += sizeOf[T]()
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
	v, i := uvarint(src, i)
	*valid = int32(v) > 0
	return i
}
