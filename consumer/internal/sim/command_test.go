package sim

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A script carries out the commands of a transcript. After each line, 300 ms pass.
type script struct {
	*world
	t       *testing.T
	shown   []string
	kip848  bool
	earlier *model.View
}

func (s *script) do(words []string) {
	arg := append(words[1:], "", "", "")
	switch words[0] {
	case "show": // the requests to print from here on
		s.shown = words[1:]
	case "wait":
		s.run(duration(arg[0]))
	case "all-read": // fails if a record has not been processed
		if e := s.unread(); e != nil {
			s.violate("%v has not been read", e.Place)
		}
	case "kafka":
		s.setKind(arg[0])
	case "sasl-lifetime":
		s.saslLifetime = duration(arg[0])
	case "throttle":
		s.throttle = duration(arg[0])
	case "lose-answer":
		s.loseNext[apiKey(arg[0])] = true
	case "deny-topic": // the broker's next Fetch response says that it does not know the topic's id
		s.denyTopic(s.broker(arg[0]), s.log(partitionOf(arg[1])))
	case "create":
		s.create(arg[0], number(arg[1]))
	case "grow":
		check(s.cluster.Topic(arg[0]).Grow(number(arg[1])))
	case "write": // so many batches of one record
		for range number(arg[1]) {
			s.write(s.log(partitionOf(arg[0])), 1)
		}
	case "abort": // so many transactions of one record
		for range number(arg[1]) {
			s.abort(s.log(partitionOf(arg[0])))
		}
	case "skippable": // what has been written so far
		for e := range s.ledger.Owed {
			e.Excused = true
		}
	case "truncate":
		p := s.log(partitionOf(arg[0]))
		p.Truncate(int64(number(arg[1])), s.broker(arg[2]))
		s.truncated[p] = true
	case "retire":
		s.log(partitionOf(arg[0])).DeleteBefore(int64(number(arg[1])))
	case "remember": // the metadata, for "lag"
		s.earlier = s.cluster.Snapshot()
	case "lag": // each broker's next Metadata response is the remembered one; with "b0*3", its next three
		for _, word := range words[1:] {
			name, times, _ := strings.Cut(word, "*")
			s.broker(name).Lag(s.earlier, number(cmp.Or(times, "1")))
		}
	case "cut-off":
		s.hasCutOff = true
		s.broker(arg[0]).CutOff()
	case "kill": // without a word
		s.broker(arg[0]).Crash()
		s.broker(arg[0]).Fence()
	case "start":
		s.start(s.configure(arg[0], words[2:]))
	default:
		s.app(words[0]).obey(s.t, arg[0], arg[1:])
	}
}

// setKind takes a release, "kip848" or "event-hubs".
func (s *script) setKind(kind string) {
	switch kind {
	case "kip848":
		s.kip848 = true
	case "event-hubs":
		s.eventHubs = true
	default:
		s.cluster.Versions = must(model.Release(kind))
	}
}

func (s *script) denyTopic(b *model.Broker, p *model.Partition) {
	s.tamper = func(call *model.Call) {
		resp, ok := call.Response.(*kmsg.FetchResponse)
		if !ok || call.Conn.Broker != b {
			return
		}
		resp.Responses = nil
		t := kmsg.Add(&resp.Responses)
		t.TopicID = p.Topic.ID
		out := kmsg.Add(&t.Partitions)
		out.PartitionIndex = p.Index
		out.ErrorCode = kmsg.CodeUnknownTopicID
		s.tamper = nil
	}
}

func number(s string) int { return must(strconv.Atoi(s)) }

func duration(s string) time.Duration { return must(time.ParseDuration(s)) }

func apiKey(name string) wire.APIKey {
	apis := kmsg.APIs()
	return apis[slices.IndexFunc(apis, func(api wire.API) bool { return api.Key.String() == name })].Key
}

func partitionOf(s string) consumer.Partition {
	topic, index, _ := strings.Cut(s, "-")
	return consumer.Partition{Topic: topic, Index: int32(number(index))}
}

func (s *script) broker(name string) *model.Broker { return s.hosts[name+":9092"] }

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
	cfg.Topics = []string{"orders"}
	cfg.AutoCommitInterval = time.Hour
	cfg.KIP848 = s.kip848
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		switch name {
		case "static":
			cfg.InstanceID = cfg.ClientID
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
			cfg.Start = consumer.StartAt(dawn.Add(duration(value)))
		case "rack":
			cfg.RackID = value
		case "pattern":
			cfg.Topics = nil
			cfg.Pattern = value
		case "alone":
			cfg.Topics = nil
			cfg.Group = ""
		case "password":
			logIn(&cfg, value)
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

func logIn(cfg *consumer.Config, password string) {
	cfg.Mechanism = "PLAIN"
	cfg.Authenticate = func() (consumer.Conversation, error) { return &login{password: password}, nil }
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
		a.stall(duration(arg[0]), func() {})
	case "commits":
		a.commit()
	case "commits-in-transaction":
		req := kmsg.NewTxnOffsetCommitRequest()
		err = a.core.FillTxnCommit(req, nil)
		if err == nil {
			p := req.Topics[0].Partitions[0]
			a.notef("", "%s fills %s-%d@%d for %s in generation %d", a.name, req.Topics[0].Name, p.PartitionIndex, p.CommittedOffset, req.GroupID, req.GenerationID)
		}
	case "takes":
		err = a.core.Assign(partitionOf(arg[0]))
	case "pauses":
		err = a.setPaused(partitionOf(arg[0]), true)
	case "resumes":
		err = a.setPaused(partitionOf(arg[0]), false)
	case "seeks":
		p := partitionOf(arg[0])
		err = a.seek(p, func() error { return a.core.Seek(p, consumer.Position{Offset: int64(number(arg[1]))}) })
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
