package main

import (
	"errors"
	"io"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/frame"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/secret"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/stream"
)

func (d *decoder) printResponse(r frame.Response) {
	d.openFrame()
	d.out.Key("header").Message(&r.Header, 1, nil)
	d.printer.Message(r.Body, r.Version, r.Rest)
	d.endLine()
}

const mixedAPIsHint = "a connection mixes APIs and versions; to read one, use -requests with -responses"

// printResponses prints frames that all answer one API and version, and the bare SASL tokens
// among them. It stops at the first frame that does not decode.
func (d *decoder) printResponses(in *stream.Stream) {
	var broker secret.Broker
	for warned := false; ; {
		p, err := in.NextFrame()
		if errors.Is(err, io.EOF) {
			return
		}
		d.current = piece{p, broker.Alone(p.Data, d.response)}
		if err != nil {
			d.note(p.Data, err)
			return
		}
		r, err := d.frames.Response(p.Data, d.response, d.version)
		if broker.IsToken(p.Data, &r, err) {
			d.openToken()
			d.endLine()
			continue
		}
		if err != nil {
			d.current.secretFrom = min(d.current.secretFrom, secret.InResponse(d.response))
			d.noteWithHint(d.current.Data, err, mixedAPIsHint)
			return
		}
		d.printResponse(r)
		if len(r.Rest) > 0 && !warned {
			warned = true
			d.printError("warning: frame %d has %d trailing bytes, so it may be no %s v%d: %s",
				d.current.Frame, len(r.Rest), r.Body.Schema().Name, r.Version, mixedAPIsHint)
		}
	}
}
