package fetch

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/kcodec/kcodec/consumer/internal/position"
	"github.com/kcodec/kcodec/internal/batchheader"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

// A chunk is a copy of the whole batches that one Fetch has brought from a partition.
type chunk struct {
	data      []byte
	aborted   []transaction // by first offset
	runs      []run
	finished  int  // how many of the runs; less than all
	isSuspect bool // its one run is damage, whose offsets are not known

	feed *feed  // nil once the chunk no longer counts
	loan uint64 // of the run that the application has; or 0

	// These are set if it stops counting during a loan.
	isLost    bool // with its partition, rather than by a move
	countedTo int64
}

// A transaction is one that was aborted.
type transaction struct {
	producerID  int64
	firstOffset int64
	markerAt    int // where its marker starts in the chunk's data; MaxInt if it comes later
}

// A run is what one event lends: consecutive batches of one leader epoch, so that each position in it
// has that epoch. It ends with the batch that reaches the limit on records.
type run struct {
	end     int   // in the data; the run before ends where this one starts
	base    int64 // of its first batch with new records
	next    position.Place
	records int64
}

// limits is what a partition's part of a response is judged by.
type limits struct {
	from       int64 // the offset that was asked for
	maxEpoch   int32 // the leader's, or NoEpoch
	watermark  int64
	maxRecords int
}

// An outline is what the headers of a record set say. It proves nothing: the Scanner finds any damage.
type outline struct {
	runs      []run
	isSuspect bool
	isCutOff  bool // there is no run, as the first new batch is incomplete
}

// read outlines a set, as far as it has new records and their offsets can be right.
func (o *outline) read(set []byte, l limits) {
	*o = outline{runs: o.runs[:0]}
	next := l.from
	var before run // the batch before
	leapAt := -1   // where that starts, if it has left a gap
	for before.end < len(set) {
		entry, err := batchheader.First(set[before.end:])
		if entry == nil {
			o.isSuspect = len(o.runs) == 0 && err != nil
			o.isCutOff = len(o.runs) == 0 && err == nil
			break
		}
		// The checksum does not cover the base offset. A gap is normal after compaction, but not one that
		// leaps past the log's end, or past the next batch.
		batch := l.runOf(entry, next)
		leaps := batch.base > next
		overlaps := before.end > 0 && entry.Magic() == 2 && batch.base < before.next.Offset
		if overlaps && leapAt >= 0 {
			o.read(set[:leapAt], l)
		}
		if overlaps || leaps && 0 < l.watermark && l.watermark <= batch.base {
			break
		}
		leapAt = -1
		if leaps {
			leapAt = before.end
		}
		batch.end = before.end + len(entry)
		before = batch
		if batch.next.Offset > next { // any other batch joins the next run, where the Scanner checks it
			o.add(batch, l.maxRecords)
			next = batch.next.Offset
		}
	}
	if len(o.runs) == 0 && (o.isSuspect || isDamaged(set[:before.end])) {
		o.isSuspect = true
		o.isCutOff = false
		o.runs = append(o.runs, run{end: len(set), base: l.from, next: position.Place{Offset: l.from + 1, Epoch: position.NoEpoch}})
	}
}

func (o *outline) add(batch run, maxRecords int) {
	if n := len(o.runs); n > 0 {
		last := &o.runs[n-1]
		if last.next.Epoch == batch.next.Epoch && last.records < int64(maxRecords) {
			last.end = batch.end
			last.next = batch.next
			last.records += batch.records
			return
		}
	}
	o.runs = append(o.runs, batch)
}

// size returns the bytes of all runs.
func (o *outline) size() int { return o.runs[len(o.runs)-1].end }

// runOf returns an entry as a run of its own, which follows the offset before. If the entry's offsets
// overflow, the run's are negative.
func (l limits) runOf(entry batchheader.Entry, before int64) run {
	if entry.Magic() < 2 { // its offset is that of its last record
		next := entry.Offset() + 1
		return run{base: before, next: position.Place{Offset: next, Epoch: position.NoEpoch}, records: next - before}
	}
	epoch := max(entry.LeaderEpoch(), position.NoEpoch)
	if l.maxEpoch != position.NoEpoch && epoch > l.maxEpoch {
		// No leader has batches from a later one, unless it mirrors another cluster, whose epochs mean nothing here.
		epoch = position.NoEpoch
	}
	next := entry.Offset() + int64(entry.LastOffsetDelta()) + 1
	return run{base: entry.Offset(), next: position.Place{Offset: next, Epoch: epoch}, records: int64(max(entry.Count(), 0))}
}

// isDamaged reports whether batches that seem to hold nothing new fail their checksums.
func isDamaged(batches []byte) bool {
	var s record.Scanner
	s.Reset(batches)
	for s.NextBatch() {
	}
	return s.Err() != nil && !errors.Is(s.Err(), record.ErrNoDecompressor)
}

// A markerFinder notes where aborted transactions end. A run then needs no earlier run's bytes to tell
// which of them are still open.
type markerFinder struct {
	open map[int64]int // by producer: the index of its transaction
}

func (f *markerFinder) fill(ch *chunk, aborted []kmsg.FetchResponseAbortedTransaction) {
	if len(aborted) == 0 || ch.isSuspect {
		return
	}
	for i := range aborted {
		ch.aborted = append(ch.aborted, transaction{aborted[i].ProducerID, aborted[i].FirstOffset, math.MaxInt})
	}
	slices.SortFunc(ch.aborted, func(a, b transaction) int { return cmp.Compare(a.firstOffset, b.firstOffset) })
	if f.open == nil {
		f.open = map[int64]int{}
	}
	clear(f.open)
	begun := 0
	for at := 0; at < len(ch.data); {
		entry, _ := batchheader.First(ch.data[at:]) // the outline has read it
		for begun < len(ch.aborted) && ch.aborted[begun].firstOffset <= entry.Offset() {
			f.open[ch.aborted[begun].producerID] = begun
			begun++
		}
		if isMarker(entry) {
			if i, isOpen := f.open[entry.ProducerID()]; isOpen {
				ch.aborted[i].markerAt = at
				delete(f.open, entry.ProducerID())
			}
		}
		at += len(entry)
	}
}

// isMarker reports whether an entry ends a transaction. Compaction can leave a control batch empty.
func isMarker(entry batchheader.Entry) bool {
	return entry.Magic() == 2 && entry.Attributes()&batchheader.Control != 0 && entry.Count() > 0
}
