package main

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/consumer"
)

type driver struct {
	sync.Mutex
	core  *consumer.Core
	conns map[consumer.ConnID]conn
	timer *time.Timer
	news  chan struct{} // Core has an event
}

type conn struct {
	frames chan []byte
	hangUp context.CancelFunc
}

func drive(core *consumer.Core) *driver {
	d := &driver{core: core, conns: map[consumer.ConnID]conn{}, news: make(chan struct{}, 1)}
	d.timer = time.AfterFunc(time.Hour, func() { d.call(func(time.Time) {}) })
	return d
}

// call lets f use Core, and then does what Core asks for.
func (d *driver) call(f func(now time.Time)) {
	d.Lock()
	defer d.Unlock()
	now := time.Now()
	f(now)
	for o, ok := d.core.Output(now); ok; o, ok = d.core.Output(now) {
		switch o.Kind {
		case consumer.OutputDial:
			ctx, hangUp := context.WithCancel(context.Background())
			d.conns[o.Conn] = conn{make(chan []byte, 1), hangUp}
			go d.serve(ctx, o.Conn, o.Addr, d.conns[o.Conn].frames)
		case consumer.OutputWrite:
			d.conns[o.Conn].frames <- o.Frame
		case consumer.OutputHangUp:
			d.conns[o.Conn].hangUp()
			close(d.conns[o.Conn].frames)
			delete(d.conns, o.Conn)
		case consumer.OutputLog:
			slog.LogAttrs(context.Background(), o.Level, o.Message, o.Attrs...)
		}
	}
	d.timer.Stop()
	if deadline := d.core.Deadline(); !deadline.IsZero() {
		d.timer.Reset(deadline.Sub(now))
	}
	if d.core.HasEvent() && len(d.news) == 0 {
		d.news <- struct{}{}
	}
}

// next waits for an event.
func (d *driver) next() consumer.Event {
	for {
		var e consumer.Event
		var ok bool
		d.call(func(now time.Time) { e, ok = d.core.Poll(now) })
		if ok {
			return e
		}
		<-d.news
	}
}

func (d *driver) serve(ctx context.Context, id consumer.ConnID, addr string, frames chan []byte) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", addr) // or a tls.Dialer
	defer func() { d.call(func(now time.Time) { d.core.Failed(now, id, err) }) }()
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	d.call(func(now time.Time) { d.core.Opened(now, id) })
	responses := kcodec.NewReader(socket)
	for frame := range frames {
		if _, err = socket.Write(frame); err != nil {
			return
		}
		if frame, err = responses.Next(); err != nil {
			return
		}
		d.call(func(now time.Time) { d.core.Received(now, id, frame) })
	}
}
