package model

import (
	"bytes"
	"sort"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A reading is what a broker has to say about one partition of a Fetch.
type reading struct {
	entry     *entry
	partition *Partition // nil if the broker has none
	code      wire.ErrorCode

	start, stable, end int64      // -1 with an error
	preferred          int32      // the follower to read from, or noBroker
	diverging          epochStart // the last epoch that client and log share, and its end; or -1 and -1

	batches      []batch // from the one with the offset that was asked for, up to the last that may be read
	size         int     // how many of their bytes are sent
	available    int     // the bytes that there are to read, whatever the limits
	listsAborted bool    // the list of aborted transactions is not null
}

func refused(e *entry, code wire.ErrorCode) reading {
	return reading{entry: e, code: code, start: -1, stable: -1, end: -1, preferred: noBroker, diverging: epochStart{noEpoch, -1}}
}

// unknown is the reading of a partition that is refused before any log is looked at.
func unknown(e *entry, code wire.ErrorCode) reading {
	r := refused(e, code)
	r.listsAborted = true
	return r
}

// isUrgent reports whether the client has to act before it can get records.
func (r *reading) isUrgent() bool {
	return r.code != kmsg.CodeNone || r.preferred != noBroker || r.diverging.offset >= 0
}

func (r *reading) isNews() bool {
	return r.isUrgent() || r.size > 0 || r.end != r.entry.toldEnd || r.start != r.entry.toldStart
}

// readPartition makes its checks in Kafka's order, which decides the answer when several apply.
func (f *fetch) readPartition(e *entry, room int, isFirst bool) reading {
	b := f.broker
	p := b.view().topics[e.topic].Partition(e.key.index)
	if p == nil {
		return refused(e, kmsg.CodeUnknownTopicOrPartition)
	}
	r := refused(e, f.checkReplica(p, e))
	r.partition = p
	if r.code != kmsg.CodeNone {
		return r
	}

	offset, lastEpoch := e.asked.FetchOffset, e.asked.LastFetchedEpoch
	hasEpoch := lastEpoch >= 0
	epoch, epochEnd := int32(noEpoch), int64(-1)
	if hasEpoch {
		epoch, epochEnd = p.endOfEpoch(b, lastEpoch)
	}
	r.preferred = f.preferredReplica(p, offset)
	switch {
	case r.preferred != noBroker:
	case offset < p.start, hasEpoch && epochEnd < 0:
		r.code = kmsg.CodeOffsetOutOfRange
		return r
	case hasEpoch && (epoch < lastEpoch || epochEnd < offset):
		r.diverging = epochStart{epoch, epochEnd}
	case offset > p.end:
		r.code = kmsg.CodeOffsetOutOfRange
		return r
	default:
		r.listsAborted = f.req.IsolationLevel == kmsg.IsolationReadCommitted
		r.fill(p.visibleEnd(f.req.IsolationLevel), min(room, int(e.asked.PartitionMaxBytes)), isFirst)
	}
	r.start = p.start
	r.stable = p.stable
	r.end = p.end
	return r
}

// checkReplica says why the broker may not serve its replica. From v11 on, a follower serves any consumer.
func (f *fetch) checkReplica(p *Partition, e *entry) wire.ErrorCode {
	if f.session.usesIDs && p.Topic.ID != e.key.id {
		return kmsg.CodeInconsistentTopicID // the session has resolved the id of an earlier topic
	}
	if code := p.checkEpoch(e.asked.CurrentLeaderEpoch); code != kmsg.CodeNone {
		return code
	}
	if p.Leader != f.broker && f.call.Header.APIVersion < followerReadsSince {
		return kmsg.CodeNotLeaderOrFollower
	}
	return kmsg.CodeNone
}

// preferredReplica is the leader's choice of a follower in the client's rack that has the offset.
func (f *fetch) preferredReplica(p *Partition, offset int64) int32 {
	b, rack := f.broker, f.req.RackID
	if rack == "" || p.Leader != b || b.Rack == rack || offset < p.start || offset > p.end {
		return noBroker
	}
	for _, follower := range b.view().listed {
		if follower.Rack == rack {
			return follower.ID
		}
	}
	return noBroker
}

// fill takes the batches from the one with the entry's offset, up to end. They are cut off at limit,
// even inside a batch. But the first batch of a response is whole, however large it is, and a later
// partition whose first batch does not fit gets nothing.
func (r *reading) fill(end int64, limit int, isFirst bool) {
	p, offset := r.partition, r.entry.asked.FetchOffset
	if offset >= end {
		return
	}
	batches := p.batches[p.batchAt(offset):p.batchAt(end)]
	if len(batches) == 0 {
		return
	}
	firstSize := len(batches[0].raw)
	r.batches = batches
	r.available = batches[len(batches)-1].endPosition() - batches[0].position
	if firstSize > limit && !isFirst {
		r.listsAborted = r.listsAborted && limit <= 0 // Kafka drops the list with a batch that it has begun to read
		return
	}
	r.size = min(r.available, max(limit, firstSize))
}

// records joins the bytes that are sent.
func (r *reading) records() []byte {
	var pieces [][]byte
	for i, left := 0, r.size; left > 0; i++ {
		raw := r.batches[i].raw
		pieces = append(pieces, raw[:min(len(raw), left)])
		left -= len(raw)
	}
	return bytes.Join(pieces, nil)
}

// indexInterval is the default of index.interval.bytes.
const indexInterval = 4096

// abortedTransactions lists those that overlap the records. Kafka finds the records' end in a sparse
// index, so the list goes on for some way after them.
func (r *reading) abortedTransactions() (list []kmsg.FetchResponseAbortedTransaction) {
	p, offset := r.partition, r.entry.asked.FetchOffset
	if r.available == 0 {
		return nil
	}
	reach := r.batches[0].position + r.size + indexInterval
	bound := p.end
	if i := sort.Search(len(p.batches), func(i int) bool { return p.batches[i].position >= reach }); i < len(p.batches) {
		bound = p.batches[i].base
	}
	for _, span := range p.aborted {
		if span.marker >= offset && span.first < bound {
			list = append(list, kmsg.FetchResponseAbortedTransaction{ProducerID: span.producerID, FirstOffset: span.first})
		}
	}
	return list
}
