package proxy_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/server"
)

// A client writes to two topics, one of which is read-only. Buffers stand for the sockets.
func ExampleSession() {
	var topics proxy.Topics // shared by all connections

	session, err := proxy.NewSession(proxy.Config{
		Topics: &topics,
		Address: func(nodeID int32, host string, port int32) (string, int32, error) {
			return "gateway.example", 19092 + nodeID, nil
		},
		Policy: proxy.Policy{
			Rename: proxy.Prefix("acme."),
			Allow: func(op proxy.Operation, kind proxy.Kind, name string) bool {
				isReadOnly := kind == proxy.Topic && name == "prices"
				return !isReadOnly || op == proxy.Read || op == proxy.Describe
			},
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	var toBroker, toClient bytes.Buffer
	const version = 9
	frame := must(kcodec.AppendRequest(nil, &header.Request{APIVersion: version}, produceTo(kmsg.AcksAll, "prices", "orders")))
	if err := errors.Join(session.FromClient(frame), session.WriteToBroker(&toBroker)); err != nil {
		log.Fatal(err)
	}

	var broker server.Connection // which accepts everything
	req := must(broker.Decode(toBroker.Bytes())).(*kmsg.ProduceRequest)
	for _, topic := range req.TopicData {
		fmt.Println("the broker gets", topic.Name)
	}
	frame = must(broker.AppendResponse(nil, server.ErrorResponse(req, version, 0)))
	if err := errors.Join(session.FromBroker(frame), session.WriteToClient(&toClient)); err != nil {
		log.Fatal(err)
	}

	var resp kmsg.ProduceResponse
	must(kcodec.DecodeResponse(nil, toClient.Bytes(), new(header.Response), &resp, version))
	for _, topic := range resp.Responses {
		fmt.Println("the client gets", topic.Name, topic.PartitionResponses[0].ErrorCode)
	}
	// Output:
	// the broker gets acme.orders
	// the client gets prices TOPIC_AUTHORIZATION_FAILED
	// the client gets orders NONE
}
