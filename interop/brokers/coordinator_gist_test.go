package brokers

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kcodec/kcodec/kjson"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

var (
	uuidSuffix = regexp.MustCompile(`-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	errorField = regexp.MustCompile(`"errorCode":(-?[1-9][0-9]*)`)
)

func withoutUUIDs(s string) string { return uuidSuffix.ReplaceAllString(s, "-UUID") }

func firstErrorOf(gist string) wire.ErrorCode {
	match := errorField.FindStringSubmatch(gist)
	if match == nil {
		return kmsg.CodeNone
	}
	code, _ := strconv.Atoi(match[1]) // the expression admits only numbers
	return wire.ErrorCode(code)
}

// text returns the fields of a version as JSON.
func (d *duel) text(m wire.Message, version int16) string {
	text, err := kjson.Marshal(m, version)
	d.check(err)
	return strings.ReplaceAll(withoutUUIDs(string(text)), d.group, "G")
}

// gist is the text of a response without what is free to differ: the order of lists, the wording
// of errors, and other groups.
func (d *duel) gist(resp wire.Response, version int16) string {
	resp = wire.Clone(resp)
	switch r := resp.(type) {
	case *kmsg.JoinGroupResponse:
		sortBy(r.Members, func(m kmsg.JoinGroupResponseMember) string { return m.MemberID })
	case *kmsg.ConsumerGroupHeartbeatResponse:
		r.ErrorMessage = wire.Null[string]{}
		sortBy(r.Assignment.V.TopicPartitions, func(t kmsg.ConsumerGroupHeartbeatResponseTopicPartitions) string { return t.TopicID.String() })
		for _, t := range r.Assignment.V.TopicPartitions {
			slices.Sort(t.Partitions)
		}
	case *kmsg.OffsetCommitResponse:
		sortBy(r.Topics, func(t kmsg.OffsetCommitResponseTopic) string { return d.topicKey(t.Name, t.TopicID, version) })
		for _, t := range r.Topics {
			sortBy(t.Partitions, func(p kmsg.OffsetCommitResponsePartition) int32 { return p.PartitionIndex })
		}
	case *kmsg.OffsetFetchResponse:
		d.sortFetched(r, version)
	case *kmsg.OffsetDeleteResponse:
		sortBy(r.Topics, func(t kmsg.OffsetDeleteResponseTopic) string { return t.Name })
		for _, t := range r.Topics {
			sortBy(t.Partitions, func(p kmsg.OffsetDeleteResponsePartition) int32 { return p.PartitionIndex })
		}
	case *kmsg.ListGroupsResponse:
		r.Groups = slices.DeleteFunc(r.Groups, func(g kmsg.ListGroupsResponseListedGroup) bool { return g.GroupID != d.group })
	case *kmsg.DescribeGroupsResponse:
		r.Groups[0].ErrorMessage = wire.Null[string]{}
		sortBy(r.Groups[0].Members, func(m kmsg.DescribeGroupsResponseDescribedGroupMember) string { return m.MemberID })
	case *kmsg.ConsumerGroupDescribeResponse:
		r.Groups[0].ErrorMessage = wire.Null[string]{}
		sortConsumers(r.Groups[0].Members)
	}
	return d.text(resp, version)
}

// topicKey is what names a topic in a version of OffsetCommit or OffsetFetch.
func (d *duel) topicKey(name string, id wire.UUID, version int16) string {
	if version >= 10 {
		return id.String()
	}
	return name
}

func (d *duel) sortFetched(r *kmsg.OffsetFetchResponse, version int16) {
	sortBy(r.Topics, func(t kmsg.OffsetFetchResponseTopic) string { return t.Name })
	for _, t := range r.Topics {
		sortBy(t.Partitions, func(p kmsg.OffsetFetchResponsePartition) int32 { return p.PartitionIndex })
	}
	for _, g := range r.Groups {
		sortBy(g.Topics, func(t kmsg.OffsetFetchResponseTopics) string { return d.topicKey(t.Name, t.TopicID, version) })
		for _, t := range g.Topics {
			sortBy(t.Partitions, func(p kmsg.OffsetFetchResponsePartitions) int32 { return p.PartitionIndex })
		}
	}
}

func sortConsumers(members []kmsg.ConsumerGroupDescribeResponseMember) {
	sortBy(members, func(m kmsg.ConsumerGroupDescribeResponseMember) string { return m.MemberID })
	for _, m := range members {
		slices.Sort(m.SubscribedTopicNames)
		for _, a := range []kmsg.ConsumerGroupDescribeResponseAssignment{m.Assignment, m.TargetAssignment} {
			sortBy(a.TopicPartitions, func(t kmsg.ConsumerGroupDescribeResponseTopicPartitions) string { return t.TopicName })
			for _, t := range a.TopicPartitions {
				slices.Sort(t.Partitions)
			}
		}
	}
}

func sortBy[T any, K cmp.Ordered](list []T, key func(T) K) {
	slices.SortFunc(list, func(a, b T) int { return cmp.Compare(key(a), key(b)) })
}
