package framing

import (
	"reflect"
	"slices"
)

// Overlaps reports whether view shares memory with buf or with its spare capacity.
func Overlaps[V string | []byte](buf []byte, view V) bool {
	if cap(buf) == 0 || len(view) == 0 {
		return false
	}
	b, v := reflect.ValueOf(buf).UnsafePointer(), reflect.ValueOf(view).UnsafePointer()
	return uintptr(v)-uintptr(b) < uintptr(cap(buf)) || uintptr(b)-uintptr(v) < uintptr(len(view))
}

// Protect returns dst, without its spare capacity if that overlaps src. An append to the result
// therefore leaves src unchanged.
func Protect(dst, src []byte) []byte {
	if Overlaps(dst[len(dst):], src) {
		return slices.Clip(dst)
	}
	return dst
}
