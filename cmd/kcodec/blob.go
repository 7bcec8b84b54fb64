package main

import (
	"cmp"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A group is what the structs around a member's blob say about it. Empty means not said.
type group struct{ protocolType, assignor string }

func groupOf(s *msgjson.Struct) (g group) {
	for ; s != nil; s = s.Parent {
		g.protocolType = cmp.Or(g.protocolType, text(s.Field("ProtocolType")))
		if s.Field("Metadata").IsValid() { // one of the protocols that a member offers
			g.assignor = cmp.Or(g.assignor, text(s.Field("Name")))
		}
		g.assignor = cmp.Or(g.assignor, text(s.Field("Protocol")), text(s.Field("ProtocolData")), text(s.Field("ProtocolName")))
	}
	return g
}

// printBlob prints a bytes field, as the message that it holds if it can, and in base64 otherwise.
func (d *decoder) printBlob(in *msgjson.Struct, f *wire.Field, data []byte) {
	g := groupOf(in)
	blob := consumerBlob(in, f.Name, data, g)
	if blob == nil || len(data) == 0 {
		d.out.Base64(data)
		return
	}
	// Older versions do not name the protocol type, and user data is the assignor's own affair:
	// there the blob is a guess, which stands only if it accounts for every byte.
	certain := g.protocolType == "consumer" && f.Name != "UserData"
	version, err := decodeBlob(data, blob)
	if err != nil && certain {
		d.note(data, err)
	}
	if err != nil || !certain && !explains(blob, version, data) {
		d.out.Base64(data)
		return
	}
	d.printInner(blob, version, in)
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

func decodeBlob(data []byte, m wire.Message) (version int16, err error) {
	switch m := m.(type) {
	case *kmsg.StickyAssignorUserData:
		return m.DecodeUserData(nil, data)
	case *kmsg.CooperativeStickyAssignorUserData:
		return 0, m.DecodeUserData(nil, data)
	}
	return kcodec.DecodePrefixed(nil, data, m)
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
