package impl

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"github.com/kcodec/kcodec/wire/internal/state"
)

// A string's home in the table is a pair of slots, chosen by its length and its first and last
// eight bytes, which tell most names and ids apart. If both are taken, it goes where a hash of all
// its bytes says. That one is seeded, so a peer cannot choose strings that collide.
// Hashing all bytes at once would make decoding varied messages 12% slower.

// The table's limits are far above the distinct strings of a large cluster's metadata.
const (
	maxEntries    = 1 << 16 // with the one that stands for "none"; a Slot has 16 bits for the number
	maxTableBytes = 4 << 20
	minEntries    = 16
	slotsPerEntry = 8 // so that few strings find their home taken
	maxSlots      = 4 * maxEntries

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

// hashEnds hashes n bytes by their first and their last eight.
func hashEnds(salt, first, last uint64, n int) uint32 {
	hi, lo := bits.Mul64(first^salt, last+salt+uint64(n))
	return uint32(hi ^ lo>>32)
}

// keep sets *p to a safe copy of the n > 0 bytes at position i, which were not found at once.
func (d *Decoder) keep(p *string, src []byte, i, n int) int {
	if d.state.OneCall || d.state.Table == nil && !d.growTable() {
		return d.copyText(p, src, i, n)
	}
	t := d.state.Table
	if d.state.Last != &t.Entries[len(t.Entries)-1] {
		t.Misses = 0 // a string has been found since the newest was taken in
	}
	t.Misses++
	if t.Sampling = t.Overflowed && t.Misses > missesBeforeSampling; t.Sampling && t.Misses%sampleStride != 0 {
		t.Bytes += n // the entries around it pin it in their chunk
		return d.copyText(p, src, i, n)
	}
	slot, tag := find(t, addrOf(src).plus(i).text(n))
	if *slot != 0 {
		e := &t.Entries[uint16(*slot)]
		*p, t.Misses = e.Text, 0
		d.follow(e)
		return i + n
	}

	if i = d.copyText(p, src, i, n); i < 0 {
		return Failed
	}
	if len(t.Entries) == cap(t.Entries) || t.Bytes+n > maxTableBytes {
		if t.Bytes+n > maxTableBytes || !d.growTable() {
			d.emptyTable()
		}
		slot, tag = find(t, *p)
	}
	*slot = tag | state.Slot(len(t.Entries))
	t.Entries, t.Bytes = append(t.Entries, state.Entry{Text: *p, Next: &t.Entries[0]}), t.Bytes+n
	d.follow(&t.Entries[len(t.Entries)-1])
	return i
}

// follow notes that e came after the latest string.
func (d *Decoder) follow(e *state.Entry) { d.state.Last.Next, d.state.Last = e, e }

// find returns the slot that has s, or the free one that is to take it, and the high bits for it.
func find(t *state.Table, s string) (*state.Slot, state.Slot) {
	var first, last uint64
	if a, n := addrOfString(s), len(s); n >= 8 {
		first, last = a.word(0), a.word(n-8)
	} else {
		for k := range n {
			first = first<<8 | uint64(s[k])
		}
	}
	hash, mask := hashEnds(t.Salt, first, last, len(s)), uint32(len(t.Slots)-1)
	at := hash & mask
	for probe := 0; ; probe++ {
		slot, tag := &t.Slots[at], state.Slot(hash&^0xffff)
		if *slot == 0 || *slot&^0xffff == tag && t.Entries[uint16(*slot)].Text == s {
			return slot, tag
		}
		switch probe {
		case 0:
			at ^= 1
		case 1:
			hash = uint32(maphash.String(t.Seed, s))
			at = hash & mask
		default:
			at = (at + 1) & mask
		}
	}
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
		t = &state.Table{Salt: rand.Uint64(), Seed: maphash.MakeSeed()}
	}

	// The entries move, so their order stands in for what followed what, until that is seen again.
	t.Entries, t.Slots = make([]state.Entry, max(len(old), 1), n), make([]state.Slot, min(slotsPerEntry*n, maxSlots))
	for k := range t.Entries {
		if t.Entries[k].Next = &t.Entries[(k+1)%len(t.Entries)]; k > 0 {
			slot, tag := find(t, old[k].Text)
			*slot, t.Entries[k].Text = tag|state.Slot(k), old[k].Text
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
	t.Entries, t.Bytes, t.Overflowed, d.state.Last = t.Entries[:1], 0, true, &t.Entries[0]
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
	copy(to.bytes(n), src[i:])
	*p = to.text(n)
	return i + n
}
