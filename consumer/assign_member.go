package consumer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A Subscription is a member's side of a rebalance in a classic group: what it asks for in JoinGroup,
// and what it owns after SyncGroup. Keep one for the life of the consumer. In each rebalance call
// [Subscription.Revoke], [Subscription.Fill] and [Subscription.Accept], in that order.
//
// The slices that its methods return are sorted, and the caller may keep or change them.
type Subscription struct {
	// Topics are the topics to consume. After changing them, join the group again.
	Topics []string
	// Assignors are offered in order of preference. If there are none, [Range] and
	// [CooperativeSticky] are offered, as in Java.
	Assignors []Assignor
	// CustomAssignor is offered before Assignors, and alone if there are none. Pass it to
	// [NewLeader] too.
	CustomAssignor *CustomAssignor

	owned      partitionSet
	generation int32 // of the last assignment; 0 if there is none, as generations start at 1
}

// An AssignmentChange is the difference between what a member owned and what it was assigned.
type AssignmentChange struct {
	// Revoked are the partitions to stop reading, and to commit, before anything else.
	Revoked []Partition
	// Added are the partitions to start reading.
	Added []Partition
	// Rejoin says that the member must join again as soon as it has given up Revoked.
	Rejoin bool
}

// Owned returns the partitions that the member owns.
func (s *Subscription) Owned() []Partition { return s.owned.list() }

// Cooperative reports whether the member keeps its partitions during a rebalance. As in Java, it
// does so only if it offers none but cooperative assignors: the broker may pick any of them.
func (s *Subscription) Cooperative() bool {
	return !slices.ContainsFunc(s.offered(), func(a Assignor) bool { return !a.cooperative(s.CustomAssignor) })
}

func (s *Subscription) offered() []Assignor {
	if s.CustomAssignor != nil {
		others := slices.DeleteFunc(slices.Clone(s.Assignors), s.CustomAssignor.is)
		return append([]Assignor{s.CustomAssignor.Name}, others...)
	}
	if len(s.Assignors) == 0 {
		return []Assignor{Range, CooperativeSticky}
	}
	return s.Assignors
}

// Revoke gives up the partitions that the member may not keep while it joins, and returns them.
// Stop reading them and commit their offsets before sending JoinGroup. A cooperative member gives
// up only the partitions of topics that are not in Topics; any other member gives up all.
func (s *Subscription) Revoke() []Partition {
	kept, revoked := s.splitBeforeJoin(s.sortedTopics())
	s.owned = kept
	return revoked.list()
}

func (s *Subscription) splitBeforeJoin(sortedTopics []string) (kept, revoked partitionSet) {
	if !s.Cooperative() {
		return nil, s.owned
	}
	return s.owned.split(sortedTopics)
}

// sortedTopics returns each of the Topics once, in a new slice.
func (s *Subscription) sortedTopics() []string {
	topics := slices.Clone(s.Topics)
	slices.Sort(topics)
	return slices.Compact(topics)
}

// Lose gives up all partitions and returns them. Call it when the member is out of the group: after
// UNKNOWN_MEMBER_ID, ILLEGAL_GENERATION or FENCED_INSTANCE_ID, and after leaving. Other members may
// own the partitions already, so their offsets cannot be committed.
func (s *Subscription) Lose() []Partition {
	lost := s.owned.list()
	s.owned, s.generation = nil, 0
	return lost
}

// Fill sets the ProtocolType and the Protocols of req. It fails if an assignor is unknown, or if the
// member still owns a partition that [Subscription.Revoke] would return.
//
// The metadata differs after each assignment, so joining again always starts a rebalance.
func (s *Subscription) Fill(req *kmsg.JoinGroupRequest) error {
	if err := s.CustomAssignor.check(); err != nil {
		return fmt.Errorf("consumer: %w", err)
	}
	topics := s.sortedTopics()
	if _, revoked := s.splitBeforeJoin(topics); len(revoked) > 0 {
		return errors.New("consumer: the member may not join while it owns " + revoked.list()[0].String() + ": call Revoke first")
	}
	req.ProtocolType, req.Protocols = consumerProtocolType, nil
	for _, assignor := range s.offered() {
		metadata, err := s.metadata(assignor, topics)
		if err != nil {
			return err
		}
		protocol := kmsg.Add(&req.Protocols)
		protocol.Name, protocol.Metadata = string(assignor), metadata
	}
	return nil
}

func (s *Subscription) metadata(assignor Assignor, topics []string) ([]byte, error) {
	if err := assignor.check(); err != nil && !s.CustomAssignor.is(assignor) {
		return nil, err
	}
	m := kmsg.NewConsumerProtocolSubscription()
	m.Topics = topics
	m.UserData = []byte{} // not null, which Java's 0.9.0.0 consumer cannot read
	if s.generation > 0 {
		m.GenerationID = s.generation
	}
	// The user data repeats the generation. A cooperative-sticky leader that knows only version 1
	// looks for it there. An eager leader ignores it, but a broker starts a rebalance for a follower
	// only if its metadata has changed.
	if assignor == CooperativeSticky || s.generation > 0 {
		var err error
		userData := kmsg.CooperativeStickyAssignorUserData{Generation: m.GenerationID}
		if m.UserData, err = userData.AppendTo(nil, 0); err != nil {
			return nil, err
		}
	}
	if !assignor.cooperative(s.CustomAssignor) { // every client reads version 0, and the eager assignors need no more
		return encodePrefixed(m, 0)
	}
	m.OwnedPartitions = make([]kmsg.ConsumerProtocolSubscriptionTopicPartition, len(s.owned))
	for i, t := range s.owned {
		m.OwnedPartitions[i].Topic, m.OwnedPartitions[i].Partitions = t.topic, t.indexes
	}
	return encodePrefixed(m, 2)
}

// encodePrefixed returns a subscription or an assignment in an array of its own.
func encodePrefixed(m wire.Message, version int16) ([]byte, error) {
	return kcodec.AppendPrefixed(make([]byte, 0, 2+m.EncodedSize(version)), m, version)
}

// Accept takes the GenerationID of a JoinGroup response and the Assignment of the SyncGroup response
// that followed it. On error nothing changes.
//
// Partitions of topics that are not in Topics are left out, and the member must join again. A static
// member that is restarted with other topics gets such an assignment.
func (s *Subscription) Accept(generation int32, assignment []byte) (AssignmentChange, error) {
	var m kmsg.ConsumerProtocolAssignment
	if _, err := kcodec.DecodePrefixed(nil, assignment, &m); err != nil {
		return AssignmentChange{}, fmt.Errorf("consumer: reading the leader's assignment: %w", err)
	}
	assigned, unwanted := newPartitionSet(m.AssignedPartitions).split(s.sortedTopics())
	change := AssignmentChange{Revoked: s.owned.without(assigned), Added: assigned.without(s.owned)}
	s.owned, s.generation = assigned, generation
	change.Rejoin = len(unwanted) > 0 || len(change.Revoked) > 0
	return change, nil
}

// missingFrom returns those of the partitions that the sorted set lacks.
func missingFrom(set, partitions []Partition) (missing []Partition) {
	for _, p := range partitions {
		if _, ok := slices.BinarySearchFunc(set, p, Partition.Compare); !ok {
			missing = append(missing, p)
		}
	}
	return missing
}
