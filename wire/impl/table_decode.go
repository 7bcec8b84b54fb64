package impl

import (
	"slices"

	"github.com/kcodec/kcodec/wire"
)

// Decode is that of a [wire.Message].
func (t *Table) Decode(m any, decoder *wire.Decoder, src []byte, version int16) ([]byte, error) {
	e, p := t.plan(version)
	if p == nil {
		return nil, versionError(t.Schema, version)
	}
	d, root := Begin(decoder), placeOf(m)
	if len(e.arrays) == 0 {
		return d.Result(t.Schema, version, src, p.decode(d, root, src, 0))
	}
	capacity := 0
	for _, at := range e.arrays {
		capacity += as[list](root.plus(at)).cap
	}
	d.Into(capacity)
	i := p.decode(d, root, src, 0)
	if !d.Settled(i) && d.Shed(t, m, i) {
		return t.Decode(m, decoder, src, version)
	}
	return d.Result(t.Schema, version, src, i)
}

// decode sets the struct at m.
func (p *plan) decode(d *Decoder, m place, src []byte, i int) int {
	for _, f := range p.defaults {
		f.reset(m)
	}
	if !p.flexible {
		Clear(p.tagsOf(m))
	}
	return p.read(p.ops, d, m, src, i)
}

// read runs ops on the struct at m.
func (p *plan) read(ops []op, d *Decoder, m place, src []byte, i int) int {
	for k := range ops {
		o := &ops[k]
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
			i = p.readTags(d, m, src, i)
		}
	}
	return i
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
			o.child.reset(m.plus(o.at))
			return i
		}
	}
	return o.child.decode(d, m.plus(o.at), src, i)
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
	case f.child == nil:
		element := [1]op{o.element()}
		for k := range n {
			i = o.child.read(element[:], d, l.index(k, f.size), src, i)
		}
		return i
	}
	for k := 0; k < n && i >= 0; k++ {
		elem := l.index(k, f.size)
		if tags := f.child.tagsOf(elem); f.child.leaf {
			ClaimTags(tags, k)
		} else if Sealed(*tags) {
			f.child.revive(elem)
		}
		i = o.child.decode(d, elem, src, i)
	}
	return i
}

// element returns the op for an element of an array of anything but structs. It needs no plan.
func (o *op) element() op {
	code := opcodes[o.field.Type]
	if code >= opString {
		code += opcode(One(o.compact))
	}
	return op{code: code, compact: o.compact, field: o.field}
}

func (p *plan) readTags(d *Decoder, m place, src []byte, i int) int {
	unknown := p.tagsOf(m)
	if NoTags(*unknown, src, i) {
		return i + 1
	}
	t, i := BeginTags(unknown, src, i)
	for t.Next(src, &i) {
		switch k := slices.IndexFunc(p.tagged, func(f taggedField) bool { return f.Tag == t.Key }); {
		case k >= 0:
			i = p.read(p.tagged[k].ops, d, m, src, i)
		case slices.Contains(p.keys, t.Key):
			return Failed
		default:
			i = t.Keep(d, unknown, src, i)
		}
	}
	return t.End(unknown, i)
}
