package position

import (
	"slices"

	"github.com/kcodec/kcodec/consumer/internal/cluster"
)

// An inquiry is the one question that a cursor has open. Its answer counts only while the cursor has
// the same serial and the same leader, so a cursor never waits for a broker that has lost it.
type inquiry struct {
	queue     *queue // nil if there is no question
	number    uint64
	serial    uint64
	leader    cluster.Leader
	isWaiting bool // it has not been sent
}

// A question stands for a cursor's inquiry, unless the cursor has moved on to another.
type question struct {
	cursor *Cursor
	number uint64
}

func (q question) isOpen() bool { return q.cursor.inquiry.number == q.number }

// A queue holds the questions of one kind for one broker.
type queue struct {
	questions []question
	live      int     // how many of them are open
	leader    *leader // nil for the coordinator
}

// inquire has c ask in q, or withdraws its question if q is nil.
func (t *Table) inquire(c *Cursor, q *queue) {
	in := &c.inquiry
	isSameLeader := in.leader == c.leader || q != nil && q.leader == nil
	if in.queue == q && (q == nil || in.serial == c.serial && isSameLeader) {
		return
	}
	if in.isWaiting {
		in.queue.withdraw()
	}
	*in = inquiry{}
	if q == nil {
		return
	}
	t.serial++
	*in = inquiry{queue: q, number: t.serial, serial: c.serial, leader: c.leader, isWaiting: true}
	q.add(question{c, in.number})
	if q.leader != nil {
		t.leaders.wake(q.leader)
	}
}

func (q *queue) add(asked question) {
	if mostAreWithdrawn := len(q.questions) > 2*q.live+16; mostAreWithdrawn {
		q.dropWithdrawn()
	}
	q.questions = append(q.questions, asked)
	q.live++
}

func (q *queue) withdraw() {
	q.live--
	if q.live == 0 {
		q.questions = nil
	}
}

func (q *queue) dropWithdrawn() {
	q.questions = slices.DeleteFunc(q.questions, func(asked question) bool { return !asked.isOpen() })
}

// take returns the open questions, sorted by partition, for one request.
func (q *queue) take() []question {
	q.dropWithdrawn()
	taken := q.questions
	q.questions = nil
	q.live = 0
	for _, asked := range taken {
		asked.cursor.inquiry.isWaiting = false
	}
	slices.SortFunc(taken, func(a, b question) int { return compareCursors(a.cursor, b.cursor) })
	return taken
}

// conclude ends the questions of a request, and calls answer for each cursor that has not moved on.
func (t *Table) conclude(questions []question, answer func(*Cursor)) {
	for _, asked := range questions {
		if !asked.isOpen() {
			continue
		}
		c := asked.cursor
		hasMoved := c.inquiry.serial != c.serial || c.stage != active
		c.inquiry = inquiry{}
		t.touch(c)
		if !hasMoved {
			answer(c)
		}
	}
}

// startsTopic reports whether the i-th of sorted questions is the first of its topic.
func startsTopic(questions []question, i int) bool {
	return i == 0 || questions[i].cursor.name.Topic != questions[i-1].cursor.name.Topic
}
