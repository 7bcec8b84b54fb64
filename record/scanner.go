package record

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/kcodec/kcodec/internal/batchheader"
)

// A Scanner reads the records of one record set after another:
//
//	s.Reset(partition.Records)
//	for s.Next() {
//		use(s.Record())
//	}
//	if err := s.Err(); err != nil { ... }
//
// A batch's checksum is verified before any of its records is given out. Records are then parsed
// one at a time, so a batch that was written wrongly, with a checksum to match, gives the records
// before the fault and then the error.
//
// The zero value reads uncompressed sets. A Scanner serves one goroutine at a time. A copy works on
// its own, unless it was made in the middle of a scan. A Scanner keeps a buffer of up to twice the
// largest batch that it has inflated, plus 128 KiB with zstd.
type Scanner struct {
	// Decompressor inflates compressed batches. Without one they give ErrNoDecompressor.
	Decompressor Decompressor
	// ControlRecords makes Next give the records of control batches too; Batch tells them apart.
	ControlRecords bool
	// IgnoreChecksums reads batches without verifying them, as Java's check.crcs=false does.
	// It is for servers that leave the checksum unset, and for salvaging damaged data.
	IgnoreChecksums bool

	record   Record
	headers  []Header // the memory of record.Headers, as far as this set has used it
	inflated []byte
	aborted  abortedTransactions
	owner    string  // the type to name in errors, if the Scanner is part of another
	address  uintptr // of the Scanner that the buffers belong to; a pointer would move it to the heap
	scan
}

// scan is the state that Reset discards.
type scan struct {
	set        []byte
	loan       uint64 // 0 unless set is borrowed
	start, end int    // of the current batch in set
	batch      Batch

	data  []byte // the batch's records, inflated; if compressed, nil until the first is wanted
	pos   int    // of the next record in data
	left  int    // records of the batch that are still to be read
	fast  []byte // data and what lies after it, if the fast path of Next may read it
	shift int64  // from the offsets inside a legacy message to those of the log

	// A record's timestamp is timeBase + delta&timeMask, which spares a branch on LogAppendTime.
	timeBase, timeMask int64

	from    int64 // the lowest offset to give out
	inBatch bool  // NextInBatch is running; as an argument it would cost the fast path a register

	unused skips // called since the last read
	lost   skips // called at a time when they could have no effect

	passed    int64 // the offset after the batch before the current one
	hasPassed bool
	truncated bool
	malformed bool // err is about the record at pos
	err       error
}

// Reset starts on a record set. The Scanner never writes to set, which must stay unchanged while it
// is read. SkipBelow and SkipAborted apply to one set, so they come after Reset: if they come just
// before it, the scan fails.
func (s *Scanner) Reset(set []byte) {
	s.ownBuffers()
	s.scan = scan{set: set, from: math.MinInt64, lost: s.skipsMeantFor(set)}
	s.record = Record{}
	clear(s.headers) // stale views would keep earlier sets alive
	s.headers = s.headers[:0]
	s.aborted.reset()
}

// ownBuffers makes a copy of a Scanner let go of the original's buffers.
func (s *Scanner) ownBuffers() {
	if address := uintptr(reflect.ValueOf(s).UnsafePointer()); s.address != address {
		s.address, s.headers, s.inflated = address, nil, nil
		s.aborted.ahead, s.aborted.open = slices.Clone(s.aborted.ahead), maps.Clone(s.aborted.open)
	}
}

// Next moves to the next data record, through as many batches as it takes. It returns false at
// the end of the set, at a batch that is cut off, and on an error.
func (s *Scanner) Next() bool { return s.next() }

// NextInBatch is like Next, but returns false at the end of the current batch.
func (s *Scanner) NextInBatch() bool {
	s.inBatch = true
	ok := s.next()
	s.inBatch = false
	return ok
}

// NextBatch moves to the next batch, past whatever is unread of the current one. It stops at
// every batch: empty, control and skipped ones too. It verifies the checksum, but leaves data
// of magic 2 compressed until Next or NextInBatch wants a record.
func (s *Scanner) NextBatch() bool {
	if s.err != nil {
		return false
	}
	s.unused = 0
	if s.lost != 0 {
		return s.failSkips()
	}
	if s.start < s.end {
		s.passed, s.hasPassed = offsetAfter(s.batch.LastOffset), true
	} else {
		s.ownBuffers()
	}
	s.start, s.data, s.pos, s.left, s.fast = s.end, nil, 0, 0, nil

	err := s.openBatch()
	for err != nil && errors.Is(err, ErrChecksum) && s.passDamage() {
		s.data = nil
		err = s.openBatch()
	}
	if err != nil {
		return s.fail(s.start, err)
	}
	if s.start == s.end {
		s.truncated = s.start < len(s.set)
		return false
	}
	s.left = s.batch.Count
	switch b := &s.batch; {
	case s.aborted.any() && s.isAborted(), b.LastOffset < s.from, b.Count == 0:
		s.left = 0
	case b.Magic == 2 && b.Compression == Uncompressed:
		s.setData(b.Raw[batchheader.Size:])
	}
	return s.err == nil
}

// openBatch verifies the batch at s.start and moves s.end past it, unless it is cut off.
func (s *Scanner) openBatch() error {
	raw, err := batchheader.First(s.set[s.start:])
	if raw == nil {
		return err
	}
	if !s.IgnoreChecksums {
		if err := verify(raw); err != nil {
			return err
		}
	}
	if raw[batchheader.AtMagic] == 2 {
		err = s.batch.parse(raw)
	} else {
		err = s.openLegacy(raw)
	}
	if err == nil {
		s.end += len(raw)
	}
	return err
}

// passDamage moves past a batch with a wrong checksum, if none of its records can be wanted.
// What that batch says of its offsets proves nothing, so the next sound one must start at or
// below the offset given to SkipBelow.
func (s *Scanner) passDamage() bool {
	for at := s.start; ; {
		raw, _ := batchheader.First(s.set[at:])
		if raw == nil {
			return false
		}
		if at > s.start && verify(raw) == nil {
			offset := int64At(raw, 0)
			below := int64At(s.set, s.start) < offset && offset <= s.from
			if !below || s.aborted.anyBelow(offset) { // the damage may hide an abort marker
				return false
			}
			s.start, s.end = at, at
			return true
		}
		at += len(raw)
	}
}

// Record returns the current record. It is valid, with the bytes that it points to, until the
// Scanner moves on. Do not change it.
func (s *Scanner) Record() *Record { return &s.record }

// Offset returns the offset of the current record.
func (s *Scanner) Offset() int64 { return s.Record().Offset }

// Batch returns the current batch. It is valid until the Scanner moves on. Do not change it.
func (s *Scanner) Batch() *Batch { return &s.batch }

// NextOffset returns the offset to fetch next. It is past the batches that have been read, empty,
// control and skipped ones too, and never below the offset given to SkipBelow. In the middle of a
// batch it is just past the current record, so a caller may stop at any time and lose nothing.
// After an error it is past the last sound batch. If nothing has been passed, ok is false.
func (s *Scanner) NextOffset() (offset int64, ok bool) {
	offset, ok = s.passed, s.hasPassed
	switch {
	case s.err != nil || s.start == s.end:
	case s.left == 0:
		offset, ok = offsetAfter(s.batch.LastOffset), true
	case s.left < s.batch.Count:
		offset, ok = min(offsetAfter(s.record.Offset), s.batch.LastOffset), true
	}
	if !ok {
		return 0, false
	}
	return max(offset, s.from), true
}

// Truncated reports whether the scan has ended at a batch that is cut off. That is no error:
// brokers cut a set at the size that was asked for. But if the offset has not moved either,
// the first batch is larger than that size, and only a fetch of more bytes makes progress.
func (s *Scanner) Truncated() bool { return s.truncated }

// Err returns the [*Error] that ended the scan, or nil.
func (s *Scanner) Err() error { return s.err }

func offsetAfter(offset int64) int64 { return min(offset, math.MaxInt64-1) + 1 }

// fail ends the scan in the current batch, and returns false.
func (s *Scanner) fail(position int, err error) bool {
	s.err = &Error{BatchOffset: int64At(s.set, s.start), Position: position, Err: err}
	s.left, s.fast = 0, nil
	return false
}

// nextGeneral does all that the fast path leaves: it inflates, skips, reads records of any shape,
// and finds the cause of an error.
func (s *Scanner) nextGeneral() bool {
	s.unused = 0
	if s.lost != 0 {
		return s.failSkips()
	}
	for {
		for s.left == 0 {
			if s.inBatch || !s.NextBatch() {
				return false
			}
		}
		if !s.read() {
			return false
		}
		if s.record.Offset >= s.from && (!s.batch.Control || s.ControlRecords) {
			return true
		}
	}
}

// read parses the next record of a batch that has one left.
func (s *Scanner) read() bool {
	if s.batch.Magic < 2 {
		s.readLegacy()
		return true
	}
	if !s.load() {
		return false
	}
	if err := s.parseRecord(); err != nil {
		s.malformed = true
		position := s.start
		if s.batch.Compression == Uncompressed {
			position += batchheader.Size + s.pos
		}
		return s.fail(position, fmt.Errorf("record %d of %d: %w", s.batch.Count-s.left+1, s.batch.Count, err))
	}
	return true
}

// load makes the records of the current batch ready to be read, unless they are already.
func (s *Scanner) load() bool {
	if s.data != nil {
		return true
	}
	data, err := s.inflate(s.batch.Raw[batchheader.Size:])
	if err != nil {
		return s.fail(s.start, err)
	}
	s.setData(data)
	return true
}

// setData starts on the inflated records of a batch of magic 2.
func (s *Scanner) setData(data []byte) {
	b := &s.batch
	s.data, s.timeBase, s.timeMask = data, b.BaseTimestamp, -1
	if b.LogAppendTime {
		s.timeBase, s.timeMask = b.MaxTimestamp, 0
	}
	// The fast path leaves nothing out, so no offset that it reads may be below s.from.
	if !b.Control && s.from <= b.BaseOffset && b.BaseOffset <= math.MaxInt64-tooLong {
		s.fast = data[:cap(data)]
		if b.Compression == Uncompressed {
			s.fast = s.set[s.start+batchheader.Size:]
		}
	}
}

// readCopy copies the current batch's loaded records into buf, and makes the Scanner read them there.
func (s *Scanner) readCopy(buf []byte) []byte {
	s.data = append(slices.Grow(buf[:0], len(s.data)+windowSize), s.data...)
	if s.fast != nil {
		s.fast = s.data[:cap(s.data)]
	}
	return s.data
}

// inflate undoes the current batch's compression, if it has any.
func (s *Scanner) inflate(src []byte) ([]byte, error) {
	codec := s.batch.Compression
	if codec == Uncompressed {
		return src, nil
	}
	if s.Decompressor == nil {
		return nil, errNoCodec(ErrNoDecompressor, codec, cmp.Or(s.owner, "Scanner")+".Decompressor")
	}
	out, err := s.Decompressor.Decompress(s.inflated[:0], src, codec, s.batch.Magic)
	if err != nil {
		return nil, err
	}
	s.inflated = out
	return out, nil
}
