package consumer_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
)

// accept gives s the partitions 1 and 0 of each topic, and returns the change as text.
func accept(t *testing.T, s *consumer.Subscription, generation int32, topics ...string) string {
	t.Helper()
	var m kmsg.ConsumerProtocolAssignment
	for _, topic := range topics {
		m.AssignedPartitions = append(m.AssignedPartitions, kmsg.ConsumerProtocolAssignmentTopicPartition{Topic: topic, Partitions: []int32{1, 0, 1}})
	}
	assignment, err := kcodec.AppendPrefixed(nil, &m, 3)
	if err != nil {
		t.Fatal(err)
	}
	change, err := s.Accept(generation, assignment)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint(change)
}

func joinRequest(t *testing.T, s *consumer.Subscription) *kmsg.JoinGroupRequest {
	t.Helper()
	req := &kmsg.JoinGroupRequest{Protocols: make([]kmsg.JoinGroupRequestProtocol, 3)}
	if err := s.Fill(req); err != nil {
		t.Fatal(err)
	}
	return req
}

func TestEagerSubscription(t *testing.T) {
	s := &consumer.Subscription{Topics: []string{"b", "a", "b"}}
	req := joinRequest(t, s)
	if req.ProtocolType != "consumer" || len(req.Protocols) != 2 || req.Protocols[0].Name != "range" || req.Protocols[1].Name != "cooperative-sticky" || s.Cooperative() {
		t.Fatalf("by default: %+v, cooperative %v", req, s.Cooperative())
	}
	if got, want := string(req.Protocols[0].Metadata), "\x00\x00\x00\x00\x00\x02\x00\x01a\x00\x01b\x00\x00\x00\x00"; got != want {
		t.Errorf("metadata %q, want %q", got, want)
	}
	if got := accept(t, s, 1, "b", "a"); got != "{[] [a-0 a-1 b-0 b-1] false}" {
		t.Errorf("change %s", got)
	}
	if err := s.Fill(req); err == nil || !strings.Contains(err.Error(), "Revoke") {
		t.Errorf("joining with partitions: %v", err)
	}
	if got := fmt.Sprint(s.Revoke(), s.Owned()); got != "[a-0 a-1 b-0 b-1] []" {
		t.Errorf("revoked and owned: %s", got)
	}
	joinRequest(t, s)
}

func TestCooperativeSubscription(t *testing.T) {
	s := &consumer.Subscription{Topics: []string{"a", "b", "c"}, Assignors: []consumer.Assignor{consumer.CooperativeSticky}}
	accept(t, s, 6, "a", "c")
	if got := accept(t, s, 7, "a", "b"); got != "{[c-0 c-1] [b-0 b-1] true}" {
		t.Errorf("change %s", got)
	}
	if _, err := s.Accept(8, []byte{0, 0, 1}); err == nil {
		t.Error("a cut-off assignment is accepted")
	}
	s.Topics = []string{"a"}
	if got := fmt.Sprint(s.Revoke(), s.Owned()); got != "[b-0 b-1] [a-0 a-1]" {
		t.Errorf("revoked and owned: %s", got)
	}

	const start, none, seven = "\x00\x02\x00\x00\x00\x01\x00\x01a\x00\x00\x00\x04", "\xff\xff\xff\xff", "\x00\x00\x00\x07"
	const owned = "\x00\x00\x00\x01\x00\x01a\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x01"
	if got, want := string(joinRequest(t, s).Protocols[0].Metadata), start+seven+owned+seven; got != want {
		t.Errorf("metadata %q, want %q", got, want)
	}
	if got := fmt.Sprint(s.Lose()); got != "[a-0 a-1]" {
		t.Errorf("lost %s", got)
	}
	if got, want := string(joinRequest(t, s).Protocols[0].Metadata), start+none+"\x00\x00\x00\x00"+none; got != want {
		t.Errorf("metadata after Lose %q, want %q", got, want)
	}
}

func TestAcceptTakesAnyOrder(t *testing.T) {
	s := &consumer.Subscription{Topics: []string{"e", "c", "a", "d"}}
	m := kmsg.ConsumerProtocolAssignment{AssignedPartitions: []kmsg.ConsumerProtocolAssignmentTopicPartition{
		{Topic: "c", Partitions: []int32{4, 2}},
		{Topic: "a", Partitions: []int32{1}},
		{Topic: "d"},
		{Topic: "b", Partitions: []int32{0}},
		{Topic: "c", Partitions: []int32{1, 4}},
		{Topic: "e", Partitions: []int32{7}},
	}}
	assignment, err := kcodec.AppendPrefixed(nil, &m, 0)
	if err != nil {
		t.Fatal(err)
	}
	change, err := s.Accept(1, assignment)
	clear(assignment) // as the next read from the connection would
	if got := fmt.Sprint(change, err); got != "{[] [a-1 c-1 c-2 c-4 e-7] true} <nil>" {
		t.Errorf("change %s", got)
	}
	if got := accept(t, s, 2, "d", "c"); got != "{[a-1 c-2 c-4 e-7] [c-0 d-0 d-1] true}" {
		t.Errorf("the next change %s", got)
	}
}

func TestStaticMemberRestartedWithAnotherTopic(t *testing.T) {
	s := &consumer.Subscription{Topics: []string{"new"}, Assignors: []consumer.Assignor{consumer.Range}}
	first := joinRequest(t, s).Protocols[0].Metadata
	if got := accept(t, s, 3, "old"); got != "{[] [] true}" {
		t.Errorf("change %s", got)
	}
	if bytes.Equal(joinRequest(t, s).Protocols[0].Metadata, first) {
		t.Error("the metadata is unchanged, so the broker would start no rebalance")
	}
}

func TestJoiningAgainChangesTheMetadata(t *testing.T) {
	s := &consumer.Subscription{Topics: []string{"a"}, Assignors: []consumer.Assignor{consumer.RoundRobin}}
	accept(t, s, 3, "a")
	s.Revoke()
	if got, want := string(joinRequest(t, s).Protocols[0].Metadata), "\x00\x00\x00\x00\x00\x01\x00\x01a\x00\x00\x00\x04\x00\x00\x00\x03"; got != want {
		t.Errorf("metadata %q, want version 0 with the generation as user data, %q", got, want)
	}
}

func TestSubscriptionRefusesAnUnknownAssignor(t *testing.T) {
	s := &consumer.Subscription{Assignors: []consumer.Assignor{"round-robin"}}
	if err := s.Fill(new(kmsg.JoinGroupRequest)); err == nil || !strings.Contains(err.Error(), `"roundrobin"`) {
		t.Errorf("Fill: %v", err)
	}
}
