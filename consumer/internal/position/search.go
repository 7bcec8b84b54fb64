package position

import (
	"fmt"

	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A Start is a place in a log that the leader has to be asked for. One above 0 is a time in milliseconds.
type Start int64

// The places other than a time.
const (
	Earliest Start = -iota
	Latest
	None
)

// isolationSince is the first version of ListOffsets that knows of transactions.
const isolationSince = 2

// A search is a cursor's way to a Start.
type search struct {
	target   Start
	from     int64  // the position that the log no longer has, or NoOffset
	isChosen bool   // by the application
	left     *Place // the position before, in the same topic, which is committed meanwhile; or nil
	anchors  bool   // the place is committed before it is read from

	// A search for a time first learns the log's end, which is the place if no record is late enough.
	end    int64
	hasEnd bool
}

func (s *search) timestamp() int64 {
	switch {
	case s.target == Earliest:
		return kmsg.TimestampEarliest
	case s.target == Latest || !s.hasEnd:
		return kmsg.TimestampLatest
	}
	return int64(s.target)
}

// startOf is where c starts if it has no offset in its topic.
func (t *Table) startOf(c *Cursor) Start {
	if t.cfg.Start == Latest && c.topic.WasAdded(c.name.Index) {
		return Earliest
	}
	return t.cfg.Start
}

func (t *Table) startSearch(c *Cursor, s search) {
	t.moveTo(c, nowhere, needsOffset)
	c.search = s
}

// startAfresh starts a partition that has no committed offset.
func (t *Table) startAfresh(c *Cursor) {
	if t.cfg.Start == None {
		t.noOffset(c, "there is no committed offset")
		return
	}
	c.failure = nil
	t.startSearch(c, search{target: t.startOf(c), from: NoOffset, anchors: t.cfg.Start != Earliest})
}

// noOffset reports that c cannot go on without a Start, and does so again after a pause.
func (t *Table) noOffset(c *Cursor, why string) {
	t.Rest(c, fmt.Errorf("%s: %w", why, ErrNoOffset))
	t.journal.Report(fmt.Errorf("%v: %w", c.name, c.failure))
}

// search asks a leader for the places that its partitions are searching for.
func (t *Table) search(l *leader) {
	timestampOf := func(c *Cursor) int64 { return c.search.timestamp() }
	t.listOffsets(l, l.searches.take(), timestampOf, func(c *Cursor, offset int64, version int16, err error) {
		if err == nil {
			err = t.found(c, offset, version)
		}
		if err != nil {
			t.Failed(c, kmsg.KeyListOffsets, err)
		}
	})
}

// found ends c's search with the leader's answer, or takes it to its second step. The answer's epoch is
// the leader's own, which no record need have, so the position gets none.
func (t *Table) found(c *Cursor, offset int64, version int16) error {
	s := c.search
	isForTime := s.target > Earliest
	if offset < 0 && s.hasEnd {
		offset = s.end
	}
	switch {
	case isForTime && version == 0:
		return fmt.Errorf("%w: starting from a time needs Kafka 0.10.1", wire.ErrVersion)
	case offset < 0:
		return kmsg.CodeOffsetNotAvailable.Err()
	case isForTime && !s.hasEnd:
		c.search.end = offset
		c.search.hasEnd = true
		return nil
	}
	next := reading
	if s.anchors && t.cfg.Group != "" {
		next = needsAnchor
	}
	t.moveTo(c, Place{offset, NoEpoch}, next)
	c.isOwed = c.isOwed || s.isChosen
	if s.from != NoOffset {
		t.report(c, s.from, offset)
	}
	return nil
}

// WantEnd has the leader asked for the end of a partition that is not being fetched.
func (t *Table) WantEnd(c *Cursor) {
	if !c.wantsEnd {
		c.wantsEnd = true
		t.touch(c)
	}
}

// askEnds asks a leader for the ends that are wanted. Reading does not depend on them.
func (t *Table) askEnds(l *leader) {
	timestampOf := func(*Cursor) int64 { return kmsg.TimestampLatest }
	t.listOffsets(l, l.ends.take(), timestampOf, func(c *Cursor, offset int64, _ int16, err error) {
		c.wantsEnd = false
		if err != nil {
			t.cluster.RefreshSoon()
			return
		}
		t.sawEnd(c, offset)
	})
}

func (t *Table) sawEnd(c *Cursor, end int64) {
	if end >= 0 {
		c.end = end
		c.endAt = t.clock.Now()
	}
}

// listOffsets sends ListOffsets, and calls answer for each cursor that still waits for it.
func (t *Table) listOffsets(l *leader, questions []question, timestampOf func(*Cursor) int64, answer func(c *Cursor, offset int64, version int16, err error)) {
	req := kmsg.NewListOffsetsRequest()
	req.ReplicaID = kmsg.ReplicaIDConsumer
	var topic *kmsg.ListOffsetsRequestTopic
	for i, q := range questions {
		if startsTopic(questions, i) {
			topic = kmsg.Add(&req.Topics)
			topic.Name = q.cursor.name.Topic
		}
		p := kmsg.Add(&topic.Partitions)
		p.PartitionIndex = q.cursor.name.Index
		p.CurrentLeaderEpoch = q.cursor.leader.Epoch
		p.Timestamp = timestampOf(q.cursor)
	}
	resp := kmsg.NewListOffsetsResponse()
	var version int16
	fill := func(v int16) {
		version = v
		if version >= isolationSince {
			req.IsolationLevel = t.cfg.IsolationLevel
		}
	}
	done := func(err error) {
		answers := map[cluster.Partition]*kmsg.ListOffsetsResponsePartitionResponse{}
		for _, topic := range resp.Topics {
			for i := range topic.Partitions {
				answers[cluster.Partition{Topic: topic.Name, Index: topic.Partitions[i].PartitionIndex}] = &topic.Partitions[i]
			}
		}
		t.conclude(questions, func(c *Cursor) {
			p := answers[c.name]
			switch {
			case err != nil:
				answer(c, NoOffset, version, err)
			case p == nil:
				answer(c, NoOffset, version, errLeftOut)
			case len(p.OldStyleOffsets) > 0:
				answer(c, p.OldStyleOffsets[0], version, p.ErrorCode.Err())
			default:
				answer(c, p.Offset, version, p.ErrorCode.Err())
			}
		})
	}
	l.link.Send(conn.Call{Request: req, Response: resp, Fill: fill, Timeout: t.cfg.RequestTimeout, Done: done})
}

var errLeftOut = fmt.Errorf("%w: the answer leaves the partition out", kmsg.CodeOffsetNotAvailable.Err())
