// Package intern is a Decoder's table of the strings that it has seen.
//
// A string's home is a pair of slots, chosen by its length and its first and last eight bytes, which
// tell most names and ids apart. If both are taken, it goes where a hash of all its bytes says. That
// one is seeded, so a peer cannot choose strings that collide. Hashing all bytes at once would make
// decoding varied messages 12% slower.
package intern

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"sync/atomic"

	"github.com/kcodec/kcodec/internal/mem"
)

// The table's limits are far above the distinct strings of a large cluster's metadata.
const (
	maxEntries    = 1 << 16 // with the one that stands for "none"; a Slot has 16 bits for the number
	maxText       = 4 << 20
	minEntries    = 16
	slotsPerEntry = 8 // so that few strings find their home taken
	maxSlots      = 4 * maxEntries

	entryWeight = 64 // about the bytes that a string takes in the table, beside its text

	// MinSize is the most bytes that New allocates.
	MinSize = 320 + minEntries*entryWeight
)

// A Table holds strings. Package impl looks in their homes by itself.
type Table struct {
	Entries []Entry // Entries[0] holds no string: it stands for "none"
	Slots   []Slot  // open-addressed index of Entries; the length is a power of two
	Salt    uint64  // of HashEnds

	// New strings are appended to these, and bytes once written never change. They are the table's, so
	// that copies of a Decoder never fill the same bytes twice.
	Chunk []byte // for those that it learns
	Loose []byte // for those that it passes over, which its entries must not keep alive

	turn      atomic.Uintptr // counts the decodes that have used the table
	seed      maphash.Seed   // of the hash of a whole string
	text      int            // bytes of all strings
	free      uint32         // the slot for the string that Find has missed last
	freeTag   Slot
	allowance // how large the table may become
	admission // which strings it learns
}

// An Entry is a string that has been seen.
type Entry struct {
	Text string
	Next *Entry // the entry that followed this one last time; never nil

	sample bool // it was taken as a [Sample], and has not been seen to come again
}

// A Slot holds an entry's number in its low 16 bits, and the high 16 bits of its hash above them.
// Zero means free.
type Slot uint32

// New returns an empty table in its first turn, for a Decoder whose last decode has copied strings of that weight.
func New(copied int) *Table {
	t := &Table{Salt: rand.Uint64(), seed: maphash.MakeSeed()}
	t.hadBurst = copied >= firstBurst
	t.turn.Store(1)
	t.resize(minEntries)
	return t
}

// TakeTurn starts a decode, and reports whether the table has had just that many before.
func (t *Table) TakeTurn(turn uintptr) bool { return t.turn.CompareAndSwap(turn, turn+1) }

// HashEnds hashes n bytes by their first and their last eight.
func HashEnds(salt, first, last uint64, n int) uint32 {
	hi, lo := bits.Mul64(first^salt, last+salt+uint64(n))
	return uint32(hi ^ lo>>32)
}

// Find returns the entry of s, or nil.
func (t *Table) Find(s string) *Entry {
	var first, last uint64
	if b := mem.BytesOf(s); len(b) >= 8 {
		first, last = binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[len(b)-8:])
	} else {
		for _, c := range b {
			first = first<<8 | uint64(c)
		}
	}
	hash, mask := HashEnds(t.Salt, first, last, len(s)), uint32(len(t.Slots)-1)
	at := hash & mask
	for probe := 0; ; probe++ {
		slot, tag := t.Slots[at], Slot(hash&^0xffff)
		switch {
		case slot == 0:
			t.free, t.freeTag = at, tag
			return nil
		case slot&^0xffff == tag && t.Entries[uint16(slot)].Text == s:
			return &t.Entries[uint16(slot)]
		case probe == 0:
			at ^= 1
		case probe == 1:
			hash = uint32(maphash.String(t.seed, s))
			at = hash & mask
		default:
			at = (at + 1) & mask
		}
	}
}

// Weight is what s counts for in the size of a table.
func Weight(s string) int { return len(s) + entryWeight }

// weight is that of all the table's strings.
func (t *Table) weight() int { return t.text + len(t.Entries)*entryWeight }

// Add takes in s, which Find has just missed. The same decode has added strings of the weight learned
// before it. It may allocate up to room bytes, and returns how many it did.
func (t *Table) Add(s string, verdict Verdict, learned, room int) (e *Entry, spent int) {
	t.note(s, t.seed, learned)
	// It is emptied between decodes, so that a message's strings are all known when it comes again.
	large := learned == 0 && t.weight() > t.allowed() || t.text+len(s) > maxText
	if n := 2 * cap(t.Entries); large || len(t.Entries) == cap(t.Entries) {
		if large || n > maxEntries || n*entryWeight > room {
			spent = t.empty(room)
		} else {
			spent = t.resize(n)
		}
		t.Find(s)
	}
	t.Slots[t.free] = t.freeTag | Slot(len(t.Entries))
	t.Entries = append(t.Entries, Entry{Text: s, Next: &t.Entries[0], sample: verdict == Sample})
	t.text += len(s)
	return &t.Entries[len(t.Entries)-1], spent
}

// resize makes room for n entries, and returns about the bytes that it has allocated.
func (t *Table) resize(n int) int {
	old := t.Entries
	t.Entries, t.Slots = make([]Entry, max(len(old), 1), n), make([]Slot, min(slotsPerEntry*n, maxSlots))
	for k := range t.Entries {
		// The entries move, so their order stands in for what followed what, until that is seen again.
		e := &t.Entries[k]
		e.Next = &t.Entries[0]
		if k+1 < len(t.Entries) {
			e.Next = &t.Entries[k+1]
		}
		if k > 0 {
			t.Find(old[k].Text)
			t.Slots[t.free] = t.freeTag | Slot(k)
			e.Text, e.sample = old[k].Text, old[k].sample
		}
	}
	return n * entryWeight
}

// empty forgets all strings, and gives up the room that only they needed.
func (t *Table) empty(room int) (spent int) {
	t.noteForgotten(t.weight(), t.returned)
	spent, t.text = t.forget(t.Entries[1:], t.seed, room), 0
	if cap(t.Entries) > 2*baseWeight/entryWeight {
		t.Entries = nil
		return spent + t.resize(minEntries)
	}
	for k := range t.Entries {
		t.Entries[k] = Entry{Next: &t.Entries[0]}
	}
	clear(t.Slots)
	t.Entries = t.Entries[:1]
	return spent
}
