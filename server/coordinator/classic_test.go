package coordinator

import (
	"regexp"
	"testing"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

const (
	sessionTimeout   = 10 * time.Second
	rebalanceTimeout = 60 * time.Second
)

type (
	joinAnswer = answer[*kmsg.JoinGroupResponse]
	syncAnswer = answer[*kmsg.SyncGroupResponse]
)

// A classicClient is a member of a classic group that subscribes to orders.
type classicClient struct {
	h          *harness
	id         string
	instanceID wire.Null[string]
	generation int32
	protocols  []string
}

func (h *harness) classic(protocols ...string) *classicClient {
	if len(protocols) == 0 {
		protocols = []string{"range"}
	}
	return &classicClient{h: h, protocols: protocols}
}

func (h *harness) staticClassic(instanceID string) *classicClient {
	c := h.classic()
	c.instanceID = wire.Some(instanceID)
	return c
}

func subscriptionTo(topics ...string) []byte {
	metadata, err := kcodec.AppendPrefixed(nil, &kmsg.ConsumerProtocolSubscription{Topics: topics}, 0)
	if err != nil {
		panic(err)
	}
	return metadata
}

func (c *classicClient) joinRequest() *kmsg.JoinGroupRequest {
	req := &kmsg.JoinGroupRequest{
		GroupID: groupID, MemberID: c.id, GroupInstanceID: c.instanceID, ProtocolType: "consumer",
		SessionTimeoutMs: int32(sessionTimeout.Milliseconds()), RebalanceTimeoutMs: int32(rebalanceTimeout.Milliseconds()),
	}
	for _, name := range c.protocols {
		req.Protocols = append(req.Protocols, kmsg.JoinGroupRequestProtocol{Name: name, Metadata: subscriptionTo("orders")})
	}
	return req
}

func (c *classicClient) sendJoin() *joinAnswer {
	c.h.t.Helper()
	return send[*kmsg.JoinGroupResponse](c.h, 9, c.joinRequest())
}

// join first gets an id, if the client needs one.
func (c *classicClient) join() *joinAnswer {
	c.h.t.Helper()
	if c.id == "" && !c.instanceID.Valid {
		invited := c.sendJoin().get()
		c.h.wantCode(invited.ErrorCode, kmsg.CodeMemberIDRequired)
		c.id = invited.MemberID
	}
	return c.sendJoin()
}

func (c *classicClient) joined(a *joinAnswer, generation int32) *kmsg.JoinGroupResponse {
	c.h.t.Helper()
	resp := a.get()
	c.h.wantCode(resp.ErrorCode, kmsg.CodeNone)
	equal(c.h.t, "the generation", resp.GenerationID, generation)
	c.id = resp.MemberID
	c.generation = generation
	return resp
}

// sync assigns each of the members its own id.
func (c *classicClient) sync(members ...*classicClient) *syncAnswer {
	c.h.t.Helper()
	req := &kmsg.SyncGroupRequest{GroupID: groupID, MemberID: c.id, GroupInstanceID: c.instanceID, GenerationID: c.generation}
	for _, m := range members {
		req.Assignments = append(req.Assignments, kmsg.SyncGroupRequestAssignment{MemberID: m.id, Assignment: []byte(m.id)})
	}
	return send[*kmsg.SyncGroupResponse](c.h, 4, req)
}

func (c *classicClient) heartbeat(want wire.ErrorCode) {
	c.h.t.Helper()
	req := &kmsg.HeartbeatRequest{GroupID: groupID, MemberID: c.id, GroupInstanceID: c.instanceID, GenerationID: c.generation}
	c.h.wantCode(send[*kmsg.HeartbeatResponse](c.h, 4, req).get().ErrorCode, want)
}

// keepAlive lets time pass while the client sends heartbeats.
func (c *classicClient) keepAlive(d time.Duration, want wire.ErrorCode) {
	c.h.t.Helper()
	for range d / time.Second {
		c.heartbeat(want)
		c.h.wait(time.Second)
	}
}

func (h *harness) leave(id string, instanceID wire.Null[string]) wire.ErrorCode {
	h.t.Helper()
	req := &kmsg.LeaveGroupRequest{GroupID: groupID, Members: []kmsg.LeaveGroupRequestMemberIdentity{{MemberID: id, GroupInstanceID: instanceID}}}
	return send[*kmsg.LeaveGroupResponse](h, 5, req).get().Members[0].ErrorCode
}

// pair makes a stable group of generation 2, in which a leads.
func (h *harness) pair(a, b *classicClient) {
	h.t.Helper()
	a.joined(a.join(), 1)
	second := b.join()
	a.joined(a.join(), 2)
	b.joined(second, 2)
	h.wantCode(a.sync(a, b).get().ErrorCode, kmsg.CodeNone)
	h.wantCode(b.sync().get().ErrorCode, kmsg.CodeNone)
	h.wantState("classic Stable")
}

func newPair(t *testing.T) (h *harness, leader, follower *classicClient) {
	t.Helper()
	h = newHarness(t, noDelays())
	leader, follower = h.classic(), h.classic()
	h.pair(leader, follower)
	return h, leader, follower
}

func TestClassicRebalance(t *testing.T) {
	h := newHarness(t, noDelays())
	a, b := h.classic(), h.classic()
	a.joined(a.join(), 1)
	if !regexp.MustCompile(`^app-[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`).MatchString(a.id) {
		t.Errorf("the member id %q is not the client id and a UUID", a.id)
	}
	a.sync(a).get()

	second := b.join()
	second.mustWait()
	a.heartbeat(kmsg.CodeRebalanceInProgress)
	h.wantCode(a.sync().get().ErrorCode, kmsg.CodeRebalanceInProgress)
	led := a.joined(a.join(), 2)
	followed := b.joined(second, 2)
	equal(t, "the leaders", []string{led.Leader, followed.Leader}, []string{a.id, a.id})
	equal(t, "the members shown", []int{len(led.Members), len(followed.Members)}, []int{2, 0})
	equal(t, "the metadata", led.Members[1].Metadata, subscriptionTo("orders"))

	early := b.sync()
	early.mustWait()
	b.heartbeat(kmsg.CodeNone)
	equal(t, "the leader's assignment", string(a.sync(a, b).get().Assignment), a.id)
	equal(t, "the follower's assignment", string(early.get().Assignment), b.id)
	equal(t, "the assignment asked for again", string(b.sync().get().Assignment), b.id)

	b.joined(b.join(), 2) // a follower with nothing new starts no rebalance
	a.join().mustWait()   // a leader does
	h.wantCode(h.leave(b.id, b.instanceID), kmsg.CodeNone)
	h.wantState("classic CompletingRebalance")
	a.heartbeat(kmsg.CodeIllegalGeneration)
	b.heartbeat(kmsg.CodeUnknownMemberID)
}

func TestInitialDelayGrowsWhileMembersArrive(t *testing.T) {
	h := newHarness(t, Config{})
	first := h.classic().join()
	h.wait(2 * time.Second)
	h.classic().join()
	h.wait(4*time.Second - 1)
	first.mustWait()
	h.wait(1)
	equal(t, "the members", len(first.get().Members), 2)
}

func TestInitialDelayEndsWithTheRebalanceTimeout(t *testing.T) {
	h := newHarness(t, Config{})
	first := h.classic().join()
	for range rebalanceTimeout / time.Second {
		first.mustWait()
		h.classic().join()
		h.wait(time.Second)
	}
	equal(t, "the generation", first.get().GenerationID, 1)
}

func TestSessionTimeout(t *testing.T) {
	h, a, b := newPair(t)
	a.keepAlive(sessionTimeout, kmsg.CodeNone)
	a.heartbeat(kmsg.CodeRebalanceInProgress)
	b.heartbeat(kmsg.CodeUnknownMemberID)
	h.wait(sessionTimeout)
	h.wantState("classic Empty")
}

func TestRebalanceTimeoutRemovesWhoDoesNotJoin(t *testing.T) {
	_, a, b := newPair(t)
	waiting := a.join() // for much longer than its session
	b.keepAlive(rebalanceTimeout, kmsg.CodeRebalanceInProgress)
	equal(t, "the members", len(a.joined(waiting, 3).Members), 1)
	b.heartbeat(kmsg.CodeUnknownMemberID)
}

func TestRebalanceTimeoutRemovesWhoDoesNotSync(t *testing.T) {
	h, a, b := newPair(t)
	waiting := a.join()
	b.joined(b.join(), 3)
	a.joined(waiting, 3)
	synced := b.sync()
	a.keepAlive(rebalanceTimeout, kmsg.CodeNone)
	h.wantCode(synced.get().ErrorCode, kmsg.CodeRebalanceInProgress)
	a.heartbeat(kmsg.CodeUnknownMemberID)
}

func TestInvitationHoldsARebalanceUntilItExpires(t *testing.T) {
	h, a, b := newPair(t)
	late := h.classic()
	late.id = late.sendJoin().get().MemberID
	waiting := a.join()
	b.join()
	h.wait(sessionTimeout - 1)
	waiting.mustWait()
	h.wait(1)
	a.joined(waiting, 3)
	h.wantCode(late.sendJoin().get().ErrorCode, kmsg.CodeUnknownMemberID)
}

func TestNewMemberWaitsFiveMinutesAtMost(t *testing.T) {
	h, a, _ := newPair(t)
	req := h.classic().joinRequest()
	req.RebalanceTimeoutMs = 3_600_000
	waiting := send[*kmsg.JoinGroupResponse](h, 3, req)
	a.keepAlive(5*time.Minute, kmsg.CodeRebalanceInProgress)
	h.wantCode(waiting.get().ErrorCode, kmsg.CodeUnknownMemberID)
}

func TestReplacedCallsAreAnswered(t *testing.T) {
	h, a, b := newPair(t)
	first := a.join()
	second := a.join()
	h.wantCode(first.get().ErrorCode, kmsg.CodeRebalanceInProgress)
	b.joined(b.join(), 3)
	a.joined(second, 3)
	firstSync := b.sync()
	secondSync := b.sync()
	h.wantCode(firstSync.get().ErrorCode, kmsg.CodeRebalanceInProgress)
	h.leave(b.id, b.instanceID)
	h.wantCode(secondSync.get().ErrorCode, kmsg.CodeUnknownMemberID)
}

func TestChoosingAProtocol(t *testing.T) {
	for _, tt := range []struct {
		name   string
		offers [][]string
		want   string
	}{
		{"the only common one", [][]string{{"a", "b"}, {"c", "b"}}, "b"},
		{"the majority", [][]string{{"a", "b"}, {"b", "a"}, {"b", "a"}}, "b"},
		{"a tie goes by name", [][]string{{"b", "a"}, {"a", "b"}}, "a"},
		{"a name twice counts once", [][]string{{"a", "a", "b"}, {"b"}}, "b"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			h := newHarness(t, Config{})
			var last *joinAnswer
			for _, protocols := range tt.offers {
				last = h.classic(protocols...).join()
			}
			h.wait(6 * time.Second)
			equal(t, "the protocol", last.get().ProtocolName.V, tt.want)
		})
	}
}

func TestJoinRefusals(t *testing.T) {
	for _, tt := range []struct {
		name   string
		change func(*kmsg.JoinGroupRequest)
		want   wire.ErrorCode
	}{
		{"no group id", func(r *kmsg.JoinGroupRequest) { r.GroupID = "" }, kmsg.CodeInvalidGroupID},
		{"short session", func(r *kmsg.JoinGroupRequest) { r.SessionTimeoutMs = 5999 }, kmsg.CodeInvalidSessionTimeout},
		{"long session", func(r *kmsg.JoinGroupRequest) { r.SessionTimeoutMs = 1_800_001 }, kmsg.CodeInvalidSessionTimeout},
		{"other type", func(r *kmsg.JoinGroupRequest) { r.ProtocolType = "connect" }, kmsg.CodeInconsistentGroupProtocol},
		{"other protocol", func(r *kmsg.JoinGroupRequest) { r.Protocols[0].Name = "sticky" }, kmsg.CodeInconsistentGroupProtocol},
		{"no protocol", func(r *kmsg.JoinGroupRequest) { r.Protocols = nil }, kmsg.CodeInconsistentGroupProtocol},
		{"made-up id", func(r *kmsg.JoinGroupRequest) { r.MemberID = "x" }, kmsg.CodeUnknownMemberID},
		{"large metadata", func(r *kmsg.JoinGroupRequest) { r.Protocols[0].Metadata = make([]byte, 1<<20) }, kmsg.CodeUnknownServerError},
		{"no room for the UUID", func(r *kmsg.JoinGroupRequest) { r.GroupInstanceID = wire.Some(string(make([]byte, 32731))) }, kmsg.CodeUnknownServerError},
	} {
		t.Run(tt.name, func(t *testing.T) {
			h, _, _ := newPair(t)
			req := h.classic().joinRequest()
			tt.change(req)
			h.wantCode(send[*kmsg.JoinGroupResponse](h, 5, req).get().ErrorCode, tt.want)
			h.wantState("classic Stable")
		})
	}
}

func TestStaticMemberReturnsWithoutARebalance(t *testing.T) {
	h := newHarness(t, noDelays())
	a, b := h.staticClassic("a"), h.staticClassic("b")
	h.pair(a, b)

	again := h.staticClassic("a")
	resp := again.joined(again.join(), 2)
	equal(t, "SkipAssignment", resp.SkipAssignment, true)
	equal(t, "the leader", resp.Leader, again.id)
	equal(t, "the assignment", string(again.sync().get().Assignment), a.id)
	a.heartbeat(kmsg.CodeFencedInstanceID)
	b.heartbeat(kmsg.CodeNone)

	old := send[*kmsg.JoinGroupResponse](h, 8, h.staticClassic("a").joinRequest()).get()
	equal(t, "the leader for a client that cannot skip", old.Leader, again.id)

	h.wantCode(h.leave("", wire.Some("a")), kmsg.CodeNone)
	b.heartbeat(kmsg.CodeRebalanceInProgress)
}

func TestStaticMemberOutlastsARebalance(t *testing.T) {
	h := newHarness(t, noDelays())
	a, b := h.staticClassic("a"), h.classic()
	h.pair(a, b)
	b.protocols = []string{"range", "sticky"}
	waiting := b.join()
	a.keepAlive(rebalanceTimeout, kmsg.CodeRebalanceInProgress)
	resp := b.joined(waiting, 3)
	equal(t, "the leader", resp.Leader, b.id)
	equal(t, "the members", len(resp.Members), 2)
}

func TestMovedClassicGroup(t *testing.T) {
	h, a, b := newPair(t)
	h.now = h.now.Add(time.Hour) // the broker is down
	h.Moved(h.now, nil)
	h.wait(sessionTimeout - 1)
	a.heartbeat(kmsg.CodeNone)
	b.heartbeat(kmsg.CodeNone)

	stranger := h.classic()
	waiting := stranger.join()
	h.Moved(h.now, func(id string) bool { return id != groupID })
	waiting.mustWait()
	h.Moved(h.now, func(id string) bool { return id == groupID })
	h.wantCode(waiting.get().ErrorCode, kmsg.CodeNotCoordinator)
	h.wantCode(stranger.sendJoin().get().ErrorCode, kmsg.CodeUnknownMemberID)
	a.heartbeat(kmsg.CodeNone)

	waiting = a.join()
	b.joined(b.join(), 3)
	a.joined(waiting, 3)
	synced := b.sync()
	h.Moved(h.now, nil)
	h.wantCode(synced.get().ErrorCode, kmsg.CodeNotCoordinator)
	a.heartbeat(kmsg.CodeIllegalGeneration)
	equal(t, "the leader", b.joined(b.join(), 2).Leader, a.id)
	equal(t, "the assignment", string(b.sync().get().Assignment), b.id)
}

func TestMovedGroupKnowsOnlyTheChosenProtocol(t *testing.T) {
	h := newHarness(t, noDelays())
	a, b := h.classic("range", "sticky"), h.classic("range", "sticky")
	h.pair(a, b)
	h.Moved(h.now, nil)
	h.wantCode(h.classic("sticky").sendJoin().get().ErrorCode, kmsg.CodeInconsistentGroupProtocol)
	b.join().mustWait()
}

func TestDescribeClassicGroup(t *testing.T) {
	h, a, _ := newPair(t)
	req := &kmsg.DescribeGroupsRequest{Groups: []string{groupID, "other", groupID}}
	groups := send[*kmsg.DescribeGroupsResponse](h, 6, req).get().Groups
	equal(t, "the groups", len(groups), 2)
	equal(t, "the protocol", groups[0].ProtocolType+" "+groups[0].ProtocolData, "consumer range")
	m := groups[0].Members[0]
	equal(t, "the member", []string{m.MemberID, m.ClientID, m.ClientHost, string(m.MemberAssignment), string(m.MemberMetadata)},
		[]string{a.id, "app", "/127.0.0.1", a.id, string(subscriptionTo("orders"))})
	h.wantCode(groups[1].ErrorCode, kmsg.CodeGroupIDNotFound)

	clear(m.MemberAssignment)
	equal(t, "the assignment after a response was overwritten", string(a.sync().get().Assignment), a.id)

	old := send[*kmsg.DescribeGroupsResponse](h, 5, req).get().Groups[1]
	h.wantCode(old.ErrorCode, kmsg.CodeNone)
	equal(t, "the state of no group", old.GroupState, "Dead")
}
