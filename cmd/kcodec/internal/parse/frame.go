package parse

import (
	"encoding/binary"
	"errors"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/frame"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/wire"
)

var frameKeys = keys{
	"stream", "direction", "frame", "offset", "size", "cutOff", "saslToken", "header",
	"message", "version", "body", "trailingBytes", "trailingData", "undecodedBytes", "unanswered",
}

// The members of a frame's object.
type frameMembers struct {
	envelope
	stream    wire.Null[int64]
	direction Kind
	headerAt  int // the position of the header
	token     []byte
}

func (p *parser) frameMember(f *frameMembers, key string) {
	switch key {
	case "stream":
		f.stream = wire.Some(p.Int(wire.TypeUint32))
	case "direction":
		f.direction = p.direction()
	case "frame", "offset", "size", "unanswered": // these say where the frame was, and follow from the rest
		p.Skip()
	case "cutOff":
		if p.Bool() {
			p.refuse("the frame is cut off: the capture has only its start")
		}
	case "undecodedBytes":
		p.refuse("decode could not read this frame, so the line lacks its body")
	case "saslToken":
		f.token = p.base64()
	case "header":
		f.headerAt = p.Skip()
	default:
		p.envelopeMember(&f.envelope, key)
	}
}

func (p *parser) direction() Kind {
	switch string(p.Text()) {
	case "request":
		return Request
	case "response":
		return Response
	}
	p.refuse(`want "request" or "response"`)
	return Request
}

// frame reads a request, a response or a bare SASL token.
func (p *parser) frame() Piece {
	var f frameMembers
	o := p.object(frameKeys, func(key string) { p.frameMember(&f, key) })
	if o.has("saslToken") {
		return p.tokenFrame(o, &f)
	}
	if !o.has("header") && o.has("body") {
		p.refuseObject(o, `the object has no "header"; for a body or a blob alone, pass -body or -blob`)
	}
	piece := Piece{Stream: f.stream}
	var err error
	switch m := p.message(o, &f.envelope, p.messages).(type) {
	case wire.Request:
		h := p.requestHeader(&f, m)
		piece.Kind = Request
		piece.Data, err = kcodec.AppendRequest(nil, h, m)
	case wire.Response:
		const withTags = 1
		var h header.Response
		p.later("header", f.headerAt, func() { p.Message(&h, withTags) })
		piece.Kind = Response
		piece.Data, err = kcodec.AppendResponse(nil, &h, m, f.version)
	default:
		err = errors.New("the message is neither a request nor a response")
	}
	p.check(o, err)
	if o.has("direction") && f.direction != piece.Kind {
		p.refuseObject(o, `"direction" does not fit a %s`, f.name)
	}
	if rest := p.trailing(o, &f.envelope); len(rest) > 0 && p.Err() == nil {
		piece.Data = append(piece.Data, rest...)
		binary.BigEndian.PutUint32(piece.Data, uint32(len(piece.Data)-frame.SizeLen))
	}
	return piece
}

// requestHeader reads the header of m. It may leave out the API key and the version, but not contradict them.
func (p *parser) requestHeader(f *frameMembers, m wire.Request) *header.Request {
	const withTags = 2
	h := new(header.Request)
	p.later("header", f.headerAt, func() { p.Message(h, withTags) })
	if h.APIKey != m.APIKey() || h.APIVersion != f.version {
		p.later("header", f.headerAt, func() { p.refuseContradiction(h, m, f.version) })
	}
	h.APIVersion = f.version
	return h
}

// refuseContradiction reads a header again, to tell a 0 that it states from one that is a default.
func (p *parser) refuseContradiction(h *header.Request, m wire.Request, version int16) {
	for more := p.OpenObject(); more; more = p.NextMember() {
		switch key := string(p.Key()); {
		case key == "requestApiKey" && h.APIKey != m.APIKey():
			p.Failf(wire.ErrMalformed, "%q is %d, but a %s has %d", key, h.APIKey, m.Schema().Name, m.APIKey())
		case key == "requestApiVersion" && h.APIVersion != version:
			p.Failf(wire.ErrMalformed, `%q is %d, but "version" is %d`, key, h.APIVersion, version)
		}
		p.Skip()
	}
}

// tokenFrame makes a frame without a header. If nothing says who sent it, it goes with the frame before.
func (p *parser) tokenFrame(o object, f *frameMembers) Piece {
	for _, key := range append(keys{"header"}, bodyKeys...) {
		if o.has(key) {
			p.refuseObject(o, `a frame with "saslToken" has no %q`, key)
		}
	}
	piece := Piece{Kind: f.direction, Stream: f.stream}
	if !o.has("direction") && len(p.pieces) > 0 && p.pieces[len(p.pieces)-1].Kind == Response {
		piece.Kind = Response
	}
	piece.Data = append(binary.BigEndian.AppendUint32(nil, uint32(len(f.token))), f.token...)
	return piece
}
