package model

import (
	"fmt"
	"math"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

// A sequence is what an idempotent producer has numbered a batch with.
type sequence struct {
	producerID  int64 // negative for a plain producer
	epoch       int16
	first, last int32
}

var noSequence = sequence{producerID: -1}

func sequenceOf(h *record.Batch) sequence {
	if h.ProducerID < 0 || h.Control {
		return noSequence
	}
	return sequence{h.ProducerID, h.ProducerEpoch, h.BaseSequence, advance(h.BaseSequence, h.LastOffset-h.BaseOffset)}
}

// advance adds to a sequence number, which wraps to 0.
func advance(number int32, by int64) int32 { return int32((int64(number) + by) & math.MaxInt32) }

// A producer is what a partition remembers of an idempotent producer: its last batches in its latest
// epoch, oldest first. There is at least one.
type producer struct{ recent []batch }

// batchesRemembered is why a producer may have no more than five requests in flight.
const batchesRemembered = 5

func (pr *producer) latest() sequence { return pr.recent[len(pr.recent)-1].sequence }

func (p *Partition) noteProducer(b *batch) {
	id := b.sequence.producerID
	if id < 0 {
		return
	}
	if p.producers == nil {
		p.producers = map[int64]*producer{}
	}
	pr := p.producers[id]
	if pr == nil || pr.latest().epoch != b.sequence.epoch {
		pr = new(producer)
		p.producers[id] = pr
	}
	if len(pr.recent) == batchesRemembered {
		pr.recent = pr.recent[1:]
	}
	pr.recent = append(pr.recent, *b)
}

// original returns the batch that a producer is sending again, or nil.
func (p *Partition) original(s sequence) *batch {
	if pr := p.producers[s.producerID]; pr != nil {
		for i := range pr.recent {
			if pr.recent[i].sequence == s {
				return &pr.recent[i]
			}
		}
	}
	return nil
}

// checkSequence takes any number from a producer that the partition does not know.
func (p *Partition) checkSequence(s sequence) error {
	pr := p.producers[s.producerID]
	if pr == nil {
		return nil
	}
	latest := pr.latest()
	if s.epoch < latest.epoch {
		return fmt.Errorf("%w: producer %d is in epoch %d, not %d", kmsg.CodeInvalidProducerEpoch.Err(), s.producerID, latest.epoch, s.epoch)
	}
	want := advance(latest.last, 1)
	if s.epoch > latest.epoch {
		want = 0
	}
	if s.first != want {
		return fmt.Errorf("%w: producer %d is at sequence number %d, not %d", kmsg.CodeOutOfOrderSequenceNumber.Err(), s.producerID, want, s.first)
	}
	return nil
}

func (c *Cluster) newProducerID() int64 {
	c.lastProducerID++
	return c.lastProducerID
}

// initProducerID gives a new id even to a producer that has one, as Kafka does outside transactions.
func (c *Cluster) initProducerID(req *kmsg.InitProducerIDRequest, version int16) wire.Response {
	if req.TransactionalID.Valid {
		return server.ErrorResponse(req, version, kmsg.CodeUnsupportedVersion)
	}
	return &kmsg.InitProducerIDResponse{ProducerID: c.newProducerID()}
}
