package group

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// classic is the protocol of JoinGroup, SyncGroup and Heartbeat, in which a member makes the assignment.
type classic struct {
	*Consumer
	subscription consumer.Subscription // run's own
	mustRejoin   signal
	hasJoined    bool // run's own
	forgetID     bool // the next join is as a new member; guarded by c.mu
}

func newClassic(c *Consumer) *classic {
	m := &classic{Consumer: c, subscription: consumer.Subscription{Topics: c.cfg.Topics}, mustRejoin: newSignal()}
	if c.cfg.Protocol != "" {
		m.subscription.Assignors = []consumer.Assignor{consumer.Assignor(c.cfg.Protocol)}
	}
	return m
}

// A generation is the outcome of a join.
type generation struct {
	member       member
	rejoin       bool              // join again as soon as the assignment has been carried out
	assignedFrom *cluster.Metadata // what the leader made the assignment from; nil for a follower
}

func (m *classic) run() {
	// A generation's heartbeats go on until the member has committed and joins again, or Close ends them.
	endGeneration := func() {}
	for failures := 0; m.prepareToJoin(); {
		endGeneration()
		g, err := m.join()
		if err != nil {
			action := cluster.Action(kmsg.KeyJoinGroup, err)
			m.mu.Lock()
			m.refused(action)
			m.mu.Unlock()
			if action == consumer.ActionFail {
				m.deliver(m.open, delivery{err: fmt.Errorf("joining group %q: %w", m.cfg.Group, err)})
			}
			cluster.Backoff(m.open, failures)
			failures++
			continue
		}
		failures, endGeneration = 0, m.begin(g)
		if m.handOver(m.assignment()) && !g.rejoin {
			m.mustRejoin.await(m.open, forever)
		}
	}
}

// prepareToJoin gives up the partitions that the member may not keep while it joins. It returns
// false if Close begins first.
func (m *classic) prepareToJoin() bool {
	for ready := false; !ready; {
		lost := m.currentMember().lost
		if lost {
			m.subscription.Lose()
		} else {
			m.subscription.Revoke()
		}
		if !m.handOver(m.assignment()) {
			return false
		}
		m.mu.Lock()
		if ready = lost == m.member.lost; ready { // or they were lost just now
			if m.forgetID {
				m.member.id = ""
			}
			m.member.lost, m.member.joining, m.forgetID = false, true, false
			m.mustRejoin.take()
		}
		m.mu.Unlock()
	}
	return true
}

func (m *classic) assignment() assignment {
	owned := assignment{}
	for _, p := range m.subscription.Owned() {
		owned[p] = wire.UUID{}
	}
	return owned
}

func (m *classic) refused(action consumer.Action) {
	if action != consumer.ActionRejoin {
		m.member.lost = true
	}
	// Only then: with no id, a fenced static member would fence its successor in turn.
	m.forgetID = m.forgetID || action == consumer.ActionRejoinAsNew
	m.mustRejoin.raise()
}

// begin starts the goroutines of a generation, and returns the function that ends them.
func (m *classic) begin(g generation) (end func()) {
	m.cfg.Logger.Info("joined", "member", g.member.id, "generation", g.member.epoch, "leader", g.assignedFrom != nil, "partitions", m.subscription.Owned())
	m.mu.Lock()
	m.member.epoch, m.member.joining = g.member.epoch, false
	m.mu.Unlock()
	rejoin := func(action consumer.Action) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if !m.member.joining && m.member.epoch == g.member.epoch { // or the news is about the past
			m.refused(action)
		}
	}
	ctx, end := context.WithCancel(m.alive)
	m.tasks.Go(func() { m.heartbeat(ctx, g.member, rejoin) })
	if g.assignedFrom != nil {
		m.tasks.Go(func() { m.watchTopics(ctx, g.assignedFrom, rejoin) })
	}
	if m.instanceID.Valid && !m.hasJoined {
		owned := m.subscription.Owned()
		m.tasks.Go(func() { m.checkInherited(ctx, owned, rejoin) })
	}
	m.hasJoined = true
	return end
}

// heartbeat keeps the member in the group. When the coordinator objects, the join that follows
// deals with the cause, or returns it from Poll.
func (m *classic) heartbeat(ctx context.Context, as member, rejoin func(consumer.Action)) {
	req, resp := kmsg.NewHeartbeatRequest(), kmsg.NewHeartbeatResponse()
	req.GroupID, req.GenerationID = m.cfg.Group, as.epoch
	req.MemberID, req.GroupInstanceID = as.id, m.instanceID
	for cluster.Sleep(ctx, m.cfg.HeartbeatInterval) {
		err := m.coordinator.Call(ctx, kmsg.KeyHeartbeat, func(addr string) error {
			// Leave time to find the next coordinator if this one has died without a word.
			ctx, cancel := context.WithTimeout(ctx, m.cfg.SessionTimeout/2)
			defer cancel()
			if err := m.client.Call(ctx, addr, req, resp); err != nil {
				return err
			}
			return resp.ErrorCode.Err()
		})
		switch action := cluster.Action(kmsg.KeyHeartbeat, err); {
		case err == nil || ctx.Err() != nil:
		case action == consumer.ActionRejoin:
			rejoin(action) // but go on: the caller may be busy, and Poll has yet to commit
		default:
			m.cfg.Logger.Warn("lost its place in the group", "err", err)
			rejoin(action)
			return
		}
	}
}

// watchTopics makes the leader join again when a topic appears, grows or goes, which no broker reports.
func (m *classic) watchTopics(ctx context.Context, assignedFrom *cluster.Metadata, rejoin func(consumer.Action)) {
	interval := m.cfg.MetadataInterval
	if slices.Contains(slices.Collect(maps.Values(assignedFrom.Sizes)), 0) {
		interval = min(interval, time.Second) // a topic is missing, and may be about to appear
	}
	topics := slices.Sorted(maps.Keys(assignedFrom.Sizes))
	for m.resized.await(ctx, interval) {
		// Joining again also brings an error to the caller of Poll.
		if md, err := m.client.Lookup(ctx, topics...); err != nil || !maps.Equal(md.Sizes, assignedFrom.Sizes) {
			rejoin(consumer.ActionRejoin)
			return
		}
	}
}

// leave lets the group rebalance at once. A static member keeps its place for its successor.
func (m *classic) leave(ctx context.Context) error {
	identity := kmsg.LeaveGroupRequestMemberIdentity{MemberID: m.MemberID(), Reason: wire.Some("the consumer is being closed")}
	if identity.MemberID == "" || m.instanceID.Valid {
		return nil
	}
	req, resp := kmsg.NewLeaveGroupRequest(), kmsg.NewLeaveGroupResponse()
	req.GroupID = m.cfg.Group
	err := m.coordinator.Call(ctx, kmsg.KeyLeaveGroup, func(addr string) error {
		version, err := m.client.Version(ctx, addr, kmsg.KeyLeaveGroup, nil)
		if err != nil {
			return err
		}
		req.SetMember(version, identity)
		if err := m.client.Send(ctx, addr, version, req, resp); err != nil {
			return err
		}
		return resp.Err()
	})
	if errors.Is(err, kmsg.CodeUnknownMemberID.Err()) { // it is out already
		return nil
	}
	return err
}
