package sim

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer"
)

var (
	seeds  = flag.Uint64("seeds", 100, "how many simulations to run")
	replay = flag.Uint64("seed", 0, "run this simulation alone, and print all that happens")
)

func TestSimulation(t *testing.T) {
	if *replay != 0 {
		if err := simulate(*replay, func(line string) { t.Log(line) }); err != nil {
			t.Error(err)
		}
		return
	}
	var workers sync.WaitGroup
	for n, first := uint64(runtime.GOMAXPROCS(0)), uint64(1); first <= n; first++ {
		workers.Go(func() {
			for seed := first; seed <= *seeds; seed += n {
				if err := simulate(seed, nil); err != nil {
					t.Errorf("-seed %d: %v", seed, err)
				}
			}
		})
	}
	workers.Wait()
}

func TestRareCases(t *testing.T) {
	for name, seeds := range map[string][]uint64{
		"a commit by hand, while lagging brokers make a topic seem recreated": {5479, 9546, 12828, 17949},
		"a topic is recreated again before the first time is reported":        {19822},
	} {
		for _, seed := range seeds {
			if err := simulate(seed, nil); err != nil {
				t.Errorf("%s: -seed %d: %v", name, seed, err)
			}
		}
	}
}

func TestSeedReplaysExactly(t *testing.T) {
	for seed := range uint64(10) {
		var runs [2][]string
		for i := range runs {
			_ = simulate(seed+1, func(line string) { runs[i] = append(runs[i], line) }) // the other test judges it
		}
		if len(runs[0]) == 0 || !slices.Equal(runs[0], runs[1]) {
			t.Errorf("-seed %d gave %d lines, and then %d that differ", seed+1, len(runs[0]), len(runs[1]))
		}
	}
}

// A storm is a world in which things go wrong.
type storm struct {
	*world
	members [3]*app
	adapt   func(*consumer.Config)
	faults  []func()
}

// simulate runs a minute of faults. It then gives the group two minutes to read all that is left.
func simulate(seed uint64, trace func(line string)) error {
	s := new(storm)
	s.world = newWorld(seed, func(_, line string) {
		if trace != nil {
			trace(fmt.Sprintf("%8.3f %s", s.now.Sub(dawn).Seconds(), line))
		}
	})
	s.setUp()
	for s.now.Sub(dawn) < time.Minute {
		if s.produceSome(); s.chance(0.3) {
			pick(s.world, s.faults...)()
		}
		s.run(s.upTo(pick(s.world, 10*time.Millisecond, time.Second)))
	}
	s.calm()
	for range 2 { // the second time, every partition must have a reader
		for start := s.now; s.unread() != "" && s.err == nil; s.run(time.Second) {
			if s.revive(); s.now.Sub(start) > 2*time.Minute {
				s.violate("%s is never read", s.unread())
			}
		}
		for _, t := range s.topics.sorted() {
			for _, p := range t.partitions {
				s.produce(p, 1, false)
			}
		}
	}
	for _, a := range s.members {
		if !a.gone && a.closeBy.IsZero() {
			a.close(time.Minute)
		}
	}
	s.run(time.Minute)
	s.checkRepeats()
	return s.err
}

func (s *storm) setUp() {
	protocol, release := pick(s.world, "range", "cooperative-sticky", "kip848"), pick(s.world, "4.4", "4.4", "3.9", "2.4")
	if protocol == "kip848" {
		s.group, release = &heartbeatGroup{world: s.world}, "4.4"
	}
	static, manual, racks, small := s.chance(0.3), s.chance(0.2), s.chance(0.3), s.chance(0.3)
	s.newest, s.fromLatest, s.mishaps = releases[release], s.chance(0.2), pick(s.world, 0, 0.01, 0.05)
	s.notef("", "%s on %s: static %t, manual %t, racks %t, small %t, latest %t", protocol, release, static, manual, racks, small, s.fromLatest)
	s.adapt = func(cfg *consumer.Config) {
		cfg.Topics, cfg.ManualCommit, cfg.AutoCommitInterval = []string{"orders", "refunds"}, manual, time.Second
		if cfg.KIP848 = protocol == "kip848"; !cfg.KIP848 {
			cfg.Assignors = []consumer.Assignor{consumer.Assignor(protocol)}
		}
		if static {
			cfg.InstanceID = cfg.ClientID
		}
		if racks {
			cfg.RackID = pick(s.world, s.brokers...).name
		}
		if small {
			cfg.FetchMaxBytes, cfg.MaxBufferedBytes = 200, 1000
		}
		if s.fromLatest {
			cfg.Start = consumer.StartLatest
		}
	}
	s.create("orders", 3)
	s.create("refunds", 1)
	s.revive()

	faults := []func(){s.moveLeader, s.moveGroup, s.crashBroker, s.cutOffBroker, s.lag, s.growTopic, s.closeMember, s.crashMember, s.slowDown, s.pause}
	if !s.fromLatest { // that start means to skip
		faults = append(faults, s.truncate, s.retire)
	}
	if !s.fromLatest && release == "4.4" { // a commit by name may reach a topic that has just been recreated
		faults = append(faults, s.recreate)
	}
	s.faults = append(slices.DeleteFunc(faults, func(func()) bool { return s.chance(0.4) }), s.revive)
}

func (s *storm) calm() {
	s.notef("", "the faults stop")
	s.mishaps = 0
	for _, a := range s.apps {
		a.slowness = 0
	}
}

func (s *storm) revive() {
	for i, a := range s.members {
		if a == nil || a.gone {
			cfg := s.config(string(rune('a' + i)))
			s.adapt(&cfg)
			s.notef("", "start %s", cfg.ClientID)
			s.members[i] = s.start(cfg)
		}
	}
}

func (s *storm) anyPartition() *partition {
	return pick(s.world, pick(s.world, s.topics.sorted()...).partitions...)
}

func (s *storm) anyBroker() *broker {
	return pick(s.world, slices.DeleteFunc(slices.Clone(s.brokers), (*broker).isOut)...)
}

func (b *broker) isOut() bool { return b.down || b.cutOff != nil }

func (s *storm) produceSome() { s.produce(s.anyPartition(), 1+s.rand.IntN(4), s.chance(0.1)) }

func (s *storm) moveLeader() {
	p := s.anyPartition()
	p.elect(s.anyBroker())
	s.notef("", "%s leads %v in epoch %d", p.leader.name, p.Partition, p.epoch())
}

func (s *storm) moveGroup() {
	s.moveCoordinator(s.anyBroker())
	s.notef("", "%s is the coordinator", s.coordinator.name)
}

func (s *storm) crashBroker() {
	if b := s.anyBroker(); !slices.ContainsFunc(s.brokers, (*broker).isOut) {
		s.notef("", "%s crashes", b.name)
		b.crash()
		s.after(s.upTo(15*time.Second), func() { b.down = false })
	}
}

// cutOffBroker is the one fault that may last for ever.
func (s *storm) cutOffBroker() {
	if b := s.anyBroker(); !slices.ContainsFunc(s.brokers, (*broker).isOut) {
		s.notef("", "%s is cut off", b.name)
		b.cutOff = s.topics.snapshot()
		b.isolate()
		s.after(s.upTo(pick(s.world, 20*time.Second, 24*time.Hour)), func() { b.cutOff = nil })
	}
}

// lag lets a broker give a few Metadata responses that are some seconds old.
func (s *storm) lag() {
	b, then := s.anyBroker(), s.topics.snapshot()
	s.after(s.upTo(15*time.Second), func() {
		s.notef("", "%s lags", b.name)
		b.lagging, b.lagAnswers = then, 1+s.rand.IntN(3)
	})
}

func (s *storm) growTopic() {
	if t := pick(s.world, s.topics.sorted()...); len(t.partitions) < 6 {
		s.notef("", "%s grows", t.name)
		s.grow(t, len(t.partitions)+1)
		s.settle(t)
	}
}

func (s *storm) recreate() {
	name := pick(s.world, s.topics.sorted()...).name
	s.notef("", "%s is recreated", name)
	s.create(name, 1+s.rand.IntN(3))
	s.settle(s.topics[name])
}

// settle gives the new partitions of t leaders that work.
func (s *storm) settle(t *topic) {
	for _, p := range t.partitions {
		if p.leader.isOut() {
			p.leader = s.anyBroker()
		}
	}
}

func (s *storm) truncate() {
	p := s.anyPartition()
	p.truncate(p.end-s.rand.Int64N(10), s.anyBroker())
	s.notef("", "%v is truncated to %d; %s leads in epoch %d", p.Partition, p.end, p.leader.name, p.epoch())
	for range s.rand.IntN(5) {
		s.produce(p, 3, false)
	}
}

func (s *storm) retire() {
	p := s.anyPartition()
	p.retire(p.end - s.rand.Int64N(20))
	s.notef("", "%v starts at %d", p.Partition, p.start)
}

func (s *storm) closeMember() {
	if a := pick(s.world, s.members[:]...); !a.gone && a.closeBy.IsZero() {
		s.notef("", "close %s", a.name)
		a.close(pick(s.world, 2*time.Second, 30*time.Second))
	}
}

func (s *storm) crashMember() {
	if a := pick(s.world, s.members[:]...); !a.gone {
		s.notef("", "%s crashes", a.name)
		a.crash()
	}
}

func (s *storm) slowDown() { pick(s.world, s.members[:]...).slowness = pick(s.world, 0, 0.02, 0.2) }

func (s *storm) pause() {
	a, p := pick(s.world, s.members[:]...), s.anyPartition().Partition
	if a.core.Pause(p) != nil {
		return
	}
	s.notef("", "%s pauses %v", a.name, p)
	a.pump()
	s.after(s.upTo(10*time.Second), func() {
		_ = a.core.Resume(p) // it may have been revoked
		a.pump()
	})
}
