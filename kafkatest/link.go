package kafkatest

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/wire"
)

// A link carries frames between a net.Conn and the model, with a goroutine for each direction.
// It is the model's Peer, and queues responses, so that a client that does not read holds up no other.
type link struct {
	conn    net.Conn
	far     *model.Conn
	latency time.Duration
	wake    chan struct{} // has a token if the fields below have changed

	mu        sync.Mutex
	responses [][]byte
	ended     bool // no more responses will come
}

// accept serves a connection, unless the broker is dead. The cluster's lock is held.
func (c *Cluster) accept(b *model.Broker, conn net.Conn, localHost string, latency time.Duration) bool {
	l := &link{conn: conn, latency: latency, wake: make(chan struct{}, 1)}
	far, err := b.Accept(l)
	if err != nil {
		return false
	}
	far.LocalHost = localHost
	l.far = far
	c.links[l] = true
	c.running.Go(l.writeResponses)
	c.running.Go(func() { c.serve(l) })
	return true
}

func (c *Cluster) serve(l *link) {
	err := c.readRequests(l)
	if errors.Is(err, wire.ErrTooLarge) || errors.Is(err, wire.ErrMalformed) {
		c.report(fmt.Sprintf("broker %d closes a connection", l.far.Broker.ID), err)
	}
	l.conn.Close()
	l.HungUp()

	c.mu.Lock()
	defer c.mu.Unlock()
	l.far.Close()
	delete(c.links, l)
}

// readRequests returns when the connection or the cluster is closed, or the stream is damaged.
func (c *Cluster) readRequests(l *link) error {
	frames := kcodec.NewReader(l.conn)
	for {
		frame, err := frames.Next()
		if err != nil {
			return err
		}
		frame = bytes.Clone(frame) // the model keeps it
		err = c.do(func() error {
			l.far.Write(frame)
			return nil
		})
		if err != nil {
			return err
		}
	}
}

func (l *link) writeResponses() {
	defer l.conn.Close()
	for range l.wake {
		time.Sleep(l.latency)
		responses, ended := l.take()
		for _, frame := range responses {
			if _, err := l.conn.Write(frame); err != nil {
				return
			}
		}
		if ended {
			return
		}
	}
}

func (l *link) take() (responses [][]byte, ended bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	responses, l.responses = l.responses, nil
	return responses, l.ended
}

// Deliver queues a response.
func (l *link) Deliver(frame []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.responses = append(l.responses, frame)
	l.signal()
}

// HungUp has the connection closed once the queue is written.
func (l *link) HungUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
	l.signal()
}

func (l *link) signal() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}
