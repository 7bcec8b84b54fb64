package kafkatest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/kcodec/kcodec/internal/model"
)

// latency is how long a dial or a round trip takes in memory. Without one, a client that retries at once
// would keep the clock of a synctest bubble from ever moving.
const latency = time.Millisecond

// Addrs returns the brokers' addresses, by id. Before [Cluster.Listen], only [Cluster.Dial] can reach them.
func (c *Cluster) Addrs() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.model == nil {
		return []string{"broker-0.kafkatest.invalid:9092"} // so that the client gets to Dial, which gives the reason
	}
	var addrs []string
	for _, b := range c.model.Brokers() {
		addrs = append(addrs, addrOf(b))
	}
	return addrs
}

func addrOf(b *model.Broker) string {
	host := b.Host
	if host == "" { // it listens on every interface
		host = "localhost"
	}
	return net.JoinHostPort(host, strconv.Itoa(int(b.Port)))
}

// Dial connects to the broker at addr in memory, whatever the network. It has the signature of
// [net.Dialer.DialContext], which most clients take. A round trip takes a millisecond.
func (c *Cluster) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	var conn net.Conn
	err := sleep(ctx, latency)
	if err == nil {
		err = c.do(func() (err error) {
			conn, err = c.connect(addr)
			return err
		})
	}
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Addr: memoryAddr(addr), Err: err}
	}
	return conn, nil
}

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (c *Cluster) connect(addr string) (net.Conn, error) {
	brokers := c.model.Brokers()
	id := slices.IndexFunc(brokers, func(b *model.Broker) bool { return addrOf(b) == addr })
	if id < 0 {
		return nil, errors.New("no broker has this address; see Cluster.Addrs")
	}
	near, far := net.Pipe()
	if !c.accept(brokers[id], far, "localhost", latency) {
		return nil, os.NewSyscallError("connect", syscall.ECONNREFUSED)
	}
	return &memoryConn{Conn: near, addr: memoryAddr(addr)}, nil
}

// Listen makes the brokers serve TCP, for clients that take no dial function or run in another process.
// It takes a "host:port" for each broker; with none, it picks free ports on 127.0.0.1. Those become the
// brokers' addresses, so call it before [Cluster.Addrs]. Sockets do not work under testing/synctest.
//
// A killed broker keeps its port, and closes each new connection.
func (c *Cluster) Listen(addrs ...string) error {
	return c.do(func() error {
		brokers := c.model.Brokers()
		if len(addrs) == 0 {
			addrs = slices.Repeat([]string{"127.0.0.1:0"}, len(brokers))
		}
		switch {
		case c.listeners != nil:
			return errors.New("the cluster is listening already")
		case len(addrs) != len(brokers):
			return fmt.Errorf("%d brokers cannot listen on %d addresses", len(brokers), len(addrs))
		}
		listeners, err := listenAll(addrs)
		if err != nil {
			return err
		}
		c.listeners = listeners
		for id, l := range listeners {
			advertise(brokers[id], l.Addr().(*net.TCPAddr))
			c.running.Go(func() { c.acceptAll(brokers[id], l) })
		}
		return nil
	})
}

func listenAll(addrs []string) ([]net.Listener, error) {
	var listeners []net.Listener
	for _, addr := range addrs {
		l, err := net.Listen("tcp", addr)
		if err != nil {
			for _, opened := range listeners {
				opened.Close()
			}
			return nil, err
		}
		listeners = append(listeners, l)
	}
	return listeners, nil
}

func advertise(b *model.Broker, addr *net.TCPAddr) {
	b.Host = addr.IP.String()
	b.Port = int32(addr.Port)
	if addr.IP.IsUnspecified() {
		b.Host = "" // each client is told the address that it came to
	}
}

func (c *Cluster) acceptAll(b *model.Broker, l net.Listener) {
	for {
		conn, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // such as too many open files, which may pass
			c.report("a listener has failed", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		accepted := false
		_ = c.do(func() error { // after Close it is not accepted
			accepted = c.accept(b, conn, conn.LocalAddr().(*net.TCPAddr).IP.String(), 0)
			return nil
		})
		if !accepted {
			conn.Close()
		}
	}
}

// report logs an error from outside the model, unless the cluster is closed.
func (c *Cluster) report(what string, cause error) {
	_ = c.do(func() error {
		c.notef("%s: %v", what, cause)
		return nil
	})
}
