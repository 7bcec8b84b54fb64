package balance_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/kcodec/kcodec/consumer/internal/balance"
)

// A shape says which members subscribe to a topic.
type shape func(rng *rand.Rand, member, members, topic, topics int) bool

// window gives each member some topics in a row, which makes the group one long chain.
func window(width int) shape {
	return func(_ *rand.Rand, member, members, topic, topics int) bool {
		return (topic+topics-member*topics/members)%topics < width
	}
}

var shapes = map[string]shape{
	"equal":  func(*rand.Rand, int, int, int, int) bool { return true },
	"half":   func(rng *rand.Rand, _, _, _, _ int) bool { return rng.IntN(2) == 0 },
	"few":    func(rng *rand.Rand, _, _, _, topics int) bool { return rng.IntN(topics) < 3 },
	"nested": func(_ *rand.Rand, member, members, topic, topics int) bool { return topic*members <= member*topics },
	"narrow": window(3),
	"wide":   window(12),
}

// randomTopics have very uneven sizes. None, some or most of their partitions are held.
func randomTopics(rng *rand.Rand, subscribes shape, members int) (topics []balance.Topic) {
	count, largest, heldPercent := 1+rng.IntN(2*members), 1<<rng.IntN(12), []int{0, 50, 95}[rng.IntN(3)]
	for t := range count {
		topic := balance.Topic{Size: int32(rng.IntN(2 + rng.IntN(largest)))}
		for member := range members {
			if subscribes(rng, member, members, t, count) {
				topic.Subscribers = append(topic.Subscribers, int32(member))
			}
		}
		n := len(topic.Subscribers)
		if n == 0 {
			continue
		}
		topic.Held, topic.Shares = make([]int32, n), make([]int32, n)
		for range int(topic.Size) * heldPercent / 100 {
			topic.Held[rng.IntN(1+rng.IntN(n))]++
		}
		topics = append(topics, topic)
	}
	return topics
}

// A step passes a partition on, and adds to the assignment's score.
type step struct {
	from, to int
	score    int64
}

// Each of the three measures outweighs any amount of the next.
const (
	unevenness = 1 << 40
	moving     = 1 << 24
)

// steps lists the ways to change an assignment. Members are the first nodes, then come the topics,
// and the last node stands for a change in two members' loads.
func steps(topics []balance.Topic, members int) (all []step, err error) {
	loads := make([]int64, members)
	for t, topic := range topics {
		left := topic.Size
		for i, member := range topic.Subscribers {
			score := func(nth int32) int64 {
				if nth >= topic.Held[i] {
					return moving + int64(nth)
				}
				return int64(nth)
			}
			share := topic.Shares[i]
			if share < 0 {
				return nil, fmt.Errorf("member %d gets %d partitions of topic %d", member, share, t)
			}
			all = append(all, step{members + t, int(member), score(share)})
			if share > 0 {
				all = append(all, step{int(member), members + t, -score(share - 1)})
			}
			loads[member] += int64(share)
			left -= share
		}
		if left != 0 {
			return nil, fmt.Errorf("%d partitions of topic %d are left", left, t)
		}
	}
	last := members + len(topics)
	for member, load := range loads {
		all = append(all, step{member, last, unevenness * load}, step{last, member, -unevenness * (load - 1)})
	}
	return all, nil
}

// hasImprovingCycle is Bellman and Ford's test for a cycle of negative length.
func hasImprovingCycle(all []step, nodes int) bool {
	least := make([]int64, nodes)
	for range nodes {
		changed := false
		for _, s := range all {
			if score := least[s.from] + s.score; score < least[s.to] {
				least[s.to], changed = score, true
			}
		}
		if !changed {
			return false
		}
	}
	return true
}

func TestNoCycleOfMovesImprovesTheResult(t *testing.T) {
	for name, subscribes := range shapes {
		for seed := range uint64(40) {
			rng := rand.New(rand.NewPCG(seed, 1))
			members := 1 + rng.IntN(1+rng.IntN(150))
			topics := randomTopics(rng, subscribes, members)
			balance.Solve(topics, members)
			all, err := steps(topics, members)
			if err != nil {
				t.Fatalf("%s, seed %d: %v", name, seed, err)
			}
			if hasImprovingCycle(all, members+len(topics)+1) {
				t.Fatalf("%s, seed %d: the result can be improved", name, seed)
			}
		}
	}
}

func TestLargestTopic(t *testing.T) {
	const size = 1<<31 - 1
	topics := []balance.Topic{{Size: size, Subscribers: []int32{0, 1, 2}, Held: []int32{0, size, 0}, Shares: make([]int32, 3)}}
	balance.Solve(topics, 3)
	if got, want := [3]int32(topics[0].Shares), [3]int32{size / 3, size/3 + 1, size / 3}; got != want {
		t.Errorf("shares %v, want %v", got, want)
	}
}
