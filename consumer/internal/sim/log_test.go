package sim

import (
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

type topics map[string]*topic

type topic struct {
	name       string
	id         wire.UUID
	partitions []*partition
	first      int // the number of its first record
}

type partition struct {
	consumer.Partition
	leader              *broker
	batches             []batch
	epochs              []int64 // the offset at which each leader epoch begins
	start, end          int64
	truncated, anchored bool // ever; the group has committed
}

type batch struct {
	base, next int64
	epoch      int32
	time       int64
	records    []int // their numbers in the ledger; none if they are aborted, or a marker
	aborted    bool
	raw        []byte
}

func (ts topics) find(name string, id wire.UUID) *topic {
	for _, t := range ts {
		if t.id == id || t.name == name && id == (wire.UUID{}) {
			return t
		}
	}
	return nil
}

func (t *topic) partition(index int32) *partition {
	if t == nil || int(index) >= len(t.partitions) {
		return nil
	}
	return t.partitions[index]
}

// snapshot is what a broker knows that hears no more news.
func (ts topics) snapshot() topics {
	old := topics{}
	for name, t := range ts {
		old[name] = &topic{name: name, id: t.id}
		for _, p := range t.partitions {
			then := *p
			then.batches, then.epochs = slices.Clone(p.batches), slices.Clone(p.epochs)
			old[name].partitions = append(old[name].partitions, &then)
		}
	}
	return old
}

// create makes a topic, in the place of any that has the name.
func (w *world) create(name string, partitions int) {
	t := &topic{name: name, first: len(w.readers)}
	binary.BigEndian.PutUint64(t.id[8:], uint64(w.next()))
	w.topics[name] = t
	w.grow(t, partitions)
}

func (w *world) grow(t *topic, partitions int) {
	for i := len(t.partitions); i < partitions; i++ {
		name := consumer.Partition{Topic: t.name, Index: int32(i)}
		t.partitions = append(t.partitions, &partition{Partition: name, leader: w.brokers[i%len(w.brokers)], epochs: []int64{0}})
	}
}

func (p *partition) epoch() int32 { return int32(len(p.epochs) - 1) }

func (p *partition) elect(leader *broker) { p.leader, p.epochs = leader, append(p.epochs, p.end) }

// truncate keeps the batches below an offset, as a new leader does that had no more.
func (p *partition) truncate(offset int64, leader *broker) {
	p.batches = slices.DeleteFunc(p.batches, func(b batch) bool { return b.next > offset })
	if n := len(p.batches); n > 0 && p.batches[n-1].aborted { // its marker has gone
		p.batches = p.batches[:n-1]
	}
	if p.end, p.truncated = p.start, true; len(p.batches) > 0 {
		p.end = p.batches[len(p.batches)-1].next
	}
	for i := range p.epochs {
		p.epochs[i] = min(p.epochs[i], p.end)
	}
	p.elect(leader)
}

// retire deletes the batches below an offset.
func (p *partition) retire(offset int64) {
	for len(p.batches) > 0 && p.batches[0].next <= offset {
		p.start, p.batches = p.batches[0].next, p.batches[1:]
	}
}

// endOf returns the latest epoch up to the one given that the leader knows, and where it ends.
// A leader forgets the epochs that have no record.
func (p *partition) endOf(epoch int32) (int32, int64) {
	switch {
	case epoch < 0 || epoch > p.epoch():
		return -1, -1
	case epoch == p.epoch():
		return epoch, p.end
	}
	end := max(p.epochs[epoch+1], p.start)
	for e := epoch; e >= 0; e-- {
		if max(p.epochs[e], p.start) < end {
			return e, end
		}
	}
	return epoch, end
}

// produce writes one batch, or an aborted transaction.
func (w *world) produce(p *partition, count int, aborted bool) {
	h := record.NewBatch()
	if aborted {
		h.ProducerID, h.ProducerEpoch, h.BaseSequence, h.Transactional = 7, 0, 0, true
	}
	var b record.Builder
	var numbers []int
	h.BaseOffset, h.PartitionLeaderEpoch = p.end, p.epoch()
	b.Reset(h)
	for range count {
		value := "aborted"
		if !aborted {
			numbers = append(numbers, w.written(p.end+int64(len(numbers))))
			value = strconv.Itoa(numbers[len(numbers)-1])
		}
		b.Add(w.now.UnixMilli(), nil, []byte(value))
	}
	w.append(p, &b, batch{records: numbers, aborted: aborted})
	if aborted {
		h.BaseOffset, h.BaseSequence, h.Control = p.end, -1, true
		b.Reset(h)
		b.AddMarker(w.now.UnixMilli(), record.ControlAbort, 0)
		w.append(p, &b, batch{})
	}
	for _, broker := range w.brokers {
		broker.retryFetches()
	}
}

func (w *world) append(p *partition, from *record.Builder, b batch) {
	b.base, b.next, b.epoch, b.time = p.end, p.end+int64(from.Count()), p.epoch(), w.now.UnixMilli()
	b.raw = must(from.AppendTo(nil))
	p.batches, p.end = append(p.batches, b), b.next
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
