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
	faultSet          fitFault = iota // the version lacks the field
	faultSetAndNeeded                 // likewise, but it may have to stay: see mustStay
	faultNull                         // it should be empty
	faultEmpty                        // it should be null
	faultWithin                       // it is a struct, or an array of them
)

func newFitPlan(s *layout.Struct, version int16, flexible bool) *fitPlan {
	p := &fitPlan{layout: s, version: version, noTags: !flexible}
	for k := range s.Fields {
		f := &s.Fields[k]
		mayBeNull := f.NullableVersions.Has(version)
		isStruct := f.Child != nil && !f.Array
		isMessage := f.Type == wire.TypeString && !f.Array && strings.HasSuffix(f.GoName, "ErrorMessage")
		switch {
		case !f.Versions.Has(version) && (f.Pair != nil || f.HoldsCode()):
			p.checks = append(p.checks, fitCheck{field: f, fault: faultSetAndNeeded})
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

// fits reports whether the struct at m needs no change.
func (p *fitPlan) fits(m mem.Place) bool {
	for k := range p.checks {
		if p.fails(&p.checks[k], m) {
			return false
		}
	}
	return !p.hasStrayTags(m)
}

func (p *fitPlan) hasStrayTags(m mem.Place) bool {
	return p.noTags && len(*p.layout.UnknownTagsAt(m)) > 0
}

// fails reports whether the struct at m has the fault that c looks for.
func (p *fitPlan) fails(c *fitCheck, m mem.Place) bool {
	f := c.field
	switch c.fault {
	case faultSet:
		return f.IsSetAt(m)
	case faultSetAndNeeded:
		return f.IsSetAt(m) && !p.mustStay(f, m)
	case faultNull: // a null that holds a value is the caller's mistake, which encoding reports
		return f.NullAt(m) && f.IsZeroAt(m)
	case faultEmpty:
		return *f.ValueAt(m).NullText() == wire.Some("")
	}
	if f.NullAt(m) {
		return false
	}
	structs := f.ValuesAt(m)
	for k := range structs.Len {
		if !c.inner.fits(structs.At(k, f.Size)) {
			return true
		}
	}
	return false
}

// fit changes the struct at m. To change an element of one of its arrays, it copies the array into arena.
func (p *fitPlan) fit(m mem.Place, arena *layout.Arena) {
	if p.hasStrayTags(m) {
		*p.layout.UnknownTagsAt(m) = nil
	}
	for k := range p.checks {
		if c := &p.checks[k]; p.fails(c, m) {
			c.mend(m, arena)
		}
	}
}

func (c *fitCheck) mend(m mem.Place, arena *layout.Arena) {
	f := c.field
	switch c.fault {
	case faultSet, faultSetAndNeeded:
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
		structs := f.ValuesAt(m)
		for k := range structs.Len {
			c.inner.fit(structs.At(k, f.Size), arena)
		}
	}
}

// mustStay reports whether dropping the field f, which the version lacks, from the struct at m would
// hide an error or leave a topic with neither name nor id.
func (p *fitPlan) mustStay(f *layout.Field, m mem.Place) bool {
	if f.Pair != nil && f.NamesAt(m) && !f.Pair.NamesAt(m) && f.Pair.Versions.Has(p.version) {
		return true
	}
	return p.layout.LosesCodeAt(m, f, p.version)
}
