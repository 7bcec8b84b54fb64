package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A conversation is both directions of one connection.
type conversation struct {
	requests, responses *stream
	number              wire.Null[int64] // tshark's tcp.stream
}

// printDumped prints a connection of a dump. One without data, such as a health check or a wrong
// stream number, is an error that does not keep the others from being printed.
func (d *decoder) printDumped(c conversation) {
	d.connection, d.current = c.number, piece{}
	if c.requests.isEmpty() && c.responses.isEmpty() {
		d.reported++
		d.printError("%sthe capture has no data in this stream", d.place())
		return
	}
	d.printConversation(c)
}

// printConversation prints each request and its response, then the responses that answer none.
func (d *decoder) printConversation(c conversation) {
	c.requests.direction, c.responses.direction = "request", "response"
	responses := newPairing(c.responses)
	if d.printRequests(c.requests, responses) {
		d.printUnpaired(responses)
	}
}

// endWithResponse closes the object of a request, and prints the response to it.
func (d *decoder) endWithResponse(r request, requests *stream, responses *pairing) {
	var answer piece
	var found bool
	switch produce, _ := r.body.(*kmsg.ProduceRequest); {
	case r.token:
		answer, found = responses.token(requests)
	case produce != nil && produce.Acks == 0: // which gets no response
	default:
		if answer, found = responses.take(r.header.CorrelationID); !found {
			d.out.Key("unanswered").Bool(true)
		}
	}
	if d.endLine(); !found {
		return
	}
	if d.current = answer; r.token {
		d.openToken()
		d.endLine()
		return
	}
	responses.settle(d.printAnswer(r.header))
}

// printAnswer prints the current frame as the response to a request. It reports whether the body
// took up the frame exactly, which proves the frame's size right.
func (d *decoder) printAnswer(asked header.Request) (exact bool) {
	m := kmsg.NewResponse(asked.APIKey)
	// A broker refuses an ApiVersions request that is too new in version 0, which can be read.
	if known := m != nil && asked.APIVersion <= m.Schema().MaxVersion; known || asked.APIKey == kmsg.KeyAPIVersions && refusesVersion(d.current.data) {
		if holdsSecrets(m.Schema().Fields) {
			d.current.secretFrom = min(d.current.secretFrom, responseHeadLen)
		}
		r, err := d.decodeResponse(m, asked.APIVersion)
		if err != nil {
			d.note(d.current.data, err)
			d.report()
			return false
		}
		d.printResponse(r)
		return len(r.rest) == 0
	}
	d.openUnknownResponse()
	d.printUndecoded(asked.APIKey.String()+"Response", asked.APIVersion, d.current.data[responseHeadLen:])
	d.endLine()
	return false
}

func refusesVersion(frame []byte) bool {
	body := frame[responseHeadLen:]
	return len(body) >= 2 && wire.ErrorCode(binary.BigEndian.Uint16(body)) == kmsg.CodeUnsupportedVersion
}

// openUnknownResponse starts the object of a response of which only the correlation id can be read.
func (d *decoder) openUnknownResponse() {
	d.openFrame()
	d.out.Key("header").Message(&header.Response{CorrelationID: correlationID(d.current.data)}, 0, nil)
}

// printUnpaired prints the responses that no request has claimed, and why the responses ended early.
func (d *decoder) printUnpaired(responses *pairing) {
	count := 0
	var first piece
	for d.current = range responses.unclaimed() {
		if count++; count == 1 {
			first = piece{offset: d.current.offset, direction: d.current.direction, frame: d.current.frame}
		}
		// After a wrong size or in a login, what stands in the place of the id may be part of a secret.
		if !responses.in.nearSecret || d.secrets {
			d.openUnknownResponse()
			d.out.Key("undecodedBytes").Int(int64(len(d.current.data) - responseHeadLen))
			d.endLine()
		}
	}
	if count > 0 {
		d.current = first
		d.noteWithHint(nil, fmt.Errorf("no request has its correlation id; responses without a request: %d", count),
			"the capture may have started after they were asked for, or the two sides may be of different connections")
		d.report()
	}
	if !errors.Is(responses.err, io.EOF) {
		d.current = responses.last
		d.note(d.current.data, responses.err)
		d.report()
	}
}
