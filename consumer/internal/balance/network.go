package balance

import "math"

// A network has a node for each member, then one for each topic, and last the filler.
//
// The filler is a made-up topic that gives each member one partition at most, at no cost. It has one
// for each member that gets the average rounded down, so with it all members need the same load.
type network struct {
	nodes   []node
	edges   []edge // topic after topic, and last the filler's, by member
	members int32
	filler  int32
	// moveCost is the cost of a partition that its member does not hold. It is more than any
	// gain in spread.
	moveCost int64

	// The part that is being solved.
	part     []int32 // its nodes, in ascending order, and the filler
	partArcs int     // the number of their arcs
	load     int32   // what each member needs; 0 if the part has no partitions
	// priced says that a partition may move only if its slack is at most the tolerance. No slack is
	// then below minus the tolerance. Otherwise costs are ignored.
	priced    bool
	tolerance int64

	// Memory that the steps reuse.
	queue, later []int32
	offers       []offer
	heap         []candidate
}

// A node is a topic or a member.
type node struct {
	arcs []arc
	// excess is what a topic has yet to give out, or what a member has beyond the load. If it is
	// negative, the node is short of partitions. The excesses of a part add up to 0.
	excess int32
	size   int32 // of a topic

	steps int32 // for route: at most the number of steps to a node that is short, or unreachable
	next  int32 // for route: the arcs before this one do not lead there

	price    int64
	distance int64 // for reprice
}

// An edge joins a topic to one of its subscribers.
type edge struct {
	held  int32 // partitions of the topic that the member holds
	share int32 // partitions of the topic that the member gets
	most  int32 // a bound on share: 1 for the filler, and otherwise more than the topic has
}

// An arc is an edge as one of its two nodes sees it.
type arc struct{ to, edge int32 }

const unreachable = math.MaxInt32

func newNetwork(topics []Topic, members int) *network {
	w := &network{nodes: make([]node, members+len(topics)+1), members: int32(members), moveCost: 1}
	w.filler = int32(len(w.nodes) - 1)

	subscriptions, edges := make([]int, members), members
	for _, topic := range topics {
		edges += len(topic.Subscribers)
		for _, member := range topic.Subscribers {
			subscriptions[member]++
		}
	}
	w.edges = make([]edge, 0, edges)
	space := make([]arc, 2*edges)
	reserve := func(v int32, n int) {
		w.nodes[v].arcs, space = space[:0:n], space[n:]
	}
	for member, n := range subscriptions {
		reserve(int32(member), n+1)
	}
	reserve(w.filler, members)

	for t, topic := range topics {
		v := int32(members + t)
		reserve(v, len(topic.Subscribers))
		n := &w.nodes[v]
		n.size = topic.Size
		w.moveCost += int64(topic.Size)
		for i, member := range topic.Subscribers {
			e, m := int32(len(w.edges)), &w.nodes[member]
			w.edges = append(w.edges, edge{held: topic.Held[i], most: min(topic.Size, math.MaxInt32-1) + 1})
			n.arcs = append(n.arcs, arc{member, e})
			m.arcs = append(m.arcs, arc{v, e})
		}
	}
	for member := range members {
		m := &w.nodes[member]
		m.arcs = append(m.arcs, arc{w.filler, int32(len(w.edges))})
		w.edges = append(w.edges, edge{held: 1, most: 1})
	}
	return w
}

func (w *network) isTopic(v int32) bool { return v >= w.members }

// enter makes some nodes the part that is being solved, and joins the filler to its members.
func (w *network) enter(nodes []int32) {
	w.part = append(append(w.part[:0], nodes...), w.filler)
	filler := &w.nodes[w.filler]
	filler.arcs = filler.arcs[:0]
	w.partArcs = 0
	var partitions int32
	for _, v := range nodes {
		n := &w.nodes[v]
		partitions += n.size
		w.partArcs += len(n.arcs)
		if !w.isTopic(v) {
			filler.arcs = append(filler.arcs, arc{v, n.arcs[len(n.arcs)-1].edge})
		}
	}
	w.load = 0
	if partitions > 0 {
		members := int32(len(filler.arcs))
		w.load = (partitions-1)/members + 1
		filler.size = members - 1 - (partitions-1)%members
	}
}

// partMembers and partTopics are the two halves of the part. The filler is the last topic.
func (w *network) partMembers() []int32 { return w.part[:len(w.nodes[w.filler].arcs)] }
func (w *network) partTopics() []int32  { return w.part[len(w.nodes[w.filler].arcs):] }

// start takes all of the part's partitions back to their topics.
func (w *network) start(priced bool) {
	w.priced = priced
	for _, v := range w.partMembers() {
		n := &w.nodes[v]
		n.excess, n.price = -w.load, 0
	}
	for _, v := range w.partTopics() {
		n := &w.nodes[v]
		n.excess, n.price = n.size, 0
		for _, a := range n.arcs {
			w.edges[a.edge].share = 0
		}
	}
}

// send moves partitions from a node over one of its arcs. A negative count moves them to the node.
func (w *network) send(from int32, a arc, count int32) {
	w.nodes[from].excess -= count
	w.nodes[a.to].excess += count
	if w.isTopic(from) {
		w.edges[a.edge].share += count
	} else {
		w.edges[a.edge].share -= count
	}
}
