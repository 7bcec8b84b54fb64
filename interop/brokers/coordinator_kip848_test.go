package brokers

import (
	"slices"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

type duelConsumer struct {
	id            string
	instanceID    wire.Null[string]
	epoch         int32
	previousEpoch int32
	owned         []kmsg.ConsumerGroupHeartbeatRequestTopicPartitions
}

// askBoth is ask for a request that is the same for both sides.
func (d *duel) askBoth(version int16, req wire.Request, learn func([2]wire.Response)) {
	d.ask(version, clientID, func(int) wire.Request { return req }, learn)
}

func (d *duel) consumerHeartbeat() {
	c := oneOf(d, d.consumers...)
	req := kmsg.NewConsumerGroupHeartbeatRequest()
	req.GroupID = d.group
	req.MemberID = c.id
	req.InstanceID = c.instanceID
	req.MemberEpoch = c.epoch
	switch {
	case d.chance(7):
		req.MemberEpoch = oneOf(d, kmsg.MemberEpochLeave, kmsg.MemberEpochLeaveStatic)
	case d.chance(8):
		req.MemberEpoch = oneOf(d, c.previousEpoch, c.previousEpoch, c.epoch+1, kmsg.MemberEpochJoin)
	}
	joins := req.MemberEpoch == kmsg.MemberEpochJoin
	if joins {
		req.TopicPartitions.Valid = true
	} else if d.chance(75) {
		req.TopicPartitions = wire.Some(c.owned)
	}
	if joins || d.chance(15) {
		d.subscribe(req)
	}
	d.spoilHeartbeat(req)
	// A new member that names no topic does not raise the epoch. If an assignment is due, Kafka then
	// goes on believing that all members subscribe to the same topics, and assigns wrongly.
	if req.MemberEpoch == kmsg.MemberEpochJoin && len(req.SubscribedTopicNames.V) == 0 && d.consumerGroupState() == "Assigning" {
		req.SubscribedTopicNames = wire.Some([]string{d.topics[0].name})
	}
	version := d.version(0, 1)
	if req.SubscribedTopicRegex.Valid || req.MemberID == "" {
		version = 1
	}
	d.askBoth(version, req, func(both [2]wire.Response) {
		d.learnHeartbeat(c, both[ours].(*kmsg.ConsumerGroupHeartbeatResponse))
	})
}

func (d *duel) subscribe(req *kmsg.ConsumerGroupHeartbeatRequest) {
	req.RebalanceTimeoutMs = longTimeoutMs
	if d.pattern == "" { // or a short timeout would race with Kafka's matching
		req.RebalanceTimeoutMs = d.timeoutMs(8)
	}
	req.SubscribedTopicNames.Valid = true
	for i, percent := range []int{80, 50, 30} {
		if d.chance(percent) {
			req.SubscribedTopicNames.V = append(req.SubscribedTopicNames.V, d.topics[i].name)
		}
	}
	if d.pattern != "" && d.chance(70) {
		req.SubscribedTopicRegex = wire.Some(oneOf(d, d.pattern, d.pattern, ""))
		if d.chance(50) {
			req.SubscribedTopicNames = wire.Null[[]string]{}
		}
	}
	if d.chance(20) {
		req.RackID = wire.Some(oneOf(d, "north", "south"))
	}
	// Many assignments are uniform, and ours is not Kafka's. For a single member there is only one.
	req.ServerAssignor = wire.Some("range")
	if len(d.consumers) == 1 && !req.InstanceID.Valid {
		req.ServerAssignor = oneOf(d, req.ServerAssignor, wire.Some("uniform"), wire.Null[string]{})
	}
}

func (d *duel) spoilHeartbeat(req *kmsg.ConsumerGroupHeartbeatRequest) {
	switch d.random.IntN(120) {
	case 0:
		req.GroupID = " "
	case 1:
		req.MemberID = ""
	case 2:
		req.InstanceID = wire.Some("")
	case 3:
		req.RackID = wire.Some("")
	case 4:
		req.RebalanceTimeoutMs = -1
	case 5:
		req.MemberEpoch = -3
	case 6:
		req.ServerAssignor = wire.Some("sticky")
	case 7:
		req.SubscribedTopicRegex = wire.Some("[")
	case 8:
		req.TopicPartitions = wire.Some([]kmsg.ConsumerGroupHeartbeatRequestTopicPartitions{{TopicID: d.topics[0].id, Partitions: []int32{0, 4}}})
	case 9:
		req.SubscribedTopicNames = wire.Null[[]string]{}
	case 10, 11:
		if req.MemberEpoch != kmsg.MemberEpochJoin {
			req.InstanceID = d.instanceID()
		}
	}
}

func (d *duel) learnHeartbeat(c *duelConsumer, resp *kmsg.ConsumerGroupHeartbeatResponse) {
	isOut := resp.MemberEpoch < 0 || slices.Contains([]wire.ErrorCode{
		kmsg.CodeUnknownMemberID, kmsg.CodeFencedMemberEpoch, kmsg.CodeFencedInstanceID, kmsg.CodeGroupIDNotFound,
	}, resp.ErrorCode)
	switch {
	case isOut:
		c.epoch = kmsg.MemberEpochJoin
		c.owned = nil
		if resp.MemberEpoch < 0 && d.chance(70) {
			c.id = d.fresh("m") // a restart
		}
	case resp.ErrorCode != kmsg.CodeNone || d.chance(5): // or the response is lost
	default:
		if resp.MemberEpoch != c.epoch {
			c.previousEpoch = c.epoch
		}
		c.epoch = resp.MemberEpoch
		if resp.Assignment.Valid {
			c.owned = nil
			for _, t := range resp.Assignment.V.TopicPartitions {
				c.owned = append(c.owned, kmsg.ConsumerGroupHeartbeatRequestTopicPartitions(t))
			}
		}
	}
}

func (d *duel) expelConsumer() {
	req := &kmsg.LeaveGroupRequest{GroupID: d.group}
	for range oneOf(d, 1, 2) {
		c := oneOf(d, d.consumers...)
		req.Members = append(req.Members, kmsg.LeaveGroupRequestMemberIdentity{MemberID: oneOf(d, c.id, ""), GroupInstanceID: c.instanceID})
	}
	d.askBoth(5, req, nil)
}
