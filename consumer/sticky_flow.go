package consumer

import (
	"math"
	"slices"
)

// Balancing is a minimum-cost flow problem. Partitions flow from pools to members over links. A
// partition is free of cost while the member gets no more from the pool than it holds, and costs one
// beyond that. So the cheapest of the most even flows is the one that moves the fewest partitions.

// A link joins a pool to one of its subscribers.
type link struct {
	pool, member int32
	held         int32 // partitions of the pool that the member holds
	share        int32 // partitions of the pool that the member gets
	credit       int32 // see keepsNext
}

// A node is a pool or a member.
type node struct {
	isPool bool
	size   int32 // of a pool
	count  int32 // partitions that a pool has left, or that a member has got
	links  []*link

	// distance is the length of the shortest path from a pool that has partitions left.
	distance int64
	queued   bool
	// open holds the links that may still lead on along a shortest path, and turn the next to try.
	open []*link
	turn int
}

// A distance counts cost first, and steps second. Counting steps keeps shortest paths free of cycles.
const (
	costShift   = 32
	unreachable = math.MaxInt64
)

type network struct {
	pools, members []node
	queue          []*node
	limit          int32 // the most that a member may get
	cost           int64 // of the paths that are being used
}

// balance sets the share of every link.
func balance(pools []*pool, members int) {
	w := network{pools: make([]node, len(pools)), members: make([]node, members)}
	var nodes []*node
	for i, pool := range pools {
		w.pools[i] = node{isPool: true, size: pool.size, links: make([]*link, len(pool.links))}
		for k := range pool.links {
			l := &pool.links[k]
			w.pools[i].links[k] = l
			w.members[l.member].links = append(w.members[l.member].links, l)
		}
		nodes = append(nodes, &w.pools[i])
	}
	for i := range w.members {
		nodes = append(nodes, &w.members[i])
	}
	w.solve(nodes)
}

// solve shares out the pools among the members, for a part of the network that has no link to the rest.
//
// It tries to give every member the average, rounded down or up. If the subscriptions rule that out,
// the nodes that the leftover partitions can reach are an overloaded part: its pools have no
// subscriber outside it, and in an even assignment its members get nothing from other pools. Then the
// two parts are solved separately.
func (w *network) solve(nodes []*node) {
	var partitions, members int32
	for _, n := range nodes {
		n.count = n.size
		partitions += n.size
		if !n.isPool {
			members++
			continue
		}
		for _, l := range n.links {
			l.share = 0
		}
	}
	if partitions == 0 {
		return
	}
	average, extra := partitions/members, partitions%members
	if w.fill(nodes, average, average*members) && w.fill(nodes, average+1, extra) {
		return
	}

	var overloaded, others []*node
	for _, n := range nodes {
		n.links = slices.DeleteFunc(n.links, func(l *link) bool {
			return w.pools[l.pool].distance == unreachable && w.members[l.member].distance != unreachable
		})
		if n.distance == unreachable {
			others = append(others, n)
		} else {
			overloaded = append(overloaded, n)
		}
	}
	w.solve(overloaded)
	w.solve(others)
}

// fill hands out want partitions as cheaply as it can, with no member going over the limit. If it
// cannot, it returns false, and the distances tell which nodes the leftover partitions can reach.
func (w *network) fill(nodes []*node, limit, want int32) bool {
	w.limit = limit
	for want > 0 {
		w.measure(nodes)
		w.cost = unreachable
		for _, n := range nodes {
			n.open, n.turn = append(n.open[:0], n.links...), 0
			if !n.isPool && n.count < limit && n.distance != unreachable {
				w.cost = min(w.cost, n.distance>>costShift)
			}
		}
		if w.cost == unreachable {
			return false
		}
		for _, n := range nodes {
			for n.isPool && n.count > 0 && w.push(n) {
				n.count--
				want--
			}
		}
	}
	return true
}

// measure sets the distances, by the Bellman-Ford method: a step can have a negative cost.
func (w *network) measure(nodes []*node) {
	queue := w.queue[:0]
	for _, n := range nodes {
		n.distance = unreachable
		if n.isPool && n.count > 0 {
			n.distance, n.queued = 0, true
			queue = append(queue, n)
		}
	}
	for i := 0; i < len(queue); i++ {
		from := queue[i]
		from.queued = false
		for _, l := range from.links {
			if to, distance := w.step(from, l); distance < to.distance {
				to.distance = distance
				if !to.queued {
					to.queued = true
					queue = append(queue, to)
				}
			}
		}
	}
	w.queue = queue
}

// step returns the other end of a link, and its distance by this way. A step from a pool gives the
// member a partition. A step from a member returns one to the pool, for another member to take.
func (w *network) step(from *node, l *link) (to *node, distance int64) {
	distance = from.distance + 1
	if from.isPool {
		if l.share >= l.held {
			distance += 1 << costShift
		}
		return &w.members[l.member], distance
	}
	if l.share == 0 {
		distance = unreachable
	} else if l.share > l.held {
		distance -= 1 << costShift
	}
	return &w.pools[l.pool], distance
}

// push sends one partition from a node along a shortest path to a member with room for it. A node
// uses its links in turn, which spreads each pool over its subscribers.
func (w *network) push(from *node) bool {
	if !from.isPool && from.count < w.limit && from.distance>>costShift == w.cost {
		from.count++
		return true
	}
	for len(from.open) > 0 {
		if from.turn >= len(from.open) {
			from.turn = 0
		}
		l := from.open[from.turn]
		if to, distance := w.step(from, l); distance == to.distance && distance != unreachable && w.push(to) {
			if from.isPool {
				l.share++
			} else {
				l.share--
			}
			from.turn++
			return true
		}
		last := len(from.open) - 1
		from.open[from.turn], from.open = from.open[last], from.open[:last]
	}
	return false
}
