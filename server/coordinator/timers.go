package coordinator

import (
	"container/heap"
	"time"
)

// A timer calls fire once, when it is due. It must not be copied while it runs.
type timer struct {
	fire  func()
	due   time.Time
	key   time.Time // its order in the heap: never after due
	turn  uint64    // orders the timers of one key
	place int       // its index in the heap plus one, or 0 if it is not running
}

// timers is a heap of the timers that are running. A timer that is put off keeps its place until
// its old time comes, so a heartbeat costs the same however many members there are.
type timers struct {
	heap  timerHeap
	turns uint64
}

func (ts *timers) set(t *timer, now time.Time, d time.Duration) {
	t.due = now.Add(d)
	switch {
	case t.place == 0:
		ts.rekey(t)
		heap.Push(&ts.heap, t)
	case t.due.Before(t.key) || !t.key.After(now):
		ts.rekey(t)
		heap.Fix(&ts.heap, t.place-1)
	}
}

func (ts *timers) rekey(t *timer) {
	ts.turns++
	t.key = t.due
	t.turn = ts.turns
}

func (ts *timers) stop(t *timer) {
	if t.place != 0 {
		heap.Remove(&ts.heap, t.place-1)
	}
}

// next returns a time before which no timer is due, or the zero time if none is running.
func (ts *timers) next() time.Time {
	if len(ts.heap) == 0 {
		return time.Time{}
	}
	return ts.heap[0].key
}

// run fires the timers that are due, the earliest first.
func (ts *timers) run(now time.Time) {
	for len(ts.heap) > 0 && !ts.heap[0].key.After(now) {
		t := ts.heap[0]
		if t.due.After(t.key) {
			ts.rekey(t)
			heap.Fix(&ts.heap, 0)
			continue
		}
		heap.Pop(&ts.heap)
		t.fire()
	}
}

type timerHeap []*timer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	if order := h[i].key.Compare(h[j].key); order != 0 {
		return order < 0
	}
	return h[i].turn < h[j].turn
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place = i + 1
	h[j].place = j + 1
}

func (h *timerHeap) Push(x any) {
	t := x.(*timer)
	*h = append(*h, t)
	t.place = len(*h)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	t.place = 0
	return t
}
