package impl

import (
	"math/bits"
	"math/rand/v2"

	"github.com/kcodec/kcodec/wire/internal/state"
)

// The string table. Its limits are far above the distinct strings of a large cluster's metadata.
const (
	maxEntries    = 1 << 16 // with the one that stands for "none"; a Slot has 16 bits for the number
	maxTableBytes = 4 << 20
	minEntries    = 16
	slotsPerEntry = 2

	// A table that has overflowed is probably fed strings that never come again. After a row of
	// misses, it looks at only one string in sampleStride, and the others are just copied. Should
	// they repeat after all, it meets one again within as many turns, and then learns the rest.
	missesBeforeSampling = 8
	sampleStride         = 16

	// A string that is kept pins its whole chunk, so chunks are small. They start smaller still,
	// as a Decoder that serves one call may need no more.
	minChunkSize = 128
	maxChunkSize = 4096
)

// keep sets *p to a safe copy of the n > 0 bytes at position i, which were not expected.
func (d *Decoder) keep(p *string, src []byte, i, n int) int {
	if d.state.OneCall || d.state.Table == nil && !d.growTable() {
		return d.copyText(p, src, i, n)
	}
	t := d.state.Table
	if d.state.Last != &t.Entries[len(t.Entries)-1] {
		t.Misses = 0 // a string has been found since the newest was taken in
	}
	if t.Misses++; t.Overflowed && t.Misses > missesBeforeSampling && t.Misses%sampleStride != 0 {
		t.Bytes += n // the entries around it pin it in their chunk
		return d.copyText(p, src, i, n)
	}
	return d.intern(p, src, i, n)
}

// intern takes the string from the table, or puts a copy there.
func (d *Decoder) intern(p *string, src []byte, i, n int) int {
	t, s := d.state.Table, addrOf(src).plus(i).text(n)
	hash := hashText(t.Seed, s)
	mask := uint32(len(t.Slots) - 1)
	at := hash & mask
	for ; t.Slots[at] != 0; at = (at + 1) & mask {
		if slot := uint32(t.Slots[at]); (slot^hash)>>16 == 0 && t.Entries[uint16(slot)].Text == s {
			e := &t.Entries[uint16(slot)]
			*p, t.Misses = e.Text, 0
			d.follow(e)
			return i + n
		}
	}

	if i = d.copyText(p, src, i, n); i < 0 {
		return Failed
	}
	if len(t.Entries) == cap(t.Entries) || t.Bytes+n > maxTableBytes {
		if t.Bytes+n > maxTableBytes || !d.growTable() {
			d.emptyTable()
		}
		at = freeSlot(t.Slots, hash)
	}
	t.Slots[at] = newSlot(hash, len(t.Entries))
	t.Entries = append(t.Entries, state.Entry{Text: *p, Next: &t.Entries[0]})
	t.Bytes += n
	d.follow(&t.Entries[len(t.Entries)-1])
	return i
}

// follow notes that e came after the latest string.
func (d *Decoder) follow(e *state.Entry) { d.state.Last.Next, d.state.Last = e, e }

func newSlot(hash uint32, entry int) state.Slot { return state.Slot(hash&^0xffff | uint32(entry)) }

func freeSlot(slots []state.Slot, hash uint32) uint32 {
	mask := uint32(len(slots) - 1)
	at := hash & mask
	for slots[at] != 0 {
		at = (at + 1) & mask
	}
	return at
}

// growTable makes the table, or room in it for more entries. The table is only an aid, so it
// leaves most of the memory limit to the message.
func (d *Decoder) growTable() bool {
	t := d.state.Table
	var old []state.Entry
	if t != nil {
		old = t.Entries
	}
	n := max(2*cap(old), minEntries)
	cost := sizeOf[state.Table]() + n*(sizeOf[state.Entry]()+slotsPerEntry*sizeOf[state.Slot]())
	if n > maxEntries || cost > d.unspent()/4 {
		return false
	}
	d.state.Spent += cost
	if t == nil {
		t = &state.Table{Seed: rand.Uint64()}
	}

	// The entries move, so their order stands in for what followed what, until that is seen again.
	t.Entries, t.Slots = make([]state.Entry, max(len(old), 1), n), make([]state.Slot, slotsPerEntry*n)
	for k := range t.Entries {
		t.Entries[k].Next = &t.Entries[(k+1)%len(t.Entries)]
		if k > 0 {
			t.Entries[k].Text = old[k].Text
			hash := hashText(t.Seed, old[k].Text)
			t.Slots[freeSlot(t.Slots, hash)] = newSlot(hash, k)
		}
	}
	d.state.Table, d.state.Last = t, &t.Entries[len(t.Entries)-1]
	return true
}

func (d *Decoder) emptyTable() {
	t := d.state.Table
	for k := range t.Entries {
		t.Entries[k] = state.Entry{Next: &t.Entries[0]}
	}
	clear(t.Slots)
	t.Entries, t.Bytes, t.Overflowed = t.Entries[:1], 0, true
	d.state.Last = &t.Entries[0]
}

// copyText sets *p to a copy of the n > 0 bytes at position i. Many copies share one allocation.
func (d *Decoder) copyText(p *string, src []byte, i, n int) int {
	chunk := &d.state.Chunk
	if d.state.Table != nil {
		chunk = &d.state.Table.Chunk // so that copies of a Decoder never fill the same bytes twice
	}
	if n > cap(*chunk)-len(*chunk) {
		size := min(max(4*cap(*chunk), minChunkSize), maxChunkSize, d.unspent()/8)
		if d.state.OneCall {
			size = min(size, len(src)-i)
		} else if d.state.Table == nil {
			size = n
		}
		if size = max(size, n); !d.spend(size, 1, i) {
			return Failed
		}
		*chunk = make([]byte, 0, size)
	}
	start := len(*chunk)
	*chunk = (*chunk)[:start+n]
	to := addrOf(*chunk).plus(start)
	if n <= MaxShortLen {
		move(to, addrOf(src).plus(i), n)
	} else {
		copy(to.bytes(n), src[i:])
	}
	*p = to.text(n)
	return i + n
}

// hashText folds 16 bytes at a time by a wide multiplication. Each table has a random seed, which
// enters both factors, so a peer cannot choose strings that collide. s is not empty.
func hashText(seed uint64, s string) uint32 {
	const odd = 0x9e3779b97f4a7c15 // 2^64 over the golden ratio
	a, n, key, h := addrOfString(s), len(s), seed*odd, seed
	var x, y uint64
	if n >= 8 {
		for k := 0; k < n-16; k += 16 {
			h = fold(a.word(k)^key, a.word(k+8)^h)
		}
		x, y = a.word(max(n-16, 0)), a.word(n-8)
	} else {
		for k := range n {
			x = x<<8 | uint64(s[k])
		}
	}
	return uint32(fold(fold(x^key, y^h)^uint64(n), odd))
}

func fold(x, y uint64) uint64 {
	hi, lo := bits.Mul64(x, y)
	return hi ^ lo
}
