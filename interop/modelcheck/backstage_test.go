package modelcheck

import (
	"fmt"

	"github.com/kcodec/kcodec/kafkatest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// A backstage does what takes requests in Kafka, and is a call in kafkatest. There is at most one open
// transaction, in partition 0.
type backstage interface {
	isInTransaction() bool
	begin(records []record.Record)
	finish(commit bool)
	deleteRecords(partition int32, before int64)
}

func (s *session) changeLog(b backstage) {
	switch {
	case s.rand.IntN(5) == 0:
		p := s.rand.Int32N(partitions)
		before := s.rand.Int64N(s.ends[p] + 1)
		b.deleteRecords(p, before)
		s.hasLostRecords = true
		s.lines = append(s.lines, fmt.Sprintf("partition %d starts at %d or later", p, before))
	case b.isInTransaction():
		commit := pick(s, true, false)
		b.finish(commit)
		s.ends[0]++
		s.await("marker", func() bool { return s.end(0, kmsg.IsolationReadCommitted) == s.ends[0] })
		s.lines = append(s.lines, fmt.Sprint("the transaction ends; committed: ", commit))
	default:
		records := s.records()
		b.begin(records)
		s.ends[0] += int64(len(records))
		s.lines = append(s.lines, "a transaction begins")
	}
}

type modelBackstage struct {
	*session
	cluster *kafkatest.Cluster
	txn     *kafkatest.Transaction
}

func (b *modelBackstage) isInTransaction() bool { return b.txn != nil }

func (b *modelBackstage) begin(records []record.Record) {
	var err error
	b.txn, err = b.cluster.Begin(b.topic, 0)
	check(b.t, err)
	check(b.t, b.txn.WriteRecords(records...))
}

func (b *modelBackstage) finish(commit bool) {
	if commit {
		check(b.t, b.txn.Commit())
	} else {
		check(b.t, b.txn.Abort())
	}
	b.txn = nil
}

func (b *modelBackstage) deleteRecords(partition int32, before int64) {
	check(b.t, b.cluster.DeleteRecords(b.topic, partition, before))
}

type realBackstage struct {
	*session
	begun    int
	id       string // transactional; empty between transactions
	producer *kmsg.InitProducerIDResponse
}

func (b *realBackstage) isInTransaction() bool { return b.id != "" }

func (b *realBackstage) begin(records []record.Record) {
	b.begun++
	b.id = fmt.Sprint(b.topic, "-", b.begun)
	b.await("transactional producer", func() bool {
		call[*kmsg.FindCoordinatorResponse](b.session, &kmsg.FindCoordinatorRequest{Key: b.id, KeyType: kmsg.CoordinatorTransaction}, 3)
		req := kmsg.NewInitProducerIDRequest()
		req.TransactionalID = wire.Some(b.id)
		req.TransactionTimeoutMs = 600_000
		b.producer = call[*kmsg.InitProducerIDResponse](b.session, req, 4)
		return b.producer.ErrorCode == kmsg.CodeNone
	})
	h := record.NewBatch()
	h.ProducerID = b.producer.ProducerID
	h.ProducerEpoch = b.producer.ProducerEpoch
	h.BaseSequence = 0
	h.Transactional = true
	req := &kmsg.ProduceRequest{TransactionalID: wire.Some(b.id), Acks: kmsg.AcksAll, TimeoutMs: 60_000}
	t := kmsg.Add(&req.TopicData)
	t.Name = b.topic
	kmsg.Add(&t.PartitionData).Records = b.batch(h, records)
	resp := call[*kmsg.ProduceResponse](b.session, req, 12) // from v12 on, that adds the partition to the transaction
	check(b.t, resp.Responses[0].PartitionResponses[0].ErrorCode.Err())
}

func (b *realBackstage) finish(commit bool) {
	req := &kmsg.EndTxnRequest{TransactionalID: b.id, ProducerID: b.producer.ProducerID, ProducerEpoch: b.producer.ProducerEpoch, Committed: commit}
	check(b.t, call[*kmsg.EndTxnResponse](b.session, req, 5).ErrorCode.Err())
	b.id = ""
}

func (b *realBackstage) deleteRecords(partition int32, before int64) {
	req := &kmsg.DeleteRecordsRequest{TimeoutMs: 60_000}
	t := kmsg.Add(&req.Topics)
	t.Name = b.topic
	t.Partitions = []kmsg.DeleteRecordsRequestPartition{{PartitionIndex: partition, Offset: before}}
	check(b.t, call[*kmsg.DeleteRecordsResponse](b.session, req, 2).Topics[0].Partitions[0].ErrorCode.Err())
}
