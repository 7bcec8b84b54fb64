package consumer_test

import (
	"fmt"
	"log"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A second member joins a cooperative group. It gets its partitions in the second rebalance, after
// the first member has revoked them.
func ExampleLeader() {
	names := []string{"a"}
	members := map[string]*consumer.Subscription{}
	for _, name := range []string{"a", "b"} {
		members[name] = &consumer.Subscription{Topics: []string{"orders"}, Assignors: []consumer.Assignor{consumer.CooperativeSticky}}
	}
	for generation := int32(1); generation <= 3; generation++ {
		// Each member sends JoinGroup, and the broker passes their metadata on to the leader.
		joined := kmsg.JoinGroupResponse{Leader: "a", MemberID: "a", ProtocolName: wire.Some("cooperative-sticky")}
		for _, name := range names {
			members[name].Revoke() // stop reading what this returns, and commit it
			var join kmsg.JoinGroupRequest
			if err := members[name].Fill(&join); err != nil {
				log.Fatal(err)
			}
			joined.Members = append(joined.Members, kmsg.JoinGroupResponseMember{MemberID: name, Metadata: join.Protocols[0].Metadata})
		}

		// The leader asks Metadata for leader.Topics(), and sends the assignments in SyncGroup.
		leader, err := consumer.NewLeader(&joined)
		if err != nil {
			log.Fatal(err)
		}
		var sync kmsg.SyncGroupRequest
		if err := leader.Assign(&sync, map[string]int{"orders": 4}); err != nil {
			log.Fatal(err)
		}

		// Each member gets its own assignment in the SyncGroup response.
		for _, a := range sync.Assignments {
			change, err := members[a.MemberID].Accept(generation, a.Assignment)
			if err != nil {
				log.Fatal(err)
			}
			fmt.Printf("%d %s: %+v\n", generation, a.MemberID, change)
		}
		names = []string{"a", "b"}
	}
	// Output:
	// 1 a: {Revoked:[] Added:[orders-0 orders-1 orders-2 orders-3] Rejoin:false}
	// 2 a: {Revoked:[orders-0 orders-2] Added:[] Rejoin:true}
	// 2 b: {Revoked:[] Added:[] Rejoin:false}
	// 3 a: {Revoked:[] Added:[] Rejoin:false}
	// 3 b: {Revoked:[] Added:[orders-0 orders-2] Rejoin:false}
}

// Partition 3 of every topic goes to the same member, as a join of two topics needs.
func ExampleCustomAssignor() {
	byIndex := &consumer.CustomAssignor{
		Name: "by-index",
		Assign: func(members []consumer.Member, partitions []consumer.Partition) map[consumer.Partition]string {
			owners := map[consumer.Partition]string{}
			for _, p := range partitions {
				owners[p] = members[int(p.Index)%len(members)].ID
			}
			return owners
		},
	}

	member := consumer.Subscription{Topics: []string{"orders", "payments"}, CustomAssignor: byIndex}
	var join kmsg.JoinGroupRequest
	if err := member.Fill(&join); err != nil {
		log.Fatal(err)
	}
	// Two such members have joined.
	joined := kmsg.JoinGroupResponse{Leader: "a", MemberID: "a", ProtocolName: wire.Some("by-index")}
	for _, id := range []string{"a", "b"} {
		joined.Members = append(joined.Members, kmsg.JoinGroupResponseMember{MemberID: id, Metadata: join.Protocols[0].Metadata})
	}

	leader, err := consumer.NewLeader(&joined, byIndex)
	if err != nil {
		log.Fatal(err)
	}
	var sync kmsg.SyncGroupRequest
	if err := leader.Assign(&sync, map[string]int{"orders": 4, "payments": 4}); err != nil {
		log.Fatal(err)
	}
	change, err := member.Accept(1, sync.Assignments[1].Assignment)
	fmt.Println(change.Added, err)
	// Output: [orders-1 orders-3 payments-1 payments-3] <nil>
}
