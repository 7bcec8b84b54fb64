package sharesim

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/sharemodel"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

func TestAcceptReleaseReject(t *testing.T) {
	for version := range int16(2) {
		w := newWorld(t, 3, 4)
		w.Version = version + 1
		w.fill(3, 10)
		w.jobs.Partitions[0].WriteMarker()
		a := w.join(func(a *app) {
			a.decide = func(offset int64, delivery int16) int8 {
				switch {
				case offset == 7:
					return kmsg.AcknowledgeReject
				case offset%3 == 0 && delivery < 3:
					return kmsg.AcknowledgeRelease
				}
				return kmsg.AcknowledgeAccept
			}
		})
		w.drain(time.Second)
		a.wantNoEvents()
		want := consumer.ShareCounts{Acquired: 4*(30+2*10) + 1, Accepted: 4 * 29, Released: 4 * 2 * 10, Rejected: 4}
		if got := a.core.Stats().ShareCounts; got != want || w.count(sharemodel.Rejected) != 4 || w.count(sharemodel.Gap) != 1 {
			t.Errorf("v%d: %+v, want %+v; %d rejected and %d gaps", w.Version, got, want, w.count(sharemodel.Rejected), w.count(sharemodel.Gap))
		}
	}
}

func TestLocksAreRenewed(t *testing.T) {
	for name, option := range map[string]func(*app){
		"with Advance":       func(*app) {},
		"with only Finish":   neverAdvancing,
		"with workers":       withWorkers(4),
		"with a 10 min poll": func(a *app) { a.cfg.FetchMaxWait = 10 * time.Minute; a.cfg.Concurrency = 8 },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 3, 6)
			w.LockDuration = 15 * time.Second
			w.fill(2, 3)
			a := w.join(taking(40*time.Second), option)
			w.drainOnce(time.Hour)
			a.wantNoEvents()
		})
	}
}

// Every acquisition counts towards the delivery limit, so a member that took more than it had time for would
// make the group drop records that nobody has seen.
func TestSlowApplicationLosesNothingWithoutRenewals(t *testing.T) {
	for _, perRecord := range []time.Duration{300 * time.Millisecond, 4 * time.Second, 22 * time.Second} {
		for _, version := range []int16{1, 2} {
			t.Run(fmt.Sprint(perRecord, " v", version), func(t *testing.T) {
				w := newWorld(t, 3, 6)
				w.Version = version
				w.ForbidsRenew = true
				w.fill(120, 1)
				w.join(taking(perRecord))
				w.drain(10 * time.Hour)
				if w.Refusals > 0 || w.mostDeliveries() > 3 {
					t.Errorf("%d acknowledgements came too late, and a record was delivered %d times", w.Refusals, w.mostDeliveries())
				}
			})
		}
	}
}

func TestSlowApplicationLeavesRecordsToOthers(t *testing.T) {
	w := newWorld(t, 1, 1)
	w.fill(1, 100)
	w.join(taking(time.Minute), withMaxRecords(1), withWorkers(3))
	w.run(150 * time.Second)
	if locked, done := w.count(sharemodel.Acquired), w.count(sharemodel.Accepted); locked != 3 || done != 6 {
		t.Errorf("three workers have %d records locked, and %d done", locked, done)
	}
}

func TestStuckApplication(t *testing.T) {
	w := newWorld(t, 1, 2)
	w.fill(1, 5)
	stuck := w.join(taking(time.Hour))
	w.run(time.Second)
	w.join()
	w.run(4 * time.Minute)
	if n := w.count(sharemodel.Acquired); n != 10 {
		t.Fatalf("%d records are still locked", n)
	}
	w.drain(70 * time.Second)
	w.run(time.Minute)
	stuck.want(consumer.EventLost, "MaxProcessingTime")
	stuck.want(consumer.EventStalled, "Finish")
	if state := stuck.core.Stats().State; state != consumer.StateAway || w.Members() != 1 {
		t.Errorf("the member is %v, in a group of %d", state, w.Members())
	}
	w.run(time.Hour)
	if len(stuck.finishErrors) != 1 || !errors.Is(stuck.finishErrors[0], consumer.ErrNotAcquired) || w.Members() != 2 {
		t.Errorf("Finish has returned %v, and the group has %d members", stuck.finishErrors, w.Members())
	}
}

func TestApplicationThatStopsPolling(t *testing.T) {
	for _, version := range []int16{1, 2} {
		w := newWorld(t, 1, 1)
		w.Version = version
		a := w.join()
		w.run(time.Second)
		a.isDeaf = true
		w.fill(1, 5)
		w.run(time.Hour)
		if w.count(sharemodel.Available) != 5 || w.mostDeliveries() != 1 || w.Members() != 0 {
			t.Errorf("v%d: %d available after %d deliveries, with %d members", version, w.count(sharemodel.Available), w.mostDeliveries(), w.Members())
		}
		a.isDeaf = false
		w.drain(5 * time.Second)
	}
}

// One late acknowledgement would make the broker refuse the good ones beside it.
func TestFrozenProcessSendsNothingLate(t *testing.T) {
	w := newWorld(t, 1, 2)
	w.fill(1, 5)
	a := w.join(taking(time.Second))
	w.run(2 * time.Second)
	a.frozenUntil = w.now.Add(35 * time.Second)
	w.drain(time.Minute)
	a.want(consumer.EventLost, "expired")
	if w.Refusals > 0 {
		t.Errorf("%d acknowledgements were refused", w.Refusals)
	}
}

func TestLostLocksAreReported(t *testing.T) {
	for _, tt := range []struct {
		name, cause string
		fault       func(*world)
	}{
		{"connection", "connection of the share session", func(w *world) { w.disconnect(w.Brokers[0]) }},
		{"session", "SHARE_SESSION_NOT_FOUND", func(w *world) { w.Brokers[0].ForgetSessions() }},
		{"leader", "UNKNOWN_TOPIC_OR_PARTITION", func(w *world) { w.jobs.Partitions[0].Elect(w.Brokers[1]) }},
		{"locks", "refused acknowledgements", func(w *world) { w.jobs.Partitions[0].Elect(w.Brokers[0]) }},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newWorld(t, 2, 1)
			w.fill(1, 10)
			a := w.join(taking(time.Second))
			w.run(3 * time.Second)
			tt.fault(w)
			w.run(2 * time.Second)
			a.want(consumer.EventLost, tt.cause)
			w.drain(time.Minute)
		})
	}
}

func (w *world) disconnect(b *sharemodel.Broker) {
	for _, conn := range b.Conns() {
		conn.HangUp()
	}
}

func TestDamagedBatchIsReleasedAndReported(t *testing.T) {
	w := newWorld(t, 1, 1)
	p := w.jobs.Partitions[0]
	p.Write(2, 0, record.Uncompressed)
	damaged := p.Write(2, 0, record.Uncompressed)
	damaged[len(damaged)-2] ^= 1
	p.Write(2, 0, record.Uncompressed)
	a := w.join()
	w.await("the group gives up", 5*time.Second, w.isDrained)
	var damage *consumer.DamageError
	if len(a.finishErrors) != 5 || !errors.As(a.finishErrors[0], &damage) || damage.Offset != 2 || !errors.Is(damage, record.ErrChecksum) {
		t.Errorf("Finish has returned %v", a.finishErrors)
	}
	if p.Count(sharemodel.Accepted) != 4 || p.Count(sharemodel.Dropped) != 2 {
		t.Errorf("the offsets are %+v", p.Offsets)
	}
}

func TestClose(t *testing.T) {
	w := newWorld(t, 3, 3)
	w.fill(1, 5)
	a := w.join(taking(time.Second))
	w.run(2 * time.Second)
	a.close(10 * time.Second)
	if len(a.events) != 1 || w.count(sharemodel.Accepted) != 5 || w.count(sharemodel.Available) != 10 || w.Members() != 0 {
		t.Errorf("%d accepted, %d available, %d members\n%v", w.count(sharemodel.Accepted), w.count(sharemodel.Available), w.Members(), a.lastLines())
	}
}

func TestCloseRunsOutOfTime(t *testing.T) {
	w := newWorld(t, 1, 1)
	w.fill(1, 100)
	a := w.join(taking(time.Second))
	w.run(2 * time.Second)
	a.close(10 * time.Second)
	a.want(consumer.EventLost, "time for closing")
	if done := w.count(sharemodel.Accepted); done != len(w.processed) || w.count(sharemodel.Available) != 100-done || w.Members() != 0 {
		t.Errorf("%d accepted of %d processed, %d available, %d members", done, len(w.processed), w.count(sharemodel.Available), w.Members())
	}
}

func TestCloseAtAnyMoment(t *testing.T) {
	for after := time.Duration(0); after < 300*time.Millisecond; after += time.Millisecond {
		w := newWorld(t, 2, 2)
		w.fill(4, 2)
		a := w.join(taking(time.Millisecond), withMaxRecords(2))
		w.run(after)
		a.close(5 * time.Second)
		if len(a.events) != 1 || w.Members() != 0 || w.count(sharemodel.Acquired) != 0 || w.count(sharemodel.Accepted) != len(w.processed) {
			t.Fatalf("after %v: %d members, %d locked\n%v", after, w.Members(), w.count(sharemodel.Acquired), a.lastLines())
		}
	}
}

func TestCloseTellsOfAcknowledgementsThatFail(t *testing.T) {
	w := newWorld(t, 2, 2)
	w.jobs.Partitions[1].Write(2, 0, record.Uncompressed)
	a := w.join(taking(time.Second), neverAdvancing)
	w.run(time.Second)
	w.Brokers[1].IsHung = true
	a.close(10 * time.Second)
	a.want(consumer.EventLost, "time for closing")
	if w.Members() != 0 {
		t.Error("the member has not left")
	}
}

func TestPauseAndSubscribe(t *testing.T) {
	w := newWorld(t, 2, 2)
	a := w.join()
	w.run(time.Second)
	a.core.Pause()
	w.run(time.Second)
	w.fill(1, 5)
	w.run(5 * time.Minute)
	if w.mostDeliveries() != 0 || !a.core.Stats().Paused {
		t.Error("a paused member has acquired records")
	}
	a.core.Resume()
	w.drainOnce(100 * time.Millisecond)

	w.jobs = w.CreateTopic("more-jobs", 1)
	w.fill(1, 5)
	if err := a.core.Subscribe(nil, "more.*"); err != nil {
		t.Fatal(err)
	}
	w.drainOnce(time.Second)
	w.run(time.Second)
	if n := w.Brokers[1].Sessions(); n != 0 {
		t.Errorf("a broker with none of the partitions has %d sessions", n)
	}
	if err := a.core.Subscribe(nil, ""); err != nil {
		t.Fatal(err)
	}
	w.run(time.Minute)
	if w.Members() != 0 {
		t.Error("a member with no topics is in the group")
	}
	a.wantNoEvents()
}

func TestMistakesAreRefused(t *testing.T) {
	w := newWorld(t, 1, 1)
	a := w.join()
	w.run(time.Second)
	a.isDeaf = true
	w.fill(2, 3)
	w.run(time.Second)
	e, _ := a.core.Poll(w.now)
	r := e.Acquired
	var reader record.Scanner
	scanner := r.Scan(&reader)
	scanner.Next()
	other := w.join(func(a *app) { a.isDeaf = true })
	for name, err := range map[string]error{
		"a record that was not scanned": r.Acknowledge(1, kmsg.AcknowledgeAccept),
		"a renewal":                     r.Acknowledge(0, kmsg.AcknowledgeRenew),
		"gaps":                          r.AcknowledgeRest(kmsg.AcknowledgeGap),
		"another consumer's records":    other.core.Finish(w.now, r),
		"no records":                    a.core.Finish(w.now, consumer.ShareRecords{}),
	} {
		if err == nil {
			t.Errorf("%s: no error", name)
		}
	}
	if err := errors.Join(r.AcknowledgeRest(kmsg.AcknowledgeAccept), a.core.Finish(w.now, r)); err != nil {
		t.Fatal(err)
	}
	w.run(time.Second) // the rest comes again, in the same memory
	if scanner.Next() || scanner.Acknowledge(kmsg.AcknowledgeAccept) == nil || a.core.Finish(w.now, r) == nil || a.core.Advance(w.now, r) {
		t.Error("finished records still work")
	}
	if n := w.count(sharemodel.Accepted); n != 1 {
		t.Errorf("%d records are accepted, want the one that was scanned", n)
	}
}

func TestSettings(t *testing.T) {
	for name, change := range map[string]func(*consumer.ShareConfig){
		"no brokers":           func(cfg *consumer.ShareConfig) { cfg.Brokers = nil },
		"no group":             func(cfg *consumer.ShareConfig) { cfg.Group = "" },
		"an empty topic":       func(cfg *consumer.ShareConfig) { cfg.Topics = []string{""} },
		"a bad pattern":        func(cfg *consumer.ShareConfig) { cfg.Pattern = "(" },
		"negative concurrency": func(cfg *consumer.ShareConfig) { cfg.Concurrency = -1 },
		"negative records":     func(cfg *consumer.ShareConfig) { cfg.MaxPollRecords = -1 },
		"no time":              func(cfg *consumer.ShareConfig) { cfg.MaxProcessingTime = 300 },
		"half of SASL":         func(cfg *consumer.ShareConfig) { cfg.Mechanism = "PLAIN" },
	} {
		cfg := consumer.ShareConfig{Brokers: []string{"b0:9092"}, Group: "workers"}
		change(&cfg)
		if _, err := consumer.NewShareCore(cfg); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
	for _, extreme := range []int64{1, math.MaxInt64} {
		w := newWorld(t, 2, 2)
		w.fill(2, 3)
		a := w.join(func(a *app) {
			size := int(min(extreme, math.MaxInt))
			a.cfg.Concurrency, a.cfg.MaxPollRecords, a.cfg.MaxBufferedBytes = size, size, size
			a.cfg.FetchMaxWait = time.Duration(extreme)
			a.cfg.MaxProcessingTime, a.cfg.RequestTimeout = math.MaxInt64, math.MaxInt64
		})
		w.drainOnce(time.Second)
		a.wantNoEvents()
	}
}

func TestOnlyBulkWorkGetsWholeBatches(t *testing.T) {
	for _, tt := range []struct {
		maxRecords int
		perRecord  time.Duration
		loans      int
	}{{100, 0, 2}, {100, time.Millisecond, 10}, {50, 0, 20}} {
		w := newWorld(t, 1, 1)
		w.fill(1, 1000)
		a := w.join(withMaxRecords(tt.maxRecords), taking(tt.perRecord))
		w.drainOnce(5 * time.Second)
		if len(a.order) > tt.loans+1 || len(a.order) < tt.loans {
			t.Errorf("%+v: %d loans", tt, len(a.order))
		}
	}
}
