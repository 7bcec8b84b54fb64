package coordinator

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

type consumerMember struct {
	consumerProfile
	epoch         int32 // or MemberEpochLeaveStatic, while a static member is away
	previousEpoch int32
	progress      progress

	// The lists are sorted, and are replaced rather than written to.
	target   []partition // what the assignor wants it to have
	assigned []holding   // what it has been told to have
	revoking []holding   // what it has been told to give up, and has not confirmed

	session    timer // always runs
	revocation timer // runs while revoking is not empty
	charged    int
}

// A consumerProfile is what a member has said about itself.
type consumerProfile struct {
	identity
	rackID           wire.Null[string]
	rebalanceTimeout time.Duration
	subscription     subscription
}

func (p *consumerProfile) size() int {
	return p.identity.size() + len(p.rackID.V) + p.subscription.size
}

// progress says how far a member has come towards the target of its epoch.
type progress uint8

const (
	settled progress = iota // it has its target
	revokes                 // it must confirm that it has given up partitions
	waits                   // others still hold parts of its target
)

type partition struct {
	topicID wire.UUID
	index   int32
}

func (p partition) compare(other partition) int {
	return cmp.Or(bytes.Compare(p.topicID[:], other.topicID[:]), cmp.Compare(p.index, other.index))
}

// A holding is a partition that a member has.
type holding struct {
	partition
	since int32 // the epoch at which it got it
}

func findHolding(list []holding, p partition) (holding, bool) {
	i, found := slices.BinarySearchFunc(list, p, holding.compare)
	if !found {
		return holding{}, false
	}
	return list[i], true
}

func sortHoldings(list []holding) {
	slices.SortFunc(list, func(a, b holding) int { return a.compare(b.partition) })
}

// ownedPartitions is what a heartbeat says that the member has. Null means no change.
type ownedPartitions = wire.Null[[]kmsg.ConsumerGroupHeartbeatRequestTopicPartitions]

// mayOwnAny reports whether a member may still have one of the partitions.
func mayOwnAny(owned ownedPartitions, list []holding) bool {
	return !owned.Valid || ownsOne(owned, func(p partition) bool {
		_, found := findHolding(list, p)
		return found
	})
}

func ownsOne(owned ownedPartitions, match func(partition) bool) bool {
	for _, t := range owned.V {
		for _, index := range t.Partitions {
			if match(partition{t.TopicID, index}) {
				return true
			}
		}
	}
	return false
}

func (m *consumerMember) hasReached(targetEpoch int32) bool {
	return m.progress == settled && m.epoch == targetEpoch
}

// acceptsEpoch allows the previous epoch too, since the answer with the current one may have been
// lost, but only if the member claims nothing that it is not assigned.
func (m *consumerMember) acceptsEpoch(epoch int32, owned ownedPartitions) bool {
	if epoch == m.epoch {
		return true
	}
	isUnassigned := func(p partition) bool {
		_, found := findHolding(m.assigned, p)
		return !found
	}
	return epoch < m.epoch && epoch == m.previousEpoch && owned.Valid && !ownsOne(owned, isUnassigned)
}

func (m *consumerMember) hasHeldSince(p partition, epoch int32) bool {
	h, found := findHolding(m.assigned, p)
	if !found {
		h, found = findHolding(m.revoking, p)
	}
	return found && h.since <= epoch
}

func (m *consumerMember) setEpoch(epoch int32) {
	m.previousEpoch = m.epoch
	m.epoch = epoch
}

// reconcile moves a member one step towards its target.
func (g *consumerGroup) reconcile(m *consumerMember, owned ownedPartitions, resubscribed bool) {
	isStillRevoking := len(m.revoking) > 0 && mayOwnAny(owned, m.revoking)
	switch {
	case !isStillRevoking && !m.hasReached(g.targetEpoch):
		g.approachTarget(m, owned)
	case resubscribed:
		g.dropUnsubscribed(m, owned)
	}
}

// approachTarget first has a member revoke what is not in its target. Once it has, the member gets
// the target's epoch, and those of the target's partitions that nobody else holds.
func (g *consumerGroup) approachTarget(m *consumerMember, owned ownedPartitions) {
	g.setHoldings(m, m.assigned, nil)
	g.env.stop(&m.revocation)
	kept, lost := splitHoldings(m.assigned, func(p partition) bool {
		_, isTarget := slices.BinarySearchFunc(m.target, p, partition.compare)
		return isTarget && g.subscribes(m, p)
	})
	if len(lost) > 0 && mayOwnAny(owned, lost) {
		g.startRevoking(m, kept, lost)
		return
	}
	m.progress = settled
	next := make([]holding, 0, len(m.target))
	for _, p := range m.target {
		h, isKept := findHolding(kept, p)
		_, isHeld := g.held[p]
		switch {
		case isKept:
			next = append(next, h)
		case !g.subscribes(m, p):
		case isHeld:
			m.progress = waits
		default:
			next = append(next, holding{partition: p, since: g.targetEpoch})
		}
	}
	g.setHoldings(m, next, nil)
	m.setEpoch(g.targetEpoch)
}

// dropUnsubscribed takes away what a member no longer asks for, ahead of the next target.
func (g *consumerGroup) dropUnsubscribed(m *consumerMember, owned ownedPartitions) {
	kept, lost := splitHoldings(m.assigned, func(p partition) bool { return g.subscribes(m, p) })
	// To Kafka, asking for nothing is a change even with nothing to lose. It ends the previous epoch.
	asksForNothing := len(m.subscription.names)+len(g.subscriptions.matchesOf(m.subscription)) == 0
	if len(lost) == 0 && (!asksForNothing || len(m.revoking) > 0) {
		return
	}
	lost = append(lost, m.revoking...)
	sortHoldings(lost)
	if len(lost) > 0 && mayOwnAny(owned, lost) {
		g.startRevoking(m, kept, lost)
		return
	}
	g.setHoldings(m, kept, nil)
	m.setEpoch(m.epoch)
}

func (g *consumerGroup) startRevoking(m *consumerMember, kept, lost []holding) {
	g.setHoldings(m, kept, lost)
	m.progress = revokes
	m.setEpoch(m.epoch)
	g.env.start(&m.revocation, m.rebalanceTimeout)
}

// subscribes is false for a topic that has been deleted, even if another has its name.
func (g *consumerGroup) subscribes(m *consumerMember, p partition) bool {
	t := g.env.topics.byID[p.topicID]
	return t != nil && g.subscriptions.covers(m.subscription, t.name)
}

func splitHoldings(list []holding, keeps func(partition) bool) (kept, lost []holding) {
	for _, h := range list {
		if keeps(h.partition) {
			kept = append(kept, h)
		} else {
			lost = append(lost, h)
		}
	}
	return kept, lost
}

// setHoldings is the only place that changes who holds a partition.
func (g *consumerGroup) setHoldings(m *consumerMember, assigned, revoking []holding) {
	for _, list := range [...][]holding{m.assigned, m.revoking} {
		for _, h := range list {
			delete(g.held, h.partition)
		}
	}
	m.assigned = assigned
	m.revoking = revoking
	for _, list := range [...][]holding{assigned, revoking} {
		for _, h := range list {
			g.held[h.partition] = struct{}{}
		}
	}
}

func assignmentOf(list []holding) kmsg.ConsumerGroupHeartbeatResponseAssignment {
	var topics []kmsg.ConsumerGroupHeartbeatResponseTopicPartitions
	for i, h := range list {
		if i == 0 || h.topicID != list[i-1].topicID {
			topics = append(topics, kmsg.ConsumerGroupHeartbeatResponseTopicPartitions{TopicID: h.topicID})
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, h.index)
	}
	return kmsg.ConsumerGroupHeartbeatResponseAssignment{TopicPartitions: topics}
}
