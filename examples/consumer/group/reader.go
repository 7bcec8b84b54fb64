package group

import (
	"slices"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/record"
)

// A reader cuts what Core lends into the batches of Poll. It reads one record ahead, so that a batch
// ends past the markers that follow it.
type reader struct {
	queue     []consumer.Records // the first is being read
	scanner   record.Scanner
	scanning  bool // it has started on the first
	exhausted bool // and has come to its end

	records []record.Record // of the last batch
	slab    slab
}

// handOut reads up to MaxPollRecords, and moves the position past them. It drops them if the partition
// has been lost, or Close may have committed without them.
func (c *Consumer) handOut() (batch Batch) {
	r, s := c.queue[0], &c.scanner
	if !c.scanning {
		r.Scan(s)
		c.scanning, c.exhausted = true, !s.Next()
	}
	c.records, c.slab.data, c.slab.headers = c.records[:0], c.slab.data[:0], c.slab.headers[:0]
	for ; !c.exhausted && len(c.records) < c.cfg.MaxPollRecords; c.exhausted = !s.Next() {
		c.records = append(c.records, *s.Record())
		// The Scanner reuses the memory of headers, and of what it has inflated.
		if last := &c.records[len(c.records)-1]; s.Batch().Compression != record.Uncompressed {
			c.slab.copy(last, last)
		} else if last.Headers != nil {
			last.Headers = moveTo(&c.slab.headers, last.Headers)
		}
	}
	end, last := s.Offset(), int64(0)
	if c.exhausted {
		end, _ = s.NextOffset()
	}
	if n := len(c.records); n > 0 {
		last = c.records[n-1].Offset + 1
		end = max(end, last)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open.Err() != nil || !c.core.Advance(r, end) {
		c.scanning, c.exhausted = false, true
		return Batch{}
	}
	h := c.handed[r.Partition]
	h.end, h.skipped = max(h.end, last), last == 0
	c.handed[r.Partition] = h
	return Batch{Partition: r.Partition, Records: slices.Clip(c.records), End: r.Position(end)}
}

// finish gives the first records back, and returns the error that has ended their scan.
func (c *Consumer) finish() error {
	s := &c.scanner
	if !c.scanning {
		s = nil
	}
	r := c.queue[0]
	c.queue, c.scanning, c.exhausted = slices.Delete(c.queue, 0, 1), false, false
	return c.core.Finish(r, s)
}
