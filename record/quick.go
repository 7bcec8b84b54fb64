package record

// next is the short path of Next: a sound record, in a batch that is already open, whose varints
// are short. It calls nothing, so its values stay in registers. At anything else it gives up
// before it has moved, and nextSlow reads the same record again.
func (s *Scanner) next(crossBatches bool) bool {
	if !s.quick || s.left == 0 {
		return s.nextSlow(crossBatches)
	}
	b, r := s.data, &s.record
	u, i := shortVarint(b, uint(s.pos))
	end := i + u>>1
	if u&1 != 0 || end > uint(len(b)) || s.left == 1 && end != uint(len(b)) {
		return s.nextSlow(crossBatches)
	}
	b = b[:end:end]

	u, i = shortVarint(b, i+1) // past the attributes, which are unused
	r.Timestamp = s.timestamp(unzigzag(uint64(u)))
	u, i = shortVarint(b, i)
	r.Offset = s.batch.BaseOffset + unzigzag(uint64(u))
	u, i = shortVarint(b, i)
	r.Key, i = shortBytes(b, i, u)
	u, i = shortVarint(b, i)
	r.Value, i = shortBytes(b, i, u)

	u, i = shortVarint(b, i)
	if u == 0 {
		r.Headers = nil
	} else {
		n := u >> 1
		if u&1 != 0 || n > uint(len(s.headers)) {
			return s.nextSlow(crossBatches)
		}
		headers := s.headers[:n:n]
		r.Headers = headers
		for k := range headers {
			h := &headers[k]
			if u, i = shortVarint(b, i); u&1 != 0 {
				return s.nextSlow(crossBatches)
			}
			h.Key, i = shortBytes(b, i, u)
			u, i = shortVarint(b, i)
			h.Value, i = shortBytes(b, i, u)
		}
	}
	if i != uint(len(b)) || r.Offset < s.from {
		return s.nextSlow(crossBatches)
	}
	s.pos = len(b)
	s.left--
	return true
}

// gaveUp is an index past the end of any slice. Every read at it gives it again, so one check
// at the end of a record stands for all its fields.
const gaveUp = ^uint(0)>>1 + 1

// shortVarint reads a varint of one or two bytes at b[i], still in zigzag form: twice the
// value, or odd if the value is negative.
func shortVarint(b []byte, i uint) (u, next uint) {
	if i < uint(len(b)) {
		if u = uint(b[i]); u < 0x80 {
			return u, i + 1
		}
		if i++; i < uint(len(b)) && b[i] < 0x80 {
			return u&0x7f | uint(b[i])<<7, i + 1
		}
	}
	return 0, gaveUp
}

// shortBytes returns the bytes at b[i] whose length shortVarint has read as u.
func shortBytes(b []byte, i, u uint) (v []byte, next uint) {
	if u&1 != 0 {
		return nil, i
	}
	if end := i + u>>1; i <= end && end <= uint(len(b)) {
		return b[i:end:end], end
	}
	return nil, gaveUp
}
