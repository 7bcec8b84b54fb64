package record

import "encoding/binary"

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

// Where the fields of a batch start. The offset, the length and the magic are at the same place
// in a legacy message.
const (
	atLength          = 8
	atLeaderEpoch     = 12
	atMagic           = 16
	atCRC             = 17
	atAttributes      = 21
	atLastOffsetDelta = 23
	atBaseTimestamp   = 27
	atMaxTimestamp    = 35
	atProducerID      = 43
	atProducerEpoch   = 51
	atBaseSequence    = 53
	atCount           = 57
	batchHeaderSize   = 61

	prefixSize = 12 // the offset and the length, which the length does not count
	minLength  = 14 // of a magic 0 message with no key and no value
)

// The bits of the attributes. Legacy messages have the first two.
const (
	attrCompression   = 0x07
	attrLogAppendTime = 0x08
	attrTransactional = 0x10
	attrControl       = 0x20
	attrDeleteHorizon = 0x40
)

func int32At(b []byte, i int) int32 { return int32(binary.BigEndian.Uint32(b[i : i+4])) }
func int64At(b []byte, i int) int64 { return int64(binary.BigEndian.Uint64(b[i : i+8])) }

// firstEntry returns the batch or legacy message that set starts with, or nil if it is cut off.
// Like Kafka, it refuses a bad length or magic even in an entry that is cut off.
func firstEntry(set []byte) ([]byte, error) {
	if len(set) < prefixSize {
		return nil, nil
	}
	length := int(int32At(set, atLength))
	switch {
	case length < minLength:
		return nil, errMalformed("length %d is less than the minimum of %d", length, minLength)
	case len(set) > atMagic && set[atMagic] > 2:
		return nil, errMalformed("unknown magic %d", int8(set[atMagic]))
	case length > len(set)-prefixSize:
		return nil, nil
	case set[atMagic] == 2 && length < batchHeaderSize-prefixSize:
		return nil, errMalformed("%d bytes are less than a batch header of %d", prefixSize+length, batchHeaderSize)
	}
	return set[: prefixSize+length : prefixSize+length], nil
}

// parse sets b from the header of a whole batch of magic 2.
func (b *Batch) parse(raw []byte) error {
	_ = raw[batchHeaderSize-1] // one bounds check for all fields
	attributes := raw[atAttributes+1]
	delta := int64(int32At(raw, atLastOffsetDelta))
	b.BaseOffset = int64At(raw, 0)
	b.LastOffset = b.BaseOffset + delta
	b.BaseTimestamp = int64At(raw, atBaseTimestamp)
	b.MaxTimestamp = int64At(raw, atMaxTimestamp)
	b.PartitionLeaderEpoch = int32At(raw, atLeaderEpoch)
	b.ProducerID = int64At(raw, atProducerID)
	b.ProducerEpoch = int16(binary.BigEndian.Uint16(raw[atProducerEpoch:]))
	b.BaseSequence = int32At(raw, atBaseSequence)
	b.Compression = Compression(attributes & attrCompression)
	b.LogAppendTime = attributes&attrLogAppendTime != 0
	b.Transactional = attributes&attrTransactional != 0
	b.Control = attributes&attrControl != 0
	b.DeleteHorizon = attributes&attrDeleteHorizon != 0
	b.Magic, b.Count, b.Raw = 2, int(int32At(raw, atCount)), raw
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
	_ = raw[batchHeaderSize-1] // one bounds check for all fields
	attributes := uint16(codec) | bit(b.LogAppendTime, attrLogAppendTime) |
		bit(b.Transactional, attrTransactional) | bit(b.Control, attrControl) | bit(b.DeleteHorizon, attrDeleteHorizon)
	be := binary.BigEndian
	be.PutUint64(raw, uint64(b.BaseOffset))
	be.PutUint32(raw[atLeaderEpoch:], uint32(b.PartitionLeaderEpoch))
	raw[atMagic] = 2
	be.PutUint16(raw[atAttributes:], attributes)
	be.PutUint32(raw[atLastOffsetDelta:], uint32(b.LastOffset-b.BaseOffset))
	be.PutUint64(raw[atBaseTimestamp:], uint64(b.BaseTimestamp))
	be.PutUint64(raw[atMaxTimestamp:], uint64(b.MaxTimestamp))
	be.PutUint64(raw[atProducerID:], uint64(b.ProducerID))
	be.PutUint16(raw[atProducerEpoch:], uint16(b.ProducerEpoch))
	be.PutUint32(raw[atBaseSequence:], uint32(b.BaseSequence))
	be.PutUint32(raw[atCount:], uint32(b.Count))
}

func bit(set bool, mask uint16) uint16 {
	if set {
		return mask
	}
	return 0
}
