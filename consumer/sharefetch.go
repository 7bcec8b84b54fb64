package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/kcodec/kcodec/consumer/internal/session"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// A ShareSession is a share group member's session with one broker (KIP-932). It fills ShareFetch and
// ShareAcknowledge requests of version 1 or later, counts their epochs, and collects the
// acknowledgements that go with them.
//
// Each request that is filled must be sent, and its response handled, before the next is filled.
// Otherwise the request counts as lost, and the session starts again. Records that a lost session
// held cannot be acknowledged; the broker delivers them again. A broker also ends a session when the
// connection that opened it closes.
type ShareSession struct {
	// GroupID and MemberID are those of the member's heartbeats. Both are required.
	GroupID, MemberID string

	// The limits of a fetch. Where one is 0, Java's default applies.
	MaxWaitMs  int32 // 500
	MinBytes   int32 // 1
	MaxBytes   int32 // 50 MiB
	MaxRecords int32 // 500
	// AcquireMode is [kmsg.ShareAcquireBatchOptimized], or from version 2 [kmsg.ShareAcquireRecordLimit].
	AcquireMode int8

	epoch      int32 // of the request in flight, or else of the next
	inFlight   bool  // a request has been filled, and its response not handled
	partitions sharePartitions

	// The memory of the requests' arrays of numbers.
	fetchTypes, acknowledgeTypes session.Numbers[int8]
	forgotten                    session.Numbers[int32]
}

// Fill sets all of req to the next fetch of the given partitions, with the acknowledgements that are
// waiting. It returns false if there is nothing to send.
//
// If one of the acknowledgements is [kmsg.AcknowledgeRenew], the request fetches nothing, as Kafka
// requires. A change of partitions then waits for the next one.
func (s *ShareSession) Fill(req *kmsg.ShareFetchRequest, partitions []PartitionID) bool {
	s.beginRequest()
	if !s.partitions.isRenewing() {
		s.partitions.wantOnly(partitions)
	}
	return s.fillFetch(req)
}

// fillFetch follows beginRequest. It visits only the partitions that have changed.
func (s *ShareSession) fillFetch(req *kmsg.ShareFetchRequest) bool {
	req.Reset()
	s.fetchTypes.Begin(req)
	s.forgotten.Begin(req)
	req.GroupID = wire.Some(s.GroupID)
	req.MemberID = wire.Some(s.MemberID)
	req.ShareSessionEpoch = s.epoch
	req.ShareAcquireMode = s.AcquireMode
	req.IsRenewAck = s.partitions.isRenewing()
	if req.IsRenewAck {
		req.MaxBytes = 0
	} else {
		req.MaxWaitMs = cmp.Or(s.MaxWaitMs, 500)
		req.MinBytes = cmp.Or(s.MinBytes, 1)
		req.MaxBytes = cmp.Or(s.MaxBytes, 50<<20)
		req.MaxRecords = cmp.Or(s.MaxRecords, 500)
		req.BatchSize = req.MaxRecords
	}

	for _, p := range s.partitions.sortChanged() {
		isListed := p.isWanted && !p.isInSession || p.held.waiting()
		if isListed {
			s.list(req, p)
		}
		// Listing a partition adds it to the session, even if it is listed only for acknowledgements.
		if !p.isWanted && (p.isInSession || isListed) {
			s.forget(req, p.id)
		}
	}
	s.partitions.noteFetch()
	s.inFlight = s.partitions.wantsAny() || len(req.ForgottenTopicsData) > 0
	return s.inFlight
}

func (s *ShareSession) list(req *kmsg.ShareFetchRequest, p *sharePartition) {
	if n := len(req.Topics); n == 0 || req.Topics[n-1].TopicID != p.id.TopicID {
		kmsg.Add(&req.Topics).TopicID = p.id.TopicID
	}
	entry := kmsg.Add(&req.Topics[len(req.Topics)-1].Partitions)
	entry.PartitionIndex = p.id.Index
	p.held.send(func(r shareRange) {
		batch := kmsg.Add(&entry.AcknowledgementBatches)
		batch.FirstOffset = r.first
		batch.LastOffset = r.last
		batch.AcknowledgeTypes = s.fetchTypes.Extend(nil, r.state)
	})
}

func (s *ShareSession) forget(req *kmsg.ShareFetchRequest, id PartitionID) {
	if n := len(req.ForgottenTopicsData); n == 0 || req.ForgottenTopicsData[n-1].TopicID != id.TopicID {
		kmsg.Add(&req.ForgottenTopicsData).TopicID = id.TopicID
	}
	topic := &req.ForgottenTopicsData[len(req.ForgottenTopicsData)-1]
	topic.Partitions = s.forgotten.Extend(topic.Partitions, id.Index)
}

// Handle digests the response to [ShareSession.Fill], and returns a scanner of its acquired records,
// which reads them with records. The response must stay unchanged while it is scanned.
//
// The error is that of the whole request. After one, the request's acknowledgements may not have been
// applied, and the session starts again. [ShareScanner.Err] has the errors of single partitions.
func (s *ShareSession) Handle(resp *kmsg.ShareFetchResponse, records *record.Scanner) (ShareScanner, error) {
	if resp.ErrorCode != kmsg.CodeNone {
		s.restart() // whatever the code, there is no telling which partitions the broker's session has
		return ShareScanner{}, shareError(resp.ErrorCode, resp.ErrorMessage)
	}
	s.advance()
	for _, topic := range resp.Responses {
		for i := range topic.Partitions {
			answer := &topic.Partitions[i]
			if p := s.partitions.find(PartitionID{topic.TopicID, answer.PartitionIndex}); p != nil {
				p.held.expire(answer.AcquiredRecords)
			}
		}
	}
	return ShareScanner{session: s, records: records, topics: resp.Responses, errs: sharePartitionErrors(resp)}, nil
}

// Acknowledge notes what became of a record that a [ShareScanner] delivered: [kmsg.AcknowledgeAccept],
// [kmsg.AcknowledgeRelease], [kmsg.AcknowledgeReject] or [kmsg.AcknowledgeRenew]. The next request
// carries it. Records may be acknowledged in any order, and a renewed one must be acknowledged again.
func (s *ShareSession) Acknowledge(partition PartitionID, offset int64, acknowledgeType int8) error {
	if acknowledgeType < kmsg.AcknowledgeAccept || acknowledgeType > kmsg.AcknowledgeRenew {
		return fmt.Errorf("consumer: acknowledgement type %d is not accept, release, reject or renew", acknowledgeType)
	}
	p := s.partitions.find(partition)
	if p == nil || !p.held.hasRecord(offset) {
		return fmt.Errorf("consumer: offset %d of %s: %w", offset, partition.String(), ErrNotAcquired)
	}
	s.partitions.note(partition, shareRange{first: offset, last: offset, state: acknowledgeType})
	return nil
}

// FillAcknowledge sets all of req to send the waiting acknowledgements without a fetch. It returns
// false if there are none.
func (s *ShareSession) FillAcknowledge(req *kmsg.ShareAcknowledgeRequest) bool {
	s.beginRequest()
	s.fillAcknowledge(req)
	s.inFlight = len(req.Topics) > 0
	return s.inFlight
}

// FillClose sets all of req to send the waiting acknowledgements and close the session, which makes
// the broker release the records that are not acknowledged. It returns false if no session is open.
// It may follow a request that got no response.
func (s *ShareSession) FillClose(req *kmsg.ShareAcknowledgeRequest) bool {
	if !s.isOpen() {
		return false
	}
	s.epoch = kmsg.SessionEpochFinal
	s.inFlight = true
	s.partitions.releaseOutsideSession() // the broker releases only the records of the session's partitions
	s.fillAcknowledge(req)
	s.partitions.restart()
	return true
}

func (s *ShareSession) fillAcknowledge(req *kmsg.ShareAcknowledgeRequest) {
	s.beginAcknowledge(req, s.partitions.isRenewing())
	for _, p := range s.partitions.sortChanged() {
		p.held.send(func(r shareRange) { s.addAcknowledgement(req, p.id, r) })
	}
	s.partitions.noteAcknowledge()
}

// A shareLock is a run of offsets that the member has acquired.
type shareLock struct {
	id PartitionID
	shareRange
}

// fillRenewal sets all of req to renew the sorted locks, and leaves the waiting acknowledgements out: a group
// may forbid renewals, and a broker that refuses one acknowledgement of a partition refuses all.
func (s *ShareSession) fillRenewal(req *kmsg.ShareAcknowledgeRequest, locks []shareLock) {
	s.beginAcknowledge(req, true)
	for _, lock := range locks {
		lock.state = kmsg.AcknowledgeRenew
		s.addAcknowledgement(req, lock.id, lock.shareRange)
	}
	s.inFlight = true
}

func (s *ShareSession) beginAcknowledge(req *kmsg.ShareAcknowledgeRequest, isRenewal bool) {
	req.Reset()
	s.acknowledgeTypes.Begin(req)
	req.GroupID = wire.Some(s.GroupID)
	req.MemberID = wire.Some(s.MemberID)
	req.ShareSessionEpoch = s.epoch
	req.IsRenewAck = isRenewal
}

// addAcknowledgement must be called in the order of partitions and offsets.
func (s *ShareSession) addAcknowledgement(req *kmsg.ShareAcknowledgeRequest, id PartitionID, r shareRange) {
	if n := len(req.Topics); n == 0 || req.Topics[n-1].TopicID != id.TopicID {
		kmsg.Add(&req.Topics).TopicID = id.TopicID
	}
	topic := &req.Topics[len(req.Topics)-1]
	if n := len(topic.Partitions); n == 0 || topic.Partitions[n-1].PartitionIndex != id.Index {
		kmsg.Add(&topic.Partitions).PartitionIndex = id.Index
	}
	batch := kmsg.Add(&topic.Partitions[len(topic.Partitions)-1].AcknowledgementBatches)
	batch.FirstOffset = r.first
	batch.LastOffset = r.last
	batch.AcknowledgeTypes = s.acknowledgeTypes.Extend(nil, r.state)
}

// HandleAcknowledge digests the response to [ShareSession.FillAcknowledge] or [ShareSession.FillClose].
// It returns the error of the whole request, or else the errors of the partitions, joined.
func (s *ShareSession) HandleAcknowledge(resp *kmsg.ShareAcknowledgeResponse) error {
	switch resp.ErrorCode {
	case kmsg.CodeShareSessionNotFound, kmsg.CodeInvalidShareSessionEpoch:
		s.restart()
	default:
		s.advance()
	}
	if resp.ErrorCode != kmsg.CodeNone {
		return shareError(resp.ErrorCode, resp.ErrorMessage)
	}
	var errs []error
	for _, topic := range resp.Responses {
		for i := range topic.Partitions {
			p := &topic.Partitions[i]
			if err := shareError(p.ErrorCode, p.ErrorMessage); err != nil {
				errs = append(errs, &ShareError{Partition: PartitionID{topic.TopicID, p.PartitionIndex}, Acknowledging: true, Err: err})
			}
		}
	}
	return errors.Join(errs...)
}

func (s *ShareSession) advance() {
	switch s.epoch {
	case kmsg.SessionEpochFinal:
		s.restart()
	case math.MaxInt32:
		s.epoch = 1
	default:
		s.epoch++
	}
	s.inFlight = false
}

// beginRequest starts again if the last request was lost. A request that opens a session may carry no
// acknowledgements, so it also drops any that a scan of an old response has left.
func (s *ShareSession) beginRequest() {
	if s.inFlight || s.epoch == kmsg.SessionEpochInitial {
		s.restart()
	}
}

func (s *ShareSession) restart() {
	s.epoch = kmsg.SessionEpochInitial
	s.inFlight = false
	s.partitions.restart()
}

// isOpen reports whether the broker may have a session.
func (s *ShareSession) isOpen() bool { return s.epoch != kmsg.SessionEpochInitial || s.inFlight }
