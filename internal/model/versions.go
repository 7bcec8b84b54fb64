package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server/coordinator"
	"github.com/kcodec/kcodec/wire"
)

// Versions has the newest version of each API that is served.
type Versions map[wire.APIKey]int16

// brokerAPIs are those that a broker serves itself. The others are the coordinator's.
var brokerAPIs = []wire.APIKey{
	kmsg.KeyAPIVersions, kmsg.KeySASLHandshake, kmsg.KeySASLAuthenticate,
	kmsg.KeyMetadata, kmsg.KeyFindCoordinator,
	kmsg.KeyFetch, kmsg.KeyListOffsets, kmsg.KeyOffsetForLeaderEpoch,
	kmsg.KeyProduce, kmsg.KeyInitProducerID,
	kmsg.KeyCreateTopics, kmsg.KeyDeleteTopics, kmsg.KeyCreatePartitions,
}

// oldestServed has the APIs that are not served from version 0, since that needs legacy records or segments.
var oldestServed = Versions{kmsg.KeyProduce: 3, kmsg.KeyFetch: 4, kmsg.KeyListOffsets: 1}

func newestVersions() Versions {
	versions := Versions{}
	for _, key := range brokerAPIs {
		api, _ := kmsg.LookupAPI(key)
		versions[key] = api.MaxVersion
	}
	for _, api := range coordinator.APIs() {
		versions[api.Key] = api.MaxVersion
	}
	return versions
}

// Release returns the versions of a Kafka release, such as "3.9" or "3.9.1".
func Release(name string) (Versions, error) {
	versions := Versions{}
	for _, r := range releases {
		maps.Copy(versions, r.raised)
		if name == r.name || strings.HasPrefix(name, r.name+".") {
			return versions, nil
		}
	}
	return nil, fmt.Errorf("%q is no Kafka release from %s to %s", name, releases[0].name, releases[len(releases)-1].name)
}

func (b *Broker) apiVersions(req *kmsg.APIVersionsRequest, version int16) wire.Response {
	versions := b.cluster.Versions
	resp := kmsg.NewAPIVersionsResponse()
	newest := versions[kmsg.KeyAPIVersions]
	expectsAnother := req.ClusterID.Valid && (req.ClusterID.V != b.cluster.ID || req.NodeID != b.ID)
	switch {
	case version > newest:
		resp.ErrorCode = kmsg.CodeUnsupportedVersion
		if newest >= 3 { // before Kafka 2.4 the refusal lists nothing
			resp.APIKeys = []kmsg.APIVersionsResponseVersion{{APIKey: kmsg.KeyAPIVersions, MaxVersion: newest}}
		}
		return resp
	case expectsAnother:
		resp.ErrorCode = kmsg.CodeRebootstrapRequired
		return resp
	}
	resp.APIKeys = make([]kmsg.APIVersionsResponseVersion, 0, len(versions))
	for _, key := range slices.Sorted(maps.Keys(versions)) {
		listed := kmsg.APIVersionsResponseVersion{APIKey: key, MinVersion: oldestServed[key], MaxVersion: versions[key]}
		if key == kmsg.KeyProduce {
			listed.MinVersion = 0 // as Kafka 4 lists it, because librdkafka would otherwise not compress
		}
		resp.APIKeys = append(resp.APIKeys, listed)
	}
	return resp
}
