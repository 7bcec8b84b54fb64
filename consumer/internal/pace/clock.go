// Package pace has the time of a state machine that reads no clock: instants, timers, and the pauses
// that keep retries from spinning.
package pace

import (
	"math"
	"math/rand/v2"
	"time"
)

// A Time is an instant on a [Clock]. The zero Time lies long before any that the clock shows.
type Time int64

// Never is the Time of a timer that is not set.
const Never Time = math.MaxInt64

// Longest is the longest duration that Kafka's requests can carry, about 24 days. Settings are cut to
// it, so that their sums cannot overflow.
const Longest = math.MaxInt32 * time.Millisecond

// origin is the first Time of a Clock.
const origin = Time(4 * Longest)

// Add returns t+d. Never stays Never.
func (t Time) Add(d time.Duration) Time {
	if t == Never {
		return Never
	}
	return t + Time(d)
}

// Sub returns t-u.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t - u) }

// Millis returns d as a request carries it.
func Millis(d time.Duration) int32 { return int32(min(d, Longest).Milliseconds()) }

// A Clock follows the times that a driver passes in, and never runs backwards. It is also the one
// source of randomness, so that the same seed and times give the same run.
type Clock struct {
	now  Time
	wall time.Time // the driver's time at now; zero until the first Set
	rand *rand.Rand
}

// NewClock returns a clock that starts at its first Set.
func NewClock(seed uint64) *Clock {
	return &Clock{now: origin, rand: rand.New(rand.NewPCG(seed, 0))}
}

// reordering is how far back a time may be just because its goroutine has waited for the driver's lock.
const reordering = time.Second

// Set moves the clock on to the driver's time. If the driver's clock has been set back, it goes on
// from there, and returns by how much.
func (c *Clock) Set(wall time.Time) (setBack time.Duration) {
	if c.wall.IsZero() {
		c.wall = wall
		return 0
	}
	elapsed := wall.Sub(c.wall)
	if elapsed >= 0 {
		c.now = c.now.Add(min(elapsed, 2*Longest))
		c.wall = wall
		return 0
	}
	isMonotonic := wall != wall.Round(0) // such a time is only old: its clock cannot be set
	if isMonotonic || -elapsed < reordering {
		return 0
	}
	c.wall = wall
	return -elapsed
}

// Now returns the time of the last Set.
func (c *Clock) Now() Time { return c.now }

// Reached reports whether t has come.
func (c *Clock) Reached(t Time) bool { return t <= c.now }

// After returns the time that is d from now.
func (c *Clock) After(d time.Duration) Time { return c.now.Add(d) }

// Next returns the earliest of the times that are still to come, or Never.
func (c *Clock) Next(times ...Time) Time {
	next := Never
	for _, t := range times {
		if t > c.now {
			next = min(next, t)
		}
	}
	return next
}

// Wall returns t on the driver's clock. Never and the zero Time give the zero time.
func (c *Clock) Wall(t Time) time.Time {
	if t == Never || t == 0 || c.wall.IsZero() {
		return time.Time{}
	}
	return c.wall.Add(t.Sub(c.now))
}

// Random returns the next number from the seed.
func (c *Clock) Random() uint64 { return c.rand.Uint64() }
