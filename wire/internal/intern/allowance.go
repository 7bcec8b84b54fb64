package intern

import "hash/maphash"

const (
	baseWeight = 112 << 10 // what any table may hold
	sampleRate = 16        // one in so many forgotten strings is remembered by its hash
	samples    = 2 * maxEntries / sampleRate
)

// An allowance keeps a table small while it is fed strings that never come again, such as the metadata
// of commits. A table may outgrow baseWeight for two reasons: one message has that many strings, or
// strings that it has forgotten come back.
type allowance struct {
	burst     int // the most weight that one decode has added
	returned  int // about the weight of the forgotten strings that have been added again
	forgotten *[samples]uint16
}

func (a *allowance) allowed() int { return baseWeight + 2*min(a.burst+a.returned, 1<<28) }

// note counts s, which a decode adds after strings of the weight learned.
func (a *allowance) note(s string, seed maphash.Seed, learned int) {
	a.burst = max(a.burst, learned+Weight(s))
	if a.forgotten != nil {
		if at, fingerprint, ok := sample(s, seed); ok && a.forgotten[at] == fingerprint {
			a.returned += sampleRate * Weight(s)
		}
	}
}

// forget starts the count again, as the table drops the entries. It returns the bytes that it has
// allocated, which are at most room.
func (a *allowance) forget(entries []Entry, seed maphash.Seed, room int) (spent int) {
	if a.forgotten == nil && room >= 2*samples {
		a.forgotten, spent = new([samples]uint16), 2*samples
	}
	for k := 0; a.forgotten != nil && k < len(entries); k++ {
		if at, fingerprint, ok := sample(entries[k].Text, seed); ok {
			a.forgotten[at] = fingerprint
		}
	}
	a.burst, a.returned = 0, 0
	return spent
}

// sample reports whether s is one that is remembered, and where and by what.
func sample(s string, seed maphash.Seed) (at uint64, fingerprint uint16, ok bool) {
	hash := maphash.String(seed, s)
	return hash / sampleRate % samples, uint16(hash >> 48), hash%sampleRate == 0
}
