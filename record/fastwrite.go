package record

// Add adds a record at the next offset: the batch's BaseOffset for the first.
// The timestamp is in milliseconds since 1970. A nil key or value is null.
func (b *Builder) Add(timestamp int64, key, value []byte, headers ...Header) {
	// This is the fast path of writing, 1.3 times as fast as addGeneral. It takes a record whose
	// varints have at most two bytes, and whose key, header keys and header count are under 64.
	// It copies bytes last, so that few values have to survive a call.
	h := &b.batch
	if h.Count == 0 && h.BaseTimestamp == -1 {
		h.BaseTimestamp = timestamp
	}
	timestampDelta, offsetDelta := zigzag(timestamp-h.BaseTimestamp), uint64(b.nextDelta)<<1
	size := 6 + secondByte(timestampDelta) + secondByte(offsetDelta) + uint64(len(key)) + valueSize(value)
	short := len(key) | len(headers)
	for i := range headers {
		short |= len(headers[i].Key)
		size += 2 + uint64(len(headers[i].Key)) + valueSize(headers[i].Value)
	}
	dst := b.records[len(b.records):cap(b.records)]
	if !b.fast || b.self != b || short >= 64 || timestampDelta|offsetDelta|size<<1 >= 1<<14 || uint64(len(dst)) < size+outWindowSize+2 {
		b.addGeneral(&Record{Offset: h.BaseOffset + b.nextDelta, Timestamp: timestamp, Key: key, Value: value, Headers: headers})
		return
	}
	h.Count++
	h.LastOffset = max(h.LastOffset, h.BaseOffset+b.nextDelta)
	h.MaxTimestamp = max(h.MaxTimestamp, timestamp)
	b.nextDelta++
	b.records = b.records[:len(b.records)+int(1+secondByte(size<<1)+size)]

	w := (*outWindow)(dst)
	i := w.putVarint(0, size<<1)
	w[i] = 0 // the attributes, which are unused
	i = w.putVarint(i+1, timestampDelta)
	i = w.putVarint(i, offsetDelta)
	w[i] = byte(nullableLength(key))
	n := uint(len(key)) & 63
	dst = dst[w.putVarint(i+1+n, nullableLength(value)):]
	dst[len(value)] = byte(len(headers) << 1)
	if n > 0 {
		copy(w[i+1:][:n], key[:n])
	}
	copy(dst[:len(value)], value)
	if len(headers) > 0 {
		putShortHeaders(dst[len(value)+1:], headers)
	}
}

// putShortHeaders is the end of the fast path. dst has a window to spare after the headers.
func putShortHeaders(dst []byte, headers []Header) {
	for i := range headers {
		key, value := headers[i].Key, headers[i].Value
		w, n := (*outWindow)(dst), uint(len(key))&63
		w[0] = byte(n << 1)
		rest := dst[w.putVarint(1+n, nullableLength(value)):]
		dst = rest[len(value):]
		copy(w[1:][:n], key[:n])
		copy(rest[:len(value)], value)
	}
}

// secondByte is 1 if a varint in zigzag form needs more than one byte, and otherwise 0.
func secondByte(u uint64) uint64 { return (127 - u) >> 63 }

// valueSize leaves out the first byte of the value's length.
func valueSize(value []byte) uint64 { return secondByte(uint64(len(value))<<1) + uint64(len(value)) }

// An outWindow has room for a record or a header, up to the length of its value.
type outWindow [outWindowSize]byte

const outWindowSize = 128

// putVarint writes up to two bytes.
func (w *outWindow) putVarint(i uint, u uint64) (next uint) {
	if u < 0x80 {
		w[i] = byte(u)
		return i + 1
	}
	w[i], w[i+1] = byte(u)|0x80, byte(u>>7)
	return i + 2
}
