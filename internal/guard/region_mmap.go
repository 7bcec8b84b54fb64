//go:build linux || darwin

package guard

import (
	"os"
	"syscall"
)

// newRegion returns size bytes, a whole number of pages, between two guard pages.
func newRegion(size int) []byte {
	page := os.Getpagesize()
	all, err := syscall.Mmap(-1, 0, size+2*page, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		panic(err)
	}
	region := all[page : page+size : page+size]
	if err := syscall.Mprotect(region, syscall.PROT_READ|syscall.PROT_WRITE); err != nil {
		panic(err)
	}
	return region
}
