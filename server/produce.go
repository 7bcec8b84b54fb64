package server

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/kcodec/kcodec/internal/batchheader"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// CheckProduce checks the record set of one partition of a Produce request, as a broker does before
// it appends the set to its log. The error gives the reason, and wraps the code that a broker
// answers with: get that with [wire.CodeOf], or test it with errors.Is(err, code.Err()).
//
// It reads every record with s, which needs a Decompressor for compressed batches. From v3 on a set
// is one batch of magic 2, and after a success s.Batch() is that batch. Append its Raw, not the set:
// like a broker, CheckProduce ignores the start of a second batch that is cut off.
//
// It does not check what depends on a topic's configuration or state: size, timestamps, keys in a
// compacted topic, and a producer's epoch and sequence. It is stricter than Kafka in one case: it
// refuses a compressed batch with a record that no consumer could parse. Damage within gzip data is
// always INVALID_RECORD; Kafka says UNKNOWN_SERVER_ERROR if it meets no bad record first.
func CheckProduce(s *record.Scanner, set []byte, version int16) error {
	s.Reset(set)
	if !s.NextBatch() {
		switch {
		case s.Err() != nil && version >= 3 && errors.Is(s.Err(), record.ErrNoDecompressor):
			return invalid("Produce v%d needs magic 2", version) // only legacy messages are inflated so early
		case s.Err() != nil:
			return unreadable(s.Err(), codeOfFirst(set, version, s.Err()))
		case version < 3:
			return nil // a broker appends nothing, and reports success
		case s.Truncated():
			return invalid("the batch is cut off after %d bytes", len(set))
		}
		return invalid("the set has no batch")
	}
	b := s.Batch()
	switch {
	case b.Magic < 2 && version < 3:
		return checkLegacy(s)
	case b.Magic < 2:
		return invalid("Produce v%d needs magic 2, not %d", version, b.Magic)
	case b.Compression == record.Zstd && 3 <= version && version < 7:
		return fmt.Errorf("%w: zstd needs Produce v7, not v%d", kmsg.CodeUnsupportedCompressionType.Err(), version)
	}
	if err := checkAlone(set[len(b.Raw):]); err != nil {
		return err
	}
	if err := checkHeader(b); err != nil {
		return err
	}
	return checkRecords(s)
}

// codeOfFirst returns the code for a set whose first batch could not be opened.
func codeOfFirst(set batchheader.Entry, version int16, err error) wire.ErrorCode {
	switch {
	case len(set) <= batchheader.AtMagic || set.Length() < batchheader.MinLength || set.Magic() > 2:
		return kmsg.CodeCorruptMessage
	case set.Magic() < 2 && version >= 3:
		return kmsg.CodeInvalidRecord
	case set.Magic() < 2:
		return kmsg.CodeCorruptMessage
	case set.Length() < batchheader.Size-batchheader.PrefixSize, record.Compression(set.Attributes()&batchheader.Compression) > record.Zstd:
		return kmsg.CodeUnknownServerError // Kafka has no check for these, and fails as it reads
	case errors.Is(err, record.ErrChecksum):
		return kmsg.CodeCorruptMessage
	}
	return kmsg.CodeInvalidRecord
}

// checkAlone refuses a whole batch in rest, which follows one that must be alone.
func checkAlone(rest []byte) error {
	if len(rest) == 0 {
		return nil
	}
	s := record.Scanner{IgnoreChecksums: true}
	s.Reset(rest)
	if s.NextBatch() || errors.Is(s.Err(), record.ErrNoDecompressor) {
		return invalid("the set has more than one batch")
	}
	return unreadable(s.Err(), kmsg.CodeCorruptMessage)
}

func checkHeader(b *record.Batch) error {
	switch {
	case b.BaseOffset != 0:
		return invalid("the base offset is %d, not 0", b.BaseOffset)
	case b.Count == 0:
		return invalid("the batch has no records")
	case b.LastOffset != int64(b.Count)-1:
		return invalid("%d records do not end at offset %d", b.Count, b.LastOffset)
	case b.Control:
		return invalid("a client may not write a control batch")
	case b.ProducerID >= 0 && b.BaseSequence < 0:
		return invalid("producer %d has the sequence number %d", b.ProducerID, b.BaseSequence)
	}
	return nil
}

func checkRecords(s *record.Scanner) error {
	b, read := s.Batch(), int64(0)
	compressed := b.Compression != record.Uncompressed
	for ; s.NextInBatch(); read++ {
		// Kafka looks at the offsets of records only in a compressed batch.
		if offset := s.Record().Offset; compressed && offset != read {
			return fmt.Errorf("%w: record %d has the offset %d", kmsg.CodeUnknownServerError.Err(), read, offset)
		}
	}
	if s.Err() != nil && compressed && read == 0 && s.Decompressor != nil {
		data := b.Raw[batchheader.Size:]
		if _, err := s.Decompressor.Decompress(nil, data, b.Compression, b.Magic); err != nil && !errors.Is(err, wire.ErrTooLarge) {
			return unreadable(s.Err(), codeOfDamage(b.Compression, data))
		}
	}
	return unreadable(s.Err(), kmsg.CodeInvalidRecord)
}

// codeOfDamage returns the code for data that cannot be decompressed. Kafka has none for a failure of
// the codec. But it parses the records as it inflates them, and damage within gzip data tends to give
// it a bad record before the checksum at the end can fail.
func codeOfDamage(codec record.Compression, data []byte) wire.ErrorCode {
	if codec != record.Gzip {
		return kmsg.CodeUnknownServerError
	}
	inflated, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return kmsg.CodeUnknownServerError
	}
	inflated.Multistream(false)
	if _, err := io.Copy(io.Discard, inflated); errors.Is(err, io.ErrUnexpectedEOF) { // cut off, and sound up to there
		return kmsg.CodeUnknownServerError
	}
	return kmsg.CodeInvalidRecord
}

// checkLegacy reads a set of magic 0 or 1 from its first message on. Brokers before Kafka 4 take
// any number of messages of one magic, or one compressed message, and ignore their offsets.
func checkLegacy(s *record.Scanner) error {
	first := *s.Batch()
	for s.NextBatch() {
		switch b := s.Batch(); {
		case b.Magic != first.Magic:
			return invalid("the set mixes magic %d and %d", first.Magic, b.Magic)
		case b.Compression != record.Uncompressed || first.Compression != record.Uncompressed:
			return invalid("a compressed message is not alone in its set")
		}
	}
	return unreadable(s.Err(), kmsg.CodeCorruptMessage)
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", kmsg.CodeInvalidRecord.Err(), fmt.Sprintf(format, args...))
}

// unreadable gives a Scanner's error, if there is one, its code. Damaged bytes get the one passed.
func unreadable(err error, code wire.ErrorCode) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, record.ErrNoDecompressor):
		code = kmsg.CodeUnsupportedCompressionType
	case errors.Is(err, wire.ErrTooLarge):
		code = kmsg.CodeMessageTooLarge
	}
	return fmt.Errorf("%w: %w", code.Err(), err)
}
