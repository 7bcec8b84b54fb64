package record

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/kcodec/kcodec/wire"
)

// maxRecordsSize keeps the length of a batch, and its size, within an int32.
const maxRecordsSize = math.MaxInt32 - batchHeaderSize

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
}

// Reset starts an empty batch with the header h, which comes from [NewBatch] or [Scanner.Batch].
//
// The records complete the header. LastOffset rises to cover them, and so does MaxTimestamp unless
// LogAppendTime is set. A BaseTimestamp of -1 becomes the first record's timestamp.
func (b *Builder) Reset(h Batch) {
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
	size := 1 + varintSize(timestampDelta) + varintSize(offsetDelta) +
		bytesSize(r.Key) + bytesSize(r.Value) + varintSize(int64(len(r.Headers)))
	for _, header := range r.Headers {
		size += bytesSize(header.Key) + bytesSize(header.Value)
	}
	total := varintSize(size) + size
	if err := b.check(r, total); err != nil {
		b.err = fmt.Errorf("record %d: %w", h.Count+1, err)
		return
	}

	dst := binary.AppendVarint(slices.Grow(b.records, int(total)), size)
	dst = binary.AppendVarint(append(dst, 0), timestampDelta) // after the attributes, which are unused
	dst = binary.AppendVarint(dst, offsetDelta)
	dst = appendNullable(appendNullable(dst, r.Key), r.Value)
	dst = binary.AppendVarint(dst, int64(len(r.Headers)))
	for _, header := range r.Headers {
		dst = appendNullable(appendBytes(dst, header.Key), header.Value)
	}
	b.records, b.last = dst, r.Offset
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
	case len(r.Headers) > maxHeaders:
		return errManyHeaders(len(r.Headers))
	case size > int64(maxRecordsSize-len(b.records)):
		return errBatchSize()
	case b.batch.Control:
		_, err := r.ControlType()
		return err
	}
	return nil
}

// Count returns the number of records added.
func (b *Builder) Count() int { return b.batch.Count }

// Size returns the size of the batch so far, without compression.
func (b *Builder) Size() int { return batchHeaderSize + len(b.records) }

// AppendTo appends the batch to dst, and leaves the Builder as it is. A batch with no records is
// written uncompressed, as Kafka writes it. On failure it returns dst as it came, and an [*Error].
func (b *Builder) AppendTo(dst []byte) ([]byte, error) {
	b.start()
	h := b.batch
	if h.Count == 0 {
		h.Compression = Uncompressed
	}
	out, err := b.appendRecords(dst, h.Compression)
	if err != nil {
		return dst, &Error{BatchOffset: h.BaseOffset, Position: -1, Err: err}
	}
	h.putHeader(out[len(dst):])
	return out, nil
}

// appendRecords appends room for the header, then the records.
func (b *Builder) appendRecords(dst []byte, codec Compression) ([]byte, error) {
	var room [batchHeaderSize]byte
	switch h := &b.batch; {
	case b.err != nil:
		return nil, b.err
	case !h.Compression.known():
		return nil, errMalformed("unknown compression codec %d", h.Compression)
	case uint64(h.LastOffset-h.BaseOffset) > math.MaxInt32:
		return nil, fmt.Errorf("%w: offset %d is more than 2^31-1 past the base offset", wire.ErrTooLarge, h.LastOffset)
	case h.Transactional && h.ProducerID < 0:
		return nil, errMalformed("a transactional batch needs a ProducerID")
	case codec == Uncompressed:
		return append(append(slices.Grow(dst, b.Size()), room[:]...), b.records...), nil
	case b.Compressor == nil:
		return nil, errNoCodec(ErrNoCompressor, codec, "Builder.Compressor")
	}
	out, err := b.Compressor.Compress(append(dst, room[:]...), b.records, codec)
	if err == nil && len(out)-len(dst)-batchHeaderSize > maxRecordsSize {
		err = errBatchSize()
	}
	return out, err
}

func errBatchSize() error { return fmt.Errorf("%w: a batch must be under 2 GiB", wire.ErrTooLarge) }

func varintSize(v int64) int64 { return int64(bits.Len64(uint64(v<<1^v>>63)|1)+6) / 7 }

// bytesSize serves null too: -1 and 0 both take one byte.
func bytesSize(b []byte) int64 { return varintSize(int64(len(b))) + int64(len(b)) }

func appendBytes(dst, b []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(b))), b...)
}

func appendNullable(dst, b []byte) []byte {
	if b == nil {
		return binary.AppendVarint(dst, -1)
	}
	return appendBytes(dst, b)
}
