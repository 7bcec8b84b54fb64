package record

import "fmt"

// fields reads the fields of a record or a legacy message in turn. It keeps the first error,
// after which every read gives zero. As in Kafka, any negative length means null.
type fields struct {
	b   []byte
	i   int
	err error
}

func (f *fields) left() int { return len(f.b) - f.i }

func (f *fields) fail(name string, err error) {
	if f.err == nil {
		f.i, f.err = len(f.b), fmt.Errorf("%s: %w", name, err)
	}
}

func (f *fields) failLength(name string, need int) {
	switch {
	case f.err != nil:
	case need < 0:
		f.fail(name, errMalformed("length %d is negative", need))
	default:
		f.fail(name, errShort(need, f.left()))
	}
}

func unzigzag(u uint64) int64 { return int64(u>>1) ^ -int64(u&1) }

// uvarint reads at most maxBytes. Like Kafka, it drops the bits of the last that do not fit.
func (f *fields) uvarint(name string, maxBytes int) uint64 {
	var u uint64
	for k, c := range f.b[f.i:] {
		u |= uint64(c&0x7f) << (7 * k & 63)
		if c < 0x80 {
			f.i += k + 1
			return u
		}
		if k+1 == maxBytes {
			f.fail(name, errMalformed("varint is longer than %d bytes", maxBytes))
			return 0
		}
	}
	f.failLength(name, f.left()+1)
	return 0
}

func (f *fields) varint(name string) int { return int(unzigzag(uint64(uint32(f.uvarint(name, 5))))) }

func (f *fields) take(name string, n int) []byte {
	if uint(n) > uint(f.left()) {
		f.failLength(name, n)
		return nil
	}
	f.i += n
	return f.b[f.i-n : f.i : f.i]
}

// bytes reads a varint length and that many bytes.
func (f *fields) bytes(name string, nullable bool) []byte {
	if b, i := f.b, f.i; i+1 < len(b) { // most lengths take one or two bytes, and need no call
		u := uint(b[i])
		if i++; u >= 0x80 {
			u = u&0x7f | uint(b[i])<<7
			i++
		}
		if end := i + int(u>>1); u&(1<<14|1) == 0 && end <= len(b) {
			f.i = end
			return b[i:end:end]
		}
	}
	n := f.varint(name)
	if n < 0 && nullable {
		return nil
	}
	return f.take(name, n)
}

// legacyBytes reads an int32 length and that many bytes.
func (f *fields) legacyBytes(name string) []byte {
	length := f.take(name, 4)
	if length == nil || int32At(length, 0) < 0 {
		return nil
	}
	return f.take(name, int(int32At(length, 0)))
}
