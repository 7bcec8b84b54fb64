package brokers

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// The start of a name, up to its dot, says what the user may do with the topic, group or transactional id.
// Besides one for each operation, there are these.
const (
	everything  = "All"
	nothing     = "None"
	undescribed = "Blind" // everything but Describe
)

var (
	operations = []proxy.Operation{
		proxy.Read, proxy.Write, proxy.Create, proxy.Delete, proxy.Alter, proxy.Describe, proxy.DescribeConfigs, proxy.AlterConfigs,
	}
	grants = func() []string {
		grants := []string{everything, nothing, undescribed}
		for _, op := range operations {
			grants = append(grants, op.String())
		}
		return grants
	}()
)

// named returns one name with the ending for each grant.
func named(ending string) (names []string) {
	for _, grant := range grants {
		names = append(names, grant+"."+ending)
	}
	return names
}

// implies reports whether an ACL that allows one operation also allows the other.
func implies(granted string, op proxy.Operation) bool {
	switch op {
	case proxy.Describe:
		return slices.Contains([]string{"Describe", "Read", "Write", "Delete", "Alter"}, granted)
	case proxy.DescribeConfigs:
		return granted == "DescribeConfigs" || granted == "AlterConfigs"
	}
	return granted == op.String()
}

// allows is the gateway's policy.
func (c *comparison) allows(op proxy.Operation, kind proxy.Kind, name string) bool {
	if kind == proxy.Cluster {
		return implies(c.onCluster.String(), op)
	}
	if kind == proxy.Topic && c.lostTopics {
		return false
	}
	grant, _, _ := strings.Cut(name, ".")
	return grant == everything || grant == undescribed && op != proxy.Describe || implies(grant, op)
}

func aclFor(resourceType int8, name string, operation, permission int8) kmsg.CreateACLsRequestACLCreation {
	acl := kmsg.CreateACLsRequestACLCreation{
		ResourceType: resourceType, ResourceName: name, ResourcePatternType: kmsg.ACLPatternPrefixed,
		Principal: "User:" + User, Host: "*", Operation: operation, PermissionType: permission,
	}
	if resourceType == kmsg.ACLResourceCluster {
		acl.ResourcePatternType = kmsg.ACLPatternLiteral
	}
	return acl
}

// setACLs gives the broker the same rules as allows, and waits until it has them.
func (c *comparison) setACLs() {
	create := kmsg.NewCreateACLsRequest()
	for _, resource := range []int8{kmsg.ACLResourceTopic, kmsg.ACLResourceGroup, kmsg.ACLResourceTransactionalID} {
		create.Creations = append(create.Creations,
			aclFor(resource, everything+".", kmsg.ACLOperationAll, kmsg.ACLPermissionAllow),
			aclFor(resource, undescribed+".", kmsg.ACLOperationAll, kmsg.ACLPermissionAllow),
			aclFor(resource, undescribed+".", kmsg.ACLOperationDescribe, kmsg.ACLPermissionDeny))
		for _, op := range operations {
			create.Creations = append(create.Creations, aclFor(resource, op.String()+".", int8(op), kmsg.ACLPermissionAllow))
		}
	}
	if c.onCluster != 0 {
		create.Creations = append(create.Creations, aclFor(kmsg.ACLResourceCluster, proxy.ClusterName, int8(c.onCluster), kmsg.ACLPermissionAllow))
	}
	awaitCount := func(want int) {
		all := &kmsg.DescribeACLsRequest{ResourceTypeFilter: kmsg.ACLResourceAny, PatternTypeFilter: kmsg.ACLPatternAny, Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionAny}
		grouptest.Eventually(c.t, "the broker has the ACLs", func() bool {
			count := 0
			for _, resource := range c.acls.set(all).(*kmsg.DescribeACLsResponse).Resources {
				count += len(resource.ACLs)
			}
			return count == want
		})
	}
	c.acls.set(&kmsg.DeleteACLsRequest{Filters: []kmsg.DeleteACLsRequestFilter{{
		ResourceTypeFilter: kmsg.ACLResourceAny, PatternTypeFilter: kmsg.ACLPatternAny, Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionAny,
	}}})
	awaitCount(0)
	c.acls.set(create)
	awaitCount(len(create.Creations))
}

// set sends a request as the administrator, until its answer has no error.
func (s *side) set(req wire.Request) wire.Response {
	s.t.Helper()
	version := s.offered[req.APIKey()].hi
	if req.APIKey() == kmsg.KeyAddPartitionsToTxn {
		version = 3 // the later ones are for brokers
	}
	return succeed(s.admin, version, atVersion(req, version), func(resp wire.Response) wire.ErrorCode {
		code := firstError(reflect.ValueOf(resp).Elem())
		if code == kmsg.CodeConcurrentTransactions {
			return kmsg.CodeCoordinatorLoadInProgress // which is tried again
		}
		return code
	})
}

// sceneSet is the record set that is produced, the same for both sides.
var sceneSet = func() []byte {
	var batch record.Builder
	batch.Add(time.Now().UnixMilli(), nil, []byte("value"))
	set, err := batch.AppendTo(nil)
	if err != nil {
		panic(err)
	}
	return set
}()

// setScene gives both brokers the same topics, and groups and transactions that use denied ones.
func (c *comparison) setScene() {
	c.setACLs()
	for _, s := range []*side{c.acls, c.gateway} {
		create := &kmsg.CreateTopicsRequest{TimeoutMs: timeoutMs}
		for _, name := range slices.Concat(named("t"), []string{"All.doomed", "Delete.doomed", "None.doomed", "All.matched", "None.matched"}) {
			topic := kmsg.Add(&create.Topics)
			topic.Name, topic.NumPartitions, topic.ReplicationFactor = name, 2, 1
		}
		for _, topic := range s.set(create).(*kmsg.CreateTopicsResponse).Topics {
			s.ids[topic.Name] = topic.TopicID
		}
		s.set(s.listOffsets(named("t")...)) // which waits for the leaders, and changes nothing
		s.set(s.produce(named("t")...))
		for keyType, key := range []string{"All.g", "All.x", fmt.Sprint("All.g:", s.ids["All.t"], ":0")} {
			s.set(&kmsg.FindCoordinatorRequest{KeyType: int8(keyType), CoordinatorKeys: []string{key}})
		}
		for _, group := range named("g") {
			s.set(s.commit(group, named("t")...))
		}
		s.set(s.alterShareOffsets("All.share-offsets", named("t")...))
		for _, topic := range []string{"All.t", "None.t"} {
			s.addMembers(topic)
		}
		for _, id := range named("open") {
			producer := s.set(initProducer(id)).(*kmsg.InitProducerIDResponse)
			add := addPartitions(id, "All.t", "None.t")
			add.V3AndBelowProducerID, add.V3AndBelowProducerEpoch = producer.ProducerID, producer.ProducerEpoch
			s.set(add)
		}
	}
}

// addMembers makes a group of each type that reads the topic, such as "All.share-None.t".
func (s *side) addMembers(topic string) {
	consumer := consumerJoin("All.consumer-"+topic, topic)
	grouptest.Eventually(s.t, "the consumer has its topic", func() bool {
		resp := s.set(consumer).(*kmsg.ConsumerGroupHeartbeatResponse)
		consumer.MemberEpoch = resp.MemberEpoch
		return len(resp.Assignment.V.TopicPartitions) > 0
	})
	share := shareJoin("All.share-"+topic, topic)
	grouptest.Eventually(s.t, "the share consumer has its topic", func() bool {
		resp := s.set(share).(*kmsg.ShareGroupHeartbeatResponse)
		share.MemberEpoch = resp.MemberEpoch
		return len(resp.Assignment.V.TopicPartitions) > 0
	})
	streams := streamsJoin("All.streams-"+topic, topic)
	grouptest.Eventually(s.t, "the application has its tasks", func() bool {
		resp := s.set(streams).(*kmsg.StreamsGroupHeartbeatResponse)
		streams = kmsg.NewStreamsGroupHeartbeatRequest()
		streams.GroupID, streams.MemberID, streams.MemberEpoch = "All.streams-"+topic, resp.MemberID, resp.MemberEpoch
		return len(resp.ActiveTasks.V) > 0
	})

	subscription, err := kcodec.AppendPrefixed(nil, &kmsg.ConsumerProtocolSubscription{Topics: []string{topic}, GenerationID: -1}, 0)
	grouptest.Check(s.t, err)
	join := &kmsg.JoinGroupRequest{
		GroupID: "All.classic-" + topic, GroupInstanceID: wire.Some("static"), SessionTimeoutMs: 600_000, RebalanceTimeoutMs: 600_000,
		ProtocolType: "consumer", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription}},
	}
	joined := s.set(join).(*kmsg.JoinGroupResponse)
	s.set(&kmsg.SyncGroupRequest{
		GroupID: join.GroupID, GenerationID: joined.GenerationID, MemberID: joined.MemberID, GroupInstanceID: join.GroupInstanceID,
		ProtocolType: joined.ProtocolType, ProtocolName: joined.ProtocolName,
	})
}

// The requests that both the scene and the stories make. They have the fields of all versions.

const sceneMember = "AAAAAAAAAAAAAAAAAAAAAg"

func (s *side) produce(topics ...string) *kmsg.ProduceRequest {
	req := &kmsg.ProduceRequest{Acks: kmsg.AcksAll, TimeoutMs: timeoutMs}
	for _, name := range topics {
		topic := kmsg.Add(&req.TopicData)
		topic.Name, topic.TopicID = name, s.ids[name]
		kmsg.Add(&topic.PartitionData).Records = sceneSet
	}
	return req
}

func (s *side) listOffsets(topics ...string) *kmsg.ListOffsetsRequest {
	req := kmsg.NewListOffsetsRequest()
	req.ReplicaID = kmsg.ReplicaIDConsumer
	for _, name := range topics {
		topic := kmsg.Add(&req.Topics)
		topic.Name = name
		for index := range int32(2) {
			partition := kmsg.Add(&topic.Partitions)
			partition.PartitionIndex, partition.Timestamp = index, kmsg.TimestampLatest
		}
	}
	return req
}

func (s *side) commit(group string, topics ...string) *kmsg.OffsetCommitRequest {
	req := kmsg.NewOffsetCommitRequest()
	req.GroupID = group
	for _, name := range topics {
		topic := kmsg.Add(&req.Topics)
		topic.Name, topic.TopicID = name, s.ids[name]
		kmsg.Add(&topic.Partitions).CommittedOffset = 1
	}
	return req
}

func (s *side) alterShareOffsets(group string, topics ...string) *kmsg.AlterShareGroupOffsetsRequest {
	req := &kmsg.AlterShareGroupOffsetsRequest{GroupID: group}
	for _, name := range topics {
		topic := kmsg.Add(&req.Topics)
		topic.TopicName = name
		kmsg.Add(&topic.Partitions)
	}
	return req
}

func initProducer(id string) *kmsg.InitProducerIDRequest {
	req := kmsg.NewInitProducerIDRequest()
	req.TransactionalID, req.TransactionTimeoutMs = wire.Some(id), 600_000
	return req
}

func addPartitions(id string, topics ...string) *kmsg.AddPartitionsToTxnRequest {
	req := &kmsg.AddPartitionsToTxnRequest{V3AndBelowTransactionalID: id}
	for _, name := range topics {
		req.V3AndBelowTopics = append(req.V3AndBelowTopics, kmsg.AddPartitionsToTxnRequestTopic{Name: name, Partitions: []int32{1}})
	}
	return req
}

func consumerJoin(group string, topics ...string) *kmsg.ConsumerGroupHeartbeatRequest {
	req := kmsg.NewConsumerGroupHeartbeatRequest()
	req.GroupID, req.MemberID, req.RebalanceTimeoutMs = group, sceneMember, 600_000
	req.SubscribedTopicNames, req.TopicPartitions.Valid = wire.Some(topics), true
	return req
}

func shareJoin(group string, topics ...string) *kmsg.ShareGroupHeartbeatRequest {
	return &kmsg.ShareGroupHeartbeatRequest{GroupID: group, MemberID: sceneMember, SubscribedTopicNames: wire.Some(topics)}
}

func streamsJoin(group string, topics ...string) *kmsg.StreamsGroupHeartbeatRequest {
	req := kmsg.NewStreamsGroupHeartbeatRequest()
	req.GroupID, req.MemberID, req.RebalanceTimeoutMs, req.ProcessID = group, sceneMember, 600_000, wire.Some("process")
	req.ActiveTasks.Valid, req.StandbyTasks.Valid, req.WarmupTasks.Valid, req.Topology.Valid = true, true, true, true
	subtopology := kmsg.Add(&req.Topology.V.Subtopologies)
	subtopology.SubtopologyID, subtopology.SourceTopics = "s", topics
	return req
}
