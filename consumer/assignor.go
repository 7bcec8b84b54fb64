package consumer

import (
	"fmt"
	"slices"
)

// An Assignor is a way to divide partitions among the members of a classic group. Its value is the
// protocol name in JoinGroup. Members offer assignors in a [Subscription], the broker picks one that
// all of them offer, and the [Leader] runs it. No assignor takes racks into account.
type Assignor string

const (
	// Range gives each subscriber of a topic one run of its partitions, as Java's RangeAssignor does.
	Range Assignor = "range"
	// RoundRobin deals all partitions to their subscribers in turn, as Java's RoundRobinAssignor does.
	RoundRobin Assignor = "roundrobin"
	// CooperativeSticky balances the members as evenly as their subscriptions allow, and moves the
	// fewest partitions that achieve that. A partition moves in two rebalances: its owner is told to
	// revoke it in the first, and another member gets it in the second.
	CooperativeSticky Assignor = "cooperative-sticky"
)

const consumerProtocolType = "consumer"

func (a Assignor) builtIn() bool { return a == Range || a == RoundRobin || a == CooperativeSticky }

func (a Assignor) check() error {
	if a.builtIn() {
		return nil
	}
	return fmt.Errorf("consumer: unknown assignor %q: want %q, %q, %q or that of a CustomAssignor", a, Range, RoundRobin, CooperativeSticky)
}

// assignRanges cuts each topic into runs. The first runs are one longer if the cut is not even.
func (p *plan) assignRanges() {
	for t, topic := range p.topics {
		rest := p.ownersOf(t)
		for i, member := range topic.subscribers {
			left := len(topic.subscribers) - i
			n := (len(rest) + left - 1) / left
			for k := range n {
				rest[k] = member
			}
			rest = rest[n:]
		}
	}
}

// assignRoundRobin goes around the members once for all topics, and skips those that do not
// subscribe to the topic at hand.
func (p *plan) assignRoundRobin() {
	var next int32 // the member whose turn it is
	for t, topic := range p.topics {
		turn, _ := slices.BinarySearch(topic.subscribers, next)
		owners := p.ownersOf(t)
		for k := range owners {
			owners[k] = topic.subscribers[(turn+k)%len(topic.subscribers)]
			next = owners[k] + 1
		}
	}
}
