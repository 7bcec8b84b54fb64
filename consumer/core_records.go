package consumer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// Records are the next records of one partition, still in their batches. Any goroutine may scan them,
// without the driver's lock, until they are given to [Core.Finish]. The partition gives no more until
// then. The scan may find none, if the batches hold only transaction markers or aborted records.
type Records struct {
	Partition Partition

	chunk   *chunk
	serial  uint64
	set     []byte
	aborted []transaction
	from    int64
	next    place
	topicID wire.UUID
}

// Scan starts s on the records. To read compressed batches, s needs a Decompressor.
func (r Records) Scan(s *record.Scanner) {
	s.Reset(r.set)
	s.SkipBelow(r.from)
	for _, t := range r.aborted {
		s.SkipAborted(t.producerID, t.firstOffset)
	}
}

// Position returns the position at an offset in or just after the records. Once a record has been
// processed, commit the position at its offset plus one.
func (r Records) Position(offset int64) Position { return place{offset, r.next.epoch}.in(r.topicID) }

func (p *partition) isLent() bool { return len(p.chunks) > 0 && p.chunks[0].lent != 0 }

func (c *Core) queueOffer(p *partition) {
	if c.pausedHold = c.pausedHold || p.paused; !p.isOffered && len(p.chunks) > 0 && !p.isLent() {
		p.isOffered = true
		c.offers.push(p)
	}
}

// offer lends the records of the partition whose turn it is.
func (c *Core) offer() (Event, bool) {
	for p, ok := c.offers.pop(); ok; p, ok = c.offers.pop() {
		if p.isOffered = false; len(p.chunks) == 0 || p.isLent() || p.paused || p.leaving {
			continue
		}
		ch := p.chunks[0]
		c.serial++
		ch.lent = c.serial
		// The set begins with the chunk, so that the Scanner sees the markers of earlier runs.
		return Event{Kind: EventRecords, Records: Records{
			Partition: p.Partition, chunk: ch, serial: ch.lent, set: ch.data[:ch.runs[0].end], aborted: ch.aborted,
			from: p.position.offset, next: ch.runs[0].next, topicID: p.id,
		}}, true
	}
	return Event{}, false
}

func (r Records) isOut() bool { return r.chunk != nil && r.chunk.lent == r.serial }

// Advance says that the records of r below offset have been processed, so that a commit may pass them.
// It returns false if r no longer counts: its partition has been lost or moved, so stop reading it.
func (c *Core) Advance(r Records, offset int64) bool {
	if !r.isOut() || r.chunk.p == nil {
		return false
	}
	if p := r.chunk.p; offset > p.position.offset {
		p.position = place{min(offset, r.next.offset), r.next.epoch}
	}
	return true
}

// Finish gives r back. All that s has returned from it counts as processed; with a nil s, only what
// [Core.Advance] has passed. The rest comes again in a later event.
//
// If s has failed, Finish returns its error, and the batch is fetched again: it is never skipped.
func (c *Core) Finish(r Records, s *record.Scanner) (err error) {
	if !r.isOut() {
		return errors.New("consumer: the records have been finished already")
	}
	ch, p := r.chunk, r.chunk.p
	if s != nil {
		next, passed := s.NextOffset()
		if err = s.Err(); passed && mem.Overlap(s.Batch().Raw, r.set) {
			c.Advance(r, next)
		} else if passed && err == nil {
			err = errors.New("the Scanner has not read these records")
		}
	}
	if ch.lent = 0; p == nil {
		c.discard(ch)
		return nil
	}
	// A record.Set that is full is no failure, if it has taken anything.
	if err != nil && (p.position.offset == r.from || !errors.Is(err, wire.ErrTooLarge)) {
		c.rewind(p)
		c.rest(p)
		return fmt.Errorf("%v: %w", p.Partition, err)
	}
	if p.retry = (backoff{}); p.position.offset == r.next.offset {
		if ch.runs = slices.Delete(ch.runs, 0, 1); len(ch.runs) == 0 {
			p.chunks = slices.Delete(p.chunks, 0, 1)
			c.discard(ch)
			c.touch(p)
		}
	}
	if drained := p.drained; drained != nil && len(p.chunks) == 0 {
		p.drained = nil
		drained()
	}
	c.queueOffer(p)
	return nil
}
