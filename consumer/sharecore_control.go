package consumer

import (
	"fmt"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/journal"
)

// Subscribe replaces the topics and the pattern of [ShareConfig]. Records that have been acquired still come.
// With no topics, the member leaves its group until it has some.
func (c *ShareCore) Subscribe(topics []string, pattern string) error {
	compiled, err := checkSubscription(topics, pattern)
	if err == nil {
		c.cluster.Subscribe(topics, compiled)
	}
	return err
}

// checkSubscription returns the pattern, which is nil if it is empty.
func checkSubscription(topics []string, pattern string) (*cluster.Pattern, error) {
	for _, name := range topics {
		if err := checkTopic(name); err != nil {
			return nil, err
		}
	}
	if pattern == "" {
		return nil, nil
	}
	compiled, err := cluster.CompilePattern(pattern)
	if err != nil {
		return nil, fmt.Errorf("consumer: the pattern of topics: %w", err)
	}
	return compiled, nil
}

// Pause stops fetching until Resume. Records that have been acquired or asked for still come, since giving
// them back would use up one of their deliveries. The member keeps its assignment.
func (c *ShareCore) Pause() { c.fleet.setPaused(true) }

// Resume undoes Pause.
func (c *ShareCore) Resume() { c.fleet.setPaused(false) }

// ShareStats is how a share consumer is doing, for metrics and health checks.
type ShareStats struct {
	State    GroupState
	MemberID string
	Epoch    int32
	// LastHeartbeat is when the last heartbeat that the coordinator accepted was sent, or the zero time.
	LastHeartbeat time.Time
	Paused        bool
	BufferedBytes int
	Partitions    []SharePartitionStats // the assignment, in order

	ShareCounts
}

// ShareCounts are a share consumer's totals. They count offsets, so transaction markers count as acquired.
type ShareCounts struct {
	Acquired int64
	// These are counted when they are passed to [ShareCore.Advance] or [ShareCore.Finish]. Released includes
	// the records that were given back unread.
	Accepted, Released, Rejected int64
	// Lost counts the records whose locks were lost before they were acknowledged.
	Lost int64
}

// SharePartitionStats is how one assigned partition is doing.
type SharePartitionStats struct {
	// Partition has the topic's id in place of its name until some broker's metadata has that.
	Partition Partition
	// Waiting says what keeps the partition from being fetched, such as the lack of a leader; or is nil.
	Waiting error
}

// Stats returns how the consumer was doing at the last call that gave it the time. It visits every partition.
func (c *ShareCore) Stats() ShareStats {
	status := c.member.status()
	s := ShareStats{
		State:         status.state,
		MemberID:      c.member.id(),
		Epoch:         c.member.epoch(),
		LastHeartbeat: c.clock.Wall(status.heardAt),
		Paused:        c.fleet.isPaused(),
		BufferedBytes: c.desk.buffered(),
		ShareCounts:   c.fleet.totals(),
	}
	if c.Closed() {
		s.State = StateClosed
		return s
	}
	if c.closing.hasBegun() {
		s.State = StateClosing
	}
	for _, route := range c.routes.sorted() {
		s.Partitions = append(s.Partitions, SharePartitionStats{Partition: route.partition(), Waiting: journal.Printable(route.problem())})
	}
	return s
}

// watch reports what has been waiting for too long. An application that has not polled the last
// reports gets no more.
func (c *ShareCore) watch() {
	w := &c.watchdog
	if !w.isDue() || c.events.hasStall() {
		return
	}
	w.beginRound()
	timeout := c.cfg.RequestTimeout
	if w.weigh(c.member.status().waitingSince.Add(timeout)) {
		w.report(c.member.problem())
	}
	for _, route := range c.routes.sorted() {
		if w.weigh(route.waitingSince().Add(timeout)) {
			w.report(route.stall(), route.partition())
		}
	}
	for _, topic := range c.cluster.Missing() {
		if w.weigh(topic.MissingSince().Add(timeout)) {
			w.report(topic.Absence())
		}
	}
	if w.weigh(c.desk.blockedSince().Add(timeout)) {
		w.report(errNotFinished)
	}
	for _, e := range w.endRound() {
		c.events.push(e)
	}
}
