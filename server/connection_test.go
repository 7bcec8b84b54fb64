package server_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func frameOf(t *testing.T, req wire.Request, version int16) []byte {
	t.Helper()
	frame, err := kcodec.AppendRequest(nil, &header.Request{APIVersion: version, CorrelationID: 7, ClientID: wire.Some("app")}, req)
	check(t, err)
	return frame
}

func TestConnectionEncodesAsFitWouldAndChangesNothing(t *testing.T) {
	var c server.Connection // one for all, so that its messages and its arena are reused
	eachVersion(t, func(t *testing.T, key wire.APIKey, version int16) {
		sent := kmsg.NewRequest(key)
		msgtest.FillDistinct(sent, version)
		req, err := c.Decode(frameOf(t, sent, version))
		check(t, err)
		if diff := msgtest.Diff(sent, req); diff != "" {
			t.Errorf("request (-want +got):\n%s", diff)
		}

		resp, fitted := filled(key), filled(key)
		server.Fit(fitted, version)
		want, err := kcodec.AppendResponse([]byte("before"), &header.Response{CorrelationID: 7}, fitted, version)
		check(t, err)
		got, err := c.AppendResponse([]byte("before"), resp)
		if err != nil || !bytes.Equal(got, want) {
			t.Errorf("got %x, %v; want %x", got, err, want)
		}
		same(t, filled(key), resp)
		same(t, kmsg.NewResponse(key), c.Response())
	})
}

// The responses need Fit at each depth: a name beside the id, null records, and a rack in v0.
func TestConnectionAllocatesNothing(t *testing.T) {
	fetch, metadata := kmsg.NewFetchRequest(), kmsg.NewMetadataRequest()
	msgtest.FillDistinct(fetch, 16)
	kmsg.AddSome(&metadata.Topics).Name = wire.Some("orders")
	frames := [][]byte{frameOf(t, fetch, 16), frameOf(t, metadata, 0), frameOf(t, metadata, 13), frameOf(t, kmsg.NewAPIVersionsRequest(), 0)}

	var c server.Connection
	var out []byte
	respond := func(req wire.Request) wire.Response {
		fetch, ok := req.(*kmsg.FetchRequest)
		if !ok {
			return answer(&c, req)
		}
		resp := c.Response().(*kmsg.FetchResponse)
		for _, asked := range fetch.Topics {
			topic := kmsg.Add(&resp.Responses)
			topic.Topic, topic.TopicID = "orders", asked.TopicID
			for _, partition := range asked.Partitions {
				kmsg.Add(&topic.Partitions).PartitionIndex = partition.Partition
			}
		}
		return resp
	}
	exchange := func() {
		for _, frame := range frames {
			req, err := c.Decode(frame)
			check(t, err)
			out, err = c.AppendResponse(out[:0], respond(req))
			check(t, err)
		}
	}
	for range 3 {
		exchange()
	}
	if n := testing.AllocsPerRun(10, exchange); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestConnectionAnswersAnAPIVersionsThatIsTooNew(t *testing.T) {
	frame, err := kcodec.AppendRawRequest(nil, &header.Request{APIKey: kmsg.KeyAPIVersions, APIVersion: 99}, []byte("a later layout"))
	check(t, err)
	var c server.Connection
	req, err := c.Decode(frame)
	check(t, err)
	out, err := c.AppendResponse(nil, answer(&c, req))
	check(t, err)
	var got kmsg.APIVersionsResponse
	_, err = kcodec.DecodeResponse(nil, out, new(header.Response), &got, 99)
	check(t, err)
	if got.ErrorCode != kmsg.CodeUnsupportedVersion || len(got.APIKeys) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestConnectionDoesNotAnswerAcksZero(t *testing.T) {
	produce := kmsg.NewProduceRequest()
	msgtest.FillDistinct(produce, 9)
	produce.Acks = kmsg.AcksNone
	var c server.Connection
	for _, code := range []wire.ErrorCode{0, denied} {
		req, err := c.Decode(frameOf(t, produce, 9))
		check(t, err)
		out, err := c.AppendResponse(nil, server.ErrorResponse(req, 9, code))
		if len(out) > 0 || !errors.Is(err, code.Err()) {
			t.Errorf("with %v: %x, %v", code, out, err)
		}
	}
}

func TestConnectionRefuses(t *testing.T) {
	heartbeat := frameOf(t, kmsg.NewHeartbeatRequest(), 4)
	raw := func(key wire.APIKey, version int16) []byte {
		frame, err := kcodec.AppendRawRequest(nil, &header.Request{APIKey: key, APIVersion: version}, nil)
		check(t, err)
		return frame
	}
	for _, tt := range []struct {
		name  string
		frame []byte
		want  error
	}{
		{"an unknown API", raw(999, 0), wire.ErrVersion},
		{"a negative API", raw(-1, 0), wire.ErrVersion},
		{"an unknown version", raw(kmsg.KeyHeartbeat, 99), wire.ErrVersion},
		{"no body", raw(kmsg.KeyHeartbeat, 4), wire.ErrTruncated},
		{"a frame that is cut off", heartbeat[:9], wire.ErrTruncated},
	} {
		var c server.Connection
		_, err := c.Decode(heartbeat)
		check(t, err)
		if _, err := c.AppendResponse(nil, kmsg.NewFetchResponse()); !errors.Is(err, wire.ErrMalformed) {
			t.Errorf("the response of another API: %v", err)
		}
		if _, err := c.Decode(tt.frame); !errors.Is(err, tt.want) {
			t.Errorf("%s: %v, want %v", tt.name, err, tt.want)
		}
		if out, err := c.AppendResponse(nil, kmsg.NewHeartbeatResponse()); err == nil || c.Response() != nil {
			t.Errorf("%s is answered with %x", tt.name, out)
		}
	}
}
