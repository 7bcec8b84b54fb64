package model

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/kmsg"
)

// A Peer is the client's end of a connection. Its methods must not call the cluster.
type Peer interface {
	// Deliver hands over the frame of a response, which the Peer may keep.
	Deliver(frame []byte)
	// HungUp says that the broker has closed the connection. Nothing follows.
	HungUp()
}

// A Conn is the broker's end of a connection. As in Kafka, it serves one request at a time: the
// next waits until the last has been answered.
type Conn struct {
	Broker *Broker
	Peer   Peer
	// LocalHost is the host that the client has reached the broker at.
	LocalHost string

	queue   [][]byte // the frames whose turn has not come
	busy    bool     // a request has had its turn, and no response has gone out for it
	closed  bool     // by either end, so the Peer hears no more
	crashes int      // of the broker, when it was opened
}

// ErrRefused is what a dead broker says to a new connection.
var ErrRefused = errors.New("connection refused")

// Accept opens a connection.
func (b *Broker) Accept(peer Peer) (*Conn, error) {
	if b.state == dead {
		return nil, ErrRefused
	}
	conn := &Conn{Broker: b, Peer: peer, crashes: b.crashes}
	b.conns = append(b.conns, conn)
	return conn, nil
}

// isOrphaned reports whether the process that accepted the connection is gone.
func (c *Conn) isOrphaned() bool { return c.crashes != c.Broker.crashes }

// Write delivers the frame of one request, and keeps it.
func (c *Conn) Write(frame []byte) {
	switch {
	case c.isOrphaned():
		c.HangUp()
	case !c.closed:
		c.queue = append(c.queue, frame)
		c.serveQueue()
	}
}

// Close says that the client has closed the connection. The requests that have arrived are still served.
func (c *Conn) Close() {
	c.closed = true
	c.Broker.conns = slices.DeleteFunc(c.Broker.conns, func(other *Conn) bool { return other == c })
}

// HangUp closes the connection from the broker's end, and drops the requests that wait.
func (c *Conn) HangUp() {
	c.queue = nil
	if !c.closed {
		c.Close()
		c.Peer.HungUp()
	}
}

// fail hangs up, which is all that Kafka does about a request that has no place for an error code.
func (c *Conn) fail(err error) {
	if report := c.Broker.cluster.OnError; report != nil {
		report(c, err)
	}
	c.HangUp()
}

func (c *Conn) serveQueue() {
	for len(c.queue) > 0 && !c.busy && !c.isOrphaned() {
		if c.Broker.state == hung {
			c.Broker.thaw = append(c.Broker.thaw, c.serveQueue)
			return
		}
		frame := c.queue[0]
		c.queue[0] = nil
		c.queue = c.queue[1:]
		c.serve(frame)
	}
}

func (c *Conn) serve(frame []byte) {
	call, err := c.decode(frame)
	if err != nil {
		c.fail(err)
		return
	}
	c.busy = true
	hook := c.Broker.cluster.OnRequest
	if hook == nil || !hook(call) {
		call.Serve()
	}
}

func (c *Conn) decode(frame []byte) (*Call, error) {
	d := &c.Broker.cluster.decoder
	call := &Call{Conn: c}
	body, err := kcodec.DecodeRequestHeader(d, frame, &call.Header)
	if err != nil {
		return nil, err
	}
	key, version := call.Header.APIKey, call.Header.APIVersion
	call.Request = kmsg.NewRequest(key)
	if call.Request == nil {
		return nil, fmt.Errorf("unknown API key %d", key)
	}
	if key == kmsg.KeyAPIVersions && version > call.Request.Schema().MaxVersion {
		return call, nil // it is refused unread, and the client asks again
	}
	_, err = call.Request.Decode(d, body, version)
	return call, err
}

// send writes a response, unless frame is nil, and gives the next request its turn.
func (c *Conn) send(frame []byte) {
	if c.isOrphaned() {
		return
	}
	if c.Broker.state == hung {
		c.Broker.thaw = append(c.Broker.thaw, func() { c.send(frame) })
		return
	}
	if frame != nil && !c.closed {
		c.Peer.Deliver(frame)
	}
	c.busy = false
	if len(c.queue) > 0 { // not at once, since the caller may be in the middle of a change
		c.Broker.cluster.clock.After(0, c.serveQueue)
	}
}

// hostOf returns the host that this client is to reach a broker at.
func (c *Conn) hostOf(b *Broker) string {
	if b.Host == "" {
		return c.LocalHost
	}
	return b.Host
}
