package coordinator

import (
	"strings"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A group is what a group id stands for. Its offsets outlast a change of protocol.
type group struct {
	id      string
	members membership // a *classicGroup or a *consumerGroup; it is replaced only while it is empty
	offsets offsetTable
	cleanup timer // always runs
	charged int
}

// A membership is the part of a group that depends on its protocol.
type membership interface {
	isEmpty() bool
	// emptySince is when the last member left. It is the zero time if there has been none.
	emptySince() time.Time
	// listing has all but the group's id.
	listing() kmsg.ListGroupsResponseListedGroup
	// subscribedTopics returns a test for the topics whose offsets the members use. It returns nil
	// if they are not consumers, so that there is no telling.
	subscribedTopics() func(topic string) bool

	// leave removes members, and sets the error code of each.
	leave(members []kmsg.LeaveGroupResponseMemberResponse)
	// admitCommit decides whether the sender of req may commit the offsets.
	admitCommit(req *kmsg.OffsetCommitRequest, version int16, offsets []Offset) wire.ErrorCode
	// moved does what [Coordinator.Moved] promises.
	moved()
	// close stops the timers of an empty membership, and frees what it counts for.
	close()
}

// The errors for the limits.
const (
	// codeNoRoom is for MaxGroups and MaxBytes, which Kafka does not have. Clients try again.
	codeNoRoom = kmsg.CodeCoordinatorNotAvailable
	// codeTooLarge is what Kafka answers if a member's record does not fit into its log.
	codeTooLarge = kmsg.CodeUnknownServerError
)

// cleanupInterval is how often a group is checked for expired offsets, as in Kafka.
const cleanupInterval = 10 * time.Minute

// hasRoomForGroup reports whether the limits allow a new group.
func (c *Coordinator) hasRoomForGroup(id string) bool {
	return len(c.groups) < c.env.cfg.MaxGroups && c.env.memory.allows(groupBytes+len(id))
}

// addGroup creates an empty classic group, which is also what a group with only offsets is.
func (c *Coordinator) addGroup(id string) *group {
	g := &group{id: strings.Clone(id), members: newClassicGroup(c.env)}
	g.offsets.env = c.env
	g.cleanup.fire = func() { c.cleanUp(g) }
	c.scheduleCleanup(g)
	c.env.memory.charge(&g.charged, groupBytes+len(id))
	c.groups[g.id] = g
	return g
}

func (c *Coordinator) scheduleCleanup(g *group) {
	c.env.start(&g.cleanup, min(cleanupInterval, c.env.cfg.OffsetRetention))
}

// removeIfUnused forgets a group that has neither members nor offsets.
func (c *Coordinator) removeIfUnused(g *group) {
	if !g.members.isEmpty() || !g.offsets.isEmpty() || c.groups[g.id] != g {
		return
	}
	g.members.close()
	c.env.stop(&g.cleanup)
	c.env.memory.charge(&g.charged, 0)
	delete(c.groups, g.id)
}

// cleanUp deletes the expired offsets of a group, and then the group if nothing is left.
func (c *Coordinator) cleanUp(g *group) {
	c.scheduleCleanup(g)
	classic, isClassic := g.members.(*classicGroup)
	isBusy := g.offsets.hasPendingWrites() || isClassic && classic.expectsJoins()
	if isBusy {
		return
	}
	if expired := c.expiredOffsets(g); len(expired) > 0 {
		g.offsets.submit(&Write{GroupID: g.id, Delete: expired}, func(wire.ErrorCode) { c.removeIfUnused(g) })
		return
	}
	c.removeIfUnused(g)
}

func (c *Coordinator) expiredOffsets(g *group) []Offset {
	isSubscribed := g.members.subscribedTopics()
	if isSubscribed == nil {
		return nil
	}
	// An offset's age counts from its commit, but the members may have used it for much longer.
	oldest := c.env.now.Add(-c.env.cfg.OffsetRetention)
	wasInUse := g.offsets.loadTime.After(oldest) || g.members.isEmpty() && g.members.emptySince().After(oldest)
	return g.offsets.selectAll(func(o Offset) bool {
		switch {
		case isSubscribed(o.Topic):
			return false
		case !o.ExpireTime.IsZero():
			return !o.ExpireTime.After(c.env.now)
		}
		return !wasInUse && !o.CommitTime.After(oldest)
	})
}

// replaceMembers changes the protocol of an empty group.
func (g *group) replaceMembers(members membership) {
	g.members.close()
	g.members = members
}

// classicGroup returns nil if there is no such group, or it has the other protocol.
func (c *Coordinator) classicGroup(id string) *classicGroup {
	if g := c.groups[id]; g != nil {
		members, _ := g.members.(*classicGroup)
		return members
	}
	return nil
}

// consumerGroup returns nil if there is no such group, or it has the other protocol.
func (c *Coordinator) consumerGroup(id string) *consumerGroup {
	if g := c.groups[id]; g != nil {
		members, _ := g.members.(*consumerGroup)
		return members
	}
	return nil
}

// leaveGroup serves both protocols, since tools remove members of either with it.
func (c *Coordinator) leaveGroup(req *kmsg.LeaveGroupRequest, version int16) *kmsg.LeaveGroupResponse {
	const batchesSince = 3
	if req.GroupID == "" {
		return &kmsg.LeaveGroupResponse{ErrorCode: kmsg.CodeInvalidGroupID}
	}
	leaving := req.Members
	if version < batchesSince {
		leaving = []kmsg.LeaveGroupRequestMemberIdentity{{MemberID: req.MemberID}}
	}
	results := make([]kmsg.LeaveGroupResponseMemberResponse, len(leaving))
	for i, m := range leaving {
		results[i].MemberID = strings.Clone(m.MemberID)
		results[i].GroupInstanceID = cloneNull(m.GroupInstanceID)
		results[i].ErrorCode = kmsg.CodeUnknownMemberID
	}
	if g := c.groups[req.GroupID]; g != nil {
		g.members.leave(results)
	}
	if version < batchesSince {
		return &kmsg.LeaveGroupResponse{ErrorCode: results[0].ErrorCode}
	}
	return &kmsg.LeaveGroupResponse{Members: results}
}
