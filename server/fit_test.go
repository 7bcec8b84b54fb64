package server_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

// filled returns a response with the fields of all versions set, and a tag.
func filled(key wire.APIKey) wire.Response {
	resp := kmsg.NewResponse(key)
	var versions []int16
	for v := range resp.Schema().MaxVersion + 1 {
		versions = append(versions, v)
	}
	msgtest.FillDistinct(resp, versions...)
	reflect.ValueOf(resp).Elem().FieldByName("UnknownTags").Set(reflect.ValueOf([]wire.Tag{{Key: 99, Data: []byte{1}}}))
	return resp
}

// sharing returns a response with the same arrays as resp, as one served from a cache has.
func sharing(resp wire.Response) wire.Response {
	other := kmsg.NewResponse(resp.APIKey())
	reflect.ValueOf(other).Elem().Set(reflect.ValueOf(resp).Elem())
	return other
}

func TestFitServesEveryVersionFromOneResponse(t *testing.T) {
	eachVersion(t, func(t *testing.T, key wire.APIKey, version int16) {
		cached := filled(key)
		resp := sharing(cached)
		server.Fit(resp, version)
		same(t, resp, received(t, resp, version))
		same(t, filled(key), cached)
	})
}

func TestFitKeepsWhatTheVersionHas(t *testing.T) {
	eachVersion(t, func(t *testing.T, key wire.APIKey, version int16) {
		want, resp := kmsg.NewResponse(key), kmsg.NewResponse(key)
		msgtest.FillDistinct(want, version)
		msgtest.FillDistinct(resp, version)
		server.Fit(resp, version)
		same(t, want, resp)
	})
}

// Each code is set in turn. Whichever version is asked for, the client sees it, or encoding fails.
func TestFitDropsNoErrorCode(t *testing.T) {
	eachVersion(t, func(t *testing.T, key wire.APIKey, version int16) {
		cached := filled(key)
		for k, code := range codes(cached) {
			*code = denied
			resp := sharing(cached)
			server.Fit(resp, version)
			if count(resp, denied) == 0 {
				t.Errorf("code %d is dropped", k)
			}
			*code = 0
		}
	})
}

func TestFitDropsACodeThatTheVersionCarries(t *testing.T) {
	for _, version := range []int16{7, 8} {
		resp := kmsg.NewOffsetFetchResponse()
		resp.ErrorCode, kmsg.Add(&resp.Groups).ErrorCode = denied, denied
		server.Fit(resp, version)
		if got := received(t, resp, version); count(got, denied) != 1 {
			t.Errorf("v%d: %+v", version, got)
		}
	}
}

func TestFitLeavesATopicItsOnlyName(t *testing.T) {
	resp := kmsg.NewFetchResponse()
	kmsg.Add(&resp.Responses).Topic = "orders"
	server.Fit(resp, 13)
	if _, err := resp.AppendTo(nil, 13); !errors.Is(err, wire.ErrVersion) {
		t.Errorf("a topic with no id is encoded: error %v", err)
	}
}

func TestFitTurnsNulls(t *testing.T) {
	fetch := kmsg.NewFetchResponse()
	kmsg.Add(&kmsg.Add(&fetch.Responses).Partitions).AbortedTransactions.Valid = false
	server.Fit(fetch, 11)
	if p := received(t, fetch, 11).(*kmsg.FetchResponse).Responses[0].Partitions[0]; p.Records == nil || p.AbortedTransactions.Valid {
		t.Errorf("want empty records and null transactions in %+v", p)
	}

	create := kmsg.NewCreateTopicsResponse()
	kmsg.Add(&create.Topics).ErrorMessage = wire.Some("")
	kmsg.Add(&create.Topics).ErrorMessage = wire.Some("no")
	server.Fit(create, 5)
	if topics := received(t, create, 5).(*kmsg.CreateTopicsResponse).Topics; topics[0].ErrorMessage.Valid || topics[1].ErrorMessage.V != "no" {
		t.Errorf("want a null message, then the text, in %+v", topics)
	}

	join := new(kmsg.JoinGroupResponse) // its ProtocolName may be null only from v7
	server.Fit(join, 6)
	received(t, join, 6)
}

func TestFitAllocatesNothingIfNothingChanges(t *testing.T) {
	resp := kmsg.NewFetchResponse()
	msgtest.FillDistinct(resp, 17)
	if n := testing.AllocsPerRun(10, func() { server.Fit(resp, 17) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
