package proxy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/wire"
)

func existing(topics ...string) *kmsg.MetadataResponse {
	resp := kmsg.NewMetadataResponse()
	for _, name := range topics {
		kmsg.Add(&resp.Topics).Name = wire.Some(name)
	}
	return resp
}

// serve answers all that reaches a broker with the sorted topics, and returns the APIs that it was asked.
func (r *rig) serve(topics []string) (asked []wire.APIKey) {
	for c := r.poll(); c != nil; c = r.poll() {
		asked = append(asked, c.APIKey)
		switch req := c.req.(type) {
		case *kmsg.MetadataRequest:
			c.answer(existing(topics...))
		case *kmsg.DescribeTopicPartitionsRequest:
			c.answer(listTopics(req, topics))
		default:
			c.succeed()
		}
	}
	return asked
}

func readOnly(op proxy.Operation, _ proxy.Kind, _ string) bool {
	return op == proxy.Read || op == proxy.Describe
}

func TestProducerIDNeedsSomethingToWriteTo(t *testing.T) {
	only := func(op proxy.Operation, kind proxy.Kind, name string) func(proxy.Operation, proxy.Kind, string) bool {
		return func(o proxy.Operation, k proxy.Kind, n string) bool { return o == op && k == kind && n == name }
	}
	notCluster := func(_ proxy.Operation, kind proxy.Kind, _ string) bool { return kind != proxy.Cluster }
	const passed, lookedUp, refused = "[InitProducerId] NONE", "[Metadata InitProducerId] NONE", "[Metadata] CLUSTER_AUTHORIZATION_FAILED"
	for _, tt := range []struct {
		name   string
		policy proxy.Policy
		want   string
	}{
		{"only renaming", proxy.Policy{Rename: proxy.Prefix("new.")}, passed},
		{"IdempotentWrite", proxy.Policy{Allow: only(proxy.IdempotentWrite, proxy.Cluster, proxy.ClusterName)}, passed},
		{"all topics", proxy.Policy{Allow: notCluster}, passed},
		{"one topic", proxy.Policy{Allow: only(proxy.Write, proxy.Topic, "payments")}, lookedUp},
		{"a tenant's topic", proxy.Policy{Allow: only(proxy.Write, proxy.Topic, "orders"), Rename: proxy.Prefix("acme.")}, lookedUp},
		{"a topic outside the namespace", proxy.Policy{Allow: only(proxy.Write, proxy.Topic, "payments"), Rename: proxy.Prefix("acme.")}, refused},
		{"an internal topic", proxy.Policy{Allow: only(proxy.Write, proxy.Topic, "__consumer_offsets")}, refused},
		{"only reading", proxy.Policy{Allow: readOnly}, refused},
	} {
		r := newRig(t, proxy.Config{Policy: tt.policy})
		req := kmsg.NewInitProducerIDRequest()
		req.TransactionalID = wire.Null[string]{}
		r.send(req, newest)
		asked := r.serve([]string{"__consumer_offsets", "acme.orders", "payments"})
		shows(t, tt.name, tt.want, asked, receive[*kmsg.InitProducerIDResponse](r).ErrorCode)
	}
}

// listing returns the function with which a tenant asks a broker that has the sorted topics for a page.
func listing(r *rig, topics ...string) func(int, *kmsg.DescribeTopicPartitionsRequest) *kmsg.DescribeTopicPartitionsResponse {
	return func(_ int, req *kmsg.DescribeTopicPartitionsRequest) *kmsg.DescribeTopicPartitionsResponse {
		r.send(req, 0)
		r.serve(topics)
		return receive[*kmsg.DescribeTopicPartitionsResponse](r)
	}
}

func TestTenantPagesThroughItsOwnTopics(t *testing.T) {
	for limit := range int32(4) {
		r := newRig(t, proxy.Config{Policy: proxy.Policy{Allow: allowing, Rename: proxy.Prefix("acme.")}})
		seen := pageThrough(t, limit+1, listing(r, "a.secret", "acme.orders", "acme.secret", "acme.zebra", "zenith.secret"))
		shows(t, "the topics", "[orders orders zebra zebra]", seen)
	}
}

// A client that could tell on which side of its cursor a denied topic lies would find the name by bisection.
func TestPagesAreAsIfDeniedTopicsDidNotExist(t *testing.T) {
	all := []string{"orders", "secret-merger", "secret-plan", "zebra"}
	allowed := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return strings.HasPrefix(name, "secret") })
	for _, at := range []string{"", "orders", "p", "secret-a", "secret-merger", "secret-n", "secret-z", "zebra", "zz"} {
		for limit := range int32(4) {
			cursor := kmsg.DescribeTopicPartitionsRequestCursor{TopicName: at, PartitionIndex: 1}
			req := &kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: limit + 1, Cursor: wire.Some(cursor)}
			got, want := listing(guarded(t, nil), all...)(0, req), listTopics(req, allowed)
			shows(t, "the page at "+at, fmt.Sprintf("%x", must(want.AppendTo(nil, 0))), fmt.Sprintf("%x", must(got.AppendTo(nil, 0))))
		}
	}
}

func TestListingGoesOnIfThePolicyChangesDuringAPage(t *testing.T) {
	hidden := ""
	allow := func(_ proxy.Operation, _ proxy.Kind, name string) bool { return name != hidden }
	r := newRig(t, proxy.Config{Policy: proxy.Policy{Allow: allow, Rename: proxy.Prefix("acme.")}})
	all := []string{"acme.orders", "acme.secret", "acme.zebra"}
	seen := pageThrough(t, 2, func(page int, req *kmsg.DescribeTopicPartitionsRequest) *kmsg.DescribeTopicPartitionsResponse {
		r.send(req, 0)
		r.poll().answer(existing(all...))
		hidden = "secret"
		r.serve(all)
		return receive[*kmsg.DescribeTopicPartitionsResponse](r)
	})
	shows(t, "the topics", "[orders orders zebra zebra]", seen)
}
