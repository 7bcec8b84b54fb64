package server

import (
	"strings"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

// Fit makes resp what a broker would send at version, so that a server can fill in the fields of
// all versions and then encode it at any:
//
//   - Fields and tags that the version lacks get their defaults.
//   - Null records become empty, since librdkafka cannot read null ones. So does any null that the
//     version does not allow.
//   - An empty error message becomes null, since it would hide the client's own text for the code.
//
// Fit leaves two kinds of field that the version lacks, and encoding then fails: one with an error
// code that no field of the version carries, and a topic's name or id if the other is not set.
//
// It writes into none of the arrays of resp, which may be shared with a cache or another response:
// to change an element, it gives resp a copy of the array.
func Fit(resp wire.Response, version int16) {
	if m := fitPlans.For(resp, version); m.Plan != nil {
		m.Plan.fit(m.At, new(layout.Arena))
	}
}

var fitPlans = layout.Plans[fitPlan]{Build: func(m wire.Message, s *layout.Struct, version int16) *fitPlan {
	return newFitPlan(s, version, m.Schema().Flexible(version))
}}

// A fitPlan lists what can be wrong with a struct at one version.
type fitPlan struct {
	layout  *layout.Struct
	version int16
	noTags  bool // the version is not flexible
	checks  []fitCheck
}

// A fitCheck is one way in which one field can be wrong.
type fitCheck struct {
	field *layout.Field
	fault fitFault
	inner *fitPlan // for faultWithin
}

type fitFault uint8

const (
	faultSet     fitFault = iota // the version lacks the field
	faultSetPair                 // likewise, but it stays if the topic would be left with neither name nor id
	faultSetCode                 // likewise, but it stays if no other field has its error codes
	faultNull                    // it should be empty
	faultEmpty                   // it should be null
	faultWithin                  // it is a struct, or an array of them
)

func newFitPlan(s *layout.Struct, version int16, flexible bool) *fitPlan {
	p := &fitPlan{layout: s, version: version, noTags: !flexible}
	for k := range s.Fields {
		f := &s.Fields[k]
		mayBeNull := f.NullableVersions.Has(version)
		isStruct := f.Child != nil && !f.Array
		isMessage := f.Type == wire.TypeString && !f.Array && strings.HasSuffix(f.GoName, "ErrorMessage")
		switch {
		case !f.Versions.Has(version) && f.HoldsCode():
			p.checks = append(p.checks, fitCheck{field: f, fault: faultSetCode})
		case !f.Versions.Has(version) && f.Pair != nil && f.Pair.Versions.Has(version):
			p.checks = append(p.checks, fitCheck{field: f, fault: faultSetPair})
		case !f.Versions.Has(version):
			p.checks = append(p.checks, fitCheck{field: f, fault: faultSet})
		case f.NullableVersions != "" && !isStruct && (f.Type == wire.TypeRecords || !mayBeNull):
			p.checks = append(p.checks, fitCheck{field: f, fault: faultNull})
		case isMessage && mayBeNull:
			p.checks = append(p.checks, fitCheck{field: f, fault: faultEmpty})
		}
		if f.Child == nil || !f.Versions.Has(version) {
			continue
		}
		if inner := newFitPlan(f.Child, version, flexible); inner.noTags || len(inner.checks) > 0 {
			p.checks = append(p.checks, fitCheck{f, faultWithin, inner})
		}
	}
	return p
}

// one is the struct at m as a list.
func one(m mem.Place) mem.List { return mem.List{First: m, Len: 1} }

// fits reports whether the struct at m needs no change.
func (p *fitPlan) fits(m mem.Place) bool { return p.allFit(one(m), 0) }

// allFit is fits for structs of the given size. It makes each check of all of them in turn.
func (p *fitPlan) allFit(structs mem.List, size int) bool {
	for k := range p.checks {
		if p.nextFailing(&p.checks[k], structs, size, 0) < structs.Len {
			return false
		}
	}
	for k := 0; p.noTags && k < structs.Len; k++ {
		if len(*p.layout.UnknownTagsAt(structs.At(k, size))) > 0 {
			return false
		}
	}
	return true
}

// nextFailing returns the index, from k on, of the first struct that has the fault which c looks for,
// or else structs.Len.
func (p *fitPlan) nextFailing(c *fitCheck, structs mem.List, size, k int) int {
	f := c.field
	switch c.fault {
	case faultSet:
		return next(structs, size, k, f.IsSetAt)
	case faultSetPair:
		return next(structs, size, k, func(m mem.Place) bool { return f.IsSetAt(m) && (f.Pair.NamesAt(m) || !f.NamesAt(m)) })
	case faultSetCode:
		return next(structs, size, k, func(m mem.Place) bool { return f.IsSetAt(m) && !p.layout.LosesCodeAt(m, f, p.version) })
	case faultNull: // a null that holds a value is the caller's mistake, which encoding reports
		return next(structs, size, k, func(m mem.Place) bool { return f.NullAt(m) && f.IsZeroAt(m) })
	case faultEmpty:
		return next(structs, size, k, func(m mem.Place) bool { return *f.ValidAt(m) && *f.ValueAt(m).Text() == "" })
	}
	for ; k < structs.Len; k++ {
		m := structs.At(k, size)
		if within := f.ValuesAt(m); within.Len > 0 && !f.NullAt(m) && !c.inner.allFit(within, f.Size) {
			break
		}
	}
	return k
}

func next(structs mem.List, size, k int, holds func(mem.Place) bool) int {
	for k < structs.Len && !holds(structs.At(k, size)) {
		k++
	}
	return k
}

// fit changes the struct at m. To change an element of one of its arrays, it copies the array into arena.
func (p *fitPlan) fit(m mem.Place, arena *layout.Arena) { p.fitAll(one(m), 0, arena) }

// fitAll is fit for structs of the given size.
func (p *fitPlan) fitAll(structs mem.List, size int, arena *layout.Arena) {
	for i := range p.checks {
		c := &p.checks[i]
		for k := p.nextFailing(c, structs, size, 0); k < structs.Len; k = p.nextFailing(c, structs, size, k+1) {
			c.mend(structs.At(k, size), arena)
		}
	}
	for k := 0; p.noTags && k < structs.Len; k++ {
		if tags := p.layout.UnknownTagsAt(structs.At(k, size)); len(*tags) > 0 {
			*tags = nil
		}
	}
}

func (c *fitCheck) mend(m mem.Place, arena *layout.Arena) {
	f := c.field
	switch c.fault {
	case faultSet, faultSetPair, faultSetCode:
		f.SetDefaultAt(m)
	case faultNull:
		f.SetValidAt(m, true)
		if f.HoldsBytes() && !f.Array {
			*f.ValueAt(m).Bytes() = []byte{}
		}
	case faultEmpty:
		*f.ValidAt(m) = false
	case faultWithin:
		if f.Array {
			arena.Detach(f, m)
		}
		c.inner.fitAll(f.ValuesAt(m), f.Size, arena)
	}
}
