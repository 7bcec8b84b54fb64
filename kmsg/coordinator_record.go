package kmsg

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/kcodec/kcodec/internal/framing"
	"github.com/kcodec/kcodec/wire"
)

// ErrRecordType means that a record of an internal topic has a type that this package does not
// know, such as one from a later Kafka. It is no sign of damage: skip the record, as brokers do.
var ErrRecordType = errors.New("unknown record type")

// A CoordinatorRecord is any record of [TopicConsumerOffsets], [TopicTransactionState] or
// [TopicShareGroupState]. Use a type switch on Key or Value to tell what it holds.
type CoordinatorRecord struct {
	// Type is the int16 that the key begins with. Each topic has its own numbers.
	Type int16
	// Key is the key's message, such as a [*ConsumerGroupMetadataKey].
	Key wire.Message
	// Value is the value's message, such as a [*ConsumerGroupMetadataValue]. It is nil for a
	// tombstone, which deletes the key.
	Value wire.Message
	// ValueVersion is the version in front of the value.
	ValueVersion int16

	reused map[recordKind]*reusedPair
	owner  *CoordinatorRecord // of reused; a copy of the record makes its own
	latest *reusedPair        // of reused: most records have the type of the one before
}

type recordKind struct {
	topic      string
	recordType int16
}

type messagePair struct{ key, value wire.Message }

// A reusedPair is what Decode reads all records of one kind into.
type reusedPair struct {
	kind recordKind
	messagePair
	keyVersion int16
}

// NewCoordinatorRecord returns a record of one of a topic's types, with the defaults in Key and
// Value and the newest ValueVersion. It returns nil if it does not know the topic or the type.
func NewCoordinatorRecord(topic string, recordType int16) *CoordinatorRecord {
	pair, err := newMessagePair(topic, recordType)
	if err != nil {
		return nil
	}
	r := &CoordinatorRecord{Type: recordType, Key: pair.key, Value: pair.value}
	if !r.isLegacyOffsetCommit() {
		r.ValueVersion = r.Value.Schema().MaxVersion
	}
	return r
}

func newMessagePair(topic string, recordType int16) (messagePair, error) {
	newMessages := recordTypes(topic)
	if newMessages == nil {
		return messagePair{}, fmt.Errorf("topic %q is not %s, %s or %s", topic, TopicConsumerOffsets, TopicTransactionState, TopicShareGroupState)
	}
	key, value := newMessages(recordType)
	if key == nil {
		return messagePair{}, ErrRecordType
	}
	return messagePair{key, value}, nil
}

// Decode sets r from the key and the value of a record of topic. A nil value is a tombstone.
// What it accepts, AppendKey and AppendValue write again; it refuses bytes after either message.
//
// It keeps one key and one value of each type that it has met, and so allocates nothing once
// warm. The next Decode of r overwrites them: to keep or compare a record,
// pass its Key and Value to [wire.Clone] or [wire.Equal].
//
// For an unknown type it sets Type, and returns [ErrRecordType]. For a value that it cannot read
// it sets Type and Key, and the cause is [wire.ErrVersion] if the value is from a later Kafka.
// The Offset of a [*wire.Error] counts from the start of the key or the value.
func (r *CoordinatorRecord) Decode(d *wire.Decoder, topic string, key, value []byte) error {
	r.Type, r.Key, r.Value, r.ValueVersion = -1, nil, nil, 0
	recordType, err := readPrefix(key, "Type")
	if err != nil {
		return err
	}
	r.Type = recordType
	pair, err := r.messages(recordKind{topic, recordType})
	if err != nil {
		return err
	}
	if err := decodeWhole(d, key, pair.key, pair.keyVersion); err != nil {
		return err
	}
	r.Key = pair.key
	if value == nil {
		return nil
	}
	r.Value = pair.value // even if it cannot be read, so that it does not pass for a tombstone
	if r.ValueVersion, err = readPrefix(value, "ValueVersion"); err != nil {
		return err
	}
	return decodeWhole(d, value, r.Value, r.ValueVersion)
}

func (r *CoordinatorRecord) messages(kind recordKind) (*reusedPair, error) {
	if r.owner != r {
		r.reused, r.owner, r.latest = make(map[recordKind]*reusedPair), r, nil
	}
	if r.latest == nil || r.latest.kind != kind {
		r.latest = r.reused[kind]
	}
	if r.latest != nil {
		return r.latest, nil
	}
	pair, err := newMessagePair(kind.topic, kind.recordType)
	if err != nil {
		return nil, err
	}
	own := recordKind{strings.Clone(kind.topic), kind.recordType} // the topic may be a view of a frame
	r.latest = &reusedPair{own, pair, keyVersion(pair.key.Schema(), kind.recordType)}
	r.reused[own] = r.latest
	return r.latest, nil
}

func readPrefix(src []byte, field string) (int16, error) {
	var err error
	if len(src) < framing.PrefixLen {
		err = fmt.Errorf("%w: needs %d bytes, %d are left", wire.ErrTruncated, framing.PrefixLen, len(src))
	} else if prefix := int16(binary.BigEndian.Uint16(src)); prefix < 0 {
		err = fmt.Errorf("%w: %d is negative", wire.ErrMalformed, prefix)
	} else {
		return prefix, nil
	}
	return 0, &wire.Error{Message: "CoordinatorRecord", Field: field, Err: err}
}

// decodeWhole decodes what follows the prefix of src. Bytes that are left over would be lost in
// encoding, and mostly mean that the record is from another topic.
func decodeWhole(d *wire.Decoder, src []byte, m wire.Message, version int16) error {
	rest, err := m.Decode(d, src[framing.PrefixLen:], version)
	if err != nil {
		return framing.Shift(err, framing.PrefixLen)
	}
	if len(rest) == 0 {
		return nil
	}
	err = fmt.Errorf("%w: %d bytes follow the message", wire.ErrMalformed, len(rest))
	return &wire.Error{Message: m.Schema().Name, Version: version, Offset: len(src) - len(rest), Err: err}
}

// KeyVersion returns the version of Key, which package kjson asks for. It is 0, except that the
// keys of committed offsets and of classic groups have their Type as their version.
func (r *CoordinatorRecord) KeyVersion() int16 {
	if r.Key == nil {
		return 0
	}
	return keyVersion(r.Key.Schema(), r.Type)
}

func keyVersion(key *wire.Schema, recordType int16) int16 {
	return min(recordType, key.MaxVersion)
}

// AppendKey appends the record's key to dst. It refuses a Key that is not of the record's Type.
// On failure it returns dst as it came.
func (r *CoordinatorRecord) AppendKey(dst []byte) ([]byte, error) {
	version := r.Type
	if hasCommonKey, _ := r.commonTypes(); !hasCommonKey {
		s := r.keySchema()
		if s == nil {
			return dst, r.keyError()
		}
		version = keyVersion(s, r.Type)
	}
	out, err := r.Key.AppendTo(framing.Reserve(dst, framing.PrefixLen), version)
	return framing.EndPrefixed(dst, out, r.Type, err)
}

// AppendValue appends the record's value to dst, at ValueVersion. It refuses a Value that does not
// belong to Key. On failure it returns dst as it came. For a tombstone it returns nil, whatever
// dst is, because an empty value is not a null one.
func (r *CoordinatorRecord) AppendValue(dst []byte) ([]byte, error) {
	if hasCommonKey, hasItsValue := r.commonTypes(); !hasCommonKey || !hasItsValue {
		if err := r.checkValue(); err != nil {
			return dst, err
		}
		if r.Value == nil {
			return nil, nil
		}
	}
	out, err := r.Value.AppendTo(framing.Reserve(dst, framing.PrefixLen), r.ValueVersion)
	return framing.EndPrefixed(dst, out, r.ValueVersion, err)
}

// commonTypes reports whether Key is that of a committed offset, a classic group or a transaction, and
// of the record's Type, which is then its version too; and whether Value goes with that key. Nearly all
// records are of these, and so small that checking them by their schemas takes as long as encoding them.
func (r *CoordinatorRecord) commonTypes() (hasCommonKey, hasItsValue bool) {
	if _, isOffset := r.Key.(*OffsetCommitKey); isOffset {
		_, hasItsValue = r.Value.(*OffsetCommitValue)
		return r.Type == 0 || r.Type == 1, hasItsValue
	}
	if _, isGroup := r.Key.(*GroupMetadataKey); isGroup {
		_, hasItsValue = r.Value.(*GroupMetadataValue)
		return r.Type == 2, hasItsValue
	}
	_, isTransaction := r.Key.(*TransactionLogKey)
	_, hasItsValue = r.Value.(*TransactionLogValue)
	return isTransaction && r.Type == 0, hasItsValue
}

// checkValue makes sure that Key is of the record's Type, and that Value is nil or belongs to it.
func (r *CoordinatorRecord) checkValue() error {
	key := r.keySchema()
	if key == nil {
		return r.keyError()
	}
	if r.Value == nil {
		return nil
	}
	family, name := strings.TrimSuffix(key.Name, "Key"), r.Value.Schema().Name
	if valueFamily, isValue := strings.CutSuffix(name, "Value"); !isValue || valueFamily != family {
		return fmt.Errorf("CoordinatorRecord: %sKey needs %[1]sValue, not %s", family, name)
	}
	return nil
}

// keySchema returns the schema of Key, or nil if that is not a key of the record's Type.
func (r *CoordinatorRecord) keySchema() *wire.Schema {
	if r.Key == nil {
		return nil
	}
	if s := r.Key.Schema(); isRecordKey(s) && (r.Type == s.RecordType.V || r.isLegacyOffsetCommit()) {
		return s
	}
	return nil
}

func isRecordKey(s *wire.Schema) bool { return s.RecordType.Valid && strings.HasSuffix(s.Name, "Key") }

// keyError says why keySchema has returned nil.
func (r *CoordinatorRecord) keyError() error {
	if r.Key == nil {
		return errors.New("CoordinatorRecord: Key is nil")
	}
	s := r.Key.Schema()
	if !isRecordKey(s) {
		return fmt.Errorf("CoordinatorRecord: %s is not the key of a record", s.Name)
	}
	return fmt.Errorf("CoordinatorRecord: Type is %d, but %s needs %d", r.Type, s.Name, s.RecordType.V)
}

// isLegacyOffsetCommit reports whether r is a committed offset in the form of Kafka 0.8, for
// which Kafka 4 reads only a value of version 0.
func (r *CoordinatorRecord) isLegacyOffsetCommit() bool {
	_, isOffset := r.Key.(*OffsetCommitKey)
	return isOffset && r.Type == 0
}
