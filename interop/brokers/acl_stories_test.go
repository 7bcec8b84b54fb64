package brokers

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/wire"
)

const clusterDenied = "CLUSTER_AUTHORIZATION_FAILED"

// asks is the story of fixed requests.
func asks(reqs ...wire.Request) func(*side) {
	return func(s *side) {
		for _, req := range reqs {
			s.ask(req)
		}
	}
}

// agreeOn compares the answers to fixed requests of one API, at every version from the given one on.
func (c *comparison) agreeOn(from int16, reqs ...wire.Request) {
	c.t.Helper()
	c.agree(reqs[0].APIKey(), from, asks(reqs...))
}

// forEach returns a request for each of the names.
func forEach[R wire.Request](names []string, build func(name string) R) (reqs []wire.Request) {
	for _, name := range names {
		reqs = append(reqs, build(name))
	}
	return reqs
}

// stranger returns a request whose names have no grant, and that would do no harm if it were allowed.
func stranger(key wire.APIKey, version int16) wire.Request {
	req := kmsg.NewRequest(key)
	msgtest.FillDistinct(req, version)
	switch req := req.(type) {
	case *kmsg.UnregisterBrokerRequest:
		req.BrokerID = 99
	case *kmsg.UnregisterControllerRequest:
		req.ControllerID = 99
	case *kmsg.UpdateFeaturesRequest:
		req.TimeoutMs = timeoutMs
	case *kmsg.ShareFetchRequest:
		req.MemberID = wire.Some(sceneMember)
	}
	return req
}

// withStories are the APIs for which a stranger's request would be malformed, or need no permission.
var withStories = []wire.APIKey{
	kmsg.KeyAPIVersions, kmsg.KeySASLHandshake, kmsg.KeySASLAuthenticate, kmsg.KeyDescribeCluster,
	kmsg.KeyProduce, kmsg.KeyFetch, kmsg.KeyMetadata, kmsg.KeyDescribeTopicPartitions, kmsg.KeyFindCoordinator, kmsg.KeyDeleteTopics,
	kmsg.KeyDescribeConfigs, kmsg.KeyAlterConfigs, kmsg.KeyIncrementalAlterConfigs, kmsg.KeyListGroups, kmsg.KeyListTransactions,
}

// strangers sends every other API at every version, with nothing allowed.
func (c *comparison) strangers() {
	for _, key := range slices.Sorted(maps.Keys(c.acls.offered)) {
		for version := c.acls.offered[key].lo; version <= c.acls.offered[key].hi; version++ {
			req := stranger(key, version)
			switch {
			case slices.Contains(withStories, key):
			case slices.Contains(tokenKeys, key):
				c.differ("Delegation tokens", "", clusterDenied, func(s *side) { s.note(s.send(req, version)) })
			case key == kmsg.KeyDescribeLogDirs && version < 3: // the broker loses the code
				c.differ("broker.md#refusing-a-request", "", clusterDenied, func(s *side) { s.note(s.send(req, version)) })
			case key == kmsg.KeyListPartitionReassignments, key == kmsg.KeyDescribeUserScramCredentials: // that page has these too
				c.agreeAt(apiVersion{key, version}, func(s *side) { s.noteCodes(s.try(req)) })
			default:
				c.agreeAt(apiVersion{key, version}, asks(req))
			}
		}
	}
	for _, key := range telemetryKeys { // which a broker with no plug-in for metrics answers, and does not list
		c.agreeAt(apiVersion{key, 0}, asks(kmsg.NewRequest(key)))
	}
	c.agree(kmsg.KeySASLAuthenticate, 0, asks(&kmsg.DescribeClusterRequest{EndpointType: kmsg.EndpointTypeBroker}))
	c.agree(kmsg.KeySASLHandshake, 0, func(s *side) {
		s.connect(s.tested.version)
		s.ask(s.listOffsets("All.t", "None.t"))
	})
	c.agree(kmsg.KeyAPIVersions, 0, func(s *side) {
		req := kmsg.NewAPIVersionsRequest()
		req.ClientSoftwareName, req.ClientSoftwareVersion = "kcodec", "1"
		resp := s.try(req).(*kmsg.APIVersionsResponse)
		if s.policy == nil { // what only brokers send, and what the gateway cannot judge, is left out
			resp.APIKeys = slices.DeleteFunc(resp.APIKeys, func(api kmsg.APIVersionsResponseVersion) bool {
				return slices.Contains(tokenKeys, api.APIKey) || kmsg.KeyInitializeShareGroupState <= api.APIKey && api.APIKey <= kmsg.KeyReadShareGroupStateSummary
			})
			resp.APIKeys[slices.IndexFunc(resp.APIKeys, func(api kmsg.APIVersionsResponseVersion) bool { return api.APIKey == kmsg.KeyAddPartitionsToTxn })].MaxVersion = 3
		}
		s.note(resp)
	})
}

// noteCodes notes only whether an answer refuses the user the cluster.
func (s *side) noteCodes(resp wire.Response) {
	s.transcript = append(s.transcript, fmt.Sprint("the cluster is denied: ", strings.Contains(s.describe(resp), clusterDenied)))
}

func (s *side) fetch(topics ...string) *kmsg.FetchRequest {
	req := kmsg.NewFetchRequest()
	for _, name := range topics {
		topic := kmsg.Add(&req.Topics)
		topic.Topic, topic.TopicID = name, s.ids[name]
		kmsg.Add(&topic.Partitions).PartitionMaxBytes = 1 << 20
	}
	return req
}

func metadataOf(topics ...string) *kmsg.MetadataRequest {
	req := kmsg.NewMetadataRequest()
	req.IncludeTopicAuthorizedOperations, req.IncludeClusterAuthorizedOperations = true, true
	for _, name := range topics {
		kmsg.AddSome(&req.Topics).Name = wire.Some(name)
	}
	return req
}

// page notes each page of a listing.
func (s *side) page(limit int32, topics ...string) {
	req := &kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: limit}
	for _, name := range topics {
		kmsg.Add(&req.Topics).Name = name
	}
	for range 200 {
		resp := s.try(req).(*kmsg.DescribeTopicPartitionsResponse)
		s.note(resp)
		next := resp.NextCursor.V
		if !resp.NextCursor.Valid {
			return
		}
		if strings.Contains(next.TopicName, nothing) || strings.Contains(next.TopicName, "__") {
			s.t.Errorf("the cursor shows %q", next.TopicName)
		}
		req.Cursor = wire.Some(kmsg.DescribeTopicPartitionsRequestCursor{TopicName: next.TopicName, PartitionIndex: next.PartitionIndex})
	}
	s.t.Error("the listing does not end")
}

// topics asks about a topic of each grant, mostly in one request.
func (c *comparison) topics() {
	topics := named("t")
	c.agree(kmsg.KeyProduce, 0, func(s *side) { s.ask(s.produce(topics...)) })
	c.agree(kmsg.KeyProduce, 0, func(s *side) {
		silent := s.produce("All.t", "None.t")
		silent.Acks = kmsg.AcksNone
		s.ask(silent) // which closes the connection
	})
	for _, s := range []*side{c.acls, c.gateway} {
		want := 1 + 2*int64(s.offered[kmsg.KeyProduce].hi-s.offered[kmsg.KeyProduce].lo+1)
		grouptest.Eventually(c.t, "the allowed part is appended", func() bool {
			ends := s.set(s.listOffsets("All.t")).(*kmsg.ListOffsetsResponse).Topics[0].Partitions
			return ends[0].Offset+ends[1].Offset == want
		})
	}
	c.agree(kmsg.KeyFetch, 0, func(s *side) {
		s.ask(s.fetch(topics...))
		follower := s.fetch("All.t")
		follower.ReplicaID, follower.ReplicaState.ReplicaID = 7, 7
		s.ask(follower)
	})
	c.agree(kmsg.KeyListOffsets, 0, func(s *side) { s.ask(s.listOffsets(topics...)) })

	// Only the grants All, Blind and Create would have the broker create a topic.
	missing := []string{"None.missing", "Read.missing", "Describe.missing", "All.t"}
	c.agreeOn(0, metadataOf(topics...), metadataOf(missing...), metadataOf("None.t"), metadataOf())
	c.agreeOn(1, &kmsg.MetadataRequest{IncludeTopicAuthorizedOperations: true})
	c.agree(kmsg.KeyMetadata, 12, func(s *side) {
		req := metadataOf()
		for _, id := range []wire.UUID{s.ids["All.t"], s.ids["None.t"], s.ids["Blind.t"], {15: 9}} {
			topic := kmsg.AddSome(&req.Topics)
			topic.TopicID, topic.Name = id, wire.Null[string]{}
		}
		s.ask(req) // while the gateway knows none of the ids,
		s.ask(req) // and once it does
	})
	for _, limit := range []int32{1, 3, 1000} {
		c.agree(kmsg.KeyDescribeTopicPartitions, 0, func(s *side) {
			s.page(limit)
			s.page(limit, topics...)
		})
	}
	c.agreeOn(0, &kmsg.DescribeTopicPartitionsRequest{
		Topics:                 []kmsg.DescribeTopicPartitionsRequestTopicRequest{{Name: "All.t"}, {Name: "None.t"}, {Name: "Read.t"}},
		ResponsePartitionLimit: 10, Cursor: wire.Some(kmsg.DescribeTopicPartitionsRequestCursor{TopicName: "None.t", PartitionIndex: 1}),
	})

	epochs, producers, trim := kmsg.NewOffsetForLeaderEpochRequest(), kmsg.NewDescribeProducersRequest(), &kmsg.DeleteRecordsRequest{TimeoutMs: timeoutMs}
	grow := &kmsg.CreatePartitionsRequest{TimeoutMs: timeoutMs, ValidateOnly: true}
	for _, name := range topics {
		epochs.Topics = append(epochs.Topics, kmsg.OffsetForLeaderEpochRequestTopic{Topic: name, Partitions: make([]kmsg.OffsetForLeaderEpochRequestPartition, 1)})
		producers.Topics = append(producers.Topics, kmsg.DescribeProducersRequestTopicRequest{Name: name, PartitionIndexes: []int32{0}})
		trim.Topics = append(trim.Topics, kmsg.DeleteRecordsRequestTopic{Name: name, Partitions: make([]kmsg.DeleteRecordsRequestPartition, 1)})
		grow.Topics = append(grow.Topics, kmsg.CreatePartitionsRequestTopic{Name: name, Count: 3})
	}
	for _, req := range []wire.Request{epochs, producers, trim, grow} {
		c.agreeOn(0, req)
	}
	c.agree(kmsg.KeyCreateTopics, 0, func(s *side) {
		req := &kmsg.CreateTopicsRequest{TimeoutMs: timeoutMs, ValidateOnly: true}
		for _, name := range named("new") {
			req.Topics = append(req.Topics, kmsg.CreateTopicsRequestCreatableTopic{Name: name, NumPartitions: 1, ReplicationFactor: 1})
		}
		resp := s.try(req).(*kmsg.CreateTopicsResponse)
		for k := range resp.Topics {
			resp.Topics[k].TopicID = wire.UUID{}
		}
		s.note(resp)
	})
	c.configs()
}

func (c *comparison) configs() {
	describe := kmsg.NewDescribeConfigsRequest()
	replace, change := &kmsg.AlterConfigsRequest{ValidateOnly: true}, &kmsg.IncrementalAlterConfigsRequest{ValidateOnly: true}
	for resourceType, names := range map[int8][]string{
		kmsg.ConfigResourceTopic: named("t"), kmsg.ConfigResourceGroup: named("g"),
		kmsg.ConfigResourceBroker: {"1"}, kmsg.ConfigResourceClientMetrics: {"All.metrics"},
	} {
		for _, name := range names {
			keys := wire.Some([]string{"cleanup.policy", "share.auto.offset.reset"})
			describe.Resources = append(describe.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: resourceType, ResourceName: name, ConfigurationKeys: keys})
			replace.Resources = append(replace.Resources, kmsg.AlterConfigsRequestResource{ResourceType: resourceType, ResourceName: name})
			change.Resources = append(change.Resources, kmsg.IncrementalAlterConfigsRequestAlterConfigsResource{ResourceType: resourceType, ResourceName: name})
		}
	}
	for _, req := range []wire.Request{describe, replace, change} {
		c.agreeOn(0, req)
	}
}

func (s *side) fetchOffsets(group string, topics ...string) *kmsg.OffsetFetchRequest {
	req := &kmsg.OffsetFetchRequest{GroupID: group}
	entry := kmsg.Add(&req.Groups)
	entry.GroupID, entry.Topics.Valid = group, false
	for _, name := range topics {
		old, topic := kmsg.AddSome(&req.Topics), kmsg.AddSome(&entry.Topics)
		old.Name, old.PartitionIndexes = name, []int32{0}
		topic.Name, topic.TopicID, topic.PartitionIndexes = name, s.ids[name], []int32{0}
	}
	return req
}

// groups asks about a group of each grant, and about a topic of each grant in a group that allows all.
func (c *comparison) groups() {
	groups, topics, absent := named("g"), named("t"), named("absent")
	for keyType := range int8(2) {
		c.agreeOn(int16(keyType), forEach(groups, func(key string) *kmsg.FindCoordinatorRequest {
			return &kmsg.FindCoordinatorRequest{KeyType: keyType, Key: key, CoordinatorKeys: []string{key, "All.g"}}
		})...)
	}
	c.agreeOn(0, forEach(absent, func(g string) *kmsg.JoinGroupRequest { return &kmsg.JoinGroupRequest{GroupID: g, SessionTimeoutMs: 1} })...)
	c.agreeOn(0, forEach(absent, func(g string) *kmsg.HeartbeatRequest { return &kmsg.HeartbeatRequest{GroupID: g} })...)
	c.agreeOn(0, forEach(absent, func(g string) *kmsg.SyncGroupRequest {
		return &kmsg.SyncGroupRequest{GroupID: g, ProtocolType: wire.Some("consumer"), ProtocolName: wire.Some("range")}
	})...)
	c.agreeOn(0, forEach(absent, func(g string) *kmsg.LeaveGroupRequest {
		return &kmsg.LeaveGroupRequest{GroupID: g, MemberID: "m", Members: []kmsg.LeaveGroupRequestMemberIdentity{{MemberID: "m"}}}
	})...)
	c.agreeOn(0, &kmsg.DeleteGroupsRequest{GroupsNames: absent})
	c.agreeOn(0, &kmsg.DescribeGroupsRequest{Groups: append(named("g"), "All.classic-All.t"), IncludeAuthorizedOperations: true})
	c.agreeOn(0, kmsg.NewListGroupsRequest())
	for _, group := range groups {
		c.agree(kmsg.KeyOffsetCommit, 0, func(s *side) { s.ask(s.commit(group, topics...)) })
		c.agree(kmsg.KeyOffsetFetch, 0, func(s *side) { s.ask(s.fetchOffsets(group, topics...)) })
		c.agree(kmsg.KeyOffsetFetch, 2, func(s *side) { s.ask(s.fetchOffsets(group)) })
	}
	c.agree(kmsg.KeyOffsetFetch, 8, func(s *side) {
		repeated := s.fetchOffsets("All.g", "None.t", "All.t")
		repeated.Groups = slices.Concat(repeated.Groups, s.fetchOffsets("None.g", "All.t").Groups, s.fetchOffsets("All.g", "Read.t").Groups, repeated.Groups)
		s.ask(repeated)
	})
	c.agreeOn(0, forEach(groups, func(group string) *kmsg.OffsetDeleteRequest {
		req := &kmsg.OffsetDeleteRequest{GroupID: group}
		for _, name := range topics {
			req.Topics = append(req.Topics, kmsg.OffsetDeleteRequestTopic{Name: name, Partitions: []kmsg.OffsetDeleteRequestPartition{{PartitionIndex: 1}}})
		}
		return req
	})...)
	c.members()
	c.shareGroups()
}

// members has the requests of the groups that the broker assigns.
func (c *comparison) members() {
	const stale = 5 // an epoch that no group has, so that nobody joins
	heartbeats := func(group, topic string) []wire.Request {
		consumer, share, streams := consumerJoin(group, topic), shareJoin(group, topic), streamsJoin(group, topic)
		consumer.MemberEpoch, share.MemberEpoch, streams.MemberEpoch = stale, stale, stale
		update := &kmsg.StreamsGroupTopologyDescriptionUpdateRequest{GroupID: group, MemberID: sceneMember}
		return []wire.Request{consumer, share, streams, update}
	}
	for _, grant := range grants {
		for _, req := range slices.Concat(heartbeats(grant+".absent", "All.t"), heartbeats("All.absent", grant+".t")) {
			c.agreeOn(0, req)
		}
	}
	c.agree(kmsg.KeyConsumerGroupHeartbeat, 0, func(s *side) {
		owning := consumerJoin("All.absent", "All.t")
		owning.MemberEpoch = stale
		owning.TopicPartitions.V = []kmsg.ConsumerGroupHeartbeatRequestTopicPartitions{{TopicID: s.ids["None.t"]}, {TopicID: wire.UUID{15: 9}}}
		s.ask(owning)
	})
	described := func(kind string) []string {
		return append(named("absent"), "All."+kind+"-All.t", "All."+kind+"-None.t")
	}
	c.agreeOn(0, &kmsg.ConsumerGroupDescribeRequest{GroupIDs: described("consumer"), IncludeAuthorizedOperations: true})
	c.agreeOn(0, &kmsg.ShareGroupDescribeRequest{GroupIDs: described("share"), IncludeAuthorizedOperations: true})
	c.agreeOn(0, &kmsg.StreamsGroupDescribeRequest{GroupIDs: described("streams"), IncludeAuthorizedOperations: true})

	c.agree(kmsg.KeyConsumerGroupHeartbeat, 1, func(s *side) {
		req := consumerJoin("All.pattern")
		req.SubscribedTopicRegex = wire.Some(`.*\.matched`)
		var resp *kmsg.ConsumerGroupHeartbeatResponse
		grouptest.Eventually(s.t, "the pattern is matched", func() bool {
			resp = s.try(req).(*kmsg.ConsumerGroupHeartbeatResponse)
			req.MemberEpoch = resp.MemberEpoch
			return resp.ErrorCode != 0 || len(resp.Assignment.V.TopicPartitions) > 0
		})
		for _, topic := range resp.Assignment.V.TopicPartitions {
			slices.Sort(topic.Partitions)
		}
		s.note(resp)
	})
}

func (c *comparison) shareGroups() {
	topics := named("t")
	c.agree(kmsg.KeyDescribeShareGroupOffsets, 0, func(s *side) {
		req := kmsg.NewDescribeShareGroupOffsetsRequest()
		for _, group := range append(named("absent"), "All.share-offsets") {
			req.Groups = append(req.Groups, kmsg.DescribeShareGroupOffsetsRequestGroup{GroupID: group})
		}
		some := kmsg.Add(&req.Groups)
		some.GroupID = "All.share-offsets"
		for _, name := range topics {
			topic := kmsg.AddSome(&some.Topics)
			topic.TopicName, topic.Partitions = name, []int32{0}
		}
		s.ask(req)
	})
	for _, group := range named("share") {
		c.agree(kmsg.KeyAlterShareGroupOffsets, 0, func(s *side) {
			resp := s.try(s.alterShareOffsets(group, topics...)).(*kmsg.AlterShareGroupOffsetsResponse)
			for k := range resp.Responses {
				resp.Responses[k].TopicID = wire.UUID{} // the broker tells that of a denied topic too
			}
			s.note(resp)
		})
		remove := &kmsg.DeleteShareGroupOffsetsRequest{GroupID: group}
		for _, name := range topics {
			kmsg.Add(&remove.Topics).TopicName = name
		}
		c.agreeOn(0, remove)

		c.agree(kmsg.KeyShareFetch, 0, func(s *side) {
			fetch := &kmsg.ShareFetchRequest{GroupID: wire.Some(group), MemberID: wire.Some(fmt.Sprint("member-", s.tested.version)), MaxBytes: 1 << 20, MaxRecords: 10, BatchSize: 10}
			for _, name := range topics {
				fetch.Topics = append(fetch.Topics, kmsg.ShareFetchRequestFetchTopic{TopicID: s.ids[name], Partitions: make([]kmsg.ShareFetchRequestFetchPartition, 1)})
			}
			s.noteDenied(s.try(fetch))
			fetch.ShareSessionEpoch, fetch.Topics = 1, nil // the errors come again
			s.noteDenied(s.try(fetch))

			ack := &kmsg.ShareAcknowledgeRequest{GroupID: fetch.GroupID, MemberID: fetch.MemberID, ShareSessionEpoch: kmsg.SessionEpochFinal}
			for _, name := range topics {
				ack.Topics = append(ack.Topics, kmsg.ShareAcknowledgeRequestAcknowledgeTopic{TopicID: s.ids[name], Partitions: make([]kmsg.ShareAcknowledgeRequestAcknowledgePartition, 1)})
			}
			s.ask(ack)
		})
	}
}

// noteDenied notes a ShareFetch response without its allowed topics, whose state may still be loading.
func (s *side) noteDenied(resp wire.Response) {
	fetched := resp.(*kmsg.ShareFetchResponse)
	fetched.Responses = slices.DeleteFunc(fetched.Responses, func(topic kmsg.ShareFetchResponseTopic) bool {
		return topic.Partitions[0].ErrorCode != kmsg.CodeTopicAuthorizationFailed
	})
	s.note(fetched)
}

func (c *comparison) transactions() {
	ids, topics := named("absent"), named("t")
	c.agreeOn(0, &kmsg.DescribeTransactionsRequest{TransactionalIDs: named("open")})
	c.agreeOn(0, kmsg.NewListTransactionsRequest())
	c.agreeOn(0, forEach(named("fresh"), initProducer)...)
	c.agreeOn(0, forEach(ids, func(id string) *kmsg.EndTxnRequest { return &kmsg.EndTxnRequest{TransactionalID: id} })...)
	for version := range int16(4) {
		reqs := forEach(ids, func(id string) *kmsg.AddPartitionsToTxnRequest { return addPartitions(id, "All.t") })
		c.agreeAt(apiVersion{kmsg.KeyAddPartitionsToTxn, version}, asks(append(reqs, addPartitions("All.absent", topics...))...))
	}
	for _, grant := range grants {
		for _, pair := range [][2]string{{grant + ".absent", "All.absent"}, {"All.absent", grant + ".absent"}} {
			c.agreeOn(0, &kmsg.AddOffsetsToTxnRequest{TransactionalID: pair[0], GroupID: pair[1]})
			c.agree(kmsg.KeyTxnOffsetCommit, 0, func(s *side) {
				req := kmsg.NewTxnOffsetCommitRequest()
				req.TransactionalID, req.GroupID = pair[0], pair[1]
				for _, name := range topics {
					topic := kmsg.Add(&req.Topics)
					topic.Name, topic.TopicID = name, s.ids[name]
					kmsg.Add(&topic.Partitions)
				}
				s.ask(req)
			})
		}
	}
}

func (c *comparison) deletions() {
	c.agree(kmsg.KeyDeleteTopics, 6, func(s *side) {
		req := &kmsg.DeleteTopicsRequest{TimeoutMs: timeoutMs}
		for _, id := range []wire.UUID{s.ids["All.doomed"], s.ids["None.doomed"], {15: 9}} {
			req.Topics = append(req.Topics, kmsg.DeleteTopicsRequestTopicState{TopicID: id})
		}
		s.ask(req)
	})
	c.agree(kmsg.KeyDeleteTopics, 0, func(s *side) {
		req := &kmsg.DeleteTopicsRequest{TimeoutMs: timeoutMs, TopicNames: []string{"Delete.doomed", "None.t", "Blind.t", "Read.t", "Alter.t", "Create.t"}}
		for _, name := range req.TopicNames {
			req.Topics = append(req.Topics, kmsg.DeleteTopicsRequestTopicState{Name: wire.Some(name)})
		}
		s.ask(req)
	})
}

// stricter has the differences that the manual lists, apart from those that need a grant on the cluster.
func (c *comparison) stricter() {
	const denied = "TOPIC_AUTHORIZATION_FAILED"
	c.differ("without a session", "SessionID=[1-9]", "", func(s *side) {
		req := s.fetch("All.t", "None.t")
		req.SessionEpoch = kmsg.SessionEpochInitial
		s.ask(req)
	})
	c.differ("a denied transactional id, even with records that are not transactional", "", "TRANSACTIONAL_ID_AUTHORIZATION_FAILED", func(s *side) {
		req := s.produce("All.t")
		req.TransactionalID = wire.Some("None.x")
		s.ask(req)
	})
	c.differ("DescribeGroups", `None\.t.*MemberAssignment`, "", asks(&kmsg.DescribeGroupsRequest{Groups: []string{"All.classic-None.t"}}))
	c.differ("a group whose pattern matches a denied topic", "", denied, asks(&kmsg.ConsumerGroupDescribeRequest{GroupIDs: []string{"All.pattern"}}))
	c.differ("does not say whether the topic exists", "UNKNOWN_TOPIC_OR_PARTITION", denied,
		asks(&kmsg.DeleteTopicsRequest{TimeoutMs: timeoutMs, Topics: []kmsg.DeleteTopicsRequestTopicState{{Name: wire.Some("Read.missing")}}}))
	c.differ("repeats only the name or the id that the request has", `Name=Read\.t`, "", func(s *side) {
		s.ask(&kmsg.DeleteTopicsRequest{TimeoutMs: timeoutMs, Topics: []kmsg.DeleteTopicsRequestTopicState{{TopicID: s.ids["Read.t"]}}})
	})
	c.differ("needs `Write` on that topic", "", denied, asks(&kmsg.IncrementalAlterConfigsRequest{
		ValidateOnly: true,
		Resources: []kmsg.IncrementalAlterConfigsRequestAlterConfigsResource{{
			ResourceType: kmsg.ConfigResourceGroup, ResourceName: "All.g",
			Configs: []kmsg.IncrementalAlterConfigsRequestAlterableConfig{{Name: "errors.deadletterqueue.topic.name", Value: wire.Some("dlq.g")}},
		}},
	}))
	withChangelog := streamsJoin("All.streams-changelog", "All.t")
	kmsg.Add(&withChangelog.Topology.V.Subtopologies[0].StateChangelogTopics).Name = "Describe.changelog"
	c.differ("`Create` on its changelog and repartition topics", "", denied, asks(withChangelog))
}

// cluster grants each operation on the cluster in turn.
func (c *comparison) cluster() {
	keys := []wire.APIKey{
		kmsg.KeyDescribeACLs, kmsg.KeyCreateACLs, kmsg.KeyDeleteACLs, kmsg.KeyDescribeLogDirs, kmsg.KeyAlterReplicaLogDirs, kmsg.KeyElectLeaders,
		kmsg.KeyAlterPartitionReassignments, kmsg.KeyListPartitionReassignments, kmsg.KeyDescribeClientQuotas, kmsg.KeyAlterClientQuotas,
		kmsg.KeyDescribeUserScramCredentials, kmsg.KeyAlterUserScramCredentials, kmsg.KeyDescribeQuorum, kmsg.KeyUpdateFeatures, kmsg.KeyWriteTxnMarkers,
		kmsg.KeyUnregisterBroker, kmsg.KeyUnregisterController, kmsg.KeyAddRaftVoter, kmsg.KeyRemoveRaftVoter, kmsg.KeyListConfigResources,
	}
	for _, op := range []proxy.Operation{0, proxy.DescribeConfigs, proxy.AlterConfigs, proxy.Alter, proxy.Describe} {
		c.onCluster = op
		c.setACLs()
		for _, key := range keys {
			version := c.acls.offered[key].hi
			c.agreeAt(apiVersion{key, version}, func(s *side) { s.noteCodes(s.try(stranger(key, version))) })
		}
		c.agreeOn(0, &kmsg.DescribeClusterRequest{IncludeClusterAuthorizedOperations: true, EndpointType: kmsg.EndpointTypeBroker})
		c.configs()
	}
	quorum := &kmsg.DescribeQuorumRequest{Topics: []kmsg.DescribeQuorumRequestTopicData{{TopicName: "__cluster_metadata", Partitions: make([]kmsg.DescribeQuorumRequestPartitionData, 1)}}}
	c.agree(kmsg.KeyDescribeQuorum, 0, func(s *side) {
		topic := s.try(quorum).(*kmsg.DescribeQuorumResponse).Topics[0]
		s.transcript = append(s.transcript, fmt.Sprint(topic.TopicName, topic.Partitions[0].ErrorCode, topic.Partitions[0].LeaderID))
	})
	c.differ("takes it for no other permission", `None\.g`, "", asks(kmsg.NewListGroupsRequest()))
	c.differ("also needs `Describe` on each name", `None\.t|__consumer_offsets`, "", asks(&kmsg.DescribeLogDirsRequest{}))
}

// producerIDs asks for one with no transactional id, before and after the user loses all topics.
func (c *comparison) producerIDs() {
	req := kmsg.NewInitProducerIDRequest()
	req.TransactionalID = wire.Null[string]{}
	c.agreeOn(0, req)

	c.lostTopics = true
	c.acls.set(&kmsg.DeleteACLsRequest{Filters: []kmsg.DeleteACLsRequestFilter{{
		ResourceTypeFilter: kmsg.ACLResourceTopic, PatternTypeFilter: kmsg.ACLPatternAny, Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionAny,
	}}})
	grouptest.Eventually(c.t, "the broker refuses a producer id", func() bool {
		return c.acls.try(req).(*kmsg.InitProducerIDResponse).ErrorCode != 0
	})
	c.agreeOn(0, req)
}
