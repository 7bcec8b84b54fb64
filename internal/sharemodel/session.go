package sharemodel

import (
	"slices"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

type session struct {
	opener     *Conn
	epoch      int32 // of the next request
	partitions []partitionID
}

// A fetch is a ShareFetch whose acknowledgements have been applied, and that waits for records.
type fetch struct {
	call       *Call
	member     string
	partitions []partitionID
	until      time.Time
	resp       *kmsg.ShareFetchResponse

	recordsLeft, bytesLeft int
	isStrict, hasRecords   bool
}

// Sessions returns how many share sessions the broker has.
func (b *Broker) Sessions() int { return len(b.sessions) }

// ForgetSessions drops the broker's share sessions, and leaves their locks to expire.
func (b *Broker) ForgetSessions() { clear(b.sessions) }

// endSession releases what the member holds of the session's partitions, and of no others.
func (c *Cluster) endSession(b *Broker, member string) {
	for _, id := range b.sessions[member].partitions {
		if p, _ := c.partition(b, id); p != nil {
			p.releaseIf(func(o *Offset) bool { return o.owner == member })
		}
	}
	delete(b.sessions, member)
}

// continueSession checks the epoch of a request that does not open a session.
func (c *Cluster) continueSession(call *Call, member string, epoch int32) *session {
	s := call.Conn.Broker.sessions[member]
	switch {
	case epoch == kmsg.SessionEpochInitial:
		c.violate("%v has the epoch 0", call.Request.APIKey())
		call.Refuse(kmsg.CodeInvalidShareSessionEpoch)
	case s == nil:
		call.Refuse(kmsg.CodeShareSessionNotFound)
	case epoch != s.epoch && epoch != kmsg.SessionEpochFinal:
		call.Refuse(kmsg.CodeInvalidShareSessionEpoch)
	default:
		s.epoch++
		return s
	}
	return nil
}

func (c *Cluster) fetch(call *Call, req *kmsg.ShareFetchRequest) {
	b, member := call.Conn.Broker, req.MemberID.V
	isFirst := req.ShareSessionEpoch == kmsg.SessionEpochInitial
	if isFirst { // it takes the place of any other, whose locks stay
		b.sessions[member] = &session{opener: call.Conn, epoch: 1}
	} else if c.continueSession(call, member, req.ShareSessionEpoch) == nil {
		return
	}
	s := b.sessions[member]
	f := &fetch{
		call: call, member: member, until: c.now.Add(time.Duration(req.MaxWaitMs) * time.Millisecond), resp: kmsg.NewShareFetchResponse(),
		recordsLeft: int(req.MaxRecords), bytesLeft: int(req.MaxBytes), isStrict: req.ShareAcquireMode == kmsg.ShareAcquireRecordLimit,
	}
	f.resp.AcquisitionLockTimeoutMs = int32(c.LockDuration.Milliseconds())
	for _, topic := range req.Topics {
		for _, listed := range topic.Partitions {
			id := partitionID{topic.TopicID, listed.PartitionIndex}
			if isFirst || !slices.Contains(s.partitions, id) {
				s.partitions = append(s.partitions, id)
			}
			var batches []acknowledgement
			for _, a := range listed.AcknowledgementBatches {
				batches = append(batches, acknowledgement{a.FirstOffset, a.LastOffset, a.AcknowledgeTypes})
			}
			if len(batches) > 0 && isFirst {
				c.violate("the first request of a session has acknowledgements")
			} else if len(batches) > 0 {
				f.answerFor(id).AcknowledgeErrorCode = c.acknowledgeAt(b, id, member, batches, req.IsRenewAck)
			}
		}
	}
	for _, topic := range req.ForgottenTopicsData {
		s.partitions = slices.DeleteFunc(s.partitions, func(id partitionID) bool {
			return id.topic == topic.TopicID && slices.Contains(topic.Partitions, id.index)
		})
	}
	if n := len(s.partitions); n > 0 { // the epoch decides which partition comes first
		turn := int(req.ShareSessionEpoch) % n
		f.partitions = slices.Concat(s.partitions[turn:], s.partitions[:turn])
	}
	if !c.complete(f) {
		c.waiting = append(c.waiting, f)
	}
}

func (f *fetch) answerFor(id partitionID) *kmsg.ShareFetchResponsePartition {
	i := slices.IndexFunc(f.resp.Responses, func(t kmsg.ShareFetchResponseTopic) bool { return t.TopicID == id.topic })
	if i < 0 {
		i = len(f.resp.Responses)
		kmsg.Add(&f.resp.Responses).TopicID = id.topic
	}
	topic := &f.resp.Responses[i]
	for k := range topic.Partitions {
		if topic.Partitions[k].PartitionIndex == id.index {
			return &topic.Partitions[k]
		}
	}
	answer := kmsg.Add(&topic.Partitions)
	answer.PartitionIndex = id.index
	return answer
}

// complete answers a fetch if it has records, if all its partitions fail, or if its time is up.
func (c *Cluster) complete(f *fetch) bool {
	failed := 0
	for _, id := range f.partitions {
		p, code := c.partition(f.call.Conn.Broker, id)
		if p == nil {
			f.answerFor(id).ErrorCode = code
			failed++
			continue
		}
		var found kmsg.ShareFetchResponsePartition
		p.acquire(f, &found)
		if len(found.AcquiredRecords) > 0 {
			answer := f.answerFor(id)
			answer.ErrorCode = kmsg.CodeNone
			answer.Records = found.Records
			answer.AcquiredRecords = found.AcquiredRecords
		}
	}
	if !f.hasRecords && failed < len(f.partitions) && c.now.Before(f.until) {
		return false
	}
	f.call.Answer(f.resp)
	return true
}

func (c *Cluster) acknowledge(call *Call, req *kmsg.ShareAcknowledgeRequest) {
	b, member := call.Conn.Broker, req.MemberID.V
	if c.continueSession(call, member, req.ShareSessionEpoch) == nil {
		return
	}
	resp := kmsg.NewShareAcknowledgeResponse()
	if call.Header.APIVersion >= 2 {
		resp.AcquisitionLockTimeoutMs = int32(c.LockDuration.Milliseconds())
	}
	for _, topic := range req.Topics {
		answers := kmsg.Add(&resp.Responses)
		answers.TopicID = topic.TopicID
		for _, listed := range topic.Partitions {
			var batches []acknowledgement
			for _, a := range listed.AcknowledgementBatches {
				batches = append(batches, acknowledgement{a.FirstOffset, a.LastOffset, a.AcknowledgeTypes})
			}
			answer := kmsg.Add(&answers.Partitions)
			answer.PartitionIndex = listed.PartitionIndex
			answer.ErrorCode = c.acknowledgeAt(b, partitionID{topic.TopicID, listed.PartitionIndex}, member, batches, req.IsRenewAck)
		}
	}
	if req.ShareSessionEpoch == kmsg.SessionEpochFinal {
		c.endSession(b, member)
	}
	call.Answer(resp)
}

func (c *Cluster) acknowledgeAt(b *Broker, id partitionID, member string, batches []acknowledgement, isRenewal bool) wire.ErrorCode {
	p, code := c.partition(b, id)
	if code == kmsg.CodeNotLeaderOrFollower { // a former leader has dropped its state for the partition
		return kmsg.CodeUnknownTopicOrPartition
	}
	if p == nil {
		return code
	}
	return p.acknowledge(member, batches, isRenewal)
}
