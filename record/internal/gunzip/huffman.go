package gunzip

import (
	"math/bits"
	"sync"
)

const (
	maxCodeBits = 15
	tableBits   = 12 // longer codes are rare, and are searched for
	tableSize   = 1 << tableBits

	endOfBlock   = 256
	maxLiterals  = 286 // with the end of a block and the lengths of matches
	maxDistances = 30
	maxSymbols   = 288 // the fixed code has two that are never valid
)

// An entry says what a symbol stands for, and how many bits it takes.
//
//	bits 0-5    the size of the code and of the extra bits that follow it
//	bits 8-11   the size of the code alone
//	bits 16-31  the value, to which the extra bits are added
//
// Zero is a code that is not in the table.
type entry uint32

const (
	isLiteral entry = 1 << 6
	isMatch   entry = 1 << 7 // a length, or a distance
	isEnd     entry = 1 << 14
)

func (e entry) size() int { return int(e & 63) }

// value takes the bits that start with the entry's code.
func (e entry) value(bits uint64) int { return int(e>>16) + int(bits&(1<<(e&63)-1)>>(e>>8&63)) }

// An alphabet has the entry of each symbol, without the size of its code.
type alphabet [maxSymbols]entry

var literals, distances = alphabets()

// alphabets follows section 3.2.5 of RFC 1951. The code lengths are read as literals too.
func alphabets() (literals, distances alphabet) {
	for c := range entry(endOfBlock) {
		literals[c] = c<<16 | isLiteral
	}
	ranges := func(symbols []entry, value entry, perSize int) {
		for i := range symbols {
			extra := entry(max(i/perSize-1, 0))
			symbols[i] = value<<16 | isMatch | extra
			value += 1 << extra
		}
	}
	ranges(literals[endOfBlock+1:maxLiterals], 3, 4)
	ranges(distances[:maxDistances], 1, 2)
	literals[endOfBlock], literals[maxLiterals-1] = isEnd, 258<<16|isMatch
	return literals, distances
}

// A code is a canonical Huffman code. Give it its symbols in order with add, then call build.
type code struct {
	table [tableSize]entry // by the next bits of the stream
	mask  uint64           // of the bits that index the table

	// By the size of their code:
	count   [maxCodeBits + 1]uint16
	first   [maxCodeBits + 1]uint16 // the code of the first symbol
	symbols [maxCodeBits + 1][maxSymbols]uint16
}

func (c *code) reset() { clear(c.count[:]) }

func (c *code) add(symbol, size int) {
	size &= maxCodeBits
	c.symbols[size][c.count[size]] = uint16(symbol)
	c.count[size]++
}

// build fills the table, and reports whether the sizes make a valid code. That is one which uses
// every pattern of bits, or else has no more than one symbol, of one bit.
func (c *code) build(a *alphabet) bool {
	next, longest := 0, 0
	for size := 1; size <= maxCodeBits; size++ {
		c.first[size] = uint16(2 * next)
		next = 2*next + int(c.count[size])
		if c.count[size] != 0 {
			longest = size
		}
	}
	if next != 1<<maxCodeBits && (longest > 1 || c.count[1] > 1) {
		return false
	}

	// The table is no larger than the code needs, since filling it is much of the cost of a small
	// batch. It doubles for each size, which repeats the entries of the shorter codes.
	longest = min(longest, tableBits)
	c.table[0], c.mask = 0, 1<<longest-1
	for size := 1; size <= longest; size++ {
		copy(c.table[1<<size>>1:], c.table[:1<<size>>1])
		pattern, step := c.first[size]<<(16-size), uint16(1)<<(16-size)
		for _, symbol := range c.symbols[size][:c.count[size]] {
			c.table[bits.Reverse16(pattern)%tableSize] = a[symbol] + entry(size<<8|size)
			pattern += step
		}
	}
	return true
}

// find returns the entry of the code that next starts with, or zero if there is none.
func (c *code) find(next uint64, a *alphabet) entry {
	if e := c.table[next&c.mask%tableSize]; e != 0 {
		return e
	}
	pattern := bits.Reverse16(uint16(next))
	for size := tableBits + 1; size <= maxCodeBits; size++ {
		if i := pattern>>(16-size) - c.first[size]; i < c.count[size] {
			return a[c.symbols[size][i]] + entry(size<<8|size)
		}
	}
	return 0
}

// codes is the pair that a block is written in.
type codes struct{ literals, distances code }

// fixedCodes returns the codes of section 3.2.6 of RFC 1951.
var fixedCodes = sync.OnceValue(func() *codes {
	c, symbol := new(codes), 0
	for _, run := range []struct{ end, size int }{{144, 8}, {256, 9}, {280, 7}, {maxSymbols, 8}} {
		for ; symbol < run.end; symbol++ {
			c.literals.add(symbol, run.size)
		}
	}
	for symbol := range 32 {
		c.distances.add(symbol, 5)
	}
	c.literals.build(&literals)
	c.distances.build(&distances)
	return c
})
