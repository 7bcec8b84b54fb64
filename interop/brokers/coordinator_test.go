package brokers

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server/coordinator"
	"github.com/kcodec/kcodec/wire"
)

var (
	coordinatorSeeds     = flag.Uint64("coordinator.seeds", 24, "`number` of random sequences that TestCoordinator sends")
	coordinatorFirstSeed = flag.Uint64("coordinator.first", 0, "the first `seed` of TestCoordinator")
	coordinatorMoves     = flag.Uint64("coordinator.moves", 0, "`number` of random sequences that TestCoordinatorMoved interrupts")
)

const (
	duelSteps    = 80
	duelStepTime = 2 * time.Second // on our clock: short timeouts end within a step, and long ones never
	duelPatience = 30 * time.Second
	duelMaxSize  = 4

	shortTimeoutMs = 50
	longTimeoutMs  = 1_800_000
)

// duelSettings make the broker's answers follow from the order of the requests alone. With one
// thread of each kind, a request that was written before a round trip on another connection is
// handled before any that is written after it.
var duelSettings = []string{
	"num.network.threads=1",
	"num.io.threads=1",
	"auto.create.topics.enable=false",
	"offsets.retention.check.interval.ms=86400000",
	"group.coordinator.append.linger.ms=0",
	"group.consumer.migration.policy=disabled",
	fmt.Sprint("group.min.session.timeout.ms=", shortTimeoutMs),
	fmt.Sprint("group.consumer.session.timeout.ms=", longTimeoutMs),
	fmt.Sprint("group.consumer.max.session.timeout.ms=", longTimeoutMs),
	fmt.Sprint("group.max.size=", duelMaxSize),
	fmt.Sprint("group.consumer.max.size=", duelMaxSize),
}

func duelConfig(seed uint64) coordinator.Config {
	return coordinator.Config{
		Seed:                       seed,
		MinSessionTimeout:          shortTimeoutMs * time.Millisecond,
		InitialRebalanceDelay:      coordinator.None,
		ConsumerSessionTimeout:     longTimeoutMs * time.Millisecond,
		ConsumerHeartbeatInterval:  100 * time.Millisecond,
		ConsumerAssignmentInterval: coordinator.None,
		MaxGroupSize:               duelMaxSize,
	}
}

// TestCoordinator sends seeded random requests, wrong ones included, to package coordinator and to
// Kafka. Each pair of responses must be equal, and so must the group's description after each step.
func TestCoordinator(t *testing.T) {
	k := start(t, Newest, duelSettings...)
	awaitGroupCoordinator(dial(t, k.Addr))

	t.Run("too large", func(t *testing.T) { testTooLarge(newDuel(t, k.Addr, 0)) })
	t.Run("stray join", func(t *testing.T) { testStrayJoin(newDuel(t, k.Addr, 0)) })

	var mu sync.Mutex
	parted := 0
	compared := map[string]int{}
	t.Run("seed", func(t *testing.T) {
		for i := range *coordinatorSeeds {
			seed := *coordinatorFirstSeed + i
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				d := newDuel(t, k.Addr, seed)
				d.begin()
				d.play(duelSteps)
				d.end()
				mu.Lock()
				defer mu.Unlock()
				if d.parted {
					parted++
				}
				for outcome, n := range d.compared {
					compared[outcome] += n
				}
			})
		}
	})
	total := 0
	for _, outcome := range slices.Sorted(maps.Keys(compared)) {
		t.Logf("%7d %s", compared[outcome], outcome)
		total += compared[outcome]
	}
	t.Logf("%7d responses in all, of %d kinds; %d sequences ended early, with different leaders", total, len(compared), parted)
}

// TestCoordinatorMoved holds Moved against a broker that loads its groups from its log, as the next
// coordinator would.
func TestCoordinatorMoved(t *testing.T) {
	if *coordinatorMoves == 0 {
		t.Skip("it needs -coordinator.moves")
	}
	k := start(t, Newest, append(slices.Clone(duelSettings), "broker.session.timeout.ms=9000")...)
	awaitGroupCoordinator(dial(t, k.Addr))
	var duels []*duel
	for i := range *coordinatorMoves {
		d := newDuel(t, k.Addr, *coordinatorFirstSeed+i)
		d.begin()
		d.play(duelSteps / 2)
		duels = append(duels, d)
	}

	time.Sleep(time.Second) // for the records that no response has waited for
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	if err := k.Restart(ctx); err != nil {
		t.Fatal(err)
	}
	awaitGroupCoordinator(dial(t, k.Addr))

	for i, d := range duels {
		t.Run(fmt.Sprint(*coordinatorFirstSeed+uint64(i)), func(t *testing.T) {
			d.t = t
			d.admin = dial(t, k.Addr)
			d.idle = nil
			d.pending = nil
			d.log = append(d.log, "the broker restarts")
			d.model.Moved(d.now, nil)
			d.finishStep()
			d.play(duelSteps / 2)
		})
	}
}

// testTooLarge passes the limit on a record of Kafka's log, and ours on a member's bytes.
func testTooLarge(d *duel) {
	subscribe := newConsumerJoin(d.group)
	for i := range 40 {
		subscribe.SubscribedTopicNames.V = append(subscribe.SubscribedTopicNames.V, strings.Repeat("x", 30_000+i))
	}
	d.askBoth(1, subscribe, nil)
	d.finishStep()

	join := &kmsg.JoinGroupRequest{GroupID: d.group, ProtocolType: "consumer", SessionTimeoutMs: longTimeoutMs, RebalanceTimeoutMs: longTimeoutMs}
	kmsg.Add(&join.Protocols).Name = "a"
	var c duelClassic
	d.askBoth(3, join, c.learnJoin)
	d.finishStep()
	d.ask(3, clientID, func(side int) wire.Request {
		req := &kmsg.SyncGroupRequest{GroupID: d.group, MemberID: c.id[side], GenerationID: c.generation}
		req.Assignments = []kmsg.SyncGroupRequestAssignment{{MemberID: c.id[side], Assignment: make([]byte, 1_100_000)}}
		return req
	}, nil)
	d.log = nil // it has megabytes
	d.finishStep()
	equal(d.t, "the subscriptions refused", d.compared["ConsumerGroupHeartbeat UNKNOWN_SERVER_ERROR"], 1)
	equal(d.t, "the assignments refused", d.compared["SyncGroup UNKNOWN_SERVER_ERROR"], 1)
}

// testStrayJoin shows a difference that the random sequences avoid.
func testStrayJoin(d *duel) {
	member := newConsumerJoin(d.group)
	for _, epoch := range []int32{kmsg.MemberEpochJoin, kmsg.MemberEpochLeave} {
		member.MemberEpoch = epoch
		d.askBoth(1, member, nil)
		d.finishStep()
	}
	d.askBoth(9, &kmsg.JoinGroupRequest{GroupID: d.group, MemberID: "stray", SessionTimeoutMs: longTimeoutMs}, nil)
	d.collect()
	equal(d.t, "the state of our group", d.consumerGroupState(), "Empty")

	// DeleteGroups looks at the latest state, where a description may show an earlier one.
	deleted := send[*kmsg.DeleteGroupsResponse](d.admin, 2, &kmsg.DeleteGroupsRequest{GroupsNames: []string{d.group}})
	equal(d.t, "Kafka's answer to DeleteGroups", deleted.Results[0].ErrorCode, kmsg.CodeGroupIDNotFound)
}

func newConsumerJoin(group string) *kmsg.ConsumerGroupHeartbeatRequest {
	req := &kmsg.ConsumerGroupHeartbeatRequest{GroupID: group, MemberID: "m", RebalanceTimeoutMs: longTimeoutMs}
	req.SubscribedTopicNames.Valid = true
	req.TopicPartitions.Valid = true
	return req
}

func awaitGroupCoordinator(c *conn) {
	find := kmsg.NewFindCoordinatorRequest()
	find.SetKey(3, "any")
	succeed(c, 3, find, func(r *kmsg.FindCoordinatorResponse) wire.ErrorCode { return r.ErrorCode })
	describe := &kmsg.DescribeGroupsRequest{Groups: []string{"any"}}
	succeed(c, 5, describe, func(r *kmsg.DescribeGroupsResponse) wire.ErrorCode { return r.Groups[0].ErrorCode })
}
