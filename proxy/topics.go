package proxy

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

// Topics maps topic ids to names, for the versions that give a topic by its id alone. The zero
// value is ready, and many connections may share one.
//
// It never forgets: an id names one topic for good, and records of a deleted topic may still be on
// their way. Each topic costs its name and about 100 bytes.
type Topics struct {
	// table is read without a lock, since every connection reads it for every topic of every Fetch.
	table atomic.Pointer[topicTable]

	mu    sync.Mutex // is held to write to table, and guards the fields below
	count int        // of the slots of table that are in use

	// hidden has the denied topics that a paging cursor has stopped at, by the token that stands for each.
	hidden map[string]string
}

// A topicTable is a hash table with linear probing. Its length is a power of two, and at least half of
// its slots are nil. No slot is emptied.
type topicTable []atomic.Pointer[topicRef]

// slot returns the one that has the id, or else the one that it would go into, and what is there.
func (t topicTable) slot(id wire.UUID) (*atomic.Pointer[topicRef], *topicRef) {
	// Only brokers choose the ids that are stored, so no client can make them collide.
	const mixer = 0x9e3779b97f4a7c15
	high, low := bits.Mul64(binary.BigEndian.Uint64(id[:8])^bits.RotateLeft64(binary.BigEndian.Uint64(id[8:]), 7), mixer)
	for k := high ^ low; ; k++ {
		slot := &t[k&uint64(len(t)-1)]
		if topic := slot.Load(); topic == nil || topic.id == id {
			return slot, topic
		}
	}
}

// grown returns a table of twice the size with the same topics. A nil t has none.
func (t *topicTable) grown() *topicTable {
	var old topicTable
	if t != nil {
		old = *t
	}
	larger := make(topicTable, max(2*len(old), 64))
	for k := range old {
		if topic := old[k].Load(); topic != nil {
			slot, _ := larger.slot(topic.id)
			slot.Store(topic)
		}
	}
	return &larger
}

// Learn notes each topic that resp gives by both its id and its name, as Metadata and CreateTopics
// responses do. Pass it every response. If you rename topics, it learns the names that resp has at
// the time of the call.
func (t *Topics) Learn(resp wire.Response) {
	if m := atAnyVersion(resp); m.Plan != nil {
		t.learn(m)
	}
}

func (t *Topics) learn(resp message) {
	resp.Plan.each(toPairs, resp.At, func(holder *shape, at mem.Place, _ *step, v layout.Value) {
		// An entry with an error can echo a pair that the client made up, as in DeleteTopics.
		id, name := *v.UUID(), holder.topicNameAt(at)
		if id != (wire.UUID{}) && name != "" && !holder.failedAt(at) {
			t.add(id, name)
		}
	})
}

func (t *Topics) add(id wire.UUID, name string) {
	if known, _ := t.Name(id); known == name {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	table := t.table.Load()
	if table == nil || 2*(t.count+1) > len(*table) {
		table = table.grown()
		t.table.Store(table)
	}
	slot, old := table.slot(id)
	if old == nil {
		t.count++
	}
	slot.Store(&topicRef{name: strings.Clone(name), id: id}) // name may be a view of the frame
}

// Name returns the name of a topic, if it has been learned. A nil *Topics knows none.
func (t *Topics) Name(id wire.UUID) (name string, ok bool) {
	if t == nil {
		return "", false
	}
	table := t.table.Load()
	if table == nil {
		return "", false
	}
	if _, topic := table.slot(id); topic != nil {
		return topic.name, true
	}
	return "", false
}
