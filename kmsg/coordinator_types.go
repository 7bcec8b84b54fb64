package kmsg

import "github.com/kcodec/kcodec/wire"

// The internal topics whose records a [CoordinatorRecord] holds.
const (
	TopicConsumerOffsets  = "__consumer_offsets"
	TopicTransactionState = "__transaction_state"
	TopicShareGroupState  = "__share_group_state"
)

// recordTypes returns the function that makes the key and the value for each of a topic's record
// types, or nil for any other topic. These are switches rather than tables, so that only a
// program that asks for them links the messages.
func recordTypes(topic string) func(recordType int16) (key, value wire.Message) {
	switch topic {
	case TopicConsumerOffsets:
		return newGroupMessages
	case TopicTransactionState:
		return newTransactionMessages
	case TopicShareGroupState:
		return newShareStateMessages
	}
	return nil
}

// Kafka does not use the types 9 and 18.
func newGroupMessages(recordType int16) (key, value wire.Message) {
	switch recordType {
	case 0, 1:
		return NewOffsetCommitKey(), NewOffsetCommitValue()
	case 2:
		return NewGroupMetadataKey(), NewGroupMetadataValue()
	case 3:
		return NewConsumerGroupMetadataKey(), NewConsumerGroupMetadataValue()
	case 4:
		return NewConsumerGroupPartitionMetadataKey(), NewConsumerGroupPartitionMetadataValue()
	case 5:
		return NewConsumerGroupMemberMetadataKey(), NewConsumerGroupMemberMetadataValue()
	case 6:
		return NewConsumerGroupTargetAssignmentMetadataKey(), NewConsumerGroupTargetAssignmentMetadataValue()
	case 7:
		return NewConsumerGroupTargetAssignmentMemberKey(), NewConsumerGroupTargetAssignmentMemberValue()
	case 8:
		return NewConsumerGroupCurrentMemberAssignmentKey(), NewConsumerGroupCurrentMemberAssignmentValue()
	case 10:
		return NewShareGroupMemberMetadataKey(), NewShareGroupMemberMetadataValue()
	case 11:
		return NewShareGroupMetadataKey(), NewShareGroupMetadataValue()
	case 12:
		return NewShareGroupTargetAssignmentMetadataKey(), NewShareGroupTargetAssignmentMetadataValue()
	case 13:
		return NewShareGroupTargetAssignmentMemberKey(), NewShareGroupTargetAssignmentMemberValue()
	case 14:
		return NewShareGroupCurrentMemberAssignmentKey(), NewShareGroupCurrentMemberAssignmentValue()
	case 15:
		return NewShareGroupStatePartitionMetadataKey(), NewShareGroupStatePartitionMetadataValue()
	case 16:
		return NewConsumerGroupRegularExpressionKey(), NewConsumerGroupRegularExpressionValue()
	case 17:
		return NewStreamsGroupMetadataKey(), NewStreamsGroupMetadataValue()
	case 19:
		return NewStreamsGroupMemberMetadataKey(), NewStreamsGroupMemberMetadataValue()
	case 20:
		return NewStreamsGroupTargetAssignmentMetadataKey(), NewStreamsGroupTargetAssignmentMetadataValue()
	case 21:
		return NewStreamsGroupTargetAssignmentMemberKey(), NewStreamsGroupTargetAssignmentMemberValue()
	case 22:
		return NewStreamsGroupCurrentMemberAssignmentKey(), NewStreamsGroupCurrentMemberAssignmentValue()
	case 23:
		return NewStreamsGroupTopologyKey(), NewStreamsGroupTopologyValue()
	}
	return nil, nil
}

func newTransactionMessages(recordType int16) (key, value wire.Message) {
	if recordType == 0 {
		return NewTransactionLogKey(), NewTransactionLogValue()
	}
	return nil, nil
}

func newShareStateMessages(recordType int16) (key, value wire.Message) {
	switch recordType {
	case 0:
		return NewShareSnapshotKey(), NewShareSnapshotValue()
	case 1:
		return NewShareUpdateKey(), NewShareUpdateValue()
	}
	return nil, nil
}
