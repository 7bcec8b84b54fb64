package consumer

import (
	"errors"
	"fmt"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// ErrNotAcquired means that a record cannot be acknowledged, because the member does not hold it:
// it was never delivered, its acknowledgement was sent already, or its lock or the session was lost.
var ErrNotAcquired = errors.New("the share session does not hold the record")

// A ShareError is the failure of one partition in a share fetch or an acknowledgement.
type ShareError struct {
	Partition PartitionID
	// Acknowledging is true if the broker refused the partition's acknowledgements, so that their
	// records may be delivered again. It is false if fetching or reading records failed.
	Acknowledging bool
	// Err wraps the broker's error code, which [wire.CodeOf] finds, or is a *record.Error.
	Err error
}

// Error gives what failed, the partition and the cause.
func (e *ShareError) Error() string {
	if e.Acknowledging {
		return fmt.Sprintf("acknowledging records of %v: %v", e.Partition, e.Err)
	}
	return fmt.Sprintf("fetching %v: %v", e.Partition, e.Err)
}

// Unwrap returns the cause.
func (e *ShareError) Unwrap() error { return e.Err }

func shareError(code wire.ErrorCode, message wire.Null[string]) error {
	if code == kmsg.CodeNone || message.V == "" {
		return code.Err()
	}
	return fmt.Errorf("%w (the broker says %q)", code.Err(), message.V)
}

func sharePartitionErrors(resp *kmsg.ShareFetchResponse) (errs []*ShareError) {
	for _, topic := range resp.Responses {
		for i := range topic.Partitions {
			p := &topic.Partitions[i]
			id := PartitionID{topic.TopicID, p.PartitionIndex}
			if err := shareError(p.ErrorCode, p.ErrorMessage); err != nil {
				errs = append(errs, &ShareError{Partition: id, Err: err})
			}
			if err := shareError(p.AcknowledgeErrorCode, p.AcknowledgeErrorMessage); err != nil {
				errs = append(errs, &ShareError{Partition: id, Acknowledging: true, Err: err})
			}
		}
	}
	return errs
}
