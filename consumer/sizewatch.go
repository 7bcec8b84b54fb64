package consumer

import (
	"maps"
	"slices"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/kmsg"
)

// A sizeWatch notices when a topic of a classic group appears, grows or goes, which no broker does.
// That is the leader's job. A restarted static member takes it on too: it inherits its partitions with
// no rebalance, its predecessor may have died before it could start one, and before JoinGroup v9 it is
// not told that it is the leader.
type sizeWatch struct {
	cluster *cluster.Cluster

	topics     []*cluster.Topic // of all members; in use until they are replaced
	freshAt    cluster.Revision // the metadata that has them
	assigned   map[string]int   // the sizes that the assignment was made from; nil if only the subscription is watched
	noticed    int              // the cluster's changes, as last looked at; -1 to look again
	needsAudit bool             // the member has yet to ask what the assignment is
}

// watch replaces the topics.
func (w *sizeWatch) watch(names []string) {
	for _, t := range w.topics {
		w.cluster.Release(t)
	}
	*w = sizeWatch{cluster: w.cluster, noticed: -1}
	for _, name := range names {
		w.topics = append(w.topics, w.cluster.Use(name))
	}
	if len(names) > 0 {
		w.freshAt = w.cluster.Refresh()
	}
}

func (w *sizeWatch) isFresh() bool   { return w.cluster.Revision() >= w.freshAt }
func (w *sizeWatch) mustAudit() bool { return w.needsAudit }

func (w *sizeWatch) sizes() map[string]int {
	sizes := map[string]int{}
	for _, t := range w.topics {
		if t.Exists() {
			sizes[t.Name()] = t.Size()
		}
	}
	return sizes
}

// fix returns the present sizes, for the leader to make the assignment from.
func (w *sizeWatch) fix() map[string]int {
	w.assigned = w.sizes()
	return w.assigned
}

// resume starts watching for a member that has become stable.
func (w *sizeWatch) resume(needsAudit bool) {
	w.noticed = -1
	w.needsAudit = needsAudit
}

// audit takes the sizes from what the members of the group have been assigned.
func (w *sizeWatch) audit(own []string, members []kmsg.DescribeGroupsResponseDescribedGroupMember) {
	names := slices.Clone(own)
	assigned := map[string]int{}
	for _, member := range members {
		var subscription kmsg.ConsumerProtocolSubscription
		var assignment kmsg.ConsumerProtocolAssignment
		// What cannot be read counts as unassigned.
		_, _ = kcodec.DecodePrefixed(nil, member.MemberMetadata, &subscription)
		_, _ = kcodec.DecodePrefixed(nil, member.MemberAssignment, &assignment)
		names = append(names, subscription.Topics...)
		for _, t := range assignment.AssignedPartitions {
			if len(t.Partitions) > 0 {
				assigned[t.Topic] += len(t.Partitions)
			}
		}
	}
	slices.Sort(names)
	w.watch(slices.Compact(names))
	w.assigned = assigned
}

// noticeChange reports, once for each change, whether the subscription is no longer the one that the
// member has joined with, or the sizes no longer those of the assignment.
func (w *sizeWatch) noticeChange(joinedWith []string) bool {
	if w.noticed == w.cluster.Changes() || !w.isFresh() {
		return false
	}
	w.noticed = w.cluster.Changes()
	subscribed, _ := w.cluster.Subscribed()
	return !slices.Equal(joinedWith, subscribed) || w.assigned != nil && !maps.Equal(w.assigned, w.sizes())
}
