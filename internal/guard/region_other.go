//go:build !linux && !darwin

package guard

// newRegion has no guard pages on this system; the purego tag checks every access instead.
func newRegion(size int) []byte { return make([]byte, size) }
