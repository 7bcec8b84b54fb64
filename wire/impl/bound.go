package impl

// Each slot of a reused message keeps the largest slices that it ever had, so elements that change
// places make it hold ever more. A decode that has grown a slice therefore measures the message,
// and if it holds too much, drops its slices and decodes again.

const (
	// A message may hold heldSlack bytes, plus heldFactor times what its largest decode has needed.
	// That leaves the allocator's rounding room within the documented 1 MiB plus four times.
	heldSlack  = 896 << 10
	heldFactor = 3.75

	// A need below this is not worth remembering.
	smallNeed = 16 << 10
)

// Into notes the total capacity of the message's outermost arrays of structs, before decoding.
func (d *Decoder) Into(capacity int) { d.state.Fresh = capacity == 0 }

// Settled reports whether decoding has succeeded, at position i, and there is nothing to measure.
func (d *Decoder) Settled(i int) bool {
	return i >= 0 && (d.state.Grown == 0 || d.state.Fresh && d.state.Grown < smallNeed)
}

// Shed drops the slices of the message m if it holds too much, after decoding has stopped at
// position i. It reports whether m must then be decoded again.
func (d *Decoder) Shed(t *Table, m any, i int) bool {
	s := &d.state
	if s.Grown == 0 {
		return false
	}
	held, needed := s.Grown, s.Grown
	if !s.Fresh {
		held, needed = t.root().measure(placeOf(m))
	}
	if i < 0 {
		needed = s.Grown // the lengths are partly those of earlier decodes
	}
	largest := max(needed, s.Largest[t.Schema.Name])
	if needed == largest && needed >= smallNeed && !s.OneCall {
		if s.Largest == nil {
			s.Largest = map[string]int{}
		}
		s.Largest[t.Schema.Name] = needed
	}
	if float64(held) <= heldSlack+heldFactor*float64(largest) {
		return false
	}
	t.root().disown(placeOf(m))
	return i >= 0
}

// measure returns the bytes of the slices that the struct at m owns, at every depth: all of them,
// and those in use.
func (s *shape) measure(m place) (held, used int) {
	for _, own := range s.owned {
		l := as[list](m.plus(own.at))
		held, used = held+l.cap*own.size, used+l.len*own.size
		for k := 0; own.child != nil && k < l.cap; k++ {
			h, u := own.child.measure(l.index(k, own.size))
			if held += h; k < l.len {
				used += u
			}
		}
	}
	return held, used
}
