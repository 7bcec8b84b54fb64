package main

import (
	"errors"
	"io"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// responseHeadLen is the length of a response's size and correlation id.
const responseHeadLen = sizeLen + 4

// A response is a frame that a broker sent.
type response struct {
	header  header.Response
	body    wire.Response
	version int16 // of the body
	rest    []byte
}

// decodeResponse decodes the current frame into m, as the answer to a request of that version.
func (d *decoder) decodeResponse(m wire.Response, version int16) (r response, err error) {
	frame := d.current.data
	r.body, r.version = m, version
	if r.rest, err = kcodec.DecodeResponse(&d.strings, frame, &r.header, m, version); err != nil {
		return r, err
	}
	if m, ok := m.(*kmsg.APIVersionsResponse); ok && isVersion0(m, frame[responseHeadLen:], len(r.rest), version) {
		r.version = 0
	}
	return r, nil
}

// isVersion0 reports whether an ApiVersions body had the layout of version 0, whatever was asked.
func isVersion0(m *kmsg.APIVersionsResponse, body []byte, trailing int, asked int16) bool {
	if m.ErrorCode == kmsg.CodeUnsupportedVersion && m.EncodedSize(0) == len(body)-trailing {
		return true
	}
	_, err := kmsg.NewAPIVersionsResponse().Decode(nil, body, asked)
	return err != nil
}

func (d *decoder) printResponse(r response) {
	d.openFrame()
	d.out.Key("header").Message(&r.header, 1, nil)
	d.printMessage(r.body, r.version, r.rest, nil)
	d.endLine()
}

const mixedAPIsHint = "a connection mixes APIs and versions; to read one, use -requests with -responses"

// printResponses prints frames that all answer one API and version, and the bare SASL tokens
// among them. It stops at the first frame that does not decode.
func (d *decoder) printResponses(in *stream) {
	secret := holdsSecrets(d.response.Schema().Fields)
	for tokens, warned := false, false; ; {
		var r response
		var err error
		if d.current, err = in.nextFrame(); errors.Is(err, io.EOF) {
			return
		}
		if secret {
			d.current.secretFrom = min(d.current.secretFrom, sizeLen)
		}
		if err != nil {
			d.note(d.current.data, err)
			return
		}
		r, err = d.decodeResponse(d.response, d.version)
		if isKerberos(d.current.data) || tokens && (err != nil || len(r.rest) > 0) {
			tokens, in.nearSecret = true, true
			d.openToken()
			d.endLine()
			continue
		}
		if err != nil {
			d.noteWithHint(d.current.data, err, mixedAPIsHint)
			return
		}
		tokens = startsBareTokens(r)
		in.nearSecret = tokens || secret || len(r.rest) > 0
		d.printResponse(r)
		if len(r.rest) > 0 && !warned {
			warned = true
			d.printError("warning: frame %d has %d trailing bytes, so it may be no %s v%d: %s",
				d.current.frame, len(r.rest), r.body.Schema().Name, r.version, mixedAPIsHint)
		}
	}
}
