package msgjson

import (
	"reflect"

	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

// Three bytes of JSON, "{},", can stand for a struct of hundreds. What a Writer writes has all its
// keys, and so stays below bytesPerByte whatever its length.
const (
	minLimit      = 256 << 20
	bytesPerByte  = 32
	minStructCost = 128 // bounds the time spent on small structs
)

// An array of structs doubles up to this size, since counting its elements takes a second pass over
// their text. Then the rest is counted, so that too many are refused before they are allocated.
const maxDoubledBytes = 64 << 10

// grow gives a full list room for the element at the position, if the limit allows it.
// The array's bracket is at start.
func (r *Reader) grow(f *member, list *mem.List, start int) bool {
	more, cost := max(list.Len, 1), int64(f.Size)
	if f.child != nil {
		cost = max(cost, minStructCost)
	}
	if f.child == nil || int64(list.Len)*cost >= maxDoubledBytes {
		more = countElements(r.data[r.pos:])
	}
	r.used += int64(more) * cost
	if limit := max(minLimit, bytesPerByte*int64(len(r.data))); r.used > limit {
		r.start = start
		r.Failf(wire.ErrTooLarge, "with these %d elements, the message would pass the limit of %d MiB", list.Len+more, limit>>20)
		return false
	}
	if list.Len == 0 && f.Slice == reflect.TypeFor[[]int32]() { // the most common array, without reflection
		values := make([]int32, 0, more)
		*list = *mem.ListOf(&values)
		return true
	}
	size := list.Len + more
	mem.Of(list).Value(f.Slice).Grow(more)
	list.Cap = size // what Grow adds has not been counted
	return true
}

// countElements counts the values that are left of an array, given the text from one of them on.
// For text that is not JSON, it gives at least as many as can be read before the fault.
func countElements(text []byte) int {
	n, depth := 1, 0
	for k := 0; k < len(text); k++ {
		switch text[k] {
		case '"':
			k = closingQuote(text, k+1)
		case '[', '{':
			depth++
		case ']', '}':
			if depth == 0 {
				return n
			}
			depth--
		case ',':
			if depth == 0 {
				n++
			}
		}
	}
	return n
}

// closingQuote returns where the string that goes on at k ends, or a position past the text.
func closingQuote(text []byte, k int) int {
	for k = skipPlain(text, k); k < len(text) && text[k] != '"'; k = skipPlain(text, k+1) {
		if text[k] == '\\' {
			k++
		}
	}
	return k
}
