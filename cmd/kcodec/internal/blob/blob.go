// Package blob reads and writes the messages that travel as bytes inside others, or as the keys and
// values of records, and tell their own version.
package blob

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/internal/framing"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/kraft"
	"github.com/kcodec/kcodec/wire"
)

// A Blob is a message with its version.
type Blob struct {
	Message wire.Message
	Version int16
}

// A form is how the bytes of a blob tell its version.
type form int

const (
	prefixed       form = iota // an int16 version comes first
	bare                       // sticky user data has none
	coordinatorKey             // the record's type comes first, and is no version
	kraftValue                 // as package kraft frames it
)

func formOf(m wire.Message) form {
	switch m.(type) {
	case *kmsg.StickyAssignorUserData, *kmsg.CooperativeStickyAssignorUserData:
		return bare
	}
	s := m.Schema()
	switch {
	case !s.RecordType.Valid && (&kraft.Record{Value: m}).IsControl():
		return kraftValue
	case !s.RecordType.Valid || strings.HasSuffix(s.Name, "Value"):
		return prefixed
	case !strings.HasSuffix(s.Name, "Key"):
		return kraftValue
	case s.RecordType.V > s.MaxVersion:
		return coordinatorKey
	}
	return prefixed
}

// Append appends the blob as Kafka's Java code writes it.
func (b Blob) Append(dst []byte) ([]byte, error) {
	switch formOf(b.Message) {
	case bare:
		return b.Message.AppendTo(dst, b.Version)
	case coordinatorKey:
		return b.Message.AppendTo(binary.BigEndian.AppendUint16(dst, uint16(b.Message.Schema().RecordType.V)), b.Version)
	case kraftValue:
		return (&kraft.Record{Value: b.Message, Version: b.Version}).AppendValue(dst)
	}
	return kcodec.AppendPrefixed(dst, b.Message, b.Version)
}

// Decode reads data as a message of m's type, which it may overwrite. Like Kafka, it lets bytes
// follow member data: see [Blob.Trailing].
func Decode(d *wire.Decoder, data []byte, m wire.Message) (Blob, error) {
	b := Blob{Message: m}
	var err error
	switch m := m.(type) {
	case *kmsg.StickyAssignorUserData:
		b.Version, err = m.DecodeUserData(d, data)
		return b, err
	case *kmsg.CooperativeStickyAssignorUserData:
		return b, m.DecodeUserData(d, data)
	}
	switch formOf(m) {
	case coordinatorKey:
		err = decodeKey(d, data, m)
	case kraftValue:
		return decodeKRaft(d, data, m)
	default:
		b.Version, err = kcodec.DecodePrefixed(d, data, m)
	}
	return b, err
}

func decodeKey(d *wire.Decoder, data []byte, m wire.Message) error {
	s := m.Schema()
	if len(data) < framing.PrefixLen || int16(binary.BigEndian.Uint16(data)) != s.RecordType.V {
		return fmt.Errorf("%w: a %s starts with its record type, %d", wire.ErrMalformed, s.Name, s.RecordType.V)
	}
	_, err := framing.DecodeTail(d, data, data[framing.PrefixLen:], m, 0)
	return err
}

func decodeKRaft(d *wire.Decoder, data []byte, m wire.Message) (Blob, error) {
	r := kraft.Record{Value: m}
	if err := r.Decode(d, r.AppendKey(nil), data); err != nil {
		return Blob{Message: m}, err
	}
	if got, want := r.Value.Schema().Name, m.Schema().Name; got != want {
		return Blob{Message: m}, fmt.Errorf("%w: the bytes hold a %s, not a %s", wire.ErrMalformed, got, want)
	}
	return Blob{r.Value, r.Version}, nil
}

// Trailing returns the end of data that the blob, which was decoded from it, has not read. It is empty
// for sticky user data, which has too many forms to tell.
func (b Blob) Trailing(data []byte) []byte {
	if f := formOf(b.Message); f == bare || f == kraftValue || len(data) < framing.PrefixLen {
		return nil
	}
	if b.IsShortSubscription(data) {
		return nil
	}
	rest, _ := b.Message.Decode(nil, data[framing.PrefixLen:], b.Version) // it has passed once
	return rest
}

// IsShortSubscription reports whether data, which the blob was decoded from, is a subscription that is
// labelled version 1 but ends after the fields of version 0, as kafka-go sends it.
func (b Blob) IsShortSubscription(data []byte) bool {
	_, ok := b.Message.(*kmsg.ConsumerProtocolSubscription)
	return ok && b.Version == 1 && framing.PrefixLen+b.Message.EncodedSize(0) == len(data)
}
