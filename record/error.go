package record

import (
	"errors"
	"fmt"

	"github.com/kcodec/kcodec/wire"
)

// The causes that are particular to records. The others are [wire.ErrTruncated],
// [wire.ErrMalformed] and [wire.ErrTooLarge]. Match them with [errors.Is].
var (
	// ErrChecksum means that the bytes of a batch do not match its CRC. See [ChecksumError].
	ErrChecksum = errors.New("checksum mismatch")
	// ErrNoDecompressor means that a Scanner or Rewriter without a Decompressor met a compressed batch.
	ErrNoDecompressor = errors.New("no decompressor")
	// ErrNoCompressor means that a Builder or Rewriter without a Compressor was asked to compress.
	ErrNoCompressor = errors.New("no compressor")
	// ErrSequence means that [Rewriter.AppendProduce] was asked to drop a record of an idempotent
	// or transactional producer, which would leave a gap in its sequence numbers.
	ErrSequence = errors.New("dropping the record would break its producer's sequence")
)

// An Error says which batch could not be read or written. Match its cause with [errors.Is].
type Error struct {
	// BatchOffset is the log offset that the batch starts with. A compressed legacy message
	// starts with the offset of its last record.
	BatchOffset int64
	// Position is where in the set the damaged record starts, or else the batch: if the fault is
	// the whole batch's, or lies in compressed data. It is -1 when writing.
	Position int
	Err      error // wraps a sentinel, such as ErrChecksum
}

// Error gives the place, then the cause:
//
//	batch at offset 40: byte 311: record 2 of 5: value: truncated: needs 120 bytes, 17 are left
func (e *Error) Error() string {
	if errors.Is(e.Err, errLostSkip) {
		return e.Err.Error()
	}
	if e.Position < 0 {
		return fmt.Sprintf("batch at offset %d: %v", e.BatchOffset, e.Err)
	}
	return fmt.Sprintf("batch at offset %d: byte %d: %v", e.BatchOffset, e.Position, e.Err)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// A ChecksumError is the cause of an [Error] that matches [ErrChecksum]. Get it with [errors.As].
type ChecksumError struct {
	_ struct{}

	Stored, Computed uint32
	// LastOffset is the last offset that the batch claims. To give the batch up, continue after
	// it; but the damage may have changed this number too.
	LastOffset int64
}

// Error gives both checksums and the last offset.
func (e *ChecksumError) Error() string {
	return fmt.Sprintf("%v: stored %08x, computed %08x; the batch claims to end at offset %d", ErrChecksum, e.Stored, e.Computed, e.LastOffset)
}

// Unwrap returns [ErrChecksum].
func (e *ChecksumError) Unwrap() error { return ErrChecksum }

func errMalformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", wire.ErrMalformed, fmt.Sprintf(format, args...))
}

func errShort(need, left int) error {
	return fmt.Errorf("%w: needs %d bytes, %d are left", wire.ErrTruncated, need, left)
}

func errNoCodec(sentinel error, codec Compression, field string) error {
	return fmt.Errorf("%w for %v: import %q and set %s to new(compress.Codecs)",
		sentinel, codec, "github.com/kcodec/kcodec/record/compress", field)
}

func errManyHeaders(n int) error {
	return fmt.Errorf("%w: %d headers, and the limit is %d", wire.ErrTooLarge, n, maxHeaders)
}
