package consumer

import (
	"errors"
	"math"

	"github.com/kcodec/kcodec/internal/batchheader"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

// A ShareScanner steps through the records of a ShareFetch response that the member has acquired.
// A response also holds records that belong to other members or are finished, because a broker sends
// whole batches; those are skipped.
//
// Every record that it delivers must be acknowledged, or the broker delivers it again when its lock
// expires. The same happens to the records that are left if the scan stops early. Acquired offsets
// that have no record are acknowledged as gaps. Those of a batch that cannot be read are released, and
// the scan goes on with the next batch.
type ShareScanner struct {
	// What the scan finds is noted in the session, or if that is nil, in the loan.
	session *ShareSession
	loan    ShareRecords

	records *record.Scanner
	topics  []kmsg.ShareFetchResponseTopic // from the current one on
	next    int                            // the index of the next partition in topics[0]
	errs    []*ShareError

	// The current partition:
	id       PartitionID
	batches  []byte                                   // those that records has not been given yet
	acquired []kmsg.ShareFetchResponseAcquiredRecords // from the current range on
	done     int64                                    // acquired offsets up to this one are dealt with
	inBatch  bool                                     // records is reading a batch
	damaged  bool                                     // a batch after done could not be read

	deliveryCount int16
}

// Next moves the [record.Scanner] that was given to [ShareSession.Handle] or [ShareRecords.Scan] to the next
// acquired record. It returns false at the end.
func (s *ShareScanner) Next() bool {
	if s.session == nil && !s.loan.isOut() {
		return false
	}
	for len(s.acquired) > 0 || s.nextPartition() {
		switch {
		case !s.inBatch:
			s.nextBatch()
		case !s.records.Next():
			s.endBatch()
		case s.deliver(s.records.Offset()):
			return true
		}
	}
	return false
}

// Partition returns the partition of the current record.
func (s *ShareScanner) Partition() PartitionID { return s.id }

// DeliveryCount returns how many times the group has been given the current record, this one included.
func (s *ShareScanner) DeliveryCount() int16 { return s.deliveryCount }

// Acknowledge calls [ShareSession.Acknowledge] or [ShareRecords.Acknowledge] for the current record.
func (s *ShareScanner) Acknowledge(acknowledgeType int8) error {
	if s.session == nil {
		return s.loan.Acknowledge(s.records.Offset(), acknowledgeType)
	}
	return s.session.Acknowledge(s.id, s.records.Offset(), acknowledgeType)
}

// Errors returns an error for each partition that the broker could not fetch, or whose
// acknowledgements it refused, and for the batches that could not be read so far. None of them ends
// the scan or the session.
func (s *ShareScanner) Errors() []*ShareError { return s.errs }

// Err returns [ShareScanner.Errors] as one error, or nil if there are none.
func (s *ShareScanner) Err() error {
	var errs []error
	for _, err := range s.errs {
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// nextPartition moves to the next partition that has acquired records.
func (s *ShareScanner) nextPartition() bool {
	for ; len(s.topics) > 0; s.topics, s.next = s.topics[1:], 0 {
		for topic := &s.topics[0]; s.next < len(topic.Partitions); {
			p := &topic.Partitions[s.next]
			s.next++
			if p.ErrorCode == kmsg.CodeNone && len(p.AcquiredRecords) > 0 {
				s.id, s.batches, s.acquired = PartitionID{topic.TopicID, p.PartitionIndex}, p.Records, p.AcquiredRecords
				s.done, s.inBatch, s.damaged = -1, false, false
				return true
			}
		}
	}
	return false
}

// nextBatch gives records one batch at a time, so that it can go on after a damaged one.
func (s *ShareScanner) nextBatch() {
	if len(s.batches) == 0 {
		s.skipThrough(math.MaxInt64)
		return
	}
	size := len(s.batches)
	if size >= batchheader.PrefixSize {
		length := uint32(batchheader.Entry(s.batches).Length())
		size = int(min(int64(size), batchheader.PrefixSize+int64(length)))
	}
	s.records.Reset(s.batches[:size])
	s.records.SkipBelow(min(s.acquired[0].FirstOffset, s.acquired[0].LastOffset))
	s.batches, s.inBatch = s.batches[size:], true
}

func (s *ShareScanner) endBatch() {
	err := s.records.Err()
	if err != nil && !s.damaged { // one error for a run of damage: a wrong size makes garbage of all that follows
		s.errs = append(s.errs, &ShareError{Partition: s.id, Err: err})
		if s.session == nil {
			s.loan.noteDamage(max(s.done+1, s.acquired[0].FirstOffset), err)
		}
	}
	s.damaged = s.damaged || err != nil || s.records.Truncated()
	s.inBatch = false
}

// deliver reports whether the record at offset is acquired, and if so notes that it is delivered.
func (s *ShareScanner) deliver(offset int64) bool {
	if offset <= s.done {
		return false
	}
	s.skipThrough(offset - 1)
	s.damaged = false
	if len(s.acquired) == 0 || offset < s.acquired[0].FirstOffset {
		return false
	}
	s.done, s.deliveryCount = offset, s.acquired[0].DeliveryCount
	s.note(shareRange{first: offset, last: offset, state: shareDelivered})
	if offset == s.acquired[0].LastOffset {
		s.acquired = s.acquired[1:]
	}
	return true
}

// skipThrough acknowledges the acquired offsets up to last, for which no record was found.
func (s *ShareScanner) skipThrough(last int64) {
	state := kmsg.AcknowledgeGap
	if s.damaged { // the broker never delivers a gap again
		state = kmsg.AcknowledgeRelease
	}
	for ; len(s.acquired) > 0; s.acquired = s.acquired[1:] {
		r := &s.acquired[0]
		if end := min(r.LastOffset, last); end > s.done && end >= r.FirstOffset {
			s.note(shareRange{first: max(r.FirstOffset, s.done+1), last: end, state: state})
			s.done = end
		}
		if r.LastOffset > last {
			return
		}
	}
}

func (s *ShareScanner) note(r shareRange) {
	if s.session == nil {
		s.loan.note(r)
		return
	}
	s.session.partitions.note(s.id, r)
}
