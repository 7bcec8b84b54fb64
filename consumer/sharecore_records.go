package consumer

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

// ShareRecords are records of one partition that are locked for the member, still in their batches. One
// goroutine at a time may scan and acknowledge them, without the driver's lock, until they are given to
// [ShareCore.Finish]. The scan may find none, if only transaction markers were acquired.
type ShareRecords struct {
	Partition Partition

	loan   *shareLoan
	serial uint64 // of the loan when it was offered
}

// A shareLoan is what one response has acquired of one partition. It is used again once it is over.
type shareLoan struct {
	serial atomic.Uint64 // moves on when the loan is over, so that a stale ShareRecords touches nothing

	// These do not change during the loan.
	id       PartitionID
	name     Partition
	batches  []byte
	acquired []kmsg.ShareFetchResponseAcquiredRecords // ascending

	// These are the application's while the loan is lent.
	notes  shareOffsets // what the scan has found, less what Advance has taken
	damage *DamageError // the first

	desk  shareLending // the desk's
	locks shareHolding // its broker's
}

func (r ShareRecords) isOut() bool { return r.loan != nil && r.loan.serial.Load() == r.serial }

// Scan returns a scanner that moves records from one acquired record to the next. To read compressed batches,
// records needs a Decompressor. What it gives is valid until Finish at the latest.
func (r ShareRecords) Scan(records *record.Scanner) ShareScanner {
	if !r.isOut() {
		return ShareScanner{records: records}
	}
	return ShareScanner{loan: r, records: records, id: r.loan.id, batches: r.loan.batches, acquired: r.loan.acquired, done: -1}
}

// Acknowledge notes what became of a record that the scan has delivered: [kmsg.AcknowledgeAccept],
// [kmsg.AcknowledgeRelease] or [kmsg.AcknowledgeReject]. Records may be acknowledged in any order. The note
// takes effect with [ShareCore.Advance] or [ShareCore.Finish], and can be changed until then.
func (r ShareRecords) Acknowledge(offset int64, acknowledgeType int8) error {
	if err := checkOutcome(acknowledgeType); err != nil {
		return err
	}
	if !r.isOut() || !r.loan.notes.hasRecord(offset) {
		return aboutPartition(r.Partition, fmt.Errorf("offset %d: %w", offset, ErrNotAcquired))
	}
	r.note(shareRange{first: offset, last: offset, state: acknowledgeType})
	return nil
}

// AcknowledgeRest is Acknowledge for every record that the scan has delivered, and that has no note yet.
func (r ShareRecords) AcknowledgeRest(acknowledgeType int8) error {
	if err := checkOutcome(acknowledgeType); err != nil {
		return err
	}
	if !r.isOut() {
		return aboutPartition(r.Partition, ErrNotAcquired)
	}
	r.loan.notes.decide(acknowledgeType)
	return nil
}

func checkOutcome(acknowledgeType int8) error {
	if acknowledgeType < kmsg.AcknowledgeAccept || acknowledgeType > kmsg.AcknowledgeReject {
		return fmt.Errorf("consumer: acknowledgement type %d is not accept, release or reject", acknowledgeType)
	}
	return nil
}

func (r ShareRecords) note(offsets shareRange) { r.loan.notes.set(offsets) }

func (r ShareRecords) noteDamage(offset int64, err error) {
	if r.loan.damage == nil {
		r.loan.damage = &DamageError{Partition: r.Partition, Offset: offset, Err: err}
	}
}

// Holds reports whether the records of r that have not been acknowledged are still locked for the member.
// If not, stop reading r and give it to Finish: other members may have them.
func (c *ShareCore) Holds(r ShareRecords) bool { return c.desk.isLent(r) && r.loan.locks.loss == nil }

// Advance sends the acknowledgements that have been noted in r so far, and returns [ShareCore.Holds]. Call it
// between records that take long, so that a failure does not repeat them all. It must not run during a
// call of r's methods or of its scanner's.
func (c *ShareCore) Advance(now time.Time, r ShareRecords) bool {
	c.setTime(now)
	if !c.desk.isLent(r) {
		return false
	}
	if c.fleet.advance(r.loan) {
		c.desk.noteProgress(r.loan)
	}
	c.settle()
	return c.Holds(r)
}

// Finish sends the acknowledgements that have been noted in r, releases its other records, and gives r back.
//
// Its error wraps [ErrNotAcquired] if the locks were lost, and a [*DamageError] if the scan has met a batch
// that cannot be read. The records of that batch are released, and the group drops them when they have reached
// its delivery limit.
func (c *ShareCore) Finish(now time.Time, r ShareRecords) error {
	c.setTime(now)
	if !c.desk.isLent(r) {
		return aboutPartition(r.Partition, errors.New("the records have been finished, or are not this consumer's"))
	}
	var err error
	if r.loan.damage != nil {
		err = r.loan.damage
	}
	if loss := c.fleet.finish(r.loan); loss != nil {
		err = errors.Join(err, aboutPartition(r.Partition, fmt.Errorf("%w: %w", ErrNotAcquired, loss)))
	}
	c.settle()
	return err
}
