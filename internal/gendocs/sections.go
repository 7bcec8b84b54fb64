package main

import (
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A section is one table of APIs. Every shipped API must be in one.
type section struct {
	title string
	keys  []wire.APIKey
}

var sections = []section{
	{"Connecting", []wire.APIKey{
		kmsg.KeyAPIVersions, kmsg.KeySASLHandshake, kmsg.KeySASLAuthenticate, kmsg.KeyMetadata, kmsg.KeyFindCoordinator,
		kmsg.KeyGetTelemetrySubscriptions, kmsg.KeyPushTelemetry,
	}},
	{"Producing and fetching", []wire.APIKey{
		kmsg.KeyProduce, kmsg.KeyFetch, kmsg.KeyListOffsets, kmsg.KeyOffsetForLeaderEpoch,
	}},
	{"Consumer groups", []wire.APIKey{
		kmsg.KeyJoinGroup, kmsg.KeySyncGroup, kmsg.KeyHeartbeat, kmsg.KeyLeaveGroup, kmsg.KeyConsumerGroupHeartbeat,
		kmsg.KeyOffsetCommit, kmsg.KeyOffsetFetch, kmsg.KeyOffsetDelete,
		kmsg.KeyListGroups, kmsg.KeyDescribeGroups, kmsg.KeyConsumerGroupDescribe, kmsg.KeyDeleteGroups,
	}},
	{"Share groups", []wire.APIKey{
		kmsg.KeyShareGroupHeartbeat, kmsg.KeyShareFetch, kmsg.KeyShareAcknowledge, kmsg.KeyShareGroupDescribe,
		kmsg.KeyDescribeShareGroupOffsets, kmsg.KeyAlterShareGroupOffsets, kmsg.KeyDeleteShareGroupOffsets,
	}},
	{"Streams groups", []wire.APIKey{
		kmsg.KeyStreamsGroupHeartbeat, kmsg.KeyStreamsGroupDescribe, kmsg.KeyStreamsGroupTopologyDescriptionUpdate,
	}},
	{"Transactions", []wire.APIKey{
		kmsg.KeyInitProducerID, kmsg.KeyAddPartitionsToTxn, kmsg.KeyAddOffsetsToTxn, kmsg.KeyTxnOffsetCommit, kmsg.KeyEndTxn,
		kmsg.KeyListTransactions, kmsg.KeyDescribeTransactions, kmsg.KeyDescribeProducers, kmsg.KeyWriteTxnMarkers,
	}},
	{"Topics and replicas", []wire.APIKey{
		kmsg.KeyCreateTopics, kmsg.KeyDeleteTopics, kmsg.KeyCreatePartitions, kmsg.KeyDescribeTopicPartitions, kmsg.KeyDeleteRecords,
		kmsg.KeyElectLeaders, kmsg.KeyAlterPartitionReassignments, kmsg.KeyListPartitionReassignments,
		kmsg.KeyDescribeLogDirs, kmsg.KeyAlterReplicaLogDirs,
	}},
	{"Configs and quotas", []wire.APIKey{
		kmsg.KeyListConfigResources, kmsg.KeyDescribeConfigs, kmsg.KeyIncrementalAlterConfigs, kmsg.KeyAlterConfigs,
		kmsg.KeyDescribeClientQuotas, kmsg.KeyAlterClientQuotas,
	}},
	{"ACLs and credentials", []wire.APIKey{
		kmsg.KeyDescribeACLs, kmsg.KeyCreateACLs, kmsg.KeyDeleteACLs,
		kmsg.KeyDescribeUserScramCredentials, kmsg.KeyAlterUserScramCredentials,
		kmsg.KeyCreateDelegationToken, kmsg.KeyRenewDelegationToken, kmsg.KeyExpireDelegationToken, kmsg.KeyDescribeDelegationToken,
	}},
	{"The cluster", []wire.APIKey{
		kmsg.KeyDescribeCluster, kmsg.KeyUpdateFeatures, kmsg.KeyDescribeQuorum, kmsg.KeyAddRaftVoter, kmsg.KeyRemoveRaftVoter,
		kmsg.KeyUnregisterBroker, kmsg.KeyUnregisterController,
	}},
	{"Between brokers and controllers", []wire.APIKey{
		kmsg.KeyBrokerRegistration, kmsg.KeyBrokerHeartbeat, kmsg.KeyControllerRegistration, kmsg.KeyEnvelope,
		kmsg.KeyAlterPartition, kmsg.KeyAllocateProducerIDs, kmsg.KeyAssignReplicasToDirs,
		kmsg.KeyVote, kmsg.KeyBeginQuorumEpoch, kmsg.KeyEndQuorumEpoch, kmsg.KeyFetchSnapshot, kmsg.KeyUpdateRaftVoter,
		kmsg.KeyInitializeShareGroupState, kmsg.KeyReadShareGroupState, kmsg.KeyReadShareGroupStateSummary,
		kmsg.KeyWriteShareGroupState, kmsg.KeyDeleteShareGroupState,
	}},
	{"Removed in Kafka 4", []wire.APIKey{
		kmsg.KeyLeaderAndISR, kmsg.KeyStopReplica, kmsg.KeyUpdateMetadata, kmsg.KeyControlledShutdown,
	}},
}
