package sharesim

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/sharemodel"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

var seeds = flag.Int("seeds", 100, "how many seeds of faults to run")

func TestSeededFaults(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { runSeed(t, seed) })
	}
}

func TestSeedIsRepeatable(t *testing.T) {
	for seed := range uint64(5) {
		first, second := runSeed(t, seed), runSeed(t, seed)
		for i, a := range first.apps {
			if !slices.Equal(a.lines, second.apps[i].lines) || !slices.Equal(a.order, second.apps[i].order) {
				t.Errorf("seed %d: member %d has had two different runs", seed, i)
			}
		}
	}
}

// A storm is the random part of a run.
type storm struct {
	*world
	*rand.Rand
	isCalm bool // members come and go, but nothing fails
}

func pick[T any](s *storm, choices ...T) T { return choices[s.IntN(len(choices))] }

// runSeed writes records for two minutes, among faults. Then every record must get processed, and all must
// be quiet. If nothing has failed, each must have been processed once.
func runSeed(t *testing.T, seed uint64) *world {
	random := rand.New(rand.NewPCG(seed, 1))
	w := newWorld(t, 1+random.IntN(3), 1+random.IntN(5))
	s := &storm{world: w, Rand: random, isCalm: seed%4 == 0}
	w.DeliveryLimit = math.MaxInt16
	w.LockDuration = pick(s, 15*time.Second, 30*time.Second)
	w.MaxLocks = pick(s, 100, 2000)
	if !s.isCalm {
		w.Version = pick[int16](s, 1, 2, 2)
		w.ForbidsRenew = s.IntN(5) == 0
	}
	for _, b := range w.Brokers {
		w.latency[b.Addr] = pick(s, 0, 0, 5*time.Millisecond, 80*time.Millisecond)
	}
	s.addMember()
	for w.now.Sub(epoch) < 2*time.Minute {
		s.write()
		s.act()
		w.run(time.Duration(s.Int64N(int64(4 * time.Second))))
	}
	if n := w.traffic(); n > 4000*len(w.apps) {
		t.Errorf("%d requests and dials: %v", n, w.requests)
	}
	s.heal()
	w.drain(30 * time.Minute)
	for name, times := range w.processed {
		if s.isCalm && times > 1 {
			t.Fatalf("%s was processed %d times, although nothing failed", name, times)
		}
	}
	s.checkQuiet()
	return w
}

func (s *storm) addMember() {
	s.join(func(a *app) {
		a.perRecord = pick(s, 0, time.Millisecond, 100*time.Millisecond, 2*time.Second)
		a.cfg.Concurrency = pick(s, 1, 1, 4)
		a.cfg.MaxPollRecords = pick(s, 1, 7, 500)
		a.cfg.MaxBufferedBytes = pick(s, 0, 2000)
		a.cfg.FetchMaxWait = pick(s, 0, 5*time.Second)
		a.neverAdvance = a.perRecord < time.Second && s.IntN(2) == 0
		a.decide = func(int64, int16) int8 {
			return pick(s, kmsg.AcknowledgeAccept, kmsg.AcknowledgeAccept, kmsg.AcknowledgeAccept, kmsg.AcknowledgeRelease, kmsg.AcknowledgeReject)
		}
	})
}

func (s *storm) write() {
	p := pick(s, s.jobs.Partitions...)
	p.Write(1+s.IntN(10), s.IntN(100), record.Uncompressed)
	if s.IntN(4) == 0 {
		p.WriteMarker()
	}
}

func (s *storm) act() {
	a := pick(s, s.apps...)
	switch s.IntN(12) {
	case 0:
		s.addMember()
	case 1:
		a.whenRunning(func() { a.core.Close(s.now, s.closeTimeout()) })
	case 2:
		a.core.Pause()
	case 3:
		a.core.Resume()
	case 4:
		s.heal()
	default:
		if !s.isCalm {
			s.fail(a, pick(s, s.Brokers...))
		}
	}
}

func (s *storm) closeTimeout() time.Duration {
	if s.isCalm {
		return time.Hour
	}
	return pick(s, 0, time.Second, 30*time.Second)
}

func (s *storm) fail(a *app, b *sharemodel.Broker) {
	switch s.IntN(12) {
	case 0:
		s.Kill(b)
	case 1:
		b.IsHung = true
		s.after(3*time.Second, func() {
			if b.IsHung {
				s.Fence(b)
			}
		})
	case 2:
		s.disconnect(b)
	case 3:
		pick(s, s.jobs.Partitions...).Elect(pick(s, b, b, nil))
	case 4:
		s.Coordinator = b
	case 5:
		s.ForgetMembers()
	case 6:
		b.ForgetSessions()
	case 7:
		a.frozenUntil = s.now.Add(pick(s, time.Second, 20*time.Second, 40*time.Second))
	case 8:
		a.isDeaf = true
	case 9:
		s.Tamper = func(call *sharemodel.Call) {
			if s.IntN(10) == 0 { // the request has had its effect, and the answer is lost
				call.Conn.HangUp()
			}
		}
	case 10:
		tamperWithRecords(func(p *kmsg.ShareFetchResponsePartition) {
			p.Records[len(p.Records)-1-s.IntN(40)] ^= 1
		})(s.world)
	case 11:
		refuse(pick(s, kmsg.KeyShareFetch, kmsg.KeyShareAcknowledge, kmsg.KeyShareGroupHeartbeat),
			pick(s, kmsg.CodeUnknownServerError, kmsg.CodeRequestTimedOut, kmsg.CodeInvalidShareSessionEpoch))(s.world)
	}
}

func (s *storm) heal() {
	s.Intercept = nil
	s.Tamper = nil
	for _, b := range s.Brokers {
		b.IsDown = false
		b.IsHung = false
	}
	for _, p := range s.jobs.Partitions {
		if p.Leader == nil {
			p.Elect(s.Brokers[0])
		}
	}
	for _, a := range s.apps {
		a.isDeaf = false
		a.core.Resume()
	}
	isRunning := func(a *app) bool { return a.core.Stats().State < consumer.StateClosing && !s.now.Before(a.frozenUntil) }
	if !slices.ContainsFunc(s.apps, isRunning) {
		s.addMember()
	}
}

// checkQuiet checks that a sound cluster gives no events, and that the members' books balance.
func (s *storm) checkQuiet() {
	s.run(45 * time.Second)
	s.await("the workers end", 30*time.Minute, func() bool { return !slices.ContainsFunc(s.apps, func(a *app) bool { return a.out > 0 }) })
	for _, a := range s.apps {
		if s.isCalm && len(a.events) > len(a.eventsOf(consumer.EventClosed)) {
			s.t.Errorf("events although nothing failed:\n%v", a.lastLines())
		}
		a.events = nil
		a.finishErrors = nil
	}
	s.run(35 * time.Second)
	for _, a := range s.apps {
		a.events = slices.DeleteFunc(a.events, func(e consumer.Event) bool { return e.Kind == consumer.EventClosed })
		a.wantNoEvents()
		if !a.core.Closed() {
			a.close(10 * time.Second)
		}
		if stats := a.core.Stats(); stats.BufferedBytes != 0 || a.mostOut > max(a.cfg.Concurrency, 1) {
			s.t.Errorf("%d bytes are left, and %d loans were out at once", stats.BufferedBytes, a.mostOut)
		}
	}
	s.run(time.Second)
	for _, b := range s.Brokers {
		if b.Sessions() > 0 || s.Members() > 0 {
			s.t.Errorf("%s has %d sessions left, and the group %d members", b.Addr, b.Sessions(), s.Members())
		}
	}
}
