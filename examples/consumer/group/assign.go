package group

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A member is one of the group as its leader sees it.
type member struct {
	id         string
	instanceID wire.Null[string]
	topics     []string
	assignment kmsg.ConsumerProtocolAssignment
}

// assign does the leader's job: it puts everyone's assignment into the SyncGroup request.
// It returns the metadata that it went by.
func (c *Consumer) assign(ctx context.Context, joined *kmsg.JoinGroupResponse, req *kmsg.SyncGroupRequest) (*cluster.Metadata, error) {
	var members []*member
	topics := slices.Clone(c.cfg.Topics)
	for _, m := range joined.Members {
		var subscription kmsg.ConsumerProtocolSubscription
		if _, err := kcodec.DecodePrefixed(nil, m.Metadata, &subscription); err != nil {
			return nil, fmt.Errorf("member %q: %w", m.MemberID, err)
		}
		members = append(members, &member{id: m.MemberID, instanceID: m.GroupInstanceID, topics: subscription.Topics})
		topics = append(topics, subscription.Topics...) // others may read topics that we do not
	}
	slices.Sort(topics)
	md, err := c.client.Metadata(ctx, slices.Compact(topics)...)
	if err != nil || joined.SkipAssignment { // a static leader is back, and the old assignment stands
		return md, err
	}
	assignRanges(members, md.Sizes)
	for _, m := range members {
		a := kmsg.Add(&req.Assignments)
		a.MemberID = m.id
		m.assignment.UserData = []byte{} // not null, as in the subscription
		if a.Assignment, err = kcodec.AppendPrefixed(nil, &m.assignment, blobVersion); err != nil {
			return nil, err
		}
	}
	return md, nil
}

// assignRanges cuts each topic into one run of partitions for each of its readers, in the order
// of compareMembers. The first runs are one longer if the cut is not even.
func assignRanges(members []*member, sizes map[string]int) {
	slices.SortFunc(members, compareMembers)
	for _, topic := range slices.Sorted(maps.Keys(sizes)) {
		readers := slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return !slices.Contains(m.topics, topic) })
		next, size := 0, sizes[topic]
		for i := 0; i < len(readers) && next < size; i++ {
			left := len(readers) - i
			run := kmsg.Add(&readers[i].assignment.AssignedPartitions)
			run.Topic = topic
			for range (size - next + left - 1) / left {
				run.Partitions = append(run.Partitions, int32(next))
				next++
			}
		}
	}
}

// compareMembers orders by member id, which starts with the client id: so that decides, and not
// who joined first. Static members come before the others, by instance id.
func compareMembers(a, b *member) int {
	switch {
	case a.instanceID.Valid && !b.instanceID.Valid:
		return -1
	case !a.instanceID.Valid && b.instanceID.Valid:
		return 1
	}
	return cmp.Or(cmp.Compare(a.instanceID.V, b.instanceID.V), cmp.Compare(a.id, b.id))
}

// watchTopics ends the leader's generation when a topic appears or grows, which no broker reports.
func (c *Consumer) watchTopics(g *generation, assignedFrom *cluster.Metadata) {
	interval := c.cfg.MetadataInterval
	for topic, size := range assignedFrom.Sizes {
		if size == 0 {
			c.cfg.Logger.Warn("waiting for a topic that does not exist", "topic", topic)
			interval = min(interval, time.Second) // it may be about to
		}
	}
	topics := slices.Sorted(maps.Keys(assignedFrom.Sizes))
	for cluster.Sleep(g.ctx, interval) {
		// Joining again also brings an error to the caller of Poll.
		if md, err := c.client.Metadata(g.ctx, topics...); err != nil || !maps.Equal(md.Sizes, assignedFrom.Sizes) {
			g.end()
		}
	}
}

func sortPartitions(partitions []cluster.Partition) {
	slices.SortFunc(partitions, func(a, b cluster.Partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
	})
}
