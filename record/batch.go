package record

import (
	"encoding/binary"

	"github.com/kcodec/kcodec/internal/batchheader"
)

// A Batch is the header that a run of records shares. To write one, start from [NewBatch]:
// a struct literal has zeros where "none" is -1, and 0 is a real producer's id.
//
// A legacy message counts as a batch of one record, or of all that it wraps if it is compressed.
// The fields that its format lacks are -1 or false.
type Batch struct {
	_ struct{}

	// BaseOffset and LastOffset are the range of offsets that the batch stands for.
	// Compaction may have removed records at either end, or all of them.
	BaseOffset, LastOffset int64
	// BaseTimestamp is what the records' timestamps are stored relative to: as a rule, the first.
	BaseTimestamp int64
	// MaxTimestamp is the latest of the records' timestamps, or with LogAppendTime the broker's.
	MaxTimestamp int64
	// PartitionLeaderEpoch is the epoch of the leader that appended the batch.
	// A consumer commits it with its offset, to detect a truncated log.
	PartitionLeaderEpoch int32

	// ProducerID, ProducerEpoch and BaseSequence are set by idempotent and transactional producers.
	ProducerID    int64
	ProducerEpoch int16
	BaseSequence  int32

	Compression   Compression
	LogAppendTime bool // MaxTimestamp takes the place of every record's timestamp
	Transactional bool // the batch is part of a transaction, or ends one
	Control       bool // the records are markers, not data
	DeleteHorizon bool // BaseTimestamp is when compaction may drop tombstones and markers (KIP-534)

	// A Scanner sets the remaining fields. A Builder writes its own: see [Builder.Reset].

	Magic int8   // the format: 0, 1 or 2
	Count int    // the number of records
	Raw   []byte // the whole batch, as a view of the set
}

// NewBatch returns the header of a plain batch at offset 0, with no producer and no leader epoch.
func NewBatch() Batch {
	return Batch{
		BaseTimestamp: -1, MaxTimestamp: -1, PartitionLeaderEpoch: -1,
		ProducerID: -1, ProducerEpoch: -1, BaseSequence: -1, Magic: 2,
	}
}

// hasZeroProducer reports whether the producer is that of a struct literal. The same three zeros are
// also the first batch of a real producer, in a header that comes from NewBatch or from a Scanner.
func (b *Batch) hasZeroProducer() bool {
	return b.ProducerID == 0 && b.ProducerEpoch == 0 && b.BaseSequence == 0 && b.Raw == nil &&
		(b.Magic == 0 || b.BaseTimestamp == 0 && b.MaxTimestamp == 0 && b.PartitionLeaderEpoch == 0)
}

func int32At(b []byte, i int) int32 { return int32(binary.BigEndian.Uint32(b[i : i+4])) }
func int64At(b []byte, i int) int64 { return int64(binary.BigEndian.Uint64(b[i : i+8])) }

// parse sets b from the header of a whole batch of magic 2.
func (b *Batch) parse(raw batchheader.Entry) error {
	_ = raw[batchheader.Size-1] // one bounds check for all fields
	attributes := raw.Attributes()
	delta := int64(raw.LastOffsetDelta())
	b.BaseOffset = raw.Offset()
	b.LastOffset = b.BaseOffset + delta
	b.BaseTimestamp = raw.BaseTimestamp()
	b.MaxTimestamp = raw.MaxTimestamp()
	b.PartitionLeaderEpoch = raw.LeaderEpoch()
	b.ProducerID = raw.ProducerID()
	b.ProducerEpoch = raw.ProducerEpoch()
	b.BaseSequence = raw.BaseSequence()
	b.Compression = Compression(attributes & batchheader.Compression)
	b.LogAppendTime = attributes&batchheader.LogAppendTime != 0
	b.Transactional = attributes&batchheader.Transactional != 0
	b.Control = attributes&batchheader.Control != 0
	b.DeleteHorizon = attributes&batchheader.DeleteHorizon != 0
	b.Magic, b.Count, b.Raw = 2, int(raw.Count()), raw
	switch {
	case !b.Compression.known():
		return errMalformed("unknown compression codec %d", b.Compression)
	case b.Count < 0:
		return errMalformed("record count %d", b.Count)
	case (b.LastOffset < b.BaseOffset) != (delta < 0):
		return errMalformed("last offset delta %d overflows the offset", delta)
	}
	return nil
}

// putHeader is the inverse of parse. It leaves the length and the checksum to seal.
func (b *Batch) putHeader(raw []byte, codec Compression) {
	_ = raw[batchheader.Size-1] // one bounds check for all fields
	attributes := uint16(codec) | bit(b.LogAppendTime, batchheader.LogAppendTime) |
		bit(b.Transactional, batchheader.Transactional) | bit(b.Control, batchheader.Control) | bit(b.DeleteHorizon, batchheader.DeleteHorizon)
	be := binary.BigEndian
	be.PutUint64(raw, uint64(b.BaseOffset))
	be.PutUint32(raw[batchheader.AtLeaderEpoch:], uint32(b.PartitionLeaderEpoch))
	raw[batchheader.AtMagic] = 2
	be.PutUint16(raw[batchheader.AtAttributes:], attributes)
	be.PutUint32(raw[batchheader.AtLastOffsetDelta:], uint32(b.LastOffset-b.BaseOffset))
	be.PutUint64(raw[batchheader.AtBaseTimestamp:], uint64(b.BaseTimestamp))
	be.PutUint64(raw[batchheader.AtMaxTimestamp:], uint64(b.MaxTimestamp))
	be.PutUint64(raw[batchheader.AtProducerID:], uint64(b.ProducerID))
	be.PutUint16(raw[batchheader.AtProducerEpoch:], uint16(b.ProducerEpoch))
	be.PutUint32(raw[batchheader.AtBaseSequence:], uint32(b.BaseSequence))
	be.PutUint32(raw[batchheader.AtCount:], uint32(b.Count))
}

func bit(set bool, mask uint16) uint16 {
	if set {
		return mask
	}
	return 0
}
