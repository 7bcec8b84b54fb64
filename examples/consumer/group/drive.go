package group

import (
	"context"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/consumer"
)

// A conn is a connection, and the goroutine that serves it.
type conn struct {
	frames chan []byte // Core has one request in flight, so this never blocks
	hangUp context.CancelFunc
}

// input is call for what happens outside Poll, which may give Poll something to do.
func (c *Consumer) input(f func(now time.Time)) {
	c.call(f)
	c.changed.raise()
}

// call lets f use Core, and then does what Core asks for.
func (c *Consumer) call(f func(now time.Time)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now, deadline, wasClosed := time.Now(), c.core.Deadline(), c.core.Closed()
	f(now)
	for o, ok := c.core.Output(now); ok; o, ok = c.core.Output(now) {
		switch o.Kind {
		case consumer.OutputDial:
			c.dial(o.Conn, o.Addr)
		case consumer.OutputWrite:
			c.conns[o.Conn].frames <- o.Frame
		case consumer.OutputHangUp:
			c.conns[o.Conn].hangUp()
			delete(c.conns, o.Conn)
		case consumer.OutputLog:
			c.cfg.Logger.LogAttrs(context.Background(), o.Level, o.Message, o.Attrs...)
		}
	}
	if next := c.core.Deadline(); next.IsZero() {
		c.timer.Stop()
	} else if !next.Equal(deadline) {
		c.timer.Reset(next.Sub(now))
	}
	for commit, outcome := range c.commits {
		if commit.Done() {
			outcome <- commit.Err()
			delete(c.commits, commit)
		}
	}
	if c.core.Closed() && !wasClosed {
		close(c.closed)
	}
}

func (c *Consumer) dial(id consumer.ConnID, addr string) {
	ctx, hangUp := context.WithCancel(context.Background())
	frames := make(chan []byte, 1)
	c.conns[id] = &conn{frames, hangUp}
	c.tasks.Go(func() {
		err := c.serve(ctx, id, addr, frames)
		c.input(func(now time.Time) { c.core.Failed(now, id, err) })
	})
}

// serve writes each request and reads its response, until that fails or ctx ends.
func (c *Consumer) serve(ctx context.Context, id consumer.ConnID, addr string, frames <-chan []byte) error {
	socket, err := c.cfg.Dial(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })() // ends a blocked read or write
	c.input(func(now time.Time) { c.core.Opened(now, id) })
	for responses := kcodec.NewReader(socket); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case frame := <-frames:
			if _, err = socket.Write(frame); err == nil {
				frame, err = responses.Next()
			}
			if err != nil {
				return err
			}
			c.input(func(now time.Time) { c.core.Received(now, id, frame) })
		}
	}
}
