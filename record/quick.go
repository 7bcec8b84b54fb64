package record

// next is the short path of Next. It reads a record of the usual shape from a batch that is open:
// not the last, under 8 KiB, within 17 minutes of the base timestamp, with a key and header values
// under 128 bytes and header keys under 64. At anything else it gives up before it has moved, and
// nextSlow reads the same record again.
//
// It is one function that calls nothing on the way, so that its values stay in registers. The
// masks on i and its conversions to uint8 change nothing: they show the compiler that no bounds
// check is needed. Whether the fields lay within the record is checked once, at the end.
func (s *Scanner) next() bool {
	b, r, pos := s.quick[:len(s.quick):len(s.quick)], &s.record, s.pos
	if s.left <= 1 || uint(pos) >= uint(len(b)) || len(b)-pos < windowSize {
		return s.nextSlow()
	}
	b = b[pos:]
	w := (*window)(b)
	size, i := w.length(0)
	end := i + size>>1
	pos += int(end)
	timestamp, i := w.delta(uint(uint8(i)) + 1) // past the attributes, which are unused
	offset, i := w.delta(uint(uint8(i)))
	if size&(longLength|1)|offset&(longDelta|1)|timestamp&longDelta != 0 || pos > len(s.data) {
		return s.nextSlow()
	}
	r.Timestamp = s.timestamp(unzigzag(uint64(timestamp)))
	r.Offset = s.batch.BaseOffset + int64(offset>>1)

	i &= 15
	if u := uint(w[i]); u&notTiny != 0 {
		switch {
		case u == null:
			r.Key, i = nil, i+1
		case u&1 == 0 && w[i+1] == 1:
			r.Key, i = w.bytes(i+2, u>>1)
		default:
			return s.nextSlow()
		}
	} else {
		r.Key, i = w.bytes(i+1, u>>1)
	}

	u, i := w.length(uint(uint8(i)))
	b = b[uint8(i):]
	n := int(u >> 1)
	if uint(len(b)) < uint(n+windowSize) {
		return s.nextSlow()
	}
	w = (*window)(b[n : n+windowSize : n+windowSize])
	if u&(longLength|1) == 0 {
		r.Value = b[:n:n]
	} else if r.Value = nil; u != null {
		return s.nextSlow()
	}
	headersSize := end - i - uint(n)

	u, i = uint(w[0]), 1
	if u == 0 {
		r.Headers = nil
	} else if count := u >> 1; u&notTiny == 0 && count <= uint(len(s.headers)) {
		headers := s.headers[:count:count]
		r.Headers = headers
		for {
			h := &headers[0]
			i &= 127
			u := uint(w[i])
			if u&notTiny != 0 {
				return s.nextSlow()
			}
			h.Key, i = w.bytes(i+1, u>>1)
			if u := uint(w[i]); u&notTiny != 0 {
				switch {
				case u == null:
					h.Value, i = nil, i+1
				case u&1 == 0 && w[i+1] == 1:
					h.Value, i = w.bytes(i+2, u>>1)
				default:
					return s.nextSlow()
				}
			} else {
				h.Value, i = w.bytes(i+1, u>>1)
			}
			if len(headers) <= 1 {
				break
			}
			headers = headers[1:]
			if i > 127 { // move the window on
				at := uint(pos) - headersSize + i
				if i > headersSize || at+windowSize > uint(len(s.quick)) {
					return s.nextSlow()
				}
				w, headersSize, i = (*window)(s.quick[at:]), headersSize-i, 0
			}
		}
	} else {
		return s.nextSlow()
	}

	if i != headersSize {
		return s.nextSlow()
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

const windowSize = 400 // enough for the longest header that starts below 128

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
