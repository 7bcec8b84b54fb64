package impl

import "github.com/kcodec/kcodec/wire"

// A seal marks a retired element; see reuse.go. It is kept in UnknownTags, the one field that every
// struct has, as an empty slice that points at that very field. If the field has capacity, which is
// to be reused, that slice is the Data of its first slot.

// sealKey is the Key of such a slot. A real tag that is taken for a seal only costs an allocation.
const sealKey = 0x5ea1ed00

// sealOf returns the slice that is the seal, if tags has one.
func sealOf(tags *[]wire.Tag) *list {
	switch t := *tags; {
	case t == nil || len(t) != 0:
		return nil
	case cap(t) == 0:
		return listOf(tags)
	case t[:1][0].Key == sealKey:
		return listOf(&t[:1][0].Data)
	}
	return nil
}

// Seal marks the element whose UnknownTags are *tags, and empty, as retired.
func Seal(tags *[]wire.Tag, _ int) {
	seal := listOf(tags)
	if cap(*tags) != 0 {
		slot := &(*tags)[:1][0]
		slot.Key, seal = sealKey, listOf(&slot.Data)
	}
	*seal = list{first: listOf(tags).place()}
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
	seal := sealOf(tags)
	return seal != nil && seal.first != listOf(tags).place()
}

// Unseal removes the mark of Seal, and reports whether the element had it.
func Unseal(tags *[]wire.Tag, _ int) bool {
	if seal := sealOf(tags); seal == nil || seal.first != listOf(tags).place() {
		return false
	}
	if cap(*tags) == 0 {
		*tags = nil
	} else {
		(*tags)[:1][0] = wire.Tag{}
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
