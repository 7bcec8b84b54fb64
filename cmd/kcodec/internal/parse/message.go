package parse

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/blob"
	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/wire"
)

// An envelope has the members that describe a message, in a frame, a body or a blob.
type envelope struct {
	name    string
	version int16
	bodyAt  int // the position of the body

	trailingBytes int64
	trailingData  []byte
}

// envelopeMember reads the value of one of an envelope's keys.
func (p *parser) envelopeMember(e *envelope, key string) {
	switch key {
	case "message":
		e.name = string(p.Text())
	case "version":
		e.version = p.int16()
	case "body":
		e.bodyAt = p.Skip()
	case "trailingBytes":
		e.trailingBytes = p.int64()
	case "trailingData":
		e.trailingData = p.base64()
	}
}

// message reads the body of an envelope, which must name one of the known messages. After an error
// it returns nil.
func (p *parser) message(o object, e *envelope, known map[string]wire.Message) wire.Message {
	p.require(o, "message", "version", "body")
	m, ok := known[e.name]
	if !ok {
		p.refuseObject(o, `no message that can stand here is called %.60q; "kcodec apis" lists the APIs, whose messages end in Request and Response, and the blobs`, e.name)
		return nil
	}
	if s := m.Schema(); e.version < s.MinVersion || e.version > s.MaxVersion {
		p.refuseObject(o, "%w: %s has versions %d to %d, not %d", wire.ErrVersion, s.Name, s.MinVersion, s.MaxVersion, e.version)
	}
	m = another(m)
	p.later("body", e.bodyAt, func() { p.Message(m, e.version) })
	if p.Err() != nil {
		return nil
	}
	return m
}

// trailing returns the bytes that follow the body of a frame, or a bare one.
func (p *parser) trailing(o object, e *envelope) []byte {
	if o.has("trailingBytes") && e.trailingBytes != int64(len(e.trailingData)) {
		p.refuseObject(o, `"trailingBytes" is %d, but "trailingData" has %d; run decode with -secrets to get them, or remove "trailingBytes"`,
			e.trailingBytes, len(e.trailingData))
	}
	return e.trailingData
}

var bodyKeys = keys{"message", "version", "body", "trailingBytes", "trailingData"}

// bareBody reads a message that has no size, header or version in front.
func (p *parser) bareBody() []byte {
	var e envelope
	o := p.object(bodyKeys, func(key string) { p.envelopeMember(&e, key) })
	m := p.message(o, &e, p.messages)
	if m == nil {
		return nil
	}
	data, err := m.AppendTo(nil, e.version)
	p.check(o, err)
	return append(data, p.trailing(o, &e)...)
}

// A decoded is a blob that the JSON may also give as bytes. Its Message is nil if it gives no blob.
type decoded struct {
	blob.Blob
	object
}

var (
	decodedKeys = keys{"message", "version", "body"}
	inPlaceKeys = keys{"message", "version", "body", "trailingBytes", "base64"}
)

// decoded reads the value of a key that ends in "Decoded".
func (p *parser) decoded() decoded {
	var e envelope
	o := p.object(decodedKeys, func(key string) { p.envelopeMember(&e, key) })
	return decoded{blob.Blob{Message: p.message(o, &e, p.blobs), Version: e.version}, o}
}

// blobInPlace reads a blob that stands in the place of its bytes.
func (p *parser) blobInPlace() []byte {
	var e envelope
	var original []byte
	o := p.object(inPlaceKeys, func(key string) {
		if key == "base64" {
			original = p.base64()
		} else {
			p.envelopeMember(&e, key)
		}
	})
	if e.trailingBytes != 0 && !o.has("base64") {
		p.refuseObject(o, `only "base64" has the bytes that "trailingBytes" counts; remove both or neither`)
	}
	d := decoded{blob.Blob{Message: p.message(o, &e, p.blobs), Version: e.version}, o}
	return p.reconcile(d, original, o.has("base64"), "base64")
}

// reconcile returns the bytes of a field that may be given twice: as a blob, and as raw bytes under a key.
// Either may have been edited, so the two must agree.
func (p *parser) reconcile(d decoded, raw []byte, hasRaw bool, key string) []byte {
	if d.Message == nil || p.Err() != nil {
		return raw
	}
	encoded, err := d.Append(nil)
	p.check(d.object, err)
	if !hasRaw {
		return encoded
	}
	if !bytes.Equal(raw, encoded) && !standsFor(raw, d.Message, encoded) {
		p.refuseObject(d.object, "%q and the decoded %s differ; remove the one that you did not edit", key, d.Message.Schema().Name)
	}
	return raw
}

// standsFor reports whether raw is another spelling of the encoded message, such as another client's.
func standsFor(raw []byte, m wire.Message, encoded []byte) bool {
	b, err := blob.Decode(nil, raw, another(m))
	if err != nil {
		return false
	}
	usual, err := b.Append(nil)
	return err == nil && bytes.Equal(usual, encoded)
}

// stringField is a hook of the Reader.
func (p *parser) stringField() string {
	if p.Peek() == '{' {
		return string(p.binary())
	}
	return string(p.unmasked())
}

// bytesField is a hook of the Reader.
func (p *parser) bytesField(f *wire.Field) []byte {
	switch c := p.Peek(); {
	case c == '[' && f.Type == wire.TypeRecords:
		return p.recordSet()
	case c == '{' && f.Type == wire.TypeBytes:
		return p.blobInPlace()
	}
	return p.base64()
}

// extraKey is a hook of the Reader.
func (p *parser) extraKey(_ *msgjson.Reader, in msgjson.Object, key string) bool {
	if key == "_unknownTags" {
		*in.UnknownTags() = p.unknownTags()
	} else {
		rawKey, ok := strings.CutSuffix(key, "Decoded")
		field, given := in.Bytes(rawKey)
		if !ok || field == nil {
			return false
		}
		*field = p.reconcile(p.decoded(), *field, given, rawKey)
	}
	if p.Err() != nil {
		p.Within(key)
	}
	return true
}

var tagKeys = keys{"tag", "data"}

func (p *parser) unknownTags() (tags []wire.Tag) {
	p.array(func() {
		var tag wire.Tag
		o := p.object(tagKeys, func(key string) {
			if key == "tag" {
				tag.Key = uint32(p.Int(wire.TypeUint32))
			} else {
				tag.Data = p.base64()
			}
		})
		p.require(o, tagKeys...)
		tags = append(tags, tag)
	})
	slices.SortStableFunc(tags, func(a, b wire.Tag) int { return cmp.Compare(a.Key, b.Key) })
	return tags
}
