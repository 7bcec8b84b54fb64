package record

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/kcodec/kcodec/record/internal/alias"
	"github.com/kcodec/kcodec/wire"
)

// A Builder writes batches of magic 2, one after another: Reset, add the records, AppendTo.
// It copies what it is given. A record that cannot be added makes AppendTo fail.
//
// The zero value is ready for a batch with the header of [NewBatch]. A Builder serves one
// goroutine at a time, and must not be copied after its first use.
type Builder struct {
	// Compressor deflates batches whose header names a codec. Without one they give ErrNoCompressor.
	Compressor Compressor

	batch   Batch // with Magic 0 until the first Reset
	records []byte
	last    int64 // the offset of the last record
	err     error

	// A header from a Scanner tells these about the batch that is being copied.
	source  []byte
	markers int
}

// Reset starts an empty batch with the header h, which comes from [NewBatch] or [Scanner.Batch].
//
// The records complete the header. LastOffset rises to cover them, and so does MaxTimestamp unless
// LogAppendTime is set. A BaseTimestamp of -1 becomes the first record's timestamp.
//
// A control batch from a Scanner must get its markers again, or AppendTo fails. To write it
// without them, set h.Count to 0. To edit a set, a [Rewriter] is simpler and keeps more.
func (b *Builder) Reset(h Batch) {
	b.source, b.markers = h.Raw, 0
	if h.Control {
		b.markers = h.Count
	}
	h.Magic, h.Count, h.Raw = 2, 0, nil
	h.LastOffset = max(h.LastOffset, h.BaseOffset)
	b.batch, b.records, b.err = h, b.records[:0], nil
}

func (b *Builder) start() {
	if b.batch.Magic == 0 {
		b.Reset(NewBatch())
	}
}

// Add adds a record at the next offset: the batch's BaseOffset for the first.
// The timestamp is in milliseconds since 1970. A nil key or value is null.
func (b *Builder) Add(timestamp int64, key, value []byte, headers ...Header) {
	offset := b.batch.BaseOffset
	if b.batch.Count > 0 {
		offset = b.last + 1
	}
	b.AddRecord(&Record{Offset: offset, Timestamp: timestamp, Key: key, Value: value, Headers: headers})
}

// AddMarker adds the record that ends a transaction, to a batch with Control and Transactional set.
func (b *Builder) AddMarker(timestamp int64, kind ControlType, coordinatorEpoch int32) {
	b.start()
	if b.err == nil && (!b.batch.Control || !b.batch.Transactional) {
		b.err = errMalformed("a marker needs a batch with Control and Transactional set")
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
	b.start()
	if b.err != nil {
		return
	}
	h := &b.batch
	if h.Count == 0 && h.BaseTimestamp == -1 {
		h.BaseTimestamp = r.Timestamp
	}
	timestampDelta, offsetDelta := r.Timestamp-h.BaseTimestamp, r.Offset-h.BaseOffset
	size := recordSize(r, timestampDelta, offsetDelta)
	if err := b.check(r, size); err != nil {
		b.err = fmt.Errorf("record %d: %w", h.Count+1, err)
		return
	}
	b.records, b.last = appendRecord(b.records, r, size, timestampDelta, offsetDelta), r.Offset
	h.Count++
	h.LastOffset = max(h.LastOffset, r.Offset)
	if !h.LogAppendTime {
		h.MaxTimestamp = max(h.MaxTimestamp, r.Timestamp)
	}
}

// check says why a record of the given encoded size cannot be added.
func (b *Builder) check(r *Record, size int64) error {
	switch {
	case r.Offset < b.batch.BaseOffset:
		return errMalformed("offset %d is below the base offset", r.Offset)
	case b.batch.Count > 0 && r.Offset <= b.last:
		return errMalformed("offset %d does not come after %d", r.Offset, b.last)
	case b.batch.Control:
		if _, err := r.ControlType(); err != nil {
			return err
		}
	}
	return checkLimits(b.records, r, size)
}

// Count returns the number of records added.
func (b *Builder) Count() int { return b.batch.Count }

// Size returns the size of the batch so far, without compression.
func (b *Builder) Size() int { return batchHeaderSize + len(b.records) }

// AppendTo appends the batch to dst, and leaves the Builder as it is. A batch with no records is
// written uncompressed, as Kafka writes it. On failure it returns dst as it came, and an [*Error].
//
// If the spare capacity of dst overlaps the batch that the header was scanned from, the result is
// in a new array, so that the scan can go on.
func (b *Builder) AppendTo(dst []byte) ([]byte, error) {
	b.start()
	h := b.batch
	if h.Count == 0 {
		h.Compression = Uncompressed
	}
	out, err := b.appendRecords(alias.Avoid(dst, b.source), h.Compression)
	if err != nil {
		return dst, &Error{BatchOffset: h.BaseOffset, Position: -1, Err: err}
	}
	h.putHeader(out[len(dst):])
	seal(out[len(dst):])
	return out, nil
}

// appendRecords appends room for the header, then the records.
func (b *Builder) appendRecords(dst []byte, codec Compression) ([]byte, error) {
	switch h := &b.batch; {
	case b.err != nil:
		return nil, b.err
	case !h.Compression.known():
		return nil, errMalformed("unknown compression codec %d", h.Compression)
	case uint64(h.LastOffset-h.BaseOffset) > math.MaxInt32:
		return nil, fmt.Errorf("%w: offset %d is more than 2^31-1 past the base offset", wire.ErrTooLarge, h.LastOffset)
	case h.Transactional && h.ProducerID < 0:
		return nil, errMalformed("a transactional batch needs a ProducerID")
	case h.Count < b.markers:
		return nil, errMalformed("the control batch would lose its marker: set Scanner.ControlRecords to copy it, or use a Rewriter")
	case codec != Uncompressed && b.Compressor == nil:
		return nil, errNoCodec(ErrNoCompressor, codec, "Builder.Compressor")
	}
	var room [batchHeaderSize]byte
	return appendBody(dst, room[:], b.records, codec, b.Compressor)
}
