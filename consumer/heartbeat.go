package consumer

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// heartbeatRetryDelay is the pause after a failed heartbeat: Java's retry.backoff.ms.
const heartbeatRetryDelay = 100 * time.Millisecond

// heartbeats is the state that members of KIP-848 groups and of share groups have in common.
type heartbeats struct {
	epoch    int32
	interval time.Duration
	target   []PartitionID // the coordinator's latest assignment, sorted; replaced, never changed in place

	// inDoubt means that the last heartbeat has failed or has no response yet, so the coordinator
	// may lack what it said, and the member may have missed an assignment.
	inDoubt bool
	leaving bool

	sentTopics []string
	sentRack   string
}

// begin starts a heartbeat, and reports whether it must carry every field. The coordinator answers
// such a heartbeat with the whole assignment.
func (h *heartbeats) begin() (full bool) {
	full = h.inDoubt || h.epoch == kmsg.MemberEpochJoin
	h.inDoubt, h.leaving = true, false
	return full
}

func (h *heartbeats) fillTopics(field *wire.Null[[]string], topics []string, full bool) {
	if full || !slices.Equal(topics, h.sentTopics) {
		h.sentTopics = append(h.sentTopics[:0], topics...)
		*field = wire.Some(slices.Clone(topics))
	}
}

// fillSetting sets a field for which null means "no change", and which may not be empty.
func fillSetting(field *wire.Null[string], sent *string, value string, full bool) {
	if value != "" && (full || value != *sent) {
		*field = wire.Some(value)
	}
	*sent = value
}

// leave forgets the membership, so that a later heartbeat joins again.
func (h *heartbeats) leave() {
	h.epoch, h.target, h.leaving = kmsg.MemberEpochJoin, nil, true
}

// refused digests an error code. If the member is out of the group, its epoch goes back to 0.
func (h *heartbeats) refused(api wire.APIKey, code wire.ErrorCode, message wire.Null[string]) (Action, error) {
	action := ActionFor(api, code)
	switch {
	case h.leaving && (action == ActionRejoinLost || code == kmsg.CodeGroupIDNotFound):
		return ActionNone, nil // it is out already
	case action == ActionRejoinLost, action == ActionFail && code != kmsg.CodeTopicAuthorizationFailed:
		// A fenced member joins again at once, unless it was a join that failed.
		h.inDoubt = action == ActionFail || h.epoch == kmsg.MemberEpochJoin
		h.epoch, h.target = kmsg.MemberEpochJoin, nil
	}
	if message.Valid && message.V != "" {
		return action, fmt.Errorf("%w: %q", code.Err(), message.V)
	}
	return action, code.Err()
}

// accepted digests a response with no error.
func (h *heartbeats) accepted(memberID *string, given wire.Null[string], epoch, intervalMs int32) {
	if given.Valid && given.V != "" && given.V != *memberID {
		*memberID = strings.Clone(given.V) // it may be a view of the frame
	}
	h.epoch, h.interval, h.inDoubt = epoch, time.Duration(intervalMs)*time.Millisecond, false
}

func (h *heartbeats) assigned(p PartitionID) bool {
	_, found := slices.BinarySearchFunc(h.target, p, PartitionID.Compare)
	return found
}

func (h *heartbeats) delay(hasNews bool) time.Duration {
	switch {
	case h.inDoubt:
		return heartbeatRetryDelay
	case hasNews || h.epoch == kmsg.MemberEpochJoin:
		return 0
	case h.interval <= 0:
		return heartbeatRetryDelay
	}
	return h.interval
}

// sortedIDs sorts partitions in place, and drops repeated ones.
func sortedIDs(partitions []PartitionID) []PartitionID {
	slices.SortFunc(partitions, PartitionID.Compare)
	return slices.Compact(partitions)
}

func appendIDs(dst []PartitionID, topicID wire.UUID, indexes []int32) []PartitionID {
	for _, index := range indexes {
		dst = append(dst, PartitionID{TopicID: topicID, Index: index})
	}
	return dst
}
