package kcodec_test

import (
	"errors"
	"fmt"
	"log"
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A tracer sees only the first 200 bytes of a frame.
func ExampleDecodeRequest_cutFrame() {
	sent := kmsg.NewProduceRequest()
	topic := kmsg.Add(&sent.TopicData)
	topic.Name, topic.TopicID = "orders", wire.UUID{15: 1}
	for range 1000 {
		kmsg.Add(&topic.PartitionData).Records = make([]byte, 500)
	}
	for _, version := range []int16{0, 13} {
		frame, err := kcodec.AppendRequest(nil, &header.Request{APIVersion: version, ClientID: wire.Some("shop")}, sent)
		if err != nil {
			log.Fatal(err)
		}

		var h header.Request
		var req kmsg.ProduceRequest
		_, err = kcodec.DecodeRequest(nil, frame[:200], &h, &req)
		if errors.Is(err, wire.ErrTruncated) && len(req.TopicData) > 0 {
			fmt.Printf("%s produces to %q %v\n", h.ClientID.V, req.TopicData[0].Name, req.TopicData[0].TopicID)
		}
	}
	// Output:
	// shop produces to "orders" AAAAAAAAAAAAAAAAAAAAAA
	// shop produces to "" AAAAAAAAAAAAAAAAAAAAAQ
}

// A message holds what a failed Decode of the same start of its body gives, which package fuzz checks.
func TestACutFrameGivesItsHeaderAndItsStart(t *testing.T) {
	for _, api := range kmsg.APIs() {
		for _, version := range []int16{api.MinVersion, api.MaxVersion} {
			req, resp := kmsg.NewRequest(api.Key), kmsg.NewResponse(api.Key)
			msgtest.FillDistinct(req, version)
			msgtest.FillDistinct(resp, version)
			request, err := kcodec.AppendRequest(nil, &header.Request{APIVersion: version, CorrelationID: 7}, req)
			check(t, err)
			response, err := kcodec.AppendResponse(nil, &header.Response{CorrelationID: 7}, resp, version)
			check(t, err)
			checkCuts(t, request, req, version, func(cut []byte) (int32, error) {
				var alone, h header.Request
				_, headerErr := kcodec.DecodeRequestHeader(nil, cut, &alone)
				_, err := kcodec.DecodeRequest(nil, cut, &h, req)
				if !errors.Is(headerErr, wire.ErrTruncated) || !wire.Equal(&alone, &h) {
					t.Fatalf("%v v%d: DecodeRequestHeader gives %+v, %v", api.Key, version, alone, headerErr)
				}
				return h.CorrelationID, err
			})
			checkCuts(t, response, resp, version, func(cut []byte) (int32, error) {
				var h header.Response
				_, err := kcodec.DecodeResponse(nil, cut, &h, resp, version)
				return h.CorrelationID, err
			})
		}
	}
}

func checkCuts(t *testing.T, frame []byte, m wire.Message, version int16, decode func(cut []byte) (int32, error)) {
	t.Helper()
	body, err := m.AppendTo(nil, version)
	check(t, err)
	head, want := len(frame)-len(body), msgtest.New(m)
	for n := len(frame) - 1; n >= 0; n-- {
		want.Reset()
		if n >= head {
			_, _ = want.Decode(nil, body[:n-head], version)
		}
		if id, err := decode(frame[:n]); !errors.Is(err, wire.ErrTruncated) || n >= head && id != 7 || !wire.Equal(want, m) {
			t.Fatalf("%s v%d, %d of %d bytes: correlation id %d, %v\n%s", m.Schema().Name, version, n, len(frame), id, err, msgtest.Diff(want, m))
		}
	}
}
