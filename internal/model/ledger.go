package model

import (
	"fmt"
	"hash/crc32"
	"slices"
	"sort"

	"github.com/kcodec/kcodec/server/coordinator"
)

// A Ledger knows every record that has been in some topics, and how often one group has processed it.
//
// The group owes a record that is in a log and that a consumer of committed records can see. So it does not
// owe what has been truncated, deleted or aborted, or what waits behind an open transaction.
type Ledger struct {
	// FromFirstCommit excuses the records before the group's first commit in each partition, for a
	// group that starts at the end.
	FromFirstCommit bool
	// ChecksLogEnd makes a commit beyond the end of a log an early one, for the records that will come there.
	ChecksLogEnd bool
	// OnFinding is told each finding as it is made. It must be set.
	OnFinding func(Finding)

	cluster  *Cluster
	group    string
	topics   []string // none for all
	accounts map[*Partition]*account
	byPlace  map[Place][]*Entry // oldest first; more than one after a truncation, or in a recreated topic
	farthest map[slot]int64     // the highest end that a log has had there, or commit beyond it that was reported
	count    int
}

// A slot is a partition as a client knows it, which stays the same when its topic is recreated.
type slot struct {
	topic string
	index int32
}

// A Place is where a consumer finds a record.
type Place struct {
	Topic     string
	Partition int32
	Offset    int64
}

func (p Place) String() string { return fmt.Sprintf("%s-%d@%d", p.Topic, p.Partition, p.Offset) }

// An Entry is one record in a ledger.
type Entry struct {
	Place
	Log       *Partition
	Number    int  // counts the ledger's entries from 0, in the order in which they were written
	Processed int  // how often
	Excused   bool // the group does not owe it. The ledger's user may set this

	epoch    int32
	checksum uint32 // of its value
	txn      *Transaction
	passed   bool // a commit has passed it too early, and that has been reported
}

// An account has the entries of one log.
type account struct {
	entries    []*Entry // those that the log still has, by offset
	settled    int      // none of the entries before this index can ever be owed again
	committed  bool     // ever
	cleanSince int32    // no record of this leader epoch or a later one has been truncated
}

// A Finding is something that a group should not have done with a record, or did twice.
type Finding struct {
	Kind FindingKind
	Place
	Detail string // may be empty
}

// A FindingKind says what a Finding is about.
type FindingKind uint8

const (
	// Repeated means that the record has been processed again.
	Repeated FindingKind = iota
	// CommittedEarly means that a commit has passed the record before it was processed.
	CommittedEarly
	// Unexpected means that a consumer should never have seen what it processed.
	Unexpected
)

// NewLedger starts a ledger for a group that reads the topics named, or with none all topics.
// It covers the records that are in their logs now, and all later ones.
func (c *Cluster) NewLedger(group string, topics ...string) *Ledger {
	l := &Ledger{cluster: c, group: group, topics: slices.Clone(topics), accounts: map[*Partition]*account{}, byPlace: map[Place][]*Entry{}, farthest: map[slot]int64{}}
	for _, t := range c.Topics() {
		for _, p := range t.Partitions {
			for i := range p.batches {
				l.written(p, &p.batches[i])
			}
		}
	}
	c.ledgers = append(c.ledgers, l)
	return l
}

// Len returns how many records the ledger has ever had.
func (l *Ledger) Len() int { return l.count }

// Missing returns the topics that the ledger names, that do not exist, and of which it has had no record.
func (l *Ledger) Missing() []string {
	had := map[string]bool{}
	for p := range l.accounts {
		had[p.Topic.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(l.topics), func(name string) bool { return had[name] || l.cluster.Topic(name) != nil })
}

// covers reports whether the ledger is about the topic.
func (l *Ledger) covers(topic string) bool {
	return len(l.topics) == 0 || slices.Contains(l.topics, topic)
}

func (l *Ledger) account(p *Partition) *account {
	if l.accounts[p] == nil {
		l.accounts[p] = new(account)
	}
	return l.accounts[p]
}

func (l *Ledger) written(p *Partition, b *batch) {
	if !l.covers(p.Topic.Name) {
		return
	}
	at := slot{p.Topic.Name, p.Index}
	l.farthest[at] = max(l.farthest[at], b.next)
	a := l.account(p)
	s := &l.cluster.scanner
	s.Reset(b.raw)
	s.SkipBelow(p.start)
	for s.Next() {
		r := s.Record()
		e := &Entry{
			Place:    Place{p.Topic.Name, p.Index, r.Offset},
			Log:      p,
			Number:   l.count,
			epoch:    b.epoch,
			checksum: crc32.ChecksumIEEE(r.Value),
			txn:      b.txn,
		}
		l.count++
		a.entries = append(a.entries, e)
		l.byPlace[e.Place] = append(l.byPlace[e.Place], e)
	}
}

// truncated follows the election that has truncated a log.
func (l *Ledger) truncated(p *Partition) {
	l.trim(p)
	l.account(p).cleanSince = p.Epoch
}

// trim drops the entries that a log has lost at either end.
func (l *Ledger) trim(p *Partition) {
	a := l.account(p)
	indexOf := func(offset int64) int {
		return sort.Search(len(a.entries), func(i int) bool { return a.entries[i].Offset >= offset })
	}
	a.entries = a.entries[indexOf(p.start):indexOf(p.end)]
	a.settled = 0
}

// Entries returns the entries of the records that a log has now, by offset. It returns none for a nil log.
func (l *Ledger) Entries(p *Partition) []*Entry {
	if a := l.accounts[p]; a != nil {
		return a.entries
	}
	return nil
}

// IsAborted reports whether the record's transaction has been aborted.
func (e *Entry) IsAborted() bool { return e.txn != nil && e.txn.state == aborted }

func (e *Entry) isSettled() bool { return e.Processed > 0 || e.Excused || e.IsAborted() }

func (e *Entry) isOwed() bool { return !e.isSettled() && e.Offset < e.Log.stable }

// Process notes that the group has processed a record, and returns its entry. The value tells apart
// the records that have had the same place. If none had it, the result is nil.
func (l *Ledger) Process(at Place, value []byte) *Entry {
	e := l.match(at, crc32.ChecksumIEEE(value))
	switch {
	case e == nil && !l.covers(at.Topic):
		l.OnFinding(Finding{Unexpected, at, "the ledger is not about this topic"})
		return nil
	case e == nil && len(l.byPlace[at]) == 0:
		l.OnFinding(Finding{Unexpected, at, "no record has had this offset"})
		return nil
	case e == nil:
		l.OnFinding(Finding{Unexpected, at, "the record at this offset has another value"})
		return nil
	case e.txn != nil && e.txn.state != committed && !l.cluster.readUncommitted:
		l.OnFinding(Finding{Unexpected, at, "its transaction is not committed, and all fetches were read_committed"})
	case e.Processed > 0:
		l.OnFinding(Finding{Repeated, at, ""})
	}
	e.Processed++
	l.account(e.Log).skipSettled()
	return e
}

func (a *account) skipSettled() {
	for a.settled < len(a.entries) && a.entries[a.settled].isSettled() {
		a.settled++
	}
}

// match finds the latest record with that place and value.
func (l *Ledger) match(at Place, checksum uint32) *Entry {
	for _, e := range slices.Backward(l.byPlace[at]) {
		if e.checksum == checksum {
			return e
		}
	}
	return nil
}

func (l *Ledger) committed(w *coordinator.Write) {
	for _, o := range w.Put {
		p := l.cluster.Topic(o.Topic).Partition(o.Partition)
		if p == nil || !l.covers(o.Topic) {
			continue
		}
		a := l.account(p)
		excuses := l.FromFirstCommit && !a.committed
		a.committed = true
		for _, e := range a.entries[a.settled:] {
			if e.Offset >= o.Offset {
				break
			}
			e.Excused = e.Excused || excuses
			// A commit from before a truncation does not pass the records that came after it: its epoch tells the next reader.
			isLater := o.LeaderEpoch != noEpoch && o.LeaderEpoch < min(e.epoch, a.cleanSince)
			if e.isOwed() && !isLater && !e.passed {
				e.passed = true
				l.OnFinding(Finding{CommittedEarly, e.Place, fmt.Sprintf("client %q committed offset %d", w.ClientID, o.Offset)})
			}
		}
		if l.ChecksLogEnd {
			l.checkLogEnd(p, o.Offset, w.ClientID)
		}
	}
}

// checkLogEnd reports a commit that passes a record which has not been written yet.
func (l *Ledger) checkLogEnd(p *Partition, offset int64, clientID string) {
	at := slot{p.Topic.Name, p.Index}
	end := max(l.farthest[at], p.end)
	if offset > end {
		l.farthest[at] = offset
		detail := fmt.Sprintf("client %q committed offset %d, beyond the log's end,", clientID, offset)
		l.OnFinding(Finding{CommittedEarly, Place{at.topic, at.index, end}, detail})
	}
}

// Owed yields the records that the group has yet to process, by topic, partition and offset.
func (l *Ledger) Owed(yield func(*Entry) bool) {
	for _, t := range l.cluster.Topics() {
		for _, p := range t.Partitions {
			a := l.accounts[p]
			if a == nil {
				continue
			}
			for _, e := range a.entries[a.settled:] {
				if e.isOwed() && !yield(e) {
					return
				}
			}
		}
	}
}
