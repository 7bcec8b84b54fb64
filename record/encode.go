package record

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/kcodec/kcodec/internal/batchheader"
	"github.com/kcodec/kcodec/record/internal/crc32c"
	"github.com/kcodec/kcodec/wire"
)

// maxBatchSize keeps the length of a batch, and its size, within an int32.
const maxBatchSize = math.MaxInt32

// appendRecord appends r to a batch of magic 2. On failure it returns batch as it came.
func appendRecord(batch []byte, r *Record, timestampDelta, offsetDelta int64) ([]byte, error) {
	timestamp, offset, count := zigzag(timestampDelta), zigzag(offsetDelta), uint64(len(r.Headers))<<1
	size := 1 + varintSize(timestamp) + varintSize(offset) + bytesSize(r.Key) + bytesSize(r.Value) + varintSize(count)
	for _, h := range r.Headers {
		size += bytesSize(h.Key) + bytesSize(h.Value)
	}
	total := varintSize(size<<1) + size
	switch {
	case len(r.Headers) > maxHeaders:
		return batch, errManyHeaders(len(r.Headers))
	case uint64(len(batch))+total > maxBatchSize:
		return batch, errBatchSize()
	}

	dst := binary.AppendUvarint(slices.Grow(batch, int(total)), size<<1)
	dst = binary.AppendUvarint(append(dst, 0), timestamp) // after the attributes, which are unused
	dst = binary.AppendUvarint(dst, offset)
	dst = appendNullable(appendNullable(dst, r.Key), r.Value)
	dst = binary.AppendUvarint(dst, count)
	for _, h := range r.Headers {
		dst = append(binary.AppendUvarint(dst, uint64(len(h.Key))<<1), h.Key...)
		dst = appendNullable(dst, h.Value)
	}
	return dst, nil
}

// appendSealed appends a batch of magic 2 whose records are not yet compressed, and whose length
// and checksum are not yet set. c may be nil if the header names no codec.
func appendSealed(dst, batch []byte, c Compressor) ([]byte, error) {
	if len(batch) > maxBatchSize {
		return nil, errBatchSize()
	}
	start := len(dst)
	if codec := Compression(batch[batchheader.AtAttributes+1] & batchheader.Compression); codec != Uncompressed {
		dst, err := appendCompressed(dst, batch[:batchheader.Size], batch[batchheader.Size:], codec, c)
		if err == nil {
			seal(dst[start:])
		}
		return dst, err
	}
	dst = slices.Grow(dst, len(batch))[:start+len(batch)]
	raw := dst[start:]
	*(*[batchheader.AtCRC]byte)(raw) = [batchheader.AtCRC]byte(batch)
	binary.BigEndian.PutUint32(raw[batchheader.AtLength:], uint32(len(raw)-batchheader.PrefixSize))
	binary.BigEndian.PutUint32(raw[batchheader.AtCRC:], crc32c.Copy(raw[batchheader.AtAttributes:], batch[batchheader.AtAttributes:]))
	return dst, nil
}

// appendCompressed appends head as it is, then the records in the given codec.
func appendCompressed(dst, head, records []byte, codec Compression, c Compressor) ([]byte, error) {
	out, err := c.Compress(append(dst, head...), records, codec)
	if err == nil && len(out)-len(dst) > maxBatchSize {
		err = errBatchSize()
	}
	return out, err
}

func errBatchSize() error { return fmt.Errorf("%w: a batch must be under 2 GiB", wire.ErrTooLarge) }

func zigzag(v int64) uint64 { return uint64(v<<1 ^ v>>63) }

// varintSize takes a varint in zigzag form.
func varintSize(u uint64) uint64 { return uint64(bits.Len64(u|1)+6) / 7 }

// bytesSize serves null too: -1 and 0 both take one byte.
func bytesSize(b []byte) uint64 { return varintSize(uint64(len(b))<<1) + uint64(len(b)) }

// nullableLength returns the length of b in zigzag form.
func nullableLength(b []byte) uint64 {
	u := uint64(len(b)) << 1
	if b == nil {
		u = null
	}
	return u
}

func appendNullable(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, nullableLength(b)), b...)
}
