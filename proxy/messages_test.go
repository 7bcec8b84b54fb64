package proxy_test

import (
	"math"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// newest stands for a message's highest version.
const newest = math.MaxInt16

var paymentsID = wire.UUID{15: 7}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// decoded returns m as a proxy gets it: with only what the bytes of the version carry.
func decoded[M wire.Message](m M, version int16) M {
	version = min(version, m.Schema().MaxVersion)
	out := msgtest.New(m)
	must(out.Decode(nil, must(m.AppendTo(nil, version)), version))
	return out.(M)
}

func cardRecords() []byte {
	var batch record.Builder
	batch.Add(1_700_000_000_000, []byte("card"), []byte("4111 1111 1111 1111"))
	return must(batch.AppendTo(nil))
}

func fetched(version int16) *kmsg.FetchResponse {
	resp := kmsg.NewFetchResponse()
	topic := kmsg.Add(&resp.Responses)
	topic.Topic, topic.TopicID = "payments", paymentsID
	kmsg.Add(&topic.Partitions).Records = cardRecords()
	return decoded(resp, version)
}

func metadata(version int16) *kmsg.MetadataResponse {
	resp := kmsg.NewMetadataResponse()
	broker, topic := kmsg.Add(&resp.Brokers), kmsg.Add(&resp.Topics)
	broker.NodeID, broker.Host, broker.Port = 2, "kafka-2.internal", 9092
	topic.Name, topic.TopicID = wire.Some("payments"), paymentsID
	return decoded(resp, version)
}

func txnOffsetCommit(version int16) *kmsg.TxnOffsetCommitRequest {
	req := kmsg.NewTxnOffsetCommitRequest()
	req.TransactionalID, req.GroupID = "billing-1", "billing"
	topic := kmsg.Add(&req.Topics)
	topic.Name, topic.TopicID = "payments", paymentsID
	return decoded(req, version)
}
