// Package alias keeps a function that appends from overwriting its own input.
package alias

import (
	"reflect"
	"slices"
)

// Avoid returns dst, without its spare capacity if that overlaps src. An append to the result
// therefore leaves src unchanged.
func Avoid(dst, src []byte) []byte {
	spare := dst[len(dst):cap(dst)]
	if len(spare) == 0 || len(src) == 0 ||
		address(&spare[0]) > address(&src[len(src)-1]) || address(&src[0]) > address(&spare[len(spare)-1]) {
		return dst
	}
	return slices.Clip(dst)
}

func address(p *byte) uintptr { return uintptr(reflect.ValueOf(p).UnsafePointer()) }
