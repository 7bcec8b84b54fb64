package main

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	franz "github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A leader's whole job, from the members' metadata to their encoded assignments.

func init() {
	for _, shape := range groupShapes {
		for _, change := range groupChanges {
			name := "sticky/" + shape.name + "/" + change.name
			register(assigning(name, shape, change, consumer.CooperativeSticky, kgo.CooperativeStickyBalancer()))
		}
	}
	register(
		assigning("assign/range", groupShapes[0], groupChanges[0], consumer.Range, kgo.RangeBalancer()),
		assigning("assign/roundrobin", groupShapes[0], groupChanges[0], consumer.RoundRobin, kgo.RoundRobinBalancer()),
	)
}

// A groupShape says what a group of any size subscribes to.
type groupShape struct {
	name string
	// members is the group's size at 2,000 partitions. The large input has ten times both.
	members int
	// topics is the number of topics at 2,000 partitions, which grows likewise.
	topics int
	// weight is a topic's part of the partitions.
	weight func(w *world, topic int) float64
	// subscribes is given the places of a member and a topic, each from 0 up to 1, and the number of topics.
	subscribes func(w *world, member, topic float64, topics int) bool
}

func evenSizes(*world, int) float64                   { return 1 }
func zipfSizes(_ *world, topic int) float64           { return 1 / float64(topic+1) }
func randomSizes(w *world, _ int) float64             { return float64(w.between(1, 39)) }
func everyTopic(*world, float64, float64, int) bool   { return true }
func randomHalf(w *world, _, _ float64, _ int) bool   { return w.IntN(2) == 0 }
func nestedTopics(_ *world, m, t float64, _ int) bool { return t*t <= m }

// twentyTopics is a window that overlaps with those of the member's neighbors.
func twentyTopics(_ *world, member, topic float64, topics int) bool {
	width := 20 / float64(topics)
	first := member * (1 - width)
	return first <= topic && topic < first+width
}

var groupShapes = []groupShape{
	{"even", 20, 10, evenSizes, everyTopic},
	{"uneven", 2, 20, zipfSizes, everyTopic},
	{"many-topics", 2, 400, zipfSizes, everyTopic},
	{"overlapping", 40, 100, randomSizes, twentyTopics},
	{"random-half", 10, 20, zipfSizes, randomHalf},
	{"nested", 10, 10, evenSizes, nestedTopics},
}

// A groupChange says which members owned partitions before the rebalance, and which take part in it.
type groupChange struct {
	name          string
	before, after func(member int) bool
}

func noMember(int) bool         { return false }
func everyMember(int) bool      { return true }
func nineInTen(member int) bool { return member%10 != 1 }

var groupChanges = []groupChange{
	{"fresh", noMember, everyMember},
	{"join", nineInTen, everyMember},
	{"leave", everyMember, nineInTen},
}

// A classicGroup is the members of a classic group, and the topics that they subscribe to.
type classicGroup struct {
	assignor consumer.Assignor
	members  []consumer.Subscription
	counts   map[string]int
}

func (shape groupShape) group(w *world, partitions int, assignor consumer.Assignor) *classicGroup {
	scale := partitions / 2000
	g := &classicGroup{assignor, make([]consumer.Subscription, shape.members*scale+1), map[string]int{}}
	weights, total := make([]float64, shape.topics*scale), 0.0
	for t := range weights {
		weights[t] = shape.weight(w, t)
		total += weights[t]
	}
	for t, weight := range weights {
		name := fmt.Sprint(one(w, w.topics).name, "-", t)
		g.counts[name] = 1 + int(float64(partitions-len(weights))*weight/total)
		for i := range g.members {
			member := &g.members[i]
			member.Assignors = []consumer.Assignor{assignor}
			if shape.subscribes(w, float64(i)/float64(len(g.members)), float64(t)/float64(len(weights)), len(weights)) {
				member.Topics = append(member.Topics, name)
			}
		}
	}
	return g
}

func groupMemberID(i int) string { return fmt.Sprintf("consumer-%06d", i) }

// join returns the leader's JoinGroup response, when the chosen members have joined.
func (g *classicGroup) join(chosen func(int) bool) *kmsg.JoinGroupResponse {
	joined := kmsg.NewJoinGroupResponse()
	joined.ProtocolName = wire.Some(string(g.assignor))
	for i := range g.members {
		if chosen(i) {
			var req kmsg.JoinGroupRequest
			must(g.members[i].Fill(&req))
			m := kmsg.Add(&joined.Members)
			m.MemberID, m.Metadata = groupMemberID(i), req.Protocols[0].Metadata
		}
	}
	return joined
}

func (g *classicGroup) lead(joined *kmsg.JoinGroupResponse) *kmsg.SyncGroupRequest {
	leader, err := consumer.NewLeader(joined)
	must(err)
	req := kmsg.NewSyncGroupRequest()
	must(leader.Assign(req, g.counts))
	return req
}

// describe says what assignments, by member id, come to. Two right ones need not be equal, so it gives
// the members' loads, sorted, or, if partitions must first be revoked, how many are accounted for.
func (g *classicGroup) describe(assignments map[string][]byte, withLoads bool) []byte {
	var loads []int
	accounted := map[consumer.Partition]bool{}
	for i, member := range g.members {
		assignment, ok := assignments[groupMemberID(i)]
		if !ok {
			continue
		}
		change, err := member.Accept(2, assignment)
		must(err)
		owned := member.Owned()
		loads = append(loads, len(owned))
		for _, p := range slices.Concat(owned, change.Revoked) {
			if accounted[p] {
				panic(fmt.Sprint(p, " has two owners"))
			}
			accounted[p] = true
		}
	}
	if !withLoads {
		return fmt.Append(nil, len(accounted))
	}
	slices.Sort(loads)
	return fmt.Append(nil, len(accounted), loads)
}

func byMemberID(req *kmsg.SyncGroupRequest) map[string][]byte {
	assignments := map[string][]byte{}
	for _, a := range req.Assignments {
		assignments[a.MemberID] = a.Assignment
	}
	return assignments
}

func assigning(name string, shape groupShape, change groupChange, assignor consumer.Assignor, balancer kgo.GroupBalancer) feature {
	return feature{name, "kgo", 2000, 20_000, "partitions", func(w *world, partitions int) (job, error) {
		g := shape.group(w, partitions, assignor)
		earlier := byMemberID(g.lead(g.join(change.before)))
		for i := range g.members {
			if _, err := g.members[i].Accept(1, earlier[groupMemberID(i)]); err != nil {
				return job{}, err
			}
		}
		joined, fresh := g.join(change.after), len(earlier) == 0

		var req *kmsg.SyncGroupRequest
		ours := side{func() { req = g.lead(joined) }, func() []byte { return g.describe(byMemberID(req), fresh) }}
		return job{ours: ours, peer: g.kgoLeader(balancer, joined, fresh)}, nil
	}}
}

func (g *classicGroup) kgoLeader(balancer kgo.GroupBalancer, joined *kmsg.JoinGroupResponse, withLoads bool) side {
	var members []franz.JoinGroupResponseMember
	for _, m := range joined.Members {
		members = append(members, franz.JoinGroupResponseMember{MemberID: m.MemberID, ProtocolMetadata: m.Metadata})
	}
	counts := map[string]int32{}
	for topic, n := range g.counts {
		counts[topic] = int32(n)
	}
	var synced []franz.SyncGroupRequestGroupAssignment
	run := func() {
		b, _, err := balancer.MemberBalancer(members)
		must(err)
		plan, err := b.(kgo.GroupMemberBalancerOrError).BalanceOrError(counts)
		must(err)
		synced = plan.IntoSyncAssignment()
	}
	return side{run, func() []byte {
		assignments := map[string][]byte{}
		for _, a := range synced {
			assignments[a.MemberID] = a.MemberAssignment
		}
		return g.describe(assignments, withLoads)
	}}
}
