package sim

import (
	"bytes"
	"io"
	"net"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/model"
)

// A conn carries bytes between an application's Core and a broker. It is the model's Peer.
type conn struct {
	app  *app
	id   consumer.ConnID
	addr string
	far  *model.Conn // nil if the dial has failed

	lent, sent  []byte    // Core's frame of the request in flight, and a copy
	requestedAt time.Time // when that reached the broker
	told        map[toldKey]toldValue

	loggedInAt, loggedInTo time.Time // the SASL session
	answers                int
}

func connOf(call *model.Call) *conn { return call.Conn.Peer.(*conn) }

func (a *app) dial(id consumer.ConnID, addr string) {
	c := &conn{app: a, id: id, addr: addr}
	a.conns[id] = c
	b := a.hosts[addr]
	if a.stolen[addr] && a.knowsCluster() { // a consumer that has seen no cluster yet cannot know
		b = a.stranger()
	}
	var err error = &net.DNSError{Err: "no such host", Name: addr}
	if b != nil {
		c.far, err = b.Accept(c)
	}
	if err != nil {
		c.fail(&net.OpError{Op: "dial", Net: "tcp", Err: err})
		return
	}
	c.input(func() { a.core.Opened(a.time(), id) })
}

// input tells Core something, unless it has hung up by the time that this arrives.
func (c *conn) input(tell func()) {
	c.app.after(c.app.latency, func() {
		if c.app.conns[c.id] == c {
			tell()
			c.app.pump()
		}
	})
}

func (c *conn) fail(err error) {
	c.input(func() { c.app.core.Failed(c.app.time(), c.id, err) })
}

func (c *conn) Deliver(frame []byte) {
	c.input(func() {
		if !bytes.Equal(c.lent, c.sent) {
			c.app.violate("%s has changed a frame before its response came", c.app.name)
		}
		c.lent, c.sent = nil, nil
		c.app.core.Received(c.app.time(), c.id, frame)
		clear(frame) // a driver reads the next frame into it
	})
}

func (c *conn) HungUp() { c.fail(io.EOF) }

// write delivers a request, even if the client hangs up meanwhile.
func (c *conn) write(frame []byte) {
	if c.sent != nil {
		c.app.violate("%s has two requests in flight on one connection", c.app.name)
	}
	sent := bytes.Clone(frame)
	c.lent, c.sent = frame, sent
	c.app.after(c.app.latency, func() {
		c.requestedAt = c.app.now()
		c.far.Write(sent)
	})
}

func (c *conn) hangUp() {
	delete(c.app.conns, c.id)
	if c.far != nil {
		c.app.after(c.app.latency, c.far.Close)
	}
}
