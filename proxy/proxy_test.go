package proxy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/wire"
)

// names lists what Names visits, as "kind=name".
func names(m wire.Message, version int16) string {
	var got []string
	proxy.Names(m, version, func(kind proxy.Kind, name *string) { got = append(got, fmt.Sprint(kind, "=", *name)) })
	return strings.Join(got, ", ")
}

func TestNamesSkipsWhatIsNotThere(t *testing.T) {
	topics := []kmsg.MetadataRequestTopic{{Name: wire.Some("a")}, {}, {Name: wire.Some("")}, {Name: wire.Null[string]{V: "stale"}}, {Name: wire.Some("b")}}
	produce := &kmsg.ProduceRequest{TransactionalID: wire.Some("x"), TopicData: []kmsg.ProduceRequestTopicProduceData{{Name: "t"}}}
	for _, tt := range []struct {
		name    string
		m       wire.Message
		version int16
		want    string
	}{
		{"null and empty names", &kmsg.MetadataRequest{Topics: wire.Some(topics)}, 12, "topic=a, topic=b"},
		{"a null array", &kmsg.MetadataRequest{Topics: wire.Null[[]kmsg.MetadataRequestTopic]{V: topics}}, 12, ""},
		{"before transactions", produce, 2, "topic=t"},
		{"both", produce, 12, "transactional id=x, topic=t"},
		{"after topic names", produce, 13, "transactional id=x"},
		{"a negative version", produce, -1, ""},
		{"no message", nil, 0, ""},
		{"a nil message", (*kmsg.ProduceRequest)(nil), 0, ""},
	} {
		if got := names(tt.m, tt.version); got != tt.want {
			t.Errorf("%s: %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestCoordinatorKeys(t *testing.T) {
	const partition = ":AAAAAAAAAAAAAAAAAAAAAg:3"
	for _, tt := range []struct {
		keyType   int8
		key, want string
	}{
		{kmsg.CoordinatorGroup, "a:b:c", "group(a:b:c)"},
		{kmsg.CoordinatorTransaction, "x", "transactional id(x)"},
		{kmsg.CoordinatorShare, "g" + partition, "group(g)" + partition},
		{kmsg.CoordinatorShare, "a:b" + partition, "group(a:b)" + partition},
		{kmsg.CoordinatorShare, partition, partition},
		{kmsg.CoordinatorShare, "g:3", "group(g:3)"},
		{kmsg.CoordinatorShare, "g", "group(g)"},
		{9, "k", "k"},
	} {
		wrap := func(kind proxy.Kind, name *string) { *name = fmt.Sprintf("%v(%s)", kind, *name) }
		req := &kmsg.FindCoordinatorRequest{KeyType: tt.keyType, Key: tt.key, CoordinatorKeys: []string{tt.key}}
		resp := &kmsg.FindCoordinatorResponse{Coordinators: []kmsg.FindCoordinatorResponseCoordinator{{Key: tt.key}}}
		if n := testing.AllocsPerRun(10, func() { proxy.Names(req, 6, func(proxy.Kind, *string) {}) }); n != 0 {
			t.Errorf("%q: %v allocations", tt.key, n)
		}
		proxy.Names(req, 3, wrap)
		proxy.Names(req, 6, wrap)
		proxy.CoordinatorNames(resp, 6, tt.keyType, wrap)
		if got := []string{req.Key, req.CoordinatorKeys[0], resp.Coordinators[0].Key}; !slices.Equal(got, []string{tt.want, tt.want, tt.want}) {
			t.Errorf("type %d: %q became %q, want %q", tt.keyType, tt.key, got, tt.want)
		}
	}
	resp := &kmsg.FindCoordinatorResponse{Coordinators: []kmsg.FindCoordinatorResponseCoordinator{{Key: "k"}}}
	if got := names(resp, 4); got != "group=k" {
		t.Errorf("a response without its key type: %q", got)
	}
}

func endpoints(m wire.Message, version int16) string {
	var got []string
	proxy.Endpoints(m, version, func(id int32, host *string, port *int32) {
		got = append(got, fmt.Sprintf("%d=%s:%d", id, *host, *port))
	})
	return strings.Join(got, ", ")
}

func TestEndpoints(t *testing.T) {
	resp := &kmsg.FindCoordinatorResponse{NodeID: 1, Host: "old", Port: 91, Coordinators: []kmsg.FindCoordinatorResponseCoordinator{
		{NodeID: 2, Host: "b", Port: 92}, {NodeID: -1, Port: -1, ErrorCode: kmsg.CodeCoordinatorNotAvailable}, {NodeID: 3, Host: "c", Port: 93},
	}}
	for version, want := range map[int16]string{3: "1=old:91", 4: "2=b:92, 3=c:93"} {
		if got := endpoints(resp, version); got != want {
			t.Errorf("v%d: %q, want %q", version, got, want)
		}
	}
}

func TestEndpointsWithACallbackThatTheCompilerCannotSee(t *testing.T) {
	metadata := &kmsg.MetadataResponse{Brokers: []kmsg.MetadataResponseBroker{{Host: "b"}}}
	quorum := kmsg.NewDescribeQuorumResponse()
	kmsg.Add(&kmsg.Add(&quorum.Nodes).Listeners).Host = "c"
	callbacks := map[int]func(int32, *string, *int32){0: func(_ int32, _ *string, port *int32) { *port = 9 }}
	for m, most := range map[wire.Message]float64{metadata: 0, quorum: 1} {
		allocs := testing.AllocsPerRun(10, func() { proxy.Endpoints(m, 2, callbacks[0]) })
		if got := endpoints(m, 2); allocs > most || !strings.HasSuffix(got, ":9") {
			t.Errorf("%s: %s, with %v allocations", m.Schema().Name, got, allocs)
		}
	}
}

func TestRecordSets(t *testing.T) {
	resp := kmsg.NewFetchResponse()
	for k, sets := range [][][]byte{{[]byte("a"), nil, {}}, {[]byte("b")}} {
		topic := kmsg.Add(&resp.Responses)
		topic.Topic, topic.TopicID = fmt.Sprint("t", k), wire.UUID{byte(k + 1)}
		for index, set := range sets {
			p := kmsg.Add(&topic.Partitions)
			p.PartitionIndex, p.Records = int32(10+index), set
		}
	}
	var got []string
	err := proxy.RecordSets(resp, nil, func(topic string, partition int32, set *[]byte) error {
		got = append(got, fmt.Sprintf("%s %d %q", topic, partition, *set))
		return nil
	})
	if err != nil {
		t.Error(err)
	}
	if diff := cmp.Diff([]string{`t0 10 "a"`, `t0 12 ""`, `t1 10 "b"`}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestEmbeddedMessages(t *testing.T) {
	type byPointer struct{ *kmsg.HeartbeatRequest }
	type byValue struct {
		tries int
		kmsg.HeartbeatRequest
	}
	type likeGenerated struct {
		_     struct{}
		Trace string
		wire.Request
	}
	heartbeat := func() *kmsg.HeartbeatRequest { return &kmsg.HeartbeatRequest{GroupID: "g"} }
	for _, m := range []wire.Message{
		byPointer{heartbeat()},
		&byPointer{heartbeat()},
		&byValue{1, *heartbeat()},
		&likeGenerated{Trace: "t", Request: heartbeat()},
		struct{ *byPointer }{&byPointer{heartbeat()}},
	} {
		allocs := testing.AllocsPerRun(10, func() { proxy.Names(m, 0, func(_ proxy.Kind, name *string) { *name = "renamed" }) })
		body, err := m.AppendTo(nil, 0)
		if err != nil || !strings.HasPrefix(string(body), "\x00\x07renamed") || allocs != 0 {
			t.Errorf("%T: %q, %v, %v allocations", m, body, err, allocs)
		}
	}
}

// A forwarder keeps its message where package proxy cannot reach it.
type forwarder struct {
	wire.Message
	inner wire.Message
}

func (f forwarder) Schema() *wire.Schema { return f.inner.Schema() }

func TestAHiddenMessageDoesNotPassUnseen(t *testing.T) {
	defer func() {
		if text, _ := recover().(string); !strings.Contains(text, "not a generated message") {
			t.Errorf("panic: %q", text)
		}
	}()
	names(forwarder{inner: kmsg.NewHeartbeatRequest()}, 0)
}

func TestClamp(t *testing.T) {
	type versions = []kmsg.APIVersionsResponseVersion
	fetch, _ := kmsg.LookupAPI(kmsg.KeyFetch)
	offered := versions{
		{APIKey: -1, MaxVersion: 1},
		{APIKey: kmsg.KeyFetch, MinVersion: 4, MaxVersion: 99},
		{APIKey: kmsg.KeyHeartbeat, MinVersion: 98, MaxVersion: 99},
		{APIKey: 999, MaxVersion: 1},
		{APIKey: kmsg.KeyMetadata, MinVersion: 1, MaxVersion: 5},
	}
	var resp kmsg.APIVersionsResponse
	allocs := testing.AllocsPerRun(10, func() {
		resp.APIKeys = append(resp.APIKeys[:0], offered...)
		proxy.Clamp(&resp)
	})
	want := versions{{APIKey: kmsg.KeyFetch, MinVersion: 4, MaxVersion: fetch.MaxVersion}, offered[4]}
	if diff := cmp.Diff(want, resp.APIKeys); diff != "" || allocs != 0 {
		t.Errorf("%v allocations; (-want +got):\n%s", allocs, diff)
	}
}

func BenchmarkNames(b *testing.B) {
	resp := kmsg.NewMetadataResponse()
	for range 100 {
		topic := kmsg.Add(&resp.Topics)
		topic.Name, topic.Partitions = wire.Some("orders"), make([]kmsg.MetadataResponsePartition, 32)
	}
	for b.Loop() {
		proxy.Names(resp, 12, func(proxy.Kind, *string) {})
	}
}

func TestResourceNames(t *testing.T) {
	// The numbers are Kafka's, from ConfigResource.Type and ResourceType.
	configs := map[int8]string{2: "topic=n", 32: "group=n"}
	acls := map[int8]string{2: "topic=n", 3: "group=n", 5: "transactional id=n"}
	for typ := range int8(64) {
		config := &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: typ, ResourceName: "n"}}}
		if got := names(config, 4); got != configs[typ] {
			t.Errorf("config resource %d: %q, want %q", typ, got, configs[typ])
		}
		if got := names(&kmsg.DescribeACLsRequest{ResourceTypeFilter: typ, ResourceNameFilter: wire.Some("n")}, 3); got != acls[typ] {
			t.Errorf("ACL resource %d: %q, want %q", typ, got, acls[typ])
		}
	}
	mixed := &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{
		{ResourceType: 4, ResourceName: "1"}, {ResourceType: 32, ResourceName: "g"}, {ResourceType: 2, ResourceName: "t"},
	}}
	if got := names(mixed, 4); got != "group=g, topic=t" {
		t.Errorf("each resource has its own type: %q", got)
	}
}

func TestControllerEndpoints(t *testing.T) {
	resp := kmsg.NewDescribeQuorumResponse()
	node := kmsg.Add(&resp.Nodes)
	listener := kmsg.Add(&node.Listeners)
	node.NodeID, listener.Host, listener.Port = 7, "c", 60000
	if got := endpoints(resp, 2); got != "7=c:60000" {
		t.Errorf("the node around a listener: %q", got)
	}
	for port, want := range map[int32]uint16{1: 1, 65535: 65535, 65537: 0, -1: 0} {
		proxy.Endpoints(resp, 2, func(_ int32, _ *string, p *int32) { *p = port })
		if listener.Port != want {
			t.Errorf("port %d was stored as %d, want %d", port, listener.Port, want)
		}
	}

	begin := kmsg.NewBeginQuorumEpochRequest()
	begin.VoterID, kmsg.Add(&begin.LeaderEndpoints).Host = 3, "leader"
	if got := endpoints(begin, 1); got != "-1=leader:0" {
		t.Errorf("the voter's id is not the leader's: %q", got)
	}
}

// A vendorMessage has the form of a generated one, with uses of "holds" that Kafka's schemas lack.
type vendorMessage struct {
	_       struct{}
	Sources []wire.UUID
	Writers wire.Null[[]string]
	Count   int32

	UnknownTags []wire.Tag
}

func (*vendorMessage) Reset()                                              {}
func (*vendorMessage) EncodedSize(int16) int                               { return 0 }
func (*vendorMessage) AppendTo([]byte, int16) ([]byte, error)              { return nil, nil }
func (*vendorMessage) Decode(*wire.Decoder, []byte, int16) ([]byte, error) { return nil, nil }

func (*vendorMessage) Schema() *wire.Schema {
	return &wire.Schema{Fields: []wire.Field{
		{GoName: "Sources", Type: wire.TypeUUID, Array: true, Versions: "0+", Holds: "topicId"},
		{GoName: "Writers", Type: wire.TypeString, Array: true, Versions: "0+", NullableVersions: "0+", Holds: "transactionalId"},
		{GoName: "Count", Type: wire.TypeInt32, Versions: "0+", EntityType: wire.EntityTopicName}, // a mistake
	}}
}

func TestAUsersSchema(t *testing.T) {
	m := &vendorMessage{Sources: []wire.UUID{{1}, {}, {2}}, Writers: wire.Some([]string{"w"})}
	var ids []byte
	proxy.TopicIDs(m, 0, func(id *wire.UUID) { ids = append(ids, id[0]) })
	if got := names(m, 0); got != "transactional id=w" || !slices.Equal(ids, []byte{1, 2}) {
		t.Errorf("names %q, ids %v", got, ids)
	}
}
