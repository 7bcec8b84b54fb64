package model

import (
	"errors"
	"slices"

	"github.com/kcodec/kcodec/record"
)

// A Transaction is written straight into one log. While it is open, a consumer that reads only what
// is committed stops at its first record.
type Transaction struct {
	partition  *Partition
	producerID int64
	sequence   int32 // of its next record
	state      transactionState
	first      int64 // the offset of its first record; -1 if the log has none of them
	marker     int64 // the offset of its marker; -1 if the log has none
}

type transactionState uint8

const (
	open transactionState = iota
	committed
	aborted
)

// An abortedSpan is an entry in a log's index of aborted transactions.
type abortedSpan struct{ producerID, first, marker int64 }

var (
	errEnded   = errors.New("the transaction has ended")
	errDeleted = errors.New("the transaction's topic has been deleted")
)

// Begin opens a transaction of a new producer.
func (p *Partition) Begin() *Transaction {
	t := &Transaction{partition: p, producerID: p.Topic.cluster.newProducerID(), first: -1, marker: -1}
	p.transactions = append(p.transactions, t)
	p.open = append(p.open, t)
	return t
}

func (t *Transaction) header() record.Batch {
	h := record.NewBatch()
	h.ProducerID = t.producerID
	h.ProducerEpoch = 0
	h.Transactional = true
	return h
}

// Write is [Partition.Write] within the transaction.
func (t *Transaction) Write(records ...record.Record) error {
	if t.state != open {
		return errEnded
	}
	if t.partition.Topic.IsDeleted() {
		return errDeleted
	}
	h := t.header()
	h.BaseSequence = t.sequence
	t.sequence += int32(len(records))
	return t.partition.write(h, records, t)
}

// Commit ends the transaction, and lets its records be read.
func (t *Transaction) Commit() error { return t.end(committed) }

// Abort ends the transaction. A consumer that reads only what is committed is to leave out its records.
func (t *Transaction) Abort() error { return t.end(aborted) }

func (t *Transaction) end(outcome transactionState) error {
	if t.state != open {
		return errEnded
	}
	p := t.partition
	t.state = outcome
	p.open = slices.DeleteFunc(slices.Clone(p.open), func(other *Transaction) bool { return other == t })
	err := t.writeMarker()
	p.Topic.cluster.wakeFetches()
	return err
}

func (t *Transaction) writeMarker() error {
	p := t.partition
	c := p.Topic.cluster
	t.marker = p.end
	kind := record.ControlCommit
	if t.state == aborted {
		kind = record.ControlAbort
	}
	if t.state == aborted && t.first >= 0 {
		p.aborted = append(p.aborted, abortedSpan{t.producerID, t.first, t.marker})
	}
	h := t.header()
	h.Control = true
	c.builder.Reset(h)
	c.builder.AddMarker(c.clock.Now().UnixMilli(), kind, 0)
	return p.appendBuilt(nil)
}

// settle works out the last stable offset. It is always the start of a batch, or the log's end.
func (p *Partition) settle() {
	p.stable = p.end
	for _, t := range p.open {
		if t.first >= 0 && len(p.batches) > 0 {
			p.stable = min(p.stable, max(t.first, p.batches[0].base))
		}
	}
}

// mendTransactions follows a truncation.
func (p *Partition) mendTransactions() {
	end := p.end
	p.aborted = slices.DeleteFunc(slices.Clone(p.aborted), func(span abortedSpan) bool { return span.marker >= end })
	for _, t := range p.transactions {
		if t.first >= end {
			t.first = -1
		}
		if t.marker < end {
			continue
		}
		t.marker = -1
		if t.first >= 0 {
			_ = t.writeMarker() // it has been written once, so it can be again
		}
	}
	p.settle()
}
