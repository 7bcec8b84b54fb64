package layout

import (
	"reflect"
	"sync/atomic"

	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

// Plans keeps what a package works out from a schema, so that it does so once for each type of
// message and each version. It is safe for concurrent use.
type Plans[P any] struct {
	// Build makes a plan. It may run more than once for a version, and must not keep m.
	Build func(m wire.Message, s *Struct, version int16) *P

	// buckets is a hash table of chains, which only grow at their heads. It takes no lock, and is
	// quicker than a map, which a proxy would ask five times in each exchange.
	buckets [256]atomic.Pointer[typePlans[P]]
}

// typePlans has the plans of one type of message.
type typePlans[P any] struct {
	key       uintptr             // from typeKey
	byVersion []atomic.Pointer[P] // see slot
	next      *typePlans[P]
}

// A Planned is a generated message with its plan.
type Planned[P any] struct {
	Message wire.Message // the generated message itself, out of any struct that embeds it
	At      mem.Place
	Plan    *P // nil where [Find] finds no message
}

// For returns the generated message that m points to or embeds, with its plan for the version.
func (ps *Plans[P]) For(m wire.Message, version int16) Planned[P] {
	at, key := mem.OfAny(m), typeKey(m)
	if plans := ps.bucket(key).Load().find(key); plans != nil && at != (mem.Place{}) {
		if plan := plans.byVersion[plans.slot(version)].Load(); plan != nil {
			return Planned[P]{m, at, plan}
		}
	}
	return ps.build(m, version)
}

// typeKey identifies the type of m by a number.
func typeKey(m wire.Message) uintptr { return mem.OfAny(reflect.TypeOf(m)).Address() }

func (ps *Plans[P]) bucket(key uintptr) *atomic.Pointer[typePlans[P]] {
	const mixer = 0x9e3779b9
	return &ps.buckets[uint32(key)*mixer>>24]
}

// find returns the link of the chain that has the key, or nil.
func (t *typePlans[P]) find(key uintptr) *typePlans[P] {
	for t != nil && t.key != key {
		t = t.next
	}
	return t
}

// slot returns the index of a version's plan. All negative versions share the first, and all that are
// newer than the schema the last.
func (t *typePlans[P]) slot(version int16) int {
	return min(max(int(version)+1, 0), len(t.byVersion)-1)
}

// build serves the first use of a version, and every use of a struct that embeds a message.
func (ps *Plans[P]) build(m wire.Message, version int16) Planned[P] {
	v, s := Find(m)
	if s == nil {
		return Planned[P]{}
	}
	m = v.Addr().Interface().(wire.Message)
	plans := ps.ofType(m)
	k := plans.slot(version)
	plan := &plans.byVersion[k]
	if plan.Load() == nil {
		plan.CompareAndSwap(nil, ps.Build(m, s, int16(k-1)))
	}
	return Planned[P]{m, mem.OfValue(v), plan.Load()}
}

// ofType returns the plans for the type of a generated message, and adds them if need be.
func (ps *Plans[P]) ofType(m wire.Message) *typePlans[P] {
	key := typeKey(m)
	for {
		head := ps.bucket(key).Load()
		if plans := head.find(key); plans != nil {
			return plans
		}
		slots := make([]atomic.Pointer[P], int(m.Schema().MaxVersion)+3)
		ps.bucket(key).CompareAndSwap(head, &typePlans[P]{key, slots, head})
	}
}

// InVersion returns the fields that a version has. A nil s has none.
func (s *Struct) InVersion(version int16) (fields []*Field) {
	if s == nil {
		return nil
	}
	for k := range s.Fields {
		if s.Fields[k].Versions.Has(version) {
			fields = append(fields, &s.Fields[k])
		}
	}
	return fields
}

// NullAt is IsNull for the struct at m.
func (f *Field) NullAt(m mem.Place) bool {
	if f.Wrapped() {
		return !*f.ValidAt(m)
	}
	return f.NullableVersions != "" && *f.ValueAt(m).Bytes() == nil
}

// SetValidAt is SetValid for the struct at m.
func (f *Field) SetValidAt(m mem.Place, valid bool) {
	if f.Wrapped() {
		*f.ValidAt(m) = valid
	}
}

// ArrayAt returns the array of the struct at m as a settable slice.
func (f *Field) ArrayAt(m mem.Place) reflect.Value { return mem.Of(f.ListAt(m)).Value(f.Slice) }
