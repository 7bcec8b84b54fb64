package balance

import "math"

// reprice opens a way for route to every node that is short, from the nearest one with excess.
// If d is inward, it opens one from every node with excess, to the nearest that is short.
//
// It is Dijkstra's search, in which a move is as long as its slack can still fall.
func (w *network) reprice(d direction) {
	w.heap = w.heap[:0]
	targets := 0
	for _, v := range w.part {
		n := &w.nodes[v]
		n.distance = math.MaxInt64
		if excess := n.excess * int32(d); excess > 0 {
			n.distance = 0
			w.heap = append(w.heap, candidate{0, v})
		} else if excess < 0 {
			targets++
		}
	}

	var farthest int64
	for targets > 0 {
		c := w.popNearest()
		n := &w.nodes[c.node]
		if c.distance > n.distance {
			continue // a shorter way was found later
		}
		farthest = c.distance
		if n.excess*int32(d) < 0 {
			targets--
		}
		for _, a := range n.arcs {
			neighbor := &w.nodes[a.to]
			if neighbor.distance <= farthest {
				continue
			}
			o := w.offer(c.node, a, d)
			if distance := farthest + o.slack + w.tolerance; o.total > 0 && distance < neighbor.distance {
				neighbor.distance = distance
				w.pushCandidate(candidate{distance, a.to})
			}
		}
	}

	for _, v := range w.part {
		n := &w.nodes[v]
		n.price -= int64(d) * min(n.distance, farthest)
	}
}

// A candidate is an element of a binary heap. Package container/heap would allocate for each.
type candidate struct {
	distance int64
	node     int32
}

func (w *network) pushCandidate(c candidate) {
	w.heap = append(w.heap, c)
	i := len(w.heap) - 1
	for i > 0 && w.heap[(i-1)/2].distance > c.distance {
		w.heap[i] = w.heap[(i-1)/2]
		i = (i - 1) / 2
	}
	w.heap[i] = c
}

func (w *network) popNearest() candidate {
	heap, n := w.heap, len(w.heap)-1
	nearest, last := heap[0], heap[n]
	i := 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && heap[child+1].distance < heap[child].distance {
			child++
		}
		if last.distance <= heap[child].distance {
			break
		}
		heap[i] = heap[child]
		i = child
	}
	heap[i] = last
	w.heap = heap[:n]
	return nearest
}
