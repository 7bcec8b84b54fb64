package proxy

import (
	"slices"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A shareSession remembers the partitions that the client believes to be in its share session, and that
// were denied. The client names a partition only once. Naming it again in each request brings the error
// each time, as from a broker, and has it read as soon as it is allowed.
type shareSession struct {
	group, member string
	denied        []kmsg.ShareFetchResponseTopic // the last refusals
}

// addDenied adds the remembered partitions to a request of the same session, unless it names them itself.
func (s *shareSession) addDenied(req *kmsg.ShareFetchRequest) {
	continues := req.ShareSessionEpoch > 0 && req.GroupID.V == s.group && req.MemberID.V == s.member
	if len(s.denied) == 0 || !continues {
		return
	}
	type topicPartition struct {
		id    wire.UUID
		index int32
	}
	named, topicAt := map[topicPartition]bool{}, map[wire.UUID]int{}
	for _, topic := range req.ForgottenTopicsData {
		for _, index := range topic.Partitions {
			named[topicPartition{topic.TopicID, index}] = true
		}
	}
	req.Topics = slices.Clone(req.Topics)
	for k, topic := range req.Topics {
		topicAt[topic.TopicID] = k
		req.Topics[k].Partitions = slices.Clip(topic.Partitions)
		for _, partition := range topic.Partitions {
			named[topicPartition{topic.TopicID, partition.PartitionIndex}] = true
		}
	}
	for _, topic := range s.denied {
		for _, partition := range topic.Partitions {
			if named[topicPartition{topic.TopicID, partition.PartitionIndex}] {
				continue
			}
			if _, listed := topicAt[topic.TopicID]; !listed {
				topicAt[topic.TopicID] = len(req.Topics)
				req.Topics = append(req.Topics, kmsg.ShareFetchRequestFetchTopic{TopicID: topic.TopicID})
			}
			partitions := &req.Topics[topicAt[topic.TopicID]].Partitions
			*partitions = append(*partitions, kmsg.ShareFetchRequestFetchPartition{PartitionIndex: partition.PartitionIndex})
		}
	}
}

// noteDenied remembers what has been taken out of a request, which is nil for nothing.
func (s *shareSession) noteDenied(req *kmsg.ShareFetchRequest, t *taken) {
	*s = shareSession{group: req.GroupID.V, member: req.MemberID.V}
	if t != nil {
		s.denied = t.refusals.(*kmsg.ShareFetchResponse).Responses
	}
}
