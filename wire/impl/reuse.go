package impl

// Elements in a slice's spare capacity are reused together with their inner slices. That is sound
// only for those that were retired here. A user who drops an element with
// append(s[:i], s[i+1:]...) leaves a twin behind, which shares its inner slices with a live
// element, even those that are empty but have capacity. So retiring empties the inner slices and
// seals the element; one that comes back without both is zeroed instead of reused.
//
// A user may also lengthen the slice over retired elements, and then move them about. So a seal
// holds only at the address where it was made, and live elements are looked at for one too.
//
// A leaf, which is an element with no slice to reuse but UnknownTags, needs none of this when
// decoding: see [ClaimTags].

// Truncate retires the elements of *p from index n on.
func Truncate[T any](p *[]T, n int, retire func(*T, int)) {
	s := *p
	for k := n; k < len(s); k++ {
		if tags := tagsOf(&s[k]); *tags != nil && movedSeal(tags) {
			clear(s[k : k+1])
		}
		retire(&s[k], k)
	}
	*p = (*p)[:n]
}

// Resize gives *p the length n, for the structs that begin at position i, and reports whether the
// memory limit allows that.
func Resize[T any](d *Decoder, p *[]T, n, i int, retire, revive func(*T, int)) bool {
	live := len(*p)
	if n <= live {
		Truncate(p, n, retire)
		return true
	}
	*p = (*p)[:min(n, cap(*p))]
	s := *p
	for k := range s {
		if k >= live || Sealed(*tagsOf(&s[k])) {
			revive(&s[k], k)
		}
	}
	return n == len(s) || regrow(d, p, n, i)
}

// ResizeLeaves is Resize for leaves, each of which must then be passed to [ClaimTags].
func ResizeLeaves[T any](d *Decoder, p *[]T, n, i int) bool {
	if n > cap(*p) {
		return regrow(d, p, n, i)
	}
	*p = (*p)[:n]
	return true
}

// regrow moves all elements of *p, spare ones too, to a new array of n.
func regrow[T any](d *Decoder, p *[]T, n, i int) bool {
	if !d.grow(n, sizeOf[T](), i) {
		return false
	}
	s := make([]T, n)
	if cap(*p) > 0 {
		copy(s, (*p)[:cap(*p)])
	}
	*p = s
	return true
}

// Extend appends an element to *p and returns it. If reused is true, the element comes from spare
// capacity, and must be revived or zeroed.
func Extend[T any](p *[]T) (elem *T, reused bool) {
	k := len(*p)
	// After an element that the user has taken out of spare capacity, the next may be a twin.
	if reused = k < cap(*p) && (k == 0 || !endsInSeal(&(*p)[k-1])); reused {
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
