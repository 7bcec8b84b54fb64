// Package tabledriven is the table engine: it encodes and decodes a message that has no straight-line
// code, under the same contract. Only generated code calls it.
package tabledriven

import (
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/internal/slab"
)

// A Codec joins a message's schema to its Go type. It is static data: what it needs beyond that is
// worked out on first use. The parameter m of its methods is a pointer to the message.
type Codec struct {
	Schema  *wire.Schema
	Message any // a nil pointer to the message

	starting sync.Once
	engine   atomic.Pointer[engine]
}

type engine struct {
	root  *layout.Struct
	slabs []reflect.Type         // of its arrays, by the number of their slab
	plans []atomic.Pointer[plan] // by version less the first; each is made on first use
}

func (c *Codec) started() *engine {
	c.starting.Do(func() {
		e := &engine{
			root:  layout.Of(reflect.TypeOf(c.Message).Elem(), c.Schema.Fields),
			slabs: []reflect.Type{slab.Tags: reflect.TypeFor[[]wire.Tag](), slab.Int32s: reflect.TypeFor[[]int32]()},
			plans: make([]atomic.Pointer[plan], int(c.Schema.MaxVersion)-int(c.Schema.MinVersion)+1),
		}
		e.list(e.root, map[*layout.Struct]bool{})
		c.engine.Store(e)
	})
	return c.engine.Load()
}

// list finds the arrays from s on.
func (e *engine) list(s *layout.Struct, met map[*layout.Struct]bool) {
	for k := range s.Fields {
		f := &s.Fields[k]
		if f.Array && !slices.Contains(e.slabs, f.Slice) {
			e.slabs = append(e.slabs, f.Slice)
		}
		if f.Child != nil && !met[f.Child] {
			met[f.Child] = true
			e.list(f.Child, met)
		}
	}
}

// plan returns the message's plan, or nil if the version is unknown.
func (c *Codec) plan(version int16) *plan {
	e, k := c.started(), int(version)-int(c.Schema.MinVersion)
	if uint(k) >= uint(len(e.plans)) {
		return nil
	}
	p := e.plans[k].Load()
	if p == nil {
		p = planner{version, c.Schema.Flexible(version), e.slabs, map[*layout.Struct]*plan{}}.plan(e.root)
		e.plans[k].Store(p)
	}
	return p
}

// planned is plan, small enough to be inlined, for a plan that has been made.
func (c *Codec) planned(version int16) *plan {
	if e, k := c.engine.Load(), int(version-c.Schema.MinVersion); e != nil && uint(k) < uint(len(e.plans)) {
		return e.plans[k].Load()
	}
	return nil
}
