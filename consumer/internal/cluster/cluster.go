// Package cluster owns what a client believes of its cluster: the cluster's id, the brokers, which topic
// a name means, the leaders, and the coordinator of its group. It knows nothing of consuming.
package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/journal"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/wire"
)

// Config is how to find the cluster, and how closely to follow it.
type Config struct {
	Seeds []string // addresses to learn the brokers from
	Group string
	// Interval is the time between two refreshes that nothing has asked for.
	Interval time.Duration
	// Timeout is how long brokers may disagree before that is no longer the lag of one.
	Timeout time.Duration
}

// A Partition is one partition of a topic that is known by its name.
type Partition struct {
	Topic string
	Index int32
}

// String returns the form that Kafka's tools print, such as "orders-3".
func (p Partition) String() string { return p.Topic + "-" + strconv.Itoa(int(p.Index)) }

// Compare orders partitions by topic, then by index.
func (p Partition) Compare(q Partition) int {
	if p.Topic != q.Topic {
		return strings.Compare(p.Topic, q.Topic)
	}
	return cmp.Compare(p.Index, q.Index)
}

// A Cluster keeps the metadata up to date.
type Cluster struct {
	cfg     Config
	clock   *pace.Clock
	journal *journal.Journal

	identity identity
	panel    panel
	brokers  map[int32]string     // their addresses, from the last answer that was not behind, and any that later ones have added
	heardAt  map[string]pace.Time // when each broker of the last answer has last answered

	topics  map[string]*Topic // those that are subscribed to or in use
	byID    map[wire.UUID]*Topic
	lacksID bool // some topic exists, and has no id

	subscription subscription
	refresh      refresh
	coordinator  coordinator

	lookups pace.Backoff // after a failed Metadata or FindCoordinator
	failure error        // of the last Metadata request; nil once one has succeeded
}

// New returns a cluster of which nothing is known yet. It guards the pool's connections from then on.
func New(cfg Config, clock *pace.Clock, j *journal.Journal, pool *conn.Pool) *Cluster {
	c := &Cluster{cfg: cfg, clock: clock, journal: j, brokers: map[int32]string{}, topics: map[string]*Topic{}, byID: map[wire.UUID]*Topic{}}
	c.panel = newPanel(clock, pool, cfg.Seeds, c.connectionFailed)
	c.refresh.missingAt = pace.Never
	pool.SetGate(c)
	return c
}

// Step sends the lookup that is due, if any, and reports whether it has done anything.
func (c *Cluster) Step() bool {
	c.scheduleRefresh()
	wantsMetadata, wantsCoordinator := c.wants()
	if !wantsMetadata && !wantsCoordinator || !c.clock.Reached(c.lookups.Until()) {
		return false
	}
	m := c.panel.acquire()
	if m == nil {
		return false
	}
	// They take turns, so that neither can keep the other waiting by failing again and again.
	if wantsCoordinator && m.isVetted && (!wantsMetadata || !c.coordinator.wasAskedLast) {
		c.findCoordinator(m.link)
	} else {
		c.askMetadata(m.link)
	}
	return true
}

// wants reports which lookups are due. The first answer shows which cluster the coordinator is to be of.
func (c *Cluster) wants() (metadata, coordinator bool) {
	return c.refresh.awaited > c.refresh.answered, c.coordinator.isWanted && c.refresh.answered > 0
}

// Deadline returns when Step next has something to do.
func (c *Cluster) Deadline() pace.Time {
	r := &c.refresh
	staleAt := pace.Never
	if r.isStale {
		staleAt = r.pauses.Until()
	}
	lookupAt := pace.Never
	if metadata, coordinator := c.wants(); metadata || coordinator {
		lookupAt = c.clock.Next(c.lookups.Until(), c.panel.deadline())
	}
	return c.clock.Next(r.periodicAt, r.missingAt, staleAt, lookupAt)
}

// Addr returns the address of a broker, or "" if it is not known.
func (c *Cluster) Addr(node int32) string { return c.brokers[node] }

// LacksIDs reports whether some topic has no id, as before Kafka 2.8.
func (c *Cluster) LacksIDs() bool { return c.lacksID }

// TopicByID returns a topic that is subscribed to or in use, or nil.
func (c *Cluster) TopicByID(id wire.UUID) *Topic { return c.byID[id] }

// Use returns the topic of a name, whose metadata is kept up to date until it is released as often.
func (c *Cluster) Use(name string) *Topic {
	t := c.topic(name)
	t.users++
	return t
}

// Release undoes one Use.
func (c *Cluster) Release(t *Topic) { t.users-- }

func (c *Cluster) topic(name string) *Topic {
	t := c.topics[name]
	if t == nil {
		t = &Topic{name: name}
		c.topics[name] = t
	}
	return t
}

// Problem returns why the metadata that has been asked for has not come, or nil.
func (c *Cluster) Problem() error {
	if c.refresh.answered > 0 && c.refresh.awaited <= c.refresh.answered {
		return nil
	}
	cause := cmp.Or(c.failure, c.panel.problem(), errors.New("no answer yet"))
	return fmt.Errorf("waiting for metadata: %w", cause)
}

// Suspect notes that a broker is late or unreachable. Its partitions may have moved, and it is the wrong
// one to ask about that.
func (c *Cluster) Suspect(addr string) {
	c.panel.avoid(addr)
	c.RefreshSoon()
}

func (c *Cluster) connectionFailed(err error) {
	c.failure = err
	c.lookups.Fail(c.clock)
}
