package sim

import (
	"sort"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// books adds to the model's ledger what only the applications know: who had a partition, and how
// that ended. The ledger itself finds commits that come too early, and records that nobody should see.
type books struct {
	ledger    *model.Ledger
	readers   map[*model.Entry][]*tenure
	repeated  []*model.Entry            // those with more than one reader
	truncated map[*model.Partition]bool // ever
	firstIDs  map[string]wire.UUID      // of the topics
}

// A tenure is the time for which an application has a partition.
type tenure struct {
	consumer.Partition
	last    *model.Entry // its last record; nil at the start, and after a report or a seek
	ended   time.Time
	unclean bool // it has ended without a commit, as the application was told

	isPaused, isLeaving bool
	hasRecordsOut       bool
	records             consumer.Records   // the last
	bookmark            *consumer.Position // after its first record since the last move
	loans               int

	owedSince  time.Time // it has had records to give since then, with no word
	timesSent  int       // responses that have had its records since then
	passedOver int       // and those that have had only other partitions'

	sentBy *model.Broker // its last records
}

// noteService notes that the partition has given records or an explanation, or has had no need to.
func (t *tenure) noteService(now time.Time) {
	t.owedSince = now
	t.timesSent = 0
	t.passedOver = 0
}

func (t *tenure) noteMove(now time.Time) {
	t.last = nil
	t.bookmark = nil
	t.hasRecordsOut = false
	t.noteService(now)
}

func (w *world) openBooks() {
	w.readers = map[*model.Entry][]*tenure{}
	w.truncated = map[*model.Partition]bool{}
	w.firstIDs = map[string]wire.UUID{}
	w.ledger = w.cluster.NewLedger(groupID)
	w.ledger.OnFinding = func(f model.Finding) {
		switch f.Kind {
		case model.CommittedEarly:
			w.violate("a commit passes %v, which was not processed: %s", f.Place, f.Detail)
		case model.Unexpected:
			w.violate("%v was delivered, but %s", f.Place, f.Detail)
		}
	}
}

// processed enters a record in the books, and checks that it follows the tenure's last.
func (w *world) processed(t *tenure, r *record.Record) {
	e := w.ledger.Process(model.Place{Topic: t.Topic, Partition: t.Index, Offset: r.Offset}, r.Value)
	if e == nil {
		return
	}
	if t.last != nil {
		w.checkOrder(t, e)
	}
	t.last = e
	if e.Log.Topic.IsDeleted() { // nobody can commit for it
		e.Excused = true
	}
	w.readers[e] = append(w.readers[e], t)
	if len(w.readers[e]) == 2 {
		w.repeated = append(w.repeated, e)
	}
}

func (w *world) checkOrder(t *tenure, e *model.Entry) {
	if e.Number <= t.last.Number {
		w.violate("%v went back without a report", t.Partition)
	}
	entries := w.ledger.Entries(w.log(t.Partition))
	after := sort.Search(len(entries), func(i int) bool { return entries[i].Number > t.last.Number })
	for _, other := range entries[after:] {
		if other.Number >= e.Number {
			break
		}
		if !other.IsAborted() {
			w.violate("%v was skipped without a report", other.Place)
		}
	}
}

// excuseRepeats lets the records of a partition that have been processed come again. A former leader
// that is cut off may still have those that the log has lost.
func (w *world) excuseRepeats(p consumer.Partition) {
	for e := range w.readers {
		if e.Topic == p.Topic && e.Partition == p.Index {
			e.Excused = true
		}
	}
}

// unread returns a record that is in a log and has not been processed, or nil.
func (w *world) unread() *model.Entry {
	for e := range w.ledger.Owed {
		return e
	}
	return nil
}

// checkRepeats allows a record to come again only for each tenure that ended badly.
func (w *world) checkRepeats() {
	for _, e := range w.repeated {
		clean := 0
		for _, t := range w.readers[e] {
			if !t.unclean {
				clean++
			}
		}
		if clean > 1 && !e.Excused {
			w.violate("%v came twice, though every handover was clean", e.Place)
		}
	}
}

// checkLastCommits wants every record committed that a tenure with a clean end has processed.
func (w *world) checkLastCommits() {
	for _, a := range w.apps {
		for _, t := range a.history {
			if t.last == nil || t.last.Excused || t.unclean || w.truncated[t.last.Log] || t.last.Log.Topic.IsDeleted() {
				continue
			}
			if committed, _ := w.cluster.Committed(groupID, t.Topic, t.Index); committed.Offset <= t.last.Offset {
				w.violate("%s has processed %v, and was not told that the commit stays at %d", a.name, t.last.Place, committed.Offset)
			}
		}
	}
}
