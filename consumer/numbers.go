package consumer

import "github.com/kcodec/kcodec/wire"

// numbers is the memory of the arrays of numbers in a request, which Reset does not keep.
type numbers[T int8 | int32] struct {
	buf   []T
	owner wire.Request
}

// begin starts on req. Only memory that went into the same request is used again.
func (n *numbers[T]) begin(req wire.Request) {
	n.buf = n.buf[:0]
	if n.owner != req {
		n.buf, n.owner = nil, req
	}
}

// extend appends v to list, which is empty or the one that it returned last.
func (n *numbers[T]) extend(list []T, v T) []T {
	n.buf = append(n.buf, v)
	return n.buf[len(n.buf)-len(list)-1 : len(n.buf) : len(n.buf)]
}
