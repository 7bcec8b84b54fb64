package consumer

import (
	"fmt"
	"math"
	"slices"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/kmsg"
)

// nobody stands in place of a member's index.
const nobody = -1

// A plan is what an assignor works on. It numbers all partitions, topic after topic.
type plan struct {
	members []subscriber
	topics  []subscribedTopic
	first   []int   // the number of each topic's partition 0, and then the total
	owners  []int32 // by partition number: the member that gets it, or nobody
}

func newPlan(members []subscriber, topics []subscribedTopic, partitionCounts map[string]int) (*plan, error) {
	first := make([]int, len(topics)+1)
	for t, topic := range topics {
		n := partitionCounts[topic.name]
		if n < 0 || n > math.MaxInt32-first[t] {
			return nil, fmt.Errorf("consumer: topic %q cannot have %d partitions", topic.name, n)
		}
		first[t+1] = first[t] + n
	}
	return &plan{members: members, topics: topics, first: first, owners: slices.Repeat([]int32{nobody}, first[len(topics)])}, nil
}

// ownersOf returns the part of owners that belongs to a topic.
func (p *plan) ownersOf(t int) []int32 { return p.owners[p.first[t]:p.first[t+1]] }

// fill adds each member's assignment to req.
func (p *plan) fill(req *kmsg.SyncGroupRequest) error {
	var m kmsg.ConsumerProtocolAssignment
	for member, partitions := range p.byMember() {
		m.Reset()
		m.UserData = []byte{} // not null, as in the subscription
		var topic *kmsg.ConsumerProtocolAssignmentTopicPartition
		for i, partition := range partitions {
			if i == 0 || partition.topic != partitions[i-1].topic {
				topic = kmsg.Add(&m.AssignedPartitions)
				topic.Topic = p.topics[partition.topic].name
			}
			topic.Partitions = append(topic.Partitions, partition.index)
		}
		// Later versions have the same fields, and every client reads version 0.
		assignment, err := kcodec.AppendPrefixed(make([]byte, 0, 2+m.EncodedSize(0)), &m, 0)
		if err != nil {
			return err
		}
		a := kmsg.Add(&req.Assignments)
		a.MemberID, a.Assignment = p.members[member].id, assignment
	}
	return nil
}

type plannedPartition struct{ topic, index int32 }

// byMember returns each member's partitions, in order.
func (p *plan) byMember() [][]plannedPartition {
	counts := make([]int, len(p.members))
	for _, member := range p.owners {
		if member != nobody {
			counts[member]++
		}
	}
	lists, space := make([][]plannedPartition, len(p.members)), make([]plannedPartition, len(p.owners))
	for member, n := range counts {
		lists[member], space = space[:0:n], space[n:]
	}
	for t := range p.topics {
		for index, member := range p.ownersOf(t) {
			if member != nobody {
				lists[member] = append(lists[member], plannedPartition{topic: int32(t), index: int32(index)})
			}
		}
	}
	return lists
}
