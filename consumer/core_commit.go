package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/commit"
	"github.com/kcodec/kcodec/consumer/internal/journal"
	"github.com/kcodec/kcodec/consumer/internal/position"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A Commit is a request to commit offsets. It is retried for up to [Config.RequestTimeout], and ends
// with an [EventCommitted]. Commits end in order, and those that wait go out as one request. Each
// partition is stored or fails on its own. A Commit's methods count as calls of its Core.
type Commit struct {
	isDone bool
	err    error // before it is done: about what was left out of it

	ticket  *commit.Ticket
	anchors position.Anchors
}

// Done reports whether the commit has ended.
func (c *Commit) Done() bool { return c.isDone }

// Err returns why the commit has failed, or nil.
func (c *Commit) Err() error { return c.err }

// Commit commits the position of every partition. It fails with REBALANCE_IN_PROGRESS if the member
// has given up or lost its partitions, and has no others yet.
func (c *Core) Commit(now time.Time) *Commit {
	c.setTime(now)
	entries := c.allEntries()
	for _, cursor := range c.positions.All() {
		// If the topic only seems to have been recreated, the coordinator takes the position that it had.
		if former, ok := cursor.Former(); ok && cursor.IsKnown() {
			entries = append(entries, c.entry(cursor, former))
		}
	}
	return c.commitByHand(entries, true, nil)
}

// CommitOffsets commits chosen positions, and needs [Config.ManualCommit]. If some of the partitions are
// not assigned, it commits the others, and ends with [ErrNotAssigned].
func (c *Core) CommitOffsets(now time.Time, positions map[Partition]Position) *Commit {
	c.setTime(now)
	if !c.cfg.ManualCommit {
		return c.commitByHand(nil, false, errors.New("CommitOffsets needs Config.ManualCommit, or automatic commits would overwrite it"))
	}
	entries, err := c.entriesOf(positions)
	return c.commitByHand(entries, false, err)
}

// FillTxnCommit makes req commit positions in the caller's transaction: those given, or with nil, that of
// every partition. It leaves TransactionalID, ProducerID and ProducerEpoch as they are. The member's id and
// generation, with which the coordinator fences a stale member, need v3. Set [Config.ManualCommit].
func (c *Core) FillTxnCommit(req *kmsg.TxnOffsetCommitRequest, positions map[Partition]Position) error {
	entries, err := c.entriesOf(positions)
	if positions == nil {
		entries = c.allEntries()
	}
	if !c.cfg.ManualCommit {
		err = errors.New("FillTxnCommit needs Config.ManualCommit, or automatic commits would pass the transaction")
	}
	if err := joinErrors(err, c.mayCommit()); err != nil {
		return err
	}
	member := c.member.identity()
	req.GroupID = c.cfg.Group
	req.MemberID = member.ID
	req.GroupInstanceID = member.InstanceID
	req.GenerationID = member.Epoch
	req.Topics = nil
	for _, e := range entries {
		if !c.positions.Find(e.Partition).Topic().Is(e.In) {
			return aboutPartition(Partition(e.Partition), errors.New("the position is in an earlier topic of that name"))
		}
		t := topicEntry(&req.Topics, func(t *kmsg.TxnOffsetCommitRequestTopic) bool { return t.Name == e.Partition.Topic })
		t.Name = e.Partition.Topic
		t.TopicID = e.In.ID
		p := kmsg.Add(&t.Partitions)
		p.PartitionIndex = e.Partition.Index
		p.CommittedOffset = e.Mark.Offset
		p.CommittedLeaderEpoch = e.Mark.Epoch
		p.CommittedMetadata = wire.Some(e.Mark.Metadata)
	}
	return nil
}

// commitByHand starts a commit of the application's. Err is about what has been left out of it.
func (c *Core) commitByHand(entries []commit.Entry, isAll bool, err error) *Commit {
	if refusal := c.mayCommit(); refusal != nil {
		entries = nil
		err = joinErrors(err, refusal)
	}
	result := &Commit{err: err}
	if len(entries) == 0 && err != nil {
		c.endCommit(result)
		return result
	}
	c.startCommit(result, entries, isAll)
	c.settle()
	return result
}

func (c *Core) mayCommit() error {
	isBetweenAssignments := !c.member.identity().IsSettled && !c.isHolding()
	switch {
	case c.closing.hasCommitted():
		return ErrClosed
	case c.cfg.Group == "":
		return errors.New("a commit needs Config.Group")
	case c.handover.hasUnhandledLoss(), isBetweenAssignments:
		return kmsg.CodeRebalanceInProgress.Err()
	}
	return nil
}

func (c *Core) entry(cursor *position.Cursor, at position.Mark) commit.Entry {
	in := cursor.Incarnation()
	in.ID = cmp.Or(at.TopicID, in.ID)
	at.TopicID = in.ID
	at.Metadata = cmp.Or(at.Metadata, c.cfg.CommitMetadata)
	return commit.Entry{Partition: cursor.Name(), Mark: at, In: in}
}

func (c *Core) allEntries() (entries []commit.Entry) {
	for _, cursor := range c.positions.All() {
		if at, ok := cursor.ToCommit(); ok && cursor.IsKnown() {
			entries = append(entries, c.entry(cursor, at))
		}
	}
	return entries
}

// entriesOf returns the positions that can be committed, and the first cause of each kind for the others.
func (c *Core) entriesOf(positions map[Partition]Position) (entries []commit.Entry, err error) {
	var missing, invalid error
	for _, p := range slices.SortedFunc(maps.Keys(positions), Partition.Compare) {
		at := positions[p]
		cursor, err := c.owned(p)
		switch {
		case err != nil:
			missing = cmp.Or(missing, err)
		case at.Offset < 0:
			invalid = cmp.Or(invalid, aboutPartition(p, fmt.Errorf("the offset %d is negative", at.Offset)))
		case len(at.Metadata) > math.MaxInt16: // the whole request could not be encoded
			invalid = cmp.Or(invalid, aboutPartition(p, kmsg.CodeOffsetMetadataTooLarge.Err()))
		default:
			entries = append(entries, c.entry(cursor, at.mark()))
		}
	}
	return entries, joinErrors(missing, invalid)
}

// joinErrors is errors.Join on one line.
func joinErrors(first, second error) error {
	if first == nil || second == nil {
		return cmp.Or(first, second)
	}
	return fmt.Errorf("%w; %w", first, second)
}

// mayAutoCommit reports whether a Poll would commit, once the interval has passed. While closing, that
// is only for the partitions that are kept waiting by others.
func (c *Core) mayAutoCommit() bool {
	isOfUse := !c.closing.hasBegun() || c.supply.LeavingOnLoan() > 0
	return c.cfg.commitsAutomatically() && isOfUse && c.commits.IsIdle()
}

func (c *Core) autoCommit() {
	if c.attendance.isAutoCommitDue() && c.mayAutoCommit() {
		c.attendance.noteAutoCommit()
		c.commitAutomatically()
	}
}

// commitAutomatically commits all positions, unless that is the application's job.
func (c *Core) commitAutomatically() {
	if !c.cfg.commitsAutomatically() {
		return
	}
	if entries := c.allEntries(); len(entries) > 0 {
		c.startCommit(new(Commit), entries, true)
	}
}

func (c *Core) startCommit(result *Commit, entries []commit.Entry, isAll bool) {
	result.ticket = c.commits.Add(entries, isAll)
	c.openCommits.Push(result)
}

// settleCommits starts the commits that positions need, and passes on the outcome of those that have ended.
func (c *Core) settleCommits() (acted bool) {
	if anchors, ok := c.positions.TakeAnchors(); ok && !c.closing.hasBegun() {
		var entries []commit.Entry
		for _, cursor := range anchors.Cursors() {
			entries = append(entries, c.entry(cursor, cursor.Processed()))
		}
		c.startCommit(&Commit{anchors: anchors}, entries, false)
		acted = true
	}
	if leftovers := c.positions.TakeLeftovers(); len(leftovers) > 0 && c.cfg.commitsAutomatically() {
		var entries []commit.Entry
		for _, l := range leftovers {
			entries = append(entries, c.entry(l.Cursor, l.Mark))
		}
		c.startCommit(new(Commit), entries, true)
		acted = true
	}
	for _, e := range c.commits.TakeStored() {
		c.positions.Stored(e.Partition, e.Mark)
	}
	for c.openCommits.Len() > 0 && c.openCommits.Peek().ticket.IsDone() {
		result, _ := c.openCommits.Pop()
		c.positions.Anchored(result.anchors, result.ticket.FailureOf, c.member.isInGroup())
		result.err = joinErrors(result.err, result.ticket.Err())
		c.endCommit(result)
		acted = true
	}
	return acted
}

func (c *Core) endCommit(result *Commit) {
	*result = Commit{isDone: true, err: journal.Printable(result.err)}
	c.events.push(Event{Kind: EventCommitted, Commit: result, Err: result.err})
}
