package consumer

import (
	"time"

	"github.com/kcodec/kcodec/consumer/internal/journal"
	"github.com/kcodec/kcodec/consumer/internal/pace"
)

// maxStallEvents limits the events of one round. Any further causes share the last.
const maxStallEvents = 16

// A watchdog decides which waits are reported. It makes a round when the earliest of them could be too
// long, which in a healthy consumer is about once in a timeout.
type watchdog struct {
	clock   *pace.Clock
	timeout time.Duration

	lastRound, nextRound pace.Time
	repeatAt             pace.Time // when the waits that have been reported are reported again

	isStalled bool // in this round
	events    []Event
	byCause   map[string]int // into events
}

func newWatchdog(cfg *Config, clock *pace.Clock) watchdog {
	return watchdog{clock: clock, timeout: cfg.RequestTimeout}
}

func (w *watchdog) isDue() bool         { return w.clock.Reached(w.nextRound) }
func (w *watchdog) deadline() pace.Time { return w.nextRound }

func (w *watchdog) beginRound() {
	w.nextRound = w.clock.After(w.timeout)
	w.isStalled = false
	w.events = nil
	w.byCause = nil
}

// weigh takes the time at which a wait is too long, and reports whether to report it in this round.
func (w *watchdog) weigh(limit pace.Time) bool {
	if !w.clock.Reached(limit) {
		w.nextRound = min(w.nextRound, limit)
		return false
	}
	w.isStalled = true
	return limit > w.lastRound || w.clock.Reached(w.repeatAt)
}

// report adds a wait to the event for its cause. The member's has no partition.
func (w *watchdog) report(cause error, partitions ...Partition) {
	if w.byCause == nil {
		w.byCause = map[string]int{}
	}
	i, isKnown := w.byCause[cause.Error()]
	isAboutMember := len(partitions) == 0
	switch {
	case isKnown && !isAboutMember:
	case len(w.events) < maxStallEvents:
		i = len(w.events)
		w.events = append(w.events, Event{Kind: EventStalled, Err: journal.Printable(cause)})
		w.byCause[cause.Error()] = i
	default:
		i = len(w.events) - 1
	}
	w.events[i].Partitions = append(w.events[i].Partitions, partitions...)
}

// endRound returns the events.
func (w *watchdog) endRound() []Event {
	w.lastRound = w.clock.Now()
	if w.isStalled && w.clock.Reached(w.repeatAt) {
		w.repeatAt = w.clock.After(w.timeout)
	}
	if w.isStalled {
		w.nextRound = min(w.nextRound, w.repeatAt)
	}
	w.nextRound = max(w.nextRound, w.clock.After(w.timeout/30)) // waits that end close together share a round
	return w.events
}
