package consumer

import (
	"math"
	"math/bits"
	"slices"
)

// Balancing is a minimum-cost flow problem. Partitions flow from topics to members over edges. A
// partition costs as much as the number that its edge carries already, and much more if the member
// does not hold it. So of the most even flows, the cheapest moves the fewest partitions, and of those
// it has the fewest pairs of a topic's partitions on one member.

// An edge joins a topic to one of its subscribers.
type edge struct {
	topic, member int32
	held          int32 // partitions of the topic that the member holds
	share         int32 // partitions of the topic that the member gets
	credit        int32 // see keepsNext
	listed        bool  // it is in the member's used
}

// A node is a topic or a member.
type node struct {
	isTopic bool
	size    int32   // of a topic
	count   int32   // partitions that a topic has left, or that a member has got
	edges   []edge  // of a topic
	used    []*edge // of a member: those that have had a share, or that it holds partitions of

	// distance is the length of the shortest path from a topic that has partitions left. It counts
	// cost first, and steps second. Counting steps keeps shortest paths free of cycles.
	distance int64
	queued   bool
	// A round of pushes tries each edge once, going around from next.
	next, untried int
}

const (
	unreachable = math.MaxInt64
	anyCost     = math.MaxInt64
)

type network struct {
	topics, members []node
	queue           []*node
	stepBits        int   // the low bits of a distance, which count steps
	moveCost        int64 // more than any gain in spread

	limit   int32 // the most that a member may get
	maxCost int64 // of the paths that may be used
}

// balance sets the share of every edge.
func balance(topics []node, members int) {
	w := network{topics: topics, members: make([]node, members), stepBits: bits.Len(uint(len(topics) + members)), moveCost: 1}
	nodes := make([]*node, 0, len(topics)+members)
	for i := range w.topics {
		nodes = append(nodes, &w.topics[i])
		w.moveCost += int64(w.topics[i].size)
	}
	for i := range w.members {
		nodes = append(nodes, &w.members[i])
	}
	w.solve(nodes)
}

// solve shares out the topics among the members, for a part of the network that has no edge to the rest.
//
// It tries to give every member the average, rounded down or up. If the subscriptions rule that out,
// the nodes that the leftover partitions can reach are an overloaded part: its topics have no
// subscriber outside it, and in an even assignment its members get nothing from other topics. Then the
// two parts are solved separately.
func (w *network) solve(nodes []*node) {
	partitions, members := w.empty(nodes)
	if partitions == 0 {
		return
	}
	average, extra := partitions/members, partitions%members
	w.limit = average
	if kept := w.keep(nodes); w.fill(nodes, average*members-kept, false) {
		if w.limit++; w.fill(nodes, extra, true) {
			return
		}
	}

	var overloaded, others []*node
	for _, n := range nodes {
		if n.distance != unreachable {
			overloaded = append(overloaded, n)
			continue
		}
		others = append(others, n)
		n.edges = slices.DeleteFunc(n.edges, func(l edge) bool { return w.members[l.member].distance != unreachable })
	}
	w.solve(overloaded)
	w.solve(others)
}

// empty takes all partitions back to their topics, and counts them and the members.
func (w *network) empty(nodes []*node) (partitions, members int32) {
	for _, n := range nodes {
		n.count, n.used = n.size, n.used[:0]
		if partitions += n.size; !n.isTopic {
			members++
		}
	}
	for _, n := range nodes {
		for i := range n.edges {
			l := &n.edges[i]
			if l.share, l.listed = 0, false; l.held > 0 {
				w.list(l)
			}
		}
	}
	return partitions, members
}

func (w *network) list(l *edge) {
	if member := &w.members[l.member]; !l.listed {
		l.listed, member.used = true, append(member.used, l)
	}
}

// keep gives each member what it holds, up to the limit, one partition of each topic in turn. No flow
// that leaves the same partitions over is cheaper, so fill can start from there.
func (w *network) keep(nodes []*node) (kept int32) {
	var open []*edge
	for i, n := range nodes {
		first := i % max(len(n.used), 1) // so that the members do not all give up the same topic
		open = append(append(open[:0], n.used[first:]...), n.used[:first]...)
		for len(open) > 0 && n.count < w.limit {
			for _, l := range open[:min(len(open), int(w.limit-n.count))] {
				l.share++
				w.topics[l.topic].count--
				n.count++
				kept++
			}
			open = slices.DeleteFunc(open, func(l *edge) bool { return l.share == l.held })
		}
	}
	return kept
}

// fill hands out want partitions as cheaply as it can, with no member going over the limit. If it
// cannot, it returns false, and the distances tell which nodes the leftover partitions can reach.
// If not all members are to reach the limit, choose must be true, so that the nearest ones do.
func (w *network) fill(nodes []*node, want int32, choose bool) bool {
	for want > 0 {
		w.measure(nodes)
		nearest := int64(unreachable)
		for _, n := range nodes {
			if n.untried = len(n.edges) + len(n.used); !n.isTopic && n.count < w.limit {
				nearest = min(nearest, n.distance)
			}
		}
		if nearest == unreachable {
			return false
		}
		if w.maxCost = anyCost; choose {
			w.maxCost = nearest >> w.stepBits
		}
		next := 0 // each topic goes on where the one before stopped, which fills the members evenly
		for _, n := range nodes {
			if n.isTopic && n.count > 0 {
				for n.next = next % len(n.edges); n.count > 0 && want > 0 && w.push(n); n.count-- {
					want--
				}
				next = n.next
			}
		}
	}
	return true
}

// measure sets the distances, by the Bellman-Ford method: a step can have a negative cost.
func (w *network) measure(nodes []*node) {
	w.queue = w.queue[:0]
	for _, n := range nodes {
		if n.distance = unreachable; n.isTopic && n.count > 0 {
			w.reach(n, 0)
		}
	}
	for i := 0; i < len(w.queue); i++ {
		from := w.queue[i]
		from.queued = false
		for k := range from.edges {
			l := &from.edges[k]
			w.reach(&w.members[l.member], from.distance+w.give(l))
		}
		for _, l := range from.used {
			if l.share > 0 {
				w.reach(&w.topics[l.topic], from.distance+w.takeBack(l))
			}
		}
	}
}

func (w *network) reach(n *node, distance int64) {
	if distance < n.distance {
		if n.distance = distance; !n.queued {
			n.queued, w.queue = true, append(w.queue, n)
		}
	}
}

// give returns the length of the step that gives an edge's member one more partition.
func (w *network) give(l *edge) int64 { return w.cost(l, l.share)<<w.stepBits + 1 }

// takeBack returns the length of the step that returns one to the topic, for another member to take.
func (w *network) takeBack(l *edge) int64 { return -w.cost(l, l.share-1)<<w.stepBits + 1 }

// cost returns the cost of an edge's partition number n, counted from 0.
func (w *network) cost(l *edge, n int32) int64 {
	if n >= l.held {
		return int64(n) + w.moveCost
	}
	return int64(n)
}

// push sends one partition from a node along a shortest path to a member with room for it.
func (w *network) push(from *node) bool {
	if !from.isTopic && from.count < w.limit && from.distance>>w.stepBits <= w.maxCost {
		from.count++
		return true
	}
	for from.untried > 0 {
		from.untried--
		if from.next++; from.next > len(from.edges)+len(from.used) {
			from.next = 1
		}
		if from.isTopic {
			l := &from.edges[from.next-1]
			if to := &w.members[l.member]; to.distance == from.distance+w.give(l) && w.push(to) {
				l.share++
				w.list(l)
				return true
			}
		} else if l := from.used[from.next-1]; l.share > 0 {
			if to := &w.topics[l.topic]; to.distance == from.distance+w.takeBack(l) && w.push(to) {
				l.share--
				return true
			}
		}
	}
	return false
}
