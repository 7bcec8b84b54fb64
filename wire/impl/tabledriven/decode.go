package tabledriven

import (
	"slices"

	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/impl"
)

// Decode is that of a [wire.Message].
func (c *Codec) Decode(m any, decoder *wire.Decoder, src []byte, version int16) ([]byte, error) {
	return c.decode(m, m, decoder, src, version)
}

// DecodeFlat is Decode for a message with no array, which may stay on the stack.
func (c *Codec) DecodeFlat(m any, decoder *wire.Decoder, src []byte, version int16) ([]byte, error) {
	return c.decode(m, nil, decoder, src, version)
}

func (c *Codec) decode(m, owner any, decoder *wire.Decoder, src []byte, version int16) ([]byte, error) {
	d, p := impl.Begin(decoder), c.planned(version)
	if p == nil {
		if p = c.plan(version); p == nil {
			return nil, d.Fail(m, c.Schema, version, src)
		}
	}
	root, s := mem.OfAny(m), c.engine.Load().root.Struct
	storage := mem.As[wire.Storage](root.Plus(s.Storage))
	used := impl.Used(storage)
	for k := 0; k < len(s.Slices) && !used; k++ {
		used = mem.As[mem.List](root.Plus(s.Slices[k].At)).First != mem.Place{}
	}
	if used {
		d.Reuse(storage, owner)
	}
	if i := p.reads.read(d, root, 1, 0, src, 0); d.End(i) {
		return src[i:], nil
	}
	return nil, d.Fail(m, c.Schema, version, src)
}

// read runs the ring that begins with o, on count > 0 values of the given size from m on.
func (o *op) read(d *impl.Decoder, m mem.Place, count, size int, src []byte, i int) int {
	for ; ; o = o.next {
		switch v := m.Plus(o.at); o.code {
		case opBool:
			if !impl.Has(src, i, 1) {
				return impl.Failed
			}
			*mem.As[bool](v), i = impl.Bool(impl.Window(src, i, 1)), i+1
		case op8:
			if !impl.Has(src, i, 1) {
				return impl.Failed
			}
			*mem.As[int8](v), i = impl.Int8(impl.Window(src, i, 1)), i+1
		case op16:
			if !impl.Has(src, i, 2) {
				return impl.Failed
			}
			*mem.As[int16](v), i = impl.Int16(impl.Window(src, i, 2)), i+2
		case op32:
			if !impl.Has(src, i, 4) {
				return impl.Failed
			}
			*mem.As[int32](v), i = impl.Int32(impl.Window(src, i, 4)), i+4
		case op64:
			if !impl.Has(src, i, 8) {
				return impl.Failed
			}
			*mem.As[int64](v), i = impl.Int64(impl.Window(src, i, 8)), i+8
		case opUUID:
			if !impl.Has(src, i, 16) {
				return impl.Failed
			}
			*mem.As[wire.UUID](v), i = impl.UUID(impl.Window(src, i, 16)), i+16
		case opString:
			i = d.String(mem.As[string](v), src, i)
		case opCompactString:
			i = d.CompactString(mem.As[string](v), src, i)
		case opNullString:
			i = d.NullString(mem.As[wire.Null[string]](v), src, i)
		case opCompactNullString:
			i = d.CompactNullString(mem.As[wire.Null[string]](v), src, i)
		case opBytes:
			i = d.Bytes(mem.As[[]byte](v), src, i)
		case opCompactBytes:
			i = d.CompactBytes(mem.As[[]byte](v), src, i)
		case opNullBytes:
			i = d.NullBytes(mem.As[[]byte](v), src, i)
		case opCompactNullBytes:
			i = d.CompactNullBytes(mem.As[[]byte](v), src, i)
		case opArray:
			i = o.readArray(d, m, src, i)
		case opStruct:
			i = o.readStruct(d, m, src, i)
		case opValid:
			*mem.As[bool](v) = true
		case opTags:
			i = d.Tags(mem.As[[]wire.Tag](v), src, i)
		case opKnownTags:
			i = o.readTags(d, m, src, i)
		case opNoTags:
			impl.Drop(mem.As[[]wire.Tag](v))
		case opLacked:
			o.field.SetDefaultAt(m)
		case opEnd:
			if count--; count == 0 || i < 0 {
				return i
			}
			m = m.Plus(size)
		}
	}
}

func (o *op) readStruct(d *impl.Decoder, m mem.Place, src []byte, i int) int {
	if o.nullable {
		valid := o.field.ValidAt(m)
		if o.compact {
			i = impl.TaggedMarker(valid, src, i)
		} else {
			i = impl.Marker(valid, src, i)
		}
		if !*valid {
			o.field.Child.SetDefaultsAt(m.Plus(o.at))
			return i
		}
	}
	return o.child.reads.read(d, m.Plus(o.at), 1, 0, src, i)
}

func (o *op) readArray(d *impl.Decoder, m mem.Place, src []byte, i int) int {
	var n int
	switch f := o.field; {
	case o.nullable && o.compact:
		n, i = impl.CompactNullCount(f.ValidAt(m), src, i, o.least)
	case o.nullable:
		n, i = impl.NullCount(f.ValidAt(m), src, i, o.least)
	case o.compact:
		n, i = impl.CompactCount(src, i, o.least)
	default:
		n, i = impl.Count(src, i, o.least)
	}
	f, l := o.field, mem.As[mem.List](m.Plus(o.at))
	switch {
	case f.Type == wire.TypeInt32:
		return d.Int32s(mem.As[[]int32](mem.Of(l)), n, src, i)
	case n|l.Cap == 0:
		return i
	case !d.TakeList(o.slab, l, f.Slice, n, f.Size, i):
		return impl.Failed
	case n == 0:
		return i
	}
	return o.child.reads.read(d, l.First, n, f.Size, src, i)
}

func (o *op) readTags(d *impl.Decoder, m mem.Place, src []byte, i int) int {
	unknown := mem.As[[]wire.Tag](m.Plus(o.at))
	if impl.NoTags(*unknown, src, i) {
		return i + 1
	}
	t, i := impl.BeginTags(unknown, src, i)
	for t.Next(src, &i) {
		switch k := slices.IndexFunc(o.tags.fields, func(f taggedField) bool { return f.Tag == t.Key }); {
		case k >= 0:
			i = o.tags.fields[k].plan.reads.read(d, m, 1, 0, src, i)
		case slices.Contains(o.tags.keys, t.Key):
			i = impl.Failed
		default:
			i = t.Keep(d, unknown, src, i)
		}
	}
	return t.End(unknown, i)
}
