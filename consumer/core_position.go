package consumer

import (
	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/position"
	"github.com/kcodec/kcodec/wire"
)

// A Position is a place in a partition's log. Only Offset is required. With the next two, a log
// that has been truncated or recreated is noticed.
type Position struct {
	Offset      int64            // of the next record to read
	LeaderEpoch wire.Null[int32] // of the record before it
	TopicID     wire.UUID
	// Metadata is a text of the application's, which a commit stores with the offset.
	Metadata string
}

func (p Position) mark() position.Mark {
	m := position.Mark{Place: position.Place{Offset: p.Offset, Epoch: position.NoEpoch}, TopicID: p.TopicID, Metadata: p.Metadata}
	if p.LeaderEpoch.Valid {
		m.Epoch = max(p.LeaderEpoch.V, position.NoEpoch)
	}
	return m
}

// positionAt returns a mark as a Position, if it has an offset.
func positionAt(m position.Mark) (Position, bool) {
	if m.Offset < 0 {
		return Position{}, false
	}
	p := Position{Offset: m.Offset, TopicID: m.TopicID, Metadata: m.Metadata}
	if m.Epoch != position.NoEpoch {
		p.LeaderEpoch = wire.Some(m.Epoch)
	}
	return p, true
}

// owned returns the cursor of a partition that the application has.
func (c *Core) owned(p Partition) (*position.Cursor, error) {
	cursor := c.positions.Find(cluster.Partition(p))
	if cursor == nil || !cursor.IsKnown() {
		return nil, aboutPartition(p, ErrNotAssigned)
	}
	return cursor, nil
}

// Position returns how far the application has got in a partition. There is none until its start is known.
func (c *Core) Position(p Partition) (Position, bool) {
	cursor, err := c.owned(p)
	if err != nil {
		return Position{}, false
	}
	return positionAt(cursor.Processed())
}

// Committed returns the group's offset for a partition, as the consumer has last read or committed it.
func (c *Core) Committed(p Partition) (Position, bool) {
	cursor, err := c.owned(p)
	if err != nil {
		return Position{}, false
	}
	return positionAt(cursor.Committed())
}

// Lag returns how far the position is behind the end of what may be read. For a partition that is paused
// or whose records are out, the leader is asked every few seconds. If it cannot be, there is no lag.
func (c *Core) Lag(p Partition) (int64, bool) {
	cursor, err := c.owned(p)
	if err != nil {
		return 0, false
	}
	return c.lagOf(cursor)
}

func (c *Core) lagOf(cursor *position.Cursor) (int64, bool) {
	end, isKnown := c.supply.End(cursor)
	offset := cursor.Processed().Offset
	if !isKnown || offset == position.NoOffset {
		return 0, false
	}
	return max(end-offset, 0), true
}

// Seek moves a partition's position. Its [Records] that are out no longer count.
func (c *Core) Seek(p Partition, to Position) error {
	return c.seek(p, func(cursor *position.Cursor) error { return c.positions.Seek(cursor, to.mark()) })
}

// SeekStart is Seek to either end of the log, or to a time.
func (c *Core) SeekStart(p Partition, to Start) error {
	return c.seek(p, func(cursor *position.Cursor) error { return c.positions.SeekStart(cursor, position.Start(to)) })
}

// SeekCommitted is Seek to the group's offset, once the commits under way have ended, as after a
// transaction that was aborted. If the group has none, it is SeekStart to [Config.Start].
func (c *Core) SeekCommitted(p Partition) error {
	return c.seek(p, func(cursor *position.Cursor) error {
		c.handover.awaitCommitForSeek(c.commits.Last())
		c.positions.SeekCommitted(cursor)
		return nil
	})
}

func (c *Core) seek(p Partition, move func(*position.Cursor) error) error {
	cursor, err := c.owned(p)
	if err != nil {
		return err
	}
	if err := move(cursor); err != nil {
		return aboutPartition(p, err)
	}
	c.supply.Restart(cursor)
	c.settle()
	return nil
}

// Pause stops the records of partitions until they are resumed or revoked. If one is not assigned, none is paused.
func (c *Core) Pause(partitions ...Partition) error { return c.setPaused(partitions, true) }

// Resume undoes Pause.
func (c *Core) Resume(partitions ...Partition) error { return c.setPaused(partitions, false) }

func (c *Core) setPaused(partitions []Partition, isPaused bool) error {
	for _, p := range partitions {
		if _, err := c.owned(p); err != nil {
			return err
		}
	}
	for _, p := range partitions {
		c.supply.SetPaused(c.positions.Find(cluster.Partition(p)), isPaused)
	}
	return nil
}
