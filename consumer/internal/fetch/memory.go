package fetch

import (
	"math/bits"
)

// Buffers come in four sizes for each power of two, so that at most a fifth of one is unused.
const (
	stepsPerDoubling = 4
	smallestBuffer   = 64
	alwaysSpare      = 1 << 20
	sizeClasses      = 26 * stepsPerDoubling // up to 4 GiB
)

// memory is the budget for fetched records. Room is reserved before a Fetch asks for it.
//
// Neither used+reserved nor used+spare exceeds limit, with one exception: a broker sends the first batch of a
// response whatever its size, and that is always kept.
type memory struct {
	limit    int
	used     int // by chunks that count
	reserved int // by requests in flight
	spare    int // by chunks in free
	free     [sizeClasses][]*chunk

	taken  int64 // since the last shrink
	isOver bool  // nothing will be taken again
}

// room returns what is neither used nor reserved. It is negative after a large first batch.
func (m *memory) room() int { return m.limit - m.used - m.reserved }

// isWorthFetching reports whether there is room for more than a trickle.
func (m *memory) isWorthFetching() bool { return m.room() >= max(m.limit/8, 1) }

// fitsInto returns how many bytes of records are sure to fit into so much room.
func fitsInto(room int) int { return room / (stepsPerDoubling + 1) * stepsPerDoubling }

// classOf returns the smallest class that holds n bytes, and the size of its buffers.
func classOf(n int) (class, size int) {
	n = max(n, smallestBuffer+1) - 1
	shift := bits.Len(uint(n)) - 3 // leaves the top three bits, from 4 to 7
	steps := n >> shift
	return (shift-4)*stepsPerDoubling + steps - stepsPerDoubling, (steps + 1) << shift
}

// hasRoomFor reports whether take would stay within the limit.
func (m *memory) hasRoomFor(n int) bool {
	_, size := classOf(n)
	return size <= m.room()
}

// take returns an empty chunk that holds n bytes.
func (m *memory) take(n int) *chunk {
	m.taken += int64(n)
	class, size := classOf(n)
	for c := class; c < min(class+stepsPerDoubling, sizeClasses); c++ {
		last := len(m.free[c]) - 1
		if last < 0 {
			continue
		}
		ch := m.free[c][last]
		if c > class && cap(ch.data) > m.room()/2 { // room is too scarce to waste
			break
		}
		m.free[c][last] = nil
		m.free[c] = m.free[c][:last]
		m.spare -= cap(ch.data)
		m.used += cap(ch.data)
		return ch
	}
	m.used += size
	if m.used+m.spare > m.limit {
		m.dropSpares()
	}
	return &chunk{data: make([]byte, 0, size)}
}

// recycle takes a chunk back, to use it again.
func (m *memory) recycle(ch *chunk) {
	size := cap(ch.data)
	m.used -= size
	if m.isOver || m.used+m.spare+size > m.limit {
		return
	}
	*ch = chunk{data: ch.data[:0], aborted: ch.aborted[:0], runs: ch.runs[:0]}
	class, _ := classOf(size)
	m.free[class] = append(m.free[class], ch)
	m.spare += size
}

// abandon leaves a chunk that the application may still be reading to the garbage collector.
func (m *memory) abandon(ch *chunk) { m.used -= cap(ch.data) }

// shrink is called at intervals. It lets go of the spare chunks that a backlog has left, once they are
// far more than the traffic needs.
func (m *memory) shrink() {
	if int64(m.spare) > max(m.taken, alwaysSpare) {
		m.dropSpares()
	}
	m.taken = 0
}

func (m *memory) keepNoSpares() {
	m.isOver = true
	m.dropSpares()
}

func (m *memory) dropSpares() {
	m.free = [sizeClasses][]*chunk{}
	m.spare = 0
}
