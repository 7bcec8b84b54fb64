package record

import (
	"cmp"
	"slices"
)

type transaction struct{ producerID, firstOffset int64 }

// abortedTransactions tracks which producers are inside an aborted transaction. The broker names
// only where each one begins: it ends at its producer's abort marker, in the set or beyond it.
type abortedTransactions struct {
	ahead  []transaction // not yet begun; once sorted, the next to begin is the last
	sorted bool
	open   map[int64]struct{} // by producer id
}

func (a *abortedTransactions) reset() {
	a.ahead = a.ahead[:0]
	clear(a.open)
}

func (a *abortedTransactions) add(producerID, firstOffset int64) {
	a.ahead, a.sorted = append(a.ahead, transaction{producerID, firstOffset}), false
}

func (a *abortedTransactions) any() bool { return len(a.ahead)+len(a.open) > 0 }

// anyBelow reports whether a transaction that has not ended began below offset.
func (a *abortedTransactions) anyBelow(offset int64) bool {
	return len(a.open) > 0 || slices.ContainsFunc(a.ahead, func(t transaction) bool { return t.firstOffset < offset })
}

// openUpTo opens the transactions that begin at or before offset.
func (a *abortedTransactions) openUpTo(offset int64) {
	if !a.sorted {
		slices.SortFunc(a.ahead, func(x, y transaction) int { return cmp.Compare(y.firstOffset, x.firstOffset) })
		a.sorted = true
	}
	if a.open == nil {
		a.open = make(map[int64]struct{})
	}
	for n := len(a.ahead) - 1; n >= 0 && a.ahead[n].firstOffset <= offset; n-- {
		a.open[a.ahead[n].producerID] = struct{}{}
		a.ahead = a.ahead[:n]
	}
}

// isAborted reports whether the batch just reached holds data of an aborted transaction.
// It must see every batch, to follow the markers, and may end the scan at a damaged one.
func (s *Scanner) isAborted() bool {
	a, b := &s.aborted, &s.batch
	if b.ProducerID < 0 {
		return false
	}
	a.openUpTo(b.LastOffset)
	if _, open := a.open[b.ProducerID]; !open {
		return false
	}
	if !b.Control {
		return b.Transactional
	}
	if b.Count == 0 || !s.read() { // compaction can empty a control batch
		return false
	}
	s.pos, s.left = 0, b.Count // the caller may want the marker too
	kind, err := s.record.ControlType()
	if err != nil {
		return s.fail(s.start, err)
	}
	if kind == ControlAbort {
		delete(a.open, b.ProducerID)
	}
	return false
}
