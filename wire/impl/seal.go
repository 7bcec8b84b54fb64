package impl

import "github.com/kcodec/kcodec/wire"

// A seal marks a retired element; see reuse.go. It is kept in UnknownTags, the one field that every
// struct has, as an empty slice that points at that very field. If the field has capacity, which is
// to be reused, that slice is the Data of its first slot.

// sealKey is the Key of such a slot. A real tag that is taken for a seal only costs an allocation.
const sealKey = 0x5ea1ed00

// sealOf returns the slice that holds the seal, if there is one.
func sealOf(tags *[]wire.Tag) *list {
	if cap(*tags) != 0 {
		return listOf(&(*tags)[:1][0].Data)
	}
	return listOf(tags)
}

// Seal marks the element whose UnknownTags are *tags, and empty, as retired. Its index is not needed.
func Seal(tags *[]wire.Tag, _ int) {
	if cap(*tags) != 0 {
		(*tags)[:1][0] = wire.Tag{Key: sealKey}
	}
	sealOf(tags).first = listOf(tags).place()
}

// SealLeaf is Seal for a leaf, which has nothing to reuse unless it has had tags.
func SealLeaf(tags *[]wire.Tag) {
	if cap(*tags) != 0 {
		Seal(tags, 0)
	}
}

// Sealed reports whether an element has a seal, its own or another's.
func Sealed(tags []wire.Tag) bool {
	return tags != nil && len(tags) == 0 && (cap(tags) == 0 || tags[:1][0].Key == sealKey)
}

// movedSeal reports whether an element has a seal that was made elsewhere.
func movedSeal(tags *[]wire.Tag) bool {
	return Sealed(*tags) && sealOf(tags).first != listOf(tags).place()
}

// Unseal removes the mark of Seal, and reports whether the element had it.
func Unseal(tags *[]wire.Tag, _ int) bool {
	if sealOf(tags).first != listOf(tags).place() || len(*tags) != 0 {
		return false
	}
	if cap(*tags) != 0 {
		(*tags)[:1][0] = wire.Tag{}
	} else {
		*tags = nil
	}
	return true
}

// claimed is the Data of the slot that ClaimTags writes. Only its address matters.
var claimed [1]byte

// ClaimTags readies the UnknownTags of the leaf at index k for decoding. Twins share the array, so
// its last slot names the one index that may write to it, and any other lets go of it.
func ClaimTags(tags *[]wire.Tag, k int) {
	if *tags != nil {
		claimTags(tags, k)
	}
}

func claimTags(tags *[]wire.Tag, k int) {
	if len(*tags) == cap(*tags) {
		*tags = nil
		return
	}
	if Sealed(*tags) {
		(*tags)[:1][0] = wire.Tag{}
	}
	last := &(*tags)[:cap(*tags)][cap(*tags)-1]
	if len(last.Data) == 0 || &last.Data[0] != &claimed[0] {
		*last = wire.Tag{Key: uint32(k), Data: claimed[:]}
	} else if last.Key != uint32(k) {
		*tags = nil
	}
}
