package consumer

import (
	"strconv"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// An Action is what an error code asks of a consumer.
type Action uint8

// The results of [ActionFor]. Pause briefly before sending a request again.
const (
	// ActionNone means that there is no error.
	ActionNone Action = iota
	// ActionFail means that trying again will not help: tell the application.
	ActionFail
	// ActionRetry means to send the request again, to the same broker.
	ActionRetry
	// ActionFindCoordinator means to find the group's coordinator again, and retry there.
	ActionFindCoordinator
	// ActionRefreshMetadata means to read the metadata again, and retry: a leader has moved, or a
	// topic was deleted or recreated. Do not retry for a partition that is gone.
	ActionRefreshMetadata
	// ActionRebootstrap means to forget the known brokers, and start from the configured ones.
	ActionRebootstrap
	// ActionResetOffset means that the log does not hold the offset: ask ListOffsets for another.
	ActionResetOffset
	// ActionResetSession means to open another fetch session or share session.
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

// ActionFor returns what a consumer should do about a code in a response of the API, whether the
// code is on the whole response or on a partition. It follows Kafka's Java consumer.
//
// [wire.ErrorCode.Retriable] cannot tell this. CORRUPT_MESSAGE is retriable for a producer, but in
// Fetch it means a damaged log; UNKNOWN_SERVER_ERROR is not retriable, but a consumer retries it in
// Fetch and ListOffsets.
//
// A code that Java does not expect of the API gives ActionRetry if it is retriable, where Java
// would fail, and otherwise ActionFail.
func ActionFor(api wire.APIKey, code wire.ErrorCode) Action {
	if code == kmsg.CodeNone {
		return ActionNone
	}
	switch api {
	case kmsg.KeyFetch, kmsg.KeyShareFetch, kmsg.KeyShareAcknowledge:
		return fetchAction(api, code)
	case kmsg.KeyListOffsets, kmsg.KeyOffsetForLeaderEpoch:
		if code == kmsg.CodeTopicAuthorizationFailed {
			return ActionFail
		}
		return ActionRefreshMetadata
	case kmsg.KeyJoinGroup, kmsg.KeySyncGroup, kmsg.KeyHeartbeat:
		return classicAction(code)
	case kmsg.KeyOffsetCommit, kmsg.KeyOffsetFetch:
		return offsetsAction(code)
	case kmsg.KeyConsumerGroupHeartbeat, kmsg.KeyShareGroupHeartbeat:
		if code == kmsg.CodeFencedMemberEpoch || code == kmsg.CodeUnknownMemberID {
			return ActionRejoinLost
		}
		return coordinatorAction(code)
	case kmsg.KeyLeaveGroup, kmsg.KeyDescribeGroups:
		return coordinatorAction(code)
	case kmsg.KeyMetadata:
		if code == kmsg.CodeRebootstrapRequired {
			return ActionRebootstrap
		}
	}
	return defaultAction(code)
}

func fetchAction(api wire.APIKey, code wire.ErrorCode) Action {
	switch code {
	case kmsg.CodeNotLeaderOrFollower, kmsg.CodeLeaderNotAvailable, kmsg.CodeReplicaNotAvailable, kmsg.CodeKafkaStorageError,
		kmsg.CodeFencedLeaderEpoch, kmsg.CodeOffsetNotAvailable, kmsg.CodeUnknownTopicOrPartition,
		kmsg.CodeUnknownTopicID, kmsg.CodeInconsistentTopicID, kmsg.CodeFetchSessionTopicIDError:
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
	return defaultAction(code)
}

func offsetsAction(code wire.ErrorCode) Action {
	switch code {
	case kmsg.CodeStaleMemberEpoch:
		return ActionRefreshEpoch
	case kmsg.CodeFencedMemberEpoch:
		return ActionRejoinLost
	case kmsg.CodeUnknownTopicOrPartition, kmsg.CodeUnknownTopicID:
		return ActionRefreshMetadata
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
	return coordinatorAction(code)
}

func coordinatorAction(code wire.ErrorCode) Action {
	switch code {
	case kmsg.CodeNotCoordinator, kmsg.CodeCoordinatorNotAvailable, kmsg.CodeRequestTimedOut:
		return ActionFindCoordinator
	}
	return defaultAction(code)
}

func defaultAction(code wire.ErrorCode) Action {
	if code.Retriable() {
		return ActionRetry
	}
	return ActionFail
}
