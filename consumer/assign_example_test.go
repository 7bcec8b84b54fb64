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
