package consumer

import (
	"errors"
	"fmt"

	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/journal"
	"github.com/kcodec/kcodec/consumer/internal/position"
)

var (
	// ErrClosed means that the consumer has been closed.
	ErrClosed = errors.New("the consumer is closed")
	// ErrNoOffset means that a partition has no valid offset to read from, under StartNone.
	ErrNoOffset = position.ErrNoOffset
	// ErrNotAssigned means that the consumer does not have the partition.
	ErrNotAssigned = errors.New("the partition is not assigned to this member")
	// ErrNeedsSASL means that brokers keep closing connections right after ApiVersions.
	ErrNeedsSASL = conn.ErrNeedsSASL
	// ErrOtherCluster means that an address leads to another cluster than the one that the consumer began
	// with. The consumer never follows it.
	ErrOtherCluster = cluster.ErrOtherCluster
	// ErrCredentialPending is for [Config.Authenticate] to return while its credential is on its way. It is
	// asked again shortly, and no error is reported.
	ErrCredentialPending = conn.ErrCredentialPending
)

// A DamageError is what [Core.Finish] returns for a batch that cannot be read. The batch is fetched again
// until the application seeks past it. [ShareCore.Finish] returns one too, without Next.
type DamageError struct {
	Partition Partition
	Offset    int64 // where reading has stopped
	// Next is the position to give [Core.Seek] to step over the damage. It never passes a sound batch, so
	// if the damage hides where its own batch ends, the error comes again from there.
	Next Position
	Err  error // a [*record.Error]
}

func (e *DamageError) Error() string { return aboutPartition(e.Partition, e.Err).Error() }

// Unwrap returns Err.
func (e *DamageError) Unwrap() error { return e.Err }

// aboutPartition returns err with the partition's name.
func aboutPartition(p Partition, err error) error {
	return journal.Printable(fmt.Errorf("%v: %w", p, err))
}
