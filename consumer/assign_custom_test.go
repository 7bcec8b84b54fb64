package consumer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// allTo is an assignor that gives every partition to the member that *id names.
func allTo(id *string, cooperative bool) *consumer.CustomAssignor {
	assign := func(_ []consumer.Member, partitions []consumer.Partition) map[consumer.Partition]string {
		owners := map[consumer.Partition]string{}
		for _, p := range partitions {
			owners[p] = *id
		}
		return owners
	}
	return &consumer.CustomAssignor{Name: "all-to-one", Cooperative: cooperative, Assign: assign}
}

// rebalanceCustom runs one rebalance of the members "0" and "1", and returns what they then own.
func rebalanceCustom(members *[2]consumer.Subscription, generation int32) (string, error) {
	var joined kmsg.JoinGroupResponse
	for i := range members {
		members[i].Revoke()
		var join kmsg.JoinGroupRequest
		if err := members[i].Fill(&join); err != nil {
			return "", err
		}
		joined.ProtocolName = wire.Some(join.Protocols[0].Name)
		joined.Members = append(joined.Members, kmsg.JoinGroupResponseMember{MemberID: fmt.Sprint(i), Metadata: join.Protocols[0].Metadata})
	}
	leader, err := consumer.NewLeader(&joined, nil, members[0].CustomAssignor)
	if err != nil {
		return "", err
	}
	var sync kmsg.SyncGroupRequest
	if err := leader.Assign(&sync, map[string]int{"a": 2}); err != nil {
		return "", err
	}
	for i := range members {
		if _, err := members[i].Accept(generation, sync.Assignments[i].Assignment); err != nil {
			return "", err
		}
	}
	return fmt.Sprint(members[0].Owned(), members[1].Owned()), nil
}

func TestCustomAssignorWithoutCore(t *testing.T) {
	const first, second, neither = "[a-0 a-1] []", "[] [a-0 a-1]", "[] []"
	for cooperative, wants := range map[bool][]string{false: {first, second, second}, true: {first, neither, second}} {
		chosen := "0"
		member := consumer.Subscription{Topics: []string{"a"}, CustomAssignor: allTo(&chosen, cooperative)}
		members := [2]consumer.Subscription{member, member}
		for round, want := range wants {
			got, err := rebalanceCustom(&members, int32(round+1))
			if err != nil || got != want {
				t.Errorf("cooperative %t, rebalance %d: the members own %s (%v), want %s", cooperative, round+1, got, err, want)
			}
			chosen = "1"
		}
	}
}

func TestCustomAssignorIsRefused(t *testing.T) {
	stranger := "2"
	assign := allTo(&stranger, false).Assign
	for _, tt := range []struct {
		custom consumer.CustomAssignor
		want   string
	}{
		{consumer.CustomAssignor{Name: "mine"}, "needs a name of its own, and a function"},
		{consumer.CustomAssignor{Assign: assign}, "needs a name of its own"},
		{consumer.CustomAssignor{Name: consumer.Range, Assign: assign}, "needs a name of its own"},
		{consumer.CustomAssignor{Name: "mine", Assign: assign}, `gave "a-0" to "2"`},
	} {
		member := consumer.Subscription{Topics: []string{"a"}, CustomAssignor: &tt.custom}
		_, err := rebalanceCustom(&[2]consumer.Subscription{member, member}, 1)
		if err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("assignor %q: error %v, want one with %s", tt.custom.Name, err, tt.want)
		}
	}
}
