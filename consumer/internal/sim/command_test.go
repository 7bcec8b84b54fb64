package sim

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A script carries out the commands of a transcript. After each line, 300 ms pass.
type script struct {
	*world
	t       *testing.T
	shown   []string
	earlier topics
}

func (s *script) do(words []string) {
	arg := append(words[1:], "", "", "")
	switch words[0] {
	case "show": // the requests to print from here on
		s.shown = words[1:]
	case "wait":
		s.run(must(time.ParseDuration(arg[0])))
	case "all-read": // fails if a record has not been processed
		if name := s.unread(); name != "" {
			s.violate("%s has not been read", name)
		}
	case "kafka": // a release, "kip848" or "event-hubs"
		if s.newest, s.eventHubs = releases[arg[0]], arg[0] == "event-hubs"; arg[0] == "kip848" {
			s.group = &heartbeatGroup{world: s.world}
		}
	case "sasl-lifetime":
		s.saslLifetime = must(time.ParseDuration(arg[0]))
	case "throttle":
		s.throttle = must(time.ParseDuration(arg[0]))
	case "lose-answer":
		i := slices.IndexFunc(kmsg.APIs(), func(api wire.API) bool { return api.Key.String() == arg[0] })
		s.loseNext[kmsg.APIs()[i].Key] = true
	case "create":
		s.create(arg[0], number(arg[1]))
	case "grow":
		s.grow(s.topics[arg[0]], number(arg[1]))
	case "write", "abort":
		for range number(arg[1]) {
			s.produce(s.log(partitionOf(arg[0])), 1, words[0] == "abort")
		}
	case "skippable": // what has been written so far
		for n := range s.excused {
			s.excused[n] = true
		}
	case "truncate":
		s.log(partitionOf(arg[0])).truncate(int64(number(arg[1])), s.broker(arg[2]))
	case "retire":
		s.log(partitionOf(arg[0])).retire(int64(number(arg[1])))
	case "remember": // the metadata, for "lag"
		s.earlier = s.topics.snapshot()
	case "lag": // each broker's next Metadata response is the remembered one
		for _, name := range words[1:] {
			s.broker(name).lagging, s.broker(name).lagAnswers = s.earlier, 1
		}
	case "cut-off":
		s.broker(arg[0]).cutOff = s.topics.snapshot()
		s.broker(arg[0]).isolate()
	case "kill":
		s.broker(arg[0]).crash()
	case "start":
		s.start(s.configure(arg[0], words[2:]))
	default:
		s.app(words[0]).obey(s.t, arg[0], arg[1:])
	}
}

func number(s string) int { return must(strconv.Atoi(s)) }

func partitionOf(s string) consumer.Partition {
	topic, index, _ := strings.Cut(s, "-")
	return consumer.Partition{Topic: topic, Index: int32(number(index))}
}

func (s *script) broker(name string) *broker { return s.brokers[number(name[1:])] }

func (s *script) app(name string) *app {
	for _, a := range slices.Backward(s.apps) {
		if a.name == name {
			return a
		}
	}
	s.t.Fatalf("%q is no command and no application", name)
	return nil
}

func (s *script) configure(name string, options []string) consumer.Config {
	cfg := s.config(name)
	cfg.Topics, cfg.AutoCommitInterval = []string{"orders"}, time.Hour
	_, cfg.KIP848 = s.group.(*heartbeatGroup)
	for _, option := range options {
		switch option, value, _ := strings.Cut(option, "="); option {
		case "static":
			cfg.InstanceID = name
		case "manual":
			cfg.ManualCommit = true
		case "cooperative":
			cfg.Assignors = []consumer.Assignor{consumer.CooperativeSticky}
		case "last-takes-all":
			cfg.CustomAssignor = &consumer.CustomAssignor{Name: "last-takes-all", Assign: lastTakesAll}
		case "latest":
			cfg.Start = consumer.StartLatest
		case "none":
			cfg.Start = consumer.StartNone
		case "since":
			cfg.Start = consumer.StartAt(dawn.Add(must(time.ParseDuration(value))))
		case "rack":
			cfg.RackID = value
		case "pattern":
			cfg.Topics, cfg.Pattern = nil, value
		case "alone":
			cfg.Topics, cfg.Group = nil, ""
		case "password":
			cfg.Mechanism, cfg.Authenticate = "PLAIN", func() (consumer.Conversation, error) { return &login{password: value}, nil }
		default:
			s.t.Fatalf("%q is no option", option)
		}
	}
	return cfg
}

func lastTakesAll(members []consumer.Member, partitions []consumer.Partition) map[consumer.Partition]string {
	last := slices.MaxFunc(members, func(a, b consumer.Member) int { return strings.Compare(a.ID, b.ID) })
	owners := map[consumer.Partition]string{}
	for _, p := range partitions {
		owners[p] = last.ID
	}
	return owners
}

type login struct {
	password string
	steps    int
}

func (l *login) Done() bool { return l.steps == 2 }

func (l *login) Step(string) (string, error) {
	l.steps++
	return l.password, nil
}

func (a *app) obey(t *testing.T, verb string, arg []string) {
	var err error
	switch verb {
	case "closes":
		a.close(5 * time.Second)
	case "crashes":
		a.crash()
	case "stalls":
		a.stall(must(time.ParseDuration(arg[0])), func() {})
	case "commits":
		a.core.Commit(a.now)
	case "commits-in-transaction":
		req := kmsg.NewTxnOffsetCommitRequest()
		if err = a.core.FillTxnCommit(req, nil); err == nil {
			p := req.Topics[0].Partitions[0]
			a.notef("", "%s fills %s-%d@%d for %s in generation %d", a.name, req.Topics[0].Name, p.PartitionIndex, p.CommittedOffset, req.GroupID, req.GenerationID)
		}
	case "takes":
		err = a.core.Assign(partitionOf(arg[0]))
	case "pauses":
		err = a.core.Pause(partitionOf(arg[0]))
	case "resumes":
		err = a.core.Resume(partitionOf(arg[0]))
	case "seeks":
		err = a.core.Seek(partitionOf(arg[0]), consumer.Position{Offset: int64(number(arg[1]))})
		a.tenures[partitionOf(arg[0])].last = -1
	case "reports":
		at, _ := a.core.Position(partitionOf(arg[0]))
		lag, _ := a.core.Lag(partitionOf(arg[0]))
		a.notef("", "%s is at %s@%d, with a lag of %d", a.name, arg[0], at.Offset, lag)
	default:
		t.Fatalf("%q is nothing that an application does", verb)
	}
	if err != nil {
		a.notef("", "%s is refused: %v", a.name, err)
	}
	a.pump()
}
