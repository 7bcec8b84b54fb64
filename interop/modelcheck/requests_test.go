package modelcheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// anyTopic is nearly always the session's.
func (s *session) anyTopic() (string, wire.UUID) {
	if s.rand.IntN(20) == 0 {
		return "missing", wire.UUID{1, 2, 3}
	}
	return s.topic, s.topicID
}

func (s *session) anyPartition() int32 { return usually(s, s.rand.Int32N(partitions), partitions, -1) }

func (s *session) anyEpoch() int32 { return usually(s, pick[int32](s, -1, 0), 1, 0) }

func (s *session) records() []record.Record {
	records := make([]record.Record, 1+s.rand.IntN(3))
	for i := range records {
		records[i].Timestamp = s.epoch + s.rand.Int64N(1000)
		records[i].Value = []byte(strings.Repeat("x", s.rand.IntN(60)))
	}
	return records
}

func (s *session) batch(h record.Batch, records []record.Record) []byte {
	var b record.Builder
	b.Reset(h)
	for _, r := range records {
		b.Add(r.Timestamp, nil, r.Value)
	}
	set, err := b.AppendTo(nil)
	check(s.t, err)
	return set
}

// A producer is what an idempotent producer has written to one partition.
type producer struct {
	epoch int16
	next  int32
	sent  [][]byte
}

func (s *session) produce() {
	version, index := s.version(kmsg.KeyProduce, 3), s.anyPartition()
	who := s.rand.IntN(len(s.producers))
	pr := &s.producers[who][uint32(index)%partitions]
	h, records := record.NewBatch(), s.records()
	if s.rand.IntN(3) > 0 {
		h.ProducerID = s.producerIDs[who]
		h.ProducerEpoch = usually(s, pr.epoch, pr.epoch+1, max(pr.epoch-1, 0))
		h.BaseSequence = usually(s, pr.next, 0, 0, pr.next+1)
	}
	set := s.batch(h, records)
	asked := fmt.Sprintf("partition %d, producer %d, epoch %d, sequence %d", index, who, h.ProducerEpoch, h.BaseSequence)
	isRetry := len(pr.sent) > 0 && s.rand.IntN(5) == 0
	if isRetry {
		back := 1 + s.rand.IntN(min(len(pr.sent), 7))
		set, asked = pr.sent[len(pr.sent)-back], fmt.Sprintf("partition %d, producer %d, %d batches back", index, who, back)
	}

	req := &kmsg.ProduceRequest{Acks: usually(s, kmsg.AcksAll, 2), TimeoutMs: 60_000}
	t := kmsg.Add(&req.TopicData)
	t.Name, t.TopicID = s.anyTopic()
	t.PartitionData = []kmsg.ProduceRequestPartitionProduceData{{Index: index, Records: set}}
	resp := call[*kmsg.ProduceResponse](s, req, version)
	out := &resp.Responses[0].PartitionResponses[0]
	if out.ErrorCode == kmsg.CodeNone {
		s.ends[index] = s.end(index, kmsg.IsolationReadUncommitted)
	}
	if out.ErrorCode == kmsg.CodeNone && h.ProducerID >= 0 && !isRetry {
		*pr = producer{h.ProducerEpoch, h.BaseSequence + int32(len(records)), append(pr.sent, set)}
	}
	out.ErrorMessage = wire.Null[string]{}
	s.note(asked, resp, version)
}

type fetchSession struct {
	id, epoch int32
	version   int16
}

func (s *session) fetch() {
	req := kmsg.NewFetchRequest()
	req.MaxBytes = pick[int32](s, 1<<20, 1<<20, s.rand.Int32N(600))
	req.IsolationLevel = pick(s, kmsg.IsolationReadUncommitted, kmsg.IsolationReadCommitted)
	version, known := s.version(kmsg.KeyFetch, 4), s.fetchSession
	isIncremental := known.id != 0 && s.rand.IntN(5) > 0
	switch {
	case isIncremental:
		version = usually(s, known.version, known.version, 12, 13)
		req.SessionID = usually(s, known.id, known.id, known.id^1)
		req.SessionEpoch = usually(s, known.epoch, known.epoch, known.epoch+1)
	case version >= 7:
		req.SessionID = pick(s, 0, known.id)
		req.SessionEpoch = usually(s, kmsg.SessionEpochInitial, kmsg.SessionEpochFinal)
	}
	asked := fmt.Sprintf("epoch %d, %d bytes, isolation %d:", req.SessionEpoch, req.MaxBytes, req.IsolationLevel)
	for range s.rand.IntN(4) {
		asked += s.addToFetch(req, version)
	}
	if isIncremental && s.rand.IntN(4) == 0 {
		index := s.anyPartition()
		req.ForgottenTopicsData = []kmsg.FetchRequestForgottenTopic{{Topic: s.topic, TopicID: s.topicID, Partitions: []int32{index}}}
		asked += fmt.Sprint(" forget ", index)
	}

	resp := call[*kmsg.FetchResponse](s, req, version)
	if resp.ErrorCode == kmsg.CodeNone && (resp.SessionID != 0 || req.SessionID == known.id) {
		s.fetchSession = fetchSession{resp.SessionID, req.SessionEpoch + 1, version}
	}
	if resp.SessionID != 0 {
		resp.SessionID = 1
	}
	for _, t := range resp.Responses {
		for i := range t.Partitions {
			asked += s.summarize(&t.Partitions[i])
		}
	}
	s.note(asked, resp, version)
}

func (s *session) addToFetch(req *kmsg.FetchRequest, version int16) string {
	t := kmsg.Add(&req.Topics)
	t.Topic, t.TopicID = s.anyTopic()
	p := kmsg.Add(&t.Partitions)
	p.Partition = s.anyPartition()
	end := s.ends[uint32(p.Partition)%partitions]
	p.FetchOffset = usually(s, pick(s, end, s.rand.Int64N(end+1)), end+1, -1)
	p.PartitionMaxBytes = pick[int32](s, 1<<20, s.rand.Int32N(400))
	if version >= 9 {
		p.CurrentLeaderEpoch = s.anyEpoch()
	}
	if version >= 12 {
		p.LastFetchedEpoch = s.anyEpoch()
	}
	return fmt.Sprintf(" %s-%d@%d (%d bytes, epochs %d %d)", t.Topic, p.Partition, p.FetchOffset, p.PartitionMaxBytes, p.CurrentLeaderEpoch, p.LastFetchedEpoch)
}

// summarize takes the records and the producers' ids out of a partition, and describes the former.
func (s *session) summarize(p *kmsg.FetchResponsePartitionData) string {
	text := fmt.Sprintf(" [%d bytes", len(p.Records))
	var scanner record.Scanner
	last := int64(-1)
	scanner.Reset(p.Records)
	for scanner.NextBatch() {
		b := scanner.Batch()
		text += fmt.Sprintf(" %d-%d/%d", b.BaseOffset, b.LastOffset, b.PartitionLeaderEpoch)
		last = b.LastOffset
	}
	check(s.t, scanner.Err())
	p.Records = []byte{}
	// How far the list goes on after the records depends on Kafka's index.
	isLater := func(t kmsg.FetchResponseAbortedTransaction) bool { return t.FirstOffset > last }
	p.AbortedTransactions.V = slices.DeleteFunc(p.AbortedTransactions.V, isLater)
	for i := range p.AbortedTransactions.V {
		p.AbortedTransactions.V[i].ProducerID = 0
	}
	return text + "]"
}

func (s *session) listOffsets() {
	version := s.version(kmsg.KeyListOffsets, 1)
	req := &kmsg.ListOffsetsRequest{ReplicaID: kmsg.ReplicaIDConsumer}
	if version >= 2 {
		req.IsolationLevel = pick(s, kmsg.IsolationReadUncommitted, kmsg.IsolationReadCommitted)
	}
	t := kmsg.Add(&req.Topics)
	t.Name, _ = s.anyTopic()
	asked := fmt.Sprint("isolation ", req.IsolationLevel)
	for range 1 + s.rand.IntN(2) {
		p := kmsg.Add(&t.Partitions)
		p.PartitionIndex = s.anyPartition()
		p.Timestamp = pick(s, -1-s.rand.Int64N(7), s.epoch+s.rand.Int64N(1100))
		if p.Timestamp == kmsg.TimestampMax && s.hasLostRecords { // Kafka finds deleted records too, until their segment goes
			p.Timestamp = kmsg.TimestampLatest
		}
		if version >= 4 {
			p.CurrentLeaderEpoch = s.anyEpoch()
		}
		asked += fmt.Sprintf(", %s-%d at %d in epoch %d", t.Name, p.PartitionIndex, p.Timestamp, p.CurrentLeaderEpoch)
	}
	resp := call[*kmsg.ListOffsetsResponse](s, req, version)

	// Kafka answers in the order of a hash table, and once for a partition that is named twice.
	type answer = kmsg.ListOffsetsResponsePartitionResponse
	var answers []answer
	for _, t := range resp.Topics {
		answers = append(answers, t.Partitions...)
	}
	slices.SortFunc(answers, func(a, b answer) int { return cmp.Compare(a.PartitionIndex, b.PartitionIndex) })
	resp.Topics = resp.Topics[:1]
	resp.Topics[0].Partitions = slices.CompactFunc(answers, wire.Equal)
	s.note(asked, resp, version)
}

func (s *session) offsetForLeaderEpoch() {
	version := s.version(kmsg.KeyOffsetForLeaderEpoch, 2)
	req := kmsg.NewOffsetForLeaderEpochRequest()
	t := kmsg.Add(&req.Topics)
	t.Topic, _ = s.anyTopic()
	p := kmsg.Add(&t.Partitions)
	p.Partition = s.anyPartition()
	p.CurrentLeaderEpoch = s.anyEpoch()
	p.LeaderEpoch = s.anyEpoch()
	asked := fmt.Sprintf("%s-%d, epoch %d in epoch %d", t.Topic, p.Partition, p.LeaderEpoch, p.CurrentLeaderEpoch)
	s.note(asked, call[*kmsg.OffsetForLeaderEpochResponse](s, req, version), version)
}

func (s *session) metadata() {
	version := s.version(kmsg.KeyMetadata, 0)
	req := kmsg.NewMetadataRequest()
	req.Topics.V = nil
	t := kmsg.AddSome(&req.Topics)
	name, id := s.anyTopic()
	t.Name = wire.Some(usually(s, name, "no spaces", "missing"))
	if version >= 12 && s.rand.IntN(2) == 0 {
		t.Name, t.TopicID = wire.Null[string]{}, id
	}
	resp := call[*kmsg.MetadataResponse](s, req, version)

	// The two have other addresses and ids.
	fresh := kmsg.NewMetadataResponse()
	fresh.Topics = resp.Topics
	for _, t := range fresh.Topics {
		slices.SortFunc(t.Partitions, func(a, b kmsg.MetadataResponsePartition) int { return cmp.Compare(a.PartitionIndex, b.PartitionIndex) })
		for i := range t.Partitions {
			p := &t.Partitions[i]
			p.LeaderID -= resp.Brokers[0].NodeID
			p.ReplicaNodes[0] -= resp.Brokers[0].NodeID
			p.ISRNodes[0] -= resp.Brokers[0].NodeID
		}
	}
	s.note(t.Name.V, fresh, version)
}

// administer asks only for what is refused or merely validated, since Kafka changes topics in its own time.
func (s *session) administer() {
	name := pick(s, s.topic, "missing", "no spaces", "..")
	count := pick[int32](s, -1, 0, 2, partitions, 5)
	var code wire.ErrorCode
	kind := s.rand.IntN(3)
	switch kind {
	case 0:
		req := &kmsg.CreateTopicsRequest{TimeoutMs: 60_000, ValidateOnly: true}
		req.Topics = []kmsg.CreateTopicsRequestCreatableTopic{{Name: name, NumPartitions: count, ReplicationFactor: 1}}
		code = call[*kmsg.CreateTopicsResponse](s, req, s.version(req.APIKey(), 2)).Topics[0].ErrorCode
	case 1:
		req := &kmsg.CreatePartitionsRequest{TimeoutMs: 60_000, ValidateOnly: true}
		req.Topics = []kmsg.CreatePartitionsRequestTopic{{Name: name, Count: count}}
		code = call[*kmsg.CreatePartitionsResponse](s, req, s.version(req.APIKey(), 0)).Results[0].ErrorCode
	case 2:
		req := &kmsg.DeleteTopicsRequest{TimeoutMs: 60_000}
		req.Topics = []kmsg.DeleteTopicsRequestTopicState{pick(s,
			kmsg.DeleteTopicsRequestTopicState{Name: wire.Some("missing")},
			kmsg.DeleteTopicsRequestTopicState{TopicID: wire.UUID{1, 2, 3}},
		)}
		code = call[*kmsg.DeleteTopicsResponse](s, req, 6).Responses[0].ErrorCode
	}
	s.lines = append(s.lines, fmt.Sprintf("administer %d: %q, %d partitions -> %v", kind, name, count, code))
}
