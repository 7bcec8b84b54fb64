package main

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/kjson"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// group is what the enclosing structs say about a member's blobs. Empty means not said.
type group struct{ protocolType, assignor string }

// learn takes in the fields of a struct that name a protocol.
func (g group) learn(s reflect.Value, fields map[string]json.RawMessage) group {
	var protocolType, assignor string
	_ = json.Unmarshal(fields["protocolType"], &protocolType) // most structs have none
	for _, key := range []string{"protocolName", "protocolData", "protocol"} {
		_ = json.Unmarshal(fields[key], &assignor)
	}
	if p, ok := s.Addr().Interface().(*kmsg.JoinGroupRequestProtocol); ok {
		assignor = p.Name
	}
	if protocolType != "" {
		g.protocolType = protocolType
	}
	if assignor != "" {
		g.assignor = assignor
	}
	return g
}

// printMessage adds the members that describe a message to an open object.
func (d *decoder) printMessage(m wire.Message, version int16, rest []byte, g group) {
	d.out.text("message", m.Schema().Name)
	d.out.number("version", int64(version))
	d.out.key("body")
	d.printStruct(m, version, g)
	if len(rest) > 0 {
		d.out.number("trailingBytes", int64(len(rest)))
	}
}

// printStruct prints what kjson makes of m, with its blobs opened and its unknown tags added.
func (d *decoder) printStruct(m wire.Message, version int16, g group) {
	text, err := kjson.Marshal(m, version)
	if err != nil {
		d.out.raw("null")
		d.note(d.input[d.start:], err)
		return
	}
	d.printFields(m, reflect.ValueOf(m).Elem(), m.Schema().Fields, text, g)
}

func (d *decoder) printFields(m wire.Message, s reflect.Value, fields []wire.Field, text []byte, g group) {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(text, &members) // kjson wrote it
	g = g.learn(s, members)
	d.out.open('{')
	for _, f := range fields {
		key := strings.ToLower(f.Name[:1]) + f.Name[1:]
		member, ok := members[key]
		if !ok {
			continue
		}
		d.out.key(key)
		v := s.FieldByName(f.GoName)
		if f.Type == wire.TypeStruct && f.NullableVersions != "" {
			v = v.FieldByName("V")
		}
		switch {
		case string(member) == "null":
			d.out.raw("null")
		case f.Type == wire.TypeStruct && f.Array:
			var elements []json.RawMessage
			_ = json.Unmarshal(member, &elements)
			d.out.open('[')
			for k, element := range elements {
				d.printFields(m, v.Index(k), f.Fields, element, g)
			}
			d.out.close(']')
		case f.Type == wire.TypeStruct:
			d.printFields(m, v, f.Fields, member, g)
		case f.Type == wire.TypeRecords:
			d.out.open('[')
			d.printBatches(v.Bytes(), func() {})
			d.out.close(']')
		case f.Type == wire.TypeBytes && !f.Array:
			d.printBytes(m, f.Name, v.Bytes(), g)
		default:
			d.out.raw(string(member))
		}
	}
	d.printUnknownTags(m, s.FieldByName("UnknownTags").Interface().([]wire.Tag))
	d.out.close('}')
}

func (d *decoder) printUnknownTags(m wire.Message, tags []wire.Tag) {
	if len(tags) == 0 {
		return
	}
	d.out.key("_unknownTags")
	d.out.open('[')
	for _, tag := range tags {
		d.out.open('{')
		d.out.number("tag", int64(tag.Key))
		d.out.key("data")
		d.printBytes(m, "", tag.Data, group{})
		d.out.close('}')
	}
	d.out.close(']')
}

// printBytes opens the bytes of a field of m if it can, and prints base64 otherwise.
func (d *decoder) printBytes(m wire.Message, field string, data []byte, g group) {
	if holdsSecrets(m) {
		d.printSecret(data)
		return
	}
	blob := blobIn(m, field, data, g)
	if blob == nil || len(data) == 0 {
		d.out.base64(data)
		return
	}
	// Older versions do not name the protocol type, and user data is the assignor's own affair:
	// there the blob is a guess, which stands only if it accounts for every byte.
	certain := g.protocolType == "consumer" && field != "UserData"
	version, err := decodeBlob(data, blob)
	if err != nil && certain {
		d.note(data, err)
	}
	if err != nil || !certain && !explains(blob, version, data) {
		d.out.base64(data)
		return
	}
	d.out.open('{')
	d.printMessage(blob, version, nil, g)
	d.out.close('}')
}

// blobIn returns the message that a field of m holds, or nil.
func blobIn(m wire.Message, field string, data []byte, g group) wire.Message {
	if g.protocolType != "" && g.protocolType != "consumer" {
		return nil
	}
	switch field {
	case "Metadata", "MemberMetadata", "Subscription":
		return kmsg.NewConsumerProtocolSubscription()
	case "Assignment", "MemberAssignment":
		return kmsg.NewConsumerProtocolAssignment()
	}
	if _, ok := m.(*kmsg.ConsumerProtocolSubscription); ok && field == "UserData" {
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
