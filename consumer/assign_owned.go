package consumer

import (
	"slices"
	"strings"

	"github.com/kcodec/kcodec/kmsg"
)

// A partitionSet lists topics by name, each with one or more ascending indexes. It is never changed,
// so sets may share their arrays.
type partitionSet []topicIndexes

type topicIndexes struct {
	topic   string
	indexes []int32
}

// newPartitionSet takes over the arrays of an assignment, which may have any order, and repeats.
func newPartitionSet(assigned []kmsg.ConsumerProtocolAssignmentTopicPartition) partitionSet {
	listed := make(partitionSet, 0, len(assigned))
	for i := range assigned {
		if t := &assigned[i]; len(t.Partitions) > 0 {
			listed = append(listed, topicIndexes{t.Topic, slices.Clip(t.Partitions)})
		}
	}
	slices.SortFunc(listed, func(a, b topicIndexes) int { return strings.Compare(a.topic, b.topic) })

	set := listed[:0]
	for _, t := range listed {
		if last := len(set) - 1; last >= 0 && set[last].topic == t.topic {
			set[last].indexes = append(set[last].indexes, t.indexes...)
		} else {
			set = append(set, t)
		}
	}
	for i := range set {
		slices.Sort(set[i].indexes)
		set[i].indexes = slices.Compact(set[i].indexes)
	}
	return set
}

// split separates the set's topics that are among the sorted names from the others.
func (set partitionSet) split(names []string) (named, others partitionSet) {
	for i, t := range set {
		for len(names) > 0 && names[0] < t.topic {
			names = names[1:]
		}
		isNamed := len(names) > 0 && names[0] == t.topic
		switch {
		case !isNamed:
			others = append(others, t)
		case others == nil:
			named = set[: i+1 : i+1]
		default:
			named = append(named, t)
		}
	}
	return named, others
}

func (set partitionSet) list() []Partition { return set.without(nil) }

// without lists, sorted, the partitions that the other set lacks.
func (set partitionSet) without(other partitionSet) (rest []Partition) {
	for _, t := range set {
		for len(other) > 0 && other[0].topic < t.topic {
			other = other[1:]
		}
		var known []int32
		if len(other) > 0 && other[0].topic == t.topic {
			known = other[0].indexes
		}
		for _, index := range t.indexes {
			for len(known) > 0 && known[0] < index {
				known = known[1:]
			}
			if len(known) == 0 || known[0] != index {
				rest = append(rest, Partition{t.topic, index})
			}
		}
	}
	return rest
}
