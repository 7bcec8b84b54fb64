// Package render writes decoded messages as JSON, and opens the blobs and record sets in them.
package render

import (
	"github.com/kcodec/kcodec/cmd/kcodec/internal/secret"
	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// A Printer writes to one output.
type Printer struct {
	out     *msgjson.Writer
	mask    secret.Mask
	topic   string // the internal topic that all records are said to be of, if any
	damaged func(part []byte, err error)

	strings     *wire.Decoder
	scanner     record.Scanner
	coordinator kmsg.CoordinatorRecord
}

// New makes a Printer the hook of out. It calls damaged for a blob or a record set that does not
// decode, with the bytes from which the error's offset counts.
func New(out *msgjson.Writer, mask secret.Mask, topic string, damaged func(part []byte, err error)) *Printer {
	p := &Printer{
		out: out, mask: mask, topic: topic, damaged: damaged,
		strings: &wire.Decoder{UnsafeStrings: true}, // a message is printed before its bytes are overwritten
		scanner: record.Scanner{Decompressor: new(compress.Codecs), ControlRecords: true},
	}
	out.Hook = p
	return p
}

// Message adds the members that describe a message to an open object. If the message comes
// out of a field of another, parent is where that is.
func (p *Printer) Message(m wire.Message, version int16, rest []byte, parent *msgjson.Struct) {
	p.out.Key("message").String(m.Schema().Name)
	p.out.Key("version").Int(int64(version))
	p.out.Key("body").Message(m, version, parent)
	if len(rest) > 0 {
		p.out.Key("trailingBytes").Int(int64(len(rest)))
	}
}

// printInner prints, as an object, a message that came out of some bytes.
func (p *Printer) printInner(m wire.Message, version int16, parent *msgjson.Struct) {
	p.out.Open('{')
	p.Message(m, version, nil, parent)
	p.out.Close('}')
}

// Value masks secrets, and opens record sets and blobs. It implements [msgjson.Hook].
func (p *Printer) Value(in *msgjson.Struct, f *wire.Field, data []byte) bool {
	switch {
	case p.mask.Field(p.out, in, f, data):
	case f.Type == wire.TypeBytes:
		p.printBlob(in, f, data)
	case f.Type == wire.TypeRecords && f.Name != "UnalignedRecords": // a snapshot is cut at any byte
		p.printRecordSet(data, internalTopicOf(in))
	default:
		return false
	}
	return true
}

// UnknownTags prints the tagged fields that the schema does not know. It implements [msgjson.Hook].
func (p *Printer) UnknownTags(in *msgjson.Struct, tags []wire.Tag) {
	p.out.Key("_unknownTags").Open('[')
	for _, tag := range tags {
		p.out.Open('{')
		p.out.Key("tag").Int(int64(tag.Key))
		p.mask.Tag(p.out.Key("data"), in.Schema, tag.Data)
		p.out.Close('}')
	}
	p.out.Close(']')
}
