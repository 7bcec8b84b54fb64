package sharemodel

import (
	"fmt"
	"slices"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

const (
	heartbeatInterval = 5 * time.Second
	sessionTimeout    = 45 * time.Second
)

type member struct {
	id              string
	epoch, previous int32
	topics          []string
	assigned        string // as last told
	heardAt         time.Time
}

// Members returns how many the group has.
func (c *Cluster) Members() int { return len(c.members) }

// ForgetMembers empties the group, as if all their sessions had timed out.
func (c *Cluster) ForgetMembers() { c.members = nil }

func (c *Cluster) heartbeat(b *Broker, req *kmsg.ShareGroupHeartbeatRequest) wire.Response {
	resp := kmsg.NewShareGroupHeartbeatResponse()
	i := slices.IndexFunc(c.members, func(m *member) bool { return m.id == req.MemberID })
	isJoin := req.MemberEpoch == kmsg.MemberEpochJoin
	switch {
	case b != c.Coordinator:
		resp.ErrorCode = kmsg.CodeNotCoordinator
	case isJoin && len(req.SubscribedTopicNames.V) == 0:
		c.violate("a join has no topics")
		resp.ErrorCode = kmsg.CodeInvalidRequest
	case isJoin && i < 0: // the first answer has no partitions, as the group's state for them is being set up
		c.members = append(c.members, &member{id: req.MemberID, epoch: 1, topics: slices.Clone(req.SubscribedTopicNames.V), heardAt: c.now})
		resp.MemberEpoch = 1
		resp.HeartbeatIntervalMs = int32(heartbeatInterval.Milliseconds())
		resp.Assignment.Valid = true
	case i < 0:
		resp.ErrorCode = kmsg.CodeUnknownMemberID
	case req.MemberEpoch == kmsg.MemberEpochLeave:
		c.members = slices.Delete(c.members, i, i+1)
		resp.MemberEpoch = kmsg.MemberEpochLeave
	case !isJoin && req.MemberEpoch != c.members[i].epoch && req.MemberEpoch != c.members[i].previous:
		resp.ErrorCode = kmsg.CodeFencedMemberEpoch
	default:
		c.assign(i, req, resp)
	}
	return resp
}

// assign deals partitions to members, or members to partitions, whichever there are more of.
func (c *Cluster) assign(rank int, req *kmsg.ShareGroupHeartbeatRequest, resp *kmsg.ShareGroupHeartbeatResponse) {
	m := c.members[rank]
	m.heardAt = c.now
	if req.SubscribedTopicNames.Valid {
		m.topics = slices.Clone(req.SubscribedTopicNames.V)
	}
	var assignment kmsg.ShareGroupHeartbeatResponseAssignment
	for _, t := range c.topics {
		if !slices.Contains(m.topics, t.Name) {
			continue
		}
		entry := kmsg.Add(&assignment.TopicPartitions)
		entry.TopicID = t.ID
		for index := range t.Partitions {
			if index%len(c.members) == rank || index == rank%len(t.Partitions) {
				entry.Partitions = append(entry.Partitions, int32(index))
			}
		}
	}
	text := fmt.Sprint(assignment)
	isNew := text != m.assigned
	if isNew {
		m.assigned = text
		m.previous = m.epoch
		m.epoch++
	}
	if isNew || req.SubscribedTopicNames.Valid {
		resp.Assignment = wire.Some(assignment)
	}
	resp.MemberEpoch = m.epoch
	resp.HeartbeatIntervalMs = int32(heartbeatInterval.Milliseconds())
}
