package balance

import "math"

// fitPrices fits one node after the other, for as long as that gains much. It moves many partitions
// over an edge at once, where reprice and route move one.
func (w *network) fitPrices() {
	before := int64(math.MaxInt64)
	for {
		moved := w.fitAll(w.partTopics())
		moved += w.fitAll(w.partMembers())
		if moved == 0 || moved > before-max(before/4, 1) {
			return
		}
		before = moved
	}
}

func (w *network) fitAll(nodes []int32) (moved int64) {
	for _, v := range nodes {
		if excess := int64(w.nodes[v].excess); excess > 0 {
			moved += w.fit(v, outward, excess)
		} else if excess < 0 {
			moved += w.fit(v, inward, -excess)
		}
	}
	return moved
}

// fit changes a node's price until want partitions can move over its own edges. It moves those whose
// slack becomes negative, and returns their number.
func (w *network) fit(v int32, d direction, want int64) (moved int64) {
	n := &w.nodes[v]
	w.offers = w.offers[:0]
	open := int64(0)
	for _, a := range n.arcs {
		o := w.offer(v, a, d)
		if o.total > 0 && o.slack <= 0 {
			open++
		}
		if open == want {
			return 0
		}
		w.offers = append(w.offers, o)
	}

	change := w.leastSlack(want)
	n.price += int64(d) * change
	for i, o := range w.offers {
		if count := w.within(o, change-1); count > 0 {
			w.send(v, n.arcs[i], int32(d)*int32(count))
			moved += count
		}
	}
	return moved
}

// leastSlack returns the least slack, from 0 up, that want of the offers' partitions are within.
// It takes growing strides until it has passed that, and then halves the range.
func (w *network) leastSlack(want int64) int64 {
	low, high := int64(0), int64(math.MaxInt64)
	for stride := int64(0); low < high; {
		probe := low + min(stride, (high-low)/2)
		count, next := w.survey(probe)
		if count >= want {
			high = probe
			continue
		}
		// From next on, each unit of slack adds at most one partition for each offer.
		low = next + (want-count-1)/int64(len(w.offers))
		stride = 2*stride + 1
		if next > probe+1 {
			stride = 0 // after a gap, the answer is often near
		}
	}
	return high
}

// survey returns how many of the offers' partitions are within a slack, and the least slack of the others.
func (w *network) survey(slack int64) (count, next int64) {
	next = math.MaxInt64
	for _, o := range w.offers {
		n := w.within(o, slack)
		count += n
		if n < int64(o.run) {
			next = min(next, o.slack+n)
		} else if n < int64(o.total) {
			next = min(next, o.slack+n+w.moveCost)
		}
	}
	return count, next
}
