package impl

import "github.com/kcodec/kcodec/wire"

// AppendTo is that of a [wire.Message].
func (t *Table) AppendTo(m any, dst []byte, version int16) ([]byte, error) {
	p := t.planned(version)
	if p == nil {
		if p = t.plan(version); p == nil {
			return dst, versionError(t.Schema, version)
		}
	}
	e := NewEncoder(len(dst))
	if i := p.writes.write(e, placeOf(m), 1, 0, dst[:cap(dst)], len(dst)); i >= 0 {
		return dst[:i], nil
	}
	out, err := e.Retry(t, m, version, dst, p.size(placeOf(m)))
	if err == nil {
		out, err = t.AppendTo(m, out, version)
	}
	if err != nil {
		return dst, err
	}
	return out, nil
}

// write runs the ring that begins with o, on count > 0 values of the given size from m on.
func (o *op) write(e *Encoder, m place, count, size int, dst []byte, i int) int {
	for ; ; o = o.next {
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
			i = o.writeTags(e, m, dst, i)
		case opNoTags:
			if as[list](v).len != 0 {
				return e.Absent(i, unknownTags)
			}
		case opLacked:
			if o.pair == nil && o.field.isSet(m) {
				return e.Absent(i, o.field.GoName)
			} else if o.pair != nil && o.field.names(m) && !o.pair.names(m) {
				return e.Unpaired(i, o.field.GoName, o.pair.GoName)
			}
		case opEnd:
			if count--; count == 0 || i < 0 {
				return i
			}
			m = m.plus(size)
		}
	}
}

func (o *op) writeStruct(e *Encoder, m place, dst []byte, i int) int {
	if o.nullable {
		valid := *as[bool](m.plus(o.field.valid))
		switch {
		case !valid && !o.field.child.isBlank(m.plus(o.at)):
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
	return o.child.writes.write(e, m.plus(o.at), 1, 0, dst, i)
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
	case n <= 0:
		return i
	case f.Type == wire.TypeInt32:
		return PutInt32s(dst, i, *as[[]int32](l.place()))
	}
	return o.child.writes.write(e, l.first, n, f.size, dst, i)
}

func (o *op) writeTags(e *Encoder, m place, dst []byte, i int) int {
	set, unknown := 0, *as[[]wire.Tag](m.plus(o.at))
	for _, f := range o.tags.fields {
		set += One(f.isSet(m))
	}
	if set == 0 && len(unknown) == 0 {
		return putByte(dst, i, 0)
	}
	t, i := e.BeginTags(dst, i, unknown, set, o.tags.keys...)
	for _, f := range o.tags.fields {
		if f.isSet(m) {
			i = f.plan.writes.write(e, m, 1, 0, dst, t.Begin(dst, i, f.Tag, f.plan.size(m)))
		}
	}
	return t.End(dst, i)
}
