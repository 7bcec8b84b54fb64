package kafkatest

import (
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

// A memoryConn is the client's end of a net.Pipe, with the errors of a TCP connection. Clients decide by
// those whether to retry, and know nothing of io.ErrClosedPipe.
type memoryConn struct {
	net.Conn
	addr   memoryAddr
	closed atomic.Bool // at this end
}

type memoryAddr string

func (memoryAddr) Network() string  { return "tcp" }
func (a memoryAddr) String() string { return string(a) }

func (c *memoryConn) RemoteAddr() net.Addr { return c.addr }

func (c *memoryConn) Close() error {
	c.closed.Store(true)
	return c.Conn.Close()
}

func (c *memoryConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	return n, c.translate("read", err)
}

func (c *memoryConn) Write(b []byte) (int, error) {
	n, err := c.Conn.Write(b)
	return n, c.translate("write", err)
}

func (c *memoryConn) SetDeadline(t time.Time) error { return c.deadlineSet(c.Conn.SetDeadline(t)) }

func (c *memoryConn) SetReadDeadline(t time.Time) error {
	return c.deadlineSet(c.Conn.SetReadDeadline(t))
}

func (c *memoryConn) SetWriteDeadline(t time.Time) error {
	return c.deadlineSet(c.Conn.SetWriteDeadline(t))
}

// deadlineSet hides that the other end has closed, which a socket learns only as it reads or writes.
func (c *memoryConn) deadlineSet(err error) error {
	if !c.closed.Load() {
		return nil
	}
	return c.translate("set", err)
}

func (c *memoryConn) translate(op string, err error) error {
	if !errors.Is(err, io.ErrClosedPipe) {
		return err
	}
	cause := os.NewSyscallError(op, syscall.EPIPE)
	if c.closed.Load() {
		cause = net.ErrClosed
	}
	return &net.OpError{Op: op, Net: "tcp", Addr: c.addr, Err: cause}
}
