package main

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

type partition struct {
	batches []record.Batch
	end     int64 // the offset of the next record
}

// append adds a produced set to the log, and returns its first offset.
func (p *partition) append(s *record.Scanner, set []byte, version int16) (int64, error) {
	if err := server.CheckProduce(s, set, version); err != nil {
		return -1, err
	}
	b := *s.Batch()
	b.Raw = bytes.Clone(b.Raw) // it was a view of the frame, which the next frame overwrites
	b.BaseOffset, b.LastOffset = p.end, p.end+b.LastOffset
	if err := record.SetBaseOffset(b.Raw, b.BaseOffset); err != nil {
		return -1, err
	}
	for _, old := range p.batches[max(0, len(p.batches)-1000):] { // a retry comes soon
		if b.ProducerID >= 0 && old.ProducerID == b.ProducerID && old.ProducerEpoch == b.ProducerEpoch && old.BaseSequence == b.BaseSequence {
			return old.BaseOffset, nil // an idempotent producer has sent it again
		}
	}
	p.batches, p.end = append(p.batches, b), b.LastOffset+1
	return b.BaseOffset, nil
}

// produce starts from a refusal, which has an entry for each partition, and fills those in.
func (b *broker) produce(req *kmsg.ProduceRequest, version int16) (_ wire.Response, failure error) {
	resp := server.ErrorResponse(req, version, 0).(*kmsg.ProduceResponse)
	for i, t := range req.TopicData {
		for j, data := range t.PartitionData {
			out := &resp.Responses[i].PartitionResponses[j]
			p, code := b.partition(t.Name, t.TopicID, data.Index)
			err := code.Err()
			if p != nil {
				out.BaseOffset, err = p.append(&b.scanner, data.Records, version)
			}
			if err != nil {
				code, _ = wire.CodeOf(err)
				out.ErrorCode, out.ErrorMessage, failure = cmp.Or(code, kmsg.CodeUnknownServerError), wire.Some(err.Error()), err
			}
		}
	}
	return resp, failure
}

// fetch answers once it has MinBytes, an error, or no more time. Its session id of 0 tells the
// client that there are no fetch sessions.
func (b *broker) fetch(req *kmsg.FetchRequest) wire.Response {
	resp, deadline := kmsg.NewFetchResponse(), time.Now().Add(milliseconds(req.MaxWaitMs))
	b.await(func() bool {
		resp.Reset()
		total, failed := 0, false
		for _, asked := range req.Topics {
			t := kmsg.Add(&resp.Responses)
			t.Topic, t.TopicID = asked.Topic, asked.TopicID
			for _, at := range asked.Partitions {
				p, code := b.partition(asked.Topic, asked.TopicID, at.Partition)
				if p != nil && (at.FetchOffset < 0 || at.FetchOffset > p.end) {
					code = kmsg.CodeOffsetOutOfRange
				}
				out := kmsg.Add(&t.Partitions)
				if out.PartitionIndex, out.ErrorCode, out.HighWatermark = at.Partition, code, -1; code != 0 {
					failed = true
					continue
				}
				out.HighWatermark, out.LastStableOffset, out.LogStartOffset = p.end, p.end, 0
				out.Records = p.read(at.FetchOffset, min(int(at.PartitionMaxBytes), int(req.MaxBytes)-total), total == 0)
				total += len(out.Records)
			}
		}
		return failed || total >= int(req.MinBytes) || !time.Now().Before(deadline)
	})
	return resp
}

// read returns whole batches from the one that has the offset. The first batch of a response goes
// out even if it is over the limit, or the consumer could never get past it.
func (p *partition) read(offset int64, limit int, first bool) (set []byte) {
	from, _ := slices.BinarySearchFunc(p.batches, offset, func(b record.Batch, offset int64) int { return cmp.Compare(b.LastOffset, offset) })
	for _, b := range p.batches[from:] {
		if len(set)+len(b.Raw) > limit && (!first || set != nil) {
			break
		}
		set = append(set, b.Raw...)
	}
	return set
}

func (b *broker) listOffsets(req *kmsg.ListOffsetsRequest, version int16) wire.Response {
	resp := server.ErrorResponse(req, version, 0).(*kmsg.ListOffsetsResponse)
	for i, t := range req.Topics {
		for j, at := range t.Partitions {
			p, code := b.partition(t.Name, wire.UUID{}, at.PartitionIndex)
			out := &resp.Topics[i].Partitions[j]
			if out.ErrorCode = code; p != nil {
				out.Offset, out.Timestamp = p.find(&b.scanner, at.Timestamp)
			}
		}
	}
	return resp
}

// find returns the first record at or after a time, or what a kmsg.Timestamp constant stands for.
func (p *partition) find(s *record.Scanner, when int64) (offset, timestamp int64) {
	switch offset, timestamp = -1, -1; when {
	case kmsg.TimestampLatest:
		return p.end, -1
	case kmsg.TimestampEarliest, kmsg.TimestampEarliestLocal:
		return 0, -1
	}
	for _, b := range p.batches {
		for s.Reset(b.Raw); s.Next(); {
			if r := s.Record(); when >= 0 && r.Timestamp >= when {
				return r.Offset, r.Timestamp
			} else if when == kmsg.TimestampMax && r.Timestamp > timestamp {
				offset, timestamp = r.Offset, r.Timestamp
			}
		}
	}
	return offset, timestamp
}

func milliseconds(n int32) time.Duration { return time.Duration(n) * time.Millisecond }
