package render

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/internal/framing"
	"github.com/kcodec/kcodec/internal/jsonkey"
	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A group is what the structs around a member's blob say about it. Empty means not said.
type group struct{ protocolType, assignor string }

func groupOf(s *msgjson.Struct) (g group) {
	for ; s != nil; s = s.Parent {
		g.protocolType = cmp.Or(g.protocolType, s.Text("ProtocolType"))
		if s.Has("Metadata") { // one of the protocols that a member offers
			g.assignor = cmp.Or(g.assignor, s.Text("Name"))
		}
		g.assignor = cmp.Or(g.assignor, s.Text("Protocol"), s.Text("ProtocolData"), s.Text("ProtocolName"))
	}
	return g
}

// printBlob prints a bytes field. What consumers send each other is printed in the place of the
// bytes. Any other message that they hold follows their base64, under a key that ends in "Decoded".
func (p *Printer) printBlob(in *msgjson.Struct, f *wire.Field, data []byte) {
	if len(data) == 0 {
		p.out.Base64(data)
		return
	}
	g := groupOf(in)
	// Older versions do not name the protocol type, and user data is the assignor's own affair:
	// there the blob is a guess, which stands only if it accounts for every byte.
	certain := g.protocolType != "" && f.Name != "UserData"
	if blob := consumerBlob(in, f.Name, data, g); blob != nil {
		version, err := DecodeBlob(data, blob)
		switch {
		case err == nil && (certain || explains(blob, version, data)):
			p.printInner(blob, version, in)
			return
		case err == nil && isVersionedSticky(blob, version, data):
			p.out.Base64(data)
			p.printDecoded(in, f, blob, version)
			return
		case certain:
			p.damaged(data, err)
		}
	}
	p.out.Base64(data)
	for _, blob := range otherBlobs(f.Name, g) {
		if version, err := DecodeBlob(data, blob); err == nil && (certain || explains(blob, version, data)) {
			p.printDecoded(in, f, blob, version)
			return
		}
	}
}

func (p *Printer) printDecoded(in *msgjson.Struct, f *wire.Field, blob wire.Message, version int16) {
	p.out.Key(jsonkey.Of(f.Name) + "Decoded")
	p.printInner(blob, version, in)
}

// isVersionedSticky reports whether data is sticky user data with a version in front, as
// kafka-python sends it.
func isVersionedSticky(blob wire.Message, version int16, data []byte) bool {
	if _, ok := blob.(*kmsg.StickyAssignorUserData); !ok {
		return false
	}
	prefixed, err := kcodec.AppendPrefixed(nil, blob, version)
	return err == nil && bytes.Equal(prefixed, data)
}

// otherBlobs returns the messages that a field may hold, if consumerBlob has none that fits.
func otherBlobs(field string, g group) []wire.Message {
	var consumer, connect wire.Message
	switch field {
	case "RequestPrincipal":
		return []wire.Message{kmsg.NewDefaultPrincipalData()}
	case "Metadata", "MemberMetadata", "subscription":
		consumer, connect = kmsg.NewConsumerProtocolSubscription(), kmsg.NewConnectProtocolMetadata()
	case "Assignment", "MemberAssignment", "assignment", "Allocation":
		consumer, connect = kmsg.NewConsumerProtocolAssignment(), kmsg.NewConnectProtocolAssignment()
	default:
		return nil
	}
	return map[string][]wire.Message{"consumer": {consumer}, "connect": {connect}, "": {consumer, connect}}[g.protocolType]
}

// consumerBlob returns the message that a field holds in a group of consumers, or nil.
func consumerBlob(in *msgjson.Struct, field string, data []byte, g group) wire.Message {
	if g.protocolType != "" && g.protocolType != "consumer" {
		return nil
	}
	switch field {
	case "Metadata", "MemberMetadata":
		return kmsg.NewConsumerProtocolSubscription()
	case "Assignment", "MemberAssignment":
		return kmsg.NewConsumerProtocolAssignment()
	}
	if in.Schema.Name == "ConsumerProtocolSubscription" && field == "UserData" {
		switch cooperative := g.assignor == "cooperative-sticky"; {
		case cooperative && len(data) == 4: // Java sends the generation alone, other clients the sticky form
			return kmsg.NewCooperativeStickyAssignorUserData()
		case cooperative || g.assignor == "sticky":
			return kmsg.NewStickyAssignorUserData()
		}
	}
	return nil
}

// DecodeBlob decodes a message that tells its own version.
func DecodeBlob(data []byte, m wire.Message) (version int16, err error) {
	switch m := m.(type) {
	case *kmsg.StickyAssignorUserData:
		return m.DecodeUserData(nil, data)
	case *kmsg.CooperativeStickyAssignorUserData:
		return 0, m.DecodeUserData(nil, data)
	}
	if s := m.Schema(); strings.HasSuffix(s.Name, "Key") && s.RecordType.V > s.MaxVersion {
		return 0, decodeKey(data, m)
	}
	return kcodec.DecodePrefixed(nil, data, m)
}

// decodeKey reads the key of a coordinator's record, which has its type in the place of a version.
func decodeKey(data []byte, m wire.Message) error {
	s := m.Schema()
	body, ok := bytes.CutPrefix(data, binary.BigEndian.AppendUint16(nil, uint16(s.RecordType.V)))
	if !ok {
		return fmt.Errorf("%w: a %s starts with its record type, %d", wire.ErrMalformed, s.Name, s.RecordType.V)
	}
	_, err := framing.DecodeTail(nil, data, body, m, 0)
	return err
}

// explains reports whether a decoded blob takes up all of data.
func explains(blob wire.Message, version int16, data []byte) bool {
	switch blob.(type) {
	case *kmsg.StickyAssignorUserData, *kmsg.CooperativeStickyAssignorUserData:
		return blob.EncodedSize(version) == len(data)
	case *kmsg.ConsumerProtocolSubscription:
		if version == 1 && 2+blob.EncodedSize(0) == len(data) { // as kafka-go sends it
			return true
		}
	}
	return 2+blob.EncodedSize(version) == len(data)
}
