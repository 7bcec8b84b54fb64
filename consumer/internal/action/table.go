package action

import (
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// For returns what to do about a code in a response of an API.
func For(api wire.APIKey, code wire.ErrorCode) Action {
	switch code {
	case kmsg.CodeNone:
		return None
	case kmsg.CodeRebootstrapRequired:
		return Rebootstrap
	}
	switch api {
	case kmsg.KeyFetch, kmsg.KeyShareFetch, kmsg.KeyShareAcknowledge:
		return fetchAction(api, code)
	case kmsg.KeyListOffsets, kmsg.KeyOffsetForLeaderEpoch:
		return listOffsetsAction(code)
	case kmsg.KeyProduce, kmsg.KeyDeleteRecords, kmsg.KeyDescribeProducers, kmsg.KeyWriteTxnMarkers:
		return leaderAction(code)
	case kmsg.KeyJoinGroup, kmsg.KeySyncGroup, kmsg.KeyHeartbeat:
		return classicAction(code)
	case kmsg.KeyOffsetCommit, kmsg.KeyOffsetFetch:
		return offsetsAction(code)
	case kmsg.KeyConsumerGroupHeartbeat, kmsg.KeyShareGroupHeartbeat, kmsg.KeyStreamsGroupHeartbeat,
		kmsg.KeyStreamsGroupTopologyDescriptionUpdate:
		if code == kmsg.CodeFencedMemberEpoch || code == kmsg.CodeUnknownMemberID {
			return RejoinLost
		}
		return groupAction(code)
	case kmsg.KeyLeaveGroup, kmsg.KeyDescribeGroups, kmsg.KeyTxnOffsetCommit:
		return groupAction(code)
	case kmsg.KeyAddPartitionsToTxn:
		return coordinatorAction(code)
	case kmsg.KeyMetadata, kmsg.KeyDescribeTopicPartitions, kmsg.KeyFindCoordinator:
		if code == kmsg.CodeBrokerNotAvailable {
			return Retry
		}
		return defaultAction(code) // these are the look-ups that other actions ask for
	case kmsg.KeyListGroups: // it asks one broker for its own groups, so there is no other to find
		if code == kmsg.CodeCoordinatorNotAvailable {
			return Retry
		}
	case kmsg.KeyListTransactions:
		if code == kmsg.CodeCoordinatorNotAvailable { // the broker is shutting down
			return Fail
		}
	case kmsg.KeyPushTelemetry:
		if code == kmsg.CodeUnknownSubscriptionID || code == kmsg.CodeUnsupportedCompressionType {
			return ResetSession
		}
	}
	return adminAction(code)
}

func fetchAction(api wire.APIKey, code wire.ErrorCode) Action {
	switch code {
	case kmsg.CodeOffsetNotAvailable, kmsg.CodeFetchSessionTopicIDError:
		return RefreshMetadata
	case kmsg.CodeFetchSessionIDNotFound, kmsg.CodeInvalidFetchSessionEpoch,
		kmsg.CodeShareSessionNotFound, kmsg.CodeInvalidShareSessionEpoch, kmsg.CodeShareSessionLimitReached:
		return ResetSession
	case kmsg.CodeCorruptMessage:
		return Fail
	case kmsg.CodeUnknownServerError:
		if api != kmsg.KeyShareAcknowledge {
			return Retry
		}
	case kmsg.CodeOffsetOutOfRange:
		if api == kmsg.KeyFetch { // a share group's offsets are the broker's business
			return ResetOffset
		}
	}
	return leaderAction(code)
}

func listOffsetsAction(code wire.ErrorCode) Action {
	switch code {
	case kmsg.CodeTopicAuthorizationFailed, kmsg.CodeUnsupportedForMessageFormat, kmsg.CodeUnsupportedVersion:
		return Fail
	}
	return RefreshMetadata
}

// leaderAction is for requests to a partition's leader. A coordinator's code in the answer is about
// the leader's own dealings with that coordinator, so it only calls for a retry.
func leaderAction(code wire.ErrorCode) Action {
	switch code {
	case kmsg.CodeNotLeaderOrFollower, kmsg.CodeLeaderNotAvailable, kmsg.CodeFencedLeaderEpoch, kmsg.CodeReplicaNotAvailable,
		kmsg.CodeBrokerNotAvailable, kmsg.CodeKafkaStorageError, kmsg.CodeListenerNotFound, kmsg.CodeNetworkException,
		kmsg.CodeUnknownTopicOrPartition, kmsg.CodeUnknownTopicID, kmsg.CodeInconsistentTopicID:
		return RefreshMetadata
	}
	return defaultAction(code)
}

func offsetsAction(code wire.ErrorCode) Action {
	switch code {
	case kmsg.CodeStaleMemberEpoch:
		return RefreshEpoch
	case kmsg.CodeFencedMemberEpoch:
		return RejoinLost
	}
	return classicAction(code)
}

func classicAction(code wire.ErrorCode) Action {
	switch code {
	case kmsg.CodeRebalanceInProgress, kmsg.CodeMemberIDRequired:
		return Rejoin
	case kmsg.CodeIllegalGeneration:
		return RejoinLost
	case kmsg.CodeUnknownMemberID:
		return RejoinAsNew
	}
	return groupAction(code)
}

func groupAction(code wire.ErrorCode) Action {
	if code == kmsg.CodeRequestTimedOut {
		return FindCoordinator
	}
	return coordinatorAction(code)
}

// adminAction is for all other requests. What they say of a topic, a disk or an election is their
// result, although the code is retriable.
func adminAction(code wire.ErrorCode) Action {
	switch code {
	case kmsg.CodeUnknownTopicOrPartition, kmsg.CodeUnknownTopicID, kmsg.CodeInconsistentTopicID,
		kmsg.CodeReplicaNotAvailable, kmsg.CodeKafkaStorageError,
		kmsg.CodeElectionNotNeeded, kmsg.CodePreferredLeaderNotAvailable, kmsg.CodeEligibleLeadersNotAvailable:
		return Fail
	case kmsg.CodeNotController, kmsg.CodeNotLeaderOrFollower, kmsg.CodeFencedLeaderEpoch:
		return RefreshMetadata
	}
	return coordinatorAction(code)
}

func coordinatorAction(code wire.ErrorCode) Action {
	switch code {
	case kmsg.CodeNotCoordinator, kmsg.CodeCoordinatorNotAvailable:
		return FindCoordinator
	case kmsg.CodeUnknownTopicOrPartition, kmsg.CodeUnknownTopicID:
		return RefreshMetadata
	}
	return defaultAction(code)
}

func defaultAction(code wire.ErrorCode) Action {
	if code.Retriable() {
		return Retry
	}
	return Fail
}
