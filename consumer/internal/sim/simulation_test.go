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
	"github.com/kcodec/kcodec/internal/model"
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
	stride := uint64(runtime.GOMAXPROCS(0))
	for worker := range stride {
		workers.Go(func() {
			for seed := worker + 1; seed <= *seeds; seed += stride {
				if err := simulate(seed, nil); err != nil {
					t.Errorf("-seed %d: %v", seed, err)
				}
			}
		})
	}
	workers.Wait()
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
	scenario
	weather *model.Storm // makes the cluster's faults
	members [3]*app
	faults  []func() // those of this run
}

// A scenario is what stays the same throughout a run.
type scenario struct {
	protocol string // a classic assignor, or "kip848"
	release  string
	static   bool
	manual   bool
	racks    bool
	small    bool // buffers and fetches
	latest   bool
}

// simulate runs a minute of faults. It then gives the group two minutes to read all that is left.
func simulate(seed uint64, trace func(line string)) error {
	s := &storm{world: newWorld(seed, nil)}
	if trace != nil {
		s.note = func(_, line string) { trace(fmt.Sprintf("%8.3f %s", s.age().Seconds(), line)) }
	}
	s.setUp()
	for s.age() < time.Minute && s.err == nil {
		s.step()
	}
	s.calm()
	s.catchUp()
	for _, t := range s.cluster.Topics() { // every partition must have a reader
		for _, p := range t.Partitions {
			s.write(p, 1)
		}
	}
	s.catchUp()
	for _, a := range s.members {
		if !a.gone && !a.isClosing() {
			a.close(time.Minute)
		}
	}
	s.run(time.Minute)
	s.checkRepeats()
	return s.err
}

func (s *storm) setUp() {
	s.scenario = scenario{
		protocol: pick(s.world, "range", "cooperative-sticky", "kip848"),
		release:  pick(s.world, "4.4", "4.4", "3.9", "2.4"),
		static:   s.chance(0.3),
		manual:   s.chance(0.2),
		racks:    s.chance(0.3),
		small:    s.chance(0.3),
		latest:   s.chance(0.2),
	}
	if s.protocol == "kip848" {
		s.release = "4.4"
	}
	s.notef("", "%+v", s.scenario)
	s.cluster.Versions = must(model.Release(s.release))
	s.cluster.Mishaps = pick(s.world, 0, 0.01, 0.05)
	s.ledger.FromFirstCommit = s.latest

	s.weather = s.cluster.NewStorm(s.rand)
	s.weather.Record = s.nextRecord
	s.weather.Note = func(line string) { s.notef("", "%s", line) }
	s.create("orders", 3)
	s.create("refunds", 1)
	s.revive()
	s.chooseFaults()
}

func (s *storm) chooseFaults() {
	w := s.weather
	faults := []func(){
		w.MoveLeader, w.MoveCoordinator, w.Kill, w.Hang, s.cutOffBroker, w.Disconnect, w.Lag, w.Grow,
		s.closeMember, s.crashMember, s.slowDown, s.pause,
	}
	if !s.latest { // that start means to skip
		faults = append(faults, s.truncate, w.DeleteOldRecords)
	}
	if !s.latest && s.release == "4.4" { // a commit by name may reach a topic that has just been recreated
		faults = append(faults, w.Recreate)
	}
	s.faults = slices.DeleteFunc(faults, func(func()) bool { return s.chance(0.4) })
	s.faults = append(s.faults, s.revive)
}

func (s *storm) step() {
	if s.chance(0.1) {
		s.weather.Transact()
	} else {
		s.weather.WriteSome()
	}
	if s.chance(0.3) {
		pick(s.world, s.faults...)()
	}
	s.run(s.upTo(pick(s.world, 10*time.Millisecond, time.Second)))
}

// calm starts no more faults. An outage runs its course.
func (s *storm) calm() {
	s.notef("", "the faults stop")
	s.cluster.Mishaps = 0
	for _, a := range s.apps {
		a.slowness = 0
	}
}

func (s *storm) catchUp() {
	deadline := s.now().Add(2 * time.Minute)
	for s.unread() != nil && s.err == nil {
		if s.now().After(deadline) {
			s.violate("%v is never read", s.unread().Place)
		}
		s.revive()
		s.run(time.Second)
	}
}

// revive starts the members that are not running.
func (s *storm) revive() {
	for i, a := range s.members {
		if a == nil || a.gone {
			name := string(rune('a' + i))
			s.notef("", "start %s", name)
			s.members[i] = s.start(s.memberConfig(name))
		}
	}
}

func (s *storm) memberConfig(name string) consumer.Config {
	cfg := s.config(name)
	cfg.Topics = []string{"orders", "refunds"}
	cfg.ManualCommit = s.manual
	cfg.AutoCommitInterval = time.Second
	cfg.KIP848 = s.protocol == "kip848"
	if !cfg.KIP848 {
		cfg.Assignors = []consumer.Assignor{consumer.Assignor(s.protocol)}
	}
	if s.static {
		cfg.InstanceID = name
	}
	if s.racks {
		cfg.RackID = pick(s.world, s.cluster.Brokers()...).Rack
	}
	if s.small {
		cfg.FetchMaxBytes = 200
		cfg.MaxBufferedBytes = 1000
	}
	if s.latest {
		cfg.Start = consumer.StartLatest
	}
	return cfg
}

// cutOffBroker is the one fault that may last for ever.
func (s *storm) cutOffBroker() { s.weather.CutOff(pick(s.world, 20*time.Second, 24*time.Hour)) }

func (s *storm) truncate() { s.truncated[s.weather.Truncate()] = true }

func (s *storm) anyMember() *app { return pick(s.world, s.members[:]...) }

func (s *storm) closeMember() {
	if a := s.anyMember(); !a.gone && !a.isClosing() {
		s.notef("", "close %s", a.name)
		a.close(pick(s.world, 2*time.Second, 30*time.Second))
	}
}

func (s *storm) crashMember() {
	if a := s.anyMember(); !a.gone {
		s.notef("", "%s crashes", a.name)
		a.crash()
	}
}

func (s *storm) slowDown() { s.anyMember().slowness = pick(s.world, 0, 0.02, 0.2) }

func (s *storm) pause() {
	a, p := s.anyMember(), nameOf(s.weather.AnyPartition())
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
