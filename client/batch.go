package client

import (
	"context"
	"fmt"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

// A Batch is the next records of one partition: at least one, and at most MaxPollRecords.
//
// A Batch is valid until the handler returns. So are the keys, values and headers of its records, which
// point into the consumer's buffers: copy what you keep, and do not write to them.
//
// A test may pass a handler a Batch of its own making. Mark then does nothing.
type Batch struct {
	Partition consumer.Partition
	Records   []record.Record
	// End is the position after the batch: the one to store with its results, and to seek to when
	// resuming. It may also lie past transaction markers and aborted records.
	End consumer.Position

	worker *worker // nil in a Batch that is not, or no longer, the consumer's
}

// After returns the position after Records[i].
func (b *Batch) After(i int) consumer.Position {
	position := b.End
	position.Offset = b.Records[i].Offset + 1
	return position
}

// Mark says that Records[i] and all records before it have been processed. They may be committed from now on,
// even if the handler then fails. A handler that returns nil has marked the whole batch.
func (b *Batch) Mark(i int) {
	offset := b.After(i).Offset
	if b.worker != nil {
		b.worker.advance(offset)
	}
}

// Commit marks the whole batch, and is then [Consumer.Commit]. If the partition has been lost or moved since
// the batch began, it commits nothing, and returns an error that wraps [consumer.ErrNotAssigned].
func (b *Batch) Commit(ctx context.Context) error {
	if b.worker == nil || !b.worker.advance(b.End.Offset) {
		return b.errStale()
	}
	return b.worker.c.Commit(ctx)
}

// FillTxnCommit makes req commit End in the caller's transaction, as [consumer.Core.FillTxnCommit] does. It
// needs ManualCommit. Like Commit, it fails if the partition has been lost or moved.
func (b *Batch) FillTxnCommit(req *kmsg.TxnOffsetCommitRequest) error {
	err := b.errStale()
	w := b.worker
	if w == nil {
		return err
	}
	w.c.driver.call(func(time.Time) {
		if w.c.stillCount(w.records) {
			err = w.c.core.FillTxnCommit(req, map[consumer.Partition]consumer.Position{b.Partition: b.End})
		}
	})
	return err
}

func (b *Batch) errStale() error {
	return fmt.Errorf("%v: the batch no longer counts: %w", b.Partition, consumer.ErrNotAssigned)
}
