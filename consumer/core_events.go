package consumer

import (
	"errors"
	"slices"
	"time"
)

var (
	// ErrClosed means that the consumer has been closed.
	ErrClosed = errors.New("the consumer is closed")
	// ErrNoOffset means that a partition has no valid offset to read from, under StartNone.
	ErrNoOffset = errors.New("no valid offset, and no reset policy")
	// ErrNotAssigned means that the consumer does not have the partition.
	ErrNotAssigned = errors.New("the partition is not assigned to this member")
	// ErrNeedsSASL means that brokers keep closing connections right after ApiVersions.
	ErrNeedsSASL = errors.New("the listener probably needs SASL authentication")
)

// An Event is news for the application. Its Kind says which fields are set.
type Event struct {
	Kind       EventKind
	Records    Records
	Partitions []Partition // sorted
	From, To   int64
	Commit     *Commit
	Err        error
}

// An EventKind says what has happened.
type EventKind uint8

// The kinds of [Event].
const (
	// EventRecords lends the application Records, which it gives back with [Core.Finish].
	EventRecords EventKind = iota + 1
	// EventAssigned adds Partitions. Seek or pause them before the next Poll, and nothing else is read.
	EventAssigned
	// EventRevoking asks for Partitions back. They may be committed until the first later Poll at which
	// all their Records are finished.
	EventRevoking
	// EventLost says that Partitions are gone, and that other members may be reading them.
	EventLost
	// EventTruncated says that the log of Partitions[0] no longer has the position From, because it was
	// cut at either end, or the topic was recreated. Reading goes on at To.
	EventTruncated
	// EventCommitted says that a Commit has ended, with Err if it has failed.
	EventCommitted
	// EventError is a failure that time alone will hardly mend. Core tries again all the same.
	EventError
	// EventClosed is the last event.
	EventClosed
)

// Poll returns the next event, if there is one. It also shows that the application is alive, and it
// is the only place where partitions are given up and automatic commits begin.
func (c *Core) Poll(now time.Time) (Event, bool) {
	c.setTime(now)
	c.started, c.polled = true, c.now
	c.lossesHandled = c.lossesPolled
	if c.events.len() == 0 {
		c.errors = c.errors[:0]
		c.release()
		c.autoCommit()
	}
	e, ok := c.events.pop()
	switch {
	case !ok:
		e, ok = c.offer()
		c.inVain = !ok
	case e.Kind == EventAssigned:
		c.activate()
	case e.Kind == EventLost:
		c.lossesPolled++
	}
	return e, ok
}

// maxErrors limits the errors that wait for an application that does not poll.
const maxErrors = 16

// report tells the application of an error, unless the same is waiting for it.
func (c *Core) report(err error) {
	if text := err.Error(); len(c.errors) < maxErrors && !slices.Contains(c.errors, text) {
		c.errors = append(c.errors, text)
		c.events.push(Event{Kind: EventError, Err: err})
	}
}

// trouble logs a failure that another try may mend, and reports any other.
func (c *Core) trouble(action Action, err error) {
	if action == ActionFail {
		c.report(err)
	} else {
		c.warn("will try again", err)
	}
}
