package kcodec

import (
	"encoding/binary"
	"fmt"

	"github.com/kcodec/kcodec/internal/framing"
	"github.com/kcodec/kcodec/wire"
)

// AppendPrefixed appends an int16 version, then m at that version. This is the form of a group
// member's metadata and assignment, and of the values in __consumer_offsets.
func AppendPrefixed(dst []byte, m wire.Message, version int16) ([]byte, error) {
	return framing.AppendPrefixed(dst, m, version)
}

// DecodePrefixed sets m from what [AppendPrefixed] writes, and returns the version. As in Kafka,
// bytes after the body are ignored. An unknown version is refused, with these exceptions for the
// metadata and assignments of consumers and Connect workers, which any client may have written:
//
//   - A newer version is read, and returned, as the newest known: it only adds fields at the end.
//   - An assignment of zero bytes is an empty one. A member gets it if the leader left it out.
//   - A subscription labelled version 1 may end after the fields of version 0, as kafka-go's does.
func DecodePrefixed(d *wire.Decoder, src []byte, m wire.Message) (version int16, err error) {
	schema := m.Schema()
	subscription := schema.Name == "ConsumerProtocolSubscription"
	assignment := schema.Name == "ConsumerProtocolAssignment" || schema.Name == "ConnectProtocolAssignment"
	if assignment && len(src) == 0 {
		m.Reset()
		return 0, nil
	}
	if len(src) < framing.PrefixLen {
		err := fmt.Errorf("%w: needs %d bytes, has %d", wire.ErrTruncated, framing.PrefixLen, len(src))
		return 0, &wire.Error{Message: schema.Name, Field: "version prefix", Err: err}
	}
	version, body := int16(binary.BigEndian.Uint16(src)), src[framing.PrefixLen:]
	if subscription || assignment || schema.Name == "ConnectProtocolMetadata" {
		version = min(version, schema.MaxVersion)
	}
	if subscription && version == 1 {
		if rest, err := m.Decode(d, body, 0); err == nil && len(rest) == 0 {
			return version, nil
		}
	}
	_, err = framing.DecodeTail(d, src, body, m, version)
	return version, err
}
