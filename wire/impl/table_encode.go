package impl

import "github.com/kcodec/kcodec/wire"

// AppendTo is that of a [wire.Message].
func (t *Table) AppendTo(m any, dst []byte, version int16) ([]byte, error) {
	_, p := t.plan(version)
	if p == nil {
		return dst, versionError(t.Schema, version)
	}
	e := NewEncoder(len(dst))
	if i := p.encode(e, placeOf(m), dst[:cap(dst)], len(dst)); i >= 0 {
		return dst[:i], nil
	}
	out, err := e.Retry(t, m, version, dst, p.size(p.ops, placeOf(m)))
	if err == nil {
		out, err = t.AppendTo(m, out, version)
	}
	if err != nil {
		return dst, err
	}
	return out, nil
}

// encode writes the struct at m, unless something is set that the version would lose.
func (p *plan) encode(e *Encoder, m place, dst []byte, i int) int {
	for _, l := range p.lacked {
		if l.pair == nil && l.field.isSet(m) {
			return e.Absent(i, l.field.GoName)
		} else if l.pair != nil && l.field.names(m) && !l.pair.names(m) {
			return e.Unpaired(i, l.field.GoName, l.pair.GoName)
		}
	}
	if !p.flexible && len(*p.tagsOf(m)) != 0 {
		return e.Absent(i, unknownTags)
	}
	return p.write(p.ops, e, m, dst, i)
}

// write runs ops on the struct at m.
func (p *plan) write(ops []op, e *Encoder, m place, dst []byte, i int) int {
	for k := range ops {
		o := &ops[k]
		switch v := m.plus(o.at); o.code {
		case opBool, op8:
			i = putByte(dst, i, *as[byte](v))
		case op16:
			if !Has(dst, i, 2) {
				return Failed
			}
			PutInt16(Window(dst, i, 2), *as[int16](v))
			i += 2
		case op32:
			if !Has(dst, i, 4) {
				return Failed
			}
			PutInt32(Window(dst, i, 4), *as[int32](v))
			i += 4
		case op64:
			if !Has(dst, i, 8) {
				return Failed
			}
			PutInt64(Window(dst, i, 8), *as[int64](v))
			i += 8
		case opUUID:
			if !Has(dst, i, 16) {
				return Failed
			}
			PutUUID(Window(dst, i, 16), *as[wire.UUID](v))
			i += 16
		case opString:
			i = e.String(dst, i, *as[string](v))
		case opCompactString:
			i = e.CompactString(dst, i, *as[string](v))
		case opNullString:
			i = e.NullString(dst, i, as[wire.Null[string]](v))
		case opCompactNullString:
			i = e.CompactNullString(dst, i, as[wire.Null[string]](v))
		case opBytes:
			i = e.Bytes(dst, i, *as[[]byte](v))
		case opCompactBytes:
			i = e.CompactBytes(dst, i, *as[[]byte](v))
		case opNullBytes:
			i = e.NullBytes(dst, i, *as[[]byte](v))
		case opCompactNullBytes:
			i = e.CompactNullBytes(dst, i, *as[[]byte](v))
		case opArray:
			i = o.writeArray(e, m, dst, i)
		case opStruct:
			i = o.writeStruct(e, m, dst, i)
		case opValid:
			if !*as[bool](v) {
				return e.Null(i)
			}
		case opTags:
			i = e.Tags(dst, i, as[[]wire.Tag](v))
		case opKnownTags:
			i = p.writeTags(e, m, dst, i)
		}
	}
	return i
}

func (o *op) writeStruct(e *Encoder, m place, dst []byte, i int) int {
	if o.nullable {
		valid := *as[bool](m.plus(o.field.valid))
		switch {
		case !valid && !o.child.isBlank(m.plus(o.at)):
			return e.NotValid(i)
		case o.compact:
			i = PutTaggedMarker(dst, i, valid)
		default:
			i = PutMarker(dst, i, valid)
		}
		if !valid {
			return i
		}
	}
	return o.child.encode(e, m.plus(o.at), dst, i)
}

func (o *op) writeArray(e *Encoder, m place, dst []byte, i int) int {
	f, l := o.field, as[list](m.plus(o.at))
	n := l.len
	if o.nullable && !*as[bool](m.plus(f.valid)) {
		if n != 0 {
			return e.NotValid(i)
		}
		n = -1
	}
	if o.compact {
		i = e.CompactCount(dst, i, n)
	} else {
		i = e.Count(dst, i, n)
	}
	switch {
	case f.child != nil:
		for k := 0; k < n && i >= 0; k++ {
			i = o.child.encode(e, l.index(k, f.size), dst, i)
		}
	case f.Type == wire.TypeInt32:
		i = PutInt32s(dst, i, *as[[]int32](l.place()))
	default:
		element := [1]op{o.element()}
		for k := 0; k < n && i >= 0; k++ {
			i = o.child.write(element[:], e, l.index(k, f.size), dst, i)
		}
	}
	return i
}

func (p *plan) writeTags(e *Encoder, m place, dst []byte, i int) int {
	set := 0
	for _, f := range p.tagged {
		set += One(f.isSet(m))
	}
	if set == 0 && len(*p.tagsOf(m)) == 0 {
		return putByte(dst, i, 0)
	}
	t, i := e.BeginTags(dst, i, *p.tagsOf(m), set, p.keys...)
	for _, f := range p.tagged {
		if f.isSet(m) {
			i = p.write(f.ops, e, m, dst, t.Begin(dst, i, f.Tag, p.size(f.ops, m)))
		}
	}
	return t.End(dst, i)
}
