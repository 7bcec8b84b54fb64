package pace

import "time"

const (
	firstPause   = 40 * time.Millisecond
	maxDoublings = 4

	// calm is how long something must go without failing to be forgiven. A single success does not
	// count, or a broker that fails every other time would be asked without a pause.
	calm = 2 * time.Second
)

// A Backoff spaces the tries of something that fails: by about 50 ms, doubling up to a second.
// The zero value allows a try at once.
type Backoff struct {
	failures int
	until    Time
}

// Fail starts the next pause. Its length is partly random, so that clients do not come back together.
func (b *Backoff) Fail(c *Clock) {
	pause := b.lengthen(c)
	jitter := time.Duration(c.rand.Int64N(int64(pause / 2)))
	b.until = c.After(pause + jitter)
}

// FailInStep is Fail with no randomness. Partitions that fail together then retry in one request.
func (b *Backoff) FailInStep(c *Clock) {
	pause := b.lengthen(c)
	b.until = c.After(pause + pause/4)
}

func (b *Backoff) lengthen(c *Clock) time.Duration {
	if !b.Failing(c) {
		b.failures = 0
	}
	pause := firstPause << min(b.failures, maxDoublings)
	b.failures++
	return pause
}

// Reset forgets the failures. It is for real progress, such as a record that has been processed.
func (b *Backoff) Reset() { *b = Backoff{} }

// Until returns when the pause ends.
func (b *Backoff) Until() Time { return b.until }

// Failing reports whether there has been a failure lately.
func (b *Backoff) Failing(c *Clock) bool { return !c.Reached(b.until.Add(calm)) }

// A Limiter allows ten things in quick succession, and then one a second. It paces what a broker can
// ask for again and again with no error, such as a rebalance. The zero value is ready to use.
type Limiter struct {
	paidUntil Time // each use moves it on by a second
}

const burst = 10

// Use notes one use.
func (l *Limiter) Use(c *Clock) { l.paidUntil = max(l.paidUntil, c.now).Add(time.Second) }

// Until returns when the next use is allowed.
func (l *Limiter) Until() Time { return l.paidUntil.Add(-(burst - 1) * time.Second) }
