package impl

import "github.com/kcodec/kcodec/wire"

// Elements in a slice's spare capacity are reused together with their inner slices. That is sound
// only for those that were retired here. A user who drops an element with
// append(s[:i], s[i+1:]...) leaves a twin behind, which shares its inner slices with a live
// element, even those that are empty but have capacity. So retiring empties the inner slices and
// seals the element; one that comes back without both is zeroed instead of reused.
//
// The seal is kept in UnknownTags, the one field that every struct has.

// Only the addresses of these matter. They are never written.
var (
	sealedTags [1]wire.Tag
	sealedData [1]byte
)

// Seal marks the element at index k, whose UnknownTags are *tags and empty, as retired.
func Seal(tags *[]wire.Tag, k int) {
	if cap(*tags) == 0 {
		*tags = sealedTags[:0:0]
		return
	}
	// A twin sees this mark too, so it names the element that it is for.
	(*tags)[:1][0] = wire.Tag{Key: uint32(k), Data: sealedData[:0:0]}
}

// Unseal removes the mark of Seal, and reports whether the element at index k had it.
func Unseal(tags *[]wire.Tag, k int) bool {
	if cap(*tags) == 0 {
		sealed := sameStart(*tags, sealedTags[:])
		*tags = nil
		return sealed
	}
	mark := &(*tags)[:1][0]
	if len(*tags) != 0 || mark.Key != uint32(k) || !sameStart(mark.Data, sealedData[:]) {
		return false
	}
	mark.Data = nil
	return true
}

// Truncate retires the elements of *p from index n on.
func Truncate[T any](p *[]T, n int, retire func(*T, int)) {
	for k := n; k < len(*p); k++ {
		retire(&(*p)[k], k)
	}
	*p = (*p)[:n]
}

// Resize gives *p the length n, for the structs that begin at position i, and reports whether the
// memory limit allows that.
func Resize[T any](d *Decoder, p *[]T, n, i int, retire, revive func(*T, int)) bool {
	if n <= len(*p) {
		Truncate(p, n, retire)
		return true
	}
	live, old := len(*p), (*p)[:cap(*p)]
	if !SetLen(d, p, n, i) {
		return false
	}
	s := *p
	if n > len(old) {
		copy(s, old)
	}
	for k := live; k < min(n, len(old)); k++ {
		revive(&s[k], k)
	}
	return true
}

// Extend appends an element to *p and returns it. If reused is true, the element comes from spare
// capacity, and must be revived or zeroed.
func Extend[T any](p *[]T) (elem *T, reused bool) {
	k := len(*p)
	if reused = k < cap(*p); reused {
		*p = (*p)[:k+1]
	} else {
		*p = append(*p, *new(T))
	}
	return &(*p)[k], reused
}

// Clear empties *p, whose elements hold views of an old src, and lets go of those.
func Clear[T any](p *[]T) {
	if len(*p) != 0 {
		clear(*p)
		*p = (*p)[:0]
	}
}
