package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	franz "github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fixture is an embedded cluster, and a proxy of it for the tenant acme.
type fixture struct {
	t       *testing.T
	ctx     context.Context
	cluster *kfake.Cluster
	proxy   string
}

func newFixture(t *testing.T, brokers int) *fixture {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	cluster, err := kfake.NewCluster(kfake.NumBrokers(brokers), kfake.SeedTopics(3, "acme.orders", "acme.cards", "acme-eu.orders", "orders"))
	check(t, err)
	t.Cleanup(cluster.Close)
	g, err := Start(Config{Broker: cluster.ListenAddrs()[0], Tenant: "acme", Mask: []string{"cards"}, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))})
	check(t, err)
	t.Cleanup(g.Close)
	return &fixture{t, ctx, cluster, g.Addr()}
}

// client returns a client of the proxy that fails the test if it connects to a broker itself.
func (f *fixture) client(opts ...kgo.Opt) *kgo.Client {
	dial := func(ctx context.Context, network, addr string) (net.Conn, error) {
		if slices.Contains(f.cluster.ListenAddrs(), addr) {
			f.t.Errorf("the client has learned the address %s", addr)
		}
		return new(net.Dialer).DialContext(ctx, network, addr)
	}
	c, err := kgo.NewClient(append(opts, kgo.SeedBrokers(f.proxy), kgo.Dialer(dial), kgo.ClientID("app"), kgo.FetchMaxWait(50*time.Millisecond))...)
	check(f.t, err)
	f.t.Cleanup(c.Close)
	return c
}

// A conn sends requests as they are given.
type conn struct {
	t *testing.T
	net.Conn
	reader *kcodec.Reader
}

func (f *fixture) dial(addr string) *conn {
	c, err := net.Dial("tcp", addr)
	check(f.t, err)
	f.t.Cleanup(func() { c.Close() })
	check(f.t, c.SetDeadline(time.Now().Add(30*time.Second)))
	return &conn{f.t, c, kcodec.NewReader(c)}
}

func (c *conn) send(req wire.Request, version int16) {
	frame, err := kcodec.AppendRequest(nil, &header.Request{APIVersion: version}, req)
	check(c.t, err)
	_, err = c.Write(frame)
	check(c.t, err)
}

func (c *conn) receive(resp wire.Response, version int16) error {
	frame, err := c.reader.AppendNext(nil)
	if err == nil {
		_, err = kcodec.DecodeResponse(nil, frame, new(header.Response), resp, version)
	}
	return err
}

func call[R wire.Response](c *conn, req wire.Request, version int16) R {
	c.t.Helper()
	resp := req.NewResponse()
	c.send(req, version)
	check(c.t, c.receive(resp, version))
	return resp.(R)
}

// topicIDs returns the topics that a connection can list.
func topicIDs(c *conn) map[string]wire.UUID {
	ids := map[string]wire.UUID{}
	for _, topic := range call[*kmsg.MetadataResponse](c, new(kmsg.MetadataRequest), 12).Topics {
		ids[topic.Name.V] = topic.TopicID
	}
	return ids
}

func TestClientsWorkInTheirNamespace(t *testing.T) {
	for name, opts := range map[string][]kgo.Opt{
		"topic ids":    {kgo.ProducerBatchCompression(kgo.ZstdCompression())},
		"topic names":  {kgo.MaxVersions(kversion.V2_4_0()), kgo.ProducerBatchCompression(kgo.NoCompression())},
		"transactions": {kgo.TransactionalID("writer"), kgo.FetchIsolationLevel(kgo.ReadCommitted())},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 3)
			var seen sync.Map
			f.cluster.Control(func(req franz.Request) (franz.Response, error, bool) {
				switch req := req.(type) {
				case *franz.JoinGroupRequest:
					seen.Store("subscription", bytes.Contains(req.Protocols[0].Metadata, []byte("acme.cards")))
				case *franz.OffsetCommitRequest:
					seen.Store("group", req.Group == "acme.billing")
					seen.Store("client id", strings.HasPrefix(req.MemberID, "acme.app"))
				case *franz.InitProducerIDRequest:
					seen.Store("transactional id", req.TransactionalID == nil || *req.TransactionalID == "acme.writer")
				}
				return nil, nil, false
			})

			c := f.client(append(opts, kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders", "cards"))...)
			transactional := name == "transactions"
			if transactional {
				check(t, c.BeginTransaction())
			}
			long := strings.Repeat("4111", 100) // so that it is compressed
			check(t, c.ProduceSync(f.ctx,
				&kgo.Record{Topic: "orders", Key: []byte("a"), Value: []byte("book")},
				&kgo.Record{Topic: "cards", Key: []byte("b"), Value: []byte(long)},
				&kgo.Record{Topic: "cards", Key: []byte("c")}).FirstErr())
			if transactional {
				check(t, c.EndTransaction(f.ctx, kgo.TryCommit))
			}
			var got []string
			for len(got) < 3 {
				fetches := c.PollFetches(f.ctx)
				check(t, fetches.Err())
				fetches.EachRecord(func(r *kgo.Record) { got = append(got, r.Topic+" "+string(r.Key)+"="+string(r.Value)) })
			}
			slices.Sort(got)
			if !slices.Equal(got, []string{"cards b=***", "cards c=", "orders a=book"}) {
				t.Errorf("read %q", got)
			}
			check(t, c.CommitUncommittedOffsets(f.ctx))
			for _, what := range []string{"subscription", "group", "client id", "transactional id"} {
				if ok, _ := seen.Load(what); ok != true {
					t.Errorf("the broker did not get the %s with the prefix", what)
				}
			}
		})
	}
}

func TestOthersAreHidden(t *testing.T) {
	f := newFixture(t, 1)
	direct, proxied := f.dial(f.cluster.ListenAddrs()[0]), f.dial(f.proxy)
	for _, name := range []string{"acme.mine", "acme-eu.theirs", "acme"} {
		commit := kmsg.NewOffsetCommitRequest()
		commit.GroupID = name
		topic := kmsg.Add(&commit.Topics)
		topic.Name = "acme.orders"
		kmsg.Add(&topic.Partitions)
		check(t, call[*kmsg.OffsetCommitResponse](direct, commit, 8).Topics[0].Partitions[0].ErrorCode.Err())
		producer := kmsg.NewInitProducerIDRequest()
		producer.TransactionalID, producer.TransactionTimeoutMs = wire.Some(name), 10_000
		check(t, call[*kmsg.InitProducerIDResponse](direct, producer, 4).ErrorCode.Err())
	}
	if groups := call[*kmsg.ListGroupsResponse](proxied, kmsg.NewListGroupsRequest(), 4).Groups; len(groups) != 1 || groups[0].GroupID != "mine" {
		t.Errorf("groups: %+v", groups)
	}
	if list := call[*kmsg.ListTransactionsResponse](proxied, kmsg.NewListTransactionsRequest(), 0).TransactionStates; len(list) != 1 || list[0].TransactionalID != "mine" {
		t.Errorf("transactions: %+v", list)
	}
	all := topicIDs(direct)
	if own := topicIDs(proxied); len(own) != 2 || own["orders"] != all["acme.orders"] || own["cards"] != all["acme.cards"] {
		t.Errorf("topics: %v of %v", own, all)
	}
	byID := &kmsg.MetadataRequest{Topics: wire.Some([]kmsg.MetadataRequestTopic{{TopicID: all["orders"]}, {TopicID: all["acme.cards"]}})}
	if topics := call[*kmsg.MetadataResponse](proxied, byID, 12).Topics; len(topics) != 2 || topics[1].Name.V != "cards" || topics[0].Name.V != "" || topics[0].ErrorCode != kmsg.CodeTopicAuthorizationFailed {
		t.Errorf("by id: %+v", topics)
	}
	broker := call[*kmsg.DescribeClusterResponse](proxied, kmsg.NewDescribeClusterRequest(), 0).Brokers[0]
	if addr := net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port))); len(topicIDs(f.dial(addr))) != 2 {
		t.Errorf("DescribeCluster gives %s, which is not the proxy", addr)
	}
}

// codes returns the error codes in resp that are not 0.
func codes(resp wire.Response) (found []wire.ErrorCode) {
	cmp.Equal(resp, resp, cmp.Comparer(func(code, _ wire.ErrorCode) bool {
		if code != 0 && !slices.Contains(found, code) {
			found = append(found, code)
		}
		return true
	}))
	return found
}

func TestAnswersWhatItCannotIsolate(t *testing.T) {
	f := newFixture(t, 1)
	theirs := topicIDs(f.dial(f.cluster.ListenAddrs()[0]))["orders"]
	fetch, produce := kmsg.NewFetchRequest(), &kmsg.ProduceRequest{Acks: 1}
	fetched, produced := kmsg.Add(&fetch.Topics), kmsg.Add(&produce.TopicData)
	fetched.TopicID, produced.TopicID, kmsg.Add(&fetched.Partitions).Partition, kmsg.Add(&produced.PartitionData).Index = theirs, theirs, 0, 0
	commit, fetchOffsets := kmsg.NewOffsetCommitRequest(), kmsg.NewOffsetFetchRequest()
	committed := kmsg.Add(&commit.Topics)
	committed.Name, kmsg.Add(&committed.Partitions).CommittedOffset, kmsg.Add(&fetchOffsets.Groups).GroupID = "orders", 1, ""
	c := f.dial(f.proxy)
	if got := codes(call[wire.Response](c, fetch, 13)); !slices.Equal(got, []wire.ErrorCode{kmsg.CodeTopicAuthorizationFailed}) {
		t.Errorf("before any Metadata: %v", got)
	}
	for _, tt := range []struct {
		req     wire.Request
		version int16
		want    wire.ErrorCode
	}{
		{kmsg.NewDescribeLogDirsRequest(), 3, kmsg.CodeClusterAuthorizationFailed},
		{kmsg.NewDescribeACLsRequest(), 2, kmsg.CodeClusterAuthorizationFailed},
		{fetch, 13, kmsg.CodeTopicAuthorizationFailed},
		{produce, 13, kmsg.CodeTopicAuthorizationFailed},
		{&kmsg.DeleteTopicsRequest{Topics: []kmsg.DeleteTopicsRequestTopicState{{TopicID: theirs}}}, 6, kmsg.CodeTopicAuthorizationFailed},
		{commit, 8, kmsg.CodeGroupAuthorizationFailed},
		{kmsg.NewOffsetDeleteRequest(), 0, kmsg.CodeGroupAuthorizationFailed},
		{kmsg.NewOffsetFetchRequest(), 7, kmsg.CodeGroupAuthorizationFailed},
		{fetchOffsets, 8, kmsg.CodeGroupAuthorizationFailed},
		{&kmsg.DescribeGroupsRequest{Groups: []string{"a", ""}}, 5, kmsg.CodeGroupAuthorizationFailed},
		{&kmsg.DeleteGroupsRequest{GroupsNames: []string{""}}, 2, kmsg.CodeGroupAuthorizationFailed},
	} {
		if got := codes(call[wire.Response](c, tt.req, tt.version)); !slices.Contains(got, tt.want) {
			t.Errorf("%v v%d: %v, want %v", tt.req.APIKey(), tt.version, got, tt.want)
		}
	}
	if _, ok := topicIDs(f.dial(f.cluster.ListenAddrs()[0]))["orders"]; !ok {
		t.Error("another tenant's topic was deleted")
	}
}

func TestRefusesOnlyTheOffendingEntry(t *testing.T) {
	f := newFixture(t, 1)
	req := &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceBroker, ResourceName: "0"}, {ResourceType: kmsg.ConfigResourceTopic, ResourceName: "cards"},
	}}
	got := call[*kmsg.DescribeConfigsResponse](f.dial(f.proxy), req, 4).Results
	if len(got) != 2 || got[0].ErrorCode != kmsg.CodeClusterAuthorizationFailed || got[1].ResourceName != "cards" || len(got[1].Configs) == 0 {
		t.Errorf("got %+v", got)
	}
}

func TestOutlivesTheBrokerThatItWasGiven(t *testing.T) {
	f := newFixture(t, 2)
	c := f.dial(f.proxy)
	topicIDs(c)
	f.cluster.ControlKey(int16(kmsg.KeyListGroups), func(franz.Request) (franz.Response, error, bool) { return nil, io.EOF, true })
	c.send(kmsg.NewListGroupsRequest(), 0)
	if _, err := c.reader.Next(); !errors.Is(err, io.EOF) {
		t.Errorf("the broker has closed the connection, and its client gets %v", err)
	}
	check(t, f.cluster.RemoveNode(0))
	if len(topicIDs(f.dial(f.proxy))) != 2 {
		t.Error("a client that bootstraps sees no topics")
	}
}

func TestRefusesWithAnError(t *testing.T) {
	f := newFixture(t, 1)
	c := f.dial(f.proxy)
	describe := func(resourceType int8, name string) wire.ErrorCode {
		req := &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: resourceType, ResourceName: name}}}
		return call[*kmsg.DescribeConfigsResponse](c, req, 4).Results[0].ErrorCode
	}
	alterGroup := func(config string) wire.ErrorCode {
		req := kmsg.NewIncrementalAlterConfigsRequest()
		r := kmsg.Add(&req.Resources)
		r.ResourceType, r.ResourceName = kmsg.ConfigResourceGroup, "g"
		setting := kmsg.Add(&r.Configs)
		setting.Name, setting.Value = config, wire.Some("earliest")
		return call[*kmsg.IncrementalAlterConfigsResponse](c, req, 1).Responses[0].ErrorCode
	}
	alter, join := kmsg.NewIncrementalAlterConfigsRequest(), kmsg.NewJoinGroupRequest()
	kmsg.Add(&alter.Resources).ResourceType = kmsg.ConfigResourceBroker
	join.GroupID, join.ProtocolType = "g", "connect"
	heartbeat := &kmsg.ConsumerGroupHeartbeatRequest{GroupID: "g", SubscribedTopicRegex: wire.Some("a)|(.*")}
	list := &kmsg.ListTransactionsRequest{TransactionalIDPattern: wire.Some("a)|(.*")}
	for name, codes := range map[string][2]wire.ErrorCode{
		"a topic's configs":  {describe(kmsg.ConfigResourceTopic, "cards"), 0},
		"a broker's configs": {describe(kmsg.ConfigResourceBroker, "0"), kmsg.CodeClusterAuthorizationFailed},
		"the empty group's":  {describe(kmsg.ConfigResourceGroup, ""), kmsg.CodeGroupAuthorizationFailed},
		"altering a broker":  {call[*kmsg.IncrementalAlterConfigsResponse](c, alter, 1).Responses[0].ErrorCode, kmsg.CodeClusterAuthorizationFailed},
		"altering a group":   {alterGroup("share.auto.offset.reset"), 0},
		"dead letters":       {alterGroup("errors.deadletterqueue.topic.name"), kmsg.CodePolicyViolation},
		"Connect":            {call[*kmsg.JoinGroupResponse](c, join, 9).ErrorCode, kmsg.CodeInconsistentGroupProtocol},
		"a bad pattern":      {call[*kmsg.ConsumerGroupHeartbeatResponse](c, heartbeat, 1).ErrorCode, kmsg.CodeInvalidRegularExpression},
		"a bad id pattern":   {call[*kmsg.ListTransactionsResponse](c, list, 2).ErrorCode, kmsg.CodeInvalidRegularExpression},
	} {
		if codes[0] != codes[1] {
			t.Errorf("%s: %v, want %v", name, codes[0], codes[1])
		}
	}
}

func TestVersionsAreClamped(t *testing.T) {
	f := newFixture(t, 1)
	f.cluster.ControlKey(int16(kmsg.KeyAPIVersions), func(req franz.Request) (franz.Response, error, bool) {
		resp := req.ResponseKind().(*franz.ApiVersionsResponse)
		resp.ApiKeys = []franz.ApiVersionsResponseApiKey{{ApiKey: 1, MaxVersion: 99}, {ApiKey: 30, MaxVersion: 3}, {ApiKey: 999}}
		return resp, nil, true
	})
	c := f.dial(f.proxy)
	tooNew, err := kcodec.AppendRawRequest(nil, &header.Request{APIKey: kmsg.KeyAPIVersions, APIVersion: 99}, []byte("a later layout"))
	check(t, err)
	_, err = c.Write(tooNew)
	var refusal kmsg.APIVersionsResponse
	check(t, errors.Join(err, c.receive(&refusal, 99)))
	if version, err := kcodec.Negotiate(&refusal, kmsg.KeyAPIVersions, 0, 99); err != nil || version != refusal.Schema().MaxVersion {
		t.Errorf("after %v: v%d, %v", refusal.ErrorCode, version, err)
	}
	apis := call[*kmsg.APIVersionsResponse](c, kmsg.NewAPIVersionsRequest(), 0).APIKeys
	if len(apis) != 1 || apis[0].APIKey != kmsg.KeyFetch || apis[0].MaxVersion != kmsg.NewFetchRequest().Schema().MaxVersion {
		t.Errorf("offered: %+v", apis)
	}
}

// The proxy has just started, so it must look the id up while the producer is already gone.
func TestLastRecordsOfAProducerArrive(t *testing.T) {
	f := newFixture(t, 1)
	direct := f.dial(f.cluster.ListenAddrs()[0])
	var batch record.Builder
	batch.Add(1, nil, []byte("v"))
	set, err := batch.AppendTo(nil)
	check(t, err)
	produce := &kmsg.ProduceRequest{Acks: kmsg.AcksNone}
	topic := kmsg.Add(&produce.TopicData)
	topic.TopicID, kmsg.Add(&topic.PartitionData).Records = topicIDs(direct)["acme.orders"], set
	c := f.dial(f.proxy)
	c.send(produce, 13)
	check(t, c.Close())

	fetches := f.client(kgo.ConsumeTopics("orders")).PollFetches(f.ctx)
	check(t, fetches.Err())
	if fetches.NumRecords() != 1 {
		t.Errorf("%d records", fetches.NumRecords())
	}
}

func TestPipelinedRequestsKeepTheirOrder(t *testing.T) {
	f := newFixture(t, 1)
	var batch record.Builder
	batch.Add(1, nil, []byte("v"))
	set, err := batch.AppendTo(nil)
	check(t, err)
	produce := kmsg.NewProduceRequest()
	topic := kmsg.Add(&produce.TopicData)
	topic.Name, kmsg.Add(&topic.PartitionData).Records = "orders", set

	c := f.dial(f.proxy)
	c.send(produce, 9) // acks=0
	produce.Acks = kmsg.AcksAll
	c.send(produce, 9)
	c.send(kmsg.NewJoinGroupRequest(), 9) // which the proxy answers itself
	produced, joined := kmsg.NewProduceResponse(), kmsg.NewJoinGroupResponse()
	check(t, c.receive(produced, 9))
	check(t, c.receive(joined, 9))
	if offset := produced.Responses[0].PartitionResponses[0].BaseOffset; offset != 1 || joined.ErrorCode != kmsg.CodeInconsistentGroupProtocol {
		t.Errorf("offset %d, then %v", offset, joined.ErrorCode)
	}
}
