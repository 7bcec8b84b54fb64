// Package balance decides how many partitions of each topic each member of a group gets from the
// cooperative-sticky assignor. The result is the best there is, by three measures in this order:
//
//  1. The members' loads are as even as their subscriptions allow.
//  2. The fewest partitions leave the member that holds them.
//  3. The fewest pairs of one topic's partitions are on one member.
//
// It is a flow problem: partitions flow from topics to their subscribers. The first measure needs
// only maximum flows (route.go), which split the group into parts whose members can all have the
// same load, give or take one (this file). The other two are the cost of a minimum-cost flow within
// each part (price.go).
package balance

import "slices"

// A Topic has one element in each of its slices for each subscriber.
type Topic struct {
	Size        int32   // its number of partitions
	Subscribers []int32 // the members' indexes
	Held        []int32 // how many of its partitions the subscriber holds
	Shares      []int32 // how many it gets; Solve sets these
}

// Solve sets the Shares of every topic. Each topic needs a subscriber, and the sizes must add up to
// an int32.
func Solve(topics []Topic, members int) {
	w := newNetwork(topics, members)
	all := make([]int32, w.filler)
	for v := range all {
		all[v] = int32(v)
	}
	w.solve(all)

	edges := w.edges
	for _, topic := range topics {
		for i := range topic.Shares {
			topic.Shares[i] = edges[i].share
		}
		edges = edges[len(topic.Shares):]
	}
}

// solve shares out the partitions among some nodes, in ascending order, that have no edge to the rest.
//
// It tries to give every member the average, rounded down or up. If the subscriptions rule that out,
// the nodes that cannot pass a partition on to a member with room are overloaded: their topics have no
// other subscribers, and in an even assignment their members get nothing from other topics. They and
// the rest are then solved separately.
func (w *network) solve(nodes []int32) {
	w.enter(nodes)
	if w.load == 0 {
		return
	}
	w.start(false)
	if w.route() {
		w.start(true)
		w.minimizeCost()
		return
	}
	overloaded, others := w.split(nodes)
	w.solve(overloaded)
	w.solve(others)
}

// split removes the edges between the overloaded nodes and the others, after route has failed.
func (w *network) split(nodes []int32) (overloaded, others []int32) {
	for _, v := range nodes {
		n := &w.nodes[v]
		isOverloaded := n.steps == unreachable
		if isOverloaded {
			overloaded = append(overloaded, v)
		} else {
			others = append(others, v)
		}
		n.arcs = slices.DeleteFunc(n.arcs, func(a arc) bool {
			crosses := a.to != w.filler && (w.nodes[a.to].steps == unreachable) != isOverloaded
			if crosses {
				w.edges[a.edge].share = 0
			}
			return crosses
		})
	}
	return overloaded, others
}
