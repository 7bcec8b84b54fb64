package brokers

import (
	"testing"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// testPitfalls checks what the schemas' descriptions warn of, on the newest broker.
func testPitfalls(t *testing.T, k *kafka, offered map[wire.APIKey]versionRange) {
	for name, run := range map[string]func(*probe){
		"a static member leaves with its instance id": (*probe).staticLeave,
		"missing groups":                 (*probe).missingGroups,
		"empty is not null":              (*probe).emptyIsNotNull,
		"a topic is given twice":         (*probe).topicTwice,
		"the wrong broker is expected":   (*probe).wrongBroker,
		"an idle transactional producer": (*probe).idleProducer,
	} {
		t.Run(name, func(t *testing.T) {
			p := k.newProbe(t, offered)
			p.tested.key = -1 // every request goes at its newest version
			run(p)
		})
	}
}

func (p *probe) staticLeave() {
	join := kmsg.NewConsumerGroupHeartbeatRequest()
	join.GroupID, join.MemberID, join.InstanceID, join.RebalanceTimeoutMs = p.Group, p.ownMemberID(), wire.Some("static"), timeoutMs
	join.SubscribedTopicNames, join.TopicPartitions.Valid = wire.Some([]string{p.Topic}), true
	ask[wire.Response](p, join)

	leave := kmsg.NewConsumerGroupHeartbeatRequest()
	leave.GroupID, leave.MemberID, leave.MemberEpoch = p.Group, join.MemberID, kmsg.MemberEpochLeaveStatic
	p.refused(leave, kmsg.CodeInvalidRequest)
	leave.InstanceID = join.InstanceID
	equal(p.t, "the epoch", ask[*kmsg.ConsumerGroupHeartbeatResponse](p, leave).MemberEpoch, kmsg.MemberEpochLeaveStatic)
}

// missingGroups asks about a group that does not exist, and about one of another type.
func (p *probe) missingGroups() {
	p.refused(&kmsg.ConsumerGroupDescribeRequest{GroupIDs: []string{p.Group}}, kmsg.CodeGroupIDNotFound)
	p.joinKIP848(p.newest(kmsg.KeyConsumerGroupHeartbeat))
	for _, groups := range [][]string{{"never used"}, {p.Group}} {
		req := &kmsg.DescribeGroupsRequest{Groups: groups}
		equal(p.t, "the state", expect[*kmsg.DescribeGroupsResponse](p, req, kmsg.CodeGroupIDNotFound).Groups[0].GroupState, "Dead")
		old := send[*kmsg.DescribeGroupsResponse](p.conn, 5, req).Groups[0]
		p.shows("the answer at v5", "NONE Dead", old.ErrorCode, old.GroupState)
		p.refused(&kmsg.ShareGroupDescribeRequest{GroupIDs: groups}, kmsg.CodeGroupIDNotFound)
		p.refused(&kmsg.StreamsGroupDescribeRequest{GroupIDs: groups}, kmsg.CodeGroupIDNotFound)
	}
}

func (p *probe) emptyIsNotNull() {
	idempotent := kmsg.NewInitProducerIDRequest()
	p.refused(idempotent, kmsg.CodeInvalidRequest)
	idempotent.TransactionalID.Valid = false
	equal(p.t, "whether the producer has an id", ask[*kmsg.InitProducerIDResponse](p, idempotent).ProducerID >= 0, true)

	dirs := kmsg.NewDescribeLogDirsRequest()
	equal(p.t, "the number of topics in a log directory", len(ask[*kmsg.DescribeLogDirsResponse](p, dirs).Results[0].Topics), 0)
	dirs.Topics.Valid = false
	equal(p.t, "whether null finds any", len(ask[*kmsg.DescribeLogDirsResponse](p, dirs).Results[0].Topics) > 0, true)

	quotas := kmsg.NewDescribeClientQuotasRequest()
	filter := kmsg.Add(&quotas.Components)
	filter.EntityType, filter.MatchType = "user", kmsg.QuotaMatchDefault
	p.refused(quotas, kmsg.CodeInvalidRequest)
	filter.Match.Valid = false
	ask[wire.Response](p, quotas)

	p.setShareOffset(0)
	offsets := kmsg.NewDescribeShareGroupOffsetsRequest()
	group := kmsg.Add(&offsets.Groups)
	group.GroupID = p.Group
	equal(p.t, "the number of a share group's topics", len(ask[*kmsg.DescribeShareGroupOffsetsResponse](p, offsets).Groups[0].Topics), 0)
	group.Topics.Valid = false
	equal(p.t, "their number with null", len(ask[*kmsg.DescribeShareGroupOffsetsResponse](p, offsets).Groups[0].Topics), 1)
}

func (p *probe) topicTwice() {
	topic := kmsg.CreateTopicsRequestCreatableTopic{Name: p.Topic + "-twice", NumPartitions: -1, ReplicationFactor: -1}
	p.refused(&kmsg.CreateTopicsRequest{TimeoutMs: timeoutMs, Topics: []kmsg.CreateTopicsRequestCreatableTopic{topic, topic}}, kmsg.CodeInvalidRequest)

	remove := &kmsg.DeleteTopicsRequest{TimeoutMs: timeoutMs}
	both := kmsg.Add(&remove.Topics)
	both.Name, both.TopicID = wire.Some(p.Topic), p.topicID
	p.refused(remove, kmsg.CodeInvalidRequest)
}

func (p *probe) wrongBroker() {
	req := kmsg.NewAPIVersionsRequest()
	req.ClientSoftwareName, req.ClientSoftwareVersion = "kcodec", "1"
	req.ClusterID, req.NodeID = ask[*kmsg.MetadataResponse](p, kmsg.NewMetadataRequest()).ClusterID, nodeID
	ask[wire.Response](p, req)
	req.NodeID = missingNodeID
	p.refused(req, kmsg.CodeRebootstrapRequired)
}

func (p *probe) idleProducer() {
	req := kmsg.NewInitProducerIDRequest()
	req.TransactionalID = wire.Some(p.Group + "-idle")
	p.awaitCoordinator(kmsg.CoordinatorTransaction, req.TransactionalID.V)
	p.refused(req, kmsg.CodeInvalidTransactionTimeout)
	req.TransactionTimeoutMs = timeoutMs
	ask[wire.Response](p, req)

	got := ask[*kmsg.DescribeTransactionsResponse](p, &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{req.TransactionalID.V}}).TransactionStates[0]
	p.shows("its state and start", "Empty -1", got.TransactionState, got.TransactionStartTimeMs)
	list := kmsg.NewListTransactionsRequest()
	for pattern, want := range map[string]int{p.Group + "-": 0, p.Group + "-.*": 1} {
		list.TransactionalIDPattern = wire.Some(pattern)
		equal(p.t, "the number of matches of "+pattern, len(ask[*kmsg.ListTransactionsResponse](p, list).TransactionStates), want)
	}
}
