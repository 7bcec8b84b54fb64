package kmsg_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// Messages and their parts are plain structs, so programs pass and store them by value.

func TestOneTopicVariableInALoop(t *testing.T) {
	var req, scratch kmsg.OffsetCommitRequest
	scratch.Reset() // so that its topic gets an array which the message would keep
	kmsg.Add(&kmsg.Add(&scratch.Topics).Partitions)
	for _, topic := range []*kmsg.OffsetCommitRequestTopic{{}, &scratch.Topics[0]} {
		req.Reset()
		for offset := range int64(4) {
			topic.Reset()
			kmsg.Add(&topic.Partitions).CommittedOffset = offset
			req.Topics = append(req.Topics, *topic)
		}
		for k, topic := range req.Topics {
			if len(topic.Partitions) != 1 || topic.Partitions[0].CommittedOffset != int64(k) {
				t.Errorf("topic %d has the partitions %v", k, topic.Partitions)
			}
		}
	}
}

func TestOneInnerStructInALoop(t *testing.T) {
	var member kmsg.ConsumerGroupDescribeResponseMember
	var members []kmsg.ConsumerGroupDescribeResponseMember
	for k := range 6 {
		if k < 3 {
			member.Reset()
		} else {
			member.Assignment.Reset()
		}
		kmsg.Add(&member.Assignment.TopicPartitions).TopicName = fmt.Sprint(k)
		members = append(members, member)
	}
	for k, member := range members {
		if topics := member.Assignment.TopicPartitions; len(topics) != 1 || topics[0].TopicName != fmt.Sprint(k) {
			t.Errorf("member %d has the topics %v", k, topics)
		}
	}
}

func TestCopiesDoNotKeepEarlierCopiesAlive(t *testing.T) {
	const turns = 600
	for name, step := range map[string]func(req *kmsg.FetchRequest, turn int){
		"Add": func(req *kmsg.FetchRequest, _ int) { kmsg.Add(&kmsg.Add(&req.Topics).Partitions) },
		"two arrays in turn": func(req *kmsg.FetchRequest, turn int) {
			if turn%2 == 0 {
				kmsg.Add(&req.Topics)
			} else {
				kmsg.Add(&req.ForgottenTopicsData)
			}
		},
		"an array that the caller copies": func(req *kmsg.FetchRequest, turn int) {
			req.Topics = slices.Concat(req.Topics, []kmsg.FetchRequestTopic{{}})
			kmsg.Add(&req.Topics[turn].Partitions)
		},
		"after Reset": func(req *kmsg.FetchRequest, turn int) {
			if turn < 3 {
				req.Reset()
			}
			kmsg.Add(&kmsg.Add(&req.Topics).Partitions)
		},
	} {
		before := liveHeap()
		requests := map[int32]kmsg.FetchRequest{}
		for turn := range turns {
			req := requests[1] // on the heap, as step is not inlined
			step(&req, turn)
			requests[1] = req
		}
		if held := liveHeap() - before; held > 1000*turns {
			t.Errorf("%s: %d topics hold %d bytes", name, turns, held)
		}
		runtime.KeepAlive(requests)
	}
}

func TestAddThroughAMapGrowsInPlace(t *testing.T) {
	requests := map[int32]kmsg.FetchRequest{}
	n := allocations(func() {
		for range 1000 {
			req := requests[1]
			kmsg.Add(&req.Topics)
			requests[1] = req
		}
	})
	if n > 20 || len(requests[1].Topics) != 1000 {
		t.Errorf("%d allocations for %d topics", n, len(requests[1].Topics))
	}
}

//go:noinline
func rebuilt(m kmsg.DeleteTopicsRequest, name string, reset bool) kmsg.DeleteTopicsRequest {
	if reset {
		m.Reset()
	}
	return withTopic(m, name)
}

//go:noinline
func withTopic(m kmsg.DeleteTopicsRequest, name string) kmsg.DeleteTopicsRequest {
	kmsg.Add(&m.Topics).Name = wire.Some(name)
	return m
}

func TestCopiesAtOneAddressAddTheirOwnElements(t *testing.T) {
	for _, reset := range []bool{false, true} {
		base := rebuilt(kmsg.DeleteTopicsRequest{}, "base", reset)
		var all []kmsg.DeleteTopicsRequest
		for k := range 4 {
			all = append(all, rebuilt(base, fmt.Sprint(k), reset))
		}
		for k, m := range all {
			if last := m.Topics[len(m.Topics)-1].Name.V; last != fmt.Sprint(k) || base.Topics[0].Name.V != "base" {
				t.Errorf("with Reset %t, copy %d has %v, and the original %v", reset, k, m.Topics, base.Topics)
			}
		}
	}
}

func TestBuildingAgainAllocatesNothing(t *testing.T) {
	var m kmsg.ConsumerGroupDescribeResponse // three levels, and a struct between two of them
	build := func() {
		m.Reset()
		for range 7 {
			group := kmsg.Add(&m.Groups)
			for k := range 12 {
				member := kmsg.Add(&group.Members)
				for range k {
					kmsg.Add(&member.Assignment.TopicPartitions)
				}
			}
		}
	}
	build()
	if n := allocations(build); n != 0 {
		t.Errorf("%d allocations", n)
	}
}

// A name is no generated struct, but it has the Reset that Add asks for.
type name struct{ parts []string }

func (n *name) Reset() { n.parts = []string{"default"} }

func TestAddTakesTheCallersTypes(t *testing.T) {
	var names []name
	for range 9 {
		kmsg.Add(&names)
	}
	if !wire.Equal(names, slices.Repeat([]name{{[]string{"default"}}}, 9)) {
		t.Errorf("got %v", names)
	}
}

// Each of these decodes into copies that a stack would give one address, and returns their tags.
var decodersByValue = map[string]func(t *testing.T, sent [][]wire.Tag) [][]wire.Tag{
	"straight-line code": func(t *testing.T, sent [][]wire.Tag) (got [][]wire.Tag) {
		var m kmsg.HeartbeatRequest
		for _, tags := range sent {
			m = decodeHeartbeat(m, encoded(t, &kmsg.HeartbeatRequest{UnknownTags: tags}, 4))
			got = append(got, m.UnknownTags)
		}
		return got
	},
	"the table engine": func(t *testing.T, sent [][]wire.Tag) (got [][]wire.Tag) {
		var m kmsg.ExpireDelegationTokenResponse
		for _, tags := range sent {
			m = decodeExpiry(m, encoded(t, &kmsg.ExpireDelegationTokenResponse{UnknownTags: tags}, 2))
			got = append(got, m.UnknownTags)
		}
		return got
	},
	"a header": func(t *testing.T, sent [][]wire.Tag) (got [][]wire.Tag) {
		var h header.Response
		for _, tags := range sent {
			h = decodeHeader(h, encoded(t, &header.Response{UnknownTags: tags}, 1))
			got = append(got, h.UnknownTags)
		}
		return got
	},
}

//go:noinline
func decodeHeartbeat(m kmsg.HeartbeatRequest, src []byte) kmsg.HeartbeatRequest {
	_, _ = m.Decode(nil, src, 4)
	return m
}

//go:noinline
func decodeExpiry(m kmsg.ExpireDelegationTokenResponse, src []byte) kmsg.ExpireDelegationTokenResponse {
	_, _ = m.Decode(nil, src, 2)
	return m
}

//go:noinline
func decodeHeader(h header.Response, src []byte) header.Response {
	_, _ = h.Decode(nil, src, 1)
	return h
}

func TestCopiesOnTheStackHaveTheirOwnTags(t *testing.T) {
	sent := [][]wire.Tag{tags(0), tags(1), tags(2), tags(3, 4), tags(5), tags(6)}
	for name, decode := range decodersByValue {
		if got := decode(t, sent); !wire.Equal(got, sent) {
			t.Errorf("%s: got %v, want %v", name, got, sent)
		}
	}
}

func TestCopiesOfACoordinatorRecordWorkAlone(t *testing.T) {
	decode := func(r kmsg.CoordinatorRecord, group string) kmsg.CoordinatorRecord {
		key, err := (&kmsg.CoordinatorRecord{Type: 1, Key: &kmsg.OffsetCommitKey{Group: group}}).AppendKey(nil)
		if err == nil {
			err = r.Decode(nil, kmsg.TopicConsumerOffsets, key, nil)
		}
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	first := decode(kmsg.CoordinatorRecord{}, "a")
	second := decode(first, "b")
	if a, b := first.Key.(*kmsg.OffsetCommitKey).Group, second.Key.(*kmsg.OffsetCommitKey).Group; a != "a" || b != "b" {
		t.Errorf("the groups are %q and %q", a, b)
	}
}
