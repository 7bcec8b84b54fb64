package layout

import (
	"maps"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

// Plans keeps what a package works out from a schema, so that it does so once for each type of
// message and each version. It is safe for concurrent use.
type Plans[P any] struct {
	// Build makes a plan. It may run more than once for a version, and must not keep m.
	Build func(m wire.Message, s *Struct, version int16) *P

	adding sync.Mutex
	// byType is replaced and never changed, so reading it takes no lock. Its keys are from typeKey.
	byType atomic.Pointer[map[uintptr][]atomic.Pointer[P]]
}

// A Planned is a generated message with its plan.
type Planned[P any] struct {
	Message wire.Message // the generated message itself, out of any struct that embeds it
	At      mem.Place
	Plan    *P // nil where [Find] finds no message
}

// For returns the generated message that m points to or embeds, with its plan for the version.
func (ps *Plans[P]) For(m wire.Message, version int16) Planned[P] {
	at := mem.OfAny(m)
	if known := ps.byType.Load(); known != nil && at != (mem.Place{}) {
		if plans := (*known)[typeKey(m)]; plans != nil {
			if plan := plans[slot(plans, version)].Load(); plan != nil {
				return Planned[P]{m, at, plan}
			}
		}
	}
	return ps.find(m, version)
}

// typeKey identifies the type of m by a number, which a map finds faster than a reflect.Type.
func typeKey(m wire.Message) uintptr { return mem.OfAny(reflect.TypeOf(m)).Address() }

// slot returns the index of a version's plan. All negative versions share the first, and all that are
// newer than the schema the last.
func slot[P any](plans []atomic.Pointer[P], version int16) int {
	return min(max(int(version)+1, 0), len(plans)-1)
}

// find serves the first use of a version, and every use of a struct that embeds a message.
func (ps *Plans[P]) find(m wire.Message, version int16) Planned[P] {
	v, s := Find(m)
	if s == nil {
		return Planned[P]{}
	}
	m = v.Addr().Interface().(wire.Message)
	plans := ps.ofType(m)
	k := slot(plans, version)
	if plans[k].Load() == nil {
		plans[k].CompareAndSwap(nil, ps.Build(m, s, int16(k-1)))
	}
	return Planned[P]{m, mem.OfValue(v), plans[k].Load()}
}

// ofType returns the slots for the type of a generated message, and adds them if need be.
func (ps *Plans[P]) ofType(m wire.Message) []atomic.Pointer[P] {
	ps.adding.Lock()
	defer ps.adding.Unlock()
	var known map[uintptr][]atomic.Pointer[P]
	if p := ps.byType.Load(); p != nil {
		known = *p
	}
	if plans := known[typeKey(m)]; plans != nil {
		return plans
	}
	plans := make([]atomic.Pointer[P], int(m.Schema().MaxVersion)+3)
	grown := map[uintptr][]atomic.Pointer[P]{typeKey(m): plans}
	maps.Copy(grown, known)
	ps.byType.Store(&grown)
	return plans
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
