package impl

import (
	"cmp"
	"slices"

	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/internal/fault"
	"github.com/kcodec/kcodec/wire/internal/varint"
)

// Tags writes the tag section of a struct whose schema names no tagged field.
func (e *Encoder) Tags(dst []byte, i int, tags *[]wire.Tag) int {
	return encodeOr(e, dst, i, tags, (*Encoder).noTags, (*Encoder).tags)
}

func (*Encoder) noTags(dst []byte, i int, tags *[]wire.Tag) (int, bool) {
	if len(*tags) == 0 && uint(i) < uint(len(dst)) {
		dst[i] = 0
		return i + 1, true
	}
	return 0, false
}

func (e *Encoder) tags(dst []byte, i int, tags *[]wire.Tag) int {
	t, i := e.BeginTags(dst, i, *tags, 0)
	return t.End(dst, i)
}

// A TagWriter writes a struct's unknown tags in order of their keys, around its known ones.
type TagWriter struct {
	e        *Encoder
	tags     []wire.Tag
	unsorted bool  // and short enough to be searched for each next key
	left     int   // tags not yet written
	last     int64 // the key written last
}

// Up to this many unsorted tags are put in order by searching, which allocates nothing.
// More are sorted in a copy.
const maxSearchedTags = 64

// BeginTags checks the unknown tags against each other and the schema's keys, and writes the count
// of a section that also has set known tags.
func (e *Encoder) BeginTags(dst []byte, i int, tags []wire.Tag, set int, known ...uint32) (TagWriter, int) {
	if len(tags) > maxSearchedTags && !ascending(tags) {
		tags = slices.Clone(tags)
		slices.SortFunc(tags, func(a, b wire.Tag) int { return cmp.Compare(a.Key, b.Key) })
	}
	t := TagWriter{e: e, tags: tags, unsorted: len(tags) <= maxSearchedTags && !ascending(tags), left: len(tags), last: -1}
	for k, tag := range tags {
		earlier := tags[max(k-1, 0):k]
		if t.unsorted {
			earlier = tags[:k]
		}
		switch {
		case slices.Contains(known, tag.Key):
			return TagWriter{}, e.refuse(fault.KnownTag, i, int64(tag.Key))
		case slices.ContainsFunc(earlier, func(o wire.Tag) bool { return o.Key == tag.Key }):
			return TagWriter{}, e.refuse(fault.RepeatedTag, i, int64(tag.Key))
		case len(tag.Data) > maxLen:
			return TagWriter{}, e.refuse(fault.LongBytes, i, int64(len(tag.Data)))
		}
	}
	return t, varint.Put(dst, i, uint32(len(tags)+set))
}

// Begin writes the unknown tags that come before a known one, then its key and size.
func (t *TagWriter) Begin(dst []byte, i int, key uint32, size int) int {
	i = t.writeBelow(dst, i, int64(key))
	return varint.Put(dst, varint.Put(dst, i, key), uint32(size))
}

// End writes the unknown tags that are left.
func (t *TagWriter) End(dst []byte, i int) int { return t.writeBelow(dst, i, 1<<32) }

func (t *TagWriter) writeBelow(dst []byte, i int, limit int64) int {
	for ; t.left > 0; t.left-- {
		tag := t.next()
		if int64(tag.Key) >= limit {
			break
		}
		t.last = int64(tag.Key)
		i = t.e.put(dst, i, varint.Put(dst, varint.Put(dst, i, tag.Key), uint32(len(tag.Data))), tag.Data)
	}
	return i
}

// next returns the tag with the least key that has not been written.
func (t *TagWriter) next() *wire.Tag {
	if !t.unsorted {
		return &t.tags[len(t.tags)-t.left]
	}
	var least *wire.Tag
	for k := range t.tags {
		if tag := &t.tags[k]; int64(tag.Key) > t.last && (least == nil || tag.Key < least.Key) {
			least = tag
		}
	}
	return least
}
