package main

import (
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

// A broker handles each request under one lock.
type broker struct {
	mu        sync.Mutex
	scanner   record.Scanner
	topics    map[string]*topic
	byID      map[wire.UUID]*topic
	groups    map[string]*group
	producers int64
}

func newBroker() *broker {
	scanner := record.Scanner{Decompressor: new(compress.Codecs)}
	return &broker{scanner: scanner, topics: map[string]*topic{}, byID: map[wire.UUID]*topic{}, groups: map[string]*group{}}
}

// await lets other requests run until ready holds.
func (b *broker) await(ready func() bool) {
	for !ready() {
		b.mu.Unlock()
		time.Sleep(5 * time.Millisecond)
		b.mu.Lock()
	}
}

// oldest has the APIs that are served, each from this version to the newest of package kmsg.
// Kafka 4 lists Produce from v0 too, because librdkafka would otherwise not compress.
var oldest = map[wire.APIKey]int16{
	kmsg.KeyAPIVersions: 0, kmsg.KeyMetadata: 0, kmsg.KeyCreateTopics: 0,
	kmsg.KeyInitProducerID: 0, kmsg.KeyProduce: 0, kmsg.KeyFetch: 4, kmsg.KeyListOffsets: 1,
	kmsg.KeyFindCoordinator: 0, kmsg.KeyJoinGroup: 0, kmsg.KeySyncGroup: 0, kmsg.KeyHeartbeat: 0,
	kmsg.KeyLeaveGroup: 0, kmsg.KeyOffsetCommit: 0, kmsg.KeyOffsetFetch: 0,
}

// answer returns the response to a request that came to the address self, if the request gets one.
// An error closes the connection.
func (b *broker) answer(d *wire.Decoder, frame []byte, h *header.Request, self *net.TCPAddr) (wire.Response, error) {
	body, err := kcodec.DecodeRequestHeader(d, frame, h)
	if err != nil {
		return nil, err
	}
	req := kmsg.NewRequest(h.APIKey)
	if req == nil {
		return nil, fmt.Errorf("unknown API key %d", h.APIKey)
	} else if h.APIKey == kmsg.KeyAPIVersions && h.APIVersion > req.Schema().MaxVersion { // the client asks again
		return server.ErrorResponse(req, h.APIVersion, kmsg.CodeUnsupportedVersion), nil
	} else if _, err := req.Decode(d, body, h.APIVersion); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if req, ok := req.(*kmsg.ProduceRequest); ok && req.Acks == kmsg.AcksNone {
		_, err := b.produce(req, max(h.APIVersion, 3))
		return nil, err
	}
	return b.handle(req, h.APIVersion, self), nil
}

func (b *broker) handle(req wire.Request, version int16, self *net.TCPAddr) wire.Response {
	if key := req.APIKey(); version < oldest[key] || key == kmsg.KeyProduce && version < 3 { // the legacy record formats
		return server.ErrorResponse(req, version, kmsg.CodeUnsupportedVersion)
	}
	switch req := req.(type) {
	case *kmsg.APIVersionsRequest:
		return apiVersions()
	case *kmsg.MetadataRequest:
		return b.metadata(req, version, self)
	case *kmsg.CreateTopicsRequest:
		return b.createTopics(req)
	case *kmsg.InitProducerIDRequest:
		if !req.TransactionalID.Valid {
			b.producers++
			return &kmsg.InitProducerIDResponse{ProducerID: b.producers}
		}
	case *kmsg.ProduceRequest:
		resp, _ := b.produce(req, version) // the errors are in resp too
		return resp
	case *kmsg.FetchRequest:
		return b.fetch(req)
	case *kmsg.ListOffsetsRequest:
		return b.listOffsets(req, version)
	case *kmsg.FindCoordinatorRequest:
		return findCoordinator(req, self)
	case *kmsg.JoinGroupRequest:
		return b.join(req, version)
	case *kmsg.SyncGroupRequest:
		return b.sync(req, version)
	case *kmsg.HeartbeatRequest:
		_, code := b.group(req.GroupID).check(req.MemberID, req.GenerationID, joining)
		return &kmsg.HeartbeatResponse{ErrorCode: code}
	case *kmsg.LeaveGroupRequest:
		return b.group(req.GroupID).leave(req, version)
	case *kmsg.OffsetCommitRequest:
		return b.commit(req, version)
	case *kmsg.OffsetFetchRequest:
		return b.committed(req, version)
	}
	return server.ErrorResponse(req, version, kmsg.CodeUnsupportedVersion)
}

func apiVersions() wire.Response {
	resp := kmsg.NewAPIVersionsResponse()
	for _, api := range kmsg.APIs() {
		if from, ok := oldest[api.Key]; ok {
			resp.APIKeys = append(resp.APIKeys, kmsg.APIVersionsResponseVersion{APIKey: api.Key, MinVersion: from, MaxVersion: api.MaxVersion})
		}
	}
	return resp
}

// findCoordinator fills in the layouts of all versions. Fit removes the one that is not wanted.
func findCoordinator(req *kmsg.FindCoordinatorRequest, self *net.TCPAddr) wire.Response {
	resp := &kmsg.FindCoordinatorResponse{NodeID: nodeID, Host: self.IP.String(), Port: int32(self.Port)}
	for _, key := range req.CoordinatorKeys {
		c := kmsg.Add(&resp.Coordinators)
		c.Key, c.NodeID, c.Host, c.Port = key, resp.NodeID, resp.Host, resp.Port
	}
	return resp
}
