package sim

import (
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
)

const (
	requestTimeout   = 5 * time.Second
	sessionTimeout   = 10 * time.Second
	rebalanceTimeout = 20 * time.Second
)

// An app is a driver of one Core, and the application on top.
type app struct {
	*world
	name string
	cfg  consumer.Config // with the defaults that the laws need
	core *consumer.Core
	driver
	habits
	observer

	busy    bool // it does not poll, though its driver goes on
	gone    bool // closed or crashed
	closeBy time.Time
	scanner record.Scanner
	tenures map[consumer.Partition]*tenure // the latest of each partition
	history []*tenure

	// These are for tests to look at.
	events []heard // all but EventRecords and EventIdle
	read   map[consumer.Partition]int
	logs   int
}

type heard struct {
	consumer.Event
	at time.Duration
}

// config returns the settings of a member, with times that are shorter than the defaults.
func (w *world) config(name string, topics ...string) consumer.Config {
	return consumer.Config{
		Brokers:           []string{"b0:9092", "b1:9092"},
		ClientID:          name,
		Group:             groupID,
		Topics:            topics,
		ReadCommitted:     true,
		Seed:              w.rand.Uint64() | 1,
		RequestTimeout:    requestTimeout,
		HeartbeatInterval: time.Second,
		MetadataInterval:  10 * time.Second,
		SessionTimeout:    sessionTimeout,
		RebalanceTimeout:  rebalanceTimeout,
	}
}

func (w *world) start(cfg consumer.Config) *app {
	a := &app{
		world:   w,
		name:    cfg.ClientID,
		cfg:     cfg,
		core:    must(consumer.NewCore(cfg)),
		driver:  driver{conns: map[consumer.ConnID]*conn{}},
		scanner: record.Scanner{Decompressor: new(compress.Codecs)},
		tenures: map[consumer.Partition]*tenure{},
		read:    map[consumer.Partition]int{},
	}
	w.apps = append(w.apps, a)
	a.beginObserving()
	w.after(0, a.pump)
	return a
}

func (a *app) handle(e consumer.Event) {
	a.checkEvent(e)
	if e.Kind != consumer.EventRecords && e.Kind != consumer.EventIdle {
		a.events = append(a.events, heard{e, a.age()})
	}
	if a.onEvent != nil && a.onEvent(e) {
		return
	}
	switch e.Kind {
	case consumer.EventRecords:
		a.take(e.Records)
	case consumer.EventAssigned:
		a.notef("", "%s is assigned %v", a.name, e.Partitions)
		for _, p := range e.Partitions {
			a.tenures[p] = &tenure{Partition: p, owedSince: a.now()}
			a.history = append(a.history, a.tenures[p])
		}
	case consumer.EventRevoking:
		a.notef("", "%s is to give up %v", a.name, e.Partitions)
		for _, p := range e.Partitions {
			a.tenures[p].isLeaving = true
		}
	case consumer.EventDrained:
		a.end(e.Partitions, false)
		if a.cfg.ManualCommit {
			a.commit()
		}
	case consumer.EventLost:
		a.notef("", "%s has lost %v", a.name, e.Partitions)
		a.end(e.Partitions, true)
	case consumer.EventTruncated:
		p := e.Partitions[0]
		a.notef("", "%s is told that %v has moved from offset %d to %d", a.name, p, e.From, e.To)
		a.tenures[p].noteMove(a.now())
		if a.truncated[a.log(p)] { // Core may go back further than it must
			a.excuseRepeats(p)
		}
	case consumer.EventCommitted:
		if e.Err != nil {
			a.notef("", "%s's commit has failed: %v", a.name, e.Err)
			a.doubtHandovers()
		}
	case consumer.EventStalled:
		a.notef("", "%s is told that %v has stalled: %v", a.name, e.Partitions, e.Err)
	case consumer.EventError:
		a.notef("", "%s gets the error: %v", a.name, e.Err)
	case consumer.EventClosed:
		a.notef("", "%s is closed", a.name)
		a.gone = true
		a.flush()
	}
}

// heardOf returns the events of a kind.
func (a *app) heardOf(kind consumer.EventKind) (events []heard) {
	for _, e := range a.events {
		if e.Kind == kind {
			events = append(events, e)
		}
	}
	return events
}

func (a *app) end(partitions []consumer.Partition, unclean bool) {
	for _, p := range partitions {
		t := a.tenures[p]
		t.ended = a.now()
		t.unclean = t.unclean || unclean
	}
}

// doubtHandovers marks the tenures whose last commit may be the one that has failed.
func (a *app) doubtHandovers() {
	longestHandover := a.cfg.RequestTimeout + rebalanceTimeout + sessionTimeout
	for _, t := range a.history {
		if !t.ended.IsZero() && a.now().Sub(t.ended) < longestHandover {
			t.unclean = true
		}
	}
}

// commit commits all positions by hand, in either way.
func (a *app) commit() *consumer.Commit {
	a.noteProgress()
	if !a.choosesOffsets {
		return a.core.Commit(a.time())
	}
	positions := map[consumer.Partition]consumer.Position{}
	for _, p := range a.core.Assignment() {
		if at, ok := a.core.Position(p); ok {
			at.Metadata = a.name
			positions[p] = at
		}
	}
	return a.core.CommitOffsets(a.time(), positions)
}

func (a *app) setPaused(p consumer.Partition, isPaused bool) error {
	set := a.core.Resume
	if isPaused {
		set = a.core.Pause
	}
	if err := set(p); err != nil {
		return err
	}
	a.tenures[p].isPaused = isPaused
	a.tenures[p].noteService(a.now())
	a.noteProgress()
	return nil
}

// seek moves a position by any of Core's three calls. What has been processed may then come again.
func (a *app) seek(p consumer.Partition, call func() error) error {
	if err := call(); err != nil {
		return err
	}
	a.tenures[p].noteMove(a.now())
	a.excuseRepeats(p)
	a.noteProgress()
	return nil
}

// stall keeps the application from polling, while the driver goes on.
func (a *app) stall(d time.Duration, then func()) {
	a.busy = true
	a.after(d, func() {
		a.busy = false
		a.noteReturn()
		if !a.gone {
			then()
			a.pump()
		}
	})
}

func (a *app) isClosing() bool { return !a.closeBy.IsZero() }

func (a *app) close(timeout time.Duration) {
	a.closeBy = a.now().Add(timeout)
	a.core.Close(a.time(), timeout)
	a.pump()
}

// crash stops the application. The brokers do not hear of it.
func (a *app) crash() {
	a.gone = true
	a.conns = nil
	a.doubtHandovers()
	for _, t := range a.tenures {
		if t.ended.IsZero() {
			t.unclean = true
		}
	}
}
