package consumer

import (
	"errors"
	"fmt"

	"github.com/kcodec/kcodec/consumer/internal/fetch"
	"github.com/kcodec/kcodec/record"
)

// Records are the next records of one partition, still in their batches. Any goroutine may scan them,
// without the driver's lock, until they are given to [Core.Finish]. The partition gives no more until
// then. The scan may find none, if the batches hold only transaction markers or aborted records.
type Records struct {
	Partition Partition

	loan fetch.Loan
}

// Scan starts s on the records. To read compressed batches, s needs a Decompressor. What Next gives is
// valid until Finish at the latest; [record.Scanner.AppendAll] makes copies to keep.
func (r Records) Scan(s *record.Scanner) { r.loan.Scan(s) }

// Position returns the position at an offset in or just after the records. Once a record has been
// processed, commit the position at its offset plus one.
func (r Records) Position(offset int64) Position {
	p, _ := positionAt(r.loan.MarkAt(0))
	p.Offset = offset
	return p
}

// Advance says that the records of r below offset have been processed, so that a commit may pass them.
// It returns false if r no longer counts: its partition has been lost or moved, so stop reading it.
func (c *Core) Advance(r Records, offset int64) bool { return c.supply.Advance(r.loan, offset) }

// Finish gives r back. All that s has returned from it counts as processed; with a nil s, only what
// [Core.Advance] has passed. The rest comes again in a later event.
//
// It returns a [*DamageError] if s has stopped at a batch that cannot be read, and [ErrNotAssigned] if
// what s has returned does not count, because the partition was lost meanwhile.
func (c *Core) Finish(r Records, s *record.Scanner) error {
	err := c.supply.Finish(r.loan, s)
	c.attendance.noteFinish()
	c.settle()
	if err == nil {
		return nil
	}
	var damage *fetch.Damage
	if errors.As(err, &damage) {
		next, _ := positionAt(damage.Next)
		return &DamageError{Partition: r.Partition, Offset: damage.Offset, Next: next, Err: damage.Err}
	}
	if errors.Is(err, fetch.ErrLost) {
		err = fmt.Errorf("%w: %w", ErrNotAssigned, err)
	}
	return aboutPartition(r.Partition, err)
}
