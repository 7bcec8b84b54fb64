package consumer

import (
	"strconv"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// An Action is what an error code asks of a client.
type Action uint8

// The results of [ActionFor]. Pause briefly before sending a request again.
const (
	// ActionNone means that there is no error.
	ActionNone Action = iota
	// ActionFail means that trying again will not help: tell the application.
	ActionFail
	// ActionRetry means to send the request again, to the same broker.
	ActionRetry
	// ActionFindCoordinator means to find the coordinator of the group or the transaction again, and
	// retry there.
	ActionFindCoordinator
	// ActionRefreshMetadata means to read the metadata again, and retry: a leader or the controller has
	// moved, or a topic was deleted or recreated. Do not retry for a partition that is gone.
	ActionRefreshMetadata
	// ActionRebootstrap means to forget the known brokers, and start from the configured ones.
	ActionRebootstrap
	// ActionResetOffset means that the log does not hold the offset: ask ListOffsets for another.
	ActionResetOffset
	// ActionResetSession means to open another fetch session, share session or telemetry subscription.
	ActionResetSession
	// ActionRefreshEpoch means to retry with the member epoch that the next heartbeat brings.
	ActionRefreshEpoch
	// ActionRejoin means to join the group again. The member still owns its partitions, and may
	// commit for them first.
	ActionRejoin
	// ActionRejoinLost means that other members may have the partitions already. Drop them without
	// a commit, and join again with the same member id.
	ActionRejoinLost
	// ActionRejoinAsNew is ActionRejoinLost, but a member of a classic group also forgets its id.
	ActionRejoinAsNew
)

var actionNames = [...]string{
	"none", "fail", "retry", "find the coordinator", "refresh the metadata", "rebootstrap", "reset the offset",
	"reset the session", "refresh the epoch", "rejoin", "drop the partitions and rejoin", "rejoin as a new member",
}

// String returns the action in words, such as "find the coordinator".
func (a Action) String() string {
	if int(a) < len(actionNames) {
		return actionNames[a]
	}
	return "Action(" + strconv.Itoa(int(a)) + ")"
}

// ActionFor returns what to do about a code in a response of any API, whether the code is on the
// whole response or on one entry. It follows Kafka's Java consumer, producer and admin client.
//
// [wire.ErrorCode.Retriable] cannot tell this. CORRUPT_MESSAGE is worth a retry in Produce, but in
// Fetch it means a damaged log. UNKNOWN_TOPIC_OR_PARTITION calls for fresh metadata in Produce, but in
// DeleteTopics it is the final answer.
//
// A code that Java does not expect of the API gives ActionRetry if it is retriable, where Java
// would fail, and otherwise ActionFail.
func ActionFor(api wire.APIKey, code wire.ErrorCode) Action {
	switch code {
	case kmsg.CodeNone:
		return ActionNone
	case kmsg.CodeRebootstrapRequired:
		return ActionRebootstrap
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
			return ActionRejoinLost
		}
		return groupAction(code)
	case kmsg.KeyLeaveGroup, kmsg.KeyDescribeGroups, kmsg.KeyTxnOffsetCommit:
		return groupAction(code)
	case kmsg.KeyAddPartitionsToTxn:
		return coordinatorAction(code)
	case kmsg.KeyMetadata, kmsg.KeyDescribeTopicPartitions, kmsg.KeyFindCoordinator:
		if code == kmsg.CodeBrokerNotAvailable {
			return ActionRetry
		}
		return defaultAction(code) // these are the look-ups that other actions ask for
	case kmsg.KeyListGroups: // it asks one broker for its own groups, so there is no other to find
		if code == kmsg.CodeCoordinatorNotAvailable {
			return ActionRetry
		}
	case kmsg.KeyListTransactions:
		if code == kmsg.CodeCoordinatorNotAvailable { // the broker is shutting down
			return ActionFail
		}
	case kmsg.KeyPushTelemetry:
		if code == kmsg.CodeUnknownSubscriptionID || code == kmsg.CodeUnsupportedCompressionType {
			return ActionResetSession
		}
	}
	return adminAction(code)
}

func fetchAction(api wire.APIKey, code wire.ErrorCode) Action {
	switch code {
	case kmsg.CodeOffsetNotAvailable, kmsg.CodeFetchSessionTopicIDError:
		return ActionRefreshMetadata
	case kmsg.CodeFetchSessionIDNotFound, kmsg.CodeInvalidFetchSessionEpoch,
		kmsg.CodeShareSessionNotFound, kmsg.CodeInvalidShareSessionEpoch, kmsg.CodeShareSessionLimitReached:
		return ActionResetSession
	case kmsg.CodeCorruptMessage:
		return ActionFail
	case kmsg.CodeUnknownServerError:
		if api != kmsg.KeyShareAcknowledge {
			return ActionRetry
		}
	case kmsg.CodeOffsetOutOfRange:
		if api == kmsg.KeyFetch { // a share group's offsets are the broker's business
			return ActionResetOffset
		}
	}
	return leaderAction(code)
}

func listOffsetsAction(code wire.ErrorCode) Action {
	switch code {
	case kmsg.CodeTopicAuthorizationFailed, kmsg.CodeUnsupportedForMessageFormat, kmsg.CodeUnsupportedVersion:
		return ActionFail
	}
	return ActionRefreshMetadata
}

// leaderAction is for requests to a partition's leader. A coordinator's code in the answer is about
// the leader's own dealings with that coordinator, so it only calls for a retry.
func leaderAction(code wire.ErrorCode) Action {
	switch code {
	case kmsg.CodeNotLeaderOrFollower, kmsg.CodeLeaderNotAvailable, kmsg.CodeFencedLeaderEpoch, kmsg.CodeReplicaNotAvailable,
		kmsg.CodeBrokerNotAvailable, kmsg.CodeKafkaStorageError, kmsg.CodeListenerNotFound, kmsg.CodeNetworkException,
		kmsg.CodeUnknownTopicOrPartition, kmsg.CodeUnknownTopicID, kmsg.CodeInconsistentTopicID:
		return ActionRefreshMetadata
	}
	return defaultAction(code)
}

func offsetsAction(code wire.ErrorCode) Action {
	switch code {
	case kmsg.CodeStaleMemberEpoch:
		return ActionRefreshEpoch
	case kmsg.CodeFencedMemberEpoch:
		return ActionRejoinLost
	}
	return classicAction(code)
}

func classicAction(code wire.ErrorCode) Action {
	switch code {
	case kmsg.CodeRebalanceInProgress, kmsg.CodeMemberIDRequired:
		return ActionRejoin
	case kmsg.CodeIllegalGeneration:
		return ActionRejoinLost
	case kmsg.CodeUnknownMemberID:
		return ActionRejoinAsNew
	}
	return groupAction(code)
}

func groupAction(code wire.ErrorCode) Action {
	if code == kmsg.CodeRequestTimedOut {
		return ActionFindCoordinator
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
		return ActionFail
	case kmsg.CodeNotController, kmsg.CodeNotLeaderOrFollower, kmsg.CodeFencedLeaderEpoch:
		return ActionRefreshMetadata
	}
	return coordinatorAction(code)
}

func coordinatorAction(code wire.ErrorCode) Action {
	switch code {
	case kmsg.CodeNotCoordinator, kmsg.CodeCoordinatorNotAvailable:
		return ActionFindCoordinator
	case kmsg.CodeUnknownTopicOrPartition, kmsg.CodeUnknownTopicID:
		return ActionRefreshMetadata
	}
	return defaultAction(code)
}

func defaultAction(code wire.ErrorCode) Action {
	if code.Retriable() {
		return ActionRetry
	}
	return ActionFail
}
