package consumer_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/guard"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A joiner is a member as its JoinGroup request describes it.
type joiner struct {
	id, instance string
	topics       []string
	owned        []consumer.Partition
	generation   int32
	userData     []byte
	version      int16 // 0 stands for 3
}

func joinResponse(t *testing.T, assignor consumer.Assignor, joiners []joiner) *kmsg.JoinGroupResponse {
	t.Helper()
	joined := &kmsg.JoinGroupResponse{ProtocolName: wire.Some(string(assignor))}
	for _, j := range joiners {
		s := kmsg.ConsumerProtocolSubscription{Topics: j.topics, GenerationID: j.generation, UserData: j.userData}
		for _, p := range j.owned {
			owned := kmsg.Add(&s.OwnedPartitions)
			owned.Topic, owned.Partitions = p.Topic, []int32{p.Index}
		}
		if j.version == 0 {
			j.version = 3
		}
		metadata, err := kcodec.AppendPrefixed(nil, &s, j.version)
		if err != nil {
			t.Fatal(err)
		}
		joined.Members = append(joined.Members, kmsg.JoinGroupResponseMember{
			MemberID: j.id, GroupInstanceID: wire.Null[string]{V: j.instance, Valid: j.instance != ""}, Metadata: metadata,
		})
	}
	return joined
}

// lead returns the partitions that the leader gives each member.
func lead(t *testing.T, joined *kmsg.JoinGroupResponse, counts map[string]int) map[string][]consumer.Partition {
	t.Helper()
	leader, err := consumer.NewLeader(joined)
	if err != nil {
		t.Fatal(err)
	}
	var req kmsg.SyncGroupRequest
	if err := leader.Assign(&req, counts); err != nil {
		t.Fatal(err)
	}
	assigned := map[string][]consumer.Partition{}
	for _, a := range req.Assignments {
		var m kmsg.ConsumerProtocolAssignment
		if _, err := kcodec.DecodePrefixed(nil, a.Assignment, &m); err != nil {
			t.Fatal(err)
		}
		assigned[a.MemberID] = nil
		for _, topic := range m.AssignedPartitions {
			assigned[a.MemberID] = append(assigned[a.MemberID], partitionsOf(topic.Topic, topic.Partitions...)...)
		}
	}
	if len(req.Assignments) != len(joined.Members) || len(assigned) != len(joined.Members) {
		t.Fatalf("%d assignments for %d members", len(req.Assignments), len(joined.Members))
	}
	return assigned
}

func partitionsOf(topic string, indexes ...int32) (partitions []consumer.Partition) {
	for _, index := range indexes {
		partitions = append(partitions, consumer.Partition{Topic: topic, Index: index})
	}
	return partitions
}

func TestAssignors(t *testing.T) {
	a, b, ab := []string{"a"}, []string{"b"}, []string{"a", "b"}
	counts := map[string]int{"a": 3, "b": 3, "unwanted": 2}
	a012 := partitionsOf("a", 0, 1, 2)
	for _, tt := range []struct {
		name     string
		assignor consumer.Assignor
		joiners  []joiner
		want     string
	}{
		{"range", consumer.Range, []joiner{{id: "y", topics: ab}, {id: "x", topics: ab}}, "x:[a-0 a-1 b-0 b-1] y:[a-2 b-2]"},
		{"static members first", consumer.Range,
			[]joiner{{id: "x", topics: a}, {id: "y", instance: "2", topics: a}, {id: "z", instance: "1", topics: a}}, "x:[a-2] y:[a-1] z:[a-0]"},
		{"in the order of UTF-16", consumer.Range, []joiner{{id: "Ａ", topics: a}, {id: "😀", topics: a}}, "Ａ:[a-2] 😀:[a-0 a-1]"},
		{"a topic twice, and one missing", consumer.Range,
			[]joiner{{id: "x", topics: []string{"a", "c", "a"}}, {id: "y", topics: a}, {id: "z"}}, "x:[a-0 a-1] y:[a-2] z:[]"},
		{"round-robin", consumer.RoundRobin, []joiner{{id: "y", topics: ab}, {id: "x", topics: ab}}, "x:[a-0 a-2 b-1] y:[a-1 b-0 b-2]"},
		{"round-robin skips", consumer.RoundRobin,
			[]joiner{{id: "x", topics: ab}, {id: "y", topics: a}, {id: "z", topics: b}}, "x:[a-0 a-2 b-1] y:[a-1] z:[b-0 b-2]"},

		{"sticky spreads topics", consumer.CooperativeSticky,
			[]joiner{{id: "x", topics: ab}, {id: "y", topics: ab}, {id: "z", topics: ab}}, "x:[a-0 b-0] y:[a-1 b-1] z:[a-2 b-2]"},
		{"the higher generation wins", consumer.CooperativeSticky,
			[]joiner{{id: "x", topics: a, owned: a012, generation: 4}, {id: "y", topics: a, owned: a012[:1], generation: 5}}, "x:[a-1 a-2] y:[a-0]"},
		{"a tie goes to nobody", consumer.CooperativeSticky,
			[]joiner{{id: "x", topics: a, owned: a012[:2], generation: 5}, {id: "y", topics: a, owned: a012[1:], generation: 5}}, "x:[a-0] y:[a-2]"},
		{"a higher generation ends a tie", consumer.CooperativeSticky,
			[]joiner{{id: "x", topics: a, owned: a012[:2], generation: 4}, {id: "y", topics: a, owned: a012[1:], generation: 4},
				{id: "z", topics: a, owned: a012[1:2], generation: 5}}, "x:[a-0] y:[a-2] z:[a-1]"},
		{"the generation in user data", consumer.CooperativeSticky,
			[]joiner{{id: "x", topics: a, owned: a012, generation: 4}, {id: "y", topics: a, owned: a012[:1], version: 1, userData: []byte{0, 0, 0, 5}}},
			"x:[a-1 a-2] y:[a-0]"},
		{"bad user data loses only disputes", consumer.CooperativeSticky,
			[]joiner{{id: "x", topics: a, owned: a012[1:2], generation: 1}, {id: "y", topics: a, owned: a012, version: 1, userData: []byte{0x7f}}},
			"x:[a-1] y:[a-0 a-2]"},
		{"held by a member that has unsubscribed", consumer.CooperativeSticky,
			[]joiner{{id: "x", topics: b, owned: a012[:1], generation: 1}, {id: "y", topics: a}}, "x:[b-0 b-1 b-2] y:[a-1 a-2]"},
		{"claims to nothing, and one made twice", consumer.CooperativeSticky,
			[]joiner{{id: "x", topics: a, owned: slices.Concat(partitionsOf("a", -1, 1, 1, 3, math.MaxInt32), partitionsOf("c", 0))}}, "x:[a-0 a-1 a-2]"},
		{"no members", consumer.CooperativeSticky, nil, ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if got := fmt.Sprint(lead(t, joinResponse(t, tt.assignor, tt.joiners), counts)); got != "map["+tt.want+"]" {
				t.Errorf("got %s, want %s", got, tt.want)
			}
		})
	}
}

func TestLeaderGetsPastAnUnreadableSubscription(t *testing.T) {
	joined := joinResponse(t, consumer.Range, []joiner{{id: "x", topics: []string{"b"}}, {id: "y", topics: []string{"c", "a"}}})
	joined.Members[0].Metadata = joined.Members[0].Metadata[:10]
	if got := fmt.Sprint(lead(t, joined, map[string]int{"a": 1, "b": 1})); got != "map[x:[] y:[a-0]]" {
		t.Errorf("assigned %s", got)
	}
	leader, err := consumer.NewLeader(joined)
	if err != nil {
		t.Fatal(err)
	}
	clear(joined.Members[1].Metadata) // as the next read from the connection would
	if err := leader.Unreadable(); !errors.Is(err, wire.ErrTruncated) || !strings.Contains(err.Error(), `"x"`) {
		t.Errorf("Unreadable = %v", err)
	}
	if got := leader.Topics(); !slices.Equal(got, []string{"a", "c"}) {
		t.Errorf("Topics = %q", got)
	}
}

func TestLeaderRefuses(t *testing.T) {
	for want, change := range map[string]func(*kmsg.JoinGroupResponse, map[string]int){
		`unknown assignor "sticky"`: func(r *kmsg.JoinGroupResponse, _ map[string]int) { r.ProtocolName.V = "sticky" },
		`leader is "other"`:         func(r *kmsg.JoinGroupResponse, _ map[string]int) { r.Leader = "other" },
		"UNKNOWN_MEMBER_ID":         func(r *kmsg.JoinGroupResponse, _ map[string]int) { r.ErrorCode = kmsg.CodeUnknownMemberID },
		"cannot have -1":            func(_ *kmsg.JoinGroupResponse, counts map[string]int) { counts["a"] = -1 },
		"cannot have 2147483647":    func(_ *kmsg.JoinGroupResponse, counts map[string]int) { counts["b"] = math.MaxInt32 },
	} {
		joined, counts := joinResponse(t, consumer.Range, []joiner{{id: "x", topics: []string{"a", "b"}}}), map[string]int{"a": 1}
		change(joined, counts)
		leader, err := consumer.NewLeader(joined)
		if err == nil {
			err = leader.Assign(new(kmsg.SyncGroupRequest), counts)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want one with %s", err, want)
		}
	}
}

func TestLeaderSkipsTheAssignment(t *testing.T) {
	joined := joinResponse(t, consumer.Range, []joiner{{id: "x", topics: []string{"a"}}})
	joined.SkipAssignment = true
	leader, err := consumer.NewLeader(joined)
	if err != nil {
		t.Fatal(err)
	}
	req := kmsg.SyncGroupRequest{Assignments: make([]kmsg.SyncGroupRequestAssignment, 1)}
	if err := leader.Assign(&req, map[string]int{"a": 1}); err != nil || len(req.Assignments) != 0 || len(leader.Topics()) != 1 {
		t.Errorf("assignments %v for the topics %q: %v", req.Assignments, leader.Topics(), err)
	}
}

// FuzzLeader gives one member's metadata to the fuzzer. The group must still get an assignment.
func FuzzLeader(f *testing.F) {
	f.Add([]byte("\x00\x02\x00\x00\x00\x01\x00\x01a\xff\xff\xff\xff\x00\x00\x00\x01\x00\x01a\x00\x00\x00\x01\x00\x00\x00\x02\x00\x00\x00\x07"))
	f.Fuzz(func(t *testing.T, metadata []byte) {
		for _, assignor := range []consumer.Assignor{consumer.Range, consumer.RoundRobin, consumer.CooperativeSticky} {
			joined := joinResponse(t, assignor, []joiner{{id: "x"}, {id: "y", topics: []string{"a"}, owned: partitionsOf("a", 0, 1), generation: 3}})
			for metadata := range guard.Sides(metadata) {
				joined.Members[0].Metadata = metadata
				assigned := lead(t, joined, map[string]int{"a": 4, "b": 3})
				all := slices.Concat(slices.Collect(maps.Values(assigned))...)
				slices.SortFunc(all, consumer.Partition.Compare)
				if len(slices.Compact(all)) != len(all) {
					t.Errorf("%s gives a partition to both: %v", assignor, assigned)
				}
			}
		}
	})
}
