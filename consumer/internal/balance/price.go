package balance

import "math"

// An edge's partition number n, counted from 0, costs n, and moveCost more if the member does not hold
// it. Every node has a price. The slack of a move over an edge is what it adds to the cost, less the
// fall in price from its start to its end.
//
// If no move has a negative slack, the flow is the cheapest one that leaves the nodes their excesses.
// So partitions move where the slack is 0, and prices change to open more such ways, until no excess
// is left. This is the primal-dual method.

// easyRounds is more than most groups need.
const easyRounds = 4

// minimizeCost gives out the part's partitions at the least cost. route has shown that they fit.
func (w *network) minimizeCost() {
	if w.settle(easyRounds) {
		return
	}
	// Where subscriptions form long chains, a round may deliver a single partition. A tolerance
	// widens the ways, and gives prices that are nearly right in far fewer rounds.
	w.tolerance = 1
	w.settle(math.MaxInt)
	w.tolerance = 0
	for _, v := range w.partTopics() {
		for _, a := range w.nodes[v].arcs {
			w.take(v, a, outward)
			w.take(v, a, inward)
		}
	}
	w.settle(math.MaxInt)
}

// settle reports whether no excess is left after at most so many rounds. Each but the first delivers
// a partition at least.
func (w *network) settle(rounds int) bool {
	d := outward
	for range rounds {
		w.fitPrices()
		if w.route() {
			return true
		}
		w.reprice(d)
		d = -d
	}
	return false
}

// A direction says whether partitions leave a node or come to it.
type direction int32

const (
	outward direction = 1
	inward  direction = -1
)

// An offer is the partitions that can move over an edge in one direction. The first has the given
// slack, and each further one 1 more. After a run of them, the slack rises by moveCost too.
type offer struct {
	slack      int64
	run, total int32
}

func (w *network) offer(v int32, a arc, d direction) (o offer) {
	e := &w.edges[a.edge]
	if toMember := w.isTopic(v) == (d == outward); toMember {
		o = offer{int64(e.share), e.held - e.share, e.most - e.share}
		if o.run <= 0 {
			o.slack, o.run = o.slack+w.moveCost, o.total
		}
	} else {
		o = offer{int64(1-e.share) - w.moveCost, e.share - e.held, e.share}
		if o.run <= 0 {
			o.slack, o.run = o.slack+w.moveCost, o.total
		}
	}
	o.slack -= int64(d) * (w.nodes[v].price - w.nodes[a.to].price)
	return o
}

// within returns how many of an offer's partitions have at most the given slack.
func (w *network) within(o offer, slack int64) int64 {
	n := slack - o.slack + 1
	return min(max(min(n, int64(o.run)), n-w.moveCost, 0), int64(o.total))
}

// take makes the moves over an arc that have a negative slack, and returns their number.
func (w *network) take(v int32, a arc, d direction) int64 {
	count := w.within(w.offer(v, a, d), -1)
	w.send(v, a, int32(d)*int32(count))
	return count
}
