package gunzip

import (
	"bytes"
	"compress/flate"
	"io"
	"math/rand/v2"
	"testing"
)

// TestRandomCodes covers what compressors seldom write, such as matches whose codes have 15 bits.
func TestRandomCodes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 5))
	for range 300 {
		src := randomBlock(r)
		if _, err := io.Copy(io.Discard, flate.NewReader(bytes.NewReader(src))); err != nil {
			t.Fatalf("%x is not valid: %v", src, err)
		}
		check(t, src)
	}
}

type bitWriter struct {
	bytes []byte
	n     int
}

func (w *bitWriter) number(v, size int) {
	for i := range size {
		if w.n%8 == 0 {
			w.bytes = append(w.bytes, 0)
		}
		w.bytes[w.n/8] |= byte(v >> i & 1 << (w.n % 8))
		w.n++
	}
}

// symbol writes the canonical code of a symbol, from its highest bit on.
func (w *bitWriter) symbol(sizes []int, symbol int) {
	size, before := sizes[symbol], 0
	for other, n := range sizes {
		if n > 0 && (n < size || n == size && other < symbol) {
			before += 1 << (size - n)
		}
	}
	for i := size - 1; i >= 0; i-- {
		w.number(before>>i, 1)
	}
}

// randomSizes returns a complete code for n symbols, by splitting the leaves of a tree.
func randomSizes(r *rand.Rand, n int) []int {
	sizes := []int{1, 1}
	for len(sizes) < n {
		if i := max(r.IntN(len(sizes)), r.IntN(2)*(len(sizes)-1)); sizes[i] < maxCodeBits {
			sizes[i]++
			sizes = append(sizes, sizes[i])
		}
	}
	r.Shuffle(n, func(i, j int) { sizes[i], sizes[j] = sizes[j], sizes[i] })
	return sizes
}

// randomBlock writes a valid last block with random codes and symbols.
func randomBlock(r *rand.Rand) []byte {
	literalSizes, distanceSizes := randomSizes(r, 258+r.IntN(29)), []int{1}
	if r.IntN(8) > 0 {
		distanceSizes = randomSizes(r, 2+r.IntN(29))
	}
	var w bitWriter
	w.number(0b101, 3)
	w.number(len(literalSizes)-257, 5)
	w.number(len(distanceSizes)-1, 5)
	w.number(19-4, 4)
	w.number(0, 3*3) // no runs; each size has a code of 4 bits
	lengthSizes := make([]int, 16)
	for i := range lengthSizes {
		lengthSizes[i] = 4
		w.number(4, 3)
	}
	for _, size := range append(literalSizes, distanceSizes...) {
		w.symbol(lengthSizes, size)
	}
	for out, left := 0, r.IntN(600); left > 0; left-- {
		l, d := 257+r.IntN(len(literalSizes)-257), r.IntN(len(distanceSizes))
		if r.IntN(2) == 0 || 2<<(d/2) > out {
			w.symbol(literalSizes, r.IntN(256))
			out++
			continue
		}
		w.symbol(literalSizes, l)
		w.number(r.Int(), literals[l].size())
		w.symbol(distanceSizes, d)
		w.number(r.Int(), distances[d].size())
		out += int(literals[l] >> 16)
	}
	w.symbol(literalSizes, endOfBlock)
	return w.bytes
}
