package main

import (
	"bytes"
	"crypto/rand"
	"slices"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

// The states of a group. A rebalance goes through the last two.
const (
	stable  = iota
	joining // until all members have sent JoinGroup, or their time is up
	syncing // until the leader has sent the assignments
)

type group struct {
	state      int
	since      time.Time // when joining began
	generation int32
	protocol   string
	members    []*member // the first is the leader
	offsets    map[*partition]kmsg.OffsetCommitRequestPartition
}

type member struct {
	id         string
	join       *kmsg.JoinGroupRequest  // its latest
	joined     *kmsg.JoinGroupResponse // nil while that request waits
	assignment []byte
	heard      time.Time
	waiting    int // its requests that are not answered yet
}

func (b *broker) group(id string) *group {
	if b.groups[id] == nil {
		b.groups[id] = &group{offsets: map[*partition]kmsg.OffsetCommitRequestPartition{}}
	}
	b.groups[id].advance()
	return b.groups[id]
}

func (g *group) member(id string) *member {
	if k := slices.IndexFunc(g.members, func(m *member) bool { return m.id == id }); k >= 0 {
		return g.members[k]
	}
	return nil
}

// check is what SyncGroup, Heartbeat and OffsetCommit begin with. Each is refused in one state.
func (g *group) check(memberID string, generation int32, refusedIn int) (*member, wire.ErrorCode) {
	m := g.member(memberID)
	if m == nil {
		return nil, kmsg.CodeUnknownMemberID
	} else if generation != g.generation {
		return nil, kmsg.CodeIllegalGeneration
	}
	if m.heard = time.Now(); g.state == refusedIn {
		return nil, kmsg.CodeRebalanceInProgress
	}
	return m, 0
}

func (g *group) rebalance() {
	if g.state != joining {
		g.state, g.since = joining, time.Now()
	}
}

// remove takes out the members that match, and reports whether there were any.
func (g *group) remove(match func(*member) bool) bool {
	before := len(g.members)
	if g.members = slices.DeleteFunc(g.members, match); len(g.members) < before {
		g.rebalance()
	}
	return len(g.members) < before
}

// advance removes the members whose time is up, and starts a generation if all others have joined.
func (g *group) advance() {
	g.remove(func(m *member) bool {
		late := g.state == joining && time.Since(g.since) > milliseconds(max(m.join.RebalanceTimeoutMs, m.join.SessionTimeoutMs))
		return m.waiting == 0 && (late || time.Since(m.heard) > milliseconds(m.join.SessionTimeoutMs))
	})
	if g.state != joining || len(g.members) == 0 || slices.ContainsFunc(g.members, func(m *member) bool { return m.joined != nil }) {
		return
	}
	leader := g.members[0]
	g.protocol, _ = g.shared(leader.join)
	g.state, g.generation = syncing, g.generation+1
	for _, m := range g.members {
		m.assignment, m.joined = nil, &kmsg.JoinGroupResponse{
			GenerationID: g.generation, Leader: leader.id, MemberID: m.id,
			ProtocolType: wire.Some(m.join.ProtocolType), ProtocolName: wire.Some(g.protocol),
		}
		listed := kmsg.Add(&leader.joined.Members)
		listed.MemberID, listed.GroupInstanceID = m.id, m.join.GroupInstanceID
		listed.Metadata = m.join.Protocols[offers(m.join, g.protocol)].Metadata
	}
}

// shared returns the first protocol of req that all other members offer too.
func (g *group) shared(req *kmsg.JoinGroupRequest) (protocol string, ok bool) {
	for _, p := range req.Protocols {
		if !slices.ContainsFunc(g.members, func(m *member) bool {
			return m.id != req.MemberID && (m.join.ProtocolType != req.ProtocolType || offers(m.join, p.Name) < 0)
		}) {
			return p.Name, true
		}
	}
	return "", false
}

// offers returns the place of a protocol in req, or -1.
func offers(req *kmsg.JoinGroupRequest, protocol string) int {
	return slices.IndexFunc(req.Protocols, func(p kmsg.JoinGroupRequestProtocol) bool { return p.Name == protocol })
}

// hold keeps a member's request, and its session, until ready holds or the member is removed.
func (b *broker) hold(g *group, m *member, ready func() bool) {
	m.waiting++
	b.await(func() bool { g.advance(); return ready() || g.member(m.id) == nil })
	m.waiting, m.heard = m.waiting-1, time.Now()
}

func (b *broker) join(req *kmsg.JoinGroupRequest, version int16) wire.Response {
	g := b.group(req.GroupID)
	m := g.member(req.MemberID)
	if m == nil && req.MemberID != "" {
		return server.ErrorResponse(req, version, kmsg.CodeUnknownMemberID)
	} else if _, ok := g.shared(req); !ok {
		return server.ErrorResponse(req, version, kmsg.CodeInconsistentGroupProtocol)
	}
	if m == nil {
		g.evict("", req.GroupInstanceID) // a static member takes the place of its earlier self
		m = &member{id: rand.Text()}
		g.members = append(g.members, m)
	}
	m.join, m.joined = wire.Clone(req), nil // the metadata in req are views of the frame
	g.rebalance()
	if b.hold(g, m, func() bool { return m.joined != nil }); m.joined == nil {
		return server.ErrorResponse(req, version, kmsg.CodeUnknownMemberID)
	}
	return wire.Clone(m.joined)
}

func (b *broker) sync(req *kmsg.SyncGroupRequest, version int16) wire.Response {
	g := b.group(req.GroupID)
	m, code := g.check(req.MemberID, req.GenerationID, joining)
	if m != nil && m == g.members[0] && g.state == syncing {
		g.state = stable
		for _, a := range req.Assignments {
			if to := g.member(a.MemberID); to != nil {
				to.assignment = bytes.Clone(a.Assignment)
			}
		}
	} else if m != nil {
		b.hold(g, m, func() bool { return g.state != syncing || g.generation != req.GenerationID })
		m, code = g.check(req.MemberID, req.GenerationID, joining)
	}
	if m == nil {
		return server.ErrorResponse(req, version, code)
	}
	return &kmsg.SyncGroupResponse{ProtocolType: wire.Some(m.join.ProtocolType), ProtocolName: wire.Some(g.protocol), Assignment: m.assignment}
}

// evict removes a member by its id or, if that is empty, by its instance id.
func (g *group) evict(id string, instance wire.Null[string]) wire.ErrorCode {
	byInstance := id == "" && instance.Valid
	if g.remove(func(m *member) bool { return m.id == id || byInstance && m.join.GroupInstanceID == instance }) {
		return 0
	}
	return kmsg.CodeUnknownMemberID
}

func (g *group) leave(req *kmsg.LeaveGroupRequest, version int16) wire.Response {
	resp := kmsg.NewLeaveGroupResponse()
	if version < 3 {
		resp.ErrorCode = g.evict(req.MemberID, wire.Null[string]{})
	}
	for _, m := range req.Members {
		out := kmsg.Add(&resp.Members)
		out.MemberID, out.GroupInstanceID, out.ErrorCode = m.MemberID, m.GroupInstanceID, g.evict(m.MemberID, m.GroupInstanceID)
	}
	return resp
}
