package group

import (
	"context"
	"slices"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/kmsg"
)

// checkInherited joins again if nobody in the group reads one of the member's topics. A restarted
// static member gets its predecessor's partitions with no rebalance, even if it has added a topic.
func (m *classic) checkInherited(ctx context.Context, owned []cluster.Partition, rejoin func(consumer.Action)) {
	unread := map[string]bool{}
	for topic, size := range m.metadata.Load().Sizes {
		if size > 0 {
			unread[topic] = true
		}
	}
	for _, p := range owned {
		delete(unread, p.Topic)
	}
	if len(unread) == 0 {
		return
	}
	assigned, err := m.assignedTopics(ctx)
	if err != nil {
		if ctx.Err() == nil {
			m.cfg.Logger.Warn("cannot tell whether the group reads all topics", "err", err)
		}
		return
	}
	for topic := range unread {
		if !slices.Contains(assigned, topic) {
			m.cfg.Logger.Info("joining again for a topic that no member reads", "topic", topic)
			rejoin(consumer.ActionRejoin)
			return
		}
	}
}

// assignedTopics returns the topics in the assignments of all members, with repeats.
func (m *classic) assignedTopics(ctx context.Context) (topics []string, err error) {
	req, resp := kmsg.NewDescribeGroupsRequest(), kmsg.NewDescribeGroupsResponse()
	req.Groups = []string{m.cfg.Group}
	err = m.coordinator.Call(ctx, kmsg.KeyDescribeGroups, func(addr string) error {
		if err := m.client.Call(ctx, addr, req, resp); err != nil || len(resp.Groups) == 0 {
			return err
		}
		return resp.Groups[0].ErrorCode.Err()
	})
	if err != nil {
		return nil, err
	}
	for _, g := range resp.Groups {
		for _, member := range g.Members {
			var a kmsg.ConsumerProtocolAssignment
			if _, err := kcodec.DecodePrefixed(nil, member.MemberAssignment, &a); err != nil {
				return nil, err
			}
			for _, t := range a.AssignedPartitions {
				topics = append(topics, t.Topic)
			}
		}
	}
	return topics, nil
}
