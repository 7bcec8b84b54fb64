// Package sharemodel is a small cluster with one share group, for tests. It has no I/O and no clock.
//
// It follows Kafka 4.3.1: KafkaApis and SharePartitionManager for sessions, and SharePartition for locks and
// acknowledgements. It leaves out the limits on bytes but for MaxBytes, the one-by-one delivery of records
// that have failed often, and the share coordinator, whose writes always succeed here.
package sharemodel

import (
	"fmt"
	"slices"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// A Cluster serves one goroutine at a time. Its exported fields may be changed between calls.
type Cluster struct {
	ID          string
	Brokers     []*Broker
	Coordinator *Broker

	Version       int16 // the highest of ShareFetch and ShareAcknowledge: 1 in Kafka 4.1, and 2 from 4.2 on
	LockDuration  time.Duration
	MaxLocks      int // offsets between a partition's first unfinished record and its first undelivered one
	DeliveryLimit int16
	ForbidsRenew  bool
	Compressor    record.Compressor // for Write with a codec

	// Intercept, if set, sees each request first. If it returns true, the request gets no answer but its own.
	Intercept func(*Call) bool
	// Tamper, if set, may change each response.
	Tamper func(*Call)

	Refusals   int      // of a partition's acknowledgements, for the state of a record
	Violations []string // requests that no correct client sends

	now     time.Time
	topics  []*Topic
	created byte // topics
	members []*member
	waiting []*fetch
}

// A Broker is one node.
type Broker struct {
	Node int32
	Addr string
	// IsDown makes it refuse connections; [Cluster.Kill] also ends those that it has.
	IsDown bool
	// IsHung makes it drop each request.
	IsHung bool

	conns    []*Conn
	sessions map[string]*session // by member
}

// A Topic is a name, an id and partitions.
type Topic struct {
	Name       string
	ID         wire.UUID
	Partitions []*Partition
}

// New returns a cluster with Kafka's default settings, whose brokers are at b0:9092, b1:9092 and so on.
func New(brokers int, now time.Time) *Cluster {
	c := &Cluster{ID: "cluster", Version: 2, LockDuration: 30 * time.Second, MaxLocks: 2000, DeliveryLimit: 5, now: now}
	for node := range int32(brokers) {
		c.Brokers = append(c.Brokers, &Broker{Node: node, Addr: fmt.Sprintf("b%d:9092", node), sessions: map[string]*session{}})
	}
	c.Coordinator = c.Brokers[0]
	return c
}

// CreateTopic makes a topic in the place of any that has the name. Its leaders are the brokers in turn.
func (c *Cluster) CreateTopic(name string, partitions int) *Topic {
	c.topics = slices.DeleteFunc(c.topics, func(t *Topic) bool { return t.Name == name })
	c.created++
	t := &Topic{Name: name, ID: wire.UUID{c.created, 1}}
	for index := range partitions {
		t.Partitions = append(t.Partitions, &Partition{cluster: c, Topic: t, Index: int32(index), Leader: c.Brokers[index%len(c.Brokers)]})
	}
	c.topics = append(c.topics, t)
	return t
}

// Topic returns nil if there is none of the name.
func (c *Cluster) Topic(name string) *Topic {
	for _, t := range c.topics {
		if t.Name == name {
			return t
		}
	}
	return nil
}

type partitionID struct {
	topic wire.UUID
	index int32
}

// partition finds one that the broker leads, or says why not.
func (c *Cluster) partition(b *Broker, id partitionID) (*Partition, wire.ErrorCode) {
	i := slices.IndexFunc(c.topics, func(t *Topic) bool { return t.ID == id.topic })
	if i < 0 {
		return nil, kmsg.CodeUnknownTopicID
	}
	if id.index < 0 || int(id.index) >= len(c.topics[i].Partitions) {
		return nil, kmsg.CodeUnknownTopicOrPartition
	}
	p := c.topics[i].Partitions[id.index]
	if p.Leader != b {
		return nil, kmsg.CodeNotLeaderOrFollower
	}
	return p, kmsg.CodeNone
}

// Kill stops a broker, and moves its work to one that is up. Clear IsDown to start it again.
func (c *Cluster) Kill(b *Broker) {
	b.IsDown = true
	c.Fence(b)
	for _, conn := range slices.Clone(b.conns) {
		conn.HangUp()
	}
}

// Fence moves a broker's partitions and the group to another that is sound, if there is one.
func (c *Cluster) Fence(b *Broker) {
	var heir *Broker
	for _, other := range c.Brokers {
		if other != b && !other.IsDown && !other.IsHung {
			heir = other
		}
	}
	for _, t := range c.topics {
		for _, p := range t.Partitions {
			if p.Leader == b {
				p.Elect(heir)
			}
		}
	}
	if c.Coordinator == b && heir != nil {
		c.Coordinator = heir
	}
}

// Advance moves the clock on, and answers the fetches that can be answered. Call it after every change.
func (c *Cluster) Advance(now time.Time) {
	c.now = now
	for _, t := range c.topics {
		for _, p := range t.Partitions {
			p.expireLocks()
		}
	}
	c.members = slices.DeleteFunc(c.members, func(m *member) bool { return now.Sub(m.heardAt) >= sessionTimeout })
	c.waiting = slices.DeleteFunc(c.waiting, c.complete)
}

// Deadline returns when to call Advance for a fetch that is waiting, or the zero time.
func (c *Cluster) Deadline() (at time.Time) {
	for _, f := range c.waiting {
		if at.IsZero() || f.until.Before(at) {
			at = f.until
		}
	}
	return at
}

func (c *Cluster) violate(format string, args ...any) {
	c.Violations = append(c.Violations, fmt.Sprintf(format, args...))
}
