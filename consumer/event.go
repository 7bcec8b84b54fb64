package consumer

import "github.com/kcodec/kcodec/consumer/internal/fifo"

// An Event is news for the application. Its Kind says which fields are set.
type Event struct {
	Kind       EventKind
	Records    Records
	Acquired   ShareRecords
	Partitions []Partition // sorted
	From, To   int64
	Commit     *Commit
	Err        error
}

// An EventKind says what has happened. Ignore the kinds that you have no use for.
type EventKind uint8

// The kinds of [Event].
const (
	// EventRecords lends the application Records, which it gives back with [Core.Finish].
	EventRecords EventKind = iota + 1
	// EventAssigned adds Partitions. Reading starts at the next Poll, so call Seek or Pause before that to
	// change where it begins.
	EventAssigned
	// EventRevoking asks for Partitions back. They give no more records, and EventDrained follows once
	// those that are out have been finished.
	EventRevoking
	// EventLost says that Partitions are gone, and that other members may be reading them. What was
	// processed since their last commit will be read again. Err has the cause.
	EventLost
	// EventTruncated says that the log of Partitions[0] no longer has the position From, because it was
	// cut at either end, or the topic was recreated. Reading goes on at To.
	EventTruncated
	// EventCommitted says that a Commit has ended, with Err if it has failed.
	EventCommitted
	// EventError is a failure that needs a person, such as a denied topic. Core tries again all the same.
	EventError
	// EventClosed is the last event.
	EventClosed
	// EventDrained says that revoked Partitions have no records out. Under ManualCommit, commit now: they go
	// at the next Poll.
	EventDrained
	// EventStalled says that Partitions have been unable to read for [Config.RequestTimeout], or with none,
	// that the member has been unable to join or to find a topic. Err says what they are waiting for. The
	// event is repeated at that interval for as long as the wait lasts.
	EventStalled
	// EventIdle has no news. Core needs a Poll from time to time, to commit and to see that the application
	// is alive, and this is how an application that waits for [Core.HasEvent] is woken for one.
	EventIdle
	// EventAcquired lends the application of a [ShareCore] the records in Acquired, which it gives back with
	// [ShareCore.Finish].
	EventAcquired
)

// String returns the kind's name without "Event", such as "Records".
func (k EventKind) String() string {
	return nameOf(k, "EventKind", "", "Records", "Assigned", "Revoking", "Lost", "Truncated", "Committed", "Error", "Closed",
		"Drained", "Stalled", "Idle", "Acquired")
}

// An inbox holds the events that wait for Poll.
type inbox struct {
	events   fifo.Queue[Event]
	stalls   int  // how many of them are EventStalled
	isSealed bool // by EventClosed
}

func (b *inbox) push(e Event) {
	if b.isSealed {
		return
	}
	b.events.Push(e)
	b.isSealed = e.Kind == EventClosed
	if e.Kind == EventStalled {
		b.stalls++
	}
}

func (b *inbox) pop() (Event, bool) {
	e, ok := b.events.Pop()
	if e.Kind == EventStalled {
		b.stalls--
	}
	return e, ok
}

func (b *inbox) isEmpty() bool  { return b.events.Len() == 0 }
func (b *inbox) hasStall() bool { return b.stalls > 0 }
