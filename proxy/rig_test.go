package proxy_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/wire"
)

// A rig is a Session between a client and a broker that the test plays. It overwrites each frame once
// the Session has had it.
type rig struct {
	t       *testing.T
	session *proxy.Session
	err     error // the last that the Session has returned

	toBroker, toClient bytes.Buffer
	atBroker, atClient *kcodec.Reader

	lastID     int32
	unanswered []header.Request // what the client has sent
}

func gatewayAddress(nodeID int32, _ string, _ int32) (string, int32, error) {
	return "gateway", 19092 + nodeID, nil
}

func newRig(t *testing.T, config proxy.Config) *rig {
	if config.Address == nil {
		config.Address = gatewayAddress
	}
	r := &rig{t: t, session: must(proxy.NewSession(config))}
	r.atBroker, r.atClient = kcodec.NewReader(&r.toBroker), kcodec.NewReader(&r.toClient)
	return r
}

// allowing is a policy that denies the names which start with "secret", and writing to "readonly".
func allowing(op proxy.Operation, _ proxy.Kind, name string) bool {
	return !strings.HasPrefix(name, "secret") && (name != "readonly" || op == proxy.Read || op == proxy.Describe)
}

func guarded(t *testing.T, topics *proxy.Topics) *rig {
	return newRig(t, proxy.Config{Topics: topics, Policy: proxy.Policy{Allow: allowing}})
}

func (r *rig) feed(from func([]byte) error, frame []byte) {
	frame = bytes.Clone(frame)
	r.err = from(frame)
	clear(frame)
	if err := errors.Join(r.session.WriteToBroker(&r.toBroker), r.session.WriteToClient(&r.toClient)); err != nil {
		r.t.Fatal(err)
	}
}

// send sends a request as the client.
func (r *rig) send(req wire.Request, version int16) {
	r.lastID++
	h := header.Request{APIKey: req.APIKey(), APIVersion: min(version, req.Schema().MaxVersion), CorrelationID: r.lastID, ClientID: wire.Some("app")}
	if produce, ok := req.(*kmsg.ProduceRequest); !ok || produce.Acks != kmsg.AcksNone {
		r.unanswered = append(r.unanswered, h)
	}
	r.feed(r.session.FromClient, must(kcodec.AppendRequest(nil, &h, req)))
}

// next returns a copy of the next frame, or nil.
func (r *rig) next(frames *kcodec.Reader) []byte {
	frame, err := frames.AppendNext(nil)
	if err != nil && !errors.Is(err, io.EOF) {
		r.t.Fatal(err)
	}
	return frame
}

// A call is a request that has reached the broker.
type call struct {
	header.Request
	req wire.Request
	rig *rig
}

// poll returns the next request at the broker, or nil.
func (r *rig) poll() *call {
	frame := r.next(r.atBroker)
	if frame == nil {
		return nil
	}
	c := &call{rig: r}
	must(kcodec.DecodeRequestHeader(nil, frame, &c.Request))
	c.req = kmsg.NewRequest(c.APIKey)
	must(kcodec.DecodeRequest(nil, frame, &c.Request, c.req))
	return c
}

// expect returns the next request at the broker, which must be an R.
func expect[R wire.Request](r *rig) (R, *call) {
	r.t.Helper()
	c := r.poll()
	if c == nil {
		r.t.Fatalf("the broker gets no %T; the Session's error is %v", *new(R), r.err)
	}
	req, ok := c.req.(R)
	if !ok {
		r.t.Fatalf("the broker gets %+v, want a %T", c.req, req)
	}
	return req, c
}

func (c *call) answer(resp wire.Response) {
	c.rig.feed(c.rig.session.FromBroker, must(kcodec.AppendResponse(nil, &header.Response{CorrelationID: c.CorrelationID}, resp, c.APIVersion)))
}

// succeed answers with no error.
func (c *call) succeed() { c.answer(success(c.req, c.APIVersion)) }

// answerLookup answers the Session's own request from the names of some ids.
func (r *rig) answerLookup(names map[wire.UUID]string) {
	r.t.Helper()
	req, c := expect[*kmsg.MetadataRequest](r)
	resp := kmsg.NewMetadataResponse()
	for _, asked := range req.Topics.V {
		topic := kmsg.Add(&resp.Topics)
		topic.TopicID, topic.Name = asked.TopicID, wire.Some(names[asked.TopicID])
		if topic.Name.V == "" {
			topic.Name.Valid, topic.ErrorCode = false, kmsg.CodeUnknownTopicID
		}
	}
	if req.AllowAutoTopicCreation {
		r.t.Error("a lookup may create topics")
	}
	c.answer(resp)
}

// receive returns the client's next response, which must answer its oldest request.
func receive[R wire.Response](r *rig) R {
	r.t.Helper()
	frame := r.next(r.atClient)
	if frame == nil {
		r.t.Fatalf("the client gets no answer; the Session's error is %v", r.err)
	}
	asked := r.unanswered[0]
	r.unanswered = r.unanswered[1:]
	h, resp := new(header.Response), kmsg.NewResponse(asked.APIKey)
	must(kcodec.DecodeResponse(nil, frame, h, resp, asked.APIVersion))
	if h.CorrelationID != asked.CorrelationID {
		r.t.Fatalf("the client gets the answer to %d, want that to %d", h.CorrelationID, asked.CorrelationID)
	}
	return resp.(R)
}

// idle checks that neither side has anything to read.
func (r *rig) idle() {
	r.t.Helper()
	if c := r.poll(); c != nil {
		r.t.Fatalf("the broker gets %+v", c.req)
	}
	if frame := r.next(r.atClient); frame != nil {
		r.t.Fatalf("the client gets %x", frame)
	}
}

// shows compares values by how they print, with a space between each two.
func shows(t *testing.T, what, want string, got ...any) {
	t.Helper()
	if text := strings.TrimSuffix(fmt.Sprintln(got...), "\n"); text != want {
		t.Errorf("%s: got %s, want %s", what, text, want)
	}
}

// produceTo returns a request with one partition for each topic, at a version that has names.
func produceTo(acks int16, topics ...string) *kmsg.ProduceRequest {
	req := &kmsg.ProduceRequest{Acks: acks}
	for _, name := range topics {
		topic := kmsg.Add(&req.TopicData)
		topic.Name, kmsg.Add(&topic.PartitionData).Records = name, cardRecords()
	}
	return req
}

func fetchIDs(ids ...wire.UUID) *kmsg.FetchRequest {
	req := kmsg.NewFetchRequest()
	for _, id := range ids {
		topic := kmsg.Add(&req.Topics)
		topic.TopicID = id
		kmsg.Add(&topic.Partitions)
	}
	return req
}

// eachVersion calls test for each version of each API.
func eachVersion(test func(key wire.APIKey, version int16)) {
	for _, api := range kmsg.APIs() {
		for version := api.MinVersion; version <= api.MaxVersion; version++ {
			test(api.Key, version)
		}
	}
}

// distinct fills a message so that no two of its names and ids are the same, and all resources are topics.
// A request is one that a client may send.
func distinct[M wire.Message](m M, version int16) M {
	msgtest.FillDistinct(m, version)
	eachLeaf(m, func(l leaf) {
		switch {
		case strings.HasSuffix(l.field.Holds, "ResourceType") && l.field.Versions.Has(version):
			l.value.SetInt(int64(kmsg.ConfigResourceTopic)) // ACLs give topics the same number
		case l.field.Holds == "coordinatorType":
			l.value.SetInt(int64(kmsg.CoordinatorGroup))
		}
	})
	switch m := wire.Message(m).(type) {
	case *kmsg.FetchRequest:
		m.ReplicaID, m.ReplicaState.ReplicaID, m.SessionEpoch = -1, -1, kmsg.SessionEpochFinal
	case *kmsg.MetadataRequest:
		m.AllowAutoTopicCreation = version < 4
	case *kmsg.StreamsGroupHeartbeatRequest:
		for k := range m.Topology.V.Subtopologies {
			m.Topology.V.Subtopologies[k].SourceTopicRegex = nil
		}
	}
	return msgtest.Decoded(m, version)
}

// idsAsNames returns a name for each topic id in the messages: the id as text, behind the prefix.
func idsAsNames(prefix string, version int16, ms ...wire.Message) map[wire.UUID]string {
	names := map[wire.UUID]string{}
	for _, m := range ms {
		proxy.TopicIDs(m, version, func(id *wire.UUID) { names[*id] = prefix + id.String() })
	}
	return names
}
