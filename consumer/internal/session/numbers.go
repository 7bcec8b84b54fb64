package session

import "github.com/kcodec/kcodec/wire"

// Numbers is the memory of the arrays of numbers in a request, which Reset does not keep.
type Numbers[T int8 | int32] struct {
	buf   []T
	owner wire.Request
}

// Begin starts on req. Only memory that went into the same request is used again.
func (n *Numbers[T]) Begin(req wire.Request) {
	n.buf = n.buf[:0]
	if n.owner != req {
		n.buf = nil
		n.owner = req
	}
}

// Extend appends v to list, which is empty or the one that it returned last.
func (n *Numbers[T]) Extend(list []T, v T) []T {
	n.buf = append(n.buf, v)
	return n.buf[len(n.buf)-len(list)-1 : len(n.buf) : len(n.buf)]
}
