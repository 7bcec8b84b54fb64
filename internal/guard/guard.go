// Package guard gives tests buffers that lie beside pages which fault when they are touched. The
// fast paths skip Go's bounds checks, so only the hardware notices if one of them is off by a byte.
// A fault ends the test program, with the stack of the access.
package guard

import (
	"iter"
	"math/bits"
	"os"
	"sync"
	"testing"
)

// Copy returns a copy of b that ends where a guard page begins. It holds until the test ends.
func Copy(t testing.TB, b []byte) []byte {
	region := take(len(b))
	t.Cleanup(func() { giveBack(region) })
	return atEnd(region, b)
}

// Sides yields a copy of b that ends where a guard page begins, then one that begins where a guard
// page ends. Each holds for one turn of the loop, and has no spare capacity.
func Sides(b []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		region := take(len(b))
		defer giveBack(region)
		if yield(atEnd(region, b)) {
			n := copy(region, b)
			yield(region[:n:n])
		}
	}
}

func atEnd(region, b []byte) []byte {
	end := region[len(region)-len(b):]
	copy(end, b)
	return end
}

// Regions are never unmapped, as reused messages may still hold stale views of them.
var (
	mu   sync.Mutex
	free = map[int][][]byte{} // by size
)

func take(n int) []byte {
	size := max(1<<bits.Len(uint(n)), os.Getpagesize())
	mu.Lock()
	defer mu.Unlock()
	if list := free[size]; len(list) > 0 {
		free[size] = list[:len(list)-1]
		return list[len(list)-1]
	}
	return newRegion(size)
}

func giveBack(region []byte) {
	mu.Lock()
	defer mu.Unlock()
	free[len(region)] = append(free[len(region)], region)
}
