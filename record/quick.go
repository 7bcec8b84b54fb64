package record

// next is the short path of Next. It reads a record of the usual shape from a batch that is open:
// under 8 KiB, with its key and each header under 128 bytes, and not the last. At anything
// else it gives up before it has moved, and nextSlow reads the same record again.
//
// It is one function that calls nothing on the way, so that its values stay in registers. The
// masks on i change nothing: they show the compiler that no bounds check is needed. Whether the
// fields lay within the record, and the record within the batch, is checked once, at the end.
func (s *Scanner) next(crossBatches bool) bool {
	b, r, pos := s.quick[:len(s.quick):len(s.quick)], &s.record, s.pos
	if s.left <= 1 || uint(pos) >= uint(len(b)) || len(b)-pos < windowSize {
		return s.nextSlow(crossBatches)
	}
	b = b[pos:]
	w := (*window)(b)
	size, i := w.length(0)
	end := i + size>>1
	timestamp, i := w.delta(i&7 + 1) // past the attributes, which are unused
	offset, i := w.delta(i & 7)
	if size&(longLength|1) != 0 || (offset|timestamp&^1)&(longDelta|1) != 0 {
		return s.nextSlow(crossBatches)
	}
	r.Timestamp = s.timestamp(unzigzag(uint64(timestamp)))
	if r.Offset = s.batch.BaseOffset + int64(offset>>1); r.Offset < s.from {
		return s.nextSlow(crossBatches)
	}

	i &= 15
	if u := uint(w[i]); u&notTiny != 0 {
		switch {
		case u == null:
			r.Key, i = nil, i+1
		case u&1 == 0 && w[i+1] == 1:
			r.Key, i = w.bytes(i+2, u>>1)
		default:
			return s.nextSlow(crossBatches)
		}
	} else {
		r.Key, i = w.bytes(i+1, u>>1)
	}

	u, i := w.length(i & 255)
	b = b[i&255:]
	n := int(u >> 1)
	if len(b) < n+windowSize {
		return s.nextSlow(crossBatches)
	}
	w = (*window)(b[n : n+windowSize : n+windowSize])
	if u&(longLength|1) == 0 {
		r.Value = b[:n:n]
	} else if r.Value = nil; u != null {
		return s.nextSlow(crossBatches)
	}
	headersSize := end - i - uint(n)

	u, i = uint(w[0]), 1
	if u == 0 {
		r.Headers = nil
	} else if count := u >> 1; u&notTiny == 0 && count <= uint(len(s.headers)) {
		headers := s.headers[:count:count]
		r.Headers = headers
		for k := range headers {
			h := &headers[k]
			if i > 128 { // move the window on
				at := uint(pos) + end - headersSize + i
				if i > headersSize || at+windowSize > uint(len(s.quick)) {
					return s.nextSlow(crossBatches)
				}
				w, headersSize, i = (*window)(s.quick[at:]), headersSize-i, 0
			}
			if w[i]&notTiny != 0 {
				return s.nextSlow(crossBatches)
			}
			h.Key, i = w.bytes(i+1, uint(w[i])>>1)
			if u := uint(w[i]); u&notTiny != 0 {
				switch {
				case u == null:
					h.Value, i = nil, i+1
				case u&1 == 0 && w[i+1] == 1:
					h.Value, i = w.bytes(i+2, u>>1)
				default:
					return s.nextSlow(crossBatches)
				}
			} else {
				h.Value, i = w.bytes(i+1, u>>1)
			}
		}
	} else {
		return s.nextSlow(crossBatches)
	}

	if pos += int(end); i != headersSize || pos > len(s.data) {
		return s.nextSlow(crossBatches)
	}
	s.pos = pos
	s.left--
	return true
}

// The short path keeps varints in zigzag form: twice the value, or odd if it is negative.
// The bytes 0x80|x, 0x01 stand for the same number as 0x80|x alone, which covers 64 to 127.
const (
	null       = 1       // the length -1
	notTiny    = 0x81    // neither bit is set in the lengths 0 to 63, which take one byte
	longLength = 1 << 14 // set by length if the varint goes on
	longDelta  = 1 << 21 // set by delta if the varint goes on
)

// A window is the bytes from some place in a batch on. It may reach past the batch, into the rest
// of the set or the spare room of the Scanner's buffer.
type window [windowSize]byte

const windowSize = 400 // past the last byte of a header that starts at 128

// length reads a varint of up to two bytes.
func (w *window) length(i uint) (u, next uint) {
	if u = uint(w[i]); u >= 0x80 {
		return u&0x7f | uint(w[i+1])<<7, i + 2
	}
	return u, i + 1
}

// delta reads a varint of up to three bytes.
func (w *window) delta(i uint) (u, next uint) {
	if u = uint(w[i]); u >= 0x80 {
		if u = u&0x7f | uint(w[i+1])<<7; u < longLength {
			return u, i + 2
		}
		return u&0x3fff | uint(w[i+2])<<14, i + 3
	}
	return u, i + 1
}

func (w *window) bytes(i, n uint) (b []byte, next uint) { return w[i:][:n:n], i + n }
