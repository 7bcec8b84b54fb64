package record

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/kcodec/kcodec/internal/batchheader"
	"github.com/kcodec/kcodec/internal/framing"
	"github.com/kcodec/kcodec/wire"
)

// A Rewriter copies record sets, and lets a function change or drop each data record.
//
// A batch in which nothing changed is copied byte for byte, as are control batches and empty ones.
// A changed batch keeps its offsets, timestamps, producer, sequence, flags and codec.
//
// A legacy message keeps its format. Dropping one, giving it headers, and changing one that is
// compressed with lz4 in magic 0 are refused with [errors.ErrUnsupported].
//
// The zero value rewrites uncompressed sets. A Rewriter allocates nothing once its buffers are warm.
// It serves one goroutine at a time. A copy gets buffers of its own.
type Rewriter struct {
	// Decompressor inflates compressed batches. Without one they give ErrNoDecompressor.
	Decompressor Decompressor
	// Compressor deflates compressed batches that have changed. Without one they give ErrNoCompressor.
	Compressor Compressor

	self    *Rewriter // the one that the buffers belong to
	scanner Scanner
	produce bool

	// edit works on copies. A write to their bytes then shows as a change, and spares the set.
	batch   Batch
	record  Record
	headers []Header // the memory of record.Headers, as far as this set has used it
	copied  []byte   // of original; the scanner reads this

	original []byte // the current batch's records, inflated
	flushed  int    // from here to the current record, original is unchanged and not yet in records

	// The current batch, as edited so far.
	records      []byte // in magic 2, after a copy of the header
	count        int
	maxTimestamp int64
	changed      bool
}

// Append appends a fetched set to dst, and calls edit for each data record in it, those of aborted
// transactions too.
//
// edit may assign to the record's Key, Value and Headers, or write to their bytes; changing any
// other field of the record or the batch is an error. The record is valid until edit returns, and
// what edit assigns is copied before its next call. If edit returns false, the record is dropped
// as by compaction: the others keep their offsets, and a batch that loses all its records stays
// as an uncompressed header, so that consumers move past it.
//
// A last batch that is cut off cannot be edited, so it is left out; see [Rewriter.Truncated].
//
// The set stays unchanged: if the spare capacity of dst overlaps it, the result is in a new array.
// On failure Append returns dst as it came, and an [*Error], which wraps an error from edit.
func (w *Rewriter) Append(dst, set []byte, edit func(*Batch, *Record) (keep bool, err error)) ([]byte, error) {
	w.produce = false
	return w.rewrite(dst, set, edit)
}

// AppendProduce is Append for the set of a Produce request, in which a broker accepts no gaps.
//
// The records that follow a dropped one are renumbered, and the batch's LastOffset and MaxTimestamp
// follow the records that remain. A batch that loses all its records is left out. A broker refuses
// an empty set, so the caller must then take the partition out of the request, and answer for it.
//
// Dropping a record of an idempotent or transactional producer gives [ErrSequence], and a batch
// that is cut off gives [wire.ErrTruncated].
func (w *Rewriter) AppendProduce(dst, set []byte, edit func(*Batch, *Record) (keep bool, err error)) ([]byte, error) {
	w.produce = true
	return w.rewrite(dst, set, edit)
}

// Truncated reports whether the last set ended in a batch that was cut off, and so left out.
// Brokers cut a set at the size that was asked for, and the consumer fetches that batch again.
// If nothing was appended, only a fetch of more bytes makes progress.
func (w *Rewriter) Truncated() bool { return w.scanner.truncated }

type editFunc = func(*Batch, *Record) (keep bool, err error)

func (w *Rewriter) rewrite(dst, set []byte, edit editFunc) ([]byte, error) {
	if w.self != w {
		w.self, w.headers, w.copied, w.records = w, nil, nil, nil
	}
	s := &w.scanner
	s.Decompressor, s.owner = w.Decompressor, "Rewriter"
	defer w.release()

	out := framing.Protect(dst, set)
	for s.Reset(set); s.NextBatch(); {
		err := w.editBatch(edit)
		if err == nil && s.err == nil {
			out, err = w.appendBatch(out)
		}
		if err != nil {
			s.fail(s.start, err)
		}
	}
	switch {
	case s.err != nil:
		return dst, s.err
	case s.truncated && w.produce:
		e := &Error{BatchOffset: -1, Position: s.start, Err: fmt.Errorf("%w: the batch is cut off", wire.ErrTruncated)}
		if len(set)-s.start >= batchheader.AtLength {
			e.BatchOffset = int64At(set, s.start)
		}
		return dst, e
	case out == nil && set != nil:
		return []byte{}, nil // nil would be sent as a null set
	}
	return out, nil
}

// release drops every view of the caller's memory.
func (w *Rewriter) release() {
	truncated := w.scanner.truncated
	w.scanner.Reset(nil)
	w.scanner.truncated = truncated
	w.batch, w.record, w.original = Batch{}, Record{}, nil
	clear(w.headers)
	w.headers = w.headers[:0]
}

// editBatch passes the records of the current batch through edit, into w.records.
func (w *Rewriter) editBatch(edit editFunc) error {
	s := &w.scanner
	w.records, w.count, w.maxTimestamp, w.changed = w.records[:0], 0, -1, false
	if s.batch.Control || s.left == 0 || !s.load() {
		return nil
	}
	w.original, w.flushed = s.data, 0
	w.copied = s.readCopy(w.copied)
	if s.batch.Magic == 2 {
		w.records = append(w.records, s.batch.Raw[:batchheader.Size]...) // with the attribute bits that Batch lacks
	}
	w.batch = s.batch
	for start := s.pos; s.NextInBatch(); start = s.pos {
		w.copyRecord(&s.record)
		keep, err := edit(&w.batch, &w.record)
		switch {
		case err != nil:
		case keep:
			err = w.keepRecord(start)
		default:
			err = w.dropRecord(start)
		}
		if err != nil {
			return fmt.Errorf("record at offset %d: %w", s.record.Offset, err)
		}
	}
	if w.changed {
		w.flush(s.pos)
	}
	var before, after [batchheader.Size]byte
	s.batch.putHeader(before[:], s.batch.Compression)
	w.batch.putHeader(after[:], w.batch.Compression)
	if before != after {
		return fmt.Errorf("%w: edit may not change the batch", errors.ErrUnsupported)
	}
	return nil
}

// copyRecord makes w.record a copy of r, with a list of headers of its own.
func (w *Rewriter) copyRecord(r *Record) {
	n := len(r.Headers)
	for len(w.headers) < n+spareHeaders {
		w.headers = append(w.headers, Header{})
	}
	w.record = *r
	w.record.Headers = w.headers[: n : n+spareHeaders]
	copy(w.record.Headers, r.Headers)
}

// spareHeaders is how many headers edit can append to a record without allocating.
const spareHeaders = 4

func (w *Rewriter) dropRecord(start int) error {
	switch b := &w.scanner.batch; {
	case b.Magic < 2:
		// A consumer would fetch the dropped messages again for ever.
		return fmt.Errorf("%w: a message of magic %d cannot be dropped", errors.ErrUnsupported, b.Magic)
	case w.produce && b.ProducerID >= 0:
		return ErrSequence
	}
	w.flush(start)
	return nil
}

// flush notes a change to the current record, which begins at start. It appends the unchanged records
// before that one to w.records.
func (w *Rewriter) flush(start int) {
	w.records = append(w.records, w.original[w.flushed:start]...)
	w.flushed, w.changed = w.scanner.pos, true
}

// keepRecord appends w.record to w.records, if it differs from the original at start.
func (w *Rewriter) keepRecord(start int) error {
	raw := w.original[start:w.scanner.pos]
	b, before, r := &w.scanner.batch, &w.scanner.record, &w.record
	offsetDelta := r.Offset - b.BaseOffset
	renumber := w.produce && w.count < b.Count-w.scanner.left-1 // an earlier record was dropped
	if renumber {
		offsetDelta = int64(w.count)
	}
	w.count++
	w.maxTimestamp = max(w.maxTimestamp, r.Timestamp)
	switch {
	case r.Offset != before.Offset || r.Timestamp != before.Timestamp:
		return fmt.Errorf("%w: edit may not change Offset or Timestamp", errors.ErrUnsupported)
	case !renumber && sameContent(before, r) && bytes.Equal(raw, w.copied[start:w.scanner.pos]):
		return nil
	}
	w.flush(start)
	if b.Magic < 2 {
		return w.keepMessage(raw)
	}

	// With LogAppendTime, the producer's timestamp is only in the bytes.
	f := fields{b: raw}
	f.varint("length")
	f.take("attributes", 1)
	timestampDelta := unzigzag(f.uvarint("timestamp delta", 10))
	var err error
	w.records, err = appendRecord(w.records, r, timestampDelta, offsetDelta)
	return err
}

// keepMessage is the end of keepRecord for a legacy message that has changed.
func (w *Rewriter) keepMessage(raw []byte) error {
	r := &w.record
	switch {
	case len(r.Headers) > 0:
		return fmt.Errorf("%w: a message of magic %d cannot have headers", errors.ErrUnsupported, raw[batchheader.AtMagic])
	case int64(len(w.records)+legacyKeyAt(raw)+8)+int64(len(r.Key))+int64(len(r.Value)) > maxBatchSize:
		return errBatchSize()
	}
	start := len(w.records)
	w.records = append(w.records, raw[:legacyKeyAt(raw)]...)
	w.records = appendLegacyBytes(appendLegacyBytes(w.records, r.Key), r.Value)
	seal(w.records[start:])
	return nil
}

func sameContent(a, b *Record) bool {
	return sameBytes(a.Key, b.Key) && sameBytes(a.Value, b.Value) &&
		slices.EqualFunc(a.Headers, b.Headers, func(x, y Header) bool { return bytes.Equal(x.Key, y.Key) && sameBytes(x.Value, y.Value) })
}

func sameBytes(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

// appendBatch appends the current batch, with the records that editBatch has left.
func (w *Rewriter) appendBatch(dst []byte) ([]byte, error) {
	b := &w.scanner.batch
	codec := b.Compression
	if w.count == 0 {
		codec = Uncompressed // Java cannot inflate no bytes
	}
	switch {
	case !w.changed:
		return append(dst, b.Raw...), nil
	case w.count == 0 && w.produce:
		return dst, nil
	case codec != Uncompressed && w.Compressor == nil:
		return nil, errNoCodec(ErrNoCompressor, codec, "Rewriter.Compressor")
	case b.Magic < 2 && codec == Uncompressed:
		return append(dst, w.records...), nil
	case b.Magic < 2:
		return w.appendWrapper(dst)
	}

	raw := w.records
	raw[batchheader.AtAttributes+1] = raw[batchheader.AtAttributes+1]&^batchheader.Compression | byte(codec)
	binary.BigEndian.PutUint32(raw[batchheader.AtCount:], uint32(w.count))
	if w.produce && w.count < b.Count {
		binary.BigEndian.PutUint32(raw[batchheader.AtLastOffsetDelta:], uint32(w.count-1))
		binary.BigEndian.PutUint64(raw[batchheader.AtMaxTimestamp:], uint64(w.maxTimestamp))
	}
	return appendSealed(dst, raw, w.Compressor)
}

// appendWrapper is appendBatch for a compressed legacy message, whose value is the inner messages.
func (w *Rewriter) appendWrapper(dst []byte) ([]byte, error) {
	b := &w.scanner.batch
	if b.Magic == 0 && b.Compression == LZ4 {
		// Its readers expect a wrong checksum in the frame header, which a Compressor does not write.
		return nil, fmt.Errorf("%w: a message of magic 0 that is compressed with lz4 cannot be changed", errors.ErrUnsupported)
	}
	f := fields{b: b.Raw, i: legacyKeyAt(b.Raw)}
	f.legacyBytes("key")
	valueAt := f.i + 4
	out, err := appendCompressed(dst, b.Raw[:valueAt], w.records, b.Compression, w.Compressor)
	if err != nil {
		return nil, err
	}
	raw := out[len(dst):]
	binary.BigEndian.PutUint32(raw[f.i:], uint32(len(raw)-valueAt))
	seal(raw)
	return out, nil
}
