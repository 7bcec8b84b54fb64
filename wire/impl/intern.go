package impl

import (
	"encoding/binary"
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

	// A string that is kept pins its whole chunk, so chunks are small.
	chunkSize        = 4096
	oneCallChunkSize = 1024
)

// intern sets *p to a safe copy of the n > 0 bytes at position i, from the table if it is there.
func (d *Decoder) intern(p *string, src []byte, i, n int) int {
	t := &d.state
	if t.OneCall || t.Entries == nil && !d.growTable() {
		return d.copyText(p, src, i, n)
	}
	b := src[i : i+n]
	hash := hashText(t.Seed, b)
	mask := uint32(len(t.Slots) - 1)
	at := hash & mask
	for ; t.Slots[at] != 0; at = (at + 1) & mask {
		if slot := uint32(t.Slots[at]); (slot^hash)>>16 == 0 && t.Entries[uint16(slot)].Text == string(b) {
			*p = t.Entries[uint16(slot)].Text
			follow(t, int(uint16(slot)))
			return i + n
		}
	}

	if i = d.copyText(p, src, i, n); i < 0 {
		return Failed
	}
	if len(t.Entries) == cap(t.Entries) || t.Bytes+n > maxTableBytes {
		if t.Bytes+n > maxTableBytes || !d.growTable() {
			emptyTable(t)
		}
		at = freeSlot(t.Slots, hash)
	}
	entry := len(t.Entries)
	t.Slots[at] = newSlot(hash, entry)
	t.Entries = append(t.Entries, state.Entry{Text: *p, Hash: hash})
	t.Bytes += n
	follow(t, entry)
	return i
}

// follow notes that the entry came after the latest one.
func follow(t *state.Decode, entry int) {
	t.Entries[t.Last].Next = uint32(entry)
	t.Last = entry
}

func newSlot(hash uint32, entry int) state.Slot { return state.Slot(hash&^0xffff | uint32(entry)) }

func freeSlot(slots []state.Slot, hash uint32) uint32 {
	mask := uint32(len(slots) - 1)
	at := hash & mask
	for slots[at] != 0 {
		at = (at + 1) & mask
	}
	return at
}

// growTable makes room for more entries. The table is only an aid, so it leaves most of the
// memory limit to the message.
func (d *Decoder) growTable() bool {
	t := &d.state
	n := max(2*cap(t.Entries), minEntries)
	cost := n * (sizeOf[state.Entry]() + slotsPerEntry*sizeOf[state.Slot]())
	if n > maxEntries || cost > d.unspent()/4 {
		return false
	}
	t.Spent += cost
	if t.Entries == nil {
		t.Seed = rand.Uint64()
	}
	entries := make([]state.Entry, max(len(t.Entries), 1), n)
	copy(entries, t.Entries)
	t.Entries, t.Slots = entries, make([]state.Slot, slotsPerEntry*n)
	for k := 1; k < len(entries); k++ {
		t.Slots[freeSlot(t.Slots, entries[k].Hash)] = newSlot(entries[k].Hash, k)
	}
	return true
}

func emptyTable(t *state.Decode) {
	clear(t.Entries)
	clear(t.Slots)
	t.Entries, t.Last, t.Bytes = t.Entries[:1], 0, 0
}

// copyText sets *p to a copy of the n > 0 bytes at position i. Many copies share one allocation.
func (d *Decoder) copyText(p *string, src []byte, i, n int) int {
	t := &d.state
	if n > cap(t.Chunk)-len(t.Chunk) {
		size := chunkSize
		if t.OneCall {
			size = min(len(src)-i, oneCallChunkSize)
		}
		size = max(min(size, d.unspent()/8), n)
		if !d.spend(size, 1, i) {
			return Failed
		}
		t.Chunk = make([]byte, 0, size)
	}
	start := len(t.Chunk)
	t.Chunk = t.Chunk[:start+n]
	copy(t.Chunk[start:], src[i:i+n])
	*p = view(t.Chunk[start:])
	return i + n
}

// hashText folds 16 bytes at a time by a wide multiplication. Each table has a random seed, which
// enters both factors, so a peer cannot choose strings that collide.
func hashText(seed uint64, b []byte) uint32 {
	const odd = 0x9e3779b97f4a7c15 // 2^64 over the golden ratio
	le := binary.LittleEndian
	key, h := seed*odd, seed
	var x, y uint64
	switch n := len(b); {
	case n >= 8:
		for rest := b; len(rest) > 16; rest = rest[16:] {
			h = fold(le.Uint64(rest)^key, le.Uint64(rest[8:])^h)
		}
		x, y = le.Uint64(b[max(n-16, 0):]), le.Uint64(b[n-8:])
	case n >= 4:
		x, y = uint64(le.Uint32(b)), uint64(le.Uint32(b[n-4:]))
	default:
		x = uint64(b[0])<<16 | uint64(b[n/2])<<8 | uint64(b[n-1])
	}
	return uint32(fold(fold(x^key, y^h)^uint64(len(b)), odd))
}

func fold(x, y uint64) uint64 {
	hi, lo := bits.Mul64(x, y)
	return hi ^ lo
}
