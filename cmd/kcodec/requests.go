package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/frame"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/secret"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/stream"
	"github.com/kcodec/kcodec/kmsg"
)

// printRequests prints each request, and after it its response if there is a conversation. It stops
// at the first frame that does not decode, whose size cannot be trusted either, and then returns false.
func (d *decoder) printRequests(in *stream.Stream, c *conversation) bool {
	var client secret.Client
	var previous int32 // the correlation id of the request before
	for {
		p, err := in.NextFrame()
		if errors.Is(err, io.EOF) {
			return true
		}
		var r *frame.Request
		var token bool
		d.current.Piece = p
		switch {
		case err != nil:
			d.current.secretFrom = client.Broken(p.Data)
		case p.Cut:
			r, _ = d.frames.Request(p.Data) // as much of the header as there is
			client.Cut()
		default:
			r, err = d.frames.Request(p.Data)
			d.current.secretFrom, token = client.Next(p.Data, r, err)
		}
		switch {
		case len(p.Data) == 0 && p.Cut:
			continue
		case token:
			d.openToken()
		case p.Cut:
			r.Header.APIKey, r.Header.APIVersion, r.Header.CorrelationID = frame.APIKey(p.Data), frame.APIVersion(p.Data), frame.RequestID(p.Data)
			d.openCutRequest(r)
		case err != nil:
			d.noteWithHint(p.Data, err, d.requestHint(previous))
			d.report()
			return false
		default:
			d.openRequest(r, previous)
		}
		previous = r.Header.CorrelationID
		switch {
		case c == nil:
			d.endLine()
		case token:
			d.endWithToken(c)
		default:
			d.endWithResponse(r, c)
		}
	}
}

func (d *decoder) openRequest(r *frame.Request, previous int32) {
	h := &r.Header
	d.openFrame()
	d.out.Key("header").Message(h, 2, nil)
	if r.Body != nil {
		d.printer.Message(r.Body, h.APIVersion, r.Rest)
		return
	}
	d.printUndecoded(h.APIKey.String()+"Request", h.APIVersion, r.Rest)
	if m := kmsg.NewRequest(h.APIKey); m != nil {
		_, err := m.Decode(nil, r.Rest, h.APIVersion)
		d.noteWithHint(d.current.Data, err, d.requestHint(previous))
	}
}

// openCutRequest prints no body: defaults would pass for what was sent.
func (d *decoder) openCutRequest(r *frame.Request) {
	h, headerVersion := &r.Header, int16(2)
	if r.Rest == nil { // the client id is cut too
		headerVersion = 0
	}
	d.openFrame()
	d.out.Key("header").Message(h, headerVersion, nil)
	d.printName(h.APIKey.String()+"Request", h.APIVersion)
}

// requestHint says what else the current frame may be, as it is no request. In the first frame, a
// wrong flag is as likely as damage. previous is the correlation id of the frame before.
func (d *decoder) requestHint(previous int32) string {
	switch p := d.current; {
	case p.Frame > 1 && len(p.Data) >= frame.ResponseHeadLen && frame.ResponseID(p.Data) == previous:
		return fmt.Sprintf("this may be the response to frame %d; a file with both directions must mark them, as Wireshark's Hex Dump does by indenting", p.Frame-1)
	case p.Frame > 1:
		return ""
	case isCaptureFile(p.Data):
		return "this is a capture file; read it with: tshark -r FILE -q -z follow,tcp,raw,0 | kcodec decode"
	case d.requests != "":
		return "-requests takes what the client sent, from the start of a frame"
	case p.Direction != "":
		return "the capture must be of plaintext Kafka, and start at the start of a request"
	}
	return "if these are not request frames, see -response, -body, -blob and -records"
}

// isCaptureFile knows pcapng, and pcap in both byte orders with micro- or nanoseconds.
func isCaptureFile(data []byte) bool {
	magics := []string{"\x0a\x0d\x0d\x0a", "\xa1\xb2\xc3\xd4", "\xd4\xc3\xb2\xa1", "\xa1\xb2\x3c\x4d", "\x4d\x3c\xb2\xa1"}
	return len(data) >= 4 && slices.Contains(magics, string(data[:4]))
}

// openFrame starts the object of the current frame.
func (d *decoder) openFrame() {
	d.out.Open('{')
	if d.connection.Valid {
		d.out.Key("stream").Int(d.connection.V)
	}
	if d.current.Direction != "" {
		d.out.Key("direction").String(d.current.Direction)
	}
	d.out.Key("frame").Int(int64(d.current.Frame))
	d.out.Key("offset").Int(d.current.Offset)
	d.out.Key("size").Int(frame.Size(d.current.Data))
	if d.current.Cut {
		d.out.Key("cutOff").Bool(true)
	}
}

// openToken starts the object of the current frame, which is a bare SASL token.
func (d *decoder) openToken() {
	d.openFrame()
	d.mask.Token(d.out.Key("saslToken"), d.current.Data[frame.SizeLen:])
}

func (d *decoder) printName(message string, version int16) {
	d.out.Key("message").String(message)
	d.out.Key("version").Int(int64(version))
}

// printUndecoded describes a body of an unknown API or version. Its bytes could be secrets.
func (d *decoder) printUndecoded(message string, version int16, body []byte) {
	d.printName(message, version)
	d.out.Key("undecodedBytes").Int(int64(len(body)))
}
