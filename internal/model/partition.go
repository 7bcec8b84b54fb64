package model

import (
	"bytes"
	"fmt"
	"slices"
	"sort"

	"github.com/kcodec/kcodec/record"
)

// A Partition is a log, and who leads it.
//
// A snapshot copies the struct and shares the slices, so their elements are never overwritten: they
// are appended to, or replaced, or cut with their capacity.
type Partition struct {
	Topic *Topic
	Index int32

	Leader *Broker // nil if there is none; see Elect
	Epoch  int32   // the leader's; it rises with every election

	start, end int64 // the first offset that can be read, and the next to be written
	stable     int64 // the first offset of an open transaction, or else end

	batches []batch      // those that reach past start, with no gaps
	epochs  []epochStart // of those batches; both fields rise
	aborted []abortedSpan

	transactions []*Transaction // all that have begun here
	open         []*Transaction // those of them that have not ended
	producers    map[int64]*producer
}

// A batch is a batch of the log, or a message of magic 1.
type batch struct {
	base, next   int64 // its first offset, and the one after its last
	raw          []byte
	position     int   // the bytes of the log before it, counted from any earlier batch
	epoch        int32 // of the leader that wrote it, or noEpoch
	maxTimestamp int64
	sequence     sequence
	txn          *Transaction // nil outside one
}

// String returns a name such as "orders-0".
func (p *Partition) String() string { return fmt.Sprintf("%s-%d", p.Topic.Name, p.Index) }

// Start returns the log's first offset.
func (p *Partition) Start() int64 { return p.start }

// End returns the offset of the next record, which is also the high watermark.
func (p *Partition) End() int64 { return p.end }

// Elect makes a broker the leader in the next epoch. With nil, the partition has no leader.
func (p *Partition) Elect(leader *Broker) {
	p.elect(leader)
	p.Topic.cluster.wakeFetches()
}

func (p *Partition) elect(leader *Broker) {
	p.Leader = leader
	p.Epoch++
}

func (p *Partition) leaderID() int32 {
	if p.Leader == nil {
		return noBroker
	}
	return p.Leader.ID
}

// batchAt returns the index of the batch that has an offset, or the number of batches for the log's end.
func (p *Partition) batchAt(offset int64) int {
	return sort.Search(len(p.batches), func(i int) bool { return p.batches[i].next > offset })
}

// endPosition is the position of the batch that follows.
func (b *batch) endPosition() int { return b.position + len(b.raw) }

// append adds a batch of magic 2 whose offsets start at 0, and returns its first offset in the log.
func (p *Partition) append(h *record.Batch, txn *Transaction) (int64, error) {
	b := batch{
		base:         p.end,
		next:         p.end + h.LastOffset + 1,
		raw:          bytes.Clone(h.Raw),
		epoch:        p.Epoch,
		maxTimestamp: h.MaxTimestamp,
		sequence:     sequenceOf(h),
		txn:          txn,
	}
	if err := record.SetBaseOffset(b.raw, b.base); err != nil {
		return -1, err
	}
	if err := record.SetLeaderEpoch(b.raw, b.epoch); err != nil {
		return -1, err
	}
	p.extend(b)
	return b.base, nil
}

// extend puts a batch at the log's end.
func (p *Partition) extend(b batch) {
	if n := len(p.batches); n > 0 {
		b.position = p.batches[n-1].endPosition()
	}
	p.batches = append(p.batches, b)
	p.end = b.next
	p.noteEpoch(&b)
	p.noteProducer(&b)
	if b.txn != nil && b.txn.first < 0 {
		b.txn.first = b.base
	}
	p.settle()
	for _, l := range p.Topic.cluster.ledgers {
		l.written(p, &b)
	}
}

// Truncate is an unclean election: the new leader lacks the batch that has offset, and all later ones.
// A transaction that loses only its marker gets it again.
func (p *Partition) Truncate(offset int64, leader *Broker) {
	if kept := p.batchAt(offset); kept < len(p.batches) {
		p.end = p.batches[kept].base
		p.start = min(p.start, p.end)
		p.batches = slices.Clip(p.batches[:kept])
	}
	p.epochs = nil
	p.producers = nil
	for i := range p.batches {
		p.noteEpoch(&p.batches[i])
		p.noteProducer(&p.batches[i])
	}
	p.elect(leader)
	for _, l := range p.Topic.cluster.ledgers {
		l.truncated(p)
	}
	p.mendTransactions()
	p.Topic.cluster.wakeFetches()
}

// DeleteBefore moves the log's start up to offset, as retention does. That may be inside a batch.
func (p *Partition) DeleteBefore(offset int64) {
	p.start = max(p.start, min(offset, p.end))
	p.batches = p.batches[p.batchAt(p.start):]
	p.forgetEpochsBeforeStart()
	p.settle()
	for _, l := range p.Topic.cluster.ledgers {
		l.trim(p)
	}
	p.Topic.cluster.wakeFetches()
}
