package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kcodec/kcodec/kafkatest"
)

var (
	seeds  = flag.Uint64("seeds", 20, "how many seeds to run")
	replay = flag.Uint64("seed", 0, "run this seed alone, and print the faults and the clients' logs")
	kinds  = flag.Uint("kinds", 0, "the kafkatest.Fault bits to use; 0 lets each seed choose")
)

func TestFranzGoLosesNothing(t *testing.T) {
	first, last := uint64(1), *seeds
	if *replay != 0 {
		first, last = *replay, *replay
	}
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := newScenario(seed)
			if err := s.run(t).Err(); err != nil {
				t.Errorf("%+v\n%v", s, err)
			}
		})
	}
}

func TestCommittingBeforeProcessingIsCaught(t *testing.T) {
	for seed := range uint64(3) {
		s := newScenario(seed + 1)
		s.commitsFirst = true
		report := s.run(t)
		if len(report.CommittedEarly) == 0 || report.Err() == nil {
			t.Errorf("%+v is not caught: %v", s, report)
		}
		t.Log(report.Err())
	}
}

// A scenario is a cluster, and how the members of its group are set up.
type scenario struct {
	seed          uint64
	protocol      string
	release       string
	kinds         kafkatest.Fault
	racks         bool
	readCommitted bool
	small         bool // fetches
	commitsFirst  bool // the mistake
}

func newScenario(seed uint64) scenario {
	r := rand.New(rand.NewPCG(seed, 1))
	s := scenario{
		seed:          seed,
		protocol:      []string{"range", "cooperative-sticky", "kip848"}[seed%3],
		release:       []string{"4.4", "4.4", "3.9", "2.8", "2.4"}[r.IntN(5)],
		kinds:         kafkatest.DefaultFaults,
		racks:         r.IntN(3) == 0,
		readCommitted: r.IntN(2) == 0,
		small:         r.IntN(3) == 0,
	}
	if s.protocol == "kip848" {
		s.release = "4.4"
	}
	if r.IntN(2) == 0 {
		s.kinds |= kafkatest.FaultTruncate
	}
	// A follower's OFFSET_OUT_OF_RANGE has no log start, so franz-go takes the follower to be behind, and keeps asking it.
	if r.IntN(2) == 0 && !s.racks {
		s.kinds |= kafkatest.FaultDeleteRecords
	}
	// Before Kafka 4.2 a commit has only the topic's name, so one for the old topic can reach the new.
	if r.IntN(2) == 0 && s.release == "4.4" {
		s.kinds |= kafkatest.FaultRecreateTopic
	}
	if *kinds != 0 {
		s.kinds = kafkatest.Fault(*kinds)
	}
	return s
}

// run has three members read two topics through a minute of faults, while they come and go.
func (s scenario) run(t *testing.T) (report *kafkatest.Report) {
	synctest.Test(t, func(t *testing.T) {
		options := []kafkatest.Option{kafkatest.WithRelease(s.release)}
		if *replay != 0 {
			options = append(options, kafkatest.WithLog(func(format string, args ...any) { fmt.Printf("CLUSTER "+format+"\n", args...) }))
		}
		cluster := kafkatest.NewCluster(3, options...)
		defer cluster.Close()
		check(t, cluster.CreateTopic("orders", 3))
		check(t, cluster.CreateTopic("refunds", 1))
		ledger := cluster.NewLedger("billing")

		var members sync.WaitGroup
		defer members.Wait()
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		for i := range uint64(3) {
			m := &member{scenario: s, name: fmt.Sprint("m", i), cluster: cluster, ledger: ledger, rand: rand.New(rand.NewPCG(s.seed, 2+i))}
			members.Go(func() { m.live(ctx, t) })
		}
		check(t, cluster.RunFaults(ctx, kafkatest.Faults{Seed: s.seed, Kinds: s.kinds}))
		report = ledger.Wait(3 * time.Minute)
	})
	return report
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type member struct {
	scenario
	name    string
	cluster *kafkatest.Cluster
	ledger  *kafkatest.Ledger
	rand    *rand.Rand
}

func (m *member) upTo(d time.Duration) time.Duration { return time.Duration(m.rand.Int64N(int64(d))) }

// live is restarted once or twice during the faults. Its last client stays, so that a restart cannot
// hide that a client has stopped reading.
func (m *member) live(ctx context.Context, t *testing.T) {
	for range 1 + m.rand.IntN(2) {
		life, end := context.WithTimeout(ctx, m.upTo(25*time.Second))
		m.consume(life, t)
		end()
	}
	m.consume(ctx, t)
}

func (m *member) consume(ctx context.Context, t *testing.T) {
	client, err := kgo.NewClient(m.options()...)
	if err != nil {
		t.Error(err)
		return
	}
	defer client.Close()
	for ctx.Err() == nil {
		fetches := client.PollFetches(ctx)
		fetches.EachError(func(topic string, _ int32, err error) {
			if errors.Is(err, kerr.UnknownTopicID) { // franz-go leaves a recreated topic to the application
				client.PurgeTopicsFromConsuming(topic)
				client.AddConsumeTopics(topic)
			}
		})
		if m.commitsFirst {
			_ = client.CommitRecords(ctx, fetches.Records()...) // the next one may get through
		}
		fetches.EachRecord(func(r *kgo.Record) {
			time.Sleep(m.upTo(50 * time.Millisecond))
			if *replay != 0 {
				fmt.Printf("%s %s processes %s-%d@%d = %s\n", clock(), m.name, r.Topic, r.Partition, r.Offset, r.Value)
			}
			m.ledger.Processed(r.Topic, r.Partition, r.Offset, r.Value)
		})
	}
}

func (m *member) options() []kgo.Opt {
	options := []kgo.Opt{
		kgo.SeedBrokers(m.cluster.Addrs()...),
		kgo.Dialer(m.cluster.Dial),
		kgo.ClientID(m.name),
		kgo.ConsumerGroup("billing"),
		kgo.ConsumeTopics("orders", "refunds"),
		kgo.MetadataMaxAge(30 * time.Second),
	}
	switch m.protocol {
	case "range":
		options = append(options, kgo.Balancers(kgo.RangeBalancer()))
	case "kip848":
		options = append(options, kgo.ServerSideBalancer())
	}
	if m.racks {
		options = append(options, kgo.Rack(fmt.Sprint("rack-", m.rand.IntN(3))))
	}
	if m.readCommitted {
		options = append(options, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	}
	if m.small {
		options = append(options, kgo.FetchMaxBytes(200), kgo.FetchMaxPartitionBytes(150))
	}
	if *replay != 0 {
		options = append(options, kgo.WithLogger(kgo.BasicLogger(os.Stdout, kgo.LogLevelDebug, func() string { return clock() + " " + m.name + " " })))
	}
	return options
}

// clock gives the minutes and seconds since the start of a bubble, which is at midnight.
func clock() string { return time.Now().UTC().Format("04:05.000") }
