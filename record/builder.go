package record

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/kcodec/kcodec/internal/batchheader"
	"github.com/kcodec/kcodec/internal/framing"
	"github.com/kcodec/kcodec/wire"
)

// A Builder writes batches of magic 2, one after another: Reset, add the records, AppendTo.
// It copies what it is given. A record that cannot be added makes AppendTo fail.
//
// The zero value is ready for a batch with the header of [NewBatch]. A Builder serves one
// goroutine at a time. A copy gets a buffer of its own at its first use.
type Builder struct {
	// Compressor deflates batches whose header names a codec. Without one they give ErrNoCompressor.
	Compressor Compressor

	batch     Batch
	records   []byte // room for the header, then the records
	nextDelta int64  // from the base offset to the one after the last record
	markers   int    // how many records the scanned control batch had, if this is a copy of one
	fast      bool   // the fast path may add to this batch
	err       error
	self      *Builder // the one that records belongs to
}

// Reset starts an empty batch with the header h, which comes from [NewBatch] or [Scanner.Batch].
// If h is a struct literal that names no producer, AppendTo fails: its zeros would claim producer 0.
//
// The records complete the header. LastOffset rises to cover them, and so does MaxTimestamp unless
// LogAppendTime is set. A BaseTimestamp of -1 becomes the first record's timestamp.
//
// A control batch from a Scanner must get its markers again, or AppendTo fails. To write it
// without them, set h.Count to 0. To edit a set, a [Rewriter] is simpler and keeps more.
func (b *Builder) Reset(h Batch) {
	if b.self != b {
		b.self, b.records = b, nil
	}
	b.fast = !h.Control && !h.LogAppendTime && h.BaseOffset <= math.MaxInt64-tooLong
	b.markers = 0
	if h.Control {
		b.markers = h.Count
	}
	b.batch, b.nextDelta, b.err = h, 0, nil
	if h.hasZeroProducer() {
		b.fast, b.err = false, errMalformed("the header is a struct literal, and so claims producer 0: start from record.NewBatch()")
	}
	b.records = slices.Grow(b.records[:0], batchheader.Size)[:batchheader.Size]
	b.batch.Magic, b.batch.Count, b.batch.LastOffset = 2, 0, max(h.LastOffset, h.BaseOffset)
}

// start prepares a Builder that is the zero value, or a copy.
func (b *Builder) start() {
	switch b.self {
	case b:
	case nil:
		b.Reset(NewBatch())
	default:
		b.self, b.records = b, slices.Clone(b.records)
	}
}

// AddMarker adds the record that ends a transaction, to a batch with Control and Transactional set.
func (b *Builder) AddMarker(timestamp int64, kind ControlType, coordinatorEpoch int32) {
	b.start()
	if b.err == nil && (!b.batch.Control || !b.batch.Transactional) {
		b.fast, b.err = false, errMalformed("a marker needs a batch with Control and Transactional set")
	}
	var key [4]byte // both start with an int16 version, 0
	var value [6]byte
	binary.BigEndian.PutUint16(key[2:], uint16(kind))
	binary.BigEndian.PutUint32(value[2:], uint32(coordinatorEpoch))
	b.Add(timestamp, key[:], value[:])
}

// AddRecord adds a record at its own offset, which must be past the last one added. That can leave
// gaps, as compaction does; a broker refuses them in a Produce request.
func (b *Builder) AddRecord(r *Record) {
	if r.Offset == b.batch.BaseOffset+b.nextDelta {
		b.Add(r.Timestamp, r.Key, r.Value, r.Headers...)
	} else {
		b.addGeneral(r)
	}
}

// addGeneral adds a record of any shape, or keeps the reason why it cannot.
func (b *Builder) addGeneral(r *Record) {
	b.start()
	h, offset, timestamp := &b.batch, r.Offset, r.Timestamp
	if h.Count == 0 && h.BaseTimestamp == -1 {
		h.BaseTimestamp = timestamp
	}
	var err error
	delta := offset - h.BaseOffset
	switch {
	case b.err != nil:
		return
	case offset < h.BaseOffset:
		err = errMalformed("offset %d is below the base offset", offset)
	case uint64(delta) < uint64(b.nextDelta):
		err = errMalformed("offset %d does not come after %d", offset, h.BaseOffset+b.nextDelta-1)
	case h.Control:
		_, err = r.ControlType()
	}
	if err == nil {
		b.records, err = appendRecord(b.records, r, timestamp-h.BaseTimestamp, delta)
	}
	if err != nil {
		b.fast, b.err = false, fmt.Errorf("record %d: %w", h.Count+1, err)
		return
	}
	b.nextDelta = delta + 1
	h.Count++
	h.LastOffset = max(h.LastOffset, offset)
	if !h.LogAppendTime {
		h.MaxTimestamp = max(h.MaxTimestamp, timestamp)
	}
}

// Count returns the number of records added.
func (b *Builder) Count() int { return b.batch.Count }

// Size returns the size of the batch so far, without compression.
func (b *Builder) Size() int { return max(len(b.records), batchheader.Size) }

// AppendTo appends the batch to dst, and leaves the Builder as it is. A batch with no records is
// written uncompressed, as Kafka writes it. On failure it returns dst as it came, and an [*Error].
//
// If the spare capacity of dst overlaps the batch that the header was scanned from, the result is
// in a new array, so that the scan can go on.
func (b *Builder) AppendTo(dst []byte) ([]byte, error) {
	b.start()
	codec := b.batch.Compression
	if b.batch.Count == 0 {
		codec = Uncompressed
	}
	out, err := dst, b.check(codec)
	if err == nil {
		if b.batch.Raw != nil {
			out = framing.Protect(dst, b.batch.Raw)
		}
		b.batch.putHeader(b.records, codec)
		out, err = appendSealed(out, b.records, b.Compressor)
	}
	if err != nil {
		return dst, &Error{BatchOffset: b.batch.BaseOffset, Position: -1, Err: err}
	}
	return out, nil
}

// check says why the batch cannot be written in the given codec.
func (b *Builder) check(codec Compression) error {
	switch h := &b.batch; {
	case b.err != nil:
		return b.err
	case !h.Compression.known():
		return errMalformed("unknown compression codec %d", h.Compression)
	case uint64(h.LastOffset-h.BaseOffset) > math.MaxInt32:
		return fmt.Errorf("%w: offset %d is more than 2^31-1 past the base offset", wire.ErrTooLarge, h.LastOffset)
	case h.Transactional && h.ProducerID < 0:
		return errMalformed("a transactional batch needs a ProducerID")
	case h.Count < b.markers:
		return errMalformed("the control batch would lose its marker: set Scanner.ControlRecords to copy it, or use a Rewriter")
	case codec != Uncompressed && b.Compressor == nil:
		return errNoCodec(ErrNoCompressor, codec, "Builder.Compressor")
	}
	return nil
}
