package tabledriven

import (
	"encoding/binary"
	"slices"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/impl"
)

// Decode is that of a [wire.Message].
func (c *Codec) Decode(m any, decoder *wire.Decoder, src []byte, version int16) ([]byte, error) {
	d, p := impl.Begin(decoder), c.planned(version)
	if p == nil {
		if p = c.plan(version); p == nil {
			return nil, d.Fail(m, c.Schema, version, src)
		}
	}
	root := mem.OfAny(m)
	if s := c.engine.Load().root; isUsed(s, root) {
		d.Reuse(s.StorageAt(root), m)
	}
	if i := p.reads.read(d, root, 1, 0, src, 0); d.End(i) {
		return src[i:], nil
	}
	return nil, d.Fail(m, c.Schema, version, src)
}

// isUsed reports whether the message at m has slabs, or has had a slice.
func isUsed(s *layout.Struct, m mem.Place) bool {
	return impl.Used(s.StorageAt(m)) || s.HasSliceAt(m)
}

// read runs the ring that begins with o, on count > 0 values of the given size from m on.
func (o *op) read(d *impl.Decoder, m mem.Place, count, size int, src []byte, i int) int {
	for ; ; o = o.next {
		switch v := o.field.ValueIn(m.Plus(o.at)); o.code {
		case opBool:
			if !impl.Has(src, i, 1) {
				return impl.Failed
			}
			*v.Bool(), i = impl.Bool(impl.Window(src, i, 1)), i+1
		case op8:
			if !impl.Has(src, i, 1) {
				return impl.Failed
			}
			*v.Bits8(), i = impl.Window(src, i, 1)[0], i+1
		case op16:
			if !impl.Has(src, i, 2) {
				return impl.Failed
			}
			*v.Bits16(), i = binary.BigEndian.Uint16(impl.Window(src, i, 2)), i+2
		case op32:
			if !impl.Has(src, i, 4) {
				return impl.Failed
			}
			*v.Bits32(), i = binary.BigEndian.Uint32(impl.Window(src, i, 4)), i+4
		case op64:
			if !impl.Has(src, i, 8) {
				return impl.Failed
			}
			*v.Bits64(), i = binary.BigEndian.Uint64(impl.Window(src, i, 8)), i+8
		case opUUID:
			if !impl.Has(src, i, 16) {
				return impl.Failed
			}
			*v.UUID(), i = impl.UUID(impl.Window(src, i, 16)), i+16
		case opString:
			i = d.String(v.Text(), src, i)
		case opCompactString:
			i = d.CompactString(v.Text(), src, i)
		case opNullString:
			i = d.NullString(v.NullText(), src, i)
		case opCompactNullString:
			i = d.CompactNullString(v.NullText(), src, i)
		case opBytes:
			i = d.Bytes(v.Bytes(), src, i)
		case opCompactBytes:
			i = d.CompactBytes(v.Bytes(), src, i)
		case opNullBytes:
			i = d.NullBytes(v.Bytes(), src, i)
		case opCompactNullBytes:
			i = d.CompactNullBytes(v.Bytes(), src, i)
		case opArray:
			i = o.readArray(d, m, src, i)
		case opStruct:
			i = o.readStruct(d, m, src, i)
		case opValid:
			*o.field.ValidAt(m) = true
		case opTags:
			i = d.Tags(o.owner.UnknownTagsAt(m), src, i)
		case opKnownTags:
			i = o.readTags(d, m, src, i)
		case opNoTags:
			impl.Drop(o.owner.UnknownTagsAt(m))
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
	f, l := o.field, o.field.ListAt(m)
	switch {
	case f.Type == wire.TypeInt32:
		return d.Int32s(f.Int32sAt(m), n, src, i)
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
	unknown := o.owner.UnknownTagsAt(m)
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
