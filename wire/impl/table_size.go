package impl

// EncodedSize is that of a [wire.Message].
func (t *Table) EncodedSize(m any, version int16) int {
	_, p := t.plan(min(max(version, t.Schema.MinVersion), t.Schema.MaxVersion))
	return p.size(p.ops, placeOf(m))
}

// size is the number of bytes that ops write for the struct at m.
func (p *plan) size(ops []op, m place) int {
	n := 0
	for k := range ops {
		o := &ops[k]
		switch v := m.plus(o.at); {
		case o.code <= opUUID:
			n += o.field.size
		case o.code < opBytes:
			n += SizeString(*as[string](v), o.compact)
		case o.code < opArray:
			n += SizeBytes(*as[[]byte](v), o.compact)
		case o.code == opArray:
			n += o.arraySize(as[list](v))
		case o.code == opStruct:
			if n += One(o.nullable); !o.nullable || *as[bool](m.plus(o.field.valid)) {
				n += o.child.size(o.child.ops, v)
			}
		case o.code != opValid:
			n += p.tagsSize(m)
		}
	}
	return n
}

func (o *op) arraySize(l *list) int {
	n, ops := sizeCount(l.len, o.compact), []op{o.element()}
	switch {
	case o.child != nil:
		ops = o.child.ops
	case ops[0].code <= opUUID:
		return n + l.len*o.field.size
	}
	for k := range l.len {
		n += o.child.size(ops, l.index(k, o.field.size))
	}
	return n
}

func (p *plan) tagsSize(m place) int {
	n, set := 0, 0
	for _, f := range p.tagged {
		if f.isSet(m) {
			n, set = n+SizeTag(f.Tag, p.size(f.ops, m)), set+1
		}
	}
	return n + SizeTags(*p.tagsOf(m), set)
}
