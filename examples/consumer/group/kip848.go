package group

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// kip848 is the protocol of ConsumerGroupHeartbeat, in which the coordinator makes the assignment.
// One goroutine sends heartbeats, and another carries out what they bring, which has to wait for Poll.
type kip848 struct {
	*Consumer
	state consumer.HeartbeatMember // guarded by c.mu
	sent  bool                     // the coordinator may know of the member
	names map[wire.UUID]string     // of the topics of owned partitions, deleted ones too; run's own

	beatNow, news signal
}

func newKIP848(c *Consumer) *kip848 {
	m := &kip848{Consumer: c, names: map[wire.UUID]string{}, beatNow: newSignal(), news: newSignal()}
	m.state.GroupID, m.state.MemberID, m.state.InstanceID = c.cfg.Group, rand.Text(), c.cfg.InstanceID
	m.state.Topics, m.state.RebalanceTimeout = c.cfg.Topics, c.cfg.RebalanceTimeout
	return m
}

func (m *kip848) run() {
	m.tasks.Go(m.heartbeat)
	for failures := 0; m.news.await(m.open, forever); {
		if m.reconcile() {
			failures = 0
			continue
		}
		// The coordinator has heard of a topic before the broker that we asked.
		if cluster.Backoff(m.open, failures) && m.awaitMetadata(m.open) {
			m.news.raise()
		}
		failures++
	}
}

// reconcile revokes or adds partitions, as the latest heartbeat asks. It returns false if it has
// left some for later, as the metadata lacks their topic's id.
func (m *kip848) reconcile() (allNamed bool) {
	md := m.metadata.Load()
	m.mu.Lock()
	revoke, add := slices.Clone(m.state.ToRevoke()), slices.Clone(m.state.ToAdd())
	assigned := len(add)
	add = slices.DeleteFunc(add, func(p consumer.PartitionID) bool { return md.Name("", p.TopicID) == "" })
	for _, p := range add {
		m.names[p.TopicID] = md.Name("", p.TopicID)
	}
	m.state.Added(add...)
	keep := assignment{}
	for _, p := range m.state.Owned() {
		if _, revoked := slices.BinarySearchFunc(revoke, p, consumer.PartitionID.Compare); !revoked {
			keep[cluster.Partition{Topic: m.names[p.TopicID], Index: p.Index}] = p.TopicID
		}
	}
	m.mu.Unlock()

	if len(revoke)+len(add) > 0 && m.handOver(keep) && len(revoke) > 0 {
		m.mu.Lock()
		m.state.Revoked(revoke...)
		m.member.lost = m.state.Lost()
		m.mu.Unlock()
		m.beatNow.raise() // the next owner waits for this news
		m.news.raise()    // partitions are added only after the revocation
	}
	return len(add) == assigned
}

// refused leaves it to the next heartbeat to bring the epoch, or the news that the member is out.
func (m *kip848) refused(consumer.Action) { m.beatNow.raise() }

func (m *kip848) heartbeat() {
	for failures := 0; ; {
		err := m.send(m.alive, m.state.Fill)
		switch action := cluster.Action(kmsg.KeyConsumerGroupHeartbeat, err); {
		case err == nil || m.alive.Err() != nil:
			failures = 0
		case action == consumer.ActionFail:
			m.deliver(m.open, delivery{err: fmt.Errorf("in group %q: %w", m.cfg.Group, err)})
			cluster.Backoff(m.alive, failures)
			failures++
		default:
			m.cfg.Logger.Warn("lost its place in the group", "err", err)
		}
		m.mu.Lock()
		delay := m.state.Delay()
		m.mu.Unlock()
		if !m.beatNow.await(m.alive, delay) {
			return
		}
	}
}

func (m *kip848) leave(ctx context.Context) error {
	if !m.sent {
		return nil
	}
	return m.send(ctx, m.state.FillLeave)
}

// send sends one heartbeat, which it fills anew for each try.
func (m *kip848) send(ctx context.Context, fill func(*kmsg.ConsumerGroupHeartbeatRequest)) error {
	req, resp := kmsg.NewConsumerGroupHeartbeatRequest(), kmsg.NewConsumerGroupHeartbeatResponse()
	return m.coordinator.Call(ctx, req.APIKey(), func(addr string) error {
		// Leave time to find the next coordinator if this one has died without a word.
		ctx, cancel := context.WithTimeout(ctx, m.cfg.SessionTimeout/2)
		defer cancel()
		version, err := m.client.Version(ctx, addr, req.APIKey(), nil)
		if errors.Is(err, wire.ErrVersion) {
			return fmt.Errorf("the protocol %q needs Kafka 4.0 or later: %w", ProtocolConsumer, err)
		} else if err != nil {
			return err
		}
		m.mu.Lock()
		fill(req)
		m.mu.Unlock()
		if req.MemberEpoch == kmsg.MemberEpochJoin {
			answered, err := m.enter()
			if err != nil {
				return err
			}
			defer close(answered)
		}
		m.sent = true
		if err := m.client.Send(ctx, addr, version, req, resp); err != nil {
			return err
		}
		return m.handle(resp)
	})
}

func (m *kip848) handle(resp *kmsg.ConsumerGroupHeartbeatResponse) error {
	defer m.news.raise()
	m.mu.Lock()
	defer m.mu.Unlock()
	_, err := m.state.Handle(resp)
	if m.state.Lost() && !m.member.lost {
		m.member.lost = true
		m.member.fencings++
	}
	m.member.epoch, m.member.joining = m.state.Epoch(), m.state.Epoch() == kmsg.MemberEpochJoin
	if !m.member.joining {
		m.member.id = m.state.MemberID
	}
	return err
}
