// Package parttest is the driver and the broker for the tests of a single part. A test takes each request
// that the part sends, and gives it the answer.
package parttest

import (
	"strconv"
	"testing"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/journal"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

// Timeout is that of requests, and of the brokers' disagreement.
const Timeout = 5 * time.Second

// A Rig has the parts that others stand on. Dials succeed at once, and ApiVersions is answered.
type Rig struct {
	*testing.T
	Clock   *pace.Clock
	Journal *journal.Journal
	Pool    *conn.Pool
	Cluster *cluster.Cluster // nil until UseCluster

	// Step is the part's own.
	Step func() bool
	// Metadata, if set, answers all Metadata requests, and FindCoordinator with b0.
	Metadata *kmsg.MetadataResponse
	Dials    int

	now      time.Time
	addrs    map[conn.ID]string
	requests []*Request
}

// A Request is one that waits for the test's answer.
type Request struct {
	Addr string
	Conn conn.ID
	Body wire.Request

	rig    *Rig
	header header.Request
}

// New returns a rig whose pool has the settings.
func New(t *testing.T, cfg conn.Config) *Rig {
	cfg.Patience = Timeout
	r := &Rig{T: t, Clock: pace.NewClock(1), Step: func() bool { return false }, now: time.Unix(1, 0), addrs: map[conn.ID]string{}}
	r.Clock.Set(r.now)
	r.Journal = journal.New(r.Clock)
	r.Pool = conn.NewPool(cfg, r.Clock, r.Journal)
	return r
}

// UseCluster adds the cluster, with b0 as its seed.
func (r *Rig) UseCluster() {
	cfg := cluster.Config{Seeds: []string{"b0:1"}, Group: "g", Interval: time.Hour, Timeout: Timeout}
	r.Cluster = cluster.New(cfg, r.Clock, r.Journal, r.Pool)
}

// Orders returns the metadata of three brokers and a topic "orders", whose partitions b0 leads in an epoch.
func Orders(id byte, partitions int, epoch int32) *kmsg.MetadataResponse {
	resp := kmsg.NewMetadataResponse()
	for node := range 3 {
		resp.Brokers = append(resp.Brokers, kmsg.MetadataResponseBroker{NodeID: int32(node), Host: "b" + strconv.Itoa(node), Port: 1})
	}
	t := kmsg.Add(&resp.Topics)
	t.Name = wire.Some("orders")
	t.TopicID = wire.UUID{id}
	for index := range partitions {
		t.Partitions = append(t.Partitions, kmsg.MetadataResponsePartition{PartitionIndex: int32(index), LeaderEpoch: epoch})
	}
	return resp
}

// Settle steps the parts, and does what they order, until nothing happens.
func (r *Rig) Settle() {
	for acted := true; acted; {
		acted = r.Pool.Step()
		acted = r.Step() || acted
		acted = r.Cluster != nil && r.Cluster.Step() || acted
		for r.Pool.HasOrders() {
			order, _ := r.Pool.TakeOrder()
			r.carryOut(order)
			acted = true
		}
	}
}

// Wait lets time pass.
func (r *Rig) Wait(d time.Duration) {
	const tick = 10 * time.Millisecond
	for ; d > 0; d -= tick {
		r.Settle()
		r.now = r.now.Add(min(d, tick))
		r.Clock.Set(r.now)
	}
	r.Settle()
}

// Waiting returns how many requests there are for Take.
func (r *Rig) Waiting() int {
	r.Settle()
	return len(r.requests)
}

// Take returns the oldest request, which must be of the API.
func (r *Rig) Take(key wire.APIKey) *Request {
	r.Helper()
	if r.Waiting() == 0 {
		r.Fatalf("no request has been sent, want %v", key)
	}
	req := r.requests[0]
	r.requests = r.requests[1:]
	if req.header.APIKey != key {
		r.Fatalf("%v has been sent, want %v", req.header.APIKey, key)
	}
	return req
}

// Answer gives the response, which may have the fields of all versions.
func (q *Request) Answer(resp wire.Response) {
	server.Fit(resp, q.header.APIVersion)
	frame, err := kcodec.AppendResponse(nil, &header.Response{CorrelationID: q.header.CorrelationID}, resp, q.header.APIVersion)
	if err != nil {
		q.rig.Fatal(err)
	}
	q.rig.Pool.Received(q.Conn, frame)
}

// Refuse answers with a code, which may be none, on each entry of the request.
func (q *Request) Refuse(code wire.ErrorCode) {
	q.Answer(server.ErrorResponse(q.Body, q.header.APIVersion, code))
}

func (r *Rig) carryOut(order conn.Order) {
	switch order.Kind {
	case conn.Dial:
		r.Dials++
		r.addrs[order.Conn] = order.Addr
		r.Pool.Opened(order.Conn)
	case conn.Write:
		req := &Request{Addr: r.addrs[order.Conn], Conn: order.Conn, rig: r}
		body, err := kcodec.DecodeRequestHeader(nil, order.Frame, &req.header)
		if err == nil {
			req.Body = kmsg.NewRequest(req.header.APIKey)
			_, err = req.Body.Decode(nil, body, req.header.APIVersion)
		}
		if err != nil {
			r.Fatal(err)
		}
		r.serve(req)
	}
}

func (r *Rig) serve(req *Request) {
	switch key := req.header.APIKey; {
	case key == kmsg.KeyAPIVersions:
		resp := kmsg.NewAPIVersionsResponse()
		for _, api := range kmsg.APIs() {
			listed := kmsg.Add(&resp.APIKeys)
			listed.APIKey = api.Key
			listed.MaxVersion = api.MaxVersion
		}
		req.Answer(resp)
	case key == kmsg.KeyMetadata && r.Metadata != nil:
		req.Answer(r.Metadata)
	case key == kmsg.KeyFindCoordinator && r.Metadata != nil:
		req.Answer(&kmsg.FindCoordinatorResponse{Coordinators: []kmsg.FindCoordinatorResponseCoordinator{{Key: "g", Host: "b0", Port: 1}}})
	default:
		r.requests = append(r.requests, req)
	}
}

// Want fails the test unless two values are equal.
func Want[T comparable](r *Rig, what string, got, want T) {
	r.Helper()
	if got != want {
		r.Errorf("%s: got %v, want %v", what, got, want)
	}
}
