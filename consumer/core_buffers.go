package consumer

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// chunksAhead is how many fetches of a partition are held: one for the application, and the next.
const chunksAhead = 2

// buffers holds what has been fetched. Its memory, spare chunks included, stays within MaxBufferedBytes.
type buffers struct {
	offers      fifo[*partition]
	used, spare int          // bytes
	need        int          // the size of a chunk that there was no room for
	pausedHold  bool         // paused partitions may have chunks
	free        [32][]*chunk // by the power of two that is their size
}

// A chunk is a copy of the whole batches that one Fetch has brought from a partition.
type chunk struct {
	data    []byte
	aborted []transaction
	runs    []run // that the application has not finished

	p    *partition // nil once it no longer counts
	lent uint64     // the serial of its Records that are out, or 0
}

type transaction struct{ producerID, firstOffset int64 }

// A run is consecutive batches of one leader epoch, so that each position in it has that epoch.
type run struct {
	end  int // in data
	next place
}

func (c *Core) room() int { return c.cfg.MaxBufferedBytes - c.used }

// hasRoom reports whether a Fetch is worth sending. Paused partitions give way to the others.
func (c *Core) hasRoom() bool {
	if c.used == 0 || c.room() >= max(c.need, c.cfg.MaxBufferedBytes/4) {
		return true
	}
	if c.pausedHold {
		c.pausedHold = false
		for _, p := range c.sorted() {
			if p.paused && len(p.chunks) > 0 && !p.isLent() {
				c.rewind(p)
			}
		}
	}
	return false
}

// The places in an entry of a record set, which are the same in every format up to the magic.
const (
	atLength, atEpoch, atMagic, atLastOffsetDelta = 8, 12, 16, 23
)

// firstBatch reads just enough of a set's first entry to fetch on. The Scanner finds any damage later.
// Its size is 0 if it is cut off.
func firstBatch(set []byte) (size int, base int64, next place) {
	if len(set) <= atMagic {
		return 0, 0, nowhere
	}
	length := int64(int32(binary.BigEndian.Uint32(set[atLength:])))
	if length > int64(len(set)-atEpoch) {
		return 0, 0, nowhere
	}
	size, base = atEpoch+int(length), int64(binary.BigEndian.Uint64(set))
	switch {
	case size <= atMagic || set[atMagic] >= 2 && size < atLastOffsetDelta+4:
		return len(set), base, place{math.MaxInt64, -1}
	case set[atMagic] < 2: // its offset is that of its last record
		return size, base, place{base + 1, -1}
	}
	delta := int64(int32(binary.BigEndian.Uint32(set[atLastOffsetDelta:])))
	return size, base, place{base + delta + 1, int32(binary.BigEndian.Uint32(set[atEpoch:]))}
}

// store keeps a partition's part of a Fetch response, if there is room for it.
func (c *Core) store(p *partition, data *kmsg.FetchResponsePartitionData) {
	set, whole, last := data.Records, 0, int64(noOffset)
	for size, _, next := firstBatch(set); size > 0; size, _, next = firstBatch(set[whole:]) {
		whole, last = whole+size, max(last, next.offset)
	}
	if last <= p.next.offset {
		c.noProgress(p, whole < len(set))
		return
	}
	ch := c.newChunk(whole)
	if ch == nil {
		return
	}
	ch.p, ch.data = p, append(ch.data, set[:whole]...)
	for i := 0; c.cfg.ReadCommitted && i < len(data.AbortedTransactions.V); i++ {
		a := &data.AbortedTransactions.V[i]
		ch.aborted = append(ch.aborted, transaction{a.ProducerID, a.FirstOffset})
	}
	for end := 0; end < whole; {
		size, base, next := firstBatch(set[end:])
		if end += size; next.offset <= p.next.offset {
			continue
		}
		if n := len(ch.runs); n == 0 || ch.runs[n-1].next.epoch != next.epoch {
			ch.runs = append(ch.runs, run{})
		}
		p.fetched(place{base, next.epoch})
		ch.runs[len(ch.runs)-1], p.next = run{end, next}, next
	}
	p.chunks, p.maxBytes = append(p.chunks, ch), c.cfg.FetchMaxBytes
	c.queueOffer(p)
	c.touch(p)
}

// noProgress deals with records of which none is new. Before Fetch v3, a large batch comes cut off.
// From then on that happens only behind other partitions, whose turn passes.
func (c *Core) noProgress(p *partition, cutOff bool) {
	switch {
	case !cutOff:
		c.rest(p)
	case p.maxBytes < maxFetchBytes:
		p.maxBytes = min(2*p.maxBytes, maxFetchBytes)
		c.touch(p)
	case c.used == 0:
		c.partitionFailed(p, kmsg.KeyFetch, fmt.Errorf("%w: the batch at offset %d has more than %d bytes", wire.ErrTooLarge, p.next.offset, p.maxBytes))
	}
}

func (c *Core) newChunk(size int) *chunk {
	class := bits.Len(uint(size - 1))
	if size = 1 << class; c.used > 0 && size > c.room() {
		c.need = max(c.need, size)
		return nil
	}
	if c.used += size; size >= c.need || c.used == size {
		c.need = 0
	}
	if n := len(c.free[class]); n > 0 {
		ch := c.free[class][n-1]
		c.free[class][n-1], c.free[class], c.spare = nil, c.free[class][:n-1], c.spare-size
		return ch
	}
	if c.spare > c.room() {
		c.free, c.spare = [32][]*chunk{}, 0
	}
	return &chunk{data: make([]byte, 0, size)}
}

// discard takes ch from its partition, and uses it again unless the application is reading it.
func (c *Core) discard(ch *chunk) {
	if ch.p = nil; ch.lent != 0 {
		return
	}
	size := cap(ch.data)
	if c.used -= size; c.spare+size <= c.room() {
		ch.data, ch.aborted, ch.runs = ch.data[:0], ch.aborted[:0], ch.runs[:0]
		class := bits.Len(uint(size - 1))
		c.free[class], c.spare = append(c.free[class], ch), c.spare+size
	}
}

func (c *Core) dropChunks(p *partition) {
	for _, ch := range p.chunks {
		c.discard(ch)
	}
	clear(p.chunks)
	p.chunks = p.chunks[:0]
}
