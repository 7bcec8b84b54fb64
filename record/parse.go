package record

import (
	"fmt"

	"github.com/kcodec/kcodec/wire"
)

// maxHeaders bounds the memory of one record: a header of 2 bytes takes 48 as a Header.
// A batch of Kafka's default maximum size cannot hold half as many uncompressed.
const maxHeaders = 1 << 20

// parseRecord reads the magic 2 record at s.pos, in any form that Kafka accepts.
func (s *Scanner) parseRecord() error {
	outer := fields{rest: s.data[s.pos:]}
	f := fields{rest: outer.take("length", int(outer.varint("length")))}
	if outer.err != nil {
		return outer.err
	}
	r := &s.record
	f.take("attributes", 1)
	r.Timestamp = s.timestamp(unzigzag(f.uvarint("timestamp delta", 10)))
	r.Offset = s.batch.BaseOffset + int64(f.varint("offset delta"))
	r.Key = f.nullable("key", f.varint("key"))
	r.Value = f.nullable("value", f.varint("value"))
	s.parseHeaders(&f)
	switch {
	case f.err != nil:
		return f.err
	case len(f.rest) > 0:
		return errMalformed("its length is %d bytes more than its fields take", len(f.rest))
	case s.left == 1 && len(outer.rest) > 0:
		return errMalformed("%d bytes follow the last record", len(outer.rest))
	}
	s.pos = len(s.data) - len(outer.rest)
	s.left--
	return nil
}

func (s *Scanner) parseHeaders(f *fields) {
	s.record.Headers = nil
	switch n := int(f.varint("header count")); {
	case n < 0:
		f.fail("header count", errMalformed("%d is negative", n))
	case n > len(f.rest)/2:
		f.fail("header count", fmt.Errorf("%w: %d headers cannot fit in %d bytes", wire.ErrTruncated, n, len(f.rest)))
	case n > maxHeaders:
		f.fail("header count", errManyHeaders(n))
	case n > 0:
		if n > len(s.headers) {
			s.headers = make([]Header, min(max(n, 2*len(s.headers)), maxHeaders))
		}
		s.record.Headers = s.headers[:n:n]
		for i := range n {
			s.headers[i].Key = f.take("header key", int(f.varint("header key")))
			s.headers[i].Value = f.nullable("header value", f.varint("header value"))
		}
	}
}

func (s *Scanner) timestamp(delta int64) int64 { return s.timeBase + delta&s.timeMask }

func unzigzag(u uint64) int64 { return int64(u>>1) ^ -int64(u&1) }

// fields reads the fields of a record or a legacy message in turn. It keeps the first error,
// after which every read gives zero.
type fields struct {
	rest []byte
	err  error
}

func (f *fields) fail(name string, err error) {
	if f.err == nil {
		f.rest, f.err = nil, fmt.Errorf("%s: %w", name, err)
	}
}

// uvarint reads at most maxBytes. Like Kafka, it drops the bits of the last that do not fit.
func (f *fields) uvarint(name string, maxBytes int) uint64 {
	var u uint64
	for i, c := range f.rest {
		u |= uint64(c&0x7f) << (7 * i & 63)
		if c < 0x80 {
			f.rest = f.rest[i+1:]
			return u
		}
		if i+1 == maxBytes {
			f.fail(name, errMalformed("varint is longer than %d bytes", maxBytes))
			return 0
		}
	}
	f.short(name, len(f.rest)+1)
	return 0
}

func (f *fields) varint(name string) int32 {
	return int32(unzigzag(uint64(uint32(f.uvarint(name, 5)))))
}

func (f *fields) int32(name string) int32 {
	if b := f.take(name, 4); b != nil {
		return int32At(b, 0)
	}
	return 0
}

func (f *fields) take(name string, n int) []byte {
	if n < 0 || n > len(f.rest) {
		f.short(name, n)
		return nil
	}
	b := f.rest[:n:n]
	f.rest = f.rest[n:]
	return b
}

// nullable is take for a field in which, as in Kafka, any negative length means null.
func (f *fields) nullable(name string, n int32) []byte {
	if n < 0 {
		return nil
	}
	return f.take(name, int(n))
}

func (f *fields) short(name string, need int) {
	switch {
	case f.err != nil:
	case need < 0:
		f.fail(name, errMalformed("length %d is negative", need))
	default:
		f.fail(name, errShort(need, len(f.rest)))
	}
}
