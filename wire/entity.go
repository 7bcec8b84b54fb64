package wire

// An EntityType says what a field names, as the key "entityType" of Kafka's schemas does.
// The zero value means that the schema does not say.
type EntityType uint8

// The entity types of Kafka's schema format.
const (
	EntityTopicName EntityType = iota + 1
	EntityGroupID
	EntityTransactionalID
	EntityProducerID
	EntityBrokerID
)

// String returns the spelling of Kafka's schemas, such as "topicName", or "" for the zero value.
func (e EntityType) String() string {
	names := [...]string{"", "topicName", "groupId", "transactionalId", "producerId", "brokerId"}
	if int(e) < len(names) {
		return names[e]
	}
	return ""
}
