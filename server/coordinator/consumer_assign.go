package coordinator

import (
	"slices"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// The assignors that members may ask for.
const (
	uniformAssignor = "uniform"
	rangeAssignor   = "range"
)

// assignors has the classic assignor that does the work of each.
var assignors = map[string]consumer.Assignor{
	uniformAssignor: consumer.CooperativeSticky,
	rangeAssignor:   consumer.Range,
}

// updateTargets runs the assignor if the group has changed, unless it has run too recently.
func (g *consumerGroup) updateTargets() {
	isTooSoon := !g.assignedAt.IsZero() && g.env.now.Before(g.assignedAt.Add(g.env.cfg.ConsumerAssignmentInterval))
	if g.targetEpoch == g.epoch || isTooSoon {
		return
	}
	counts := map[string]int{}
	total := 0
	for name := range g.subscriptions.names {
		if t := g.env.topics.byName[name]; t != nil {
			counts[name] = int(t.partitions)
			total += int(t.partitions)
		}
	}
	// The sticky assignor takes a partition away in one run, and gives it to another member in the next.
	if g.assign(counts) < total {
		g.assign(counts)
	}
	g.targetEpoch = g.epoch
	g.assignedAt = g.env.now
	g.env.memory.charge(&g.charged, total*partitionBytes)
}

// assign sets the members' targets as the leader of a classic group would, and returns how many
// partitions they have.
func (g *consumerGroup) assign(partitionCounts map[string]int) (assigned int) {
	const withOwnedPartitions = 1 // the version of the subscription
	joined := kmsg.JoinGroupResponse{
		ProtocolName: wire.Some(string(assignors[g.subscriptions.assignor()])),
		Members:      make([]kmsg.JoinGroupResponseMember, len(g.members.list)),
	}
	var subscription kmsg.ConsumerProtocolSubscription
	var buffer []byte
	var err error
	for i, m := range g.members.list {
		g.fillSubscription(&subscription, m)
		start := len(buffer)
		buffer, err = kcodec.AppendPrefixed(buffer, &subscription, withOwnedPartitions)
		mustWork(err)
		joined.Members[i] = kmsg.JoinGroupResponseMember{MemberID: m.id, GroupInstanceID: m.instanceID, Metadata: buffer[start:]}
	}

	leader, err := consumer.NewLeader(&joined)
	mustWork(err)
	var sync kmsg.SyncGroupRequest
	mustWork(leader.Assign(&sync, partitionCounts))

	decoder := wire.Decoder{UnsafeStrings: true}
	var assignment kmsg.ConsumerProtocolAssignment
	for _, a := range sync.Assignments {
		_, err := kcodec.DecodePrefixed(&decoder, a.Assignment, &assignment)
		mustWork(err)
		m := g.members.byID[a.MemberID]
		m.target = g.targetOf(&assignment)
		assigned += len(m.target)
	}
	return assigned
}

// mustWork marks the errors that SetTopic rules out, with its limits on names and partitions.
// Nothing else that a request says reaches the calls that could fail.
func mustWork(err error) {
	if err != nil {
		panic("coordinator: assigning partitions: " + err.Error())
	}
}

// fillSubscription says that a member owns its last target, which the sticky assignor then keeps
// as far as it can.
func (g *consumerGroup) fillSubscription(s *kmsg.ConsumerProtocolSubscription, m *consumerMember) {
	s.Topics = s.Topics[:0]
	for _, name := range m.subscription.names {
		if g.env.topics.byName[name] != nil {
			s.Topics = append(s.Topics, name)
		}
	}
	s.Topics = append(s.Topics, g.subscriptions.matchesOf(m.subscription)...)
	s.OwnedPartitions = s.OwnedPartitions[:0]
	for _, t := range g.describePartitions(m.target).TopicPartitions {
		if g.subscriptions.covers(m.subscription, t.TopicName) {
			owned := kmsg.ConsumerProtocolSubscriptionTopicPartition{Topic: t.TopicName, Partitions: t.Partitions}
			s.OwnedPartitions = append(s.OwnedPartitions, owned)
		}
	}
}

func (g *consumerGroup) targetOf(assignment *kmsg.ConsumerProtocolAssignment) []partition {
	var target []partition
	for _, t := range assignment.AssignedPartitions {
		id := g.env.topics.byName[t.Topic].id
		target = slices.Grow(target, len(t.Partitions))
		for _, index := range t.Partitions {
			target = append(target, partition{id, index})
		}
	}
	slices.SortFunc(target, partition.compare)
	return target
}
