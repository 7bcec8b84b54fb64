package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// offsetsByIDSince is the first version of OffsetCommit and OffsetFetch with topic ids.
const offsetsByIDSince = 10

// commits are sent one at a time, so that a retry cannot put an old position over a newer one.
type commits struct {
	pending      fifo[*Commit]
	lastCommit   *Commit
	commitRetry  backoff
	autoCommitAt time.Time
	unanchored   []*partition // whose start is to be committed
}

// A Commit is a request to commit offsets. It is retried for up to [Config.RequestTimeout], and ends
// with an [EventCommitted]. Its methods count as calls of its Core.
type Commit struct {
	done bool
	err  error

	entries   []commitEntry
	anchors   inquiry
	deadline  time.Time
	metadata  uint64 // the request whose answer shows that the entries' topics are still the same
	overtaken bool   // by a rebalance, so it needs the next epoch
	last      error  // of the last try
}

type commitEntry struct {
	Partition
	Position
	topic   *topic
	life    int
	unknown bool // to the coordinator
}

// Done reports whether the commit has ended.
func (c *Commit) Done() bool { return c.done }

// Err returns why the commit has failed, or nil.
func (c *Commit) Err() error { return c.err }

// Commit commits the position of every partition. It fails with REBALANCE_IN_PROGRESS if the member
// has given up or lost its partitions, and has no others yet.
func (c *Core) Commit(now time.Time) *Commit {
	c.setTime(now)
	entries := c.positions()
	for _, p := range c.sorted() {
		// If the topic only seems to have been recreated, the coordinator takes the position that p had.
		if p.active && p.position.offset < 0 && len(p.former) > 0 {
			entries = append(entries, p.entry(p.former[len(p.former)-1]))
		}
	}
	return c.commitByHand(entries, nil)
}

// CommitOffsets commits chosen positions, and needs [Config.ManualCommit]. If some of the partitions are
// not assigned, it commits the others, and ends with [ErrNotAssigned].
func (c *Core) CommitOffsets(now time.Time, positions map[Partition]Position) *Commit {
	if c.setTime(now); !c.cfg.ManualCommit {
		return c.commitByHand(nil, errors.New("CommitOffsets needs Config.ManualCommit, or automatic commits would overwrite it"))
	}
	return c.commitByHand(c.entriesOf(positions))
}

func (c *Core) commitByHand(entries []commitEntry, err error) *Commit {
	if refusal := c.mayCommit(); refusal != nil {
		entries, err = nil, errors.Join(err, refusal)
	}
	commit := &Commit{entries: entries, err: err}
	if len(entries) == 0 && err != nil {
		c.endCommit(commit, nil)
		return commit
	}
	return c.push(commit)
}

func (c *Core) mayCommit() error {
	switch _, _, settled := c.member.identity(); {
	case c.closing.stage > committing:
		return ErrClosed
	case c.cfg.Group == "":
		return errors.New("a commit needs Config.Group")
	case c.losses != c.lossesHandled, !settled && len(c.parts) == 0:
		return kmsg.CodeRebalanceInProgress.Err()
	}
	return nil
}

// FillTxnCommit makes req commit positions in the caller's transaction: those given, or with nil, that of
// every partition. It leaves TransactionalID, ProducerID and ProducerEpoch as they are. The member's id and
// generation, with which the coordinator fences a stale member, need v3. Set [Config.ManualCommit].
func (c *Core) FillTxnCommit(req *kmsg.TxnOffsetCommitRequest, positions map[Partition]Position) error {
	entries, err := c.entriesOf(positions)
	if positions == nil {
		entries = c.positions()
	}
	if !c.cfg.ManualCommit {
		err = errors.New("FillTxnCommit needs Config.ManualCommit, or automatic commits would pass the transaction")
	}
	if err = errors.Join(err, c.mayCommit()); err != nil {
		return err
	}
	req.GroupID, req.GroupInstanceID, req.Topics = c.cfg.Group, c.instanceID(), nil
	req.MemberID, req.GenerationID, _ = c.member.identity()
	for _, e := range entries {
		if e.isOfEarlierTopic() {
			return fmt.Errorf("%v: the position is in an earlier topic of that name", e.Partition)
		}
		t := topicEntry(&req.Topics, func(t *kmsg.TxnOffsetCommitRequestTopic) bool { return t.Name == e.Topic })
		t.Name, t.TopicID = e.Topic, e.TopicID
		p := kmsg.Add(&t.Partitions)
		p.PartitionIndex, p.CommittedOffset, p.CommittedLeaderEpoch, p.CommittedMetadata = e.Index, e.Offset, e.place().epoch, wire.Some("")
	}
	return nil
}

func (p *partition) entry(at Position) commitEntry {
	at.TopicID = cmp.Or(at.TopicID, p.id)
	return commitEntry{Partition: p.Partition, Position: at, topic: p.topic, life: p.life}
}

func (c *Core) positions() (entries []commitEntry) {
	for _, p := range c.sorted() {
		if p.active && p.position.offset >= 0 {
			entries = append(entries, p.entry(p.position.in(p.id)))
		}
	}
	return entries
}

func (c *Core) entriesOf(positions map[Partition]Position) (entries []commitEntry, err error) {
	for _, name := range slices.SortedFunc(maps.Keys(positions), Partition.Compare) {
		if p, missing := c.owned(name); missing != nil {
			err = errors.Join(err, missing)
		} else if at := positions[name]; at.Offset < 0 {
			err = errors.Join(err, fmt.Errorf("%v: the offset %d is negative", name, at.Offset))
		} else {
			entries = append(entries, p.entry(at))
		}
	}
	return entries, err
}

func (c *Core) commitsAutomatically() bool { return !c.cfg.ManualCommit && c.cfg.Group != "" }

func (c *Core) autoCommit() {
	if !c.commitsAutomatically() || c.autoCommitAt.After(c.now) || c.pending.len() > 0 || c.closing.begun() {
		return
	}
	c.autoCommitAt = c.now.Add(c.cfg.AutoCommitInterval)
	c.enqueue(c.positions())
}

func (c *Core) enqueue(entries []commitEntry) {
	if len(entries) > 0 {
		c.push(&Commit{entries: entries})
	}
}

// push queues a commit. The time in the queue counts, or commits would pile up while the coordinator is away.
func (c *Core) push(commit *Commit) *Commit {
	commit.deadline, c.lastCommit = c.now.Add(c.cfg.RequestTimeout), commit
	c.pending.push(commit)
	return commit
}

func (c *Core) commitTopics() (names []string) {
	for _, commit := range c.pending.items[c.pending.first:] {
		for _, e := range commit.entries {
			names = append(names, e.Topic)
		}
	}
	return names
}
