package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A Leader is the leader's side of one rebalance in a classic group. It reads the members'
// subscriptions from the JoinGroup response, and puts their assignments into the SyncGroup request.
// The result does not depend on the order of the members in the response.
type Leader struct {
	assignor   Assignor
	custom     *CustomAssignor // nil unless it is the assignor
	skip       bool
	members    []subscriber      // in Java's order; a member is known by its index here
	topics     []subscribedTopic // sorted by name
	unreadable []error
}

type subscriber struct {
	id, instanceID string
	generation     int32 // in which it got the partitions that it claims
}

type subscribedTopic struct {
	name        string
	subscribers []int32 // ascending
	claims      []claim // kept only for a cooperative assignor
}

// A claim is a member's statement that it owns a partition.
type claim struct{ member, index int32 }

// NewLeader reads a JoinGroup response whose Leader equals its MemberID. It keeps no reference to
// the response or its bytes. It fails if the group's protocol is neither one of this package's
// assignors nor one of the custom ones, of which any may be nil.
func NewLeader(joined *kmsg.JoinGroupResponse, custom ...*CustomAssignor) (*Leader, error) {
	if err := joined.ErrorCode.Err(); err != nil {
		return nil, err
	}
	if joined.Leader != joined.MemberID {
		return nil, fmt.Errorf("consumer: the group's leader is %q, not %q", joined.Leader, joined.MemberID)
	}
	l := &Leader{assignor: Assignor(strings.Clone(joined.ProtocolName.V)), skip: joined.SkipAssignment}
	for _, c := range custom {
		if err := c.check(); err != nil {
			return nil, fmt.Errorf("consumer: %w", err)
		}
		if c.is(l.assignor) {
			l.custom = c
		}
	}
	if err := l.assignor.check(); err != nil && l.custom == nil {
		return nil, err
	}

	var subscription kmsg.ConsumerProtocolSubscription
	decoder := wire.Decoder{UnsafeStrings: true}
	topics := topicTable{byName: map[string]int{}}
	for i, m := range slices.SortedFunc(slices.Values(joined.Members), compareMembers) {
		if _, err := kcodec.DecodePrefixed(&decoder, m.Metadata, &subscription); err != nil {
			l.unreadable = append(l.unreadable, fmt.Errorf("consumer: the subscription of member %q: %w", m.MemberID, err))
			subscription.Reset()
		}
		member := subscriber{id: strings.Clone(m.MemberID), instanceID: strings.Clone(m.GroupInstanceID.V)}
		topics.addSubscriber(int32(i), subscription.Topics)
		if l.assignor.cooperative(l.custom) {
			member.generation = generationOf(&subscription)
			topics.addClaims(int32(i), subscription.OwnedPartitions)
		}
		l.members = append(l.members, member)
	}
	l.topics = slices.DeleteFunc(topics.list, func(t subscribedTopic) bool { return len(t.subscribers) == 0 })
	slices.SortFunc(l.topics, func(a, b subscribedTopic) int { return strings.Compare(a.name, b.name) })
	return l, nil
}

// Topics returns, sorted, the topics that any member subscribes to. [Leader.Assign] needs their
// partition counts. Join again when one of the counts changes: no broker reports that.
func (l *Leader) Topics() []string {
	names := make([]string, len(l.topics))
	for t := range l.topics {
		names[t] = l.topics[t].name
	}
	return names
}

// Unreadable returns an error that names each member whose subscription could not be decoded, or
// nil. Such a member is assigned nothing, and the rest of the group carries on.
func (l *Leader) Unreadable() error { return errors.Join(l.unreadable...) }

// Assign sets the Assignments of req, one for each member. A topic that is missing from
// partitionCounts is taken not to exist. If the JoinGroup response had SkipAssignment, the group's
// assignment stands, and req gets none.
func (l *Leader) Assign(req *kmsg.SyncGroupRequest, partitionCounts map[string]int) error {
	req.Assignments = nil
	if l.skip {
		return nil
	}
	p, err := newPlan(l.members, l.topics, partitionCounts)
	if err != nil {
		return err
	}
	switch l.assignor {
	case Range:
		p.assignRanges()
	case RoundRobin:
		p.assignRoundRobin()
	case CooperativeSticky:
		p.assignSticky()
	default:
		if err := p.assignCustom(l.custom); err != nil {
			return err
		}
	}
	return p.fill(req)
}

// compareMembers puts static members first, by instance id, and then the others, by member id.
func compareMembers(a, b kmsg.JoinGroupResponseMember) int {
	switch x, y := a.GroupInstanceID, b.GroupInstanceID; {
	case x.Valid && y.Valid:
		return compareUTF16(x.V, y.V)
	case x.Valid:
		return -1
	case y.Valid:
		return 1
	}
	return compareUTF16(a.MemberID, b.MemberID)
}

// compareUTF16 orders strings as Java does. That differs from the order of bytes only where a
// character from U+E000 to U+FFFF meets one beyond U+FFFF; their first bytes are 0xEE or more.
func compareUTF16(a, b string) int {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			if min(a[i], b[i]) < 0xEE {
				break
			}
			return cmp.Or(slices.Compare(utf16.Encode([]rune(a[i:])), utf16.Encode([]rune(b[i:]))), strings.Compare(a, b))
		}
	}
	return strings.Compare(a, b)
}

// generationOf returns the generation of a member's claims. Before version 2 of the subscription it
// is in the user data. If that is unreadable it is -1, so that any other claim wins.
func generationOf(s *kmsg.ConsumerProtocolSubscription) int32 {
	if s.GenerationID >= 0 {
		return s.GenerationID
	}
	var userData kmsg.CooperativeStickyAssignorUserData
	if userData.DecodeUserData(nil, s.UserData) != nil {
		return -1
	}
	return max(userData.Generation, -1)
}

// A topicTable collects what the members say about each topic.
type topicTable struct {
	list   []subscribedTopic
	byName map[string]int
	next   int // members tend to list topics in the same order, so this one is tried before the map
}

func (t *topicTable) find(name string) *subscribedTopic {
	i := t.next
	if i == len(t.list) || t.list[i].name != name {
		var ok bool
		i, ok = t.byName[name]
		if !ok {
			i, name = len(t.list), strings.Clone(name)
			t.byName[name] = i
			t.list = append(t.list, subscribedTopic{name: name})
		}
	}
	t.next = i + 1
	return &t.list[i]
}

func (t *topicTable) addSubscriber(member int32, names []string) {
	for _, name := range names {
		topic := t.find(name)
		if n := len(topic.subscribers); n == 0 || topic.subscribers[n-1] != member { // a topic may be listed twice
			topic.subscribers = append(topic.subscribers, member)
		}
	}
}

func (t *topicTable) addClaims(member int32, owned []kmsg.ConsumerProtocolSubscriptionTopicPartition) {
	for i := range owned {
		topic := t.find(owned[i].Topic)
		for _, index := range owned[i].Partitions {
			topic.claims = append(topic.claims, claim{member: member, index: index})
		}
	}
}
