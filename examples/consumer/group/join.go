package group

import (
	"context"
	"fmt"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

const (
	protocolType = "consumer"
	assignorName = "range"
	// blobVersion is that of subscriptions and assignments. Every client reads v0, and the range
	// assignor needs nothing that later ones add.
	blobVersion = 0
)

// join goes through JoinGroup and SyncGroup until the member is in a generation.
func (c *Consumer) join(ctx context.Context) error {
	for tries := 0; ; tries++ {
		err := c.coordinator.call(ctx, func(addr string) error { return c.joinOnce(ctx, addr) })
		if err == nil {
			return nil
		}
		switch code, _ := wire.CodeOf(err); code {
		case kmsg.CodeMemberIDRequired: // the first step of every join, from v4 on
			continue
		case kmsg.CodeUnknownMemberID: // the group has dropped the member
			c.setMemberID("")
		case kmsg.CodeRebalanceInProgress, kmsg.CodeIllegalGeneration: // another rebalance has overtaken this one
		default:
			return fmt.Errorf("joining group %q: %w", c.cfg.Group, err)
		}
		if !cluster.Backoff(ctx, tries) {
			return ctx.Err()
		}
	}
}

func (c *Consumer) joinOnce(ctx context.Context, addr string) error {
	joined, err := c.joinGroup(ctx, addr)
	if err != nil {
		return err
	}
	req, resp := kmsg.NewSyncGroupRequest(), kmsg.NewSyncGroupResponse()
	req.GroupID, req.GenerationID = c.cfg.Group, joined.GenerationID
	req.MemberID, req.GroupInstanceID = joined.MemberID, c.instanceID
	req.ProtocolType, req.ProtocolName = wire.Some(protocolType), joined.ProtocolName
	var assignedFrom *cluster.Metadata
	if joined.Leader == joined.MemberID {
		if assignedFrom, err = c.assign(ctx, joined, req); err != nil {
			return err
		}
	}
	if err := c.client.Call(ctx, addr, req, resp); err != nil {
		return err
	}
	if err := resp.ErrorCode.Err(); err != nil {
		return err
	}

	var assignment kmsg.ConsumerProtocolAssignment
	if _, err := kcodec.DecodePrefixed(nil, resp.Assignment, &assignment); err != nil {
		return err
	}
	g := &generation{id: joined.GenerationID, memberID: joined.MemberID}
	for _, t := range assignment.AssignedPartitions {
		for _, index := range t.Partitions {
			g.assigned = append(g.assigned, cluster.Partition{Topic: t.Topic, Index: index})
		}
	}
	sortPartitions(g.assigned)
	c.cfg.Logger.Info("joined", "member", g.memberID, "generation", g.id, "leader", assignedFrom != nil, "partitions", g.assigned)
	c.begin(g, assignedFrom)
	return nil
}

func (c *Consumer) joinGroup(ctx context.Context, addr string) (*kmsg.JoinGroupResponse, error) {
	subscription := kmsg.NewConsumerProtocolSubscription()
	subscription.Topics = c.cfg.Topics
	subscription.UserData = []byte{} // not null, which Java's 0.9.0.0 consumer cannot read
	metadata, err := kcodec.AppendPrefixed(nil, subscription, blobVersion)
	if err != nil {
		return nil, err
	}
	req, resp := kmsg.NewJoinGroupRequest(), kmsg.NewJoinGroupResponse()
	req.GroupID, req.MemberID, req.GroupInstanceID = c.cfg.Group, c.MemberID(), c.instanceID
	req.SessionTimeoutMs, req.RebalanceTimeoutMs = millis(c.cfg.SessionTimeout), millis(c.cfg.RebalanceTimeout)
	req.ProtocolType = protocolType
	protocol := kmsg.Add(&req.Protocols)
	protocol.Name, protocol.Metadata = assignorName, metadata
	if err := c.client.Call(ctx, addr, req, resp); err != nil {
		return nil, err
	}
	if resp.ErrorCode == kmsg.CodeNone || resp.ErrorCode == kmsg.CodeMemberIDRequired {
		c.setMemberID(resp.MemberID) // the client id, a dash and a random suffix
	}
	return resp, resp.ErrorCode.Err()
}

func (c *Consumer) setMemberID(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.memberID = id
}
