package consumer_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// fullFetch builds a request from words such as "a0@5": the topic a, partition 0, offset 5. A topic's
// id is its letter, and a capital letter stands for the same topic after it was recreated.
func fullFetch(words string) *kmsg.FetchRequest {
	req := kmsg.NewFetchRequest()
	req.MaxWaitMs = 500
	for word := range strings.FieldsSeq(words) {
		p := consumer.Partition{Topic: strings.ToLower(word[:1]), Index: int32(word[1] - '0')}
		consumer.AddFetch(req, p, wire.UUID{word[0]}, int64(word[3]-'0'), 100)
	}
	return req
}

// overTheWire returns what a broker reads.
func overTheWire(t *testing.T, req *kmsg.FetchRequest, version int16) *kmsg.FetchRequest {
	t.Helper()
	got := kmsg.NewFetchRequest()
	body, err := req.AppendTo(nil, version)
	if err == nil {
		_, err = got.Decode(nil, body, version)
	}
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func topicOnTheWire(name string, id wire.UUID) string {
	return name + strings.Trim(string(id[:1]), "\x00")
}

func describeFetch(req *kmsg.FetchRequest) string {
	text := fmt.Sprintf("%d/%d", req.SessionID, req.SessionEpoch)
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			text += fmt.Sprintf(" %s%d@%d", topicOnTheWire(t.Topic, t.TopicID), p.Partition, p.FetchOffset)
		}
	}
	for _, t := range req.ForgottenTopicsData {
		text += fmt.Sprintf(" -%s%v", topicOnTheWire(t.Topic, t.TopicID), t.Partitions)
	}
	return text
}

// answerFetch answers for each partition that req lists.
func answerFetch(req *kmsg.FetchRequest, sessionID int32) *kmsg.FetchResponse {
	resp := &kmsg.FetchResponse{SessionID: sessionID}
	for _, t := range req.Topics {
		topic := kmsg.Add(&resp.Responses)
		topic.Topic, topic.TopicID = t.Topic, t.TopicID
		for _, p := range t.Partitions {
			kmsg.Add(&topic.Partitions).PartitionIndex = p.Partition
		}
	}
	return resp
}

func TestFetchSession(t *testing.T) {
	type step struct {
		version    int16
		full, sent string
		change     func(*kmsg.FetchResponse) // to the answer of session 9
		lost       bool
		action     consumer.Action
	}
	code := func(code wire.ErrorCode) func(*kmsg.FetchResponse) {
		return func(resp *kmsg.FetchResponse) { *resp = kmsg.FetchResponse{ErrorCode: code} }
	}
	open := step{version: 16, full: "a0@0 a1@0 b0@0", sent: "0/0 a0@0 a1@0 b0@0"}
	next := func(sent string) step { return step{version: 16, full: open.full, sent: sent} }
	failing := func(change func(*kmsg.FetchResponse), action consumer.Action) step {
		return step{version: 16, full: open.full, sent: "9/1", change: change, action: action}
	}
	reopen := next("9/0 a0@0 a1@0 b0@0")
	for name, steps := range map[string][]step{
		"only changes are sent": {open, next("9/1"),
			{version: 16, full: "b0@0 a1@5 a0@0", sent: "9/2 a1@5"},
			{version: 16, full: "c0@1 b0@0", sent: "9/3 c0@1 -a[1 0]"},
			{version: 16, full: "c0@1 a0@0", sent: "9/4 a0@0 -b[0]"}},
		"by name": {
			{version: 12, full: "a0@0 b0@0", sent: "0/0 a0@0 b0@0"},
			{version: 12, full: "A0@0", sent: "9/1 a0@0 -b[0]"}},
		"a recreated topic replaces the old one": {open, {version: 16, full: "A0@0 b0@0", sent: "9/1 A0@0 -a[0 1]"}},
		"from ids to names":                      {open, {version: 12, full: "a0@0", sent: "9/0 a0@0"}, {version: 11, full: "a0@0", sent: "9/1"}},
		"before sessions":                        {{version: 6, full: "a0@0", sent: "0/-1 a0@0"}, {version: 6, full: "a0@0", sent: "0/-1 a0@0"}},
		"no response":                            {open, {version: 16, full: "a0@0", sent: "9/1 -a[1] -b[0]", lost: true}, reopen, next("9/1")},
		"evicted":                                {open, failing(code(kmsg.CodeFetchSessionIDNotFound), consumer.ActionResetSession), open},
		"wrong epoch":                            {open, failing(code(kmsg.CodeInvalidFetchSessionEpoch), consumer.ActionResetSession), reopen},
		"topic id error":                         {open, failing(code(kmsg.CodeFetchSessionTopicIDError), consumer.ActionRefreshMetadata), reopen},
		"closed by the broker":                   {open, failing(func(resp *kmsg.FetchResponse) { resp.SessionID = 0 }, consumer.ActionNone), open},
		"a partition that was not asked for": {open, failing(func(resp *kmsg.FetchResponse) {
			*resp = *answerFetch(fullFetch("a7@0"), 9)
		}, consumer.ActionResetSession), reopen},
		"the broker has no room": {{version: 16, full: open.full, sent: open.sent, change: func(resp *kmsg.FetchResponse) { resp.SessionID = 0 }}, open},
		"throttled":              {{version: 16, full: open.full, sent: open.sent, change: func(resp *kmsg.FetchResponse) { resp.Responses = nil }}, reopen},
	} {
		t.Run(name, func(t *testing.T) {
			var s consumer.FetchSession
			for i, step := range steps {
				full := fullFetch(step.full)
				req := overTheWire(t, s.Request(full, step.version), step.version)
				if got := describeFetch(req); got != step.sent || req.MaxWaitMs != 500 {
					t.Fatalf("step %d: sent %s with a wait of %d, want %s", i, got, req.MaxWaitMs, step.sent)
				}
				if describeFetch(full) != describeFetch(fullFetch(step.full)) {
					t.Fatalf("step %d: the full request became %s", i, describeFetch(full))
				}
				resp := answerFetch(req, 9)
				if step.change != nil {
					step.change(resp)
				}
				if step.lost {
					continue
				}
				action, err := s.Handle(resp)
				if action != step.action || (err == nil) != (action == consumer.ActionNone) {
					t.Fatalf("step %d: Handle: %v, %v; want %v", i, action, err, step.action)
				}
				if err != nil && !errors.Is(err, wire.ErrMalformed) && !errors.Is(err, resp.ErrorCode.Err()) {
					t.Errorf("step %d: the error %v does not match its cause", i, err)
				}
				for _, topic := range resp.Responses {
					if err == nil && topic.Topic != strings.ToLower(string(topic.TopicID[:1])) {
						t.Errorf("step %d: the response has the topic %q with the id %v", i, topic.Topic, topic.TopicID)
					}
				}
			}
		})
	}
}

func TestFetchSessionNoticesEveryParameter(t *testing.T) {
	for i, change := range []func(*kmsg.FetchRequestPartition){
		func(p *kmsg.FetchRequestPartition) { p.CurrentLeaderEpoch++ },
		func(p *kmsg.FetchRequestPartition) { p.FetchOffset++ },
		func(p *kmsg.FetchRequestPartition) { p.LastFetchedEpoch++ },
		func(p *kmsg.FetchRequestPartition) { p.LogStartOffset++ },
		func(p *kmsg.FetchRequestPartition) { p.PartitionMaxBytes++ },
		func(p *kmsg.FetchRequestPartition) { p.ReplicaDirectoryID[0]++ },
		func(p *kmsg.FetchRequestPartition) { p.HighWatermark-- },
	} {
		var s consumer.FetchSession
		full := fullFetch("a0@0")
		_, err := s.Handle(answerFetch(s.Request(full, 18), 9))
		change(&full.Topics[0].Partitions[0])
		if req := s.Request(full, 18); err != nil || req.SessionEpoch != 1 || !reflect.DeepEqual(req.Topics, full.Topics) {
			t.Errorf("change %d: sent %+v, %v", i, req, err)
		}
	}
}

func TestFetchSessionTakesItsOwnRequestBack(t *testing.T) {
	var s consumer.FetchSession
	req := kmsg.NewFetchRequest()
	for offset, want := range []string{"0/0 a0@0 b0@0", "9/1 a0@1", "9/2 a0@2"} {
		req.Reset()
		consumer.AddFetch(req, consumer.Partition{Topic: "a"}, wire.UUID{}, int64(offset), 100)
		consumer.AddFetch(req, consumer.Partition{Topic: "b"}, wire.UUID{}, 0, 100)
		req = s.Request(req, 12)
		if _, err := s.Handle(answerFetch(req, 9)); err != nil || describeFetch(req) != want {
			t.Fatalf("sent %s, %v; want %s", describeFetch(req), err, want)
		}
	}
}

func TestFetchSessionCloses(t *testing.T) {
	var s consumer.FetchSession
	if req, _ := s.CloseRequest(); req != nil {
		t.Errorf("with no session it sends %s", describeFetch(req))
	}
	if _, err := s.Handle(answerFetch(s.Request(fullFetch("a0@0"), 16), 9)); err != nil {
		t.Fatal(err)
	}
	if req, version := s.CloseRequest(); describeFetch(req) != "9/-1" || version != 16 {
		t.Errorf("sent %s at v%d, want 9/-1 at v16", describeFetch(req), version)
	}
	if got := describeFetch(overTheWire(t, s.Request(fullFetch("a0@0"), 16), 16)); got != "0/0 a0@0" {
		t.Errorf("after the close it sent %s", got)
	}
}

// Whatever is lost or evicted, a broker that accepts a request then has exactly the full one.
func TestFetchSessionKeepsTheBrokerInStep(t *testing.T) {
	list := func(into map[string]int64, req *kmsg.FetchRequest) map[string]int64 {
		for _, t := range req.Topics {
			for _, p := range t.Partitions {
				into[fmt.Sprint(topicOnTheWire(t.Topic, t.TopicID), p.Partition)] = p.FetchOffset
			}
		}
		for _, t := range req.ForgottenTopicsData {
			for _, index := range t.Partitions {
				delete(into, fmt.Sprint(topicOnTheWire(t.Topic, t.TopicID), index))
			}
		}
		return into
	}
	rng := rand.New(rand.NewPCG(1, 2))
	var (
		s                      consumer.FetchSession
		id, epoch, incremental int32
		cached                 map[string]int64
		version                int16 = 16
	)
	for step := range 3000 {
		if rng.IntN(50) == 0 {
			version = []int16{7, 12, 13, 18}[rng.IntN(4)]
		}
		var words []string
		for _, i := range rng.Perm(9)[:1+rng.IntN(9)] {
			words = append(words, fmt.Sprintf("%c%d@%d", []string{"abc", "Abc"}[step/40%2][i/3], i%3, rng.IntN(2)))
		}
		full := fullFetch(strings.Join(words, " "))
		req := overTheWire(t, s.Request(full, version), version)
		fate := rng.IntN(20)
		switch {
		case fate == 0: // the request is lost
			continue
		case req.SessionEpoch == 0:
			id, epoch, cached = id+1, 0, map[string]int64{}
		case fate == 1:
			_, _ = s.Handle(&kmsg.FetchResponse{ErrorCode: kmsg.CodeFetchSessionIDNotFound})
			id++
			continue
		case req.SessionID != id || req.SessionEpoch != epoch:
			t.Fatalf("step %d: sent %s to the session %d/%d", step, describeFetch(req), id, epoch)
		default:
			incremental++
		}
		epoch++
		if want := list(map[string]int64{}, overTheWire(t, full, version)); !maps.Equal(list(cached, req), want) {
			t.Fatalf("step %d: after %s the broker has %v, want %v", step, describeFetch(req), cached, want)
		}
		if fate != 2 { // or the response is lost
			if _, err := s.Handle(answerFetch(req, id)); err != nil {
				t.Fatalf("step %d: %v", step, err)
			}
		}
	}
	if incremental < 2000 {
		t.Errorf("only %d requests were incremental", incremental)
	}
}

func TestFetchSessionAllocatesNothing(t *testing.T) {
	var s consumer.FetchSession
	requests := []*kmsg.FetchRequest{fullFetch("a0@0 a1@0 b0@0 b1@0"), fullFetch("a0@1 b0@1 c0@0"), fullFetch("a0@2 b0@1 c0@0")}
	responses := []*kmsg.FetchResponse{answerFetch(requests[0], 9), answerFetch(requests[1], 9), answerFetch(requests[2], 9)}
	cycle := func() {
		for i, full := range requests {
			s.Request(full, 16)
			if _, err := s.Handle(responses[i]); err != nil {
				t.Fatal(err)
			}
		}
	}
	cycle()
	if allocs := testing.AllocsPerRun(100, cycle); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestFetchSessionKeepsNoViews(t *testing.T) {
	var s consumer.FetchSession
	var frame []byte
	var full kmsg.FetchRequest
	var got string
	for _, words := range []string{"a0@0", "b0@0"} {
		frame, _ = fullFetch(words).AppendTo(frame[:0], 12)
		if _, err := full.Decode(&wire.Decoder{UnsafeStrings: true}, frame, 12); err != nil {
			t.Fatal(err)
		}
		sent := overTheWire(t, s.Request(&full, 12), 12)
		if _, err := s.Handle(answerFetch(sent, 9)); err != nil {
			t.Fatal(err)
		}
		got = describeFetch(sent)
	}
	if want := "9/1 b0@0 -a[0]"; got != want {
		t.Errorf("sent %q, want %q", got, want)
	}
}
