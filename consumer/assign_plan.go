package consumer

import (
	"fmt"
	"math"
	"slices"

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
	topics, indexes, ends := p.byMember()
	m := kmsg.NewConsumerProtocolAssignment()
	m.UserData = []byte{} // not null, as in the subscription
	var assigned []kmsg.ConsumerProtocolAssignmentTopicPartition
	at := 0
	for member, end := range ends {
		assigned = assigned[:0]
		for at < end {
			first := at
			for at < end && topics[at] == topics[first] {
				at++
			}
			name := p.topics[topics[first]].name
			assigned = append(assigned, kmsg.ConsumerProtocolAssignmentTopicPartition{Topic: name, Partitions: indexes[first:at]})
		}
		m.AssignedPartitions = assigned
		// Later versions have the same fields, and every client reads version 0.
		assignment, err := encodePrefixed(m, 0)
		if err != nil {
			return err
		}
		a := kmsg.Add(&req.Assignments)
		a.MemberID, a.Assignment = p.members[member].id, assignment
	}
	return nil
}

// byMember lists the topic and the index of each assigned partition, member after member, and says
// where each member's partitions end.
func (p *plan) byMember() (topics, indexes []int32, ends []int) {
	ends = make([]int, len(p.members))
	for _, member := range p.owners {
		if member != nobody {
			ends[member]++
		}
	}
	total := 0
	for member, count := range ends {
		ends[member] = total // the list is empty so far
		total += count
	}
	topics, indexes = make([]int32, total), make([]int32, total)
	for t := range p.topics {
		for index, member := range p.ownersOf(t) {
			if member != nobody {
				topics[ends[member]], indexes[ends[member]] = int32(t), int32(index)
				ends[member]++
			}
		}
	}
	return topics, indexes, ends
}
