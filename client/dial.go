package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"syscall"
)

// A dialer opens the connections to brokers.
type dialer struct {
	dial func(ctx context.Context, network, addr string) (net.Conn, error)
	tls  *tls.Config // nil for none
}

// newDialer takes the fields Dial and TLS of a configuration. Either may be nil.
func newDialer(dial func(ctx context.Context, network, addr string) (net.Conn, error), config *tls.Config) dialer {
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	return dialer{dial: dial, tls: config.Clone()}
}

// open connects to a broker. The connection is closed by closeSocket or when ctx ends, which also ends
// a read or a write that is blocked.
func (d dialer) open(ctx context.Context, addr string) (socket io.ReadWriter, closeSocket func(), err error) {
	plain, err := d.dial(ctx, "tcp", addr)
	if err != nil {
		return nil, nil, asNetworkError(err)
	}
	// Closing the TLS layer instead would wait for a broker that has stopped reading.
	closeOnce := sync.OnceFunc(func() { _ = plain.Close() })
	stop := context.AfterFunc(ctx, closeOnce)
	closeSocket = func() {
		stop()
		closeOnce()
	}
	if d.tls == nil {
		return plain, closeSocket, nil
	}
	secure, err := d.handshake(plain, addr)
	if err != nil {
		closeSocket()
		return nil, nil, err
	}
	return secure, closeSocket, nil
}

func (d dialer) handshake(plain net.Conn, addr string) (*tls.Conn, error) {
	config := d.tls
	if config.ServerName == "" { // each broker has a name of its own
		host, _, err := net.SplitHostPort(addr)
		if err != nil {
			return nil, err
		}
		config = config.Clone()
		config.ServerName = host
	}
	secure := tls.Client(plain, config)
	err := secure.Handshake()
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return nil, fmt.Errorf("the broker hung up in the TLS handshake (the listener may not use TLS): %w", err)
	}
	return secure, err
}

// asNetworkError makes the machine try again after any failure of a user's Dial, such as that of a proxy
// or a tunnel, unless TLS was refused in it.
func asNetworkError(err error) error {
	isNetwork := errors.As(err, new(net.Error))
	isTLS := errors.As(err, new(*tls.CertificateVerificationError)) || errors.As(err, new(tls.RecordHeaderError))
	if isNetwork || isTLS {
		return err
	}
	return &net.OpError{Op: "dial", Net: "tcp", Err: err}
}
