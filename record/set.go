package record

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kcodec/kcodec/wire"
)

const (
	defaultMaxSetSize = 1 << 30

	// The sizes of a Record and a Header on a 64-bit machine.
	recordCost = 88
	headerCost = 48
)

// A Set holds records that outlive the Scanner's next step. [Scanner.AppendAll] fills it.
//
// It owns its records' headers and inflated bytes; the bytes of an uncompressed batch are not
// copied, unless they are borrowed ([Scanner.Borrow]). The records are valid until Reset, as long
// as the bytes that were not copied stay unchanged, and may go to other goroutines.
//
// The zero value is empty. A Set keeps its memory across Reset, so a reused one allocates nothing.
// It reuses only what it allocated itself: a copy of a Set starts on memory of its own.
type Set struct {
	// Records may be changed. Cutting it to Records[:0] is the same as Reset. After any other change
	// of its length or its array, the Set leaves the memory of these records to the caller.
	Records []Record

	// MaxSize is the most bytes that the records, their headers and the inflated batches may take
	// together; 0 means 1 GiB. A batch that does not fit gives [wire.ErrTooLarge], and takes no
	// room. If the set was empty, that batch needs a higher limit.
	MaxSize int

	self     *Set     // the one that the memory below belongs to
	records  []Record // Records, as the Set left it
	headers  []Header
	inflated []byte
}

// Reset empties the set. The records that it held must not be used afterwards.
func (s *Set) Reset() {
	s.Records = s.Records[:0]
	s.followCaller()
}

// followCaller catches up with what the caller has done to Records.
func (s *Set) followCaller() {
	own := s.self == s && cap(s.Records) > 0 && cap(s.records) > 0 && &s.Records[:1][0] == &s.records[:1][0]
	switch {
	case own && len(s.Records) == len(s.records) && len(s.Records) > 0:
	case own && len(s.Records) == 0, s.self == s && cap(s.Records)+cap(s.records) == 0:
		s.Records = s.records
		s.truncate(0, 0, 0)
	case own:
		s.records, s.headers, s.inflated = s.Records, nil, nil
	default:
		s.self, s.records, s.headers, s.inflated = s, nil, nil, nil
		s.Records = slices.Clip(s.Records)
	}
}

// truncate keeps that many records, headers and inflated bytes.
func (s *Set) truncate(records, headers, inflated int) {
	clear(s.Records[records:]) // stale views would keep the scanned bytes alive
	clear(s.headers[headers:])
	s.Records, s.headers, s.inflated = s.Records[:records], s.headers[:headers], s.inflated[:inflated]
	if s.records != nil {
		s.records = s.Records
	}
}

// AppendAll appends to dst the records that Next would still give, and returns [Scanner.Err].
// After an error, dst has the records that came before it. Continue from [Scanner.NextOffset].
func (s *Scanner) AppendAll(dst *Set) error {
	dst.followCaller()
	if s.left > 0 { // if the rest of this batch does not fit, what Next has given is not to be read again
		s.passed, s.hasPassed = s.NextOffset()
	}
	for s.left > 0 || s.NextBatch() {
		if s.left == 0 || !s.load() {
			continue
		}
		records, headers, inflated := len(dst.Records), len(dst.headers), len(dst.inflated)
		fits := s.appendBatch(dst)
		if len(dst.Records) > records { // so the array is the Set's own
			dst.records = dst.Records
		}
		if !fits {
			dst.truncate(records, headers, inflated) // NextOffset stays before these records
			s.fail(s.start, dst.errFull())
		}
	}
	return s.err
}

// appendBatch appends the rest of a loaded batch, and reports whether it stayed within the limit.
func (s *Scanner) appendBatch(dst *Set) bool {
	room := dst.maxSize() - int64(len(dst.Records))*recordCost - int64(len(dst.headers))*headerCost - int64(len(dst.inflated))
	if s.batch.Compression != Uncompressed || s.loan != 0 {
		if room -= int64(len(s.data)); room < 0 {
			return false
		}
		s.data = keep(&dst.inflated, s.data)
		if s.fast != nil {
			s.fast = dst.inflated[len(dst.inflated)-len(s.data) : cap(dst.inflated)]
		}
	}
	for r := &s.record; s.NextInBatch(); {
		if room -= recordCost + int64(len(r.Headers))*headerCost; room < 0 {
			return false
		}
		dst.Records = append(dst.Records, *r)
		if r.Headers != nil {
			dst.Records[len(dst.Records)-1].Headers = keep(&dst.headers, r.Headers)
		}
	}
	return true
}

func (s *Set) maxSize() int64 { return int64(cmp.Or(s.MaxSize, defaultMaxSetSize)) }

func (s *Set) errFull() error {
	what := "the records take"
	if len(s.Records) == 0 {
		what = "this batch alone takes"
	}
	return fmt.Errorf("%w: %s more than %d bytes, the limit in Set.MaxSize", wire.ErrTooLarge, what, s.maxSize())
}

// keep copies v to the end of a slab, and returns the copy. When the slab is full, earlier copies
// stay in the old array. The new one skips as much room, so that it can hold them all after Reset.
func keep[T any](slab *[]T, v []T) []T {
	start, end := len(*slab), len(*slab)+len(v)
	if end > cap(*slab) {
		*slab = make([]T, 0, max(end, start+end))
	}
	*slab = (*slab)[:end]
	kept := (*slab)[start:end:end]
	copy(kept, v)
	return kept
}
