package tabledriven

import (
	"reflect"
	"slices"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/impl"
)

// A plan is how a struct, an element or a tagged field is read and written at one version.
type plan struct {
	reads, writes *op // each is the first of a ring, whose last is opEnd
}

// ring links a copy of the ops. An interpreter that only follows next needs no index and no bound.
func ring(ops ...op) *op {
	ops = append(slices.Clone(ops), op{code: opEnd})
	for k := range ops {
		ops[k].next = &ops[(k+1)%len(ops)]
	}
	return &ops[0]
}

// An op reads or writes one value, or checks or resets one that the version lacks.
type op struct {
	code              opcode
	compact, nullable bool
	at                int // the offset of the value
	next              *op
	field             *layout.Field

	child *plan       // of a struct, or of an element
	least int         // the fewest bytes that an element takes
	slab  int         // of an array
	tags  *tagSection // of opKnownTags

	owner   *layout.Struct // of the ops for tags, and of opLackedCode
	version int16          // of opLackedCode: the one that lacks the field
}

// A tagSection is that of a struct whose schema names tagged fields.
type tagSection struct {
	fields []taggedField // those of the version, by key
	keys   []uint32      // those of any version
}

type taggedField struct {
	*layout.Field
	plan *plan
}

type opcode uint8

const (
	opBool opcode = iota
	op8
	op16
	op32
	op64
	opUUID
	opString // then the compact form, the nullable one, and that which is both
	opCompactString
	opNullString
	opCompactNullString
	opBytes
	opCompactBytes
	opNullBytes
	opCompactNullBytes
	opArray
	opStruct
	opTags      // a tag section in which the schema names no field
	opKnownTags // any other

	// These take no bytes.
	opNoTags     // the version is not flexible
	opValid      // a wire.Null, at a version that allows no null
	opLacked     // reading resets the field, and writing refuses to lose it
	opUnpaired   // writing drops the field only if the other of its pair is set
	opLackedCode // writing drops the field only if the version has its error code elsewhere
	opEnd        // the next element begins, if there is one
)

var opcodes = [...]opcode{
	wire.TypeBool: opBool, wire.TypeInt8: op8, wire.TypeInt16: op16, wire.TypeUint16: op16, wire.TypeInt32: op32,
	wire.TypeUint32: op32, wire.TypeInt64: op64, wire.TypeFloat64: op64, wire.TypeUUID: opUUID,
	wire.TypeString: opString, wire.TypeBytes: opBytes, wire.TypeRecords: opBytes, wire.TypeStruct: opStruct,
}

type planner struct {
	version  int16
	flexible bool
	slabs    []reflect.Type
	done     map[*layout.Struct]*plan
}

func (pl planner) plan(s *layout.Struct) *plan {
	if p := pl.done[s]; p != nil {
		return p
	}
	var resets, checks, fields []op
	var tags tagSection
	for k := range s.Fields {
		f := &s.Fields[k]
		if f.TaggedVersions != "" {
			tags.keys = append(tags.keys, f.Tag)
		}
		switch {
		case f.TaggedVersions.Has(pl.version):
			at, ops := 0, pl.ops(f)
			for at < len(tags.fields) && tags.fields[at].Tag < f.Tag {
				at++
			}
			tags.fields = slices.Insert(tags.fields, at, taggedField{f, &plan{ring(ops...), ring(ops...)}})
		case f.Versions.Has(pl.version):
			fields = append(fields, pl.ops(f)...)
			continue
		case !f.Ignorable:
			checks = append(checks, op{code: opLacked, field: f})
		default:
			if f.Pair != nil && f.Pair.Versions.Has(pl.version) {
				checks = append(checks, op{code: opUnpaired, field: f})
			}
			if f.HoldsCode() {
				checks = append(checks, op{code: opLackedCode, field: f, owner: s, version: pl.version})
			}
		}
		resets = append(resets, op{code: opLacked, field: f})
	}
	switch {
	case !pl.flexible:
		fields = append([]op{{code: opNoTags, owner: s}}, fields...)
	case len(tags.keys) == 0:
		fields = append(fields, op{code: opTags, owner: s})
	default:
		fields = append(fields, op{code: opKnownTags, owner: s, tags: &tags})
	}
	pl.done[s] = &plan{ring(append(resets, fields...)...), ring(append(checks, fields...)...)}
	return pl.done[s]
}

func (pl planner) ops(f *layout.Field) []op {
	o := op{compact: pl.flexible, nullable: f.NullableVersions.Has(pl.version), at: f.At, field: f}
	if f.FlexibleVersions != "" {
		o.compact = f.FlexibleVersions.Has(pl.version)
	}
	if f.Array {
		element := pl.value(op{compact: o.compact, field: f})
		if o.child = element.child; o.child == nil {
			o.child = &plan{ring(element), ring(element)}
		}
		o.code, o.least, o.slab = opArray, element.leastSize(), slices.Index(pl.slabs, f.Slice)
	} else {
		o = pl.value(o)
	}
	if f.Wrapped() && !o.nullable {
		return []op{{code: opValid, field: f}, o}
	}
	return []op{o}
}

// value completes the op for a value that is no array.
func (pl planner) value(o op) op {
	switch o.code = opcodes[o.field.Type]; o.code {
	case opString, opBytes:
		o.code += opcode(impl.One(o.compact) + 2*impl.One(o.nullable))
	case opStruct:
		o.child = pl.plan(o.field.Child)
		o.compact = o.field.TaggedVersions.Has(pl.version) // which gives the form of the marker for null
	}
	return o
}

// leastSize is the fewest bytes that the op reads.
func (o *op) leastSize() int {
	switch {
	case o.code <= opUUID:
		return o.field.Size
	case o.code >= opNoTags:
		return 0
	case o.code == opStruct && !o.nullable:
		n := 0
		for inner := o.child.reads; inner.code != opEnd; inner = inner.next {
			n += inner.leastSize()
		}
		return n
	case o.compact || o.code >= opStruct:
		return 1
	case o.code < opBytes:
		return 2
	}
	return 4
}
