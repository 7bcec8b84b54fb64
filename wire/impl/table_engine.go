package impl

import "sync/atomic"

// An engine is what a Table has worked out for encoding and decoding.
type engine struct {
	plans  []atomic.Pointer[plan] // of the message, by version less the first; each is made on first use
	arrays []int                  // the offsets of the message's outermost arrays of structs
}

// started returns the engine, which it makes on first use.
func (t *Table) started() *engine {
	t.starting.Do(func() {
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
	})
	return t.engine.Load()
}

// plan returns the message's plan, or nil if the version is unknown.
func (t *Table) plan(version int16) *plan {
	e, k := t.started(), int(version)-int(t.Schema.MinVersion)
	if uint(k) >= uint(len(e.plans)) {
		return nil
	}
	p := e.plans[k].Load()
	if p == nil {
		p = planner{version, t.Schema.Flexible(version), map[*shape]*plan{}}.plan(t.shapes[0])
		e.plans[k].Store(p)
	}
	return p
}

// planned is plan, small enough to be inlined, for a plan that has been made.
func (t *Table) planned(version int16) *plan {
	if e, k := t.engine.Load(), int(version-t.Schema.MinVersion); e != nil && uint(k) < uint(len(e.plans)) {
		return e.plans[k].Load()
	}
	return nil
}
