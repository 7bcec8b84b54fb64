package record

// next is the fast path of Next. It reads a record of the usual shape: under 1 MiB, within 17
// minutes of the base timestamp, with a key and header values under 128 bytes, and with fewer than
// 64 headers whose keys are under 64 bytes. At anything else, damage included, it gives up before
// it has moved, and nextGeneral reads the same record.
//
// It calls nothing on the way, so that its values stay in registers. It reads through windows of
// a fixed size, and the masks on i change nothing: both show the compiler that no bounds check is
// needed, which makes records with headers 20% faster to read. Whether the fields lay within the
// record is checked once, at the end.
func (s *Scanner) next() bool {
	if s.left == 0 && (s.inBatch || !s.NextBatch()) {
		return false
	}
	b, r, pos := s.fast[:len(s.fast):len(s.fast)], &s.record, s.pos
	if uint(pos) >= uint(len(b)) || len(b)-pos < windowSize {
		return s.nextGeneral()
	}
	b = b[pos:]
	w := (*window)(b)
	size, i := w.varint(0)
	end := i + size>>1
	pos += int(end)
	timestamp, i := w.varint(i&3 + 1) // past the attributes, which are unused
	offset, i := w.varint(i & 7)
	if (size|offset)&(tooLong|1)|timestamp&tooLong != 0 || pos > len(s.data) || s.left == 1 && pos != len(s.data) {
		return s.nextGeneral()
	}
	r.Timestamp = s.timestamp(unzigzag(uint64(timestamp)))
	r.Offset = s.batch.BaseOffset + int64(offset>>1)

	i &= 15
	if u := uint(w[i]); u&notUnder64 != 0 {
		switch {
		case u == null:
			r.Key, i = nil, i+1
		case u&1 == 0 && w[i+1] == 1: // 64 to 127
			r.Key, i = w.bytes(i+2, u>>1)
		default:
			return s.nextGeneral()
		}
	} else {
		r.Key, i = w.bytes(i+1, u>>1)
	}

	u, i := w.varint(i & 255)
	b = b[i&255:]
	n := int(u >> 1)
	if uint(len(b)) < uint(n+windowSize) {
		return s.nextGeneral()
	}
	w = (*window)(b[n : n+windowSize : n+windowSize])
	if u&(tooLong|1) == 0 {
		r.Value = b[:n:n]
	} else if u == null {
		r.Value = nil
	} else {
		return s.nextGeneral()
	}
	headersSize := end - i - uint(n)

	u, i = uint(w[0]), 1
	if u == 0 {
		r.Headers = nil
	} else if count := u >> 1; u&notUnder64 == 0 && count <= uint(len(s.headers)) {
		headers := s.headers[:count:count]
		r.Headers = headers
		for {
			h := &headers[0]
			i &= 127
			if u = uint(w[i]); u&notUnder64 != 0 {
				return s.nextGeneral()
			}
			h.Key, i = w.bytes(i+1, u>>1)
			if u := uint(w[i]); u&notUnder64 != 0 {
				switch {
				case u == null:
					h.Value, i = nil, i+1
				case u&1 == 0 && w[i+1] == 1:
					h.Value, i = w.bytes(i+2, u>>1)
				default:
					return s.nextGeneral()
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
				if i > headersSize || at+windowSize > uint(len(s.fast)) {
					return s.nextGeneral()
				}
				w, headersSize, i = (*window)(s.fast[at:]), headersSize-i, 0
			}
		}
	} else {
		return s.nextGeneral()
	}

	if i != headersSize {
		return s.nextGeneral()
	}
	s.pos = pos
	s.left--
	return true
}

// The fast paths keep varints in zigzag form: twice the value, or odd if it is negative.
// The bytes 0x80|x, 0x01 stand for the same number as 0x80|x alone, which covers 64 to 127.
// Reading keys and header values that way, and not with window.varint, gains 6%.
const (
	null       = 1       // the length -1
	notUnder64 = 0x81    // neither bit is set in the lengths 0 to 63, which take one byte
	tooLong    = 1 << 21 // set by window.varint if the varint goes on
)

// A window is the bytes from some place in a batch on. It may reach past the batch, into the rest
// of the set or the spare room of the Scanner's buffer.
type window [windowSize]byte

const windowSize = 400 // enough for the longest header that starts below 128

// varint reads up to three bytes.
func (w *window) varint(i uint) (u, next uint) {
	if u = uint(w[i]); u >= 0x80 {
		if u = u&0x7f | uint(w[i+1])<<7; u < 1<<14 {
			return u, i + 2
		}
		return u&0x3fff | uint(w[i+2])<<14, i + 3
	}
	return u, i + 1
}

func (w *window) bytes(i, n uint) (b []byte, next uint) { return w[i:][:n:n], i + n }
