// Package batchheader reads the header of a record batch or of a legacy message. It verifies no
// checksum, so what it reads may be damaged.
package batchheader

import (
	"encoding/binary"
	"fmt"

	"github.com/kcodec/kcodec/wire"
)

// Where the fields of a batch start. The offset, the length and the magic are at the same place
// in a legacy message.
const (
	AtLength          = 8
	AtLeaderEpoch     = 12
	AtMagic           = 16
	AtCRC             = 17
	AtAttributes      = 21
	AtLastOffsetDelta = 23
	AtBaseTimestamp   = 27
	AtMaxTimestamp    = 35
	AtProducerID      = 43
	AtProducerEpoch   = 51
	AtBaseSequence    = 53
	AtCount           = 57
)

// Sizes in bytes.
const (
	Size       = 61 // of the header of a batch
	PrefixSize = 12 // of the offset and the length, which the length does not count
	MinLength  = 14 // the length of a magic 0 message with no key and no value
)

// The bits of the attributes. Legacy messages have the first two.
const (
	Compression   = 0x07
	LogAppendTime = 0x08
	Transactional = 0x10
	Control       = 0x20
	DeleteHorizon = 0x40
)

// An Entry starts with a batch or a legacy message. Every method is safe on a batch that [First] has
// returned; those up to Magic also on a legacy message.
type Entry []byte

// First returns the batch or legacy message that set starts with, or nil if it is cut off.
// Like Kafka, it refuses a bad length or magic even in an entry that is cut off.
func First(set []byte) (Entry, error) {
	if len(set) < PrefixSize {
		return nil, nil
	}
	length := int(Entry(set).Length())
	switch {
	case length < MinLength:
		return nil, fmt.Errorf("%w: length %d is less than the minimum of %d", wire.ErrMalformed, length, MinLength)
	case len(set) > AtMagic && set[AtMagic] > 2:
		return nil, fmt.Errorf("%w: unknown magic %d", wire.ErrMalformed, int8(set[AtMagic]))
	case length > len(set)-PrefixSize:
		return nil, nil
	case set[AtMagic] == 2 && length < Size-PrefixSize:
		return nil, fmt.Errorf("%w: %d bytes are less than a batch header of %d", wire.ErrMalformed, PrefixSize+length, Size)
	}
	return set[: PrefixSize+length : PrefixSize+length], nil
}

// Offset is the base offset of a batch, or the offset of a legacy message's last record.
func (e Entry) Offset() int64 { return e.int64At(0) }

// Length is the number of bytes that the entry claims to have after [PrefixSize].
func (e Entry) Length() int32 { return e.int32At(AtLength) }

// Magic is the format: 2 for a batch, and 0 or 1 for a legacy message.
func (e Entry) Magic() byte { return e[AtMagic] }

// LeaderEpoch is the epoch of the leader that appended the batch. The checksum does not cover it.
func (e Entry) LeaderEpoch() int32 { return e.int32At(AtLeaderEpoch) }

// Attributes is the low byte of the attributes, which has all the bits in use.
func (e Entry) Attributes() byte { return e[AtAttributes+1] }

// LastOffsetDelta is the distance from the base offset to the last one.
func (e Entry) LastOffsetDelta() int32 { return e.int32At(AtLastOffsetDelta) }

// BaseTimestamp is what the records' timestamps are relative to.
func (e Entry) BaseTimestamp() int64 { return e.int64At(AtBaseTimestamp) }

// MaxTimestamp is the latest timestamp of the batch.
func (e Entry) MaxTimestamp() int64 { return e.int64At(AtMaxTimestamp) }

// ProducerID is -1 unless the producer is idempotent.
func (e Entry) ProducerID() int64 { return e.int64At(AtProducerID) }

// ProducerEpoch is -1 unless the producer is idempotent.
func (e Entry) ProducerEpoch() int16 { return int16(binary.BigEndian.Uint16(e[AtProducerEpoch:])) }

// BaseSequence is -1 unless the producer is idempotent.
func (e Entry) BaseSequence() int32 { return e.int32At(AtBaseSequence) }

// Count is the number of records.
func (e Entry) Count() int32 { return e.int32At(AtCount) }

func (e Entry) int32At(i int) int32 { return int32(binary.BigEndian.Uint32(e[i : i+4])) }
func (e Entry) int64At(i int) int64 { return int64(binary.BigEndian.Uint64(e[i : i+8])) }
