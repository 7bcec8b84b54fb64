package brokers

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A probe is a test of one version of one request. It has a topic and a group of its own.
type probe struct {
	*conn
	*grouptest.Fixture
	k       *kafka
	offered map[wire.APIKey]versionRange
	topicID wire.UUID
	tested  apiVersion
}

type versionRange struct{ lo, hi int16 }

// probes has the tests of a consumer's requests, and [stories] has the others. Each asks something
// real, and checks what the answer says: a field in the wrong place can still decode and encode cleanly.
var probes = map[wire.APIKey]func(p *probe, version int16){
	kmsg.KeyAPIVersions:            (*probe).apiVersions,
	kmsg.KeyMetadata:               (*probe).metadata,
	kmsg.KeyProduce:                (*probe).produce,
	kmsg.KeyFetch:                  (*probe).fetch,
	kmsg.KeyListOffsets:            (*probe).listOffsets,
	kmsg.KeyOffsetForLeaderEpoch:   (*probe).offsetForLeaderEpoch,
	kmsg.KeyFindCoordinator:        (*probe).findCoordinator,
	kmsg.KeyJoinGroup:              func(p *probe, version int16) { p.syncGroup(p.newest(kmsg.KeySyncGroup), p.joinGroup(version)) },
	kmsg.KeySyncGroup:              func(p *probe, version int16) { p.syncGroup(version, p.joinGroup(p.newest(kmsg.KeyJoinGroup))) },
	kmsg.KeyHeartbeat:              (*probe).heartbeat,
	kmsg.KeyLeaveGroup:             (*probe).leaveGroup,
	kmsg.KeyDescribeGroups:         (*probe).describeGroups,
	kmsg.KeyListGroups:             (*probe).listGroups,
	kmsg.KeyDeleteGroups:           (*probe).deleteGroups,
	kmsg.KeyOffsetCommit:           (*probe).commitAndFetch,
	kmsg.KeyOffsetFetch:            (*probe).commitAndFetch,
	kmsg.KeyOffsetDelete:           (*probe).offsetDelete,
	kmsg.KeyTxnOffsetCommit:        (*probe).txnOffsetCommit,
	kmsg.KeyConsumerGroupHeartbeat: (*probe).consumerGroupHeartbeat,
	kmsg.KeyConsumerGroupDescribe:  (*probe).consumerGroupDescribe,
	kmsg.KeySASLHandshake:          func(p *probe, version int16) { p.logIn(version, 0) },
	kmsg.KeySASLAuthenticate:       func(p *probe, version int16) { p.logIn(1, version) },
}

// A story is a test of several requests that belong together. It runs once for each version of each
// of them, with the others at their newest: see [ask].
type story struct {
	run  func(*probe)
	keys []wire.APIKey
}

func tells(run func(*probe), keys ...wire.APIKey) story { return story{run, keys} }

var stories = []story{
	tells((*probe).createTopics, kmsg.KeyCreateTopics),
	tells((*probe).deleteTopics, kmsg.KeyDeleteTopics),
	tells((*probe).createPartitions, kmsg.KeyCreatePartitions),
	tells((*probe).describeTopicPartitions, kmsg.KeyDescribeTopicPartitions),
	tells((*probe).deleteRecords, kmsg.KeyDeleteRecords),
	tells((*probe).logDirs, kmsg.KeyDescribeLogDirs, kmsg.KeyAlterReplicaLogDirs),
	tells((*probe).electLeaders, kmsg.KeyElectLeaders),
	tells((*probe).reassign, kmsg.KeyAlterPartitionReassignments, kmsg.KeyListPartitionReassignments),
	tells((*probe).alterConfigs, kmsg.KeyAlterConfigs, kmsg.KeyDescribeConfigs),
	tells((*probe).incrementalAlterConfigs, kmsg.KeyIncrementalAlterConfigs),
	tells((*probe).listConfigResources, kmsg.KeyListConfigResources),
	tells((*probe).quotas, kmsg.KeyAlterClientQuotas, kmsg.KeyDescribeClientQuotas),
	tells((*probe).telemetry, telemetryKeys...),
	tells((*probe).describeCluster, kmsg.KeyDescribeCluster),
	tells((*probe).describeQuorum, kmsg.KeyDescribeQuorum),
	tells((*probe).changeVoters, kmsg.KeyAddRaftVoter, kmsg.KeyRemoveRaftVoter),
	tells((*probe).unregisterBroker, kmsg.KeyUnregisterBroker),
	tells((*probe).unregisterController, kmsg.KeyUnregisterController),
	tells((*probe).updateFeatures, kmsg.KeyUpdateFeatures),
	tells((*probe).zooKeeperController, kmsg.KeyLeaderAndISR, kmsg.KeyStopReplica, kmsg.KeyUpdateMetadata, kmsg.KeyControlledShutdown),
	tells((*probe).scram, kmsg.KeyAlterUserScramCredentials, kmsg.KeyDescribeUserScramCredentials),
	tells((*probe).acls, aclKeys...),
	tells((*probe).delegationTokens, tokenKeys...),
	tells((*probe).commitTransaction, kmsg.KeyInitProducerID, kmsg.KeyAddPartitionsToTxn, kmsg.KeyAddOffsetsToTxn, kmsg.KeyEndTxn),
	tells((*probe).abortHangingTransaction, kmsg.KeyWriteTxnMarkers),
	tells((*probe).describeTransaction, kmsg.KeyDescribeProducers, kmsg.KeyDescribeTransactions, kmsg.KeyListTransactions),
	tells((*probe).shareConsumer, kmsg.KeyShareGroupHeartbeat, kmsg.KeyShareGroupDescribe, kmsg.KeyShareFetch, kmsg.KeyShareAcknowledge),
	tells((*probe).shareOffsets, kmsg.KeyAlterShareGroupOffsets, kmsg.KeyDescribeShareGroupOffsets, kmsg.KeyDeleteShareGroupOffsets),
	tells((*probe).shareState, kmsg.KeyInitializeShareGroupState, kmsg.KeyWriteShareGroupState, kmsg.KeyReadShareGroupState,
		kmsg.KeyReadShareGroupStateSummary, kmsg.KeyDeleteShareGroupState),
	tells((*probe).streamsGroup, kmsg.KeyStreamsGroupHeartbeat, kmsg.KeyStreamsGroupDescribe, kmsg.KeyStreamsGroupTopologyDescriptionUpdate),
}

// controllerKeys are the requests that only brokers and controllers send, to a controller's listener.
var controllerKeys = []wire.APIKey{
	kmsg.KeyVote, kmsg.KeyBeginQuorumEpoch, kmsg.KeyEndQuorumEpoch, kmsg.KeyFetchSnapshot, kmsg.KeyUpdateRaftVoter,
	kmsg.KeyAlterPartition, kmsg.KeyEnvelope, kmsg.KeyBrokerRegistration, kmsg.KeyBrokerHeartbeat,
	kmsg.KeyControllerRegistration, kmsg.KeyAllocateProducerIDs, kmsg.KeyAssignReplicasToDirs,
}

// probeOf returns the test of a request, or nil.
func probeOf(key wire.APIKey) func(*probe, int16) {
	for _, s := range stories {
		if slices.Contains(s.keys, key) {
			return func(p *probe, _ int16) { s.run(p) }
		}
	}
	return probes[key]
}

// testEveryVersion sends every request that the broker offers, at every version that it offers.
func testEveryVersion(t *testing.T, k *kafka) {
	offered, answered := k.offered(t), map[apiVersion]int{}
	for key, versions := range offered {
		if api, ok := kmsg.LookupAPI(key); !ok || versions.hi > api.MaxVersion {
			t.Fatalf("the broker offers %v v%d, which is not shipped", key, versions.hi)
		}
	}
	var secured *kafka
	for _, api := range kmsg.APIs() {
		run := probeOf(api.Key)
		versions, ok := offered[api.Key]
		switch removed := kmsg.KeyLeaderAndISR <= api.Key && api.Key <= kmsg.KeyControlledShutdown; {
		case slices.Contains(controllerKeys, api.Key):
			continue
		case run == nil:
			t.Fatalf("%v is shipped, and has no probe", api.Key)
		case slices.Contains(telemetryKeys, api.Key) && k.Release.AtLeast("3.7"):
			// With no plug-in to receive metrics, the broker answers v0 but does not list it.
		case !ok && k.Release == Newest && !removed:
			t.Fatalf("the newest broker does not offer %v", api.Key)
		case !ok:
			continue
		}
		on := k
		if slices.Contains(aclKeys, api.Key) || slices.Contains(tokenKeys, api.Key) {
			if secured == nil {
				secured = start(t, k.Release, securitySettings(k.Release)...)
			}
			on = secured
		}
		for version := versions.lo; version <= versions.hi; version++ {
			t.Run(fmt.Sprintf("%v v%d", api.Key, version), func(t *testing.T) {
				p := on.newProbe(t, offered)
				p.tested = apiVersion{api.Key, version}
				if api.Key == kmsg.KeyProduce && version < 3 && k.Release.AtLeast("4.0") {
					p.droppedProduce(version)
					return
				}
				run(p, version)
				if p.answered[p.tested] == 0 {
					t.Error("the probe did not send that version")
				}
				maps.Copy(answered, p.answered)
			})
		}
	}
	if k.Release == Newest {
		testPitfalls(t, k, offered)
	}
	keys := map[wire.APIKey]bool{}
	for v := range answered {
		keys[v.key] = true
	}
	t.Logf("Kafka %s answered %d versions of %d requests", k.Release, len(answered), len(keys))
}

func (k *kafka) newProbe(t *testing.T, offered map[wire.APIKey]versionRange) *probe {
	f := grouptest.NewFixture(t, k.brokers)
	f.Coordinator() // the first time, this makes the broker create __consumer_offsets
	return &probe{conn: dial(t, k.Addr), Fixture: f, k: k, offered: offered, topicID: f.Metadata().IDs[f.Topic]}
}

// newest returns the version for a request that only sets the scene.
func (p *probe) newest(key wire.APIKey) int16 {
	return min(p.offered[key].hi, kmsg.NewRequest(key).Schema().MaxVersion)
}

// version returns the version under test for that request, and the newest for any other.
func (p *probe) version(key wire.APIKey) int16 {
	if key == p.tested.key {
		return p.tested.version
	}
	return p.newest(key)
}

// ask sends a request of a story, whose answer must hold no error.
func ask[R wire.Response](p *probe, req wire.Request) R {
	p.t.Helper()
	return expect[R](p, req, kmsg.CodeNone)
}

// refused sends a request of a story, whose answer must hold the given error.
func (p *probe) refused(req wire.Request, want wire.ErrorCode) {
	p.t.Helper()
	expect[wire.Response](p, req, want)
}

// expect repeats a request while its first error is retriable and not the one wanted.
func expect[R wire.Response](p *probe, req wire.Request, want wire.ErrorCode) (resp R) {
	p.t.Helper()
	version := p.version(req.APIKey())
	grouptest.Eventually(p.t, fmt.Sprintf("%v v%d is answered with %v", req.APIKey(), version, want), func() bool {
		p.t.Helper()
		resp = send[R](p.conn, version, req)
		got := firstError(reflect.ValueOf(resp).Elem())
		if got != want && !got.Retriable() {
			p.t.Fatalf("%v v%d got %v, want %v, in %+v", req.APIKey(), version, got, want, resp)
		}
		return got == want
	})
	return resp
}

// await asks until the answer passes a check, as changes reach the broker after the controller has
// confirmed them.
func await[R wire.Response](p *probe, what string, req wire.Request, holds func(R) bool) (resp R) {
	p.t.Helper()
	grouptest.Eventually(p.t, what, func() bool {
		resp = send[R](p.conn, p.version(req.APIKey()), req)
		return holds(resp)
	})
	return resp
}

// firstError returns the first error code that is set anywhere in a response.
func firstError(v reflect.Value) (code wire.ErrorCode) {
	switch {
	case v.Type() == reflect.TypeOf(code):
		return wire.ErrorCode(v.Int())
	case v.Kind() == reflect.Struct:
		for i := 0; i < v.NumField() && code == 0; i++ {
			code = firstError(v.Field(i))
		}
	case v.Kind() == reflect.Slice:
		for i := 0; i < v.Len() && code == 0; i++ {
			code = firstError(v.Index(i))
		}
	}
	return code
}

// shows checks values by how they print, with a space between each two.
func (p *probe) shows(what, want string, got ...any) {
	p.t.Helper()
	equal(p.t, what, strings.TrimSuffix(fmt.Sprintln(got...), "\n"), want)
}

// offered returns the versions that the broker offers.
func (k *kafka) offered(t *testing.T) map[wire.APIKey]versionRange {
	if !k.Release.AtLeast("0.10") { // it cannot be asked
		return map[wire.APIKey]versionRange{
			kmsg.KeyProduce: {0, 1}, kmsg.KeyFetch: {0, 1}, kmsg.KeyListOffsets: {}, kmsg.KeyMetadata: {},
			kmsg.KeyOffsetCommit: {0, 2}, kmsg.KeyOffsetFetch: {0, 1}, kmsg.KeyFindCoordinator: {},
			kmsg.KeyJoinGroup: {}, kmsg.KeySyncGroup: {}, kmsg.KeyHeartbeat: {}, kmsg.KeyLeaveGroup: {},
			kmsg.KeyDescribeGroups: {}, kmsg.KeyListGroups: {},
		}
	}
	return ranges(send[*kmsg.APIVersionsResponse](dial(t, k.Addr), 0, kmsg.NewAPIVersionsRequest()))
}

func ranges(resp *kmsg.APIVersionsResponse) map[wire.APIKey]versionRange {
	offered := map[wire.APIKey]versionRange{}
	for _, api := range resp.APIKeys {
		offered[api.APIKey] = versionRange{api.MinVersion, api.MaxVersion}
	}
	return offered
}

func (p *probe) apiVersions(version int16) {
	req := kmsg.NewAPIVersionsRequest()
	req.ClientSoftwareName, req.ClientSoftwareVersion = "kcodec", "1"
	resp := send[*kmsg.APIVersionsResponse](p.conn, version, req)
	if resp.ErrorCode != kmsg.CodeNone || !maps.Equal(ranges(resp), p.offered) {
		p.t.Errorf("got %+v, want the versions %v", resp, p.offered)
	}
	if version >= 3 && p.k.Release.KRaft() && len(resp.FinalizedFeatures) == 0 {
		p.t.Error("the tagged field FinalizedFeatures is empty")
	}
}

func (p *probe) metadata(version int16) {
	req := kmsg.NewMetadataRequest()
	kmsg.AddSome(&req.Topics).Name = wire.Some(p.Topic)
	resp := send[*kmsg.MetadataResponse](p.conn, version, req)
	broker, topic := resp.Brokers[0], resp.Topics[0]
	equal(p.t, "the broker's address", fmt.Sprint(broker.Host, ":", broker.Port), p.k.Addr)
	equal(p.t, "the topic", topic.Name.V, p.Topic)
	equal(p.t, "the topic's size", len(topic.Partitions), Partitions)
	equal(p.t, "the leader", topic.Partitions[0].LeaderID, broker.NodeID)
	equal(p.t, "the in-sync replica", topic.Partitions[0].ISRNodes[0], broker.NodeID)
	equal(p.t, "whether the topic has an id", topic.TopicID != wire.UUID{}, version >= 10)
	if version < 10 {
		return
	}

	req.Topics.V[0].TopicID = p.topicID
	if version < 12 {
		p.refused(req, kmsg.CodeInvalidRequest)
		return
	}
	kmsg.AddSome(&req.Topics).Name = wire.Some("__consumer_offsets")
	equal(p.t, "the number of answers to an id and a name", len(ask[*kmsg.MetadataResponse](p, req).Topics), 1)
}
