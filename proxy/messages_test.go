package proxy_test

import (
	"reflect"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

const newest = msgtest.Newest

var paymentsID = wire.UUID{15: 7}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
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
	return msgtest.Decoded(resp, version)
}

func metadata(version int16) *kmsg.MetadataResponse {
	resp := kmsg.NewMetadataResponse()
	broker, topic := kmsg.Add(&resp.Brokers), kmsg.Add(&resp.Topics)
	broker.NodeID, broker.Host, broker.Port = 2, "kafka-2.internal", 9092
	topic.Name, topic.TopicID = wire.Some("payments"), paymentsID
	return msgtest.Decoded(resp, version)
}

func txnOffsetCommit(version int16) *kmsg.TxnOffsetCommitRequest {
	req := kmsg.NewTxnOffsetCommitRequest()
	req.TransactionalID, req.GroupID = "billing-1", "billing"
	topic := kmsg.Add(&req.Topics)
	topic.Name, topic.TopicID = "payments", paymentsID
	return msgtest.Decoded(req, version)
}

func shareFetch(epoch int32, ids ...wire.UUID) *kmsg.ShareFetchRequest {
	req := &kmsg.ShareFetchRequest{GroupID: wire.Some("g"), MemberID: wire.Some("m"), ShareSessionEpoch: epoch}
	for _, id := range ids {
		topic := kmsg.Add(&req.Topics)
		topic.TopicID, kmsg.Add(&topic.Partitions).PartitionIndex = id, 3
	}
	return req
}

func setGroupConfig(key, value string) *kmsg.IncrementalAlterConfigsRequest {
	req := kmsg.NewIncrementalAlterConfigsRequest()
	group := kmsg.Add(&req.Resources)
	config := kmsg.Add(&group.Configs)
	group.ResourceType, group.ResourceName = kmsg.ConfigResourceGroup, "g"
	config.Name, config.Value = key, wire.Some(value)
	return req
}

func describedGroupConfig(key, value string) *kmsg.DescribeConfigsResponse {
	resp := kmsg.NewDescribeConfigsResponse()
	group := kmsg.Add(&resp.Results)
	config := kmsg.Add(&group.Configs)
	synonym := kmsg.Add(&config.Synonyms)
	group.ResourceType, group.ResourceName = kmsg.ConfigResourceGroup, "g"
	config.Name, config.Value = key, wire.Some(value)
	synonym.Name, synonym.Value = key, wire.Some(value)
	return resp
}

// sharing returns a message with the same arrays as m, as one served from a cache has.
func sharing[M wire.Message](m M) M {
	other := reflect.New(reflect.TypeOf(m).Elem())
	other.Elem().Set(reflect.ValueOf(m).Elem())
	return other.Interface().(M)
}
