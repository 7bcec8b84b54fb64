package proxy_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

const denied = kmsg.CodeTopicAuthorizationFailed

var ordersID = wire.UUID{15: 8}

func denying(names ...string) func(proxy.Kind, string) wire.ErrorCode {
	return func(_ proxy.Kind, name string) wire.ErrorCode {
		if slices.Contains(names, name) {
			return denied
		}
		return 0
	}
}

func knowing(ids map[wire.UUID]string) *proxy.Topics {
	resp, topics := kmsg.NewMetadataResponse(), new(proxy.Topics)
	for id, name := range ids {
		topic := kmsg.Add(&resp.Topics)
		topic.Name, topic.TopicID = wire.Some(name), id
	}
	topics.Learn(resp)
	return topics
}

var shop = knowing(map[wire.UUID]string{paymentsID: "payments", ordersID: "orders"})

// mentions lists the names in m, with its topic ids as text.
func mentions(m wire.Message, version int16) (names []string) {
	proxy.Names(m, version, func(_ proxy.Kind, name *string) { names = append(names, *name) })
	proxy.TopicIDs(m, version, func(id *wire.UUID) { names = append(names, id.String()) })
	return names
}

// refusals counts the fields of resp that have the code, as a client decodes it.
func refusals(resp wire.Response, version int16) int {
	return countCodes(msgtest.Decoded(resp, version), denied)
}

func countCodes(resp wire.Response, code wire.ErrorCode) (n int) {
	eachLeaf(resp, func(l leaf) {
		if l.value.Interface() == code {
			n++
		}
	})
	return n
}

func TestNoDeniedNameReachesTheBroker(t *testing.T) {
	partial := map[wire.APIKey]bool{}
	for _, api := range kmsg.APIs() {
		for version := api.MinVersion; version <= api.MaxVersion; version++ {
			whole := kmsg.NewRequest(api.Key)
			msgtest.FillDistinct(whole, version)
			whole = msgtest.Decoded(whole, version)
			ids := map[wire.UUID]string{}
			proxy.TopicIDs(whole, version, func(id *wire.UUID) { ids[*id] = id.String() })
			exempt := needingNoPermission(whole, version)
			for _, name := range mentions(whole, version) {
				req := msgtest.Decoded(whole, version)
				d, answer := proxy.Deny(req, version, knowing(ids), denying(name))
				if slices.Contains(exempt, name) {
					continue
				}
				if answer == nil {
					if slices.Contains(mentions(msgtest.Decoded(req, version), version), name) {
						t.Errorf("%v v%d still has %q", api.Key, version, name)
					}
					answer, partial[api.Key] = success(req, version), true
					d.Merge(answer)
				}
				if refusals(answer, version) == 0 && api.Key != kmsg.KeyFetch {
					t.Errorf("%v v%d has no error for %q: %+v", api.Key, version, name, answer)
				}
			}
			req := msgtest.Decoded(whole, version)
			if _, answer := proxy.Deny(req, version, knowing(ids), denying()); answer != nil || !wire.Equal(req, whole) {
				t.Errorf("%v v%d has changed, though nothing is denied", api.Key, version)
			}
		}
	}
	for _, key := range []wire.APIKey{kmsg.KeyProduce, kmsg.KeyMetadata, kmsg.KeyListOffsets, kmsg.KeyOffsetCommit, kmsg.KeyOffsetFetch, kmsg.KeyDescribeGroups, kmsg.KeyDeleteTopics} {
		if !partial[key] {
			t.Errorf("%v is only ever refused whole", key)
		}
	}
}

func needingNoPermission(req wire.Request, version int16) []string {
	switch req := req.(type) {
	case *kmsg.FetchRequest:
		return mentions(&kmsg.FetchRequest{ForgottenTopicsData: req.ForgottenTopicsData}, version)
	case *kmsg.ShareFetchRequest:
		return mentions(&kmsg.ShareFetchRequest{ForgottenTopicsData: req.ForgottenTopicsData}, version)
	case *kmsg.ConsumerGroupHeartbeatRequest:
		return mentions(&kmsg.ConsumerGroupHeartbeatRequest{TopicPartitions: req.TopicPartitions}, version)
	}
	return nil
}

// success stands for the answer of a broker.
func success(req wire.Request, version int16) wire.Response {
	resp := server.ErrorResponse(req, version, 0)
	if add, ok := req.(*kmsg.AddPartitionsToTxnRequest); ok {
		for _, txn := range add.Transactions {
			kmsg.Add(&resp.(*kmsg.AddPartitionsToTxnResponse).ResultsByTransaction).TransactionalID = txn.TransactionalID
		}
	}
	return resp
}

func fetchOf(version int16, epoch int32) *kmsg.FetchRequest {
	req := kmsg.NewFetchRequest()
	req.SessionID, req.SessionEpoch = 5, epoch
	for _, id := range []wire.UUID{paymentsID, ordersID} {
		topic := kmsg.Add(&req.Topics)
		topic.Topic, _ = shop.Name(id)
		topic.TopicID, kmsg.Add(&topic.Partitions).Partition = id, 3
	}
	return msgtest.Decoded(req, version)
}

func TestFetchSessionsStayRight(t *testing.T) {
	for _, version := range []int16{7, 18} {
		full := fetchOf(version, 0)
		d, answer := proxy.Deny(full, version, shop, denying("payments"))
		if answer != nil || len(full.Topics) != 1 || full.SessionEpoch != -1 {
			t.Fatalf("v%d: a full fetch becomes %+v, %v", version, full, answer)
		}
		resp := kmsg.NewFetchResponse()
		topic := kmsg.Add(&resp.Responses)
		topic.Topic, topic.TopicID, kmsg.Add(&topic.Partitions).PartitionIndex = "orders", ordersID, 3
		resp = msgtest.Decoded(resp, version)
		d.Merge(resp)
		if resp = msgtest.Decoded(resp, version); len(resp.Responses) != 2 || resp.Responses[0].Partitions[0].ErrorCode != denied || resp.Responses[0].Partitions[0].Records == nil || resp.Responses[1].Partitions[0].ErrorCode != 0 {
			t.Errorf("v%d: merged into %+v", version, resp)
		}

		if _, answer = proxy.Deny(fetchOf(version, 4), version, shop, denying("payments")); countCodes(answer, kmsg.CodeInvalidFetchSessionEpoch) == 0 {
			t.Errorf("v%d: adding a denied topic to a session gets %+v", version, answer)
		}

		// The topic was allowed when it joined the session, and no request names it again.
		steady := fetchOf(version, 4)
		steady.Topics = nil
		d, _ = proxy.Deny(steady, version, shop, denying("payments"))
		resp = fetched(version)
		if d.Merge(resp); len(resp.Responses) > 0 || resp.ErrorCode != kmsg.CodeInvalidFetchSessionEpoch {
			t.Errorf("v%d: a session goes on with %+v", version, resp)
		}
	}
}

func TestShareSessionEndsAtADeniedTopic(t *testing.T) {
	d, answer := proxy.Deny(kmsg.NewShareFetchRequest(), 1, shop, denying("payments"))
	resp := kmsg.NewShareFetchResponse()
	kmsg.Add(&resp.Responses).TopicID = paymentsID
	if d.Merge(resp); answer != nil || len(resp.Responses) > 0 || resp.ErrorCode != kmsg.CodeInvalidShareSessionEpoch {
		t.Errorf("%v, then %+v", answer, resp)
	}
}

func TestUnknownIDIsRefusedUntilMetadataNamesIt(t *testing.T) {
	var topics proxy.Topics
	if _, answer := proxy.Deny(fetchOf(13, 0), 13, &topics, denying()); countCodes(answer, kmsg.CodeUnknownTopicID) == 0 {
		t.Errorf("got %+v", answer)
	}
	lookup := kmsg.NewMetadataRequest()
	kmsg.AddSome(&lookup.Topics).TopicID = paymentsID
	d, answer := proxy.Deny(lookup, 12, &topics, denying("payments"))
	resp := metadata(12)
	d.Merge(resp)
	if got := resp.Topics; answer != nil || len(got) != 1 || got[0].Name.Valid || got[0].TopicID != paymentsID || got[0].ErrorCode != denied {
		t.Errorf("%v, then %+v", answer, got)
	}
	if name, _ := topics.Name(paymentsID); name != "payments" {
		t.Errorf("learned %q", name)
	}
}

func TestRequestForEverythingGetsWhatIsAllowed(t *testing.T) {
	for _, version := range []int16{0, 13} {
		all := kmsg.NewMetadataRequest()
		all.Topics.Valid = version == 0
		d, _ := proxy.Deny(all, version, nil, denying("payments"))
		resp := metadata(version)
		if d.Merge(resp); len(resp.Topics) > 0 || len(resp.Brokers) != 1 {
			t.Errorf("v%d: %+v", version, resp)
		}
	}
	// Without its one topic, this request asks for all.
	one := kmsg.NewMetadataRequest()
	kmsg.AddSome(&one.Topics).Name = wire.Some("secrets")
	d, _ := proxy.Deny(one, 0, nil, denying("secrets"))
	resp := metadata(0)
	if d.Merge(resp); !slices.Equal(mentions(resp, 0), []string{"secrets"}) || len(resp.Brokers) != 1 {
		t.Errorf("got %+v", resp)
	}
}

func TestTopicIsDeniedWithinItsGroup(t *testing.T) {
	req := kmsg.NewOffsetFetchRequest()
	for _, name := range []string{"a", "secret", "b"} {
		group := kmsg.Add(&req.Groups)
		group.GroupID = name
		group.Topics = wire.Some([]kmsg.OffsetFetchRequestTopics{{Name: "payments", PartitionIndexes: []int32{1}}, {Name: "orders", PartitionIndexes: []int32{2}}})
	}
	cached, before := *req, wire.Clone(req)
	d, _ := proxy.Deny(req, 8, nil, denying("secret", "payments"))
	if got := mentions(req, 8); !slices.Equal(got, []string{"a", "orders", "b", "orders"}) || !wire.Equal(&cached, before) {
		t.Errorf("the broker gets %q, and the old arrays hold %+v", got, cached)
	}
	resp := &kmsg.OffsetFetchResponse{Groups: []kmsg.OffsetFetchResponseGroup{{GroupID: "b"}, {GroupID: "a"}}}
	d.Merge(resp)
	var got []string
	for _, g := range msgtest.Decoded(resp, 8).Groups {
		got = append(got, fmt.Sprint(g.GroupID, " ", g.ErrorCode == denied))
		for _, topic := range g.Topics {
			got = append(got, fmt.Sprint(topic.Name, topic.Partitions[0].PartitionIndex, " ", topic.Partitions[0].ErrorCode == denied))
		}
	}
	if diff := cmp.Diff([]string{"b false", "payments1 true", "secret true", "a false", "payments1 true"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAnswersWithoutNamesKeepTheirPlaces(t *testing.T) {
	req := kmsg.NewDeleteACLsRequest()
	for _, name := range []wire.Null[string]{wire.Some("payments"), wire.Some("orders"), {}, wire.Some("orders")} {
		filter := kmsg.Add(&req.Filters)
		filter.ResourceTypeFilter, filter.ResourceNameFilter = kmsg.ACLResourceTopic, name
	}
	d, _ := proxy.Deny(req, 3, nil, denying("payments", ""))
	resp := &kmsg.DeleteACLsResponse{FilterResults: make([]kmsg.DeleteACLsResponseFilterResult, len(req.Filters))}
	d.Merge(resp)
	var got []wire.ErrorCode
	for _, r := range resp.FilterResults {
		got = append(got, r.ErrorCode)
	}
	if !slices.Equal(got, []wire.ErrorCode{denied, 0, denied, 0}) {
		t.Errorf("got %v", got)
	}
}

func TestMemberNames(t *testing.T) {
	subscription := must(kcodec.AppendPrefixed(nil, &kmsg.ConsumerProtocolSubscription{Topics: []string{"orders"}, GenerationID: -1}, 1))
	assigned := kmsg.NewConsumerProtocolAssignment()
	kmsg.Add(&assigned.AssignedPartitions).Topic = "orders"
	assignment := must(kcodec.AppendPrefixed(nil, assigned, 0))
	described := func(protocolType string, metadata []byte) *kmsg.DescribeGroupsResponse {
		resp := kmsg.NewDescribeGroupsResponse()
		group := kmsg.Add(&resp.Groups)
		member := kmsg.Add(&group.Members)
		group.ProtocolType, member.MemberMetadata, member.MemberAssignment = protocolType, metadata, assignment
		return resp
	}
	join, joined, sync, synced := kmsg.NewJoinGroupRequest(), kmsg.NewJoinGroupResponse(), kmsg.NewSyncGroupRequest(), kmsg.NewSyncGroupResponse()
	join.ProtocolType, kmsg.Add(&join.Protocols).Metadata, kmsg.Add(&joined.Members).Metadata = "consumer", subscription, subscription
	joined.ProtocolName, kmsg.Add(&sync.Assignments).Assignment, synced.Assignment = wire.Some("range"), assignment, assignment
	for m, want := range map[wire.Message]int{join: 1, joined: 1, sync: 1, synced: 1, described("consumer", subscription): 2, described("connect", []byte("?")): 0} {
		for _, version := range []int16{0, newest} {
			got, seen := msgtest.Decoded(m, version), 0
			err := proxy.MemberNames(got, func(_ proxy.Kind, name *string) { *name = "acme." + *name })
			_ = proxy.MemberNames(msgtest.Decoded(got, version), func(kind proxy.Kind, name *string) {
				if kind == proxy.Topic && *name == "acme.orders" {
					seen++
				}
			})
			if err != nil || seen != want {
				t.Errorf("%s v%d: %d topics renamed, want %d; %v", m.Schema().Name, version, seen, want, err)
			}
		}
	}
	if err := proxy.MemberNames(described("consumer", subscription[:5]), func(proxy.Kind, *string) {}); err == nil {
		t.Error("a subscription that is cut off passes")
	}
}
