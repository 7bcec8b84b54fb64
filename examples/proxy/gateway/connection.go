package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/proxy"
)

// serve connects a client to the first of the brokers that is up. It returns the error that has ended
// either connection.
func (g *Gateway) serve(client net.Conn, brokers []string) error {
	defer client.Close()
	session, err := proxy.NewSession(proxy.Config{
		Policy:   g.policy,
		Topics:   &g.topics,
		ClientID: func(own string) string { return g.prefix + own },
		Warn:     func(err error) { g.log.Warn("editing records", "client", client.RemoteAddr(), "err", err) },
		Address: func(_ int32, host string, port int32) (string, int32, error) {
			ours, err := g.portFor(net.JoinHostPort(host, strconv.Itoa(int(port))))
			return client.LocalAddr().(*net.TCPAddr).IP.String(), ours, err // the host that this client has reached
		},
	})
	if err != nil {
		return err
	}
	broker, err := g.dial(brokers)
	if err != nil {
		return err
	}
	return relay(g.ctx, session, client, broker)
}

func (g *Gateway) dial(brokers []string) (conn net.Conn, err error) {
	dialer := net.Dialer{Timeout: 5 * time.Second}
	for _, addr := range brokers {
		if conn, err = dialer.DialContext(g.ctx, "tcp", addr); err == nil {
			break
		}
	}
	return conn, err
}

// relay runs a session until either connection fails, and closes both.
func relay(ctx context.Context, session *proxy.Session, client, broker net.Conn) error {
	ctx, end := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		err := eachFrame(client, func(frame []byte) error {
			err := session.FromClient(frame)
			return cmp.Or(session.WriteToBroker(broker), session.WriteToClient(client), err)
		})
		if errors.Is(err, io.EOF) {
			err = session.ClientClosed() // nil while its last requests wait for a lookup
		}
		if err != nil {
			end(err)
		}
	})
	running.Go(func() {
		end(eachFrame(broker, func(frame []byte) error {
			err := session.FromBroker(frame)
			if session.HasForBroker() { // this goroutine must go on reading the broker
				running.Go(func() {
					if err := session.WriteToBroker(broker); err != nil {
						end(err)
					}
				})
			}
			return cmp.Or(session.WriteToClient(client), err)
		}))
	})
	<-ctx.Done()
	client.Close()
	if broker.SetWriteDeadline(time.Now().Add(time.Second)) == nil {
		_ = session.WriteToBroker(broker) // the last records with acks=0
	}
	broker.Close()
	running.Wait()
	return context.Cause(ctx)
}

func eachFrame(from net.Conn, handle func(frame []byte) error) error {
	frames := kcodec.NewReader(from)
	for {
		frame, err := frames.Next()
		if err == nil {
			err = handle(frame)
		}
		if err != nil {
			return err
		}
	}
}
