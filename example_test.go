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

// Frames that go to workers are read into buffers that the workers hand back.
func ExampleReader_AppendNext() {
	reader := kcodec.NewReader(bytes.NewReader([]byte("\x00\x00\x00\x03one\x00\x00\x00\x03two")))

	free, work := make(chan []byte, 2), make(chan []byte, 2)
	free <- nil
	free <- nil
	go func() {
		defer close(work)
		for {
			frame, err := reader.AppendNext((<-free)[:0])
			if err != nil {
				return
			}
			work <- frame
		}
	}()
	for frame := range work {
		fmt.Printf("%s\n", frame[4:])
		free <- frame
	}
	// Output:
	// one
	// two
}

// A client sends two requests without waiting. Only the second is answered.
func ExampleInFlight() {
	var flight kcodec.InFlight[string]
	send := func(correlationID int32, req wire.Request, version int16, note string) {
		frame, err := kcodec.AppendRequest(nil, &header.Request{APIVersion: version, CorrelationID: correlationID}, req)
		if err != nil {
			log.Fatal(err)
		}
		answered, err := flight.Add(frame, note) // and then write the frame
		fmt.Println(req.APIKey(), answered, err)
	}
	send(6, &kmsg.ProduceRequest{Acks: 0}, 9, "fire and forget")
	send(7, kmsg.NewHeartbeatRequest(), 4, "for group billing")

	frame := []byte{0, 0, 0, 12, 0, 0, 0, 7, 0, 0, 0, 0, 0, 0, 27, 0}
	request, err := flight.Match(frame)
	if err != nil {
		log.Fatal(err)
	}
	resp := kmsg.NewResponse(request.APIKey)
	_, err = kcodec.DecodeResponse(nil, frame, new(header.Response), resp, request.APIVersion)
	fmt.Println(resp.Schema().Name, request.Value, err)
	// Output:
	// Produce false <nil>
	// Heartbeat true <nil>
	// HeartbeatResponse for group billing <nil>
}
