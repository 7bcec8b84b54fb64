package kcodec_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A client reads frames from its connection, and decodes each into a message that it keeps.
func ExampleDecodeResponse() {
	conn := bytes.NewReader([]byte{0, 0, 0, 12, 0, 0, 0, 7, 0, 0, 0, 0, 0, 0, 27, 0})

	var (
		reader = kcodec.NewReader(conn)
		d      wire.Decoder
		h      header.Response
		resp   kmsg.HeartbeatResponse
	)
	frame, err := reader.Next()
	if err != nil {
		log.Fatal(err)
	}
	if _, err := kcodec.DecodeResponse(&d, frame, &h, &resp, 4); err != nil {
		log.Fatal(err)
	}
	fmt.Println(h.CorrelationID, resp.ErrorCode)
	// Output: 7 REBALANCE_IN_PROGRESS
}

// A proxy changes the client id of any request, without decoding its body.
func ExampleAppendRawRequest() {
	frame := []byte("\x00\x00\x00\x0d\x00\x10\x00\x00\x00\x00\x00\x07\x00\x03app")

	var h header.Request
	body, err := kcodec.DecodeRequestHeader(nil, frame, &h)
	if err != nil {
		log.Fatal(err)
	}
	h.ClientID = wire.Some("tenant-a." + h.ClientID.V)
	out, err := kcodec.AppendRawRequest(nil, &h, body)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v %q\n", h.APIKey, out[14:])
	// Output: ListGroups "tenant-a.app"
}

// A test broker learns the type of a request from its header.
func ExampleDecodeRequestHeader() {
	frame := []byte("\x00\x00\x00\x0d\x00\x10\x00\x00\x00\x00\x00\x07\x00\x03app")

	var h header.Request
	body, err := kcodec.DecodeRequestHeader(nil, frame, &h)
	if err != nil {
		log.Fatal(err)
	}
	req := kmsg.NewRequest(h.APIKey)
	if req == nil {
		log.Fatalf("%v is not shipped", h.APIKey)
	}
	if _, err := req.Decode(nil, body, h.APIVersion); err != nil {
		log.Fatal(err)
	}
	out, err := kcodec.AppendResponse(nil, &header.Response{CorrelationID: h.CorrelationID}, req.NewResponse(), h.APIVersion)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("% x\n", out)
	// Output: 00 00 00 0a 00 00 00 07 00 00 00 00 00 00
}

func ExampleNegotiate() {
	broker := kmsg.NewAPIVersionsResponse()
	api := kmsg.Add(&broker.APIKeys)
	api.APIKey, api.MinVersion, api.MaxVersion = kmsg.KeyOffsetCommit, 2, 10

	// This client knows no topic ids, which version 10 needs.
	fmt.Println(kcodec.Negotiate(broker, kmsg.KeyOffsetCommit, 2, 9))
	// Output: 9 <nil>
}

func ExampleAppendPrefixed() {
	subscription := kmsg.NewConsumerProtocolSubscription()
	subscription.Topics = []string{"orders"}
	metadata, err := kcodec.AppendPrefixed(nil, subscription, 3)
	if err != nil {
		log.Fatal(err)
	}

	var read kmsg.ConsumerProtocolSubscription
	version, err := kcodec.DecodePrefixed(nil, metadata, &read)
	fmt.Println(version, read.Topics, err)
	// Output: 3 [orders] <nil>
}
