package proxy_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

func ExampleNames() {
	req, version := kmsg.NewTxnOffsetCommitRequest(), int16(5)
	req.TransactionalID, req.GroupID = "billing-1", "billing"
	kmsg.Add(&req.Topics).Name = "orders"

	proxy.Names(req, version, func(kind proxy.Kind, name *string) {
		*name = "acme." + *name
		fmt.Println(kind, *name)
	})
	// Output:
	// transactional id acme.billing-1
	// group acme.billing
	// topic acme.orders
}

func ExampleCoordinatorNames() {
	resp := kmsg.NewFindCoordinatorResponse()
	kmsg.Add(&resp.Coordinators).Key = "acme.billing-1"

	keyType := kmsg.CoordinatorTransaction // kept from the request
	proxy.CoordinatorNames(resp, 6, keyType, func(kind proxy.Kind, name *string) {
		*name = strings.TrimPrefix(*name, "acme.")
		fmt.Println(kind, *name)
	})
	// Output: transactional id billing-1
}

func ExampleTopicIDs() {
	allowed := map[wire.UUID]bool{{15: 1}: true} // learned from Metadata responses

	req := kmsg.NewFetchRequest()
	kmsg.Add(&req.Topics).TopicID = wire.UUID{15: 2}
	proxy.TopicIDs(req, 17, func(id *wire.UUID) { fmt.Println(id, allowed[*id]) })
	// Output: AAAAAAAAAAAAAAAAAAAAAg false
}

func ExampleEndpoints() {
	resp, version := kmsg.NewMetadataResponse(), int16(13)
	broker := kmsg.Add(&resp.Brokers)
	broker.NodeID, broker.Host, broker.Port = 2, "kafka-2.internal", 9092

	proxy.Endpoints(resp, version, func(nodeID int32, host *string, port *int32) {
		*host, *port = "proxy.example", 19092+nodeID
	})
	fmt.Println(broker.Host, broker.Port)
	// Output: proxy.example 19094
}

func ExampleRecordSets() {
	var batch record.Builder
	batch.Add(1_700_000_000_000, []byte("card"), []byte("4111 1111 1111 1111"))
	set, err := batch.AppendTo(nil)
	if err != nil {
		log.Fatal(err)
	}
	resp := kmsg.NewFetchResponse()
	topic := kmsg.Add(&resp.Responses)
	topic.Topic = "payments"
	kmsg.Add(&topic.Partitions).Records = set

	var rewriter record.Rewriter
	mask := func(_ *record.Batch, r *record.Record) (keep bool, err error) {
		r.Value = []byte("***")
		return true, nil
	}
	proxy.RecordSets(resp, func(topic string, _ wire.UUID, _ int32, set *[]byte) {
		if topic == "payments" && err == nil {
			*set, err = rewriter.Append(nil, *set, mask)
		}
	})

	var s record.Scanner
	for s.Reset(topic.Partitions[0].Records); s.Next(); {
		fmt.Printf("%s=%s %v\n", s.Record().Key, s.Record().Value, err)
	}
	// Output: card=*** <nil>
}

func ExampleClamp() {
	resp := &kmsg.APIVersionsResponse{APIKeys: []kmsg.APIVersionsResponseVersion{
		{APIKey: kmsg.KeySASLHandshake, MaxVersion: 9}, // from a later Kafka
		{APIKey: 10000, MaxVersion: 2},                 // a vendor's own
	}}
	proxy.Clamp(resp)
	for _, api := range resp.APIKeys {
		fmt.Println(api.APIKey, api.MinVersion, api.MaxVersion)
	}
	// Output: SaslHandshake 0 1
}
