package framing

import "reflect"

// Overlaps reports whether view shares memory with buf or with its spare capacity.
func Overlaps[V string | []byte](buf []byte, view V) bool {
	if cap(buf) == 0 || len(view) == 0 {
		return false
	}
	b, v := reflect.ValueOf(buf).UnsafePointer(), reflect.ValueOf(view).UnsafePointer()
	return uintptr(v)-uintptr(b) < uintptr(cap(buf)) || uintptr(b)-uintptr(v) < uintptr(len(view))
}
