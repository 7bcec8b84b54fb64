package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/model"
)

// A storm is a world in which things go wrong.
type storm struct {
	*world
	scenario
	weather *model.Storm // makes the cluster's faults
	members []*app
	faults  []func() // those of this run
	isCalm  bool
}

// A scenario is what stays the same throughout a run.
type scenario struct {
	protocol string // a classic assignor, "kip848" or "by-hand"
	release  string
	static   bool
	manual   bool
	racks    bool
	small    bool // buffers and fetches
	latest   bool
	pattern  bool
	sessions bool // fetch sessions
	sasl     bool
}

// simulate runs a minute of faults. It then gives the group two minutes to read all that is left.
func simulate(seed uint64, asksQuestions bool, trace func(line string)) error {
	s := &storm{world: newWorld(seed, nil)}
	s.asksQuestions = asksQuestions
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
	s.closeAll()
	s.checkRepeats()
	s.checkLastCommits()
	return s.err
}

func (s *storm) setUp() {
	s.scenario = scenario{
		protocol: pick(s.world, "range", "range", "cooperative-sticky", "cooperative-sticky", "kip848", "kip848", "by-hand"),
		release:  pick(s.world, "4.4", "4.4", "3.9", "2.4"),
		static:   s.chance(0.3),
		manual:   s.chance(0.3),
		racks:    s.chance(0.3),
		small:    s.chance(0.3),
		latest:   s.chance(0.2),
		pattern:  s.chance(0.2),
		sessions: s.chance(0.8),
		sasl:     s.chance(0.15),
	}
	s.members = make([]*app, 3)
	switch s.protocol {
	case "kip848":
		s.release = "4.4"
	case "by-hand":
		s.members = s.members[:1]
	}
	s.notef("", "%+v", s.scenario)
	s.cluster.Versions = must(model.Release(s.release))
	s.cluster.Mishaps = pick(s.world, 0, 0.01, 0.05)
	s.ledger.FromFirstCommit = s.latest
	if !s.sessions {
		s.cluster.MaxFetchSessions = 0
	}
	if s.sasl {
		s.saslLifetime = 8 * time.Second
	}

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
		w.MoveLeader, w.MoveCoordinator, w.Kill, w.Hang, s.cutOffBroker, w.Disconnect, w.Lag, w.Grow, s.burst,
		s.lie, s.lie, s.stealAddress,
		s.closeMember, s.crashMember, s.slowDown, s.pause, s.seekBack, s.changeTopics, s.setClockBack, s.commitByHand,
	}
	if !s.latest { // that start means to skip
		faults = append(faults, s.truncate, w.DeleteOldRecords)
	}
	if !s.latest && s.release == "4.4" { // a commit by name may reach a topic that has just been recreated
		faults = append(faults, w.Recreate)
	}
	s.faults = slices.DeleteFunc(faults, func(func()) bool { return s.chance(0.45) })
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
	s.isCalm = true
	s.cluster.Mishaps = 0
	for _, a := range s.apps {
		a.slowness = 0
		a.clumsiness = 0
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

func (s *storm) closeAll() {
	for _, a := range s.members {
		if !a.gone && !a.isClosing() {
			a.close(time.Minute)
		}
	}
	for _, a := range s.members {
		for !a.gone && s.err == nil {
			s.run(time.Second)
		}
	}
}

// revive starts the members that are not running, and gives one with no group all partitions.
func (s *storm) revive() {
	for i, a := range s.members {
		if a == nil || a.gone {
			s.members[i] = s.startMember(string(rune('a' + i)))
		}
	}
	if s.protocol == "by-hand" {
		s.read(s.members[0], "orders", "refunds")
	}
}

func (s *storm) startMember(name string) *app {
	a := s.start(s.memberConfig(name))
	a.asksFirst = s.chance(0.5)
	a.habits = habits{
		hasWorkers:     s.chance(0.4),
		commitsEach:    s.manual && s.chance(0.5),
		choosesOffsets: s.manual && s.chance(0.5),
	}
	if !s.isCalm {
		a.clumsiness = pick(s.world, 0, 0, 0.05)
	}
	s.notef("", "start %s, which asks first: %v, with %+v", name, a.asksFirst, a.habits)
	return a
}

func (s *storm) memberConfig(name string) consumer.Config {
	cfg := s.config(name, "orders", "refunds")
	cfg.ManualCommit = s.manual
	cfg.AutoCommitInterval = time.Second
	cfg.MaxPollRecords = pick(s.world, 0, 1, 5)
	cfg.FetchMinBytes = pick[int32](s.world, 0, 0, 150)
	switch s.protocol {
	case "kip848":
		cfg.KIP848 = true
	case "by-hand":
		cfg.Topics = nil
	default:
		cfg.Assignors = []consumer.Assignor{consumer.Assignor(s.protocol)}
	}
	if s.pattern && cfg.Topics != nil {
		cfg.Topics = nil
		cfg.Pattern = "orders|re.*"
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
	if s.sasl {
		logIn(&cfg, "secret")
	}
	return cfg
}
