package model

import (
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server/coordinator"
	"github.com/kcodec/kcodec/wire"
)

// Coordinator returns the broker that coordinates all groups, or nil if none can.
func (c *Cluster) Coordinator() *Broker { return c.view.coordinator }

// MoveCoordinator hands the groups to a broker, with their members and offsets. With nil, they have no coordinator.
func (c *Cluster) MoveCoordinator(to *Broker) {
	c.view.coordinator = to
	c.groups.Moved(c.clock.Now(), nil)
	c.watchGroups()
}

// Committed returns a group's offset for a partition, if it has one.
func (c *Cluster) Committed(group, topic string, partition int32) (coordinator.Offset, bool) {
	return c.groups.Committed(group, topic, partition)
}

// Groups returns the ids of the groups that exist.
func (c *Cluster) Groups() (ids []string) {
	c.groups.Handle(c.clock.Now(), coordinator.Call{Request: kmsg.NewListGroupsRequest(), Reply: func(resp wire.Response) {
		for _, g := range resp.(*kmsg.ListGroupsResponse).Groups {
			ids = append(ids, g.GroupID)
		}
	}})
	c.watchGroups()
	return ids
}

func (b *Broker) coordinate(c *Call) {
	cluster := b.cluster
	if cluster.view.coordinator != b || b.state != up {
		b.refuseGroupCall(c)
		return
	}
	call := coordinator.Call{Request: c.Request, Version: c.Header.APIVersion, ClientID: c.Header.ClientID.V, Reply: c.Answer}
	if !cluster.groups.Handle(cluster.clock.Now(), call) {
		c.Refuse(kmsg.CodeUnsupportedVersion)
	}
	cluster.watchGroups()
}

func (b *Broker) refuseGroupCall(c *Call) {
	if c.Header.APIKey == kmsg.KeyListGroups { // clients ask every broker for its own groups
		c.Answer(kmsg.NewListGroupsResponse())
		return
	}
	c.Refuse(kmsg.CodeNotCoordinator)
}

// watchGroups sets the timer for the groups' deadline. It follows every call that may change that.
func (c *Cluster) watchGroups() {
	deadline := c.groups.Deadline()
	isEarlyEnough := c.groupsTimer.isPending() && !c.groupsTimer.at.After(deadline)
	if deadline.IsZero() || isEarlyEnough {
		return
	}
	c.groupsTimer.Stop()
	c.groupsTimer = c.clock.After(deadline.Sub(c.clock.Now()), c.tickGroups)
}

// tickGroups lets no session expire while the coordinator is away. MoveCoordinator ends that.
func (c *Cluster) tickGroups() {
	if at := c.view.coordinator; at == nil || at.state != up {
		return
	}
	c.groups.Tick(c.clock.Now())
	c.watchGroups()
}

// store shows a commit that has passed all fencing to the group's ledgers.
func (c *Cluster) store(w *coordinator.Write) {
	for _, l := range c.ledgers {
		if l.group == w.GroupID {
			l.committed(w)
		}
	}
	c.groups.Stored(c.clock.Now(), w, nil)
}
