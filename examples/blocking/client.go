// Package blocking is a small Kafka client whose calls wait for their answers. The share example, the
// demos and the tests use it for metadata, for a group's coordinator and to write records.
package blocking

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A Client may be used by many goroutines at once.
//
// A broker serves a connection's requests one after another, so a waiting fetch would hold up a
// heartbeat behind it. A Client therefore lends each request a connection of its own.
type Client struct {
	cfg cluster.Config

	answered atomic.Bool  // some request other than ApiVersions has had a response
	hangUps  atomic.Int32 // connections that brokers closed before that

	mu      sync.Mutex
	idle    map[string][]*conn // by address; nil after Close
	brokers []string           // as of the latest metadata
	turn    int                // which broker to ask when any will do
}

// New returns a Client. It connects when it is first used.
func New(cfg cluster.Config) *Client {
	cfg.RequestTimeout = cmp.Or(cfg.RequestTimeout, 30*time.Second)
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	if cfg.Dial == nil {
		cfg.Dial = new(net.Dialer).DialContext
	}
	return &Client{cfg: cfg, idle: map[string][]*conn{}}
}

// Call sends req to the broker at addr, at the version that [Client.Version] picks, and decodes
// the answer into resp.
func (c *Client) Call(ctx context.Context, addr string, req wire.Request, resp wire.Response) error {
	version, err := c.Version(ctx, addr, req.APIKey(), nil)
	if err != nil {
		return err
	}
	return c.Send(ctx, addr, version, req, resp)
}

// Send is like Call, for a request that was filled for one version.
// If ctx ends first, the connection is closed by force, and Send returns at once.
func (c *Client) Send(ctx context.Context, addr string, version int16, req wire.Request, resp wire.Response) error {
	ctx, cancel := context.WithTimeout(ctx, c.cfg.RequestTimeout+brokerWait(req))
	defer cancel()
	cn, err := c.borrow(ctx, addr)
	if err != nil {
		return err
	}
	if err := cn.roundTrip(ctx, version, req, resp); err != nil {
		cn.close() // a late answer would be taken for the next request's
		if ctx.Err() == nil {
			c.closeIdle(addr) // what broke this connection has most likely broken them too
		}
		return fmt.Errorf("%v to %s: %w", req.APIKey(), addr, c.suspectSASL(err))
	}
	c.answered.Store(true)
	c.giveBack(addr, cn)
	return nil
}

// brokerWait is how long a broker may rightly sit on a request.
func brokerWait(req wire.Request) time.Duration {
	if fetch, ok := req.(*kmsg.ShareFetchRequest); ok {
		return time.Duration(fetch.MaxWaitMs) * time.Millisecond
	}
	return 0
}

// Close closes the idle connections, and each of the others when its request ends.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conns := range c.idle {
		for _, cn := range conns {
			cn.close()
		}
	}
	c.idle = nil
}

func (c *Client) borrow(ctx context.Context, addr string) (*conn, error) {
	c.mu.Lock()
	if conns := c.idle[addr]; len(conns) > 0 {
		defer c.mu.Unlock()
		c.idle[addr] = conns[:len(conns)-1]
		return conns[len(conns)-1], nil
	}
	c.mu.Unlock()
	return dial(ctx, &c.cfg, addr)
}

func (c *Client) giveBack(addr string, cn *conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.idle == nil {
		cn.close()
		return
	}
	c.idle[addr] = append(c.idle[addr], cn)
}

func (c *Client) closeIdle(addr string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cn := range c.idle[addr] {
		cn.close()
	}
	delete(c.idle, addr)
}
