package balance

import "slices"

// route moves as much excess as it can to the nodes that are short, and reports whether that was all.
// If not, the nodes from which no more can be moved have unreachable as their steps.
//
// It is the push-relabel method of Goldberg and Tarjan.
func (w *network) route() bool {
	w.deal()
	for w.hasExcess() {
		if !w.countSteps() {
			return false
		}
		w.push()
	}
	return true
}

func (w *network) hasExcess() bool {
	return slices.ContainsFunc(w.part, func(v int32) bool { return w.nodes[v].excess > 0 })
}

// room returns how many partitions may move over one of a node's arcs.
func (w *network) room(v int32, a arc, d direction) int32 {
	o := w.offer(v, a, d)
	if !w.priced {
		return o.total
	}
	return int32(w.within(o, w.tolerance))
}

// deal moves excess to neighbors that are short. Each node goes on where the one before stopped, as
// one deals cards. With equal subscriptions that leaves little to do, or nothing.
func (w *network) deal() {
	turn := 0
	for _, v := range w.part {
		n := &w.nodes[v]
		if n.excess <= 0 {
			continue
		}
		turn %= len(n.arcs)
		for left := len(n.arcs); left > 0 && n.excess > 0; left-- {
			a := n.arcs[turn]
			if short := -w.nodes[a.to].excess; short > 0 {
				w.send(v, a, min(n.excess, short, w.room(v, a, outward)))
			}
			turn++
			if turn == len(n.arcs) {
				turn = 0
			}
		}
	}
}

// countSteps sets the nodes' steps, by a breadth-first search from those that are short. It leaves
// the nodes whose excess can get there in the queue, the farthest first, and reports whether there are any.
func (w *network) countSteps() bool {
	found, sources := w.later[:0], 0
	for _, v := range w.part {
		n := &w.nodes[v]
		n.steps, n.next = unreachable, 0
		if n.excess < 0 {
			n.steps = 0
			found = append(found, v)
		} else if n.excess > 0 {
			sources++
		}
	}
	w.queue = w.queue[:0]
	for i := 0; i < len(found); i++ {
		v := found[i]
		steps := w.nodes[v].steps + 1
		if len(w.queue) == sources {
			w.limitSteps(steps)
			break
		}
		for _, a := range w.nodes[v].arcs {
			neighbor := &w.nodes[a.to]
			if neighbor.steps != unreachable || w.room(v, a, inward) == 0 {
				continue
			}
			neighbor.steps = steps
			found = append(found, a.to)
			if neighbor.excess > 0 {
				w.queue = append(w.queue, a.to)
			}
		}
	}
	w.later = found
	slices.Reverse(w.queue)
	return len(w.queue) > 0
}

// limitSteps ends a search early: the nodes that it has not found are at least so far away.
func (w *network) limitSteps(steps int32) {
	for _, v := range w.part {
		w.nodes[v].steps = min(w.nodes[v].steps, steps)
	}
}

// push passes on the excess of the queue's nodes, and of those that get it. It stops when it has
// done about half the work of countSteps, which finds excess that is stuck much sooner.
func (w *network) push() {
	for work := 0; len(w.queue) > 0 && work < w.partArcs/2; {
		w.later = w.later[:0]
		for _, v := range w.queue {
			work += w.discharge(v)
		}
		w.queue, w.later = w.later, w.queue
	}
}

// discharge sends a node's excess one step nearer to a node that is short. If some is left, the node
// is farther away than its steps say, and they are corrected. It adds the nodes that then need a turn
// to w.later, and returns the number of arcs that it has looked at.
func (w *network) discharge(v int32) (work int) {
	n := &w.nodes[v]
	for ; int(n.next) < len(n.arcs); n.next++ {
		work++
		a := n.arcs[n.next]
		neighbor := &w.nodes[a.to]
		if neighbor.steps >= n.steps {
			continue
		}
		hadExcess := neighbor.excess > 0
		w.send(v, a, min(n.excess, w.room(v, a, outward)))
		if !hadExcess && neighbor.excess > 0 {
			w.later = append(w.later, a.to)
		}
		if n.excess == 0 {
			return work
		}
	}

	nearest := int32(unreachable)
	for i, a := range n.arcs {
		if steps := w.nodes[a.to].steps; steps < nearest && w.room(v, a, outward) > 0 {
			nearest, n.next = steps, int32(i)
		}
	}
	n.steps = unreachable
	if int(nearest) < len(w.part) {
		n.steps = nearest + 1
		w.later = append(w.later, v)
	}
	return work + len(n.arcs)
}
