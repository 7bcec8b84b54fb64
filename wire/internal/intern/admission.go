package intern

// Learning a string costs several times as much as copying it, and pays only if the string comes again.
// So in two cases a table passes over new strings, which the Decoder then only copies.
const (
	// The first burst of new strings, such as a connection's first Metadata response, is passed over
	// once it has this weight. Every later one is learned.
	firstBurst = 8 * entryWeight

	// A table that has forgotten more than it could ever hold, and seen little of it come back, is fed
	// strings that never repeat. It then takes only samples, until it has forgotten as much again.
	wasteLimit   = maxText + maxEntries*entryWeight
	sampleStride = 32 // it takes one string in about so many
)

// An admission decides which new strings a table learns.
type admission struct {
	hadBurst  bool    // the Decoder has met its first burst
	burstTurn uintptr // the turn of the decode that did, if it had this table

	wasted int // the weight forgotten since strings last came back; below 2*wasteLimit
	skip   int // while sampling: strings to pass over before the next sample
	credit int // while sampling: strings to learn at once, because a sample has come again
}

// A Verdict says what becomes of a new string.
type Verdict uint8

// The verdicts.
const (
	PassOver Verdict = iota
	Learn
	Sample // learn it, to see whether strings have begun to repeat
)

// Judge decides on a string that Find has missed. last is the entry of the latest string that was found,
// and learned the weight that this decode has added.
func (t *Table) Judge(last *Entry, learned int) Verdict {
	if t.wasted >= wasteLimit {
		return t.judgeSampling(last)
	}
	if learned < firstBurst {
		return Learn
	}
	if !t.hadBurst {
		t.hadBurst, t.burstTurn = true, t.turn.Load()
	}
	if t.burstTurn == t.turn.Load() {
		return PassOver
	}
	return Learn
}

// SkipsNext is the usual case of Judge while the table takes samples, small enough to be inlined.
// If it reports true, the verdict is PassOver.
func (t *Table) SkipsNext(last *Entry) bool {
	if t.skip == 0 || last.sample {
		return false
	}
	t.skip--
	return true
}

func (t *Table) judgeSampling(last *Entry) Verdict {
	if t.SkipsNext(last) {
		return PassOver
	}
	if last.sample {
		last.sample, t.skip, t.credit = false, 0, 2*sampleStride
	}
	if t.credit > 0 {
		t.credit--
		return Learn
	}
	// The stride varies, so that a cycle of strings too long for the table does not look like a short one.
	t.skip = sampleStride/2 + int(t.freeTag>>16+Slot(len(t.Entries)))%sampleStride
	return Sample
}

// noteForgotten counts the weight of the strings that the table drops, of which returned had been dropped before.
func (a *admission) noteForgotten(weight, returned int) {
	a.wasted += weight
	if returned > weight/4 || a.wasted >= 2*wasteLimit {
		a.wasted, a.skip, a.credit = 0, 0, 0
	}
}
