package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/kcodec/kcodec/consumer"
)

// A ledger knows who has processed each record, and holds the first promise that was broken.
type ledger struct {
	readers  [][]*tenure // by the record's number
	excused  []bool      // it may be skipped or come again
	offsetOf []int64
	err      error

	fromLatest bool // records before a partition's first commit are not owed
}

// A tenure is the time for which an application has a partition.
type tenure struct {
	consumer.Partition
	last    int // the number of its last record; -1 at the start, and after a report or a seek
	ended   time.Time
	unclean bool // it has ended without a commit, as the application was told
}

func (w *world) violate(format string, args ...any) {
	if w.err == nil {
		w.err = fmt.Errorf("at %v: %s", w.now.Sub(dawn), fmt.Sprintf(format, args...))
	}
}

func (l *ledger) written(offset int64) int {
	l.readers, l.excused = append(l.readers, nil), append(l.excused, false)
	l.offsetOf = append(l.offsetOf, offset)
	return len(l.readers) - 1
}

// each visits the records of a log that a consumer is to see.
func (p *partition) each(visit func(number int, offset int64, epoch int32)) {
	if p == nil {
		return
	}
	for _, b := range p.batches {
		for i, number := range b.records {
			visit(number, b.base+int64(i), b.epoch)
		}
	}
}

func (w *world) log(name consumer.Partition) *partition {
	return w.topics[name.Topic].partition(name.Index)
}

// processed checks that a record follows the tenure's last.
func (w *world) processed(t *tenure, number int) {
	w.log(t.Partition).each(func(n int, offset int64, _ int32) {
		if t.last >= 0 && t.last < n && n < number {
			w.violate("%v@%d was skipped without a report", t.Partition, offset)
		}
	})
	if number <= t.last {
		w.violate("%v went back without a report", t.Partition)
	}
	w.excused[number] = w.excused[number] || number < w.topics[t.Topic].first // nobody can commit for a deleted topic
	t.last, w.readers[number] = number, append(w.readers[number], t)
}

func (w *world) excuse(p *partition, below int64) {
	p.each(func(n int, offset int64, _ int32) { w.excused[n] = w.excused[n] || offset < below })
}

func (w *world) checkCommit(p *partition, c committed) {
	if w.fromLatest && !p.anchored {
		w.excuse(p, c.offset)
	}
	p.anchored = true
	p.each(func(n int, offset int64, epoch int32) {
		if offset < c.offset && (c.epoch < 0 || epoch <= c.epoch) && len(w.readers[n]) == 0 && !w.excused[n] {
			w.violate("the commit of %v@%d passes offset %d, which was not processed", p.Partition, c.offset, offset)
		}
	})
}

// unread names a record that is in a log, and has not been processed.
func (w *world) unread() (name string) {
	for _, t := range w.topics.sorted() {
		for _, p := range t.partitions {
			p.each(func(n int, offset int64, _ int32) {
				if len(w.readers[n]) == 0 && !w.excused[n] && name == "" {
					name = fmt.Sprintf("%v@%d", p.Partition, offset)
				}
			})
		}
	}
	return name
}

// checkRepeats allows a record to come again only for each tenure that ended badly.
func (w *world) checkRepeats() {
	for n, readers := range w.readers {
		clean := slices.DeleteFunc(slices.Clone(readers), func(t *tenure) bool { return t.unclean })
		if len(clean) > 1 && !w.excused[n] {
			w.violate("%v@%d came twice, though every handover was clean", clean[0].Partition, w.offsetOf[n])
		}
	}
}
