package kraft

import (
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// Topic is the name of the metadata log. It has one partition.
const Topic = "__cluster_metadata"

// NewMessage returns the message of a type of metadata record, with its defaults, or nil if the
// package has none. The type of a message is the RecordType of its schema.
func NewMessage(recordType int16) wire.Message {
	switch recordType { // Kafka does not use 6, 13 and 16
	case 0:
		return NewRegisterBrokerRecord()
	case 1:
		return NewUnregisterBrokerRecord()
	case 2:
		return NewTopicRecord()
	case 3:
		return NewPartitionRecord()
	case 4:
		return NewConfigRecord()
	case 5:
		return NewPartitionChangeRecord()
	case 7:
		return NewFenceBrokerRecord()
	case 8:
		return NewUnfenceBrokerRecord()
	case 9:
		return NewRemoveTopicRecord()
	case 10:
		return NewDelegationTokenRecord()
	case 11:
		return NewUserScramCredentialRecord()
	case 12:
		return NewFeatureLevelRecord()
	case 14:
		return NewClientQuotaRecord()
	case 15:
		return NewProducerIDsRecord()
	case 17:
		return NewBrokerRegistrationChangeRecord()
	case 18:
		return NewAccessControlEntryRecord()
	case 19:
		return NewRemoveAccessControlEntryRecord()
	case 20:
		return NewNoOpRecord()
	case 21:
		return NewZkMigrationStateRecord()
	case 22:
		return NewRemoveUserScramCredentialRecord()
	case 23:
		return NewBeginTransactionRecord()
	case 24:
		return NewEndTransactionRecord()
	case 25:
		return NewAbortTransactionRecord()
	case 26:
		return NewRemoveDelegationTokenRecord()
	case 27:
		return NewRegisterControllerRecord()
	case 28:
		return NewClearELRRecord()
	case 29:
		return NewUnregisterControllerRecord()
	}
	return nil
}

// newControlMessage takes a record.ControlType. That package is not imported, as it links a library.
func newControlMessage(controlType int16) wire.Message {
	switch controlType {
	case 2:
		return kmsg.NewLeaderChangeMessage()
	case 3:
		return kmsg.NewSnapshotHeaderRecord()
	case 4:
		return kmsg.NewSnapshotFooterRecord()
	case 5:
		return kmsg.NewKRaftVersionRecord()
	case 6:
		return kmsg.NewVotersRecord()
	}
	return nil
}

// controlTypeOf is the inverse of newControlMessage.
func controlTypeOf(m wire.Message) (controlType int16, ok bool) {
	switch m.(type) {
	case *kmsg.LeaderChangeMessage:
		return 2, true
	case *kmsg.SnapshotHeaderRecord:
		return 3, true
	case *kmsg.SnapshotFooterRecord:
		return 4, true
	case *kmsg.KRaftVersionRecord:
		return 5, true
	case *kmsg.VotersRecord:
		return 6, true
	}
	return 0, false
}
