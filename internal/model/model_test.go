package model

import (
	"slices"
	"testing"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/server/coordinator"
)

// Most of the model is tested through package kafkatest. Here is what only a direct driver can reach.

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPartition(t *testing.T) (*Cluster, *Partition) {
	c, err := New(NewClock(time.Unix(1000, 0)), 1, coordinator.Config{})
	check(t, err)
	c.AddBroker("b0", 9092)
	topic, err := c.CreateTopic("t", 1)
	check(t, err)
	return c, topic.Partitions[0]
}

func TestClockRunsTimersInOrder(t *testing.T) {
	start := time.Unix(0, 0)
	c := NewClock(start)
	var ran []string
	note := func(name string) func() {
		return func() { ran = append(ran, name+"@"+c.Now().Sub(start).String()) }
	}
	c.After(3*time.Second, note("late"))
	stopped := c.After(time.Second, note("stopped"))
	c.After(2*time.Second, note("first"))
	c.After(2*time.Second, func() { c.After(-time.Hour, note("nested")) })
	c.After(2*time.Second, note("second"))
	stopped.Stop()
	stopped.Stop()
	c.AdvanceTo(start.Add(2500 * time.Millisecond))
	c.AdvanceTo(start)
	if want := []string{"first@2s", "second@2s", "nested@2s"}; !slices.Equal(ran, want) || c.Now().Sub(start) != 2500*time.Millisecond {
		t.Errorf("ran %v by %v, want %v", ran, c.Now().Sub(start), want)
	}
}

func TestLegacyTopicHasNoEpochs(t *testing.T) {
	c, p := newPartition(t)
	p.Topic.Legacy = true
	p.Elect(p.Leader)
	check(t, p.Write(record.Record{Key: []byte("k"), Value: []byte("a")}, record.Record{Timestamp: 5}))

	var s record.Scanner
	var read []record.Record
	s.Reset(slices.Concat(p.batches[0].raw, p.batches[1].raw))
	for s.Next() && s.Batch().Magic == 1 {
		read = append(read, *s.Record())
	}
	check(t, s.Err())
	if len(read) != 2 || string(read[0].Key)+string(read[0].Value) != "ka" || read[1].Offset != 1 || read[1].Value != nil || read[1].Timestamp != 5 {
		t.Errorf("read %+v", read)
	}
	epoch, end := p.endOfEpoch(p.Leader, 1)
	earliest := p.find(&c.scanner, kmsg.TimestampEarliest, 0)
	latest := p.find(&c.scanner, kmsg.TimestampLatest, 0)
	if epoch != -1 || end != -1 || earliest.epoch != -1 || latest.epoch != 1 {
		t.Errorf("the leader's epoch ends at %d, %d; earliest %+v, latest %+v", epoch, end, earliest, latest)
	}
}

func TestFetchSessionsAreLimited(t *testing.T) {
	c, _ := newPartition(t)
	c.MaxFetchSessions = 1
	opens := func() bool {
		s, _ := c.brokers[0].sessionFor(&kmsg.FetchRequest{SessionEpoch: kmsg.SessionEpochInitial}, 12)
		return s.id != 0
	}
	first, second := opens(), opens()
	c.clock.AdvanceTo(c.clock.Now().Add(3 * time.Minute))
	if later := opens(); !first || second || !later {
		t.Errorf("a session at first: %t, beside it: %t, once that is idle: %t", first, second, later)
	}
}

type recorder struct{ heard []string }

func (r *recorder) Deliver([]byte) { r.heard = append(r.heard, "response") }
func (r *recorder) HungUp()        { r.heard = append(r.heard, "hung up") }

// apiVersionsV0 is a whole request.
const apiVersionsV0 = "\x00\x00\x00\x0a\x00\x12\x00\x00\x00\x00\x00\x01\xff\xff"

func TestFates(t *testing.T) {
	for name, tt := range map[string]struct {
		fate         Fate
		delay        time.Duration
		atOnce, ever []string
	}{
		"late":    {Delivered, time.Second, nil, []string{"response", "response"}},
		"lost":    {Lost, 0, nil, nil},
		"severed": {Severed, 0, []string{"hung up"}, []string{"hung up"}},
	} {
		c, _ := newPartition(t)
		c.OnAnswer = func(call *Call) {
			call.Fate = tt.fate
			call.Delay = tt.delay
			c.OnAnswer = nil
		}
		peer := new(recorder)
		conn, err := c.brokers[0].Accept(peer)
		check(t, err)
		conn.Write([]byte(apiVersionsV0))
		conn.Write([]byte(apiVersionsV0))
		atOnce := slices.Clone(peer.heard)
		c.clock.AdvanceTo(c.clock.Now().Add(time.Hour))
		if !slices.Equal(atOnce, tt.atOnce) || !slices.Equal(peer.heard, tt.ever) {
			t.Errorf("%s: the client hears %q at once, and %q in all", name, atOnce, peer.heard)
		}
	}
}

func TestCrashIsSilentUntilTheNextWrite(t *testing.T) {
	c, _ := newPartition(t)
	peer := new(recorder)
	conn, err := c.brokers[0].Accept(peer)
	check(t, err)
	c.brokers[0].Crash()
	c.brokers[0].Restore()
	silent := len(peer.heard) == 0
	conn.Write([]byte(apiVersionsV0))
	if !silent || !slices.Equal(peer.heard, []string{"hung up"}) {
		t.Errorf("silent at first: %t; then the client hears %q", silent, peer.heard)
	}
}

func TestBrokerWithoutHostIsWhereTheClientFoundIt(t *testing.T) {
	c, _ := newPartition(t)
	b := c.brokers[0]
	b.Host = ""
	conn := &Conn{Broker: b, LocalHost: "127.0.0.2"}
	listed := b.metadata(conn, kmsg.NewMetadataRequest(), 12).(*kmsg.MetadataResponse).Brokers[0].Host
	found := b.findCoordinator(conn, kmsg.NewFindCoordinatorRequest(), 0).(*kmsg.FindCoordinatorResponse).Host
	if listed != conn.LocalHost || found != conn.LocalHost {
		t.Errorf("Metadata has %q, and FindCoordinator %q", listed, found)
	}
}
