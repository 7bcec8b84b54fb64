package coordinator

import (
	"cmp"
	"slices"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A classicState is a phase of a classic group. Its value is Kafka's name for it.
type classicState string

const (
	classicEmpty   classicState = "Empty"
	classicJoining classicState = "PreparingRebalance"  // it waits for JoinGroup from all members
	classicSyncing classicState = "CompletingRebalance" // it waits for SyncGroup from the leader
	classicStable  classicState = "Stable"
)

// consumerProtocolType is the protocol type of a group of consumers.
const consumerProtocolType = "consumer"

// A classicGroup is a group whose members use JoinGroup, SyncGroup and Heartbeat.
type classicGroup struct {
	env *env
	classicGeneration
	state     classicState
	emptiedAt time.Time

	members   roster[*classicMember]
	leader    *classicMember         // nil only if there are no members
	offers    map[string]int         // for each protocol, how many members offer it
	invited   map[string]*invitation // ids from MEMBER_ID_REQUIRED that have not come back yet
	joined    int                    // members whose JoinGroup waits
	unsynced  int                    // members that owe a SyncGroup
	delay     initialDelay
	joinTimer timer // runs exactly in classicJoining
	syncTimer timer // runs while members owe a SyncGroup

	logged checkpoint
}

// A classicGeneration is what the members agreed on in the last rebalance.
type classicGeneration struct {
	generation   int32
	protocolType string // stays when the group empties; "" if it never had a member
	protocolName string // offered by all members, in classicSyncing and classicStable

	// subscriptions has each member's metadata for the protocol. It is null before the first
	// generation, and if the members were not consumers.
	subscriptions wire.Null[[][]byte]
}

// An invitation reserves a member id until its session timeout has passed.
type invitation struct {
	expiry  timer
	charged int
}

// A checkpoint is what Kafka has in its log, and so what another broker would load: the group as
// it was when it last became stable or empty, or replaced a static member.
type checkpoint struct {
	classicGeneration
	leaderID string
	members  []classicProfile
}

func newClassicGroup(e *env) *classicGroup {
	g := &classicGroup{env: e, state: classicEmpty, offers: map[string]int{}, invited: map[string]*invitation{}}
	g.joinTimer.fire = g.joinTimedOut
	g.syncTimer.fire = g.syncTimedOut
	return g
}

func (g *classicGroup) isEmpty() bool { return g.state == classicEmpty }

func (g *classicGroup) emptySince() time.Time { return g.emptiedAt }

// expectsJoins reports whether members are on their way in, whose subscriptions are not yet known.
func (g *classicGroup) expectsJoins() bool { return g.state == classicJoining || len(g.invited) > 0 }

func (g *classicGroup) listing() kmsg.ListGroupsResponseListedGroup {
	return kmsg.ListGroupsResponseListedGroup{ProtocolType: g.protocolType, GroupState: string(g.state), GroupType: "classic"}
}

func (g *classicGroup) subscribedTopics() func(string) bool {
	if !g.isEmpty() && g.protocolType != consumerProtocolType {
		return nil
	}
	all := func(string) bool { return true }
	if !g.isEmpty() && !g.subscriptions.Valid {
		return all
	}
	names := map[string]bool{}
	decoder := wire.Decoder{UnsafeStrings: true}
	var subscription kmsg.ConsumerProtocolSubscription
	for _, metadata := range g.subscriptions.V {
		if _, err := kcodec.DecodePrefixed(&decoder, metadata, &subscription); err != nil {
			return all
		}
		for _, name := range subscription.Topics {
			names[name] = true
		}
	}
	return func(topic string) bool { return names[topic] }
}

// add puts a member into the group. It starts no rebalance.
func (g *classicGroup) add(profile classicProfile) *classicMember {
	m := &classicMember{classicProfile: profile}
	m.session.fire = func() { g.sessionTimedOut(m) }
	g.members.add(m)
	g.countOffers(m, +1)
	g.env.memory.charge(&m.charged, m.size())
	if g.leader == nil {
		g.leader = m
	}
	return m
}

// remove takes a member out, and refuses its calls that wait. It starts no rebalance.
func (g *classicGroup) remove(m *classicMember, code wire.ErrorCode) {
	g.refuseWaiting(m, code)
	g.markSynced(m)
	g.env.stop(&m.session)
	g.env.memory.charge(&m.charged, 0)
	g.countOffers(m, -1)
	g.members.remove(m)
	if g.leader == m {
		g.leader = nil
		if len(g.members.list) > 0 {
			g.leader = g.members.list[0]
		}
	}
}

func (g *classicGroup) removeIf(code wire.ErrorCode, doomed func(*classicMember) bool) {
	for _, m := range slices.Backward(g.members.list) { // remove changes only the places behind
		if doomed(m) {
			g.remove(m, code)
		}
	}
}

func (g *classicGroup) refuseWaiting(m *classicMember, code wire.ErrorCode) {
	if m.join != nil {
		id := m.id
		if code == kmsg.CodeUnknownMemberID {
			id = ""
		}
		g.answerJoin(m, joinRefusal(code, id, m.join.version))
	}
	if m.sync != nil {
		g.answerSync(m, &kmsg.SyncGroupResponse{ErrorCode: code})
	}
}

func (g *classicGroup) countOffers(m *classicMember, change int) {
	for _, p := range m.protocols {
		g.offers[p.name] += change
		if g.offers[p.name] == 0 {
			delete(g.offers, p.name)
		}
	}
}

// uninvite reports whether the id was invited.
func (g *classicGroup) uninvite(id string) bool {
	invited := g.invited[id]
	if invited == nil {
		return false
	}
	g.env.stop(&invited.expiry)
	g.env.memory.charge(&invited.charged, 0)
	delete(g.invited, id)
	return true
}

func (g *classicGroup) close() {
	for id := range g.invited {
		g.uninvite(id)
	}
}

func (g *classicGroup) heardFrom(m *classicMember) { g.env.start(&m.session, m.sessionTimeout) }

func (g *classicGroup) sessionTimedOut(m *classicMember) {
	isWaiting := m.join != nil || m.sync != nil
	if isWaiting && !m.isNew {
		return // the answer starts the timer again
	}
	g.remove(m, kmsg.CodeUnknownMemberID)
	if g.state == classicJoining {
		g.endJoiningIfAllJoined()
	} else {
		g.rebalance()
	}
}

// find returns the member that a request speaks for, if the request is of this generation.
func (g *classicGroup) find(id string, instanceID wire.Null[string], generation int32) (*classicMember, wire.ErrorCode) {
	m, code := g.members.find(id, instanceID)
	if code == kmsg.CodeNone && generation != g.generation {
		return nil, kmsg.CodeIllegalGeneration
	}
	return m, code
}

func (c *Coordinator) heartbeat(req *kmsg.HeartbeatRequest) wire.ErrorCode {
	if req.GroupID == "" {
		return kmsg.CodeInvalidGroupID
	}
	g := c.classicGroup(req.GroupID)
	if g == nil {
		return c.refuseClassicMember(req.GroupID, req.MemberID, req.GroupInstanceID)
	}
	m, code := g.find(req.MemberID, req.GroupInstanceID, req.GenerationID)
	if code != kmsg.CodeNone {
		return code
	}
	g.heardFrom(m)
	if g.state == classicJoining {
		return kmsg.CodeRebalanceInProgress
	}
	return kmsg.CodeNone
}

// refuseClassicMember returns the code for a classic member whose group is gone, or has changed
// its protocol.
func (c *Coordinator) refuseClassicMember(groupID, memberID string, instanceID wire.Null[string]) wire.ErrorCode {
	g := c.consumerGroup(groupID)
	if g == nil {
		return kmsg.CodeUnknownMemberID
	}
	_, code := g.members.find(memberID, instanceID)
	return cmp.Or(code, kmsg.CodeUnknownMemberID)
}

func (g *classicGroup) leave(members []kmsg.LeaveGroupResponseMemberResponse) {
	someoneLeft := false
	for i := range members {
		leaving := &members[i]
		if g.uninvite(leaving.MemberID) {
			leaving.ErrorCode = kmsg.CodeNone
			someoneLeft = true
			continue
		}
		m, code := g.members.findLeaving(leaving.MemberID, leaving.GroupInstanceID)
		leaving.ErrorCode = code
		if code == kmsg.CodeNone {
			g.remove(m, kmsg.CodeUnknownMemberID)
			someoneLeft = true
		}
	}
	if someoneLeft && !g.isEmpty() {
		g.rebalance()
	}
}

func (g *classicGroup) admitCommit(req *kmsg.OffsetCommitRequest, _ int16, _ []Offset) wire.ErrorCode {
	if req.GenerationIDOrMemberEpoch < 0 && g.isEmpty() {
		return kmsg.CodeNone // a tool, or a consumer that assigns itself
	}
	m, code := g.find(req.MemberID, req.GroupInstanceID, req.GenerationIDOrMemberEpoch)
	if code != kmsg.CodeNone {
		return code
	}
	if g.state == classicSyncing {
		return kmsg.CodeRebalanceInProgress
	}
	g.heardFrom(m)
	return kmsg.CodeNone
}

// log makes the group's present state the one that survives a move.
func (g *classicGroup) log() {
	g.logged = checkpoint{classicGeneration: g.classicGeneration, members: make([]classicProfile, len(g.members.list))}
	for i, m := range g.members.list {
		g.logged.members[i] = m.classicProfile
	}
	if g.leader != nil {
		g.logged.leaderID = g.leader.id
	}
}

func (g *classicGroup) moved() {
	if !g.isEmpty() {
		g.emptiedAt = g.env.now
	}
	g.removeIf(kmsg.CodeNotCoordinator, func(*classicMember) bool { return true })
	g.close()
	g.env.stop(&g.joinTimer)
	g.delay = initialDelay{}

	g.classicGeneration = g.logged.classicGeneration
	g.state = classicEmpty
	for _, profile := range g.logged.members {
		// Kafka's log has only the chosen protocol, so a member that offers more and joins again
		// starts a rebalance.
		profile.protocols = []protocol{{g.protocolName, profile.metadata(g.protocolName)}}
		m := g.add(profile)
		g.heardFrom(m)
		g.state = classicStable
		if m.id == g.logged.leaderID {
			g.leader = m
		}
	}
}
