package kraft

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/kcodec/kcodec/internal/framing"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A Record is any record of the metadata log or of a snapshot. Use a type switch on Value to tell
// what it holds. The zero value is ready to decode into; do not copy it afterwards.
type Record struct {
	_ [0]sync.Mutex // makes go vet refuse a copy, which would share the messages

	// Value is a metadata record such as a [*TopicRecord], or a control record of the quorum such as
	// a [*kmsg.LeaderChangeMessage].
	Value wire.Message
	// Version is that of Value.
	Version int16

	metadata, control []wire.Message // by type; nil where Decode has not met it
}

// A TypeError means that a record has a type that this package does not know, such as one from a
// later Kafka. It matches [kmsg.ErrRecordType] in [errors.Is].
type TypeError struct {
	Type    int16
	Control bool // the type is that of a control record, which has its own numbers
}

// Error gives the type.
func (e *TypeError) Error() string {
	if e.Control {
		return fmt.Sprintf("kraft: %v: control record %d", kmsg.ErrRecordType, e.Type)
	}
	return fmt.Sprintf("kraft: %v: metadata record %d", kmsg.ErrRecordType, e.Type)
}

// Unwrap returns [kmsg.ErrRecordType].
func (e *TypeError) Unwrap() error { return kmsg.ErrRecordType }

// A metadata record has no key. Its value is three unsigned varints and then the message: the frame
// version, the type and the version.
//
// A control record's key is an int16 version and an int16 type. Its value is the message alone, whose
// first field is an int16 that gives the version.
const (
	frameVersion  = 1
	controlKeyLen = 4
)

// Decode sets r from the key and the value of a record. What it accepts, AppendKey and AppendValue
// write again; it refuses bytes after the message.
//
// It keeps one message of each type that it has met, and so allocates nothing once warm. The next
// Decode overwrites that message: to keep it, pass Value to [wire.Clone].
//
// An unknown type gives a [*TypeError], and leaves Value nil. If only the message cannot be read,
// Value has its type, and the cause is [wire.ErrVersion] if it is from a later Kafka. The Offset of a
// [*wire.Error] counts from the start of the value.
func (r *Record) Decode(d *wire.Decoder, key, value []byte) error {
	r.Value = nil
	r.Version = 0
	body := value
	var err error
	if len(key) == 0 {
		body, err = r.openMetadata(value)
	} else {
		err = r.openControl(key, value)
	}
	if err != nil {
		return err
	}
	rest, err := framing.DecodeTail(d, value, body, r.Value, r.Version)
	if err != nil || len(rest) == 0 {
		return err
	}
	err = fmt.Errorf("%w: %d bytes follow the message", wire.ErrMalformed, len(rest))
	return &wire.Error{Message: r.Value.Schema().Name, Version: r.Version, Offset: len(value) - len(rest), Err: err}
}

// openMetadata sets Value and Version from the start of a value, and returns the rest.
func (r *Record) openMetadata(value []byte) (body []byte, err error) {
	frame, at, err := readNumber(value, 0, "frame version")
	if err != nil {
		return nil, err
	}
	if frame != frameVersion { // 0 was the preview in Kafka 2.8
		return nil, prefixError("frame version", 0, fmt.Errorf("%w: it is %d, and Kafka writes %d", wire.ErrMalformed, frame, frameVersion))
	}
	recordType, at, err := readNumber(value, at, "type")
	if err != nil {
		return nil, err
	}
	r.Version, at, err = readNumber(value, at, "version")
	if err != nil {
		return nil, err
	}
	r.Value = reuse(&r.metadata, recordType, NewMessage)
	if r.Value == nil {
		return nil, &TypeError{Type: recordType}
	}
	return value[at:], nil
}

// readNumber reads the varint at a position, and returns the position after it.
func readNumber(value []byte, at int, name string) (n int16, next int, err error) {
	u, size := binary.Uvarint(value[at:])
	switch {
	case size == 0:
		return 0, 0, prefixError(name, at, fmt.Errorf("%w: the value ends here", wire.ErrTruncated))
	case size < 0 || size > binary.MaxVarintLen32 || u > math.MaxInt16:
		return 0, 0, prefixError(name, at, fmt.Errorf("%w: it does not fit an int16", wire.ErrMalformed))
	}
	return int16(u), at + size, nil
}

// openControl sets Value and Version from a control record.
func (r *Record) openControl(key, value []byte) error {
	if len(key) != controlKeyLen || binary.BigEndian.Uint16(key) != 0 {
		return prefixError("key", -1, fmt.Errorf("%w: a metadata record has none, and a control record's is version 0 and a type", wire.ErrMalformed))
	}
	controlType := int16(binary.BigEndian.Uint16(key[framing.PrefixLen:]))
	r.Value = reuse(&r.control, controlType, newControlMessage)
	if r.Value == nil {
		return &TypeError{Type: controlType, Control: true}
	}
	if len(value) >= framing.PrefixLen { // or else decoding says what is missing
		r.Version = int16(binary.BigEndian.Uint16(value))
	}
	return nil
}

func prefixError(field string, offset int, err error) error {
	return &wire.Error{Message: "KRaft record", Field: field, Offset: offset, Err: err}
}

// reuse returns the message of a type that has been kept, or else makes one and keeps it.
func reuse(kept *[]wire.Message, recordType int16, newMessage func(int16) wire.Message) wire.Message {
	if uint(recordType) < uint(len(*kept)) && (*kept)[recordType] != nil {
		return (*kept)[recordType]
	}
	m := newMessage(recordType)
	if m == nil {
		return nil
	}
	for len(*kept) <= int(recordType) {
		*kept = append(*kept, nil)
	}
	(*kept)[recordType] = m
	return m
}

// IsControl reports whether Value is a control record, which goes into a batch with Control set.
func (r *Record) IsControl() bool {
	_, ok := controlTypeOf(r.Value)
	return ok
}

// AppendKey appends the key of a control record to dst. For a metadata record it returns nil,
// whatever dst is, because an empty key is not a null one.
func (r *Record) AppendKey(dst []byte) []byte {
	controlType, ok := controlTypeOf(r.Value)
	if !ok {
		return nil
	}
	return binary.BigEndian.AppendUint32(dst, uint32(controlType)) // after the version, 0
}

// AppendValue appends the record's value to dst, at Version. A control record has that version as a
// field too, and is refused if the two differ. On failure it returns dst as it came.
func (r *Record) AppendValue(dst []byte) ([]byte, error) {
	switch {
	case r.Value == nil:
		return dst, errors.New("kraft: the record has no Value")
	case r.IsControl():
		return r.appendControl(dst)
	}
	s := r.Value.Schema()
	if !isMetadata(s) {
		return dst, fmt.Errorf("kraft: %s is no record of the metadata log", s.Name)
	}
	prefix := make([]byte, 0, 1+2*binary.MaxVarintLen16)
	prefix = append(prefix, frameVersion)
	prefix = binary.AppendUvarint(prefix, uint64(s.RecordType.V))
	prefix = binary.AppendUvarint(prefix, uint64(uint16(r.Version)))
	out, err := r.Value.AppendTo(framing.Reserve(dst, len(prefix)), r.Version)
	if err != nil {
		return dst, err
	}
	copy(out[len(dst):], prefix)
	return out, nil
}

// isMetadata goes by the schema, so that a record that you have generated yourself can be written.
// The only other schemas with a record type are a coordinator's keys and values.
func isMetadata(s *wire.Schema) bool {
	return s.RecordType.Valid && !strings.HasSuffix(s.Name, "Key") && !strings.HasSuffix(s.Name, "Value")
}

func (r *Record) appendControl(dst []byte) ([]byte, error) {
	out, err := r.Value.AppendTo(dst, r.Version)
	if err != nil {
		return dst, err
	}
	if stated := int16(binary.BigEndian.Uint16(out[len(dst):])); stated != r.Version {
		err := fmt.Errorf("%w: it is %d, so the record would be read at that version", wire.ErrVersion, stated)
		return dst, &wire.Error{Message: r.Value.Schema().Name, Version: r.Version, Field: "Version", Offset: -1, Err: err}
	}
	return out, nil
}
