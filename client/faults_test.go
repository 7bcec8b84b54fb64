package client_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kafkatest"
)

var (
	seeds  = flag.Uint64("seeds", 24, "how many seeds of faults to run")
	replay = flag.Uint64("seed", 0, "run this seed alone, and print the faults and the members' logs")
)

// Three members with several workers read two topics through a minute of faults, while they come and go,
// their handlers fail, and their partitions are paused. The bubble fails if a goroutine is left.
func TestFaults(t *testing.T) {
	first, last := uint64(1), *seeds
	if *replay != 0 {
		first, last = *replay, *replay
	}
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newScenario(t, seed)
				if err := s.run().Err(); err != nil {
					t.Errorf("%s on Kafka %s: %v", s.protocol, s.release, err)
				}
			})
		})
	}
}

func TestFaultsCatchAHandlerThatMarksFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScenario(t, 1)
		s.marksFirst = true
		if report := s.run(); len(report.CommittedEarly) == 0 {
			t.Errorf("it is not caught: %v", report)
		}
	})
}

// A scenario is a cluster, and how the members of its group are set up.
type scenario struct {
	t          *testing.T
	seed       uint64
	protocol   string
	release    string
	kinds      kafkatest.Fault
	marksFirst bool // the mistake

	cluster *kafkatest.Cluster
	ledger  *kafkatest.Ledger

	mu   sync.Mutex
	rand *rand.Rand
}

func newScenario(t *testing.T, seed uint64) *scenario {
	s := &scenario{t: t, seed: seed, rand: rand.New(rand.NewPCG(seed, 1)), release: "4.4", kinds: kafkatest.AllFaults}
	s.protocol = pick(s, "range", "cooperative-sticky", "KIP-848")
	if s.protocol != "KIP-848" && s.oneIn(3) {
		s.release = pick(s, "2.4", "2.8", "3.9")
		s.kinds &^= kafkatest.FaultRecreateTopic // their commits have no topic id
	}
	return s
}

func (s *scenario) below(n int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rand.IntN(n)
}

func (s *scenario) oneIn(n int) bool { return s.below(n) == 0 }

func (s *scenario) upTo(d time.Duration) time.Duration {
	return time.Duration(s.below(int(d.Milliseconds()))) * time.Millisecond
}

func pick[T any](s *scenario, choices ...T) T { return choices[s.below(len(choices))] }

func (s *scenario) run() *kafkatest.Report {
	options := []kafkatest.Option{kafkatest.WithRelease(s.release)}
	if *replay != 0 {
		options = append(options, kafkatest.WithLog(s.t.Logf))
	}
	s.cluster = kafkatest.NewCluster(3, options...)
	defer s.cluster.Close()
	must(s.t, errors.Join(s.cluster.CreateTopic("orders", 5), s.cluster.CreateTopic("refunds", 2)))
	s.ledger = s.cluster.NewLedger("billing")

	var members sync.WaitGroup
	defer members.Wait()
	ctx, stop := context.WithCancel(s.t.Context())
	defer stop()
	calm := time.Now().Add(time.Minute)
	for i := range 3 {
		members.Go(func() { s.live(ctx, fmt.Sprint("m", i), calm) })
	}
	must(s.t, s.cluster.RunFaults(ctx, kafkatest.Faults{Seed: s.seed, Kinds: s.kinds}))
	return s.ledger.Wait(10 * time.Minute)
}

// live runs one consumer after another. The last begins well before the calm and stays, so that a restart
// cannot hide that a consumer has stopped reading.
func (s *scenario) live(ctx context.Context, name string, calm time.Time) {
	for time.Until(calm) > 35*time.Second {
		life, end := context.WithTimeout(ctx, s.upTo(25*time.Second))
		s.consume(life, name, true)
		end()
	}
	s.consume(ctx, name, false)
}

func (s *scenario) consume(ctx context.Context, name string, mayFail bool) {
	a := &application{scenario: s, mayFail: mayFail, running: map[consumer.Partition]bool{}, owned: map[consumer.Partition]bool{}}
	var err error
	a.consumer, err = client.New(a.config(name))
	if err != nil {
		s.t.Error(err)
		return
	}
	meddling, stop := context.WithCancel(ctx)
	var meddler sync.WaitGroup
	meddler.Go(func() { a.meddle(meddling) })
	err = a.consumer.Run(ctx, a.handle)
	stop()
	meddler.Wait()

	if ctx.Err() == nil && !errors.Is(err, errHandler) {
		s.t.Errorf("%s: Run has ended by itself: %v", name, err)
	}
	if len(a.running) > 0 || len(a.owned) > 0 {
		s.t.Errorf("%s: Run has returned with handlers on %v, and no hook has taken %v away", name, a.running, a.owned)
	}
}

// An application is one run of a consumer. It checks the order of its handlers and hooks.
type application struct {
	*scenario
	consumer *client.Consumer
	mayFail  bool
	limit    int // of a batch

	state          sync.Mutex
	running, owned map[consumer.Partition]bool
}

func (a *application) config(name string) client.Config {
	a.limit = pick(a.scenario, 1, 3, 500)
	cfg := client.Config{
		Config: consumer.Config{
			Brokers: a.cluster.Addrs(), ClientID: name, Group: "billing", Topics: []string{"orders", "refunds"},
			RackID:             pick(a.scenario, "", "", "rack-1"),
			ReadCommitted:      a.seed%2 == 0,
			MaxPollRecords:     a.limit,
			FetchMaxBytes:      pick[int32](a.scenario, 0, 150),
			AutoCommitInterval: pick(a.scenario, 0, 200*time.Millisecond),
			SessionTimeout:     pick(a.scenario, 0, 10*time.Second),
		},
		Dial:         a.cluster.Dial,
		Workers:      2 + a.below(4),
		CloseTimeout: pick(a.scenario, 0, 2*time.Second),
		Logger:       slog.New(slog.DiscardHandler),
		OnAssigned:   a.hook(true),
		OnRevoked:    a.hook(false),
		OnLost:       a.hook(false),
	}
	protocols[a.protocol](&cfg)
	if *replay != 0 {
		cfg.Logger = slog.New(slog.NewTextHandler(a.t.Output(), nil))
	}
	return cfg
}

func (a *application) hook(owns bool) func(context.Context, []consumer.Partition) error {
	return func(_ context.Context, partitions []consumer.Partition) error {
		time.Sleep(a.upTo(300 * time.Millisecond))
		a.state.Lock()
		defer a.state.Unlock()
		for _, p := range partitions {
			if a.owned[p] == owns || a.running[p] {
				a.t.Errorf("a hook sets %v to owned: %t, but it is owned: %t, and handled: %t", p, owns, a.owned[p], a.running[p])
			}
			put(a.owned, p, owns)
		}
		return nil
	}
}

func put(set map[consumer.Partition]bool, p consumer.Partition, isIn bool) {
	if isIn {
		set[p] = true
	} else {
		delete(set, p)
	}
}

func (a *application) setRunning(p consumer.Partition, isRunning bool) {
	a.state.Lock()
	defer a.state.Unlock()
	if a.running[p] == isRunning || !a.owned[p] {
		a.t.Errorf("%v has two handlers, or is not owned: %t", p, !a.owned[p])
	}
	put(a.running, p, isRunning)
}

func (a *application) handle(ctx context.Context, b *client.Batch) error {
	a.setRunning(b.Partition, true)
	defer a.setRunning(b.Partition, false)
	if len(b.Records) == 0 || len(b.Records) > a.limit {
		a.t.Errorf("a batch has %d records, and the limit is %d", len(b.Records), a.limit)
	}
	marks := a.oneIn(2)
	for i, r := range b.Records {
		if a.marksFirst {
			b.Mark(i)
		}
		if err := a.work(ctx); err != nil {
			return err
		}
		a.ledger.Processed(b.Partition.Topic, b.Partition.Index, r.Offset, r.Value)
		if marks {
			b.Mark(i)
		}
	}
	if a.oneIn(20) {
		_ = b.Commit(ctx) // the next may get through
	}
	return nil
}

// work takes its time over a record. It may ignore its context, fail or panic.
func (a *application) work(ctx context.Context) error {
	switch {
	case a.mayFail && a.oneIn(150):
		return errHandler
	case a.mayFail && a.oneIn(150):
		panic(errHandler)
	case a.oneIn(100):
		time.Sleep(a.upTo(12 * time.Second))
	}
	select {
	case <-time.After(a.upTo(100 * time.Millisecond)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// meddle calls the consumer from another goroutine. Any call may fail, as its partition may have gone.
func (a *application) meddle(ctx context.Context) {
	for ctx.Err() == nil {
		time.Sleep(a.upTo(5 * time.Second))
		partitions := a.consumer.Stats().Partitions
		if len(partitions) == 0 {
			continue
		}
		p := pick(a.scenario, partitions...).Partition
		switch a.below(3) {
		case 0:
			_ = a.consumer.Pause(p)
			time.Sleep(a.upTo(3 * time.Second))
			_ = a.consumer.Resume(p)
		case 1:
			_ = a.consumer.SeekCommitted(p)
		case 2:
			_ = a.consumer.Commit(ctx)
		}
	}
}
