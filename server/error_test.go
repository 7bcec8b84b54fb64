package server_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

const denied = kmsg.CodeTopicAuthorizationFailed

func eachVersion(t *testing.T, test func(t *testing.T, key wire.APIKey, version int16)) {
	for _, api := range kmsg.APIs() {
		for version := api.MinVersion; version <= api.MaxVersion; version++ {
			t.Run(fmt.Sprintf("%v/v%d", api.Key, version), func(t *testing.T) { test(t, api.Key, version) })
		}
	}
}

// received returns resp as a client decodes it.
func received(t *testing.T, resp wire.Response, version int16) wire.Response {
	t.Helper()
	body, err := resp.AppendTo(nil, version)
	if err != nil {
		t.Fatal(err)
	}
	got := kmsg.NewResponse(resp.APIKey())
	if _, err := got.Decode(nil, body, version); err != nil {
		t.Fatal(err)
	}
	return got
}

// codes returns the error codes of resp, 0 or not, at any depth.
func codes(resp wire.Response) []*wire.ErrorCode { return codesIn(layout.Find(resp)) }

func codesIn(v reflect.Value, s *layout.Struct) (all []*wire.ErrorCode) {
	for _, f := range s.Fields {
		value := f.Get(v)
		if code, ok := value.Addr().Interface().(*wire.ErrorCode); ok {
			all = append(all, code)
		}
		for k := 0; f.Child != nil && f.Array && k < value.Len(); k++ {
			all = append(all, codesIn(value.Index(k), f.Child)...)
		}
	}
	return all
}

func count(resp wire.Response, want wire.ErrorCode) (n int) {
	for _, code := range codes(resp) {
		if *code == want {
			n++
		}
	}
	return n
}

func same(t *testing.T, want, got wire.Response) {
	t.Helper()
	if !wire.Equal(want, got) {
		t.Errorf("response (-want +got):\n%s", cmp.Diff(want, got, cmpopts.EquateEmpty()))
	}
}

// The oracle compares the values with Java's.
func TestErrorResponseReachesTheClient(t *testing.T) {
	eachVersion(t, func(t *testing.T, key wire.APIKey, version int16) {
		req := kmsg.NewRequest(key)
		received(t, server.ErrorResponse(req, version, denied), version)
		for seed := range int64(4) {
			msgtest.Fill(req, version, seed)
			resp := server.ErrorResponse(req, version, denied)
			same(t, resp, received(t, resp, version))
		}
		msgtest.Fill(req, req.Schema().MaxVersion-version+req.Schema().MinVersion, 1) // with the fields of another version
		received(t, server.ErrorResponse(req, version, denied), version)

		msgtest.FillDistinct(req, version)
		if resp := received(t, server.ErrorResponse(req, version, denied), version); count(resp, denied) == 0 {
			t.Errorf("no code in %+v", resp)
		}
	})
}

func TestErrorResponseAnswersEachPartition(t *testing.T) {
	req := kmsg.NewFetchRequest()
	topic := kmsg.Add(&req.Topics)
	topic.Topic, topic.TopicID = "orders", wire.UUID{7}
	kmsg.Add(&topic.Partitions).Partition = 3
	want := func(top wire.ErrorCode, name string, id wire.UUID) wire.Response {
		resp := kmsg.NewFetchResponse()
		resp.ErrorCode = top
		topic := kmsg.Add(&resp.Responses)
		topic.Topic, topic.TopicID = name, id
		p := kmsg.Add(&topic.Partitions)
		p.PartitionIndex, p.ErrorCode, p.HighWatermark, p.Records = 3, denied, -1, []byte{}
		return resp
	}
	same(t, want(0, "orders", wire.UUID{}), server.ErrorResponse(req, 6, denied))
	same(t, want(denied, "orders", wire.UUID{}), server.ErrorResponse(req, 12, denied))
	same(t, &kmsg.FetchResponse{ErrorCode: denied}, server.ErrorResponse(req, 13, denied))

	type wrapped struct{ *kmsg.FetchRequest }
	same(t, want(0, "orders", wire.UUID{}), server.ErrorResponse(wrapped{req}, 6, denied))
}

func TestErrorResponseToAnAPIVersionsThatIsTooNew(t *testing.T) {
	resp := server.ErrorResponse(kmsg.NewAPIVersionsRequest(), 99, kmsg.CodeUnsupportedVersion)
	frame, err := kcodec.AppendResponse(nil, new(header.Response), resp, 99)
	if err != nil {
		t.Fatal(err)
	}
	got := kmsg.NewAPIVersionsResponse()
	if _, err := kcodec.DecodeResponse(nil, frame, new(header.Response), got, 99); err != nil {
		t.Fatal(err)
	}
	if version, err := kcodec.Negotiate(got, kmsg.KeyAPIVersions, 0, 99); version != got.Schema().MaxVersion || err != nil {
		t.Errorf("the client asks again with v%d; error %v", version, err)
	}
}

func TestErrorResponseAllocatesEachArrayOnce(t *testing.T) {
	req := kmsg.NewOffsetFetchRequest()
	for range 100 {
		kmsg.AddSome(&req.Topics).PartitionIndexes = make([]int32, 1000)
	}
	// The response, its topics, and the partitions of all of them.
	if n := testing.AllocsPerRun(3, func() { server.ErrorResponse(req, 1, denied) }); n > 3 {
		t.Errorf("%v allocations", n)
	}
	topics := server.ErrorResponse(req, 1, denied).(*kmsg.OffsetFetchResponse).Topics
	kmsg.Add(&topics[0].Partitions).PartitionIndex = 9
	topics[1].Partitions = append(topics[1].Partitions, kmsg.OffsetFetchResponsePartition{PartitionIndex: 9})
	if topics[1].Partitions[0].PartitionIndex != 0 || topics[2].Partitions[0].PartitionIndex != 0 {
		t.Error("adding to the partitions of one topic overwrites those of the next")
	}
}
