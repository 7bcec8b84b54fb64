package brokers

import (
	"fmt"
	"time"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// A transaction has one record, at offset 0 of partition 1.
type transaction struct {
	id         string
	producerID int64
	epoch      int16
}

// awaitCoordinator makes the broker create the coordinator's topic, and waits for that.
func (p *probe) awaitCoordinator(keyType int8, key string) {
	req := kmsg.NewFindCoordinatorRequest()
	req.KeyType = keyType
	req.SetKey(p.version(kmsg.KeyFindCoordinator), key)
	ask[wire.Response](p, req)
}

func (p *probe) openTransaction() transaction {
	id := "txn-" + p.Group
	p.awaitCoordinator(kmsg.CoordinatorTransaction, id)
	initialize := kmsg.NewInitProducerIDRequest()
	initialize.TransactionalID, initialize.TransactionTimeoutMs = wire.Some(id), timeoutMs
	first := ask[*kmsg.InitProducerIDResponse](p, initialize)
	second := ask[*kmsg.InitProducerIDResponse](p, initialize)
	p.shows("the second producer", fmt.Sprint(first.ProducerID, first.ProducerEpoch+1), second.ProducerID, second.ProducerEpoch)
	txn := transaction{id, second.ProducerID, second.ProducerEpoch}

	add := kmsg.NewAddPartitionsToTxnRequest()
	topics := []kmsg.AddPartitionsToTxnRequestTopic{{Name: p.Topic, Partitions: []int32{1}}}
	if p.version(kmsg.KeyAddPartitionsToTxn) <= 3 {
		add.V3AndBelowTransactionalID, add.V3AndBelowProducerID, add.V3AndBelowProducerEpoch, add.V3AndBelowTopics = id, txn.producerID, txn.epoch, topics
	} else {
		asBroker := kmsg.Add(&add.Transactions)
		asBroker.TransactionalID, asBroker.ProducerID, asBroker.ProducerEpoch, asBroker.Topics = id, txn.producerID, txn.epoch, topics
	}
	ask[wire.Response](p, add)

	var batch record.Builder
	h := record.NewBatch()
	h.Transactional, h.ProducerID, h.ProducerEpoch, h.BaseSequence = true, txn.producerID, txn.epoch, 0
	batch.Reset(h)
	batch.Add(time.Now().UnixMilli(), nil, []byte("value"))
	set, err := batch.AppendTo(nil)
	grouptest.Check(p.t, err)
	produce := produceRequest(p.Partition(1), p.topicID, set)
	produce.TransactionalID = wire.Some(id)
	succeed(p.conn, min(p.newest(kmsg.KeyProduce), 11), produce, produceCode) // v12 would add the partition by itself
	equal(p.t, "the last stable offset", p.offsetAt(kmsg.TimestampLatest), 0)
	return txn
}

func (p *probe) awaitMarker() {
	grouptest.Eventually(p.t, "the transaction has its marker", func() bool { return p.offsetAt(kmsg.TimestampLatest) >= 2 })
}

func (p *probe) commitTransaction() {
	txn := p.openTransaction()
	offsets := &kmsg.AddOffsetsToTxnRequest{TransactionalID: txn.id, ProducerID: txn.producerID, ProducerEpoch: txn.epoch, GroupID: p.Group}
	ask[wire.Response](p, offsets)
	offsets.ProducerID++
	p.refused(offsets, kmsg.CodeInvalidProducerIDMapping)

	next := ask[*kmsg.EndTxnResponse](p, &kmsg.EndTxnRequest{TransactionalID: txn.id, ProducerID: txn.producerID, ProducerEpoch: txn.epoch, Committed: true})
	if p.version(kmsg.KeyEndTxn) >= 5 {
		p.shows("the next producer", fmt.Sprint(txn.producerID, txn.epoch+1), next.ProducerID, next.ProducerEpoch)
	}
	p.awaitMarker()
}

func (p *probe) abortHangingTransaction() {
	txn := p.openTransaction()
	req := kmsg.NewWriteTxnMarkersRequest()
	marker := kmsg.Add(&req.Markers)
	marker.ProducerID, marker.ProducerEpoch = txn.producerID, txn.epoch
	topic := kmsg.Add(&marker.Topics)
	topic.Name, topic.PartitionIndexes = p.Topic, []int32{1}
	got := ask[*kmsg.WriteTxnMarkersResponse](p, req).Markers[0]
	p.shows("the marker", fmt.Sprint(txn.producerID, " ", p.Topic, " 1"), got.ProducerID, got.Topics[0].Name, got.Topics[0].Partitions[0].PartitionIndex)
	p.awaitMarker()
}

func (p *probe) describeTransaction() {
	txn := p.openTransaction()
	producers := kmsg.NewDescribeProducersRequest()
	topic := kmsg.Add(&producers.Topics)
	topic.Name, topic.PartitionIndexes = p.Topic, []int32{1}
	producer := ask[*kmsg.DescribeProducersResponse](p, producers).Topics[0].Partitions[0].ActiveProducers[0]
	p.shows("the producer", fmt.Sprint(txn.producerID, txn.epoch, 0, -1, 0),
		producer.ProducerID, producer.ProducerEpoch, producer.LastSequence, producer.CoordinatorEpoch, producer.CurrentTxnStartOffset)

	got := ask[*kmsg.DescribeTransactionsResponse](p, &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{txn.id}}).TransactionStates[0]
	p.shows("the transaction", fmt.Sprint("Ongoing 30000 ", txn.producerID, " ", p.Topic, " [1]"),
		got.TransactionState, got.TransactionTimeoutMs, got.ProducerID, got.Topics[0].Topic, got.Topics[0].Partitions)
	p.refused(&kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{"never used"}}, kmsg.CodeTransactionalIDNotFound)

	list := kmsg.NewListTransactionsRequest()
	list.StateFilters = []string{"Ongoing", "Mistyped"}
	if p.version(kmsg.KeyListTransactions) >= 2 {
		list.TransactionalIDPattern = wire.Some("t.n-" + p.Group)
	} else {
		list.ProducerIDFilters = []int64{txn.producerID}
	}
	listed := ask[*kmsg.ListTransactionsResponse](p, list)
	p.shows("the list", "[Mistyped] 1 "+txn.id, listed.UnknownStateFilters, len(listed.TransactionStates), listed.TransactionStates[0].TransactionalID)
}
