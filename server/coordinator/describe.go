package coordinator

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// operationsUnknown is the AuthorizedOperations of every group: the owner knows them, if anyone.
const operationsUnknown = math.MinInt32

// distinct copies the group ids of a request. It drops repeats, so that a small request cannot have
// a huge response.
func distinct(ids []string) []string {
	var kept []string
	seen := map[string]bool{}
	for _, id := range ids {
		if !seen[id] {
			seen[id] = true
			kept = append(kept, strings.Clone(id))
		}
	}
	return kept
}

func (c *Coordinator) listGroups(req *kmsg.ListGroupsRequest) *kmsg.ListGroupsResponse {
	states, types := newFilter(req.StatesFilter), newFilter(req.TypesFilter)
	resp := &kmsg.ListGroupsResponse{}
	for id, g := range c.groups {
		listed := g.members.listing()
		listed.GroupID = id
		if states.passes(listed.GroupState) && types.passes(listed.GroupType) {
			resp.Groups = append(resp.Groups, listed)
		}
	}
	slices.SortFunc(resp.Groups, func(a, b kmsg.ListGroupsResponseListedGroup) int { return strings.Compare(a.GroupID, b.GroupID) })
	return resp
}

// A filter is a set of words in lower case. An empty one passes all words.
type filter map[string]bool

func newFilter(words []string) filter {
	f := filter{}
	for _, word := range words {
		f[strings.ToLower(strings.TrimSpace(word))] = true
	}
	return f
}

func (f filter) passes(word string) bool { return len(f) == 0 || f[strings.ToLower(word)] }

func (c *Coordinator) describeGroups(req *kmsg.DescribeGroupsRequest, version int16) *kmsg.DescribeGroupsResponse {
	const notFoundSince = 6
	resp := &kmsg.DescribeGroupsResponse{}
	for _, id := range distinct(req.Groups) {
		out := kmsg.DescribeGroupsResponseDescribedGroup{GroupID: id, GroupState: "Dead", AuthorizedOperations: operationsUnknown}
		if g := c.classicGroup(id); g != nil {
			g.describe(&out)
		} else if version >= notFoundSince {
			out.ErrorCode = kmsg.CodeGroupIDNotFound
			out.ErrorMessage = wire.Some("There is no such classic group.")
		}
		resp.Groups = append(resp.Groups, out)
	}
	return resp
}

func (g *classicGroup) describe(out *kmsg.DescribeGroupsResponseDescribedGroup) {
	out.GroupState = string(g.state)
	out.ProtocolType = g.protocolType
	if g.state == classicStable {
		out.ProtocolData = g.protocolName
	}
	for _, m := range g.members.list {
		described := kmsg.DescribeGroupsResponseDescribedGroupMember{
			MemberID:         m.id,
			GroupInstanceID:  m.instanceID,
			ClientID:         m.clientID,
			ClientHost:       m.clientHost,
			MemberAssignment: bytes.Clone(m.assignment),
		}
		if g.state == classicStable {
			described.MemberMetadata = bytes.Clone(m.metadata(g.protocolName))
		}
		out.Members = append(out.Members, described)
	}
}

func (c *Coordinator) consumerGroupDescribe(req *kmsg.ConsumerGroupDescribeRequest) *kmsg.ConsumerGroupDescribeResponse {
	resp := &kmsg.ConsumerGroupDescribeResponse{}
	for _, id := range distinct(req.GroupIDs) {
		out := kmsg.ConsumerGroupDescribeResponseDescribedGroup{GroupID: id, AuthorizedOperations: operationsUnknown}
		g := c.consumerGroup(id)
		switch {
		case id == "":
			out.ErrorCode = kmsg.CodeInvalidGroupID
		case g == nil:
			out.ErrorCode = kmsg.CodeGroupIDNotFound
			out.ErrorMessage = wire.Some("There is no such consumer group.")
		default:
			g.describe(&out)
		}
		resp.Groups = append(resp.Groups, out)
	}
	return resp
}

func (g *consumerGroup) describe(out *kmsg.ConsumerGroupDescribeResponseDescribedGroup) {
	const consumerMemberType = 1
	out.GroupState = g.state()
	out.GroupEpoch = g.epoch
	out.AssignmentEpoch = g.targetEpoch
	out.AssignorName = g.subscriptions.assignor()
	for _, m := range g.members.list {
		var held []partition
		for _, h := range slices.Concat(m.assigned, m.revoking) {
			held = append(held, h.partition)
		}
		slices.SortFunc(held, partition.compare)
		out.Members = append(out.Members, kmsg.ConsumerGroupDescribeResponseMember{
			MemberID:             m.id,
			InstanceID:           m.instanceID,
			RackID:               m.rackID,
			MemberEpoch:          m.epoch,
			ClientID:             m.clientID,
			ClientHost:           m.clientHost,
			SubscribedTopicNames: slices.Clone(m.subscription.names),
			SubscribedTopicRegex: wire.Some(m.subscription.pattern),
			Assignment:           g.describePartitions(held),
			TargetAssignment:     g.describePartitions(m.target),
			MemberType:           consumerMemberType,
		})
	}
}

// describePartitions takes a sorted list, and leaves out deleted topics.
func (g *consumerGroup) describePartitions(list []partition) kmsg.ConsumerGroupDescribeResponseAssignment {
	var topics []kmsg.ConsumerGroupDescribeResponseTopicPartitions
	for i, p := range list {
		t := g.env.topics.byID[p.topicID]
		if t == nil {
			continue
		}
		if i == 0 || p.topicID != list[i-1].topicID {
			topics = append(topics, kmsg.ConsumerGroupDescribeResponseTopicPartitions{TopicID: t.id, TopicName: t.name})
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, p.index)
	}
	return kmsg.ConsumerGroupDescribeResponseAssignment{TopicPartitions: topics}
}
