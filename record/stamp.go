package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/kcodec/kcodec/internal/batchheader"
	"github.com/kcodec/kcodec/wire"
)

// SetBaseOffset moves a batch and its records to offset, in place, as a broker does when it appends
// the batch to its log.
//
// Like the other setters, it takes exactly one batch of magic 2, such as [Batch.Raw]. For anything
// else it returns an error and changes nothing. A [Batch] that was scanned before keeps its values.
func SetBaseOffset(batch []byte, offset int64) error {
	if err := checkOneBatch(batch); err != nil {
		return err
	}
	if offset < 0 || int64(batchheader.Entry(batch).LastOffsetDelta()) > math.MaxInt64-offset {
		return errMalformed("base offset %d is out of range", offset)
	}
	binary.BigEndian.PutUint64(batch, uint64(offset))
	return nil
}

// SetLeaderEpoch sets the partition leader epoch of one batch, in place.
func SetLeaderEpoch(batch []byte, epoch int32) error {
	if err := checkOneBatch(batch); err != nil {
		return err
	}
	binary.BigEndian.PutUint32(batch[batchheader.AtLeaderEpoch:], uint32(epoch))
	return nil
}

// SetLogAppendTime gives all records of one batch the broker's timestamp, in place. The checksum
// covers the timestamp, so it is verified first and then computed again.
func SetLogAppendTime(batch []byte, timestamp int64) error {
	if err := checkOneBatch(batch); err != nil {
		return err
	}
	if err := verify(batch); err != nil {
		return err
	}
	batch[batchheader.AtAttributes+1] |= batchheader.LogAppendTime
	binary.BigEndian.PutUint64(batch[batchheader.AtMaxTimestamp:], uint64(timestamp))
	seal(batch)
	return nil
}

func checkOneBatch(batch []byte) error {
	raw, err := batchheader.First(batch)
	switch {
	case err != nil:
		return err
	case raw == nil:
		return fmt.Errorf("%w: %d bytes are not a whole batch", wire.ErrTruncated, len(batch))
	case raw[batchheader.AtMagic] != 2:
		return fmt.Errorf("%w: a message of magic %d cannot be changed in place", errors.ErrUnsupported, raw[batchheader.AtMagic])
	case len(raw) < len(batch):
		return errMalformed("%d bytes follow the batch: pass one batch at a time, such as Batch.Raw", len(batch)-len(raw))
	}
	return nil
}
