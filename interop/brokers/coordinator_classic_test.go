package brokers

import (
	"fmt"
	"slices"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

type duelClassic struct {
	id         [2]string // on each side
	formerID   [2]string
	instanceID wire.Null[string]
	generation int32
	protocols  []string
	protocol   string      // that was chosen
	led        [2][]string // the ids that it was given as the leader
	mustSync   bool
	mustJoin   bool
	call       *duelCall // its last JoinGroup or SyncGroup
}

func (c *duelClassic) waits() bool { return c.call != nil && c.call.ours == nil }

func (d *duel) followClassicProtocol() {
	c := oneOf(d, d.classics...)
	for range 3 {
		if c.waits() {
			c = oneOf(d, d.classics...)
		}
	}
	switch {
	case c.waits() && d.chance(80):
		d.commit()
	case c.id[ours] == "" || c.mustJoin:
		d.join(c)
	case c.mustSync:
		d.sync(c)
	default:
		d.heartbeat(c)
	}
}

// claim returns who c says that it is, which is sometimes wrong.
func (d *duel) claim(c *duelClassic) (id [2]string, instanceID wire.Null[string], generation int32) {
	id, instanceID, generation = c.id, c.instanceID, c.generation
	switch d.random.IntN(40) {
	case 0:
		id = c.formerID
	case 1:
		id = [2]string{"nobody", "nobody"}
	case 2:
		id = [2]string{}
	case 3:
		instanceID = d.instanceID()
	case 4, 5:
		generation += oneOf[int32](d, -1, 1)
	}
	return id, instanceID, generation
}

func (c *duelClassic) learn(code wire.ErrorCode) {
	switch code {
	case kmsg.CodeUnknownMemberID, kmsg.CodeFencedInstanceID:
		c.forgetID()
	case kmsg.CodeRebalanceInProgress, kmsg.CodeIllegalGeneration:
		c.mustJoin = true
	}
}

func (c *duelClassic) forgetID() {
	if c.id[ours] != "" {
		c.formerID = c.id
	}
	c.id = [2]string{}
}

func (d *duel) join(c *duelClassic) {
	if d.chance(4) {
		c.forgetID() // a restart
	}
	if d.chance(8) {
		c.protocols = oneOf(d, []string{"a", "b"}, []string{"b", "a"}, []string{"b", "a"}, []string{"b"}, []string{"c"}, nil)
	}
	id, instanceID, _ := d.claim(c)
	if id[ours] != "" && d.consumerGroupState() == "Empty" {
		id = [2]string{} // Kafka would lose sight of the group, with its offsets
	}
	version := d.version(0, 9)
	if instanceID.Valid {
		version = d.version(5, 9)
	}
	req := kmsg.JoinGroupRequest{
		GroupID: d.groupID(), GroupInstanceID: instanceID, ProtocolType: "consumer",
		SessionTimeoutMs: longTimeoutMs, RebalanceTimeoutMs: d.timeoutMs(8),
	}
	getsInvitation := id[ours] == "" && !instanceID.Valid && version >= 4
	if !getsInvitation { // nothing would show when it has expired
		req.SessionTimeoutMs = d.timeoutMs(4)
	}
	switch d.random.IntN(50) {
	case 0:
		req.SessionTimeoutMs = oneOf[int32](d, shortTimeoutMs-1, longTimeoutMs+1)
	case 1:
		req.ProtocolType = oneOf(d, "", "connect")
	}
	subscription := kmsg.ConsumerProtocolSubscription{Topics: []string{d.topics[0].name}}
	if d.chance(8) {
		subscription.UserData = []byte("news")
	}
	metadata, err := kcodec.AppendPrefixed(nil, &subscription, 0)
	d.check(err)
	for _, name := range c.protocols {
		req.Protocols = append(req.Protocols, kmsg.JoinGroupRequestProtocol{Name: name, Metadata: metadata})
	}
	c.call = d.ask(version, d.fresh("c"), func(side int) wire.Request {
		own := req
		own.MemberID = id[side]
		return &own
	}, c.learnJoin)
}

func (c *duelClassic) learnJoin(both [2]wire.Response) {
	resp := both[ours].(*kmsg.JoinGroupResponse)
	c.learn(resp.ErrorCode)
	if resp.ErrorCode == kmsg.CodeInconsistentGroupProtocol {
		c.protocols = []string{"a", "b"}
	}
	if resp.ErrorCode != kmsg.CodeNone && resp.ErrorCode != kmsg.CodeMemberIDRequired {
		return
	}
	c.generation = resp.GenerationID
	c.protocol = resp.ProtocolName.V
	c.mustSync = resp.ErrorCode == kmsg.CodeNone
	c.mustJoin = !c.mustSync
	for side, resp := range both {
		joined := resp.(*kmsg.JoinGroupResponse)
		c.id[side] = joined.MemberID
		c.led[side] = nil
		for _, m := range joined.Members {
			c.led[side] = append(c.led[side], m.MemberID)
		}
	}
}

func (d *duel) consumerGroupState() string {
	resp := d.askModel(1, &kmsg.ConsumerGroupDescribeRequest{GroupIDs: []string{d.group}})
	return resp.(*kmsg.ConsumerGroupDescribeResponse).Groups[0].GroupState
}

func (d *duel) sync(c *duelClassic) {
	id, instanceID, generation := d.claim(c)
	version := d.version(0, 5)
	if instanceID.Valid {
		version = d.version(3, 5)
	}
	req := kmsg.SyncGroupRequest{
		GroupID: d.groupID(), GroupInstanceID: instanceID, GenerationID: generation,
		ProtocolType: wire.Some("consumer"), ProtocolName: wire.Some(c.protocol),
	}
	if d.chance(5) {
		req.ProtocolName = oneOf(d, wire.Some("z"), wire.Null[string]{})
	}
	led := c.led
	if d.chance(5) {
		led = [2][]string{}
	}
	c.call = d.ask(version, clientID, func(side int) wire.Request {
		own := req
		own.MemberID = id[side]
		for _, member := range led[side] {
			assignment := fmt.Append(nil, withoutUUIDs(member), "@", generation)
			own.Assignments = append(own.Assignments, kmsg.SyncGroupRequestAssignment{MemberID: member, Assignment: assignment})
		}
		return &own
	}, func(both [2]wire.Response) {
		c.mustSync = false
		c.learn(both[ours].(*kmsg.SyncGroupResponse).ErrorCode)
	})
}

func (d *duel) heartbeat(c *duelClassic) {
	id, instanceID, generation := d.claim(c)
	version := d.version(0, 4)
	if instanceID.Valid {
		version = d.version(3, 4)
	}
	group := d.groupID()
	d.ask(version, clientID, func(side int) wire.Request {
		return &kmsg.HeartbeatRequest{GroupID: group, MemberID: id[side], GroupInstanceID: instanceID, GenerationID: generation}
	}, func(both [2]wire.Response) { c.learn(both[ours].(*kmsg.HeartbeatResponse).ErrorCode) })
}

func (d *duel) leaveClassic() {
	version := d.version(0, 5)
	group := d.groupID()
	requests := [2]*kmsg.LeaveGroupRequest{{GroupID: group}, {GroupID: group}}
	for range oneOf(d, 1, 1, 2) {
		id, instanceID, _ := d.claim(oneOf(d, d.classics...))
		if instanceID.Valid && d.chance(50) {
			id = [2]string{}
		}
		for side, req := range requests {
			if version < 3 {
				req.MemberID = id[side]
			} else {
				req.Members = append(req.Members, kmsg.LeaveGroupRequestMemberIdentity{MemberID: id[side], GroupInstanceID: instanceID})
			}
		}
	}
	d.ask(version, clientID, func(side int) wire.Request { return requests[side] }, nil)
}

// expelStranger removes a member that no client knows itself as, such as one left by a restart.
// The group would otherwise fill up with them.
func (d *duel) expelStranger() {
	describe := &kmsg.DescribeGroupsRequest{Groups: []string{d.group}}
	var members [2][]kmsg.DescribeGroupsResponseDescribedGroupMember
	members[ours] = d.askModel(5, describe).(*kmsg.DescribeGroupsResponse).Groups[0].Members
	members[kafkas] = send[*kmsg.DescribeGroupsResponse](d.admin, 5, describe).Groups[0].Members
	for _, list := range members {
		sortBy(list, func(m kmsg.DescribeGroupsResponseDescribedGroupMember) string { return m.MemberID })
	}
	i := slices.IndexFunc(members[ours], func(m kmsg.DescribeGroupsResponseDescribedGroupMember) bool {
		return !slices.ContainsFunc(d.classics, func(c *duelClassic) bool { return c.id[ours] == m.MemberID })
	})
	if i < 0 {
		d.followClassicProtocol()
		return
	}
	d.ask(2, clientID, func(side int) wire.Request {
		return &kmsg.LeaveGroupRequest{GroupID: d.group, MemberID: members[side][i].MemberID}
	}, nil)
}
