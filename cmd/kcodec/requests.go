package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A request is a frame that a client sent.
type request struct {
	header    header.Request
	plausible bool         // the header is that of a request
	body      wire.Request // nil if the API or the version is unknown
	rest      []byte       // the bytes that were not decoded
	token     bool         // the frame is a bare SASL token, with no header
}

// maxPlausibleVersion is far past the newest version of any API.
const maxPlausibleVersion = 255

func decodeRequest(strings *wire.Decoder, frame []byte) (r request, err error) {
	h := &r.header
	if r.rest, err = kcodec.DecodeRequestHeader(strings, frame, h); err != nil {
		return r, err
	}
	if r.plausible = h.APIKey >= 0 && h.APIVersion >= 0 && h.APIVersion <= maxPlausibleVersion; !r.plausible {
		return r, fmt.Errorf("%w: the API key and version are not those of a request", wire.ErrMalformed)
	}
	if m := kmsg.NewRequest(h.APIKey); m != nil && h.APIVersion <= m.Schema().MaxVersion {
		r.body = m
		r.rest, err = kcodec.DecodeRequest(strings, frame, h, m)
	}
	return r, err
}

// printRequests prints each request, and after it its response if there are responses. It stops at
// the first frame that does not decode, whose size cannot be trusted either, and then returns false.
func (d *decoder) printRequests(in *stream, responses *pairing) bool {
	var login login
	var previous int32 // the correlation id of the request before
	for {
		var r request
		var err error
		if d.current, err = in.nextFrame(); errors.Is(err, io.EOF) {
			return true
		}
		d.current.secretFrom = login.secretFrom(d.current)
		if err == nil {
			r, err = decodeRequest(&d.strings, d.current.data)
			if r.token = login.takeToken(d.current.data, err == nil && r.body != nil); r.token {
				err = nil
			} else if !r.plausible { // the frame could be of any API
				d.current.secretFrom = min(d.current.secretFrom, requestHeadLen)
			}
		}
		if err != nil {
			d.noteWithHint(d.current.data, err, d.requestHint(previous))
			d.report()
			return false
		}
		in.nearSecret = login.follow(r) || len(r.rest) > 0
		d.printRequest(r, previous)
		previous = r.header.CorrelationID
		if responses == nil {
			d.endLine()
		} else {
			d.endWithResponse(r, in, responses)
		}
	}
}

// printRequest leaves the object open.
func (d *decoder) printRequest(r request, previous int32) {
	if r.token {
		d.openToken()
		return
	}
	h := &r.header
	d.openFrame()
	d.out.Key("header").Message(h, 2, nil)
	if r.body != nil {
		d.printMessage(r.body, h.APIVersion, r.rest, nil)
		return
	}
	d.printUndecoded(h.APIKey.String()+"Request", h.APIVersion, r.rest)
	if m := kmsg.NewRequest(h.APIKey); m != nil {
		_, err := m.Decode(nil, r.rest, h.APIVersion)
		d.noteWithHint(d.current.data, err, d.requestHint(previous))
	}
}

// requestHint says what else the current frame may be, as it is no request. In the first frame, a
// wrong flag is as likely as damage. previous is the correlation id of the frame before.
func (d *decoder) requestHint(previous int32) string {
	switch p := d.current; {
	case p.frame > 1 && len(p.data) >= responseHeadLen && correlationID(p.data) == previous:
		return fmt.Sprintf("this may be the response to frame %d; a file with both directions must mark them, as Wireshark's Hex Dump does by indenting", p.frame-1)
	case p.frame > 1:
		return ""
	case isCaptureFile(p.data):
		return "this is a capture file; read it with: tshark -r FILE -q -z follow,tcp,raw,0 | kcodec decode"
	case d.requests != "":
		return "-requests takes what the client sent, from the start of a frame"
	case p.direction != "":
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
	if d.current.direction != "" {
		d.out.Key("direction").String(d.current.direction)
	}
	d.out.Key("frame").Int(int64(d.current.frame))
	d.out.Key("offset").Int(d.current.offset)
	d.out.Key("size").Int(int64(len(d.current.data)))
}

// printUndecoded describes a body of an unknown API or version. Its bytes could be secrets.
func (d *decoder) printUndecoded(message string, version int16, body []byte) {
	d.out.Key("message").String(message)
	d.out.Key("version").Int(int64(version))
	d.out.Key("undecodedBytes").Int(int64(len(body)))
}
