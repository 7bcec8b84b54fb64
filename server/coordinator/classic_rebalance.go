package coordinator

import (
	"bytes"
	"slices"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// An initialDelay holds back the first generation of an empty group while members keep arriving.
type initialDelay struct {
	isRunning    bool
	sawNewMember bool          // since the join timer was last started
	remaining    time.Duration // of the first member's rebalance timeout
}

// rebalance starts a rebalance unless one is under way, and ends its first phase if it can.
func (g *classicGroup) rebalance() {
	if g.state != classicJoining {
		g.startJoining()
	}
	if !g.delay.isRunning {
		g.endJoiningIfAllJoined()
	}
}

func (g *classicGroup) startJoining() {
	for _, m := range g.members.list {
		g.markSynced(m)
		if g.state == classicSyncing {
			g.setAssignment(m, nil)
		}
		if m.sync != nil {
			g.answerSync(m, &kmsg.SyncGroupResponse{ErrorCode: kmsg.CodeRebalanceInProgress})
			g.heardFrom(m)
		}
	}
	wait := g.rebalanceTimeout()
	if g.isEmpty() {
		delay := g.env.cfg.InitialRebalanceDelay
		g.delay = initialDelay{isRunning: true, remaining: wait - delay}
		wait = delay
	}
	g.env.start(&g.joinTimer, wait)
	g.state = classicJoining
}

// rebalanceTimeout returns the longest that any member has asked for.
func (g *classicGroup) rebalanceTimeout() time.Duration {
	var longest time.Duration
	for _, m := range g.members.list {
		longest = max(longest, m.rebalanceTimeout)
	}
	return longest
}

func (g *classicGroup) joinTimedOut() {
	if !g.delay.sawNewMember || g.delay.remaining <= 0 {
		g.endJoining()
		return
	}
	wait := min(g.env.cfg.InitialRebalanceDelay, g.delay.remaining)
	g.delay.remaining -= wait
	g.delay.sawNewMember = false
	g.env.start(&g.joinTimer, wait)
}

func (g *classicGroup) endJoiningIfAllJoined() {
	if g.state == classicJoining && g.joined == len(g.members.list) && len(g.invited) == 0 {
		g.endJoining()
	}
}

// endJoining starts the next generation. Dynamic members that have not joined are removed, while
// static ones stay until their sessions end.
func (g *classicGroup) endJoining() {
	g.env.stop(&g.joinTimer)
	g.delay = initialDelay{}
	g.removeIf(kmsg.CodeUnknownMemberID, func(m *classicMember) bool { return m.join == nil && !m.instanceID.Valid })
	if len(g.members.list) == 0 {
		g.nextGeneration()
		g.state = classicEmpty
		g.emptiedAt = g.env.now
		g.log()
		return
	}
	if g.joined == 0 { // nobody could lead
		g.env.start(&g.joinTimer, max(g.rebalanceTimeout(), time.Second))
		return
	}
	if g.leader.join == nil {
		first := slices.IndexFunc(g.members.list, func(m *classicMember) bool { return m.join != nil })
		g.leader = g.members.list[first]
	}
	g.nextGeneration()
	g.state = classicSyncing
	for _, m := range g.members.list {
		if m.join != nil {
			g.answerJoin(m, g.joinResponse(m))
		}
		m.isNew = false
		m.owesSync = true
		g.heardFrom(m)
	}
	g.unsynced = len(g.members.list)
	g.env.start(&g.syncTimer, g.rebalanceTimeout())
}

func (g *classicGroup) nextGeneration() {
	g.generation++
	g.protocolName = g.electProtocol()
	g.subscriptions = wire.Null[[][]byte]{}
	if g.protocolType == consumerProtocolType {
		g.subscriptions = wire.Some(make([][]byte, len(g.members.list)))
		for i, m := range g.members.list {
			g.subscriptions.V[i] = m.metadata(g.protocolName)
		}
	}
}

// electProtocol lets each member vote for its favourite among the protocols that all offer. Of
// those with the most votes, the first by name wins. With no members, the result is "".
func (g *classicGroup) electProtocol() string {
	votes := map[string]int{}
	winner, most := "", 0
	for _, m := range g.members.list {
		name := m.protocols[slices.IndexFunc(m.protocols, g.isOfferedByAll)].name
		votes[name]++
		if votes[name] > most || votes[name] == most && name < winner {
			winner, most = name, votes[name]
		}
	}
	return winner
}

func (c *Coordinator) syncGroup(call Call, req *kmsg.SyncGroupRequest) {
	const protocolRequiredSince = 5
	namesProtocol := req.ProtocolType.Valid && req.ProtocolName.Valid
	g := c.classicGroup(req.GroupID)
	var code wire.ErrorCode
	switch {
	case call.Version >= protocolRequiredSince && !namesProtocol:
		code = kmsg.CodeInconsistentGroupProtocol
	case req.GroupID == "":
		code = kmsg.CodeInvalidGroupID
	case g == nil:
		code = c.refuseClassicMember(req.GroupID, req.MemberID, req.GroupInstanceID)
	default:
		code = g.sync(call, req)
	}
	if code != kmsg.CodeNone {
		c.env.reply(call.Reply, &kmsg.SyncGroupResponse{ErrorCode: code})
	}
}

// sync either takes the call, and answers it now or later, or returns the code that refuses it.
func (g *classicGroup) sync(call Call, req *kmsg.SyncGroupRequest) wire.ErrorCode {
	m, code := g.find(req.MemberID, req.GroupInstanceID, req.GenerationID)
	switch {
	case code != kmsg.CodeNone:
		return code
	case contradicts(req.ProtocolType, g.protocolType) || contradicts(req.ProtocolName, g.protocolName):
		return kmsg.CodeInconsistentGroupProtocol
	case g.state == classicJoining:
		return kmsg.CodeRebalanceInProgress
	}
	g.markSynced(m)
	if g.state == classicStable {
		g.env.reply(call.Reply, g.syncResponse(m))
		return kmsg.CodeNone
	}
	if m.sync != nil {
		g.answerSync(m, &kmsg.SyncGroupResponse{ErrorCode: kmsg.CodeRebalanceInProgress})
	}
	m.sync = &waitingCall{reply: call.Reply, version: call.Version}
	if m == g.leader {
		g.endSyncing(req.Assignments)
	}
	return kmsg.CodeNone
}

func contradicts(said wire.Null[string], known string) bool {
	return said.Valid && known != "" && said.V != known
}

// endSyncing hands out the leader's assignments. If they pass a limit, the rebalance starts over.
func (g *classicGroup) endSyncing(assignments []kmsg.SyncGroupRequestAssignment) {
	if code := g.checkAssignments(assignments); code != kmsg.CodeNone {
		for _, m := range g.members.list {
			if m.sync != nil {
				g.answerSync(m, &kmsg.SyncGroupResponse{ErrorCode: code})
				g.heardFrom(m)
			}
		}
		g.rebalance()
		return
	}
	for _, m := range g.members.list {
		g.setAssignment(m, nil)
	}
	for _, a := range assignments {
		if m := g.members.byID[a.MemberID]; m != nil {
			g.setAssignment(m, bytes.Clone(a.Assignment))
		}
	}
	g.state = classicStable
	g.log()
	for _, m := range g.members.list {
		if m.sync != nil {
			g.answerSync(m, g.syncResponse(m))
			g.heardFrom(m)
		}
	}
}

func (g *classicGroup) checkAssignments(assignments []kmsg.SyncGroupRequestAssignment) wire.ErrorCode {
	growth := 0
	for _, a := range assignments {
		if len(a.Assignment) > g.env.cfg.MaxMemberBytes {
			return codeTooLarge
		}
		growth += len(a.Assignment)
	}
	for _, m := range g.members.list {
		growth -= len(m.assignment)
	}
	if !g.env.memory.allows(growth) {
		return codeNoRoom
	}
	return kmsg.CodeNone
}

func (g *classicGroup) setAssignment(m *classicMember, assignment []byte) {
	m.assignment = assignment
	g.env.memory.charge(&m.charged, m.size())
}

func (g *classicGroup) syncResponse(m *classicMember) *kmsg.SyncGroupResponse {
	return &kmsg.SyncGroupResponse{
		ProtocolType: wire.Some(g.protocolType),
		ProtocolName: wire.Some(g.protocolName),
		Assignment:   bytes.Clone(m.assignment),
	}
}

func (g *classicGroup) answerSync(m *classicMember, resp *kmsg.SyncGroupResponse) {
	g.env.reply(m.sync.reply, resp)
	m.sync = nil
}

// markSynced notes that a member owes no SyncGroup any more.
func (g *classicGroup) markSynced(m *classicMember) {
	if !m.owesSync {
		return
	}
	m.owesSync = false
	g.unsynced--
	if g.unsynced == 0 {
		g.env.stop(&g.syncTimer)
	}
}

// syncTimedOut removes the members that have not asked for their assignments, though they may
// still send heartbeats.
func (g *classicGroup) syncTimedOut() {
	g.removeIf(kmsg.CodeUnknownMemberID, func(m *classicMember) bool { return m.owesSync })
	g.rebalance()
}
