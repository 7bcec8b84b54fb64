package brokers

import (
	"errors"
	"slices"
	"strings"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func (p *probe) findCoordinator(version int16) {
	req := kmsg.NewFindCoordinatorRequest()
	req.SetKey(version, p.Group)
	c, err := send[*kmsg.FindCoordinatorResponse](p.conn, version, req).Coordinator(version, p.Group)
	grouptest.Check(p.t, err)
	equal(p.t, "the coordinator", grouptest.Addr(c.Host, c.Port), p.k.Addr)
}

// blobs returns a subscription to the topic, and an assignment of its partition 1.
func (p *probe) blobs() (subscription, assignment []byte) {
	s, a := kmsg.NewConsumerProtocolSubscription(), kmsg.NewConsumerProtocolAssignment()
	s.Topics = []string{p.Topic}
	a.AssignedPartitions = []kmsg.ConsumerProtocolAssignmentTopicPartition{{Topic: p.Topic, Partitions: []int32{1}}}
	subscription, err1 := kcodec.AppendPrefixed(nil, s, 0)
	assignment, err2 := kcodec.AppendPrefixed(nil, a, 0)
	grouptest.Check(p.t, errors.Join(err1, err2))
	return subscription, assignment
}

func (p *probe) joinGroup(version int16) *kmsg.JoinGroupResponse {
	subscription, _ := p.blobs()
	req := kmsg.NewJoinGroupRequest()
	req.GroupID, req.ProtocolType, req.SessionTimeoutMs, req.RebalanceTimeoutMs = p.Group, "consumer", 30_000, 30_000
	req.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription}}
	req.Reason = wire.Some("a probe")
	code := func(r *kmsg.JoinGroupResponse) wire.ErrorCode { return r.ErrorCode }
	if version >= 4 {
		resp := settle(p.conn, version, req, code)
		equal(p.t, "the first answer", resp.ErrorCode, kmsg.CodeMemberIDRequired)
		req.MemberID = resp.MemberID
	}
	resp := succeed(p.conn, version, req, code)
	if !strings.HasPrefix(resp.MemberID, clientID+"-") || resp.Leader != resp.MemberID || resp.GenerationID != 1 ||
		resp.ProtocolName.V != "range" || len(resp.Members) != 1 || !slices.Equal(resp.Members[0].Metadata, subscription) {
		p.t.Fatalf("got %+v, want to lead generation 1 alone", resp)
	}
	return resp
}

func (p *probe) syncGroup(version int16, joined *kmsg.JoinGroupResponse) {
	_, assignment := p.blobs()
	req := kmsg.NewSyncGroupRequest()
	req.GroupID, req.GenerationID, req.MemberID = p.Group, joined.GenerationID, joined.MemberID
	req.ProtocolType, req.ProtocolName = wire.Some("consumer"), joined.ProtocolName
	req.Assignments = []kmsg.SyncGroupRequestAssignment{{MemberID: joined.MemberID, Assignment: assignment}}
	resp := succeed(p.conn, version, req, func(r *kmsg.SyncGroupResponse) wire.ErrorCode { return r.ErrorCode })
	equal(p.t, "the assignment", string(resp.Assignment), string(assignment))
}

// member makes a stable group in generation 1, and returns the id of its one member.
func (p *probe) member() string {
	joined := p.joinGroup(p.newest(kmsg.KeyJoinGroup))
	p.syncGroup(p.newest(kmsg.KeySyncGroup), joined)
	return joined.MemberID
}

func (p *probe) heartbeat(version int16) {
	req := kmsg.NewHeartbeatRequest()
	req.GroupID, req.MemberID, req.GenerationID = p.Group, p.member(), 1
	equal(p.t, "the answer", send[*kmsg.HeartbeatResponse](p.conn, version, req).ErrorCode, kmsg.CodeNone)
	req.GenerationID++
	equal(p.t, "the answer to a wrong generation", send[*kmsg.HeartbeatResponse](p.conn, version, req).ErrorCode, kmsg.CodeIllegalGeneration)
}

func (p *probe) leaveGroup(version int16) {
	req := kmsg.NewLeaveGroupRequest()
	req.GroupID = p.Group
	req.SetMember(version, kmsg.LeaveGroupRequestMemberIdentity{MemberID: p.member(), Reason: wire.Some("a probe")})
	grouptest.Check(p.t, send[*kmsg.LeaveGroupResponse](p.conn, version, req).Err())
	equal(p.t, "the answer to leaving twice", send[*kmsg.LeaveGroupResponse](p.conn, version, req).Err(), kmsg.CodeUnknownMemberID.Err())
}

func (p *probe) describeGroups(version int16) {
	memberID := p.member()
	subscription, assignment := p.blobs()
	req := kmsg.NewDescribeGroupsRequest()
	req.Groups = []string{p.Group}
	g := succeed(p.conn, version, req, func(r *kmsg.DescribeGroupsResponse) wire.ErrorCode { return r.Groups[0].ErrorCode }).Groups[0]
	equal(p.t, "the group", [...]string{g.GroupID, g.GroupState, g.ProtocolType, g.ProtocolData}, [...]string{p.Group, "Stable", "consumer", "range"})
	m := g.Members[0]
	equal(p.t, "the member", [...]string{m.MemberID, m.ClientID, string(m.MemberMetadata), string(m.MemberAssignment)},
		[...]string{memberID, clientID, string(subscription), string(assignment)})
}

func (p *probe) listGroups(version int16) {
	p.member()
	resp := succeed(p.conn, version, kmsg.NewListGroupsRequest(), func(r *kmsg.ListGroupsResponse) wire.ErrorCode { return r.ErrorCode })
	if !slices.ContainsFunc(resp.Groups, func(g kmsg.ListGroupsResponseListedGroup) bool {
		return g.GroupID == p.Group && g.ProtocolType == "consumer" && (version < 4 || g.GroupState == "Stable") && (version < 5 || g.GroupType == "classic")
	}) {
		p.t.Errorf("%s is not a stable classic group in %+v", p.Group, resp.Groups)
	}
}

func (p *probe) deleteGroups(version int16) {
	p.Commit(1, 42)
	req := kmsg.NewDeleteGroupsRequest()
	req.GroupsNames = []string{p.Group}
	resp := succeed(p.conn, version, req, func(r *kmsg.DeleteGroupsResponse) wire.ErrorCode { return r.Results[0].ErrorCode })
	equal(p.t, "the deleted group", resp.Results[0].GroupID, p.Group)
	equal(p.t, "its offset", p.committed().CommittedOffset, -1)
}
