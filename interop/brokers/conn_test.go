package brokers

import (
	"bytes"
	"net"
	"testing"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/wire"
)

const clientID = "interop"

// An apiVersion is one version of one request.
type apiVersion struct {
	key     wire.APIKey
	version int16
}

// A conn is a connection on which every answer is checked byte for byte.
type conn struct {
	t        *testing.T
	socket   net.Conn
	frames   *kcodec.Reader
	header   header.Request
	answered map[apiVersion]int
}

func dial(t *testing.T, addr string) *conn {
	t.Helper()
	socket, err := net.Dial("tcp", addr)
	grouptest.Check(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	return &conn{
		t: t, socket: socket, frames: kcodec.NewReader(socket),
		header: header.Request{ClientID: wire.Some(clientID)}, answered: map[apiVersion]int{},
	}
}

// exchange writes a frame and reads one.
func (c *conn) exchange(frame []byte) ([]byte, error) {
	if err := c.socket.SetDeadline(time.Now().Add(grouptest.Patience)); err != nil {
		return nil, err
	}
	if _, err := c.socket.Write(frame); err != nil {
		return nil, err
	}
	answer, err := c.frames.Next()
	return bytes.Clone(answer), err
}

func (c *conn) frame(version int16, req wire.Request) []byte {
	c.t.Helper()
	c.header.APIVersion = version
	c.header.CorrelationID++
	frame, err := kcodec.AppendRequest(nil, &c.header, req)
	grouptest.Check(c.t, err)
	return frame
}

// send returns the answer to a request. It must decode with nothing left over, and encode back to
// the same bytes.
func send[R wire.Response](c *conn, version int16, req wire.Request) R {
	c.t.Helper()
	frame, err := c.exchange(c.frame(version, req))
	if err != nil {
		c.t.Fatalf("%v v%d: %v", req.APIKey(), version, err)
	}
	var h header.Response
	resp := req.NewResponse()
	rest, err := kcodec.DecodeResponse(nil, frame, &h, resp, version)
	if err != nil || len(rest) > 0 || h.CorrelationID != c.header.CorrelationID {
		c.t.Fatalf("%v v%d: error %v, %d bytes left over, correlation id %d of %d, in %x", req.APIKey(), version, err, len(rest), h.CorrelationID, c.header.CorrelationID, frame)
	}
	if again, err := kcodec.AppendResponse(nil, &h, resp, version); err != nil || !bytes.Equal(again, frame) {
		c.t.Fatalf("%v v%d: the answer\n%x encodes back as\n%x, %v", req.APIKey(), version, frame, again, err)
	}
	c.answered[apiVersion{req.APIKey(), version}]++
	return resp.(R)
}

// settle sends a request until the code that it is answered with is not retriable, for a broker
// that is still loading a coordinator or a partition.
func settle[R wire.Response](c *conn, version int16, req wire.Request, code func(R) wire.ErrorCode) (resp R) {
	c.t.Helper()
	grouptest.Eventually(c.t, req.APIKey().String()+" gets a lasting answer", func() bool {
		resp = send[R](c, version, req)
		return !code(resp).Retriable()
	})
	return resp
}

// succeed is settle for an answer that must have no error.
func succeed[R wire.Response](c *conn, version int16, req wire.Request, code func(R) wire.ErrorCode) R {
	c.t.Helper()
	resp := settle(c, version, req, code)
	equal(c.t, req.APIKey().String()+"'s error code", code(resp), 0)
	return resp
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}
