package record

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/kcodec/kcodec/internal/batchheader"
)

// Where the fields of a legacy message start, after the offset and the length.
const (
	atLegacyCRC        = 12
	atLegacyAttributes = 17
	atLegacyTimestamp  = 18 // in magic 1; magic 0 has the key here
)

// parseMessage sets r from a whole message of magic 0 or 1. Like Kafka, it ignores bytes
// that follow the value.
func parseMessage(r *Record, raw []byte) error {
	r.Offset, r.Timestamp, r.Headers = int64At(raw, 0), -1, nil
	f := fields{b: raw, i: atLegacyTimestamp}
	if raw[batchheader.AtMagic] == 1 {
		r.Timestamp = int64At(f.take("timestamp", 8), 0) // batchheader.MinLength leaves room for it
	}
	r.Key = f.legacyBytes("key")
	r.Value = f.legacyBytes("value")
	return f.err
}

// openLegacy makes a legacy message the current batch, with all that it holds verified.
func (s *Scanner) openLegacy(raw []byte) error {
	var m Record
	if err := parseMessage(&m, raw); err != nil {
		return err
	}
	b := &s.batch
	*b = NewBatch()
	b.BaseOffset, b.LastOffset = m.Offset, m.Offset
	b.BaseTimestamp, b.MaxTimestamp = m.Timestamp, m.Timestamp
	b.Magic, b.Count, b.Raw = int8(raw[batchheader.AtMagic]), 1, raw
	b.Compression = Compression(raw[atLegacyAttributes] & batchheader.Compression)
	b.LogAppendTime = b.Magic == 1 && raw[atLegacyAttributes]&batchheader.LogAppendTime != 0
	s.data, s.shift = raw, 0
	switch {
	case b.Compression == Uncompressed:
		return nil
	case b.Compression > LZ4:
		return errMalformed("magic %d has no compression codec %d", b.Magic, b.Compression)
	case m.Value == nil:
		return errMalformed("a compressed message has a null value")
	}
	var err error
	if s.data, err = s.inflate(m.Value); err != nil {
		return err
	}
	return s.openWrapped()
}

// openWrapped verifies the messages inside a compressed one, and works out their offsets.
func (s *Scanner) openWrapped() error {
	b := &s.batch
	var m Record
	b.Count = 0
	for rest := s.data; ; b.Count++ {
		raw, err := batchheader.First(rest)
		if raw != nil {
			err = s.verifyWrapped(&m, raw)
		}
		if err != nil {
			return fmt.Errorf("inner message %d: %w", b.Count+1, err)
		}
		if raw == nil { // Kafka ignores a cut-off message here too, and gives it no offset
			break
		}
		if b.Count == 0 {
			b.BaseOffset, b.BaseTimestamp = m.Offset, m.Timestamp
		}
		rest = rest[len(raw):]
	}
	if b.Count == 0 {
		return errMalformed("a compressed message holds no messages")
	}
	// In magic 1 the inner offsets are relative, and the wrapper has the log's offset of the last.
	// Some producers leave the wrapper's at 0.
	if b.Magic == 1 && b.LastOffset != 0 {
		if b.LastOffset < m.Offset {
			return errMalformed("the wrapper's offset is less than the last inner offset, %d", m.Offset)
		}
		s.shift = b.LastOffset - m.Offset
	}
	b.BaseOffset += s.shift
	b.LastOffset = max(b.LastOffset, m.Offset)
	return nil
}

func (s *Scanner) verifyWrapped(r *Record, raw []byte) error {
	if raw[batchheader.AtMagic] == 2 {
		return errMalformed("a batch of magic 2 inside a legacy message")
	}
	if !s.IgnoreChecksums {
		if err := verify(raw); err != nil {
			err.LastOffset = s.batch.LastOffset // an inner offset may be relative
			return err
		}
	}
	if err := parseMessage(r, raw); err != nil {
		return err
	}
	if raw[atLegacyAttributes]&batchheader.Compression != 0 {
		return errMalformed("a compressed message inside a compressed message")
	}
	return nil
}

// readLegacy reads the next of the messages that openLegacy has verified.
func (s *Scanner) readLegacy() {
	raw := s.data[s.pos:]
	raw = raw[:batchheader.PrefixSize+int(batchheader.Entry(raw).Length())]
	_ = parseMessage(&s.record, raw) // it has passed once
	s.record.Offset += s.shift
	if s.batch.LogAppendTime && raw[batchheader.AtMagic] == 1 {
		s.record.Timestamp = s.batch.MaxTimestamp
	}
	s.pos += len(raw)
	s.left--
}

// legacyKeyAt returns where the key of a message starts: after the timestamp, if it has one.
func legacyKeyAt(raw []byte) int { return atLegacyTimestamp + 8*int(raw[batchheader.AtMagic]) }

func appendLegacyBytes(dst, b []byte) []byte {
	if b == nil {
		return binary.BigEndian.AppendUint32(dst, math.MaxUint32) // -1
	}
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(b))), b...)
}
