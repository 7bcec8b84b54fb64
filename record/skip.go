package record

import "errors"

// SkipBelow leaves out the records below offset. A broker answers with whole batches, so a
// consumer calls it after each Reset with the offset that it asked for.
//
// A batch with a wrong checksum is passed over too, if the next valid batch starts at or below offset.
func (s *Scanner) SkipBelow(offset int64) {
	s.from = offset
	s.noteSkip(skipBelow)
}

// SkipAborted leaves out the records of an aborted transaction. A consumer that fetches with
// read_committed calls it after each Reset, for each of the partition's AbortedTransactions,
// in any order. If the scan has already reached the transaction, it fails.
func (s *Scanner) SkipAborted(producerID, firstOffset int64) {
	s.ownBuffers()
	s.aborted.add(producerID, firstOffset)
	s.noteSkip(skipAborted)
	if s.end > 0 && firstOffset <= s.batch.LastOffset {
		s.lost |= skipAborted
	}
}

// skips is a set of the two methods above. The Scanner tracks their calls, because one that comes
// at the wrong time would let unwanted records through.
type skips uint8

const (
	skipBelow skips = 1 << iota
	skipAborted
)

var errLostSkip = errors.New("call SkipBelow and SkipAborted between Reset and the first Next: Reset clears them")

func (s *Scanner) noteSkip(call skips) {
	if s.end == 0 {
		s.lost &^= call // the call is repeated at the right time
	}
	s.unused |= call
	s.fast = nil
}

// skipsMeantFor returns the calls that a Reset to set is about to discard. Calls that directly
// followed the Reset to another set were meant for that one, which the caller has left unread.
func (s *Scanner) skipsMeantFor(set []byte) skips {
	unread := len(s.set) > 0 && s.end == 0 && s.err == nil && !s.truncated
	if unread && (len(set) != len(s.set) || &set[0] != &s.set[0]) {
		return 0
	}
	return s.unused
}

func (s *Scanner) failSkips() bool {
	s.err, s.left = &Error{BatchOffset: -1, Position: -1, Err: errLostSkip}, 0
	return false
}
