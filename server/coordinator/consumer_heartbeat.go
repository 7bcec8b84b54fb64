package coordinator

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A refusal is an error code with its explanation. The text never quotes the request.
type refusal struct {
	code wire.ErrorCode
	text string
}

func (r *refusal) response() *kmsg.ConsumerGroupHeartbeatResponse {
	return &kmsg.ConsumerGroupHeartbeatResponse{ErrorCode: r.code, ErrorMessage: wire.Some(r.text)}
}

func invalid(text string) *refusal { return &refusal{kmsg.CodeInvalidRequest, text} }

// unchangedTimeout is the RebalanceTimeoutMs of a member that keeps the one that it has.
const unchangedTimeout = -1

func (c *Coordinator) consumerGroupHeartbeat(call Call, req *kmsg.ConsumerGroupHeartbeatRequest) *kmsg.ConsumerGroupHeartbeatResponse {
	if refused := checkHeartbeat(req, call.Version); refused != nil {
		return refused.response()
	}
	if members := c.consumerGroup(req.GroupID); members != nil {
		return members.heartbeat(call, req)
	}
	g := c.groups[req.GroupID]
	var refused *refusal
	switch {
	case req.MemberEpoch != kmsg.MemberEpochJoin:
		refused = &refusal{kmsg.CodeGroupIDNotFound, "There is no such consumer group."}
	case g != nil && !g.members.isEmpty():
		refused = &refusal{kmsg.CodeGroupIDNotFound, "The group has members that use the classic protocol."}
	case g == nil && !c.hasRoomForGroup(req.GroupID):
		refused = &refusal{codeNoRoom, "The coordinator has no room for another group."}
	}
	if refused != nil {
		return refused.response()
	}

	// A join that is refused neither creates a group, nor changes its protocol.
	members := newConsumerGroup(c.env)
	resp := members.heartbeat(call, req)
	if resp.ErrorCode == kmsg.CodeNone {
		if g == nil {
			g = c.addGroup(req.GroupID)
		}
		g.replaceMembers(members)
	}
	return resp
}

// checkHeartbeat applies the rules that depend on no group.
func checkHeartbeat(req *kmsg.ConsumerGroupHeartbeatRequest, version int16) *refusal {
	const clientMakesIDSince = 1
	joins := req.MemberEpoch == kmsg.MemberEpochJoin
	needsID := version >= clientMakesIDSince || req.MemberEpoch > 0 || req.MemberEpoch == kmsg.MemberEpochLeave
	_, isKnownAssignor := assignors[req.ServerAssignor.V]
	switch {
	case needsID && isBlank(req.MemberID):
		return invalid("The member id is empty.")
	case isBlank(req.GroupID):
		return invalid("The group id is empty.")
	case req.InstanceID.Valid && isBlank(req.InstanceID.V):
		return invalid("The instance id is empty.")
	case req.RackID.Valid && isBlank(req.RackID.V):
		return invalid("The rack id is empty.")
	case joins && req.RebalanceTimeoutMs == unchangedTimeout:
		return invalid("A join needs a rebalance timeout.")
	case joins && (!req.TopicPartitions.Valid || len(req.TopicPartitions.V) > 0):
		return invalid("A join needs an empty list of owned partitions.")
	case joins && !req.SubscribedTopicNames.Valid && !req.SubscribedTopicRegex.Valid:
		return invalid("A join needs topic names or a regular expression.")
	case req.MemberEpoch == kmsg.MemberEpochLeaveStatic && !req.InstanceID.Valid:
		return invalid("Leaving as a static member needs an instance id.")
	case req.MemberEpoch < kmsg.MemberEpochLeaveStatic:
		return invalid("The member epoch is below -2.")
	case req.ServerAssignor.Valid && !isKnownAssignor:
		return &refusal{kmsg.CodeUnsupportedAssignor, "The assignors are uniform and range."}
	}
	return nil
}

// isBlank reports whether s has only spaces and control characters, which Kafka takes for empty.
func isBlank(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r > ' ' })
}

// heartbeat changes nothing if it refuses the request.
func (g *consumerGroup) heartbeat(call Call, req *kmsg.ConsumerGroupHeartbeatRequest) *kmsg.ConsumerGroupHeartbeatResponse {
	if req.MemberEpoch < 0 {
		return g.depart(req)
	}
	m, refused := g.sender(req)
	if refused != nil {
		return refused.response()
	}
	profile := g.updatedProfile(m, call, req)
	if refused := g.checkProfile(m, &profile); refused != nil {
		return refused.response()
	}

	if m == nil {
		m = g.newMember()
	}
	if m.epoch == kmsg.MemberEpochLeaveStatic && req.InstanceID.Valid { // a static member is back
		m.epoch = kmsg.MemberEpochJoin
	}
	former := m.subscription
	assignorBefore := g.subscriptions.assignor()
	g.setProfile(m, profile)
	g.raiseEpochIfNeeded(former, m.subscription, assignorBefore)
	g.updateTargets()
	assignedBefore := m.assigned
	g.reconcile(m, req.TopicPartitions, !former.hasSameTopics(m.subscription))
	g.env.start(&m.session, g.env.cfg.ConsumerSessionTimeout)

	resp := &kmsg.ConsumerGroupHeartbeatResponse{
		MemberID:            wire.Some(m.id),
		MemberEpoch:         m.epoch,
		HeartbeatIntervalMs: int32(g.env.cfg.ConsumerHeartbeatInterval.Milliseconds()),
	}
	if isFull(req) || !slices.Equal(assignedBefore, m.assigned) {
		resp.Assignment = wire.Some(assignmentOf(m.assigned))
	}

	// Kafka matches regular expressions in the background, so a member sees the result in its next
	// heartbeat. Doing it last gives the same epochs.
	if g.subscriptions.matchPatterns() {
		g.epoch++
	}
	return resp
}

// isFull reports whether a request has all fields, as after a join or an error. Its sender may
// have missed an assignment.
func isFull(req *kmsg.ConsumerGroupHeartbeatRequest) bool {
	subscribes := req.SubscribedTopicNames.Valid || req.SubscribedTopicRegex.Valid
	return subscribes && req.RebalanceTimeoutMs != unchangedTimeout && req.TopicPartitions.Valid
}

func refuseMember(code wire.ErrorCode) *refusal {
	if code == kmsg.CodeFencedInstanceID {
		return &refusal{code, "Another member has this instance id."}
	}
	return &refusal{code, "The group has no such member."}
}

// depart removes a member, or keeps its partitions for the next one with its instance id.
func (g *consumerGroup) depart(req *kmsg.ConsumerGroupHeartbeatRequest) *kmsg.ConsumerGroupHeartbeatResponse {
	m, code := g.members.find(req.MemberID, req.InstanceID)
	if code != kmsg.CodeNone {
		return refuseMember(code).response()
	}
	if req.MemberEpoch == kmsg.MemberEpochLeave {
		g.expel(m)
	} else {
		kept := slices.Clone(m.assigned)
		for i := range kept {
			kept[i].since = 0 // the next incarnation has held them all along
		}
		g.setHoldings(m, kept, nil)
		g.env.stop(&m.revocation)
		m.epoch = kmsg.MemberEpochLeaveStatic
	}
	return &kmsg.ConsumerGroupHeartbeatResponse{MemberID: wire.Some(m.id), MemberEpoch: req.MemberEpoch}
}

// sender returns the member that a request speaks for or replaces, or nil for a new one.
func (g *consumerGroup) sender(req *kmsg.ConsumerGroupHeartbeatRequest) (*consumerMember, *refusal) {
	known := g.members.byID[req.MemberID]
	static := g.members.byInstance[req.InstanceID.V] // no instance id is empty
	if known == nil && static == nil && len(g.members.list) >= g.env.cfg.MaxGroupSize {
		return nil, &refusal{kmsg.CodeGroupMaxSizeReached, "The group has as many members as it may have."}
	}
	if req.MemberEpoch == kmsg.MemberEpochJoin {
		switch {
		case static == nil:
			return known, nil
		case static.epoch != kmsg.MemberEpochLeaveStatic:
			return nil, &refusal{kmsg.CodeUnreleasedInstanceID, "The member with this instance id has not left."}
		case known != nil && known != static:
			return nil, invalid("The member id and the instance id belong to different members.")
		}
		return static, nil
	}
	m, code := g.members.find(req.MemberID, req.InstanceID)
	if code != kmsg.CodeNone {
		return nil, refuseMember(code)
	}
	if !m.acceptsEpoch(req.MemberEpoch, req.TopicPartitions) {
		return nil, &refusal{kmsg.CodeFencedMemberEpoch, "The member epoch is not the current one. Give up all partitions, and join again."}
	}
	return m, nil
}

// updatedProfile returns the profile of m, which is nil for a new member, with the request's changes.
func (g *consumerGroup) updatedProfile(m *consumerMember, call Call, req *kmsg.ConsumerGroupHeartbeatRequest) consumerProfile {
	var p consumerProfile
	if m != nil {
		p = m.consumerProfile
	}
	p.id = keep(p.id, req.MemberID)
	if p.id == "" {
		id := g.env.newUUID()
		p.id = base64.RawURLEncoding.EncodeToString(id[:])
	}
	p.clientID = keep(p.clientID, call.ClientID)
	p.clientHost = keep(p.clientHost, call.ClientHost)
	if req.InstanceID.Valid {
		p.instanceID = wire.Some(keep(p.instanceID.V, req.InstanceID.V))
	}
	if req.RackID.Valid {
		p.rackID = wire.Some(keep(p.rackID.V, req.RackID.V))
	}
	if req.RebalanceTimeoutMs != unchangedTimeout {
		p.rebalanceTimeout = milliseconds(req.RebalanceTimeoutMs)
	}
	p.subscription = p.subscription.updated(req)
	return p
}

func (g *consumerGroup) checkProfile(m *consumerMember, p *consumerProfile) *refusal {
	growth := p.size()
	if m != nil {
		growth -= m.charged
	}
	switch {
	case p.subscription.size > g.env.cfg.MaxMemberBytes:
		return &refusal{codeTooLarge, "The subscription is too large."}
	case !g.env.memory.allows(growth):
		return &refusal{codeNoRoom, "The coordinator has no room for the member."}
	}
	if problem := g.subscriptions.checkPattern(p.subscription.pattern); problem != "" {
		return &refusal{kmsg.CodeInvalidRegularExpression, "The regular expression is not valid: " + problem + "."}
	}
	return nil
}

// setProfile also adds a new member to the group.
func (g *consumerGroup) setProfile(m *consumerMember, p consumerProfile) {
	if !m.subscription.equal(p.subscription) {
		g.subscriptions.add(p.subscription)
		g.subscriptions.remove(m.subscription)
	}
	isNew := m.id == ""
	changesIDs := m.id != p.id || m.instanceID != p.instanceID
	if changesIDs && !isNew {
		g.members.remove(m)
	}
	m.consumerProfile = p
	if changesIDs {
		g.members.add(m)
	}
	g.env.memory.charge(&m.charged, p.size())
}

// raiseEpochIfNeeded raises the epoch, once, if a member's subscription or the topics have changed.
// A regular expression that is new to the group counts only when it has been matched.
func (g *consumerGroup) raiseEpochIfNeeded(former, current subscription, formerAssignor string) {
	changesNames := !sameNames(former.names, current.names)
	changesPattern := former.pattern != current.pattern
	awaitsMatch := changesPattern && g.subscriptions.awaitsMatch(current.pattern)
	if awaitsMatch && former.pattern != "" {
		g.subscriptions.noteReplacedPattern(current.pattern)
	}
	mustRaise := changesNames || changesPattern && !awaitsMatch || g.subscriptions.assignor() != formerAssignor
	if mustRaise || g.subscriptions.mayHaveMissedTopics() {
		topicsChanged := g.subscriptions.noteTopics()
		if mustRaise || topicsChanged {
			g.epoch++
		}
	}
}
