package proxy_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

func encodes(m wire.Message, version int16, text string) bool {
	return bytes.Contains(must(m.AppendTo(nil, version)), []byte(text))
}

// namedIDs returns the ids of a response that have a name beside them. Merge goes by that name.
func namedIDs(resp wire.Response, version int16) (named []string) {
	var learned proxy.Topics
	learned.Learn(resp)
	proxy.TopicIDs(resp, version, func(id *wire.UUID) {
		if _, ok := learned.Name(*id); ok {
			named = append(named, id.String())
		}
	})
	return named
}

func TestNoDeniedNameReachesTheClient(t *testing.T) {
	eachVersion(func(key wire.APIKey, version int16) {
		whole := distinct(kmsg.NewResponse(key), version)
		ids, named := idsAsNames("", version, whole), namedIDs(whole, version)
		for _, name := range mentions(whole, version) {
			if slices.Contains(named, name) {
				continue
			}
			resp := msgtest.Decoded(whole, version)
			cached, before := sharing(resp), wire.Clone(resp)
			d, _ := proxy.Deny(kmsg.NewRequest(key), version, knowing(ids), denying(name))
			d.Merge(resp)
			if slices.Contains(mentions(msgtest.Decoded(resp, version), version), name) || encodes(resp, version, name) {
				t.Errorf("%v v%d still has %q", key, version, name)
			}
			if !wire.Equal(cached, before) {
				t.Errorf("%v v%d: hiding %q writes into an array of the response", key, version, name)
			}
		}
		resp := msgtest.Decoded(whole, version)
		d, _ := proxy.Deny(kmsg.NewRequest(key), version, knowing(ids), denying())
		d.Merge(resp)
		if !wire.Equal(resp, whole) {
			t.Errorf("%v v%d has changed, though nothing is denied", key, version)
		}
	})
}

func TestDescriptionOfAGroupWithADeniedTopicIsAnError(t *testing.T) {
	resp := kmsg.NewConsumerGroupDescribeResponse()
	for _, topic := range []string{"payments", "orders"} {
		group := kmsg.Add(&resp.Groups)
		group.GroupID, group.GroupState = "reads-"+topic[:1], "Stable"
		kmsg.Add(&kmsg.Add(&group.Members).TargetAssignment.TopicPartitions).TopicName = topic
	}
	d, _ := proxy.Deny(kmsg.NewConsumerGroupDescribeRequest(), 1, nil, denying("payments"))
	d.Merge(resp)
	refused, other := resp.Groups[0], resp.Groups[1]
	shows(t, "the groups", "reads-p TOPIC_AUTHORIZATION_FAILED  0 reads-o NONE Stable 1",
		refused.GroupID, refused.ErrorCode, refused.GroupState, len(refused.Members), other.GroupID, other.ErrorCode, other.GroupState, len(other.Members))
}

func TestClassicMembersLoseDeniedTopics(t *testing.T) {
	subscription := &kmsg.ConsumerProtocolSubscription{Topics: []string{"orders", "payments"}, UserData: []byte("payments"), GenerationID: -1}
	kmsg.Add(&subscription.OwnedPartitions).Topic = "payments"
	resp := kmsg.NewDescribeGroupsResponse()
	group := kmsg.Add(&resp.Groups)
	member := kmsg.Add(&group.Members)
	group.GroupID, group.ProtocolType = "g", "consumer"
	member.MemberMetadata, member.MemberAssignment = must(kcodec.AppendPrefixed(nil, subscription, 1)), []byte("payments, unreadable")
	d, _ := proxy.Deny(kmsg.NewDescribeGroupsRequest(), 5, nil, denying("payments"))
	d.Merge(resp)
	if encodes(resp, 5, "payments") || !encodes(resp, 5, "orders") {
		t.Errorf("got %+v", resp)
	}
}

func TestOffsetsOfAnUnknownIDAreAnError(t *testing.T) {
	resp := kmsg.NewOffsetFetchResponse()
	for _, id := range []wire.UUID{{9}, ordersID} {
		group := kmsg.Add(&resp.Groups)
		group.GroupID, kmsg.Add(&group.Topics).TopicID = "g", id
	}
	d, _ := proxy.Deny(kmsg.NewOffsetFetchRequest(), 10, shop, denying())
	d.Merge(resp)
	shows(t, "the groups", "UNKNOWN_TOPIC_ID 0 NONE 1", resp.Groups[0].ErrorCode, len(resp.Groups[0].Topics), resp.Groups[1].ErrorCode, len(resp.Groups[1].Topics))
}

func TestAssignmentLosesDeniedTopicsAndKeepsUnknownOnes(t *testing.T) {
	beat := &kmsg.ConsumerGroupHeartbeatRequest{GroupID: "g", SubscribedTopicRegex: wire.Some(".*")}
	resp := kmsg.NewConsumerGroupHeartbeatResponse()
	resp.Assignment.Valid = true
	for _, id := range []wire.UUID{paymentsID, ordersID, {9}} {
		kmsg.AddSome(&beat.TopicPartitions).TopicID = id
		kmsg.Add(&resp.Assignment.V.TopicPartitions).TopicID = id
	}
	d, answer := proxy.Deny(beat, 1, shop, denying("payments"))
	d.Merge(resp)
	if got := mentions(resp, 1); answer != nil || !slices.Equal(got, []string{ordersID.String(), wire.UUID{9}.String()}) {
		t.Errorf("%v, then %q", answer, got)
	}
}

func TestEachEntryOfARepeatedGroupGetsItsOwnRefusals(t *testing.T) {
	req := kmsg.NewOffsetFetchRequest()
	for k := range int32(300) {
		group := kmsg.Add(&req.Groups)
		topic := kmsg.AddSome(&group.Topics)
		group.GroupID, topic.Name, topic.PartitionIndexes = "g", []string{"payments", "orders"}[k%2], []int32{k}
	}
	d, _ := proxy.Deny(req, 8, nil, denying("payments"))
	resp := server.ErrorResponse(req, 8, 0).(*kmsg.OffsetFetchResponse)
	d.Merge(resp)
	for k, group := range resp.Groups {
		wasDenied := k%2 == 0
		if wasDenied != (len(group.Topics) == 1) || wasDenied && group.Topics[0].Partitions[0].PartitionIndex != int32(k) {
			t.Fatalf("the entry %d has %+v", k, group.Topics)
		}
	}
}

func TestTransactionGetsAllItsTopicsOrNone(t *testing.T) {
	topics := []kmsg.AddPartitionsToTxnRequestTopic{{Name: "orders", Partitions: []int32{0}}, {Name: "payments", Partitions: []int32{0}}}
	const want = "OPERATION_NOT_ATTEMPTED TOPIC_AUTHORIZATION_FAILED"
	_, answer := proxy.Deny(&kmsg.AddPartitionsToTxnRequest{V3AndBelowTransactionalID: "x", V3AndBelowTopics: topics}, 3, nil, denying("payments"))
	got := answer.(*kmsg.AddPartitionsToTxnResponse).ResultsByTopicV3AndBelow
	shows(t, "v3", want, got[0].ResultsByPartition[0].PartitionErrorCode, got[1].ResultsByPartition[0].PartitionErrorCode)

	req := &kmsg.AddPartitionsToTxnRequest{Transactions: []kmsg.AddPartitionsToTxnRequestTransaction{{TransactionalID: "x", Topics: topics}, {TransactionalID: "y", Topics: topics[:1]}}}
	d, _ := proxy.Deny(req, 4, nil, denying("payments"))
	shows(t, "the broker gets", "[y orders]", mentions(req, 4))
	resp := success(req, 4).(*kmsg.AddPartitionsToTxnResponse)
	d.Merge(resp)
	got = resp.ResultsByTransaction[0].TopicResults
	shows(t, "v4", want, got[0].ResultsByPartition[0].PartitionErrorCode, got[1].ResultsByPartition[0].PartitionErrorCode)
}

func TestAcksZeroGetsNoAnswer(t *testing.T) {
	for _, tt := range []struct {
		topics []string
		want   string
	}{
		{[]string{"orders"}, "<nil> false [orders] 1"},
		{[]string{"payments", "orders"}, "<nil> true [orders] 1"},
		{[]string{"payments"}, "<nil> true [] 1"}, // an entry with no name, which has the broker close too
	} {
		req := produceTo(kmsg.AcksNone, tt.topics...)
		d, answer := proxy.Deny(req, 9, nil, denying("payments"))
		shows(t, strings.Join(tt.topics, " "), tt.want, answer, d.MustClose(), mentions(req, 9), len(msgtest.Decoded(req, 9).TopicData))
	}
}

func TestShareFetchIsRefusedByTopic(t *testing.T) {
	req := shareFetch(1, paymentsID)
	kmsg.Add(&req.Topics[0].Partitions[0].AcknowledgementBatches)
	d, answer := proxy.Deny(req, 1, shop, denying("payments"))
	resp := kmsg.NewShareFetchResponse()
	d.Merge(resp)
	got := msgtest.Decoded(resp, 1).Responses[0].Partitions[0]
	shows(t, "the broker still counts it", "<nil> 0", answer, len(req.Topics))
	shows(t, "the partition", "TOPIC_AUTHORIZATION_FAILED TOPIC_AUTHORIZATION_FAILED", got.ErrorCode, got.AcknowledgeErrorCode)
}

func TestDeadLetterTopicIsJudged(t *testing.T) {
	const key = "errors.deadletterqueue.topic.name"
	value := wire.Some(" payments\n") // a broker trims it
	for _, req := range []wire.Request{
		setGroupConfig(key, value.V),
		&kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceGroup, ResourceName: "g", Configs: []kmsg.AlterConfigsRequestAlterableConfig{{Name: key, Value: value}},
		}}},
	} {
		if _, answer := proxy.Deny(req, 1, nil, denying("payments")); answer == nil || refusals(answer, 1) == 0 {
			t.Errorf("%v gets %+v", req.APIKey(), answer)
		}
	}
	resp := describedGroupConfig(key, "payments")
	d, _ := proxy.Deny(kmsg.NewDescribeConfigsRequest(), 4, nil, denying("payments"))
	d.Merge(resp)
	if len(resp.Results) != 1 || encodes(resp, 4, "payments") {
		t.Errorf("got %+v", resp)
	}
}

// listTopics answers as a broker with the sorted topics, each of which has two partitions.
func listTopics(req *kmsg.DescribeTopicPartitionsRequest, topics []string) *kmsg.DescribeTopicPartitionsResponse {
	resp, room := kmsg.NewDescribeTopicPartitionsResponse(), req.ResponsePartitionLimit
	for _, name := range topics {
		if len(req.Topics) > 0 && !slices.Contains(mentions(req, 0), name) {
			continue
		}
		for index := range int32(2) {
			switch cursor := req.Cursor.V; {
			case name < cursor.TopicName || name == cursor.TopicName && index < cursor.PartitionIndex:
			case room == 0:
				resp.NextCursor = wire.Some(kmsg.DescribeTopicPartitionsResponseCursor{TopicName: name, PartitionIndex: index})
				return resp
			default:
				topic := kmsg.Add(&resp.Topics)
				topic.Name, kmsg.Add(&topic.Partitions).PartitionIndex = wire.Some(name), index
				room--
			}
		}
	}
	return resp
}

// pageThrough returns the topic of each partition that a client lists, which must never see a secret.
func pageThrough(t *testing.T, limit int32, ask func(page int, req *kmsg.DescribeTopicPartitionsRequest) *kmsg.DescribeTopicPartitionsResponse) (seen []string) {
	t.Helper()
	var cursor wire.Null[kmsg.DescribeTopicPartitionsRequestCursor]
	for page := range 40 {
		resp := ask(page, &kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: limit, Cursor: cursor})
		if encodes(resp, 0, "secret") {
			t.Errorf("the client sees %+v", resp)
		}
		for _, topic := range resp.Topics {
			seen = append(seen, topic.Name.V)
		}
		if !resp.NextCursor.Valid {
			return seen
		}
		cursor = wire.Some(kmsg.DescribeTopicPartitionsRequestCursor{TopicName: resp.NextCursor.V.TopicName, PartitionIndex: resp.NextCursor.V.PartitionIndex})
	}
	t.Fatalf("the listing does not end, after %q", seen)
	return nil
}

func TestPagingGoesOnBehindDeniedTopics(t *testing.T) {
	all := []string{"a-secret", "orders", "orders-secret", "orders2", "secret", "secret2", "zebra", "zz-secret"}
	verdict := func(_ proxy.Kind, name string) wire.ErrorCode {
		if strings.Contains(name, "secret") {
			return denied
		}
		return 0
	}
	for limit := range int32(5) {
		for restartAt := range 12 {
			var topics *proxy.Topics
			seen := pageThrough(t, limit+1, func(page int, req *kmsg.DescribeTopicPartitionsRequest) *kmsg.DescribeTopicPartitionsResponse {
				if page == restartAt {
					topics = new(proxy.Topics)
				}
				d, _ := proxy.Deny(req, 0, topics, verdict)
				resp := listTopics(req, all)
				d.Merge(resp)
				return resp
			})
			shows(t, "the topics", "[orders orders orders2 orders2 zebra zebra]", seen)
		}
	}
}
