package impl

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kcodec/kcodec/wire"
)

// An engine is what a Table has worked out for encoding and decoding.
type engine struct {
	plans  []atomic.Pointer[plan] // of the message, by version less the first; each is made on first use
	arrays []int                  // the offsets of the message's outermost arrays of structs
}

// A plan is how one struct is read and written at one version.
type plan struct {
	*shape
	ops      []op      // the fields in their order on the wire, then the tag section
	defaults []*member // fields without an op, which decoding resets
	lacked   []lacked  // fields that must not be lost by encoding
	flexible bool

	tagged []taggedField // by key
	keys   []uint32      // of the fields that are tagged in any version
}

// A lacked is a field that the version has no place for. If it has a pair, that may stand in for it.
type lacked struct{ field, pair *member }

type taggedField struct {
	*member
	ops []op
}

// An op reads or writes one value.
type op struct {
	code              opcode
	compact, nullable bool
	at                int // the offset of the value
	field             *member
	child             *plan // of a struct, or of an element
	least             int   // the fewest bytes that an element takes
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
	opValid     // of a wire.Null, at a version that allows no null
	opTags      // a tag section in which the schema names no field
	opKnownTags // any other
)

var opcodes = [...]opcode{
	wire.TypeBool: opBool, wire.TypeInt8: op8, wire.TypeInt16: op16, wire.TypeUint16: op16, wire.TypeInt32: op32,
	wire.TypeUint32: op32, wire.TypeInt64: op64, wire.TypeFloat64: op64, wire.TypeUUID: opUUID,
	wire.TypeString: opString, wire.TypeBytes: opBytes, wire.TypeRecords: opBytes, wire.TypeStruct: opStruct,
}

// starting keeps two goroutines from setting the defaults of a Table's members at once.
var starting sync.Mutex

func (t *Table) start() *engine {
	starting.Lock()
	defer starting.Unlock()
	if e := t.engine.Load(); e != nil {
		return e
	}
	e := &engine{plans: make([]atomic.Pointer[plan], int(t.Schema.MaxVersion)-int(t.Schema.MinVersion)+1)}
	for _, own := range t.root().owned {
		if own.child != nil {
			e.arrays = append(e.arrays, own.at)
		}
	}
	for _, s := range t.shapes {
		for k := range s.members {
			s.members[k].def = parseDefault(s.members[k].Field)
		}
	}
	t.engine.Store(e)
	return e
}

func (t *Table) started() *engine {
	if e := t.engine.Load(); e != nil {
		return e
	}
	return t.start()
}

// plan returns the message's plan, or nil if the version is unknown.
func (t *Table) plan(version int16) (*engine, *plan) {
	e, k := t.started(), int(version)-int(t.Schema.MinVersion)
	if uint(k) >= uint(len(e.plans)) {
		return e, nil
	}
	p := e.plans[k].Load()
	if p == nil {
		p = planner{version, t.Schema.Flexible(version), map[*shape]*plan{}}.plan(t.shapes[0])
		e.plans[k].Store(p)
	}
	return e, p
}

type planner struct {
	version  int16
	flexible bool
	done     map[*shape]*plan
}

func (pl planner) plan(s *shape) *plan {
	if p := pl.done[s]; p != nil {
		return p
	}
	p := &plan{shape: s, flexible: pl.flexible}
	pl.done[s] = p
	for k := range s.members {
		f := &s.members[k]
		if f.TaggedVersions != "" {
			p.keys = append(p.keys, f.Tag)
		}
		switch pair := s.pairOf(f); {
		case f.TaggedVersions.Has(pl.version):
			at := 0
			for at < len(p.tagged) && p.tagged[at].Tag < f.Tag {
				at++
			}
			p.tagged = slices.Insert(p.tagged, at, taggedField{f, pl.ops(f)})
		case f.Versions.Has(pl.version):
			p.ops = append(p.ops, pl.ops(f)...)
			continue
		case !f.Ignorable:
			p.lacked = append(p.lacked, lacked{field: f})
		case pair != nil && pair.Versions.Has(pl.version):
			p.lacked = append(p.lacked, lacked{f, pair})
		}
		p.defaults = append(p.defaults, f)
	}
	if pl.flexible {
		p.ops = append(p.ops, op{code: opTags + opcode(One(len(p.keys) > 0)), at: s.tags})
	}
	return p
}

// pairOf returns the field that f replaces, or that replaces f, or nil.
func (s *shape) pairOf(f *member) *member {
	for k := range s.members {
		if other := &s.members[k]; other.GoName == f.Replaces || other.Replaces == f.GoName {
			return other
		}
	}
	return nil
}

func (pl planner) ops(f *member) []op {
	o := op{code: opcodes[f.Type], compact: pl.flexible, nullable: f.NullableVersions.Has(pl.version), at: f.at, field: f}
	if f.FlexibleVersions != "" {
		o.compact = f.FlexibleVersions.Has(pl.version)
	}
	if f.child != nil {
		o.child = pl.plan(f.child)
	}
	switch {
	case f.Array:
		element := o
		element.nullable = false
		o.code, o.least = opArray, max(element.leastSize(), 1) // like Java, it counts at least one
	case o.code == opString || o.code == opBytes:
		o.code += opcode(One(o.compact) + 2*One(o.nullable))
	case o.code == opStruct:
		o.compact = f.TaggedVersions.Has(pl.version) // which gives the form of the marker for null
	}
	if f.wrapped() && !o.nullable {
		return []op{{code: opValid, at: f.valid}, o}
	}
	return []op{o}
}

// leastSize is the fewest bytes that the op reads.
func (o *op) leastSize() int {
	switch {
	case o.code <= opUUID:
		return o.field.size
	case o.code == opValid:
		return 0
	case o.code == opStruct && !o.nullable:
		n := 0
		for k := range o.child.ops {
			n += o.child.ops[k].leastSize()
		}
		return n
	case o.compact || o.code >= opStruct:
		return 1
	case o.code < opBytes:
		return 2
	}
	return 4
}
