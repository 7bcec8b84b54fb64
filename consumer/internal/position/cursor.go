// Package position owns where each partition is being read: its phase, its start, its leader epochs,
// and what to do when the log has been truncated or the topic recreated.
package position

import (
	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/wire"
)

// A Place is a point in a partition's log.
type Place struct {
	Offset int64 // of the next record; NoOffset if it is not known
	Epoch  int32 // the leader epoch of the record before it; NoEpoch unless a batch has shown it
}

// What stands for an offset and an epoch that are not known.
const (
	NoOffset = -1
	NoEpoch  = -1
)

var nowhere = Place{NoOffset, NoEpoch}

// A Mark is a Place in a topic, as it is committed.
type Mark struct {
	Place
	TopicID  wire.UUID // zero if it is not known
	Metadata string
}

// A phase is what a partition needs next.
type phase uint8

const (
	needsCommitted phase = iota // OffsetFetch
	needsOffset                 // ListOffsets
	needsAnchor                 // the commit of the place where it starts
	needsCheck                  // OffsetForLeaderEpoch
	reading
)

// A stage is how far a partition is on its way into and out of the consumer.
type stage uint8

const (
	arriving stage = iota // the application may yet choose where it starts
	active
	leaving // it is no longer read, but may be committed
	dropped
)

// A Cursor is the consumer's place in one partition, for as long as it is assigned.
type Cursor struct {
	name     cluster.Partition
	topic    *cluster.Topic
	in       cluster.Incarnation // that the places are in
	isPinned bool                // to that incarnation, by the coordinator
	stage    stage
	isKnown  bool // to the application

	phase     phase
	processed Place  // by the application; nowhere in the first two phases
	fetched   Place  // at or after processed
	serial    uint64 // changes when fetched moves other than by a fetch, which voids what is buffered or in flight
	search    search
	epochs    epochs
	setback   *setback // waits until processed has reached fetched

	isOwed   bool   // the application has been shown or has chosen the position, so any move is reported
	reported Move   // the last, until a record has been processed
	former   []Mark // in other topics of this name

	committed Mark  // as far as is known
	end       int64 // of what may be read; NoOffset if it is not known
	endAt     pace.Time
	wantsEnd  bool

	leader     cluster.Leader
	isReadable bool
	retry      pace.Backoff
	rest       pace.Timer[*Cursor]
	failure    error // of the last request; nil once a broker has given a sound answer
	inquiry    inquiry

	isTouched, isChanged bool // it is in the Table's list of that name
}

// Name returns the partition.
func (c *Cursor) Name() cluster.Partition { return c.name }

// Topic returns the topic that has the partition's name at present.
func (c *Cursor) Topic() *cluster.Topic { return c.topic }

// Incarnation returns the topic that the cursor's places are in.
func (c *Cursor) Incarnation() cluster.Incarnation { return c.in }

// IsKnown reports whether the application has been told of the partition, and still has it.
func (c *Cursor) IsKnown() bool { return c.isKnown && c.stage != dropped }

// IsActive reports whether the application has the partition, and has not been asked to give it up.
func (c *Cursor) IsActive() bool { return c.stage == active }

// IsLeaving reports whether the partition is being revoked.
func (c *Cursor) IsLeaving() bool { return c.stage == leaving }

// IsDropped reports whether the partition is gone.
func (c *Cursor) IsDropped() bool { return c.stage == dropped }

// IsReadable reports whether the partition may be fetched from Fetched.
func (c *Cursor) IsReadable() bool { return c.isReadable }

// IsFailing reports whether the last request for the partition has failed.
func (c *Cursor) IsFailing() bool { return c.failure != nil }

// Processed returns how far the application has got.
func (c *Cursor) Processed() Mark { return Mark{Place: c.processed, TopicID: c.in.ID} }

// ToCommit returns the position, or while that is being looked up, the one that has been left.
func (c *Cursor) ToCommit() (Mark, bool) {
	if at := c.lastPlace(); at != nil {
		return Mark{Place: *at, TopicID: c.in.ID}, true
	}
	return Mark{}, false
}

func (c *Cursor) lastPlace() *Place {
	if c.processed.Offset == NoOffset {
		return c.search.left
	}
	at := c.processed
	return &at
}

// Fetched returns the place to fetch next.
func (c *Cursor) Fetched() Place { return c.fetched }

// Serial changes whenever what has been fetched, or is being fetched, no longer counts.
func (c *Cursor) Serial() uint64 { return c.serial }

// Leader returns the leader that the cursor goes by.
func (c *Cursor) Leader() cluster.Leader { return c.leader }

// Committed returns the group's offset, as far as the consumer has read or written it.
func (c *Cursor) Committed() Mark { return c.committed }

// End returns the end of what may be read, or NoOffset, and when a broker last gave it.
func (c *Cursor) End() (int64, pace.Time) { return c.end, c.endAt }

// Former returns the last position in an earlier topic of the name, if there is none in this one yet.
func (c *Cursor) Former() (Mark, bool) {
	if c.processed.Offset != NoOffset || len(c.former) == 0 {
		return Mark{}, false
	}
	return c.former[len(c.former)-1], true
}

// isCurrent reports whether the places are in the topic that has the name now.
func (c *Cursor) isCurrent() bool { return c.topic.Is(c.in) }
