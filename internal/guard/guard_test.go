//go:build linux || darwin

package guard

import (
	"bytes"
	"runtime/debug"
	"testing"
	"unsafe"
)

var sink byte

func faults(b []byte, i int) (faulted bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { faulted = recover() != nil }()
	sink = *(*byte)(unsafe.Add(unsafe.Pointer(&b[0]), i))
	return false
}

func TestTheNextByteFaults(t *testing.T) {
	for _, n := range []int{1, 100, 4096, 70_000} {
		want := bytes.Repeat([]byte{7}, n)
		if b := Copy(t, want); !bytes.Equal(b, want) || faults(b, n-1) || !faults(b, n) {
			t.Errorf("Copy of %d bytes does not end at a guard page", n)
		}
		outside := []int{n, -1}
		for b := range Sides(want) {
			if !bytes.Equal(b, want) || cap(b) != n || !faults(b, outside[0]) {
				t.Errorf("byte %d of %d does not fault", outside[0], n)
			}
			outside = outside[1:]
		}
		if len(outside) != 0 {
			t.Errorf("Sides left out %v", outside)
		}
	}
}
