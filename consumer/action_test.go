package consumer_test

import (
	"testing"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// The cases are those that the response handlers of Java's clients name.
func TestActionFor(t *testing.T) {
	type codes = []wire.ErrorCode
	type apis = []wire.APIKey
	var (
		fetches          = apis{kmsg.KeyFetch, kmsg.KeyShareFetch}
		classic          = apis{kmsg.KeyJoinGroup, kmsg.KeySyncGroup, kmsg.KeyHeartbeat, kmsg.KeyOffsetCommit}
		offsets          = apis{kmsg.KeyOffsetCommit, kmsg.KeyOffsetFetch}
		heartbeats       = apis{kmsg.KeyConsumerGroupHeartbeat, kmsg.KeyShareGroupHeartbeat, kmsg.KeyStreamsGroupHeartbeat}
		group            = append(append(apis{kmsg.KeyOffsetFetch, kmsg.KeyLeaveGroup}, classic...), heartbeats...)
		producer         = apis{kmsg.KeyInitProducerID, kmsg.KeyAddPartitionsToTxn, kmsg.KeyAddOffsetsToTxn, kmsg.KeyEndTxn, kmsg.KeyTxnOffsetCommit}
		coordinatorAdmin = apis{
			kmsg.KeyDescribeGroups, kmsg.KeyDeleteGroups, kmsg.KeyOffsetDelete, kmsg.KeyDescribeTransactions,
			kmsg.KeyConsumerGroupDescribe, kmsg.KeyShareGroupDescribe, kmsg.KeyStreamsGroupDescribe,
			kmsg.KeyDescribeShareGroupOffsets, kmsg.KeyAlterShareGroupOffsets, kmsg.KeyDeleteShareGroupOffsets,
			kmsg.KeyInitializeShareGroupState, kmsg.KeyReadShareGroupState, kmsg.KeyWriteShareGroupState,
			kmsg.KeyDeleteShareGroupState, kmsg.KeyReadShareGroupStateSummary,
		}
		controllerAdmin = apis{
			kmsg.KeyCreateTopics, kmsg.KeyDeleteTopics, kmsg.KeyCreatePartitions, kmsg.KeyAlterPartitionReassignments,
			kmsg.KeyListPartitionReassignments, kmsg.KeyAlterUserScramCredentials, kmsg.KeyUpdateFeatures,
			kmsg.KeyElectLeaders, kmsg.KeyIncrementalAlterConfigs, kmsg.KeyCreateACLs, kmsg.KeyBrokerHeartbeat,
		}
		toLeader     = apis{kmsg.KeyProduce, kmsg.KeyDeleteRecords, kmsg.KeyDescribeProducers, kmsg.KeyWriteTxnMarkers}
		unknownTopic = codes{kmsg.CodeUnknownTopicOrPartition, kmsg.CodeUnknownTopicID}
		leaders      = codes{
			kmsg.CodeNotLeaderOrFollower, kmsg.CodeReplicaNotAvailable, kmsg.CodeKafkaStorageError,
			kmsg.CodeFencedLeaderEpoch, kmsg.CodeOffsetNotAvailable, kmsg.CodeUnknownTopicOrPartition,
		}
	)
	for _, tt := range []struct {
		apis  apis
		codes codes
		want  consumer.Action
	}{
		{append(apis{kmsg.KeyFetch, kmsg.KeyListOffsets, kmsg.KeyMetadata}, group...), codes{kmsg.CodeNone}, consumer.ActionNone},
		{fetches, append(leaders, kmsg.CodeUnknownTopicID, kmsg.CodeInconsistentTopicID), consumer.ActionRefreshMetadata},
		{fetches, codes{kmsg.CodeUnknownServerError, kmsg.CodeUnknownLeaderEpoch}, consumer.ActionRetry},
		{fetches, codes{kmsg.CodeCorruptMessage, kmsg.CodeTopicAuthorizationFailed, kmsg.CodeUnsupportedCompressionType, 30000}, consumer.ActionFail},
		{apis{kmsg.KeyFetch}, codes{kmsg.CodeOffsetOutOfRange}, consumer.ActionResetOffset},
		{apis{kmsg.KeyFetch}, codes{kmsg.CodeFetchSessionIDNotFound, kmsg.CodeInvalidFetchSessionEpoch}, consumer.ActionResetSession},
		{apis{kmsg.KeyFetch}, codes{kmsg.CodeFetchSessionTopicIDError}, consumer.ActionRefreshMetadata},
		{apis{kmsg.KeyShareFetch, kmsg.KeyShareAcknowledge}, codes{kmsg.CodeShareSessionNotFound, kmsg.CodeInvalidShareSessionEpoch}, consumer.ActionResetSession},
		{apis{kmsg.KeyShareAcknowledge}, codes{kmsg.CodeInvalidRecordState, kmsg.CodeUnknownServerError}, consumer.ActionFail},
		{apis{kmsg.KeyListOffsets}, append(leaders, kmsg.CodeUnknownServerError, kmsg.CodeUnknownLeaderEpoch), consumer.ActionRefreshMetadata},
		{apis{kmsg.KeyListOffsets}, codes{kmsg.CodeTopicAuthorizationFailed}, consumer.ActionFail},
		{group, codes{kmsg.CodeNotCoordinator, kmsg.CodeCoordinatorNotAvailable}, consumer.ActionFindCoordinator},
		{group, codes{kmsg.CodeCoordinatorLoadInProgress}, consumer.ActionRetry},
		{group, codes{kmsg.CodeGroupAuthorizationFailed, kmsg.CodeFencedInstanceID, kmsg.CodeUnknownServerError}, consumer.ActionFail},
		{classic, codes{kmsg.CodeRebalanceInProgress}, consumer.ActionRejoin},
		{classic, codes{kmsg.CodeIllegalGeneration}, consumer.ActionRejoinLost},
		{classic, codes{kmsg.CodeUnknownMemberID}, consumer.ActionRejoinAsNew},
		{apis{kmsg.KeyJoinGroup}, codes{kmsg.CodeMemberIDRequired}, consumer.ActionRejoin},
		{apis{kmsg.KeyJoinGroup}, codes{kmsg.CodeInconsistentGroupProtocol, kmsg.CodeInvalidSessionTimeout, kmsg.CodeGroupMaxSizeReached}, consumer.ActionFail},
		{offsets, codes{kmsg.CodeStaleMemberEpoch}, consumer.ActionRefreshEpoch},
		{offsets, codes{kmsg.CodeUnknownTopicOrPartition, kmsg.CodeUnknownTopicID}, consumer.ActionRefreshMetadata},
		{apis{kmsg.KeyOffsetCommit}, codes{kmsg.CodeRequestTimedOut}, consumer.ActionFindCoordinator},
		{apis{kmsg.KeyOffsetCommit}, codes{kmsg.CodeOffsetMetadataTooLarge, kmsg.CodeInvalidCommitOffsetSize}, consumer.ActionFail},
		{apis{kmsg.KeyOffsetFetch}, codes{kmsg.CodeUnstableOffsetCommit}, consumer.ActionRetry},
		{heartbeats, codes{kmsg.CodeFencedMemberEpoch, kmsg.CodeUnknownMemberID}, consumer.ActionRejoinLost},
		{heartbeats, codes{kmsg.CodeUnreleasedInstanceID, kmsg.CodeUnsupportedAssignor, kmsg.CodeInvalidRegularExpression, kmsg.CodeGroupIDNotFound}, consumer.ActionFail},
		{apis{kmsg.KeyLeaveGroup}, codes{kmsg.CodeUnknownMemberID}, consumer.ActionFail},
		{apis{kmsg.KeyFindCoordinator}, codes{kmsg.CodeCoordinatorNotAvailable}, consumer.ActionRetry},
		{apis{kmsg.KeyMetadata, kmsg.KeyAPIVersions}, codes{kmsg.CodeRebootstrapRequired}, consumer.ActionRebootstrap},
		{apis{kmsg.KeyMetadata}, codes{kmsg.CodeLeaderNotAvailable, kmsg.CodeUnknownTopicOrPartition}, consumer.ActionRetry},
		{apis{kmsg.KeyListOffsets}, codes{kmsg.CodeUnsupportedForMessageFormat, kmsg.CodeUnsupportedVersion}, consumer.ActionFail},

		{toLeader, append(unknownTopic, kmsg.CodeNotLeaderOrFollower, kmsg.CodeLeaderNotAvailable, kmsg.CodeKafkaStorageError, kmsg.CodeFencedLeaderEpoch), consumer.ActionRefreshMetadata},
		{toLeader, codes{kmsg.CodeTopicAuthorizationFailed, kmsg.CodeOffsetOutOfRange, kmsg.CodeInvalidProducerEpoch}, consumer.ActionFail},
		{apis{kmsg.KeyProduce}, codes{kmsg.CodeCorruptMessage, kmsg.CodeNotEnoughReplicas, kmsg.CodeRequestTimedOut, kmsg.CodeCoordinatorNotAvailable}, consumer.ActionRetry},
		{append(producer, coordinatorAdmin...), codes{kmsg.CodeNotCoordinator, kmsg.CodeCoordinatorNotAvailable}, consumer.ActionFindCoordinator},
		{append(producer, coordinatorAdmin...), codes{kmsg.CodeCoordinatorLoadInProgress, kmsg.CodeConcurrentTransactions}, consumer.ActionRetry},
		{producer, codes{kmsg.CodeProducerFenced, kmsg.CodeInvalidTxnState, kmsg.CodeTransactionAbortable}, consumer.ActionFail},
		{apis{kmsg.KeyAddPartitionsToTxn, kmsg.KeyTxnOffsetCommit}, unknownTopic, consumer.ActionRefreshMetadata},
		{apis{kmsg.KeyTxnOffsetCommit}, codes{kmsg.CodeRequestTimedOut}, consumer.ActionFindCoordinator},
		{apis{kmsg.KeyTxnOffsetCommit}, codes{kmsg.CodeIllegalGeneration, kmsg.CodeUnknownMemberID}, consumer.ActionFail},
		{apis{kmsg.KeyEndTxn}, codes{kmsg.CodeRequestTimedOut}, consumer.ActionRetry},

		{controllerAdmin, codes{kmsg.CodeNotController}, consumer.ActionRefreshMetadata},
		{controllerAdmin, codes{kmsg.CodeThrottlingQuotaExceeded}, consumer.ActionRetry},
		{append(controllerAdmin, kmsg.KeyDescribeConfigs, kmsg.KeyOffsetDelete), unknownTopic, consumer.ActionFail},
		{apis{kmsg.KeyElectLeaders}, codes{kmsg.CodeElectionNotNeeded, kmsg.CodePreferredLeaderNotAvailable}, consumer.ActionFail},
		{apis{kmsg.KeyDescribeLogDirs, kmsg.KeyAlterReplicaLogDirs}, codes{kmsg.CodeKafkaStorageError}, consumer.ActionFail},
		{apis{kmsg.KeyDescribeQuorum, kmsg.KeyAddRaftVoter, kmsg.KeyFetchSnapshot}, codes{kmsg.CodeNotLeaderOrFollower}, consumer.ActionRefreshMetadata},
		{apis{kmsg.KeyListGroups}, codes{kmsg.CodeCoordinatorNotAvailable, kmsg.CodeCoordinatorLoadInProgress}, consumer.ActionRetry},
		{apis{kmsg.KeyListTransactions}, codes{kmsg.CodeCoordinatorNotAvailable}, consumer.ActionFail},
		{apis{kmsg.KeyPushTelemetry}, codes{kmsg.CodeUnknownSubscriptionID}, consumer.ActionResetSession},
	} {
		for _, api := range tt.apis {
			for _, code := range tt.codes {
				if got := consumer.ActionFor(api, code); got != tt.want {
					t.Errorf("%v in %v: %v, want %v", code, api, got, tt.want)
				}
			}
		}
	}
}

func TestActionString(t *testing.T) {
	last := consumer.ActionRejoinAsNew
	if got := last.String() + "; " + (last + 1).String(); got != "rejoin as a new member; Action(12)" {
		t.Errorf("got %q", got)
	}
}
