package coordinator

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// An Offset is what a group has committed for one partition.
type Offset struct {
	Topic string
	// TopicID tells the topic from an earlier one of its name, whose offsets are not served. For
	// [Coordinator.Load] it may be zero, which stands for the present one.
	TopicID     wire.UUID
	Partition   int32
	Offset      int64
	LeaderEpoch int32 // or -1
	Metadata    string
	CommitTime  time.Time
	// ExpireTime takes the place of [Config.OffsetRetention] if it is not zero. Only versions 2 to 4
	// of OffsetCommit can ask for that.
	ExpireTime time.Time
}

func (o *Offset) size() int { return offsetBytes + len(o.Metadata) }

// A Write is a change to one group's offsets that has passed all fencing. Its owner must not change it.
type Write struct {
	GroupID string
	// MemberID and ClientID are those of the OffsetCommit request, if there was one.
	MemberID, ClientID string
	// Put has offsets to store, and Delete has offsets to forget. One of them is empty. The key of an
	// offset is GroupID, Topic and Partition.
	Put, Delete []Offset

	table   *offsetTable // nil once the write has been reported
	failed  bool
	charged int
	then    func(wire.ErrorCode) // answers the request; nil if there is none, or it has been answered
}

// Stored says that a write is durable or, with an error, that it is not. Only then does the write
// take effect, and is its request answered: after an error, with COORDINATOR_NOT_AVAILABLE.
//
// The writes of one group take effect in the order in which Store got them, however they are
// reported. A second report of a write is ignored.
func (c *Coordinator) Stored(now time.Time, w *Write, err error) {
	c.env.advance(now)
	defer c.env.finish()
	table := w.table
	if table == nil {
		return
	}
	w.table = nil
	w.failed = err != nil
	table.drain()
}

// Load puts stored offsets into a group, with no fencing, no limit and no [Write]. Call it after
// a restart, before the group's first request. Their retention starts anew, since nothing tells
// whether the group had members.
func (c *Coordinator) Load(now time.Time, groupID string, offsets ...Offset) {
	c.env.advance(now)
	defer c.env.finish()
	g := c.groups[groupID]
	if g == nil {
		g = c.addGroup(groupID)
	}
	g.offsets.loadTime = c.env.now
	for _, o := range offsets {
		if t := c.env.topics.byName[o.Topic]; t != nil && o.TopicID == (wire.UUID{}) {
			o.TopicID = t.id
		}
		o.Topic = strings.Clone(o.Topic)
		o.Metadata = strings.Clone(o.Metadata)
		g.offsets.put(o)
	}
}

// Committed returns a group's offset for a partition, as OffsetFetch would. It changes nothing.
func (c *Coordinator) Committed(groupID, topic string, partition int32) (Offset, bool) {
	g := c.groups[groupID]
	if g == nil {
		return Offset{}, false
	}
	return g.offsets.get(topic, partition)
}

type offsetKey struct {
	topic     string
	partition int32
}

func (o *Offset) key() offsetKey { return offsetKey{o.Topic, o.Partition} }

// An offsetTable holds the offsets of one group.
type offsetTable struct {
	env      *env
	stored   map[offsetKey]Offset
	pending  []*Write // in order; the first has not been reported
	loadTime time.Time
}

func (t *offsetTable) isEmpty() bool {
	return len(t.stored) == 0 && !slices.ContainsFunc(t.pending, (*Write).changesOffsets)
}

func (t *offsetTable) hasPendingWrites() bool { return len(t.pending) > 0 }

func (t *offsetTable) get(topic string, partition int32) (Offset, bool) {
	o, found := t.stored[offsetKey{topic, partition}]
	if !found || t.isOutdated(o) {
		return Offset{}, false
	}
	return o, true
}

// isOutdated reports whether an offset belongs to an earlier topic of its name. It outlives that
// topic if the deletion was not stored, or happened while the coordinator was down.
func (t *offsetTable) isOutdated(o Offset) bool {
	current := t.env.topics.byName[o.Topic]
	return current != nil && o.TopicID != wire.UUID{} && o.TopicID != current.id
}

// selectAll returns the offsets that match, sorted and one for each partition. Those of pending
// writes are among them, so that a deletion misses none.
func (t *offsetTable) selectAll(match func(Offset) bool) []Offset {
	var selected []Offset
	for _, w := range slices.Backward(t.pending) {
		for _, o := range slices.Backward(w.Put) {
			if match(o) {
				selected = append(selected, o)
			}
		}
	}
	selected = append(selected, t.selectStored(match)...)
	slices.SortStableFunc(selected, compareOffsets)
	return slices.CompactFunc(selected, func(a, b Offset) bool { return a.key() == b.key() })
}

// selectStored returns the stored offsets that match, sorted.
func (t *offsetTable) selectStored(match func(Offset) bool) []Offset {
	var selected []Offset
	for _, o := range t.stored {
		if match(o) {
			selected = append(selected, o)
		}
	}
	slices.SortFunc(selected, compareOffsets)
	return selected
}

func compareOffsets(a, b Offset) int {
	return cmp.Or(strings.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
}

// hasRoomFor lets a full coordinator go on replacing offsets, unless its writes pile up.
func (t *offsetTable) hasRoomFor(offsets []Offset) bool {
	growth := sizeOf(offsets)
	if t.env.memory.allows(growth) {
		return true
	}
	for _, o := range offsets {
		if old, found := t.stored[o.key()]; found {
			growth -= old.size()
		}
	}
	return !t.hasPendingWrites() && t.env.memory.allows(growth)
}

func sizeOf(offsets []Offset) int {
	size := 0
	for i := range offsets {
		size += offsets[i].size()
	}
	return size
}

// submit has a write stored, and calls then once it has taken effect or failed. A write that
// changes nothing is not stored, but still waits for those before it.
func (t *offsetTable) submit(w *Write, then func(wire.ErrorCode)) {
	w.then = then
	needsStore := t.env.cfg.Store != nil && w.changesOffsets()
	if !needsStore && !t.hasPendingWrites() {
		t.complete(w)
		return
	}
	if needsStore {
		w.table = t
		t.env.outbox.add(callback{write: w})
	}
	t.env.memory.charge(&w.charged, offsetBytes+sizeOf(w.Put))
	t.pending = append(t.pending, w)
}

// drain completes the writes at the head of the queue that have been reported.
func (t *offsetTable) drain() {
	for t.hasPendingWrites() && t.pending[0].table == nil {
		w := t.pending[0]
		t.pending[0] = nil
		t.pending = t.pending[1:]
		t.env.memory.charge(&w.charged, 0)
		t.complete(w)
	}
}

func (t *offsetTable) complete(w *Write) {
	if w.failed {
		w.answer(kmsg.CodeCoordinatorNotAvailable)
		return
	}
	for _, o := range w.Put {
		t.put(o)
	}
	for _, o := range w.Delete {
		t.forget(o.key())
	}
	w.answer(kmsg.CodeNone)
}

func (w *Write) changesOffsets() bool { return len(w.Put)+len(w.Delete) > 0 }

func (w *Write) answer(code wire.ErrorCode) {
	if then := w.then; then != nil {
		w.then = nil
		then(code)
	}
}

func (t *offsetTable) put(o Offset) {
	if t.stored == nil {
		t.stored = map[offsetKey]Offset{}
	}
	if old, found := t.stored[o.key()]; found {
		t.env.memory.used -= old.size()
	}
	t.env.memory.used += o.size()
	t.stored[o.key()] = o
}

func (t *offsetTable) forget(key offsetKey) {
	if old, found := t.stored[key]; found {
		t.env.memory.used -= old.size()
		delete(t.stored, key)
	}
}

// moved refuses the requests that wait. Their writes still take effect if they are stored, as a
// write does that had reached Kafka's log.
func (t *offsetTable) moved() {
	for _, w := range t.pending {
		w.answer(kmsg.CodeNotCoordinator)
	}
}
