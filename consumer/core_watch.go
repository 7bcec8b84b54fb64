package consumer

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/kmsg"
)

// A sizeWatch starts a rebalance when a topic of a classic group appears, grows or goes, which no
// broker does. That is the leader's job. A restarted static member takes it on too: it inherits its
// partitions with no rebalance, its predecessor may have died before it could start one, and before
// JoinGroup v9 it is not told that it is the leader.
type sizeWatch struct {
	others  []string       // the topics of all members
	sizes   map[string]int // that the assignment was made from; nil if the member does not watch
	fresh   uint64         // the metadata that has others
	noticed int            // Core.changes, as last looked at
	audit   bool           // the member has yet to ask what the assignment is
}

func (m *classic) watched() []string { return m.others }

func (m *classic) currentSizes() map[string]int {
	sizes := map[string]int{}
	for _, name := range m.others {
		if t := m.topics[name]; t != nil && t.exists() {
			sizes[name] = len(t.leaders)
		}
	}
	return sizes
}

func (m *classic) watch() {
	if m.noticed == m.changes || m.known < m.fresh {
		return
	}
	m.noticed = m.changes
	if !slices.Equal(m.sub.Topics, m.subscribed) || m.sizes != nil && !maps.Equal(m.sizes, m.currentSizes()) {
		m.log(slog.LevelInfo, "joining again, as the topics have changed")
		m.rejoin = true
	}
}

// describe learns how many partitions of each topic the group has assigned.
func (m *classic) describe() {
	req, resp := kmsg.NewDescribeGroupsRequest(), kmsg.NewDescribeGroupsResponse()
	req.Groups = []string{m.cfg.Group}
	m.groupLink.call(req, resp, false, m.patience(), nil, func(err error) {
		var group kmsg.DescribeGroupsResponseDescribedGroup
		if len(resp.Groups) > 0 {
			group = resp.Groups[0]
		}
		if err = cmp.Or(err, group.ErrorCode.Err()); err != nil && actionOf(req.APIKey(), err) != ActionFail {
			m.coordinatorFailed(req.APIKey(), err, &m.retry)
			return
		}
		if m.audit = false; err == nil && group.GroupState != "Stable" {
			return // the rebalance will have a leader
		}
		topics, sizes := slices.Clone(m.sub.Topics), map[string]int{} // with no members, it joins again
		for _, member := range group.Members {
			var subscription kmsg.ConsumerProtocolSubscription
			var assignment kmsg.ConsumerProtocolAssignment
			// What cannot be read counts as unassigned.
			_, _ = kcodec.DecodePrefixed(nil, member.MemberMetadata, &subscription)
			_, _ = kcodec.DecodePrefixed(nil, member.MemberAssignment, &assignment)
			topics = append(topics, subscription.Topics...)
			for _, t := range assignment.AssignedPartitions {
				if len(t.Partitions) > 0 {
					sizes[t.Topic] += len(t.Partitions)
				}
			}
		}
		slices.Sort(topics)
		m.sizeWatch = sizeWatch{others: slices.Compact(topics), sizes: sizes, fresh: m.peek(), noticed: -1}
	})
}
