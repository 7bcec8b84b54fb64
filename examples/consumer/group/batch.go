package group

import (
	"slices"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/record"
)

// A Record is a record and the partition that it came from. It is the caller's to keep.
type Record struct {
	Partition cluster.Partition
	record.Record
}

// A Batch is a run of records from one partition, as [Consumer.PollBatch] lends it.
type Batch struct {
	Partition cluster.Partition
	Records   []record.Record
	// End is the position to commit when all of Records have been processed. It also lies past
	// the transaction markers and aborted records that directly follow them.
	End Position
}

// A Position is a place in a partition's log. One that comes from a Batch also knows the leader
// epoch of the record before it, and the id of its topic.
type Position = consumer.Position

// After returns the position to commit when Records[i] and all before it have been processed.
func (b Batch) After(i int) Position {
	b.End.Offset = b.Records[i].Offset + 1
	return b.End
}

// Clone returns a copy that the caller may keep, or pass to another goroutine. It makes at most
// three allocations, so a record that is kept also keeps the bytes of the others.
func (b Batch) Clone() Batch {
	b.Records = slices.Clone(b.Records)
	s := newSlab(b.Records)
	for i := range b.Records {
		s.copy(&b.Records[i], &b.Records[i])
	}
	return b
}

// A slab holds copies of the bytes and headers of many records.
type slab struct {
	data    []byte
	headers []record.Header
}

// newSlab returns a slab with room for the records.
func newSlab(records []record.Record) slab {
	size, headers := 0, 0
	for i := range records {
		r := &records[i]
		size, headers = size+len(r.Key)+len(r.Value), headers+len(r.Headers)
		for _, h := range r.Headers {
			size += len(h.Key) + len(h.Value)
		}
	}
	return slab{data: make([]byte, 0, size), headers: make([]record.Header, 0, headers)}
}

// copy makes dst a copy of src that points into the slab.
func (s *slab) copy(dst, src *record.Record) {
	dst.Offset, dst.Timestamp = src.Offset, src.Timestamp
	dst.Key, dst.Value, dst.Headers = moveTo(&s.data, src.Key), moveTo(&s.data, src.Value), moveTo(&s.headers, src.Headers)
	for i, h := range dst.Headers {
		dst.Headers[i] = record.Header{Key: moveTo(&s.data, h.Key), Value: moveTo(&s.data, h.Value)}
	}
}

// moveTo appends v to a slab, and returns the copy. Nil, which is null, stays nil.
func moveTo[T any](slab *[]T, v []T) []T {
	if len(v) == 0 {
		return slices.Clone(v)
	}
	*slab = append(*slab, v...)
	return slices.Clip((*slab)[len(*slab)-len(v):])
}
