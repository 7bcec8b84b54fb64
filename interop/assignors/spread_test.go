package assignors

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// An outcome is what a cooperative rebalance has come to. Lower is better in every field.
type outcome struct {
	unevenness int // the sum of the members' squared loads
	moves      int
	pairs      int // of partitions of one topic that are on one member
	oneTopic   int // members that read a single topic
}

var unsettled = outcome{unevenness: math.MaxInt}

// rebalance runs rounds until no member has to join again.
func (g *group) rebalance(t *testing.T, generation *int32, lead func(*group, *testing.T) [][]byte) (o outcome) {
	for again, rounds := true, 0; again; rounds++ {
		again = false
		if rounds == 20 { // with unequal subscriptions, Java may never settle
			return unsettled
		}
		*generation++
		g.join(t)
		for i, assignment := range lead(g, t) {
			change := accept(t, g.members[i], *generation, assignment)
			again, o.moves = again || change.Rejoin, o.moves+len(change.Revoked)
		}
	}
	for _, member := range g.members {
		owned, ofTopic := member.Owned(), map[string]int{}
		o.unevenness += len(owned) * len(owned)
		for _, p := range owned {
			o.pairs += ofTopic[p.Topic]
			ofTopic[p.Topic]++
		}
		if len(ofTopic) == 1 {
			o.oneTopic++
		}
	}
	return o
}

func stickyGroup(counts map[string]int) *group {
	return &group{counts: counts, joined: kmsg.JoinGroupResponse{ProtocolName: wire.Some(string(consumer.CooperativeSticky))}}
}

func (g *group) add(id string, topics []string) {
	g.members = append(g.members, &consumer.Subscription{Topics: topics, Assignors: []consumer.Assignor{consumer.CooperativeSticky}})
	g.joined.Members = append(g.joined.Members, kmsg.JoinGroupResponseMember{MemberID: id})
}

func (g *group) clone() *group {
	c := stickyGroup(g.counts)
	c.joined.Members = slices.Clone(g.joined.Members)
	for _, member := range g.members {
		copied := *member
		c.members = append(c.members, &copied)
	}
	return c
}

// Members come and go. Each rebalance is run twice from the same state, once by each leader.
func TestStickyIsNeverWorseThanJava(t *testing.T) {
	leadInJava := startJava(t)
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 3))
		g, subscribed := stickyGroup(map[string]int{}), []float64{0.6, 1, 1}[seed%3]
		for k := range 2 + rng.IntN(7) {
			g.counts[fmt.Sprint("t", k)] = 1 + rng.IntN(1+rng.IntN(40))
		}
		var generation int32
		for step := range 12 {
			if n := len(g.members); n > 1 && rng.IntN(4) == 0 {
				i := rng.IntN(n)
				g.members, g.joined.Members = slices.Delete(g.members, i, i+1), slices.Delete(g.joined.Members, i, i+1)
			} else {
				topics := slices.DeleteFunc(slices.Sorted(maps.Keys(g.counts)), func(string) bool { return rng.Float64() >= subscribed })
				g.add(fmt.Sprint(randomName(rng), step), topics)
			}
			other := g.clone()
			java, ours := other.rebalance(t, &generation, leadInJava), g.rebalance(t, &generation, (*group).lead)
			if ours == unsettled || slices.Compare([]int{ours.unevenness, ours.moves, ours.pairs}, []int{java.unevenness, java.moves, java.pairs}) > 0 {
				t.Fatalf("seed %d, step %d: %+v, and with Java %+v", seed, step, ours, java)
			}
			if subscribed == 1 && ours.pairs > java.pairs {
				t.Fatalf("seed %d, step %d: with equal subscriptions %+v, and with Java %+v", seed, step, ours, java)
			}
		}
	}
}

// Two groups grow side by side, one led by Java throughout.
func TestStickySpreadsAGrowingGroupAsWellAsJava(t *testing.T) {
	leadInJava := startJava(t)
	for _, size := range []struct{ topics, partitions, members, atOnce int }{
		{2, 4, 4, 1}, {2, 6, 8, 1}, {3, 6, 9, 1}, {4, 12, 16, 1}, {5, 7, 12, 1}, {10, 30, 40, 1}, {2, 200, 200, 10}, {50, 200, 300, 60},
	} {
		counts := map[string]int{}
		for k := range size.topics {
			counts[fmt.Sprint("t", k)] = size.partitions
		}
		g, other := stickyGroup(counts), stickyGroup(counts)
		var generation int32
		for n := 1; n <= size.members; n++ {
			g.add(fmt.Sprint("m", n), slices.Collect(maps.Keys(counts)))
			other.add(fmt.Sprint("m", n), slices.Collect(maps.Keys(counts)))
			if n%size.atOnce > 0 {
				continue
			}
			java, ours := other.rebalance(t, &generation, leadInJava), g.rebalance(t, &generation, (*group).lead)
			if ours == unsettled || ours.pairs > java.pairs || ours.oneTopic > java.oneTopic {
				t.Errorf("%+v, with %d members: %+v, and with Java %+v", size, n, ours, java)
			}
		}
	}
}
