package coordinator

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// The first versions of JoinGroup with each feature.
const (
	memberIDRequiredSince = 4
	nullProtocolNameSince = 7
	skipAssignmentSince   = 9
)

// newMemberTimeout is how long a new member may wait for its first generation, as in Kafka. Its
// client has probably given up by then.
const newMemberTimeout = 5 * time.Minute

// longestIDPrefix leaves room for a hyphen and a UUID in a string of the protocol.
const longestIDPrefix = math.MaxInt16 - 37

// A joinCall is a JoinGroup request, with the terms copied out of it.
type joinCall struct {
	Call
	req   *kmsg.JoinGroupRequest
	terms classicTerms
}

func (c *Coordinator) joinGroup(call Call, req *kmsg.JoinGroupRequest) {
	j := &joinCall{Call: call, req: req, terms: termsOf(req, call.Version)}
	g, code := c.groupToJoin(j)
	if code == kmsg.CodeNone {
		code = g.join(j)
	}
	if code == kmsg.CodeNone {
		return
	}
	id := strings.Clone(req.MemberID)
	isOfOtherProtocol := code == kmsg.CodeInconsistentGroupProtocol && g == nil
	if code == kmsg.CodeGroupMaxSizeReached || code == kmsg.CodeUnknownServerError || isOfOtherProtocol {
		id = "" // Kafka repeats the id in all other refusals
	}
	c.env.reply(call.Reply, joinRefusal(code, id, call.Version))
}

// groupToJoin checks what does not depend on the group's members. It creates the group if need be.
func (c *Coordinator) groupToJoin(j *joinCall) (*classicGroup, wire.ErrorCode) {
	cfg := &c.env.cfg
	switch {
	case j.req.GroupID == "":
		return nil, kmsg.CodeInvalidGroupID
	case j.terms.sessionTimeout < cfg.MinSessionTimeout || j.terms.sessionTimeout > cfg.MaxSessionTimeout:
		return nil, kmsg.CodeInvalidSessionTimeout
	case j.terms.size() > cfg.MaxMemberBytes || len(j.idPrefix()) > longestIDPrefix:
		return nil, codeTooLarge
	}
	if classic := c.classicGroup(j.req.GroupID); classic != nil {
		return classic, kmsg.CodeNone
	}
	g := c.groups[j.req.GroupID]
	switch {
	case g != nil && !g.members.isEmpty():
		return nil, kmsg.CodeInconsistentGroupProtocol
	case j.req.MemberID != "":
		return nil, kmsg.CodeUnknownMemberID
	case g != nil:
		classic := newClassicGroup(c.env)
		classic.emptiedAt = g.members.emptySince()
		g.replaceMembers(classic)
	case c.hasRoomForGroup(j.req.GroupID):
		c.addGroup(j.req.GroupID)
	default:
		return nil, codeNoRoom
	}
	return c.classicGroup(j.req.GroupID), kmsg.CodeNone
}

func (j *joinCall) idPrefix() string {
	if j.req.GroupInstanceID.Valid {
		return j.req.GroupInstanceID.V
	}
	return j.ClientID
}

// join either takes the call, and answers it now or later, or returns the code that refuses it.
func (g *classicGroup) join(j *joinCall) wire.ErrorCode {
	id := j.req.MemberID
	if g.isFullFor(g.members.byID[id]) {
		g.uninvite(id)
		if m := g.members.byID[id]; m != nil {
			g.remove(m, kmsg.CodeGroupMaxSizeReached)
		}
		return kmsg.CodeGroupMaxSizeReached
	}
	if !g.acceptsProtocols(j) {
		return kmsg.CodeInconsistentGroupProtocol
	}
	isStatic := j.req.GroupInstanceID.Valid
	switch {
	case id == "" && isStatic && g.members.byInstance[j.req.GroupInstanceID.V] != nil:
		return g.replaceStatic(j, g.members.byInstance[j.req.GroupInstanceID.V])
	case id == "" && !isStatic && j.Version >= memberIDRequiredSince:
		return g.invite(j)
	case id == "":
		return g.admit(j, g.newMemberID(j))
	case g.invited[id] != nil && isStatic:
		return kmsg.CodeUnknownServerError // as in Kafka: only dynamic members are invited
	case g.invited[id] != nil:
		return g.admit(j, strings.Clone(id))
	}
	return g.rejoin(j)
}

// isFullFor reports whether a join must be refused for the group's size. M is nil for a stranger.
// In a rebalance only those count who have joined, so that dead members keep nobody out.
func (g *classicGroup) isFullFor(m *classicMember) bool {
	if g.state == classicJoining {
		hasJoined := m != nil && m.join != nil
		return !hasJoined && g.joined >= g.env.cfg.MaxGroupSize
	}
	return m == nil && len(g.members.list) >= g.env.cfg.MaxGroupSize
}

// acceptsProtocols reports whether the group would still have a protocol that all members offer.
func (g *classicGroup) acceptsProtocols(j *joinCall) bool {
	if g.isEmpty() {
		return j.req.ProtocolType != "" && len(j.terms.protocols) > 0
	}
	return j.req.ProtocolType == g.protocolType && slices.ContainsFunc(j.terms.protocols, g.isOfferedByAll)
}

func (g *classicGroup) isOfferedByAll(p protocol) bool {
	return g.offers[p.name] == len(g.members.list)
}

func (g *classicGroup) newMemberID(j *joinCall) string {
	u := g.env.newUUID()
	return fmt.Sprintf("%s-%x-%x-%x-%x-%x", j.idPrefix(), u[:4], u[4:6], u[6:8], u[8:10], u[10:])
}

// invite gives a client the id to join with. A client whose request times out thus comes back as
// the same member (KIP-394).
func (g *classicGroup) invite(j *joinCall) wire.ErrorCode {
	id := g.newMemberID(j)
	size := memberBytes + len(id)
	if !g.env.memory.allows(size) {
		return codeNoRoom
	}
	invited := &invitation{}
	invited.expiry.fire = func() {
		g.uninvite(id)
		g.endJoiningIfAllJoined()
	}
	g.env.start(&invited.expiry, j.terms.sessionTimeout)
	g.env.memory.charge(&invited.charged, size)
	g.invited[id] = invited
	g.env.reply(j.Reply, joinRefusal(kmsg.CodeMemberIDRequired, id, j.Version))
	return kmsg.CodeNone
}

// admit adds a new member.
func (g *classicGroup) admit(j *joinCall, id string) wire.ErrorCode {
	profile := classicProfile{classicTerms: j.terms, identity: identity{
		id:         id,
		instanceID: cloneNull(j.req.GroupInstanceID),
		clientID:   strings.Clone(j.ClientID),
		clientHost: strings.Clone(j.ClientHost),
	}}
	if !g.env.memory.allows(profile.size()) {
		return codeNoRoom
	}
	g.uninvite(id)
	g.protocolType = keep(g.protocolType, j.req.ProtocolType)
	m := g.add(profile)
	m.isNew = true
	g.env.start(&m.session, newMemberTimeout)
	g.delay.sawNewMember = g.delay.isRunning
	g.hold(m, j)
	g.rebalance()
	return kmsg.CodeNone
}

// rejoin serves a member that knows its id.
func (g *classicGroup) rejoin(j *joinCall) wire.ErrorCode {
	m, code := g.members.find(j.req.MemberID, j.req.GroupInstanceID)
	if code != kmsg.CodeNone {
		return code
	}
	// A member that has nothing new to say has probably missed the answer. But a leader joins a
	// stable group to have it rebalance, as when a topic has grown.
	mayRepeatAnswer := g.state == classicSyncing || g.state == classicStable && m != g.leader
	if mayRepeatAnswer && m.hasSameProtocols(j.terms) {
		g.env.reply(j.Reply, g.joinResponse(m))
		return kmsg.CodeNone
	}
	if !g.env.memory.allows(j.terms.size() - m.classicTerms.size()) {
		return codeNoRoom
	}
	g.setTerms(m, j.terms)
	g.hold(m, j)
	g.rebalance()
	return kmsg.CodeNone
}

// replaceStatic gives the place of a static member to its next incarnation, and fences the old one.
func (g *classicGroup) replaceStatic(j *joinCall, m *classicMember) wire.ErrorCode {
	if !g.env.memory.allows(j.terms.size() - m.classicTerms.size()) {
		return codeNoRoom
	}
	formerLeaderID := g.leader.id
	g.refuseWaiting(m, kmsg.CodeFencedInstanceID)
	g.members.remove(m)
	m.id = g.newMemberID(j)
	m.isNew = false
	g.members.add(m)
	g.heardFrom(m) // as in Kafka, with the old session timeout for this once
	g.setTerms(m, j.terms)

	// While the group is syncing, the leader's assignment would name the old id.
	if g.state != classicStable || g.electProtocol() != g.protocolName {
		g.hold(m, j)
		g.rebalance()
		return kmsg.CodeNone
	}
	g.log()
	resp := g.joinResponse(m)
	if j.Version >= skipAssignmentSince {
		resp.SkipAssignment = m == g.leader
	} else { // a client that saw itself as the leader would assign anew, and nobody would be told
		resp.Leader = formerLeaderID
		resp.Members = nil
	}
	g.env.reply(j.Reply, resp)
	return kmsg.CodeNone
}

func (g *classicGroup) setTerms(m *classicMember, terms classicTerms) {
	g.countOffers(m, -1)
	m.classicTerms = terms
	g.countOffers(m, +1)
	g.env.memory.charge(&m.charged, m.size())
}

// hold keeps a member's JoinGroup until the rebalance ends. It takes the place of an earlier one.
func (g *classicGroup) hold(m *classicMember, j *joinCall) {
	if m.join != nil {
		g.answerJoin(m, joinRefusal(kmsg.CodeRebalanceInProgress, m.id, m.join.version))
	}
	m.join = &waitingCall{reply: j.Reply, version: j.Version}
	g.joined++
}

func (g *classicGroup) answerJoin(m *classicMember, resp *kmsg.JoinGroupResponse) {
	g.env.reply(m.join.reply, resp)
	m.join = nil
	g.joined--
}

func (g *classicGroup) joinResponse(m *classicMember) *kmsg.JoinGroupResponse {
	resp := &kmsg.JoinGroupResponse{
		GenerationID: g.generation,
		ProtocolType: wire.Some(g.protocolType),
		ProtocolName: wire.Some(g.protocolName),
		Leader:       g.leader.id,
		MemberID:     m.id,
	}
	if m != g.leader {
		return resp
	}
	resp.Members = make([]kmsg.JoinGroupResponseMember, len(g.members.list))
	for i, other := range g.members.list {
		resp.Members[i].MemberID = other.id
		resp.Members[i].GroupInstanceID = other.instanceID
		resp.Members[i].Metadata = bytes.Clone(other.metadata(g.protocolName))
	}
	return resp
}

func joinRefusal(code wire.ErrorCode, memberID string, version int16) *kmsg.JoinGroupResponse {
	resp := &kmsg.JoinGroupResponse{ErrorCode: code, GenerationID: -1, MemberID: memberID}
	resp.ProtocolName.Valid = version < nullProtocolNameSince
	return resp
}
