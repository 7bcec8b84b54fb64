package model

import (
	"slices"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

// An epochStart is an entry in a replica's table of leader epochs.
type epochStart struct {
	epoch  int32
	offset int64
}

func (p *Partition) noteEpoch(b *batch) {
	n := len(p.epochs)
	if b.epoch != noEpoch && (n == 0 || p.epochs[n-1].epoch != b.epoch) {
		p.epochs = append(p.epochs, epochStart{b.epoch, max(b.base, p.start)})
	}
}

// forgetEpochsBeforeStart keeps the epoch that reaches up to the log's start, and the later ones.
func (p *Partition) forgetEpochsBeforeStart() {
	for len(p.epochs) > 1 && p.epochs[1].offset <= p.start {
		p.epochs = p.epochs[1:]
	}
	if len(p.epochs) > 0 {
		p.epochs = slices.Clone(p.epochs)
		p.epochs[0].offset = p.start
	}
}

// epochsAt returns a broker's table. A follower learns an epoch from its first batch. The leader also
// has its own epoch before it has written in it, and that entry replaces any that has no records.
func (p *Partition) epochsAt(b *Broker) []epochStart {
	table := p.epochs
	n := len(table)
	hasOwnEpoch := n > 0 && table[n-1].epoch >= p.Epoch
	if b != p.Leader || hasOwnEpoch || p.Topic.Legacy {
		return table
	}
	if n > 0 && table[n-1].offset == p.end {
		table = table[:n-1]
	}
	return append(slices.Clip(table), epochStart{p.Epoch, p.end})
}

// endOfEpoch returns the latest epoch that a broker knows, up to the one asked for, and the offset at
// which that ends. Both are -1 if the broker knows neither that epoch nor a later one.
func (p *Partition) endOfEpoch(b *Broker, asked int32) (epoch int32, end int64) {
	table := p.epochsAt(b)
	if asked == noEpoch || len(table) == 0 {
		return noEpoch, -1
	}
	if table[len(table)-1].epoch == asked {
		return asked, p.end
	}
	later := slices.IndexFunc(table, func(e epochStart) bool { return e.epoch > asked })
	switch later {
	case -1:
		return noEpoch, -1
	case 0:
		return asked, table[0].offset
	}
	return table[later-1].epoch, table[later].offset
}

func (b *Broker) offsetsForLeaderEpochs(req *kmsg.OffsetForLeaderEpochRequest, version int16) wire.Response {
	resp := server.ErrorResponse(req, version, kmsg.CodeNone).(*kmsg.OffsetForLeaderEpochResponse)
	for i, t := range req.Topics {
		for j, asked := range t.Partitions {
			p, code := b.led(t.Topic, wire.UUID{}, asked.Partition, asked.CurrentLeaderEpoch)
			out := &resp.Topics[i].Partitions[j]
			out.ErrorCode = code
			if code == kmsg.CodeNone {
				out.LeaderEpoch, out.EndOffset = p.endOfEpoch(b, asked.LeaderEpoch)
			}
		}
	}
	return resp
}
