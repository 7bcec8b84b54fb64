package render

import (
	"bytes"
	"cmp"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/blob"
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

// printBytes prints a bytes field. What consumers send each other is printed in the place of the
// bytes. Any other message that they hold follows their base64, under a key that ends in "Decoded".
func (p *Printer) printBytes(in *msgjson.Struct, f *wire.Field, data []byte) {
	if len(data) == 0 {
		p.out.Base64(data)
		return
	}
	g := groupOf(in)
	// Older versions do not name the protocol type, and user data is the assignor's own affair:
	// there the blob is a guess, which stands only if it accounts for every byte.
	certain := g.protocolType != "" && f.Name != "UserData"
	if m := p.consumerBlob(in, f.Name, data, g); m != nil {
		b, err := blob.Decode(p.strings, data, m)
		switch {
		case err == nil && (certain || p.explains(b, data)):
			p.out.Open('{')
			p.Blob(b, data, in)
			p.out.Close('}')
			return
		case err == nil && isVersionedSticky(b, data):
			p.out.Base64(data)
			p.printDecoded(jsonkey.Of(f.Name)+"Decoded", b, in)
			return
		case certain:
			p.damaged(data, err)
		}
	}
	p.out.Base64(data)
	for _, m := range otherBlobs(f.Name, g) {
		if b, err := blob.Decode(p.strings, data, m); err == nil && (certain || p.explains(b, data)) {
			p.printDecoded(jsonkey.Of(f.Name)+"Decoded", b, in)
			return
		}
	}
}

// Blob adds the members of a blob to an open object that stands for data. If the blob does not give
// those bytes again, they follow it: they may have a later version, other fields or bytes to spare.
func (p *Printer) Blob(b blob.Blob, data []byte, parent *msgjson.Struct) {
	p.printMessage(b.Message, b.Version, parent)
	if bytes.Equal(p.encode(b), data) {
		return
	}
	if n := len(b.Trailing(data)); n > 0 {
		p.out.Key("trailingBytes").Int(int64(n))
	}
	p.mask.PartOf(p.out.Key("base64"), b.Message.Schema(), data)
}

// encode returns the bytes of a blob that has been decoded. They are valid until the next call.
func (p *Printer) encode(b blob.Blob) []byte {
	p.scratch, _ = b.Append(p.scratch[:0]) // a failure gives no bytes, which explain nothing
	return p.scratch
}

// explains reports whether a decoded blob takes up all of data.
func (p *Printer) explains(b blob.Blob, data []byte) bool {
	return len(p.encode(b)) == len(data) || b.IsShortSubscription(data)
}

// printDecoded adds a blob whose bytes have been printed under another key.
func (p *Printer) printDecoded(key string, b blob.Blob, parent *msgjson.Struct) {
	p.out.Key(key).Open('{')
	p.printMessage(b.Message, b.Version, parent)
	p.out.Close('}')
}

// isVersionedSticky reports whether data is sticky user data with a version in front, as
// kafka-python sends it.
func isVersionedSticky(b blob.Blob, data []byte) bool {
	if _, ok := b.Message.(*kmsg.StickyAssignorUserData); !ok {
		return false
	}
	prefixed, err := kcodec.AppendPrefixed(nil, b.Message, b.Version)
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
	switch g.protocolType {
	case "consumer":
		return []wire.Message{consumer}
	case "connect":
		return []wire.Message{connect}
	case "":
		return []wire.Message{consumer, connect}
	}
	return nil
}

// consumerBlob returns the message that a field holds in a group of consumers, or nil.
func (p *Printer) consumerBlob(in *msgjson.Struct, field string, data []byte, g group) wire.Message {
	if g.protocolType != "" && g.protocolType != "consumer" {
		return nil
	}
	switch field {
	case "Metadata", "MemberMetadata":
		return &p.subscription
	case "Assignment", "MemberAssignment":
		return &p.assignment
	}
	if in.Schema.Name == "ConsumerProtocolSubscription" && field == "UserData" {
		switch cooperative := g.assignor == "cooperative-sticky"; {
		case cooperative && len(data) == 4: // Java sends the generation alone, other clients the sticky form
			return &p.cooperative
		case cooperative || g.assignor == "sticky":
			return &p.sticky
		}
	}
	return nil
}
