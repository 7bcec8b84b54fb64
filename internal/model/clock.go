package model

import (
	"container/heap"
	"time"
)

// A Clock is the time of one or more clusters, and what is to happen later. It moves only when told to.
type Clock struct {
	now    time.Time
	agenda agenda
	serial uint64 // of the last timer
}

// A Timer is a function that waits for its time. Timers with the same time run in the order in which they were set.
type Timer struct {
	clock  *Clock
	at     time.Time
	serial uint64
	index  int // in the agenda; -1 once it has run or is stopped
	do     func()
}

// NewClock returns a clock that stands at start.
func NewClock(start time.Time) *Clock { return &Clock{now: start} }

// Now returns the clock's time.
func (c *Clock) Now() time.Time { return c.now }

// After sets a timer. Even if d is not positive, do runs only when the clock is next moved.
func (c *Clock) After(d time.Duration, do func()) *Timer {
	c.serial++
	t := &Timer{clock: c, at: c.now.Add(max(d, 0)), serial: c.serial, do: do}
	heap.Push(&c.agenda, t)
	return t
}

// Stop keeps the timer from running. It does nothing for a nil timer, or one that has run.
func (t *Timer) Stop() {
	if t.isPending() {
		heap.Remove(&t.clock.agenda, t.index)
	}
}

func (t *Timer) isPending() bool { return t != nil && t.index >= 0 }

// Next returns the time of the first timer, if there is one.
func (c *Clock) Next() (at time.Time, ok bool) {
	if len(c.agenda) == 0 {
		return time.Time{}, false
	}
	return c.agenda[0].at, true
}

// Step moves to the first timer that is due by end, and runs it. If there is none, it moves to end
// and returns false. The clock never goes back.
func (c *Clock) Step(end time.Time) bool {
	at, ok := c.Next()
	if !ok || at.After(end) {
		if end.After(c.now) {
			c.now = end
		}
		return false
	}
	c.now = at
	heap.Pop(&c.agenda).(*Timer).do()
	return true
}

// AdvanceTo moves to end, and runs every timer on the way.
func (c *Clock) AdvanceTo(end time.Time) {
	for c.Step(end) {
	}
}

// An agenda is a heap of timers.
type agenda []*Timer

func (a agenda) Len() int { return len(a) }

func (a agenda) Less(i, j int) bool {
	if order := a[i].at.Compare(a[j].at); order != 0 {
		return order < 0
	}
	return a[i].serial < a[j].serial
}

func (a agenda) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	a[i].index = i
	a[j].index = j
}

func (a *agenda) Push(x any) {
	t := x.(*Timer)
	t.index = len(*a)
	*a = append(*a, t)
}

func (a *agenda) Pop() any {
	last := len(*a) - 1
	t := (*a)[last]
	(*a)[last] = nil
	*a = (*a)[:last]
	t.index = -1
	return t
}

func milliseconds(n int32) time.Duration { return time.Duration(n) * time.Millisecond }
