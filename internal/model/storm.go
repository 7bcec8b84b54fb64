package model

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/kcodec/kcodec/record"
)

// A Storm makes faults at random. It draws nothing that depends on what clients do, so a seed gives
// the same faults in every run. A fault that finds nothing to act on does nothing.
type Storm struct {
	// Note is told of each fault, and of its end. It must be set.
	Note func(string)
	// Record returns the next record to write to a topic. It must be set.
	Record func(topic string) record.Record

	cluster      *Cluster
	rand         *rand.Rand
	timers       []*Timer       // all that it has set
	transactions []*Transaction // all that it has begun
	largest      map[*Topic]int // the size up to which it grows a topic
	victim       *Broker        // the broker that it has taken out; there is one at a time
}

const (
	maxOutage     = 15 * time.Second
	maxFenceDelay = 9 * time.Second // the default of broker.session.timeout.ms
	maxLag        = 15 * time.Second
	maxGrowth     = 3 // partitions, beyond those that a topic had or the number of brokers
)

// NewStorm returns a storm that draws from r.
func (c *Cluster) NewStorm(r *rand.Rand) *Storm {
	return &Storm{cluster: c, rand: r, largest: map[*Topic]int{}}
}

func pick[T any](r *rand.Rand, list ...T) (chosen T) {
	if len(list) > 0 {
		chosen = list[r.IntN(len(list))]
	}
	return chosen
}

func upTo(r *rand.Rand, d time.Duration) time.Duration { return time.Duration(r.Int64N(int64(d))) }

func (s *Storm) notef(format string, args ...any) { s.Note(fmt.Sprintf(format, args...)) }

func (s *Storm) after(d time.Duration, do func()) {
	s.timers = append(s.timers, s.cluster.clock.After(d, do))
}

// AnyPartition returns a partition, or nil if there is no topic.
func (s *Storm) AnyPartition() *Partition {
	t := pick(s.rand, s.cluster.Topics()...)
	if t == nil {
		return nil
	}
	return pick(s.rand, t.Partitions...)
}

func (s *Storm) anyBroker() *Broker { return pick(s.rand, s.cluster.Healthy()...) }

// Calm ends the storm's outage, mishaps and transactions, and drops what it was still going to do.
func (s *Storm) Calm() {
	for _, t := range s.timers {
		t.Stop()
	}
	s.timers = nil
	for _, txn := range s.transactions {
		if txn.state == open {
			s.check(txn.Commit())
		}
	}
	s.transactions = nil
	s.cluster.Mishaps = 0
	for _, b := range s.cluster.brokers {
		b.Lag(nil, 0)
	}
	s.restore()
}

// Write appends a batch of count records to a log.
func (s *Storm) Write(p *Partition, count int) {
	s.check(p.Write(s.records(p, count)...))
}

func (s *Storm) records(p *Partition, count int) []record.Record {
	records := make([]record.Record, count)
	for i := range records {
		records[i] = s.Record(p.Topic.Name)
	}
	return records
}

func (s *Storm) check(err error) {
	if err != nil {
		s.notef("the fault has failed: %v", err)
	}
}

// WriteSome appends a small batch to some log.
func (s *Storm) WriteSome() {
	if p := s.AnyPartition(); p != nil {
		s.Write(p, 1+s.rand.IntN(4))
	}
}

// Transact writes a transaction to some log, and commits or aborts it at once or within seconds.
func (s *Storm) Transact() {
	p := s.AnyPartition()
	if p == nil || p.Topic.Legacy {
		return
	}
	s.notef("a transaction begins at %v@%d", p, p.end)
	txn := p.Begin()
	s.check(txn.Write(s.records(p, 1+s.rand.IntN(4))...))
	end := pick(s.rand, txn.Commit, txn.Abort, txn.Abort)
	s.transactions = append(s.transactions, txn)
	s.after(pick(s.rand, 0, upTo(s.rand, 3*time.Second)), func() { s.check(end()) })
}

// MoveLeader holds a clean election in some partition.
func (s *Storm) MoveLeader() {
	p, b := s.AnyPartition(), s.anyBroker()
	if p != nil && b != nil {
		s.notef("broker %d leads %v in epoch %d", b.ID, p, p.Epoch+1)
		p.Elect(b)
	}
}

// MoveCoordinator hands the groups to some broker.
func (s *Storm) MoveCoordinator() {
	if b := s.anyBroker(); b != nil {
		s.notef("broker %d is the coordinator", b.ID)
		s.cluster.MoveCoordinator(b)
	}
}

// Kill takes some broker down for seconds. Its connections are closed, or just fall silent.
func (s *Storm) Kill() {
	if s.rand.IntN(2) == 0 {
		s.outage("is killed", (*Broker).Kill, maxOutage)
	} else {
		s.outage("crashes", (*Broker).Crash, maxOutage)
	}
}

// Hang stops some broker for seconds.
func (s *Storm) Hang() { s.outage("hangs", (*Broker).Hang, maxOutage) }

// CutOff parts some broker from the others, for a time up to longest.
func (s *Storm) CutOff(longest time.Duration) { s.outage("is cut off", (*Broker).CutOff, longest) }

// outage takes a broker out. The controller notices at once, or within its session timeout, or never
// if the broker is back before.
func (s *Storm) outage(what string, begin func(*Broker), longest time.Duration) {
	b := s.anyBroker()
	if b == nil || s.victim != nil {
		return
	}
	s.notef("broker %d %s", b.ID, what)
	s.victim = b
	begin(b)
	noticed, over := pick(s.rand, 0, upTo(s.rand, maxFenceDelay)), upTo(s.rand, longest)
	if noticed < over && !b.fenced {
		s.after(noticed, func() {
			s.notef("broker %d is fenced", b.ID)
			b.Fence()
		})
	}
	s.after(over, s.restore)
}

func (s *Storm) restore() {
	if s.victim != nil {
		s.notef("broker %d is back", s.victim.ID)
		s.victim.Restore()
		s.victim = nil
	}
}

// Disconnect closes the connections of some broker.
func (s *Storm) Disconnect() {
	if b := s.anyBroker(); b != nil {
		s.notef("broker %d closes its connections", b.ID)
		b.Disconnect()
	}
}

// SpoilResponses has some responses lost, late or cut off in the next seconds.
func (s *Storm) SpoilResponses() {
	s.notef("responses are lost, late or cut off")
	s.cluster.Mishaps = 0.1
	s.cluster.luck = rand.New(rand.NewPCG(s.rand.Uint64(), 3))
	s.after(upTo(s.rand, 5*time.Second), func() { s.cluster.Mishaps = 0 })
}

// Lag has some broker, seconds from now, give a few Metadata responses that say what is true now.
func (s *Storm) Lag() {
	b := s.anyBroker()
	if b == nil {
		return
	}
	then := s.cluster.Snapshot()
	s.after(upTo(s.rand, maxLag), func() {
		s.notef("broker %d gives old metadata", b.ID)
		b.Lag(then, 1+s.rand.IntN(3))
	})
}

// Grow adds a partition to some topic, unless that has plenty.
func (s *Storm) Grow() {
	t := pick(s.rand, s.cluster.Topics()...)
	if t == nil {
		return
	}
	if s.largest[t] == 0 {
		s.largest[t] = max(len(t.Partitions), len(s.cluster.brokers)) + maxGrowth
	}
	if len(t.Partitions) < s.largest[t] {
		s.notef("%s grows to %d partitions", t.Name, len(t.Partitions)+1)
		s.check(t.Grow(len(t.Partitions) + 1))
	}
}

// Recreate deletes some topic, and makes it again with one to three partitions.
func (s *Storm) Recreate() {
	if t := pick(s.rand, s.cluster.Topics()...); t != nil {
		s.notef("%s is recreated", t.Name)
		_, err := t.Recreate(1 + s.rand.IntN(3))
		s.check(err)
	}
}

// Truncate holds an unclean election that loses the last records of some log, and writes others in their
// place. It returns the partition, or nil.
func (s *Storm) Truncate() *Partition {
	p, b := s.AnyPartition(), s.anyBroker()
	if p == nil || b == nil {
		return nil
	}
	p.Truncate(p.end-s.rand.Int64N(10), b)
	s.notef("%v is truncated to offset %d; broker %d leads it in epoch %d", p, p.end, b.ID, p.Epoch)
	for range s.rand.IntN(5) {
		s.Write(p, 3)
	}
	return p
}

// DeleteOldRecords leaves only the last records of some log.
func (s *Storm) DeleteOldRecords() {
	if p := s.AnyPartition(); p != nil {
		p.DeleteBefore(p.end - s.rand.Int64N(20))
		s.notef("%v starts at offset %d", p, p.start)
	}
}
