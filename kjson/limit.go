package kjson

import (
	"reflect"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/wire"
)

// Three bytes of JSON, "{},", can stand for a struct of hundreds. What Marshal writes has all its
// keys, and so stays below bytesPerByte whatever its length.
const (
	minLimit      = 256 << 20
	bytesPerByte  = 32
	minStructCost = 128 // bounds the time spent on small structs
)

// allocate gives the slice v room for the array that has just been opened, if the limit allows it.
func (r *reader) allocate(v reflect.Value, f *layout.Field) *wire.Error {
	n, cost := countElements(r.data[r.position():]), int64(f.Size)
	if f.Type == wire.TypeStruct {
		cost = max(cost, minStructCost)
	}
	limit := max(minLimit, bytesPerByte*int64(len(r.data)))
	if r.used += int64(n) * cost; r.used > limit {
		return fault(r.at, wire.ErrTooLarge, "with these %d elements, the message would pass the limit of %d MiB", n, limit>>20)
	}
	v.Grow(n)
	return nil
}

// countElements counts the values of an array, given the text after its opening bracket. For text
// that is not JSON, it gives at least as many as can be read before the fault.
func countElements(text []byte) (n int) {
	for k, depth := 0, 0; k < len(text); k++ {
		switch text[k] {
		case ' ', '\t', '\r', '\n':
			continue
		case '"':
			for k++; k < len(text) && text[k] != '"'; k++ {
				if text[k] == '\\' {
					k++
				}
			}
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; depth < 0 {
				return n
			}
		case ',':
			if depth == 0 {
				n++
			}
		}
		n = max(n, 1)
	}
	return n
}
