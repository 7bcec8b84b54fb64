package main

import (
	"errors"
	"fmt"
	"io"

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
			d.noteRequest(err)
			d.report()
			return false
		}
		in.nearSecret = login.follow(r) || len(r.rest) > 0
		d.printRequest(r)
		if responses == nil {
			d.endLine()
		} else {
			d.endWithResponse(r, in, responses)
		}
	}
}

// printRequest leaves the object open.
func (d *decoder) printRequest(r request) {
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
		d.noteRequest(err)
	}
}

// noteRequest notes an error in the current frame. In the first, a wrong flag is as likely as damage.
func (d *decoder) noteRequest(err error) {
	switch {
	case d.current.frame > 1:
		d.note(d.current.data, err)
	case d.requests != "":
		d.noteWithHint(d.current.data, err, "-requests takes what the client sent, from the start of a frame")
	case d.current.direction != "":
		d.noteWithHint(d.current.data, err, "the capture must be of plaintext Kafka, and start at the start of a request")
	default:
		d.noteWithHint(d.current.data, err, "if these are not request frames, see -response, -body, -blob and -records")
	}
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
