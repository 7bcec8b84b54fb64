package proxy_test

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

const deadLetterTopic = "errors.deadletterqueue.topic.name"

func TestEveryAPIHasARule(t *testing.T) {
	for _, api := range kmsg.APIs() {
		if !proxy.HasRule(api.Key) {
			t.Errorf("%v has no rule in rules.go, so a Session with a policy refuses it. See how a broker authorizes it", api.Key)
		}
	}
}

// offered returns the newest version of each API that a client is told of, by a broker that has them all.
func offered(r *rig) map[wire.APIKey]int16 {
	resp := kmsg.NewAPIVersionsResponse()
	for _, api := range append(kmsg.APIs(), wire.API{Key: 999}) {
		resp.APIKeys = append(resp.APIKeys, kmsg.APIVersionsResponseVersion{APIKey: api.Key, MaxVersion: 99})
	}
	r.send(kmsg.NewAPIVersionsRequest(), 0)
	r.poll().answer(resp)
	newest := map[wire.APIKey]int16{}
	for _, api := range receive[*kmsg.APIVersionsResponse](r).APIKeys {
		newest[api.APIKey] = api.MaxVersion
	}
	return newest
}

func TestWhatIsNotOfferedIsRefused(t *testing.T) {
	unedited := func(string) proxy.RecordEdit { return nil }
	for _, tt := range []struct {
		name      string
		policy    proxy.Policy
		has, lack []wire.APIKey
	}{
		{"no policy", proxy.Policy{}, []wire.APIKey{kmsg.KeyEnvelope}, []wire.APIKey{999}},
		{"Allow", proxy.Policy{Allow: allowing}, []wire.APIKey{kmsg.KeyCreateACLs}, []wire.APIKey{kmsg.KeyEnvelope, kmsg.KeyCreateDelegationToken}},
		{"an edit", proxy.Policy{EditFetched: unedited}, []wire.APIKey{kmsg.KeyFetch}, []wire.APIKey{kmsg.KeyEnvelope, kmsg.KeyFetchSnapshot}},
		{"Rename", proxy.Policy{Rename: proxy.Prefix("acme.")}, []wire.APIKey{kmsg.KeySASLHandshake}, []wire.APIKey{kmsg.KeyCreateACLs, kmsg.KeyElectLeaders}},
	} {
		r := newRig(t, proxy.Config{Policy: tt.policy})
		newest := offered(r)
		isOffered := func(key wire.APIKey) bool { return slices.Contains(slices.Collect(maps.Keys(newest)), key) }
		if slices.ContainsFunc(tt.lack, isOffered) || len(slices.DeleteFunc(tt.has, isOffered)) > 0 {
			t.Errorf("%s offers %v", tt.name, newest)
		}
		eachVersion(func(key wire.APIKey, version int16) {
			if highest, ok := newest[key]; ok && version <= highest {
				return
			}
			r.send(distinct(kmsg.NewRequest(key), version), version)
			if resp := receive[wire.Response](r); countCodes(resp, kmsg.CodeClusterAuthorizationFailed) == 0 {
				t.Errorf("%s: %v v%d gets %+v", tt.name, key, version, resp)
			}
			r.idle()
		})
	}
}

// clientsOwn returns a request of distinct names, with members' data that a consumer could have.
func clientsOwn(key wire.APIKey, version int16) wire.Request {
	req := distinct(kmsg.NewRequest(key), version)
	switch req := req.(type) {
	case *kmsg.JoinGroupRequest:
		req.ProtocolType, req.Protocols = "consumer", nil
	case *kmsg.SyncGroupRequest:
		req.Assignments = nil
	}
	return req
}

// A swap is a Renamer that is no Prefix.
type swap struct{}

func (swap) ToCluster(kind proxy.Kind, name string) (string, bool) {
	return fmt.Sprint("acme.", name, ".", int(kind)), true
}

func (swap) ToClient(kind proxy.Kind, name string) (string, bool) {
	name, starts := strings.CutPrefix(name, "acme.")
	name, ends := strings.CutSuffix(name, fmt.Sprint(".", int(kind)))
	return name, starts && ends
}

func TestEveryNameIsRenamedBothWays(t *testing.T) {
	for _, renamer := range []proxy.Renamer{proxy.Prefix("acme."), swap{}} {
		toCluster := func(kind proxy.Kind, name *string) { *name, _ = renamer.ToCluster(kind, *name) }
		newest := offered(newRig(t, proxy.Config{Policy: proxy.Policy{Rename: renamer}}))
		eachVersion(func(key wire.APIKey, version int16) {
			req, resp := clientsOwn(key, version), distinct(kmsg.NewResponse(key), version)
			if highest, ok := newest[key]; !ok || version > highest || len(mentions(req, version))+len(mentions(resp, version)) == 0 {
				return
			}
			if key == kmsg.KeyConsumerGroupHeartbeat || key == kmsg.KeyListTransactions || key == kmsg.KeyConsumerGroupDescribe {
				withoutPatterns(req, resp)
			}
			ids := idsAsNames("", version, req, resp)
			for id, name := range ids {
				ids[id], _ = renamer.ToCluster(proxy.Topic, name)
			}
			r := newRig(t, proxy.Config{Topics: knowing(ids), Policy: proxy.Policy{Rename: renamer}})
			r.send(req, version)
			proxy.Names(req, version, toCluster)
			_, call := expect[wire.Request](r)
			if diff := msgtest.Diff(req, call.req); diff != "" {
				t.Errorf("%T: the request %v v%d (-want +got):\n%s", renamer, key, version, diff)
			}

			want := mentions(resp, version)
			withoutMembers(resp)
			proxy.Names(resp, version, toCluster)
			call.answer(resp)
			if got := mentions(receive[wire.Response](r), version); !slices.Equal(got, want) {
				t.Errorf("%T: the response %v v%d has %q, want %q", renamer, key, version, got, want)
			}
		})
	}
}

func withoutPatterns(ms ...wire.Message) {
	for _, m := range ms {
		eachLeaf(m, func(l leaf) {
			if strings.HasSuffix(l.field.Name, "Regex") || strings.HasSuffix(l.field.Name, "Pattern") {
				l.value.SetString("")
			}
		})
	}
}

func withoutMembers(resp wire.Response) {
	switch resp := resp.(type) {
	case *kmsg.JoinGroupResponse:
		resp.Members = nil
	case *kmsg.SyncGroupResponse:
		resp.Assignment = nil
	}
}

// Whatever a broker answers, a tenant sees no name of another, and no id that stands for one.
func TestNoForeignNameReachesATenant(t *testing.T) {
	policy := proxy.Policy{Rename: proxy.Prefix("acme.")}
	newest := offered(newRig(t, proxy.Config{Policy: policy}))
	eachVersion(func(key wire.APIKey, version int16) {
		req, resp := clientsOwn(key, version), distinct(kmsg.NewResponse(key), version)
		foreign := mentions(resp, version)
		if highest, ok := newest[key]; !ok || version > highest || len(foreign) == 0 {
			return
		}
		if key == kmsg.KeyMetadata { // for all topics: the answer to an id repeats it
			req = &kmsg.MetadataRequest{Topics: wire.Null[[]kmsg.MetadataRequestTopic]{Valid: version == 0}, AllowAutoTopicCreation: true}
		}
		proxy.TopicIDs(req, version, func(id *wire.UUID) { id[0] = 0xff })
		ids := idsAsNames("", version, resp)
		maps.Copy(ids, idsAsNames("acme.", version, req))
		r := newRig(t, proxy.Config{Topics: knowing(ids), Policy: policy})
		r.send(req, version)
		_, call := expect[wire.Request](r)
		call.answer(resp)
		if r.err != nil { // it could only have repeated the request
			r.idle()
			return
		}
		got := mentions(receive[wire.Response](r), version)
		isForeign := func(name string) bool { return slices.Contains(foreign, name) }
		if slices.ContainsFunc(got, isForeign) && !slices.Contains(repeatingIDs, key) {
			t.Errorf("%v v%d shows %q", key, version, got)
		}
	})
}

// repeatingIDs are the APIs whose responses have only the request's own ids, and so are not judged again.
var repeatingIDs = []wire.APIKey{kmsg.KeyProduce, kmsg.KeyOffsetCommit, kmsg.KeyTxnOffsetCommit, kmsg.KeyShareAcknowledge}

func TestPolicyIsAskedWithOperationsAndMayKeepTheNames(t *testing.T) {
	type question struct {
		op   proxy.Operation
		kind proxy.Kind
		name string
	}
	var asked []question
	allow := func(op proxy.Operation, kind proxy.Kind, name string) bool {
		asked = append(asked, question{op, kind, name})
		return true
	}
	r := newRig(t, proxy.Config{
		Topics: knowing(map[wire.UUID]string{paymentsID: "acme.payments"}), Policy: proxy.Policy{Allow: allow, Rename: proxy.Prefix("acme.")},
		ClientID: func(own string) string { return "acme." + own },
	})
	for _, req := range []wire.Request{produceTo(1, "first"), produceTo(1, "other"), txnOffsetCommit(6)} {
		r.send(req, map[wire.APIKey]int16{kmsg.KeyProduce: 11, kmsg.KeyTxnOffsetCommit: 6}[req.APIKey()])
		c := r.poll()
		shows(t, "the client id", "acme.app", c.ClientID.V)
		c.succeed()
	}
	var got []string
	for _, q := range asked {
		got = append(got, fmt.Sprint(q.op, " ", q.kind, " ", q.name))
	}
	shows(t, "the questions", "Write topic first, Write topic other, Write transactional id billing-1, Read group billing, Read topic payments", strings.Join(got, ", "))
}

func TestInternalTopicsAreRefusedUnderAnyPolicy(t *testing.T) {
	id := wire.UUID{7}
	unedited := func(string) proxy.RecordEdit { return nil }
	for name, policy := range map[string]proxy.Policy{
		"__consumer_offsets": {EditFetched: unedited},
		"consumer_offsets":   {Rename: proxy.Prefix("__")},
	} {
		r := newRig(t, proxy.Config{Policy: policy, Topics: knowing(map[wire.UUID]string{id: "__consumer_offsets"})})
		r.send(fetchIDs(id), newest)
		r.send(produceTo(1, name), 9)
		shows(t, name, "true true", refusals(receive[wire.Response](r), newest) > 0, refusals(receive[wire.Response](r), 9) > 0)
		r.idle()
	}
}

func TestMetadataCreatesOnlyWhatTheClientMayCreate(t *testing.T) {
	allow := func(op proxy.Operation, _ proxy.Kind, name string) bool { return op != proxy.Create || name == "mine" }
	for _, version := range []int16{1, 12} {
		r := newRig(t, proxy.Config{Policy: proxy.Policy{Allow: allow}})
		req := kmsg.NewMetadataRequest()
		for _, name := range []string{"missing", "payments", "mine"} {
			kmsg.AddSome(&req.Topics).Name = wire.Some(name)
		}
		r.send(req, version)
		lookup, call := expect[*kmsg.MetadataRequest](r)
		shows(t, "the lookup", "[missing payments] false", mentions(lookup, 12), lookup.AllowAutoTopicCreation)
		shows(t, "its version, with no ApiVersions", "4", call.APIVersion)
		call.answer(metadata(4))
		rest, call := expect[*kmsg.MetadataRequest](r)
		shows(t, "the request", "[payments mine] true", mentions(rest, version), rest.AllowAutoTopicCreation)
		call.answer(metadata(version))
		got := receive[*kmsg.MetadataResponse](r).Topics[0]
		shows(t, "the refusal", "missing TOPIC_AUTHORIZATION_FAILED", got.Name.V, got.ErrorCode)
	}
}

func TestShareSessionGetsADeniedPartitionOnceItIsAllowed(t *testing.T) {
	allowed := false
	allow := func(_ proxy.Operation, _ proxy.Kind, name string) bool { return name != "payments" || allowed }
	r := newRig(t, proxy.Config{Topics: shop, Policy: proxy.Policy{Allow: allow}})
	exchange := func(req *kmsg.ShareFetchRequest) string {
		r.send(req, 1)
		sent, call := expect[*kmsg.ShareFetchRequest](r)
		call.answer(kmsg.NewShareFetchResponse())
		return fmt.Sprint(len(sent.Topics), " sent, ", len(receive[*kmsg.ShareFetchResponse](r).Responses), " refused")
	}
	shows(t, "the first", "1 sent, 1 refused", exchange(shareFetch(0, ordersID, paymentsID)))
	shows(t, "the next", "0 sent, 1 refused", exchange(shareFetch(1)))
	forget := shareFetch(2)
	forget.ForgottenTopicsData = []kmsg.ShareFetchRequestForgottenTopic{{TopicID: paymentsID, Partitions: []int32{3}}}
	shows(t, "forgetting it", "0 sent, 0 refused", exchange(forget))
	shows(t, "naming it again", "0 sent, 1 refused", exchange(shareFetch(3, paymentsID)))
	allowed = true
	shows(t, "once it is allowed", "1 sent, 0 refused", exchange(shareFetch(4)))
	shows(t, "and then", "0 sent, 0 refused", exchange(shareFetch(5)))
}

func TestPatternsStayInTheNamespace(t *testing.T) {
	names := []string{"orders", "orders.eu", "payments", "x", "^", "(", `\`}
	for _, pattern := range []string{"orders.*", "^orders$", "(^orders.*)|(^pay.*)", "x|.*eu", "(?i)^ORDERS", `\Qorders.eu`, ".*",
		`\Aorders`, `^[^.]+`, `^[]^x]`, `[[:^alpha:]^x]`, `\^|^x`, `\Q^\E|^x`, `^\p{^Greek}+`, `[\]^]|^x`, `x|\Q\`,
	} {
		r := newRig(t, proxy.Config{Policy: proxy.Policy{Rename: proxy.Prefix("acme.")}})
		r.send(&kmsg.ConsumerGroupHeartbeatRequest{GroupID: "g", SubscribedTopicRegex: wire.Some(pattern)}, 1)
		sent, _ := expect[*kmsg.ConsumerGroupHeartbeatRequest](r)
		matchesWhole := func(pattern, name string) bool {
			re := regexp.MustCompile(pattern)
			re.Longest()
			return re.FindString(name) == name
		}
		for _, name := range names {
			confined := sent.SubscribedTopicRegex.V
			if matchesWhole(confined, "acme."+name) != matchesWhole(pattern, name) || matchesWhole(confined, name) || matchesWhole(confined, "acmeX"+name) {
				t.Errorf("%s becomes %s, which is wrong for %s", pattern, confined, name)
			}
		}
	}
	for pattern, renamer := range map[string]proxy.Renamer{"a)|(.*": proxy.Prefix("acme."), ".*": swap{}} {
		r := newRig(t, proxy.Config{Policy: proxy.Policy{Rename: renamer}})
		r.send(&kmsg.ListTransactionsRequest{TransactionalIDPattern: wire.Some(pattern)}, 2)
		shows(t, pattern, "INVALID_REGULAR_EXPRESSION", receive[*kmsg.ListTransactionsResponse](r).ErrorCode)
	}

	r := newRig(t, proxy.Config{Policy: proxy.Policy{Rename: proxy.Prefix("acme.")}})
	r.send(&kmsg.ConsumerGroupDescribeRequest{GroupIDs: []string{"g"}}, 1)
	r.poll().answer(&kmsg.ConsumerGroupDescribeResponse{Groups: []kmsg.ConsumerGroupDescribeResponseDescribedGroup{{
		GroupID: "acme.g", Members: []kmsg.ConsumerGroupDescribeResponseMember{{SubscribedTopicRegex: wire.Some(`acme\.(?:a|b)`)}, {SubscribedTopicRegex: wire.Some("zenith.*")}},
	}}})
	members := receive[*kmsg.ConsumerGroupDescribeResponse](r).Groups[0].Members
	shows(t, "the described patterns", "{a|b true} { false}", members[0].SubscribedTopicRegex, members[1].SubscribedTopicRegex)
}

func TestMembersDataIsRenamed(t *testing.T) {
	r := newRig(t, proxy.Config{Policy: proxy.Policy{Rename: proxy.Prefix("acme.")}})
	subscription := must(kcodec.AppendPrefixed(nil, &kmsg.ConsumerProtocolSubscription{Topics: []string{"orders"}, GenerationID: -1}, 1))
	join := func(protocolType string, data []byte) {
		r.send(&kmsg.JoinGroupRequest{GroupID: "g", ProtocolType: protocolType, Protocols: []kmsg.JoinGroupRequestProtocol{{Metadata: data}}}, 9)
	}
	join("consumer", subscription)
	sent, call := expect[*kmsg.JoinGroupRequest](r)
	call.answer(&kmsg.JoinGroupResponse{Members: []kmsg.JoinGroupResponseMember{{Metadata: sent.Protocols[0].Metadata}}})
	back := receive[*kmsg.JoinGroupResponse](r).Members[0].Metadata
	shows(t, "there and back", "true true", encodes(sent, 9, "acme.orders"), slices.Equal(back, subscription))

	join("consumer", subscription[:5])
	join("connect", nil)
	shows(t, "the refusals", "INVALID_REQUEST INCONSISTENT_GROUP_PROTOCOL", receive[*kmsg.JoinGroupResponse](r).ErrorCode, receive[*kmsg.JoinGroupResponse](r).ErrorCode)
}

func TestDeadLetterTopicIsRenamed(t *testing.T) {
	r := newRig(t, proxy.Config{Policy: proxy.Policy{Rename: proxy.Prefix("acme.")}})
	r.send(setGroupConfig(deadLetterTopic, " dlq"), 1)
	sent, call := expect[*kmsg.IncrementalAlterConfigsRequest](r)
	shows(t, "the value", "acme.dlq", sent.Resources[0].Configs[0].Value.V)
	call.succeed()
	receive[wire.Response](r)
	for value, want := range map[string]string{"acme.dlq": "[dlq dlq]", "zenith.dlq": "[]"} {
		described := describedGroupConfig(deadLetterTopic, value)
		described.Results[0].ResourceName = "acme.g"
		r.send(kmsg.NewDescribeConfigsRequest(), 4)
		r.poll().answer(described)
		var got []string
		for _, config := range receive[*kmsg.DescribeConfigsResponse](r).Results[0].Configs {
			got = append(got, config.Value.V, config.Synonyms[0].Value.V)
		}
		shows(t, value, want, got)
	}
}

// byTopic edits as the topic's name says.
func byTopic(topic string) proxy.RecordEdit {
	edit := func(_ *record.Batch, r *record.Record) (keep bool, err error) {
		r.Value = []byte("***")
		switch topic {
		case "failing":
			err = errors.New("no card number")
		case "forbidden":
			err = kmsg.CodePolicyViolation.Err()
		}
		return topic != "dropped", err
	}
	if topic == "orders" {
		return nil
	}
	return edit
}

func values(set []byte) (values []string) {
	s := record.Scanner{Decompressor: new(compress.Codecs)}
	s.Reset(set)
	for s.Next() {
		values = append(values, string(s.Record().Value))
	}
	return values
}

func TestDeadLetterQueueIsRefusedWhereRecordsAreEdited(t *testing.T) {
	for _, policy := range []proxy.Policy{{EditFetched: byTopic}, {EditProduced: byTopic}} {
		r := newRig(t, proxy.Config{Policy: policy})
		for key, value := range map[string]string{deadLetterTopic: "dlq", "errors.deadletterqueue.copy.record.enable": " TRUE"} {
			r.send(setGroupConfig(key, value), 1)
			shows(t, key, "POLICY_VIOLATION", receive[*kmsg.IncrementalAlterConfigsResponse](r).Responses[0].ErrorCode)
		}
		r.send(setGroupConfig(deadLetterTopic, ""), 1) // which turns it off
		expect[*kmsg.IncrementalAlterConfigsRequest](r)
	}
}

func TestFetchedRecordsAreEdited(t *testing.T) {
	zstd, h := record.Builder{Compressor: new(compress.Codecs)}, record.NewBatch()
	h.Compression = record.Zstd
	zstd.Reset(h)
	zstd.Add(1, nil, make([]byte, 500))
	ids, fetch, share := map[wire.UUID]string{}, kmsg.NewFetchResponse(), kmsg.NewShareFetchResponse()
	for k, name := range []string{"payments", "orders", "failing", "forbidden", "damaged", "compressed"} {
		id, set := wire.UUID{byte(k + 1)}, cardRecords()
		switch name {
		case "damaged":
			set[len(set)-1]++
		case "compressed":
			set = must(zstd.AppendTo(nil))
		}
		ids[id] = "acme." + name
		topic, shared := kmsg.Add(&fetch.Responses), kmsg.Add(&share.Responses)
		topic.Topic, topic.TopicID, kmsg.Add(&topic.Partitions).Records = ids[id], id, set
		shared.TopicID, kmsg.Add(&shared.Partitions).Records = id, set
	}
	for _, tt := range []struct {
		req     wire.Request
		resp    wire.Response
		version int16
	}{{fetchIDs(), fetch, 12}, {fetchIDs(), fetch, 16}, {shareFetch(1), share, 1}} {
		warnings := 0
		r := newRig(t, proxy.Config{Policy: proxy.Policy{Rename: proxy.Prefix("acme."), EditFetched: byTopic}, Warn: func(error) { warnings++ }})
		r.send(tt.req, tt.version)
		r.poll().answer(tt.resp)
		if tt.version != 12 {
			r.answerLookup(ids)
		}
		resp := receive[wire.Response](r)
		var got [][]string
		_ = proxy.RecordSets(resp, knowing(ids), func(_ string, _ int32, set *[]byte) error {
			got = append(got, values(*set))
			return nil
		})
		shows(t, "the values", "[[***] [4111 1111 1111 1111] [] [] [] [***]] 3", got, warnings)
		shows(t, "the codes", "2 1", countCodes(resp, kmsg.CodeCorruptMessage), countCodes(resp, kmsg.CodePolicyViolation))
	}
}

func TestProducedRecordsAreEdited(t *testing.T) {
	answers := func(r *rig) (got []string) {
		for _, topic := range receive[*kmsg.ProduceResponse](r).Responses {
			for _, p := range topic.PartitionResponses {
				topic.Name += fmt.Sprint(" ", p.ErrorCode)
			}
			got = append(got, topic.Name)
		}
		return got
	}
	r := newRig(t, proxy.Config{Policy: proxy.Policy{Allow: allowing, Rename: proxy.Prefix("acme."), EditProduced: byTopic}})
	req := produceTo(kmsg.AcksAll, "secret", "payments", "orders", "dropped", "failing")
	kmsg.Add(&req.TopicData[1].PartitionData).Records = cardRecords()[:70]
	r.send(req, 11)
	sent, call := expect[*kmsg.ProduceRequest](r)
	shows(t, "the broker gets", "[acme.payments acme.orders] [***] [4111 1111 1111 1111]",
		mentions(sent, 11), values(sent.TopicData[0].PartitionData[0].Records), values(sent.TopicData[1].PartitionData[0].Records))
	call.succeed()
	shows(t, "the answers", "[secret TOPIC_AUTHORIZATION_FAILED payments NONE INVALID_RECORD orders NONE dropped NONE failing INVALID_RECORD]", answers(r))

	r.send(produceTo(kmsg.AcksAll, "secret", "forbidden"), 11)
	shows(t, "with nothing left", "[secret TOPIC_AUTHORIZATION_FAILED forbidden POLICY_VIOLATION]", answers(r))
	r.send(produceTo(kmsg.AcksNone, "dropped"), 11)
	shows(t, "dropping with acks=0", "<nil>", r.err)
	r.send(produceTo(kmsg.AcksNone, "failing"), 11)
	shows(t, "failing with acks=0 ends it", "true", r.err != nil)
	r.idle()
}

func TestFetchThatIsDeniedMidwayLosesItsSession(t *testing.T) {
	allowed := true
	r := newRig(t, proxy.Config{Topics: shop, Policy: proxy.Policy{Allow: func(proxy.Operation, proxy.Kind, string) bool { return allowed }}})
	for _, version := range []int16{4, 12, 16} {
		allowed = true
		r.send(fetchIDs(), version)
		allowed = false
		r.poll().answer(fetched(version))
		resp := receive[*kmsg.FetchResponse](r)
		if len(resp.Responses) > 0 || version >= 7 && resp.ErrorCode != kmsg.CodeInvalidFetchSessionEpoch {
			t.Errorf("v%d: %+v", version, resp)
		}
	}
}

func TestWhatOnlyBrokersAskIsRefused(t *testing.T) {
	r := guarded(t, shop)
	follower := fetchIDs(ordersID)
	follower.ReplicaState.ReplicaID = 2
	r.send(follower, newest)
	r.send(&kmsg.FindCoordinatorRequest{KeyType: kmsg.CoordinatorShare, CoordinatorKeys: []string{"g:id:0"}}, 6)
	shows(t, "the refusals", "1 1", refusals(receive[wire.Response](r), newest), countCodes(receive[wire.Response](r), kmsg.CodeClusterAuthorizationFailed))
	r.idle()
}

func TestBrokersOwnRefusalOfAnIDIsPassedOn(t *testing.T) {
	r := guarded(t, nil)
	r.send(fetchIDs(ordersID), newest)
	r.poll().answer(&kmsg.MetadataResponse{
		ClusterAuthorizedOperations: kmsg.AuthorizedOperationsOmitted, Topics: []kmsg.MetadataResponseTopic{{TopicID: ordersID, ErrorCode: denied}},
	})
	shows(t, "the refusals", "1", refusals(receive[wire.Response](r), newest))
}

func TestAuthorizedOperationsFollowThePolicy(t *testing.T) {
	r := guarded(t, nil)
	r.send(kmsg.NewMetadataRequest(), 12)
	resp := metadata(12)
	resp.Topics[0].Name, resp.Topics[0].TopicAuthorizedOperations = wire.Some("readonly"), 1<<proxy.Read|1<<proxy.Write|1<<proxy.Describe
	r.poll().answer(resp)
	shows(t, "the operations", fmt.Sprint(1<<proxy.Read|1<<proxy.Describe), receive[*kmsg.MetadataResponse](r).Topics[0].TopicAuthorizedOperations)
}

func TestCursorAtADeniedTopicOfTheList(t *testing.T) {
	req := &kmsg.DescribeTopicPartitionsRequest{Cursor: wire.Some(kmsg.DescribeTopicPartitionsRequestCursor{TopicName: "secret", PartitionIndex: 1})}
	for _, name := range []string{"orders", "secret", "zebra"} {
		kmsg.Add(&req.Topics).Name = name
	}
	r := guarded(t, nil)
	r.send(req, 0)
	sent, _ := expect[*kmsg.DescribeTopicPartitionsRequest](r)
	shows(t, "the broker gets", "[zebra] false", mentions(sent, 0), sent.Cursor.Valid)
}

// Whatever is taken out of a message, or put into one, must leave it one that its version can encode.
func TestRandomMessagesAreAnswered(t *testing.T) {
	eachVersion(func(key wire.APIKey, version int16) {
		for seed := range int64(6) {
			allow := func(op proxy.Operation, _ proxy.Kind, name string) bool { return (len(name)+int(op)+int(seed))%3 != 0 }
			req, resp := kmsg.NewRequest(key), kmsg.NewResponse(key)
			msgtest.Fill(req, version, seed)
			msgtest.Fill(resp, version, seed+1)
			if produce, ok := req.(*kmsg.ProduceRequest); ok {
				produce.Acks = kmsg.AcksAll
			}
			ids := idsAsNames("", version, req, resp)
			r := newRig(t, proxy.Config{Topics: knowing(ids), Policy: proxy.Policy{Allow: allow, EditProduced: byTopic, EditFetched: byTopic}})
			r.send(req, version)
			for c := r.poll(); c != nil; c = r.poll() {
				if c.CorrelationID == r.lastID {
					c.answer(resp)
				} else {
					c.answer(kmsg.NewMetadataResponse())
				}
			}
			if r.err != nil {
				t.Errorf("%v v%d, seed %d: %v", key, version, seed, r.err)
				continue
			}
			receive[wire.Response](r)
		}
	})
}

func TestPatternDoesNotGrowWithoutLimit(t *testing.T) {
	for _, classes := range []int{17, 10_000} {
		r := newRig(t, proxy.Config{Policy: proxy.Policy{Rename: proxy.Prefix("acme.")}})
		req := kmsg.NewConsumerGroupHeartbeatRequest()
		req.GroupID = "billing"
		req.SubscribedTopicRegex = wire.Some("^" + strings.Repeat(`\pL`, classes))
		if allocated := msgtest.Allocated(func() { r.send(req, 1) }); allocated > 16<<20 {
			t.Errorf("%d classes take %d bytes", classes, allocated)
		}
		shows(t, "the answer", "INVALID_REGULAR_EXPRESSION", receive[*kmsg.ConsumerGroupHeartbeatResponse](r).ErrorCode)
	}
}
