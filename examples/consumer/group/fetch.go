package group

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// maxFetchBytes limits a response, well below the 100 MiB that a kcodec.Reader accepts.
const maxFetchBytes = 50 << 20

// scanners keeps decompressors and their buffers from one fetch to the next.
var scanners = sync.Pool{New: func() any { return &record.Scanner{Decompressor: new(compress.Codecs)} }}

func (c *Consumer) isolationLevel() int8 {
	if c.cfg.ReadCommitted {
		return 1
	}
	return 0
}

// fetch sends one Fetch for the cursors that have an offset, and delivers what it brings.
func (r *round) fetch() error {
	req, resp := kmsg.NewFetchRequest(), kmsg.NewFetchResponse()
	req.MaxWaitMs, req.MinBytes, req.MaxBytes = millis(r.cfg.FetchMaxWait), 1, maxFetchBytes
	req.IsolationLevel = r.isolationLevel()
	var t *kmsg.FetchRequestTopic
	for _, cur := range r.cursors {
		if cur.offset == noOffset {
			continue
		}
		if t == nil || t.Topic != cur.Topic {
			t = kmsg.Add(&req.Topics)
			t.Topic, t.TopicID = cur.Topic, r.md.IDs[cur.Topic] // the version sends one of the two
		}
		p := kmsg.Add(&t.Partitions)
		p.Partition, p.FetchOffset, p.PartitionMaxBytes = cur.Index, cur.offset, cur.maxBytes
		p.CurrentLeaderEpoch = r.md.Leaders[cur.Partition].Epoch // so that a deposed leader refuses
	}
	if t == nil {
		return nil
	}
	version, err := r.client.Version(r.g.ctx, r.addr, kmsg.KeyFetch, r.md)
	if err != nil {
		return err
	}
	if err := r.client.Send(r.g.ctx, r.addr, version, req, resp); err != nil {
		return err
	}
	for _, t := range resp.Responses {
		for _, p := range t.Partitions {
			switch cur := r.cursor(r.md.Name(t.Topic, t.TopicID), p.PartitionIndex); {
			case cur == nil || cur.offset == noOffset: // not asked for
			case p.ErrorCode == kmsg.CodeOffsetOutOfRange:
				r.cfg.Logger.Warn("the offset is out of range", "partition", cur.Partition, "offset", cur.offset)
				cur.offset = noOffset
			case p.ErrorCode != kmsg.CodeNone:
				r.fail(cur, p.ErrorCode.Err())
			default:
				if err := r.scan(cur, &p); err != nil {
					r.fail(cur, err)
				} else {
					cur.failures = 0
				}
			}
		}
	}
	return resp.ErrorCode.Err()
}

// scan delivers one partition's records, as many at a time as a Poll may return.
func (r *round) scan(cur *cursor, p *kmsg.FetchResponsePartitionData) error {
	s := scanners.Get().(*record.Scanner)
	defer scanners.Put(s)
	s.Reset(p.Records)
	s.SkipBelow(cur.offset) // the broker sends whole batches
	if r.cfg.ReadCommitted {
		for _, aborted := range p.AbortedTransactions.V { // it sends aborted ones too
			s.SkipAborted(aborted.ProducerID, aborted.FirstOffset)
		}
	}

	asked, position := cur.offset, cur.offset
	var records []Record
	for s.Next() {
		if len(records) == r.cfg.MaxPollRecords {
			if !r.advance(cur, position, records) {
				return nil
			}
			records = nil
		}
		records = append(records, Record{Partition: cur.Partition, Record: clone(s.Record())})
		position = s.Record().Offset + 1
	}
	// Markers, aborted records and emptied batches give nothing, but must not be fetched again.
	if next, ok := s.NextOffset(); ok {
		position = max(position, next)
	}

	if position > asked {
		cur.maxBytes = r.cfg.FetchMaxBytes
		r.advance(cur, position, records)
	} else if s.Truncated() { // before Fetch v3, a batch larger than maxBytes comes cut off
		if cur.maxBytes >= maxFetchBytes {
			return fmt.Errorf("%w: the batch at offset %d has more than %d bytes", wire.ErrTooLarge, asked, cur.maxBytes)
		}
		cur.maxBytes = min(2*cur.maxBytes, maxFetchBytes)
	}
	return s.Err()
}

// clone copies a record out of the Scanner's buffers. Nil, which is null, stays nil.
func clone(r *record.Record) record.Record {
	c := record.Record{Offset: r.Offset, Timestamp: r.Timestamp, Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value)}
	for _, h := range r.Headers {
		c.Headers = append(c.Headers, record.Header{Key: bytes.Clone(h.Key), Value: bytes.Clone(h.Value)})
	}
	return c
}
