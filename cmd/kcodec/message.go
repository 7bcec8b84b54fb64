package main

import (
	"reflect"

	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/wire"
)

// printMessage adds the members that describe a message to an open object. If the message comes
// out of a field of another, parent is where that is.
func (d *decoder) printMessage(m wire.Message, version int16, rest []byte, parent *msgjson.Struct) {
	d.out.Key("message").String(m.Schema().Name)
	d.out.Key("version").Int(int64(version))
	d.out.Key("body").Message(m, version, parent)
	if len(rest) > 0 {
		d.out.Key("trailingBytes").Int(int64(len(rest)))
	}
}

// printInner prints, as an object, a message that came out of some bytes.
func (d *decoder) printInner(m wire.Message, version int16, parent *msgjson.Struct) {
	d.out.Open('{')
	d.printMessage(m, version, nil, parent)
	d.out.Close('}')
}

// Value masks secrets, and opens record sets and blobs. It implements [msgjson.Hook].
func (d *decoder) Value(in *msgjson.Struct, f *wire.Field, v reflect.Value) bool {
	switch {
	case !d.secrets && v.Len() > 0 && isSecret(in, f):
		d.printMask(v.Len())
	case f.Type == wire.TypeBytes:
		d.printBlob(in, f, v.Bytes())
	case f.Type == wire.TypeRecords && f.Name != "UnalignedRecords": // a snapshot is cut at any byte
		d.printRecordSet(v.Bytes(), internalTopicOf(in))
	default:
		return false
	}
	return true
}

// UnknownTags prints the tagged fields that the schema does not know. It implements [msgjson.Hook].
func (d *decoder) UnknownTags(in *msgjson.Struct, tags []wire.Tag) {
	secret := holdsSecrets(in.Schema.Fields)
	d.out.Key("_unknownTags").Open('[')
	for _, tag := range tags {
		d.out.Open('{')
		d.out.Key("tag").Int(int64(tag.Key))
		if d.out.Key("data"); secret {
			d.printSecret(tag.Data)
		} else {
			d.out.Base64(tag.Data)
		}
		d.out.Close('}')
	}
	d.out.Close(']')
}
