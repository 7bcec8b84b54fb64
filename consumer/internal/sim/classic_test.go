package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

type classicGroup struct {
	*world
	state      classicState
	since      time.Time
	generation int32
	members    []*classicMember // the first is the leader
	invited    []string         // the ids that MEMBER_ID_REQUIRED has given
}

type classicState uint8

const (
	stable classicState = iota
	joining
	syncing
)

type classicMember struct {
	id string
	*kmsg.JoinGroupRequest
	assignment []byte
	heard      time.Time
	waiting    *call // its JoinGroup or SyncGroup
}

func (m *classicMember) dismiss(code wire.ErrorCode) {
	if m.waiting != nil {
		m.waiting.refuse(code)
	}
	m.waiting = nil
}

func (g *classicGroup) moved() {
	for _, m := range g.members {
		m.dismiss(kmsg.CodeNotCoordinator)
		m.heard = g.now
	}
}

func (g *classicGroup) find(id string, instance wire.Null[string]) (*classicMember, wire.ErrorCode) {
	for _, m := range g.members {
		if m.id == id {
			return m, kmsg.CodeNone
		} else if instance.Valid && m.GroupInstanceID == instance {
			return m, kmsg.CodeFencedInstanceID
		}
	}
	return nil, kmsg.CodeUnknownMemberID
}

func (g *classicGroup) check(id string, instance wire.Null[string], generation int32, refusedIn classicState) (*classicMember, wire.ErrorCode) {
	m, code := g.find(id, instance)
	if code != kmsg.CodeNone {
		return nil, code
	} else if generation != g.generation {
		return nil, kmsg.CodeIllegalGeneration
	}
	if m.heard = g.now; g.state == refusedIn {
		return nil, kmsg.CodeRebalanceInProgress
	}
	return m, kmsg.CodeNone
}

func (g *classicGroup) mayCommit(req *kmsg.OffsetCommitRequest) wire.ErrorCode {
	if len(g.members) == 0 && req.GenerationIDOrMemberEpoch < 0 {
		return kmsg.CodeNone
	}
	_, code := g.check(req.MemberID, req.GroupInstanceID, req.GenerationIDOrMemberEpoch, syncing)
	return code
}

func (g *classicGroup) serve(c *call) {
	switch req := c.req.(type) {
	case *kmsg.JoinGroupRequest:
		g.join(c, req)
	case *kmsg.SyncGroupRequest:
		g.sync(c, req)
	case *kmsg.HeartbeatRequest:
		_, code := g.check(req.MemberID, req.GroupInstanceID, req.GenerationID, joining)
		c.refuse(code)
	case *kmsg.LeaveGroupRequest:
		m, code := g.find(req.Members[0].MemberID, req.Members[0].GroupInstanceID)
		c.refuse(code)
		g.remove(func(other *classicMember) bool { return other == m && code == kmsg.CodeNone })
	case *kmsg.DescribeGroupsRequest:
		resp := kmsg.NewDescribeGroupsResponse()
		out := kmsg.Add(&resp.Groups)
		out.GroupID, out.GroupState = groupID, [...]string{"Stable", "PreparingRebalance", "CompletingRebalance"}[g.state]
		for _, m := range g.members {
			listed := kmsg.Add(&out.Members)
			listed.MemberID, listed.MemberMetadata, listed.MemberAssignment = m.id, m.Protocols[0].Metadata, m.assignment
		}
		c.answer(resp)
	}
}

func (g *classicGroup) join(c *call, req *kmsg.JoinGroupRequest) {
	m, code := g.find(req.MemberID, req.GroupInstanceID)
	fresh := fmt.Sprintf("%s-%d", c.ClientID.V, g.next())
	switch {
	case req.MemberID == "" && !req.GroupInstanceID.Valid:
		g.invited = append(g.invited, fresh)
		c.answer(&kmsg.JoinGroupResponse{ErrorCode: kmsg.CodeMemberIDRequired, MemberID: fresh, GenerationID: -1, ProtocolName: wire.Some("")})
		return
	case req.MemberID == "" && m != nil: // a static member is back
		m.dismiss(kmsg.CodeFencedInstanceID)
		former := g.members[0].id
		if m.id, m.JoinGroupRequest, m.heard = fresh, req, g.now; g.state == stable {
			resp := g.joined(m)
			if resp.SkipAssignment = m == g.members[0]; c.APIVersion < 9 {
				resp.Leader, resp.Members = former, nil
			}
			c.answer(resp)
			return
		}
	case req.MemberID == "":
		m = &classicMember{id: fresh}
		g.members = append(g.members, m)
	case m == nil && slices.Contains(g.invited, req.MemberID):
		m = &classicMember{id: req.MemberID}
		g.members, g.invited = append(g.members, m), slices.DeleteFunc(g.invited, func(id string) bool { return id == m.id })
	case code != kmsg.CodeNone:
		c.refuse(code)
		return
	case wire.Equal(&m.Protocols, &req.Protocols) && (g.state == syncing || g.state == stable && m != g.members[0]):
		m.heard = g.now
		c.answer(g.joined(m))
		return
	}
	g.rebalance()
	m.JoinGroupRequest, m.waiting = req, c
	g.complete()
}

// joined takes the first protocol, as all members of a world offer the same.
func (g *classicGroup) joined(m *classicMember) *kmsg.JoinGroupResponse {
	resp := &kmsg.JoinGroupResponse{GenerationID: g.generation, Leader: g.members[0].id, MemberID: m.id}
	resp.ProtocolType, resp.ProtocolName = wire.Some(m.ProtocolType), wire.Some(m.Protocols[0].Name)
	for i := 0; m == g.members[0] && i < len(g.members); i++ {
		listed, o := kmsg.Add(&resp.Members), g.members[i]
		listed.MemberID, listed.GroupInstanceID, listed.Metadata = o.id, o.GroupInstanceID, o.Protocols[0].Metadata
	}
	return resp
}

func (g *classicGroup) rebalance() {
	if g.state == joining {
		return
	}
	g.state, g.since = joining, g.now
	for _, m := range g.members {
		m.dismiss(kmsg.CodeRebalanceInProgress)
	}
}

// complete starts a generation once all have joined. Static members that are late stay in it.
func (g *classicGroup) complete() {
	leader := slices.IndexFunc(g.members, func(m *classicMember) bool { return m.waiting != nil })
	if g.state != joining || leader < 0 || slices.ContainsFunc(g.members, func(m *classicMember) bool { return m.waiting == nil && !g.late(m) }) {
		return
	}
	g.members[0], g.members[leader] = g.members[leader], g.members[0]
	g.state, g.generation = syncing, g.generation+1
	for _, m := range g.members {
		m.waiting.answer(g.joined(m))
		m.waiting, m.heard, m.assignment = nil, g.now, nil
	}
}

func (g *classicGroup) late(m *classicMember) bool {
	return g.state == joining && g.now.Sub(g.since) > milliseconds(m.RebalanceTimeoutMs)
}

func (g *classicGroup) sync(c *call, req *kmsg.SyncGroupRequest) {
	m, code := g.check(req.MemberID, req.GroupInstanceID, req.GenerationID, joining)
	if m == nil {
		c.refuse(code)
		return
	}
	if m.waiting = c; g.state == syncing && m == g.members[0] {
		g.state = stable
		for _, a := range req.Assignments {
			if to, _ := g.find(a.MemberID, wire.Null[string]{}); to != nil {
				to.assignment = a.Assignment
			}
		}
	}
	for _, m := range g.members {
		if g.state == stable && m.waiting != nil {
			m.waiting.answer(&kmsg.SyncGroupResponse{Assignment: m.assignment})
			m.waiting, m.heard = nil, g.now
		}
	}
}

func (g *classicGroup) remove(match func(*classicMember) bool) {
	before := len(g.members)
	if g.members = slices.DeleteFunc(g.members, match); len(g.members) < before {
		g.rebalance()
	}
	g.complete()
}

func (g *classicGroup) expire() {
	g.remove(func(m *classicMember) bool {
		return m.waiting == nil && (g.now.Sub(m.heard) > milliseconds(m.SessionTimeoutMs) || g.late(m) && !m.GroupInstanceID.Valid)
	})
}
