package record

// Borrow is [Scanner.Reset] for a set whose memory its owner will use again, such as a pooled buffer.
// [Scanner.AppendAll] then copies the records' bytes. The loan is any number but 0, by which the
// owner can tell later that the Scanner has read this set and no other.
func (s *Scanner) Borrow(set []byte, loan uint64) {
	s.Reset(set)
	s.loan = loan
}

// Loan returns the number that was given to Borrow, or 0 after Reset, and how far the borrower has
// got. That is [Scanner.NextOffset], except at a malformed record: then it is just past the last
// record that was given out, so that a consumer does not process the start of that batch again.
func (s *Scanner) Loan() (loan uint64, next int64, ok bool) {
	if !s.malformed || s.pos == 0 {
		next, ok = s.NextOffset()
		return s.loan, next, ok
	}
	next = min(offsetAfter(s.lastSoundOffset()), s.batch.LastOffset)
	return s.loan, max(next, s.from), true
}

// lastSoundOffset returns the offset of the record that ends at s.pos. The failed read has
// overwritten s.record, so it walks the batch again.
func (s *Scanner) lastSoundOffset() int64 {
	var last []byte
	for records := (fields{b: s.data[:s.pos]}); records.left() > 0; {
		last = records.bytes("length", false)
	}
	f := fields{b: last}
	f.take("attributes", 1)
	f.uvarint("timestamp delta", 10)
	return s.batch.BaseOffset + int64(f.varint("offset delta"))
}
