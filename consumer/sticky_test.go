package consumer_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kcodec/kcodec/consumer"
)

// A stickyGroup is a random group in which each partition is held by one member at most.
type stickyGroup struct {
	counts     map[string]int
	joiners    []joiner
	partitions []consumer.Partition       // those that someone subscribes to
	holder     map[consumer.Partition]int // an index into joiners
}

func randomStickyGroup(rng *rand.Rand, members, topics, partitions int) *stickyGroup {
	g := &stickyGroup{counts: map[string]int{}, joiners: make([]joiner, 1+rng.IntN(members)), holder: map[consumer.Partition]int{}}
	for i := range g.joiners {
		g.joiners[i] = joiner{id: fmt.Sprint("m", i), generation: 1 + rng.Int32N(3)}
	}
	subscribed, held := []float64{0.15, 0.3, 0.6, 1}[rng.IntN(4)], []float64{0, 0.5, 0.9, 1}[rng.IntN(4)]
	for k := range 1 + rng.IntN(topics) {
		topic := fmt.Sprint("t", k)
		g.counts[topic] = rng.IntN(1 + partitions)
		var subscribers []int
		for i := range g.joiners {
			if rng.Float64() < subscribed {
				subscribers, g.joiners[i].topics = append(subscribers, i), append(g.joiners[i].topics, topic)
			}
		}
		for index := 0; index < g.counts[topic] && len(subscribers) > 0; index++ {
			p := consumer.Partition{Topic: topic, Index: int32(index)}
			g.partitions = append(g.partitions, p)
			if rng.Float64() < held {
				i := subscribers[rng.IntN(1+rng.IntN(len(subscribers)))] // uneven
				g.holder[p], g.joiners[i].owned = i, append(g.joiners[i].owned, p)
			}
		}
	}
	return g
}

// move is 1 if giving p to a member takes it from another.
func (g *stickyGroup) move(p consumer.Partition, member int) int {
	if holder, ok := g.holder[p]; ok && holder != member {
		return 1
	}
	return 0
}

// settle runs the two rebalances that a move takes. It returns each member's partitions, and how
// many were revoked.
func (g *stickyGroup) settle(t *testing.T) (final [][]consumer.Partition, revoked int) {
	joiners := slices.Clone(g.joiners)
	first := lead(t, joinResponse(t, consumer.CooperativeSticky, joiners), g.counts)
	given := 0
	for i, j := range joiners {
		for _, p := range first[j.id] {
			if given++; g.move(p, i) == 1 {
				t.Fatalf("%s gets %v, which another member owns", j.id, p)
			}
		}
		revoked += len(slices.DeleteFunc(slices.Clone(j.owned), func(p consumer.Partition) bool { return slices.Contains(first[j.id], p) }))
		joiners[i].owned, joiners[i].generation = first[j.id], 4
	}
	if given+revoked != len(g.partitions) {
		t.Fatalf("%d partitions are given out and %d revoked, of %d", given, revoked, len(g.partitions))
	}

	second := lead(t, joinResponse(t, consumer.CooperativeSticky, joiners), g.counts)
	for _, j := range joiners {
		final = append(final, second[j.id])
		if slices.ContainsFunc(j.owned, func(p consumer.Partition) bool { return !slices.Contains(second[j.id], p) }) {
			t.Fatalf("the second rebalance takes from %s: %v became %v", j.id, j.owned, second[j.id])
		}
		if slices.ContainsFunc(second[j.id], func(p consumer.Partition) bool { return !slices.Contains(j.topics, p.Topic) }) {
			t.Fatalf("%s subscribes to %v, and gets %v", j.id, j.topics, second[j.id])
		}
	}
	all := slices.SortedFunc(slices.Values(slices.Concat(final...)), consumer.Partition.Compare)
	if !slices.Equal(all, slices.SortedFunc(slices.Values(g.partitions), consumer.Partition.Compare)) {
		t.Fatalf("assigned %v, want each of %v once", all, g.partitions)
	}
	return final, revoked
}

// An assignment's score is the sum of the squared loads, the moves, and the pairs of a topic's
// partitions that are on one member. Each outweighs any amount of the next.
const (
	unevenness = 1_000_000
	moving     = 1000
)

// perTopic counts a member's partitions of each topic.
func perTopic(partitions []consumer.Partition) map[string]int {
	counts := map[string]int{}
	for _, p := range partitions {
		counts[p.Topic]++
	}
	return counts
}

func TestStickyEqualsExhaustiveSearch(t *testing.T) {
	for seed := range uint64(1000) {
		g := randomStickyGroup(rand.New(rand.NewPCG(seed, 2)), 4, 3, 3)
		loads, ofTopic := make([]int, len(g.joiners)), make([][3]int, len(g.joiners))
		var search func(rest []consumer.Partition) int
		search = func(rest []consumer.Partition) int {
			if len(rest) == 0 {
				return 0
			}
			best := math.MaxInt
			for i, j := range g.joiners {
				if slices.Contains(j.topics, rest[0].Topic) {
					same := &ofTopic[i][rest[0].Topic[1]-'0']
					score := unevenness*(2*loads[i]+1) + moving*g.move(rest[0], i) + *same
					loads[i]++
					*same++
					best = min(best, score+search(rest[1:]))
					loads[i]--
					*same--
				}
			}
			return best
		}
		final, revoked := g.settle(t)
		got := moving * revoked
		for _, partitions := range final {
			got += unevenness * len(partitions) * len(partitions)
			for _, n := range perTopic(partitions) {
				got += n * (n - 1) / 2
			}
		}
		if want := search(g.partitions); got != want {
			t.Fatalf("seed %d: %v scores %d, and the best is %d", seed, final, got, want)
		}
	}
}

// An assignment is the best there is if no chain of members, each passing one partition to the next,
// makes it more even, or as even with fewer moves, or spreads the topics better at no other cost.
func TestStickyCannotBeImproved(t *testing.T) {
	for seed := range uint64(400) {
		g := randomStickyGroup(rand.New(rand.NewPCG(seed, 3)), 24, 16, 30)
		final, revoked := g.settle(t)
		const noChain = math.MaxInt / 4
		members, moves := len(final), 0
		n := members + len(g.counts) // a partition passes from a member to its topic, and on to another
		chain := make([][]int, n)    // the least that passing a partition adds to the score
		for from := range n {
			chain[from] = slices.Repeat([]int{noChain}, n)
		}
		for i, j := range g.joiners {
			has, held := perTopic(final[i]), perTopic(j.owned)
			for _, p := range final[i] {
				moves += g.move(p, i)
			}
			for k := range len(g.counts) {
				topic := fmt.Sprint("t", k)
				score := func(nth int) int { return nth + moving*min(1, max(0, nth+1-held[topic])) }
				if slices.Contains(j.topics, topic) {
					chain[members+k][i] = score(has[topic])
				}
				if has[topic] > 0 {
					chain[i][members+k] = -score(has[topic] - 1)
				}
			}
		}
		if moves != revoked {
			t.Fatalf("seed %d: %d partitions are revoked, and %d change hands", seed, revoked, moves)
		}
		for via := range n {
			for from := range n {
				for to := range n {
					if chain[from][via] == noChain || chain[via][to] == noChain {
						continue
					}
					chain[from][to] = min(chain[from][to], chain[from][via]+chain[via][to])
					if from >= members || to >= members {
						continue
					}
					surplus := len(final[from]) - len(final[to])
					if surplus > 1 || chain[from][to] < 0 && (surplus == 1 || from == to) {
						t.Fatalf("seed %d: a partition should pass from m%d to m%d in %v", seed, from, to, final)
					}
				}
			}
		}
	}
}

// Members that all read the same topics join one by one, until each can have one partition of each.
func TestStickySpreadsTopicsAsMembersJoin(t *testing.T) {
	for _, size := range []struct{ topics, partitions int }{{2, 4}, {3, 6}, {5, 12}, {20, 30}} {
		g := &stickyGroup{counts: map[string]int{}, holder: map[consumer.Partition]int{}}
		for k := range size.topics {
			g.counts[fmt.Sprint("t", k)] = size.partitions
			for index := range int32(size.partitions) {
				g.partitions = append(g.partitions, consumer.Partition{Topic: fmt.Sprint("t", k), Index: index})
			}
		}
		for n := range size.partitions {
			g.joiners = append(g.joiners, joiner{id: fmt.Sprint("m", n), generation: 1, topics: slices.Collect(maps.Keys(g.counts))})
			final, _ := g.settle(t)
			for i, partitions := range final {
				if got := len(perTopic(partitions)); got != size.topics {
					t.Fatalf("%+v: member %d of %d reads %d topics", size, i, n+1, got)
				}
				g.joiners[i].owned = partitions
				for _, p := range partitions {
					g.holder[p] = i
				}
			}
		}
	}
}

// Members claim partitions at random, whatever they subscribe to, some with garbled user data.
func TestStickySettlesClaimsByGeneration(t *testing.T) {
	for seed := range uint64(500) {
		rng := rand.New(rand.NewPCG(seed, 4))
		g := randomStickyGroup(rng, 6, 4, 6)
		newest, generation := map[consumer.Partition][]string{}, map[consumer.Partition]int32{}
		for i := range g.joiners {
			j := &g.joiners[i]
			j.owned = nil
			if rng.IntN(4) == 0 {
				j.version, j.generation, j.userData = 1, -1, []byte{0x7f, 0x7f, 0x7f}[:rng.IntN(4)]
			}
			for _, p := range g.partitions {
				if rng.IntN(4) > 0 {
					continue
				}
				j.owned = append(j.owned, p)
				if newest[p] == nil || j.generation > generation[p] {
					newest[p], generation[p] = nil, j.generation
				}
				if j.generation == generation[p] {
					newest[p] = append(newest[p], j.id)
				}
			}
		}
		assigned := lead(t, joinResponse(t, consumer.CooperativeSticky, g.joiners), g.counts)
		unclaimed := 0
		for id, partitions := range assigned {
			for _, p := range partitions {
				if newest[p] == nil {
					unclaimed++
				} else if !slices.Equal(newest[p], []string{id}) {
					t.Fatalf("seed %d: %s gets %v, which %v claim", seed, id, p, newest[p])
				}
			}
		}
		if want := len(g.partitions) - len(newest); unclaimed != want {
			t.Fatalf("seed %d: %d of %d unclaimed partitions are given out", seed, unclaimed, want)
		}
		rng.Shuffle(len(g.joiners), func(a, b int) { g.joiners[a], g.joiners[b] = g.joiners[b], g.joiners[a] })
		if again := lead(t, joinResponse(t, consumer.CooperativeSticky, g.joiners), g.counts); !maps.EqualFunc(again, assigned, slices.Equal) {
			t.Fatalf("seed %d: the order of the members changes %v to %v", seed, assigned, again)
		}
	}
}
