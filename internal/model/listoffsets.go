package model

import (
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

// specialTimestamps has the first version of ListOffsets for each timestamp that is no time.
var specialTimestamps = map[int64]int16{
	kmsg.TimestampLatest:                0,
	kmsg.TimestampEarliest:              0,
	kmsg.TimestampMax:                   7,
	kmsg.TimestampEarliestLocal:         8,
	kmsg.TimestampLatestTiered:          9,
	kmsg.TimestampEarliestPendingUpload: 11,
}

// A found is what ListOffsets says of a partition.
type found struct {
	offset, timestamp int64
	epoch             int32
}

var notFound = found{offset: -1, timestamp: -1, epoch: noEpoch}

func (b *Broker) listOffsets(req *kmsg.ListOffsetsRequest, version int16) wire.Response {
	timesNamed := map[partitionKey]int{}
	for _, t := range req.Topics {
		for _, asked := range t.Partitions {
			timesNamed[partitionKey{name: t.Name, index: asked.PartitionIndex}]++
		}
	}
	resp := server.ErrorResponse(req, version, kmsg.CodeNone).(*kmsg.ListOffsetsResponse)
	for i, t := range req.Topics {
		for j, asked := range t.Partitions {
			p, code := b.led(t.Name, wire.UUID{}, asked.PartitionIndex, asked.CurrentLeaderEpoch)
			since, isSpecial := specialTimestamps[asked.Timestamp]
			out := &resp.Topics[i].Partitions[j]
			switch {
			case timesNamed[partitionKey{name: t.Name, index: asked.PartitionIndex}] > 1:
				out.ErrorCode = kmsg.CodeInvalidRequest
			case asked.Timestamp < 0 && (!isSpecial || version < since):
				out.ErrorCode = kmsg.CodeUnsupportedVersion
			case code != kmsg.CodeNone:
				out.ErrorCode = code
			default:
				at := p.find(&b.cluster.scanner, asked.Timestamp, req.IsolationLevel)
				out.Offset = at.offset
				out.Timestamp = at.timestamp
				out.LeaderEpoch = at.epoch
			}
		}
	}
	return resp
}

// visibleEnd returns the offset that a consumer cannot read at yet.
func (p *Partition) visibleEnd(isolation int8) int64 {
	if isolation == kmsg.IsolationReadCommitted {
		return p.stable
	}
	return p.end
}

func (p *Partition) find(s *record.Scanner, timestamp int64, isolation int8) found {
	at := notFound
	switch timestamp {
	case kmsg.TimestampLatest:
		// The epoch is the leader's, whether or not any record has it.
		return found{offset: p.visibleEnd(isolation), timestamp: -1, epoch: p.Epoch}
	case kmsg.TimestampEarliest, kmsg.TimestampEarliestLocal:
		at.offset = p.start
		if table := p.epochsAt(p.Leader); len(table) > 0 {
			at.epoch = table[0].epoch
		}
		return at
	case kmsg.TimestampLatestTiered, kmsg.TimestampEarliestPendingUpload:
		return notFound
	case kmsg.TimestampMax:
		for i := range p.batches {
			timestamp = max(timestamp, p.batches[i].maxTimestamp)
		}
	}
	at = p.firstSince(s, timestamp)
	if at.offset >= p.visibleEnd(isolation) {
		return notFound
	}
	return at
}

// firstSince finds the first record with that timestamp or a later one. Markers count too.
func (p *Partition) firstSince(s *record.Scanner, timestamp int64) found {
	s.ControlRecords = true
	defer func() { s.ControlRecords = false }()
	for i := range p.batches {
		b := &p.batches[i]
		if b.maxTimestamp < timestamp {
			continue
		}
		s.Reset(b.raw)
		for s.Next() {
			if r := s.Record(); r.Offset >= p.start && r.Timestamp >= timestamp {
				return found{offset: r.Offset, timestamp: r.Timestamp, epoch: b.epoch}
			}
		}
	}
	return notFound
}
