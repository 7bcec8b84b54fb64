package consumer

import (
	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/wire"
)

// An Action is what an error code asks of a client.
type Action uint8

// The results of [ActionFor]. Pause briefly before sending a request again.
const (
	// ActionNone means that there is no error.
	ActionNone = Action(action.None)
	// ActionFail means that trying again will not help: tell the application.
	ActionFail = Action(action.Fail)
	// ActionRetry means to send the request again, to the same broker.
	ActionRetry = Action(action.Retry)
	// ActionFindCoordinator means to find the coordinator of the group or the transaction again, and
	// retry there.
	ActionFindCoordinator = Action(action.FindCoordinator)
	// ActionRefreshMetadata means to read the metadata again, and retry: a leader or the controller has
	// moved, or a topic was deleted or recreated. Do not retry for a partition that is gone.
	ActionRefreshMetadata = Action(action.RefreshMetadata)
	// ActionRebootstrap means to forget the known brokers, and start from the configured ones.
	ActionRebootstrap = Action(action.Rebootstrap)
	// ActionResetOffset means that the log does not hold the offset: ask ListOffsets for another.
	ActionResetOffset = Action(action.ResetOffset)
	// ActionResetSession means to open another fetch session, share session or telemetry subscription.
	ActionResetSession = Action(action.ResetSession)
	// ActionRefreshEpoch means to retry with the member epoch that the next heartbeat brings.
	ActionRefreshEpoch = Action(action.RefreshEpoch)
	// ActionRejoin means to join the group again. The member still owns its partitions, and may
	// commit for them first.
	ActionRejoin = Action(action.Rejoin)
	// ActionRejoinLost means that other members may have the partitions already. Drop them without
	// a commit, and join again with the same member id.
	ActionRejoinLost = Action(action.RejoinLost)
	// ActionRejoinAsNew is ActionRejoinLost, but a member of a classic group also forgets its id.
	ActionRejoinAsNew = Action(action.RejoinAsNew)
)

var actionNames = [...]string{
	"none", "fail", "retry", "find the coordinator", "refresh the metadata", "rebootstrap", "reset the offset",
	"reset the session", "refresh the epoch", "rejoin", "drop the partitions and rejoin", "rejoin as a new member",
}

// String returns the action in words, such as "find the coordinator".
func (a Action) String() string { return nameOf(a, "Action", actionNames[:]...) }

// ActionFor returns what to do about a code in a response of any API, whether the code is on the
// whole response or on one entry. It follows Kafka's Java consumer, producer and admin client.
//
// [wire.ErrorCode.Retriable] cannot tell this. CORRUPT_MESSAGE is worth a retry in Produce, but in
// Fetch it means a damaged log. UNKNOWN_TOPIC_OR_PARTITION calls for fresh metadata in Produce, but in
// DeleteTopics it is the final answer.
//
// A code that Java does not expect of the API gives ActionRetry if it is retriable, where Java
// would fail, and otherwise ActionFail.
func ActionFor(api wire.APIKey, code wire.ErrorCode) Action { return Action(action.For(api, code)) }
