package proxy_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

var (
	secretID   = wire.UUID{15: 9}
	clusterIDs = map[wire.UUID]string{ordersID: "orders", secretID: "secret"}
)

func rawRequest(key wire.APIKey, version int16, body string) []byte {
	return must(kcodec.AppendRawRequest(nil, &header.Request{APIKey: key, APIVersion: version, CorrelationID: 1}, []byte(body)))
}

func TestSessionNeedsAnAddress(t *testing.T) {
	if _, err := proxy.NewSession(proxy.Config{Policy: proxy.Policy{Allow: allowing}}); err == nil {
		t.Error("clients could go around the policy")
	}
}

func TestWhatIsNotTouchedIsPassedOnUnread(t *testing.T) {
	const junk = "\x00\x00\x00\x09\x00\x00\x00\x01junk!" // as a response to the request 1
	r := newRig(t, proxy.Config{})
	for _, key := range []wire.APIKey{kmsg.KeyOffsetCommit, kmsg.KeyEnvelope} {
		frame := rawRequest(key, 0, "junk")
		r.feed(r.session.FromClient, frame)
		r.feed(r.session.FromBroker, []byte(junk))
		if !bytes.Equal(r.next(r.atBroker), frame) || string(r.next(r.atClient)) != junk {
			t.Errorf("%v has changed; %v", key, r.err)
		}
	}

	r = guarded(t, nil)
	req := produceTo(kmsg.AcksAll, "orders")
	req.TopicData[0].PartitionData[0].Records = []byte("no batch")
	req.UnknownTags = []wire.Tag{{Key: 99, Data: []byte("new")}}
	r.send(req, 9)
	if got, _ := expect[*kmsg.ProduceRequest](r); !wire.Equal(got, req) {
		t.Errorf("the broker gets %+v", got)
	}
	r.feed(r.session.FromBroker, []byte(junk))
	if got := r.next(r.atClient); string(got) != junk {
		t.Errorf("the client gets %q; %v", got, r.err)
	}
}

func TestEveryAddressIsReplaced(t *testing.T) {
	eachVersion(func(key wire.APIKey, version int16) {
		resp := distinct(kmsg.NewResponse(key), version)
		if endpoints(resp, version) == "" {
			return
		}
		r := newRig(t, proxy.Config{})
		r.send(distinct(kmsg.NewRequest(key), version), version)
		r.poll().answer(resp)
		proxy.Endpoints(resp, version, func(nodeID int32, host *string, port *int32) { *host, *port, _ = gatewayAddress(nodeID, *host, *port) })
		if diff := msgtest.Diff(resp, receive[wire.Response](r)); diff != "" {
			t.Errorf("%v v%d (-want +got):\n%s", key, version, diff)
		}
	})
}

func TestOwnAnswersKeepTheirPlace(t *testing.T) {
	r := guarded(t, nil)
	r.send(produceTo(kmsg.AcksNone, "orders"), 9)
	r.send(produceTo(kmsg.AcksAll, "orders"), 9)
	r.send(&kmsg.HeartbeatRequest{GroupID: "secret"}, 4)
	r.send(&kmsg.HeartbeatRequest{GroupID: "g"}, 4)
	_, produce, heartbeat := r.poll(), r.poll(), r.poll()
	r.idle()
	produce.succeed()
	receive[*kmsg.ProduceResponse](r)
	shows(t, "the refusal", "GROUP_AUTHORIZATION_FAILED", receive[*kmsg.HeartbeatResponse](r).ErrorCode)
	heartbeat.succeed()
	shows(t, "the last", "NONE", receive[*kmsg.HeartbeatResponse](r).ErrorCode)
}

func TestRefusedAcksZeroEndsTheSessionAfterEarlierAnswers(t *testing.T) {
	r := guarded(t, nil)
	r.send(&kmsg.HeartbeatRequest{GroupID: "g"}, 4)
	r.send(produceTo(kmsg.AcksNone, "readonly", "orders"), 9)
	r.send(produceTo(kmsg.AcksNone, "orders"), 9) // which a broker would not read any more
	heartbeat, produce := r.poll(), r.poll()
	shows(t, "before the answer", "[orders] <nil>", mentions(produce.req, 9), r.err)
	r.idle()
	heartbeat.succeed()
	receive[*kmsg.HeartbeatResponse](r)
	if r.err == nil || !errors.Is(r.session.FromClient(nil), r.err) {
		t.Errorf("the Session goes on, with the error %v", r.err)
	}
}

func TestRequestWaitsForALookup(t *testing.T) {
	r := guarded(t, nil)
	r.send(&kmsg.HeartbeatRequest{GroupID: "g"}, 4)
	r.send(fetchIDs(secretID, ordersID, wire.UUID{1}, ordersID), newest)
	r.send(&kmsg.HeartbeatRequest{GroupID: "g"}, 4)
	r.poll().succeed()
	receive[*kmsg.HeartbeatResponse](r)
	r.answerLookup(clusterIDs)
	fetch, call := expect[*kmsg.FetchRequest](r)
	shows(t, "the broker gets", "2 true", len(fetch.Topics), fetch.Topics[0].TopicID == ordersID)
	expect[*kmsg.HeartbeatRequest](r)

	resp := kmsg.NewFetchResponse()
	kmsg.Add(&resp.Responses).TopicID = ordersID
	call.answer(resp)
	got := receive[*kmsg.FetchResponse](r).Responses
	shows(t, "the refusals", "TOPIC_AUTHORIZATION_FAILED UNKNOWN_TOPIC_ID", got[0].Partitions[0].ErrorCode, got[2].Partitions[0].ErrorCode)

	r.send(fetchIDs(ordersID), newest)
	expect[*kmsg.FetchRequest](r) // with no second lookup
}

func TestRecordsThatWaitForALookupOutliveTheirClient(t *testing.T) {
	shows(t, "with nothing held", "EOF", guarded(t, nil).session.ClientClosed())
	r := guarded(t, nil)
	req := produceTo(kmsg.AcksNone, "")
	req.TopicData[0].TopicID = ordersID
	r.send(req, 13)
	shows(t, "during the lookup", "<nil>", r.session.ClientClosed())
	r.answerLookup(clusterIDs)
	expect[*kmsg.ProduceRequest](r)
	shows(t, "after it", "EOF", r.err)
}

func allOffsets() *kmsg.OffsetFetchRequest {
	req := kmsg.NewOffsetFetchRequest()
	req.Groups = []kmsg.OffsetFetchRequestGroup{{GroupID: "g"}}
	return req
}

func offsetsOf(ids ...wire.UUID) *kmsg.OffsetFetchResponse {
	resp := kmsg.NewOffsetFetchResponse()
	group := kmsg.Add(&resp.Groups)
	group.GroupID = "g"
	for _, id := range ids {
		kmsg.Add(&group.Topics).TopicID = id
	}
	return resp
}

func TestResponseWaitsForALookup(t *testing.T) {
	r := guarded(t, nil)
	r.send(allOffsets(), 10)
	r.send(&kmsg.HeartbeatRequest{GroupID: "g"}, 4)
	offsets, heartbeat := r.poll(), r.poll()
	frame := must(kcodec.AppendResponse(nil, &header.Response{CorrelationID: offsets.CorrelationID}, offsetsOf(secretID, ordersID, wire.UUID{1}), 10))
	if err := r.session.FromBroker(frame); err != nil || !r.session.HasForBroker() {
		t.Fatalf("nothing is due to the broker; %v", err)
	}
	r.send(&kmsg.SASLHandshakeRequest{Mechanism: "PLAIN"}, 1) // which must not come before the lookup is answered
	heartbeat.succeed()
	if r.toClient.Len() > 0 || r.session.HasForBroker() {
		t.Fatal("an answer overtakes the one that waits")
	}
	r.answerLookup(clusterIDs)
	group := receive[*kmsg.OffsetFetchResponse](r).Groups[0]
	shows(t, "the offsets", "NONE 1 true", group.ErrorCode, len(group.Topics), group.Topics[0].TopicID == ordersID)
	receive[*kmsg.HeartbeatResponse](r)
	expect[*kmsg.SASLHandshakeRequest](r)
}

func TestLookupOfAnOldBrokerAsksForAllTopics(t *testing.T) {
	r := guarded(t, nil)
	r.send(kmsg.NewAPIVersionsRequest(), 0)
	r.poll().answer(&kmsg.APIVersionsResponse{FinalizedFeaturesEpoch: -1, APIKeys: []kmsg.APIVersionsResponseVersion{{APIKey: kmsg.KeyMetadata, MaxVersion: 11}}})
	r.send(&kmsg.DeleteTopicsRequest{Topics: []kmsg.DeleteTopicsRequestTopicState{{TopicID: paymentsID}}}, 6)
	lookup, call := expect[*kmsg.MetadataRequest](r)
	shows(t, "the lookup", "11 false", call.APIVersion, lookup.Topics.Valid)
	call.answer(metadata(11))
	expect[*kmsg.DeleteTopicsRequest](r)
}

// Requests that are denied, passed on, or need lookups either way come in any order, and the broker
// answers at any time.
func TestEveryRequestIsAnsweredInOrder(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		newID := func() wire.UUID { return wire.UUID{byte(random.IntN(40)) + 1} }
		r := guarded(t, nil)
		serveOne := func() bool {
			c := r.poll()
			switch {
			case c == nil:
				return false
			case c.APIKey == kmsg.KeyMetadata:
				resp := kmsg.NewMetadataResponse()
				for _, asked := range c.req.(*kmsg.MetadataRequest).Topics.V {
					topic := kmsg.Add(&resp.Topics)
					topic.TopicID, topic.Name = asked.TopicID, wire.Some([]string{"orders", "secret", ""}[asked.TopicID[0]%3])
				}
				c.answer(resp)
			case c.APIKey == kmsg.KeyProduce: // with acks=0
			case c.APIKey == kmsg.KeyOffsetFetch:
				c.answer(offsetsOf(newID(), newID()))
			default:
				c.succeed()
			}
			return true
		}
		for range 200 {
			switch random.IntN(10) {
			case 0:
				r.send(fetchIDs(newID(), newID()), newest)
			case 1:
				r.send(allOffsets(), 10)
			case 2:
				r.send(&kmsg.HeartbeatRequest{GroupID: []string{"g", "secret"}[random.IntN(2)]}, 4)
			case 3:
				r.send([]wire.Request{produceTo(kmsg.AcksNone, "orders"), &kmsg.SASLHandshakeRequest{}}[random.IntN(2)], 9)
			default:
				serveOne()
			}
		}
		for serveOne() {
		}
		for len(r.unanswered) > 0 {
			proxy.TopicIDs(receive[wire.Response](r), 10, func(id *wire.UUID) {
				if id[0]%3 != 0 {
					t.Errorf("seed %d: the client sees the offsets of %v", seed, id)
				}
			})
		}
		r.idle()
	}
}

func TestSASLIsPassedThrough(t *testing.T) {
	token := rawRequest(kmsg.KeyEnvelope, 0, "it looks like a request")
	for _, tt := range []struct {
		mechanism string
		code      wire.ErrorCode
		tokens    int
	}{{"PLAIN", 0, 1}, {"SCRAM-SHA-512", 0, 2}, {"PLAIN", kmsg.CodeIllegalSASLState, 0}} {
		r := guarded(t, nil)
		r.send(&kmsg.SASLHandshakeRequest{Mechanism: tt.mechanism}, 0)
		handshake := r.poll()
		for range tt.tokens {
			r.feed(r.session.FromClient, token)
		}
		r.send(kmsg.NewEnvelopeRequest(), 0)
		r.idle()
		handshake.answer(&kmsg.SASLHandshakeResponse{ErrorCode: tt.code})
		receive[*kmsg.SASLHandshakeResponse](r)
		for range tt.tokens {
			r.feed(r.session.FromBroker, make([]byte, 4))
			if !bytes.Equal(r.next(r.atBroker), token) || len(r.next(r.atClient)) != 4 {
				t.Errorf("%s: a token is lost; %v", tt.mechanism, r.err)
			}
		}
		shows(t, "the frame after the tokens", "CLUSTER_AUTHORIZATION_FAILED", receive[*kmsg.EnvelopeResponse](r).ErrorCode)
		r.idle()
	}
	r := guarded(t, nil)
	r.send(&kmsg.SASLHandshakeRequest{Mechanism: "GSSAPI"}, 0)
	shows(t, "GSSAPI with v0", "UNSUPPORTED_SASL_MECHANISM", receive[*kmsg.SASLHandshakeResponse](r).ErrorCode)
	r.send(&kmsg.SASLHandshakeRequest{Mechanism: "GSSAPI"}, 1)
	expect[*kmsg.SASLHandshakeRequest](r)
}

func TestAPIVersionsThatIsTooNew(t *testing.T) {
	r := newRig(t, proxy.Config{})
	r.feed(r.session.FromClient, rawRequest(kmsg.KeyAPIVersions, 99, "a later layout"))
	var resp kmsg.APIVersionsResponse
	must(kcodec.DecodeResponse(nil, r.next(r.atClient), new(header.Response), &resp, 99))
	shows(t, "the answer", "UNSUPPORTED_VERSION 1", resp.ErrorCode, len(resp.APIKeys))
	r.idle()
}

func TestWhatEndsASession(t *testing.T) {
	fromClient := func(frame []byte) func(*rig) { return func(r *rig) { r.feed(r.session.FromClient, frame) } }
	answered := func(req wire.Request, frame string) func(*rig) {
		return func(r *rig) {
			r.send(req, 0)
			r.poll()
			r.feed(r.session.FromBroker, []byte(frame))
		}
	}
	for _, tt := range []struct {
		name  string
		steps func(*rig)
		want  error
	}{
		{"an unknown API", fromClient(rawRequest(999, 0, "")), wire.ErrVersion},
		{"a negative API", fromClient(rawRequest(-1, 0, "")), wire.ErrVersion},
		{"a version that is too new", fromClient(rawRequest(kmsg.KeyFetch, 99, "")), wire.ErrVersion},
		{"a negative version", fromClient(rawRequest(kmsg.KeyAPIVersions, -1, "")), wire.ErrVersion},
		{"a request that is cut off", fromClient(rawRequest(kmsg.KeyFetch, 4, "")), wire.ErrTruncated},
		{"no frame", fromClient(nil), wire.ErrTruncated},
		{"a response to nothing", func(r *rig) { r.feed(r.session.FromBroker, make([]byte, 4)) }, wire.ErrMalformed},
		{"another correlation id", answered(kmsg.NewHeartbeatRequest(), "\x00\x00\x00\x06\x00\x00\x00\x09\x00\x00"), wire.ErrMalformed},
		{"another id in a response that is read", answered(kmsg.NewListGroupsRequest(), "\x00\x00\x00\x0a\x00\x00\x00\x09\x00\x00\x00\x00\x00\x00"), wire.ErrMalformed},
		{"a response that is cut off", answered(kmsg.NewListGroupsRequest(), "\x00\x00\x00\x04\x00\x00\x00\x01"), wire.ErrTruncated},
		{"a response with no header", answered(kmsg.NewListGroupsRequest(), "\x00\x00\x00\x00"), wire.ErrTruncated},
		{"an address that cannot be replaced", func(r *rig) {
			r.send(kmsg.NewMetadataRequest(), 1)
			r.poll().answer(metadata(1))
		}, io.ErrClosedPipe},
	} {
		failing := func(int32, string, int32) (string, int32, error) { return "", 0, io.ErrClosedPipe }
		r := newRig(t, proxy.Config{Address: failing, Policy: proxy.Policy{Allow: allowing}})
		tt.steps(r)
		if !errors.Is(r.err, tt.want) {
			t.Errorf("%s: %v, want %v", tt.name, r.err, tt.want)
		}
		r.idle()
	}
}

func TestHeldFramesAreLimited(t *testing.T) {
	r := guarded(t, nil)
	r.send(fetchIDs(ordersID), newest) // whose lookup is never answered
	frame := rawRequest(kmsg.KeyProduce, 9, string(make([]byte, 1<<20)))
	var err error
	held := 0
	for ; err == nil && held <= proxy.MaxHeld; held += len(frame) {
		err = r.session.FromClient(frame)
	}
	if !errors.Is(err, wire.ErrTooLarge) || held < proxy.MaxHeld {
		t.Errorf("after %d bytes: %v", held, err)
	}
}

type failingWriter struct{}

func (failingWriter) Write([]byte) (int, error) { return 1, io.ErrShortWrite }

func TestNothingIsWrittenAfterAFailedWrite(t *testing.T) {
	s := must(proxy.NewSession(proxy.Config{Address: gatewayAddress}))
	frame := rawRequest(kmsg.KeyHeartbeat, 0, "")
	var later bytes.Buffer
	shows(t, "the errors", "<nil> short write short write short write 0",
		s.FromClient(frame), s.WriteToBroker(failingWriter{}), s.FromClient(frame), s.WriteToBroker(&later), later.Len())
}

// A framePipe passes each frame that is written to it to a channel.
type framePipe chan []byte

func (p framePipe) Write(b []byte) (int, error) {
	frames := kcodec.NewReader(bytes.NewReader(b))
	for {
		frame, err := frames.AppendNext(nil)
		if err != nil {
			return len(b), nil
		}
		p <- frame
	}
}

func TestDirectionsRunInTwoGoroutines(t *testing.T) {
	const count = 400
	s := must(proxy.NewSession(proxy.Config{Address: gatewayAddress, Policy: proxy.Policy{Allow: allowing}}))
	toBroker, toClient := make(framePipe, count), make(framePipe, count)
	var running sync.WaitGroup
	running.Go(func() {
		for id := range int32(count) {
			req := &kmsg.HeartbeatRequest{GroupID: []string{"g", "secret"}[id%2]}
			frame := must(kcodec.AppendRequest(nil, &header.Request{CorrelationID: id}, req))
			if err := errors.Join(s.FromClient(frame), s.WriteToBroker(toBroker), s.WriteToClient(toClient)); err != nil {
				t.Error(err)
			}
		}
		close(toBroker)
	})
	running.Go(func() {
		var h header.Request
		for frame := range toBroker {
			must(kcodec.DecodeRequestHeader(nil, frame, &h))
			frame = must(kcodec.AppendResponse(nil, &header.Response{CorrelationID: h.CorrelationID}, kmsg.NewHeartbeatResponse(), 0))
			if err := errors.Join(s.FromBroker(frame), s.WriteToClient(toClient)); err != nil {
				t.Error(err)
			}
		}
	})
	running.Wait()
	close(toClient)
	var ids []int32
	for frame := range toClient {
		ids = append(ids, must(kcodec.CorrelationID(frame)))
	}
	if len(ids) != count || !slices.IsSorted(ids) {
		t.Errorf("the client gets %v", ids)
	}
}

func TestSessionAllocatesNothing(t *testing.T) {
	stars := []byte("***")
	mask := func(_ *record.Batch, r *record.Record) (bool, error) {
		r.Value = stars
		return true, nil
	}
	edit := func(string) proxy.RecordEdit { return mask }
	s := must(proxy.NewSession(proxy.Config{
		Address:  gatewayAddress,
		ClientID: func(own string) string { return "acme." + own },
		Topics:   knowing(map[wire.UUID]string{paymentsID: "acme.payments"}),
		Policy:   proxy.Policy{Allow: allowing, Rename: proxy.Prefix("acme."), EditProduced: edit, EditFetched: edit},
	}))
	lookup, described := kmsg.NewMetadataRequest(), metadata(12)
	kmsg.AddSome(&lookup.Topics).Name, described.Topics[0].Name = wire.Some("payments"), wire.Some("acme.payments")
	var frames [][2][]byte
	for _, x := range []struct {
		version int16
		req     wire.Request
		resp    wire.Response
	}{
		{16, fetchIDs(paymentsID), fetched(16)},
		{11, produceTo(kmsg.AcksAll, "payments"), success(produceTo(kmsg.AcksAll, "acme.payments"), 11)},
		{4, &kmsg.HeartbeatRequest{GroupID: "g"}, kmsg.NewHeartbeatResponse()},
		{1, &kmsg.ConsumerGroupHeartbeatRequest{GroupID: "g", SubscribedTopicNames: wire.Some([]string{"payments"})}, kmsg.NewConsumerGroupHeartbeatResponse()},
		{1, shareFetch(1, paymentsID), kmsg.NewShareFetchResponse()},
		{12, lookup, described},
	} {
		frames = append(frames, [2][]byte{
			must(kcodec.AppendRequest(nil, &header.Request{APIVersion: x.version, ClientID: wire.Some("app")}, x.req)),
			must(kcodec.AppendResponse(nil, new(header.Response), x.resp, x.version)),
		})
	}
	exchange := func() {
		for _, pair := range frames {
			if err := errors.Join(s.FromClient(pair[0]), s.WriteToBroker(io.Discard), s.FromBroker(pair[1]), s.WriteToClient(io.Discard)); err != nil {
				t.Fatal(err)
			}
		}
	}
	for range 4 {
		exchange()
	}
	if n := testing.AllocsPerRun(10, exchange); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// FuzzSession gives a Session any request, and then any response. Neither may make it panic.
func FuzzSession(f *testing.F) {
	for _, api := range kmsg.APIs() {
		version := api.MaxVersion
		f.Add(int16(api.Key), version, must(distinct(kmsg.NewRequest(api.Key), version).AppendTo(nil, version)), must(distinct(kmsg.NewResponse(api.Key), version).AppendTo(nil, version)))
	}
	keep := func(string) proxy.RecordEdit {
		return func(*record.Batch, *record.Record) (bool, error) { return true, nil }
	}
	odd := func(_ proxy.Operation, _ proxy.Kind, name string) bool { return name == "" || name[len(name)-1]%4 != 0 }
	f.Fuzz(func(t *testing.T, key, version int16, request, response []byte) {
		for _, policy := range []proxy.Policy{{}, {Allow: odd, EditProduced: keep, EditFetched: keep}, {Allow: odd, Rename: proxy.Prefix("s")}} {
			r := newRig(t, proxy.Config{Policy: policy})
			r.feed(r.session.FromClient, rawRequest(wire.APIKey(key), version, string(request)))
			if frame := r.next(r.atBroker); frame != nil && bytes.HasPrefix(frame[8:], []byte("\xff\xff\xff\xff")) {
				(&call{Request: header.Request{CorrelationID: -1, APIVersion: frameVersion(frame)}, rig: r}).answer(kmsg.NewMetadataResponse())
			}
			api, _ := kmsg.LookupAPI(wire.APIKey(key))
			frame := must((&header.Response{CorrelationID: 1}).AppendTo(make([]byte, 4), header.ResponseVersion(api.Key, api.FlexibleVersions.Has(version))))
			frame = append(frame, response...)
			binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
			r.feed(r.session.FromBroker, frame)
		}
	})
}

func frameVersion(request []byte) int16 { return int16(binary.BigEndian.Uint16(request[6:])) }

// What is left of these requests is small, so a broker that is busy does not hold the client back.
func TestRefusalsThatWaitAreLimited(t *testing.T) {
	long := "secret" + strings.Repeat("s", 30_000)
	req := produceTo(kmsg.AcksAll, append(slices.Repeat([]string{long}, 100), "orders")...)
	r := guarded(t, nil)
	for range 2 * proxy.MaxHeld / req.EncodedSize(9) {
		r.send(req, 9)
		r.poll().succeed()
		if r.err != nil {
			t.Fatalf("requests that are answered still count: %v", r.err)
		}
		r.toClient.Reset()
	}
	for range 2 * proxy.MaxHeld / req.EncodedSize(9) {
		r.send(req, 9)
	}
	if !errors.Is(r.err, wire.ErrTooLarge) {
		t.Errorf("got %v, want ErrTooLarge", r.err)
	}
}

func TestIDsThatCreateTopicsMakesUpAreNotKept(t *testing.T) {
	topics := new(proxy.Topics)
	r := guarded(t, topics)
	r.send(&kmsg.CreateTopicsRequest{ValidateOnly: true, Topics: []kmsg.CreateTopicsRequestCreatableTopic{{Name: "orders"}}}, 7)
	resp := kmsg.NewCreateTopicsResponse()
	created := kmsg.Add(&resp.Topics)
	created.Name, created.TopicID = "orders", ordersID
	r.poll().answer(resp)
	receive[*kmsg.CreateTopicsResponse](r)
	if name, known := topics.Name(ordersID); known {
		t.Errorf("the id of %q is kept", name)
	}
}

func TestLookupOfTheOldestBroker(t *testing.T) {
	r := newRig(t, proxy.Config{Policy: proxy.Policy{Allow: readOnly}})
	r.send(kmsg.NewAPIVersionsRequest(), 0)
	r.poll().answer(&kmsg.APIVersionsResponse{FinalizedFeaturesEpoch: -1, APIKeys: []kmsg.APIVersionsResponseVersion{{APIKey: kmsg.KeyMetadata}}})
	req := kmsg.NewMetadataRequest()
	kmsg.AddSome(&req.Topics).Name = wire.Some("orders")
	r.send(req, 0)
	lookup, call := expect[*kmsg.MetadataRequest](r)
	shows(t, "the lookup", "0 []", call.APIVersion, lookup.Topics.V)
}
