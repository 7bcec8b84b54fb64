package kafkatest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"github.com/kcodec/kcodec/internal/model"
)

// A Cluster is some brokers, with their topics and groups. It must be closed.
type Cluster struct {
	logf    func(format string, args ...any)
	began   time.Time
	done    chan struct{}  // closed by Close
	running sync.WaitGroup // the goroutines of listeners and connections

	mu        sync.Mutex // guards all below
	err       error      // why no call can work: a bad option, or Close
	clock     *model.Clock
	model     *model.Cluster // nil after a bad option
	alarm     *time.Timer    // rings at alarmAt, for the clock's next timer
	alarmAt   time.Time      // zero if it is not set
	changed   chan struct{}  // closed at the next change; nil if nobody waits for one
	listeners []net.Listener
	links     map[*link]bool
	seeds     []uint64 // of all calls of RunFaults
	storming  bool     // RunFaults is running
	written   int      // the records that RunFaults has written
}

// maxBrokers is the size of the largest cluster.
const maxBrokers = 1000

var errClosed = errors.New("the cluster is closed")

// NewCluster starts a cluster of 1 to 1,000 brokers that speak Kafka's newest versions, with no topics.
// If the number or an option is wrong, every method that returns an error says so.
func NewCluster(brokers int, options ...Option) *Cluster {
	s := defaultSettings()
	for _, option := range options {
		option(&s)
	}
	c := &Cluster{logf: s.logf, began: time.Now(), done: make(chan struct{}), links: map[*link]bool{}}
	c.clock = model.NewClock(c.began)
	c.model, c.err = newModel(c.clock, brokers, s)
	if c.err == nil {
		c.model.OnError = func(conn *model.Conn, err error) { c.notef("broker %d closes a connection: %v", conn.Broker.ID, err) }
	}
	return c
}

func newModel(clock *model.Clock, brokers int, s settings) (*model.Cluster, error) {
	if brokers < 1 || brokers > maxBrokers {
		return nil, fmt.Errorf("a cluster needs from 1 to %d brokers, not %d", maxBrokers, brokers)
	}
	if s.autoCreate < 0 || s.autoCreate > model.MaxPartitions {
		return nil, fmt.Errorf("WithAutoCreate takes from 0 to %d partitions, not %d", model.MaxPartitions, s.autoCreate)
	}
	m, err := model.New(clock, rand.Uint64(), s.groups) // no two clusters share an id
	if err != nil {
		return nil, err
	}
	if s.release != "" {
		m.Versions, err = model.Release(s.release)
	}
	if err != nil {
		return nil, err
	}
	m.AutoCreatePartitions = s.autoCreate
	for id := range brokers {
		b := m.AddBroker(fmt.Sprintf("broker-%d.kafkatest.invalid", id), 9092)
		b.Rack = fmt.Sprint("rack-", id)
	}
	return m, nil
}

// Close closes all listeners and connections, and waits for the cluster's goroutines to end. Ledgers stay readable.
func (c *Cluster) Close() {
	c.mu.Lock()
	if c.err == nil {
		c.err = errClosed
		close(c.done)
		c.announceChange()
	}
	if c.alarm != nil {
		c.alarm.Stop()
	}
	for _, l := range c.listeners {
		l.Close()
	}
	for l := range c.links {
		l.conn.Close()
	}
	c.mu.Unlock()
	c.running.Wait()
}

// do is the way into the model. It brings the model's clock up to date, and sets the alarm afterwards.
func (c *Cluster) do(change func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.err
	if err == nil {
		now := time.Now()
		c.clock.AdvanceTo(now)
		err = change()
		c.clock.AdvanceTo(now)
		c.setAlarm()
		c.announceChange()
	}
	if err != nil {
		return fmt.Errorf("kafkatest: %w", err)
	}
	return nil
}

func (c *Cluster) setAlarm() {
	at, ok := c.clock.Next()
	isEarlyEnough := c.alarmAt.After(c.clock.Now()) && !c.alarmAt.After(at)
	if !ok || isEarlyEnough {
		return
	}
	c.alarmAt = at
	if c.alarm == nil {
		c.alarm = time.AfterFunc(time.Until(at), c.ring)
	} else {
		c.alarm.Reset(time.Until(at))
	}
}

func (c *Cluster) ring() {
	_ = c.do(func() error { // after Close there is nothing to do
		c.alarmAt = time.Time{}
		return nil
	})
}

// nextChange returns a channel that is closed when the cluster or a ledger may have changed.
func (c *Cluster) nextChange() <-chan struct{} {
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	return c.changed
}

func (c *Cluster) announceChange() {
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

// age is the time since NewCluster, by the model's clock.
func (c *Cluster) age() time.Duration { return c.clock.Now().Sub(c.began).Round(time.Millisecond) }

func (c *Cluster) notef(format string, args ...any) {
	if c.logf != nil {
		c.logf("at %v: %s", c.age(), fmt.Sprintf(format, args...))
	}
}
