package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// A decoder prints one input.
type decoder struct {
	*options
	input  []byte
	out    jsonWriter
	stderr io.Writer

	strings wire.Decoder
	scanner record.Scanner
	sasl    saslState

	frames     int      // read so far, the current one included
	start, end int      // of the current frame in input; without frames, of all of it
	pending    []damage // found inside the object that is being printed
	damaged    bool
}

func decode(o *options, input []byte, out *bufio.Writer, stderr io.Writer) error {
	d := decoder{
		options: o, input: input, end: len(input), out: jsonWriter{w: out}, stderr: stderr,
		scanner: record.Scanner{Decompressor: new(compress.Codecs), ControlRecords: true},
	}
	switch {
	case o.records:
		d.printBatches(input, d.out.endLine)
	case o.blob != nil:
		d.printBlob()
	case o.body != nil:
		d.printBody()
	default:
		d.printFrames()
	}
	if d.report(); d.damaged {
		return errReported
	}
	return nil
}

func (d *decoder) printBody() {
	rest, err := d.body.Decode(&d.strings, d.input, d.version)
	if err != nil {
		d.note(d.input, err)
		return
	}
	d.out.open('{')
	d.printMessage(d.body, d.version, rest, group{})
	d.out.close('}')
	d.out.endLine()
}

func (d *decoder) printBlob() {
	version, err := decodeBlob(d.input, d.blob)
	if err != nil {
		d.note(d.input, err)
		return
	}
	d.out.open('{')
	d.printMessage(d.blob, version, nil, group{})
	d.out.close('}')
	d.out.endLine()
}

// printFrames stops at the first frame that does not decode, whose size cannot be trusted either.
func (d *decoder) printFrames() {
	reader := kcodec.NewReader(bytes.NewReader(d.input))
	reader.MaxFrameSize = max(len(d.input), 100<<20)
	for d.end = 0; d.end < len(d.input); d.report() {
		d.frames, d.start, d.end = d.frames+1, d.end, len(d.input)
		frame, err := reader.Next()
		if err != nil && d.mayStartInSecret() {
			err = fmt.Errorf("frame: %w: the size does not fit the %d bytes that are left", wire.ErrMalformed, d.end-d.start)
		}
		if err == nil {
			d.end = d.start + len(frame)
			if frame = d.input[d.start:d.end]; d.response != nil {
				err = d.printResponse(frame)
			} else {
				err = d.printRequest(frame)
			}
		}
		if err != nil {
			d.note(d.input[d.start:], d.withHint(err))
			return
		}
		d.out.close('}')
		d.out.endLine()
	}
}

func (d *decoder) withHint(err error) error {
	if d.frames > 1 || d.response != nil {
		return err
	}
	return fmt.Errorf("%w\n(if these are not request frames, see -response, -body, -blob and -records)", err)
}

// openFrame starts the object of the current frame.
func (d *decoder) openFrame() {
	d.out.open('{')
	d.out.number("frame", int64(d.frames))
	d.out.number("offset", int64(d.start))
	d.out.number("size", int64(d.end-d.start))
}

// maxPlausibleVersion is far past the newest version of any API.
const maxPlausibleVersion = 255

func (d *decoder) printRequest(frame []byte) error {
	var h header.Request
	body, err := kcodec.DecodeRequestHeader(&d.strings, frame, &h)
	m := kmsg.NewRequest(h.APIKey)
	if err == nil && (h.APIKey < 0 || h.APIVersion < 0 || h.APIVersion > maxPlausibleVersion) {
		err = fmt.Errorf("%w: the API key and version are not those of a request", wire.ErrMalformed)
	}
	known := err == nil && m != nil && h.APIVersion <= m.Schema().MaxVersion
	if known {
		body, err = kcodec.DecodeRequest(&d.strings, frame, &h, m)
	}
	if d.sasl.takeToken(known && err == nil) {
		d.openFrame()
		d.out.key("saslToken")
		d.printSecret(frame[4:])
		return nil
	}
	if err != nil {
		return err
	}
	d.openFrame()
	d.out.key("header")
	d.printStruct(&h, 2, group{})
	if known {
		d.sasl.follow(m, h.APIVersion, body)
		d.printMessage(m, h.APIVersion, body, group{})
		return nil
	}
	d.sasl.follow(nil, h.APIVersion, body)
	// The bytes stay unprinted: some of these APIs carry passwords and tokens.
	d.out.text("message", h.APIKey.String()+"Request")
	d.out.number("version", int64(h.APIVersion))
	d.out.number("undecodedBytes", int64(len(body)))
	if m != nil {
		_, err = m.Decode(nil, body, h.APIVersion)
		d.note(frame, d.withHint(err))
	}
	return nil
}

func (d *decoder) printResponse(frame []byte) error {
	var h header.Response
	rest, err := kcodec.DecodeResponse(&d.strings, frame, &h, d.response, d.version)
	if err != nil {
		return err
	}
	version := d.version
	if m, ok := d.response.(*kmsg.APIVersionsResponse); ok && m.ErrorCode == kmsg.CodeUnsupportedVersion {
		if m.EncodedSize(0) == len(frame)-8-len(rest) || version > m.Schema().MaxVersion {
			version = 0 // what a broker refuses a version with
		}
	}
	d.openFrame()
	d.out.key("header")
	d.printStruct(&h, 1, group{})
	d.printMessage(d.response, version, rest, group{})
	return nil
}
