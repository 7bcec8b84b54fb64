// Package render writes decoded messages as JSON, and opens the blobs and record sets in them.
// Package parse reads what it writes.
package render

import (
	"github.com/kcodec/kcodec/cmd/kcodec/internal/secret"
	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/kraft"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// A Printer writes to one output.
type Printer struct {
	out     *msgjson.Writer
	mask    *secret.Mask
	damaged func(part []byte, err error)

	sawKRaft bool // some records so far were of the metadata log, or may have been

	strings     *wire.Decoder
	scanner     record.Scanner
	coordinator kmsg.CoordinatorRecord
	kraft       kraft.Record
	scratch     []byte

	// These hold the blob of a consumer while it is printed. None of them can be inside its own kind.
	subscription kmsg.ConsumerProtocolSubscription
	assignment   kmsg.ConsumerProtocolAssignment
	sticky       kmsg.StickyAssignorUserData
	cooperative  kmsg.CooperativeStickyAssignorUserData
}

// New makes a Printer the hook of out. It calls damaged for a blob or a record set that does not
// decode, with the bytes from which the error's offset counts.
func New(out *msgjson.Writer, mask *secret.Mask, damaged func(part []byte, err error)) *Printer {
	p := &Printer{
		out: out, mask: mask, damaged: damaged,
		strings: &wire.Decoder{UnsafeStrings: true}, // a message is printed before its bytes are overwritten
		scanner: record.Scanner{Decompressor: new(compress.Codecs), ControlRecords: true},
	}
	out.Hook = p
	return p
}

// SawKRaft reports whether any records so far may be of the metadata log, which holds credentials.
func (p *Printer) SawKRaft() bool { return p.sawKRaft }

// Message adds the members that describe a message, and the bytes after it, to an open object.
func (p *Printer) Message(m wire.Message, version int16, rest []byte) {
	p.printMessage(m, version, nil)
	if len(rest) > 0 {
		p.mask.Trailing(p.out, rest)
	}
}

// printMessage takes the parent of a message that comes out of a field of another.
func (p *Printer) printMessage(m wire.Message, version int16, parent *msgjson.Struct) {
	p.out.Key("message").String(m.Schema().Name)
	p.out.Key("version").Int(int64(version))
	p.out.Key("body").Message(m, version, parent)
}

// Value masks secrets, and opens record sets and blobs. It implements [msgjson.Hook].
func (p *Printer) Value(in *msgjson.Struct, f *wire.Field, data []byte) bool {
	switch {
	case p.mask.Field(p.out, in, f, data):
	case f.Type == wire.TypeBytes:
		p.printBytes(in, f, data)
	case f.Type == wire.TypeRecords && f.Name != "UnalignedRecords": // a snapshot is cut at any byte
		p.printRecordSet(data, Log{Topic: internalTopicOf(in)})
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
		p.mask.PartOf(p.out.Key("data"), in.Schema, tag.Data)
		p.out.Close('}')
	}
	p.out.Close(']')
}
