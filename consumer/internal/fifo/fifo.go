// Package fifo has a queue that stops allocating once it has been as long as it gets.
package fifo

// A Queue is first in, first out. The zero value is empty.
type Queue[T any] struct {
	items []T
	first int // items before it are zero
}

// Len returns the number of items.
func (q *Queue[T]) Len() int { return len(q.items) - q.first }

// All returns the items, oldest first. The slice is valid until the queue changes.
func (q *Queue[T]) All() []T { return q.items[q.first:] }

// Peek returns the oldest item of a queue that is not empty.
func (q *Queue[T]) Peek() T { return q.items[q.first] }

// Push adds an item.
func (q *Queue[T]) Push(v T) {
	isHalfEmpty := q.first >= q.Len()
	if len(q.items) == cap(q.items) && isHalfEmpty {
		n := copy(q.items, q.All())
		clear(q.items[n:])
		q.items = q.items[:n]
		q.first = 0
	}
	q.items = append(q.items, v)
}

// Pop removes the oldest item, if there is one.
func (q *Queue[T]) Pop() (v T, ok bool) {
	if q.Len() == 0 {
		return v, false
	}
	var zero T
	v = q.items[q.first]
	q.items[q.first] = zero
	q.first++
	return v, true
}
