package impl

import "github.com/kcodec/kcodec/wire/internal/slab"

// Arrays of int32 are the only kind that is common, small and hot. So all those of a call are cut from
// one array, which is the message's slab or else a chunk. Chunks save a new Metadata response nine
// allocations in ten.

const chunkOfInt32s = 1024 // bytes, or as many as are left to decode

// Int32s reads the n elements of an array of int32.
func (d *Decoder) Int32s(p *[]int32, n int, src []byte, i int) int {
	switch {
	case !Has(src, i, 4*n):
		return Failed
	case n <= len(d.state.Int32s):
		d.KeepInt32s(CutInt32s(p, d.state.Int32s, n))
	case !d.newInt32s(p, n, len(src)-i, i):
		return Failed
	}
	if n > 0 {
		addrOf(src).plus(i).readInt32s(*p)
	}
	return i + 4*n
}

func (d *Decoder) newInt32s(p *[]int32, n, left, i int) bool {
	size := min(left, chunkOfInt32s, d.unspent()/8) / 4
	if 2*n > size {
		size = n
	}
	if !Take(d, slab.Int32s, p, size, i) {
		return false
	}
	if rest := CutInt32s(p, *p, n); size > n {
		d.state.Int32s = rest
	}
	return true
}

// SpareInt32s returns what arrays of int32 are cut from.
func (d *Decoder) SpareInt32s() []int32 { return d.state.Int32s }

// KeepInt32s takes back what is left of [Decoder.SpareInt32s].
func (d *Decoder) KeepInt32s(spare []int32) { d.state.Int32s = d.state.Int32s[:len(spare)] }

// CutInt32s gives *p the last n elements of spare, and returns the others.
func CutInt32s(p *[]int32, spare []int32, n int) []int32 {
	if n == 0 {
		Drop(p)
		return spare
	}
	*p = spare[len(spare)-n : len(spare) : len(spare)]
	return spare[:len(spare)-n]
}
