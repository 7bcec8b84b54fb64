package proxy_test

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

func ExampleNames() {
	for _, version := range []int16{0, 6} { // the newest has topic ids in place of names
		req := txnOffsetCommit(version)
		proxy.Names(req, version, func(kind proxy.Kind, name *string) {
			*name = "acme." + *name
		})
		fmt.Printf("%q %q %q\n", req.TransactionalID, req.GroupID, req.Topics[0].Name)
	}
	// Output:
	// "acme.billing-1" "acme.billing" "acme.payments"
	// "acme.billing-1" "acme.billing" ""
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
	for _, version := range []int16{0, 13} {
		resp := metadata(version)
		proxy.Endpoints(resp, version, func(nodeID int32, host *string, port *int32) {
			*host, *port = "proxy.example", 19092+nodeID
		})
		fmt.Println(resp.Brokers[0].Host, resp.Brokers[0].Port)
	}
	// Output:
	// proxy.example 19094
	// proxy.example 19094
}

func ExampleRecordSets() {
	var topics proxy.Topics // shared by all connections
	var rewriter record.Rewriter
	mask := func(_ *record.Batch, r *record.Record) (keep bool, err error) {
		r.Value = []byte("***")
		return true, nil
	}
	toClient := func(resp wire.Response) error {
		topics.Learn(resp)
		return proxy.RecordSets(resp, &topics, func(topic string, _ int32, set *[]byte) (err error) {
			if topic == "payments" {
				*set, err = rewriter.Append([]byte{}, *set, mask)
			}
			return err
		})
	}

	// The oldest version of Fetch has the topic's name, and the newest only its id.
	for _, resp := range []wire.Response{fetched(0), fetched(newest), metadata(newest), fetched(newest)} {
		if err := toClient(resp); err != nil {
			fmt.Println("unknown id:", errors.Is(err, kmsg.CodeUnknownTopicID.Err()))
		} else if fetch, ok := resp.(*kmsg.FetchResponse); ok {
			var s record.Scanner
			for s.Reset(fetch.Responses[0].Partitions[0].Records); s.Next(); {
				fmt.Printf("%s=%s\n", s.Record().Key, s.Record().Value)
			}
		}
	}
	// Output:
	// card=***
	// unknown id: true
	// card=***
}

func ExampleDeny() {
	ids := map[string]wire.UUID{"payments": paymentsID, "orders": ordersID}
	topics := knowing(map[wire.UUID]string{paymentsID: "payments", ordersID: "orders"})
	verdict := func(kind proxy.Kind, name string) wire.ErrorCode {
		if kind == proxy.Topic && name == "payments" {
			return kmsg.CodeTopicAuthorizationFailed
		}
		return 0
	}
	for _, version := range []int16{0, 13} { // the newest has topic ids in place of names
		req := kmsg.NewProduceRequest()
		req.Acks = kmsg.AcksAll
		for _, name := range []string{"payments", "orders"} {
			topic := kmsg.Add(&req.TopicData)
			topic.Name, topic.TopicID, kmsg.Add(&topic.PartitionData).Records = name, ids[name], cardRecords()
		}
		req = msgtest.Decoded(req, version)
		ask := func(req wire.Request) wire.Response { // a broker that accepts everything
			return msgtest.Decoded(server.ErrorResponse(req, version, 0), version)
		}
		hangUp := func(wire.Request) { panic("only for acks=0") }

		denial, resp := proxy.Deny(req, version, topics, verdict)
		if denial.MustClose() { // a Produce with acks=0
			hangUp(req) // send req to the broker, and close the client's connection
		} else if resp == nil { // something is left for the broker
			resp = ask(req)
			denial.Merge(resp)
		}

		for _, topic := range resp.(*kmsg.ProduceResponse).Responses {
			name, _ := topics.Name(topic.TopicID)
			fmt.Println(cmp.Or(topic.Name, name), topic.PartitionResponses[0].ErrorCode)
		}
	}
	// Output:
	// payments TOPIC_AUTHORIZATION_FAILED
	// orders NONE
	// payments TOPIC_AUTHORIZATION_FAILED
	// orders NONE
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
