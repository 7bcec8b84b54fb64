package sim

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/model"
)

// latency is how long anything takes to cross the network.
const latency = time.Millisecond

// A conn carries bytes between an application's Core and a broker. It is the model's Peer.
type conn struct {
	app *app
	id  consumer.ConnID
	far *model.Conn // nil if the dial has failed

	loggedInTo time.Time // when the SASL session ends
}

func connOf(call *model.Call) *conn { return call.Conn.Peer.(*conn) }

func (a *app) dial(id consumer.ConnID, addr string) {
	c := &conn{app: a, id: id}
	a.conns[id] = c
	err := errors.New("no such host")
	if b := a.hosts[addr]; b != nil {
		c.far, err = b.Accept(c)
	}
	if err != nil {
		c.fail(err)
		return
	}
	c.input(func() { a.core.Opened(a.now(), id) })
}

// input tells Core something, unless it has hung up by the time that this arrives.
func (c *conn) input(tell func()) {
	c.app.after(latency, func() {
		if c.app.conns[c.id] == c {
			tell()
			c.app.pump()
		}
	})
}

func (c *conn) fail(err error) {
	c.input(func() { c.app.core.Failed(c.app.now(), c.id, err) })
}

func (c *conn) Deliver(frame []byte) {
	c.input(func() {
		c.app.core.Received(c.app.now(), c.id, frame)
		clear(frame) // a driver reads the next frame into it
	})
}

func (c *conn) HungUp() { c.fail(io.EOF) }

// write delivers a request, even if the client hangs up meanwhile.
func (c *conn) write(frame []byte) {
	frame = bytes.Clone(frame)
	c.app.after(latency, func() { c.far.Write(frame) })
}

func (c *conn) hangUp() {
	delete(c.app.conns, c.id)
	if c.far != nil {
		c.app.after(latency, c.far.Close)
	}
}
