package tabledriven

import (
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire/impl"
)

// EncodedSize is that of a [wire.Message].
func (c *Codec) EncodedSize(m any, version int16) int {
	return c.plan(min(max(version, c.Schema.MinVersion), c.Schema.MaxVersion)).size(mem.OfAny(m))
}

// size is the number of bytes that the plan writes for the value at m.
func (p *plan) size(m mem.Place) int {
	n := 0
	for o := p.writes; o.code != opEnd; o = o.next {
		switch v := o.field.ValueIn(m.Plus(o.at)); {
		case o.code <= opUUID:
			n += o.field.Size
		case o.code < opBytes:
			n += impl.SizeString(*v.Text(), o.compact)
		case o.code < opArray:
			n += impl.SizeBytes(*v.Bytes(), o.compact)
		case o.code == opArray:
			l := o.field.ListAt(m)
			n += impl.SizeCount(l.Len, o.compact)
			for k := range l.Len {
				n += o.child.size(l.At(k, o.field.Size))
			}
		case o.code == opStruct:
			n += impl.One(o.nullable)
			if !o.nullable || *o.field.ValidAt(m) {
				n += o.child.size(v.Struct())
			}
		case o.code == opTags:
			n += impl.SizeTags(*o.owner.UnknownTagsAt(m), 0)
		case o.code == opKnownTags:
			set := 0
			for _, f := range o.tags.fields {
				if f.IsSetAt(m) {
					n, set = n+impl.SizeTag(f.Tag, f.plan.size(m)), set+1
				}
			}
			n += impl.SizeTags(*o.owner.UnknownTagsAt(m), set)
		}
	}
	return n
}
