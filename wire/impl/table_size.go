package impl

import "github.com/kcodec/kcodec/wire"

// EncodedSize is that of a [wire.Message].
func (t *Table) EncodedSize(m any, version int16) int {
	return t.plan(min(max(version, t.Schema.MinVersion), t.Schema.MaxVersion)).size(placeOf(m))
}

// size is the number of bytes that the plan writes for the value at m.
func (p *plan) size(m place) int {
	n := 0
	for o := p.writes; o.code != opEnd; o = o.next {
		switch v := m.plus(o.at); {
		case o.code <= opUUID:
			n += o.field.size
		case o.code < opBytes:
			n += SizeString(*as[string](v), o.compact)
		case o.code < opArray:
			n += SizeBytes(*as[[]byte](v), o.compact)
		case o.code == opArray:
			l := as[list](v)
			n += sizeCount(l.len, o.compact)
			for k := range l.len {
				n += o.child.size(l.index(k, o.field.size))
			}
		case o.code == opStruct:
			if n += One(o.nullable); !o.nullable || *as[bool](m.plus(o.field.valid)) {
				n += o.child.size(v)
			}
		case o.code == opTags:
			n += SizeTags(*as[[]wire.Tag](v), 0)
		case o.code == opKnownTags:
			set := 0
			for _, f := range o.tags.fields {
				if f.isSet(m) {
					n, set = n+SizeTag(f.Tag, f.plan.size(m)), set+1
				}
			}
			n += SizeTags(*as[[]wire.Tag](v), set)
		}
	}
	return n
}
