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
	outer := fields{b: s.data, i: s.pos}
	f := fields{b: outer.bytes("length", false)}
	if outer.err != nil {
		return outer.err
	}
	r := &s.record
	f.take("attributes", 1)
	r.Timestamp = s.timestamp(unzigzag(f.uvarint("timestamp delta", 10)))
	r.Offset = s.batch.BaseOffset + int64(f.varint("offset delta"))
	r.Key = f.bytes("key", true)
	r.Value = f.bytes("value", true)
	s.parseHeaders(&f)
	switch {
	case f.err != nil:
		return f.err
	case f.left() > 0:
		return errMalformed("its length is %d bytes more than its fields take", f.left())
	case s.left == 1 && outer.left() > 0:
		return errMalformed("%d bytes follow the last record", outer.left())
	}
	s.pos = outer.i
	s.left--
	return nil
}

func (s *Scanner) parseHeaders(f *fields) {
	s.record.Headers = nil
	switch n := f.varint("header count"); {
	case n < 0:
		f.fail("header count", errMalformed("%d is negative", n))
	case n > f.left()/2:
		f.fail("header count", fmt.Errorf("%w: %d headers cannot fit in %d bytes", wire.ErrTruncated, n, f.left()))
	case n > maxHeaders:
		f.fail("header count", errManyHeaders(n))
	case n > 0:
		if n > cap(s.headers) {
			s.headers = make([]Header, 0, min(max(n, 2*cap(s.headers)), maxHeaders))
		}
		s.headers = s.headers[:max(n, len(s.headers))]
		s.record.Headers = s.headers[:n:n]
		for i := range n {
			s.headers[i].Key = f.bytes("header key", false)
			s.headers[i].Value = f.bytes("header value", true)
		}
	}
}

func (s *Scanner) timestamp(delta int64) int64 { return s.timeBase + delta&s.timeMask }
