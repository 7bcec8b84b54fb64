package kmsg

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/kcodec/kcodec/internal/framing"
	"github.com/kcodec/kcodec/wire"
)

// A GroupRecordType is the int16 that starts a key in the __consumer_offsets topic. It looks like
// a version, but says what kind of record follows.
type GroupRecordType int16

// The types that a [GroupRecord] opens. The higher ones hold the state of KIP-848, share and
// streams groups, which a [CoordinatorRecord] opens. The offsets of KIP-848 and streams groups are
// GroupRecordOffsetCommit too; a share group's progress is in another topic.
const (
	GroupRecordLegacyOffsetCommit GroupRecordType = 0 // as GroupRecordOffsetCommit, from before Kafka 0.9
	GroupRecordOffsetCommit       GroupRecordType = 1
	GroupRecordGroupMetadata      GroupRecordType = 2
)

// IsOffsetCommit reports whether t is either of the two types of a committed offset.
func (t GroupRecordType) IsOffsetCommit() bool {
	return t == GroupRecordLegacyOffsetCommit || t == GroupRecordOffsetCommit
}

// ErrGroupRecordType means that a record of __consumer_offsets is neither a committed offset nor
// the state of a classic group. It is no sign of damage: skip the record.
var ErrGroupRecordType = errors.New("__consumer_offsets record is neither a committed offset nor classic group metadata")

// A GroupRecord is a record of the __consumer_offsets topic, in which coordinators keep the
// offsets and the state of their groups. Type says which key and value it holds.
type GroupRecord struct {
	_ struct{}

	// Type is the kind of record.
	Type GroupRecordType
	// Tombstone means that the record has no value: the offset or the group was deleted.
	Tombstone bool
	// ValueVersion is the version in front of the value.
	ValueVersion int16

	// OffsetCommitKey names the partition, if Type.IsOffsetCommit().
	OffsetCommitKey OffsetCommitKey
	// OffsetCommitValue is the offset committed for it.
	OffsetCommitValue OffsetCommitValue
	// GroupMetadataKey names the group, if Type is GroupRecordGroupMetadata.
	GroupMetadataKey GroupMetadataKey
	// GroupMetadataValue is the state of that group.
	GroupMetadataValue GroupMetadataValue
}

// Decode sets the whole of r from a record's key and value; what the record does not hold gets its
// defaults. A nil value is a tombstone. Memory is owned and reused as by a message's Decode.
//
// For a type that it does not open, it sets Type and Tombstone, and returns [ErrGroupRecordType].
// Any other error is a [*wire.Error], whose Offset counts from the start of the key or the value.
func (r *GroupRecord) Decode(d *wire.Decoder, key, value []byte) error {
	r.Type, r.Tombstone, r.ValueVersion = -1, value == nil, 0
	r.OffsetCommitKey.Reset()
	r.OffsetCommitValue.Reset()
	r.GroupMetadataKey.Reset()
	r.GroupMetadataValue.Reset()

	recordType, err := readPrefix(key, "GroupRecord", "Type")
	if err != nil {
		return err
	}
	r.Type = GroupRecordType(recordType)
	k, v := r.messages()
	if k == nil {
		return ErrGroupRecordType
	}
	if err := decodeAfterPrefix(d, key, k, recordType); err != nil || r.Tombstone {
		return err
	}
	if r.ValueVersion, err = readPrefix(value, "GroupRecord", "ValueVersion"); err != nil {
		return err
	}
	return decodeAfterPrefix(d, value, v, r.ValueVersion)
}

// AppendKey appends the record's key to dst. On failure it returns dst as it came.
func (r *GroupRecord) AppendKey(dst []byte) ([]byte, error) {
	k, _ := r.messages()
	return appendWithPrefix(dst, k, int16(r.Type))
}

// AppendValue appends the record's value to dst, at ValueVersion. On failure it returns dst as it
// came. For a tombstone it returns nil, whatever dst is, because an empty value is not a null one.
func (r *GroupRecord) AppendValue(dst []byte) ([]byte, error) {
	if r.Tombstone {
		return nil, nil
	}
	_, v := r.messages()
	return appendWithPrefix(dst, v, r.ValueVersion)
}

// messages returns the key and the value that Type selects, or nil.
func (r *GroupRecord) messages() (key, value wire.Message) {
	switch {
	case r.Type.IsOffsetCommit():
		return &r.OffsetCommitKey, &r.OffsetCommitValue
	case r.Type == GroupRecordGroupMetadata:
		return &r.GroupMetadataKey, &r.GroupMetadataValue
	}
	return nil, nil
}

func readPrefix(src []byte, message, field string) (int16, error) {
	var err error
	if len(src) < framing.PrefixLen {
		err = fmt.Errorf("%w: needs %d bytes, %d are left", wire.ErrTruncated, framing.PrefixLen, len(src))
	} else if prefix := int16(binary.BigEndian.Uint16(src)); prefix < 0 {
		err = fmt.Errorf("%w: %d is negative", wire.ErrMalformed, prefix)
	} else {
		return prefix, nil
	}
	return 0, &wire.Error{Message: message, Field: field, Err: err}
}

func decodeAfterPrefix(d *wire.Decoder, src []byte, m wire.Message, version int16) error {
	_, err := framing.DecodeTail(d, src, src[framing.PrefixLen:], m, version)
	return err
}

func appendWithPrefix(dst []byte, m wire.Message, prefix int16) ([]byte, error) {
	if m == nil {
		return dst, ErrGroupRecordType
	}
	return framing.AppendPrefixed(dst, m, prefix)
}
