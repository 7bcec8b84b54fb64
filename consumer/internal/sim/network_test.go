package sim

import (
	"bytes"
	"io"
	"slices"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

const latency = time.Millisecond

type conn struct {
	*app
	id         consumer.ConnID
	broker     *broker
	boots      int       // of the broker, when it was opened
	loggedInTo time.Time // when the SASL session ends
}

// A call is a request that has reached a broker.
type call struct {
	*conn
	header.Request
	req wire.Request
}

func (c *conn) isOpen() bool { return c.conns[c.id] == c }

func (a *app) dial(id consumer.ConnID, addr string) {
	b := a.brokers[slices.IndexFunc(a.brokers, func(b *broker) bool { return b.name+":9092" == addr })]
	c := &conn{app: a, id: id, broker: b, boots: b.boots}
	if a.conns[id] = c; b.down {
		c.drop()
		return
	}
	c.deliver(latency, func() { a.core.Opened(a.now, id) })
}

func (c *conn) deliver(delay time.Duration, input func()) {
	c.after(delay, func() {
		if c.isOpen() {
			input()
			c.pump()
		}
	})
}

func (c *conn) drop() { c.deliver(latency, func() { c.core.Failed(c.now, c.id, io.EOF) }) }

// write delivers a request, even if the client hangs up meanwhile.
func (c *conn) write(frame []byte) {
	frame = bytes.Clone(frame)
	c.after(latency, func() {
		if c.broker.down || c.boots != c.broker.boots {
			c.drop()
			return
		}
		call := &call{conn: c}
		body := must(kcodec.DecodeRequestHeader(nil, frame, &call.Request))
		call.req = kmsg.NewRequest(call.APIKey)
		must(call.req.Decode(nil, body, call.APIVersion))
		c.broker.serve(call)
	})
}

func (c *call) refuse(code wire.ErrorCode) { c.answer(server.ErrorResponse(c.req, c.APIVersion, code)) }

// answer does nothing for a nil call.
func (c *call) answer(resp wire.Response) {
	if c == nil {
		return
	}
	version := c.APIVersion
	if r, ok := resp.(*kmsg.APIVersionsResponse); ok && r.ErrorCode != kmsg.CodeNone {
		version = 0
	}
	summary := c.describe(resp)
	server.Fit(resp, version)
	frame := must(kcodec.AppendResponse(nil, &header.Response{CorrelationID: c.CorrelationID}, resp, version))
	receive := func() {
		c.core.Received(c.now, c.id, frame)
		clear(frame) // a driver reads the next frame into it
	}
	fate := ""
	switch {
	case c.loseNext[c.APIKey]:
		c.loseNext[c.APIKey], fate = false, " (the answer is lost)"
	case !c.chance(c.mishaps):
		c.deliver(latency, receive)
	default:
		switch fate = pick(c.world, " (lost)", " (late)", " (cut off)"); fate {
		case " (late)":
			c.deliver(c.upTo(8*time.Second), receive)
		case " (cut off)":
			c.drop()
		}
	}
	if summary != "" {
		c.notef(c.APIKey.String(), "%s to %s: %v%s%s", c.name, c.broker.name, c.APIKey, summary, fate)
	}
}
