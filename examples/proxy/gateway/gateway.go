// Package gateway is a Kafka proxy that gives one tenant a namespace of its own in a shared cluster.
//
// It prefixes the tenant's topics, groups and transactional ids, hides those of others, replaces
// the brokers' addresses with its own, stamps the client id, denies chosen topics, and masks the
// values of others. It does not authenticate: whoever connects is the tenant.
//
// A proxy.Session does the work. This file has the listeners, connection.go moves frames between
// sockets and a Session, and policy.go has the tenant's rules.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/kcodec/kcodec/proxy"
)

// Config says what a Gateway serves. Broker and Tenant are required.
type Config struct {
	Broker string   // host:port of any broker of the cluster
	Tenant string   // letters, digits and hyphens; the tenant's names get the prefix Tenant + "."
	Mask   []string // topics, as the tenant names them, whose values consumers see as "***"
	Deny   []string // topics, likewise, that the tenant may neither use nor see

	// Listen is the address to bootstrap from; "" means any free port on loopback. Each broker gets
	// another free port on the same host.
	Listen string

	Logger *slog.Logger // for failures; nil means slog.Default
}

// A Gateway is a running proxy.
type Gateway struct {
	prefix    string
	policy    proxy.Policy
	topics    proxy.Topics // shared by all connections
	log       *slog.Logger
	bootstrap *net.TCPAddr

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex
	ports map[string]int32 // the port that stands for each broker, by the broker's address
}

// A tenant's name has no dot, so that no prefix is the start of another, and no underscore, so
// that Kafka's internal topics belong to no tenant.
var tenantName = regexp.MustCompile(`^[a-zA-Z0-9-]+$`)

// Start listens, and serves until [Gateway.Close].
func Start(cfg Config) (*Gateway, error) {
	if !tenantName.MatchString(cfg.Tenant) {
		return nil, fmt.Errorf("the tenant's name must be letters, digits and hyphens, not %q", cfg.Tenant)
	}
	if _, _, err := net.SplitHostPort(cfg.Broker); err != nil {
		return nil, fmt.Errorf("the broker must be one host:port: %w", err)
	}
	l, err := net.Listen("tcp", cmp.Or(cfg.Listen, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	g := &Gateway{
		prefix:    cfg.prefix(),
		policy:    cfg.policy(),
		log:       cmp.Or(cfg.Logger, slog.Default()),
		bootstrap: l.Addr().(*net.TCPAddr),
		ports:     map[string]int32{},
	}
	g.ctx, g.stop = context.WithCancel(context.Background())
	g.running.Go(func() { g.accept(l, func() []string { return append([]string{cfg.Broker}, g.brokers()...) }) })
	return g, nil
}

// Addr returns the address that clients bootstrap from.
func (g *Gateway) Addr() string { return g.bootstrap.String() }

// Close ends all listeners and connections, and waits for them.
func (g *Gateway) Close() {
	g.stop()
	g.running.Wait()
}

// portFor returns the port that stands for a broker. It starts to listen there on first use.
func (g *Gateway) portFor(broker string) (int32, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ports[broker] == 0 {
		l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: g.bootstrap.IP, Zone: g.bootstrap.Zone})
		if err != nil {
			return 0, err
		}
		g.ports[broker] = int32(l.Addr().(*net.TCPAddr).Port)
		g.running.Go(func() { g.accept(l, func() []string { return []string{broker} }) })
	}
	return g.ports[broker], nil
}

func (g *Gateway) brokers() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Keys(g.ports))
}

// accept connects each client to the first of the brokers that is up.
func (g *Gateway) accept(l net.Listener, brokers func() []string) {
	context.AfterFunc(g.ctx, func() { l.Close() })
	for {
		client, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // such as too many open files, which passes
			g.log.Error("accepting a connection", "err", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		g.running.Go(func() {
			if err := g.serve(client, brokers()); !errors.Is(err, io.EOF) && g.ctx.Err() == nil {
				g.log.Warn("closed a connection", "client", client.RemoteAddr(), "err", err)
			}
		})
	}
}
