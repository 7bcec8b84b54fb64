package position

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/fifo"
	"github.com/kcodec/kcodec/consumer/internal/journal"
	"github.com/kcodec/kcodec/consumer/internal/pace"
)

// ErrNoOffset means that a partition has no valid offset to read from, and no Start to go to.
var ErrNoOffset = errors.New("no valid offset, and no reset policy")

// Config is where partitions start.
type Config struct {
	Group          string // empty if no offsets are committed
	Start          Start
	IsolationLevel int8
	RequestTimeout time.Duration
}

// A Move is a change of position that the application has not asked for.
type Move struct {
	Partition cluster.Partition
	From, To  int64
}

// A Leftover is a position in a topic that seems to have been recreated. It is worth a commit, in case
// the brokers that were asked are behind the coordinator.
type Leftover struct {
	Cursor *Cursor
	Mark   Mark
}

// A Table has a cursor for each assigned partition. A step visits only those that have been touched.
type Table struct {
	cfg     Config
	clock   *pace.Clock
	journal *journal.Journal
	pool    *conn.Pool
	cluster *cluster.Cluster

	cursors  map[cluster.Partition]*Cursor // none is dropped
	sorted   []*Cursor                     // the same in order; replaced, never changed in place
	followed cluster.Revision
	serial   uint64 // the last that was given to a cursor or a question

	touched []*Cursor // to be routed again
	resting pace.Timers[*Cursor]

	coordinator *conn.Link // shared with commits, so that OffsetFetch cannot overtake one
	retry       pace.Backoff
	unstarted   queue // for OffsetFetch
	unanchored  queue // for the caller to commit
	leaders     leaders

	changed   fifo.Queue[*Cursor]
	moves     fifo.Queue[Move]
	leftovers []Leftover
}

// NewTable returns an empty table, which asks for committed offsets on the link.
func NewTable(cfg Config, clock *pace.Clock, j *journal.Journal, pool *conn.Pool, k *cluster.Cluster, coordinator *conn.Link) *Table {
	return &Table{
		cfg: cfg, clock: clock, journal: j, pool: pool, cluster: k, coordinator: coordinator,
		cursors: map[cluster.Partition]*Cursor{},
		leaders: leaders{byNode: map[int32]*leader{}, tidyAt: pace.Never},
	}
}

// Find returns the cursor of a partition, or nil.
func (t *Table) Find(name cluster.Partition) *Cursor { return t.cursors[name] }

// All returns the cursors in order. The caller must not change the slice, and may keep it.
func (t *Table) All() []*Cursor { return t.sorted }

// Add makes cursors for partitions that have none, which wait until they are activated. If pinned, they
// are partitions of the topic that has the name at present, and of no later one.
func (t *Table) Add(names []cluster.Partition, pinned bool) (added []*Cursor) {
	for _, name := range names {
		topic := t.cluster.Use(name.Topic)
		c := &Cursor{name: name, topic: topic, in: topic.Incarnation(), isPinned: pinned, end: NoOffset}
		c.committed.Place = nowhere
		c.rest.Owner = c
		t.cursors[name] = c
		t.moveTo(c, nowhere, needsCommitted)
		if !topic.Has(name.Index) {
			t.cluster.Refresh()
		}
		added = append(added, c)
	}
	t.sorted = slices.SortedFunc(maps.Values(t.cursors), compareCursors)
	return added
}

func compareCursors(a, b *Cursor) int { return a.name.Compare(b.name) }

// Announce notes that the application has been told of a partition.
func (t *Table) Announce(c *Cursor) { c.isKnown = true }

// Activate lets reading start.
func (t *Table) Activate(c *Cursor) {
	if c.stage == arriving {
		c.stage = active
		t.touch(c)
		t.noteChange(c)
	}
}

// Leave stops reading a partition that is being revoked.
func (t *Table) Leave(c *Cursor) {
	c.stage = leaving
	t.suspend(c)
}

// Drop removes cursors that are in the table.
func (t *Table) Drop(cursors []*Cursor) {
	for _, c := range cursors {
		c.stage = dropped
		delete(t.cursors, c.name)
		t.cluster.Release(c.topic)
		t.Rewind(c)
	}
	t.sorted = slices.DeleteFunc(slices.Clone(t.sorted), (*Cursor).IsDropped)
}

// Seek moves a cursor for the application.
func (t *Table) Seek(c *Cursor, to Mark) error {
	if to.Offset < 0 {
		return fmt.Errorf("the offset %d is negative", to.Offset)
	}
	if cluster.Differ(to.TopicID, c.in.ID) {
		return errors.New("the position is in an earlier topic of that name")
	}
	t.startOver(c)
	t.moveTo(c, to.Place, reading)
	c.isOwed = true
	if c.in.ID == noID {
		c.in.ID = to.TopicID // if the topic turns out to have another, the move is reported
	}
	return nil
}

// SeekStart moves a cursor to a place that its leader knows.
func (t *Table) SeekStart(c *Cursor, to Start) error {
	if to <= None {
		return ErrNoOffset
	}
	t.startOver(c)
	t.startSearch(c, search{target: to, from: NoOffset, isChosen: true, left: c.lastPlace()})
	return nil
}

// SeekCommitted moves a cursor to where it would start if it had just been assigned.
func (t *Table) SeekCommitted(c *Cursor) {
	t.startOver(c)
	t.moveTo(c, nowhere, needsCommitted)
}

// startOver forgets the failures at a position that the application is leaving.
func (t *Table) startOver(c *Cursor) {
	c.retry.Reset()
	c.failure = nil
	c.reported = Move{}
	c.isOwed = false
}

// Rewind voids what has been fetched beyond the position, and what is being asked.
func (t *Table) Rewind(c *Cursor) {
	t.serial++
	c.serial = t.serial
	c.fetched = c.processed
	c.setback = nil
	c.epochs.isChecked = false // the position may be from before the last change of leader
	t.suspend(c)
}

// Stored notes that the coordinator has taken a commit.
func (t *Table) Stored(name cluster.Partition, at Mark) {
	if c := t.cursors[name]; c != nil && !cluster.Differ(at.TopicID, c.in.ID) {
		c.committed = at
	}
}

// TakeChanged returns a cursor whose stage, serial, leader or readability has changed, if there is one.
func (t *Table) TakeChanged() (*Cursor, bool) {
	c, ok := t.changed.Pop()
	if ok {
		c.isChanged = false
	}
	return c, ok
}

// TakeMove returns the oldest move that the application has to be told of, if there is one.
func (t *Table) TakeMove() (Move, bool) { return t.moves.Pop() }

// TakeLeftovers returns those since the last call.
func (t *Table) TakeLeftovers() []Leftover {
	leftovers := t.leftovers
	t.leftovers = nil
	return leftovers
}

// moveTo gives c a position that has nothing to do with the one before.
func (t *Table) moveTo(c *Cursor, to Place, p phase) {
	c.processed = to
	c.phase = p
	c.search = search{}
	c.epochs = epochs{}
	t.Rewind(c)
}

// report tells the application of a move. A broker that contradicts itself may cause the same again
// and again, which is told once.
func (t *Table) report(c *Cursor, from, to int64) {
	move := Move{Partition: c.name, From: from, To: to}
	if move != c.reported || from != to {
		c.reported = move
		t.moves.Push(move)
	}
}

// suspend keeps c from being fetched until it has been routed again.
func (t *Table) suspend(c *Cursor) {
	c.isReadable = false
	t.touch(c)
	t.noteChange(c)
}

func (t *Table) touch(c *Cursor) {
	if !c.isTouched {
		c.isTouched = true
		t.touched = append(t.touched, c)
	}
}

func (t *Table) noteChange(c *Cursor) {
	if !c.isChanged {
		c.isChanged = true
		t.changed.Push(c)
	}
}
