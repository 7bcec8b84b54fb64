package sharemodel

import (
	"fmt"
	"sort"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// A State is where an offset stands with the group.
type State uint8

// The states. Kafka calls the last three ARCHIVED.
const (
	Available State = iota
	Acquired
	Accepted
	Rejected
	Gap
	Dropped // at the delivery limit
)

// An Offset is a record or a transaction marker, and the group's state for it.
type Offset struct {
	State      State
	Deliveries int16
	IsMarker   bool

	owner     string
	expiresAt time.Time
}

// A Partition is a log that starts at offset 0, and the group's state for it.
type Partition struct {
	Topic   *Topic
	Index   int32
	Leader  *Broker // or nil
	Offsets []Offset

	cluster    *Cluster
	epoch      int32
	batches    []batch
	start, end int // of the offsets in flight: the first that is not finished, and the first never delivered
}

type batch struct {
	first, end int
	data       []byte
}

// Value returns that of a record: its partition and offset, filled up to the size with zero bytes.
func (p *Partition) Value(offset int64, size int) []byte {
	value := fmt.Appendf(nil, "%s-%d@%d", p.Topic.Name, p.Index, offset)
	return append(value, make([]byte, max(size-len(value), 0))...)
}

// Write appends a batch of n records, and returns the log's own bytes of it.
func (p *Partition) Write(n, size int, codec record.Compression) []byte {
	h := record.NewBatch()
	h.BaseOffset = int64(len(p.Offsets))
	h.Compression = codec
	b := record.Builder{Compressor: p.cluster.Compressor}
	b.Reset(h)
	for i := range int64(n) {
		b.Add(0, nil, p.Value(h.BaseOffset+i, size))
	}
	return p.append(&b, Offset{})
}

// WriteMarker appends the end of a transaction.
func (p *Partition) WriteMarker() {
	h := record.NewBatch()
	h.BaseOffset = int64(len(p.Offsets))
	h.ProducerID = 1
	h.ProducerEpoch = 0
	h.Transactional = true
	h.Control = true
	var b record.Builder
	b.Reset(h)
	b.AddMarker(0, record.ControlCommit, 0)
	p.append(&b, Offset{IsMarker: true})
}

func (p *Partition) append(b *record.Builder, each Offset) []byte {
	first := len(p.Offsets)
	for range b.Count() {
		p.Offsets = append(p.Offsets, each)
	}
	data, err := b.AppendTo(nil)
	if err != nil {
		p.cluster.violate("a batch cannot be built: %v", err)
	}
	p.batches = append(p.batches, batch{first: first, end: len(p.Offsets), data: data})
	return data
}

// Count returns how many offsets are in a state.
func (p *Partition) Count(state State) (n int) {
	for i := range p.Offsets {
		if p.Offsets[i].State == state {
			n++
		}
	}
	return n
}

// Elect makes a broker the leader, or none. Acquisitions are not stored, so they are undone.
func (p *Partition) Elect(leader *Broker) {
	p.Leader = leader
	p.epoch++
	for i := p.start; i < p.end; i++ {
		if o := &p.Offsets[i]; o.State == Acquired {
			o.State = Available
			o.Deliveries--
		}
	}
}

func (p *Partition) release(o *Offset) {
	o.State = Available
	if o.Deliveries >= p.cluster.DeliveryLimit {
		o.State = Dropped
	}
}

func (p *Partition) releaseIf(isChosen func(*Offset) bool) {
	for i := p.start; i < p.end; i++ {
		if o := &p.Offsets[i]; o.State == Acquired && isChosen(o) {
			p.release(o)
		}
	}
	for p.start < p.end && p.Offsets[p.start].State > Acquired {
		p.start++
	}
}

func (p *Partition) expireLocks() {
	p.releaseIf(func(o *Offset) bool { return !p.cluster.now.Before(o.expiresAt) })
}

// acquire locks records for a fetch, and takes them from its limits.
func (p *Partition) acquire(f *fetch, answer *kmsg.ShareFetchResponsePartition) {
	windowEnd := p.start + p.cluster.MaxLocks
	first := sort.Search(len(p.batches), func(i int) bool { return p.batches[i].end > p.start })
	for _, b := range p.batches[first:] {
		isTooLarge := len(b.data) > f.bytesLeft && f.hasRecords
		if f.recordsLeft <= 0 || b.first >= windowEnd || isTooLarge {
			return
		}
		before := f.recordsLeft
		for i := max(b.first, p.start); i < b.end && (f.recordsLeft > 0 || !f.isStrict); i++ {
			if p.Offsets[i].State == Available {
				p.lock(i, f.member, answer)
				f.recordsLeft--
			}
		}
		if f.recordsLeft < before {
			answer.Records = append(answer.Records, b.data...)
			f.bytesLeft -= len(b.data)
			f.hasRecords = true
		}
	}
}

func (p *Partition) lock(i int, member string, answer *kmsg.ShareFetchResponsePartition) {
	o := &p.Offsets[i]
	o.State = Acquired
	o.Deliveries++
	o.owner = member
	o.expiresAt = p.cluster.now.Add(p.cluster.LockDuration)
	p.end = max(p.end, i+1)
	if n := len(answer.AcquiredRecords); n > 0 {
		if last := &answer.AcquiredRecords[n-1]; last.LastOffset == int64(i-1) && last.DeliveryCount == o.Deliveries {
			last.LastOffset++
			return
		}
	}
	answer.AcquiredRecords = append(answer.AcquiredRecords,
		kmsg.ShareFetchResponseAcquiredRecords{FirstOffset: int64(i), LastOffset: int64(i), DeliveryCount: o.Deliveries})
}

// An acknowledgement is one batch of a request.
type acknowledgement struct {
	first, last int64
	types       []int8
}

// acknowledge applies all of a partition's acknowledgements, or none.
func (p *Partition) acknowledge(member string, batches []acknowledgement, isRenewal bool) wire.ErrorCode {
	c := p.cluster
	previous := int64(-1)
	for _, b := range batches {
		isMalformed := b.first <= previous || b.last < b.first || len(b.types) != 1
		if isMalformed || b.types[0] == kmsg.AcknowledgeRenew && !isRenewal {
			c.violate("an acknowledgement of %d to %d after %d has the types %v", b.first, b.last, previous, b.types)
			return kmsg.CodeInvalidRequest
		}
		previous = b.last
		if b.last >= int64(p.end) {
			return kmsg.CodeInvalidRequest
		}
		if b.types[0] == kmsg.AcknowledgeRenew && c.ForbidsRenew {
			return kmsg.CodeInvalidRecordState
		}
		for i := max(int(b.first), p.start); i <= int(b.last); i++ {
			if o := &p.Offsets[i]; o.State != Acquired || o.owner != member {
				c.Refusals++
				return kmsg.CodeInvalidRecordState
			}
		}
	}
	for _, b := range batches {
		for i := max(int(b.first), p.start); i <= int(b.last); i++ {
			p.apply(&p.Offsets[i], b.types[0])
		}
	}
	p.expireLocks()
	return kmsg.CodeNone
}

func (p *Partition) apply(o *Offset, acknowledgeType int8) {
	switch acknowledgeType {
	case kmsg.AcknowledgeGap:
		o.State = Gap
	case kmsg.AcknowledgeAccept:
		o.State = Accepted
	case kmsg.AcknowledgeRelease:
		p.release(o)
	case kmsg.AcknowledgeReject:
		o.State = Rejected
	case kmsg.AcknowledgeRenew:
		o.expiresAt = p.cluster.now.Add(p.cluster.LockDuration)
	}
}
