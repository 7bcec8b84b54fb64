package main

import (
	"io"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kbin"
	franz "github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/wire"
)

// A gateway's whole exchange: the request is decoded, renamed and encoded, and then the response, whose
// addresses are replaced too. With access control, each name is also judged, and none is denied.
// The peer does that by hand for the five APIs of the traffic, and reuses its messages and buffers.

func init() {
	register(
		exchangeFeature("proxy/session", throughSession),
		exchangeFeature("proxy/deny-and-rename", func(x exchanges) job { return throughPieces(x, true) }),
		exchangeFeature("proxy/rename", func(x exchanges) job { return throughPieces(x, false) }),
	)
}

const (
	tenantPrefix = "acme."
	gatewayHost  = "gateway.example"
	gatewayPorts = 19092
)

// mayUse is the rule of access on both sides. It gets the tenant's own names.
func mayUse(name string) bool { return !strings.HasPrefix(name, "hr/") }

// clusterResponses returns the response frames as the cluster sends them, with the prefix.
func (x exchanges) clusterResponses() (frames [][]byte) {
	for k, e := range x.all {
		resp := wire.Clone(e.response)
		proxy.Names(resp, e.version, func(_ proxy.Kind, name *string) { *name = tenantPrefix + *name })
		frame, err := kcodec.AppendResponse(nil, &header.Response{CorrelationID: int32(k)}, resp, e.version)
		must(err)
		frames = append(frames, frame)
	}
	return frames
}

// knownTopics is what both sides have learned before they are timed.
func (x exchanges) knownTopics() (*proxy.Topics, map[[16]byte]string) {
	described, names := kmsg.NewMetadataResponse(), map[[16]byte]string{}
	for _, topic := range x.topics {
		entry := kmsg.Add(&described.Topics)
		entry.Name, entry.TopicID = wire.Some(tenantPrefix+topic.name), topic.id
		names[topic.id] = tenantPrefix + topic.name
	}
	topics := new(proxy.Topics)
	topics.Learn(described)
	return topics, names
}

func (t *transcript) Write(b []byte) (int, error) {
	t.add(b)
	return len(b), nil
}

func throughSession(x exchanges) job {
	topics, _ := x.knownTopics()
	session, err := proxy.NewSession(proxy.Config{
		Topics: topics,
		Address: func(nodeID int32, _ string, _ int32) (string, int32, error) {
			return gatewayHost, gatewayPorts + nodeID, nil
		},
		Policy: proxy.Policy{
			Rename: proxy.Prefix(tenantPrefix),
			Allow:  func(_ proxy.Operation, _ proxy.Kind, name string) bool { return mayUse(name) },
		},
	})
	must(err)
	responses := x.clusterResponses()
	ours := func(out *transcript) {
		var socket io.Writer = out
		for k, e := range x.all {
			must(session.FromClient(e.request))
			must(session.WriteToBroker(socket))
			must(session.WriteToClient(socket))
			must(session.FromBroker(responses[k]))
			if session.HasForBroker() {
				panic("the Session looks a topic up")
			}
			must(session.WriteToClient(socket))
		}
	}
	return job{transcribed(ours), transcribed(x.byHand(true)), len(x.all)}
}

func throughPieces(x exchanges, deny bool) job {
	topics, _ := x.knownTopics()
	responses := x.clusterResponses()
	var requests [kmsg.KeyHeartbeat + 1]wire.Request
	var answers [len(requests)]wire.Response
	for key := range wire.APIKey(len(requests)) {
		requests[key], answers[key] = kmsg.NewRequest(key), kmsg.NewResponse(key)
	}
	verdict := func(_ proxy.Kind, name string) wire.ErrorCode {
		if own, ok := strings.CutPrefix(name, tenantPrefix); !ok || !mayUse(own) {
			return kmsg.CodeTopicAuthorizationFailed
		}
		return 0
	}
	d, h, answerHeader := &wire.Decoder{UnsafeStrings: true}, new(header.Request), new(header.Response)
	var buf []byte
	ours := func(out *transcript) {
		for k, e := range x.all {
			body, err := kcodec.DecodeRequestHeader(d, e.request, h)
			must(err)
			req, resp, version := requests[h.APIKey], answers[h.APIKey], h.APIVersion
			_, err = req.Decode(d, body, version)
			must(err)
			proxy.Names(req, version, func(_ proxy.Kind, name *string) { *name = tenantPrefix + *name })
			var denial *proxy.Denial
			if deny {
				denial, _ = proxy.Deny(req, version, topics, verdict)
			}
			buf, err = kcodec.AppendRequest(buf[:0], h, req)
			must(err)
			out.add(buf)

			_, err = kcodec.DecodeResponse(d, responses[k], answerHeader, resp, version)
			must(err)
			if deny {
				denial.Merge(resp)
			}
			proxy.Names(resp, version, func(_ proxy.Kind, name *string) { *name = strings.TrimPrefix(*name, tenantPrefix) })
			proxy.Endpoints(resp, version, func(nodeID int32, host *string, port *int32) { *host, *port = gatewayHost, gatewayPorts+nodeID })
			buf, err = kcodec.AppendResponse(buf[:0], answerHeader, resp, version)
			must(err)
			out.add(buf)
		}
	}
	return job{transcribed(ours), transcribed(x.byHand(deny)), len(x.all)}
}

// A handGateway is the peer.
type handGateway struct {
	deny  bool
	mu    sync.RWMutex // as all connections share the names
	names map[[16]byte]string
}

func (x exchanges) byHand(deny bool) func(*transcript) {
	g := &handGateway{deny: deny}
	_, g.names = x.knownTopics()
	responses := x.clusterResponses()
	var requests [kmsg.KeyHeartbeat + 1]franz.Request
	var answers [len(requests)]franz.Response
	for key := range int16(len(requests)) {
		requests[key], answers[key] = franz.RequestForKey(key), franz.ResponseForKey(key)
	}
	formatter := franz.NewRequestFormatter(franz.FormatterClientID(frameClientID))
	var buf []byte
	return func(out *transcript) {
		for k, e := range x.all {
			req, correlationID := readFranzRequest(e.request, func(key int16) franz.Request { return requests[key] })
			g.toCluster(req)
			buf = formatter.AppendRequest(buf[:0], req, correlationID)
			out.add(buf)

			resp, r := answers[req.Key()], kbin.Reader{Src: responses[k][8:]}
			resp.SetVersion(req.GetVersion())
			if resp.IsFlexible() {
				franz.SkipTags(&r)
			}
			must(resp.ReadFrom(r.Src))
			g.toClient(resp)
			buf = appendFranzResponse(buf[:0], resp, correlationID)
			out.add(buf)
		}
	}
}

func (g *handGateway) judge(own string) {
	if g.deny && !mayUse(own) {
		panic(own + " is denied")
	}
}

func (g *handGateway) judgeID(id [16]byte) {
	if g.deny {
		g.judge(g.nameOf(id)[len(tenantPrefix):])
	}
}

func (g *handGateway) nameOf(id [16]byte) string {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.names[id]
}

func (g *handGateway) addPrefix(name *string) {
	g.judge(*name)
	*name = tenantPrefix + *name
}

func (g *handGateway) toCluster(req franz.Request) {
	switch req := req.(type) {
	case *franz.FetchRequest:
		for k := range req.Topics {
			g.judgeID(req.Topics[k].TopicID)
		}
	case *franz.ProduceRequest:
		for k := range req.Topics {
			g.addPrefix(&req.Topics[k].Topic)
		}
	case *franz.HeartbeatRequest:
		g.addPrefix(&req.Group)
	case *franz.OffsetCommitRequest:
		g.addPrefix(&req.Group)
		for k := range req.Topics {
			g.addPrefix(&req.Topics[k].Topic)
		}
	case *franz.MetadataRequest:
		for k := range req.Topics {
			g.addPrefix(req.Topics[k].Topic)
		}
	}
}

func (g *handGateway) toClient(resp franz.Response) {
	cutPrefix := func(name *string) { *name = strings.TrimPrefix(*name, tenantPrefix) }
	switch resp := resp.(type) {
	case *franz.FetchResponse:
		for k := range resp.Topics {
			g.judgeID(resp.Topics[k].TopicID)
		}
		for k := range resp.Brokers {
			resp.Brokers[k].Host, resp.Brokers[k].Port = gatewayHost, gatewayPorts+resp.Brokers[k].NodeID
		}
	case *franz.ProduceResponse:
		for k := range resp.Topics {
			cutPrefix(&resp.Topics[k].Topic)
		}
		for k := range resp.Brokers {
			resp.Brokers[k].Host, resp.Brokers[k].Port = gatewayHost, gatewayPorts+resp.Brokers[k].NodeID
		}
	case *franz.OffsetCommitResponse:
		for k := range resp.Topics {
			cutPrefix(&resp.Topics[k].Topic)
		}
	case *franz.MetadataResponse:
		for k := range resp.Topics {
			topic := &resp.Topics[k]
			if g.deny && g.nameOf(topic.TopicID) != *topic.Topic {
				panic("a topic is new") // it would be learned here
			}
			cutPrefix(topic.Topic)
			g.judge(*topic.Topic)
		}
		for k := range resp.Brokers {
			resp.Brokers[k].Host, resp.Brokers[k].Port = gatewayHost, gatewayPorts+resp.Brokers[k].NodeID
		}
	}
}
