package position

import (
	"fmt"
	"log/slog"
	"slices"

	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/kmsg"
)

// A leader that lacks records which an earlier one had gives their offsets to other records. The
// leader epoch of the last record read shows that (KIP-320): the leader tells where that epoch ends in
// its log. From v12 each Fetch asks; before, OffsetForLeaderEpoch does after each change of leader.

const epochsKept = 16

// epochs is what a cursor knows of the leader epochs of its records.
type epochs struct {
	starts      []Place   // where the latest epochs that were fetched begin, in order
	isChecked   bool      // by OffsetForLeaderEpoch, with the present leader
	isDoubted   bool      // the position was out of range, and its epoch has been looked into since
	behindSince pace.Time // the leader's epoch has been below the position's since then; or 0
}

// note takes in a batch that begins at start, and follows a record of the epoch before.
func (e *epochs) note(start Place, before int32) {
	isLatest := len(e.starts) == 0 || e.starts[len(e.starts)-1].Epoch < start.Epoch
	if start.Epoch != NoEpoch && start.Epoch != before && isLatest {
		e.starts = cluster.AppendLast(e.starts, start, epochsKept)
	}
}

// A setback is a leader's word that its log does not have the place that was to be fetched.
type setback struct {
	isOutOfRange bool
	hadEpoch     bool  // the Fetch that was out of range
	epochEnd     Place // otherwise: the leader's latest epoch up to the cursor's, and where that ends
}

// leaderIsBehind reports whether c has records from a later leader than the one that it knows, which
// would call them out of range.
func (c *Cursor) leaderIsBehind() bool {
	return c.leader.Epoch != NoEpoch && c.leader.Epoch < c.fetched.Epoch
}

// weighEpoch gives up an epoch for which no leader turns up. It is from another cluster.
func (t *Table) weighEpoch(c *Cursor) {
	e := &c.epochs
	switch {
	case !c.leaderIsBehind() || c.leader.Node < 0:
		e.behindSince = 0
	case e.behindSince == 0:
		e.behindSince = t.clock.Now()
	case t.cluster.HasLasted(e.behindSince) && c.processed.Offset == c.fetched.Offset:
		t.journal.Log(slog.LevelWarn, "no broker knows the position's leader epoch; going by its offset alone", slog.Any("partition", c.name))
		c.forgetEpochs()
	}
}

func (c *Cursor) forgetEpochs() {
	c.processed.Epoch = NoEpoch
	c.fetched.Epoch = NoEpoch
	c.epochs = epochs{}
}

// NeedsCheck reports whether the position must be checked before a Fetch that cannot do so itself.
func (c *Cursor) NeedsCheck() bool { return !c.epochs.isChecked && c.fetched.Epoch != NoEpoch }

// Check has the leader asked whether its log has the position.
func (t *Table) Check(c *Cursor) {
	c.phase = needsCheck
	t.suspend(c)
}

// OutOfRange takes a leader's word that a Fetch was before the start of its log or after the end.
// The Fetch has carried the position's epoch if hadEpoch.
func (t *Table) OutOfRange(c *Cursor, hadEpoch bool) {
	if !hadEpoch && c.fetched.Epoch != NoEpoch && !c.epochs.isDoubted {
		c.epochs.isDoubted = true // a truncation would give the exact place to go on from
		t.Check(c)
		return
	}
	t.suffer(c, &setback{isOutOfRange: true, hadEpoch: hadEpoch})
}

// Diverged takes a leader's word that its latest epoch up to the position's ends at epochEnd.
func (t *Table) Diverged(c *Cursor, epochEnd Place) {
	if !c.isPartedBy(epochEnd) {
		t.Failed(c, kmsg.KeyFetch, fmt.Errorf("%w: the diverging epoch %d and offset %d do not fit the position",
			kmsg.CodeOffsetNotAvailable.Err(), epochEnd.Epoch, epochEnd.Offset))
		return
	}
	t.suffer(c, &setback{epochEnd: epochEnd})
}

// isPartedBy reports whether the end of an epoch in a leader's log can be right, and shows that the log
// lacks the last record fetched.
func (c *Cursor) isPartedBy(epochEnd Place) bool {
	isSound := epochEnd.Offset >= 0 && epochEnd.Epoch >= 0 && epochEnd.Epoch <= c.fetched.Epoch
	return isSound && (epochEnd.Epoch < c.fetched.Epoch || epochEnd.Offset < c.fetched.Offset)
}

// suffer applies a setback once the application has had all that was fetched.
func (t *Table) suffer(c *Cursor, s *setback) {
	if c.processed.Offset >= c.fetched.Offset {
		t.apply(c, s)
		return
	}
	c.setback = s
	t.suspend(c)
}

func (t *Table) apply(c *Cursor, s *setback) {
	switch {
	case !s.isOutOfRange:
		t.goBack(c, s.epochEnd)
	case s.hadEpoch: // a leader that keeps no epochs for the log says the same, so try the offset alone
		c.forgetEpochs()
		t.Rewind(c)
	default:
		t.reset(c)
	}
}

// reset leaves a position that is out of range.
func (t *Table) reset(c *Cursor) {
	from := c.fetched.Offset
	if t.cfg.Start == None {
		t.noOffset(c, fmt.Sprintf("the offset %d is out of range", from))
		return
	}
	t.journal.Log(slog.LevelWarn, "the offset is out of range", slog.Any("partition", c.name), slog.Int64("offset", from))
	t.startSearch(c, search{target: t.cfg.Start, from: from, left: c.lastPlace(), anchors: t.cfg.Start != Earliest})
	t.Rest(c, fmt.Errorf("%v: %w", kmsg.KeyFetch, kmsg.CodeOffsetOutOfRange.Err()))
}

// goBack moves c to where its records and the leader's part.
func (t *Table) goBack(c *Cursor, epochEnd Place) {
	from := c.fetched.Offset
	to := Place{min(epochEnd.Offset, from), epochEnd.Epoch}
	starts := c.epochs.starts
	if i := slices.IndexFunc(starts, func(s Place) bool { return s.Epoch > epochEnd.Epoch }); i >= 0 {
		to.Offset = min(to.Offset, max(starts[i].Offset, 0)) // the logs part no later than there
		starts = starts[:i]
	}
	if t.cfg.Start == None {
		t.noOffset(c, fmt.Sprintf("the log has been truncated from offset %d to %d", from, to.Offset))
		return
	}
	if n := len(starts); n > 0 && starts[n-1].Offset < to.Offset {
		to.Epoch = starts[n-1].Epoch // which the leader may lack too
	}
	if to.Offset == 0 {
		to.Epoch = NoEpoch
	}
	t.journal.Log(slog.LevelWarn, "the log has been truncated", slog.Any("partition", c.name), slog.Int64("from", from), slog.Int64("to", to.Offset))
	t.report(c, from, to.Offset)
	t.moveTo(c, to, reading)
	c.epochs.starts = starts
	t.Rest(c, nil)
}

// checkEpochs sends OffsetForLeaderEpoch. A broker that is too old for it cannot tell.
func (t *Table) checkEpochs(l *leader) {
	questions := l.checks.take()
	if _, err := l.link.Version(kmsg.KeyOffsetForLeaderEpoch, false); err != nil {
		t.conclude(questions, (*Cursor).passCheck)
		t.leaders.wake(l)
		return
	}
	req := kmsg.NewOffsetForLeaderEpochRequest()
	req.ReplicaID = kmsg.ReplicaIDConsumer
	var topic *kmsg.OffsetForLeaderEpochRequestTopic
	for i, q := range questions {
		if startsTopic(questions, i) {
			topic = kmsg.Add(&req.Topics)
			topic.Topic = q.cursor.name.Topic
		}
		p := kmsg.Add(&topic.Partitions)
		p.Partition = q.cursor.name.Index
		p.CurrentLeaderEpoch = q.cursor.leader.Epoch
		p.LeaderEpoch = q.cursor.fetched.Epoch
	}
	resp := kmsg.NewOffsetForLeaderEpochResponse()
	done := func(err error) {
		answers := map[cluster.Partition]*kmsg.OffsetForLeaderEpochResponseEpochEndOffset{}
		for _, topic := range resp.Topics {
			for i := range topic.Partitions {
				answers[cluster.Partition{Topic: topic.Topic, Index: topic.Partitions[i].Partition}] = &topic.Partitions[i]
			}
		}
		t.conclude(questions, func(c *Cursor) { t.checked(c, answers[c.name], err) })
	}
	l.link.Send(conn.Call{Request: req, Response: resp, Timeout: t.cfg.RequestTimeout, Done: done})
}

func (t *Table) checked(c *Cursor, answer *kmsg.OffsetForLeaderEpochResponseEpochEndOffset, err error) {
	if err == nil && answer == nil {
		err = errLeftOut
	}
	if err == nil {
		err = answer.ErrorCode.Err()
	}
	if err != nil {
		t.Failed(c, kmsg.KeyOffsetForLeaderEpoch, err)
		return
	}
	if epochEnd := (Place{answer.EndOffset, answer.LeaderEpoch}); c.isPartedBy(epochEnd) {
		t.suffer(c, &setback{epochEnd: epochEnd})
		return
	}
	c.passCheck()
}

func (c *Cursor) passCheck() {
	c.phase = reading
	c.epochs.isChecked = true
}
