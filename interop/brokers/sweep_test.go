package brokers

import (
	"fmt"
	"maps"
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
}

type versionRange struct{ lo, hi int16 }

// probes has a test for each shipped request. Each asks something real, and checks what the answer
// says: a field in the wrong place can still decode and encode cleanly.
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

// testEveryVersion sends every shipped request at every version that the broker offers.
func testEveryVersion(t *testing.T, k *kafka) {
	offered, answered := k.offered(t), map[apiVersion]int{}
	for _, api := range kmsg.APIs() {
		run := probes[api.Key]
		if run == nil {
			t.Fatalf("%v is shipped, and has no probe", api.Key)
		}
		versions, ok := offered[api.Key]
		if !ok {
			if k.Release == Newest {
				t.Errorf("the newest broker does not offer %v", api.Key)
			}
			continue
		}
		if versions.hi > api.MaxVersion {
			t.Errorf("the broker offers %v v%d, and v%d is the newest shipped", api.Key, versions.hi, api.MaxVersion)
		}
		for version := versions.lo; version <= min(versions.hi, api.MaxVersion); version++ {
			t.Run(fmt.Sprintf("%v v%d", api.Key, version), func(t *testing.T) {
				p := k.newProbe(t, offered)
				if api.Key == kmsg.KeyProduce && version < 3 && k.Release.AtLeast("4.0") {
					p.droppedProduce(version)
					return
				}
				run(p, version)
				if p.answered[apiVersion{api.Key, version}] == 0 {
					t.Error("the probe did not send that version")
				}
				maps.Copy(answered, p.answered)
			})
		}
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
}
