package impl

import (
	"slices"

	"github.com/kcodec/kcodec/wire"
)

// Decode is that of a [wire.Message].
func (t *Table) Decode(m any, decoder *wire.Decoder, src []byte, version int16) ([]byte, error) {
	p := t.planned(version)
	if p == nil {
		if p = t.plan(version); p == nil {
			return nil, versionError(t.Schema, version)
		}
	}
	d, root, arrays := Begin(decoder), placeOf(m), t.engine.Load().arrays
	capacity := 0
	for _, at := range arrays {
		capacity += as[list](root.plus(at)).cap
	}
	d.state.Fresh = capacity == 0 && len(arrays) > 0
	i := p.reads.read(d, root, 1, 0, src, 0)
	if d.Settled(i) {
		return src[i:], nil
	}
	if len(arrays) > 0 && d.Shed(t, m, i) {
		return t.Decode(m, decoder, src, version)
	}
	return d.Result(t.Schema, version, src, i)
}

// read runs the ring that begins with o, on count > 0 values of the given size from m on.
func (o *op) read(d *Decoder, m place, count, size int, src []byte, i int) int {
	for ; ; o = o.next {
		switch v := m.plus(o.at); o.code {
		case opBool:
			if !Has(src, i, 1) {
				return Failed
			}
			*as[bool](v), i = Bool(Window(src, i, 1)), i+1
		case op8:
			if !Has(src, i, 1) {
				return Failed
			}
			*as[int8](v), i = Int8(Window(src, i, 1)), i+1
		case op16:
			if !Has(src, i, 2) {
				return Failed
			}
			*as[int16](v), i = Int16(Window(src, i, 2)), i+2
		case op32:
			if !Has(src, i, 4) {
				return Failed
			}
			*as[int32](v), i = Int32(Window(src, i, 4)), i+4
		case op64:
			if !Has(src, i, 8) {
				return Failed
			}
			*as[int64](v), i = Int64(Window(src, i, 8)), i+8
		case opUUID:
			if !Has(src, i, 16) {
				return Failed
			}
			*as[wire.UUID](v), i = UUID(Window(src, i, 16)), i+16
		case opString:
			i = d.String(as[string](v), src, i)
		case opCompactString:
			i = d.CompactString(as[string](v), src, i)
		case opNullString:
			i = d.NullString(as[wire.Null[string]](v), src, i)
		case opCompactNullString:
			i = d.CompactNullString(as[wire.Null[string]](v), src, i)
		case opBytes:
			i = d.Bytes(as[[]byte](v), src, i)
		case opCompactBytes:
			i = d.CompactBytes(as[[]byte](v), src, i)
		case opNullBytes:
			i = d.NullBytes(as[[]byte](v), src, i)
		case opCompactNullBytes:
			i = d.CompactNullBytes(as[[]byte](v), src, i)
		case opArray:
			i = o.readArray(d, m, src, i)
		case opStruct:
			i = o.readStruct(d, m, src, i)
		case opValid:
			*as[bool](v) = true
		case opTags:
			i = d.Tags(as[[]wire.Tag](v), src, i)
		case opKnownTags:
			i = o.readTags(d, m, src, i)
		case opNoTags:
			Clear(as[[]wire.Tag](v))
		case opLacked:
			o.field.reset(m)
		case opEnd:
			if count--; count == 0 || i < 0 {
				return i
			}
			m = m.plus(size)
		}
	}
}

func (o *op) readStruct(d *Decoder, m place, src []byte, i int) int {
	if o.nullable {
		valid := as[bool](m.plus(o.field.valid))
		if o.compact {
			i = TaggedMarker(valid, src, i)
		} else {
			i = Marker(valid, src, i)
		}
		if !*valid {
			o.field.child.reset(m.plus(o.at))
			return i
		}
	}
	return o.child.reads.read(d, m.plus(o.at), 1, 0, src, i)
}

func (o *op) readArray(d *Decoder, m place, src []byte, i int) int {
	var n int
	switch f := o.field; {
	case o.nullable && o.compact:
		n, i = CompactNullCount(as[bool](m.plus(f.valid)), src, i, o.least)
	case o.nullable:
		n, i = NullCount(as[bool](m.plus(f.valid)), src, i, o.least)
	case o.compact:
		n, i = CompactCount(src, i, o.least)
	default:
		n, i = Count(src, i, o.least)
	}
	f, l := o.field, as[list](m.plus(o.at))
	switch {
	case f.Type == wire.TypeInt32:
		return d.Int32s(as[[]int32](l.place()), n, src, i)
	case n != l.len && !f.resize(d, l, n, i):
		return Failed
	case n == 0:
		return i
	}
	for k := 0; f.child != nil && k < n; k++ {
		if elem := l.index(k, f.size); *f.child.tagsOf(elem) != nil {
			f.child.claim(elem, k)
		}
	}
	return o.child.reads.read(d, l.first, n, f.size, src, i)
}

func (o *op) readTags(d *Decoder, m place, src []byte, i int) int {
	unknown := as[[]wire.Tag](m.plus(o.at))
	if NoTags(*unknown, src, i) {
		return i + 1
	}
	t, i := BeginTags(unknown, src, i)
	for t.Next(src, &i) {
		switch k := slices.IndexFunc(o.tags.fields, func(f taggedField) bool { return f.Tag == t.Key }); {
		case k >= 0:
			i = o.tags.fields[k].plan.reads.read(d, m, 1, 0, src, i)
		case slices.Contains(o.tags.keys, t.Key):
			return Failed
		default:
			i = t.Keep(d, unknown, src, i)
		}
	}
	return t.End(unknown, i)
}
