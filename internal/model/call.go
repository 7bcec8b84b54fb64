package model

import (
	"fmt"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

// A Call is a request that has reached a broker, and later its response.
type Call struct {
	Conn    *Conn
	Header  header.Request
	Request wire.Request

	Response wire.Response // nil until it is answered
	Fate     Fate
	Delay    time.Duration // before a response that is Delivered goes out
}

// A Fate is what becomes of a response. The request has had its effect in any case.
type Fate uint8

const (
	// Delivered means that the client gets the response.
	Delivered Fate = iota
	// Lost means that the connection stays open, and is silent from then on.
	Lost
	// Severed means that the connection is closed in the response's place.
	Severed
)

// maxDelay is the most that a mishap delays a response.
const maxDelay = 8 * time.Second

// Serve has the broker deal with the request.
func (c *Call) Serve() {
	b := c.Conn.Broker
	key, version := c.Header.APIKey, c.Header.APIVersion
	newest, served := b.cluster.Versions[key]
	switch {
	case key == kmsg.KeyAPIVersions:
		c.Answer(b.apiVersions(c.Request.(*kmsg.APIVersionsRequest), version))
	case !served || version < oldestServed[key]:
		c.Refuse(kmsg.CodeUnsupportedVersion)
	case version > newest:
		c.Conn.fail(fmt.Errorf("%v v%d is newer than the broker's v%d", key, version, newest))
	default:
		b.dispatch(c)
	}
}

func (b *Broker) dispatch(c *Call) {
	version := c.Header.APIVersion
	switch req := c.Request.(type) {
	case *kmsg.FetchRequest:
		b.fetch(c, req)
	case *kmsg.ProduceRequest:
		b.produce(c, req)
	case *kmsg.MetadataRequest:
		c.Answer(b.metadata(c.Conn, req, version))
	case *kmsg.FindCoordinatorRequest:
		c.Answer(b.findCoordinator(c.Conn, req, version))
	case *kmsg.ListOffsetsRequest:
		c.Answer(b.listOffsets(req, version))
	case *kmsg.OffsetForLeaderEpochRequest:
		c.Answer(b.offsetsForLeaderEpochs(req, version))
	case *kmsg.InitProducerIDRequest:
		c.Answer(b.cluster.initProducerID(req, version))
	case *kmsg.CreateTopicsRequest, *kmsg.DeleteTopicsRequest, *kmsg.CreatePartitionsRequest:
		b.forwardToController(c)
	case *kmsg.SASLHandshakeRequest, *kmsg.SASLAuthenticateRequest:
		c.Refuse(kmsg.CodeIllegalSASLState) // the listener has no SASL
	default:
		b.coordinate(c)
	}
}

// Refuse answers with an error code, on the whole or on each entry of the request.
func (c *Call) Refuse(code wire.ErrorCode) {
	if req, ok := c.Request.(*kmsg.ProduceRequest); ok && req.Acks == kmsg.AcksNone {
		c.Conn.fail(fmt.Errorf("a Produce request with acks=0: %w", code.Err()))
		return
	}
	c.Answer(server.ErrorResponse(c.Request, c.Header.APIVersion, code))
}

// Answer sends a response, which may have the fields of all versions. A call is answered at most once.
func (c *Call) Answer(resp wire.Response) {
	if c.Conn.isOrphaned() {
		return
	}
	cluster := c.Conn.Broker.cluster
	c.Response = resp
	c.drawMishap()
	if cluster.OnAnswer != nil {
		cluster.OnAnswer(c)
	}
	switch c.Fate {
	case Delivered:
		c.deliver()
	case Severed:
		c.Conn.HangUp()
	}
}

func (c *Call) drawMishap() {
	cluster := c.Conn.Broker.cluster
	if cluster.Mishaps == 0 || cluster.luck.Float64() >= cluster.Mishaps {
		return
	}
	c.Fate = pick(cluster.luck, Delivered, Lost, Severed)
	if c.Fate == Delivered {
		c.Delay = upTo(cluster.luck, maxDelay)
	}
}

func (c *Call) deliver() {
	version := c.Header.APIVersion
	if resp, ok := c.Response.(*kmsg.APIVersionsResponse); ok && resp.ErrorCode == kmsg.CodeUnsupportedVersion {
		version = 0
	}
	server.Fit(c.Response, version)
	frame, err := kcodec.AppendResponse(nil, &header.Response{CorrelationID: c.Header.CorrelationID}, c.Response, version)
	switch {
	case err != nil:
		c.Conn.fail(err)
	case c.Delay > 0:
		c.Conn.Broker.cluster.clock.After(c.Delay, func() { c.Conn.send(frame) })
	default:
		c.Conn.send(frame)
	}
}
