package group

import (
	"errors"
	"fmt"
	"sort"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// maxFetchBytes limits a response, well below the 100 MiB that a kcodec.Reader accepts.
const maxFetchBytes = 50 << 20

// A leader is what is kept for one broker from fetch to fetch, so that no record costs an allocation.
//
// Delivered records point into a frame and a set. There are two of each: Poll's caller may be
// reading from the one while the other is filled, and is done with it when Poll takes the next delivery.
type leader struct {
	session consumer.FetchSession
	req     kmsg.FetchRequest
	resp    kmsg.FetchResponse

	records, batches record.Scanner
	frame, lentFrame []byte
	set, lentSet     *record.Set
}

func newLeader() *leader {
	l := &leader{set: new(record.Set), lentSet: new(record.Set)}
	codecs := new(compress.Codecs)
	l.records.Decompressor, l.batches.Decompressor = codecs, codecs
	l.batches.IgnoreChecksums = true // it reads only headers that the other Scanner has verified
	return l
}

func (c *Consumer) isolationLevel() int8 {
	if c.cfg.ReadCommitted {
		return kmsg.IsolationReadCommitted
	}
	return kmsg.IsolationReadUncommitted
}

// fetch sends one Fetch for the cursors that have an offset, and delivers what it brings.
func (r *round) fetch() error {
	req, resp := &r.req, &r.resp
	req.Reset()
	req.MaxWaitMs, req.MinBytes, req.MaxBytes = millis(r.cfg.FetchMaxWait), 1, maxFetchBytes
	req.IsolationLevel = r.isolationLevel()
	for _, cur := range r.cursors {
		if cur.Offset >= 0 {
			p := consumer.AddFetch(req, cur.Partition, cur.topicID, cur.Offset, cur.maxBytes)
			p.CurrentLeaderEpoch = r.md.Leaders[cur.Partition].Epoch // so that a deposed leader refuses
		}
	}
	if len(req.Topics) == 0 {
		return nil
	}
	version, err := r.version(r.addr, kmsg.KeyFetch)
	if err != nil {
		return err
	}
	if err := r.client.SendInto(r.ctx, r.addr, version, r.session.Request(req, version), resp, &r.frame); err != nil {
		return err
	}
	if action, err := r.session.Handle(resp); action == consumer.ActionResetSession {
		r.fail(r.cursors[0], err, true) // the next request opens another session
		return nil
	} else if err != nil {
		return err
	}
	lent := false
	for _, t := range resp.Responses {
		for i := range t.Partitions {
			if err := r.ctx.Err(); err != nil { // Poll may not have taken the last delivery, so neither set is free
				return err
			}
			p := &t.Partitions[i]
			switch cur := r.cursor(t.Topic, p.PartitionIndex); consumer.ActionFor(kmsg.KeyFetch, p.ErrorCode) {
			case consumer.ActionNone:
				lent = r.scan(cur, p) || lent
			case consumer.ActionResetOffset:
				r.cfg.Logger.Warn("the offset is out of range", "partition", cur.Partition, "offset", cur.Offset)
				cur.Offset = needsReset
			default:
				r.refuse(cur, kmsg.KeyFetch, p.ErrorCode)
			}
		}
	}
	if lent {
		r.frame, r.lentFrame = r.lentFrame, r.frame
	}
	return nil
}

// scan delivers one partition's records, and reports whether there were any.
func (r *round) scan(cur *cursor, p *kmsg.FetchResponsePartitionData) (lent bool) {
	s := &r.records
	s.Reset(p.Records)
	s.SkipBelow(cur.Offset) // the broker sends whole batches
	if r.cfg.ReadCommitted {
		for _, aborted := range p.AbortedTransactions.V { // it sends aborted ones too
			s.SkipAborted(aborted.ProducerID, aborted.FirstOffset)
		}
	}
	r.set.Reset()
	err := s.AppendAll(r.set)
	records := r.set.Records

	// Markers, aborted records and emptied batches give nothing, but must not be fetched again.
	next, _ := s.NextOffset()
	if len(records) > 0 {
		next = max(next, records[len(records)-1].Offset+1)
		r.set, r.lentSet = r.lentSet, r.set
	}
	switch {
	case next > cur.Offset:
		cur.maxBytes = r.cfg.FetchMaxBytes
		r.deliverByEpoch(cur, p.Records, records, next)
		if errors.Is(err, wire.ErrTooLarge) { // the set is full, and the next fetch brings the rest
			err = nil
		}
	case s.Truncated() && cur.maxBytes < maxFetchBytes: // before Fetch v3, a large batch comes cut off
		cur.maxBytes = min(2*cur.maxBytes, maxFetchBytes)
	case s.Truncated():
		err = fmt.Errorf("%w: the batch at offset %d has more than %d bytes", wire.ErrTooLarge, cur.Offset, cur.maxBytes)
	}
	if err != nil {
		r.fail(cur, err, false)
	}
	return len(records) > 0
}

// deliverByEpoch delivers the records of a set up to the offset next, with a cut wherever the
// leader epoch changes, so that a position among them has the epoch of the record before it.
func (r *round) deliverByEpoch(cur *cursor, set []byte, records []record.Record, next int64) {
	epoch := cur.epoch()
	for r.batches.Reset(set); r.batches.NextBatch() && r.batches.Batch().BaseOffset < next; {
		if b := r.batches.Batch(); b.PartitionLeaderEpoch != epoch {
			if n := sort.Search(len(records), func(i int) bool { return records[i].Offset >= b.BaseOffset }); n > 0 {
				r.advance(cur, records[:n:n], records[n-1].Offset+1, epoch)
				records = records[n:]
			}
			epoch = b.PartitionLeaderEpoch
		}
	}
	r.advance(cur, records, next, epoch)
}
