package pace

import "container/heap"

// A Timer is the place of its owner in [Timers].
type Timer[T any] struct {
	Owner T

	at    Time
	order uint64 // of setting, which decides between equal times
	place int    // in the heap, counting from 1; 0 if the timer is not set
}

// Timers finds the earliest of many timers without visiting the others. The zero value is empty.
type Timers[T any] struct {
	heap timerHeap[T]
	sets uint64
}

// Set starts or moves a timer. Never stops it.
func (ts *Timers[T]) Set(t *Timer[T], at Time) {
	isSet := t.place > 0
	if isSet && t.at == at {
		return
	}
	ts.sets++
	t.at = at
	t.order = ts.sets
	switch {
	case isSet && at == Never:
		heap.Remove(&ts.heap, t.place-1)
	case isSet:
		heap.Fix(&ts.heap, t.place-1)
	case at != Never:
		heap.Push(&ts.heap, t)
	}
}

// Next returns the time of the earliest timer, or Never.
func (ts *Timers[T]) Next() Time {
	if len(ts.heap) == 0 {
		return Never
	}
	return ts.heap[0].at
}

// Expire stops the earliest timer if its time has come, and returns its owner.
func (ts *Timers[T]) Expire(now Time) (owner T, ok bool) {
	if ts.Next() > now {
		return owner, false
	}
	return heap.Pop(&ts.heap).(*Timer[T]).Owner, true
}

type timerHeap[T any] []*Timer[T]

func (h timerHeap[T]) Len() int { return len(h) }

func (h timerHeap[T]) Less(i, j int) bool {
	if h[i].at != h[j].at {
		return h[i].at < h[j].at
	}
	return h[i].order < h[j].order
}

func (h timerHeap[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place = i + 1
	h[j].place = j + 1
}

func (h *timerHeap[T]) Push(x any) {
	t := x.(*Timer[T])
	*h = append(*h, t)
	t.place = len(*h)
}

func (h *timerHeap[T]) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	t.place = 0
	return t
}
