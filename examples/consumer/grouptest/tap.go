package grouptest

import (
	"bytes"
	"context"
	"net"
	"slices"
	"sync"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// An Exchange is a request that a client wrote, and the response that it was given.
type Exchange struct {
	Addr     string
	Header   header.Request
	Request  wire.Request
	Response wire.Response // nil if there has been none

	// Sent and Answered order the frames of all the Tap's connections; Answered is 0 until then.
	Sent, Answered int
	// Closed ends when the client closes the connection.
	Closed context.Context

	cut func() // closes the connection; nil unless an Interceptor has had the request
}

// An Interceptor decides what becomes of a request. Forward passes it to the broker and sets
// x.Response, which the Interceptor may also change or make up. With none, the connection is cut.
type Interceptor func(x *Exchange, forward func())

// A Tap stands between a client and its brokers, and decodes the frames that pass.
// The zero value is ready to use.
type Tap struct {
	mu           sync.Mutex
	exchanges    []Exchange
	interceptors map[wire.APIKey]Interceptor
	frames, open int
}

// Intercept puts f in charge of the requests with the key; nil lets them pass again.
func (t *Tap) Intercept(key wire.APIKey, f Interceptor) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.interceptors == nil {
		t.interceptors = map[wire.APIKey]Interceptor{}
	}
	t.interceptors[key] = f
}

// release takes the Interceptors away, and cuts the connections on which one has a request.
func (t *Tap) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.interceptors = nil
	for _, x := range t.exchanges {
		if x.cut != nil && x.Answered == 0 {
			x.cut()
		}
	}
}

// Exchanges returns those with any of the keys, or all, in the order of their requests.
func (t *Tap) Exchanges(keys ...wire.APIKey) []Exchange {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(t.exchanges), func(x Exchange) bool {
		return len(keys) > 0 && !slices.Contains(keys, x.Header.APIKey)
	})
}

// Open returns the number of connections that the client has not closed.
func (t *Tap) Open() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.open
}

// Dial connects to a broker through the Tap.
func (t *Tap) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	broker, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	client, proxy := net.Pipe()
	closed, markClosed := context.WithCancel(context.Background())
	t.locked(func() { t.open++ })
	go t.relay(closed, addr, proxy, broker)
	return &tappedConn{Conn: client, onClose: sync.OnceFunc(func() {
		markClosed()
		_ = broker.Close()
		t.locked(func() { t.open-- })
	})}, nil
}

type tappedConn struct {
	net.Conn
	onClose func()
}

func (c *tappedConn) Close() error {
	c.onClose()
	return c.Conn.Close()
}

func (t *Tap) relay(closed context.Context, addr string, client, broker net.Conn) {
	defer client.Close()
	requests, responses := kcodec.NewReader(client), kcodec.NewReader(broker)
	for {
		frame, err := requests.Next()
		if err != nil {
			return
		}
		x := Exchange{Addr: addr, Closed: closed}
		_, err = kcodec.DecodeRequestHeader(nil, frame, &x.Header)
		must(err)
		x.Request = kmsg.NewRequest(x.Header.APIKey)
		_, err = kcodec.DecodeRequest(nil, bytes.Clone(frame), &x.Header, x.Request)
		must(err)

		var index int
		var intercept Interceptor
		t.locked(func() {
			t.frames++
			x.Sent, index, intercept = t.frames, len(t.exchanges), t.interceptors[x.Header.APIKey]
			if intercept != nil {
				x.cut = func() { _ = client.Close() }
			}
			t.exchanges = append(t.exchanges, x)
		})
		var answer []byte
		forward := func() {
			if _, err := broker.Write(frame); err != nil {
				return
			}
			if answer, err = responses.Next(); err == nil {
				x.Response = x.Request.NewResponse()
				_, err := kcodec.DecodeResponse(nil, bytes.Clone(answer), new(header.Response), x.Response, x.Header.APIVersion)
				must(err)
			}
		}
		if intercept == nil {
			forward()
		} else {
			intercept(&x, forward)
		}
		if intercept != nil && x.Response != nil {
			answer, err = kcodec.AppendResponse(nil, &header.Response{CorrelationID: x.Header.CorrelationID}, x.Response, x.Header.APIVersion)
			must(err)
		}
		if x.Response == nil {
			return
		}
		t.locked(func() {
			t.frames++
			x.Answered = t.frames
			t.exchanges[index] = x
		})
		if _, err := client.Write(answer); err != nil {
			return
		}
	}
}

func (t *Tap) locked(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f()
}

// must ends the test run: a frame that does not decode would otherwise look like a network fault.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
