package tabledriven

import (
	"encoding/binary"

	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/impl"
	"github.com/kcodec/kcodec/wire/internal/fault"
)

// AppendTo is that of a [wire.Message].
func (c *Codec) AppendTo(m any, dst []byte, version int16) ([]byte, error) {
	p := c.planned(version)
	if p == nil {
		if p = c.plan(version); p == nil {
			return dst, fault.Version(c.Schema, version)
		}
	}
	e := impl.NewEncoder(len(dst))
	if i := p.writes.write(e, mem.OfAny(m), 1, 0, dst[:cap(dst)], len(dst)); i >= 0 {
		return dst[:i], nil
	}
	out, err := e.Retry(m, c.Schema, version, dst, p.size(mem.OfAny(m)))
	if err == nil {
		out, err = c.AppendTo(m, out, version)
	}
	if err != nil {
		return dst, err
	}
	return out, nil
}

// write runs the ring that begins with o, on count > 0 values of the given size from m on.
func (o *op) write(e *impl.Encoder, m mem.Place, count, size int, dst []byte, i int) int {
	for ; ; o = o.next {
		switch v := o.field.ValueIn(m.Plus(o.at)); o.code {
		case opBool, op8:
			i = impl.PutByte(dst, i, *v.Bits8())
		case op16:
			if !impl.Has(dst, i, 2) {
				return impl.Failed
			}
			binary.BigEndian.PutUint16(impl.Window(dst, i, 2), *v.Bits16())
			i += 2
		case op32:
			if !impl.Has(dst, i, 4) {
				return impl.Failed
			}
			binary.BigEndian.PutUint32(impl.Window(dst, i, 4), *v.Bits32())
			i += 4
		case op64:
			if !impl.Has(dst, i, 8) {
				return impl.Failed
			}
			binary.BigEndian.PutUint64(impl.Window(dst, i, 8), *v.Bits64())
			i += 8
		case opUUID:
			if !impl.Has(dst, i, 16) {
				return impl.Failed
			}
			impl.PutUUID(impl.Window(dst, i, 16), *v.UUID())
			i += 16
		case opString:
			i = e.String(dst, i, *v.Text())
		case opCompactString:
			i = e.CompactString(dst, i, *v.Text())
		case opNullString:
			i = e.NullString(dst, i, v.NullText())
		case opCompactNullString:
			i = e.CompactNullString(dst, i, v.NullText())
		case opBytes:
			i = e.Bytes(dst, i, *v.Bytes())
		case opCompactBytes:
			i = e.CompactBytes(dst, i, *v.Bytes())
		case opNullBytes:
			i = e.NullBytes(dst, i, *v.Bytes())
		case opCompactNullBytes:
			i = e.CompactNullBytes(dst, i, *v.Bytes())
		case opArray:
			i = o.writeArray(e, m, dst, i)
		case opStruct:
			i = o.writeStruct(e, m, dst, i)
		case opValid:
			if !*o.field.ValidAt(m) {
				return e.Null(i)
			}
		case opTags:
			i = e.Tags(dst, i, o.owner.UnknownTagsAt(m))
		case opKnownTags:
			i = o.writeTags(e, m, dst, i)
		case opNoTags:
			if len(*o.owner.UnknownTagsAt(m)) != 0 {
				return e.Absent(i, "UnknownTags")
			}
		case opLacked:
			if o.field.IsSetAt(m) {
				return e.Absent(i, o.field.GoName)
			}
		case opUnpaired:
			if o.field.NamesAt(m) && !o.field.Pair.NamesAt(m) {
				return e.Absent(i, o.field.GoName)
			}
		case opLackedCode:
			if o.field.IsSetAt(m) && o.owner.LosesCodeAt(m, o.field, o.version) {
				return e.Absent(i, o.field.GoName)
			}
		case opEnd:
			if count--; count == 0 || i < 0 {
				return i
			}
			m = m.Plus(size)
		}
	}
}

func (o *op) writeStruct(e *impl.Encoder, m mem.Place, dst []byte, i int) int {
	if o.nullable {
		valid := *o.field.ValidAt(m)
		switch {
		case !valid && !o.field.Child.IsBlankAt(m.Plus(o.at)):
			return e.NotValid(i)
		case o.compact:
			i = impl.PutTaggedMarker(dst, i, valid)
		default:
			i = impl.PutMarker(dst, i, valid)
		}
		if !valid {
			return i
		}
	}
	return o.child.writes.write(e, m.Plus(o.at), 1, 0, dst, i)
}

func (o *op) writeArray(e *impl.Encoder, m mem.Place, dst []byte, i int) int {
	f, l := o.field, o.field.ListAt(m)
	n := l.Len
	if o.nullable && !*f.ValidAt(m) {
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
		return impl.PutInt32s(dst, i, *f.Int32sAt(m))
	}
	return o.child.writes.write(e, l.First, n, f.Size, dst, i)
}

func (o *op) writeTags(e *impl.Encoder, m mem.Place, dst []byte, i int) int {
	set, unknown := 0, *o.owner.UnknownTagsAt(m)
	for _, f := range o.tags.fields {
		set += impl.One(f.IsSetAt(m))
	}
	if set == 0 && len(unknown) == 0 {
		return impl.PutByte(dst, i, 0)
	}
	t, i := e.BeginTags(dst, i, unknown, set, o.tags.keys...)
	for _, f := range o.tags.fields {
		if f.IsSetAt(m) {
			i = f.plan.writes.write(e, m, 1, 0, dst, t.Begin(dst, i, f.Tag, f.plan.size(m)))
		}
	}
	return t.End(dst, i)
}
