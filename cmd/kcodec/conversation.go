package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/dump"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/frame"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/pairing"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/secret"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/stream"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
)

// A conversation is both directions of one connection.
type conversation struct {
	requests  *stream.Stream
	responses *pairing.Responses
	broker    secret.Broker
	cut       bool // the capture lacks parts of frames, and so may lack whole ones
}

// printDumped prints a connection of a dump. One without data, such as a health check or a wrong
// stream number, is an error that does not keep the others from being printed.
func (d *decoder) printDumped(c dump.Connection) {
	d.connection, d.current = c.Number, piece{}
	requests, responses := c.Requests, c.Responses
	if len(requests.Data)+len(responses.Data) == 0 && requests.Gap == nil && responses.Gap == nil {
		d.reported++
		d.printError("%sthe capture has no data in this stream", d.place())
		return
	}
	cuts := len(requests.Cuts) + len(responses.Cuts)
	d.printConversation(stream.Of(requests), stream.Of(responses), cuts > 0)
	if cuts > 0 {
		d.current = piece{}
		d.reported++
		d.printError("%sframes that are cut off: %d; either the capture was stopped in the middle of one, or its snap length cut the packets "+
			"(capture with tcpdump -s 0)", d.place(), cuts)
	}
}

// printConversation prints each request and its response, then the responses that answer none.
func (d *decoder) printConversation(requests, responses *stream.Stream, cut bool) {
	requests.Direction, responses.Direction = "request", "response"
	c := &conversation{requests: requests, responses: pairing.New(responses), cut: cut, broker: secret.Broker{Cut: cut}}
	if d.printRequests(requests, c) {
		d.printUnpaired(c)
	}
}

// endWithToken closes the object of a bare token, and prints the broker's answer to it.
func (d *decoder) endWithToken(c *conversation) {
	c.broker.Answered(false, true)
	answer, found := c.responses.Token(c.requests)
	d.endLine()
	if found {
		d.current = piece{answer, 0}
		d.openToken()
		d.endLine()
	}
}

// endWithResponse closes the object of a request, and prints the response to it.
func (d *decoder) endWithResponse(r *frame.Request, c *conversation) {
	if produce, ok := r.Body.(*kmsg.ProduceRequest); ok && produce.Acks == kmsg.AcksNone {
		d.endLine()
		return
	}
	answer, passed, found := c.responses.Take(r.Header.CorrelationID)
	if !found && !c.cut {
		d.out.Key("unanswered").Bool(true)
	}
	d.endLine()
	if found {
		d.current = piece{answer, 0}
		c.broker.Answered(d.printAnswer(&r.Header, &c.broker, passed), c.responses.InStep())
	}
}

// printAnswer prints the current frame as the response to a request. It reports whether the body
// took up the frame exactly, which proves the frame's size right.
func (d *decoder) printAnswer(asked *header.Request, broker *secret.Broker, passed bool) (exact bool) {
	m, data := d.frames.ResponseMessage(asked.APIKey), d.current.Data
	// A broker refuses an ApiVersions request that is too new in version 0, which can be read.
	known := m != nil && asked.APIVersion <= m.Schema().MaxVersion || asked.APIKey == kmsg.KeyAPIVersions && frame.RefusesVersion(data)
	if !known || d.current.Cut {
		d.openUnknownResponse()
		if d.current.Cut {
			d.printName(asked.APIKey.String()+"Response", asked.APIVersion)
		} else {
			d.printUndecoded(asked.APIKey.String()+"Response", asked.APIVersion, data[frame.ResponseHeadLen:])
		}
		d.endLine()
		return false
	}
	d.current.secretFrom = broker.Answer(data, m, passed)
	r, err := d.frames.Response(data, m, asked.APIVersion)
	if err != nil {
		d.current.secretFrom = min(d.current.secretFrom, secret.InResponse(m))
		d.note(data, err)
		d.report()
		return false
	}
	d.printResponse(r)
	return len(r.Rest) == 0
}

// openUnknownResponse starts the object of a response of which only the correlation id can be read.
func (d *decoder) openUnknownResponse() {
	d.openFrame()
	d.out.Key("header").Message(&header.Response{CorrelationID: frame.ResponseID(d.current.Data)}, 0, nil)
}

// printUnpaired prints the responses that no request has claimed, and why the responses ended early.
func (d *decoder) printUnpaired(c *conversation) {
	count := 0
	var first stream.Piece
	for p := range c.responses.Unclaimed() {
		count++
		if count == 1 {
			first = p
			first.Data = nil
		}
		d.current = piece{p, 0}
		if c.broker.ShowsID(d.mask) {
			d.openUnknownResponse()
			d.out.Key("undecodedBytes").Int(int64(len(p.Data) - frame.ResponseHeadLen))
			d.endLine()
		}
	}
	if count > 0 {
		d.current = piece{first, 0}
		d.noteWithHint(nil, fmt.Errorf("no request has its correlation id; responses without a request: %d", count),
			"the capture may have started after they were asked for or have a short snap length, or the two sides may be of different connections")
		d.report()
	}
	if last, err := c.responses.End(); !errors.Is(err, io.EOF) {
		d.current = piece{last, c.broker.Unknown(last.Data)}
		d.note(last.Data, err)
		d.report()
	}
}
