package record

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/kcodec/kcodec/wire"
)

// maxRecordsSize keeps the length of a batch, and its size, within an int32.
const maxRecordsSize = math.MaxInt32 - batchHeaderSize

// recordSize returns the size of a record's fields, which is what its length says.
func recordSize(r *Record, timestampDelta, offsetDelta int64) int64 {
	size := 1 + varintSize(timestampDelta) + varintSize(offsetDelta) +
		bytesSize(r.Key) + bytesSize(r.Value) + varintSize(int64(len(r.Headers)))
	for _, header := range r.Headers {
		size += bytesSize(header.Key) + bytesSize(header.Value)
	}
	return size
}

// checkLimits says why a record of the given size cannot be appended to records.
func checkLimits(records []byte, r *Record, size int64) error {
	switch {
	case len(r.Headers) > maxHeaders:
		return errManyHeaders(len(r.Headers))
	case varintSize(size)+size > int64(maxRecordsSize-len(records)):
		return errBatchSize()
	}
	return nil
}

// appendRecord appends a record whose size has passed checkLimits.
func appendRecord(dst []byte, r *Record, size, timestampDelta, offsetDelta int64) []byte {
	dst = binary.AppendVarint(slices.Grow(dst, int(varintSize(size)+size)), size)
	dst = binary.AppendVarint(append(dst, 0), timestampDelta) // after the attributes, which are unused
	dst = binary.AppendVarint(dst, offsetDelta)
	dst = appendNullable(appendNullable(dst, r.Key), r.Value)
	dst = binary.AppendVarint(dst, int64(len(r.Headers)))
	for _, header := range r.Headers {
		dst = appendNullable(appendBytes(dst, header.Key), header.Value)
	}
	return dst
}

// appendBody appends head as it is, then the records in the given codec.
func appendBody(dst, head, records []byte, codec Compression, c Compressor) ([]byte, error) {
	if codec == Uncompressed {
		return append(append(slices.Grow(dst, len(head)+len(records)), head...), records...), nil
	}
	out, err := c.Compress(append(dst, head...), records, codec)
	if err == nil && len(out)-len(dst) > math.MaxInt32 {
		err = errBatchSize()
	}
	return out, err
}

func errBatchSize() error { return fmt.Errorf("%w: a batch must be under 2 GiB", wire.ErrTooLarge) }

func varintSize(v int64) int64 { return int64(bits.Len64(uint64(v<<1^v>>63)|1)+6) / 7 }

// bytesSize serves null too: -1 and 0 both take one byte.
func bytesSize(b []byte) int64 { return varintSize(int64(len(b))) + int64(len(b)) }

func appendBytes(dst, b []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(b))), b...)
}

func appendNullable(dst, b []byte) []byte {
	if b == nil {
		return binary.AppendVarint(dst, -1)
	}
	return appendBytes(dst, b)
}
