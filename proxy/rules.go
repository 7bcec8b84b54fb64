package proxy

import (
	"cmp"
	"reflect"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// This file says how a broker authorizes each API. Its sources are Kafka's KafkaApis, ControllerApis,
// AclApis and ConfigHelper.

// A rule says which permissions the requests of an API need.
type rule struct {
	cluster                   Operation // is needed on the cluster first, if not 0
	topic, group, transaction Operation // is needed on each name of that kind; 0 means Describe
	open                      bool      // the request needs no permission, and is not read
	asksMore                  bool      // an entry may need more than that: see guard.entry and judge.deadLetterTopic
	reply                     reply
}

// A reply says what the response of an API can show.
type reply uint8

const (
	lists     reply = iota // names that were not asked for; those that the client may not describe are left out
	echoes                 // only the request's names
	details                // the request's names, with details that need another permission
	describes              // groups, each of which is refused if it uses a topic that the client may not describe
	assigns                // topic ids, which the broker sends only once
	fetches                // the topics of a session, which the client must still be allowed to read
)

// operation returns what a request needs on a name of the kind.
func (r *rule) operation(kind Kind) Operation {
	var op Operation
	switch kind {
	case Topic:
		op = r.topic
	case Group:
		op = r.group
	case TransactionalID:
		op = r.transaction
	default: // a broker's configs need on the cluster what a topic's do on the topic
		return cmp.Or(r.cluster, r.topic, clusterAction)
	}
	if op == 0 {
		return Describe
	}
	return op
}

// shownOperation returns what a client needs to see a name of the kind in a response.
func (r *rule) shownOperation(kind Kind) Operation {
	if r.reply == fetches || kind == OtherResource {
		return r.operation(kind)
	}
	return Describe
}

var (
	// closed is for what brokers and controllers ask of each other, and for what a gateway cannot judge.
	closed = rule{cluster: clusterAction}
	// followerFetch is for a Fetch that claims to come from a broker.
	followerFetch = rule{topic: clusterAction, reply: fetches}

	open   = rule{open: true, reply: echoes}
	member = rule{group: Read, reply: echoes}
)

// rules has one for every API. The zero rule means that there is none.
var rules = [...]rule{
	kmsg.KeyAPIVersions:               open,
	kmsg.KeySASLHandshake:             open,
	kmsg.KeySASLAuthenticate:          open,
	kmsg.KeyDescribeCluster:           open,
	kmsg.KeyGetTelemetrySubscriptions: open,
	kmsg.KeyPushTelemetry:             open,

	kmsg.KeyMetadata:                {topic: Describe, asksMore: true},
	kmsg.KeyDescribeTopicPartitions: {topic: Describe},
	kmsg.KeyProduce:                 {topic: Write, transaction: Write, reply: echoes},
	kmsg.KeyFetch:                   {topic: Read, reply: fetches},
	kmsg.KeyListOffsets:             {topic: Describe, reply: echoes},
	kmsg.KeyOffsetForLeaderEpoch:    {topic: Describe, reply: echoes},
	kmsg.KeyDescribeProducers:       {topic: Read, reply: echoes},
	kmsg.KeyCreateTopics:            {topic: Create, reply: details},
	kmsg.KeyCreatePartitions:        {topic: Alter, reply: echoes},
	kmsg.KeyDeleteTopics:            {topic: Delete, asksMore: true, reply: echoes},
	kmsg.KeyDeleteRecords:           {topic: Delete, reply: echoes},
	kmsg.KeyDescribeConfigs:         {topic: DescribeConfigs, group: DescribeConfigs, reply: details},
	kmsg.KeyAlterConfigs:            {topic: AlterConfigs, group: AlterConfigs, asksMore: true, reply: echoes},
	kmsg.KeyIncrementalAlterConfigs: {topic: AlterConfigs, group: AlterConfigs, asksMore: true, reply: echoes},

	kmsg.KeyFindCoordinator:        {group: Describe, transaction: Describe, reply: echoes},
	kmsg.KeyJoinGroup:              member,
	kmsg.KeySyncGroup:              member,
	kmsg.KeyHeartbeat:              member,
	kmsg.KeyLeaveGroup:             member,
	kmsg.KeyConsumerGroupHeartbeat: {group: Read, topic: Describe, reply: assigns},
	kmsg.KeyOffsetCommit:           {group: Read, topic: Read, reply: echoes},
	kmsg.KeyOffsetFetch:            {group: Describe, topic: Describe},
	kmsg.KeyOffsetDelete:           {group: Delete, topic: Read, reply: echoes},
	kmsg.KeyListGroups:             {group: Describe},
	kmsg.KeyDescribeGroups:         {group: Describe, reply: details},
	kmsg.KeyConsumerGroupDescribe:  {group: Describe, reply: describes},
	kmsg.KeyDeleteGroups:           {group: Delete, reply: echoes},

	kmsg.KeyShareGroupHeartbeat:       {group: Read, topic: Describe, reply: assigns},
	kmsg.KeyShareFetch:                {group: Read, topic: Read, reply: fetches},
	kmsg.KeyShareAcknowledge:          {group: Read, topic: Read, reply: echoes},
	kmsg.KeyShareGroupDescribe:        {group: Describe, reply: describes},
	kmsg.KeyDescribeShareGroupOffsets: {group: Describe, topic: Describe},
	kmsg.KeyAlterShareGroupOffsets:    {group: Read, topic: Read, reply: echoes},
	kmsg.KeyDeleteShareGroupOffsets:   {group: Delete, topic: Read, reply: echoes},

	kmsg.KeyStreamsGroupHeartbeat:                 {group: Read, topic: Describe},
	kmsg.KeyStreamsGroupDescribe:                  {group: Describe, reply: describes},
	kmsg.KeyStreamsGroupTopologyDescriptionUpdate: {group: Read, topic: Describe, reply: echoes},

	kmsg.KeyInitProducerID:       {transaction: Write, reply: echoes},
	kmsg.KeyAddPartitionsToTxn:   {transaction: Write, topic: Write, reply: echoes},
	kmsg.KeyAddOffsetsToTxn:      {transaction: Write, group: Read, reply: echoes},
	kmsg.KeyTxnOffsetCommit:      {transaction: Write, group: Read, topic: Read, reply: echoes},
	kmsg.KeyEndTxn:               {transaction: Write, reply: echoes},
	kmsg.KeyListTransactions:     {transaction: Describe},
	kmsg.KeyDescribeTransactions: {transaction: Describe},

	// Kafka asks only about the cluster here. A gateway also wants Describe on each name, so that
	// a denied name never passes.
	kmsg.KeyDescribeACLs:                 {cluster: Describe},
	kmsg.KeyDescribeLogDirs:              {cluster: Describe},
	kmsg.KeyListPartitionReassignments:   {cluster: Describe},
	kmsg.KeyDescribeUserScramCredentials: {cluster: Describe},
	kmsg.KeyDescribeQuorum:               {cluster: Describe},
	kmsg.KeyListConfigResources:          {cluster: DescribeConfigs},
	kmsg.KeyDescribeClientQuotas:         {cluster: DescribeConfigs},
	kmsg.KeyAlterClientQuotas:            {cluster: AlterConfigs},
	kmsg.KeyCreateACLs:                   {cluster: Alter},
	kmsg.KeyDeleteACLs:                   {cluster: Alter},
	kmsg.KeyAlterReplicaLogDirs:          {cluster: Alter},
	kmsg.KeyElectLeaders:                 {cluster: Alter},
	kmsg.KeyAlterPartitionReassignments:  {cluster: Alter},
	kmsg.KeyAlterUserScramCredentials:    {cluster: Alter},
	kmsg.KeyUpdateFeatures:               {cluster: Alter},
	kmsg.KeyWriteTxnMarkers:              {cluster: Alter},
	kmsg.KeyUnregisterBroker:             {cluster: Alter},
	kmsg.KeyUnregisterController:         {cluster: Alter},
	kmsg.KeyAddRaftVoter:                 {cluster: Alter},
	kmsg.KeyRemoveRaftVoter:              {cluster: Alter},

	// What these need depends on who has logged in, which only the broker knows.
	kmsg.KeyCreateDelegationToken:   closed,
	kmsg.KeyRenewDelegationToken:    closed,
	kmsg.KeyExpireDelegationToken:   closed,
	kmsg.KeyDescribeDelegationToken: closed,

	kmsg.KeyEnvelope:                   closed,
	kmsg.KeyLeaderAndISR:               closed,
	kmsg.KeyStopReplica:                closed,
	kmsg.KeyUpdateMetadata:             closed,
	kmsg.KeyControlledShutdown:         closed,
	kmsg.KeyVote:                       closed,
	kmsg.KeyBeginQuorumEpoch:           closed,
	kmsg.KeyEndQuorumEpoch:             closed,
	kmsg.KeyFetchSnapshot:              closed,
	kmsg.KeyUpdateRaftVoter:            closed,
	kmsg.KeyAlterPartition:             closed,
	kmsg.KeyBrokerRegistration:         closed,
	kmsg.KeyBrokerHeartbeat:            closed,
	kmsg.KeyControllerRegistration:     closed,
	kmsg.KeyAllocateProducerIDs:        closed,
	kmsg.KeyAssignReplicasToDirs:       closed,
	kmsg.KeyInitializeShareGroupState:  closed,
	kmsg.KeyReadShareGroupState:        closed,
	kmsg.KeyWriteShareGroupState:       closed,
	kmsg.KeyDeleteShareGroupState:      closed,
	kmsg.KeyReadShareGroupStateSummary: closed,
}

// ruleOf returns the rule of an API, which is closed if it has none.
func ruleOf(key wire.APIKey) *rule {
	if key < 0 || int(key) >= len(rules) || rules[key] == (rule{}) {
		return &closed
	}
	return &rules[key]
}

// lastClientAddPartitions is the newest version of AddPartitionsToTxn that is not for brokers alone.
const lastClientAddPartitions = 3

// ruleFor is ruleOf for one request, which may be in a form that only brokers send.
func ruleFor(req wire.Request, version int16) *rule {
	switch req := req.(type) {
	case *kmsg.FetchRequest:
		if req.ReplicaID >= 0 || req.ReplicaState.ReplicaID >= 0 {
			return &followerFetch
		}
	case *kmsg.FindCoordinatorRequest:
		if req.KeyType == kmsg.CoordinatorShare {
			return &closed
		}
	case *kmsg.AddPartitionsToTxnRequest:
		if version > lastClientAddPartitions {
			return &closed
		}
	}
	return ruleOf(req.APIKey())
}

// needsNoPermission reports whether a broker takes the names in a field of a request without
// authorizing them. A client may always give a topic up, or say that it still has one.
func needsNoPermission(s *layout.Struct, f *layout.Field) bool {
	isOwned := s.Type == reflect.TypeFor[kmsg.ConsumerGroupHeartbeatRequest]() && f.GoName == "TopicPartitions"
	return isOwned || f.GoName == "ForgottenTopicsData"
}
