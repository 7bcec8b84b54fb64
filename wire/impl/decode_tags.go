package impl

import (
	"cmp"
	"slices"

	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/internal/slab"
	"github.com/kcodec/kcodec/wire/internal/varint"
)

// NoTags reports whether the tag section at position i is the one byte that says "none", and tags
// has no array.
func NoTags(tags []wire.Tag, src []byte, i int) bool { return nextIs(src, i, 0) && cap(tags) == 0 }

// Tags reads the tag section of a struct whose schema names no tagged field.
func (d *Decoder) Tags(p *[]wire.Tag, src []byte, i int) int {
	return decodeOr(d, p, src, i, (*Decoder).noTags, (*Decoder).tags)
}

func (*Decoder) noTags(p *[]wire.Tag, src []byte, i int) (int, bool) {
	if uint(i) < uint(len(src)) && src[i] == 0 && cap(*p) == 0 {
		return i + 1, true
	}
	return 0, false
}

func (d *Decoder) tags(p *[]wire.Tag, src []byte, i int) int {
	t, i := BeginTags(p, src, i)
	for t.Next(src, &i) {
		i = t.Keep(d, p, src, i)
	}
	return t.End(p, i)
}

// A TagReader steps through a tag section.
type TagReader struct {
	Key  uint32 // of the current tag
	size int
	left int // tags after the current one
}

// BeginTags empties *p, and reads the count of a tag section.
func BeginTags(p *[]wire.Tag, src []byte, i int) (TagReader, int) {
	Drop(p)
	count, i := varint.Read(src, i)
	n, i := checkCount(src, i, int(int32(count)), 2) // a tag has a key and a size
	return TagReader{left: n}, i
}

// Next reads the key and size of the next tag, and moves *i to its value. Like Java, generated
// code reads a known tag by its type, whatever the size says.
func (t *TagReader) Next(src []byte, i *int) bool {
	if t.left == 0 || *i < 0 {
		return false
	}
	t.left--
	var size uint32
	t.Key, *i = varint.Read(src, *i)
	size, *i = varint.Read(src, *i)
	t.size = int(int32(size))
	return *i >= 0
}

// Keep appends the current tag to *p.
func (t *TagReader) Keep(d *Decoder, p *[]wire.Tag, src []byte, i int) int {
	if t.size < 0 || !Has(src, i, t.size) {
		return Failed
	}
	if cap(*p) == 0 {
		if !Take(d, slab.Tags, p, 1+t.left, i) {
			return Failed
		}
		*p = (*p)[:0]
	}
	// Until End clips it, the capacity tells which of two tags came later.
	*p = append(*p, wire.Tag{Key: t.Key, Data: src[i : i+t.size]})
	return i + t.size
}

// End sorts *p, and keeps the last of each repeated key. It returns i.
func (t *TagReader) End(p *[]wire.Tag, i int) int {
	tags := *p
	if !ascending(tags) {
		slices.SortFunc(tags, func(a, b wire.Tag) int {
			return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(cap(a.Data), cap(b.Data)))
		})
		tags = slices.CompactFunc(tags, func(a, b wire.Tag) bool { return a.Key == b.Key })
	}
	clear(tags[len(tags):cap(tags)])
	*p = (*p)[:len(tags):len(tags)]
	for k := range tags {
		tags[k].Data = slices.Clip(tags[k].Data)
	}
	return i
}

// ascending reports whether each key is greater than the one before.
func ascending(tags []wire.Tag) bool {
	for k := 1; k < len(tags); k++ {
		if tags[k].Key <= tags[k-1].Key {
			return false
		}
	}
	return true
}
