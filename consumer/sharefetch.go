package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/kcodec/kcodec/consumer/internal/session"
	"github.com/kcodec/kcodec/kmsg"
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

	epoch      int32            // of the request in flight, or else of the next
	inFlight   bool             // a request has been filled, and its response not handled
	partitions []sharePartition // sorted

	// The memory of the requests' arrays of numbers.
	fetchTypes, acknowledgeTypes session.Numbers[int8]
	forgotten                    session.Numbers[int32]
}

type sharePartition struct {
	id        PartitionID
	inSession bool // the broker fetches it
	wanted    bool
	held      shareOffsets
}

// Fill sets all of req to the next fetch of the given partitions, with the acknowledgements that are
// waiting. It returns false if there is nothing to send.
//
// If one of the acknowledgements is [kmsg.AcknowledgeRenew], the request fetches nothing, as Kafka
// requires. A change of partitions then waits for the next one.
func (s *ShareSession) Fill(req *kmsg.ShareFetchRequest, partitions []PartitionID) bool {
	s.beginRequest()
	req.Reset()
	s.fetchTypes.Begin(req)
	s.forgotten.Begin(req)
	req.GroupID, req.MemberID = wire.Some(s.GroupID), wire.Some(s.MemberID)
	req.ShareSessionEpoch, req.ShareAcquireMode = s.epoch, s.AcquireMode
	if req.IsRenewAck = s.renewing(); req.IsRenewAck {
		req.MaxBytes = 0
	} else {
		req.MaxWaitMs, req.MinBytes = cmp.Or(s.MaxWaitMs, 500), cmp.Or(s.MinBytes, 1)
		req.MaxBytes, req.MaxRecords = cmp.Or(s.MaxBytes, 50<<20), cmp.Or(s.MaxRecords, 500)
		req.BatchSize = req.MaxRecords
		s.want(partitions)
	}

	for i := range s.partitions {
		p := &s.partitions[i]
		listed := p.wanted && !p.inSession || p.held.waiting()
		if listed {
			entry := addShareFetchPartition(req, p.id)
			p.held.send(func(r shareRange) {
				batch := kmsg.Add(&entry.AcknowledgementBatches)
				batch.FirstOffset, batch.LastOffset, batch.AcknowledgeTypes = r.first, r.last, s.fetchTypes.Extend(nil, r.state)
			})
		}
		// Listing a partition adds it to the session, even if it is listed only for acknowledgements.
		if !p.wanted && (p.inSession || listed) {
			s.forget(req, p.id)
		}
		p.inSession = p.wanted
		s.inFlight = s.inFlight || p.inSession
	}
	s.partitions = slices.DeleteFunc(s.partitions, func(p sharePartition) bool { return !p.inSession && len(p.held) == 0 })
	s.inFlight = s.inFlight || len(req.ForgottenTopicsData) > 0
	return s.inFlight
}

func addShareFetchPartition(req *kmsg.ShareFetchRequest, id PartitionID) *kmsg.ShareFetchRequestFetchPartition {
	if n := len(req.Topics); n == 0 || req.Topics[n-1].TopicID != id.TopicID {
		kmsg.Add(&req.Topics).TopicID = id.TopicID
	}
	entry := kmsg.Add(&req.Topics[len(req.Topics)-1].Partitions)
	entry.PartitionIndex = id.Index
	return entry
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
func (s *ShareSession) Handle(resp *kmsg.ShareFetchResponse, records RecordScanner) (ShareScanner, error) {
	if resp.ErrorCode != kmsg.CodeNone {
		s.restart() // whatever the code, there is no telling which partitions the broker's session has
		return ShareScanner{}, shareError(resp.ErrorCode, resp.ErrorMessage)
	}
	s.advance()
	for _, topic := range resp.Responses {
		for k := range topic.Partitions {
			p := &topic.Partitions[k]
			if i, ok := s.search(PartitionID{topic.TopicID, p.PartitionIndex}); ok {
				s.partitions[i].held.expire(p.AcquiredRecords)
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
	i, ok := s.search(partition)
	if !ok || !s.partitions[i].held.hasRecord(offset) {
		return fmt.Errorf("consumer: offset %d of %s: %w", offset, partition.String(), ErrNotAcquired)
	}
	s.partitions[i].held.set(shareRange{first: offset, last: offset, state: acknowledgeType})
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
	if s.epoch == kmsg.SessionEpochInitial && !s.inFlight {
		return false
	}
	s.epoch, s.inFlight = kmsg.SessionEpochFinal, true
	for _, p := range s.partitions {
		if !p.inSession { // the broker releases only the records of the session's partitions
			p.held.release()
		}
	}
	s.fillAcknowledge(req)
	s.partitions = s.partitions[:0]
	return true
}

func (s *ShareSession) fillAcknowledge(req *kmsg.ShareAcknowledgeRequest) {
	req.Reset()
	s.acknowledgeTypes.Begin(req)
	req.GroupID, req.MemberID = wire.Some(s.GroupID), wire.Some(s.MemberID)
	req.ShareSessionEpoch, req.IsRenewAck = s.epoch, s.renewing()
	for i := range s.partitions {
		p := &s.partitions[i]
		if !p.held.waiting() {
			continue
		}
		if n := len(req.Topics); n == 0 || req.Topics[n-1].TopicID != p.id.TopicID {
			kmsg.Add(&req.Topics).TopicID = p.id.TopicID
		}
		entry := kmsg.Add(&req.Topics[len(req.Topics)-1].Partitions)
		entry.PartitionIndex = p.id.Index
		p.held.send(func(r shareRange) {
			batch := kmsg.Add(&entry.AcknowledgementBatches)
			batch.FirstOffset, batch.LastOffset, batch.AcknowledgeTypes = r.first, r.last, s.acknowledgeTypes.Extend(nil, r.state)
		})
	}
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
	s.epoch, s.inFlight, s.partitions = kmsg.SessionEpochInitial, false, s.partitions[:0]
}

func (s *ShareSession) renewing() bool {
	for i := range s.partitions {
		if slices.ContainsFunc(s.partitions[i].held, func(r shareRange) bool { return r.state == kmsg.AcknowledgeRenew }) {
			return true
		}
	}
	return false
}

func (s *ShareSession) want(partitions []PartitionID) {
	for i := range s.partitions {
		s.partitions[i].wanted = false
	}
	var added []PartitionID
	for _, id := range partitions {
		if i, ok := s.search(id); ok {
			s.partitions[i].wanted = true
		} else {
			added = append(added, id)
		}
	}
	for _, id := range sortedIDs(added) {
		s.partitions = append(s.partitions, sharePartition{id: id, wanted: true})
	}
	if len(added) > 0 {
		slices.SortFunc(s.partitions, func(p, q sharePartition) int { return p.id.Compare(q.id) })
	}
}

func (s *ShareSession) search(id PartitionID) (int, bool) {
	return slices.BinarySearchFunc(s.partitions, id, func(p sharePartition, id PartitionID) int { return p.id.Compare(id) })
}

// partition returns the state of a partition, which it adds if need be. The pointer holds until the
// list changes.
func (s *ShareSession) partition(id PartitionID) *sharePartition {
	i, ok := s.search(id)
	if !ok {
		s.partitions = slices.Insert(s.partitions, i, sharePartition{id: id})
	}
	return &s.partitions[i]
}
