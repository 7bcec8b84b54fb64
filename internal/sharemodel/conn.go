package sharemodel

import (
	"slices"
	"strings"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

// A Conn is the broker's end of a connection.
type Conn struct {
	Broker *Broker

	cluster  *Cluster
	requests server.Connection
	deliver  func(frame []byte)
	isClosed bool
}

// A Call is a request and its response.
type Call struct {
	Conn     *Conn
	Header   header.Request
	Request  wire.Request
	Response wire.Response
}

// Dial returns nil if nothing listens at addr. Deliver gets each response, or nil when the broker hangs up.
func (c *Cluster) Dial(addr string, deliver func(frame []byte)) *Conn {
	for _, b := range c.Brokers {
		if b.Addr == addr && !b.IsDown {
			conn := &Conn{Broker: b, cluster: c, deliver: deliver}
			b.conns = append(b.conns, conn)
			return conn
		}
	}
	return nil
}

// Conns returns the connections that the broker has.
func (b *Broker) Conns() []*Conn { return slices.Clone(b.conns) }

// HangUp ends the connection from the broker's side.
func (conn *Conn) HangUp() {
	if !conn.isClosed {
		conn.Close()
		conn.deliver(nil)
	}
}

// Close says that the connection has ended, and with it any session that it has opened. As in Kafka, a fetch
// that is waiting goes on, and may acquire records for nobody.
func (conn *Conn) Close() {
	b := conn.Broker
	conn.isClosed = true
	b.conns = slices.DeleteFunc(b.conns, func(other *Conn) bool { return other == conn })
	for member, s := range b.sessions {
		if s.opener == conn {
			conn.cluster.endSession(b, member)
		}
	}
}

// Receive serves a request.
func (conn *Conn) Receive(frame []byte) {
	c := conn.cluster
	if conn.isClosed || conn.Broker.IsHung {
		return
	}
	req, err := conn.requests.Decode(frame)
	if err != nil {
		c.violate("a request cannot be decoded: %v", err)
		return
	}
	call := &Call{Conn: conn, Header: conn.requests.Header, Request: req}
	if c.Intercept != nil && c.Intercept(call) {
		return
	}
	switch req := req.(type) {
	case *kmsg.APIVersionsRequest:
		call.Answer(c.versions())
	case *kmsg.MetadataRequest:
		call.Answer(c.metadata(req))
	case *kmsg.FindCoordinatorRequest:
		call.Answer(c.findCoordinator())
	case *kmsg.ShareGroupHeartbeatRequest:
		call.Answer(c.heartbeat(conn.Broker, req))
	case *kmsg.ShareFetchRequest:
		c.fetch(call, req)
	case *kmsg.ShareAcknowledgeRequest:
		c.acknowledge(call, req)
	default:
		c.violate("%v was not offered", req.APIKey())
	}
}

// Answer sends a response.
func (call *Call) Answer(resp wire.Response) {
	c := call.Conn.cluster
	call.Response = resp
	if c.Tamper != nil {
		c.Tamper(call)
	}
	frame, err := kcodec.AppendResponse(nil, &header.Response{CorrelationID: call.Header.CorrelationID}, resp, call.Header.APIVersion)
	if err != nil {
		c.violate("a response cannot be encoded: %v", err)
	} else if !call.Conn.isClosed && !call.Conn.Broker.IsHung {
		call.Conn.deliver(frame)
	}
}

// Refuse answers that the whole request has failed.
func (call *Call) Refuse(code wire.ErrorCode) {
	call.Answer(server.ErrorResponse(call.Request, call.Header.APIVersion, code))
}

func (c *Cluster) versions() wire.Response {
	resp := kmsg.NewAPIVersionsResponse()
	offer := func(key wire.APIKey, lo, hi int16) {
		api := kmsg.Add(&resp.APIKeys)
		api.APIKey = key
		api.MinVersion = lo
		api.MaxVersion = hi
	}
	offer(kmsg.KeyAPIVersions, 0, 4)
	offer(kmsg.KeyMetadata, 12, 12)
	offer(kmsg.KeyFindCoordinator, 3, 3)
	if c.Version > 0 {
		offer(kmsg.KeyShareGroupHeartbeat, 1, 1)
		offer(kmsg.KeyShareFetch, 1, c.Version)
		offer(kmsg.KeyShareAcknowledge, 1, c.Version)
	}
	return resp
}

const port = 9092

func (b *Broker) host() string { return strings.TrimSuffix(b.Addr, ":9092") }

func (c *Cluster) metadata(req *kmsg.MetadataRequest) wire.Response {
	resp := kmsg.NewMetadataResponse()
	resp.ClusterID = wire.Some(c.ID)
	for _, b := range c.Brokers {
		if !b.IsDown {
			resp.Brokers = append(resp.Brokers, kmsg.MetadataResponseBroker{NodeID: b.Node, Host: b.host(), Port: port})
		}
	}
	var names []string
	for _, asked := range req.Topics.V {
		names = append(names, asked.Name.V)
	}
	if !req.Topics.Valid {
		names = nil
		for _, t := range c.topics {
			names = append(names, t.Name)
		}
	}
	for _, name := range names {
		answer := kmsg.Add(&resp.Topics)
		answer.Name = wire.Some(name)
		t := c.Topic(name)
		if t == nil {
			answer.ErrorCode = kmsg.CodeUnknownTopicOrPartition
			continue
		}
		answer.TopicID = t.ID
		for _, p := range t.Partitions {
			p.describe(kmsg.Add(&answer.Partitions))
		}
	}
	return resp
}

func (p *Partition) describe(answer *kmsg.MetadataResponsePartition) {
	answer.PartitionIndex = p.Index
	answer.LeaderEpoch = p.epoch
	if p.Leader == nil {
		answer.LeaderID = -1
		answer.ErrorCode = kmsg.CodeLeaderNotAvailable
		return
	}
	answer.LeaderID = p.Leader.Node
}

func (c *Cluster) findCoordinator() wire.Response {
	resp := kmsg.NewFindCoordinatorResponse()
	resp.NodeID = c.Coordinator.Node
	resp.Host = c.Coordinator.host()
	resp.Port = port
	return resp
}
